//! A part of a plan that stays on the gateway, as a leaf of the rest: a small scan, or the side of a join that gives keys.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, StatisticsArgs,
};
use futures::TryStreamExt;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

#[derive(Debug)]
pub struct RelayExec {
    /// It has one partition.
    pub input: Arc<dyn ExecutionPlan>,
    pub ticket: Uuid,
}

impl RelayExec {
    pub fn new(input: Arc<dyn ExecutionPlan>) -> Self {
        Self { input, ticket: Uuid::new_v4() }
    }

    /// Runs it if a worker asks, for as long as that takes its rows.
    pub fn serve(
        &self,
        asked: oneshot::Receiver<mpsc::Sender<Option<RecordBatch>>>,
        context: Arc<TaskContext>,
    ) -> impl Future<Output = crate::Result<()>> + use<> {
        let input = self.input.clone();
        async move {
            let Ok(sender) = asked.await else { return Ok(()) };
            let mut batches = input.execute(0, context)?;
            loop {
                let next = batches.try_next().await?;
                let is_last = next.is_none();
                if sender.send(next).await.is_err() || is_last {
                    return Ok(());
                }
            }
        }
    }
}

impl DisplayAs for RelayExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for RelayExec {
    fn name(&self) -> &str {
        "RelayExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.input.execute(partition, context)
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        self.input.statistics_from_inputs(&[], args)
    }
}
