//! CSV, JSON lines and Parquet on local disk.

mod dialects;
mod formats;

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use vlake_tests::{Gateway, assert_has, shared};

/// A Parquet file with row groups of 50.
pub fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(50)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn ids(range: std::ops::Range<i64>) -> Vec<u8> {
    parquet(vec![("id", Arc::new(Int64Array::from_iter_values(range)))])
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn over(files: &[(&str, &[u8])], options: Value) -> (Gateway, Value) {
    let gateway = Gateway::start();
    files.iter().for_each(|(path, bytes)| gateway.write(path, bytes));
    let source = gateway.file_source(options);
    (gateway, source["warnings"].clone())
}

/// The paper's second example: a file is an entity, and each name in its header a variable.
#[test]
fn the_transaction_csv() {
    let header = "Transaction_date,Product,Price,Payment_Type,Name,City,State,Country,Account_Created,Last_Login,Latitude,Longitude";
    let rows = "1/2/09 6:17,Product1,1200,Mastercard,shop one,Basildon,England,United Kingdom,1/2/09 6:00,1/2/09 6:08,51.5,-1.1166667\n\
                1/4/09 12:56,Product2,3600,Visa,shop two,\"Cahaba Heights, AL\",AL,United States,11/15/08 15:47,1/4/09 12:45,33.52056,-86.8025\n";
    let (gateway, _) = over(&[("Transaction.csv", format!("{header}\n{rows}").as_bytes())], json!({}));
    let entity = &gateway.get("/v1/metadata?source=f")["items"][0];
    let each = |member: &str| {
        entity["variables"]
            .as_array()
            .unwrap()
            .iter()
            .map(|variable| variable[member].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(",")
    };
    assert_eq!((&entity["name"], each("name")), (&json!("f.public.Transaction"), header.into()));
    assert_eq!(
        each("type"),
        "text,text,bigint,text,text,text,text,text,text,text,decimal(18,5),decimal(18,7)"
    );
    assert_eq!(
        gateway.rows("SELECT city, price FROM f.transaction WHERE longitude < -80"),
        json!([["Cahaba Heights, AL", 3600]])
    );
}

#[test]
fn csv_reads_as_people_save_it() {
    let text = "town;n\r\nMálaga;2\r\n";
    let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&str, &[u8]); 9] = [
        ("windows.csv", b"town;n\r\nM\xe1laga;2\r\n"),
        ("marked.csv", &[b"\xef\xbb\xbf", text.as_bytes()].concat()),
        ("wide.csv", &utf16),
        ("mac.csv", "town,n\rMálaga,2".as_bytes()),
        ("tabs.TSV", "town\tn\nMálaga\t2\n\n\n".as_bytes()),
        ("announced.csv", "sep=|\ntown|n\nMálaga|2\n".as_bytes()),
        ("titled.csv", "Visits in May,\n,\ntown,n\nMálaga,2\n,\n".as_bytes()),
        ("padded.csv", "town , n\n\"Málaga\", 2 \n".as_bytes()),
        ("trailing.csv", "town,n\nMálaga,2,\n".as_bytes()),
    ];
    let (gateway, warnings) = over(&files, json!({}));
    assert_eq!(warnings, json!([]));
    for (file, _) in files {
        assert_eq!(
            gateway.rows(&format!("SELECT town, n FROM f.{}", &file[..file.len() - 4])),
            json!([["Málaga", 2]]),
            "{file}"
        );
    }
}

#[test]
fn csv_values_keep_what_a_type_would_change() {
    let late = format!("zip,ref\n{}00420,R2\n", "00420,1\n".repeat(5000));
    let files: [(&str, &[u8]); 5] = [
        ("na.csv", b"id,kg\n1,4\n2,NA\n3,6\n"),
        ("names.csv", b"tel,tel,,\n11,22,,\n"),
        ("late.csv", late.as_bytes()),
        ("kinds.csv", b"phone,account,amount,day,at,ok,code,tiny\n+31,12345678901234567890,0.10,2020-02-29,2020-02-29T01:00:00+01:00,TRUE,12e34,1.5e-9\n"),
        ("bare.csv", b"1,ash\n2,elm\n"),
    ];
    let (gateway, _) = over(&files, json!({"null_values": "NA"}));
    assert_eq!(gateway.rows("SELECT count(kg), sum(kg) FROM f.na"), json!([[2, 10]]));
    assert_eq!(
        gateway.rows("SELECT tel, tel_2, column_3, column_4 FROM f.names"),
        json!([[11, 22, null, null]])
    );
    assert_eq!(gateway.rows("SELECT zip, count(ref) FROM f.late GROUP BY zip"), json!([["00420", 5001]]));
    let kinds = json!([[
        "+31",
        "12345678901234567890",
        "0.10",
        "2020-02-29",
        "2020-02-29T00:00:00Z",
        true,
        "12e34",
        1.5e-9
    ]]);
    assert_eq!(gateway.rows("SELECT * FROM f.kinds"), kinds);
    assert_eq!(gateway.rows("SELECT column_1, column_2 FROM f.bare"), json!([[1, "ash"], [2, "elm"]]));

    for (line_end, stray) in [("\n", "007"), ("\r\n", "many"), ("\r", "1.5")] {
        gateway.write("na.csv", ["id,kg", "1,4", &format!("2,{stray}"), "3,6", ""].join(line_end));
        gateway.fails("SELECT sum(kg) FROM f.na").is("inexact_value", &["\"kg\"", "na.csv: line 3:", stray]);
    }
}

#[test]
fn a_broken_file_is_named_and_stops_no_other() {
    let (whole, long) = (ids(0..10), gzip(&format!("a,b\n{}", "1,2\n".repeat(9000))));
    let files: [(&str, &[u8]); 9] = [
        ("good.csv", b"a\n1\n"),
        ("quote.csv", b"a,b\n1,x\n2,\"open\n3,y\n"),
        ("ragged.csv", b"a,b\n1,2\n3,4,5\n6,7\n"),
        ("empty.csv", b""),
        ("sheet.csv", b"PK\x03\x04\x14\0\0\0\x08\0"),
        ("mixed.csv", b"a\n\xc3\xa9\n\xe9\n"),
        ("cut.csv.gz", &long[..long.len() / 2]),
        ("short.parquet", &whole[..whole.len() - 9]),
        ("lines.jsonl", b"{\"a\": 1}\n{\"a\": \n"),
    ];
    let (gateway, warnings) = over(&files, json!({}));
    assert_eq!(gateway.each("/v1/datasets", "name"), json!(["f.public.good"]));
    let expected = [
        "set quote=none (quote.csv: line 3)",
        "3 fields where the first has 2; check its quotes, or set delimiter, skip_rows or footer_rows (ragged.csv: line 3)",
        "empty (empty.csv)",
        "not text",
        "mixed.csv: line 3",
        "cut short (cut.csv.gz",
        "cut short (short.parquet",
        "lines.jsonl: line 2",
    ];
    assert_has(&warnings.to_string(), &expected);
}

#[test]
fn compressed_files_read_as_plain_ones() {
    let (csv, lines) = ("n\n1\n2\n", "{\"n\": 1}\n{\"n\": 2}\n");
    let mut bzip = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip.write_all(csv.as_bytes()).unwrap();
    let files: [(&str, &[u8]); 5] = [
        ("a.csv.gz", &[gzip("n\n1\n"), gzip("2\n")].concat()),
        ("b.csv.zst", &zstd::encode_all(csv.as_bytes(), 1).unwrap()),
        ("c.csv.bz2", &bzip.finish().unwrap()),
        ("d.ndjson.xz", &liblzma::encode_all(lines.as_bytes(), 1).unwrap()),
        ("e.json.gz", &gzip(lines)),
    ];
    let (gateway, _) = over(&files, json!({}));
    for table in ["a", "b", "c", "d", "e"] {
        assert_eq!(gateway.column(&format!("SELECT n FROM f.{table}")), json!([1, 2]), "{table}");
    }
}

#[test]
fn json_lines_keep_their_digits_and_their_nesting() {
    let lines = "{\"id\": 9007199254740993, \"price\": 0.10, \"zip\": \"00420\", \"tags\": [1, {\"a\": null}], \"any\": 1}\r\n\n\
                 {\"any\": \"\\u00e9\\n\", \"id\": null, \"at\": \"2020-02-29T12:00:00Z\", \"price\": 3}";
    let (gateway, _) =
        over(&[("events.jsonl", lines.as_bytes()), ("settings.json", b"{\n  \"a\": 1\n}\n")], json!({}));
    let rows = json!([
        [9007199254740993_u64, "0.10", "00420", "[1, {\"a\": null}]", "1", null],
        [null, "3.00", null, null, "é\n", "2020-02-29T12:00:00Z"]
    ]);
    assert_eq!(gateway.rows("SELECT * FROM f.events"), rows);
    assert_eq!(gateway.each("/v1/datasets", "type"), json!(["tabular_file", "raw_file"]));
    gateway.fails("SELECT * FROM f.\"settings.json\"").is("invalid_sql", &["raw file"]);
}

#[test]
fn a_folder_of_like_files_is_one_table() {
    let files: [(&str, &[u8]); 11] = [
        ("sales/year=2024/region=north%20east/a.csv", b"id,amount\n1,1.5\n"),
        ("sales/year=2025/region=__HIVE_DEFAULT_PARTITION__/b.csv", b"amount;id;note\n2.25;2;new\n"),
        ("sales/year=2025/_SUCCESS", b""),
        ("sales/_temporary/0/c.csv", b"id,amount\n9,9\n"),
        ("sales/README.md", b"# Sales"),
        ("export/customers.csv", b"id,name\n1,Ash\n"),
        ("export/products.csv", b"id,name,price\n1,Tea,2\n"),
        ("logs/2024/01/day.jsonl", b"{\"n\": 1}\n"),
        ("logs/2024/02/day.jsonl", b"{\"n\": 2}\n"),
        ("copies/t.csv", b"n\n1\n"),
        ("copies/t.csv.gz", &gzip("n\n1\n")),
    ];
    let (gateway, warnings) = over(&files, json!({}));
    let names = [
        "copies.t.csv",
        "copies.t.csv.gz",
        "export.customers",
        "export.products",
        "public.logs",
        "public.sales",
        "sales.README.md",
    ];
    assert_eq!(
        (gateway.each("/v1/datasets", "name"), warnings),
        (json!(names.map(|name| format!("f.{name}"))), json!([]))
    );
    assert_eq!(
        gateway.rows("SELECT * FROM f.sales ORDER BY id"),
        json!([[1, "1.50", null, 2024, "north east"], [2, "2.25", "new", 2025, null]])
    );
    assert_eq!(gateway.column("SELECT sum(n) FROM f.logs"), json!([3]));

    gateway.write("sales/year=2026/region=west/d.csv", "id,amount\n3,4\n");
    assert_eq!(gateway.column("SELECT id FROM f.sales WHERE year > 2025"), json!([3]));
    gateway.write("sales/year=2023/region=west/e.csv", "name,colour\nash,grey\n");
    gateway.fails("SELECT count(*) FROM f.sales").is("schema_changed", &["e.csv"]);
    assert_eq!(
        gateway.column("SELECT count(*) FROM f.sales WHERE year IN (2024, 2025) OR region = 'south'"),
        json!([2])
    );
}

#[test]
fn parquet_is_pruned_without_losing_a_late_match() {
    let gateway = Gateway::start();
    (0..30).for_each(|at| {
        gateway.write(&format!("files/part-{at:02}.parquet"), ids(at * 100 + 1..at * 100 + 101))
    });
    gateway.file_source(json!({}));
    assert_eq!(gateway.column("SELECT id FROM f.files WHERE id = 2999 LIMIT 1"), json!([2999]));
    assert_eq!(gateway.each("/v1/queries?limit=1", "scans")[0][0]["rows"], 50);
    for (condition, count) in [
        ("true", 3000),
        ("id <= 50", 50),
        ("id > 2950", 50),
        ("id <> 1", 2999),
        ("id < 2 OR id IN (51, 100, 101, 3000)", 5),
    ] {
        assert_eq!(
            gateway.column(&format!("SELECT count(*) FROM f.files WHERE {condition}")),
            json!([count]),
            "{condition}"
        );
    }
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "f"}}));
    gateway.policy(
        "two",
        json!({"effect": "filter", "to": ["*"], "on": {"dataset": "f.files"}, "rows": "id < 3"}),
    );
    assert_eq!(gateway.user("lead").column("SELECT count(*) FROM f.files"), json!([2]));
}

#[test]
fn parquet_columns_match_by_name() {
    let names = || Arc::new(StringArray::from(vec!["ash"])) as ArrayRef;
    let files: [(&str, &[u8]); 2] = [
        ("t/1.parquet", &parquet(vec![("id", Arc::new(Int32Array::from(vec![1]))), ("name", names())])),
        (
            "t/2.parquet",
            &parquet(vec![
                ("name", names()),
                ("added", names()),
                ("id", Arc::new(Int64Array::from(vec![1 << 40]))),
            ]),
        ),
    ];
    let (gateway, _) = over(&files, json!({}));
    assert_eq!(
        gateway.rows("SELECT * FROM f.t ORDER BY id"),
        json!([[1, "ash", null], [1_i64 << 40, "ash", "ash"]])
    );
    gateway.write("t/3.parquet", parquet(vec![("id", names()), ("name", names())]));
    gateway.fails("SELECT id FROM f.t").is("schema_changed", &["\"id\"", "3.parquet"]);
}

#[test]
fn nothing_outside_the_allowed_folder_is_read() {
    let gateway = Gateway::start();
    std::fs::create_dir(gateway.home.path().join("private")).unwrap();
    std::fs::write(gateway.home.path().join("private/pay.csv"), "pay\n90\n").unwrap();
    let link = |to: &str, name: &str| {
        std::os::unix::fs::symlink(gateway.home.path().join(to), gateway.file(name)).unwrap()
    };
    gateway.write("open.csv", "pay\n1\n");
    link("private/pay.csv", "leak.csv");
    link("private", "door");
    for path in ["../private", "door", "leak.csv", "%2E%2E/private", "../data"] {
        let url = format!("file://{}", gateway.file(path).display());
        gateway.refused("POST /v1/sources", json!({"name": "f", "url": url})).is("invalid_request", &[]);
    }
    assert_has(
        &gateway.file_source(json!({}))["warnings"].to_string(),
        &["leak.csv", "door", "--allow-files"],
    );
    assert_eq!(gateway.each("/v1/datasets", "name"), json!(["f.public.open"]));
    std::fs::remove_file(gateway.file("open.csv")).unwrap();
    link("private/pay.csv", "open.csv");
    gateway.fails("SELECT * FROM f.open").is("source_failed", &["--allow-files"]);
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn csv_spectrum_reads_as_published() {
    let gateway = Gateway::start();
    let mut names = Vec::new();
    for file in shared("csv-spectrum/csvs").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        names.push(file.file_stem().unwrap().to_str().unwrap().to_owned());
        std::fs::copy(&file, gateway.file(file.file_name().unwrap().to_str().unwrap())).unwrap();
    }
    // That file's published answer has other values than the file itself.
    names.retain(|name| name != "location_coordinates");
    gateway.file_source(json!({"text_columns": "*.*"}));
    assert!(names.len() > 10);
    for name in names {
        let expected: Value = serde_json::from_slice(
            &std::fs::read(shared(&format!("csv-spectrum/json/{name}.json"))).unwrap(),
        )
        .unwrap();
        let lines = gateway
            .stream(&format!("SELECT * FROM f.{name}"), "application/x-ndjson")
            .text()
            .unwrap()
            .replace(":null", ":\"\"");
        assert_eq!(
            lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect::<Value>(),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_table_is_not_read_without_its_log_or_without_one_of_its_parts() {
    let rows = ids(0..2);
    let files: [(&str, &[u8]); 6] = [
        ("ice/data/part-0.parquet", &rows),
        ("ice/metadata/v1.metadata.json", b"{}"),
        ("hive/day=1/part-0.parquet", &rows),
        ("hive/day=2/000000_0", &rows),
        ("plain/part-0.parquet", &rows),
        ("plain/README", b"notes"),
    ];
    let (gateway, warnings) = over(&files, json!({}));
    assert_has(&warnings.to_string(), &["Iceberg", "stale rows"]);
    gateway.fails("SELECT * FROM f.ice").is("invalid_sql", &["Iceberg"]);
    assert_eq!(gateway.tables(), json!(["hive", "plain"]));
    gateway.fails("SELECT * FROM f.hive").is("source_failed", &["000000_0", "extension"]);
    assert_eq!(gateway.column("SELECT count(*) FROM f.plain"), json!([2]));
    gateway.write("plain/_spark_metadata/0", "v1");
    gateway.fails("SELECT * FROM f.plain").is("source_failed", &["stale rows"]);
}

#[test]
#[cfg_attr(not(feature = "full"), ignore = "part of make test-full")]
fn a_hundred_thousand_files_are_listed_in_bounded_memory() {
    let gateway = Gateway::start();
    gateway.write("t/day=0/part-0.csv", "n\n1\n");
    gateway.file_source(json!({}));
    gateway.rows("SELECT n FROM f.t");
    let before = gateway.peak_memory();
    (1..100_000).for_each(|at| gateway.write(&format!("t/day={}/part-{at}.csv", at / 100), "n\n1\n"));
    assert_eq!(gateway.harvest("f")["datasets"], 1);
    assert_eq!(gateway.column("SELECT count(*) FROM f.t WHERE day = 7"), json!([100]));
    assert_eq!(gateway.column("SELECT n FROM f.t LIMIT 1"), json!([1]));
    let grown = gateway.peak_memory() - before;
    assert!(grown < 200, "{grown} MiB");
    println!("{grown} MiB");
}
