//! What jobs have reported, as harvests come to find it.

use serde_json::{Value, json};
use vlake_tests::{Gateway, Server, assert_has};

use super::{allow, day, found, lake, ran, url};

fn id(gateway: &Gateway, key: &str) -> Value {
    gateway.get(&format!("/v1/datasets/{key}"))["id"].clone()
}

#[test]
fn a_reported_file_keeps_its_identifier_and_parts_become_their_table() {
    let gateway = lake(&[]);
    gateway.tag("road", json!({}));
    gateway.write("one.csv", "n\n1\n");
    gateway.write("raw/a.bin", "a");
    ["a", "b"].iter().for_each(|part| gateway.write(&format!("many/part-{part}.csv"), "n\n2\n"));
    let outputs = ["./x/..//one.csv", "many/part-a.csv", "many/part-b.csv", "never.bin"];
    let outputs = outputs.map(|path| json!({"location": url(&gateway, path), "tags": ["road"]}));
    ran(&gateway, "j", 1, json!([url(&gateway, "raw/")]), outputs.into());
    let [one, part] = ["f.one.csv", "f.many.part-a.csv"].map(|name| id(&gateway, name));

    let harvest = gateway.harvest("f");
    assert_eq!([&harvest["removed"], &harvest["changed"]], [&json!(["f.public.never.bin"]), &json!([])]);
    assert_eq!([id(&gateway, "f.one"), id(&gateway, "f.many")], [one, id(&gateway, part.as_str().unwrap())]);
    assert_eq!(gateway.rows("SELECT sum(n) FROM f.many"), json!([[4]]));
    let tables = ["f.public.many", "f.public.one"];
    assert_eq!(
        (&gateway.get("/v1/activities/j%2Fr1")["outputs"], found(&gateway, "tag=road")),
        (&json!(tables), tables.map(String::from).into())
    );
    // The folder that the job read is still there.
    assert_eq!(gateway.each("/v1/stale", "name"), json!([]));
    assert_eq!(gateway.harvest("f")["datasets"], 4);
}

#[test]
fn a_part_that_a_policy_opens_does_not_open_its_table() {
    let gateway = lake(&[]);
    gateway.tag("open", json!({}));
    ["a", "b"].iter().for_each(|part| gateway.write(&format!("many/part-{part}.csv"), "n\n2\n"));
    ran(
        &gateway,
        "j",
        1,
        json!([]),
        json!([{"location": url(&gateway, "many/part-a.csv"), "tags": ["open"]}]),
    );
    allow(&gateway, "u", &["read"], json!({"tag": "open"}));
    gateway.harvest("f");
    gateway.user("u").refused("GET /v1/datasets/f.many", Value::Null).is("not_found", &[]);
}

#[test]
fn a_report_does_not_take_a_renamed_file_past_its_policies() {
    let gateway = Gateway::start();
    gateway.write("staff.csv", "name,pay\nada,9\n");
    gateway.file_source(json!({}));
    let user = gateway.user("u");
    allow(&gateway, "u", &["read"], json!({"source": "f"}));
    gateway.policy("pay", json!({"effect": "mask", "to": ["u"], "on": {"dataset": "f.staff"}, "columns": ["pay"], "mask": "null"}));
    std::fs::rename(gateway.file("staff.csv"), gateway.file("people.csv")).unwrap();
    gateway.write("drive.mf4", "bytes");
    gateway.write("lines.json", "{}");
    ran(
        &gateway,
        "j",
        1,
        json!([]),
        ["people.csv", "lines.json", "drive.mf4"].map(|path| url(&gateway, path)).into(),
    );
    user.refused("GET /v1/datasets/f.lines.json/content", Value::Null).is("forbidden", &["harvested"]);
    user.refused("GET /v1/datasets/f.people.csv/content", Value::Null).is("forbidden", &["harvested"]);
    assert_eq!(user.text("/v1/datasets/f.drive.mf4/content", "*/*"), "bytes");
    assert_has(&gateway.harvest("f").to_string(), &["possible_rename"]);
    assert!(user.try_rows("SELECT pay FROM f.people").is_err());
    assert!(user.try_call("GET /v1/datasets/f.people/content", Value::Null).is_err());
}

#[test]
fn an_external_dataset_becomes_what_a_source_finds_in_its_place() {
    let gateway = Gateway::start();
    let database =
        Server::Postgres.database("CREATE TABLE orders (n int); CREATE VIEW big AS SELECT * FROM orders");
    let server: url::Url = database.url.parse().unwrap();
    let table =
        |name: &str| format!("postgres://{}/{}.public.{name}", server.host_str().unwrap(), database.name);
    ["sum.bin", "secret.bin"].iter().for_each(|name| gateway.write(name, "1"));
    ran(
        &gateway,
        "j",
        1,
        json!([table("big")]),
        json!([{"location": url(&gateway, "sum.bin"), "owner": "ada"}]),
    );
    gateway.source("pg", &database.url, json!({}));
    gateway.file_source(json!({"exclude": "secret*"}));
    let run = gateway.get("/v1/activities/j%2Fr1");
    assert_eq!([&run["inputs"], &run["outputs"]], [&json!(["pg.public.big"]), &json!(["f.public.sum.bin"])]);
    assert_eq!(
        (found(&gateway, "owner=ada"), found(&gateway, "source=external").len()),
        (vec!["f.public.sum.bin".into()], 0)
    );

    // A table that changes makes stale what was read through a view of it, the source's or the gateway's.
    gateway.view("all", "SELECT * FROM pg.orders");
    ran(
        &gateway,
        "k",
        1,
        json!(["views.all"]),
        json!([url(&gateway, "copy.bin"), url(&gateway, "secret.bin")]),
    );
    let load = json!({"job": "load", "run": "1", "time": chrono::Utc::now(), "outputs": [table("orders")]});
    gateway.call("POST /v1/events", load);
    let stale = gateway.each("/v1/stale", "name");
    assert_eq!([&stale[1], &stale[2]], ["f.public.copy.bin", "f.public.sum.bin"]);
    assert_has(stale[0].as_str().unwrap(), &["external.", "secret.bin"]);
    assert_has(&gateway.cli(&["activity", "undo", "load/1"], "").unwrap(), &["changed, and not made"]);

    let user = gateway.user("u");
    allow(&gateway, "u", &["modify"], json!({"source": "f"}));
    let [hidden, absent] = ["orders", "absent"].map(|name| {
        let report = json!({"job": "u", "run": "1", "time": day(1), "inputs": [table(name)]});
        user.refused("POST /v1/events", report).detail.replace(name, "")
    });
    assert_eq!(hidden, absent);
}

#[test]
fn a_table_and_its_policies_stay_when_a_part_leaves() {
    let gateway = Gateway::start();
    (1..=3).for_each(|n| gateway.write(&format!("staff/part-{n}.csv"), format!("n\n{n}\n")));
    gateway.file_source(json!({}));
    let user = gateway.user("u");
    allow(&gateway, "u", &["read"], json!({"source": "f"}));
    gateway.policy("no", json!({"effect": "deny", "to": ["u"], "on": {"dataset": "f.staff"}}));
    std::fs::rename(gateway.file("staff/part-1.csv"), gateway.file("old.bin")).unwrap();
    let part = |n| url(&gateway, &format!("staff/part-{n}.csv"));
    let outputs = json!([
        {"location": url(&gateway, "old.bin"), "moved_from": part(1)}, {"location": part(2), "removed": true, "recorded_from": day(1)},
        {"location": part(3), "recorded_from": day(5), "recorded_until": day(6)},
    ]);
    gateway.call("POST /v1/events", json!({"time": chrono::Utc::now(), "outputs": outputs}));
    assert_eq!(gateway.rows("SELECT sum(n) FROM f.staff"), json!([[5]]));
    gateway.harvest("f");
    assert_eq!(
        (found(&user, "").len(), found(&gateway, "recorded_until=2024-01-02")),
        (0, vec!["f.public.staff".into()])
    );
}

#[test]
fn a_source_does_not_open_what_was_restricted_while_it_was_external() {
    let gateway = Gateway::start();
    gateway.tag("secret", json!({}));
    ["parts/part-1.csv", "parts/part-2.csv", "named.csv", "free.csv"]
        .iter()
        .for_each(|path| gateway.write(path, "n\n1\n"));
    let outputs = json!([{"location": url(&gateway, "parts/part-1.csv"), "tags": ["secret"]}, url(&gateway, "named.csv")]);
    ran(&gateway, "j", 1, json!([]), outputs);
    for (name, on) in
        [("tagged", json!({"tag": "secret"})), ("named", json!({"dataset": found(&gateway, "q=named")[0]}))]
    {
        gateway.policy(name, json!({"effect": "deny", "to": ["u"], "on": on}));
    }
    assert_has(
        &gateway.file_source(json!({}))["reviews"].to_string(),
        &["possible_rename", "f.public.named"],
    );
    allow(&gateway, "u", &["read"], json!({"source": "f"}));
    assert_eq!(found(&gateway.user("u"), ""), ["f.public.free"]);
}
