//! How a harvest found a table to differ from what the one before had found.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use oxigraph::model::NamedNode;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vlake_metamodel::{Variable, type_name};
use vlake_ontology::{dcpac, prov};

use crate::rdf::{self, Reader, about, iri};
use crate::{Catalog, Change, Dataset, Result, Source};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SchemaChange {
    pub harvest: Uuid,
    pub at: DateTime<Utc>,
    pub dataset: Uuid,
    /// Its names in SQL before and after. One is missing if it was added or removed.
    pub old_name: Option<String>,
    pub new_name: Option<String>,
    pub added: Vec<String>,
    pub dropped: Vec<String>,
    pub retyped: Vec<Retyped>,
    /// The gateway's views that ran before it and not after, and the policies that no longer fit.
    pub views: BTreeSet<String>,
    pub policies: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retyped {
    pub column: String,
    pub from: String,
    pub to: String,
}

impl SchemaChange {
    /// `None` if no table's name, column or type differs.
    pub(crate) fn of(
        harvest: Uuid,
        at: DateTime<Utc>,
        source: &Source,
        old: Option<&Dataset>,
        new: Option<&Dataset>,
    ) -> Option<Self> {
        let new = new.filter(|new| new.head.kind.has_rows());
        let name = |dataset: &Dataset| source.qualify(&dataset.head.name);
        let mut change = Self {
            harvest,
            at,
            dataset: old.or(new)?.head.id,
            old_name: old.map(name),
            new_name: new.map(name),
            added: Vec::new(),
            dropped: Vec::new(),
            retyped: Vec::new(),
            views: BTreeSet::new(),
            policies: BTreeSet::new(),
        };
        if let Some((old, new)) = old.zip(new) {
            let lacking = |own: &Dataset, other: &Dataset| {
                let names: BTreeSet<_> = other.entity.variables.iter().map(|each| &each.name).collect();
                own.entity
                    .variables
                    .iter()
                    .map(|each| each.name.clone())
                    .filter(|name| !names.contains(name))
                    .collect()
            };
            (change.added, change.dropped) = (lacking(new, old), lacking(old, new));
            let retyped = |was: &Variable| {
                let is = new.entity.variable(&was.name)?;
                let [from, to] = match was.native_type == is.native_type {
                    true => [was, is].map(|each| type_name(&each.data_type)),
                    false => [was, is].map(|each| each.native_type.clone()),
                };
                (from != to).then(|| Retyped { column: was.name.clone(), from, to })
            };
            change.retyped = old.entity.variables.iter().filter_map(retyped).collect();
        }
        (change.old_name != change.new_name || !change.added.is_empty() || change.may_break())
            .then_some(change)
    }

    /// Whether something that worked before it may not after.
    pub fn may_break(&self) -> bool {
        self.loses_name() || !self.dropped.is_empty() || !self.retyped.is_empty()
    }

    pub fn loses_name(&self) -> bool {
        self.old_name.is_some() && self.old_name != self.new_name
    }
}

impl Change<'_> {
    pub fn put_schema_changes(&mut self, changes: &[SchemaChange]) {
        let mut triples = Vec::new();
        for change in changes {
            let subject = rdf::dataset::part(change.harvest, &format!("change/{}", change.dataset));
            about(&mut triples, iri(change.harvest)).has(dcpac::CHANGE, subject.clone());
            about(&mut triples, subject)
                .has(dcpac::CHANGED, iri(change.dataset))
                .has(dcpac::DETAIL, rdf::json(change));
        }
        self.replace(Vec::new(), triples);
    }
}

fn read(reader: &Reader<'_>, subjects: &[NamedNode]) -> Result<Vec<SchemaChange>> {
    let each = subjects.iter().map(|subject| reader.node(subject)?.json::<SchemaChange>(dcpac::DETAIL));
    let mut changes = each.collect::<Result<Vec<_>>>()?;
    changes.sort_by_key(|change| std::cmp::Reverse((change.harvest, change.dataset)));
    Ok(changes)
}

impl Catalog {
    /// Newest first.
    pub fn changes_of_dataset(&self, id: Uuid) -> Result<Vec<SchemaChange>> {
        let reader = self.reader()?;
        read(&reader, &reader.subjects(dcpac::CHANGED, &iri(id))?)
    }

    pub fn changes_of_source(&self, id: Uuid) -> Result<Vec<SchemaChange>> {
        let (reader, mut subjects) = (self.reader()?, Vec::new());
        for harvest in reader.subjects(prov::USED, &iri(id))? {
            subjects.extend(reader.node_with(&harvest, &[dcpac::CHANGE])?.links(dcpac::CHANGE).cloned());
        }
        read(&reader, &subjects)
    }
}
