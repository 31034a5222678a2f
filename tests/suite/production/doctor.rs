//! `vlake doctor`.

use serde_json::{Value, json};
use vlake_tests::{Gateway, Keyspace, Relay, Server, assert_has, assert_lacks};

/// A line for each finding.
fn findings(gateway: &Gateway, source: &str) -> String {
    let found = gateway.call(&format!("POST /v1/sources/{source}/doctor"), Value::Null);
    let line = |own: &Value| ["check", "verdict", "detail"].map(|key| own[key].as_str().unwrap()).join(" ");
    Vec::from_iter(found["findings"].as_array().unwrap().iter().map(line)).join("\n")
}

#[test]
fn it_says_what_to_fix_in_a_database() {
    for server in Server::ALL {
        let (database, gateway) = (server.database("CREATE TABLE t (n int)"), Gateway::start());
        let relay = Relay::new(&database.account("hunter2", &["SELECT ON t"]));
        gateway.source("db", &relay.url, json!({}));
        let version = if server == Server::Postgres { "SHOW server_version" } else { "SELECT VERSION()" };
        let (well, account) = (findings(&gateway, "db"), &database.name);
        assert_has(
            &well,
            &["reach ok", "version ok", &database.run(version)[0][0], "may change no table", "catalog ok"],
        );
        assert_lacks(&well, &["warning", "failed", "hunter2"]);

        database.run(&format!("CREATE TABLE u (n int); GRANT SELECT, DELETE ON u TO {account}"));
        let warned = gateway.cli(&["doctor"], "").unwrap();
        assert_has(&warned, &["the account may change data", "vlake source harvest db"]);

        let with = if server == Server::Postgres { "PASSWORD" } else { "IDENTIFIED BY" };
        database.run(&format!("ALTER USER {account} {with} 'another'"));
        assert_has(&findings(&gateway, "db"), &["reach failed", "password", "vlake source update"]);
        relay.cut_after(0);
        assert_has(&findings(&gateway, "db"), &["reach failed", "check that it runs"]);
        assert_has(&gateway.cli(&["doctor", "db"], "").unwrap_err(), &["a check failed for db"]);
    }
}

#[test]
fn it_reads_other_kinds_of_source_and_is_for_stewards() {
    let (keyspace, gateway) = (Keyspace::new("CREATE TABLE t (n int PRIMARY KEY)"), Gateway::start());
    gateway.source("wide", &keyspace.url, json!({}));
    let version = keyspace.texts("SELECT release_version FROM system.local").into_iter().next().unwrap();
    assert_has(&findings(&gateway, "wide"), &[&format!("version ok Cassandra {version}"), "rights ok"]);

    gateway.write("a.csv", "n\n1\n");
    gateway.write("b.csv", "m\n1\n");
    gateway.file_source(json!({}));
    std::fs::remove_file(gateway.file("b.csv")).unwrap();
    assert_has(&findings(&gateway, "f"), &["reach ok", "catalog warning", "1 gone"]);

    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "f"}}));
    let reader = gateway.user("reader");
    reader.refused("POST /v1/sources/f/doctor", Value::Null).is("forbidden", &["steward"]);
    reader.refused("POST /v1/sources/wide/doctor", Value::Null).is("not_found", &[]);
}
