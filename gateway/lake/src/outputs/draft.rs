//! A write before it happens: where it goes, what it is made from, and which labels follow.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use sha2::{Digest, Sha256};
use uuid::Uuid;
use vlake_connector::NewTable;
use vlake_graph::{Change, Head, Input, Making, Source, now};
use vlake_metamodel::Entity;
use vlake_planner::{Plan, Trace};
use vlake_policy::{Action, Labels};
use vlake_receipts::DatasetUse;

use super::{Write, sink};
use crate::door::{Door, table_name};
use crate::queries::planned;
use crate::sources::of_setup;
use crate::{Code, Error, Result, Session};

pub(crate) struct Draft {
    pub source: Arc<Source>,
    pub table: NewTable,
    /// A table of its name is there now.
    pub replaces: bool,
    pub making: Making,
    pub entity: Entity,
    may_replace: bool,
    /// The catalog's, when it was drafted.
    revision: u64,
}

impl Draft {
    pub fn name(&self) -> String {
        self.source.qualify(&self.table.name)
    }
}

impl Session {
    /// It touches no source, and fails for all that can be known beforehand.
    pub(crate) fn draft(&self, write: &Write) -> Result<Draft> {
        let (source, engine, question) = (self.source_now(write.source)?, &self.lake.engine, &write.question);
        let link = self.link(&source)?;
        let sink = sink(&source, &link)?;
        let (mut run, plan) = self.plan(question, |door| engine.plan(question, door), Plan::scans);
        let (schema, read) = match plan {
            Ok(plan) => (plan.schema.clone(), std::mem::take(&mut run.receipt.datasets)),
            Err(error) => return Err(run.refuse(error)),
        };
        let mut seen = HashSet::new();
        if let Some(twice) = schema.fields().iter().find(|own| !seen.insert(own.name())) {
            return Err(Error::invalid(format!(
                "the query has two columns named \"{}\"; give one another with AS",
                twice.name()
            )));
        }
        let names = Vec::from_iter(schema.fields().iter().map(|own| own.name().clone()));
        let trace = planned(|| engine.trace(question, Arc::new(Door::new(self))))?;
        if trace.reads_catalog {
            return Err(Error::invalid(
                "information_schema cannot be written out, since each user is shown another",
            ));
        }
        let mut making = Making::default();
        for used in read {
            let gone = || Error::new(Code::Conflict, "a dataset of the query has been deleted");
            let head = self.lake.catalog.head(&self.snapshot, used.id)?.ok_or_else(gone)?;
            let own = self.source_now(head.source)?;
            let home = self.copy_of(&head)?.map_or(own.clone(), |(theirs, _)| theirs);
            if link.gate.cap() == 1 && Arc::ptr_eq(&self.link(&home)?.gate, &link.gate) {
                return Err(Error::new(
                    Code::SourceProtected,
                    "to be read and written at once, a source needs max_connections of 2",
                ));
            }
            let (made, shown) = (head.facts.making.clone(), self.shown_by(&head)?);
            making.inputs.push(Input {
                made,
                shown,
                ..input(&trace, &names, &table_name(&own, &head), used)
            });
        }
        let views =
            Vec::from_iter(run.receipt.views.iter().filter_map(|own| Some(&self.snapshot.view(own)?.sql)));
        let whole = serde_json::json!([question.sql, question.recorded_params(), views, making.inputs]);
        making.query = hex::encode(&Sha256::digest(whole.to_string())[..16]);
        let (name, format, primary_key) =
            (write.table.clone(), write.format.clone(), write.primary_key.clone());
        let table = NewTable { name, schema, format, primary_key };
        let entity = sink.foresee(&table).map_err(of_setup)?;
        if !crate::links::config(&source).map_err(of_setup)?.selection().wants(&table.name) {
            return Err(Error::invalid("the source's include or exclude option would leave the table out"));
        }
        let (may_replace, revision) = (write.replaces, self.snapshot.revision);
        let mut draft = Draft { source, table, replaces: false, making, entity, may_replace, revision };
        draft.replaces = self.judge(&draft)?.0.is_some_and(|old| old.removed_at.is_none());
        Ok(draft)
    }

    /// The dataset or the tombstone that has the table's name, and what it is to become.
    fn judge(&self, draft: &Draft) -> Result<(Option<Arc<Head>>, Head)> {
        let (source, name, catalog) = (self.source_now(draft.source.id)?, draft.name(), &self.lake.catalog);
        sink(&source, &self.link(&source)?)?;
        let old = catalog.exactly(&self.snapshot, source.id, &draft.table.name)?;
        let live = old.as_ref().filter(|own| own.removed_at.is_none());
        let mut new = Head::new(Uuid::new_v4(), source.id, &draft.entity, now());
        if let Some(old) = &old {
            new = Head { kind: new.kind, place: new.place, overlap: new.overlap, ..Head::clone(old) };
        }
        self.require(Action::Modify, "write", &source, live.map_or(&new, |own| own))?;
        let conflict = |why: &str| Err(Error::new(Code::Conflict, format!("{name} {why}")));
        let is_alike = |own: &Arc<Head>| own.removed_at.is_none() && own.name.schema == new.name.schema;
        // An unquoted name could then mean one table to some users, and the other to the rest.
        if live.is_none() && catalog.named(&self.snapshot, source.id, &new.name.name)?.iter().any(is_alike) {
            return conflict("is there already in another case; choose another name");
        }
        if let Some(live) = live {
            if !draft.may_replace {
                return conflict("is there already; ask to replace it, or choose another name");
            }
            if live.kind != new.kind
                || live.place.as_ref().map(|own| &own.path) != new.place.as_ref().map(|own| &own.path)
            {
                return conflict("is of another kind or format; delete it first, or choose another name");
            }
            if live.facts.making.is_none() {
                self.require(Action::Delete, "replace what another has written in", &source, live)?;
            }
            if let Some(making) = &live.facts.making
                && self.widening(&self.rules.rights(&live.resource(&source)), making, 0)?.is_some()
            {
                self.require(Action::Delete, "replace", &source, live)?;
            }
            self.require_unneeded(live, &name)?;
        }
        self.require_no_circle(&draft.making, new.id)?;
        self.pass_labels_on(draft, &mut new.curation.labels)?;
        new.facts.making = Some(draft.making.clone());
        self.require_no_wider(&source, &new)?;
        Ok((old, new))
    }

    /// A dataset's tags and class go to all that is made from it, and a column's to each that is made from that.
    fn pass_labels_on(&self, draft: &Draft, labels: &mut Labels) -> Result<()> {
        let enabled = |tags: &BTreeSet<String>| {
            Vec::from_iter(
                tags.iter().filter(|own| self.snapshot.is_enabled(own, draft.source.store)).cloned(),
            )
        };
        for input in &draft.making.inputs {
            let Some(head) = self.lake.catalog.head(&self.snapshot, input.dataset)? else { continue };
            let theirs = &head.curation.labels;
            labels.tags.extend(enabled(&theirs.tags));
            labels.security_class = labels.security_class.take().or(theirs.security_class.clone());
            for (own, origins) in &input.columns {
                for tag in origins.iter().filter_map(|origin| theirs.columns.get(origin)).flat_map(enabled) {
                    labels.columns.entry(own.clone()).or_default().insert(tag);
                }
            }
        }
        if labels.column_tags().next().is_some() {
            labels.known_columns.extend(draft.table.schema.fields().iter().map(|own| own.name().clone()));
        }
        Ok(())
    }

    /// Judges the write again, and stores its labels and its making. A new table is a tombstone until it is harvested.
    /// Gives the columns of the one that it replaces.
    pub(super) fn claim(&self, change: &mut Change<'_>, draft: &Draft) -> Result<Option<Vec<String>>> {
        let ((old, mut new), source) = (self.judge(draft)?, self.source_now(draft.source.id)?);
        let mut remade = self.lake.tasks.remade.lock();
        if draft
            .making
            .inputs
            .iter()
            .any(|own| remade.get(&own.dataset).is_some_and(|at| *at >= draft.revision))
        {
            let why = "an input was written by another query while it was read; write again";
            return Err(Error::new(Code::Conflict, why));
        }
        let is_same = old.iter().flat_map(|own| &own.facts.making).any(|own| own.query == draft.making.query);
        if !is_same {
            remade.insert(new.id, self.snapshot.revision);
        }
        let live = old.as_ref().filter(|own| own.removed_at.is_none());
        let replaced = live.map(|own| self.lake.columns_of(own)).transpose()?;
        match live {
            // Until they are replaced, the old rows are still there.
            Some(live) => {
                let before = live
                    .facts
                    .making
                    .iter()
                    .flat_map(|own| &own.inputs)
                    .filter(|own| !draft.making.inputs.contains(own));
                let inputs = draft.making.inputs.iter().chain(before).cloned().collect();
                let query = if is_same { draft.making.query.clone() } else { String::new() };
                new.facts.making = Some(Making { query, inputs });
                new = Head { curation: new.curation, facts: new.facts, ..Head::clone(live) };
            }
            None => (new.removed_at, new.facts.replaced_by) = (new.removed_at.or(Some(now())), None),
        }
        let staged = change.stage(old, new, &source)?;
        change.accept(staged);
        Ok(replaced)
    }
}

fn input(trace: &Trace, names: &[String], table: &vlake_planner::TableName, used: DatasetUse) -> Input {
    let own = |origins: &vlake_planner::Origins| {
        BTreeSet::from_iter(origins.iter().filter(|(of, _)| of == table).map(|(_, column)| column.clone()))
    };
    let decisive = trace.decisive.as_ref().map_or_else(|| used.columns.unwrap_or_default(), own);
    let mut input = Input { dataset: used.id, decisive, is_excerpt: trace.is_row_wise, ..Input::default() };
    for (name, flow) in names.iter().zip(&trace.columns) {
        let origins = own(&flow.origins);
        input.is_excerpt &= flow.is_copy && origins.contains(name);
        if !origins.is_empty() {
            input.copies.extend(flow.is_copy.then(|| name.clone()));
            input.columns.insert(name.clone(), origins);
        }
    }
    input
}
