use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::Client;
use crate::output::{self, plain, say};
use crate::progress::during;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List those that were found or added
    #[command(alias = "ls")]
    List {
        #[arg(long, value_parser = ["proposed", "confirmed", "rejected"])]
        kind: Option<String>,
    },
    /// Look for them now, by sampling the sources
    Find {
        /// Only those with an end in this source
        #[arg(long)]
        source: Option<String>,
    },
    /// Say that columns refer to another dataset's key
    Add {
        dataset: String,
        /// With commas between them
        columns: String,
        to_dataset: String,
        to_columns: String,
    },
    /// Say that one is right
    Confirm { id: String },
    /// Say that one is wrong; it is not proposed again
    Reject { id: String },
    /// Take a decision back
    Undo { id: String },
}

#[derive(clap::Args)]
pub struct Join {
    from: String,
    to: String,
}

fn table(all: &[Value]) -> Result<()> {
    let end = |own: &Value| format!("{} ({})", plain(&own["dataset"]), plain(&own["columns"]));
    let row = |own: &Value| {
        let found = own["evidence"].as_object().map(|own| format!("{} of {}", own["found"], own["sampled"]));
        json!({"from": end(&own["from"]), "to": end(&own["to"]), "kind": own["kind"], "found": found, "id": own["id"]})
    };
    output::items(&Vec::from_iter(all.iter().map(row)), &["from", "to", "kind", "found", "id"])
}

pub async fn list(client: &Client, path: &[&str], kind: Option<String>) -> Result<()> {
    let all = client.list(path, &[("kind", kind)], None).await?;
    client.print(&json!({"items": all, "next": null}), || table(&all))
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        let decide = async |id: &str, kind: &str| {
            client.call(Method::PATCH, &["v1", "relationships", id], Some(&json!({"kind": kind}))).await
        };
        let changed = match self {
            Self::List { kind } => return list(client, &["v1", "relationships"], kind).await,
            Self::Find { source } => {
                let request = client
                    .request(Method::POST, &["v1", "relationships", "find"])
                    .query(&[("source", source)]);
                let round = during("looking for joins", client.ask(request)).await?;
                return client.print(&round, || {
                    output::warnings(&round);
                    table(round["relationships"].as_array().map_or(&[], Vec::as_slice))
                });
            }
            Self::Add { dataset, columns, to_dataset, to_columns } => {
                let end = |dataset, columns: &str| json!({"dataset": dataset, "columns": super::words(columns.split(','))});
                let body = json!({"from": end(dataset, &columns), "to": end(to_dataset, &to_columns)});
                client.call(Method::POST, &["v1", "relationships"], Some(&body)).await?
            }
            Self::Confirm { id } => decide(&id, "confirmed").await?,
            Self::Reject { id } => decide(&id, "rejected").await?,
            Self::Undo { id } => decide(&id, "proposed").await?,
        };
        client.print(&changed, || table(std::slice::from_ref(&changed)))
    }
}

impl Join {
    pub async fn run(self, client: &Client) -> Result<()> {
        let request =
            client.request(Method::GET, &["v1", "join"]).query(&[("from", self.from), ("to", self.to)]);
        let path = client.ask(request).await?;
        client.print(&path, || {
            output::warnings(&path);
            path["sql"].as_str().unwrap_or_default().lines().try_for_each(|line| say(output::harmless(line)))
        })
    }
}
