//! The PostgreSQL protocol, Flight SQL and MCP. `clients` runs the real clients, and the rest go where those do not.

mod clients;
mod flight;
mod messages;
mod postgres;

use serde_json::json;
use vlake_tests::{Database, Gateway, Server, assert_has};

/// With the database as the source `db`.
fn lake(setup: &str) -> (Database, Gateway) {
    let gateway = Gateway::with(&["--pg-listen", "127.0.0.1:0", "--flight-listen", "127.0.0.1:0"]);
    let database = Server::Postgres.database(setup);
    gateway.source("db", &database.url, json!({}));
    (database, gateway)
}

fn address(gateway: &Gateway, protocol: &str) -> String {
    gateway.log().split_once(&format!("{protocol} is on ")).unwrap().1.lines().next().unwrap().into()
}

#[test]
fn a_listener_beyond_loopback_needs_tls_or_the_operators_word() {
    for flag in ["--pg-listen", "--flight-listen"] {
        let home = tempfile::tempdir().unwrap();
        let output = Gateway::program(&home)
            .args(["serve", "--listen", "127.0.0.1:0", flag, "0.0.0.0:0"])
            .output()
            .unwrap();
        assert!(!output.status.success());
        assert_has(&String::from_utf8_lossy(&output.stderr), &[flag, "--tls-cert", "--allow-plaintext"]);
    }
}
