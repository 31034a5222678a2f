//! What a dataset or a view was made from, and what was made from it. The walk never passes through what is hidden.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::{Head, Role, Run, Source, View};
use vlake_metamodel::{EntityKind, EntityName, Overlap};
use vlake_planner::VIEWS;

use crate::door::Door;
use crate::staleness::Staleness;
use crate::{Error, Result, Session, Stale};

const MOST_NODES: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[serde(alias = "upstream")]
    Up,
    #[serde(alias = "downstream")]
    Down,
    #[default]
    Both,
}

pub struct LineageRequest {
    pub direction: Direction,
    /// In steps from one dataset or view to the next.
    pub depth: usize,
    /// Only what this column is made from, or goes into.
    pub column: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeKey {
    Dataset(Uuid),
    /// One of the gateway's, by its name in lower case.
    View(String),
    Run(Uuid),
}

#[derive(Clone)]
pub enum Node {
    Dataset { name: String, kind: EntityKind, is_removed: bool, stale: Option<Stale> },
    View(Arc<View>),
    Run(Run),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ColumnEdge {
    pub from: (NodeKey, String),
    pub to: (NodeKey, String),
}

pub struct Lineage {
    pub root: NodeKey,
    pub nodes: BTreeMap<NodeKey, Node>,
    /// In the direction in which data flows.
    pub edges: BTreeSet<(NodeKey, NodeKey)>,
    pub columns: BTreeSet<ColumnEdge>,
    /// False if it was cut off at the limit of nodes.
    pub is_complete: bool,
}

struct Walk<'a> {
    session: &'a Session,
    staleness: Staleness<'a>,
    lineage: Lineage,
}

fn is_view(head: &Head) -> bool {
    matches!(head.kind, EntityKind::View | EntityKind::MaterializedView)
}

impl Session {
    /// What a dataset has become, if the caller may see that. A tombstone shows only to its stewards.
    pub(crate) fn traced_head(&self, id: Uuid) -> Result<Option<(Arc<Source>, Arc<Head>)>> {
        let Some(head) = self.lake.catalog.successor(&self.snapshot, id)? else { return Ok(None) };
        let Some(source) = self.snapshot.source_by_id(head.source) else { return Ok(None) };
        let shows = if head.removed_at.is_some() {
            self.governs_dataset(source, &head)
        } else {
            self.sees(source, &head)?
        };
        Ok(shows.then(|| (source.clone(), head)))
    }

    /// Of a dataset, or of `views.NAME`.
    pub fn lineage(&self, key: &str, request: &LineageRequest) -> Result<Lineage> {
        let root = match key.split_once('.').filter(|(source, _)| source.eq_ignore_ascii_case(VIEWS)) {
            Some((_, name)) => NodeKey::View(self.view(name)?.view.name.to_lowercase()),
            None => NodeKey::Dataset(self.whole_dataset(key)?.1.head.id),
        };
        let (nodes, edges, columns) = Default::default();
        let lineage = Lineage { root: root.clone(), nodes, edges, columns, is_complete: true };
        let mut walk = Walk { session: self, staleness: Staleness::new(self), lineage };
        walk.add(root.clone())?;
        for is_down in [false, true] {
            if request.direction != if is_down { Direction::Up } else { Direction::Down } {
                walk.follow(is_down, request.depth)?;
            }
        }
        walk.trace_columns()?;
        if let Some(column) = &request.column {
            walk.narrow((root.clone(), self.column_of(&root, column)?));
        }
        Ok(walk.lineage)
    }

    /// As it is spelled, if it exists for the caller.
    fn column_of(&self, key: &NodeKey, written: &str) -> Result<String> {
        let names: Vec<_> = match key {
            NodeKey::View(name) => {
                self.view(name)?.columns?.fields().iter().map(|field| field.name().clone()).collect()
            }
            NodeKey::Dataset(id) => self
                .shown_dataset(*id)?
                .iter()
                .flat_map(|own| &own.entity.variables)
                .map(|own| own.name.clone())
                .collect(),
            NodeKey::Run(_) => Vec::new(),
        };
        let found = names
            .iter()
            .find(|name| *name == written)
            .or(names.iter().find(|name| name.eq_ignore_ascii_case(written)));
        found.cloned().ok_or_else(|| Error::invalid(format!("it has no column \"{written}\"")))
    }
}

impl Walk<'_> {
    /// Gives the key of what it now is, or `None` if it is hidden or there is no room.
    fn add(&mut self, key: NodeKey) -> Result<Option<NodeKey>> {
        let session = self.session;
        if self.lineage.nodes.contains_key(&key) {
            return Ok(Some(key));
        }
        let found = match &key {
            NodeKey::Dataset(id) => match session.traced_head(*id)? {
                Some((source, head)) => {
                    let (name, is_removed) = (source.qualify(&head.name), head.removed_at.is_some());
                    let stale = if is_removed { None } else { self.staleness.of(head.id, &name)? };
                    Some((
                        NodeKey::Dataset(head.id),
                        Node::Dataset { name, kind: head.kind, is_removed, stale },
                    ))
                }
                None => None,
            },
            NodeKey::View(name) => session.view(name).ok().map(|saved| (key.clone(), Node::View(saved.view))),
            NodeKey::Run(id) => match session.lake.catalog.run(*id)? {
                Some(run) if session.sees_run(&run)? => Some((key.clone(), Node::Run(run))),
                _ => None,
            },
        };
        let Some((key, node)) = found else { return Ok(None) };
        if self.lineage.nodes.len() >= MOST_NODES {
            self.lineage.is_complete = false;
            return Ok(None);
        }
        self.lineage.nodes.insert(key.clone(), node);
        Ok(Some(key))
    }

    fn follow(&mut self, is_down: bool, depth: usize) -> Result<()> {
        let mut pending = VecDeque::from([(self.lineage.root.clone(), 0)]);
        let mut seen = BTreeSet::from([self.lineage.root.clone()]);
        while let Some((key, steps)) = pending.pop_front().filter(|_| self.lineage.is_complete) {
            if steps >= depth {
                continue;
            }
            for next in self.neighbours(&key, is_down)? {
                let Some(next) = self.add(next)?.filter(|next| *next != key) else { continue };
                self.lineage.edges.insert(if is_down {
                    (key.clone(), next.clone())
                } else {
                    (next.clone(), key.clone())
                });
                match &next {
                    _ if !seen.insert(next.clone()) => {}
                    NodeKey::Run(_) => pending.push_front((next, steps)),
                    _ => pending.push_back((next, steps + 1)),
                }
            }
        }
        Ok(())
    }

    fn neighbours(&self, key: &NodeKey, is_down: bool) -> Result<Vec<NodeKey>> {
        let Session { lake, snapshot, .. } = self.session;
        let views = |reads: &dyn Fn(&View) -> bool| {
            Vec::from_iter(
                snapshot
                    .views
                    .iter()
                    .filter(|(_, view)| reads(view))
                    .map(|(name, _)| NodeKey::View(name.clone())),
            )
        };
        let id = match (key, is_down) {
            (NodeKey::Dataset(id), _) => *id,
            (NodeKey::Run(id), _) => {
                let ids = lake.catalog.datasets_of(
                    *id,
                    if is_down { Role::Output } else { Role::Input },
                    usize::MAX,
                )?;
                return Ok(ids.into_iter().map(NodeKey::Dataset).collect());
            }
            (NodeKey::View(name), true) => return Ok(views(&|view| view.views.contains(name))),
            (NodeKey::View(name), false) => {
                let read = |view: &Arc<View>| {
                    Vec::from_iter(
                        view.datasets
                            .iter()
                            .copied()
                            .map(NodeKey::Dataset)
                            .chain(view.views.iter().cloned().map(NodeKey::View)),
                    )
                };
                return Ok(snapshot.view(name).map(read).unwrap_or_default());
            }
        };
        let (selves, mut found) = (self.session.former_selves(id)?, Vec::new());
        for own in &selves {
            let runs = lake.catalog.runs_of(*own, if is_down { Role::Input } else { Role::Output })?;
            found.extend(runs.iter().rev().map(|run| NodeKey::Run(run.id)));
        }
        let Some(head) = lake.catalog.head(snapshot, id)? else { return Ok(found) };
        if is_down {
            found.extend(views(&|view| selves.iter().any(|own| view.datasets.contains(own))));
            let shown = lake.catalog.overlapping(snapshot, &head)?;
            found.extend(shown.iter().filter(|own| is_view(own)).map(|own| NodeKey::Dataset(own.id)));
        } else if let Overlap::With(bases) = &head.overlap {
            for name in bases.iter().filter(|_| is_view(&head)) {
                found.extend(
                    lake.catalog.exactly(snapshot, head.source, name)?.map(|base| NodeKey::Dataset(base.id)),
                );
            }
        }
        Ok(found)
    }

    /// Each column of a view or of a written table, with a table and a column that it is made from.
    fn origins(&self, key: &NodeKey) -> Result<Vec<(String, Uuid, EntityName, String)>> {
        let (session, mut found) = (self.session, Vec::new());
        match (key, &self.lineage.nodes[key]) {
            (_, Node::View(view)) => {
                let traced = crate::queries::planned(|| {
                    session.lake.engine.trace_view(&view.name, &view.sql, Arc::new(Door::new(session)))
                });
                for (own, (table, column)) in traced
                    .into_iter()
                    .flatten()
                    .flat_map(|(own, all)| all.into_iter().map(move |one| (own.clone(), one)))
                {
                    let source = session.snapshot.sources.get(&table.source);
                    found.extend(
                        source.map(|source| {
                            (own, source.id, EntityName::new(table.schema, table.name), column)
                        }),
                    );
                }
            }
            (
                NodeKey::Dataset(id),
                Node::Dataset { kind: EntityKind::View | EntityKind::MaterializedView, .. },
            ) => {
                let Some((whole, shown)) =
                    session.lake.catalog.dataset(&session.snapshot, *id)?.zip(session.shown_dataset(*id)?)
                else {
                    return Ok(found);
                };
                for (way, own) in whole
                    .entity
                    .derivations
                    .iter()
                    .flat_map(|way| shown.entity.variables.iter().map(move |own| (way, &own.name)))
                {
                    let pairs =
                        way.bases.iter().flat_map(|base| way.inputs(own).map(move |column| (base, column)));
                    found.extend(pairs.map(|(base, column)| {
                        (own.clone(), whole.head.source, base.clone(), column.clone())
                    }));
                }
            }
            (NodeKey::Dataset(id), _) => {
                let making = session
                    .lake
                    .catalog
                    .head(&session.snapshot, *id)?
                    .and_then(|own| own.facts.making.clone());
                let Some((making, shown)) = making.zip(session.shown_dataset(*id)?) else { return Ok(found) };
                for input in making.inputs {
                    let Some(base) = session.lake.catalog.successor(&session.snapshot, input.dataset)? else {
                        continue;
                    };
                    for (own, origins) in
                        input.columns.into_iter().filter(|(own, _)| shown.entity.variable(own).is_some())
                    {
                        found.extend(
                            origins
                                .into_iter()
                                .map(|column| (own.clone(), base.source, base.name.clone(), column)),
                        );
                    }
                }
            }
            _ => {}
        }
        Ok(found)
    }

    fn trace_columns(&mut self) -> Result<()> {
        let (session, mut shown) = (self.session, BTreeMap::new());
        for key in Vec::from_iter(self.lineage.nodes.keys().cloned()) {
            for (own, source, table, column) in self.origins(&key)? {
                let Some(base) = session.lake.catalog.exactly(&session.snapshot, source, &table)? else {
                    continue;
                };
                if let std::collections::btree_map::Entry::Vacant(unknown) = shown.entry(base.id) {
                    unknown.insert(session.shown_dataset(base.id)?);
                }
                let is_seen = shown[&base.id]
                    .as_ref()
                    .is_some_and(|dataset| dataset.entity.variable(&column).is_some());
                if is_seen && self.lineage.nodes.contains_key(&NodeKey::Dataset(base.id)) {
                    self.lineage.columns.insert(ColumnEdge {
                        from: (NodeKey::Dataset(base.id), column),
                        to: (key.clone(), own),
                    });
                }
            }
        }
        Ok(())
    }

    /// Keeps only what one column comes from and goes into.
    fn narrow(&mut self, start: (NodeKey, String)) {
        let (Lineage { nodes, edges, columns, root, .. }, mut kept) = (&mut self.lineage, BTreeSet::new());
        for is_down in [false, true] {
            let mut pending = vec![&start];
            while let Some(place) = pending.pop() {
                for edge in
                    columns.iter().filter(|edge| *place == *if is_down { &edge.from } else { &edge.to })
                {
                    pending.extend(kept.insert(edge.clone()).then_some(if is_down {
                        &edge.to
                    } else {
                        &edge.from
                    }));
                }
            }
        }
        *edges = kept.iter().map(|edge| (edge.from.0.clone(), edge.to.0.clone())).collect();
        nodes.retain(|key, _| key == root || edges.iter().any(|(from, to)| from == key || to == key));
        *columns = kept;
    }
}
