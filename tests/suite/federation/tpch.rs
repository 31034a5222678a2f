//! The 22 queries of TPC-H at scale 0.01, with five tables in MySQL and three in PostgreSQL, against DuckDB's answers.

use std::fmt::Display;

use serde_json::{Value, json};
use tpchgen::generators as generate;
use vlake_tests::{Cluster, Database, Gateway, Server, shared};

const SCALE: f64 = 0.01;

/// A table's columns, of which `#` marks an integer, `$` a decimal and `@` a date, and its primary key.
fn load(database: &Database, name: &str, columns: &str, key: &str, rows: impl Iterator<Item = impl Display>) {
    let prefix = if name == "partsupp" { "ps" } else { &name[..1] };
    let declare = |column: &str| match column.split_at(1) {
        ("#", name) => format!("{prefix}_{name} bigint"),
        ("$", name) => format!("{prefix}_{name} decimal(15, 2)"),
        ("@", name) => format!("{prefix}_{name} date"),
        _ => format!("{prefix}_{column} varchar(200)"),
    };
    let rows: Vec<_> = rows
        .map(|row| format!("('{}')", row.to_string().trim_end_matches('|').replace('|', "','")))
        .collect();
    database.run(&format!(
        "CREATE TABLE {name} ({}, PRIMARY KEY ({key})); INSERT INTO {name} VALUES {}",
        Vec::from_iter(columns.split_whitespace().map(declare)).join(", "),
        rows.join(",")
    ));
}

pub fn split() -> [Database; 2] {
    let (pg, my) = (Server::Postgres.database(""), Server::MySql.database(""));
    load(
        &my,
        "region",
        "#regionkey name comment",
        "r_regionkey",
        generate::RegionGenerator::new(SCALE, 1, 1).iter(),
    );
    load(
        &my,
        "nation",
        "#nationkey name #regionkey comment",
        "n_nationkey",
        generate::NationGenerator::new(SCALE, 1, 1).iter(),
    );
    let columns = "#suppkey name address #nationkey phone $acctbal comment";
    load(&my, "supplier", columns, "s_suppkey", generate::SupplierGenerator::new(SCALE, 1, 1).iter());
    let columns = "#custkey name address #nationkey phone $acctbal mktsegment comment";
    load(&my, "customer", columns, "c_custkey", generate::CustomerGenerator::new(SCALE, 1, 1).iter());
    let columns = "#partkey name mfgr brand type #size container $retailprice comment";
    load(&my, "part", columns, "p_partkey", generate::PartGenerator::new(SCALE, 1, 1).iter());
    let columns = "#partkey #suppkey #availqty $supplycost comment";
    load(
        &pg,
        "partsupp",
        columns,
        "ps_partkey, ps_suppkey",
        generate::PartSuppGenerator::new(SCALE, 1, 1).iter(),
    );
    let columns =
        "#orderkey #custkey orderstatus $totalprice @orderdate orderpriority clerk #shippriority comment";
    load(&pg, "orders", columns, "o_orderkey", generate::OrderGenerator::new(SCALE, 1, 1).iter());
    let columns = "#orderkey #partkey #suppkey #linenumber $quantity $extendedprice $discount $tax returnflag linestatus
        @shipdate @commitdate @receiptdate shipinstruct shipmode comment";
    load(
        &pg,
        "lineitem",
        columns,
        "l_orderkey, l_linenumber",
        generate::LineItemGenerator::new(SCALE, 1, 1).iter(),
    );
    pg.run("CREATE INDEX ON orders (o_custkey); CREATE INDEX ON lineitem (l_partkey, l_suppkey); ANALYZE");
    my.run("ANALYZE TABLE region, nation, supplier, customer, part");
    [pg, my]
}

/// Averages and quotients are cut off here, and are doubles there.
fn is_same(ours: &Value, theirs: &str) -> bool {
    let ours = match ours {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let numbers = ours.parse::<f64>().ok().zip(theirs.parse::<f64>().ok());
    ours == theirs || numbers.is_some_and(|(ours, theirs)| (ours - theirs).abs() < 1e-5)
}

fn register(gateway: &Gateway, [pg, my]: &[Database; 2]) {
    gateway.source("pg", &pg.url, json!({}));
    gateway.source("my", &my.url, json!({}));
    for table in [
        "pg.lineitem",
        "pg.orders",
        "pg.partsupp",
        "my.customer",
        "my.part",
        "my.supplier",
        "my.nation",
        "my.region",
    ] {
        gateway.view(&table[3..], &format!("SELECT * FROM {table}"));
    }
}

fn read(path: String) -> String {
    std::fs::read_to_string(shared(&path)).unwrap()
}

fn query(number: usize) -> String {
    read(format!("tpch/queries/q{number:02}.sql"))
}

fn answer(gateway: &Gateway, number: usize) -> Value {
    gateway.call("POST /v1/query", json!({"sql": query(number), "source": "views"}))
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn three_workers_give_the_answers_of_one_process() {
    let (databases, alone, cluster) = (split(), Gateway::start(), Cluster::of(3));
    [&alone, &cluster].iter().for_each(|own| register(own, &databases));
    let expected = Vec::from_iter((1..=22).map(|number| answer(&alone, number)["rows"].take()));
    for pushdown in [true, false] {
        for source in ["pg", "my"] {
            cluster.call(&format!("PATCH /v1/sources/{source}"), json!({"options": {"pushdown": pushdown}}));
        }
        let mut stayed = Vec::new();
        for (number, expected) in (1..).zip(&expected) {
            let (found, by_workers) = cluster.counting(|| answer(&cluster, number));
            assert_eq!(found["rows"], *expected, "Q{number}, with pushdown {pushdown}");
            stayed.extend((by_workers == 0).then_some(number));
        }
        // Three have a scalar subquery that is not correlated. At this scale, the conditions of Q17 leave no row to read.
        stayed.retain(|own| *own != 17);
        assert_eq!(stayed, [11, 15, 22], "with pushdown {pushdown}");
    }
    assert!(cluster.rows_read().iter().all(|rows| *rows > 0), "{:?}", cluster.rows_read());
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn every_query_gives_the_published_answer() {
    let (databases, gateway) = (split(), Gateway::start());
    register(&gateway, &databases);
    for number in 1..=22 {
        let (sql, answer) = (query(number), answer(&gateway, number));
        let published = read(format!("tpch/answers-duckdb/sf0.01/q{number:02}.csv"));
        let mut expected: Vec<Vec<_>> =
            published.lines().map(|line| line.split('|').map(String::from).collect()).collect();
        let names = expected.remove(0);
        // DuckDB's generator writes other addresses and comments, and this query counts by a comment.
        if number == 13 {
            expected = databases[0].run(&format!(
                "CREATE TEMP VIEW customer AS SELECT generate_series(1, 1500) AS c_custkey; {sql}"
            ));
        }
        let rows = answer["rows"].as_array().unwrap();
        assert_eq!(rows.len(), expected.len(), "Q{number}");
        for (ours, theirs) in rows.iter().zip(&expected) {
            for (at, name) in names
                .iter()
                .enumerate()
                .filter(|(_, name)| !name.ends_with("address") && !name.ends_with("comment"))
            {
                assert!(is_same(&ours[at], &theirs[at]), "Q{number}, {name}: {ours} is not {theirs:?}");
            }
        }
    }
}
