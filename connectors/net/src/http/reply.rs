//! A server's answer. It counts against the source's cap until it is dropped.

use bytes::Bytes;
use futures::StreamExt;
use reqwest::header::{AsHeaderName, HeaderMap};
use reqwest::{Response, StatusCode};
use tokio::sync::OwnedSemaphorePermit;
use url::Url;
use vlake_connector::{ByteStream, Error, ErrorKind, Result};

const QUOTED_CHARS: usize = 200;

pub struct Reply {
    /// Where it came from, without the credentials.
    pub url: Url,
    response: Response,
    secrets: Vec<String>,
    _permit: OwnedSemaphorePermit,
}

/// The URL is left out, since its query may hold a credential or join keys.
pub(super) fn lost(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let root = std::iter::successors(Some(&error as &dyn std::error::Error), |own| own.source()).last();
    let words = root.map(ToString::to_string).unwrap_or_default();
    let (kind, message) = match () {
        () if words.contains("certificate") => {
            (ErrorKind::Config, "TLS with the server failed; check tls_ca and the host's name")
        }
        () if error.is_connect() => {
            (ErrorKind::Unreachable, "cannot connect to the server; check the host, the port and the scheme")
        }
        () if error.is_timeout() => (ErrorKind::Unreachable, "the server was silent for its read_timeout"),
        () => (ErrorKind::Unreachable, "the server went away before its answer was whole"),
    };
    Error::new(kind, message).quoting(words)
}

impl Reply {
    pub(super) fn new(
        response: Response,
        url: Url,
        secrets: Vec<String>,
        permit: OwnedSemaphorePermit,
    ) -> Self {
        Self { url, response, secrets, _permit: permit }
    }

    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        std::str::from_utf8(self.headers().get(name)?.as_bytes()).ok()
    }

    /// Itself, if its status is one of success.
    pub async fn ok(mut self) -> Result<Self> {
        let status = self.status();
        let (kind, cure) = match status.as_u16() {
            200..=299 => return Ok(self),
            401 | 403 | 407 => {
                let why =
                    format!("the server answered {status}; check the credentials and what they may read");
                return Err(Error::new(ErrorKind::Refused, why));
            }
            404 | 410 => (ErrorKind::SchemaChanged, "; check the path, or harvest the source again"),
            408 | 502..=504 => (ErrorKind::Unreachable, ""),
            _ => (ErrorKind::Failed, ""),
        };
        let error = Error::new(kind, format!("the server answered {status}{cure}"));
        let start = self.response.chunk().await.ok().flatten().unwrap_or_default();
        let words = self.scrubber()(&String::from_utf8_lossy(&start));
        let words = Vec::from_iter(words.split_whitespace().take(QUOTED_CHARS)).join(" ");
        let is_plain = !words.is_empty() && !words.starts_with('<');
        Err(if is_plain { error.quoting(format!("{words:.QUOTED_CHARS$}")) } else { error })
    }

    /// Takes the request's secrets out of words of the server's that are to be quoted.
    pub fn scrubber(&self) -> impl Fn(&str) -> String + Send + Sync + use<> {
        let secrets = Vec::from_iter(self.secrets.iter().filter(|own| own.len() > 3).cloned());
        move |words| secrets.iter().fold(words.to_owned(), |all, own| all.replace(own, "…"))
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        self.response.chunk().await.map_err(lost)
    }

    pub fn stream(self) -> ByteStream {
        let next = async |mut reply: Self| Ok(reply.chunk().await?.map(|chunk| (chunk, reply)));
        futures::stream::try_unfold(self, next).boxed()
    }

    /// All of the body, unless it has more than so many bytes.
    pub async fn whole(mut self, most: usize) -> Result<Vec<u8>> {
        let mut all = Vec::with_capacity(most.min(self.response.content_length().unwrap_or(0) as usize));
        while let Some(chunk) = self.chunk().await? {
            if all.len() + chunk.len() > most {
                return Err(Error::failed(format!(
                    "an answer is longer than the limit of {} MiB",
                    most >> 20
                )));
            }
            all.extend_from_slice(&chunk);
        }
        Ok(all)
    }
}
