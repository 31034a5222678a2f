//! Where a lane's rows go. If another scan of the query needs the lane's connection and nobody is taking its rows,
//! they go to a spill file, so that the connection is freed.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use tokio::sync::mpsc;

use super::gate::Demand;
use crate::{Error, Result};

/// How long a lane waits for its reader, while another scan waits for its connection, before it spills.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Outlet {
    pub sender: mpsc::Sender<RecordBatch>,
    pub context: Arc<TaskContext>,
    pub schema: SchemaRef,
}

impl Outlet {
    /// `batches` holds the connection.
    pub async fn pour(
        self,
        mut batches: BoxStream<'_, Result<RecordBatch>>,
        mut demand: Demand,
    ) -> Result<()> {
        let gone = || Error::Internal("nobody is reading the scan".into());
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        let (spills, mut spill) = (SpillManager::new(self.context.runtime_env(), metrics, self.schema), None);
        while let Some(batch) = batches.try_next().await? {
            if batch.num_rows() > 0 && spill.is_none() {
                tokio::select! {
                    biased;
                    room = self.sender.reserve() => room.map_err(|_| gone())?.send(batch.clone()),
                    () = async { demand.arisen().await; tokio::time::sleep(PATIENCE).await } => {
                        tracing::debug!("a scan spills, to free its connection for another");
                        spill = Some(spills.create_in_progress_file("a scan that shares its connection")?);
                    }
                }
            }
            spill
                .as_mut()
                .filter(|_| batch.num_rows() > 0)
                .map(|file| file.append_batch(&batch))
                .transpose()?;
            // Small queries run on these threads too.
            tokio::task::yield_now().await;
        }
        drop(batches);
        if let Some(file) = spill.as_mut().map(|file| file.finish()).transpose()?.flatten() {
            let mut batches = spills.read_spill_as_stream(file, None)?;
            while let Some(batch) = batches.try_next().await? {
                self.sender.send(batch).await.map_err(|_| gone())?;
            }
        }
        Ok(())
    }
}
