//! Standard SQL at the engine's weak spots: the answer is PostgreSQL's own, or the statement is refused.

use serde_json::json;
use vlake_tests::{Cluster, Database, Gateway, Server, as_postgres_prints};

const TABLES: &str = "
    CREATE TABLE t (id int, g text, n int, p numeric(12, 2), d date, ts timestamp, iv interval);
    INSERT INTO t VALUES (1, 'a', 1, 19.99, '2024-01-31', '2024-01-31 23:30', '40 days'), (2, 'a', 2, 0.10, '2024-02-29', '2024-03-10 07:30', '1 mon'),
      (3, 'b', NULL, 2.50, '2023-12-31', '2024-02-01 05:00', '25 hours'), (4, 'b', 2, -2.55, NULL, NULL, NULL),
      (5, NULL, 5, NULL, '2024-12-30', '2024-12-30', '29 days'), (6, 'A', 7, 100, '2021-01-03', '1969-12-31 23:59', '1 day');
    CREATE TABLE u (k int, tid int, n int); INSERT INTO u VALUES (1, 1, 1), (2, 1, NULL), (3, 2, 2), (4, NULL, 9), (5, 4, 2);
    CREATE TABLE w (n int, note text); INSERT INTO w VALUES (9, 'nine'), (11, 'eleven'); CREATE TABLE one AS SELECT 1 AS \"Id\"";

const CONDITIONS: &[&str] = &[
    "n NOT IN (SELECT n FROM u)",
    "n NOT IN (SELECT n FROM u WHERE n > 1)",
    "id = 1 OR n NOT IN (SELECT n FROM u)",
    "id = 1 OR n IN (SELECT n FROM u)",
    "NOT (id > 1 AND n IN (SELECT n FROM t WHERE n > 2))",
    "id = 1 OR n NOT IN (SELECT DISTINCT n FROM t WHERE n > 2)",
    "id = 1 OR n NOT IN (SELECT max(n) FROM u GROUP BY tid UNION SELECT 5)",
    "id = 1 OR n NOT IN (SELECT n FROM t WHERE id > 3)",
    "3 NOT IN (SELECT n FROM u)",
    "n + 1 NOT IN (SELECT n FROM w)",
    "n NOT IN (SELECT n FROM u WHERE u.k > t.id + 1)",
    "n NOT IN (SELECT n FROM u WHERE u.tid = t.id)",
    "(n IN (SELECT n FROM u)) IS NULL",
    "(SELECT count(*) FROM u WHERE u.tid = t.id) = 0",
    "n IN (1, 2) AND n NOT IN (2, NULL)",
    "g IN ('a', 'b') AND g NOT IN ('b', CAST(NULL AS text))",
    "NOT (n IN (1, 2) AND n IN (3, 4))",
    "NOT ((n = 1 OR n = 2) AND (n = 3 OR n = 4))",
    "n NOT IN (1, 2, 5, 6) OR n NOT IN (3, 4, 7, 8)",
    "(g, n) IN (('b', NULL), ('a', 1))",
    "(g, n) NOT IN (('b', 2), ('a', 1))",
    "(g, n) IS NOT NULL OR (ts, d) IS NULL",
    "ts - TIMESTAMP '2024-01-30 23:30' NOT IN (INTERVAL '1 day')",
    "CASE iv WHEN INTERVAL '24 hours' THEN true END",
    "(g, n) <> ('b', 2)",
    "(n, id) <= (2, 2)",
    "CAST(p AS decimal(10, 0)) = 20",
    "CAST(ts AS date) = DATE '2024-01-31'",
    "n IS DISTINCT FROM 1 AND id < 4",
    "id > 2 AND NOT n IS NOT DISTINCT FROM 1 + 1 OR id = 1",
    "ts = '2024-02-01 05:00' OR ts > TIMESTAMP '2024-12-01 05:00'",
    "iv > INTERVAL '1 month'",
    "iv BETWEEN INTERVAL '24 hours' AND '30 days'",
    "ts - TIMESTAMP '2024-01-31 00:00' > INTERVAL '1 day'",
    "d + INTERVAL '23 hours 45 minutes' > ts",
    "d = '2024-01-31 00:00:00+02' OR ts = '2024-02-01 05:00+02'",
    "d = DATE '2024-01-31 00:00:00+02' OR ts = '2024-02-01 05:00:00-03'::timestamp",
    "ts::text LIKE '2024-02-01 05%'",
    "(n > 1) = 't'",
    "decode('00ff', 'hex') = '\\x00ff'",
    "g = 'a' COLLATE \"C\"",
    "n = ANY ('{2,5}') OR g = ANY ('{A,NULL}'::text[]) OR id = ANY ('{}')",
    "NOT (n = ANY (ARRAY[2, NULL])) OR id = 3",
    "n <> ALL ('{}'::int[]) AND p = ANY (ARRAY[2.5, 19.99]) AND id <> ALL (ARRAY[1, 2])",
    "'A0EEBC999C0B4EF8BB6D6BB9BD380A11'::uuid = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
    "('A0EEBC999C0B4EF8BB6D6BB9BD380A1' || n)::uuid = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12'",
    "(16777216 + id)::float = 16777217",
    "1e-12::numeric > 0 AND '1.5E-11'::numeric = 0.000000000015",
    "ts = to_timestamp('2024-02-01 05', 'YYYY-MM-DD HH24') OR d < to_date('2024-02', 'YYYY-MM')",
    "mod(n + 3, 2) = 1 AND sign(p) = 1 AND date(ts) < localtimestamp",
];

const QUERIES: &[&str] = &[
    "SELECT n FROM t FULL JOIN u USING (n)",
    "SELECT n, count(*) FROM t RIGHT JOIN u USING (n) WHERE n > 1 GROUP BY n ORDER BY n",
    "SELECT * FROM u NATURAL FULL JOIN w",
    "SELECT * FROM one, u LEFT JOIN (SELECT id, n FROM t) t USING (n) FULL JOIN w USING (n) WHERE n > 1",
    "SELECT n, count(note) FROM u FULL JOIN w USING (n) GROUP BY n HAVING n > 2 ORDER BY n",
    "SELECT * FROM (SELECT n FROM t) JOIN (VALUES (2), (5)) v (n) USING (n)",
    "SELECT n, u.n, w.n FROM u FULL JOIN w USING (n)",
    "SELECT t.n, u.n FROM t JOIN u ON t.id = u.tid UNION ALL SELECT id, n FROM t",
    "SELECT u.n, w.n FROM u JOIN w USING (n)",
    "SELECT id, generate_series(1, n)::text FROM t",
    "SELECT g, pg_catalog.count(*) FROM generate_series(1, 3) g GROUP BY g",
    "SELECT id AS x, n AS x FROM t",
    "SELECT ts::text, count(*) FROM t GROUP BY ts::text",
    "SELECT id FROM t ORDER BY id OFFSET 1 FETCH FIRST 2 ROWS ONLY",
    "SELECT id, n IN (1, 2) AND n IN (3, 4), CAST(p AS decimal(10, 0)) = 20 FROM t",
    "SELECT n IN (1, 2), count(*) FROM t GROUP BY n IN (1, 2) ORDER BY n IN (1, 2)",
    "SELECT ts::date, count(DISTINCT ts), count(DISTINCT ts::date) FROM t GROUP BY ts::date",
    "SELECT d - INTERVAL '1 hour', (ts AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo')::timestamp FROM t",
];

fn lake() -> (Database, Gateway) {
    let gateway = Gateway::start();
    (registered(&gateway), gateway)
}

fn registered(gateway: &Gateway) -> Database {
    let database = Server::Postgres.database(TABLES);
    gateway.source("pushed", &database.url, json!({}));
    gateway.source("local", &database.url, json!({"pushdown": false}));
    database
}

#[test]
fn these_give_postgresqls_own_answers() {
    answers_as_postgresql(&Gateway::start(), &["pushed", "local"], 1);
}

#[test]
fn so_they_do_on_workers() {
    let cluster = Cluster::of(2);
    let step = if cfg!(feature = "full") { 1 } else { 3 };
    assert!(cluster.counting(|| answers_as_postgresql(&cluster, &["local"], step)).1 > 50);
}

/// Of the queries, it takes one in each `step`.
fn answers_as_postgresql(gateway: &Gateway, sources: &[&str], step: usize) {
    let database = registered(gateway);
    let conditions = CONDITIONS.iter().map(|condition| format!("SELECT id FROM t WHERE {condition}"));
    let mut faults = Vec::new();
    for sql in conditions.chain(QUERIES.iter().map(ToString::to_string)).step_by(step) {
        let expected = database.sorted_rows(&sql);
        for source in sources {
            let found = gateway
                .try_call("POST /v1/query", json!({"sql": sql, "source": source}))
                .map(|answer| as_postgres_prints(&answer["rows"]));
            faults.extend(
                (found.as_ref() != Ok(&expected))
                    .then(|| format!("{source}: {sql}\n  gave {found:?}\n  not {expected:?}\n")),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.concat());
    for join in ["NATURAL JOIN pushed.t", "JOIN pushed.t USING (id)"] {
        assert_eq!(gateway.rows(&format!("SELECT id, g FROM pushed.one {join}")), json!([[1, "a"]]));
    }
}

#[test]
fn a_row_filter_with_a_missing_attribute_shows_nothing() {
    let (_database, gateway) = lake();
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"store": "default"}}));
    let rows = "g IN ('a', 'b') AND g NOT IN ('b', user_attribute('missing'))";
    gateway.policy(
        "some",
        json!({"effect": "filter", "to": ["*"], "on": {"dataset": "pushed.t"}, "rows": rows}),
    );
    assert_eq!(gateway.user("user").rows("SELECT id FROM pushed.t"), json!([]));
}

#[test]
fn these_are_refused_rather_than_answered_wrongly() {
    let (_database, gateway) = lake();
    let cases = [
        ("SELECT 1 FROM t WHERE EXISTS (SELECT count(*) FROM u WHERE u.tid = t.id)", "aggregate"),
        ("SELECT 1 FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.tid = t.id LIMIT 1 OFFSET 1)", "OFFSET"),
        ("SELECT (SELECT k FROM u WHERE u.tid < t.id ORDER BY k LIMIT 1) FROM t", "subquery"),
        ("SELECT n FROM u EXCEPT ALL SELECT 2", "EXCEPT ALL"),
        ("SELECT 1 FROM t WHERE g SIMILAR TO '(a|b)%'", "LIKE"),
        ("SELECT to_char(d, 'YYYY-Q') FROM t", "%Y"),
        ("SELECT 2 ^ 3", "power"),
        ("SELECT g FROM t ORDER BY g COLLATE \"de_DE\"", "collation"),
        ("SELECT 1_000", "underscores"),
        ("SELECT id AS x, n AS x FROM t ORDER BY x", "ambiguous"),
    ];
    for (sql, word) in cases {
        gateway.refused("POST /v1/query", json!({"sql": sql, "source": "pushed"})).is("invalid_sql", &[word]);
    }
}

#[test]
fn a_value_that_a_conversion_does_not_fit_is_never_guessed() {
    let gateway = Gateway::start();
    let dates = "SELECT to_date(column1, '%Y-%m', 'DD.MM.YYYY') FROM (VALUES ('2024-02'), ('31.01.2025'))";
    assert_eq!(gateway.rows(dates), json!([["2024-02-01"], ["2025-01-31"]]));
    assert_eq!(gateway.rows("SELECT TRY_CAST(column1 AS uuid) FROM (VALUES ('x'))"), json!([[null]]));
    let strict = json!({"sql": "SELECT column1::uuid FROM (VALUES ('x'), ('y'))"});
    gateway.refused("POST /v1/query", strict).is("query_failed", &["'x' is not a UUID"]);
}
