//! A source's HTTP client. It keeps to the source's cap, waits when it is told to, and gives the credentials to
//! the source's own server alone.

mod pacing;
mod reply;

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue, LOCATION};
use reqwest::{Client, Method, Request, RequestBuilder, StatusCode};
use tokio::sync::Semaphore;
use url::Url;
use vlake_connector::OptionKind::{self, List, Secret, Text};
use vlake_connector::{Error, ExposeSecret, OptionSpec, Result, SourceConfig};

use self::pacing::Pacing;
pub use self::reply::Reply;
use crate::{SERVER_OPTIONS, Server, TlsMode};

const MOST_REDIRECTS: usize = 10;
/// The waits before each further try of a request that has failed on its way.
const PAUSES_IN_MS: [u64; 2] = [100, 500];

const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("token", Secret, "A bearer token, which may also be given as a password with no user"),
    OptionSpec::new("token_header", Text, "A header to hold the bare token instead, such as X-API-Key"),
    OptionSpec::new("url_query", Secret, "Parameters for each request, such as api_key=abc&v=2"),
    OptionSpec::new(
        "other_hosts",
        List,
        "Hosts that a redirect or link may lead to, without the credentials",
    ),
    OptionSpec::new("read_timeout", OptionKind::Duration, "How long the server may be silent (5m)"),
    OptionSpec::new("max_wait", OptionKind::Duration, "How long a request waits when it is told to (1m)"),
];

/// The options of every source that is reached by HTTP. Its scheme says whether there is TLS.
pub fn options() -> Vec<OptionSpec> {
    OPTIONS.iter().chain(SERVER_OPTIONS.iter().filter(|spec| spec.key != "tls_mode")).copied().collect()
}

/// Whether a request may be sent again when nobody knows if the server has acted on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Safe,
    Never,
}

pub struct Http {
    /// The source's URL, with `http` or `https` for its scheme.
    pub base: Url,
    client: Client,
    config: SourceConfig,
    permits: Arc<Semaphore>,
    pacing: Pacing,
}

impl Http {
    /// A scheme that ends in `https` means TLS.
    pub fn new(config: &SourceConfig) -> Result<Self> {
        let own = config.url.scheme();
        let scheme = if own.ends_with("https") { "https" } else { "http" };
        let base = Url::parse(&format!("{scheme}{}", &config.url.as_str()[own.len()..])).ok();
        let base = base.filter(|_| config.url.host_str().is_some_and(|host| !host.is_empty()));
        let base = base.ok_or_else(|| Error::config(format!("write the URL like {own}://host:port/path")))?;
        let server = Server { tls_mode: TlsMode::VerifyFull, ..Server::perhaps_anonymous(config, 0)? };
        let client = Client::builder()
            .use_preconfigured_tls(server.tls_config()?)
            .user_agent(concat!("vlake/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(server.connect_timeout())
            .read_timeout(config.duration("read_timeout").unwrap_or(Duration::from_secs(300)))
            .pool_max_idle_per_host(config.max_connections())
            .build()
            .map_err(reply::lost)?;
        Ok(Self {
            base,
            client,
            config: config.clone(),
            permits: Arc::new(Semaphore::new(config.max_connections())),
            pacing: Pacing::new(config.duration("max_wait").unwrap_or(Duration::from_secs(60))),
        })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// The URL with these names added to its path, each escaped.
    pub fn below<'n>(base: &Url, names: impl IntoIterator<Item = &'n str>) -> Url {
        let mut url = base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(names);
        }
        url
    }

    /// The answer at the end of any redirects, whatever its status.
    pub async fn send(&self, request: RequestBuilder, retry: Retry) -> Result<Reply> {
        let mut request = request.build().map_err(|_| Error::config("the request cannot be written"))?;
        for _ in 0..=MOST_REDIRECTS {
            let reply = self.patiently(&request, retry).await?;
            let Some(target) = reply.header(LOCATION).filter(|_| reply.status().is_redirection()) else {
                return Ok(reply);
            };
            *request.url_mut() =
                request.url().join(target).map_err(|_| Error::failed("the server redirects to no URL"))?;
            if reply.status() == StatusCode::SEE_OTHER && request.method() == Method::POST {
                (*request.method_mut(), *request.body_mut()) = (Method::GET, None);
            }
        }
        Err(Error::failed(format!("the server redirects more than {MOST_REDIRECTS} times")))
    }

    async fn patiently(&self, request: &Request, retry: Retry) -> Result<Reply> {
        let mut pauses = PAUSES_IN_MS.into_iter().filter(|_| retry == Retry::Safe);
        let mut turn = self.pacing.turn();
        loop {
            let (signed, secrets) = self.signed(request)?;
            let permit = self.permits.clone().acquire_owned().await;
            let permit = permit.map_err(|_| Error::failed("the client is closed"))?;
            turn.wait().await?;
            let outcome = self.client.execute(signed).await.map_err(reply::lost);
            let outcome =
                outcome.map(|response| Reply::new(response, request.url().clone(), secrets, permit));
            if outcome.as_ref().is_ok_and(|reply| turn.is_deferred(reply, retry)) {
                continue;
            }
            let has_failed = outcome.as_ref().map_or(true, |own| matches!(own.status().as_u16(), 502..=504));
            let Some(pause) = pauses.next().filter(|_| has_failed) else { return outcome };
            drop(outcome);
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
    }

    /// The same scheme, host and port, or the same site's TLS.
    fn is_own(&self, url: &Url) -> bool {
        let is_upgrade =
            (self.base.scheme(), self.base.port(), url.scheme(), url.port()) == ("http", None, "https", None);
        url.origin() == self.base.origin() || (is_upgrade && url.host() == self.base.host())
    }

    /// A copy that has the credentials if it goes to the source's own server, with those that no error may quote.
    fn signed(&self, request: &Request) -> Result<(Request, Vec<String>)> {
        let mut copy = request.try_clone().ok_or_else(|| Error::failed("the request cannot be copied"))?;
        let url = copy.url_mut();
        let given = self.config.secret("url_query").unwrap_or_default();
        let given = Vec::from_iter(url::form_urlencoded::parse(given.as_bytes()));
        // A link may repeat the parameters of the request that it answers.
        if url.query_pairs().any(|pair| given.contains(&pair)) {
            let others = url.query_pairs().filter(|pair| !given.contains(pair));
            let others = Vec::from_iter(others.map(|(key, value)| (key.into_owned(), value.into_owned())));
            url.query_pairs_mut().clear().extend_pairs(others);
        }
        if !self.is_own(url) {
            let host = url.host_str().unwrap_or_default();
            let place = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
            let is_listed = |own: &str| own.eq_ignore_ascii_case(host) || own.eq_ignore_ascii_case(&place);
            if url.scheme() != "https" && url.scheme() != self.base.scheme() {
                return Err(Error::config("the server leads to a URL without TLS, which is not followed"));
            }
            if !self.config.list("other_hosts").any(is_listed) {
                return Err(Error::config(format!(
                    "the server leads to {place}; to follow it there without the credentials, list it in other_hosts"
                )));
            }
            return Ok((copy, Vec::new()));
        }
        let as_sent =
            |value: &str| url::form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>();
        let mut secrets =
            Vec::from_iter(given.iter().flat_map(|(_, value)| [as_sent(value), value.to_string()]));
        if !secrets.is_empty() {
            url.query_pairs_mut().extend_pairs(given);
        }
        let password = self.config.password()?;
        let password = password.as_ref().map(ExposeSecret::expose_secret);
        let token = self.config.secret("token").or(password.filter(|_| self.config.user.is_none()));
        secrets.extend(token.into_iter().chain(password).map(Into::into));
        let unfit = || Error::config("the token or token_header has a character that no header may hold");
        let builder = RequestBuilder::from_parts(self.client.clone(), copy);
        let builder = match (token, self.config.text("token_header"), &self.config.user) {
            (Some(token), Some(name), _) => {
                let mut value = HeaderValue::from_str(token).map_err(|_| unfit())?;
                value.set_sensitive(true);
                builder.header(name.parse::<HeaderName>().map_err(|_| unfit())?, value)
            }
            (Some(token), None, _) => builder.bearer_auth(token),
            (None, _, Some(user)) => builder.basic_auth(user, password),
            (None, _, None) => builder,
        };
        Ok((builder.build().map_err(|_| unfit())?, secrets))
    }
}
