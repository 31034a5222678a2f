//! One attempt at a query, on the workers that the gateway had when it was planned.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::Session;
use datafusion::common::Result as EngineResult;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SessionState, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_distributed::{
    DesiredTaskCountEvent, DesiredTaskCountEventResponse, DistributedExt, SessionStateBuilderExt,
    WorkerResolver,
};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use url::Url;

use super::cluster::Post;
use super::codec::{self, Codec, FUNCTIONS};
use super::foreman::Foreman;
use super::relay::RelayExec;
use super::{Cluster, Member};
use crate::engine::context_with;
use crate::federate::ReadNode;
use crate::functions::Functions;
use crate::heavy::finish;
use crate::keys::{self, KeysExec};
use crate::scan::{GuardedScanExec, Read};
use crate::{Error, Result};

/// A broken stream may be noticed this long before its worker is missed.
const NOTICE: Duration = Duration::from_secs(1);

type Node = Arc<dyn ExecutionPlan>;

pub struct Crew {
    cluster: Arc<Cluster>,
    pub(super) members: Vec<Arc<Member>>,
    pub(super) functions: Functions,
    /// In each task. With one, the engine would take a task's rows for all the rows.
    pub partitions: usize,
    /// Those that have tickets.
    leaves: Mutex<Vec<Node>>,
    called: Mutex<BTreeSet<String>>,
}

/// Hands datafusion-distributed a plan that is made already.
#[derive(Debug)]
struct Given(Node);

#[async_trait]
impl QueryPlanner for Given {
    async fn create_physical_plan(&self, _: &LogicalPlan, _: &dyn Session) -> EngineResult<Node> {
        Ok(self.0.clone())
    }
}

struct Urls(Vec<Url>);

impl WorkerResolver for Urls {
    fn get_urls(&self) -> EngineResult<Vec<Url>> {
        Ok(self.0.clone())
    }
}

fn is_spread(node: &Node) -> bool {
    node.downcast_ref::<GuardedScanExec>().is_some_and(|own| own.ticket.is_some())
}

fn all_workers(event: DesiredTaskCountEvent) -> Option<EngineResult<DesiredTaskCountEventResponse>> {
    is_spread(event.plan).then(|| Ok(DesiredTaskCountEventResponse::desired(1 << 16)))
}

impl Crew {
    /// `None` for a query that is better run on the gateway.
    pub fn of(cluster: &Arc<Cluster>, functions: &Functions, plan: &LogicalPlan) -> Option<Arc<Self>> {
        let members = cluster.members();
        let partitions = members.iter().map(|own| own.cores).min()?.clamp(2, 16);
        let (cluster, functions, (leaves, called)) = (cluster.clone(), functions.clone(), Default::default());
        let crew = Self { cluster, members, functions, partitions, leaves, called };
        let (mut has_work, mut is_bound) = (false, false);
        let _ = plan.apply_with_subqueries(|node| {
            has_work |= ReadNode::of(node).is_some_and(|own| crew.takes(&own.read, own.estimate.rows));
            is_bound |= matches!(node, LogicalPlan::Subquery(_) | LogicalPlan::RecursiveQuery(_));
            Ok(TreeNodeRecursion::Continue)
        });
        (has_work && !is_bound).then(|| Arc::new(crew))
    }

    /// `rows` is an estimate of what the read gives.
    pub fn takes(&self, read: &Read, rows: f64) -> bool {
        let is_computed = read.request.select().is_ok_and(|own| own.computed.is_some());
        let is_keyed =
            read.tables.iter().any(|own| own.keys.iter().any(|keys| own.table.is_lookup_key(&keys.column)));
        let rows = if is_computed || is_keyed { rows } else { read.first().rows() };
        read.first().link.for_workers.is_some() && !read.is_narrow() && rows >= self.cluster.least_rows as f64
    }

    pub fn size(&self) -> usize {
        self.members.len()
    }

    /// With one worker there are still two, or the engine would keep the work on the gateway.
    pub(super) fn tasks(&self) -> usize {
        self.size().max(2)
    }

    /// The state in which the query's scans are planned.
    pub fn state(self: &Arc<Self>, own: &SessionState) -> Result<SessionState> {
        let config =
            own.config().clone().with_target_partitions(self.partitions).with_extension(self.clone());
        let state = SessionStateBuilder::new_from_existing(own.clone())
            .with_config(config)
            .with_distributed_worker_resolver(Urls(self.members.iter().map(|own| own.url.clone()).collect()))
            .with_distributed_channel_resolver(self.cluster.channels.clone())
            .with_distributed_user_codec(Codec::default())
            .with_distributed_desired_task_count_handler(all_workers)
            .with_distributed_max_tasks_per_stage(self.tasks())?
            .with_distributed_metrics_collection(false)?;
        Ok(state.build())
    }

    /// The plan in stages, with its keys bound. `None` if workers could not run some part of it.
    pub fn place(&self, plan: &Node, state: &SessionState) -> Option<Node> {
        let beneath_keys = plan.clone().transform_up(|node| {
            let Some(keys) = node.downcast_ref::<KeysExec>() else { return Ok(Transformed::no(node)) };
            let input = self.stages(keys.children()[0].clone(), state)?;
            Ok(Transformed::yes(Arc::new(keys.over(input)) as Node))
        });
        let placed = beneath_keys.and_then(|own| self.stages(own.data, state));
        let placed = placed
            .inspect_err(|cause| tracing::debug!("a query stays on the gateway: {}", cause.message()))
            .ok()?;
        // What a relay runs is hidden from the plan.
        self.leaves
            .lock()
            .iter()
            .filter_map(|own| own.downcast_ref::<RelayExec>())
            .for_each(|own| keys::bind(&own.input));
        keys::bind(&placed);
        Some(placed)
    }

    fn stages(&self, plan: Node, state: &SessionState) -> EngineResult<Node> {
        let mut leaves = Vec::new();
        let region = plan.clone().transform_down(|node| {
            if !node.is::<KeysExec>() && !node.is::<GuardedScanExec>() {
                return Ok(Transformed::no(node));
            }
            let leaf = if is_spread(&node) { node } else { Arc::new(RelayExec::new(node)) };
            leaves.push(leaf.clone());
            Ok(Transformed::new(leaf, true, TreeNodeRecursion::Jump))
        })?;
        if !leaves.iter().any(is_spread) {
            return Ok(plan);
        }
        self.called.lock().extend(codec::rehearse(&region.data, &self.functions, state)?);
        for scan in leaves.iter().filter_map(|own| own.downcast_ref::<GuardedScanExec>()) {
            codec::rehearse_request(&scan.scan().read.request)?;
            codec::encode_sieve(&scan.scan().sieve, &self.functions)?;
        }
        self.leaves.lock().extend(leaves);
        let state = SessionStateBuilder::new_from_existing(state.clone())
            .with_query_planner(Arc::new(Given(region.data)))
            .with_distributed_planner()
            .build();
        let nothing = LogicalPlanBuilder::empty(false).build()?;
        let staged = state.query_planner().create_physical_plan(&nothing, &state).now_or_never();
        staged.unwrap_or_else(|| Err(Error::Internal("planning had to wait".into()).into()))
    }

    /// The query's context, with the way to the workers.
    pub fn context(&self, own: &TaskContext, state: &SessionState) -> Result<Arc<TaskContext>> {
        let called = hex::encode(Vec::from_iter(self.called.lock().iter().map(String::as_str)).join(" "));
        let unfit = |_| Error::Internal("a function's name cannot be sent".into());
        let headers = http::HeaderMap::from_iter([(FUNCTIONS, called.try_into().map_err(unfit)?)]);
        let mut state =
            SessionStateBuilder::new().with_config(state.config().clone()).with_distributed_planner();
        let config =
            state.config().take().unwrap_or_default().with_distributed_passthrough_headers(headers)?;
        Ok(context_with(config, own.runtime_env()))
    }

    /// A failure at the gateway's end of a leaf is the query's, in its own words.
    pub fn run(
        self: Arc<Self>,
        plan: Node,
        context: Arc<TaskContext>,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        let batches = try_stream! {
            let (_tickets, mut tasks) = self.post(&context);
            let mut batches = execute_stream(plan, context)?;
            loop {
                let next = tokio::select! {
                    biased;
                    Err(error) = finish(&mut tasks) => Err(error),
                    lost = self.lost() => Err(lost),
                    next = batches.try_next() => next.map_err(Error::from),
                };
                let next = match next {
                    Err(error @ (Error::Execution(_) | Error::Internal(_))) => Err(tokio::select! {
                        biased;
                        Err(error) = finish(&mut tasks) => error,
                        lost = self.lost() => lost,
                        () = tokio::time::sleep(NOTICE) => error,
                    }),
                    other => other,
                };
                let Some(batch) = next? else { break };
                yield batch;
            }
        };
        batches.boxed()
    }

    /// Serves the leaves' tickets until the results are dropped.
    fn post(self: &Arc<Self>, context: &Arc<TaskContext>) -> (impl Send + use<>, JoinSet<Result<()>>) {
        struct Tickets(Arc<Cluster>, Vec<uuid::Uuid>);
        impl Drop for Tickets {
            fn drop(&mut self) {
                let mut posts = self.0.posts.lock();
                self.1.iter().for_each(|own| drop(posts.remove(own)));
            }
        }
        let (mut posts, mut tasks) = (Vec::new(), JoinSet::new());
        for leaf in std::mem::take(&mut *self.leaves.lock()) {
            if let Some(relay) = leaf.downcast_ref::<RelayExec>() {
                let (post, asked) = oneshot::channel();
                posts.push((relay.ticket, Post::Rows(post)));
                tasks.spawn(relay.serve(asked, context.clone()));
            } else if let Some(exec) = leaf.downcast_ref::<GuardedScanExec>() {
                let (post, arrivals) = mpsc::unbounded_channel();
                posts.extend(exec.ticket.map(|own| (own, Post::Scan(post))));
                tasks.spawn(
                    Foreman { scan: exec.scan().clone(), crew: self.clone() }
                        .serve(arrivals, context.clone()),
                );
            }
        }
        let tickets = Tickets(self.cluster.clone(), posts.iter().map(|(own, _)| *own).collect());
        self.cluster.posts.lock().extend(posts);
        (tickets, tasks)
    }

    async fn lost(&self) -> Error {
        let has_all = |now: &Vec<Arc<Member>>| {
            self.members.iter().all(|own| now.iter().any(|other| other.id == own.id))
        };
        let _ = self.cluster.members.subscribe().wait_for(|now| !has_all(now)).await;
        Error::WorkerLost("a worker was lost while it ran the query; run it again".into())
    }
}

impl fmt::Debug for Crew {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} workers", self.size())
    }
}
