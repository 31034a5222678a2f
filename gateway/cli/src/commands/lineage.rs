//! Provenance: lineage, runs, staleness and changes of schema.

use std::collections::HashMap;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::Client;
use crate::output::{self, counted, list, plain, say};

#[derive(clap::Args)]
pub struct Lineage {
    /// Its name or id, or views.NAME
    dataset: String,
    /// Only what it was made from
    #[arg(long)]
    up: bool,
    /// Only what was derived from it
    #[arg(long, conflicts_with = "up")]
    down: bool,
    /// The most steps to follow
    #[arg(long)]
    depth: Option<usize>,
    /// Only what this column is made from, or goes into
    #[arg(long)]
    column: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Activities {
    /// List the runs of a job, or those that have touched a dataset
    #[command(alias = "ls")]
    List {
        #[arg(long, required_unless_present = "dataset")]
        job: Option<String>,
        #[arg(long)]
        dataset: Option<String>,
    },
    /// Show a run, with what it read and wrote
    #[command(alias = "get")]
    Show {
        /// Its id, or JOB/RUN
        activity: String,
    },
    /// Take all that a run made out of the catalog; no source is touched
    Undo {
        /// Its id, or JOB/RUN
        activity: String,
        /// Also what later runs have made from its outputs
        #[arg(long)]
        derived: bool,
        /// Do it; without this, it only shows what would go
        #[arg(long)]
        confirm: bool,
    },
}

impl Lineage {
    pub async fn run(self, client: &Client) -> Result<()> {
        let direction = self.up.then_some("up").or(self.down.then_some("down"));
        let request = client.request(Method::GET, &["v1", "datasets", &self.dataset, "lineage"]);
        let request = request
            .query(&[("direction", direction), ("column", self.column.as_deref())])
            .query(&[("depth", self.depth)]);
        let answer = client.ask(request).await?;
        client.print(&answer, || print_lineage(&answer))
    }
}

fn print_lineage(answer: &Value) -> Result<()> {
    let nodes: HashMap<_, _> = list(&answer["nodes"]).iter().map(|node| (plain(&node["id"]), node)).collect();
    let node = |id: &Value| nodes.get(&plain(id)).copied().unwrap_or(&Value::Null);
    let name = |id: &Value| match node(id) {
        own if own["activity"].is_object() => {
            format!("[{}: {}]", plain(&own["name"]), plain(&own["activity"]["state"]))
        }
        own if own["removed"] == true => format!("{} (removed)", plain(&own["name"])),
        own if own["stale"].is_object() => format!("{} (stale)", plain(&own["name"])),
        own => plain(&own["name"]),
    };
    let column = |edge: &Value, end: &str| {
        format!("{}.{}", plain(&node(&edge[end])["name"]), plain(&edge[format!("{end}_column")]))
    };
    let edges = list(&answer["edges"]).iter().map(|edge| vec![name(&edge["from"]), name(&edge["to"])]);
    let columns = list(&answer["columns"]).iter().map(|edge| vec![column(edge, "from"), column(edge, "to")]);
    let (mut edges, mut columns): (Vec<_>, Vec<_>) = (edges.collect(), columns.collect());
    edges.sort();
    columns.sort();
    output::table(&[("from", false), ("to", false)], edges)?;
    if !columns.is_empty() {
        say("").and_then(|()| output::table(&[("from column", false), ("to column", false)], columns))?;
    }
    if answer["complete"] == false {
        output::mention("warning: there is more than this; narrow it with --up, --down or --depth");
    }
    Ok(())
}

impl Activities {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { job, dataset } => client.print_list(
                &client.list(&["v1", "activities"], &[("job", job), ("dataset", dataset)], None).await?,
                &["job", "run", "state", "started_at", "ended_at", "error"],
            ),
            Self::Show { activity } => client.show(&["v1", "activities", &activity]).await,
            Self::Undo { activity, derived, confirm } => {
                let body = json!({"derived": derived, "confirm": confirm});
                let answer =
                    client.call(Method::POST, &["v1", "activities", &activity, "undo"], Some(&body)).await?;
                client.print(&answer, || {
                    list(&answer["removed"]).iter().try_for_each(|name| say(format!("- {}", plain(name))))?;
                    list(&answer["kept"]).iter().try_for_each(|own| {
                        say(format!("  {} stays: {}", plain(&own["name"]), plain(&own["reason"])))
                    })?;
                    let count = counted(list(&answer["removed"]).len(), "dataset");
                    say(if confirm {
                        format!("removed {count} from the catalog")
                    } else {
                        format!("would remove {count} from the catalog; add --confirm to do so")
                    })
                })
            }
        }
    }
}

pub async fn stale(client: &Client) -> Result<()> {
    client
        .print_list(&client.list(&["v1", "stale"], &[], None).await?, &["name", "made_at", "input", "reason"])
}

/// One line for each change, and one for each kind of thing that it breaks.
pub fn print_schema_changes(changes: &[Value]) -> Result<()> {
    for change in changes {
        let retyped = |own: &Value| {
            format!("{} from {} to {}", plain(&own["column"]), plain(&own["from"]), plain(&own["to"]))
        };
        let queries: Value = list(&change["breaks"]["queries"])
            .iter()
            .map(|own| format!("{} by {}", plain(&own["id"]), plain(&own["user"])))
            .collect();
        let parts = [
            ("was", change["renamed_from"].clone()),
            ("adds", change["added_columns"].clone()),
            ("drops", change["dropped_columns"].clone()),
            ("retypes", list(&change["retyped_columns"]).iter().map(retyped).collect()),
            ("breaks the views", change["breaks"]["views"].clone()),
            ("breaks the policies", change["breaks"]["policies"].clone()),
            ("breaks the queries", queries),
        ];
        say(format!("{} {} {}", plain(&change["at"]), plain(&change["dataset"]), plain(&change["change"])))?;
        let said =
            parts.iter().map(|(what, names)| (what, plain(names))).filter(|(_, names)| !names.is_empty());
        said.into_iter().try_for_each(|(what, names)| say(format!("  {what} {names}")))?;
    }
    Ok(())
}

pub async fn schema_changes(client: &Client, path: &[&str]) -> Result<()> {
    let changes = client.list(path, &[], None).await?;
    client.print(&json!({"items": changes, "next": null}), || print_schema_changes(&changes))
}
