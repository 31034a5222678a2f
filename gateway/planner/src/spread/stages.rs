//! Cutting a plan into stages for a crew.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::Result as EngineResult;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SessionState, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_distributed::{
    DesiredTaskCountEvent, DesiredTaskCountEventResponse, DistributedExt, SessionStateBuilderExt,
    WorkerResolver,
};
use futures::FutureExt;
use url::Url;

use super::Crew;
use super::codec::{self, Codec, FUNCTIONS};
use super::relay::RelayExec;
use crate::keys::{self, KeysExec};
use crate::scan::GuardedScanExec;
use crate::setup::context_with;
use crate::{Error, Result};

type Node = Arc<dyn ExecutionPlan>;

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
        Ok(context_with(config, own.runtime_env()).into())
    }
}
