//! Requests to an OpenID Connect provider.

use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode};
use serde_json::Value;
use url::{Host, Url};

use crate::Error;

const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_ANSWER: usize = 1 << 20;

#[derive(Clone)]
pub struct Provider {
    pub issuer: String,
    pub http: reqwest::Client,
}

/// What a provider says of itself.
pub struct Discovery(Value);

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Discovery {
    pub fn url(&self, name: &str) -> Result<Url, String> {
        let url = self.0[name].as_str().and_then(|url| Url::parse(url).ok());
        url.filter(is_private).ok_or_else(|| format!("it has no https:// {name}"))
    }
}

fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

impl Provider {
    /// Touches no network, so that the gateway starts while the issuer is down.
    pub fn new(issuer: &str) -> Result<Self, Error> {
        let url = Url::parse(issuer).ok().filter(is_private);
        let url = url.ok_or_else(|| {
            Error::Unavailable("the OIDC issuer must be an https:// URL, or one on loopback".into())
        })?;
        let http = reqwest::Client::builder().timeout(PATIENCE).redirect(reqwest::redirect::Policy::none());
        let http = if is_loopback(&url) { http.no_proxy() } else { http.https_only(true) };
        let http = http.build().map_err(|cause| Error::Unavailable(cause.to_string()))?;
        Ok(Self { issuer: issuer.into(), http })
    }

    pub async fn discover(&self) -> Result<Discovery, String> {
        let about = self
            .get(&format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/')))
            .await?;
        if about["issuer"] != *self.issuer {
            return Err(format!("it calls itself {}, and must be named exactly so", about["issuer"]));
        }
        Ok(Discovery(about))
    }

    pub async fn get(&self, url: &str) -> Result<Value, String> {
        match answer(url, self.http.get(url)).await? {
            (status, body) if status.is_success() => Ok(body),
            (status, _) => Err(format!("{url} answers {status}")),
        }
    }
}

pub async fn answer(url: &str, request: RequestBuilder) -> Result<(StatusCode, Value), String> {
    let failed = |cause: reqwest::Error| {
        let causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source());
        format!("{url}: {}", causes.last().map(ToString::to_string).unwrap_or_default())
    };
    let (mut answer, mut bytes) = (request.send().await.map_err(failed)?, Vec::new());
    while let Some(chunk) = answer.chunk().await.map_err(failed)? {
        bytes.extend(chunk);
        if bytes.len() > LONGEST_ANSWER {
            return Err(format!("{url} gives more than {LONGEST_ANSWER} bytes"));
        }
    }
    let status = answer.status();
    Ok((status, serde_json::from_slice(&bytes).map_err(|_| format!("{url} answers {status}, with no JSON"))?))
}
