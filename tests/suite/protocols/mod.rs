//! The PostgreSQL protocol, Flight SQL and MCP. `clients` runs the real clients, and the rest go where those do not.

mod clients;
mod flight;
mod messages;
mod postgres;

use serde_json::json;
use vlake_tests::{Database, Gateway, Server, assert_has, lab, setting};

/// With the database as the source `db`.
fn lake(setup: &str) -> (Database, Gateway) {
    lake_with(setup, &[])
}

fn lake_with(setup: &str, flags: &[&str]) -> (Database, Gateway) {
    let gateway =
        Gateway::with(&[&["--pg-listen", "127.0.0.1:0", "--flight-listen", "127.0.0.1:0"], flags].concat());
    let database = Server::Postgres.database(setup);
    gateway.source("db", &database.url, json!({}));
    (database, gateway)
}

/// With a JWT from the lab's provider, whose bearer may read only the row `north` of `db.t`.
fn lake_and_jwt() -> (Database, Gateway, String) {
    let issuer = setting("VLAKE_LAB_OIDC");
    let (database, gateway) = lake_with(
        "CREATE TABLE t (site text); INSERT INTO t VALUES ('north'), ('south')",
        &["--oidc-issuer", &issuer, "--oidc-audience", "vlake", "--oidc-attribute-claims", "site"],
    );
    gateway.policy("read", json!({"effect": "allow", "to": ["analysts"], "on": {"source": "db"}}));
    gateway.policy("own", json!({"effect": "filter", "to": ["*"], "on": {"dataset": "db.t"}, "rows": "site = user_attribute('site')"}));
    (database, gateway, lab(&["client", "oidc", "ana"]).trim().into())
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
