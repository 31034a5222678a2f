//! The REST contract: authentication, errors, lists, and the OpenAPI document.

use serde_json::{Value, json};
use vlake_tests::{Client, Gateway};

#[test]
fn every_documented_route_exists_and_wants_a_token() {
    let gateway = Gateway::start();
    let stranger = Client::new(&gateway.url, "vlake_wrong");
    let document = stranger.get("/openapi.json");
    let mut routes = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let route = format!("{} {path}", method.to_uppercase());
            if path == "/v1/sign-in/oidc" {
                continue;
            }
            let outcome = stranger
                .try_call(&route.replace(['{', '}'], ""), Value::Null)
                .map(drop)
                .map_err(|problem| problem.status);
            let is_open = path == "/v1/sign-in"
                || !["/v1", "/api/", "/sparql", "/metrics"].iter().any(|start| path.starts_with(start));
            assert_eq!(outcome, if is_open { Ok(()) } else { Err(401) }, "{route}");
            assert!(operation["summary"].is_string(), "{route}");
            routes.push(route);
        }
    }
    let contract = "GET /healthz,GET /readyz,POST /v1/stores,DELETE /v1/stores/{name},PATCH /v1/sources/{name},POST /v1/sources/{name}/harvest,\
        GET /v1/connectors,GET /v1/metadata,GET /v1/datasets,POST /v1/query,DELETE /v1/queries/{id},POST /v1/users/{name}/tokens,PUT /v1/policies/{name},GET /v1/catalog";
    assert_eq!(
        contract.split(',').filter(|route| !routes.contains(&route.to_string())).collect::<Vec<_>>(),
        [""; 0]
    );
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[test]
fn a_malformed_request_is_a_problem_that_names_its_cause() {
    let gateway = Gateway::start();
    let send = |route, body: &str| {
        Client::outcome(gateway.request(route).body(body.to_owned()).send().unwrap()).unwrap_err()
    };
    send("POST /v1/stores", "").is("invalid_request", &["JSON object"]);
    send("POST /v1/stores", "{\"name\": \"a\",}").is("invalid_request", &["trailing comma"]);
    send("POST /v1/stores", "{}").is("invalid_request", &["missing field `name`"]);
    send("POST /v1/stores", "{\"name\": \"a\", \"nmae\": 1}").is("invalid_request", &["nmae"]);
    send("POST /v1/stores", "{\"name\": \"a b\"}").is("invalid_request", &["letters"]);
    send("POST /v1/stores", "{\"name\": \"default\"}").is("conflict", &["already"]);
    send("DELETE /v1/stores/default", "").is("conflict", &["default"]);
    send("POST /v1/users", "{\"name\": \"a\", \"groups\": \"b\"}")
        .is("invalid_request", &["\"groups\"", "sequence"]);
    send("POST /v1/sources", "{\"name\": \"views\", \"url\": \"file:///\"}")
        .is("invalid_request", &["reserved"]);
    send("POST /v1/sources", "{\"name\": \"a\"}").is("invalid_request", &["URL"]);
    send("POST /v1/sources", "{\"name\": \"a\", \"url\": \"file:///\", \"store\": \"b\"}")
        .is("invalid_request", &["store \"b\""]);
    send("GET /v1/datasets?limit=0", "").is("invalid_request", &["limit"]);
    send("GET /v1/datasets?cursor=x", "").is("invalid_request", &["cursor"]);
    send("GET /v1/datasets?sorce=x", "").is("invalid_request", &["sorce"]);
    send("GET /v1/query", "").is("method_not_allowed", &["GET"]);
    send("GET /v2/query", "").is("not_found", &["/openapi.json"]);
}

#[test]
fn lists_come_in_pages_and_can_be_searched() {
    let gateway = Gateway::start();
    gateway.sqlite_source("a", "CREATE TABLE ash (n); CREATE TABLE elm (n); CREATE VIEW oak AS SELECT 1");
    gateway.sqlite_source("b", "CREATE TABLE ash (n); CREATE TABLE yew (n)");
    (1..=3).for_each(|number| drop(gateway.rows(&format!("SELECT {number}"))));
    for (list, member, count) in
        [("datasets", "name", 5), ("metadata", "name", 5), ("sources", "name", 2), ("queries", "sql", 3)]
    {
        let (mut found, mut cursor) = (Vec::new(), json!(""));
        while let Some(next) = cursor.as_str() {
            let page = gateway.get(&format!("/v1/{list}?limit=1&cursor={next}"));
            found.push(page["items"][0][member].clone());
            cursor = page["next"].clone();
        }
        assert_eq!((found.len(), json!(found)), (count, gateway.each(&format!("/v1/{list}"), member)));
    }
    gateway.call("PATCH /v1/datasets/a.elm", json!({"description": "Tall Trees", "keywords": ["wood"]}));
    let search = |query: &str| gateway.each(&format!("/v1/datasets?{query}"), "name");
    assert_eq!(search("q=ASH&tag=&store=default"), json!(["a.main.ash", "b.main.ash"]));
    assert_eq!(search("q=wood+trees"), json!(["a.main.elm"]));
    assert_eq!(search("source=a&type=view"), json!(["a.main.oak"]));
    assert_eq!(search("tag=personal"), json!([]));
    gateway.call("DELETE /v1/datasets/a.elm", Value::Null);
    gateway.fails("SELECT * FROM a.elm").is("not_found", &[]);
    assert_eq!(gateway.harvest("a")["added"], json!(["a.main.elm"]));
    assert_eq!(
        gateway.call("PATCH /v1/datasets/a.elm", json!({"description": null}))["keywords"],
        json!(["wood"])
    );
    assert_eq!(
        gateway.each("/v1/connectors", "scheme"),
        json!([
            "api+http",
            "api+https",
            "az",
            "cassandra",
            "file",
            "ftp",
            "ftps",
            "gs",
            "hbase",
            "hbase+https",
            "hdfs",
            "hive",
            "http",
            "https",
            "jobs+http",
            "jobs+https",
            "mariadb",
            "mysql",
            "postgres",
            "postgresql",
            "s3",
            "scylla",
            "sftp",
            "sparql+http",
            "sparql+https",
            "sqlite"
        ])
    );
}

#[test]
fn tokens_and_users_end_at_once() {
    let gateway = Gateway::start();
    let first = gateway.user("reader");
    let made = first.call("POST /v1/users/reader/tokens", Value::Null);
    let second = Client::new(&gateway.url, made["token"].as_str().unwrap());
    second.rows("SELECT 1");
    first.call(&format!("DELETE /v1/users/reader/tokens/{}", made["id"].as_str().unwrap()), Value::Null);
    second.fails("SELECT 1").is("unauthenticated", &[]);
    gateway.call("PATCH /v1/users/reader", json!({"disabled": true}));
    first.fails("SELECT 1").is("unauthenticated", &[]);
    gateway.call("PATCH /v1/users/reader", json!({"disabled": false}));
    assert_eq!(first.each("/v1/queries", "sql"), json!(["SELECT 1"]));

    gateway.call("DELETE /v1/users/reader", Value::Null);
    assert_eq!(gateway.user("reader").each("/v1/queries", "sql"), json!([]));
    assert_eq!(gateway.each("/v1/queries?user=reader", "sql"), json!(["SELECT 1"]));
    gateway.refused("DELETE /v1/users/admin", Value::Null).is("conflict", &["no administrator"]);
    gateway.refused("PATCH /v1/users/admin", json!({"groups": []})).is("conflict", &["no administrator"]);
}
