use std::path::PathBuf;

use anyhow::{Result, bail};
use reqwest::Method;

use crate::client::Client;
use crate::output::{self, counted, say};

#[derive(clap::Args)]
pub struct Import {
    /// Of the vocabulary, or of the source that a catalog becomes; an import of the same name is replaced
    name: String,
    /// In Turtle, JSON-LD, RDF/XML or N-Quads, or - for standard input; several in Turtle are imported as one
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The stores to enable a vocabulary for, or the one that a catalog goes into
    #[arg(long, value_delimiter = ',')]
    store: Vec<String>,
    /// [default: catalog if it has datasets]
    #[arg(long, value_parser = ["vocabulary", "catalog"])]
    kind: Option<String>,
    /// Check it all, and store nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the vocabularies
    #[command(alias = "ls")]
    List,
    /// List the concepts that answer to some words, or all
    Concepts {
        words: Vec<String>,
        #[arg(long)]
        vocabulary: Option<String>,
    },
    /// Remove a vocabulary whose concepts nothing uses
    #[command(aliases = ["rm", "delete"])]
    Remove { name: String },
}

impl Import {
    pub async fn run(self, client: &Client) -> Result<()> {
        let texts = self.files.iter().map(|path| super::read_text(path)).collect::<Result<Vec<_>>>()?;
        let is_other = |text: &String| {
            ["{", "<?xml", "<rdf:RDF"].iter().any(|start| text.trim_start().starts_with(start))
        };
        if texts.len() > 1 && texts.iter().any(is_other) {
            bail!(
                "only files in Turtle can be imported as one; convert them, or give each a name of its own"
            );
        }
        let options =
            [("name", Some(self.name.clone())), ("store", Some(self.store.join(","))), ("kind", self.kind)];
        let request = client
            .request(Method::POST, &["v1", "import"])
            .query(&options)
            .query(&[("dry_run", self.dry_run)]);
        let answer = client.ask(request.body(texts.join("\n"))).await?;
        client.print(&answer, || {
            output::warnings(&answer);
            let noun = if answer["kind"] == "catalog" { "dataset" } else { "concept" };
            let (verb, count) = (
                if self.dry_run { "would import" } else { "imported" },
                answer["count"].as_u64().unwrap_or(0),
            );
            say(format!(
                "{verb} {}: {}, {} new, {} removed",
                self.name,
                counted(count as usize, noun),
                answer["added"],
                answer["removed"]
            ))
        })
    }
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List => client.print_list(
                &client.list(&["v1", "vocabularies"], &[], None).await?,
                &["name", "title", "concepts", "stores"],
            ),
            Self::Concepts { words, vocabulary } => {
                let filters = [("q", Some(words.join(" "))), ("vocabulary", vocabulary)];
                client.print_list(
                    &client.list(&["v1", "concepts"], &filters, None).await?,
                    &["name", "label", "broader", "related", "members"],
                )
            }
            Self::Remove { name } => {
                client.remove(&["v1", "vocabularies", &name], format!("removed vocabulary {name}")).await
            }
        }
    }
}
