//! SQLite, whose columns may hold anything.

use serde_json::json;
use vlake_tests::{Gateway, assert_has};

use crate::pushdown::{agree_on_generated_filters, mixed_rows};

#[test]
fn declared_types_are_kept_and_strays_are_refused() {
    let gateway = Gateway::start();
    let database = gateway.sqlite_source(
        "db",
        "CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT, r REAL, d DECIMAL(8, 2), b BOOLEAN, day DATE, at DATETIME, raw BLOB, anything);
         INSERT INTO t VALUES (9007199254740993, 'é', 0.1, 18.5, 1, '2020-02-29', '2020-02-29 12:00:00.25', x'00ff', 7);
         CREATE VIEW totals AS SELECT count(*) AS n, sum(r) AS r FROM t;
         CREATE TABLE stray (n INTEGER); INSERT INTO stray VALUES (1), ('many')",
    );
    let row = json!([
        9007199254740993_u64,
        "é",
        0.1,
        "18.50",
        true,
        "2020-02-29",
        "2020-02-29T12:00:00.250",
        "00ff",
        7
    ]);
    assert_eq!(gateway.rows("SELECT * FROM db.t"), json!([row]));
    assert_eq!(gateway.rows("SELECT n + 1, r FROM db.main.totals"), json!([[2, 0.1]]));
    gateway.fails("SELECT count(*) FROM db.stray WHERE n > 5").is("inexact_value", &["\"n\"", "many"]);
    gateway.call("PATCH /v1/sources/db", json!({"options": {"text_columns": "stray.n"}}));
    assert_eq!(gateway.column("SELECT n FROM db.stray ORDER BY n"), json!(["1", "many"]));

    database.execute_batch("ALTER TABLE t DROP COLUMN s").unwrap();
    gateway.fails("SELECT s FROM db.t").is("schema_changed", &["\"s\""]);
}

#[test]
fn keys_are_harvested_and_a_broken_view_is_a_warning() {
    let gateway = Gateway::start();
    gateway.sqlite_source(
        "db",
        "CREATE TABLE Bin (aisle INT, slot INT, PRIMARY KEY (slot, aisle)); CREATE TABLE box (s INT, a INT, FOREIGN KEY (s, a) REFERENCES BIN);
         CREATE TABLE gone (n INT); CREATE VIEW broken AS SELECT n FROM gone; DROP TABLE gone",
    );
    let key = json!([{"columns": ["s", "a"], "references": "db.main.Bin", "referenced_columns": ["slot", "aisle"]}]);
    assert_eq!(gateway.get("/v1/datasets/db.box")["foreign_keys"], key);
    assert_has(&gateway.get("/v1/sources/db")["warnings"].to_string(), &["main.broken", "no such table"]);
}

#[test]
fn only_a_database_under_an_allowed_folder_is_opened() {
    let gateway = Gateway::start();
    let add = |path: std::path::PathBuf| {
        gateway
            .refused("POST /v1/sources", json!({"name": "db", "url": format!("sqlite://{}", path.display())}))
    };
    gateway.write("notes.db", "this is no database, though it is named like one");
    add(gateway.file("notes.db")).is("invalid_request", &["not a database"]);
    add(gateway.file("missing.db")).is("invalid_request", &["missing.db"]);
    assert!(!gateway.file("missing.db").exists());
    add(gateway.file("../log")).is("invalid_request", &["--allow-files"]);
}

#[test]
fn sqlite_agrees_on_generated_filters() {
    let gateway = Gateway::start();
    let table = "CREATE TABLE t (id INT, s TEXT COLLATE NOCASE, c CHAR(9) COLLATE RTRIM, k TEXT, i INT, d DECIMAL(6, 2), f REAL, day DATE, at DATETIME)";
    gateway.sqlite_source("pushed", &format!("{table}; {}", mixed_rows()));
    gateway.source(
        "local",
        &format!("sqlite://{}", gateway.file("pushed.db").display()),
        json!({"pushdown": false}),
    );
    agree_on_generated_filters(&gateway);
}
