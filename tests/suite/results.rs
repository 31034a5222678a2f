//! The result formats: read back by their own libraries, whole and cut short.

use std::io::{Read, Seek, Write};

use arrow::array::RecordBatch;
use arrow::util::pretty::pretty_format_batches;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, Server, assert_has, eventually};

const ARROW: &str = "application/vnd.apache.arrow.stream";
const PARQUET: &str = "application/vnd.apache.parquet";
const FORMATS: [&str; 5] = ["application/json", "application/x-ndjson", "text/csv", PARQUET, ARROW];

fn batches(format: &str, body: &[u8]) -> Result<Vec<RecordBatch>, Box<dyn std::error::Error>> {
    if format == ARROW {
        return Ok(arrow::ipc::reader::StreamReader::try_new(body, None)?.collect::<Result<_, _>>()?);
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(body).and(file.rewind())?;
    Ok(ParquetRecordBatchReaderBuilder::try_new(file)?.build()?.collect::<Result<_, _>>()?)
}

/// How many rows a reader of the format finds in a saved body, unless it refuses that.
fn count(format: &str, body: &[u8]) -> Option<usize> {
    let text = String::from_utf8_lossy(body);
    match format {
        "application/json" => Some(serde_json::from_str::<Value>(&text).ok()?["rows"].as_array()?.len()),
        "application/x-ndjson" => {
            text.lines().map(|line| serde_json::from_str::<Value>(line).ok().map(|_| 1)).sum()
        }
        "text/csv" => text.matches('"').count().is_multiple_of(2).then(|| text.lines().count() - 1),
        _ => Some(batches(format, body).ok()?.iter().map(RecordBatch::num_rows).sum()),
    }
}

#[test]
fn each_format_holds_the_same_values() {
    let gateway = Gateway::start();
    let sql = "SELECT 9007199254740993 AS n, CAST('1.50' AS decimal(5, 2)) AS d, 'a,\"b\"\né' AS s, '' AS e, CAST(NULL AS text) AS nothing,
                 DATE '2020-02-29' AS day, TIMESTAMPTZ '2020-02-29 12:00:00.5+01' AS at, [1, NULL] AS l";
    let body = |format| gateway.stream(sql, format).bytes().unwrap();
    let answer: Value = serde_json::from_slice(&body(FORMATS[0])).unwrap();
    let types: Value =
        answer["columns"].as_array().unwrap().iter().map(|column| column["type"].clone()).collect();
    assert_eq!(
        types,
        json!(["bigint", "decimal(5,2)", "text", "text", "text", "date", "timestamptz", "list(bigint)"])
    );
    let row = json!({"n": 9007199254740993_u64, "d": "1.50", "s": "a,\"b\"\né", "e": "", "nothing": null, "day": "2020-02-29", "at": "2020-02-29T11:00:00.500Z", "l": [1, null]});
    assert_eq!(answer["rows"][0], row.as_object().unwrap().values().cloned().collect::<Value>());
    assert_eq!(serde_json::from_slice::<Value>(&body(FORMATS[1])).unwrap(), row);
    let csv = "n,d,s,e,nothing,day,at,l\n9007199254740993,1.50,\"a,\"\"b\"\"\né\",\"\",,2020-02-29,2020-02-29T11:00:00.500Z,\"[1,null]\"\n";
    assert_eq!(body("text/csv"), csv);
    let table = |format| pretty_format_batches(&batches(format, &body(format)).unwrap()).unwrap().to_string();
    assert_has(&table(ARROW), &["9007199254740993", "1.50", "2020-02-29T11:00:00.500Z", "[1, ]"]);
    assert_eq!(table(ARROW), table(PARQUET));

    for format in FORMATS {
        for rows in [0, 50_000] {
            let answer =
                gateway.stream(&format!("SELECT value, value, INTERVAL '1 day' FROM range({rows})"), format);
            assert!(answer.headers()["content-type"].to_str().unwrap().starts_with(format));
            assert_eq!(count(format, &answer.bytes().unwrap()), Some(rows), "{format}");
        }
    }
    Client::outcome(gateway.stream("SELECT 1", "text/html")).unwrap_err().is("not_acceptable", &["text/csv"]);
    assert_eq!(
        gateway.stream("SELECT 1 AS n", "application/json;q=0.5, text/*, */*;q=0.1").text().unwrap(),
        "n\n1\n"
    );
}

#[test]
fn text_in_csv_is_not_run_by_a_spreadsheet() {
    let gateway = Gateway::start();
    let sql =
        "SELECT '=1+1' AS \"@a\", '+cmd|x' AS b, '-2+3' AS c, '-2.5' AS d, -2 AS e, '+31 20 555-0100' AS f";
    assert_eq!(
        gateway.stream(sql, "text/csv").text().unwrap(),
        "'@a,b,c,d,e,f\n'=1+1,'+cmd|x,'-2+3,-2.5,-2,+31 20 555-0100\n"
    );
    assert_eq!(
        gateway.stream(sql, "text/csv; exact=true").text().unwrap(),
        "@a,b,c,d,e,f\n=1+1,+cmd|x,-2+3,-2.5,-2,+31 20 555-0100\n"
    );
}

#[test]
fn a_source_that_dies_mid_scan_fails_visibly_in_every_format() {
    for server in [Server::Postgres, Server::MySql] {
        let (database, gateway) = (server.database(""), Gateway::start());
        database.numbers(20_000, "");
        database.run("CREATE VIEW endless AS SELECT a.n, b.n AS m FROM numbers a, numbers b");
        gateway.source("db", &database.url, json!({}));
        for format in FORMATS {
            let mut answer = gateway.stream("SELECT * FROM db.endless", format);
            let id = answer.headers()["x-vlake-query-id"].to_str().unwrap().to_owned();
            assert_eq!(answer.status(), 200);
            database.terminate(&database.running("endless")[0]);
            let mut body = Vec::new();
            assert!(answer.read_to_end(&mut body).is_err(), "{format} ended as if whole");
            assert_eq!(count(format, &body), None, "{format} reads as if whole");
            assert_has(&String::from_utf8_lossy(&body[body.len().saturating_sub(600)..]), &["reading db."]);
            let receipt = gateway.get(&format!("/v1/queries/{id}"));
            assert_eq!(
                json!([receipt["state"], receipt["error"]["code"]]),
                json!(["failed", "source_unreachable"])
            );
            eventually("the statement has gone", || database.running("endless").is_empty());
        }
    }
}
