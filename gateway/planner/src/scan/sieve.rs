//! What is left of a table's policies for the rows that its source gives.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::filter::batch_filter;

pub struct Sieve {
    pub filters: Vec<Arc<dyn PhysicalExpr>>,
    pub outputs: Vec<Arc<dyn PhysicalExpr>>,
    pub schema: SchemaRef,
}

impl Sieve {
    /// Its error may quote a hidden value.
    pub fn apply(&self, mut batch: RecordBatch) -> Result<RecordBatch> {
        for filter in &self.filters {
            batch = batch_filter(&batch, filter)?;
        }
        let columns = self.outputs.iter().map(|output| output.evaluate(&batch)?.into_array(batch.num_rows()));
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns.collect::<Result<_>>()?, &rows)?)
    }
}
