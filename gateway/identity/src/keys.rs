//! An issuer's signing keys, found by OpenID Connect discovery and kept up with as they rotate.

use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::Jwk;

use crate::Error;
use crate::provider::Provider;

/// A key that the issuer has withdrawn is refused after this long.
const FRESH: Duration = Duration::from_secs(300);
/// While the issuer cannot be reached, the keys that it last gave hold for this long.
const USABLE: Duration = Duration::from_secs(3600);
/// Tokens with unknown keys make the gateway ask no more often than this.
const PAUSE: Duration = Duration::from_secs(2);

pub struct Keys {
    provider: Provider,
    known: RwLock<Option<(Instant, Arc<[Jwk]>)>>,
    /// When the issuer was last asked, and how that ended. It is held while asking.
    asked: tokio::sync::Mutex<Option<(Instant, Result<(), Error>)>>,
}

impl Keys {
    pub fn new(provider: Provider) -> Self {
        Self { provider, known: RwLock::default(), asked: Default::default() }
    }

    /// The key with this id, or for a token that names none, all of them.
    pub async fn find(&self, id: Option<&str>) -> Result<Vec<Jwk>, Error> {
        let within = |age: Duration| {
            let (fetched, keys) = self.known.read().ok()?.clone()?;
            let named = keys.iter().filter(|key| id.is_none() || key.common.key_id.as_deref() == id);
            Some(named.cloned().collect::<Vec<_>>())
                .filter(|keys| fetched.elapsed() < age && !keys.is_empty())
        };
        if let Some(keys) = within(FRESH) {
            return Ok(keys);
        }
        // While one caller asks, the others go on with the keys that there are.
        let mut asked = match (self.asked.try_lock(), within(USABLE)) {
            (Ok(asked), _) => asked,
            (Err(_), Some(keys)) => return Ok(keys),
            (Err(_), None) => self.asked.lock().await,
        };
        let outcome = match &*asked {
            Some((at, outcome)) if at.elapsed() < PAUSE => outcome.clone(),
            _ => {
                let outcome = self.refresh().await.map_err(|cause| {
                    tracing::warn!("the keys of {} cannot be fetched: {cause}", self.provider.issuer);
                    Error::Unavailable(
                        "the identity provider's keys cannot be fetched; the gateway's log says why".into(),
                    )
                });
                asked.insert((Instant::now(), outcome)).1.clone()
            }
        };
        let unknown =
            Error::Refused("the token is signed with a key that its issuer does not publish".into());
        within(USABLE).ok_or_else(|| outcome.err().unwrap_or(unknown))
    }

    async fn refresh(&self) -> Result<(), String> {
        let set = self.provider.get(self.provider.discover().await?.url("jwks_uri")?.as_str()).await?;
        // A key of a kind that is not known must not spoil the others.
        let keys = set["keys"].as_array().ok_or("its JWKS has no keys")?.iter();
        let keys = keys.filter_map(|key| serde_json::from_value(key.clone()).ok()).collect();
        *self.known.write().map_err(|cause| cause.to_string())? = Some((Instant::now(), keys));
        Ok(())
    }
}
