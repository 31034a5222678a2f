use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use crate::client::Client;
use crate::output;

const MEMBERS: [&str; 6] = ["name", "state", "concepts", "linked_by", "suggestions", "datasets"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the names that await a steward, or those in one state
    #[command(alias = "ls")]
    List {
        #[arg(long, value_parser = ["linked", "suggested", "unmatched", "ignored"])]
        state: Option<String>,
    },
    /// Link a name to a concept or a tag
    Link { name: String, concept: String },
    /// Make a new tag, and link a name to it
    Coin {
        name: String,
        /// [default: the name itself]
        tag: Option<String>,
        #[arg(long)]
        label: Option<String>,
        /// A tag or a concept that the new one is beneath
        #[arg(long)]
        broader: Option<String>,
    },
    /// Say that a name means no concept
    Ignore { name: String },
    /// Take a decision back, and leave the name to the matcher
    Undo { name: String },
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        let (name, body) = match self {
            Self::List { state } => {
                return client.print_list(
                    &client.list(&["v1", "signals"], &[("state", state)], None).await?,
                    &MEMBERS,
                );
            }
            Self::Link { name, concept } => (name, Some(json!({"concept": concept}))),
            Self::Coin { name, tag, label, broader } => {
                (name, Some(json!({"new_concept": {"name": tag, "label": label, "broader": broader}})))
            }
            Self::Ignore { name } => (name, Some(json!({"ignore": true}))),
            Self::Undo { name } => (name, None),
        };
        let method = if body.is_some() { Method::PUT } else { Method::DELETE };
        let answer = client.call(method, &["v1", "signals", &name], body.as_ref()).await?;
        client.print(&answer, || output::items(std::slice::from_ref(&answer), &MEMBERS))
    }
}
