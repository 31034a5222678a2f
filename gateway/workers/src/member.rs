//! A worker's calls to its gateway.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow_flight::Action;
use arrow_flight::decode::FlightRecordBatchStream;
use arrow_flight::flight_service_client::FlightServiceClient;
use async_trait::async_trait;
use datafusion_distributed::grpc::BoxCloneSyncChannel;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tonic::{Code, Status};
use url::Url;
use uuid::Uuid;
use vlake_planner::{Error, Gateway, Order, Report, Result, Ticket};

use crate::Channels;
use crate::messages::{Hello, LEAVE, VERSION, decode, encode, wrap};

const PAUSE: Duration = Duration::from_secs(1);

pub struct Member {
    /// As the gateway knows it now.
    pub id: Arc<Mutex<Uuid>>,
    pub gateway: Url,
    pub channels: Arc<Channels>,
}

/// Why a gateway will never take the worker as it is.
pub struct Refused(pub String);

fn lost(cause: impl std::fmt::Display) -> Error {
    Error::WorkerLost(format!("a worker cannot reach the gateway: {cause}"))
}

impl Member {
    pub fn new(gateway: Url, channels: Arc<Channels>) -> Arc<Self> {
        Arc::new(Self { id: Arc::default(), gateway, channels })
    }

    fn desk(&self) -> Result<FlightServiceClient<BoxCloneSyncChannel>> {
        let channel = self.channels.channel(&self.gateway).map_err(lost)?;
        Ok(FlightServiceClient::new(channel).max_decoding_message_size(usize::MAX))
    }

    /// Joins, and joins again whenever the gateway is lost. Run it on a thread that no query can keep busy.
    pub async fn belong(&self, url: Url) -> Refused {
        let mut last = String::new();
        loop {
            let Err(status) = self.stay(&url).await;
            if matches!(status.code(), Code::Unauthenticated | Code::FailedPrecondition) {
                return Refused(format!("the gateway refuses this worker: {}", status.message()));
            }
            let cause = std::iter::successors(Some(&status as &dyn std::error::Error), |own| own.source())
                .skip(1)
                .last();
            let why = cause.map_or(status.message().into(), ToString::to_string);
            let why = match status.code() {
                Code::Internal | Code::Unimplemented => {
                    format!("{why}; check that --join names its --worker-listen")
                }
                _ => why,
            };
            if why != last {
                tracing::warn!(
                    "not joined to the gateway at {}, and trying each second: {why}",
                    self.gateway
                );
                last = why;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Completes when no query needs this worker any more.
    pub async fn leave(&self) -> Result<()> {
        let id = encode(&*self.id.lock());
        self.desk()?.do_action(Action::new(LEAVE, id)).await.map(drop).map_err(lost)
    }

    async fn stay(&self, url: &Url) -> Result<std::convert::Infallible, Status> {
        let channel = self
            .channels
            .new_channel(&self.gateway, true)
            .map_err(|cause| Status::from_error(cause.into()))?;
        let (id, cores) = (Uuid::new_v4(), std::thread::available_parallelism().map_or(1, Into::into));
        *self.id.lock() = id;
        self.channels.forget(&self.gateway);
        let hello = encode(&Hello { id, url: url.clone(), cores, version: VERSION.into() });
        let mut stay =
            FlightServiceClient::new(channel).do_action(Action::new("join", hello)).await?.into_inner();
        while stay.message().await?.is_some() {
            tracing::info!("joined the gateway at {}", self.gateway);
        }
        Err(Status::unavailable("it has closed the connection"))
    }
}

#[async_trait]
impl Gateway for Member {
    async fn lane(
        &self,
        ticket: Ticket,
        reports: BoxStream<'static, Report>,
    ) -> Result<BoxStream<'static, Order>> {
        let messages = futures::stream::iter([wrap(&ticket)]).chain(reports.map(|own| wrap(&own))).boxed();
        let mut desk = self.desk()?;
        let orders = desk.do_exchange(messages).boxed().await.map_err(lost)?.into_inner();
        Ok(orders
            .scan((), |(), own| std::future::ready(own.and_then(|own| decode(&own.app_metadata)).ok()))
            .boxed())
    }

    async fn rows(&self, ticket: Ticket) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let messages = self.desk()?.do_get(arrow_flight::Ticket::new(encode(&ticket))).await.map_err(lost)?;
        Ok(FlightRecordBatchStream::new_from_flight_data(messages.into_inner().err_into())
            .map_err(lost)
            .boxed())
    }
}
