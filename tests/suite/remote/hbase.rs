//! HBase, through its REST gateway.

use std::cell::RefCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use serde_json::{Value, json};
use vlake_connector::conformance::{Fixture, Table};
use vlake_hbase::HBaseConnector;
use vlake_tests::{Gateway, Relay, assert_has, lab, seeded, setting, unique_name};

use super::{declared, http, with_options};
use crate::conformance::{holds, set_reachable};

type Row = (Vec<u8>, Vec<(String, Vec<u8>)>);

struct Namespace(String);

impl Namespace {
    fn new() -> Self {
        let own = Self(unique_name());
        http().post(Self::url(&format!("namespaces/{}", own.0))).send().unwrap().error_for_status().unwrap();
        own
    }

    fn url(path: &str) -> String {
        format!("{}/{path}", setting("VLAKE_LAB_HBASE").replace("hbase:", "http:"))
    }

    fn put(&self, path: &str, body: &Value) {
        http()
            .put(Self::url(&format!("{}:{path}", self.0)))
            .json(body)
            .send()
            .unwrap()
            .error_for_status()
            .unwrap();
    }

    fn create(&self, table: &str, rows: &[Row]) {
        self.put(
            &format!("{table}/schema"),
            &json!({"ColumnSchema": [{"name": "f", "VERSIONS": "3"}, {"name": "g"}]}),
        );
        self.insert(table, rows);
    }

    fn insert(&self, table: &str, rows: &[Row]) {
        let cell = |(name, value): &(String, Vec<u8>)| json!({"column": STANDARD.encode(name), "$": STANDARD.encode(value)});
        let row = |(key, cells): &Row| json!({"key": STANDARD.encode(key), "Cell": Value::from_iter(cells.iter().map(cell))});
        rows.chunks(2000).for_each(|own| {
            self.put(&format!("{table}/rows"), &json!({"Row": Value::from_iter(own.iter().map(row))}))
        });
    }
}

struct Tables(Namespace, Relay, RefCell<Vec<(String, String)>>);

impl Fixture for Tables {
    fn url(&self) -> String {
        with_options(&self.1.url, &self.2.borrow())
    }

    fn create(&self, table: &Table) {
        let bytes = |at: usize, value: &Value| match value.as_str() {
            Some(own) if table.native_types[at] == "binary" => {
                (0..own.len() / 2).map(|at| u8::from_str_radix(&own[2 * at..][..2], 16).unwrap()).collect()
            }
            other => other.map_or_else(|| value.to_string(), Into::into).into_bytes(),
        };
        let row = |row: &Vec<Value>| {
            let cells = row.iter().enumerate().skip(1).filter(|(_, value)| !value.is_null());
            let cells = cells
                .map(|(at, value)| (format!("f:c{at}"), bytes(at, value)))
                .chain([("g:other".into(), vec![1])]);
            (row[0].as_i64().unwrap().to_be_bytes().into(), cells.collect())
        };
        self.0.create(&table.name, &Vec::from_iter(table.values.iter().map(row)));
        if table.name == "large" {
            lab(&[
                "client",
                "hbase",
                "split",
                &format!("{}:large", self.0.0),
                r"\x00\x00\x00\x00\x00\x00\x27\x10",
            ]);
        }
        self.2
            .borrow_mut()
            .push(declared(table, |at| if at == 0 { "from :key#b".into() } else { format!("from f:c{at}") }));
    }

    fn odd_table_name(&self) -> &str {
        "9_Odd-name.é"
    }

    fn large_rows(&self) -> usize {
        24_000
    }

    fn set_reachable(&self, reachable: bool) {
        set_reachable(&self.1, reachable);
    }
}

#[test]
fn it_conforms() {
    let namespace = Namespace::new();
    let options = vec![("namespace".into(), namespace.0.clone())];
    holds(HBaseConnector, &Tables(namespace, Relay::new(&setting("VLAKE_LAB_HBASE")), options.into()));
}

#[test]
fn ranges_of_keys_keep_the_rows_that_their_filters_do() {
    let (namespace, gateway) = (Namespace::new(), Gateway::start());
    let cell = |value: &[u8]| vec![("f:v".to_owned(), value.to_vec())];
    namespace
        .create("numbers", &Vec::from_iter((-9..=9_i32).map(|n| (n.to_be_bytes().into(), cell(b"old")))));
    namespace
        .insert("numbers", &Vec::from_iter((-9..=9_i32).map(|n| (n.to_be_bytes().into(), cell(b"new")))));
    namespace.create("words", &["a", "ab", "abc", "b", "é"].map(|own| (own.into(), cell(b"1"))));
    // As Java writes new BigDecimal("-1.05"), 1.5, true and the first millisecond of 2024.
    let java: [(&str, &[u8]); 4] = [
        ("d", &[0, 0, 0, 2, 0x97]),
        ("f", &[0x3f, 0xf8, 0, 0, 0, 0, 0, 0]),
        ("b", &[0xff]),
        ("t", &1_704_067_200_001_i64.to_be_bytes()),
    ];
    namespace.create(
        "java",
        &[(b"k".into(), java.map(|(name, bytes)| (format!("f:{name}"), bytes.into())).into())],
    );
    namespace.create("unmapped", &[]);
    let added = gateway.source("h", &setting("VLAKE_LAB_HBASE"), json!({
        "namespace": namespace.0,
        "numbers.columns": "n integer from :key#b, v text from f:v, absent text from g:none",
        "words.columns": "w text from :key, v bigint from f:v#b",
        "java.columns": "k text from :key, d decimal(5,2) from f:d#b, f double from f:f#b, b boolean from f:b#b, t timestamp from f:t#b",
    }));
    assert_has(&added["warnings"].to_string(), &["unmapped.columns"]);
    assert_eq!(
        gateway.rows("SELECT d, f, b, t FROM h.java"),
        json!([["-1.05", 1.5, true, "2024-01-01T00:00:00.001"]])
    );
    assert_eq!(gateway.rows("SELECT count(*), count(absent) FROM h.numbers"), json!([[19, 0]]));
    assert_eq!(gateway.column("SELECT DISTINCT v FROM h.numbers"), json!(["new"]));
    assert_eq!(
        gateway.column("SELECT w FROM h.words WHERE w LIKE 'ab%' OR w > 'b' ORDER BY 1"),
        json!(["ab", "abc", "é"])
    );
    gateway.fails("SELECT v FROM h.words").is("inexact_value", &["\"v\""]);

    gateway.rows("SELECT v FROM h.numbers WHERE n BETWEEN -1 AND 1");
    assert_eq!(gateway.each("/v1/queries", "scans")[0][0]["rows"], 3);
    let test = (0..5_usize, -10..=10_i32);
    let check = |(tests, is_any): (Vec<(usize, i32)>, bool)| {
        let holds = |n: i32, (sign, bound): &(usize, i32)| {
            [n < *bound, n <= *bound, n == *bound, n >= *bound, n > *bound][*sign]
        };
        let keeps = |n: &i32| {
            if is_any {
                tests.iter().any(|own| holds(*n, own))
            } else {
                tests.iter().all(|own| holds(*n, own))
            }
        };
        let each = Vec::from_iter(
            tests.iter().map(|(sign, bound)| format!("n {} {bound}", ["<", "<=", "=", ">=", ">"][*sign])),
        );
        let sql = format!(
            "SELECT n FROM h.numbers WHERE v = 'new' AND ({}) ORDER BY n",
            each.join(if is_any { " OR " } else { " AND " })
        );
        prop_assert_eq!(gateway.column(&sql), Value::from_iter((-9..=9).filter(keeps)), "{}", sql);
        Ok(())
    };
    seeded(60).run(&(proptest::collection::vec(test, 1..4), any::<bool>()), check).unwrap();
}

/// The gateway's answers are those that it gives, minutes later, when its store is killed: a scan seems to have ended.
#[test]
fn a_store_that_has_died_fails_the_query() {
    let gateway = Gateway::start();
    let options = json!({"namespace": "default", "roasts.columns": "id text from :key"});
    gateway.source("h", &setting("VLAKE_LAB_HBASE"), options.clone());
    assert_eq!(gateway.column("SELECT count(*) FROM h.roasts"), json!([4]));
    // The store is gone for the scan alone, after its regions have been listed.
    let real = setting("VLAKE_LAB_HBASE").replace("hbase:", "http:");
    let dying = vlake_tests::Scripted::new(move |request| match request.split(' ').nth(1).unwrap() {
        path if path.ends_with("/scanner") => {
            ("201 Created\nlocation: /roasts/scanner/1".into(), String::new())
        }
        path if path.contains("/scanner/") => ("204 No Content".into(), String::new()),
        path if path.contains("multiget") => ("500 Server Error".into(), String::new()),
        path => (
            "200 OK".into(),
            http()
                .get(format!("{real}{path}"))
                .header("accept", "application/json")
                .send()
                .unwrap()
                .text()
                .unwrap(),
        ),
    });
    gateway.source("dying", &dying.url.replace("http:", "hbase:"), options);
    gateway.fails("SELECT count(*) FROM dying.roasts").is("source_unreachable", &["region"]);
}
