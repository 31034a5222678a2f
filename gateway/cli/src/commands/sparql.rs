use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use reqwest::{Method, RequestBuilder, header};
use serde_json::{Value, json};

use crate::client::Client;
use crate::output::{self, counted, plain, say};

#[derive(clap::Args)]
pub struct Sparql {
    /// The SPARQL; without it, it is read from standard input
    text: Option<String>,
    #[arg(long, short, conflicts_with = "text")]
    file: Option<PathBuf>,
    /// A graph dataset to ask, in the place of the catalog
    #[arg(long, conflicts_with = "update")]
    dataset: Option<String>,
    /// It is an update
    #[arg(long)]
    update: bool,
    /// [default: table, or turtle for a graph]
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[arg(long, short, value_name = "FILE", requires = "format")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Xml,
    /// Text that a spreadsheet would run as a formula gets a ' before it
    Csv,
    CsvExact,
    Tsv,
    Turtle,
    Ntriples,
}

/// Sends a request whose answer is SPARQL's, and prints or saves that.
pub async fn show(
    client: &Client,
    request: RequestBuilder,
    format: Option<Format>,
    file: Option<&Path>,
) -> Result<()> {
    let format = format.unwrap_or(if client.json { Format::Json } else { Format::Table });
    ensure!(file.is_none() || format != Format::Table, "--output needs a --format other than table");
    let accept = match format {
        Format::Table => "application/sparql-results+json, text/turtle",
        Format::Json => "application/json",
        Format::Xml => "application/xml",
        Format::Csv => "text/csv",
        Format::CsvExact => "text/csv; exact=true",
        Format::Tsv => "text/tab-separated-values",
        Format::Turtle => "text/turtle",
        Format::Ntriples => "application/n-triples",
    };
    let response = client.send(request.header(header::ACCEPT, accept)).await?;
    if format != Format::Table {
        return client.save(response, file).await;
    }
    let text = response.text().await?;
    let Ok(answer) = serde_json::from_str::<Value>(&text) else { return say(text.trim_end()) };
    if let Some(boolean) = answer["boolean"].as_bool() {
        return say(boolean.to_string());
    }
    let (names, rows) = (output::list(&answer["head"]["vars"]), output::list(&answer["results"]["bindings"]));
    let headings: Vec<_> = names.iter().map(|name| (name.as_str().unwrap_or_default(), false)).collect();
    output::table(
        &headings,
        rows.iter().map(|row| headings.iter().map(|(name, _)| plain(&row[name]["value"])).collect()),
    )?;
    say(format!("({})", counted(rows.len(), "row")))
}

impl Sparql {
    pub async fn run(self, client: &Client) -> Result<()> {
        let text =
            self.text.map_or_else(|| super::read_text(self.file.as_deref().unwrap_or(Path::new("-"))), Ok)?;
        let media_type = if self.update { "application/sparql-update" } else { "application/sparql-query" };
        let path = self.dataset.as_ref().map_or(vec!["sparql"], |own| vec!["v1", "datasets", own, "sparql"]);
        let request = client.request(Method::POST, &path).header(header::CONTENT_TYPE, media_type).body(text);
        if !self.update {
            return show(client, request, self.format, self.output.as_deref()).await;
        }
        let response = client.send(request).await?;
        let changed = response
            .headers()
            .get("x-vlake-changed")
            .and_then(|count| count.to_str().ok()?.parse().ok())
            .unwrap_or(0);
        client.print(&json!({"changed": changed}), || say(format!("changed {}", counted(changed, "record"))))
    }
}
