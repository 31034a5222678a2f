use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::{given, listed, pairs};
use crate::client::Client;
use crate::output::{plain, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a user, and print their token
    Add {
        name: String,
        #[command(flatten)]
        traits: Traits,
        #[command(flatten)]
        lifetime: Lifetime,
    },
    /// List the users
    #[command(alias = "ls")]
    List,
    /// Show a user
    #[command(alias = "get")]
    Show { name: String },
    /// Replace a user's groups or attributes, or disable them
    Update {
        name: String,
        #[command(flatten)]
        traits: Traits,
        /// Refuse their tokens, and end their queries
        #[arg(long, conflicts_with = "enable")]
        disable: bool,
        #[arg(long)]
        enable: bool,
    },
    /// Remove a user; their receipts stay
    #[command(aliases = ["rm", "delete"])]
    Remove { name: String },
    /// Add, list and revoke a user's tokens
    #[command(subcommand)]
    Token(Token),
}

#[derive(clap::Args)]
pub struct Traits {
    /// Their groups, with commas between them; members of admins pass every rule
    #[arg(long, alias = "group", value_delimiter = ',')]
    groups: Option<Vec<String>>,
    /// For user_attribute('KEY') in policies
    #[arg(long = "attribute", value_name = "KEY=VALUE")]
    attributes: Option<Vec<String>>,
}

#[derive(clap::Args)]
pub struct Lifetime {
    /// How long the token lasts, such as 12h or 90d [default: until it is revoked]
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<String>,
    /// When it ends, such as 2030-01-31
    #[arg(long, value_name = "TIME", conflicts_with = "expires_in")]
    expires_at: Option<String>,
}

impl Lifetime {
    fn onto(self, mut body: Value) -> Value {
        (body["expires_in"], body["expires_at"]) = (self.expires_in.into(), self.expires_at.into());
        given(body)
    }
}

#[derive(clap::Subcommand)]
pub enum Token {
    /// Print a new token
    Add {
        user: String,
        #[command(flatten)]
        lifetime: Lifetime,
    },
    /// List the tokens' ids
    List { user: String },
    /// Revoke a token by its id
    #[command(aliases = ["remove", "rm"])]
    Revoke { user: String, id: String },
}

impl Traits {
    fn body(self, name: Option<&str>, disabled: Option<bool>) -> Result<Value> {
        let groups = listed(&self.groups);
        let attributes = self.attributes.map(|mut all| {
            all.retain(|pair| !pair.is_empty());
            pairs("attribute", &all)
        });
        Ok(given(
            json!({"name": name, "groups": groups, "attributes": attributes.transpose()?, "disabled": disabled}),
        ))
    }
}

/// The token is alone on standard output, so that a script can take it.
fn print_token(client: &Client, user: &str, answer: &Value) -> Result<()> {
    client.print(answer, || {
        crate::output::mention(format!("the token of {user}, which is shown only this once:"));
        say(plain(&answer["token"]))
    })
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Add { name, traits, lifetime } => print_token(
                client,
                &name,
                &client
                    .call(
                        Method::POST,
                        &["v1", "users"],
                        Some(&lifetime.onto(traits.body(Some(&name), None)?)),
                    )
                    .await?,
            ),
            Self::List => client.print_list(
                &client.list(&["v1", "users"], &[], None).await?,
                &["name", "groups", "attributes", "disabled"],
            ),
            Self::Show { name } => client.show(&["v1", "users", &name]).await,
            Self::Update { name, traits, disable, enable } => {
                let body = traits.body(None, (disable || enable).then_some(disable))?;
                client.print(&client.call(Method::PATCH, &["v1", "users", &name], Some(&body)).await?, || {
                    say(format!("updated user {name}"))
                })
            }
            Self::Remove { name } => {
                client.remove(&["v1", "users", &name], format!("removed user {name}")).await
            }
            Self::Token(Token::Add { user, lifetime }) => print_token(
                client,
                &user,
                &client
                    .call(Method::POST, &["v1", "users", &user, "tokens"], Some(&lifetime.onto(json!({}))))
                    .await?,
            ),
            Self::Token(Token::List { user }) => client.print_list(
                &client.list(&["v1", "users", &user, "tokens"], &[], None).await?,
                &["id", "created_at", "expires_at"],
            ),
            Self::Token(Token::Revoke { user, id }) => {
                client.remove(&["v1", "users", &user, "tokens", &id], format!("revoked token {id}")).await
            }
        }
    }
}
