//! The gateway's part in a browser's authorization code flow. The browser keeps the state and PKCE's verifier.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::{Mutex, Semaphore};
use url::Url;
use url::form_urlencoded::byte_serialize;

use crate::Error;
use crate::provider::{Discovery, Provider, answer};

const FRESH: Duration = Duration::from_secs(300);
/// Anyone may begin to sign in, so the provider gets no more requests than this at once.
const AT_ONCE: usize = 8;

/// The gateway, as the provider has it registered.
#[derive(Clone)]
pub struct OidcClient {
    pub id: String,
    pub secret: Option<String>,
    pub scope: String,
}

pub enum Grant {
    Code { code: String, verifier: String, redirect_uri: String },
    Refresh(String),
}

pub struct Login {
    client: OidcClient,
    provider: Provider,
    known: Mutex<Option<(Instant, Arc<Discovery>)>>,
    turns: Semaphore,
}

impl Login {
    pub fn new(client: OidcClient, provider: Provider) -> Self {
        Self { client, provider, known: Mutex::default(), turns: Semaphore::new(AT_ONCE) }
    }

    fn unavailable(&self, cause: String) -> Error {
        tracing::warn!("signing in at {} fails: {cause}", self.provider.issuer);
        Error::Unavailable("the identity provider cannot be used; the gateway's log says why".into())
    }

    async fn endpoint(&self, name: &str) -> Result<Url, Error> {
        let known = self.known.lock().await.clone().filter(|(at, _)| at.elapsed() < FRESH);
        let about = match known {
            Some((_, about)) => about,
            None => {
                let _turn = self.turn()?;
                let about =
                    Arc::new(self.provider.discover().await.map_err(|cause| self.unavailable(cause))?);
                self.known.lock().await.insert((Instant::now(), about)).1.clone()
            }
        };
        about.url(name).map_err(|cause| self.unavailable(cause))
    }

    fn turn(&self) -> Result<impl Drop + '_, Error> {
        self.turns
            .try_acquire()
            .map_err(|_| Error::Unavailable("too many are signing in at once; try again".into()))
    }

    /// The provider's own page. The browser adds `state`, `redirect_uri` and `code_challenge`.
    pub async fn page(&self) -> Result<Url, Error> {
        let mut url = self.endpoint("authorization_endpoint").await?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("code_challenge_method", "S256"),
            ("client_id", &self.client.id),
            ("scope", &self.client.scope),
        ]);
        Ok(url)
    }

    /// The provider's answer, whose tokens are yet to be verified.
    pub async fn redeem(&self, grant: &Grant) -> Result<Value, Error> {
        let mut form = match grant {
            Grant::Code { code, verifier, redirect_uri } => vec![
                ("grant_type", "authorization_code"),
                ("code", code),
                ("code_verifier", verifier),
                ("redirect_uri", redirect_uri),
            ],
            Grant::Refresh(token) => vec![("grant_type", "refresh_token"), ("refresh_token", token)],
        };
        let url = self.endpoint("token_endpoint").await?;
        let mut request = self.provider.http.post(url.clone());
        // RFC 6749, section 2.3.1.
        let encoded = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
        match &self.client.secret {
            Some(secret) => request = request.basic_auth(encoded(&self.client.id), Some(encoded(secret))),
            None => form.push(("client_id", &self.client.id)),
        }
        let _turn = self.turn()?;
        let (status, body) =
            answer(url.as_str(), request.form(&form)).await.map_err(|cause| self.unavailable(cause))?;
        match body["error"].as_str() {
            None if status.is_success() => Ok(body),
            Some("invalid_grant" | "invalid_request") => {
                Err(Error::Refused("the identity provider has ended this sign-in; sign in again".into()))
            }
            _ => Err(self.unavailable(format!(
                "{url} answers {status}: {} {}",
                body["error"], body["error_description"]
            ))),
        }
    }
}
