//! The formats beside CSV. `tests/cases/formats.py` has written the binary ones, and says what they hold.

use std::path::Path;

use serde_json::{Value, json};
use vlake_tests::{Folder, Gateway, assert_has, assert_lacks, checkout};

use super::over;

fn gather(folder: &Path, prefix: &str, found: &mut Vec<(String, Vec<u8>)>) {
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().to_str().unwrap());
        match std::fs::read(entry.path()) {
            Ok(bytes) => found.push((name, bytes)),
            Err(_) => gather(&entry.path(), &format!("{name}/"), found),
        }
    }
}

fn samples() -> Vec<(String, Vec<u8>)> {
    let mut found = Vec::new();
    gather(&checkout("tests/cases/formats"), "", &mut found);
    found
}

fn local() -> Gateway {
    let gateway = Gateway::start();
    samples().iter().for_each(|(path, bytes)| gateway.write(path, bytes));
    gateway.file_source(json!({}));
    gateway
}

#[test]
fn each_reads_alike_from_disk_s3_and_hdfs() {
    let (gateway, files) = (local(), samples());
    let files = Vec::from_iter(files.iter().map(|(path, bytes)| (path.as_str(), bytes.clone())));
    let folders = ["VLAKE_LAB_S3", "VLAKE_LAB_HDFS"].map(|variable| Folder::new(variable, &files));
    for (name, folder) in ["s", "h"].iter().zip(&folders) {
        gateway.source(name, folder.url.as_str(), json!({}));
    }
    let typed = json!([
        [9007199254740993_u64, "Málaga", "12.50", "2020-02-29", "2020-02-29T12:00:00.123456Z", ["a", "b"]],
        [2, null, null, null, null, null]
    ]);
    let sales = json!([
        ["00420", "0.300", "2020-02-29", "2020-02-29T12:30:00", true, "09:05:00"],
        ["10115", "1234.567", "2020-03-01", "2020-03-01T00:00:00", false, "#N/A"]
    ]);
    let ledger = json!([[1, "north east", null], [3, "south", null], [4, null, null], [5, "south", {"x": 1, "names": ["a"]}]]);
    for source in ["f", "s", "h"] {
        for table in ["stripes", "frame", "stream", "records"] {
            assert_eq!(
                gateway.rows(&format!("SELECT * FROM {source}.{table} ORDER BY id DESC")),
                typed,
                "{source}.{table}"
            );
            assert_eq!(
                gateway.rows(&format!("SELECT count(*) FROM {source}.{table}")),
                json!([[2]]),
                "{source}.{table}"
            );
        }
        assert_eq!(gateway.rows(&format!("SELECT * FROM {source}.office.sales")), sales);
        assert_eq!(
            gateway.rows(&format!("SELECT * FROM {source}.office.pay")),
            json!([["Ash \"A\"\nBirch", 90]])
        );
        assert_eq!(gateway.rows(&format!("SELECT town, n FROM {source}.old")), json!([["Málaga", 2]]));
        assert_eq!(gateway.rows(&format!("SELECT n, site, place FROM {source}.ledger ORDER BY n")), ledger);
        assert_eq!(
            gateway.column(&format!("SELECT n FROM {source}.ledger WHERE site = 'north east'")),
            json!([1])
        );
    }
    assert_eq!(gateway.column("SELECT kg FROM f.office.typed"), json!(["1.234", "2,5"]));
    assert_lacks(&gateway.tables().to_string(), &["Hidden", "Empty"]);
}

#[test]
fn a_file_that_is_cut_short_never_gives_fewer_rows() {
    let gateway = local();
    for (file, bytes) in samples().iter().filter(|(file, _)| !file.contains('/')) {
        let table = file.split('.').next().unwrap().replace("office", "office.pay");
        // A stream of Arrow may end after any batch, and the old workbook is padded.
        for cut in [3, 9, 20, bytes.len() / 3].into_iter().filter(|cut| !file.ends_with(".xls") || *cut > 20)
        {
            gateway.write(file, &bytes[..bytes.len() - cut]);
            match gateway.try_rows(&format!("SELECT * FROM f.{table}")) {
                Ok(rows) => assert_eq!((file.as_str(), rows), ("old.xls", json!([["Málaga", 2]])), "{cut}"),
                Err(problem) => assert_has(&problem.is("source_failed", &[]).detail, &[file]),
            }
        }
    }
}

#[test]
fn a_sheet_and_its_workbook_do_not_show_each_other() {
    let gateway = local();
    let user = gateway.user("u");
    gateway.policy("read", json!({"effect": "allow", "to": ["u"], "on": {"source": "f"}}));
    gateway.policy("no", json!({"effect": "deny", "to": ["u"], "on": {"dataset": "f.office.Pay"}}));
    user.refused("GET /v1/datasets/f.office.xlsx/content", Value::Null).is("not_found", &[]);
    assert_has(&user.text("/v1/datasets/f.office.Sales/content", "*/*"), &["00420", "1234.567"]);
    gateway.policy("no", json!({"effect": "deny", "to": ["u"], "on": {"dataset": "f.office.xlsx"}}));
    user.fails("SELECT * FROM f.office.pay").is("not_found", &[]);
}

#[test]
fn a_delta_table_is_read_as_its_log_now_stands_or_refused_by_name() {
    let gateway = local();
    let commit = |version: u32, action: Value| {
        gateway.write(&format!("ledger/_delta_log/{version:020}.json"), action.to_string())
    };
    gateway.write(
        "ledger/more.parquet",
        super::parquet(vec![("n", std::sync::Arc::new(arrow::array::Int64Array::from(vec![100])))]),
    );
    let mut file = json!({"path": "more.parquet", "size": gateway.file("ledger/more.parquet").metadata().unwrap().len(), "partitionValues": {"site": "west"}});
    assert_eq!(gateway.column("SELECT sum(n) FROM f.ledger"), json!([13]));
    commit(5, json!({"add": file}));
    gateway.fails("SELECT * FROM f.ledger").is("source_failed", &["version 4 is missing"]);
    commit(4, json!({"commitInfo": {}}));
    assert_eq!(gateway.column("SELECT sum(n) FROM f.ledger"), json!([113]));
    file["deletionVector"] = json!({"storageType": "u", "cardinality": 1});
    for (action, words) in [
        (json!({"add": file}), "deletion vectors"),
        (json!({"add": {"path": "../stripes.orc", "size": 1}}), "outside its folder"),
        (json!({"protocol": {"minReaderVersion": 3, "readerFeatures": ["typeWidening"]}}), "typeWidening"),
    ] {
        commit(6, action);
        gateway.fails("SELECT * FROM f.ledger").is("source_failed", &[words]);
    }
}

#[test]
fn json_arrays_documents_and_pages_have_tables() {
    let page = "<title>x</title><script>'<table>'</script><table><tr><td>layout<table id=towns>
        <tfoot><tr><td>All<td>x<td>3</tfoot><thead><tr><th rowspan=2>Land<th colspan=2>Town<tr><th>name<th>people</thead>
        <tr><td rowspan=2>Spain<td>M&aacute;laga<br>centre<td>1,234,567<tr><td><b>Le</b>on<td><span style='display: none'><span>0</span>7</span>12</table></table>";
    let files: [(&str, &[u8]); 6] = [
        ("list.json", b"\xef\xbb\xbf[\r\n {\"id\": 9007199254740993, \"at\": {\"x\": 1}},\r\n {\"price\": 0.10}\r\n]\r\n"),
        ("answer.json", b"{\"count\": 2, \"result\": {\"items\": [{\"n\": 1}, {\"n\": 2}]}}"),
        ("both.json", b"{\n\"a\": [{\"n\": 1}],\n\"b\": [{\"m\": 2}]}"),
        ("census.html", page.as_bytes()),
        ("broken.json", b"[{\"a\": 1},\n{\"a\": NaN}]"),
        ("plain.html", b"<p>No table"),
    ];
    let (gateway, warnings) = over(&files, json!({}));
    assert_has(&warnings.to_string(), &["broken.json", "line 2"]);
    assert_eq!(gateway.tables(), json!(["a", "answer", "b", "census", "list"]));
    assert_eq!(
        gateway.rows("SELECT id, at->>'x', price FROM f.list"),
        json!([[9007199254740993_u64, "1", null], [null, null, "0.10"]])
    );
    assert_eq!(gateway.rows("SELECT sum(n), max(m) FROM f.answer, f.both.b"), json!([[3, 2]]));
    assert_eq!(
        gateway.rows("SELECT land, \"Town name\", \"Town people\" FROM f.census"),
        json!([["Spain", "Málaga centre", 1234567], ["Spain", "Leon", 12]])
    );
    gateway.write("list.json", "[{\"id\": 1}, {\"id\": 2}");
    gateway.fails("SELECT id FROM f.list").is("source_failed", &["cut short"]);
}

/// As Spark writes them: nanoseconds of the day, and then the Julian day, of which 9999-12-31 is 5,373,484.
#[test]
fn a_nested_timestamp_of_96_bits_does_not_wrap_around() {
    use parquet::data_type::{Int96, Int96Type};

    let schema = "message m { required group s { required int96 at; }
        required group l (LIST) { repeated group list { required int96 element; } } }";
    let (schema, mut bytes) = (parquet::schema::parser::parse_message_type(schema).unwrap(), Vec::new());
    let mut file =
        parquet::file::writer::SerializedFileWriter::new(&mut bytes, schema.into(), Default::default())
            .unwrap();
    let (mut group, last_day) = (file.next_row_group().unwrap(), [Int96::from(vec![0, 0, 5_373_484])]);
    for levels in [None, Some(([1], [0]))] {
        let mut column = group.next_column().unwrap().unwrap();
        let (defined, repeated) =
            levels.as_ref().map(|(defined, repeated)| (&defined[..], &repeated[..])).unzip();
        column.typed::<Int96Type>().write_batch(&last_day, defined, repeated).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.close().unwrap();
    let (gateway, _) = over(&[("far.parquet", &bytes)], json!({}));
    assert_eq!(
        gateway.rows("SELECT s['at'], l[1] FROM f.far"),
        json!([["9999-12-31T00:00:00", "9999-12-31T00:00:00"]])
    );
}
