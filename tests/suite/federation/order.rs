//! Joins are reordered with pushdown off too, so these are held to PostgreSQL's own answers.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use vlake_tests::{Gateway, Server, as_postgres_prints, assert_lacks, seeded};

/// Tables of very different sizes, so that the order that is written is seldom kept.
fn tables() -> String {
    let table = |(name, rows)| {
        format!(
            "CREATE TABLE {name} AS SELECT n AS id, nullif((random() * 30)::int, 0) AS x, nullif((random() * 40)::bigint, 1) AS y
             FROM generate_series(1, {rows}) n; ALTER TABLE {name} ADD PRIMARY KEY (id); CREATE INDEX ON {name} (x);"
        )
    };
    format!("SELECT setseed(0.5); {} ANALYZE", [("few", 4), ("more", 25), ("most", 90)].map(table).concat())
}

fn queries() -> impl Strategy<Value = String> {
    let column = || select(&["id", "x", "y"][..]);
    let kind = select(&["JOIN", "JOIN", "JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"][..]);
    let more = select(
        &["", "", "", "AND ?.y < !.y", "AND ?.x = !.id", "AND ?.id + 1 = !.y", "AND (?.x > 9 OR !.y = 3)"][..],
    );
    let table = || (select(&["a.", "b."][..]), select(&["few", "more", "most"][..]));
    let joins = prop::collection::vec((kind, table(), column(), column(), 0..9_usize, more), 1..5);
    let test = select(
        &[
            "true",
            "t0.id < 9",
            "t0.x = t1.y",
            "t1.x IS NULL",
            "t0.y IN (SELECT x FROM b.more)",
            "t1.id NOT IN (SELECT id FROM a.few)",
            "NOT EXISTS (SELECT 1 FROM b.most z WHERE z.x = t0.id AND z.y <> t1.y)",
            "t0.id > (SELECT count(*) FROM a.most z WHERE z.x = t0.x)",
            "t0.x > (SELECT min(p.x) FROM a.few p JOIN b.most q ON p.id = q.x)",
            "(t0.id = 2 OR EXISTS (SELECT 1 FROM a.more z WHERE z.y = t1.id))",
        ][..],
    );
    (table(), joins, test).prop_map(|((source, first), joins, test)| {
        let (mut from, mut sums) = (format!("{source}{first} t0"), String::from("count(*), sum(t0.y)"));
        for (at, (kind, (source, table), own, other, earlier, more)) in (1..).zip(joins) {
            let on = format!("?.{own} = !.{other} {more}")
                .replace('?', &format!("t{at}"))
                .replace('!', &format!("t{}", earlier % at));
            from += &format!(" {kind} {source}{table} t{at} ON {on}");
            sums += &format!(", sum(t{at}.id * t0.id)");
        }
        format!("SELECT {sums} FROM {from} WHERE {test}")
    })
}

#[test]
fn joins_in_any_order_give_what_postgresql_gives() {
    let (database, gateway) = (Server::Postgres.database(&tables()), Gateway::start());
    gateway.source("a", &database.url, json!({}));
    gateway.source("b", &database.url, json!({}));
    let outcome = seeded(if cfg!(feature = "full") { 1000 } else { 150 }).run(&queries(), |sql| {
        let expected = database.sorted_rows(&sql.replace(" a.", " ").replace(" b.", " "));
        prop_assert_eq!(as_postgres_prints(&gateway.rows(&sql)), expected, "{}", sql);
        Ok(())
    });
    outcome.unwrap();

    let chain: String = (1..70).map(|at| format!(" JOIN b.few t{at} ON t{at}.id = t{}.id", at - 1)).collect();
    for joins in [30, 69] {
        let from = chain.split_inclusive(" JOIN").take(joins + 1).collect::<String>();
        let sql = format!("SELECT count(*) FROM a.few t0{}", from.trim_end_matches(" JOIN"));
        assert_eq!(gateway.rows(&sql), json!([[4]]));
    }
    let apart = "SELECT count(*) FROM a.most p, a.most q, b.few r WHERE p.x = r.id AND q.y = r.x";
    assert_lacks(&gateway.explain(apart), &["CrossJoin"]);
    let recursive = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r JOIN a.more ON id = n) SELECT max(n) FROM r";
    assert_eq!(gateway.rows(recursive), json!([[26]]));
}

#[test]
fn null_matches_only_where_the_join_says_so_and_a_filter_stays_with_its_side() {
    let (database, gateway) = (Server::Postgres.database(&tables()), Gateway::start());
    gateway.source("a", &database.url, json!({}));
    gateway.source("b", &database.url, json!({"pushdown": false}));
    for from in [
        "a.most p JOIN b.most q ON p.x IS NOT DISTINCT FROM q.x JOIN a.most r ON r.id = p.id",
        "a.most p JOIN b.most q ON p.id IS NOT DISTINCT FROM q.id WHERE p.x = q.x",
        "a.most p JOIN b.most q ON p.x = q.x JOIN a.most r ON NOT (r.y IS DISTINCT FROM p.x)",
        "a.most p FULL JOIN b.most q ON p.x IS NOT DISTINCT FROM q.x AND p.id = q.id",
        "a.most p WHERE EXISTS (SELECT 1 FROM b.most q WHERE p.x IS NOT DISTINCT FROM q.x AND q.id > 9)",
        "b.few p RIGHT JOIN (SELECT id FROM b.more UNION ALL SELECT id FROM b.most) u ON p.x = u.id WHERE p.id IS NULL",
    ] {
        let sql = format!("SELECT count(*) FROM {from}");
        let expected = database.sorted_rows(&sql.replace(" a.", " ").replace(" b.", " "));
        assert_eq!(as_postgres_prints(&gateway.rows(&sql)), expected, "{sql}");
    }
    for (side, column) in [
        ("b.few q ON p.id = q.id AND q.id = 1", "q.id"),
        ("(SELECT id, 1 AS one FROM b.few) q USING (id)", "one"),
    ] {
        let sql =
            format!("SELECT {column} FROM b.more p LEFT JOIN {side} ORDER BY {column} DESC, p.id LIMIT 1");
        assert_eq!(gateway.rows(&sql), json!([[null]]), "{sql}");
    }
}
