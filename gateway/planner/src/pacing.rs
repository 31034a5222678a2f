//! A join works through a whole batch before anything can stop it, which takes minutes if each row has many matches.
//! So it gets smaller ones while it is slow, and its thread is given up between them.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_stream::try_stream;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, StatisticsArgs,
};
use futures::TryStreamExt;

/// A piece that took longer is followed by a smaller one, and any other by a larger.
const SLOW: Duration = Duration::from_millis(50);
const FEWEST_ROWS: usize = 16;
const STEP: usize = 4;

type Node = Arc<dyn ExecutionPlan>;

/// For a plan that is optimized already.
pub fn pace_joins(plan: Node) -> Result<Node> {
    let paced = plan.transform_up(|node| {
        // This one gives a batch for each row, and so can be stopped from above.
        if node.is::<CrossJoinExec>() {
            return Ok(Transformed::yes(Arc::new(CooperativeExec::new(node)) as Node));
        }
        let mut wants_pace =
            [false, node.is::<HashJoinExec>() || node.is::<NestedLoopJoinExec>()].into_iter();
        node.map_children(|input| {
            Ok(match wants_pace.next() {
                Some(true) => Transformed::yes(Arc::new(PacedExec(input)) as Node),
                _ => Transformed::no(input),
            })
        })
    });
    Ok(paced?.data)
}

/// Before the side of a join that is streamed.
#[derive(Debug)]
pub struct PacedExec(pub Node);

impl DisplayAs for PacedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for PacedExec {
    fn name(&self) -> &str {
        "PacedExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Node> {
        vec![&self.0]
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Node>) -> Result<Node> {
        Ok(Arc::new(Self(children.swap_remove(0))))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (most, mut batches) =
            (context.session_config().batch_size(), self.0.execute(partition, context)?);
        let pieces = try_stream! {
            let mut rows = FEWEST_ROWS;
            while let Some(batch) = batches.try_next().await? {
                let mut done = 0;
                while done < batch.num_rows() {
                    let (length, began) = (rows.min(batch.num_rows() - done), Instant::now());
                    yield batch.slice(done, length);
                    done += length;
                    if began.elapsed() > SLOW {
                        rows = FEWEST_ROWS.max(rows / STEP);
                        tokio::task::yield_now().await;
                    } else {
                        rows = rows.max(most.min(length * STEP));
                    }
                }
            }
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), pieces)))
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(inputs.first().cloned().unwrap_or_else(|| Statistics::new_unknown(&self.schema()).into()))
    }
}
