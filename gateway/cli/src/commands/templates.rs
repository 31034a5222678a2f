use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use reqwest::Method;
use serde_json::{Value, json};

use super::{given, pairs, sparql, sql};
use crate::client::Client;
use crate::output::say;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add or replace a template, with $NAME in its query for each parameter
    #[command(aliases = ["add", "put"])]
    Set {
        name: String,
        #[arg(required_unless_present = "file")]
        query: Option<String>,
        /// A file with the query, or - for standard input
        #[arg(long, short, conflicts_with = "query")]
        file: Option<PathBuf>,
        /// The query is in SPARQL, and not in SQL
        #[arg(long)]
        sparql: bool,
        /// Of the type text, integer, decimal, double, boolean, date or timestamp; in SPARQL also iri, tag or dataset
        #[arg(long = "param", value_name = "NAME:TYPE[=DEFAULT]")]
        parameters: Vec<String>,
        #[arg(long)]
        description: Option<String>,
    },
    /// Run a template with your own rights
    Run {
        name: String,
        #[arg(long = "param", value_name = "NAME=VALUE")]
        values: Vec<String>,
        /// As for `vlake sql` or `vlake sparql`
        #[arg(long)]
        format: Option<String>,
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// List the templates that you could run
    #[command(alias = "ls")]
    List,
    /// Show a template
    #[command(alias = "get")]
    Show { name: String },
    /// Remove a template
    #[command(aliases = ["rm", "delete"])]
    Remove { name: String },
}

fn parameter(text: &str) -> Result<Value> {
    let (head, default) = text.split_once('=').map_or((text, None), |(head, default)| (head, Some(default)));
    let (name, kind) = head.split_once(':').context("write --param NAME:TYPE, or NAME:TYPE=DEFAULT")?;
    Ok(given(json!({"name": name, "type": kind, "default": default})))
}

fn format<F: ValueEnum>(name: Option<&str>) -> Result<Option<F>> {
    let known = || {
        Vec::from_iter(
            F::value_variants().iter().filter_map(|own| Some(own.to_possible_value()?.get_name().to_owned())),
        )
    };
    name.map(|name| {
        F::from_str(name, true).map_err(|_| anyhow!("--format must be one of {}", known().join(", ")))
    })
    .transpose()
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Set { name, query, file, sparql, parameters, description } => {
                let query = file.as_deref().map(super::read_text).transpose()?.or(query);
                let (language, parameters) =
                    (if sparql { "sparql" } else { "sql" }, parameters.iter().map(|own| parameter(own)));
                let body = json!({language: query, "description": description, "parameters": parameters.collect::<Result<Value>>()?});
                let template = client.call(Method::PUT, &["v1", "templates", &name], Some(&body)).await?;
                client.print(&template, || say(format!("saved template {name}")))
            }
            Self::Run { name, values, format: wanted, output } => {
                let body = json!({"params": pairs("param", &values)?});
                let request = client.request(Method::POST, &["v1", "templates", &name, "run"]).json(&body);
                match client.get(&["v1", "templates", &name]).await?.get("sql") {
                    Some(_) => {
                        sql::show(client, request, format(wanted.as_deref())?, output.as_deref()).await
                    }
                    None => {
                        sparql::show(client, request, format(wanted.as_deref())?, output.as_deref()).await
                    }
                }
            }
            Self::List => client.print_list(
                &client.list(&["v1", "templates"], &[], None).await?,
                &["name", "description", "parameters"],
            ),
            Self::Show { name } => client.show(&["v1", "templates", &name]).await,
            Self::Remove { name } => {
                client.remove(&["v1", "templates", &name], format!("removed template {name}")).await
            }
        }
    }
}
