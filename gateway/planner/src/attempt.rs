//! From a query's optimized plan to operators that run, on the gateway or on its workers.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::TreeNode;
use datafusion::execution::{SessionState, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use crate::federate::{NodePlanner, Notes, federate};
use crate::functions::Functions;
use crate::growth::check_repeats;
use crate::heavy::Heavy;
use crate::pacing::pace_joins;
use crate::scan::Scans;
use crate::spread::Crew;
use crate::{Cluster, Result, keys};

/// What every attempt at a query shares.
pub struct Course {
    pub state: SessionState,
    pub optimized: LogicalPlan,
    pub scans: Arc<Scans>,
    pub context: Arc<TaskContext>,
    pub heavy: Arc<Heavy>,
    pub workers: Option<(Arc<Cluster>, Functions)>,
}

pub struct Attempt {
    pub logical: LogicalPlan,
    /// As one process would run it.
    pub physical: Arc<dyn ExecutionPlan>,
    spread: Option<Spread>,
}

#[derive(Clone)]
struct Spread {
    crew: Arc<Crew>,
    staged: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
}

impl Course {
    pub fn federated(&self, notes: &Notes) -> Result<LogicalPlan> {
        Ok(federate(self.optimized.clone(), notes)?)
    }

    pub async fn attempt(&self, logical: LogicalPlan) -> Result<Attempt> {
        let crew =
            self.workers.as_ref().and_then(|(cluster, functions)| Crew::of(cluster, functions, &logical));
        let theirs = crew.as_ref().map(|own| own.state(&self.state)).transpose()?;
        let state = theirs.as_ref().unwrap_or(&self.state);
        let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(NodePlanner)]);
        let physical = pace_joins(check_repeats(planner.create_physical_plan(&logical, state).await?)?)?;
        let spread = match crew.and_then(|crew| Some((crew.place(&physical, state)?, crew))) {
            Some((staged, crew)) => {
                Some(Spread { context: crew.context(&self.context, state)?, crew, staged })
            }
            None => None,
        };
        keys::bind(&physical);
        Ok(Attempt { logical, physical, spread })
    }

    /// The plan for what is known now, if it has another order or other sides than the one that is running. One
    /// that a source's rules refuse is no reason to stop.
    pub async fn revised(&self, running: &LogicalPlan) -> Option<Attempt> {
        running.exists(|node| Ok(matches!(node, LogicalPlan::Join(_)))).ok().filter(|has_join| *has_join)?;
        let shape = |plan: &LogicalPlan| plan.display_indent().to_string();
        let revised = self.federated(&Notes::new(false)).ok().filter(|own| shape(own) != shape(running))?;
        self.attempt(revised).await.ok()
    }
}

impl Attempt {
    pub fn is_spread(&self) -> bool {
        self.spread.is_some()
    }

    pub fn note(&self) -> Option<String> {
        let count = self.spread.as_ref()?.crew.size();
        Some(format!("It is spread over {count} worker{}.", if count == 1 { "" } else { "s" }))
    }

    pub fn start(&self, course: &Course) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        Ok(match self.spread.clone() {
            Some(Spread { crew, staged, context }) => crew.run(staged, context),
            None => execute_stream(self.physical.clone(), course.context.clone())?.err_into().boxed(),
        })
    }
}
