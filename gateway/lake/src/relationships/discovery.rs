//! Looking for relationships: guessing, trying each guess, and storing those that hold.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use uuid::Uuid;
use vlake_graph::{Head, Relationship, Standing, User};
use vlake_joins::{Guess, Table, Tiers, guesses};
use vlake_metamodel::EntityKind;
use vlake_policy::{ADMINS, Caller};

use super::proof::{Prover, Subject, Verdict};
use crate::session::SignIn;
use crate::{Code, Error, Lake, Result, Session, links};

/// No user can have this name, which the receipts show.
const FINDER: &str = "vlake/joins";
const MOST_TABLES: usize = 20_000;
const MOST_QUERIES: usize = 1000;
/// Unasked, a guess is not tried again sooner than this, however often its tables change.
const REST: Duration = Duration::from_secs(24 * 3600);
/// Sources that are added together are looked at together.
const LULL: Duration = Duration::from_secs(2);

/// When each guess was last tried. It is held for a whole round, so that the sources get one query at a time.
#[derive(Default)]
pub struct Discovery(tokio::sync::Mutex<HashMap<Uuid, Instant>>);

#[derive(Default)]
pub struct Round {
    pub tried: usize,
    /// The relationships that hold, of those that were tried.
    pub found: HashSet<Uuid>,
    /// What could not be tried, and why.
    pub warnings: Vec<String>,
}

pub fn find_after_harvests(lake: &Arc<Lake>) -> impl Future<Output = ()> + use<> {
    let harvests = |lake: &Lake| -> HashMap<_, _> {
        lake.catalog.snapshot().sources.values().map(|own| (own.id, own.harvested_at)).collect()
    };
    let (mut known, lake) = (harvests(lake), Arc::downgrade(lake));
    async move {
        loop {
            tokio::time::sleep(LULL).await;
            let Some(lake) = lake.upgrade() else { return };
            let before = std::mem::replace(&mut known, harvests(&lake));
            if known.iter().any(|(id, at)| before.get(id) != Some(at)) {
                let is_fresh =
                    move |head: &Head| before.get(&head.source).is_none_or(|at| Some(head.modified_at) > *at);
                match lake.find_relationships(is_fresh, REST).await {
                    Ok(round) => {
                        round.warnings.iter().for_each(|own| tracing::info!("looking for joins: {own}"))
                    }
                    Err(cause) => tracing::warn!("looking for joins failed: {cause}"),
                }
            }
        }
    }
}

impl Session {
    /// Tries every guess anew, or those that touch one source.
    pub async fn find_relationships(&self, source: Option<&str>) -> Result<Round> {
        self.require_admin("look for relationships")?;
        let source = source.map(|name| self.source(name)).transpose()?.map(|own| own.id);
        self.lake
            .find_relationships(move |head| source.is_none_or(|id| id == head.source), Duration::ZERO)
            .await
    }

    /// The tables that may be sampled. A view may cost anything to read, and a partition is its table's.
    fn subjects(&self) -> Result<Vec<Subject>> {
        let mut all = Vec::new();
        for source in self.snapshot.sources.values() {
            let config = links::config(source).ok().filter(|own| own.flag("find_joins") != Some(false));
            let Some(protection) = config.map(|own| own.protection()) else { continue };
            let heads = self.lake.catalog.tables(&self.snapshot, source)?;
            if all.len() + heads.len() > MOST_TABLES {
                let detail = format!(
                    "joins are looked for among at most {MOST_TABLES} tables; give some sources find_joins=false"
                );
                return Err(Error::new(Code::TooLarge, detail));
            }
            for head in
                heads.iter().filter(|own| !matches!(own.kind, EntityKind::View | EntityKind::Partition))
            {
                let dataset = self.lake.catalog.dataset(&self.snapshot, head.id)?;
                let open = dataset.filter(|own| !protection.requires_key(&own.entity));
                all.extend(open.map(|dataset| Subject {
                    source: source.clone(),
                    dataset,
                    protection: protection.clone(),
                }));
            }
        }
        all.sort_by_cached_key(|own| own.source.qualify(&own.dataset.head.name));
        Ok(all)
    }
}

fn guesses_about(subjects: &[Subject]) -> Vec<Tiers> {
    let mut sources = HashMap::new();
    let mut tables = Vec::new();
    for Subject { source, dataset, .. } in subjects {
        let next = sources.len();
        let source = *sources.entry(source.id).or_insert(next);
        tables.push(Table { source, entity: &dataset.entity, tags: &dataset.head.curation.labels.columns });
    }
    guesses(&tables)
}

fn proposal(subjects: &[Subject], Guess { from, to, .. }: &Guess) -> Relationship {
    Relationship {
        from: subjects[from.table].dataset.head.id,
        to: subjects[to.table].dataset.head.id,
        pairs: from.columns.iter().cloned().zip(to.columns.iter().cloned()).collect(),
        standing: Standing::Proposed,
        evidence: None,
        decided_by: None,
    }
}

fn described(subjects: &[Subject], Guess { from, to, .. }: &Guess) -> String {
    let [from, to] = [from, to].map(|side| {
        let Subject { source, dataset, .. } = &subjects[side.table];
        format!("{} ({})", source.qualify(&dataset.head.name), side.columns.join(", "))
    });
    format!("{from} to {to}")
}

impl Lake {
    /// Tries the guesses that have a wanted dataset at either end, but for those that were tried within `rest`.
    async fn find_relationships(
        self: &Arc<Self>,
        is_wanted: impl Fn(&Head) -> bool,
        rest: Duration,
    ) -> Result<Round> {
        let mut tried = self.discovery.0.lock().await;
        tried.retain(|_, at| at.elapsed() < REST);
        let finder =
            User::new(Caller { name: FINDER.into(), groups: [ADMINS.into()].into(), ..Caller::default() });
        let session = Session::new(
            self.clone(),
            self.catalog.snapshot(),
            finder.into(),
            SignIn::Token { expires_at: None },
        );
        let guess =
            |session: &Session| session.subjects().map(|subjects| (guesses_about(&subjects), subjects));
        let (columns, subjects) = session.clone().blocking(guess).await?;

        let (mut prover, mut round, mut down) =
            (Prover::new(&session, &subjects), Round::default(), HashSet::new());
        let (mut standing, mut verdicts) = (HashMap::new(), Vec::new());
        standing.extend(session.snapshot.relationships.iter().map(|(id, own)| (*id, own.standing)));
        'columns: for tiers in &columns {
            for tier in tiers {
                for guess in tier {
                    let (proposed, ends) = (
                        proposal(&subjects, guess),
                        [&guess.from, &guess.to].map(|side| &subjects[side.table]),
                    );
                    let id = proposed.id();
                    // Two keys that match one to one are one relationship, whichever way it was found first.
                    if standing.get(&id) == Some(&Standing::Rejected)
                        || standing.contains_key(&proposed.reversed().id())
                        || !ends.iter().any(|own| is_wanted(&own.dataset.head))
                        || down.contains(&ends.map(|own| own.source.id))
                        || tried.get(&id).is_some_and(|at| at.elapsed() < rest)
                    {
                        continue;
                    }
                    if prover.queries >= MOST_QUERIES {
                        round.warnings.push(format!(
                            "it stopped after {MOST_QUERIES} queries; look again in one source at a time"
                        ));
                        break 'columns;
                    }
                    let evidence = match prover.prove(guess).await {
                        Ok(Verdict::Open) => continue,
                        Ok(Verdict::Holds(evidence)) => Some(evidence),
                        Ok(Verdict::Fails) => None,
                        Err(error) if error.code == Code::Cancelled => break 'columns,
                        Err(error) => {
                            round.warnings.push(format!(
                                "{} was not tried: {}",
                                described(&subjects, guess),
                                error.detail
                            ));
                            // A source that is down or slow is left alone, and one that refuses is not asked again soon.
                            match error.code {
                                Code::SourceUnreachable | Code::TimedOut => {
                                    down.insert(ends.map(|own| own.source.id))
                                }
                                _ => tried.insert(id, Instant::now()).is_some(),
                            };
                            continue;
                        }
                    };
                    tried.insert(id, Instant::now());
                    if evidence.is_some() {
                        standing.entry(id).or_insert(Standing::Proposed);
                        round.found.insert(id);
                    } else if standing.get(&id) == Some(&Standing::Proposed) {
                        standing.remove(&id);
                    }
                    verdicts.push(Relationship { evidence, ..proposed });
                }
                let holds = |own: &Guess| {
                    standing.get(&proposal(&subjects, own).id()).is_some_and(|own| *own != Standing::Rejected)
                };
                if tier.iter().any(holds) {
                    break;
                }
            }
        }
        round.tried = verdicts.len();
        session.blocking(|session| session.lake.store_verdicts(verdicts)).await.map(|()| round)
    }

    /// One without evidence has failed. A steward's word stands either way.
    fn store_verdicts(&self, mut verdicts: Vec<Relationship>) -> Result<()> {
        let known = self.catalog.snapshot().relationships.clone();
        verdicts.retain(|own| own.evidence.is_some() || known.contains_key(&own.id()));
        if verdicts.is_empty() {
            return Ok(());
        }
        self.catalog.commit(|change| {
            let snapshot = change.snapshot();
            for verdict in verdicts {
                let (id, exists) =
                    (verdict.id(), |id| self.catalog.head(snapshot, id).map(|own| own.is_some()));
                match snapshot.relationships.get(&id).filter(|old| old.standing != Standing::Proposed) {
                    Some(decided) => change.put_relationship(Relationship {
                        evidence: verdict.evidence,
                        ..Relationship::clone(decided)
                    }),
                    None if verdict.evidence.is_some() && exists(verdict.from)? && exists(verdict.to)? => {
                        change.put_relationship(verdict)
                    }
                    None => change.remove_relationships(|other, _| other == id),
                }
            }
            Ok(())
        })
    }
}
