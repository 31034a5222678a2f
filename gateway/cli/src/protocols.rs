//! The listeners beside REST's.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use axum::serve::Listener;
use futures::Stream;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use vlake_lake::Lake;
use vlake_pg_wire::Security;
use vlake_planner::Cluster;
use vlake_workers::Channels;

use crate::settings::Gateway;
use crate::tls;

type Bound = (TcpListener, Option<TlsAcceptor>);

pub struct Protocols {
    postgres: Option<Bound>,
    flight: Option<Bound>,
    workers: Option<(Bound, Arc<Cluster>, Arc<Channels>)>,
    allows_plaintext: bool,
}

pub async fn bind(flag: &str, address: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener.with_context(|| format!("cannot listen on {address}; give another HOST:PORT with --{flag}"))
}

/// Beyond loopback, it needs TLS or leave to do without.
pub async fn guarded(
    flag: &str,
    address: &str,
    tls: Option<&tls::Files>,
    allows_plaintext: bool,
    protocol: &[u8],
) -> Result<Bound> {
    let mut resolved = tokio::net::lookup_host(address).await.into_iter().flatten();
    if tls.is_none() && !allows_plaintext && resolved.any(|own| !own.ip().is_loopback()) {
        bail!(
            "--{flag} {address} would take tokens in the clear; give --tls-cert and --tls-key, or --allow-plaintext"
        );
    }
    Ok((bind(flag, address).await?, tls.map(|files| tls::acceptor(files, Some(protocol))).transpose()?))
}

pub fn connections<L: Listener>(listener: L) -> impl Stream<Item = L::Io> {
    futures::stream::unfold(listener, |mut listener| async { Some((listener.accept().await.0, listener)) })
}

/// Serves a listener's connections, whose type depends on whether it has TLS.
macro_rules! spawn_grpc {
    ($bound:expr, |$connections:ident| $serve:expr) => {
        match $bound {
            (listener, Some(acceptor)) => {
                let $connections =
                    $crate::protocols::connections($crate::tls::TlsListener::new(listener, acceptor));
                tokio::spawn($serve)
            }
            (listener, None) => {
                let listener =
                    axum::serve::ListenerExt::tap_io(listener, |socket| drop(socket.set_nodelay(true)));
                let $connections = $crate::protocols::connections(listener);
                tokio::spawn($serve)
            }
        }
    };
}
pub(crate) use spawn_grpc;

impl Protocols {
    pub async fn bind(gateway: &Gateway) -> Result<Self> {
        let bind = async |flag: &str, address: Option<&String>, protocol| match address {
            Some(own) => {
                guarded(flag, own, gateway.tls.as_ref(), gateway.allows_plaintext, protocol).await.map(Some)
            }
            None => Ok(None),
        };
        let (desk, cluster) = (gateway.workers.as_ref(), gateway.lake.capacity.cluster.clone());
        let workers = bind("worker-listen", desk.map(|own| &own.0), vlake_flight::ALPN).await?;
        Ok(Self {
            postgres: bind("pg-listen", gateway.pg_listen.as_ref(), vlake_pg_wire::ALPN).await?,
            flight: bind("flight-listen", gateway.flight_listen.as_ref(), vlake_flight::ALPN).await?,
            workers: workers.and_then(|bound| Some((bound, cluster?, desk?.1.clone()))),
            allows_plaintext: gateway.allows_plaintext,
        })
    }

    /// Gives the name and the address of each.
    pub fn serve(self, lake: &Arc<Lake>) -> Result<Vec<(&'static str, SocketAddr)>> {
        let mut served = Vec::new();
        if let Some((listener, tls)) = self.postgres {
            served.push(("the PostgreSQL protocol", listener.local_addr()?));
            let security = Security { tls, allows_plaintext: self.allows_plaintext };
            tokio::spawn(vlake_pg_wire::serve(listener, lake.clone(), security));
        }
        if let Some(bound) = self.flight {
            served.push(("Flight SQL", bound.0.local_addr()?));
            spawn_grpc!(bound, |connections| vlake_flight::serve(connections, lake.clone()));
        }
        if let Some((bound, cluster, channels)) = self.workers {
            served.push(("the workers' desk", bound.0.local_addr()?));
            spawn_grpc!(bound, |connections| vlake_workers::serve_desk(connections, cluster, channels));
        }
        Ok(served)
    }
}
