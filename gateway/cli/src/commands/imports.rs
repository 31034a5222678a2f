use std::path::PathBuf;

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::json;
use vlake_graph::Document;

use crate::client::Client;
use crate::output::{self, counted, say};

#[derive(clap::Args)]
pub struct Import {
    /// Of the vocabulary, or of the source that a catalog becomes; an import of the same name is replaced
    name: String,
    /// In Turtle, JSON-LD, RDF/XML or N-Quads, or - for standard input; several are imported as one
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
        let mut body = Vec::new();
        for (number, path) in self.files.iter().enumerate() {
            // XML may name an encoding of its own.
            let text = super::read_text(path).map(String::into_bytes);
            let text = text.or_else(|cause| {
                std::fs::read(path).ok().filter(|own| own.starts_with(b"<?xml")).ok_or(cause)
            })?;
            if self.files.len() == 1 {
                body = text;
                continue;
            }
            let part = Document::parse(&text, None).and_then(|own| own.as_part(number));
            let (triples, warnings) = part.with_context(|| path.display().to_string())?;
            output::warnings(&json!({"warnings": warnings}));
            body.extend(triples.bytes());
        }
        let options =
            [("name", Some(self.name.clone())), ("store", Some(self.store.join(","))), ("kind", self.kind)];
        let request = client
            .request(Method::POST, &["v1", "import"])
            .query(&options)
            .query(&[("dry_run", self.dry_run)]);
        let answer = client.ask(request.body(body)).await?;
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
