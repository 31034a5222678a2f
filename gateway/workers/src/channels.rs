//! Calling a peer with the shared token, and checking a caller's.

use std::collections::HashMap;

use async_trait::async_trait;
use datafusion::common::{DataFusionError, exec_datafusion_err};
use datafusion_distributed::grpc::{BoxCloneSyncChannel, create_worker_client};
use datafusion_distributed::{ChannelResolver, WorkerChannel};
use parking_lot::Mutex;
use tonic::codegen::http::header::AUTHORIZATION;
use tonic::codegen::http::{HeaderValue, Request};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};
use tonic::{Status, body::Body};
use tower::ServiceExt;
use url::Url;
use vlake_identity::digest;

use crate::{SILENCE, WINDOWS};

const SHORTEST_TOKEN: usize = 16;

pub struct Channels {
    credential: HeaderValue,
    /// In PEM, beside the system's.
    authority: Option<Vec<u8>>,
    open: Mutex<HashMap<Url, BoxCloneSyncChannel>>,
}

impl Channels {
    pub fn new(token: &str, authority: Option<Vec<u8>>) -> Result<Self, String> {
        let is_fit = token.len() >= SHORTEST_TOKEN && vlake_identity::is_well_formed(token);
        let credential = HeaderValue::try_from(format!("Bearer {token}")).ok().filter(|_| is_fit);
        let mut credential = credential.ok_or(format!(
            "the workers' token must be {SHORTEST_TOKEN} or more printable characters; make one with `openssl rand -hex 32`"
        ))?;
        credential.set_sensitive(true);
        Ok(Self { credential, authority, open: Mutex::default() })
    }

    pub(crate) fn guard(
        &self,
    ) -> impl Fn(tonic::Request<()>) -> Result<tonic::Request<()>, Status> + Clone + use<> {
        let wanted = self.credential.to_str().ok().map(digest);
        move |request| {
            let given =
                request.metadata().get(AUTHORIZATION.as_str()).and_then(|own| own.to_str().ok()).map(digest);
            let is_known = given.is_some() && given == wanted;
            is_known.then_some(request).ok_or_else(|| Status::unauthenticated("the workers' token is wrong"))
        }
    }

    /// It connects when it is first used, and again after a break. One that `watches` finds out if its peer falls silent.
    pub(crate) fn new_channel(
        &self,
        url: &Url,
        watches: bool,
    ) -> Result<BoxCloneSyncChannel, tonic::transport::Error> {
        let mut endpoint = Endpoint::from_shared(url.to_string())?
            .connect_timeout(SILENCE[0])
            .initial_stream_window_size(WINDOWS[0])
            .initial_connection_window_size(WINDOWS[1]);
        if watches {
            endpoint = endpoint.http2_keep_alive_interval(SILENCE[0]).keep_alive_timeout(SILENCE[1]);
        }
        if url.scheme() == "https" {
            let authorities = self.authority.iter().map(Certificate::from_pem);
            endpoint = endpoint
                .tls_config(ClientTlsConfig::new().with_native_roots().ca_certificates(authorities))?;
        }
        let credential = self.credential.clone();
        Ok(BoxCloneSyncChannel::new(endpoint.connect_lazy().map_request(
            move |mut request: Request<Body>| {
                request.headers_mut().insert(AUTHORIZATION, credential.clone());
                request
            },
        )))
    }

    pub(crate) fn channel(&self, url: &Url) -> Result<BoxCloneSyncChannel, tonic::transport::Error> {
        let mut open = self.open.lock();
        let channel = open.get(url).cloned().map_or_else(|| self.new_channel(url, false), Ok)?;
        Ok(open.entry(url.clone()).or_insert(channel).clone())
    }

    pub(crate) fn forget(&self, url: &Url) {
        self.open.lock().remove(url);
    }
}

#[async_trait]
impl ChannelResolver for Channels {
    async fn get_worker_client_for_url(&self, url: &Url) -> Result<Box<dyn WorkerChannel>, DataFusionError> {
        self.channel(url)
            .map(create_worker_client)
            .map_err(|cause| exec_datafusion_err!("a worker cannot be reached: {cause}"))
    }
}
