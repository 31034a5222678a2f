//! Lineage, staleness, undoing a run, moves, and changes of schema.

use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, Server, assert_has, eventually};

use super::{allow, day, found, lake, ran, url};

/// Reports a job's run on a day, with its inputs and its outputs.
type Runner = fn(&Gateway, &str, u32, &[&str], &[&str]);

/// Its edges, and then its columns' edges, by names.
#[track_caller]
fn lineage(client: &Client, of: &str, parameters: &str) -> [Vec<String>; 2] {
    let answer = client.get(&format!("/v1/datasets/{of}/lineage?{parameters}"));
    let name = |id: &Value| {
        let node = answer["nodes"].as_array().unwrap().iter().find(|node| node["id"] == *id).unwrap();
        node["name"].as_str().unwrap().replace("f.public.", "").replace("db.public.", "").replace(".bin", "")
    };
    ["edges", "columns"].map(|list| {
        let end = |edge: &Value, end: &str| {
            name(&edge[end])
                + &edge[format!("{end}_column")].as_str().map(|own| format!(".{own}")).unwrap_or_default()
        };
        let mut edges: Vec<_> = answer[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|edge| format!("{}>{}", end(edge, "from"), end(edge, "to")))
            .collect();
        edges.sort();
        edges
    })
}

/// raw → clean → (sum, chart), with side → sum.
fn pipeline() -> (Gateway, Runner) {
    let run = |gateway: &Gateway, job: &str, on, inputs: &[&str], outputs: &[&str]| {
        let [inputs, outputs] = [inputs, outputs]
            .map(|names| names.iter().map(|name| url(gateway, &format!("{name}.bin"))).collect());
        ran(gateway, job, on, inputs, outputs);
    };
    let gateway = lake(&[]);
    run(&gateway, "load", 1, &[], &["raw", "side"]);
    run(&gateway, "wash", 2, &["raw"], &["clean"]);
    run(&gateway, "add", 3, &["clean", "side"], &["sum"]);
    run(&gateway, "draw", 4, &["clean"], &["chart"]);
    (gateway, run)
}

#[test]
fn lineage_goes_up_and_down_and_never_through_what_is_hidden() {
    let (gateway, _) = pipeline();
    let edges = |client: &Client, of: &str, parameters: &str| {
        lineage(client, &format!("f.{of}.bin"), parameters)[0].join(" ")
    };
    assert_eq!(
        edges(&gateway, "raw", "direction=down"),
        "add/r3>sum clean>add/r3 clean>draw/r4 draw/r4>chart raw>wash/r2 wash/r2>clean"
    );
    assert_eq!(edges(&gateway, "sum", "direction=up&depth=1"), "add/r3>sum clean>add/r3 side>add/r3");
    assert_eq!(edges(&gateway, "side", ""), "add/r3>sum load/r1>side side>add/r3");
    assert_has(
        &gateway.cli(&["lineage", "f.chart.bin", "--up"], "").unwrap(),
        &["[draw/r4: succeeded]", "f.public.raw.bin"],
    );

    let user = gateway.user("u");
    allow(&gateway, "u", &["display"], json!({"source": "f"}));
    gateway.policy("no", json!({"effect": "deny", "to": ["u"], "on": {"dataset": "f.clean.bin"}}));
    assert_eq!(
        (edges(&user, "raw", "direction=down"), edges(&user, "sum", "")),
        (String::new(), "add/r3>sum load/r1>side side>add/r3".into())
    );
    user.refused("GET /v1/activities/wash%2Fr2", Value::Null).is("not_found", &[]);
    assert_eq!(user.get("/v1/activities/add%2Fr3")["inputs"], json!(["f.public.side.bin"]));
}

#[test]
fn a_dataset_is_stale_from_when_an_input_changes_until_it_is_made_again() {
    let (gateway, run) = pipeline();
    let stale = || {
        let all = gateway.get("/v1/stale")["items"].as_array().unwrap().clone();
        let said = all.iter().map(|own| format!("{}:{}:{}", own["name"], own["input"], own["reason"]));
        Vec::from_iter(said).join(" ").replace("f.public.", "").replace(".bin", "").replace('"', "")
    };
    assert_eq!(stale(), "");
    run(&gateway, "load", 5, &[], &["raw"]);
    assert_eq!(stale(), "chart:clean:stale clean:raw:changed sum:clean:stale");
    gateway.call("POST /v1/events", json!({"job": "wash", "run": "bad", "time": day(6), "error": "no", "inputs": ["f.raw.bin"], "outputs": ["f.clean.bin"]}));
    assert_eq!(stale(), "chart:clean:changed clean:raw:changed sum:clean:changed");
    run(&gateway, "wash", 7, &["raw"], &["clean"]);
    run(&gateway, "draw", 8, &["clean", "chart"], &["chart"]);
    assert_eq!(stale(), "sum:clean:changed");
    // Its input's later run is reported first.
    run(&gateway, "fetch", 12, &[], &["late"]);
    run(&gateway, "add", 11, &["clean", "late"], &["sum"]);
    assert_eq!(stale(), "sum:late:changed");
    run(&gateway, "add", 13, &["clean"], &["sum"]);
    gateway.call("DELETE /v1/datasets/f.raw.bin", Value::Null);
    assert_eq!(stale(), "chart:clean:stale clean:raw:removed sum:clean:stale");
    assert_has(
        &gateway.cli(&["lineage", "f.clean.bin"], "").unwrap(),
        &["f.public.raw.bin (removed)", "f.public.clean.bin (stale)"],
    );
}

#[test]
fn undoing_a_run_is_a_dry_run_first_and_touches_no_file() {
    let (gateway, run) = pipeline();
    gateway.write("clean.bin", "data");
    run(&gateway, "paint", 5, &[], &["chart"]);
    let undo = |client: &Client, body: Value| client.try_call("POST /v1/activities/wash%2Fr2/undo", body);
    assert_eq!(
        undo(&gateway, json!({})).unwrap(),
        json!({"dry_run": true, "removed": ["f.public.clean.bin"], "kept": []})
    );
    let editor = gateway.user("editor");
    allow(&gateway, "editor", &["modify"], json!({"source": "f"}));
    undo(&editor, json!({"confirm": true})).unwrap_err().is("forbidden", &["delete"]);
    assert_eq!(found(&gateway, "").len(), 5);

    let said = gateway.cli(&["activity", "undo", "wash/r2", "--derived", "--confirm"], "").unwrap();
    assert_has(
        &said,
        &[
            "- f.public.clean.bin\n- f.public.sum.bin\n",
            "f.public.chart.bin stays: another run",
            "removed 2 datasets",
        ],
    );
    run(&gateway, "wash", 2, &["raw"], &["clean"]);
    assert_eq!(found(&gateway, ""), ["f.public.chart.bin", "f.public.raw.bin", "f.public.side.bin"]);
    assert_eq!(std::fs::read(gateway.file("clean.bin")).unwrap(), b"data");
}

#[test]
fn an_identifier_its_policies_and_its_lineage_follow_a_move() {
    let (mut gateway, _) = pipeline();
    gateway.write("archive/2024/washed.bin", "data");
    gateway.source("cold", &url(&gateway, "archive"), json!({}));
    gateway.write("tidy.bin", "data");
    let user = gateway.user("u");
    allow(&gateway, "u", &["read"], json!({"store": "default"}));
    gateway.policy(
        "no",
        json!({"effect": "deny", "to": ["u"], "on": {"dataset": "f.clean.bin", "source": "f"}}),
    );
    let id =
        gateway.curate("f.clean.bin", json!({"description": "Washed"}))["id"].as_str().unwrap().to_owned();
    let moved = |to: &str, from: &str, on| json!({"time": day(on), "outputs": [{"location": url(&gateway, to), "moved_from": url(&gateway, from)}]});
    let late = json!({"time": day(5), "outputs": [{"location": url(&gateway, "clean.bin"), "signals": ["told late"]}]});
    let moves =
        json!([moved("tidy.bin", "clean.bin", 6), moved("archive/2024/washed.bin", "tidy.bin", 7), late]);
    for _ in 0..2 {
        assert_eq!(gateway.call("POST /v1/events", moves.clone())["refused"], json!([]));
    }
    gateway.restart();
    let now = gateway.get(&format!("/v1/datasets/{id}"));
    assert_eq!(
        [&now["name"], &now["description"], &now["signals"][0]["name"]],
        ["cold.2024.washed.bin", "Washed", "told late"]
    );
    assert_eq!(gateway.text(&format!("/v1/datasets/{id}/content"), "*/*"), "data");
    assert_eq!(
        found(&Client::new(&gateway.url, &user.token), "").join(" ").replace("f.public.", ""),
        "chart.bin raw.bin side.bin sum.bin"
    );
    assert_eq!(
        lineage(&gateway, &id, "depth=1")[0].join(" ").replace("cold.2024.", ""),
        "add/r3>sum washed>add/r3 washed>draw/r4 draw/r4>chart raw>wash/r2 wash/r2>washed"
    );
    assert_eq!(gateway.each("/v1/stale", "name"), json!([]));
}

#[test]
fn views_are_traced_to_the_column() {
    let database = Server::Postgres.database(
        "CREATE TABLE person (id int, first text, last text, pay int); CREATE TABLE sale (person int, amount int);
         CREATE VIEW named AS SELECT id, first || last AS name, pay FROM person",
    );
    let gateway = Gateway::start();
    gateway.source("db", &database.url, json!({}));
    gateway.view("totals", "WITH s AS (SELECT person, sum(amount) AS total FROM db.sale GROUP BY person) SELECT upper(n.name) AS who, total, rank() OVER (ORDER BY pay) AS place FROM db.named n JOIN s ON person = id");
    gateway.view("top", "SELECT who, (SELECT max(amount) FROM db.sale) AS best FROM views.totals WHERE total > 1 UNION SELECT last, 0 FROM db.person");
    assert_eq!(
        lineage(&gateway, "views.totals", "direction=up")[1],
        [
            "named.name>views.totals.who",
            "named.pay>views.totals.place",
            "person.first>named.name",
            "person.id>named.id",
            "person.last>named.name",
            "person.pay>named.pay",
            "sale.amount>views.totals.total"
        ]
    );
    assert_eq!(lineage(&gateway, "views.top", "column=best")[1], ["sale.amount>views.top.best"]);
    assert_eq!(
        lineage(&gateway, "db.person", "column=FIRST")[1],
        ["named.name>views.top.who", "named.name>views.totals.who", "person.first>named.name"]
    );
    let user = gateway.user("u");
    allow(&gateway, "u", &["read"], json!({"source": "db"}));
    gateway.policy(
        "no",
        json!({"effect": "deny", "to": ["u"], "on": {"dataset": "db.person"}, "columns": ["pay"]}),
    );
    assert_eq!(
        lineage(&user, "db.person", ""),
        [&["person>named"][..], &["person.first>named.name", "person.id>named.id", "person.last>named.name"]]
    );
    user.refused("GET /v1/datasets/db.person/lineage?column=pay", Value::Null)
        .is("invalid_request", &["no column"]);
    user.fails("SELECT * FROM views.top").is("not_found", &["views.top"]);
}

#[test]
fn a_scheduled_harvest_records_each_change_and_names_what_it_breaks() {
    let database = Server::Postgres.database(
        "CREATE TABLE staff (id int, site text, pay int); CREATE TABLE old (n int); CREATE TABLE was (n int)",
    );
    let gateway = Gateway::start();
    gateway.source("db", &database.url, json!({}));
    gateway.view("sites", "SELECT site FROM db.staff");
    gateway.view("nested", "SELECT * FROM views.sites");
    gateway.view("ids", "SELECT id FROM db.staff");
    gateway.view("olds", "SELECT * FROM db.old");
    gateway.policy(
        "north",
        json!({"effect": "filter", "to": ["u"], "on": {"dataset": "db.staff"}, "rows": "site = 'north'"}),
    );
    gateway.policy(
        "few",
        json!({"effect": "filter", "to": ["u"], "on": {"dataset": "db.staff"}, "rows": "id < 9"}),
    );
    let ask = |sql: &str| gateway.call("POST /v1/query", json!({"sql": sql}))["query_id"].clone();
    let [_, by_site, by_pay, _, renamed] = [
        "SELECT site FROM db.staff",
        "SELECT site FROM db.staff",
        "SELECT pay FROM db.staff",
        "SELECT id FROM db.staff",
        "SELECT * FROM db.was",
    ]
    .map(ask);
    let id = gateway.get("/v1/datasets/db.was")["id"].as_str().unwrap().to_owned();
    ran(&gateway, "copy", 1, json!(["db.staff"]), json!(["s3://elsewhere/copy"]));

    gateway.call("PATCH /v1/sources/db", json!({"options": {"harvest_every": "1s"}}));
    database.run("ALTER TABLE staff DROP site, ALTER pay TYPE numeric(9, 2), ADD born date; DROP TABLE old; ALTER TABLE was RENAME TO now; CREATE TABLE new (n int)");
    let changes = || gateway.get("/v1/sources/db/changes")["items"].as_array().unwrap().clone();
    eventually("a harvest finds the changes", || changes().len() == 4);
    let of = |table: &str| {
        changes().into_iter().find(|own| own["dataset"] == format!("db.public.{table}")).unwrap()
    };
    let (staff, queries) = (of("staff"), |change: &Value| {
        Value::from_iter(change["breaks"]["queries"].as_array().unwrap().iter().map(|own| own["id"].clone()))
    });
    assert_eq!(
        json!([
            staff["added_columns"],
            staff["dropped_columns"],
            staff["retyped_columns"],
            staff["breaks"]["views"],
            staff["breaks"]["policies"],
            queries(&staff)
        ]),
        json!([["born"], ["site"], [{"column": "pay", "from": "integer", "to": "numeric(9,2)"}], ["nested", "sites"], ["north"], [by_pay, by_site]])
    );
    assert_eq!(
        json!([of("old")["change"], of("old")["breaks"]["views"], of("new")["change"]]),
        json!(["removed", ["olds"], "added"])
    );
    assert_eq!(json!([of("now")["renamed_from"], queries(&of("now"))]), json!(["db.public.was", [renamed]]));
    assert_eq!(gateway.get(&format!("/v1/datasets/{id}"))["name"], "db.public.now");
    assert_eq!(gateway.each("/v1/stale", "input"), json!(["db.public.staff"]));
    assert_has(
        &gateway.log(),
        &["a change of db.public.staff breaks these views and policies: nested, north, sites"],
    );
    assert_has(
        &gateway.cli(&["dataset", "changes", "db.staff"], "").unwrap(),
        &["drops site", "breaks the policies north"],
    );
    let user = gateway.user("u");
    allow(&gateway, "u", &["read"], json!({"source": "db"}));
    user.refused("GET /v1/sources/db/changes", Value::Null).is("forbidden", &["steward"]);
}
