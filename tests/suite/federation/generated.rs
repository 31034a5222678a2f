//! Generated queries over awkward data on real servers give the same rows with pushdown on and off.
//!
//! `VLAKE_GENERATED_QUERIES` sets how many there are.

use std::collections::BTreeMap;
use std::sync::Mutex;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use serde_json::json;
use vlake_tests::{Cluster, Database, Gateway, Server, seeded};

use super::{Sent, register};
use crate::pushdown::{conditions, mixed_rows};

const SOURCES: [&str; 4] = ["pg", "my", "maria", "lite"];
/// So many queries' receipts are read, to see that each kind of work is indeed sent.
const TALLIED: usize = 400;

/// `t` has the rows of the filters' generator, and `u` the same under other ids. `r` refers to an id, and `b` has
/// the extremes of 64 bits.
const SECOND_TABLE: &str = "UPDATE t SET r = (id * 7) % 45 WHERE id % 6 <> 0;
    UPDATE t SET b = CASE id % 9 WHEN 0 THEN 9223372036854775807 WHEN 1 THEN -9223372036854775807 WHEN 2 THEN NULL ELSE id % 4 END;
    INSERT INTO u SELECT (id * 3 + 1) % 101, k, s, c, i, d, f, day, at, r, b FROM t WHERE id % 4 <> 1";

fn setup(columns: &str, before: &str, after: &str) -> String {
    let indexes =
        ["r", "s", "day", "d"].map(|column| format!("CREATE INDEX u_{column} ON u ({column});")).concat();
    let rows = mixed_rows().replacen("INTO t VALUES", "INTO t (id, s, c, k, i, d, f, day, at) VALUES", 1);
    format!(
        "{before} CREATE TABLE t ({columns}); CREATE TABLE u ({columns}); CREATE INDEX t_r ON t (r); {indexes}\n{rows}; {after} {SECOND_TABLE}"
    )
}

fn databases(gateway: &Gateway) -> Vec<Database> {
    let postgres = Server::Postgres.database(&setup(
        "id int PRIMARY KEY, s text COLLATE \"en-x-icu\", c char(9), k varchar(9) COLLATE loose, i smallint, d numeric(6, 2),
         f real, day date, at timestamptz, r int, b bigint",
        "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false); SET TimeZone = 'UTC';",
        "UPDATE t SET f = (ARRAY['NaN', '-0', 'Infinity', '-NaN'])[id % 4 + 1]::real WHERE id > 30;
         UPDATE t SET at = '2020-03-01 01:00+13' WHERE id = 5;",
    ));
    postgres.run(&format!("ALTER DATABASE {} SET TimeZone = 'Asia/Kathmandu'", postgres.name));
    let mysql = setup(
        "id int PRIMARY KEY, s varchar(9) COLLATE utf8mb4_general_ci, c char(9) COLLATE utf8mb4_unicode_ci,
         k varchar(9) CHARACTER SET latin1, i tinyint, d decimal(6, 2), f float, day date, at datetime, r int unsigned, b bigint",
        "SET sql_mode = 'NO_BACKSLASH_ESCAPES';\n",
        "",
    );
    let databases = vec![postgres, Server::MySql.database(&mysql), Server::MariaDb.database(&mysql)];
    databases.iter().zip(SOURCES).for_each(|(database, name)| register(gateway, name, &database.url));
    let columns = "id integer PRIMARY KEY, s text COLLATE NOCASE, c text COLLATE RTRIM, k text, i integer, d decimal(6, 2),
        f real, day date, at datetime, r integer, b integer";
    rusqlite::Connection::open(gateway.file("lite.db"))
        .unwrap()
        .execute_batch(&setup(columns, "", ""))
        .unwrap();
    register(gateway, "lite", &format!("sqlite://{}", gateway.file("lite.db").display()));
    databases
}

/// A table, perhaps filtered. `@` stands for the first source and `#` for another.
fn relations() -> impl Strategy<Value = String> {
    (select(&["@.t", "@.u", "@.t", "@.u", "#.t", "#.u"][..]), prop::option::weighted(0.4, conditions()))
        .prop_map(|(table, test)| {
            test.map_or(table.into(), |test| format!("(SELECT * FROM {table} WHERE {test})"))
        })
}

/// A join's condition, between the tables `«` and `»`.
fn matches() -> impl Strategy<Value = String> {
    let pairs = [
        ("r", "id"),
        ("id", "r"),
        ("id", "id"),
        ("r", "id"),
        ("id", "r"),
        ("i", "id"),
        ("b", "r"),
        ("d", "d"),
        ("d", "i"),
        ("s", "s"),
        ("s", "c"),
        ("c", "c"),
        ("k", "s"),
        ("day", "day"),
        ("at", "at"),
        ("b", "b"),
        ("f", "f"),
    ];
    let pair = || select(pairs.to_vec()).prop_map(|(own, other)| format!("«.{own} = ».{other}"));
    let other = select(&["«.i < ».i", "«.d >= ».i", "«.day <> ».day", "«.s > ».s", "».i = 1"][..])
        .prop_map(String::from);
    (pair(), prop::option::weighted(0.25, prop_oneof![pair(), other])).prop_map(|(first, second)| {
        second.iter().fold(first, |first, second| format!("{first} AND {second}"))
    })
}

/// The rest of a query from its `FROM`, and how many tables it has, which are `a0`, `a1`…
fn inputs() -> impl Strategy<Value = (String, usize)> {
    let kinds = select(&["JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"][..]);
    let subqueries = (select(&["", "NOT"][..]), relations(), matches(), any::<bool>()).prop_map(
        |(not, table, on, exists)| {
            let (own, other) = on.split(" AND ").next().unwrap().split_once(" = ").unwrap();
            let test = match exists {
                true => format!("{not} EXISTS (SELECT 1 FROM {table} z WHERE {on})"),
                false => format!("{own} {not} IN (SELECT {other} FROM {table} z)"),
            };
            test.replace('«', "a0").replace('»', "z")
        },
    );
    let plain = select(
        &["~.i < ~.r", "~.d = ~.i", "~.id IS NULL", "~.s <> ~.k", "~.b > ~.id", "~.day IS NOT NULL"][..],
    );
    let tests = prop::option::of(prop_oneof![subqueries, plain.prop_map(String::from)]);
    (relations(), prop::collection::vec((kinds, relations(), matches()), 0..3), tests).prop_map(
        |(first, joins, test)| {
            let (mut from, last) = (format!("{first} a0"), joins.len());
            for (at, (kind, table, on)) in (1..).zip(joins) {
                from += &format!(
                    " {kind} {table} a{at} ON {}",
                    on.replace('«', &format!("a{}", at - 1)).replace('»', &format!("a{at}"))
                );
            }
            from.extend(test.map(|test| format!(" WHERE {}", test.replace('~', &format!("a{last}")))));
            (from, last + 1)
        },
    )
}

fn queries() -> impl Strategy<Value = String> {
    let columns = vec!["id", "s", "c", "k", "i", "d", "day", "at", "r", "b"];
    let measures = vec![
        "count(*)",
        "count(~.s)",
        "count(DISTINCT ~.k)",
        "count(DISTINCT ~.d)",
        "sum(~.i)",
        "sum(~.d)",
        "sum(~.d * (2 - ~.d) + ~.i)",
        "avg(~.d)",
        "avg(~.i)",
        "min(~.s)",
        "max(~.c)",
        "min(~.k)",
        "max(~.at)",
        "min(~.day)",
        "max(~.b)",
        "sum(~.r)",
        "count(~.f)",
    ];
    let orders = prop::collection::vec(select(&["", "DESC", "NULLS FIRST", "DESC NULLS LAST"][..]), 6);
    let shape =
        (0..5, subsequence(columns, 1..4).prop_shuffle(), subsequence(measures, 1..3), any::<usize>());
    let limit = select(&["", "", "LIMIT 1", "LIMIT 5", "LIMIT 3 OFFSET 2"][..]);
    let sources = (select(&SOURCES[..3]), select(&SOURCES[..]), prop::bool::weighted(0.1));
    (inputs(), shape, orders, limit, sources).prop_map(
        |((from, tables), (shape, columns, measures, turn), orders, limit, sources)| {
            let table = |at: usize| format!("a{}", (turn % 7 + at) % tables);
            let keys: Vec<_> =
                columns.iter().enumerate().map(|(at, column)| format!("{}.{column}", table(at))).collect();
            let measures: Vec<_> =
                measures.iter().enumerate().map(|(at, own)| own.replace('~', &table(at))).collect();
            let groups = format!("GROUP BY {}", keys.join(", "));
            let (distinct, items, rest) = match shape {
                0 => ("", keys, String::new()),
                1 => ("DISTINCT", keys, String::new()),
                2 => ("", measures, String::new()),
                3 => ("", [measures, keys].concat(), groups),
                _ => {
                    ("", [keys, measures].concat(), format!("{groups} HAVING count(*) > 1 OR sum(a0.i) = 7"))
                }
            };
            let order: Vec<_> = (0..items.len()).map(|at| format!("x{at} {}", orders[at])).collect();
            let items: Vec<_> =
                items.iter().enumerate().map(|(at, item)| format!("{item} AS x{at}")).collect();
            let sql = format!(
                "SELECT {distinct} {} FROM {from} {rest} ORDER BY {} {limit}",
                items.join(", "),
                order.join(", ")
            );
            let (first, other) = if sources.2 { (sources.1, sources.0) } else { (sources.0, sources.1) };
            sql.replace("@.", &format!("@{first}.")).replace("#.", &format!("@{other}."))
        },
    )
}

#[test]
fn generated_queries_agree_with_pushdown_on_and_off() {
    let gateway = Gateway::start();
    let _databases = databases(&gateway);
    let tally = agree(&gateway, if cfg!(feature = "full") { 3000 } else { TALLIED });
    assert!(tally.len() == 6 && tally.values().all(|sent| *sent >= 3), "{tally:?}");
}

#[test]
fn generated_queries_agree_on_workers_and_off_them() {
    let cluster = Cluster::of(2);
    let _databases = databases(&cluster);
    for (at, name) in SOURCES.iter().enumerate() {
        cluster.call(&format!("PATCH /v1/sources/off_{name}"), json!({"options": {"workers": false}}));
        let options = json!({"workers": true, "pushdown": at % 2 == 0});
        cluster.call(&format!("PATCH /v1/sources/{name}"), json!({"options": options}));
    }
    assert!(cluster.counting(|| agree(&cluster, if cfg!(feature = "full") { 400 } else { 60 })).1 > 1000);
}

/// Gives how many of the first queries sent each of some words to a source.
fn agree(gateway: &Gateway, usual: usize) -> BTreeMap<&'static str, usize> {
    let count = std::env::var("VLAKE_GENERATED_QUERIES").map_or(usual, |count| count.parse().unwrap());
    let (mut runner, strategy) = (seeded(0), queries());
    let all: Vec<_> = (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();

    let (tally, faults) = (Mutex::new(BTreeMap::<_, usize>::new()), Mutex::new(Vec::new()));
    let compare = |(at, sql): (usize, &String)| {
        let [with, without] = ["", "off_"]
            .map(|prefix| gateway.try_call("POST /v1/query", json!({"sql": sql.replace('@', prefix)})));
        let note = |word| *tally.lock().unwrap().entry(word).or_default() += 1;
        match (&with, &without) {
            (Ok(with), Ok(without))
                if (&with["rows"], &with["columns"]) == (&without["rows"], &without["columns"]) =>
            {
                let sent = if at < TALLIED { Sent::by(gateway, with).text() } else { String::new() };
                ["GROUP BY", "ORDER BY", " JOIN ", "EXISTS", " for ", "SUM("]
                    .into_iter()
                    .filter(|word| sent.contains(word))
                    .for_each(note);
            }
            (Err(with), Err(without)) if with.code == "invalid_sql" && without.code == with.code => {
                note("refused")
            }
            _ => faults
                .lock()
                .unwrap()
                .push(format!("{}\n  on: {with:?}\n  off: {without:?}", sql.replace('@', ""))),
        }
    };
    std::thread::scope(|threads| {
        for first in 0..3 {
            let (all, compare) = (&all, &compare);
            threads.spawn(move || all.iter().enumerate().skip(first).step_by(3).for_each(compare));
        }
    });
    let (mut faults, mut tally) = (faults.into_inner().unwrap(), tally.into_inner().unwrap());
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{} differ:\n{}", faults.len(), faults[..faults.len().min(8)].join("\n"));
    let refused = tally.remove("refused").unwrap_or(0);
    println!("{count} queries, {refused} refused both ways; the first {TALLIED} sent {tally:?}");
    assert!(refused < count / 10, "{refused} were refused");
    tally
}
