//! SPARQL over what the caller may see. An update is taken apart into the steps that other routes take, with the
//! same checks and the same record.

use vlake_graph::{Answer, Change, Head, Limits, Query, ResultFormat, Rewrite, Update};
use vlake_policy::{Action, Policy};

use crate::{DatasetChange, Error, LabelChange, PolicyRequest, Result, Session, tags};

const MEMORY_BYTES: usize = 256 << 20;
const ANSWER_BYTES: usize = 64 << 20;

/// Only what differs, so that each part needs only its own right.
fn difference(old: &Head, new: Head) -> DatasetChange {
    fn changed<T: PartialEq>(old: &T, new: T) -> Option<T> {
        (*old != new).then_some(new)
    }
    let (was, is) = (&old.curation, new.curation);
    let columns =
        is.labels.columns.into_iter().filter(|(name, tags)| was.labels.columns.get(name) != Some(tags));
    DatasetChange {
        description: changed(&was.description, is.description),
        owner: changed(&was.owner, is.owner),
        keywords: changed(&was.keywords, is.keywords),
        labels: LabelChange {
            columns: columns.collect(),
            tags: changed(&was.labels.tags, is.labels.tags),
            security_class: changed(&was.labels.security_class, is.labels.security_class),
        },
        renamed_from: None,
        facts: changed(&old.facts, new.facts),
    }
}

impl Session {
    pub(crate) fn limits(&self) -> Limits {
        Limits { time: self.lake.settings.sparql_timeout, memory: MEMORY_BYTES, answer_bytes: ANSWER_BYTES }
    }

    /// Runs work that may take all of a query's limits, when few enough others are at it.
    pub async fn in_turn<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.lake.sparql_turns.clone().acquire_owned().await.map_err(Error::internal)?;
        self.blocking(move |session| {
            let _turn = turn;
            work(&session.refreshed())
        })
        .await
    }

    pub fn parse_sparql(&self, text: &str) -> Result<Query> {
        Ok(Query::parse(text, &self.snapshot)?)
    }

    /// `base` is the gateway's URL.
    pub fn sparql(&self, query: Query, base: &str, format: ResultFormat) -> Result<Answer> {
        Ok(query.run(&self.window(base)?, self.limits(), format)?)
    }

    /// All of it or none. Gives how many tags, datasets and policies it changed.
    pub fn sparql_update(&self, text: &str, base: &str) -> Result<usize> {
        let refusal = "only a user who may modify, delete or govern something may send an update";
        self.require_some(&[Action::Modify, Action::Delete, Action::Govern], refusal)?;
        let update = Update::parse(text, &self.snapshot)?;
        self.commit(|session, change| {
            let (edits, window) =
                (update.edits(session.window(base)?, self.limits())?, session.window(base)?);
            let (of_tags, others): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| edit.is_of_tag());
            let (mut saved, mut dropped) = (Vec::new(), Vec::new());
            for edit in of_tags {
                match edit.rewrite(change, &window)? {
                    Rewrite::Tag(_, Some(tag)) => saved.push(tag),
                    Rewrite::Tag(name, None) => dropped.push(name),
                    _ => {}
                }
            }
            tags::broadest_first(saved).into_iter().try_for_each(|tag| session.save_tag(change, tag))?;
            let later = session.seeing(change.draft());
            for edit in others {
                let rewrite = edit.rewrite(change, &window)?;
                later.rewrite(change, rewrite)?;
            }
            dropped.sort_by_cached_key(|name| std::cmp::Reverse(session.snapshot.tags.upwards(name).count()));
            dropped.iter().try_for_each(|name| session.drop_tag(change, name))?;
            Ok(edits.len())
        })
    }

    fn rewrite(&self, change: &mut Change<'_>, rewrite: Rewrite) -> Result<()> {
        match rewrite {
            Rewrite::Dataset(old, None) => self.drop_dataset(change, &old.id.to_string()),
            Rewrite::Dataset(old, Some(new)) => {
                self.curate(change, &old.id.to_string(), difference(&old, *new)).map(drop)
            }
            Rewrite::Policy(name, None) => self.drop_policy(change, &name),
            Rewrite::Policy(_, Some(policy)) => self.rewrite_policy(change, *policy),
            Rewrite::Tag(..) => Ok(()),
        }
    }

    fn rewrite_policy(&self, change: &mut Change<'_>, policy: Policy) -> Result<()> {
        let (wanted, mut on) = (policy.on.clone(), crate::policies::asset(&self.snapshot, &policy.on, None));
        // A target that is lost on the way would widen the policy.
        on.store = on.store.or(wanted.store.map(|id| id.to_string()));
        on.source = on.source.or(wanted.source.map(|id| id.to_string()));
        on.dataset = wanted.dataset.map(|id| id.to_string());
        let saved = self.save_policy(change, PolicyRequest { policy, on })?;
        let why = "the policy's target must be written as the catalog has it: in lower case, and by current identifiers";
        (saved.on == wanted).then_some(()).ok_or_else(|| Error::invalid(why))
    }
}
