use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use crate::client::Client;
use crate::output::say;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a store
    Add { name: String },
    /// Say which vocabularies a store has
    Update {
        name: String,
        /// All of them, with commas between them; an empty value clears
        #[arg(long, value_delimiter = ',', required = true)]
        vocabularies: Vec<String>,
    },
    /// List the stores
    #[command(alias = "ls")]
    List,
    /// Show a store
    #[command(alias = "get")]
    Show { name: String },
    /// Remove a store that has no sources or policies
    #[command(aliases = ["rm", "delete"])]
    Remove { name: String },
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Add { name } => {
                let store =
                    client.call(Method::POST, &["v1", "stores"], Some(&json!({"name": name}))).await?;
                client.print(&store, || say(format!("added store {name}")))
            }
            Self::Update { name, vocabularies } => {
                let body = json!({"vocabularies": super::words(vocabularies.iter().map(String::as_str))});
                let store = client.call(Method::PATCH, &["v1", "stores", &name], Some(&body)).await?;
                client.print(&store, || say(format!("updated store {name}")))
            }
            Self::List => client.print_list(
                &client.list(&["v1", "stores"], &[], None).await?,
                &["name", "id", "vocabularies"],
            ),
            Self::Show { name } => client.show(&["v1", "stores", &name]).await,
            Self::Remove { name } => {
                client.remove(&["v1", "stores", &name], format!("removed store {name}")).await
            }
        }
    }
}
