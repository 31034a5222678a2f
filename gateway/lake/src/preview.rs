//! What a change to policies and tags would do, found by making it on a draft of the catalog.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::{Change, Dataset, Source};
use vlake_metamodel::Overlap;
use vlake_policy::{Action, Tag, Target};
use vlake_receipts::{Receipt, State};

use crate::changes::differences;
use crate::door::Door;
use crate::queries::planned;
use crate::{Access, DatasetChange, Error, PolicyRequest, Question, Result, Session};

const MOST_DATASETS: usize = 1000;
const MOST_QUERIES: usize = 1000;
const MOST_EFFECTS: usize = 10_000;
const RECENT: chrono::TimeDelta = chrono::TimeDelta::days(30);

/// Each by its name. `None` deletes.
#[derive(Default)]
pub struct Proposal {
    pub tags: Vec<(String, Option<Tag>)>,
    pub datasets: Vec<(String, DatasetChange)>,
    pub policies: Vec<(String, Option<PolicyRequest>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It could be read, and would fail.
    Breaks,
    Narrows,
    Widens,
    /// It does both.
    Changes,
}

/// On a dataset, a view or a query, for some users.
pub struct Outcome {
    pub name: String,
    pub users: BTreeSet<String>,
    pub verdict: Verdict,
    pub details: BTreeSet<String>,
}

#[derive(Default)]
pub struct Preview {
    pub datasets: Vec<Outcome>,
    pub views: Vec<Outcome>,
    /// Each is named by its id.
    pub queries: Vec<Outcome>,
    pub warnings: Vec<String>,
}

/// What is lost, and what is gained.
#[derive(Default)]
struct Shift([BTreeSet<String>; 2]);

impl Shift {
    /// `matters` picks the columns to look at.
    fn new(before: &Access, after: &Access, matters: impl Fn(&String) -> bool) -> Self {
        let one_way = |more: &Access, less: &Access, [action, column, mask, filter]: [&str; 4]| {
            let actions = more
                .actions
                .difference(&less.actions)
                .map(|each| format!("{action} {each:?}").to_lowercase());
            let mut found: BTreeSet<_> = actions.collect();
            if more.actions.contains(&Action::Read) && less.actions.contains(&Action::Read) {
                found.extend(less.filters.difference(&more.filters).map(|sql| format!("{filter} {sql}")));
                for (name, own) in more.columns.iter().filter(|(name, _)| matters(name)) {
                    match less.columns.get(name) {
                        None => found.extend([format!("{column} column {name}")]),
                        Some(Some(sql)) if own.as_ref() != Some(sql) => {
                            found.extend([format!("{mask} {sql} on {name}")])
                        }
                        Some(_) => {}
                    }
                }
            }
            found
        };
        Self([
            one_way(before, after, ["loses", "loses", "gets the mask", "gets the filter"]),
            one_way(after, before, ["gains", "gains", "is rid of the mask", "is rid of the filter"]),
        ])
    }

    fn verdict(self) -> Option<(Verdict, BTreeSet<String>)> {
        let verdict = match self.0.each_ref().map(BTreeSet::is_empty) {
            [true, true] => return None,
            _ if self.0[0].contains("loses read") => Verdict::Breaks,
            [false, true] => Verdict::Narrows,
            [true, false] => Verdict::Widens,
            [false, false] => Verdict::Changes,
        };
        Some((verdict, self.0.into_iter().flatten().collect()))
    }
}

/// One user, before and after, with the datasets on which the two differ.
struct Affected {
    sessions: [Session; 2],
    datasets: HashMap<Uuid, [Access; 2]>,
}

impl Affected {
    /// For a view or a query, which `plan` tries. It gives what that reads.
    fn judge(&self, plan: impl Fn(&Session) -> Result<Reads>) -> Option<(Verdict, BTreeSet<String>)> {
        let reads = match self.sessions.each_ref().map(plan) {
            [Err(_), Err(_)] => return None,
            [Ok(_), Err(_)] => return Some((Verdict::Breaks, ["it would be refused".into()].into())),
            [Err(_), Ok(_)] => return Some((Verdict::Widens, ["it would run".into()].into())),
            [Ok(before), Ok(after)] => [before, after].concat(),
        };
        let mut whole = Shift::default();
        for (id, columns) in reads {
            let Some([before, after]) = self.datasets.get(&id) else { continue };
            let reading = |access: &Access| Access { actions: [Action::Read].into(), ..access.clone() };
            let Shift(own) = Shift::new(&reading(before), &reading(after), |column| columns.contains(column));
            whole.0.iter_mut().zip(own).for_each(|(all, more)| all.extend(more));
        }
        whole.verdict()
    }
}

type Reads = Vec<(Uuid, BTreeSet<String>)>;

/// Plans a query, and gives the columns that it reads.
fn reads(session: &Session, question: &Question) -> Result<Reads> {
    let door = Arc::new(Door::new(session));
    let plan = planned(|| session.lake.engine.plan(question, door.clone()))?;
    Ok(door
        .datasets(&plan.scans())
        .into_iter()
        .map(|each| (each.id, each.columns.unwrap_or_default()))
        .collect())
}

/// Users to whom the same happens share an outcome.
#[derive(Default)]
struct Outcomes(BTreeMap<(String, Verdict, BTreeSet<String>), BTreeSet<String>>);

impl Outcomes {
    fn add(&mut self, name: String, user: &str, found: Option<(Verdict, BTreeSet<String>)>) {
        found.into_iter().for_each(|(verdict, details)| {
            self.0.entry((name.clone(), verdict, details)).or_default().insert(user.into());
        });
    }

    fn list(self) -> Vec<Outcome> {
        self.0
            .into_iter()
            .map(|((name, verdict, details), users)| Outcome { name, users, verdict, details })
            .collect()
    }
}

impl Session {
    /// It takes the same rights as making the change, and stores nothing.
    pub fn preview(&self, proposal: Proposal) -> Result<Preview> {
        self.require_steward("preview a change")?;
        let (before, after, targets) = self.lake.catalog.rehearse(|change| {
            let before = self.refreshed();
            before.propose(change, proposal)?;
            let curated =
                change.curated().map(|(head, _)| Target { dataset: Some(head.id), ..Target::default() });
            Ok::<_, Error>((before, self.seeing(change.draft()), curated.collect::<Vec<_>>()))
        })?;
        let mut preview = Preview::default();
        for (name, [_, policy]) in differences(&before.snapshot.policies, &after.snapshot.policies) {
            let warnings = policy.map(|policy| after.warnings(policy)).transpose()?.unwrap_or_default();
            preview.warnings.extend(warnings.iter().map(|warning| format!("policy \"{name}\": {warning}")));
        }
        let mut touched = before.touched(&after, targets)?;
        if touched.len() > MOST_DATASETS {
            preview.warnings.push(format!(
                "only {MOST_DATASETS} of the {} datasets that it bears on were looked at",
                touched.len()
            ));
            touched.truncate(MOST_DATASETS);
        }
        let affected = before.affected(&after, &touched, &mut preview)?;

        let mut views = Outcomes::default();
        for view in before.views().into_iter().map(|saved| saved.view) {
            let sql = format!("SELECT * FROM {}", vlake_planner::TableName::of_view(&view.name).in_quotes());
            let question = Question { sql, ..Question::default() };
            for (user, own) in &affected {
                views.add(view.name.clone(), user, own.judge(|session| reads(session, &question)));
            }
        }
        preview.views = views.list();
        preview.queries = before.recent(&affected, &touched, &mut preview.warnings)?;
        Ok(preview)
    }

    fn propose(
        &self,
        change: &mut Change<'_>,
        Proposal { tags, datasets, policies }: Proposal,
    ) -> Result<()> {
        let (saved, dropped): (Vec<_>, Vec<_>) = tags.into_iter().partition(|(_, tag)| tag.is_some());
        crate::tags::broadest_first(saved.into_iter().filter_map(|(_, tag)| tag).collect())
            .into_iter()
            .try_for_each(|tag| self.save_tag(change, tag))?;
        let session = self.seeing(change.draft());
        datasets.into_iter().try_for_each(|(key, wanted)| session.curate(change, &key, wanted).map(drop))?;
        let session = self.seeing(change.draft());
        for (name, request) in policies {
            match request {
                Some(request) => session.save_policy(change, request).map(drop)?,
                None => session.drop_policy(change, &name)?,
            }
        }
        dropped.iter().try_for_each(|(name, _)| self.drop_tag(change, name))
    }

    /// The datasets that the caller governs and the change may bear on, before and after.
    fn touched(&self, after: &Self, mut targets: Vec<Target>) -> Result<Vec<(Arc<Source>, Uuid)>> {
        for (_, both) in differences(&self.snapshot.policies, &after.snapshot.policies) {
            targets.extend(both.into_iter().flatten().map(|policy| policy.on.clone()));
        }
        for (name, _) in differences(&self.snapshot.tags, &after.snapshot.tags) {
            targets.push(Target { tag: Some(name.clone()), ..Target::default() });
        }
        let mut direct = BTreeMap::<_, BTreeSet<_>>::new();
        for (session, on) in
            [self, after].into_iter().flat_map(|session| targets.iter().map(move |on| (session, on)))
        {
            for (source, head) in session.selected(on, None)? {
                direct.entry(source.name.clone()).or_default().insert(head.name.clone());
            }
        }
        let mut touched = Vec::new();
        for (source, names) in
            direct.iter().filter_map(|(name, names)| Some((self.snapshot.sources.get(name)?, names)))
        {
            let heads = self.lake.catalog.heads(&self.snapshot, source.id)?;
            let own = heads.iter().filter(|head| {
                let shows_one = match &head.overlap {
                    Overlap::With(bases) => bases.iter().any(|base| names.contains(base)),
                    Overlap::Untraced => true,
                };
                head.removed_at.is_none()
                    && (names.contains(&head.name) || shows_one || !head.formerly.is_empty())
            });
            touched.extend(
                own.filter(|head| self.governs_dataset(source, head)).map(|head| (source.clone(), head.id)),
            );
        }
        // A written table is bound by the policies of what it was made from.
        for source in self.snapshot.sources.values().filter(|own| own.is_output && !direct.is_empty()) {
            let heads = self.lake.catalog.heads(&self.snapshot, source.id)?;
            let known = BTreeSet::from_iter(touched.iter().map(|(_, id)| *id));
            let written =
                heads.iter().filter(|head| head.removed_at.is_none() && head.facts.making.is_some());
            let written =
                written.filter(|head| !known.contains(&head.id) && self.governs_dataset(source, head));
            touched.extend(written.map(|head| (source.clone(), head.id)));
        }
        Ok(touched)
    }

    fn affected(
        &self,
        after: &Self,
        touched: &[(Arc<Source>, Uuid)],
        preview: &mut Preview,
    ) -> Result<BTreeMap<String, Affected>> {
        let named: BTreeSet<_> = [self, after]
            .iter()
            .flat_map(|session| session.snapshot.policies.values())
            .flat_map(|policy| policy.to.iter().chain(&policy.except))
            .collect();
        // Users who are in the same of the groups that policies name fare alike.
        let (mut known, mut outcomes, mut affected) = (HashMap::new(), Outcomes::default(), BTreeMap::new());
        for user in self.snapshot.users.values().filter(|user| !user.disabled) {
            let sessions = [self.of(user), after.of(user)];
            if sessions[0].is_admin() {
                continue;
            }
            let parties: Vec<_> =
                sessions[0].user.caller.parties().filter(|party| named.contains(party)).collect();
            if !known.contains_key(&parties) {
                known.insert(parties.clone(), Self::shifts(&sessions, touched)?);
            }
            let mut datasets = HashMap::new();
            for (id, name, both) in &known[&parties] {
                outcomes.add(
                    name.clone(),
                    &user.caller.name,
                    Shift::new(&both[0], &both[1], |_| true).verdict(),
                );
                datasets.insert(*id, both.clone());
            }
            if !datasets.is_empty() {
                affected.insert(user.caller.name.clone(), Affected { sessions, datasets });
            }
            if outcomes.0.len() > MOST_EFFECTS {
                preview
                    .warnings
                    .push(format!("it stopped at {MOST_EFFECTS} effects, before all users were looked at"));
                break;
            }
        }
        preview.datasets = outcomes.list();
        Ok(affected)
    }

    fn shifts(
        sessions: &[Self; 2],
        touched: &[(Arc<Source>, Uuid)],
    ) -> Result<Vec<(Uuid, String, [Access; 2])>> {
        let mut found = Vec::new();
        for (source, id) in touched {
            let access = |session: &Self| -> Result<Option<(Arc<Dataset>, Access)>> {
                let Some(dataset) = session.lake.catalog.dataset(&session.snapshot, *id)? else {
                    return Ok(None);
                };
                Ok(Some((dataset.clone(), Access { closed: None, ..session.access(source, &dataset)?.0 })))
            };
            if let Some(((dataset, before), (_, after))) = access(&sessions[0])?.zip(access(&sessions[1])?)
                && before != after
            {
                found.push((*id, source.qualify(&dataset.head.name), [before, after]));
            }
        }
        Ok(found)
    }

    /// Each user's distinct queries that succeeded lately, and that read a dataset on which their rights change.
    fn recent(
        &self,
        affected: &BTreeMap<String, Affected>,
        touched: &[(Arc<Source>, Uuid)],
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Outcome>> {
        let (since, mut seen, mut outcomes) =
            (chrono::Utc::now() - RECENT, BTreeSet::new(), Outcomes::default());
        let marks: Vec<_> = touched.iter().map(|(_, id)| *id).collect();
        let visit = |receipt: Receipt| {
            let Receipt { id, user, sql, params, source, datasets, .. } = &receipt;
            let own = affected
                .get(user)
                .filter(|own| datasets.iter().any(|each| own.datasets.contains_key(&each.id)));
            if let Some(own) =
                own.filter(|_| receipt.state == State::Succeeded && receipt.started_at >= since)
                && seen.insert((user.clone(), sql.clone()))
            {
                let question = Question::of_record(sql.clone(), params.clone(), source.clone());
                outcomes.add(id.to_string(), user, own.judge(|session| reads(session, &question)));
            }
            if seen.len() < MOST_QUERIES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        if !affected.is_empty() {
            self.lake.receipts.visit(&marks, Some(since), visit).map_err(Error::internal)?;
        }
        warnings.extend(
            (seen.len() == MOST_QUERIES)
                .then(|| format!("only the latest {MOST_QUERIES} queries were looked at")),
        );
        Ok(outcomes.list())
    }
}
