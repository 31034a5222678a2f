//! Join keys that narrow the other side's scan.

use serde_json::json;
use vlake_tests::{Database, Gateway, Keyspace, Relay, Server, assert_has, assert_lacks};

use super::{check, register, run};

/// `few.t`, whose keys are 7, 9 twice, one that matches nothing and NULL.
const FEW: &str = "CREATE TABLE t (id integer PRIMARY KEY, k integer, s text);
    INSERT INTO t VALUES (1, 7, 'a'), (2, 9, 'b'), (3, 9, 'c'), (4, 9000000000, 'it''s \\'), (5, NULL, NULL)";

fn with_few() -> Gateway {
    let gateway = Gateway::start();
    gateway.sqlite_source("few", FEW);
    gateway.source(
        "off_few",
        &format!("sqlite://{}", gateway.file("few.db").display()),
        json!({"pushdown": false}),
    );
    gateway
}

fn numbers(server: Server, gateway: &Gateway, name: &str, count: u32) -> Database {
    let database = server.database("");
    database.numbers(count, ", n * 2 AS twice, repeat('x', 100) AS padding");
    register(gateway, name, &database.url);
    database
}

#[test]
fn keys_narrow_inner_semi_and_outer_joins() {
    for server in Server::ALL {
        let gateway = with_few();
        let _database = numbers(server, &gateway, "db", 5000);
        for (sql, rows) in [
            (
                "SELECT id, twice FROM @db.numbers JOIN @few.t ON k = n ORDER BY id",
                json!([[1, 14], [2, 18], [3, 18]]),
            ),
            (
                "SELECT twice FROM @db.numbers WHERE n IN (SELECT k FROM @few.t) ORDER BY 1",
                json!([[14], [18]]),
            ),
            (
                "SELECT id FROM @few.t WHERE EXISTS (SELECT 1 FROM @db.numbers WHERE n = k) ORDER BY 1",
                json!([[1], [2], [3]]),
            ),
            (
                "SELECT id FROM @few.t WHERE NOT EXISTS (SELECT 1 FROM @db.numbers WHERE n = k) ORDER BY 1",
                json!([[4], [5]]),
            ),
            (
                "SELECT twice FROM @few.t LEFT JOIN @db.numbers ON k = n ORDER BY id",
                json!([[14], [18], [18], [null], [null]]),
            ),
            ("SELECT count(*), count(n) FROM @db.numbers RIGHT JOIN @few.t ON k = n", json!([[5, 3]])),
            (
                "SELECT sum(c) FROM @few.t JOIN (SELECT n, count(*) AS c FROM @db.numbers GROUP BY n) ON k = n",
                json!([[3]]),
            ),
        ] {
            let sent = check(&gateway, sql, rows);
            assert_has(sent.to("numbers").0, &["<2 keys for n>"]);
            assert_eq!(sent.to("numbers").1, 2, "{sql}");
        }
        let both = check(
            &gateway,
            "SELECT id FROM @few.t JOIN @db.numbers ON k = n AND id * 9 = twice",
            json!([[2]]),
        );
        assert_has(both.to("numbers").0, &["keys for n>", "keys for twice>"]);
        assert_eq!(both.to("numbers").1, 1);
        let none = check(&gateway, "SELECT n FROM @few.t JOIN @db.numbers ON k = n WHERE id = 5", json!([]));
        assert_eq!(none.to("numbers"), ("nothing", 0));

        // These need rows that no key would find.
        for (sql, count) in [
            ("@db.numbers LEFT JOIN @few.t ON k = n", 5001),
            ("@db.numbers FULL JOIN @few.t ON k = n", 5003),
            ("@db.numbers WHERE NOT EXISTS (SELECT 1 FROM @few.t WHERE k = n)", 4998),
            ("@few.t JOIN (SELECT n FROM @db.numbers ORDER BY n LIMIT 8) ON k = n", 1),
            ("@few.t JOIN (SELECT n, rank() OVER (ORDER BY n) AS r FROM @db.numbers) ON k = n AND r = k", 3),
        ] {
            let sent = check(&gateway, &format!("SELECT count(*) FROM {sql}"), json!([[count]]));
            assert_lacks(sent.to("numbers").0, &["key"]);
        }
    }
}

#[test]
fn keys_chain_across_sources_whatever_order_the_query_has() {
    let gateway = with_few();
    let _databases =
        [numbers(Server::Postgres, &gateway, "pg", 20_000), numbers(Server::MySql, &gateway, "my", 20_000)];
    let sql =
        "SELECT b.twice FROM @pg.numbers b, @my.numbers a, @few.t WHERE b.n = a.twice AND a.n = k AND id = 1";
    assert_eq!(check(&gateway, sql, json!([[28]])).rows(), 3);
    assert_has(
        &gateway.explain(&sql.replace('@', "")),
        &["n is narrowed to the keys from few.main.t, if they are at most"],
    );
    let last = "SELECT count(*) FROM @pg.numbers p JOIN @my.numbers m USING (n) WHERE p.n = (SELECT max(id::int) FROM @few.t)";
    assert_eq!(check(&gateway, last, json!([[1]])).rows(), 5 + 2);
    let back = "SELECT id FROM @few.t JOIN @pg.numbers ON k = n WHERE n > 0 AND twice = 14";
    assert_eq!(check(&gateway, back, json!([[1]])).to("numbers").1, 1);
}

#[test]
fn many_keys_are_divided_and_too_many_give_way_to_a_scan() {
    for server in Server::ALL {
        let gateway = Gateway::start();
        let database = server.database("");
        database.numbers(150_000, ", repeat('x', 100) AS padding");
        let relay = Relay::new(&database.url);
        gateway.source("db", &relay.url, json!({"tls_mode": "disable"}));
        let join = |last: u64| {
            format!("SELECT count(*), sum(n) FROM generate_series(1, {last}) s(k) JOIN db.numbers ON n = k")
        };
        let sum = |last: u64| json!([[last, last * (last + 1) / 2]]);
        relay.take_sent();
        assert_eq!(run(&gateway, &join(12_000), &sum(12_000)).to("numbers").1, 12_000);
        let sent = relay.take_sent();
        // MariaDB makes a table of a long list, and needs no parts.
        assert!(
            sent.contains("{6001,") || sent.contains("(8001, ") || server == Server::MariaDb,
            "{server:?}"
        );
        assert_eq!(run(&gateway, &join(100_000), &sum(100_000)).to("numbers").1, 150_000);
        assert_has(
            &gateway.explain(&format!("ANALYZE {}", join(100_000))),
            &["100000 keys, which were not sent: they are too many"],
        );
        if server == Server::Postgres {
            assert_eq!(run(&gateway, &join(1_200_000), &sum(150_000)).to("numbers").1, 150_000);
        }
    }
}

#[test]
fn stale_statistics_cost_no_more_than_a_scan() {
    let gateway = Gateway::start();
    let database = Server::Postgres.database("CREATE TABLE t (k int); INSERT INTO t VALUES (1); ANALYZE t");
    let other = numbers(Server::MySql, &gateway, "my", 5000);
    register(&gateway, "pg", &database.url);
    database.run("INSERT INTO t SELECT generate_series(2, 50000)");
    let sent = check(&gateway, "SELECT count(*) FROM @pg.t JOIN @my.numbers ON k = n", json!([[5000]]));
    assert_eq!(sent.to("numbers"), (format!("SELECT `n` FROM `{}`.`numbers`", other.name).as_str(), 5000));
}

#[test]
fn text_keys_use_an_index_and_match_by_bytes() {
    for server in Server::ALL {
        let gateway = with_few();
        let backslash = if server == Server::Postgres { "\\" } else { "\\\\" };
        let database = server.database(&format!(
            "CREATE TABLE u (n int, s varchar(9)); CREATE INDEX by_s ON u (s);
             INSERT INTO u VALUES (1, 'a'), (2, 'A'), (3, 'a '), (4, 'it''s {backslash}'), (5, NULL), (6, 'á')"
        ));
        register(&gateway, "db", &database.url);
        let sent = check(
            &gateway,
            "SELECT n FROM @few.t LEFT JOIN @db.u USING (s) WHERE id <> 2 ORDER BY id",
            json!([[1], [null], [4], [null]]),
        );
        assert_eq!(sent.to(".u").1, 2);
        assert_lacks(&sent.text(), &["it's", "it''s"]);
    }
}

#[test]
fn keys_reach_sqlite_partitions_and_row_groups() {
    let gateway = with_few();
    let setup = "CREATE TABLE t (n integer PRIMARY KEY);
        INSERT INTO t WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 3000) SELECT n FROM s";
    gateway.sqlite_source("lite", setup);
    let keyspace = Keyspace::new(
        "CREATE TABLE t (n bigint PRIMARY KEY); CREATE TABLE pairs (k bigint, s text, v int, PRIMARY KEY ((k, s)))",
    );
    keyspace.insert("t", (1..=300).map(|n| json!({"n": n})));
    keyspace.insert(
        "pairs",
        [(7, "a"), (7, "b"), (9, "a"), (9, "b")].map(|(k, s)| json!({"k": k, "s": s, "v": k})),
    );
    gateway.source("cs", &keyspace.url, json!({}));
    gateway.write("lake/t/a.parquet", crate::files::ids(1..1001));
    gateway.source("f", &format!("file://{}", gateway.file("lake").display()), json!({}));

    for (table, column, rows) in [("lite.t", "n", 2), ("cs.t", "n", 2), ("f.t", "id", 50)] {
        let sql = format!(
            "SELECT a.id FROM few.t a LEFT JOIN {table} b ON a.k = b.{column} WHERE b.{column} > 0 OR a.id = 5 ORDER BY 1"
        );
        assert_eq!(run(&gateway, &sql, &json!([[1], [2], [3], [5]])).rows(), 5 + rows, "{table}");
    }
    let sent = run(
        &gateway,
        "SELECT v FROM few.t LEFT JOIN cs.pairs USING (k, s) WHERE id < 4 ORDER BY id",
        &json!([[7], [9], [null]]),
    );
    assert_has(sent.to("pairs").0, &["3 partition reads"]);
    assert_eq!(sent.to("pairs").1, 2);
}

#[test]
fn a_private_sources_values_stay_in_it() {
    let gateway = with_few();
    let (database, _other) = (Server::Postgres.database(""), numbers(Server::MySql, &gateway, "my", 3000));
    database.numbers(3000, "");
    let relay = Relay::new(&database.url);
    gateway.source("pg", &relay.url, json!({"tls_mode": "disable"}));
    gateway.call("PATCH /v1/sources/few", json!({"options": {"share_keys": false}}));
    for from in [
        "few.t JOIN pg.numbers p ON k = p.n",
        "few.t JOIN my.numbers m ON k = m.n JOIN pg.numbers p ON p.n = m.twice",
        "few.t LEFT JOIN my.numbers m ON k = m.n LEFT JOIN pg.numbers p ON p.n = m.twice",
    ] {
        let sent = run(&gateway, &format!("SELECT count(p.n) FROM {from}"), &json!([[3]]));
        assert_lacks(&sent.text(), &["keys for n"]);
    }
    assert_lacks(&relay.take_sent(), &["IN (7", "IN (14", "{7", "{14"]);
    assert_has(
        &gateway.explain("SELECT n FROM few.t LEFT JOIN pg.numbers ON k = n"),
        &["since share_keys is off for few"],
    );
}

#[test]
fn keys_neither_unmask_a_column_nor_probe_one() {
    let gateway = with_few();
    let database = Server::Postgres.database(
        "CREATE TABLE staff (id int PRIMARY KEY, pay int); INSERT INTO staff VALUES (1, 7), (2, 4321)",
    );
    let relay = Relay::new(&database.url);
    gateway.source("a", &database.url, json!({}));
    gateway.source("b", &relay.url, json!({"tls_mode": "disable"}));
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"store": "default"}}));
    gateway.policy(
        "mask",
        json!({"effect": "mask", "to": ["*"], "on": {"dataset": "a.staff"}, "columns": ["pay"], "mask": "9"}),
    );
    let user = gateway.user("clerk");

    let sent = run(&user, "SELECT count(s.id) FROM few.t LEFT JOIN a.staff s ON k = pay", &json!([[4]]));
    assert_eq!(sent.to("staff").1, 2);
    assert_lacks(sent.to("staff").0, &["WHERE"]);
    relay.take_sent();
    run(&user, "SELECT count(y.id) FROM a.staff x LEFT JOIN b.staff y ON x.pay = y.pay", &json!([[0]]));
    let sent = relay.take_sent();
    assert_has(&sent, &["\"pay\" = 9"]);
    assert_lacks(&sent, &["4321"]);
    assert_eq!(run(&user, "SELECT max(pay), sum(pay) FROM a.staff", &json!([[9, 18]])).rows(), 2);
}

#[test]
fn one_connection_serves_both_sides_of_a_join() {
    let gateway = Gateway::start();
    let database = Server::Postgres.database("CREATE TABLE t AS SELECT generate_series(1, 1100000) AS n");
    gateway.source("db", &database.url, json!({"max_connections": 1}));
    for last in [10, 1_100_000] {
        let sql =
            format!("SELECT count(b.n) FROM db.t a LEFT JOIN db.t b ON a.n + 1 = b.n WHERE a.n < {last}");
        assert_eq!(gateway.rows(&sql), json!([[last - 1]]));
    }
}

#[test]
fn a_table_that_proves_vast_is_given_up_and_read_by_key() {
    let gateway = Gateway::with(&["--query-memory-limit", "64MB"]);
    let database =
        Server::Postgres.database("CREATE TABLE t (k int, s text); INSERT INTO t VALUES (1, 'x'); ANALYZE t");
    let _other = numbers(Server::MySql, &gateway, "my", 5000);
    gateway.source("pg", &database.url, json!({"max_connections": 1}));
    database.run("INSERT INTO t SELECT generate_series(2, 1500000), repeat('x', 60)");
    let sent = run(
        &gateway,
        "SELECT count(*), max(length(s)) FROM pg.t JOIN my.numbers ON k = n",
        &json!([[5000, 60]]),
    );
    assert_has(&sent.text(), &["<5000 keys for k>"]);
    assert!(sent.rows() < 1_000_000, "{}", sent.rows());
}
