//! The gateway as a whole: its catalog, its health and its API's document.

use std::path::PathBuf;

use anyhow::Result;
use reqwest::{Method, RequestBuilder, header};

use crate::client::Client;
use crate::output::{self, plain, say};

#[derive(clap::Args)]
pub struct Export {
    #[arg(long, value_enum, default_value = "turtle")]
    format: Rdf,
    /// Add the receipts of queries, in PROV-O
    #[arg(long)]
    queries: bool,
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Rdf {
    Turtle,
    #[value(alias = "json-ld")]
    Jsonld,
    #[value(alias = "n-quads")]
    Nquads,
}

impl Rdf {
    pub fn request(self, client: &Client, path: &[&str]) -> RequestBuilder {
        let accept = match if client.json { Self::Jsonld } else { self } {
            Self::Turtle => "text/turtle",
            Self::Jsonld => "application/ld+json",
            Self::Nquads => "application/n-quads",
        };
        client.request(Method::GET, path).header(header::ACCEPT, accept)
    }

    /// One page of a list.
    pub async fn print(
        self,
        client: &Client,
        path: &[&str],
        filters: &[(&str, Option<String>)],
        limit: usize,
    ) -> Result<()> {
        client
            .save(
                client.send(self.request(client, path).query(filters).query(&[("limit", limit)])).await?,
                None,
            )
            .await
    }
}

impl Export {
    pub async fn run(self, client: &Client) -> Result<()> {
        let request = self.format.request(client, &["v1", "catalog"]).query(&[("queries", self.queries)]);
        client.save(client.send(request).await?, self.output.as_deref()).await
    }
}

pub async fn status(client: &Client) -> Result<()> {
    let mut status = client.get(&["readyz"]).await?;
    status["gateway"] = client.base.as_str().into();
    let me = client.get(&["v1", "me"]).await;
    status["user"] = me.as_ref().map_or("none".into(), |me| plain(&me["name"])).into();
    client.print(&status, || output::record(&status, &[]))?;
    me.map(drop)
}

pub async fn openapi(client: &Client) -> Result<()> {
    say(format!("{:#}", client.get(&["openapi.json"]).await?))
}
