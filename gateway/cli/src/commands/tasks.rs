use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use super::outputs::Waiting;
use super::{given, pairs};
use crate::client::Client;
use crate::output::{self, say};

const RUN_COLUMNS: &[&str] = &["id", "task", "into", "state", "phase", "rows", "started_at"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add or replace a task: a template's answer written to a table, or a job for a scheduler
    #[command(aliases = ["add", "put"])]
    Set(Box<Set>),
    /// Run a task now
    Run {
        name: String,
        /// In the place of the task's own
        #[arg(long = "param", value_name = "NAME=VALUE")]
        values: Vec<String>,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Start each task whose inputs have changed since it wrote its table
    Rerun,
    /// List the tasks
    #[command(alias = "ls")]
    List,
    /// Show a task
    #[command(alias = "get")]
    Show { name: String },
    /// Remove a task; its table stays
    #[command(aliases = ["rm", "delete"])]
    Remove { name: String },
    /// List the runs of tasks, writes and migrations, newest first
    Runs {
        task: Option<String>,
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Show a run
    Status { id: String },
    /// Cancel a run
    Cancel { id: String },
}

#[derive(clap::Args)]
pub struct Set {
    name: String,
    /// A template in SQL
    #[arg(long, requires = "into", required_unless_present = "scheduler")]
    template: Option<String>,
    /// The table that each run replaces, in an output source
    #[arg(long, value_name = "TABLE", requires = "template")]
    into: Option<String>,
    /// For a file [default: parquet]
    #[arg(long, value_parser = ["parquet", "csv", "csv-exact"], requires = "template")]
    format: Option<String>,
    /// The source that is handed the job
    #[arg(long, value_name = "SOURCE", conflicts_with = "template")]
    scheduler: Option<String>,
    /// Of the template, or of the job
    #[arg(long = "param", value_name = "NAME=VALUE")]
    values: Vec<String>,
    /// Run it at this interval, such as 15m
    #[arg(long, conflicts_with = "cron")]
    every: Option<String>,
    /// Run it at these times, such as '30 2 * * MON-FRI'
    #[arg(long)]
    cron: Option<String>,
    /// That of --cron [default: UTC]
    #[arg(long, requires = "cron")]
    time_zone: Option<String>,
    /// Run it again when an input of its table has changed
    #[arg(long, requires = "template")]
    on_change: bool,
    #[arg(long)]
    description: Option<String>,
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Set(own) => {
                let body = given(json!({
                    "template": own.template, "into": own.into, "format": own.format, "scheduler": own.scheduler,
                    "params": pairs("param", &own.values)?, "every": own.every, "cron": own.cron,
                    "time_zone": own.time_zone, "on_change": own.on_change, "description": own.description,
                }));
                let task = client.call(Method::PUT, &["v1", "tasks", &own.name], Some(&body)).await?;
                let next = task["next_run_at"].as_str().map(|at| format!("; it runs next at {at}"));
                client.print(&task, || say(format!("saved task {}{}", own.name, next.unwrap_or_default())))
            }
            Self::Run { name, values, waiting } => {
                let body = json!({"params": pairs("param", &values)?});
                waiting
                    .follow(
                        client,
                        client.call(Method::POST, &["v1", "tasks", &name, "run"], Some(&body)).await?,
                    )
                    .await
            }
            Self::Rerun => {
                let started = client.call(Method::POST, &["v1", "task-runs"], None).await?;
                client.print_list(output::list(&started["items"]), RUN_COLUMNS)
            }
            Self::List => {
                let mut tasks = client.list(&["v1", "tasks"], &[], None).await?;
                tasks
                    .iter_mut()
                    .filter(|_| !client.json)
                    .for_each(|own| own["last_run"] = own["last_run"]["state"].clone());
                client.print_list(
                    &tasks,
                    &["name", "owner", "template", "into", "scheduler", "last_run", "next_run_at"],
                )
            }
            Self::Show { name } => client.show(&["v1", "tasks", &name]).await,
            Self::Remove { name } => {
                client.remove(&["v1", "tasks", &name], format!("removed task {name}")).await
            }
            Self::Runs { task, limit } => client.print_list(
                &client.list(&["v1", "task-runs"], &[("task", task)], Some(limit)).await?,
                RUN_COLUMNS,
            ),
            Self::Status { id } => client.show(&["v1", "task-runs", &id]).await,
            Self::Cancel { id } => {
                client.remove(&["v1", "task-runs", &id], format!("told run {id} to stop")).await
            }
        }
    }
}
