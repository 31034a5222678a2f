//! The gateway's service for its workers. Arrow Flight carries it: actions join and leave, an exchange is a lane of a scan,
//! and a get gives rows that the gateway makes.

use std::sync::Arc;

use arrow_flight::encode::{DictionaryHandling, FlightDataEncoderBuilder};
use arrow_flight::error::FlightError;
use arrow_flight::flight_service_server::FlightService;
use arrow_flight::{
    Action, ActionType, Criteria, Empty, FlightData, FlightDescriptor, FlightInfo, HandshakeRequest,
    HandshakeResponse, PollInfo, PutResult, SchemaResult, Ticket,
};
use async_trait::async_trait;
use datafusion_distributed::{ChannelResolver, GetWorkerInfoRequest};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tonic::{Request, Response, Status, Streaming};
use vlake_planner::{Cluster, Gateway};

use crate::Channels;
use crate::messages::{Hello, LEAVE, VERSION, decode, wrap};

type Items<T> = BoxStream<'static, Result<T, Status>>;
type Answer<T> = Result<Response<T>, Status>;

pub struct Desk {
    pub cluster: Arc<Cluster>,
    pub channels: Arc<Channels>,
}

fn gone(error: vlake_planner::Error) -> Status {
    Status::aborted(error.to_string())
}

fn no_such_call<T>() -> Answer<T> {
    Err(Status::unimplemented("this port is for vlake's workers; Flight SQL is on --flight-listen"))
}

#[async_trait]
impl FlightService for Desk {
    type DoActionStream = Items<arrow_flight::Result>;
    type DoExchangeStream = Items<FlightData>;
    type DoGetStream = Items<FlightData>;
    type DoPutStream = Items<PutResult>;
    type HandshakeStream = Items<HandshakeResponse>;
    type ListActionsStream = Items<ActionType>;
    type ListFlightsStream = Items<FlightInfo>;

    async fn do_action(&self, request: Request<Action>) -> Answer<Self::DoActionStream> {
        if request.get_ref().r#type == LEAVE {
            self.cluster.release(decode(&request.get_ref().body)?).await;
            return Ok(Response::new(futures::stream::empty().boxed()));
        }
        let Hello { id, url, cores, version } = decode(&request.get_ref().body)?;
        if version != VERSION {
            return Err(Status::failed_precondition(format!(
                "the gateway is vlake {VERSION}; run the same on its workers"
            )));
        }
        self.channels.forget(&url);
        let call = async {
            self.channels
                .get_worker_client_for_url(&url)
                .await?
                .get_worker_info(GetWorkerInfoRequest {})
                .await
        };
        call.await.map_err(|cause| {
            Status::unavailable(format!(
                "the gateway cannot reach this worker at {url}; check --advertise ({})",
                cause.message()
            ))
        })?;
        let membership = self.cluster.admit(id, url.clone(), cores);
        tracing::info!("the worker at {url} has joined");
        let welcome = async_stream::stream! {
            let _kept = (membership, Farewell(url));
            yield Ok(arrow_flight::Result::default());
            std::future::pending::<()>().await;
        };
        Ok(Response::new(welcome.boxed()))
    }

    /// The first message is the ticket.
    async fn do_exchange(&self, request: Request<Streaming<FlightData>>) -> Answer<Self::DoExchangeStream> {
        let mut messages = request.into_inner();
        let ticket = decode(&messages.message().await?.unwrap_or_default().app_metadata)?;
        let reports = messages
            .scan((), |(), own| std::future::ready(own.and_then(|own| decode(&own.app_metadata)).ok()));
        let orders = self.cluster.lane(ticket, reports.boxed()).await.map_err(gone)?;
        Ok(Response::new(orders.map(|own| Ok(wrap(&own))).boxed()))
    }

    async fn do_get(&self, request: Request<Ticket>) -> Answer<Self::DoGetStream> {
        let batches = self.cluster.rows(decode(&request.get_ref().ticket)?).await.map_err(gone)?;
        let encoder = FlightDataEncoderBuilder::new().with_dictionary_handling(DictionaryHandling::Resend);
        Ok(Response::new(
            encoder.build(batches.map_err(|own| FlightError::from(gone(own)))).err_into().boxed(),
        ))
    }

    async fn handshake(&self, _: Request<Streaming<HandshakeRequest>>) -> Answer<Self::HandshakeStream> {
        no_such_call()
    }

    async fn list_flights(&self, _: Request<Criteria>) -> Answer<Self::ListFlightsStream> {
        no_such_call()
    }

    async fn get_flight_info(&self, _: Request<FlightDescriptor>) -> Answer<FlightInfo> {
        no_such_call()
    }

    async fn poll_flight_info(&self, _: Request<FlightDescriptor>) -> Answer<PollInfo> {
        no_such_call()
    }

    async fn get_schema(&self, _: Request<FlightDescriptor>) -> Answer<SchemaResult> {
        no_such_call()
    }

    async fn do_put(&self, _: Request<Streaming<FlightData>>) -> Answer<Self::DoPutStream> {
        no_such_call()
    }

    async fn list_actions(&self, _: Request<Empty>) -> Answer<Self::ListActionsStream> {
        no_such_call()
    }
}

struct Farewell(url::Url);

impl Drop for Farewell {
    fn drop(&mut self) {
        tracing::warn!("the worker at {} has left", self.0);
    }
}
