//! The listeners beside REST's.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use axum::serve::{Listener, ListenerExt};
use futures::Stream;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use vlake_lake::Lake;
use vlake_pg_wire::Security;

use crate::settings::Gateway;
use crate::tls::{self, TlsListener};

type Bound = Option<(TcpListener, Option<TlsAcceptor>)>;

pub struct Protocols {
    postgres: Bound,
    flight: Bound,
    allows_plaintext: bool,
}

pub async fn bind(flag: &str, address: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener.with_context(|| format!("cannot listen on {address}; give another HOST:PORT with --{flag}"))
}

fn connections<L: Listener>(listener: L) -> impl Stream<Item = L::Io> {
    futures::stream::unfold(listener, |mut listener| async { Some((listener.accept().await.0, listener)) })
}

impl Protocols {
    pub async fn bind(gateway: &Gateway) -> Result<Self> {
        let guarded = async |flag: &str, address: &Option<String>, protocol| -> Result<Bound> {
            let Some(address) = address else { return Ok(None) };
            let mut resolved = tokio::net::lookup_host(address).await.into_iter().flatten();
            if gateway.tls.is_none()
                && !gateway.allows_plaintext
                && resolved.any(|own| !own.ip().is_loopback())
            {
                bail!(
                    "--{flag} {address} would take tokens in the clear; give --tls-cert and --tls-key, or --allow-plaintext"
                );
            }
            Ok(Some((
                bind(flag, address).await?,
                gateway.tls.as_ref().map(|files| tls::acceptor(files, Some(protocol))).transpose()?,
            )))
        };
        Ok(Self {
            postgres: guarded("pg-listen", &gateway.pg_listen, vlake_pg_wire::ALPN).await?,
            flight: guarded("flight-listen", &gateway.flight_listen, vlake_flight::ALPN).await?,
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
        if let Some((listener, tls)) = self.flight {
            served.push(("Flight SQL", listener.local_addr()?));
            match tls {
                Some(tls) => tokio::spawn(vlake_flight::serve(
                    connections(TlsListener::new(listener, tls)),
                    lake.clone(),
                )),
                None => {
                    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
                    tokio::spawn(vlake_flight::serve(connections(listener), lake.clone()))
                }
            };
        }
        Ok(served)
    }
}
