//! Metrics, the log, traces and lineage events.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use opentelemetry_proto::tonic::trace::v1::{Span, TracesData};
use prost::Message;
use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, Relay, Server, assert_has, assert_lacks, eventually};

const PEOPLE: &str =
    "CREATE TABLE people (id INTEGER, name TEXT); INSERT INTO people VALUES (1, 'Ana'), (2, 'Bo'), (3, 'Cy')";

/// It keeps what is posted to one path with the right key, after failing the first request.
struct Collector {
    url: String,
    bodies: Arc<Mutex<Vec<Bytes>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Collector {
    fn new(path: &'static str) -> Self {
        let (runtime, bodies) = (tokio::runtime::Runtime::new().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let (kept, is_up) = (bodies.clone(), Arc::new(Mutex::new(false)));
        let take = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            assert_eq!((uri.path(), headers["x-key"].to_str().unwrap()), (path, "sesame"));
            if !std::mem::replace(&mut *is_up.lock().unwrap(), true) {
                return StatusCode::SERVICE_UNAVAILABLE;
            }
            kept.lock().unwrap().push(body);
            StatusCode::OK
        };
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        Self { url, bodies, _runtime: runtime }
    }

    fn bodies(&self) -> Vec<Bytes> {
        self.bodies.lock().unwrap().clone()
    }
}

#[test]
fn metrics_count_by_protocol_and_name_sources_only_to_monitors() {
    let (database, gateway) =
        (Server::Postgres.database(PEOPLE), Gateway::with(&["--pg-listen", "127.0.0.1:0"]));
    let relay = Relay::new(&database.url);
    gateway.source("payroll", &relay.url, json!({"max_connections": 5}));
    gateway.rows("SELECT name FROM payroll.people");
    gateway.fails("SELECT nothing FROM payroll.people");
    let url =
        format!("postgres://admin:{}@{}/vlake", gateway.token, gateway.address_of("the PostgreSQL protocol"));
    let query = ["-XAt", "-c", "SELECT name FROM payroll.people WHERE id = 2", &url];
    assert_eq!(
        vlake_tests::output_of(std::process::Command::new(vlake_tests::lab(&["psql"]).trim()).args(query)),
        "Bo\n"
    );
    relay.cut_after(0);
    gateway.fails("SELECT name FROM payroll.people");

    let by_protocol = [
        "vlake_queries_total{protocol=\"rest\",outcome=\"ok\"} 1\n",
        "vlake_queries_total{protocol=\"rest\",outcome=\"invalid_sql\"} 1\n",
        "vlake_queries_total{protocol=\"postgres\",outcome=\"ok\"} 1\n",
        "vlake_query_rows_total{protocol=\"rest\"} 3\n",
        "vlake_query_seconds_count{protocol=\"rest\"} 3\n",
        "vlake_queries_running 0\n",
    ];
    let open = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let open = open.get(format!("{}/metrics", gateway.url)).send().unwrap().text().unwrap();
    assert_has(&open, &by_protocol);
    assert_lacks(&open, &["payroll"]);

    let all = gateway.user("monitors").text("/metrics", "*/*");
    assert_has(&all, &by_protocol);
    assert_has(
        &all,
        &[
            "vlake_source_rows_total{source=\"payroll\"} 4\n",
            "vlake_source_failures_total{source=\"payroll\",outcome=\"source_unreachable\"} 1\n",
            "vlake_source_max_connections{source=\"payroll\"} 5\n",
        ],
    );
    assert!(all.ends_with("# EOF\n"));
    gateway.user("other").refused("GET /metrics", Value::Null).is("forbidden", &["monitors"]);
    Client::new(&gateway.url, "wrong").refused("GET /metrics", Value::Null).is("unauthenticated", &[]);
}

#[test]
fn each_line_of_the_log_is_json_and_a_querys_has_its_id_but_not_its_sql() {
    let (database, gateway) = (Server::Postgres.database(PEOPLE), Gateway::with(&["--log-format", "json"]));
    gateway.source("db", &database.account("hunter2", &["SELECT ON people"]), json!({}));
    let answer =
        gateway.call("POST /v1/query", json!({"sql": "SELECT id FROM db.people WHERE name <> 'sesame'"}));
    gateway.fails("SELECT CAST(name AS int) FROM db.people WHERE id = 1");
    let log = gateway.log();
    let lines = Vec::from_iter(log.lines().map(|own| serde_json::from_str::<Value>(own).unwrap()));
    let ends = Vec::from_iter(lines.iter().filter(|own| own["message"] == "a query has ended"));
    let facts = |line: &Value| json!([line["user"], line["protocol"], line["outcome"], line["rows"]]);
    assert_eq!(facts(ends[0]), json!(["admin", "rest", "ok", 3]));
    assert_eq!(facts(ends[1]), json!(["admin", "rest", "query_failed", 0]));
    assert_eq!(ends[0]["query_id"], answer["query_id"]);
    assert_lacks(&log, &["hunter2", "sesame", "Ana", &gateway.token]);
}

#[test]
fn a_query_and_its_reads_are_spans_of_the_callers_trace() {
    let collector = Collector::new("/v1/traces");
    let gateway = Gateway::with(&["--otlp-endpoint", &collector.url, "VLAKE_OTLP_HEADERS=x-key=sesame"]);
    gateway.sqlite_source("db", PEOPLE);
    let traced = |flags: &str, sql: &'static str| {
        let parent = format!("00-{}-{}-{flags}", "ab".repeat(16), "cd".repeat(8));
        Client::outcome(
            gateway.request("POST /v1/query").header("traceparent", parent).body(sql).send().unwrap(),
        )
    };
    traced("00", "SELECT name FROM db.people").unwrap();
    traced("01", "SELECT name FROM db.people WHERE name <> 'Zed'").unwrap();
    gateway.fails("SELECT secret_word");
    let spans = || -> Vec<Span> {
        let all =
            collector.bodies().into_iter().flat_map(|own| TracesData::decode(own).unwrap().resource_spans);
        all.flat_map(|own| own.scope_spans).flat_map(|own| own.spans).collect()
    };
    eventually("the spans arrive", || spans().len() >= 3);
    let [read, query, failed] = spans().try_into().unwrap();
    assert_eq!([&read.name, &query.name], ["read db", "query"]);
    assert_eq!([&read.trace_id, &query.trace_id], [&[0xab; 16]; 2]);
    assert_eq!([&read.parent_span_id[..], &query.parent_span_id], [&query.span_id[..], &[0xcd; 8]]);
    assert!(
        query.start_time_unix_nano <= read.start_time_unix_nano
            && read.start_time_unix_nano < query.end_time_unix_nano
    );
    assert_eq!(failed.status.unwrap().message, "invalid_sql");
    assert_lacks(&String::from_utf8_lossy(&collector.bodies().concat()), &["Zed", "secret_word"]);
}

#[test]
fn a_write_goes_out_as_openlineage_that_another_catalog_takes() {
    let collector = Collector::new("/api/v1/lineage");
    let gateway =
        Gateway::with(&["--openlineage-url", &collector.url, "VLAKE_OPENLINEAGE_HEADERS=x-key=sesame"]);
    let (database, folder) = (Server::Postgres.database(PEOPLE), gateway.file("out"));
    gateway.source("db", &database.account("hunter2", &["SELECT ON people"]), json!({}));
    std::fs::create_dir(&folder).unwrap();
    gateway.call(
        "POST /v1/sources",
        json!({"name": "out", "url": format!("file://{}", folder.display()), "role": "output"}),
    );
    gateway.cli(&["write", "SELECT upper(name) AS loud FROM db.people", "--into", "out.names"], "").unwrap();
    gateway
        .cli(&["write", "SELECT CAST(name AS int) AS n FROM db.people", "--into", "out.broken"], "")
        .unwrap_err();

    eventually("the events arrive", || collector.bodies().len() == 4);
    let events =
        Vec::from_iter(collector.bodies().iter().map(|own| serde_json::from_slice::<Value>(own).unwrap()));
    assert_eq!(
        Value::from_iter(events.iter().map(|own| own["eventType"].clone())),
        json!(["START", "COMPLETE", "START", "FAIL"])
    );
    assert_eq!(events[0]["run"], events[1]["run"]);
    let namespace = format!("postgres://127.0.0.1:{}", Server::Postgres.url().port().unwrap());
    let (name, output) = (format!("{}.public.people", database.name), &events[1]["outputs"][0]);
    assert_eq!(events[1]["inputs"], json!([{"namespace": namespace, "name": name}]));
    assert_eq!(
        output["facets"]["columnLineage"]["fields"],
        json!({"loud": {"inputFields": [{"namespace": namespace, "name": name, "field": "name"}]}})
    );
    assert_eq!(output["outputFacets"]["outputStatistics"]["rowCount"], 3);
    assert_lacks(&json!(events).to_string(), &["hunter2", "Ana", "SELECT"]);

    let other = Gateway::with(&["--allow-files", folder.to_str().unwrap()]);
    other.source("shop", &database.url, json!({}));
    other.source("mart", &format!("file://{}", folder.display()), json!({}));
    other.call("POST /api/v1/lineage", events[1].clone());
    assert_has(&other.get("/v1/datasets/mart.names/lineage").to_string(), &["shop.public.people"]);
}
