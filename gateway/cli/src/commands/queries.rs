use anyhow::Result;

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
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Show a receipt, with what each source was sent
    #[command(alias = "get")]
    Show { id: String },
    /// Cancel a query, at its sources too
    Cancel { id: String },
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { user, state, limit } => {
                let mut receipts =
                    client.list(&["v1", "queries"], &[("user", user), ("state", state)], Some(limit)).await?;
                for receipt in receipts.iter_mut().filter(|_| !client.json) {
                    let words = plain(&receipt["sql"]).split_whitespace().collect::<Vec<_>>().join(" ");
                    receipt["sql"] = words.chars().take(SHOWN_CHARACTERS).collect::<String>().into();
                }
                client.print_list(&receipts, &["id", "started_at", "user", "state", "rows", "sql"])
            }
            Self::Show { id } => {
                let receipt = client.get(&["v1", "queries", &id]).await?;
                client.print(&receipt, || {
                    output::record(&receipt, &["scans"])?;
                    match receipt["scans"].as_array().filter(|scans| !scans.is_empty()) {
                        Some(scans) => {
                            say("").and_then(|()| output::items(scans, &["table", "rows", "statement"]))
                        }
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
