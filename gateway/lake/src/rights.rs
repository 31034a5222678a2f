//! The caller's rights on a dataset: those of its own policies, and of the datasets whose data shows through it.

use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::{Head, Source};
use vlake_metamodel::Overlap;
use vlake_policy::{Action, Effect, Rights};

use crate::expressions::conditions;
use crate::{Result, Session};

type Visible = (Arc<Source>, Arc<Head>, Rights);

impl Session {
    pub(crate) fn rights(&self, source: &Source, head: &Head) -> Result<Rights> {
        self.rights_at(source, head, 0)
    }

    /// `depth` counts the written tables by way of which it is asked about.
    pub(crate) fn rights_at(&self, source: &Source, head: &Head, depth: usize) -> Result<Rights> {
        let mut rights = self.rules.rights(&head.resource(source));
        if rights.is_trusted(&head.trusted_state()) {
            return Ok(rights);
        }
        let names = self.restricted_formers(head)?;
        if !names.is_empty() {
            rights.close(format!("it may be {} under a new name", names.join(" or ")));
        }
        match &head.overlap {
            Overlap::With(bases) => {
                for name in bases {
                    match self.lake.catalog.exactly(&self.snapshot, source.id, name)? {
                        Some(base) => self.carry(source, head, &base, &mut rights, depth)?,
                        None if self.lake.catalog.has_moved_on(&self.snapshot, source.id) => {
                            rights.close("its source's datasets are changing".into());
                        }
                        // No policy can be on a table that was never harvested.
                        None => {}
                    }
                }
            }
            Overlap::Untraced if self.restricted_in(source)?.iter().any(|id| *id != head.id) => {
                rights.close(
                    "what it reads cannot be traced, and other datasets of its source are restricted".into(),
                );
            }
            Overlap::Untraced => {}
        }
        self.overreach(&rights, head, depth)?.into_iter().for_each(|reason| rights.close(reason));
        Ok(rights)
    }

    fn carry(
        &self,
        source: &Source,
        head: &Head,
        base: &Head,
        rights: &mut Rights,
        depth: usize,
    ) -> Result<()> {
        let theirs = self.rules.rights(&base.resource(source)).seen_through();
        // A view of a written table is no way round what closes that.
        self.overreach(&theirs, base, depth)?.into_iter().for_each(|reason| rights.close(reason));
        if base.id == head.id || !theirs.is_restricted() {
            return Ok(());
        }
        let load = |id| self.lake.catalog.dataset(&self.snapshot, id);
        let Some((own, base)) = load(head.id)?.zip(load(base.id)?) else {
            rights.close("it has been deleted".into());
            return Ok(());
        };
        let before = rights.rules().len();
        rights.carry(&own.entity, &base.entity, &theirs);
        let misfit =
            rights.rules()[before..].iter().filter(|rule| rule.is(Effect::Filter)).find_map(|filter| {
                let cause = conditions(filter)
                    .iter()
                    .find_map(|each| self.lake.engine.check_filter(&own.entity, each).err())?;
                Some(format!("the policy \"{}\" is on {}, and {cause}", filter.policy.name, base.head.name))
            });
        misfit.into_iter().for_each(|reason| rights.close(reason));
        Ok(())
    }

    /// The names of the datasets that this one may have been, and that the caller was restricted on.
    pub(crate) fn restricted_formers(&self, head: &Head) -> Result<Vec<String>> {
        let formers = self.restricted_among(head.formerly.iter().copied())?;
        Ok(formers.iter().map(|(source, former)| source.qualify(&former.name)).collect())
    }

    pub(crate) fn restricted_among(
        &self,
        ids: impl Iterator<Item = Uuid>,
    ) -> Result<Vec<(&Source, Arc<Head>)>> {
        let mut found = Vec::new();
        for head in ids.filter_map(|id| self.lake.catalog.head(&self.snapshot, id).transpose()) {
            let head = head?;
            let source = self.snapshot.source_by_id(head.source);
            found.extend(source.filter(|own| self.is_held_back(own, &head)).map(|own| (&**own, head)));
        }
        Ok(found)
    }

    /// Whether a policy hides some of a dataset from the caller, or one on what it was made from may.
    fn is_held_back(&self, source: &Source, head: &Head) -> bool {
        let rights = self.rules.rights(&head.resource(source));
        rights.is_restricted() || (head.facts.making.is_some() && !self.is_admin())
    }

    /// Only a dataset whose bases cannot be traced needs this, which may look at all of a source's.
    pub(crate) fn restricted_in(&self, source: &Source) -> Result<Vec<Uuid>> {
        if let Some(known) = self.restricted.lock().get(&source.id) {
            return Ok(known.clone());
        }
        let hiding: Vec<_> =
            self.rules.all().filter(|policy| policy.hides_data() && policy.on.picks_datasets()).collect();
        let heads = match !source.is_output && hiding.iter().all(|policy| policy.on.dataset.is_some()) {
            true => {
                let named = self.restricted_among(hiding.iter().filter_map(|policy| policy.on.dataset))?;
                named.into_iter().map(|(_, head)| head).filter(|head| head.source == source.id).collect()
            }
            false => self.lake.catalog.heads(&self.snapshot, source.id)?,
        };
        let restricted = heads.iter().filter(|head| self.is_held_back(source, head));
        let mut ids: Vec<_> = restricted.map(|head| head.id).collect();
        ids.sort();
        ids.dedup();
        ids.truncate(2);
        self.restricted.lock().insert(source.id, ids.clone());
        Ok(ids)
    }

    pub(crate) fn sees(&self, source: &Source, head: &Head) -> Result<bool> {
        Ok(head.removed_at.is_none() && self.rights(source, head)?.may(Action::Display))
    }

    /// A live dataset that the caller may see, with nothing left out.
    pub(crate) fn visible_head(&self, id: Uuid) -> Result<Option<Visible>> {
        let head = self.lake.catalog.head(&self.snapshot, id)?.filter(|head| head.removed_at.is_none());
        let Some((source, head)) =
            head.and_then(|head| Some((self.snapshot.source_by_id(head.source)?, head)))
        else {
            return Ok(None);
        };
        let rights = self.rights(source, &head)?;
        Ok(rights.may(Action::Display).then(|| (source.clone(), head, rights)))
    }

    pub(crate) fn governs_dataset(&self, source: &Source, head: &Head) -> bool {
        self.rules.rights(&head.resource(source)).may(Action::Govern)
    }

    /// For one whose source is not at hand, and need not be that of the dataset that leads to it.
    pub(crate) fn governs_head(&self, head: &Head) -> bool {
        self.snapshot
            .source_by_id(head.source)
            .map_or(self.is_admin(), |source| self.governs_dataset(source, head))
    }

    pub(crate) fn source_rights(&self, source: &Source) -> Rights {
        self.rules.rights(&source.resource())
    }

    /// Whether the caller may see the source itself, or a dataset in it. No query asks.
    pub(crate) fn sees_source(&self, source: &Source) -> Result<bool> {
        if self.source_rights(source).may(Action::Display) {
            return Ok(true);
        }
        let mut allows =
            self.rules.all().filter(|policy| policy.effect == Effect::Allow && policy.on.picks_datasets());
        if !self.snapshot.is_draft() {
            return Ok(allows.next().is_some() && self.peopled_sources()?.contains(&source.id));
        }
        for allow in allows {
            for (_, head) in self.selected(&allow.on, Some(source.id))? {
                if self.sees(source, &head)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
