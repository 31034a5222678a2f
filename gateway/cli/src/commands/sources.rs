use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, bail};
use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::{given, pairs};
use crate::client::Client;
use crate::output::{self, counted, plain, say};
use crate::progress::during;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Connect to a source and harvest it
    Add {
        name: String,
        /// Such as postgres://user@host/database, s3://bucket/folder or file:///srv/data
        url: String,
        /// Add each database of a PostgreSQL server, as NAME_DATABASE; they share one cap on connections
        #[arg(long)]
        all_databases: bool,
        #[command(flatten)]
        settings: Settings,
    },
    /// List the sources, with their state
    #[command(alias = "ls")]
    List,
    /// Show a source
    #[command(alias = "get")]
    Show { name: String },
    /// Change a source, if it can be harvested so
    Update {
        name: String,
        /// Give it another name; its datasets keep their identifiers and policies
        #[arg(long, value_name = "NAME")]
        rename: Option<String>,
        #[arg(long)]
        url: Option<String>,
        /// Remove an option
        #[arg(long, value_name = "KEY")]
        unset: Vec<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Read a source's schema again
    Harvest { name: String },
    /// Show the harvests in progress
    Progress,
    /// Connect to a source or a URL, and store nothing
    Test {
        /// A source's name, or a URL
        source: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Show how its tables have changed, and what each change broke
    Changes { name: String },
    /// Take a source and its datasets out of the catalog
    #[command(aliases = ["rm", "delete"])]
    Remove { name: String },
    /// List the URL schemes, or the options of one
    Connectors { scheme: Option<String> },
}

#[derive(clap::Args)]
pub struct Settings {
    /// The store that it is in
    #[arg(long)]
    store: Option<String>,
    /// An output may be written to [default: input]
    #[arg(long, value_parser = ["input", "output"])]
    role: Option<String>,
    /// The account, if the URL names none
    #[arg(long)]
    user: Option<String>,
    /// Read the password from standard input, or ask for it
    #[arg(long)]
    password_stdin: bool,
    /// An option that `vlake source connectors SCHEME` lists
    #[arg(long = "option", short, value_name = "KEY=VALUE")]
    options: Vec<String>,
}

impl Settings {
    fn body(self, name: Option<&str>, url: Option<String>) -> Result<Value> {
        let password = match self.password_stdin {
            false => None,
            true if std::io::stdin().is_terminal() => Some(rpassword::prompt_password("Password: ")?),
            true => Some(super::read_text(Path::new("-"))?.trim_end_matches(['\r', '\n']).to_owned()),
        };
        let (url, options) = (url.map(absolute).transpose()?, pairs("option", &self.options)?);
        Ok(given(
            json!({"name": name, "url": url, "store": self.store, "role": self.role, "user": self.user, "password": password, "options": options}),
        ))
    }
}

/// A path that exists here stands for its URL.
fn absolute(url: String) -> Result<String> {
    let Some(path) = Path::new(&url).canonicalize().ok().filter(|_| !url.contains("://")) else {
        return Ok(url);
    };
    let file = Url::from_file_path(&path).ok().context("the path has no URL")?.to_string();
    let is_sqlite = path
        .extension()
        .is_some_and(|extension| ["db", "sqlite", "sqlite3"].iter().any(|own| extension == *own));
    Ok(if is_sqlite { file.replacen("file", "sqlite", 1) } else { file })
}

fn report(client: &Client, verb: &str, source: &Value) -> Result<()> {
    client.print(source, || {
        output::warnings(source);
        super::access::mention_reviews(source);
        say(format!(
            "{verb} source {} with {}",
            plain(&source["name"]),
            counted(source["datasets"].as_u64().unwrap_or(0) as usize, "dataset")
        ))
    })
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Add { name, url, all_databases: true, settings } => {
                add_all(client, &name, settings.body(None, Some(url))?).await
            }
            Self::Add { name, url, settings, .. } => {
                let body = settings.body(Some(&name), Some(url))?;
                let added = client.call(Method::POST, &["v1", "sources"], Some(&body));
                report(client, "added", &during(&format!("harvesting {name}"), added).await?)
            }
            Self::List => client.print_list(
                &client.list(&["v1", "sources"], &[], None).await?,
                &["name", "store", "state", "datasets", "url"],
            ),
            Self::Show { name } => client.show(&["v1", "sources", &name]).await,
            Self::Update { name, rename, url, unset, settings } => {
                let mut body = settings.body(rename.as_deref(), url)?;
                unset.iter().for_each(|key| body["options"][key] = Value::Null);
                report(
                    client,
                    "updated",
                    &client.call(Method::PATCH, &["v1", "sources", &name], Some(&body)).await?,
                )
            }
            Self::Harvest { name } => {
                let path = ["v1", "sources", &name, "harvest"];
                let harvest =
                    during(&format!("harvesting {name}"), client.call(Method::POST, &path, None)).await?;
                client.print(&harvest, || print_harvest(&harvest))
            }
            Self::Progress => client.print_list(
                &client.list(&["v1", "harvests"], &[], None).await?,
                &["source", "phase", "started_at", "datasets"],
            ),
            Self::Test { source, settings } => {
                let (name, url) = if source.contains(['/', ':', '.']) {
                    (None, Some(source))
                } else {
                    (Some(source), None)
                };
                let request =
                    client.request(Method::POST, &["v1", "connection-test"]).query(&[("source", name)]);
                let answer =
                    during("connecting", client.ask(request.json(&settings.body(None, url)?))).await?;
                client.print(&answer, || say(format!("connected in {} ms", answer["milliseconds"])))
            }
            Self::Changes { name } => {
                super::lineage::schema_changes(client, &["v1", "sources", &name, "changes"]).await
            }
            Self::Remove { name } => {
                client.remove(&["v1", "sources", &name], format!("removed source {name}")).await
            }
            Self::Connectors { scheme } => connectors(client, scheme).await,
        }
    }
}

fn print_harvest(harvest: &Value) -> Result<()> {
    output::warnings(harvest);
    super::access::mention_reviews(harvest);
    let mut counts = Vec::new();
    for change in ["added", "changed", "removed"] {
        let names = harvest[change].as_array().map_or(&[][..], Vec::as_slice);
        names.iter().try_for_each(|name| say(format!("{change} {}", plain(name))))?;
        counts.push(format!("{} {change}", names.len()));
    }
    let breaks = |change: &&Value| {
        change["breaks"].as_object().into_iter().flatten().any(|(_, all)| !output::list(all).is_empty())
    };
    super::lineage::print_schema_changes(&Vec::from_iter(
        output::list(&harvest["schema_changes"]).iter().filter(breaks).cloned(),
    ))?;
    say(format!(
        "{}: {}",
        counted(harvest["datasets"].as_u64().unwrap_or(0) as usize, "dataset"),
        counts.join(", ")
    ))
}

/// One database that fails stops no other.
async fn add_all(client: &Client, prefix: &str, mut body: Value) -> Result<()> {
    let databases = client.call(Method::POST, &["v1", "databases"], Some(&body)).await?;
    let text = plain(&body["url"]);
    let mut url: Url = text.trim().trim_start_matches("jdbc:").parse().context("the URL is not valid")?;
    if body["options"]["connection_group"].is_null()
        && !url.query_pairs().any(|(key, _)| key == "connection_group")
    {
        body["options"]["connection_group"] = prefix.into();
    }
    let mut failures = 0;
    for database in databases["items"].as_array().into_iter().flatten() {
        let own = plain(&database["name"]);
        url.set_path(plain(&database["url"]).parse::<Url>()?.path());
        body["url"] = url.as_str().into();
        body["name"] = format!("{prefix}_{}", own.replace(|c: char| !c.is_ascii_alphanumeric(), "_")).into();
        match client.call(Method::POST, &["v1", "sources"], Some(&body)).await {
            Ok(source) => report(client, "added", &source)?,
            Err(error) => {
                output::complain(&error.context(format!("database {own}")));
                failures += 1;
            }
        }
    }
    if failures > 0 {
        bail!("{} could not be added", counted(failures, "database"));
    }
    Ok(())
}

async fn connectors(client: &Client, scheme: Option<String>) -> Result<()> {
    let all = client.list(&["v1", "connectors"], &[], None).await?;
    let Some(scheme) = scheme else { return client.print_list(&all, &["scheme"]) };
    let connector = all
        .iter()
        .find(|connector| connector["scheme"] == *scheme)
        .with_context(|| format!("no connector serves the scheme \"{scheme}\""))?;
    let options = connector["options"]["properties"].as_object().into_iter().flatten();
    let row = |(key, schema): (&String, &Value)| {
        let choices = schema.get("enum").map(|choices| format!(": {}", plain(choices))).unwrap_or_default();
        vec![key.clone(), plain(&schema["description"]) + &choices]
    };
    client.print(connector, || output::table(&[("option", false), ("meaning", false)], options.map(row)))
}
