//! What looking for relationships may ask of a source.

use serde_json::{Value, json};
use vlake_tests::{Gateway, Relay, Server, assert_has, assert_lacks, eventually};

use super::{FIND, known};

#[test]
fn a_sample_leaves_its_source_only_for_a_large_key_and_where_the_rules_allow() {
    let database = Server::Postgres.database(
        "CREATE TABLE accounts (id bigint PRIMARY KEY); INSERT INTO accounts SELECT generate_series(7000001, 7100100);
         CREATE TABLE plans AS SELECT generate_series(8000001, 8000009) AS id;
         CREATE VIEW account_views AS SELECT id AS account_id FROM accounts; ANALYZE",
    );
    let (relay, gateway) = (Relay::new(&database.url), Gateway::start());
    gateway.write("payments.csv", "account_id,plan_id\n7100050,8000002\n7000003,8000004\n7100099,8000004\n");
    gateway.file_source(json!({"share_keys": false}));
    gateway.source("db", &relay.url, json!({"tls_mode": "disable", "find_joins": false}));
    let find = |source: &str, options: Value| {
        gateway.call(&format!("PATCH /v1/sources/{source}"), json!({"options": options}));
        relay.take_sent();
        (gateway.call(FIND, Value::Null)["warnings"].to_string(), relay.take_sent())
    };
    assert_lacks(&find("db", json!({})).1, &["accounts", "plans"]);
    assert_lacks(&find("db", json!({"find_joins": null, "require_key": "*"})).1, &["accounts", "plans"]);
    assert_has(
        &find("db", json!({"require_key": null, "max_rows": 1000})).0,
        &["accounts (id) was not tried", "max_rows"],
    );

    let by_plan = ["payments.plan_id plans.id".to_owned()].into();
    let (warnings, sent) = find("db", json!({"max_rows": null}));
    assert_has(&warnings, &["share_keys"]);
    assert_lacks(&sent, &["7100050", "8000002", "account_views"]);
    assert_eq!(known(&gateway), by_plan);

    gateway.policy("hide", json!({"effect": "mask", "to": ["*"], "on": {"dataset": "f.payments"}, "columns": ["account_id"], "mask": "hash"}));
    assert_lacks(&find("f", json!({"share_keys": null})).1, &["7100050"]);
    gateway.call("DELETE /v1/policies/hide", Value::Null);
    let (warnings, sent) = find("f", json!({}));
    assert_eq!(warnings, "[]");
    assert_has(&sent, &["7100050"]);
    assert_lacks(&sent, &["8000002"]);
    assert!(known(&gateway).contains("payments.account_id accounts.id"));
}

#[test]
fn text_goes_to_another_source_only_when_asked() {
    let database = Server::Postgres.database(
        "CREATE TABLE subscribers AS SELECT n || '@a.test' AS email FROM generate_series(1, 100100) n; ANALYZE",
    );
    let (relay, gateway) = (Relay::new(&database.url), Gateway::with(&["VLAKE_NO_FIND_JOINS=false"]));
    gateway
        .write("informants.csv", "email,year\n100077@a.test,2020\n100077@a.test,2021\n100078@a.test,2021\n");
    gateway.file_source(json!({}));
    gateway.source("db", &relay.url, json!({"tls_mode": "disable"}));
    eventually("it is put off", || gateway.log().contains("only when `vlake relationship find` asks"));
    assert_lacks(&relay.take_sent(), &["100077@a.test"]);
    gateway.call(FIND, Value::Null);
    assert!(known(&gateway).contains("informants.email subscribers.email"));
}

#[test]
fn a_search_stops_when_a_policy_changes_meanwhile() {
    let tables = "CREATE TABLE customers (id int PRIMARY KEY); CREATE TABLE orders (customer_id int); CREATE TABLE visits (customer_id int)";
    let (gateway, database) = (Gateway::start(), vlake_tests::Server::Postgres.database(tables));
    gateway.source("shop", &database.url, json!({}));
    let round = std::thread::scope(|scope| {
        scope.spawn(|| database.try_run("BEGIN; LOCK customers; SELECT pg_sleep(60)"));
        vlake_tests::eventually("it is locked", || !database.running("pg_sleep").is_empty());
        let round = scope.spawn(|| gateway.call(FIND, json!({})));
        vlake_tests::eventually("a sample waits", || database.running("customers").len() > 1);
        let on = json!({"dataset": "shop.visits"});
        gateway.policy(
            "p",
            json!({"effect": "mask", "to": ["*"], "on": on, "columns": ["customer_id"], "mask": "null"}),
        );
        database.terminate(&database.running("pg_sleep")[0]);
        round.join().unwrap()
    });
    assert_eq!(round["tried"], 1);
    assert!(round["warnings"].to_string().contains("changed meanwhile"), "{round}");
}
