//! When relationships are looked for, among which tables, and what is stored of it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;
use vlake_graph::{Relationship, Standing, User};
use vlake_joins::{Table, Tiers, guesses};
use vlake_metamodel::EntityKind;
use vlake_policy::{ADMINS, Caller};

use super::proof::Subject;
use super::round::{Attempts, Round, Scope, Search};
use crate::session::SignIn;
use crate::{Code, Error, Lake, Result, Session, links};

/// No user can have this name, which the receipts show.
pub const FINDER: &str = "vlake/joins";
const MOST_TABLES: usize = 20_000;
/// Sources that are added together are looked at together.
const LULL: Duration = Duration::from_secs(2);

/// It is held for a whole round, so that the sources get one query at a time.
#[derive(Default)]
pub struct Discovery(tokio::sync::Mutex<Attempts>);

pub fn find_after_harvests(lake: &Arc<Lake>) -> impl Future<Output = ()> + use<> {
    let harvests = |lake: &Lake| -> HashMap<_, _> {
        // Every write harvests its output source, and gives nothing to sample.
        let time = |own: &Arc<vlake_graph::Source>| (own.id, own.harvested_at.filter(|_| !own.is_output));
        lake.catalog.snapshot().sources.values().map(time).collect()
    };
    let (mut known, lake) = (harvests(lake), Arc::downgrade(lake));
    async move {
        loop {
            tokio::time::sleep(LULL).await;
            let Some(lake) = lake.upgrade() else { return };
            let before = std::mem::replace(&mut known, harvests(&lake));
            let harvested = known.iter().filter(|(id, at)| before.get(id) != Some(at));
            let harvested: HashMap<_, _> =
                harvested.map(|(id, _)| (*id, before.get(id).copied().flatten())).collect();
            if !harvested.is_empty() {
                match lake.find_relationships(Scope::Harvested(harvested.clone())).await {
                    Ok(round) if round.is_outdated => known.extend(harvested),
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
        self.lake.find_relationships(Scope::Asked(source)).await
    }

    /// The tables that may be sampled. A view may cost anything to read, a partition is its table's, and a
    /// written table would rival what it was made from.
    fn subjects(&self) -> Result<Vec<Subject>> {
        let mut all = Vec::new();
        let is_sampled = |own: &vlake_connector::SourceConfig| {
            let is_costly =
                || self.lake.registry().capabilities(own.url.scheme()).is_ok_and(|claims| claims.is_metered);
            own.flag("find_joins").unwrap_or_else(|| !is_costly())
        };
        for source in self.snapshot.sources.values() {
            let config = links::config(source).ok().filter(is_sampled);
            let Some(protection) = config.map(|own| own.protection()) else { continue };
            let heads = self.lake.catalog.tables(&self.snapshot, source)?;
            if all.len() + heads.len() > MOST_TABLES {
                let detail = format!(
                    "joins are looked for among at most {MOST_TABLES} tables; give some sources find_joins=false"
                );
                return Err(Error::new(Code::TooLarge, detail));
            }
            let is_plain =
                |kind| !matches!(kind, EntityKind::View | EntityKind::Partition | EntityKind::Graph);
            for head in heads.iter().filter(|own| is_plain(own.kind) && own.facts.making.is_none()) {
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

impl Lake {
    async fn find_relationships(self: &Arc<Self>, scope: Scope) -> Result<Round> {
        let mut attempts = self.discovery.0.lock().await;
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
        let (round, verdicts) = Search::new(&session, &subjects, scope, &mut attempts).run(columns).await;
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
            let (snapshot, mut failed) = (change.snapshot(), HashSet::<Uuid>::new());
            let exists = |id| self.catalog.head(snapshot, id).map(|own| own.is_some());
            for verdict in verdicts {
                match snapshot
                    .relationships
                    .get(&verdict.id())
                    .filter(|old| old.standing != Standing::Proposed)
                {
                    Some(decided) => change.put_relationship(Relationship {
                        evidence: verdict.evidence,
                        ..Relationship::clone(decided)
                    }),
                    None if verdict.evidence.is_some() && exists(verdict.from)? && exists(verdict.to)? => {
                        change.put_relationship(verdict)
                    }
                    None => failed.extend([verdict.id()]),
                }
            }
            change.remove_relationships(|id, _| failed.contains(&id));
            Ok(())
        })
    }
}
