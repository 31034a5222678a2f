//! Precision and recall, against the keys that public schemas declare and that the gateway is not shown.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use vlake_tests::{Gateway, Server};

use super::{FIND, known};

/// MySQL's Chinook writes `InvoiceLine` for `invoice_line`.
fn plain(all: impl IntoIterator<Item = impl AsRef<str>>) -> BTreeSet<String> {
    all.into_iter().map(|own| own.as_ref().to_lowercase().replace('_', "")).collect()
}

fn score(name: &str, gateway: &Gateway, truth: &BTreeSet<String>) {
    assert_eq!(gateway.call(FIND, Value::Null)["warnings"], json!([]));
    let found = plain(known(gateway));
    let right = found.intersection(truth).count() as f64;
    let (precision, recall) = (right / found.len() as f64, right / truth.len() as f64);
    let (wrong, missed) = (&found - truth, truth - &found);
    println!("{name}: precision {precision:.2}, recall {recall:.2}; wrong {wrong:?}, missed {missed:?}");
    assert!(precision >= 0.9 && recall >= 0.8, "wrong {wrong:?}, missed {missed:?}");
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn chinooks_keys_are_found_across_two_servers_and_files() {
    let ([postgres, mysql], gateway) = (crate::chinook::twice(), Gateway::start());
    let declared = postgres.run(
        "SELECT format('%s.%s %s.%s', conrelid::regclass, a.attname, confrelid::regclass, b.attname) FROM pg_constraint
         JOIN pg_attribute a ON (a.attrelid, a.attnum) = (conrelid, conkey[1])
         JOIN pg_attribute b ON (b.attrelid, b.attnum) = (confrelid, confkey[1]) WHERE contype = 'f'",
    );
    // A copy has no keys or indexes.
    let copy = |tables: &str| {
        String::from_iter(tables.split(' ').map(|own| format!("CREATE TABLE bare.{own} AS TABLE {own};")))
    };
    postgres.run(&format!("CREATE SCHEMA bare; {}", copy("artist track invoice employee")));
    gateway.source("pg", &postgres.url, json!({"include": "bare.*"}));
    let copies = ["Album", "InvoiceLine", "Playlist", "MediaType"]
        .map(|own| format!("CREATE TABLE {own} AS SELECT * FROM {}.{own};", mysql.schema()));
    let bare = Server::MySql.database(&copies.concat());
    gateway.source("my", &bare.url, json!({}));
    gateway.source("all", &postgres.url, json!({}));
    for table in ["customer", "genre", "playlist_track"] {
        gateway.write(
            &format!("{table}.csv"),
            gateway.text(&format!("/v1/datasets/all.{table}/content"), "text/csv; exact=true"),
        );
    }
    gateway.call("DELETE /v1/sources/all", Value::Null);
    gateway.file_source(json!({}));
    assert_eq!(gateway.each("/v1/metadata", "primary_key"), json!(vec![[""; 0]; 11]));
    assert_eq!(declared.len(), 11);
    score("Chinook", &gateway, &plain(declared.concat()));
}

/// From clause 1.4.1 of the specification.
const TPCH: [&str; 10] = [
    "nation.n_regionkey region.r_regionkey",
    "supplier.s_nationkey nation.n_nationkey",
    "customer.c_nationkey nation.n_nationkey",
    "partsupp.ps_partkey part.p_partkey",
    "partsupp.ps_suppkey supplier.s_suppkey",
    "orders.o_custkey customer.c_custkey",
    "lineitem.l_orderkey orders.o_orderkey",
    "lineitem.l_partkey part.p_partkey",
    "lineitem.l_suppkey supplier.s_suppkey",
    "lineitem.l_partkey+l_suppkey partsupp.ps_partkey+ps_suppkey",
];

#[test]
fn tpchs_keys_are_found_and_its_paths_run() {
    let ([pg, my], gateway) = (crate::federation::tpch::split(), Gateway::start());
    pg.run(&String::from_iter(
        ["partsupp", "orders", "lineitem"]
            .map(|own| format!("ALTER TABLE {own} DROP CONSTRAINT {own}_pkey;")),
    ));
    my.run(&String::from_iter(
        ["region", "nation", "supplier", "customer", "part"]
            .map(|own| format!("ALTER TABLE {own} DROP PRIMARY KEY;")),
    ));
    gateway.source("pg", &pg.url, json!({}));
    gateway.source("my", &my.url, json!({}));
    score("TPC-H", &gateway, &plain(TPCH));

    // A customer meets a supplier in what was ordered, rather than in their nation.
    let path = gateway.get("/v1/join?from=my.customer&to=my.supplier");
    let rows = gateway.column(&format!("SELECT count(*) FROM ({}) j", path["sql"].as_str().unwrap()));
    assert_eq!(rows[0].to_string(), pg.run("SELECT count(*) FROM lineitem")[0][0]);
}

#[test]
fn small_numbers_that_merely_overlap_are_no_evidence() {
    let gateway = Gateway::start();
    let table = |name: &str, header: &str, row: &dyn Fn(u32) -> String| {
        gateway.write(name, format!("{header}\n{}", String::from_iter((1..=30).map(|n| row(n) + "\n"))));
    };
    table("categories.csv", "id,parent_id,rank", &|n| format!("{n},{},{n}", 1 + n / 4));
    table("products.csv", "ProductID,main_category_id,stock,categories,type_id,sku", &|n| {
        format!("{n},{0},{n},{0},{0},A-{n}", 1 + n % 7)
    });
    table("visits.csv", "id,product_no,product,day,sku,contact", &|n| {
        format!("{n},{0},{0},{n},A-{0},u{0}@a.test", 1 + n % 9)
    });
    table("people.csv", "id,login,category_id,prod_id", &|n| {
        format!("{n},u{n}@a.test,{},{}", 500 + n, 1 + n % 5)
    });
    gateway.file_source(json!({}));
    gateway.tag("address", json!({}));
    gateway.curate("f.visits", json!({"column_tags": {"contact": ["address"]}}));
    gateway.curate("f.people", json!({"column_tags": {"login": ["address"]}}));
    gateway.call(FIND, Value::Null);
    let expected = [
        "categories.parent_id categories.id",
        "people.prod_id products.ProductID",
        "products.main_category_id categories.id",
        "visits.contact people.login",
        "visits.product products.ProductID",
        "visits.sku products.sku",
    ];
    assert_eq!(Vec::from_iter(known(&gateway)), expected);
}

#[test]
fn a_sources_own_tables_are_likelier_than_anothers_with_the_same_numbers() {
    let gateway = Gateway::start();
    let tables = |all: &[(&str, &str)]| {
        let table = |(name, column): &(&str, &str)| {
            format!(
                "CREATE TABLE {name} (id INTEGER PRIMARY KEY, {column} INTEGER); INSERT INTO {name} VALUES (1, 2), (2, 3), (3, 3);"
            )
        };
        String::from_iter(all.iter().map(table))
    };
    gateway.sqlite_source(
        "rails",
        &tables(&[("users", "age"), ("posts", "likes"), ("people", "age"), ("pets", "person_id")]),
    );
    gateway.sqlite_source(
        "django",
        &tables(&[
            ("auth_user", "age"),
            ("auth_group", "size"),
            ("blog_post", "user_id"),
            ("blog_comment", "post_id"),
        ]),
    );
    gateway.call(FIND, Value::Null);
    let expected =
        ["blog_comment.post_id blog_post.id", "blog_post.user_id auth_user.id", "pets.person_id people.id"];
    assert_eq!(Vec::from_iter(known(&gateway)), expected);
}
