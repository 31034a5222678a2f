//! The way to a gateway's API.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::{Certificate, Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use crate::exit::Failure;
use crate::local;
use crate::progress::{self, Progress};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Gateway")]
pub struct Connection {
    /// The gateway's URL
    #[arg(
        long,
        env = "VLAKE_URL",
        global = true,
        default_value = "http://127.0.0.1:8082",
        value_name = "URL"
    )]
    pub gateway: String,
    /// Your token [default: that of a gateway that you run on this machine]
    #[arg(long, env = "VLAKE_TOKEN", global = true, hide_env_values = true)]
    pub token: Option<String>,
    /// A PEM file with the CA of an https:// gateway, beside the system's
    #[arg(long, env = "VLAKE_CA", global = true, value_name = "FILE")]
    pub ca: Option<PathBuf>,
    /// Print the API's own JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub base: Url,
    token: Option<String>,
    pub json: bool,
}

impl Client {
    pub fn new(Connection { gateway, token, ca, json }: Connection) -> Result<Self> {
        let base = if gateway.contains("://") { gateway } else { format!("http://{gateway}") };
        let base = base.parse::<Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.context("VLAKE_URL must be like http://127.0.0.1:8082")?;
        let mut http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(10))
            .redirect(reqwest::redirect::Policy::none());
        if let Some(path) = ca {
            let all = std::fs::read(&path).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
            let all = all
                .filter(|all| !all.is_empty())
                .with_context(|| format!("{} is no PEM file with a CA", path.display()))?;
            http = all.into_iter().fold(http, reqwest::ClientBuilder::add_root_certificate);
        }
        let mut token = token.map(|token| token.trim().to_owned());
        if token.as_deref() == Some("") {
            bail!("the token is empty; unset VLAKE_TOKEN to use that of a local gateway");
        }
        if let Some(address) = local::loopback(&base) {
            http = http
                .no_proxy()
                .resolve("localhost", address)
                .tls_built_in_root_certs(base.scheme() == "https");
            token =
                token.or_else(|| local::token(address)).or_else(|| std::env::var("VLAKE_ADMIN_TOKEN").ok());
        }
        Ok(Self { http: http.build()?, base, token, json })
    }

    /// Each part of the path is escaped, so a name may hold anything.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        self.token.iter().fold(self.http.request(method, url), RequestBuilder::bearer_auth)
    }

    /// Fails only if there is no answer at all.
    pub async fn exchange(&self, request: RequestBuilder) -> Result<Response, Failure> {
        request.send().await.map_err(|error| {
            let cause = anyhow::Error::new(error).root_cause().to_string();
            let cure = match cause.contains("certificate") {
                true => "check the host's name, or set VLAKE_CA to its CA's file",
                false => "start it with `vlake serve`, or set VLAKE_URL, with https:// if it has TLS",
            };
            Failure::unreachable(format!("cannot reach the gateway at {}: {cause}; {cure}", self.base))
        })
    }

    /// A problem document becomes an error with its detail.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = progress::during("waiting for the gateway", self.exchange(request)).await?;
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::UNAUTHORIZED if self.token.is_none() => bail!(Failure::no_token()),
            status => {
                let problem: Value = response.json().await.unwrap_or_default();
                let unknown = || format!("{} answered {status}; is it a vlake gateway?", self.base);
                bail!(Failure::of_problem(
                    &problem,
                    problem["detail"].as_str().map_or_else(unknown, Into::into)
                ))
            }
        }
    }

    pub async fn call(&self, method: Method, path: &[&str], body: Option<&Value>) -> Result<Value> {
        let response =
            self.send(body.into_iter().fold(self.request(method, path), RequestBuilder::json)).await?;
        if response.status() == StatusCode::NO_CONTENT {
            Ok(Value::Null)
        } else {
            self.json_of(response).await
        }
    }

    /// For a request whose answer is JSON.
    pub async fn ask(&self, request: RequestBuilder) -> Result<Value> {
        self.json_of(self.send(request).await?).await
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        self.call(Method::GET, path, None).await
    }

    /// The items of every page, or the first `most` of them.
    pub async fn list(
        &self,
        path: &[&str],
        filters: &[(&str, Option<String>)],
        most: Option<usize>,
    ) -> Result<Vec<Value>> {
        let (mut items, mut cursor, most) = (Vec::new(), None, most.unwrap_or(usize::MAX));
        loop {
            let request = self.request(Method::GET, path).query(filters).query(&[("cursor", &cursor)]);
            let mut page = self.json_of(self.send(request).await?).await?;
            items.append(page["items"].as_array_mut().context("the gateway's answer is not a list")?);
            cursor = page["next"].as_str().map(String::from);
            if cursor.is_none() || items.len() >= most {
                items.truncate(most);
                return Ok(items);
            }
        }
    }

    /// Copies a streamed body. If it breaks off, the query's receipt says why.
    pub async fn download(
        &self,
        mut response: Response,
        out: &mut dyn Write,
        shows_progress: bool,
    ) -> Result<()> {
        let progress = shows_progress.then(Progress::of_download);
        let id = response.headers().get("x-vlake-query-id").and_then(|id| id.to_str().ok()).map(String::from);
        loop {
            match response.chunk().await {
                Ok(Some(chunk)) => {
                    progress.iter().for_each(|own| own.add(chunk.len()));
                    out.write_all(&chunk)?;
                }
                Ok(None) => return Ok(out.flush()?),
                Err(_) => break,
            }
        }
        out.flush()?;
        let receipt = match id {
            Some(id) => self.get(&["v1", "queries", &id]).await.unwrap_or_default(),
            None => Value::Null,
        };
        let why = receipt["error"]["detail"].as_str().unwrap_or("the connection to the gateway broke");
        bail!(Failure::of_problem(&receipt["error"], format!("the answer is incomplete: {why}")))
    }

    pub async fn json_of(&self, response: Response) -> Result<Value> {
        response
            .json()
            .await
            .map_err(|_| anyhow!("{} did not answer in JSON; is it a vlake gateway?", self.base))
    }
}
