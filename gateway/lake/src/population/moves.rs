//! Reports that a dataset has gone, or has moved. One that has moved leaves a tombstone that leads to it, and takes
//! its labels and its policies along.

use chrono::{DateTime, Utc};
use uuid::Uuid;
use vlake_graph::{Curation, Head};
use vlake_ingest::Location;
use vlake_policy::Action;

use super::{Plan, Population, Target};
use crate::curation::move_policies;
use crate::{Error, Result};

pub struct Ending {
    id: Uuid,
    at: DateTime<Utc>,
    successor: Option<Uuid>,
    /// It has become one file of its successor.
    is_part: bool,
}

/// Whether it is known to have been there after a time.
fn outlives(head: &Head, at: DateTime<Utc>) -> bool {
    head.removed_at.is_none()
        && head.facts.written_at().max(head.is_harvested().then_some(head.modified_at)) > Some(at)
}

impl Population<'_, '_> {
    /// One that was never known leaves a tombstone too, so that an earlier report that comes late does not add it.
    pub(super) fn plan_removal(&self, plan: &mut Plan, id: Uuid, at: DateTime<Utc>) -> Result<()> {
        self.require(Action::Delete, "delete", &plan.targets[&id])?;
        let Some(Target { source, new: head, .. }) = plan.targets.get_mut(&id) else { return Ok(()) };
        self.session.require_unneeded(head, &source.qualify(&head.name))?;
        match head.removed_at {
            Some(then) => head.removed_at = Some(then.max(at)),
            // One that has been migrated no longer needs its old table.
            None if outlives(head, at) || head.facts.read_from.is_some() => {}
            None => plan.endings.push(Ending { id, at, successor: None, is_part: false }),
        }
        Ok(())
    }

    /// `named` is where it is said to have gone, and `to` what that has become since.
    pub(super) fn plan_move(
        &mut self,
        plan: &mut Plan,
        from: &Location,
        [named, to]: [Uuid; 2],
        at: DateTime<Utc>,
    ) -> Result<()> {
        let is_part = plan.targets[&named].is_part;
        let former = self.target(plan, from, at)?.clone();
        let Target { source, new: old, .. } = &former;
        let stays = former.is_part || outlives(old, at);
        let is_known = stays && plan.targets[&named].new.facts.moved_at() >= Some(at);
        if [named, to].contains(&old.id) || old.facts.replaced_by.is_some() || is_known {
            return Ok(());
        }
        self.require(Action::Delete, "move", &former)?;
        self.session.require_unneeded(old, &source.qualify(&old.name))?;
        // Its own policies would come to be on other data, and those of its source or its store would be left behind.
        let (session, successor) = (self.session, &plan.targets[&to]);
        let rules = session.rules.for_anyone().rights(&old.resource(source));
        let is_governed = rules.rules().iter().any(|rule| {
            rule.policy.on.picks_datasets() || (rule.policy.hides_data() && source.id != successor.source.id)
        });
        if is_governed
            || old.curation.labels.marks_anything()
                && session.bears_on_access(&successor.source, &successor.new, &old.curation.labels)
        {
            [&former, successor]
                .into_iter()
                .try_for_each(|own| self.require(Action::Govern, "move the policies of", own))?;
        }
        if old.overlap.shows_others()
            || !old.formerly.is_empty()
            || old.facts.making.is_some()
            || old.facts.read_from.is_some()
        {
            self.require(Action::Govern, "move, away from the restrictions of what it shows,", &former)?;
        }
        plan.targets.get_mut(&named).into_iter().for_each(|own| own.new.facts.note_move(at));
        let Some(successor) = plan.targets.get_mut(&to) else {
            return Err(Error::internal("a move has no target"));
        };
        if stays {
            // Other data is still there, and keeps the policies. A steward decides what holds for this.
            successor
                .new
                .curation
                .absorb(Curation { labels: old.curation.labels.clone(), ..Curation::default() });
            let is_named =
                rules.rules().iter().any(|rule| rule.policy.on.dataset.is_some() && rule.policy.hides_data());
            successor.new.formerly.extend(is_named.then_some(old.id));
            return Ok(());
        }
        successor.new.inherit(old);
        successor.new.formerly.remove(&old.id);
        plan.endings.push(Ending { id: old.id, at, successor: Some(to), is_part });
        Ok(())
    }

    pub(super) fn end(&mut self, Ending { id, at, successor, is_part }: Ending) -> Result<()> {
        let gone = || Error::internal("a dataset of the report is missing");
        let head = self.change.head(id)?.ok_or_else(gone)?;
        let source = self.change.so_far().source_by_id(head.source).cloned().ok_or_else(gone)?;
        self.change.retire(&head, &source, at, successor)?;
        match successor.map(|id| self.change.head(id)).transpose()?.flatten() {
            Some(successor) => {
                move_policies(self.change, id, &successor, |policy| !is_part || policy.hides_data())
            }
            None => Ok(()),
        }
    }
}
