//! Sorts, groupings and joins that a source does itself.

use serde_json::{Value, json};
use vlake_tests::{Database, Gateway, Server, assert_has, assert_lacks};

use super::{check, register};

fn shop(server: Server) -> (Database, Gateway) {
    let loose = if server == Server::Postgres { "\"en-x-icu\"" } else { "utf8mb4_general_ci" };
    let database = server.database(&format!(
        "CREATE TABLE l (k int PRIMARY KEY, s varchar(9) COLLATE {loose}, n int, f float8);
         INSERT INTO l VALUES (1, 'oak', NULL, 0.1), (2, 'OAK', 8, 0.2), (3, 'elm', 4, 0.3), (4, 'oak ', 4, NULL);
         CREATE TABLE r (id int PRIMARY KEY, k int, price decimal(6, 2), big bigint); CREATE INDEX by_k ON r (k);
         INSERT INTO r VALUES (1, 2, 1.00, 9223372036854775807), (2, 2, 0.01, 1), (3, 3, 1.00, NULL), (4, NULL, NULL, NULL)"
    ));
    // InnoDB counts a new table's values in the background, at any moment of the insert, and plans follow the counts.
    if server != Server::Postgres {
        database.run("ANALYZE TABLE l, r");
    }
    let gateway = Gateway::start();
    register(&gateway, "db", &database.url);
    (database, gateway)
}

#[test]
fn a_source_sorts_by_bytes_and_puts_null_where_the_gateway_does() {
    for server in Server::ALL {
        let (_database, gateway) = shop(server);
        for (order, first) in [
            ("n, k LIMIT 1", json!([[3]])),
            ("n DESC LIMIT 1", json!([[1]])),
            ("n NULLS FIRST, k LIMIT 2", json!([[1], [3]])),
            ("n DESC NULLS LAST LIMIT 1", json!([[2]])),
            ("s LIMIT 1", json!([[2]])),
            ("s DESC LIMIT 1", json!([[4]])),
        ] {
            let sent = check(&gateway, &format!("SELECT k FROM @db.l ORDER BY {order}"), first.clone());
            assert_has(&sent.text(), &["ORDER BY", "LIMIT"]);
            assert_eq!(sent.rows(), first.as_array().unwrap().len() as u64);
        }
        assert_eq!(
            check(&gateway, "SELECT k FROM @db.l ORDER BY k LIMIT 1 OFFSET 2", json!([[3]])).rows(),
            3
        );
        for local in ["ORDER BY f LIMIT 1", "WHERE k % 2 = 1 ORDER BY k LIMIT 1", "ORDER BY abs(k) LIMIT 1"] {
            assert_lacks(
                &check(&gateway, &format!("SELECT k FROM @db.l {local}"), json!([[1]])).text(),
                &["LIMIT"],
            );
        }
    }
}

#[test]
fn a_source_groups_as_the_gateway_does() {
    for server in Server::ALL {
        let (_database, gateway) = shop(server);
        let pushed = |sql, rows: Value| {
            let sent = check(&gateway, sql, rows.clone());
            assert_eq!(sent.rows(), rows.as_array().unwrap().len() as u64, "{server:?}: {}", sent.text());
            assert_has(&sent.text(), &[") q"]);
        };
        pushed("SELECT count(DISTINCT s) FROM @db.l", json!([[4]]));
        pushed("SELECT DISTINCT s FROM @db.l ORDER BY s", json!([["OAK"], ["elm"], ["oak"], ["oak "]]));
        pushed(
            "SELECT count(*), count(n), sum(n), min(s), max(s) FROM @db.l",
            json!([[4, 3, 16, "OAK", "oak "]]),
        );
        pushed(
            "SELECT count(*), sum(n), max(n), avg(n) FROM @db.l WHERE k > 9",
            json!([[0, null, null, null]]),
        );
        pushed(
            "SELECT n, count(*), avg(k) FROM @db.l GROUP BY n ORDER BY n",
            json!([[4, 2, 3.5], [8, 1, 2.0], [null, 1, 1.0]]),
        );
        pushed("SELECT n FROM @db.l GROUP BY n HAVING sum(k) > 2", json!([[4]]));
        pushed("SELECT n, count(*) FROM @db.l GROUP BY n ORDER BY 2 DESC, 1 LIMIT 1", json!([[4, 2]]));
        pushed(
            "SELECT avg(price), sum(price * (1 - price) + id) FROM @db.r",
            json!([["0.670000", "6.0099"]]),
        );
        pushed("SELECT avg(price) FROM @db.r WHERE id < 3", json!([["0.505000"]]));
        for local in ["sum(f) > 0", "sum(k / 2) = 4", "count(*) FILTER (WHERE n > 4) = 1"] {
            assert_eq!(check(&gateway, &format!("SELECT {local} FROM @db.l"), json!([[true]])).rows(), 4);
        }
        for source in ["db", "off_db"] {
            gateway.fails(&format!("SELECT sum(big) FROM {source}.r")).is("query_failed", &[]);
        }
    }
}

#[test]
fn mysql_is_not_asked_to_group_text_that_it_would_cut() {
    for server in Server::MYSQLS {
        let database = server.database(
            "CREATE TABLE t (s text, v varchar(255)) CHARACTER SET utf8mb4;
             INSERT INTO t VALUES (concat(repeat('a', 2000), 'x'), concat(repeat('🦀', 254), '🦞')),
               (concat(repeat('a', 2000), 'b'), repeat('🦀', 255))",
        );
        let gateway = Gateway::start();
        register(&gateway, "db", &database.url);
        assert_lacks(
            &check(&gateway, "SELECT count(DISTINCT s) FROM @db.t", json!([[2]])).text(),
            &["GROUP"],
        );
        assert_eq!(check(&gateway, "SELECT count(DISTINCT v) FROM @db.t", json!([[2]])).rows(), 1);
        let least = "SELECT right(v, 1) FROM (SELECT v FROM @db.t ORDER BY v LIMIT 1)";
        assert_eq!(check(&gateway, least, json!([["🦀"]])).rows(), 1);
    }
}

#[test]
fn a_source_joins_its_own_tables_and_keeps_each_filter_with_its_table() {
    for server in Server::ALL {
        let (database, gateway) = shop(server);
        let pushed = |sql, rows: Value, word| {
            let sent = check(&gateway, sql, rows.clone());
            assert_eq!(
                (sent.0.len(), sent.rows()),
                (1, rows.as_array().unwrap().len() as u64),
                "{}",
                sent.text()
            );
            assert_has(&sent.text(), &[word]);
        };
        pushed(
            "SELECT l.k, id FROM @db.l JOIN @db.r ON l.k = r.k WHERE n > id ORDER BY id",
            json!([[2, 1], [2, 2], [3, 3]]),
            " JOIN ",
        );
        pushed(
            "SELECT l.k, id FROM @db.l LEFT JOIN @db.r ON l.k = r.k WHERE l.k = 3",
            json!([[3, 3]]),
            "LEFT JOIN",
        );
        pushed(
            "SELECT l.k, id FROM @db.l LEFT JOIN @db.r ON l.k = r.k AND id = 2 WHERE n > 0 ORDER BY 1",
            json!([[2, 2], [3, null], [4, null]]),
            "LEFT JOIN",
        );
        pushed(
            "SELECT l.k FROM @db.l LEFT JOIN @db.r ON l.k = r.k WHERE id IS NULL ORDER BY 1",
            json!([[1], [4]]),
            "LEFT JOIN",
        );
        pushed(
            "SELECT k FROM @db.l WHERE k IN (SELECT k FROM @db.r) ORDER BY k",
            json!([[2], [3]]),
            "EXISTS",
        );
        pushed(
            "SELECT k FROM @db.l WHERE NOT EXISTS (SELECT 1 FROM @db.r WHERE r.k = l.k) ORDER BY k",
            json!([[1], [4]]),
            "NOT EXISTS",
        );
        pushed(
            "SELECT s, sum(price) FROM @db.l JOIN @db.r USING (k) GROUP BY s ORDER BY s",
            json!([["OAK", "1.01"], ["elm", "1.00"]]),
            "GROUP BY",
        );
        for (sql, rows) in [
            ("SELECT k FROM @db.l WHERE k NOT IN (SELECT k FROM @db.r)", json!([])),
            ("SELECT count(*) FROM @db.l a JOIN @db.l b ON a.n = b.n", json!([[5]])),
            ("SELECT count(*) FROM @db.l FULL JOIN @db.r ON l.k = r.k", json!([[6]])),
            (
                "SELECT count(one) FROM @db.l LEFT JOIN (SELECT k, 1 AS one FROM @db.r) r ON l.k = r.k",
                json!([[3]]),
            ),
        ] {
            assert_eq!(check(&gateway, sql, rows).0.len(), 2, "{sql}");
        }

        let user = gateway.user("analyst");
        gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "db"}}));
        gateway.policy(
            "rows",
            json!({"effect": "filter", "to": ["*"], "on": {"dataset": "db.l"}, "rows": "k = 3"}),
        );
        let sent =
            super::run(&user, "SELECT l.k, id FROM db.l LEFT JOIN db.r ON l.k = r.k", &json!([[3, 3]]));
        assert_has(&sent.text(), &["LEFT JOIN", "<policy>"]);
        let columns = user.each("/v1/queries?limit=1", "columns")[0].to_string();
        assert_eq!(columns.matches("\"name\"").count(), 3, "{columns}");

        database.run("ALTER TABLE r DROP COLUMN price");
        gateway.fails("SELECT price FROM db.l JOIN db.r USING (k)").is("schema_changed", &["\"price\""]);
    }
}

#[test]
fn explain_says_what_ran_where_and_why_the_rest_did_not() {
    let (_database, gateway) = shop(Server::Postgres);
    let sql = "SELECT l.s, count(*) FROM db.l JOIN off_db.r ON l.k = r.k WHERE upper(l.s) = 'OAK' AND l.n > 1 GROUP BY l.s";
    assert_has(
        &gateway.explain(sql),
        &[
            "For db.public.l, db is sent: SELECT \"k\", \"s\" FROM \"public\".\"l\" WHERE \"n\" > 1",
            "on db.public.l is made in the gateway, since it is not a plain test of a column.",
            "The join of db.public.l, off_db.public.r is done in the gateway, since",
        ],
    );
    assert_has(
        &gateway.explain("SELECT sum(f) FROM db.l"),
        &["since it has an aggregate that sources are not sent"],
    );
    let analyzed = gateway
        .explain(&format!("ANALYZE {}", "SELECT k FROM db.l WHERE k < 3 UNION ALL SELECT id FROM db.r"));
    assert_has(
        &analyzed,
        &["It gave 2 rows and 8 bytes in ", "In all, db gave 6 rows and 24 bytes in ", " ms."],
    );
    assert_has(&gateway.explain("SELECT 1"), &["No source is read."]);
}

#[test]
fn a_grouping_that_is_named_twice_is_run_once() {
    let (_database, gateway) = shop(Server::Postgres);
    let sums = "WITH s AS (SELECT k, sum(price) AS total FROM @db.r GROUP BY k)";
    let sent = check(
        &gateway,
        &format!("{sums} SELECT k FROM s WHERE total = (SELECT max(total) FROM s)"),
        json!([[2]]),
    );
    assert_eq!((sent.rows(), sent.text().matches("GROUP BY").count()), (3, 1));
    let narrowed = format!(
        "{sums} SELECT total, (SELECT min(total) FROM s) FROM (VALUES (2)) v(n) LEFT JOIN s ON k = n"
    );
    assert_eq!(check(&gateway, &narrowed, json!([["1.01", "1.00"]])).rows(), 4);

    let large = "WITH s AS (SELECT DISTINCT n FROM generate_series(1, 1100000) g(n))";
    assert_eq!(
        gateway.rows(&format!("{large} SELECT count(*) FROM (SELECT n FROM s UNION ALL SELECT n FROM s)")),
        json!([[2_200_000]])
    );
}

#[test]
fn a_value_that_cannot_be_given_fails_by_its_own_name() {
    let database = Server::Postgres.database(
        "CREATE TABLE t (id int PRIMARY KEY, x numeric(38, 18), n bigint, ends date);
         INSERT INTO t VALUES (1, 9e19, 9e18, 'infinity'), (2, 9e19, 9e18, NULL), (3, 6e19, 1, NULL), (4, 6e19, 2, NULL)",
    );
    let gateway = Gateway::start();
    register(&gateway, "db", &database.url);
    for rows in ["id < 3", "id > 2"] {
        gateway
            .fails(&format!("SELECT sum(x) FROM db.t WHERE {rows}"))
            .is("inexact_value", &["a sum", "38 digits"]);
        for sum in ["sum(x)", "sum(x) OVER ()"] {
            gateway.fails(&format!("SELECT {sum} FROM off_db.t WHERE {rows}")).is("query_failed", &[]);
        }
    }
    gateway.fails("SELECT sum(n) OVER (ORDER BY id) FROM db.t").is("query_failed", &[]);
    assert_eq!(
        gateway.column("SELECT sum(n) OVER (ORDER BY id) FROM db.t WHERE id > 2 ORDER BY id"),
        json!([1, 3])
    );
    for sql in ["SELECT max(ends) FROM db.t", "SELECT b.ends FROM db.t a JOIN db.t b ON a.id = b.id"] {
        gateway.fails(sql).is("inexact_value", &["column \"ends\""]);
    }
}
