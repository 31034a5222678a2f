//! The runs of jobs, and undoing one in the catalog.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;
use vlake_graph::{Role, Run};

use crate::{Code, Error, Result, Session};

/// A run shows if one of its first so many datasets does.
const DATASETS_TRIED: usize = 200;
const MOST_NAMED: usize = 1_000;
const MOST_UNDONE: usize = 50_000;

pub struct RunDetails {
    pub run: Run,
    /// Those that the caller may see, by their names, up to a limit.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

#[derive(Default)]
pub struct Undone {
    pub removed: Vec<String>,
    /// Each with the reason.
    pub kept: Vec<(String, &'static str)>,
}

impl Session {
    /// What a dataset is now, if the caller may see that: its identifier and its name.
    fn named_now(&self, id: Uuid) -> Result<Option<(Uuid, String)>> {
        let now = self.lake.catalog.successor(&self.snapshot, id)?;
        let seen = now.map_or(Ok(None), |head| self.visible_head(head.id))?;
        Ok(seen.map(|(source, head, _)| (head.id, source.qualify(&head.name))))
    }

    /// It shows to its reporter, and to whoever may see what it wrote or, if it wrote nothing, what it read.
    pub(crate) fn sees_run(&self, run: &Run) -> Result<bool> {
        if self.is_admin() || run.reporter == self.user.caller.name {
            return Ok(true);
        }
        let mut ids = self.lake.catalog.datasets_of(run.id, Role::Output, DATASETS_TRIED)?;
        if ids.is_empty() {
            ids = self.lake.catalog.datasets_of(run.id, Role::Input, DATASETS_TRIED)?;
        }
        Ok(ids.into_iter().find_map(|id| self.named_now(id).transpose()).transpose()?.is_some())
    }

    /// By its identifier, by a key of its own that is a UUID, or as `JOB/KEY`.
    fn run(&self, key: &str) -> Result<Run> {
        let (catalog, mut found) = (&self.lake.catalog, Vec::new());
        let named = key.match_indices('/').take(16).map(|(at, _)| Run::id_of(&key[..at], &key[at + 1..]));
        for id in key.parse().into_iter().chain(named) {
            found.extend(catalog.run(id)?);
        }
        let (job, own) = key.rsplit_once('/').map_or((None, key), |(job, own)| (Some(job), own));
        if found.is_empty() && own.parse::<Uuid>().is_ok() {
            found.extend(
                catalog.runs_with_key(own)?.into_iter().filter(|run| job.is_none_or(|job| job == run.job)),
            );
        }
        let seen = found
            .into_iter()
            .filter_map(|run| self.sees_run(&run).map(|sees| sees.then_some(run)).transpose());
        match <[Run; 1]>::try_from(seen.take(2).collect::<Result<Vec<_>>>()?) {
            Ok([run]) => Ok(run),
            Err(none) if none.is_empty() => Err(Error::missing("activity", key)),
            Err(_) => Err(Error::invalid(format!(
                "several jobs have the run \"{key}\"; name it as JOB/RUN, or by its id"
            ))),
        }
    }

    /// Those of a job, or those that have read or written a dataset. Newest first, from after one.
    pub fn runs(
        &self,
        job: Option<&str>,
        dataset: Option<&str>,
        after: Option<(chrono::DateTime<chrono::Utc>, Uuid)>,
        limit: usize,
    ) -> Result<Vec<Run>> {
        let catalog = &self.lake.catalog;
        let mut runs = match (job, dataset) {
            (_, Some(key)) => {
                let ids = self.former_selves(self.whole_dataset(key)?.1.head.id)?;
                let each = ids
                    .iter()
                    .flat_map(|id| [Role::Input, Role::Output].map(|role| catalog.runs_of(*id, role)));
                each.collect::<Result<Vec<_>, _>>()?.concat()
            }
            (Some(job), None) => catalog.runs_of_job(job)?,
            (None, None) => {
                return Err(Error::invalid("give the job or the dataset whose activities to list"));
            }
        };
        runs.retain(|run| {
            job.is_none_or(|job| job == run.job) && after.is_none_or(|after| (run.started_at, run.id) < after)
        });
        runs.sort_by_key(|run| std::cmp::Reverse((run.started_at, run.id)));
        runs.dedup_by_key(|run| run.id);
        runs.into_iter()
            .filter_map(|run| self.sees_run(&run).map(|sees| sees.then_some(run)).transpose())
            .take(limit)
            .collect()
    }

    pub fn run_details(&self, key: &str) -> Result<RunDetails> {
        let run = self.run(key)?;
        let named = |role| -> Result<Vec<_>> {
            let ids = self.lake.catalog.datasets_of(run.id, role, MOST_NAMED)?.into_iter();
            let names = ids.filter_map(|id| self.named_now(id).transpose()).map(|named| Ok(named?.1));
            Ok(Vec::from_iter(names.collect::<Result<BTreeSet<_>>>()?))
        };
        Ok(RunDetails { inputs: named(Role::Input)?, outputs: named(Role::Output)?, run })
    }

    /// A dataset, and those that it was before it moved.
    pub(crate) fn former_selves(&self, id: Uuid) -> Result<Vec<Uuid>> {
        let (mut all, mut seen) = (vec![id], BTreeSet::from([id]));
        for at in 0.. {
            let Some(next) = all.get(at) else { break };
            let earlier = self.lake.catalog.predecessors(*next)?;
            all.extend(earlier.into_iter().filter(|own| seen.insert(*own)));
        }
        Ok(all)
    }

    /// Takes all that a run made out of the catalog, and with `derived` all that later runs made from that. No
    /// source is touched. What is hidden from the caller stays, and is not told of.
    pub fn undo(&self, key: &str, derived: bool, dry_run: bool) -> Result<Undone> {
        self.commit_unless(dry_run, |session, change| {
            let (mut runs, mut outputs) = (vec![session.run(key)?], BTreeMap::new());
            let mut seen: BTreeSet<_> = [runs[0].id].into();
            while let Some(run) = runs.pop() {
                for id in self.lake.catalog.datasets_of(run.id, Role::Output, MOST_UNDONE + 1)? {
                    let Some((id, name)) = session.named_now(id)? else { continue };
                    if outputs.insert(id, name).is_none() && derived {
                        let readers = session
                            .former_selves(id)?
                            .into_iter()
                            .map(|own| self.lake.catalog.runs_of(own, Role::Input));
                        runs.extend(
                            readers
                                .collect::<Result<Vec<_>, _>>()?
                                .concat()
                                .into_iter()
                                .filter(|own| seen.insert(own.id)),
                        );
                    }
                }
                if outputs.len() > MOST_UNDONE {
                    return Err(Error::new(
                        Code::TooLarge,
                        format!("it made more than {MOST_UNDONE} datasets; delete them in batches"),
                    ));
                }
            }
            let mut undone = Undone::default();
            for (id, name) in outputs {
                match session.reason_to_keep(id, &seen)? {
                    Some(reason) => undone.kept.push((name, reason)),
                    None => {
                        undone.removed.push(session.drop_dataset(change, &id.to_string()).map(|()| name)?)
                    }
                }
            }
            undone.removed.sort();
            undone.kept.sort();
            Ok(undone)
        })
    }

    fn reason_to_keep(&self, id: Uuid, undone: &BTreeSet<Uuid>) -> Result<Option<&'static str>> {
        let writers =
            self.former_selves(id)?.into_iter().map(|own| self.lake.catalog.runs_of(own, Role::Output));
        let writers = writers.collect::<Result<Vec<_>, _>>()?.concat();
        let own = |run: &&Run| undone.contains(&run.id);
        let first = writers.iter().filter(own).map(|run| run.started_at).min();
        // A later run that has only moved or changed it did not make it.
        let is_maker = |run: &Run| !run.modifies || Some(run.started_at) < first;
        let head = self.lake.catalog.head(&self.snapshot, id)?;
        let was_there = head.is_some_and(|head| head.is_harvested() && Some(head.modified_at) < first);
        Ok(if was_there || writers.iter().filter(own).all(|run| run.modifies) {
            Some("it was changed, and not made")
        } else if writers.iter().filter(|run| !own(run)).any(is_maker) {
            Some("another run has written it too")
        } else {
            None
        })
    }
}
