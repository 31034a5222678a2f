//! The connections between a gateway and its workers, all of them gRPC under one shared token.
//!
//! A worker joins the gateway's desk and is a member for as long as that call lasts. The gateway and other workers
//! call it with datafusion-distributed's own service, and it calls the desk for the leaves of its plans.

mod channels;
mod desk;
mod member;
mod messages;

use std::sync::Arc;
use std::time::Duration;

use arrow_flight::flight_service_server::FlightServiceServer;
use datafusion_distributed::Worker;
use futures::{Stream, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tonic::transport::server::Connected;
use vlake_planner::Cluster;

pub use crate::channels::Channels;
pub use crate::member::{Member, Refused};

/// A peer that is silent is asked after the first, and given up after the second.
const SILENCE: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(15)];
/// A stalled stream must not hold up the others on its connection.
const WINDOWS: [u32; 2] = [4 << 20, 1 << 30];

fn server() -> Server {
    Server::builder().initial_stream_window_size(WINDOWS[0]).initial_connection_window_size(WINDOWS[1])
}

pub async fn serve_desk<Io>(
    connections: impl Stream<Item = Io>,
    cluster: Arc<Cluster>,
    channels: Arc<Channels>,
) -> Result<(), tonic::transport::Error>
where
    Io: AsyncRead + AsyncWrite + Connected + Unpin + Send + 'static,
{
    let (guard, desk) = (channels.guard(), FlightServiceServer::new(desk::Desk { cluster, channels }));
    server()
        .http2_keepalive_interval(Some(SILENCE[0]))
        .http2_keepalive_timeout(Some(SILENCE[1]))
        .serve_with_incoming(InterceptedService::new(desk, guard), connections.map(Ok::<_, std::io::Error>))
        .await
}

pub async fn serve_worker<Io>(
    connections: impl Stream<Item = Io>,
    worker: Worker,
    channels: Arc<Channels>,
) -> Result<(), tonic::transport::Error>
where
    Io: AsyncRead + AsyncWrite + Connected + Unpin + Send + 'static,
{
    // The work of a gateway that has vanished is dropped within two minutes.
    let (service, minute) = (
        InterceptedService::new(worker.into_worker_server(), channels.guard()),
        Some(Duration::from_secs(60)),
    );
    let server = server().http2_keepalive_interval(minute).http2_keepalive_timeout(minute);
    server.serve_with_incoming(service, connections.map(Ok::<_, std::io::Error>)).await
}
