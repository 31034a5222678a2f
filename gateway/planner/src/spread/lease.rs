//! What a gateway and a worker say to each other about the leaves of a plan.

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vlake_connector::{LentConfig, Request, Split};

use crate::Result;

/// The gateway, as a worker sees it.
#[async_trait]
pub trait Gateway: Send + Sync {
    /// One lane of a scan. Its connection counts against the source's cap until `reports` ends.
    async fn lane(
        &self,
        ticket: Ticket,
        reports: BoxStream<'static, Report>,
    ) -> Result<BoxStream<'static, Order>>;

    /// The stream ends well only if it is whole.
    async fn rows(&self, ticket: Ticket) -> Result<BoxStream<'static, Result<RecordBatch>>>;
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub leaf: Uuid,
    /// The worker that shows it.
    pub worker: Uuid,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// The first, unless the lane is not needed.
    Start(Box<Start>),
    Read(Split),
    /// Another scan of the query waits for the connection.
    Hurry,
    /// Without it, the scan has failed.
    End,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub config: LentConfig,
    pub request: Request,
    /// The sieve's expressions, in DataFusion's encoding, with the functions that they call.
    pub filters: Vec<Vec<u8>>,
    pub outputs: Vec<Vec<u8>>,
    pub functions: Vec<String>,
    /// Only if one of them is the hash mask.
    pub mask_key: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// It asks for a split, having read any earlier one to its end.
    Next,
    /// What has passed the sieve.
    Took {
        rows: u64,
        bytes: u64,
    },
    Failed(vlake_connector::Error),
    SieveFailed,
}
