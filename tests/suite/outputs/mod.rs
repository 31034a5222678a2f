//! Output sources: writes, who may read what was written, migration, tasks and jobs.

mod jobs;
mod migration;
mod openness;
mod tasks;

use serde_json::{Value, json};
use vlake_tests::{Client, Database, Folder, Gateway, Server, assert_has, eventually};

/// Its first rows come at once.
const ENDLESS: &str = "SELECT value AS n FROM generate_series(1, 100000000000) WHERE value % 50 = 1";

const STAFF: &str = "CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, email TEXT, site TEXT, pay INTEGER);
    INSERT INTO staff VALUES (1, 'Ana', 'ana@a.test', 'north', 10), (2, 'Bo', 'bo@a.test', 'south', 20), (3, '=Cy', NULL, 'north', 30)";

#[track_caller]
fn output(gateway: &Gateway, name: &str, url: &str) {
    assert_eq!(
        gateway.call("POST /v1/sources", json!({"name": name, "url": url, "role": "output"}))["role"],
        "output"
    );
}

/// `hr.staff`, and the folder `out` as an output.
fn with_folder() -> Gateway {
    let gateway = Gateway::start();
    gateway.sqlite_source("hr", STAFF);
    std::fs::create_dir(gateway.file("out")).unwrap();
    output(&gateway, "out", &format!("file://{}", gateway.file("out").display()));
    gateway
}

fn files_of(gateway: &Gateway) -> Vec<String> {
    let mut names = Vec::from_iter(
        gateway.file("out").read_dir().unwrap().map(|own| own.unwrap().file_name().into_string().unwrap()),
    );
    names.sort();
    names
}

fn path_of(run: &Value) -> String {
    format!("/v1/task-runs/{}", run["id"].as_str().unwrap())
}

fn ended(user: &Client, run: &Value) -> Value {
    eventually("the run ends", || user.get(&path_of(run))["state"] != "running");
    user.get(&path_of(run))
}

#[track_caller]
fn succeeded(user: &Client, run: &Value) -> Value {
    let run = ended(user, run);
    assert_eq!(run["state"], "succeeded", "{run}");
    run
}

fn start(user: &Client, sql: &str, into: &str) -> Value {
    user.call("POST /v1/writes", json!({"sql": sql, "into": into, "replace": true}))
}

#[track_caller]
fn write(user: &Client, sql: &str, into: &str) -> Value {
    succeeded(user, &start(user, sql, into))
}

fn allow(gateway: &Gateway, name: &str, to: &str, actions: &[&str], source: &str) {
    gateway
        .policy(name, json!({"effect": "allow", "to": [to], "actions": actions, "on": {"source": source}}));
}

const KINDS: &str = r#"CREATE TABLE kinds (id int PRIMARY KEY, b boolean, s smallint, l bigint, r real, d float8, n numeric(20,4), o numeric,
        "Odd ""t""" text, y bytea, day date, t time, ts timestamp, tz timestamptz, a text[]);
    INSERT INTO kinds VALUES
        (1, true, -32768, 9223372036854775807, 0.1, 0.30000000000000004, -1234.5678, 1.000000000000000000000001,
         E'tab\there\n\\N "q" é', '\x00ff5c', '0001-01-01', '23:59:59.999999', '1969-12-31 23:59:59.999999', '2024-02-29 12:00+02', ARRAY['a,"b\', NULL, 'NULL', '']),
        (2, false, 0, 0, 'NaN', '-Infinity', 0, 0, '', '', '9999-12-31', '00:00', '2024-01-01', '1971-01-01 00:00Z', '{}');
    INSERT INTO kinds (id) VALUES (3)"#;

fn two_databases(setup: &str) -> (Gateway, Database, Database) {
    let (gateway, old, new) =
        (Gateway::start(), Server::Postgres.database(setup), Server::Postgres.database(""));
    gateway.source("shop", &old.url, json!({}));
    output(&gateway, "mart", &new.url);
    (gateway, old, new)
}

#[test]
fn every_type_arrives_in_postgresql_as_it_left_it_also_by_way_of_parquet() {
    let (gateway, old, new) = two_databases(&format!(
        "{KINDS}; CREATE TABLE spans AS SELECT '-1 mon 2 days -00:00:03.000001'::interval AS i"
    ));
    std::fs::create_dir(gateway.file("out")).unwrap();
    output(&gateway, "out", &format!("file://{}", gateway.file("out").display()));
    assert_eq!(write(&gateway, "SELECT * FROM shop.kinds", "mart.direct")["rows"], 3);
    write(&gateway, "SELECT * FROM shop.kinds", "out.kinds");
    write(&gateway, "SELECT * FROM out.kinds", "mart.public.\"Round Trip\"");
    write(&gateway, "SELECT * FROM shop.spans", "mart.spans");
    let all = |table: &str| {
        format!(
            "SELECT id, b, s, l, r, d, n, trim_scale(o), \"Odd \"\"t\"\"\", y, day, t, ts, tz, a FROM {table}"
        )
    };
    for table in ["direct", "\"Round Trip\""] {
        assert_eq!(new.sorted_rows(&all(table)), old.sorted_rows(&all("kinds")), "{table}");
    }
    assert_eq!(new.run("TABLE spans"), old.run("TABLE spans"));

    let failed = ended(
        &gateway,
        &start(&gateway, "SELECT arrow_cast(1, 'Timestamp(Nanosecond, None)') AS t", "mart.fine"),
    );
    assert_has(failed["error"]["detail"].as_str().unwrap(), &["\"t\"", "exactly"]);
    let refused =
        |sql: &str, into: &str| gateway.refused("POST /v1/writes", json!({"sql": sql, "into": into}));
    refused("SELECT named_struct('a', 1) AS s", "mart.t").is("invalid_request", &["\"s\"", "cast it"]);
    refused("SELECT 1", &format!("mart.{}", "n".repeat(64))).is("invalid_request", &["63 bytes"]);
    refused("SELECT 1", "mart.direct").is("conflict", &["there already"]);
    refused("SELECT 1", "shop.t").is("read_only", &["input source"]);
    for name in ["out.\"../up\"", "out._hidden", "out.folder.name", "out", "out.\"a.csv\""] {
        refused("SELECT 1", name).is("invalid_request", &[]);
    }
    gateway.refused("DELETE /v1/datasets/shop.kinds/content", Value::Null).is("read_only", &[]);
    assert_eq!(old.run("SELECT count(*) FROM kinds"), [["3"]]);
}

#[test]
fn a_write_that_fails_or_is_cancelled_leaves_what_was_there() {
    let (mut gateway, new) = (with_folder(), Server::Postgres.database(""));
    output(&gateway, "mart", &new.url);
    let is_untouched = |gateway: &Gateway| {
        eventually("nothing is left", || {
            files_of(gateway) == ["t.parquet"] && new.running("COPY").is_empty()
        });
        assert_eq!(new.run("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"), [["t"]]);
        assert_eq!(
            [gateway.column("SELECT n FROM out.t"), gateway.column("SELECT n FROM mart.t")],
            [json!([7]), json!([7])]
        );
    };
    write(&gateway, "SELECT 7 AS n", "out.t");
    write(&gateway, "SELECT 7 AS n", "mart.t");
    for into in ["out.t", "mart.t", "out.new", "mart.new"] {
        let failed = ended(
            &gateway,
            &start(&gateway, "SELECT 1 / (50000 - value) AS n FROM generate_series(1, 60000)", into),
        );
        assert_eq!([&failed["state"], &failed["error"]["code"]], ["failed", "query_failed"], "{failed}");
        let run = start(&gateway, ENDLESS, into);
        eventually("it tells of its progress", || gateway.get(&path_of(&run))["rows"].as_u64() > Some(0));
        gateway.call(&format!("DELETE {}", path_of(&run)), Value::Null);
        assert_eq!(ended(&gateway, &run)["state"], "cancelled");
        is_untouched(&gateway);
    }
    let run = start(&gateway, ENDLESS, "mart.t");
    eventually("it has begun", || gateway.get(&path_of(&run))["rows"].as_u64() > Some(0));
    gateway.restart();
    assert_eq!(gateway.get(&path_of(&run))["state"], "interrupted");
    is_untouched(&gateway);
    write(&gateway, "SELECT 'new' AS other", "mart.t");
    assert_eq!(new.run("SELECT other FROM t"), [["new"]]);
}

#[test]
fn writing_takes_modify_and_erasing_takes_delete() {
    let gateway = with_folder();
    let (ana, bo) = (gateway.user("ana"), gateway.user("bo"));
    let body = json!({"sql": "SELECT id, name, email FROM hr.staff ORDER BY id", "into": "out.people", "format": "csv", "replace": true});
    allow(&gateway, "hr", "*", &["read"], "hr");
    ana.refused("POST /v1/writes", body.clone()).is("invalid_request", &["no source"]);
    allow(&gateway, "out", "*", &["read"], "out");
    ana.refused("POST /v1/writes", body.clone()).is("forbidden", &["may not write"]);
    allow(&gateway, "writers", "ana", &["modify"], "out");
    let run = succeeded(&ana, &ana.call("POST /v1/writes", body));
    let text = std::fs::read_to_string(gateway.file("out/people.csv")).unwrap();
    assert_eq!(
        text,
        "\"id\",\"name\",\"email\"\n1,\"Ana\",\"ana@a.test\"\n2,\"Bo\",\"bo@a.test\"\n3,\"'=Cy\",\n"
    );
    bo.refused(&format!("GET {}", path_of(&run)), Value::Null).is("not_found", &[]);
    assert_eq!(bo.each("/v1/task-runs", "id"), json!([]));
    assert_eq!(ana.get(&format!("/v1/queries/{}", run["query_id"].as_str().unwrap()))["protocol"], "task");

    let lineage = bo.get("/v1/datasets/out.people/lineage");
    assert_has(&lineage.to_string(), &["hr.main.staff", run["activity_id"].as_str().unwrap()]);
    assert_eq!(lineage["columns"].as_array().unwrap().len(), 3);

    gateway.write("out/theirs.parquet", "");
    let taken = ended(&ana, &start(&ana, "SELECT 1", "out.theirs"));
    assert_has(taken["error"]["detail"].as_str().unwrap(), &["has a file of this name"]);
    ana.refused("DELETE /v1/datasets/out.people/content", Value::Null).is("forbidden", &[]);
    allow(&gateway, "erasers", "ana", &["delete"], "out");
    ana.call("DELETE /v1/datasets/out.people/content", Value::Null);
    assert_eq!(files_of(&gateway), ["theirs.parquet"]);
    gateway.fails("SELECT * FROM out.people").is("not_found", &[]);
    let wrong = json!({"name": "s", "url": format!("sqlite://{}", gateway.file("hr.db").display()), "role": "output"});
    gateway.refused("POST /v1/sources", wrong).is("invalid_request", &["cannot be an output"]);
}

#[test]
fn object_stores_and_hdfs_are_written_replaced_and_erased() {
    let gateway = with_folder();
    for variable in ["VLAKE_LAB_S3", "VLAKE_LAB_AZURE", "VLAKE_LAB_HDFS"] {
        let (folder, name) = (Folder::new(variable, &[("keep.txt", b"x".into())]), variable.to_lowercase());
        output(&gateway, &name, folder.url.as_str());
        let table = format!("{name}.t");
        write(&gateway, "SELECT id FROM hr.staff WHERE false", &table);
        assert_eq!(gateway.column(&format!("SELECT count(id) FROM {table}")), json!([0]));
        assert_has(
            &gateway.cli(&["write", "SELECT pay FROM hr.staff", "--into", &table, "--replace"], "").unwrap(),
            &["wrote 3 rows"],
        );
        assert_has(
            &gateway
                .cli(&["write", "SELECT 1 / (pay - 20) FROM hr.staff", "--into", &table, "--replace"], "")
                .unwrap_err(),
            &["zero"],
        );
        assert_eq!(gateway.column(&format!("SELECT sum(pay) FROM {table}")), json!([60]));
        gateway.cli(&["dataset", "erase", &table], "").unwrap();
        assert_eq!(gateway.harvest(&name)["datasets"], 1);
    }
}

#[test]
fn a_written_csv_file_reads_back_with_every_row() {
    let gateway = with_folder();
    for (rows, names) in [
        ("('Shell', 10), ('BP', 20), ('Total', 30)", "firm, stations"),
        ("('a', 1), (NULL, NULL), ('', 2), (NULL, NULL), ('Source: a note.', NULL), (NULL, NULL)", "k, n"),
        ("(1, 2), (3, 4)", "\"2023\", \"2024\""),
        ("('a;b', 'c|d'), ('e;f', 'C:\\')", "x, y"),
    ] {
        let sql = format!("SELECT * FROM (VALUES {rows}) t({names})");
        let run = gateway
            .call("POST /v1/writes", json!({"sql": sql, "into": "out.t", "format": "csv", "replace": true}));
        assert_eq!(succeeded(&gateway, &run)["warnings"], json!([]));
        assert_eq!(gateway.rows(&format!("SELECT {names} FROM out.t")), gateway.rows(&sql));
    }
    gateway
        .refused("POST /v1/writes", json!({"sql": "SELECT 1", "into": "out.\"T\""}))
        .is("conflict", &["another case"]);
}

#[test]
fn a_write_whose_harvest_is_cut_short_is_finished_at_the_next_start() {
    let (mut gateway, _old, new) = two_databases("CREATE TABLE t AS SELECT 1 AS n");
    let relay = vlake_tests::Relay::new(&new.url);
    gateway.call("PATCH /v1/sources/mart", json!({"url": relay.url, "options": {"tls_mode": "disable"}}));
    // Enough for the write's own answers, and too little for those of a harvest.
    new.run(&String::from_iter(
        (0..300).map(|at| format!("CREATE TABLE other_{at} (a_long_name_for_a_column int);")),
    ));
    relay.cut_after(8000);
    let run = ended(&gateway, &start(&gateway, "SELECT n * 2 AS twice FROM shop.t", "mart.copy"));
    assert_has(run["error"]["detail"].as_str().unwrap(), &["was written"]);
    gateway.kill();
    relay.mend();
    gateway.restart();
    eventually("the table has its lineage", || {
        let lineage = gateway.try_call("GET /v1/datasets/mart.copy/lineage?direction=up", Value::Null);
        lineage.is_ok_and(|own| own["columns"][0]["to_column"] == "twice")
    });
    assert_eq!(gateway.column("SELECT twice FROM mart.copy"), json!([2]));
}
