//! A steward's questions: why, what if, what is waiting, and what has changed.

use anyhow::Result;
use reqwest::Method;
use serde_json::Value;

use super::catalog::Rdf;
use crate::client::Client;
use crate::output::{self, plain, say};

#[derive(clap::Args)]
pub struct Why {
    user: String,
    dataset: String,
    /// Decide as at this time, such as 2030-01-31
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
}

#[derive(clap::Args)]
pub struct Previewing {
    /// Show which users, views and recent queries it would affect, and change nothing
    #[arg(long)]
    pub preview: bool,
}

#[derive(clap::Args)]
pub struct Reviews {
    #[arg(long, value_parser = ["suggestion", "new_column", "possible_rename", "closed", "misfit"])]
    kind: Option<String>,
    #[arg(long)]
    source: Option<String>,
}

#[derive(clap::Args)]
pub struct Changes {
    #[arg(long, value_parser = ["policy", "user", "tag", "view", "labels", "template", "vocabulary"])]
    kind: Option<String>,
    #[arg(long)]
    name: Option<String>,
    /// Who made them
    #[arg(long)]
    user: Option<String>,
    /// A time, a date, or how long ago, such as 30d
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    #[arg(long, default_value_t = 20)]
    limit: usize,
    /// Print them in PROV-O
    #[arg(long, value_enum)]
    format: Option<Rdf>,
}

/// A list of an answer as a table under a heading, unless it is empty.
fn section(answer: &Value, member: &str, columns: &[&str]) -> Result<()> {
    let Some(items) = answer[member].as_array().filter(|items| !items.is_empty()) else { return Ok(()) };
    say(format!("\n{}:", member.replace('_', " "))).and_then(|()| output::items(items, columns))
}

impl Why {
    pub async fn run(self, client: &Client) -> Result<()> {
        let request = client.request(Method::GET, &["v1", "datasets", &self.dataset, "access"]);
        let why = client
            .json_of(client.send(request.query(&[("user", Some(self.user)), ("at", self.at)])).await?)
            .await?;
        client.print(&why, || {
            output::record(&why, &["columns", "applied", "passed_over"])?;
            section(&why, "columns", &["name", "access", "mask", "policies"])?;
            section(&why, "applied", &["policy", "effect", "actions", "columns", "via"])?;
            section(&why, "passed_over", &["policy", "reason"])
        })
    }
}

pub async fn preview(client: &Client, proposal: Value) -> Result<()> {
    const LISTS: [&str; 3] = ["datasets", "views", "queries"];
    let found = client.call(Method::POST, &["v1", "preview"], Some(&proposal)).await?;
    client.print(&found, || {
        output::warnings(&found);
        let is_harmless = LISTS.iter().all(|list| plain(&found[list]).is_empty());
        say(if is_harmless {
            "Nothing was changed. It would affect no user."
        } else {
            "Nothing was changed. It would affect these."
        })?;
        LISTS.iter().try_for_each(|list| section(&found, list, &["name", "users", "effect", "details"]))
    })
}

impl Reviews {
    pub async fn run(self, client: &Client) -> Result<()> {
        let mut reviews = client.list(&["v1", "reviews"], &[("source", self.source)], None).await?;
        reviews.retain(|review| self.kind.as_ref().is_none_or(|kind| review["kind"] == *kind));
        client.print_list(&reviews, &["kind", "dataset", "column", "tag", "detail"])
    }
}

/// After a harvest.
pub fn mention_reviews(answer: &Value) {
    if answer["reviews"].as_array().is_some_and(|reviews| !reviews.is_empty()) {
        output::mention(
            "note: tags are suggested, or something is closed until a steward decides; see `vlake review`",
        );
    }
}

impl Changes {
    pub async fn run(self, client: &Client) -> Result<()> {
        let filters = [("kind", self.kind), ("name", self.name), ("user", self.user), ("since", self.since)];
        match self.format {
            Some(format) => format.print(client, &["v1", "changes"], &filters, self.limit).await,
            None => {
                let changes = client.list(&["v1", "changes"], &filters, Some(self.limit)).await?;
                client.print_list(&changes, &["at", "user", "action", "kind", "name"])
            }
        }
    }
}
