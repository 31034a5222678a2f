//! The PostgreSQL protocol: a thin adapter on the [`Lake`] service.

mod cancel;
mod command;
mod connection;
mod copy;
mod cursor;
mod encode;
mod extended;
mod failure;
mod params;
mod queries;
mod settings;
mod startup;
mod statements;
mod system;
mod transaction;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;
use vlake_lake::Lake;

/// What a TLS client names this protocol.
pub const ALPN: &[u8] = b"postgresql";
const MOST_CONNECTIONS: usize = 2000;

pub struct Security {
    pub tls: Option<TlsAcceptor>,
    /// Take tokens in the clear from beyond loopback.
    pub allows_plaintext: bool,
}

struct Server {
    lake: Arc<Lake>,
    security: Security,
    room: Arc<Semaphore>,
    cancels: Arc<cancel::Registry>,
    catalogs: system::Catalogs,
}

pub async fn serve(listener: TcpListener, lake: Arc<Lake>, security: Security) {
    let room = Semaphore::new(MOST_CONNECTIONS).into();
    let server = Arc::new(Server {
        lake,
        security,
        room,
        cancels: Arc::default(),
        catalogs: system::Catalogs::default(),
    });
    // A peer that has vanished is found out in two minutes.
    let probes = socket2::TcpKeepalive::new()
        .with_time(Duration::from_secs(30))
        .with_interval(Duration::from_secs(10));
    loop {
        let Ok((socket, peer)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = (socket.set_nodelay(true), socket2::SockRef::from(&socket).set_tcp_keepalive(&probes));
        let server = server.clone();
        tokio::spawn(async move {
            if let Some(connection) = startup::admit(server, socket, peer.ip()).await {
                connection.converse().await;
            }
        });
    }
}
