//! TLS on the listeners. A certificate that is replaced on disk is used from the next connection.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use axum::serve::Listener;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// The certificate's file, and the key's.
pub type Files = [PathBuf; 2];
type Stamps = [Option<SystemTime>; 2];

#[derive(Debug)]
struct Identity {
    files: Files,
    loaded: Mutex<(Stamps, Arc<CertifiedKey>)>,
}

fn stamps(files: &Files) -> Stamps {
    files.each_ref().map(|file| file.metadata().and_then(|found| found.modified()).ok())
}

fn load([chain, key]: &Files) -> Result<Arc<CertifiedKey>> {
    let unreadable = |flag, path: &Path| {
        format!("--{flag}: {} is not a PEM file with one that can be read", path.display())
    };
    let certificates =
        CertificateDer::pem_file_iter(chain).and_then(Iterator::collect::<Result<Vec<_>, _>>).ok();
    let certificates =
        certificates.filter(|all| !all.is_empty()).with_context(|| unreadable("tls-cert", chain))?;
    let key = PrivateKeyDer::from_pem_file(key).ok().with_context(|| unreadable("tls-key", key))?;
    let both = CertifiedKey::from_der(certificates, key, &default_provider());
    both.map(Arc::new).map_err(|cause| anyhow!("--tls-key is not the key of --tls-cert: {cause}"))
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let (mut loaded, now) = (self.loaded.lock().ok()?, stamps(&self.files));
        if std::mem::replace(&mut loaded.0, now) != now {
            match load(&self.files) {
                Ok(new) => loaded.1 = new,
                Err(cause) => {
                    tracing::warn!("the certificate has changed, and the old one stays in use: {cause}")
                }
            }
        }
        Some(loaded.1.clone())
    }
}

pub struct TlsListener {
    plain: TcpListener,
    acceptor: TlsAcceptor,
    /// Side by side, so that a slow client holds up no other.
    handshakes: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

/// `protocol` is what clients name the one that is spoken inside, where they must.
pub fn acceptor(files: &Files, protocol: Option<&[u8]>) -> Result<TlsAcceptor> {
    let identity = Identity { loaded: Mutex::new((stamps(files), load(files)?)), files: files.clone() };
    let builder = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?;
    let mut config = builder.with_no_client_auth().with_cert_resolver(Arc::new(identity));
    config.alpn_protocols.extend(protocol.map(Vec::from));
    Ok(Arc::new(config).into())
}

impl TlsListener {
    pub fn new(plain: TcpListener, acceptor: TlsAcceptor) -> Self {
        Self { plain, acceptor, handshakes: JoinSet::new() }
    }
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            tokio::select! {
                (socket, peer) = Listener::accept(&mut self.plain) => {
                    let _ = socket.set_nodelay(true);
                    let handshake = tokio::time::timeout(HANDSHAKE_TIME, self.acceptor.accept(socket));
                    self.handshakes.spawn(async move { Some((handshake.await.ok()?.ok()?, peer)) });
                }
                Some(ended) = self.handshakes.join_next() => {
                    if let Ok(Some(connection)) = ended {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<Self::Addr> {
        self.plain.local_addr()
    }
}
