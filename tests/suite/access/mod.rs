//! Who may see and read what, how they sign in, and what is recorded of it.

mod equivalence;
mod identity;
mod insight;
mod odrl;
mod overview;
mod permissions;
mod source_views;
mod tags;
mod views;

use serde_json::{Value, json};
use vlake_tests::{Client, Database, Gateway, Server};

const STAFF: &str = "CREATE TABLE staff (id int PRIMARY KEY, site varchar(9), pay int, code varchar(9));
    INSERT INTO staff VALUES (1, 'north', 40, '10'), (2, 'north', 60, '20'), (3, 'south', 90, 'tbd');";

/// `lead` sees northern rows, `clerk` pay as 0, `temp` only ids, `guest` nothing and `boss` everything.
struct Office {
    gateway: Gateway,
    database: Database,
    lead: Client,
    clerk: Client,
    temp: Client,
    guest: Client,
    boss: Client,
}

fn on_staff(effect: &str, to: &str, more: Value) -> Value {
    let mut policy = json!({"effect": effect, "to": [to], "on": {"dataset": "db.staff"}});
    policy.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    policy
}

impl Office {
    fn new(server: Server, more: &str, options: Value) -> Self {
        let (database, gateway) = (server.database(&format!("{STAFF}\n{more}")), Gateway::start());
        gateway.source("db", &database.url, options);
        let [lead, clerk, temp, guest, boss] =
            ["lead", "clerk", "temp", "guest", "boss"].map(|name| gateway.user(name));
        restrict(&gateway);
        Self { gateway, database, lead, clerk, temp, guest, boss }
    }

    fn plain() -> Self {
        Self::new(Server::Postgres, "", json!({}))
    }
}

fn restrict(gateway: &Gateway) {
    gateway
        .policy("read", json!({"effect": "allow", "to": ["*"], "except": ["guest"], "on": {"source": "db"}}));
    gateway.policy("north", on_staff("filter", "lead", json!({"rows": "site = 'north'"})));
    gateway.policy("no-pay", on_staff("mask", "clerk", json!({"columns": ["pay"], "mask": "0"})));
    gateway.policy("ids", on_staff("deny", "temp", json!({"columns": ["site", "pay", "code"]})));
}
