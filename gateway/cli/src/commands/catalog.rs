//! The gateway as a whole: its catalog, its health and its API's document.

use std::path::PathBuf;

use anyhow::Result;
use reqwest::{Method, header};

use crate::client::Client;
use crate::output::{self, plain, say};

#[derive(clap::Args)]
pub struct Export {
    #[arg(long, value_enum, default_value = "turtle")]
    format: Format,
    /// Add the receipts of queries, in PROV-O
    #[arg(long)]
    queries: bool,
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Turtle,
    #[value(alias = "json-ld")]
    Jsonld,
    #[value(alias = "n-quads")]
    Nquads,
}

impl Export {
    pub async fn run(self, client: &Client) -> Result<()> {
        let accept = match if client.json { Format::Jsonld } else { self.format } {
            Format::Turtle => "text/turtle",
            Format::Jsonld => "application/ld+json",
            Format::Nquads => "application/n-quads",
        };
        let request = client
            .request(Method::GET, &["v1", "catalog"])
            .header(header::ACCEPT, accept)
            .query(&[("queries", self.queries)]);
        client.save(client.send(request).await?, self.output.as_deref()).await
    }
}

pub async fn status(client: &Client) -> Result<()> {
    let mut status = client.get(&["readyz"]).await?;
    status["gateway"] = client.base.as_str().into();
    status["user"] = client
        .get(&["v1", "me"])
        .await
        .map_or_else(|error| format!("none ({error})"), |me| plain(&me["name"]))
        .into();
    client.print(&status, || output::record(&status, &[]))
}

pub async fn openapi(client: &Client) -> Result<()> {
    say(format!("{:#}", client.get(&["openapi.json"]).await?))
}
