//! Joins that no source declares: finding them, deciding on them, who sees them, and the paths through them.

mod accuracy;
mod protection;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, assert_has, assert_lacks, eventually};

const FIND: &str = "POST /v1/relationships/find";

/// As `orders.customer_id customers.id`.
fn written(relationship: &Value) -> String {
    let end = |own: &Value| {
        let columns =
            Vec::from_iter(own["columns"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()));
        format!("{}.{}", own["dataset"].as_str().unwrap().rsplit('.').next().unwrap(), columns.join("+"))
    };
    format!("{} {}", end(&relationship["from"]), end(&relationship["to"]))
}

fn listed(user: &Client, path: &str) -> Vec<String> {
    user.get(path)["items"].as_array().unwrap().iter().map(written).collect()
}

fn known(user: &Client) -> BTreeSet<String> {
    listed(user, "/v1/relationships").into_iter().collect()
}

fn one(user: &Client, wanted: &str) -> Value {
    let all = user.get("/v1/relationships")["items"].take();
    all.as_array().unwrap().iter().find(|own| written(own) == wanted).expect(wanted).clone()
}

fn route(relationship: &Value) -> String {
    format!("PATCH /v1/relationships/{}", relationship["id"].as_str().unwrap())
}

const BY_CUSTOMER: &str = "orders.customer_id customers.id";

/// Ten customers in a file, and twenty orders in SQLite, of which one has no customer.
fn shop(flags: &[&str]) -> (Gateway, rusqlite::Connection) {
    let gateway = Gateway::with(flags);
    let rows = String::from_iter((1..=10).map(|id| format!("{id},c{id}@a.test,{}\n", 1 + id % 2)));
    gateway.write("customers.csv", format!("id,email,region_id\n{rows}"));
    gateway.write("regions.csv", "id,name\n1,north\n2,south\n");
    gateway.file_source(json!({"exclude": "*.db"}));
    let orders = "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, quantity INTEGER, buyer INTEGER);
        WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 19)
        INSERT INTO orders SELECT i, 1 + i % 10, 1 + i % 3, 1 + i % 4 FROM n; INSERT INTO orders VALUES (20, 99, 1, 1)";
    let database = gateway.sqlite_source("shop", orders);
    (gateway, database)
}

#[test]
fn a_harvest_leads_to_proposals_and_a_stewards_word_outlives_everything() {
    let (mut gateway, database) = shop(&["VLAKE_NO_FIND_JOINS=false"]);
    let by_region = "customers.region_id regions.id";
    eventually("both are proposed", || known(&gateway) == [BY_CUSTOMER, by_region].map(String::from).into());
    let found = one(&gateway, BY_CUSTOMER);
    assert_eq!(
        json!([found["kind"], found["evidence"]["sampled"], found["evidence"]["found"]]),
        json!(["proposed", 11, 10])
    );
    let receipts = gateway.get("/v1/queries?user=vlake/joins").to_string();
    assert_has(&receipts, &["customer_id"]);
    assert_lacks(&receipts, &["quantity", "a.test"]);

    assert_eq!(gateway.call(&route(&found), json!({"kind": "confirmed"}))["decided_by"], "admin");
    let id = one(&gateway, by_region)["id"].as_str().unwrap().to_owned();
    assert_has(&gateway.cli(&["relationship", "reject", &id], "").unwrap(), &["rejected"]);
    database
        .execute_batch("ALTER TABLE orders ADD note TEXT; UPDATE orders SET customer_id = id + 50")
        .unwrap();
    gateway.harvest("shop");
    gateway.call(FIND, Value::Null);
    gateway.kill();
    gateway.restart();
    assert_eq!(gateway.each("/v1/relationships", "kind"), json!(["rejected", "confirmed"]));
    assert_eq!(one(&gateway, BY_CUSTOMER)["evidence"], Value::Null);
    assert_eq!(listed(&gateway, "/v1/datasets/f.customers/relationships"), [BY_CUSTOMER]);

    // With the steward's word taken back, nothing speaks for it.
    gateway.call(&route(&found), json!({"kind": "proposed"}));
    assert_eq!(listed(&gateway, "/v1/relationships"), [by_region]);
    gateway.call("DELETE /v1/sources/f", Value::Null);
    assert_lacks(&gateway.text("/v1/catalog", "application/n-quads"), &["urn:vlake:relationship:"]);
}

#[test]
fn a_proposal_goes_when_its_values_or_its_column_do() {
    let (gateway, database) = shop(&[]);
    gateway.call(FIND, Value::Null);
    database.execute_batch("UPDATE orders SET customer_id = id").unwrap();
    assert_eq!(gateway.call(&format!("{FIND}?source=shop"), Value::Null)["tried"], 1);
    assert!(!known(&gateway).contains(BY_CUSTOMER));

    assert_has(
        &gateway.cli(&["relationship", "add", "shop.orders", "buyer", "f.customers", "id"], "").unwrap(),
        &["confirmed"],
    );
    let add = |column: &str, key: &str| {
        let ends = json!({"from": {"dataset": "shop.orders", "columns": [column]}, "to": {"dataset": "f.customers", "columns": [key]}});
        gateway.refused("POST /v1/relationships", ends)
    };
    add("buyer", "email").is("invalid_request", &["bigint", "text"]);
    add("seller", "id").is("invalid_request", &["seller"]);
    database.execute_batch("ALTER TABLE orders DROP buyer").unwrap();
    gateway.harvest("shop");
    assert_eq!(listed(&gateway, "/v1/datasets/shop.orders/relationships"), [""; 0]);
}

#[test]
fn a_caller_sees_only_those_whose_columns_they_may_read() {
    let (gateway, _database) = shop(&[]);
    gateway.call(FIND, Value::Null);
    let names = ["all", "looks", "denied", "masked", "hashed", "half-hashed", "filtered"];
    let [all, looks, denied, masked, hashed, half, filtered] = names.map(|name| gateway.user(name));
    let (lake, orders, customers) =
        (json!({"store": "default"}), json!({"dataset": "shop.orders"}), json!({"dataset": "f.customers"}));
    let policies = [
        json!({"effect": "allow", "to": ["*"], "except": ["looks"], "on": lake}),
        json!({"effect": "allow", "to": ["looks"], "actions": ["display"], "on": lake}),
        json!({"effect": "deny", "to": ["denied"], "on": customers, "columns": ["id"]}),
        json!({"effect": "mask", "to": ["masked"], "on": orders, "columns": ["customer_id"], "mask": "0"}),
        json!({"effect": "mask", "to": ["hashed", "half-hashed"], "on": orders, "columns": ["customer_id"], "mask": "hash"}),
        json!({"effect": "mask", "to": ["hashed"], "on": customers, "columns": ["id"], "mask": "hash"}),
        json!({"effect": "filter", "to": ["filtered"], "on": orders, "rows": "id < 5"}),
    ];
    policies
        .into_iter()
        .enumerate()
        .for_each(|(number, policy)| drop(gateway.policy(&format!("p{number}"), policy)));

    let (path, decide) = ("/v1/join?from=shop.orders&to=f.customers", route(&one(&gateway, BY_CUSTOMER)));
    for user in [&looks, &denied, &masked, &half] {
        assert!(!known(user).contains(BY_CUSTOMER));
        assert_eq!(listed(user, "/v1/datasets/shop.orders/relationships"), [""; 0]);
        user.refused(&format!("GET {path}"), Value::Null).is("not_found", &["no join"]);
        user.refused(&decide, json!({"kind": "rejected"})).is("not_found", &[]);
        assert_lacks(&user.text("/v1/catalog", "application/n-quads"), &["urn:vlake:relationship:"]);
    }
    for (user, has_evidence, rows) in [(&all, true, 19), (&hashed, false, 19), (&filtered, false, 4)] {
        assert_eq!(one(user, BY_CUSTOMER)["evidence"].is_object(), has_evidence);
        assert_eq!(user.rows(user.get(path)["sql"].as_str().unwrap()).as_array().unwrap().len(), rows);
    }
    all.refused(&decide, json!({"kind": "confirmed"})).is("forbidden", &["steward of shop.main.orders"]);
    all.refused(FIND, Value::Null).is("forbidden", &["administrator"]);
    gateway.policy(
        "govern",
        json!({"effect": "allow", "to": ["all"], "actions": ["govern"], "on": {"source": "shop"}}),
    );
    assert_eq!(all.call(&decide, json!({"kind": "confirmed"}))["decided_by"], "all");
}

#[test]
fn a_path_is_quoted_and_says_what_is_doubtful() {
    let (gateway, _database) = shop(&[]);
    gateway.sqlite_source(
        "hr",
        r#"CREATE TABLE "Sales ""Staff""" ("select" INTEGER PRIMARY KEY, region_id INTEGER, boss INTEGER REFERENCES "Sales ""Staff""");
           INSERT INTO "Sales ""Staff""" VALUES (1, 1, NULL), (2, 2, 1), (3, 2, 1)"#,
    );
    gateway.call(FIND, Value::Null);
    let staff = "hr.Sales \"Staff\"";
    let path = |from: &str| {
        let path: Value =
            serde_json::from_str(&gateway.cli(&["join", from, staff, "--json"], "").unwrap()).unwrap();
        (
            gateway.rows(&gateway.cli(&["join", from, staff], "").unwrap()).as_array().unwrap().len(),
            path["warnings"].to_string(),
        )
    };
    // Five customers in the north meet one of the staff, and five in the south two.
    let (rows, warnings) = path("f.customers");
    assert_eq!(rows, 15);
    assert_has(&warnings, &["no steward has confirmed", "the same row of f.public.regions"]);
    assert_eq!(path(staff), (2, "[]".into()));
}

#[test]
fn a_better_answer_outdates_a_proposal() {
    let (gateway, database) = shop(&[]);
    let after = |change: &str| {
        database.execute_batch(change).unwrap();
        gateway.harvest("shop");
        gateway.call(FIND, Value::Null);
        gateway.get("/v1/relationships").to_string()
    };
    assert_has(&after(""), &["customer_id"]);
    let own = "CREATE TABLE customers (id INTEGER PRIMARY KEY); INSERT INTO customers SELECT DISTINCT customer_id FROM orders";
    after(own);
    assert_eq!(one(&gateway, BY_CUSTOMER)["to"]["dataset"], "shop.main.customers");
    assert_eq!(listed(&gateway, "/v1/datasets/shop.orders/relationships").len(), 1);
    gateway.cli(&["relationship", "add", "shop.orders", "customer_id", "f.regions", "id"], "").unwrap();
    assert_lacks(&after(""), &["shop.main.customers"]);
    // Not even a steward's word joins text to a number.
    assert_lacks(
        &after("ALTER TABLE orders DROP customer_id; ALTER TABLE orders ADD customer_id TEXT"),
        &["customer_id"],
    );
}

#[test]
fn a_table_that_was_empty_is_tried_again_and_a_rival_path_is_named() {
    let gateway = Gateway::with(&["VLAKE_NO_FIND_JOINS=false"]);
    let database = gateway.sqlite_source(
        "db",
        "CREATE TABLE store (id INTEGER PRIMARY KEY); INSERT INTO store VALUES (1), (2);
         CREATE TABLE customer (id INTEGER PRIMARY KEY, home INTEGER REFERENCES store);
         CREATE TABLE copy (id INTEGER PRIMARY KEY, store_id INTEGER);
         CREATE TABLE rental (id INTEGER PRIMARY KEY, renter INTEGER REFERENCES customer, film INTEGER REFERENCES copy)",
    );
    eventually("it is tried", || {
        gateway.each("/v1/queries?state=succeeded", "user").as_array().unwrap().len() == 2
    });
    database.execute_batch("INSERT INTO copy VALUES (1, 1), (2, 2)").unwrap();
    gateway.harvest("db");
    eventually("it is found", || known(&gateway).contains("copy.store_id store.id"));
    let path = gateway.get("/v1/join?from=db.%22main%22.%22rental%22&to=db.store");
    assert_has(&path["warnings"].to_string(), &["through db.main.copy"]);
    let columns = gateway.view("joined", path["sql"].as_str().unwrap())["columns"].to_string();
    assert_has(&columns, &["\"id\"", "\"store_id\""]);
}
