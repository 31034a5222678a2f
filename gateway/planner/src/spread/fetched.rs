//! A leaf of a worker's plan: a scan, or rows that the gateway makes.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion_distributed::DistributedTaskContext;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Ticket;
use super::workshop::Workshop;
use crate::scan::{Outlet, partitions};
use crate::tasks::sent_by;

#[derive(Debug, Serialize, Deserialize)]
pub struct Leaf {
    pub ticket: Uuid,
    pub is_scan: bool,
    pub schema: SchemaRef,
    /// Each of a scan's is a lane.
    pub partitions: usize,
}

#[derive(Debug)]
pub struct FetchedExec {
    leaf: Leaf,
    properties: Arc<PlanProperties>,
}

impl FetchedExec {
    pub fn new(leaf: Leaf) -> Self {
        Self { properties: partitions(leaf.schema.clone(), leaf.partitions), leaf }
    }
}

impl DisplayAs for FetchedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for FetchedExec {
    fn name(&self) -> &str {
        "FetchedExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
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

    fn execute(&self, _partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let workshop = context.session_config().get_extension::<Workshop>();
        let workshop = workshop.ok_or_else(|| exec_datafusion_err!("only a worker has tickets"))?;
        let (ticket, schema) =
            (Ticket { leaf: self.leaf.ticket, worker: *workshop.id.lock() }, self.schema());
        let batches = match self.leaf.is_scan {
            true => {
                sent_by(None, move |sender| workshop.lane(ticket, Outlet { sender, context, schema })).boxed()
            }
            false if DistributedTaskContext::from_ctx(&context).task_count > 1 => {
                return Err(exec_datafusion_err!("the gateway's rows would be read by several tasks"));
            }
            false => futures::stream::once(async move { workshop.gateway.rows(ticket).await })
                .try_flatten()
                .boxed(),
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.err_into())))
    }
}
