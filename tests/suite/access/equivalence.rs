//! A user's answer is an administrator's on a copy of the data that PostgreSQL itself has filtered and masked.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};
use vlake_tests::{Cluster, Gateway, Server, seeded};

const DATA: &str = "SELECT setseed(0.25);
    CREATE TABLE t AS SELECT n AS id, nullif((random() * 6)::int, 6) AS a, nullif((random() * 4)::int - 1, 3) AS b,
      (ARRAY['north', 'south', '12345', 'x', '', NULL])[1 + (random() * 5)::int] AS s, (random() * 9)::int AS secret
    FROM generate_series(1, 60) n;
    CREATE VIEW v AS SELECT secret, s, b, a, id FROM t; CREATE SCHEMA copy";
const FILTERS: [&str; 5] =
    ["a < 4", "s <> 'south' OR s IS NULL", "secret % 2 = 0", "b IN (0, 1) OR a = 5", "length(s) > 1"];
/// Each column's masks, as a policy and as PostgreSQL write them.
const MASKS: [(&str, &[(&str, &str)]); 3] = [
    ("a", &[("null", "NULL::int"), ("$value / 2", "a / 2"), ("secret - a", "secret - a")]),
    (
        "b",
        &[("0", "0"), ("CASE WHEN a > 2 THEN b END", "CASE WHEN a > 2 THEN b END"), ("last4", "NULL::int")],
    ),
    (
        "s",
        &[
            ("last4", "'****' || CASE WHEN length(s) > 4 THEN right(s, 4) WHEN s IS NOT NULL THEN '' END"),
            ("upper($value)", "upper(s)"),
        ],
    ),
];
const QUERIES: [&str; 12] = [
    "SELECT * FROM @ x WHERE # ORDER BY id",
    "SELECT count(*), sum(a), min(s), count(DISTINCT b) FROM @ x WHERE #",
    "SELECT s, count(*), max(b) FROM @ x WHERE # GROUP BY s HAVING count(*) > 1 ORDER BY s",
    "SELECT id FROM @ x WHERE # ORDER BY a, s, id LIMIT 4",
    "SELECT x.id, y.n FROM @ x JOIN (SELECT a AS k, count(*) AS n FROM @ GROUP BY a) y ON y.k = x.b WHERE # ORDER BY 1, 2",
    "SELECT x.id, y.other FROM @ x LEFT JOIN (SELECT id AS other, a AS k FROM @ WHERE id < 9) y ON y.k = x.a WHERE # ORDER BY 1, 2",
    "SELECT id FROM @ x WHERE # AND a IN (SELECT b FROM @) ORDER BY id",
    "SELECT id FROM @ x WHERE # AND NOT EXISTS (SELECT 1 FROM @ y WHERE y.id = x.id + 1) ORDER BY id",
    "SELECT id, rank() OVER (PARTITION BY b ORDER BY a), (SELECT max(a) FROM @) FROM @ x WHERE # ORDER BY id",
    "SELECT a FROM @ x WHERE # UNION SELECT b FROM @ ORDER BY 1",
    "SELECT DISTINCT s FROM @ x WHERE # ORDER BY 1",
    "WITH c AS (SELECT * FROM @ x WHERE #) SELECT count(*) FROM c p, c q WHERE p.s = q.s",
];
const TESTS: [&str; 10] = [
    "true",
    "a = 2",
    "a IS NULL",
    "b > 0",
    "s = 'north'",
    "s LIKE '%2345'",
    "id IN (1, 2, 3, 5, 8, 13)",
    "a + b < 3",
    "NOT s >= 'S'",
    "id > 30",
];

#[test]
fn a_users_answer_is_the_administrators_on_a_filtered_and_masked_copy() {
    is_as_on_a_copy(&Gateway::start(), 15);
}

#[test]
fn so_it_is_on_workers() {
    let cluster = Cluster::of(2);
    assert!(cluster.counting(|| is_as_on_a_copy(&cluster, 3)).1 > 200);
}

fn is_as_on_a_copy(gateway: &Gateway, cases: u32) {
    let database = Server::Postgres.database(DATA);
    gateway.source("db", &database.url, json!({}));
    gateway.source("local", &database.url, json!({"pushdown": false}));
    gateway.view("own", "SELECT * FROM db.t");
    let user = gateway.user("analyst");

    let masks = MASKS.map(|(_, masks)| prop::option::of(select(masks)));
    let query = (select(&QUERIES[..]), select(&TESTS[..]), select(&["AND", "OR"][..]), select(&TESTS[..]));
    let queries = prop::collection::vec((query, select(&["db.t", "local.t", "db.v", "views.own"][..])), 10);
    let outcome = seeded(cases).run(&(subsequence(&FILTERS[..], 0..3), masks, queries), |(filters, masks, queries)| {
        let mut policies = vec![json!({"name": "read", "effect": "allow", "to": ["*"], "on": {"store": "default"}})];
        let on_tag = |name: String, effect, tag, (key, sql): (&str, &str)| json!({"name": name, "effect": effect, "to": ["*"], "on": {"tag": tag}, key: sql});
        policies.push(json!({"name": "deny", "effect": "deny", "to": ["*"], "on": {"tag": "secret"}}));
        policies.extend(filters.iter().zip(0..).map(|(sql, at)| on_tag(format!("f{at}"), "filter", "whole", ("rows", sql))));
        let mut columns = vec!["id".to_owned()];
        for ((column, _), mask) in MASKS.iter().zip(masks) {
            policies.extend(mask.map(|(own, _)| on_tag(format!("m{column}"), "mask", column, ("mask", own))));
            columns.push(format!("{} AS {column}", mask.map_or(*column, |(_, theirs)| theirs)));
        }
        let tags = ["a", "b", "s", "secret"];
        let labelled = |name| json!({"name": name, "tags": ["whole"], "column_tags": Value::from_iter(tags.map(|tag| (tag, [tag])))});
        let tags: Value = tags.iter().chain(&["whole"]).map(|name| json!({"name": name})).collect();
        gateway.call("POST /v1/apply?prune=true", json!({"tags": tags, "datasets": [labelled("db.t"), labelled("local.t")], "policies": policies}));
        let kept: String = filters.iter().map(|sql| format!(" AND ({sql})")).collect();
        database.run(&format!(
            "DROP TABLE IF EXISTS copy.t, copy.v; CREATE TABLE copy.t AS SELECT {} FROM t WHERE true{kept};
             CREATE TABLE copy.v AS SELECT s, b, a, id FROM copy.t",
            columns.join(", ")
        ));
        gateway.harvest("db");

        for ((query, left, joiner, right), table) in queries {
            let sql = query.replace('#', &format!("({left} {joiner} {right})"));
            let copy = if table == "db.v" { "db.copy.v" } else { "db.copy.t" };
            prop_assert_eq!(user.rows(&sql.replace('@', table)), gateway.rows(&sql.replace('@', copy)), "{} on {}", sql, table);
        }
        Ok(())
    });
    outcome.unwrap();
}
