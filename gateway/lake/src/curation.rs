//! Changing what is said of a dataset. The right to describe one never changes who may read it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::{Change, Curation, Dataset, Head, Source};
use vlake_metamodel::Entity;
use vlake_policy::{Action, Labels, Policy, Tags, Target};

use crate::policies::{known_tag, spelled};
use crate::{Code, Error, Found, Result, Session};

/// What is `None` stays as it is.
#[derive(Clone, Default)]
pub struct DatasetChange {
    pub description: Option<Option<String>>,
    pub owner: Option<Option<String>>,
    pub keywords: Option<BTreeSet<String>>,
    pub labels: LabelChange,
    /// Which dataset this one was before a rename, or that it was none.
    pub renamed_from: Option<Option<String>>,
    /// Its period and its notes are to be as in these.
    pub facts: Option<vlake_graph::Facts>,
}

#[derive(Clone, Default)]
pub struct LabelChange {
    pub tags: Option<BTreeSet<String>>,
    pub security_class: Option<Option<String>>,
    /// The tags of each column that is named. None at all is a decision too.
    pub columns: BTreeMap<String, BTreeSet<String>>,
}

/// A dataset's kind is among its tags when they are shown, and is passed over when they are set.
pub(crate) fn known_tags(tags: &Tags, names: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    names.iter().filter(|name| Tags::kind(name).is_none()).map(|name| known_tag(tags, name)).collect()
}

impl LabelChange {
    /// `exists` says whether the caller may know of a column.
    pub(crate) fn onto(
        self,
        old: &Labels,
        entity: &Entity,
        tags: &Tags,
        exists: impl Fn(&str) -> bool,
    ) -> Result<Labels> {
        let mut new = old.clone();
        if let Some(names) = &self.tags {
            new.tags = known_tags(tags, names)?;
        }
        if let Some(class) = self.security_class {
            new.security_class = class.filter(|class| !class.is_empty()).map(|class| class.to_lowercase());
        }
        for (written, names) in &self.columns {
            let column =
                if old.columns.contains_key(written) { written.clone() } else { spelled(entity, written) };
            let is_there = entity.variable(&column).is_some();
            if !(is_there || old.columns.contains_key(&column)) || !exists(&column) {
                return Err(Error::invalid(format!("the dataset has no column \"{written}\"")));
            }
            match known_tags(tags, names)? {
                none if none.is_empty() && !is_there => new.columns.remove(&column),
                some => new.columns.insert(column, some),
            };
        }
        if new.column_tags().next().is_none() {
            new.known_columns.clear();
        } else if old.known_columns.is_empty() {
            new.known_columns = entity.variables.iter().map(|variable| variable.name.clone()).collect();
        }
        Ok(new)
    }
}

impl Session {
    pub fn change_dataset(&self, key: &str, wanted: DatasetChange) -> Result<Option<Found>> {
        let id = self.commit(|session, change| session.curate(change, key, wanted))?;
        // A tag may have hidden it from the very steward who set it.
        match self.refreshed().dataset(&id.to_string()) {
            Err(error) if error.code == Code::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    pub(crate) fn curate(&self, change: &mut Change<'_>, key: &str, wanted: DatasetChange) -> Result<Uuid> {
        let (source, dataset) = self.whole_dataset(key)?;
        let (old, rights) = (&dataset.head, self.rights(&source, &dataset.head)?);
        let (name, governs) = (source.qualify(&old.name), rights.may(Action::Govern));
        let forbidden =
            |what: &str| Error::new(Code::Forbidden, format!("you may not {what} {name}; ask its steward"));
        let describes = wanted.description.is_some()
            || wanted.owner.is_some()
            || wanted.keywords.is_some()
            || wanted.facts.is_some();
        if !rights.may(Action::Modify) && (describes || !governs) {
            return Err(forbidden("change"));
        }

        let mut new = old.clone();
        if let Some(former) = &wanted.renamed_from {
            governs.then_some(()).ok_or_else(|| forbidden("decide on a rename of"))?;
            self.settle_rename(change, &dataset, former.as_deref(), &mut new)?;
        }
        let exists = |column: &str| governs || rights.sees_column(column);
        let labels =
            wanted.labels.onto(&new.curation.labels, &dataset.entity, &self.snapshot.tags, exists)?;
        if !governs && self.bears_on_access(&source, old, &labels) {
            return Err(forbidden("change the tags, class or columns that policies select on"));
        }
        let Curation { description, owner, keywords, .. } = new.curation;
        new.curation = Curation {
            description: wanted.description.unwrap_or(description).filter(|text| !text.is_empty()),
            owner: wanted.owner.unwrap_or(owner).filter(|name| !name.is_empty()),
            keywords: wanted.keywords.unwrap_or(keywords),
            labels,
        };
        if let Some(facts) = wanted.facts {
            (new.facts.recorded, new.facts.notes) = (facts.recorded, facts.notes);
        }
        change.restate(old, &source, new)?;
        Ok(old.id)
    }

    pub(crate) fn bears_on_access(&self, source: &Source, head: &Head, new: &Labels) -> bool {
        let (old, none) = (&head.curation.labels, BTreeSet::new());
        let of_column =
            |(name, tags): (&String, &BTreeSet<String>)| tags ^ old.columns.get(name).unwrap_or(&none);
        let changed: BTreeSet<_> =
            new.columns.iter().flat_map(of_column).chain(&old.tags ^ &new.tags).collect();
        let is_selected = |on: &Target| {
            on.tag
                .as_ref()
                .is_some_and(|broad| changed.iter().any(|tag| self.snapshot.tags.is_within(tag, broad)))
                || (old.security_class != new.security_class
                    && on.security_class.is_some()
                    && [&old.security_class, &new.security_class].contains(&&on.security_class))
        };
        let anyone = self.rules.for_anyone().rights(&head.resource(source));
        self.snapshot.policies.values().any(|policy| is_selected(&policy.on))
            || old.columns.keys().any(|column| !new.columns.contains_key(column))
            || new.columns.keys().any(|column| anyone.rules().iter().any(|rule| rule.suspects(column)))
    }

    /// A dataset that was renamed takes over the old one's labels and policies.
    fn settle_rename(
        &self,
        change: &mut Change<'_>,
        dataset: &Dataset,
        named: Option<&str>,
        new: &mut Head,
    ) -> Result<()> {
        let heads = dataset
            .head
            .formerly
            .iter()
            .filter_map(|id| self.lake.catalog.head(&self.snapshot, *id).transpose());
        let formers: Vec<Arc<Head>> = heads.collect::<Result<_, _>>()?;
        if !formers.iter().all(|former| self.governs_head(former)) {
            return Err(Error::new(
                Code::Forbidden,
                "only a steward of the dataset that it may have been can decide that",
            ));
        }
        new.formerly.clear();
        let Some(named) = named else { return Ok(()) };
        let if_named = |head: &Arc<Head>| {
            let source = self.snapshot.source_by_id(head.source)?;
            [source.qualify(&head.name), format!("{}.{}", source.name, head.name.name), head.id.to_string()]
                .contains(&named.into())
                .then(|| (source, head.clone()))
        };
        let unknown =
            || Error::invalid(format!("\"{named}\" is no dataset that this one is thought to have been"));
        let (source, former) = formers.iter().find_map(if_named).ok_or_else(unknown)?;
        let former = &former;
        if former.removed_at.is_none() {
            let why = "that dataset is still there; give this one policies of its own, then say that it is not renamed";
            return Err(Error::new(Code::Conflict, why));
        }
        new.inherit(former);
        new.formerly = former.formerly.iter().copied().filter(|id| *id != new.id).collect();
        let mut settled = Head { curation: Curation::default(), ..Head::clone(former) };
        settled.facts.replaced_by = Some(new.id);
        change.restate(former, source, settled)?;
        move_policies(change, former.id, new, |_| true)
    }
}

/// Puts policies on one dataset on what it has become.
pub(crate) fn move_policies(
    change: &mut Change<'_>,
    from: Uuid,
    to: &Head,
    follows: impl Fn(&Policy) -> bool,
) -> Result<()> {
    let store = change.so_far().source_by_id(to.source).map(|source| source.store);
    for policy in change
        .so_far()
        .policies
        .clone()
        .values()
        .filter(|policy| policy.on.dataset == Some(from) && follows(policy))
    {
        let (store, source) = (policy.on.store.and(store), policy.on.source.and(Some(to.source)));
        let on = Target { dataset: Some(to.id), store, source, ..policy.on.clone() };
        change.put_policy(Policy { on, ..Policy::clone(policy) })?;
    }
    Ok(())
}
