//! The JSON operators, against PostgreSQL's own.

use serde_json::json;
use vlake_tests::{Gateway, Server, as_postgres_prints, assert_has, assert_lacks};

use super::{Sent, check, register};

const DOCUMENTS: &str = r#"CREATE TABLE t (id int, j jsonb);
    INSERT INTO t VALUES (1, '{"a": "x", "n": 1.50, "o": {"b": "it''s", "l": [1, "2", {"c": null}]}, "l": ["p", "q"]}'),
      (2, '{"a": "X", "n": 12345678901234567890123, "o": {"b": "\u00e9\n"}, "l": []}'), (3, '{"a": null, "l": [["p"], 3]}'),
      (4, '["p", 1, {"a": "x"}]'), (5, '{}'), (6, NULL), (7, '{"a": {"a": "x"}, "n": -0, "": 100}')"#;

#[test]
fn the_operators_give_what_postgresql_gives() {
    let (database, gateway) = (Server::Postgres.database(DOCUMENTS), Gateway::start());
    register(&gateway, "db", &database.url);
    let agree = |sql: &str| {
        let answers = ["off_db", "db"]
            .map(|source| gateway.call("POST /v1/query", json!({"sql": sql, "source": source})));
        for answer in &answers {
            assert_eq!(as_postgres_prints(&answer["rows"]), database.sorted_rows(sql), "{sql}");
        }
        Sent::by(&gateway, &answers[1]).text()
    };
    for value in [
        "j -> 'a'",
        "j ->> 'a'",
        "j ->> 'n'",
        "j -> 'o' ->> 'b'",
        "j -> 'o' -> 'l' -> 2 -> 'c'",
        "j -> 'o' -> 'l' -> 2 ->> 'c'",
        "j -> 'l' ->> -1",
        "j ->> 0",
        "j ->> id",
        "j ->> ''",
        "j ->> 'a' || '!'",
        "j -> 'o'",
        "j ->> 'a' IS NULL",
        "j -> 'l' @> '\"p\"'",
    ] {
        agree(&format!("SELECT id, {value} FROM t"));
    }
    for test in [
        "j ->> 'a' = 'x'",
        "'x' <> j ->> 'a'",
        "j -> 'o' ->> 'b' IN ('it''s', 'y', 'z', 'w')",
        "NOT j ->> 'n' = '1.50'",
        r#"j @> '{"n": 1.5}'"#,
        r#"j @> '{"o": {"l": [{}, 1]}}'"#,
        r#"j @> '{"l": ["p"]}'"#,
        r#"j @> '"p"'"#,
        "j @> '{}'",
        "j @> '[]'",
        r#"j @> '{"n": 12345678901234567890124}'"#,
        r#"j @> '{"n": 0.0}'"#,
        r#"'{"a": null}'::jsonb <@ j"#,
        r#"NOT j @> '{"l": "p"}'"#,
    ] {
        assert_has(&agree(&format!("SELECT id FROM t WHERE {test}")), &["WHERE"]);
    }
    for test in [
        r#"j @> '{"": 1e2}'"#,
        r#"j @> '{"o": {"b": "\u00e9\n"}}'"#,
        "j ->> 0 = 'p'",
        "(j ->> 'n')::float8 > 1",
    ] {
        assert_lacks(&agree(&format!("SELECT id FROM t WHERE {test}")), &["WHERE"]);
    }
    agree("SELECT id, jsonb_array_elements(j -> 'l') FROM t");
    agree(
        "SELECT e, count(*) FROM (SELECT jsonb_array_elements_text(j -> 'o' -> 'l') AS e FROM t) x GROUP BY e",
    );
}

#[test]
fn they_work_on_any_sources_json() {
    let gateway = Gateway::start();
    let row = r#"{"a": {"b c": [5, "x"]}}"#;
    let database =
        Server::MySql.database(&format!("CREATE TABLE t (j json); INSERT INTO t VALUES ('{row}')"));
    register(&gateway, "my", &database.url);
    gateway.write("lake/t.jsonl", format!("{{\"j\": {row}}}\n"));
    register(&gateway, "f", &format!("file://{}", gateway.file("lake").display()));
    for source in ["my", "f"] {
        let sql = format!(
            r#"SELECT j -> 'a' -> 'b c' ->> 1, j->>'$.a."b c"[0]' FROM @{source}.t WHERE j @> '{{"a": {{}}}}'"#
        );
        check(&gateway, &sql, json!([["x", "5"]]));
    }
    gateway.fails("SELECT j ->> '$.a[*]' FROM my.t").is("invalid_sql", &["$.a[*]"]);
    gateway.fails("SELECT 1 -> 'a'").is("invalid_sql", &["JSON is text"]);
    gateway.fails("SELECT '{a' ->> 'a'").is("query_failed", &["not JSON"]);
    gateway.fails("SELECT json_array_elements(j) FROM my.t").is("query_failed", &["not an array"]);
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    gateway.fails(&format!("SELECT '{deep}' @> '{deep}'")).is("query_failed", &["128 levels"]);
    assert_eq!(gateway.rows("SELECT [1, 2] @> [2]"), json!([[true]]));
}
