//! From reports to the catalog, with the reporter's own rights. Each report is checked whole before any of it is
//! noted, so one that is refused leaves the others of its commit as they are.

mod moves;
mod places;
mod twins;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use chrono::DateTime;
use uuid::Uuid;
use vlake_graph::{
    Change, Curation, Head, Period, Role, Run, RunState, SignalSet, Source, Statement, check_media_type,
};
use vlake_ingest::{Output, Report, RunReport, State};
use vlake_policy::{Action, Effect, Tags};

use self::moves::Ending;
pub use self::places::REPORTED;
use self::places::Reach;
pub use self::twins::join_twins;
use crate::policies::known_tag;
use crate::{Code, Error, Result, Session};

pub struct Population<'a, 'c> {
    session: &'a Session,
    change: &'a mut Change<'c>,
    reaches: Vec<Reach>,
    /// The datasets that the reports so far have had as inputs.
    used: HashSet<Uuid>,
}

/// A dataset that a report names: what the catalog has, and what it is to have.
#[derive(Clone)]
struct Target {
    source: Arc<Source>,
    old: Option<Arc<Head>>,
    new: Head,
    /// The location that last led to it is only one file of its folder.
    is_part: bool,
}

/// All that one report comes to.
#[derive(Default)]
struct Plan {
    targets: BTreeMap<Uuid, Target>,
    links: Vec<(Role, Uuid)>,
    signals: Vec<SignalSet>,
    endings: Vec<Ending>,
}

impl Session {
    pub(crate) fn require_reporter(&self) -> Result<()> {
        self.require_some(&[Action::Modify], "only a user who may modify datasets may report on them")
    }
}

impl<'a, 'c> Population<'a, 'c> {
    pub fn new(session: &'a Session, change: &'a mut Change<'c>) -> Self {
        Self { reaches: Reach::all(session), session, change, used: HashSet::new() }
    }

    /// The inner error refuses this report alone. The outer one spoils the whole change.
    pub fn take(&mut self, report: &Report) -> Result<Result<()>> {
        let checked = self.plan(report).and_then(|(plan, run)| {
            let changed = plan.targets.values().filter(|target| target.old.as_deref() != Some(&target.new));
            let staged = changed.map(|own| self.change.stage(own.old.clone(), own.new.clone(), &own.source));
            let staged = staged.collect::<Result<Vec<_>, _>>()?;
            let id = run.as_ref().map(|(_, run)| run.id);
            run.map_or(Ok(()), |(old, run)| self.change.put_run(old.as_ref(), run))?;
            Ok((plan, staged, id))
        });
        let (plan, staged, run) = match checked {
            Ok(checked) => checked,
            Err(error) if error.is_the_gateways() => return Err(error),
            Err(refusal) => return Ok(Err(refusal)),
        };
        for target in plan.targets.values().filter(|target| target.source.id == REPORTED) {
            self.change.add_external_source(Source::clone(&target.source))?;
        }
        staged.into_iter().for_each(|staged| self.change.accept(staged));
        for set in &plan.signals {
            if self.change.put_signals(set)? {
                self.session.lake.link_names(self.change, set.names.iter().map(String::as_str), true);
            }
        }
        for (role, dataset) in plan.links {
            run.into_iter().for_each(|run| self.change.link(run, role, dataset));
            self.used.extend((role == Role::Input).then_some(dataset));
        }
        plan.endings.into_iter().try_for_each(|ending| self.end(ending)).map(Ok)
    }

    #[allow(clippy::type_complexity, reason = "a run as it was and as it is to be")]
    fn plan(&mut self, report: &Report) -> Result<(Plan, Option<(Option<Run>, Run)>)> {
        let run = report.run.as_ref().map(|run| self.run(report, run)).transpose()?;
        let mut plan = Plan::default();
        // A dataset of an undated row is as old as its run, or else as its record.
        let times = [report.at].into_iter().chain(run.as_ref().map(|(_, run)| run.started_at));
        let at = times.into_iter().find(|at| *at != DateTime::UNIX_EPOCH).unwrap_or_else(vlake_graph::now);
        for location in &self.through_views(&report.inputs)? {
            let target = self.target(&mut plan, location, at)?;
            target.new.was_read(at);
            let written_at = target.new.facts.written_at();
            let written_at =
                written_at.map(|own| if target.new.is_harvested() { own } else { target.new.modified_at });
            target.new.facts.rewritten |=
                run.as_ref().is_some_and(|(_, run)| written_at > Some(run.started_at));
            let id = target.new.id;
            plan.links.push((Role::Input, id));
        }
        for (location, output) in &report.outputs {
            let id = self.target(&mut plan, location, at)?.new.id;
            self.output(&mut plan, id, report, output, run.as_ref().map(|(_, run)| run.id))
                .map_err(|error| error.about(location))?;
        }
        Ok((plan, run))
    }

    fn run(&self, report: &Report, said: &RunReport) -> Result<(Option<Run>, Run)> {
        let state = match said.state {
            State::Running => RunState::Running,
            State::Succeeded => RunState::Succeeded,
            State::Failed => RunState::Failed,
            State::Aborted => RunState::Aborted,
        };
        let ended_at = (state != RunState::Running).then(|| said.ended_at.unwrap_or(report.at));
        // OpenLineage's identifiers stand alone, and a producer may rename a job as it runs.
        let stands_alone = report.is_foreign && said.key.parse::<Uuid>().is_ok();
        let run = Run {
            id: Run::id_of(if stands_alone { "" } else { &said.job }, &said.key),
            job: said.job.clone(),
            key: said.key.clone(),
            agent: said.agent.clone(),
            reporter: self.session.user.caller.name.clone(),
            modifies: said.modifies,
            started_at: said.started_at.unwrap_or_else(|| report.at.min(ended_at.unwrap_or(report.at))),
            ended_at,
            state,
            error: said.error.clone().filter(|_| ended_at.is_some()),
        };
        let Some(old) = self.change.run(run.id)? else { return Ok((None, run)) };
        if old.reporter != run.reporter && !self.session.is_admin() {
            return Err(Error::new(
                Code::Forbidden,
                "another user has reported this run; give yours a name of its own",
            ));
        }
        Ok((Some(old.clone()), old.merged(run)))
    }

    fn statement(
        &self,
        plan: &mut Plan,
        target: &Target,
        report: &Report,
        output: &Output,
    ) -> Result<Statement> {
        let (snapshot, mut tags, mut keywords) =
            (&self.session.snapshot, BTreeSet::new(), output.keywords.clone());
        for name in output.tags.iter().filter(|name| Tags::kind(name).is_none()) {
            let tag = known_tag(&snapshot.tags, name);
            match report.is_foreign
                && !tag.as_ref().is_ok_and(|tag| snapshot.is_enabled(tag, target.source.store))
            {
                true => keywords.insert(name.clone()),
                false => tags.insert(tag?),
            };
        }
        // A harvest knows a table's columns better than another system does.
        let knows_better = report.is_foreign && target.new.kind.has_rows();
        let has_signals = !knows_better && !output.signals.is_empty();
        let signals = has_signals.then(|| SignalSet::new(output.signals.clone()));
        let statement = Statement {
            at: report.at,
            corrects: report.corrects,
            run: None,
            bytes: output.bytes,
            rows: output.rows,
            media_type: output.media_type.as_deref().map(check_media_type).transpose()?,
            description: output.description.clone(),
            owner: output.owner.clone(),
            recorded: Period { from: output.recorded_from, until: output.recorded_until },
            signals: signals.as_ref().map(|set| set.id),
            tags,
            keywords,
        };
        plan.signals.extend(signals);
        Ok(statement)
    }

    fn output(
        &mut self,
        plan: &mut Plan,
        id: Uuid,
        report: &Report,
        output: &Output,
        run: Option<Uuid>,
    ) -> Result<()> {
        let before = plan.targets[&id].clone();
        self.require(Action::Modify, "change", &before)?;
        // A table that loses a part has been changed.
        if output.removed && !before.is_part {
            return self.plan_removal(plan, id, report.at);
        }
        let statement = Statement { run, ..self.statement(plan, &before, report, output)? };
        let is_read = before.old.is_some() && (self.used.contains(&id) || self.change.was_used(id)?);
        self.tell(plan, id, &statement, is_read)?;
        plan.links.push((Role::Output, id));
        // What is said late of a dataset that has moved is said of what it has become.
        let moved = |head: &Head| head.removed_at.and(head.facts.replaced_by);
        let (mut last, mut seen) = (id, BTreeSet::from([id]));
        while let Some(next) = moved(&plan.targets[&last].new)
            .filter(|next| seen.insert(*next) && self.known(plan, *next).is_ok())
        {
            self.require(Action::Modify, "change", &plan.targets[&next])?;
            self.tell(plan, next, &Statement { run: None, ..statement.clone() }, false)?;
            last = next;
        }
        output.moved_from.as_ref().map_or(Ok(()), |from| self.plan_move(plan, from, [id, last], report.at))
    }

    /// Tags and media types may be what policies select on, and those only a steward may change.
    fn tell(&self, plan: &mut Plan, id: Uuid, statement: &Statement, is_read: bool) -> Result<()> {
        let Some(Target { source, new: head, .. }) = plan.targets.get_mut(&id) else { return Ok(()) };
        let before = head.clone();
        if head.removed_at.is_some_and(|then| then < statement.at) && !head.kind.has_rows() {
            (head.removed_at, head.facts.replaced_by, head.digest) = (None, None, String::new());
        }
        head.take(statement);
        if source.id == REPORTED {
            head.facts.note_reporter(self.session.user.id);
        }
        head.facts.rewritten |= is_read && head.facts.written_at() != before.facts.written_at();

        let (session, tags) = (self.session, &self.session.snapshot.tags);
        let is_reclassed = || {
            let retyped = Head { curation: before.curation.clone(), ..head.clone() };
            let policies =
                session.snapshot.policies.values().filter(|policy| policy.on.content_type.is_some());
            policies.into_iter().any(|own| {
                own.on.reach(&before.resource(source), tags) != own.on.reach(&retyped.resource(source), tags)
            })
        };
        let is_relabelled = || session.bears_on_access(source, &before, &head.curation.labels);
        let matters = !session.governs_dataset(source, &before)
            && ((before.media_type() != head.media_type() && is_reclassed())
                || (before.curation.labels != head.curation.labels && is_relabelled()));
        let why = "only a steward may give it a tag or a media type that policies select on";
        (!matters).then_some(()).ok_or_else(|| Error::new(Code::Forbidden, why))
    }

    /// What is only described takes no policy while it is the reporter's own or nobody's, and none denies them it.
    fn require(&self, action: Action, verb: &str, Target { source, new: head, .. }: &Target) -> Result<()> {
        let is_theirs = || {
            let rights = self.session.rules.rights(&head.resource(source));
            head.facts
                .reporter()
                .map_or(head.curation == Curation::default(), |own| own == self.session.user.id)
                && !rights.rules().iter().any(|rule| rule.is(Effect::Deny))
        };
        match source.id == REPORTED && action != Action::Govern && is_theirs() {
            true => Ok(()),
            false => self.session.require(action, verb, source, head),
        }
    }
}
