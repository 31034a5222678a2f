//! The settings that keep a query from harming a source, or the gateway's other queries.

use serde_json::{Value, json};
use vlake_tests::{Gateway, Server, eventually};

fn set(gateway: &Gateway, options: Value) {
    gateway.call("PATCH /v1/sources/db", json!({"options": options}));
}

#[test]
fn a_query_takes_no_more_rows_or_bytes_than_its_source_allows() {
    let (database, gateway) = (Server::Postgres.database(""), Gateway::start());
    database.numbers(1000, ", repeat('x', 100) AS padding");
    gateway.source("db", &database.url, json!({"max_rows": 100, "max_bytes": "5kB"}));
    gateway
        .fails("SELECT n FROM db.numbers")
        .is("source_protected", &["at most 100 rows (max_rows)", "filter"]);
    let twice = "SELECT count(abs(n)) FROM (SELECT n FROM db.numbers WHERE n <= 60 UNION ALL SELECT n FROM db.numbers WHERE n > 940)";
    gateway.fails(twice).is("source_protected", &["max_rows"]);
    gateway
        .fails("SELECT padding FROM db.numbers LIMIT 99")
        .is("source_protected", &["5120 bytes (max_bytes)"]);
    assert_eq!(gateway.rows("SELECT sum(abs(n)) FROM db.numbers WHERE n <= 100"), json!([[5050]]));
    assert_eq!(gateway.rows("SELECT sum(n) FROM db.numbers"), json!([[500_500]]));
    let bad = gateway.refused("PATCH /v1/sources/db", json!({"options": {"max_bytes": "a lot"}}));
    bad.is("invalid_request", &["max_bytes", "500MB"]);

    // Rows that a filter hides here do not count, or the limit would tell of them.
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "db"}}));
    gateway.policy(
        "rows",
        json!({"effect": "filter", "to": ["*"], "on": {"dataset": "db.numbers"}, "rows": "n % 500 = 0"}),
    );
    assert_eq!(gateway.user("analyst").column("SELECT n FROM db.numbers ORDER BY n"), json!([500, 1000]));
}

#[test]
fn a_read_past_the_statement_timeout_stops_at_the_source() {
    for (server, sleep) in
        [(Server::Postgres, "1 AS n FROM pg_sleep(120)"), (Server::MySql, "SLEEP(120) AS n")]
    {
        let (database, gateway) =
            (server.database(&format!("CREATE VIEW slow AS SELECT {sleep}")), Gateway::start());
        gateway.source("db", &database.url, json!({"statement_timeout": "1s"}));
        gateway.fails("SELECT n FROM db.slow").is("source_protected", &["1s (statement_timeout)", "slow"]);
        eventually("the statement has stopped", || database.running("slow").is_empty());
    }
}

#[test]
fn a_table_that_requires_a_key_is_never_scanned() {
    for server in [Server::Postgres, Server::MySql] {
        let (database, gateway) =
            (server.database("CREATE TABLE few (k int); INSERT INTO few VALUES (3), (4)"), Gateway::start());
        database.numbers(5000, ", n * 2 AS twice, n * 3 AS thrice");
        database.run("CREATE INDEX by_twice ON numbers (twice)");
        database.run("CREATE VIEW seen AS SELECT n FROM numbers");
        gateway.source("db", &database.url, json!({"require_key": "num*"}));
        gateway.fails("SELECT n FROM db.seen").is("source_protected", &["require_key"]);
        for rest in [
            "",
            "WHERE n > 0",
            "WHERE thrice = 3",
            "WHERE n = 1 OR thrice = 6",
            "LIMIT 1",
            "LEFT JOIN db.few ON k = n",
            "JOIN db.few ON k = thrice",
        ] {
            for sql in ["SELECT n FROM", "SELECT count(*) FROM", "EXPLAIN SELECT n FROM"] {
                let refused = gateway.fails(&format!("{sql} db.numbers {rest}"));
                refused.is(
                    "source_protected",
                    &["numbers may only be read by key (require_key)", "values of n, or of twice"],
                );
            }
        }
        for rest in [
            "WHERE n IN (3, 4)",
            "WHERE n = 3.0 OR n = 4.0",
            "WHERE twice = 6 OR twice = 8",
            "JOIN db.few ON k = n",
            "WHERE n IN (SELECT k FROM db.few)",
        ] {
            assert_eq!(
                gateway.column(&format!("SELECT n FROM db.numbers {rest} ORDER BY n")),
                json!([3, 4]),
                "{rest}"
            );
        }
        let join =
            |last| format!("SELECT count(*) FROM db.numbers JOIN generate_series(1, {last}) s(k) ON n = k");
        assert_eq!(gateway.rows(&join(4000)), json!([[4000]]));
        gateway.fails(&join(300_000)).is("source_protected", &["too many keys", "other side"]);

        gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "db"}}));
        gateway.policy(
            "hide",
            json!({"effect": "deny", "to": ["*"], "on": {"dataset": "db.numbers"}, "columns": ["twice"]}),
        );
        let refused = gateway.user("analyst").fails("SELECT n FROM db.numbers");
        vlake_tests::assert_lacks(&refused.is("source_protected", &["values of n,"]).detail, &["twice"]);
        set(&gateway, json!({"require_key": null}));
        assert_eq!(gateway.rows("SELECT count(*) FROM db.numbers"), json!([[5000]]));
    }
}

#[test]
fn past_its_own_memory_a_query_spills_or_fails_alone() {
    let gateway = Gateway::with(&["--memory-limit", "2GB", "--query-memory-limit", "48MB"]);
    let series = "generate_series(1, 6000000)";
    let join = format!("SELECT count(*) FROM {series} a(k) JOIN {series} b(k) ON a.k * 1000 = b.k * 1000");
    gateway.fails(&join).is("out_of_memory", &["one query", "--query-memory-limit"]);
    let sort = format!("SELECT max(r) FROM (SELECT row_number() OVER (ORDER BY -k) AS r FROM {series} s(k))");
    let group = format!("SELECT count(*) FROM (SELECT DISTINCT -k FROM {series} s(k))");
    for sql in [sort, group] {
        assert_eq!(gateway.rows(&sql), json!([[6_000_000]]));
    }
    let small = Gateway::with(&["--query-memory-limit", "4MB"]);
    assert_eq!(small.column("SELECT k FROM generate_series(1, 3) s(k) ORDER BY -k"), json!([3, 2, 1]));
}

#[test]
fn what_a_scan_gave_tells_nothing_of_hidden_rows() {
    let gateway = Gateway::start();
    gateway.write("t/k=a/part.csv", "id\n1\n");
    gateway.write("t/k=b/part.csv", "id\n2\n");
    gateway.file_source(json!({}));
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "f"}}));
    gateway
        .policy("rows", json!({"effect": "filter", "to": ["*"], "on": {"dataset": "f.t"}, "rows": "id = 1"}));
    let user = gateway.user("analyst");
    for folder in ["b", "c"] {
        let plan = user.explain(&format!("ANALYZE SELECT k FROM f.t WHERE k = '{folder}'"));
        vlake_tests::assert_has(&plan, &["It gave 0 rows and 0 bytes"]);
    }
}
