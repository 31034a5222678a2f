//! `vlake demo`: a real gateway over sample sources, set up through its own API.

mod curation;
mod samples;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use reqwest::{Method, Url};
use serde_json::json;

use crate::client::{Client, Connection};
use crate::commands::sql::Sql;
use crate::flags::Serve;
use crate::output::{counted, plain, say};
use crate::serve;
use crate::settings::DEFAULT_LISTEN;

const QUERY: &str =
    "SELECT c.name, c.region, c.email, count(*) AS orders, sum(o.total) AS spent, max(s.days) AS slowest
FROM shop.orders o
JOIN crm.customers c ON c.id = o.customer_id
JOIN logistics.shipments s ON s.order_id = o.id
GROUP BY c.name, c.region, c.email
ORDER BY spent DESC";

#[derive(clap::Args)]
pub struct Demo {
    /// Exit after the queries, instead of serving
    #[arg(long)]
    once: bool,
    /// Where to serve [default: 127.0.0.1:8082, or a free port if that is taken]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Where to serve the PostgreSQL protocol too
    #[arg(long, value_name = "HOST:PORT")]
    pg_listen: Option<String>,
    /// Where to serve Arrow Flight SQL too
    #[arg(long, value_name = "HOST:PORT")]
    flight_listen: Option<String>,
    /// A folder of your own that file:// and sqlite:// sources may read
    #[arg(long, value_name = "DIR")]
    allow_files: Vec<PathBuf>,
}

impl Demo {
    pub async fn run(self, more: serve::MoreConnectors) -> Result<()> {
        let folder = tempfile::Builder::new().prefix("vlake-demo-").tempdir()?;
        let samples = folder.path().join("samples");
        samples::write(&samples).context("cannot write the sample sources")?;

        let is_free = !self.once && std::net::TcpListener::bind(DEFAULT_LISTEN).is_ok();
        let flags = Serve {
            listen: self.listen.or((!is_free).then(|| "127.0.0.1:0".into())),
            pg_listen: self.pg_listen,
            flight_listen: self.flight_listen,
            data_dir: Some(folder.path().join("data")),
            allow_files: [self.allow_files, vec![samples.clone()]].concat(),
            log: Some("warn".into()),
            ..Serve::default()
        };
        let mut gateway = flags.settle()?;
        gateway.lake.admin_token = None;
        let serving = serve::start(gateway, more).await?;

        let url = format!("http://{}", serving.address);
        let client = |token: &str| {
            Client::new(Connection { gateway: url.clone(), token: Some(token.into()), ca: None, json: false })
        };
        let token = std::fs::read_to_string(serving.lake.admin_token_file())?.trim().to_owned();
        let admin = client(&token)?;
        register(&admin, &samples).await?;
        let [analyst, sales] = grant(&admin).await?;
        curation::add(&admin, QUERY).await?;

        say(format!("\nOne query across all three:\n\n{QUERY}"))?;
        say("\nAs analyst, who may read everything:\n")?;
        Sql::default().run_one(&client(&analyst)?, QUERY).await?;
        say("\nAs north-sales, who sees only northern customers, with their addresses masked:\n")?;
        Sql::default().run_one(&client(&sales)?, QUERY).await?;
        if self.once {
            serving.lake.shut_down().await;
            return Ok(());
        }

        for (name, address) in &serving.protocols {
            say(format!("\nWith a token as the password, {name} is on {address}"))?;
        }
        let vlake = std::env::current_exe()?.display().to_string().replace('\'', "'\\''");
        say(format!(
            "\nOpen the web application, signed in:

  as the administrator   {url}/ui/#token={token}
  as north-sales         {url}/ui/#token={sales}

The gateway is serving on {url} until Ctrl-C, which also removes the samples. In another terminal, try:

  alias vlake=\"'{vlake}'\"
  export VLAKE_URL={url}
  vlake sql                 # a shell, as the administrator
  vlake policy list
  VLAKE_TOKEN={sales} \\
    vlake sql 'SELECT * FROM crm.customers'"
        ))?;
        serving.until_stopped().await;
        Ok(())
    }
}

async fn register(admin: &Client, samples: &Path) -> Result<()> {
    say("Registering three sources:\n")?;
    let sources = [
        ("shop", "sqlite", "shop.db", "an SQLite database"),
        ("crm", "file", "crm", "a CSV export"),
        ("logistics", "file", "logistics", "Parquet files, partitioned by year"),
    ];
    for (name, scheme, path, what) in sources {
        let url = Url::from_file_path(samples.join(path))
            .ok()
            .context("the samples' folder has no URL")?
            .as_str()
            .replacen("file", scheme, 1);
        let source =
            admin.call(Method::POST, &["v1", "sources"], Some(&json!({"name": name, "url": url}))).await?;
        say(format!(
            "  {name:10} {what} ({})",
            counted(source["datasets"].as_u64().unwrap_or(0) as usize, "table")
        ))?;
    }
    Ok(())
}

/// Adds the two users and their policies, and gives their tokens.
async fn grant(admin: &Client) -> Result<[String; 2]> {
    let add = async |user| {
        admin.call(Method::POST, &["v1", "users"], Some(&user)).await.map(|user| plain(&user["token"]))
    };
    let tokens = [
        add(json!({"name": "analyst", "groups": ["analysts"]})).await?,
        add(json!({"name": "north-sales", "groups": ["sales"], "attributes": {"region": "north"}})).await?,
    ];
    let customers = json!({"dataset": "crm.customers"});
    let policies = [
        ("staff-read", json!({"effect": "allow", "to": ["analysts", "sales"], "on": {"store": "default"}})),
        (
            "own-region",
            json!({"effect": "filter", "to": ["sales"], "on": customers, "rows": "region = user_attribute('region')"}),
        ),
        (
            "hide-email",
            json!({"effect": "mask", "to": ["sales"], "on": customers, "columns": ["email"], "mask": "left(email, 1) || '***'"}),
        ),
    ];
    for (name, policy) in policies {
        admin.call(Method::PUT, &["v1", "policies", name], Some(&policy)).await?;
    }
    Ok(tokens)
}
