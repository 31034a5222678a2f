//! One change to many datasets: their tags, keywords, owner, class and permissions, or their removal.

use std::collections::BTreeSet;

use uuid::Uuid;
use vlake_graph::{Asset, Change};
use vlake_policy::{Action, Caller, Effect, ONE_USER, Policy, Rules, Target};

use crate::curation::known_tags;
use crate::{Code, DatasetChange, DatasetFilter, Error, PolicyRequest, Result, Session};

const LARGEST_BATCH: usize = 10_000;
const SAMPLE: usize = 20;

#[derive(Default)]
pub struct Batch {
    pub datasets: BTreeSet<String>,
    /// With those, all that it finds.
    pub search: Option<DatasetFilter>,
    /// How many there must be, so that a search that has come to find others changes nothing.
    pub expected: Option<usize>,
    pub change: DatasetChange,
    /// Those to add, and those to remove.
    pub tags: [BTreeSet<String>; 2],
    pub keywords: [BTreeSet<String>; 2],
    pub grants: [Grant; 2],
    /// Take them out of the catalog.
    pub delete: bool,
    pub dry_run: bool,
}

#[derive(Default)]
pub struct Grant {
    pub to: BTreeSet<String>,
    pub actions: BTreeSet<Action>,
}

pub struct BatchOutcome {
    pub datasets: usize,
    /// In a dry run, the names of a few.
    pub sample: Vec<String>,
    pub warnings: Vec<String>,
}

fn too_large() -> Error {
    Error::new(
        Code::TooLarge,
        format!("a batch has at most {LARGEST_BATCH} datasets; narrow it, and send the rest in another"),
    )
}

impl Batch {
    fn curates(&self) -> bool {
        let edits = self.tags.iter().chain(&self.keywords).any(|names| !names.is_empty());
        edits || self.change.owner.is_some() || self.change.labels.security_class.is_some()
    }
}

impl Session {
    /// All of them or none.
    pub fn change_datasets(&self, mut batch: Batch) -> Result<BatchOutcome> {
        if let Some(filter) = batch.search.take() {
            if filter.is_empty() {
                return Err(Error::invalid("the search has no condition; to mean all datasets, give q=*"));
            }
            let found = self
                .search(&DatasetFilter { exactly: true, ..filter }, None, LARGEST_BATCH)
                .map_err(Error::in_body)?;
            found.next.is_none().then_some(()).ok_or_else(too_large)?;
            batch.datasets.extend(found.datasets.iter().map(|(_, head)| head.id.to_string()));
        }
        let has_grants = batch.grants.iter().any(|grant| !grant.to.is_empty());
        if batch.delete && (batch.curates() || has_grants) {
            return Err(Error::invalid("a batch that deletes can do nothing else"));
        }
        let parties = batch.grants.iter().map(|grant| grant.to.len()).sum::<usize>();
        (batch.datasets.len() * parties.max(1) <= LARGEST_BATCH).then_some(()).ok_or_else(too_large)?;
        self.commit_unless(batch.dry_run, |session, change| {
            let ids = batch.datasets.iter().map(|key| Ok(session.whole_dataset(key)?.1.head.id));
            let ids = ids.collect::<Result<BTreeSet<_>>>()?;
            if let Some(expected) = batch.expected.filter(|expected| *expected != ids.len()) {
                return Err(Error::new(
                    Code::Conflict,
                    format!("the batch has {} datasets, and not {expected}", ids.len()),
                ));
            }
            for id in &ids {
                session.change_one(change, &batch, *id)?;
            }
            let named = ids.iter().take(if batch.dry_run { SAMPLE } else { 0 }).map(|id| {
                session
                    .whole_dataset(&id.to_string())
                    .map(|(source, dataset)| source.qualify(&dataset.head.name))
            });
            Ok(BatchOutcome {
                sample: Vec::from_iter(named.collect::<Result<BTreeSet<_>>>()?),
                datasets: ids.len(),
                warnings: session.still_allowed(change, &batch.grants[1], &ids)?,
            })
        })
    }

    fn change_one(&self, change: &mut Change<'_>, batch: &Batch, id: Uuid) -> Result<()> {
        let key = id.to_string();
        if batch.delete {
            return self.drop_dataset(change, &key);
        }
        let (source, dataset) = self.whole_dataset(&key)?;
        if batch.curates() {
            let [added, removed] = batch.tags.each_ref().map(|names| known_tags(&self.snapshot.tags, names));
            let edited = |own, [added, removed]: &[BTreeSet<String>; 2]| {
                (added.len() + removed.len() > 0).then(|| &(added | own) - removed)
            };
            let mut wanted = batch.change.clone();
            wanted.labels.tags = edited(&dataset.head.curation.labels.tags, &[added?, removed?]);
            wanted.keywords = edited(&dataset.head.curation.keywords, &batch.keywords);
            self.curate(change, &key, wanted)?;
        }
        for party in &batch.grants[0].to | &batch.grants[1].to {
            self.require(Action::Govern, "change who may use", &source, &dataset.head)?;
            self.grant(change, &batch.grants, &party, id)?;
        }
        Ok(())
    }

    /// What batches allow one party on one dataset is a policy of its own, whose name says so.
    fn grant(
        &self,
        change: &mut Change<'_>,
        [given, taken]: &[Grant; 2],
        party: &String,
        id: Uuid,
    ) -> Result<()> {
        let name = format!(
            "grant-{:.12}-{}",
            Uuid::new_v5(&Uuid::NAMESPACE_OID, party.as_bytes()).simple().to_string(),
            id.simple()
        );
        let old = self.snapshot.policies.get(&name);
        let own =
            |grant: &Grant| if grant.to.contains(party) { grant.actions.clone() } else { BTreeSet::new() };
        let had =
            old.filter(|old| old.effect == Effect::Allow).map(|old| old.actions.clone()).unwrap_or_default();
        let actions = &(&had | &own(given)) - &own(taken);
        if actions == had {
            return Ok(());
        }
        if actions.is_empty() {
            return self.drop_policy(change, &name);
        }
        let policy = Policy::allowing(name, [party.clone()].into(), actions, Target::default());
        let on = Asset { dataset: Some(id.to_string()), ..Asset::default() };
        self.save_policy(change, PolicyRequest { policy, on }).map(drop)
    }

    /// A revocation takes back only what batches have granted, so it says where other policies allow the same.
    fn still_allowed(&self, change: &Change<'_>, taken: &Grant, ids: &BTreeSet<Uuid>) -> Result<Vec<String>> {
        let (now, mut warnings) = (change.so_far(), Vec::new());
        for party in &taken.to {
            let caller = match party.strip_prefix(ONE_USER).and_then(|name| now.users.get(name)) {
                Some(user) => user.caller.clone(),
                None => Caller { groups: [party.clone()].into(), ..Caller::default() },
            };
            let (rules, mut count) =
                (Rules::new(now.policies.clone(), now.tags.clone(), &caller, chrono::Utc::now()), 0);
            for head in ids.iter().filter_map(|id| change.head(*id).transpose()) {
                let head = head?;
                let rights = now.source_by_id(head.source).map(|source| rules.rights(&head.resource(source)));
                count += usize::from(
                    rights.is_some_and(|rights| taken.actions.iter().any(|action| rights.may(*action))),
                );
            }
            warnings.extend(
                (count > 0).then(|| {
                    format!("other policies still allow \"{party}\" this on {count} of the datasets")
                }),
            );
        }
        Ok(warnings)
    }
}
