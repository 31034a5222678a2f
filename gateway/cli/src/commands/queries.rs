use anyhow::Result;

use super::catalog::Rdf;
use crate::client::Client;
use crate::output::{self, plain, say};

/// How much of each query's SQL a list shows.
const SHOWN_CHARACTERS: usize = 60;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List receipts, newest first
    #[command(alias = "ls")]
    List {
        #[arg(long)]
        user: Option<String>,
        #[arg(long, value_parser = ["running", "succeeded", "failed", "cancelled", "interrupted"])]
        state: Option<String>,
        /// Those that read this dataset
        #[arg(long)]
        dataset: Option<String>,
        #[arg(long, requires = "dataset")]
        column: Option<String>,
        #[command(flatten)]
        period: Period,
        #[arg(long, default_value_t = 20)]
        limit: usize,
        /// Print them in PROV-O
        #[arg(long, value_enum)]
        format: Option<Rdf>,
    },
    /// Show a receipt, with what each source was sent
    #[command(alias = "get")]
    Show {
        id: String,
        /// Print it in PROV-O
        #[arg(long, value_enum)]
        format: Option<Rdf>,
    },
    /// Cancel a query, at its sources too
    Cancel { id: String },
}

#[derive(clap::Args)]
pub struct Period {
    /// A time, a date, or how long ago, such as 30d
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    #[arg(long, value_name = "TIME")]
    pub until: Option<String>,
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { user, state, dataset, column, period: Period { since, until }, limit, format } => {
                let filters = [
                    ("user", user),
                    ("state", state),
                    ("dataset", dataset),
                    ("column", column),
                    ("since", since),
                    ("until", until),
                ];
                if let Some(format) = format {
                    return format.print(client, &["v1", "queries"], &filters, limit).await;
                }
                let mut receipts = client.list(&["v1", "queries"], &filters, Some(limit)).await?;
                for receipt in receipts.iter_mut().filter(|_| !client.json) {
                    let words = plain(&receipt["sql"]).split_whitespace().collect::<Vec<_>>().join(" ");
                    receipt["sql"] = words.chars().take(SHOWN_CHARACTERS).collect::<String>().into();
                }
                client.print_list(&receipts, &["id", "started_at", "user", "as_user", "state", "rows", "sql"])
            }
            Self::Show { id, format: Some(format) } => {
                client.save(client.send(format.request(client, &["v1", "queries", &id])).await?, None).await
            }
            Self::Show { id, format: None } => {
                let receipt = client.get(&["v1", "queries", &id]).await?;
                client.print(&receipt, || {
                    output::record(&receipt, &["scans", "planned_scans", "plan"])?;
                    match receipt["scans"].as_array().filter(|scans| !scans.is_empty()) {
                        Some(scans) => say("")
                            .and_then(|()| output::items(scans, &["table", "rows", "bytes", "statement"])),
                        None => Ok(()),
                    }
                })
            }
            Self::Cancel { id } => {
                client.remove(&["v1", "queries", &id], format!("query {id} is no longer running")).await
            }
        }
    }
}
