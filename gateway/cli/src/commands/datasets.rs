use std::path::PathBuf;

use anyhow::{Context, Result};
use reqwest::{Method, header};
use serde_json::{Map, Value, json};

use super::access::{Previewing, preview};
use super::batch::Batch;
use super::queries::Period;
use super::search::Filters;
use super::sql::Format;
use super::{given, listed, words};
use crate::client::Client;
use crate::output::{self, plain, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the datasets, or search them
    #[command(aliases = ["ls", "search"])]
    List(Filters),
    /// Show a dataset, with its columns
    #[command(alias = "get")]
    Show {
        /// Its name or id
        dataset: String,
    },
    /// Describe or tag a dataset; an empty value clears
    Update(Update),
    /// Change the tags, keywords, owner, class or permissions of many datasets, or delete them
    Batch(Batch),
    /// Show how a table's schema has changed, and what each change broke
    Changes { dataset: String },
    /// Show the joins from a table and to it
    Relationships { dataset: String },
    /// Show who may see a dataset, and what they get of it
    Audience { dataset: String },
    /// Show who has read a dataset, or one of its columns
    Readers {
        dataset: String,
        #[arg(long)]
        column: Option<String>,
        #[command(flatten)]
        period: Period,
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
    /// Delete a table or a file of an output source, with its rows
    Erase { dataset: String },
}

#[derive(clap::Args)]
pub struct Update {
    dataset: String,
    #[arg(long)]
    description: Option<String>,
    #[arg(long)]
    owner: Option<String>,
    /// All of its keywords, with commas between them
    #[arg(long, value_delimiter = ',')]
    keywords: Option<Vec<String>>,
    /// All of its own tags
    #[arg(long, value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// All of one column's tags; nothing after the = says that it needs none
    #[arg(long, alias = "column-tag", value_name = "COLUMN=TAGS")]
    column_tags: Vec<String>,
    #[arg(long, value_name = "CLASS")]
    security_class: Option<String>,
    /// For a possible rename: the dataset that it was, whose tags and policies it takes over
    #[arg(long, value_name = "DATASET")]
    renamed_from: Option<String>,
    /// For a possible rename: it is a new dataset
    #[arg(long, conflicts_with = "renamed_from")]
    not_renamed: bool,
    #[command(flatten)]
    previewing: Previewing,
}

impl Update {
    async fn run(self, client: &Client) -> Result<()> {
        let columns = self.column_tags.iter().map(|text| {
            text.rsplit_once('=').map(|(column, tags)| (column.to_owned(), json!(words(tags.split(',')))))
        });
        let columns: Map<_, _> =
            columns.collect::<Option<_>>().context("write --column-tags COLUMN=TAG,TAG")?;
        let mut body = given(json!({
            "description": self.description, "owner": self.owner, "keywords": listed(&self.keywords),
            "tags": listed(&self.tags), "security_class": self.security_class, "column_tags": columns,
        }));
        if self.not_renamed || self.renamed_from.is_some() {
            body["renamed_from"] = self.renamed_from.into();
        }
        if self.previewing.preview {
            return preview(client, json!({"datasets": {self.dataset: body}})).await;
        }
        let dataset = client.call(Method::PATCH, &["v1", "datasets", &self.dataset], Some(&body)).await?;
        client.print(&dataset, || {
            say(format!("updated dataset {}", dataset["name"].as_str().unwrap_or(&self.dataset)))
        })
    }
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
            Self::List(filters) => client.print_list(
                &client.list(&["v1", "datasets"], &filters.parameters(), None).await?,
                &["name", "type", "rows", "comment", "description"],
            ),
            Self::Changes { dataset } => {
                super::lineage::schema_changes(client, &["v1", "datasets", &dataset, "changes"]).await
            }
            Self::Show { dataset } => {
                let dataset = client.get(&["v1", "datasets", &dataset]).await?;
                client.print(&dataset, || {
                    output::record(
                        &dataset,
                        &["variables", "foreign_keys", "column_tags", "signals", "dialect"],
                    )?;
                    dataset.get("dialect").map_or(Ok(()), |own| say(format!("{:15} {own}", "dialect:")))?;
                    if let Some(signals) = dataset["signals"].as_array() {
                        say("").and_then(|()| output::items(signals, &["name", "concepts"]))?;
                    }
                    match variables(&dataset) {
                        [] => Ok(()),
                        columns => say("").and_then(|()| {
                            output::items(
                                columns,
                                &[
                                    "name",
                                    "type",
                                    "native_type",
                                    "nullable",
                                    "tags",
                                    "concepts",
                                    "references",
                                    "comment",
                                ],
                            )
                        }),
                    }
                })
            }
            Self::Relationships { dataset } => {
                super::relationships::list(client, &["v1", "datasets", &dataset, "relationships"], None).await
            }
            Self::Audience { dataset } => client.print_list(
                &client.list(&["v1", "datasets", &dataset, "audience"], &[], None).await?,
                &["user", "actions", "summary", "policies"],
            ),
            Self::Update(update) => update.run(client).await,
            Self::Batch(batch) => batch.run(client).await,
            Self::Readers { dataset, column, period } => {
                let filters = [("column", column), ("since", period.since), ("until", period.until)];
                let readers = client.list(&["v1", "datasets", &dataset, "readers"], &filters, None).await?;
                client.print_list(
                    &readers,
                    &["user", "queries", "unmasked", "first_read_at", "last_read_at", "through"],
                )
            }
            Self::Download { dataset, mut format, output } => {
                if let Some(named) = output.as_deref().and_then(Format::of_file).filter(|_| format.is_none())
                    && client.get(&["v1", "datasets", &dataset]).await?["is_file"] == false
                {
                    format = Some(named);
                }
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
            Self::Erase { dataset } => {
                client.remove(&["v1", "datasets", &dataset, "content"], format!("erased {dataset}")).await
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
