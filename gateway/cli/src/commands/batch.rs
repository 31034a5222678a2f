use anyhow::{Result, bail};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{given, pairs};
use crate::client::Client;
use crate::output::{self, plain, say};

#[derive(clap::Args)]
pub struct Batch {
    #[arg(required_unless_present = "search")]
    datasets: Vec<String>,
    /// All that a search finds, by a parameter such as q=window or owner=ada; repeat it for several
    #[arg(long = "where", value_name = "KEY=VALUE")]
    search: Vec<String>,
    /// Change nothing unless there are this many
    #[arg(long, value_name = "COUNT")]
    expect: Option<usize>,
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    add_tags: Vec<String>,
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    remove_tags: Vec<String>,
    #[arg(long, value_delimiter = ',', value_name = "KEYWORDS")]
    add_keywords: Vec<String>,
    #[arg(long, value_delimiter = ',', value_name = "KEYWORDS")]
    remove_keywords: Vec<String>,
    #[arg(long)]
    owner: Option<String>,
    #[arg(long, value_name = "CLASS")]
    security_class: Option<String>,
    /// Allow these groups, or user/NAME, the --actions
    #[arg(long, value_delimiter = ',', value_name = "GROUPS")]
    grant: Vec<String>,
    /// Take back what batches have granted these
    #[arg(long, value_delimiter = ',', value_name = "GROUPS")]
    revoke: Vec<String>,
    /// [default: read for --grant, all for --revoke]
    #[arg(long, value_delimiter = ',')]
    actions: Option<Vec<String>>,
    /// Take them out of the catalog; their data is not touched
    #[arg(long)]
    delete: bool,
    /// Check and count, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// Words, tags and signals add up. Any other parameter has one value.
fn conditions(texts: &[String]) -> Result<Map<String, Value>> {
    let mut all = Map::new();
    for (key, value) in
        texts.chunks(1).map(|one| pairs("where", one)).collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        let value = match (key.as_str(), all.get(&key).map(plain)) {
            _ if plain(&value).trim().is_empty() => bail!("--where {key}= has no value"),
            (_, None) => value,
            ("q", Some(earlier)) => format!("{earlier} {}", plain(&value)).into(),
            ("tag" | "signal", Some(earlier)) => format!("{earlier},{}", plain(&value)).into(),
            _ => bail!("--where can have only one {key}"),
        };
        all.insert(key, value);
    }
    Ok(all)
}

impl Batch {
    pub async fn run(self, client: &Client) -> Result<()> {
        let grant = |to: &[String]| (!to.is_empty()).then(|| json!({"to": to, "actions": self.actions}));
        let body = given(json!({
            "datasets": self.datasets, "search": Some(conditions(&self.search)?).filter(|own| !own.is_empty()),
            "expect": self.expect, "owner": self.owner, "security_class": self.security_class,
            "add": {"tags": self.add_tags, "keywords": self.add_keywords},
            "remove": {"tags": self.remove_tags, "keywords": self.remove_keywords},
            "grant": grant(&self.grant), "revoke": grant(&self.revoke), "delete": self.delete, "dry_run": self.dry_run,
        }));
        let answer = client.call(Method::POST, &["v1", "datasets", "batch"], Some(&body)).await?;
        let verb = match (self.dry_run, self.delete) {
            (true, true) => "would remove",
            (true, false) => "would update",
            (false, true) => "removed",
            (false, false) => "updated",
        };
        client.print(&answer, || {
            output::warnings(&answer);
            answer["sample"]
                .as_array()
                .into_iter()
                .flatten()
                .try_for_each(|name| say(output::harmless(&plain(name))))?;
            say(format!(
                "{verb} {}",
                output::counted(answer["datasets"].as_u64().unwrap_or(0) as usize, "dataset")
            ))
        })
    }
}
