//! A query that is ready to run. If a table proves far larger than it was taken to be before any row has gone
//! out, the query is planned again, and starts again if that changes its plan.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNode;
use datafusion::execution::{SessionState, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::door::headed;
use crate::explain::Explanation;
use crate::federate::{NodePlanner, Notes, federate};
use crate::outline::{Outline, Step};
use crate::scan::{ScanReport, Scans};
use crate::sql::Headings;
use crate::{Error, Result, keys};

const MOST_RESTARTS: usize = 2;

/// What every attempt at a query shares.
pub struct Course {
    pub state: SessionState,
    pub optimized: LogicalPlan,
    pub scans: Arc<Scans>,
    pub context: Arc<TaskContext>,
}

impl Course {
    fn federated(&self, notes: &Notes) -> Result<LogicalPlan> {
        Ok(federate(self.optimized.clone(), notes)?)
    }

    async fn physical(&self, logical: &LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
        let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(NodePlanner)]);
        let physical = planner.create_physical_plan(logical, &self.state).await?;
        keys::bind(&physical);
        Ok(physical)
    }

    /// The plan for what is known now, if it has another order or other sides than the one that is running. One
    /// that a source's rules refuse is no reason to stop.
    async fn revised(&self, running: &LogicalPlan) -> Option<(LogicalPlan, Arc<dyn ExecutionPlan>)> {
        running.exists(|node| Ok(matches!(node, LogicalPlan::Join(_)))).ok().filter(|has_join| *has_join)?;
        let shape = |plan: &LogicalPlan| plan.display_indent().to_string();
        let revised = self.federated(&Notes::new(false)).ok().filter(|own| shape(own) != shape(running))?;
        let physical = self.physical(&revised).await.ok()?;
        Some((revised, physical))
    }
}

pub struct Plan {
    pub schema: SchemaRef,
    course: Arc<Course>,
    /// Its operators keep their reads going for as long as they live, so only the stream may hold them.
    first: Option<(LogicalPlan, Arc<dyn ExecutionPlan>)>,
    explanation: Option<Explanation>,
    steps: Arc<Mutex<Vec<Step>>>,
}

/// Leaves a query's steps behind, however it ends.
struct Witness {
    outline: Outline,
    runs: bool,
    steps: Arc<Mutex<Vec<Step>>>,
}

impl Drop for Witness {
    fn drop(&mut self) {
        *self.steps.lock() = self.outline.take_steps(self.runs);
    }
}

impl Plan {
    pub(crate) fn new(
        course: Course,
        names: Option<Headings>,
        explanation: Option<Explanation>,
    ) -> Result<Self> {
        let notes = Notes::new(explanation.is_some());
        let logical = course.federated(&notes)?;
        let physical = Handle::current().block_on(course.physical(&logical))?;
        Ok(Self {
            schema: explanation
                .as_ref()
                .map_or_else(|| headed(&physical.schema(), names), |_| Explanation::schema()),
            explanation: explanation.map(|own| own.of(&logical, notes.into_lines())),
            course: Arc::new(course),
            first: Some((logical, physical)),
            steps: Arc::default(),
        })
    }

    /// Waits for a connection to each source, then runs. Dropping the stream stops the work at the sources.
    pub fn execute(&mut self) -> BoxStream<'static, Result<RecordBatch>> {
        let (schema, course, explanation) =
            (self.schema.clone(), self.course.clone(), self.explanation.clone());
        let (first, runs, steps) = (self.first.take(), self.runs(), self.steps.clone());
        let batches = async_stream::try_stream! {
            let (mut logical, mut physical) = first.ok_or_else(|| Error::Internal("the plan has already run".into()))?;
            let mut witness = Witness { outline: Outline::of(&physical), runs, steps };
            if runs {
                let _grant = course.scans.admit().await?;
                let (mut batches, mut restarts) = (execute_stream(physical.clone(), course.context.clone())?, MOST_RESTARTS);
                loop {
                    let next = tokio::select! {
                        next = batches.try_next() => Some(next),
                        () = course.scans.misjudged.notified(), if restarts > 0 => None,
                    };
                    let Some(next) = next else {
                        if let Some((revised, own)) = course.revised(&logical).await {
                            (logical, physical, restarts) = (revised, own, restarts - 1);
                            witness.outline = Outline::of(&physical);
                            batches = execute_stream(physical.clone(), course.context.clone())?;
                        }
                        continue;
                    };
                    let Some(batch) = next? else { break };
                    restarts = 0;
                    if explanation.is_none() {
                        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
                        let named = RecordBatch::try_new_with_options(schema.clone(), batch.columns().to_vec(), &rows);
                        yield named.map_err(|cause| Error::Internal(cause.to_string()))?;
                    }
                }
            }
            if let Some(explanation) = explanation {
                yield explanation.batch(&*physical, course.scans.reports())?;
            }
        };
        batches.boxed()
    }

    fn runs(&self) -> bool {
        self.explanation.as_ref().is_none_or(|own| own.analyzes)
    }

    /// What each source is sent, and how many rows have come through its guard so far.
    pub fn scans(&self) -> Vec<ScanReport> {
        if self.runs() { self.course.scans.reports() } else { Vec::new() }
    }

    /// What each source would be sent, if the query is only explained.
    pub fn planned_scans(&self) -> Vec<ScanReport> {
        if self.runs() { Vec::new() } else { self.course.scans.reports() }
    }

    /// Its outline, once its stream has been dropped.
    pub fn into_steps(self) -> Vec<Step> {
        std::mem::take(&mut self.steps.lock())
    }
}
