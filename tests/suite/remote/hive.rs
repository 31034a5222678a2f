//! Tables that Hive has written, against what Hive itself reads from them.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use vlake_connector::LocalFiles;
use vlake_connector::conformance::{Fixture, Table};
use vlake_hive::HiveConnector;
use vlake_tests::{Folder, Gateway, Relay, assert_has, checkout, setting, unique_name};

use super::with_options;
use crate::conformance::{and_null, holds, parquet, quoted, set_reachable};

#[track_caller]
fn hive(statements: &str) -> String {
    let mut client = Command::new(checkout("docker/lab"));
    let mut client = client
        .args(["client", "hive"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    client.stdin.take().unwrap().write_all(statements.as_bytes()).unwrap();
    let output = client.wait_with_output().unwrap();
    assert!(output.status.success(), "{statements}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn warehouse() -> PathBuf {
    setting("VLAKE_LAB_HIVE_WAREHOUSE").into()
}

fn locations() -> String {
    format!("file://{}", warehouse().display())
}

fn gateway_on(database: &str, options: Value) -> (Gateway, Value) {
    let gateway = Gateway::with(&["--allow-files", warehouse().to_str().unwrap()]);
    let added = gateway.source("h", &format!("{}/{database}", setting("VLAKE_LAB_HIVE")), options);
    (gateway, added)
}

struct Database(String);

impl Database {
    fn new() -> Self {
        let own = Self(unique_name());
        hive(&format!("CREATE DATABASE {};", own.0));
        own
    }

    /// Writes a file, and gives its folder's URL.
    fn put(&self, path: &str, bytes: impl AsRef<[u8]>) -> String {
        let file = warehouse().join(&self.0).join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, bytes).unwrap();
        format!("file://{}", file.parent().unwrap().display())
    }

    fn run(&self, statements: &str) -> String {
        hive(&format!("USE {}; {statements};", self.0))
    }
}

struct Tables(Database, Relay);

impl Fixture for Tables {
    fn url(&self) -> String {
        with_options(&format!("{}/{}", self.1.url, self.0.0), &[("locations".into(), locations())])
    }

    fn create(&self, table: &Table) {
        let fields = table.rows.schema_ref().fields().iter().zip(&table.native_types);
        let columns =
            Vec::from_iter(fields.map(|(field, native)| format!("{} {native}", quoted(field.name(), "`"))));
        let folder = self.0.put(&format!("{}/000000_0", table.name), parquet(table).1);
        self.0.run(&format!(
            "CREATE EXTERNAL TABLE `{}` ({}) STORED AS PARQUET LOCATION '{folder}'",
            table.name,
            columns.join(", ")
        ));
    }

    fn examples(&self, native: &str) -> Option<Vec<Value>> {
        and_null(json!(["1582-10-15", "1969-12-31", "9999-12-31"])).filter(|_| native == "date")
    }

    fn odd_table_name(&self) -> &str {
        "9_select"
    }

    /// Hive's are in lower case, and have no dot.
    fn odd_column_names(&self) -> [&str; 3] {
        ["key", "select", "a b é?"]
    }

    fn set_reachable(&self, reachable: bool) {
        set_reachable(&self.1, reachable);
    }
}

#[test]
fn it_conforms() {
    let files = LocalFiles::new(&[warehouse()], &[]).unwrap();
    holds(HiveConnector(files), &Tables(Database::new(), Relay::new(&setting("VLAKE_LAB_HIVE"))));
}

/// Nested values are JSON in both, and Hive writes a map as an object.
fn as_hive_prints(rows: &Value) -> String {
    let cell = |own: &Value| match own {
        Value::Null => "NULL".into(),
        Value::String(text) => text.clone(),
        Value::Array(entries) if own[0].get("key").is_some() => {
            Value::from_iter(entries.iter().map(|own| (own["key"].as_str().unwrap(), own["value"].clone())))
                .to_string()
        }
        other => other.to_string(),
    };
    let row = |own: &Value| Vec::from_iter(own.as_array().unwrap().iter().map(cell)).join("\t") + "\n";
    rows.as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
fn agrees(gateway: &Gateway, database: &str, table: &str, (theirs, ours): (&str, &str)) {
    let mut expected = Vec::from_iter(
        hive(&format!("SELECT {theirs} FROM {database}.{table};")).lines().map(|own| format!("{own}\n")),
    );
    expected.sort();
    assert!(!expected.is_empty());
    // Hive prints a map of Avro in an order of its own.
    let cell = |own: &str| if own.starts_with('{') { serde_json::from_str(own).unwrap() } else { json!(own) };
    let cells = |text: &str| Vec::from_iter(text.split(['\t', '\n']).map(cell));
    assert_eq!(
        cells(&as_hive_prints(&gateway.rows(&format!("SELECT {ours} FROM h.{table} ORDER BY id")))),
        cells(&expected.concat()),
        "{table}"
    );
}

#[test]
fn every_format_reads_as_hive_reads_it() {
    let (gateway, _) = gateway_on("sales", json!({"locations": locations()}));
    let plain =
        "id, c_tinyint, c_smallint, c_int, c_bigint, c_decimal, c_string, c_varchar, c_boolean, c_date";
    let theirs = format!("{plain}, CAST(c_char AS string), lower(hex(c_binary))");
    let ours = format!("{plain}, c_char, encode(c_binary, 'hex')");
    for format in ["text", "parquet", "orc", "avro"] {
        let table = format!("types_{format}");
        agrees(&gateway, "sales", &table, (&theirs, &ours));
        let floats = json!([[1.5, 2.25], [-0.1, -1e300], [3e38, 0.1], [null, null], [0.0, 0.0]]);
        assert_eq!(
            gateway.rows(&format!("SELECT c_float, c_double FROM h.{table} ORDER BY id")),
            floats,
            "{table}"
        );
        agrees(&gateway, "sales", &format!("nested_{format}"), ("*", "*"));
    }
    for table in ["types_parquet", "types_avro"] {
        let times = gateway.column(&format!("SELECT c_timestamp FROM h.{table} WHERE id <> 3 ORDER BY id"));
        assert_eq!(
            times,
            json!(["2024-02-29T12:34:56.789", "1969-12-31T23:59:58.500", null, "1970-01-01T00:00:00"]),
            "{table}"
        );
    }
    for table in ["types_text", "types_orc"] {
        gateway.fails(&format!("SELECT c_timestamp FROM h.{table}")).is("inexact_value", &[]);
    }
    for table in [
        "added_parquet",
        "added_orc",
        "added_text",
        "renamed_parquet",
        "renamed_orc",
        "with_header",
        "bucketed",
    ] {
        agrees(&gateway, "sales", table, ("*", "*"));
    }
    agrees(
        &gateway,
        "sales",
        "orders",
        ("id, amount, year, nullif(region, '__HIVE_DEFAULT_PARTITION__')", "*"),
    );
    assert_eq!(
        gateway.column("SELECT c_date FROM h.old_dates WHERE format = 'text' ORDER BY id"),
        json!(["1500-03-01", "1582-10-15"])
    );
    for format in ["parquet", "orc"] {
        gateway
            .fails(&format!("SELECT c_date FROM h.old_dates WHERE format = '{format}'"))
            .is("inexact_value", &["1582"]);
    }
}

#[test]
fn what_cannot_be_read_exactly_is_refused_by_name() {
    let own = format!("{}/sales.db", locations());
    let (gateway, added) = gateway_on("sales", json!({"locations": own}));
    for (table, words) in [
        ("acid", "transactional"),
        ("insert_only", "transactional"),
        ("big_orders", "Hive view"),
        ("in_kudu", "Kudu"),
    ] {
        assert_has(&added["warnings"].to_string(), &[&format!("sales.{table}: it cannot be queried")]);
        gateway.fails(&format!("SELECT * FROM h.{table}")).is("invalid_sql", &[table, words]);
    }
    // One partition lies outside, so a query that works has not touched it.
    gateway.fails("SELECT * FROM h.orders").is("source_failed", &["partition", "locations"]);
    assert_eq!(
        gateway.column(
            "SELECT id FROM h.orders WHERE year > 2023 AND region IN ('south', 'Asia/Pacific rim') ORDER BY 1"
        ),
        json!([4, 5])
    );
    let bare = json!({"name": "bare", "url": setting("VLAKE_LAB_HIVE")});
    gateway.refused("POST /v1/sources", bare.clone()).is("invalid_request", &["locations"]);
    let closed = json!({"name": "closed", "url": bare["url"], "options": {"locations": "file:///etc"}});
    gateway.refused("POST /v1/sources", closed).is("invalid_request", &["--allow-files"]);
}

#[test]
fn text_on_hdfs_follows_its_settings_and_a_shared_folder_is_no_way_round_a_policy() {
    let database = Database::new();
    let folder = Folder::new(
        "VLAKE_LAB_HDFS",
        &[
            ("t/a", b"1,a\\,b\\n,long text,TRUE\r\n2,\\N,-\r3\n4,,,,extra".into()),
            ("t/_skipped", b"9".into()),
        ],
    );
    let root = format!(
        "hdfs://{}:{}{}",
        folder.url.host_str().unwrap(),
        folder.url.port().unwrap(),
        folder.url.path()
    );
    let create = |name: &str| {
        database.run(&format!(
            "CREATE EXTERNAL TABLE {name} (id int, s string, v varchar(4), b boolean) \
             ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\\\' NULL DEFINED AS '-' LOCATION '{root}/t'"
        ))
    };
    create("t");
    create("twin");
    let url = format!("{}/{}", setting("VLAKE_LAB_HIVE").replace("//", "//vlake@"), database.0);
    let gateway = Gateway::start();
    gateway.source("h", &url, json!({"locations": root}));
    agrees(&gateway, &database.0, "t", ("id, lower(hex(s)), v, b", "id, encode(s, 'hex'), v, b"));

    let ana = gateway.user("ana");
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "h"}}));
    gateway
        .policy("few", json!({"effect": "filter", "to": ["*"], "on": {"dataset": "h.t"}, "rows": "id = 1"}));
    assert_eq!(ana.column("SELECT id FROM h.t"), json!([1]));
    ana.fails("SELECT id FROM h.twin").is("not_found", &[]);
    database.run("ALTER TABLE t CHANGE b renamed boolean");
    gateway.fails("SELECT b FROM h.t").is("schema_changed", &["\"b\""]);
}

/// The file has 11:00 UTC on Julian day 2,460,311, which is noon of 1 January 2024 in Berlin.
#[test]
fn a_time_is_on_its_writers_clock_as_text_too() {
    use parquet::data_type::{Int96, Int96Type};

    let schema = parquet::schema::parser::parse_message_type("message m { required int96 seen; }").unwrap();
    let (mut bytes, nanoseconds) = (Vec::new(), 11 * 3_600_000_000_000_u64);
    let mut file =
        parquet::file::writer::SerializedFileWriter::new(&mut bytes, schema.into(), Default::default())
            .unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let time = Int96::from(vec![nanoseconds as u32, (nanoseconds >> 32) as u32, 2_460_311]);
    column.typed::<Int96Type>().write_batch(&[time], None, None).unwrap();
    column.close().and_then(|()| group.close()).and_then(|_| file.close()).unwrap();

    let database = Database::new();
    let folder = database.put("t/part", bytes);
    database.run(&format!("CREATE EXTERNAL TABLE t (seen timestamp) STORED AS PARQUET LOCATION '{folder}'"));
    for as_text in ["t.other", "t.seen"] {
        let options =
            json!({"locations": locations(), "time_zone": "Europe/Berlin", "text_columns": as_text});
        let (gateway, _) = gateway_on(&database.0, options);
        assert_eq!(gateway.column("SELECT seen FROM h.t"), json!(["2024-01-01T12:00:00"]), "{as_text}");
    }
}
