//! Arrow Flight SQL: a thin adapter on the [`Lake`] service.
//!
//! Tickets and handles hold the SQL and its parameters, and no rights: each call is authenticated and planned anew.

mod calls;
mod keys;
mod metadata;
mod server_info;
mod service;
mod statement;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use arrow_flight::flight_service_server::FlightServiceServer;
use futures::{Stream, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tonic::transport::Server;
use tonic::transport::server::Connected;
use vlake_lake::Lake;

/// What a TLS client names this protocol.
pub const ALPN: &[u8] = b"h2";
/// Room for the longest SQL with its parameters.
const MOST_REQUEST_BYTES: usize = 16 << 20;
/// A JWT can be long.
const MOST_HEADER_BYTES: u32 = 64 << 10;

pub async fn serve<Io>(
    connections: impl Stream<Item = Io>,
    lake: Arc<Lake>,
) -> Result<(), tonic::transport::Error>
where
    Io: AsyncRead + AsyncWrite + Connected + Unpin + Send + 'static,
{
    let service =
        FlightServiceServer::new(service::Service::new(lake)).max_decoding_message_size(MOST_REQUEST_BYTES);
    // A peer that has vanished is found out in two minutes.
    let minute = Some(Duration::from_secs(60));
    let server = Server::builder().http2_keepalive_interval(minute).http2_keepalive_timeout(minute);
    server
        .http2_max_header_list_size(MOST_HEADER_BYTES)
        .serve_with_incoming(service, connections.map(Ok::<_, std::io::Error>))
        .await
}
