//! Where work runs. Each case has its known answer with pushdown on and off, and says what its sources were sent.

mod generated;
mod json;
mod keys;
mod order;
mod protection;
mod pushed;
pub mod tpch;

use serde_json::{Value, json};
use vlake_tests::{Client, Gateway};

/// Registers a source as `name` and, without pushdown, as `off_name`.
fn register(gateway: &Gateway, name: &str, url: &str) {
    gateway.source(name, url, json!({}));
    gateway.source(&format!("off_{name}"), url, json!({"pushdown": false}));
}

/// What a query's receipt says of its scans.
struct Sent(Vec<Value>);

impl Sent {
    fn by(client: &Client, answer: &Value) -> Self {
        let receipt = client.get(&format!("/v1/queries/{}", answer["query_id"].as_str().unwrap()));
        Self(receipt["scans"].as_array().unwrap().clone())
    }

    fn text(&self) -> String {
        Vec::from_iter(self.0.iter().map(|scan| scan["statement"].as_str().unwrap())).join("\n")
    }

    /// The statement and the rows of the one scan whose tables' names end so.
    #[track_caller]
    fn to(&self, table: &str) -> (&str, u64) {
        let scans: Vec<_> =
            self.0.iter().filter(|scan| scan["table"].as_str().unwrap().ends_with(table)).collect();
        assert_eq!(scans.len(), 1, "{table} in {:?}", self.0);
        (scans[0]["statement"].as_str().unwrap(), scans[0]["rows"].as_u64().unwrap())
    }

    fn rows(&self) -> u64 {
        self.0.iter().map(|scan| scan["rows"].as_u64().unwrap()).sum()
    }
}

#[track_caller]
fn run(client: &Client, sql: &str, expected: &Value) -> Sent {
    let answer = client.call("POST /v1/query", json!({"sql": sql}));
    let sent = Sent::by(client, &answer);
    assert_eq!(&answer["rows"], expected, "{sql}\n{}", sent.text());
    sent
}

/// `@` comes before each source's name. Gives what was sent with pushdown on.
#[track_caller]
fn check(client: &Client, sql: &str, expected: Value) -> Sent {
    let named = |prefix: &str| {
        sql.replace(" @>", " #>")
            .replace("<@", "<#")
            .replace('@', prefix)
            .replace(" #>", " @>")
            .replace("<#", "<@")
    };
    let local = run(client, &named("off_"), &expected);
    vlake_tests::assert_lacks(&local.text(), &["WHERE", "GROUP", "JOIN", "ORDER", "LIMIT", "COUNT", " key"]);
    run(client, &named(""), &expected)
}
