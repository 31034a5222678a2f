//! Writes and migrations, and waiting for their runs.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::given;
use crate::client::Client;
use crate::exit::Failure;
use crate::output::{self, counted, mention, plain, say};
use crate::progress::Progress;

const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Waiting {
    /// Print the run's id, and leave it running
    #[arg(long)]
    no_wait: bool,
}

#[derive(clap::Args)]
pub struct Write {
    #[arg(required_unless_present = "file")]
    sql: Option<String>,
    /// A file with the query, or - for standard input
    #[arg(long, short, conflicts_with = "sql")]
    file: Option<PathBuf>,
    /// A table of an output source, as SOURCE.TABLE or SOURCE.SCHEMA.TABLE
    #[arg(long, value_name = "TABLE")]
    into: String,
    /// For a file [default: parquet]
    #[arg(long, value_parser = ["parquet", "csv", "csv-exact"])]
    format: Option<String>,
    /// Replace a table of that name
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    waiting: Waiting,
}

#[derive(clap::Args)]
pub struct Migrate {
    dataset: String,
    /// An output source, or a new table in one
    #[arg(long, required_unless_present = "back")]
    into: Option<String>,
    /// Read it from its own source again
    #[arg(long, conflicts_with = "into")]
    back: bool,
    #[command(flatten)]
    waiting: Waiting,
}

/// Says what becomes of a run whose wait is broken off.
struct Left<'a>(Option<&'a str>);

impl Drop for Left<'_> {
    fn drop(&mut self) {
        self.0
            .into_iter()
            .for_each(|id| mention(format!("the run goes on; to stop it, run: vlake task cancel {id}")));
    }
}

impl Waiting {
    /// Fails unless the run succeeds.
    pub async fn follow(&self, client: &Client, mut run: Value) -> Result<()> {
        let id = plain(&run["id"]);
        if self.no_wait {
            return client.print(&run, || say(&id));
        }
        let (mut left, progress, mut pause) =
            (Left(Some(&id)), Progress::of_work("waiting"), Duration::from_millis(10));
        while run["state"] == "running" {
            let rows = run["rows"]
                .as_u64()
                .filter(|own| *own > 0)
                .map(|own| format!(", {}", counted(own as usize, "row")));
            progress.tell(&(plain(&run["phase"]) + &rows.unwrap_or_default()));
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            run = client.get(&["v1", "task-runs", &id]).await?;
        }
        left.0.take();
        drop(progress);
        output::warnings(&run);
        let (into, rows) = (plain(&run["into"]), counted(run["rows"].as_u64().unwrap_or(0) as usize, "row"));
        match (run["state"].as_str(), run["kind"].as_str()) {
            (Some("succeeded"), Some("job")) => {
                client.print(&run, || say(format!("the job {} succeeded", plain(&run["job_id"]))))
            }
            (Some("succeeded"), Some("migration")) => client.print(&run, || {
                say(format!(
                    "copied {rows} to {into}, with checksum {}; it is now read from there",
                    plain(&run["checksum"])
                ))
            }),
            (Some("succeeded"), _) => client.print(&run, || say(format!("wrote {rows} to {into}"))),
            _ => {
                let detail =
                    run["error"]["detail"].as_str().unwrap_or("the gateway stopped before the run did");
                client
                    .print(&run, || Ok(()))
                    .and(Err(Failure::of_problem(&run["error"], detail.into()).into()))
            }
        }
    }
}

impl Write {
    pub async fn run(self, client: &Client) -> Result<()> {
        let sql = self.file.as_deref().map(super::read_text).transpose()?.or(self.sql);
        let body =
            given(json!({"sql": sql, "into": self.into, "format": self.format, "replace": self.replace}));
        self.waiting.follow(client, client.call(Method::POST, &["v1", "writes"], Some(&body)).await?).await
    }
}

impl Migrate {
    pub async fn run(self, client: &Client) -> Result<()> {
        let path = ["v1", "datasets", &self.dataset, "migration"];
        if self.back {
            return client.remove(&path, format!("{} is read from its own source again", self.dataset)).await;
        }
        self.waiting
            .follow(client, client.call(Method::POST, &path, Some(&json!({"into": self.into}))).await?)
            .await
    }
}
