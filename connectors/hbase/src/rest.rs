//! The requests of the REST gateway. Rows come in Protocol Buffers, and all else in JSON.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use prost::Message;
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::{Method, StatusCode};
use serde_json::Value as Json;
use url::Url;
use vlake_connector::{Error, ErrorKind, Result, SourceConfig};
use vlake_metamodel::EntityName;
use vlake_net::http::{Http, Reply, Retry};

use crate::ranges::Range;

const ANSWER_BYTES: usize = 512 << 20;

pub struct Rest(Arc<Http>);

#[derive(Message)]
pub struct CellSet {
    #[prost(message, repeated, tag = "1")]
    pub rows: Vec<Row>,
}

#[derive(Message)]
pub struct Row {
    #[prost(bytes = "bytes", tag = "1")]
    pub key: Bytes,
    #[prost(message, repeated, tag = "2")]
    pub cells: Vec<Cell>,
}

#[derive(Message)]
pub struct Cell {
    /// `family:qualifier`.
    #[prost(bytes = "bytes", tag = "2")]
    pub column: Bytes,
    #[prost(int64, tag = "3")]
    pub timestamp: i64,
    #[prost(bytes = "bytes", tag = "4")]
    pub value: Bytes,
}

/// It is closed at the gateway when it is dropped.
pub struct Scanner {
    http: Arc<Http>,
    url: Url,
}

fn unknown_answer() -> Error {
    Error::config("the server did not answer as HBase's REST gateway does; check the port")
}

fn names(list: &Json) -> Result<Vec<String>> {
    let name = |own: &Json| own.as_str().or(own["name"].as_str()).map(Into::into);
    list.as_array().and_then(|all| all.iter().map(name).collect()).ok_or_else(unknown_answer)
}

/// The gateway answers 404 for a table that has gone, and 410 for one that is disabled.
async fn of_table(reply: Reply) -> Result<Reply> {
    match reply.status() {
        StatusCode::NOT_FOUND => Err(Error::table_gone()),
        StatusCode::GONE => Err(Error::failed("the table is disabled")),
        _ => reply.ok().await,
    }
}

impl Rest {
    pub fn new(config: &SourceConfig) -> Result<Self> {
        Ok(Self(Arc::new(Http::new(config)?)))
    }

    fn url(&self, table: &EntityName, resource: &str) -> Url {
        Http::below(&self.0.base, [&format!("{}:{}", table.schema, table.name), resource])
    }

    async fn get(&self, url: Url) -> Result<Reply> {
        self.0.send(self.0.request(Method::GET, url).header(ACCEPT, "application/json"), Retry::Safe).await
    }

    async fn json(reply: Reply) -> Result<Json> {
        serde_json::from_slice(&reply.whole(ANSWER_BYTES).await?).map_err(|_| unknown_answer())
    }

    pub async fn namespaces(&self) -> Result<Vec<String>> {
        let reply = self.get(Http::below(&self.0.base, ["namespaces"])).await?;
        let reply =
            Some(reply).filter(|own| own.status() != StatusCode::NOT_FOUND).ok_or_else(unknown_answer)?;
        names(&Self::json(reply.ok().await?).await?["Namespace"])
    }

    pub async fn tables(&self, namespace: &str) -> Result<Vec<String>> {
        let reply = self.get(Http::below(&self.0.base, ["namespaces", namespace, "tables"])).await?;
        names(&Self::json(reply.ok().await?).await?["table"])
    }

    async fn about(&self, table: &EntityName, resource: &str) -> Result<Json> {
        Self::json(of_table(self.get(self.url(table, resource)).await?).await?).await
    }

    pub async fn families(&self, table: &EntityName) -> Result<Vec<String>> {
        names(&self.about(table, "schema").await?["ColumnSchema"])
    }

    /// Ranges that follow one another and cover all keys, even while a region is being split.
    pub async fn regions(&self, table: &EntityName) -> Result<Vec<Range>> {
        let answer = self.about(table, "regions").await?;
        let starts = answer["Region"].as_array().ok_or_else(unknown_answer)?.iter();
        let mut starts =
            Vec::from_iter(starts.filter_map(|own| STANDARD.decode(own["startKey"].as_str()?).ok()));
        starts.push(Vec::new());
        starts.sort();
        starts.dedup();
        let range =
            |(at, start): (usize, &Vec<u8>)| Range { start: start.clone(), end: starts.get(at + 1).cloned() };
        Ok(starts.iter().enumerate().map(range).collect())
    }

    /// Fails unless the region of a key answers. Unlike a scanner, this tells of its failures.
    pub async fn probe(&self, table: &EntityName, key: &[u8]) -> Result<()> {
        let mut url = self.url(table, "multiget");
        let key =
            base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(if key.is_empty() { &[0] } else { key });
        url.query_pairs_mut().append_pair("row", &key).append_pair("e", "b64");
        match self.get(url).await?.status() {
            StatusCode::OK | StatusCode::NOT_FOUND => Ok(()),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(Error::new(ErrorKind::Refused, "HBase does not let the source's account read the table"))
            }
            other => Err(Error::unreachable(format!("a region of the table could not be read ({other})"))),
        }
    }

    pub async fn scanner(&self, table: &EntityName, settings: &Json) -> Result<Scanner> {
        let url = self.url(table, "scanner");
        let reply =
            self.0.send(self.0.request(Method::POST, url.clone()).json(settings), Retry::Never).await?;
        if reply.status() == StatusCode::FORBIDDEN {
            let why = "the gateway opens no scanner for this account, as none does with hbase.rest.readonly";
            return Err(Error::new(ErrorKind::Refused, why));
        }
        // Behind a proxy the gateway may not know its own address, so only the name is taken.
        let reply = of_table(reply).await?;
        let name =
            reply.header(LOCATION).and_then(|own| own.rsplit('/').next()).ok_or_else(unknown_answer)?;
        Ok(Scanner { http: self.0.clone(), url: Http::below(&url, [name]) })
    }
}

impl Scanner {
    /// Up to so many whole rows, with their size. `None` at what the gateway takes for the end.
    pub async fn next(&self, rows: usize) -> Result<Option<(Vec<Row>, usize)>> {
        let request = self.http.request(Method::GET, self.url.clone()).query(&[("n", rows)]);
        // The rows of an answer that was lost would be missing from the next.
        let reply = self.http.send(request.header(ACCEPT, "application/x-protobuf"), Retry::Never).await?;
        let body = match reply.status() {
            StatusCode::NO_CONTENT => return Ok(None),
            StatusCode::NOT_FOUND => {
                let why = "the gateway has lost its scanner; it may have restarted, or be one of several at one address";
                return Err(Error::unreachable(why));
            }
            _ => Bytes::from(of_table(reply).await?.whole(ANSWER_BYTES).await?),
        };
        let bytes = body.len();
        Ok(Some((CellSet::decode(body).map_err(|_| unknown_answer())?.rows, bytes)))
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        let (http, url) = (self.http.clone(), self.url.clone());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime
                .spawn(async move { drop(http.send(http.request(Method::DELETE, url), Retry::Safe).await) });
        }
    }
}
