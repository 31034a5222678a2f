use std::path::PathBuf;

use anyhow::Result;
use reqwest::{Method, header};
use serde_json::{Value, json};

use super::given;
use super::sql::Format;
use crate::client::Client;
use crate::output::{self, plain, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the datasets, or search them
    #[command(aliases = ["ls", "search"])]
    List {
        /// Words that must all be in the name, comment, description or keywords
        words: Vec<String>,
        #[arg(long)]
        source: Option<String>,
        #[arg(long)]
        store: Option<String>,
        /// Such as table, view, tabular_file or raw_file
        #[arg(long = "type", value_name = "TYPE")]
        kind: Option<String>,
    },
    /// Show a dataset, with its columns
    #[command(alias = "get")]
    Show {
        /// Its name or id
        dataset: String,
    },
    /// Describe a dataset; an empty value clears
    Update {
        dataset: String,
        #[arg(long)]
        description: Option<String>,
        #[arg(long)]
        owner: Option<String>,
        /// All of its keywords, with commas between them
        #[arg(long, value_delimiter = ',')]
        keywords: Option<Vec<String>>,
    },
    /// Download a file's own bytes, or a table's rows
    #[command(alias = "content")]
    Download {
        dataset: String,
        /// Rows in this format, even of a file
        #[arg(long, value_enum)]
        format: Option<Format>,
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Take a dataset out of the catalog, until a harvest finds it again
    #[command(aliases = ["rm", "delete"])]
    Remove { dataset: String },
}

#[derive(clap::Args)]
pub struct Metadata {
    /// Only this source's tables
    #[arg(long)]
    source: Option<String>,
}

fn variables(dataset: &Value) -> &[Value] {
    dataset["variables"].as_array().map_or(&[], Vec::as_slice)
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { words, source, store, kind } => {
                let filters =
                    [("q", Some(words.join(" "))), ("source", source), ("store", store), ("type", kind)];
                client.print_list(
                    &client.list(&["v1", "datasets"], &filters, None).await?,
                    &["name", "type", "rows", "comment", "description"],
                )
            }
            Self::Show { dataset } => {
                let dataset = client.get(&["v1", "datasets", &dataset]).await?;
                client.print(&dataset, || {
                    output::record(&dataset, &["variables", "foreign_keys", "tags"])?;
                    match variables(&dataset) {
                        [] => Ok(()),
                        columns => say("").and_then(|()| {
                            output::items(
                                columns,
                                &["name", "type", "native_type", "nullable", "references", "comment"],
                            )
                        }),
                    }
                })
            }
            Self::Update { dataset, description, owner, keywords } => {
                let keywords = keywords.map(|all| {
                    all.iter()
                        .map(|word| word.trim().to_owned())
                        .filter(|word| !word.is_empty())
                        .collect::<Vec<_>>()
                });
                let body = given(json!({"description": description, "owner": owner, "keywords": keywords}));
                let dataset = client.call(Method::PATCH, &["v1", "datasets", &dataset], Some(&body)).await?;
                client.print(&dataset, || say(format!("updated dataset {}", plain(&dataset["name"]))))
            }
            Self::Download { dataset, format, output } => {
                let request = client.request(Method::GET, &["v1", "datasets", &dataset, "content"]);
                client
                    .save(
                        client
                            .send(request.header(header::ACCEPT, format.map_or("*/*", Format::accept)))
                            .await?,
                        output.as_deref(),
                    )
                    .await
            }
            Self::Remove { dataset } => {
                client.remove(&["v1", "datasets", &dataset], format!("removed dataset {dataset}")).await
            }
        }
    }
}

impl Metadata {
    /// Each entity with its variables, of which a foreign key has the entity that it points to as its type.
    pub async fn run(self, client: &Client) -> Result<()> {
        let entities = client.list(&["v1", "metadata"], &[("source", self.source)], None).await?;
        let line = |entity: &Value| {
            let variable = |variable: &Value| {
                format!(
                    "{} {}",
                    plain(&variable["name"]),
                    plain(variable.get("references").unwrap_or(&variable["type"]))
                )
            };
            say(format!(
                "{} ({})",
                plain(&entity["name"]),
                variables(entity).iter().map(variable).collect::<Vec<_>>().join(", ")
            ))
        };
        client.print(&json!({"items": entities, "next": null}), || entities.iter().try_for_each(line))
    }
}
