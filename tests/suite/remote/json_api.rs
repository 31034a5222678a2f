//! JSON APIs, on Datasette.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use vlake_connector::conformance::{Fixture, Table};
use vlake_json_api::JsonApiConnector;
use vlake_tests::{Gateway, Relay, Scripted, assert_lacks, setting, unique_name};

use super::{declared, with_options};
use crate::conformance::{holds, literal, quoted, set_reachable};

/// Tables of the API's database, which go with this.
#[derive(Default)]
struct Served(RefCell<Vec<String>>);

impl Served {
    fn run(&self, sql: &str) {
        let database = rusqlite::Connection::open(setting("VLAKE_LAB_API_FILE")).unwrap();
        database.busy_timeout(Duration::from_secs(60)).unwrap();
        database.execute_batch(&format!("BEGIN IMMEDIATE; {sql}; COMMIT")).unwrap();
    }

    fn table(&self, columns: &str, rows: &str) -> String {
        let name = unique_name();
        self.run(&format!(
            "CREATE TABLE {name} ({columns}); {}",
            rows.replace("INTO t ", &format!("INTO {name} "))
        ));
        self.0.borrow_mut().push(name.clone());
        name
    }

    /// `id` from 1 to 25, and `link`.
    fn numbers(&self, link: &str) -> String {
        let rows = Vec::from_iter((1..=25).map(|id| format!("({id}, '{link}')"))).join(", ");
        self.table("id INTEGER PRIMARY KEY, link", &format!("INSERT INTO t VALUES {rows}"))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.0.take().iter().for_each(|name| self.run(&format!("DROP TABLE {name}")));
    }
}

struct Api(Served, Relay, RefCell<Vec<(String, String)>>);

impl Fixture for Api {
    fn url(&self) -> String {
        with_options(&format!("api+{}", self.1.url), &self.2.borrow())
    }

    fn create(&self, table: &Table) {
        let fields = table.rows.schema_ref().fields();
        let columns = Vec::from_iter(fields.iter().map(|own| quoted(own.name(), "\"")));
        let insert = |row: &Vec<Value>| {
            let cell = |(field, value): (&arrow::datatypes::FieldRef, &Value)| match value {
                Value::Bool(own) => format!("'{own}'"),
                _ => literal(field.data_type(), value),
            };
            format!("INSERT INTO t VALUES ({});", Vec::from_iter(fields.iter().zip(row).map(cell)).join(", "))
        };
        let columns = format!("{} INTEGER PRIMARY KEY, {}", columns[0], columns[1..].join(", "));
        let name = self.0.table(&columns, &String::from_iter(table.values.iter().map(insert)));
        let path =
            (format!("{}.path", table.name), format!("api/{name}.json?_shape=objects&_size=2000&_nocount=1"));
        let paging = [("paging", "cursor"), ("next", "next"), ("page_param", "_next"), ("records", "rows")];
        self.2.borrow_mut().extend([path, declared(table, |_| String::new())]);
        self.2
            .borrow_mut()
            .extend(paging.map(|(key, value)| (format!("{}.{key}", table.name), value.into())));
    }

    /// No more than a page is ever under way.
    fn large_rows(&self) -> usize {
        7000
    }

    fn set_reachable(&self, reachable: bool) {
        set_reachable(&self.1, reachable);
    }
}

#[test]
fn it_conforms() {
    holds(
        JsonApiConnector,
        &Api(Served::default(), Relay::new(&setting("VLAKE_LAB_API")), RefCell::default()),
    );
}

fn api() -> String {
    format!("api+{}", setting("VLAKE_LAB_API"))
}

fn by_sql(sql: &str) -> String {
    format!("api.json?_shape=objects&sql={}", sql.replace('+', "%2B").replace(' ', "+"))
}

#[test]
fn each_way_of_paging_gives_every_record_once() {
    let (gateway, served) = (Gateway::start(), Served::default());
    let table = served.numbers("x");
    let pages = |shape: &str| format!("api/{table}.json?_size=10&_shape={shape}");
    let options = json!({
        "by_header.path": pages("array"),
        "by_link.path": pages("objects"), "by_link.next": "next_url", "by_link.total": "filtered_table_rows_count",
        "by_cursor.path": pages("objects"), "by_cursor.paging": "cursor", "by_cursor.next": "next", "by_cursor.page_param": "_next",
        "by_last.path": pages("objects"), "by_last.paging": "cursor", "by_last.next": "rows.-1.id", "by_last.page_param": "id__gt",
        "by_offset.path": by_sql(&format!("select * from {table} order by id limit 10 offset :offset")), "by_offset.paging": "offset",
        "by_page.path": by_sql(&format!("select * from {table} order by id limit 10 offset 10 * (:page - 1)")), "by_page.paging": "page",
    });
    assert_eq!(gateway.source("api", &api(), options)["warnings"], json!([]));
    for way in ["header", "link", "cursor", "last", "offset", "page"] {
        assert_eq!(
            gateway.column(&format!("SELECT id FROM api.by_{way}")),
            json!(Vec::from_iter(1..=25)),
            "{way}"
        );
    }
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "api"}}));
    gateway.policy(
        "few",
        json!({"effect": "filter", "to": ["*"], "on": {"dataset": "api.by_link"}, "rows": "id > 23"}),
    );
    assert_eq!(gateway.user("ana").column("SELECT id FROM api.by_link"), json!([24, 25]));
}

#[test]
fn a_list_that_may_be_incomplete_fails() {
    let (gateway, served) = (Gateway::start(), Served::default());
    let table = served.numbers("x");
    let refused = |options: Value| {
        gateway.refused("POST /v1/sources", json!({"name": "s", "url": api(), "options": options}))
    };
    let pages = format!("api/{table}.json?_size=10&_shape=objects");
    refused(json!({"t.path": pages, "next": "wrong_name"})).is("invalid_request", &["more pages", "paging"]);
    refused(json!({"t.path": pages, "paging": "offset"})).is("connection_failed", &[]);
    refused(json!({"t.path": by_sql("select 1 as n"), "paging": "page"}))
        .is("connection_failed", &["same page twice"]);
    refused(json!({"t.path": pages, "paging": "none", "total": "filtered_table_rows_count"}))
        .is("connection_failed", &["total"]);
    refused(json!({"t.path": pages, "records": "data"})).is("connection_failed", &["no records at data"]);
    refused(json!({"t.path": "http://localhost/a"})).is("invalid_request", &["below the source's URL"]);
    refused(json!({"t.path": pages, "u.next": "a"})).is("invalid_request", &["u.path"]);

    // The fourth page overflows an integer.
    let failing = format!(
        "select id, abs(-9223372036854775807 - (:offset + 0 = 15)) as n from {table} limit 5 offset :offset"
    );
    gateway.source(
        "s",
        &api(),
        json!({"t.path": by_sql(&failing), "paging": "offset", "columns": "id bigint"}),
    );
    gateway.fails("SELECT count(*) FROM s.t").is("source_failed", &["400", "page 4"]);
    assert_eq!(gateway.column("SELECT id FROM s.t LIMIT 2"), json!([1, 2]));
}

#[test]
fn it_waits_when_it_is_told_to_and_sends_its_token() {
    let (gateway, served) = (Gateway::start(), Served::default());
    let relay = Relay::new(&setting("VLAKE_LAB_API_GUARDED"));
    let url = format!("api+{}", relay.url);
    let mut options = json!({
        "t.path": format!("api/{}.json?_size=13&_shape=objects", served.numbers("x")),
        "paging": "cursor", "next": "next", "page_param": "_next",
    });
    gateway
        .refused("POST /v1/sources", json!({"name": "s", "url": url, "options": options}))
        .is("connection_failed", &["401"]);
    options["token"] = setting("VLAKE_LAB_API_TOKEN").into();
    gateway.source("s", &url, options);
    relay.take_sent();
    assert_eq!(gateway.column("SELECT count(*) FROM s.t"), json!([25]));
    assert!(relay.take_sent().matches("GET ").count() <= 4);

    let asked = std::sync::Mutex::new(None);
    let busy = Scripted::new(move |request| match *asked.lock().unwrap().get_or_insert_with(Instant::now) {
        _ if request.contains("/never") => {
            ("429 Too Many Requests\nretry-after: Fri, 01 Jan 2100 00:00:00 GMT".into(), String::new())
        }
        first if first.elapsed() < Duration::from_secs(2) => {
            ("429 Too Many Requests\nretry-after: 2".into(), String::new())
        }
        _ => ("200 OK".into(), "[{\"n\": 1}]".into()),
    });
    let test = |path: &str| {
        gateway.try_call("POST /v1/sources", json!({"name": path, "url": format!("api+{}/{path}", busy.url)}))
    };
    test("soon").unwrap();
    assert_eq!(busy.take_requests().len(), 3, "one that is refused, the test and the harvest");
    test("never").unwrap_err().is("connection_failed", &["max_wait"]);
    assert_eq!(busy.take_requests().len(), 1);
}

#[test]
fn no_error_quotes_a_secret_that_the_server_echoes() {
    let gateway = Gateway::start();
    let link = "/t?key=hunter%2F2%2B";
    for (status, body) in [
        ("400 Bad Request", json!({"asked": link})),
        ("200 OK", json!({"next": link, "rows": []})),
        ("200 OK", json!({"errors": [link], "data": []})),
    ] {
        let server = Scripted::new(move |_| (status.into(), body.to_string()));
        let options = json!({"t.path": "t", "records": "data", "url_query": "key=hunter%2F2%2B"});
        let source = json!({"name": "s", "url": format!("api+{}", server.url), "options": options});
        assert_lacks(
            &gateway.refused("POST /v1/sources", source).is("connection_failed", &[]).detail,
            &["hunter"],
        );
    }
}

#[test]
fn a_real_that_is_too_large_is_no_infinity() {
    let (gateway, server) =
        (Gateway::start(), Scripted::new(|_| ("200 OK".into(), "[{\"x\": 1e39}]".into())));
    gateway.source("s", &format!("api+{}", server.url), json!({"t.path": "t", "columns": "x real"}));
    gateway.fails("SELECT x FROM s.t").is("inexact_value", &["\"x\""]);
}

#[test]
fn a_link_to_another_host_gets_no_credentials() {
    let (gateway, served) = (Gateway::start(), Served::default());
    let other = Scripted::new(|_| ("200 OK".into(), "{\"rows\": [{\"id\": 26}]}".into()));
    let table = served.numbers(&format!("{}/more?key=k3y", other.url));
    let mut options = json!({
        "t.path": by_sql(&format!("select * from {table}")), "next": "rows.0.link", "token": "t0ps3cret", "url_query": "key=k3y",
    });
    gateway
        .refused("POST /v1/sources", json!({"name": "s", "url": api(), "options": options}))
        .is("invalid_request", &["other_hosts"]);
    assert!(other.take_requests().is_empty());
    options["other_hosts"] = other.url.trim_start_matches("http://").into();
    gateway.source("s", &api(), options);
    assert_eq!(gateway.column("SELECT max(id) FROM s.t"), json!([26]));
    assert_lacks(&other.take_requests().concat(), &["t0ps3cret", "k3y"]);
}

#[test]
fn a_first_page_that_shows_signs_of_more_is_no_table() {
    let gateway = Gateway::start();
    let refused = |header: &'static str, body: &'static str, next: Option<&str>| {
        let server = Scripted::new(move |_| (format!("200 OK{header}"), body.into()));
        let mut options = json!({"t.path": "t"});
        next.into_iter().for_each(|own| options["next"] = own.into());
        gateway.refused(
            "POST /v1/sources",
            json!({"name": "s", "url": format!("api+{}", server.url), "options": options}),
        )
    };
    let linked = r#"{"data": [{"n": 1}], "_links": {"next": {"href": "t?page=2"}}}"#;
    for (header, body, sign) in [
        ("", linked, "_links.next.href"),
        ("", r#"{"data": [{"n": 1}], "total_pages": 3}"#, "total_pages"),
        ("", r#"{"data": [{"n": 1}], "meta": {"last_page": 3}}"#, "meta.last_page"),
        ("", r#"{"values": [{"n": 1}], "isLast": false}"#, "isLast"),
        ("", r#"{"data": [{"n": 1}], "hits": {"total": {"value": 7}}}"#, "hits.total.value"),
        ("\nX-Next-Page: 2", r#"[{"n": 1}]"#, "x-next-page"),
        ("\nX-Total-Count: 7", r#"[{"n": 1}]"#, "x-total-count"),
        ("", r#"{"data": [], "included": [{"n": 1}]}"#, "no one array"),
    ] {
        refused(header, body, None).is("invalid_request", &[sign]);
    }
    refused("", linked, Some("_links.next")).is("invalid_request", &["_links.next.href"]);
    refused("", r#"{"data": [], "errors": ["busy"]}"#, None).is("connection_failed", &["errors"]);
}

#[test]
fn pages_that_count_from_0_or_end_in_404_lose_nothing() {
    let gateway = Gateway::start();
    let server = Scripted::new(|request| {
        let page = request.split_once("page=").unwrap().1.split(' ').next().unwrap();
        match page.parse::<u8>().unwrap() {
            0..=5 => ("200 OK".into(), format!(r#"{{"all": 7, "data": [{{"n": {page}}}]}}"#)),
            6 => ("200 OK".into(), r#"{"all": 7, "data": [{"n": "six"}]}"#.into()),
            _ => ("404 Not Found".into(), String::new()),
        }
    });
    let (url, mut options) = (format!("api+{}", server.url), json!({"t.path": "t", "paging": "page"}));
    gateway
        .refused("POST /v1/sources", json!({"name": "s", "url": url, "options": options}))
        .is("invalid_request", &["page 0", "first_page"]);
    options["first_page"] = 0.into();
    gateway.source("s", &url, options.clone());
    gateway.fails("SELECT max(n) FROM s.t").is("inexact_value", &["option columns"]);
    gateway.fails("SELECT count(*) FROM s.t").is("source_failed", &["404", "total"]);
    options["total"] = "all".into();
    gateway.source("counted", &url, options);
    assert_eq!(gateway.column("SELECT count(*) FROM counted.t"), json!([7]));

    let unwell = Scripted::new(|request| match request.contains("page=0") {
        true => ("500 Internal Server Error".into(), String::new()),
        false => ("200 OK".into(), if request.contains("page=1") { r#"[{"n": 1}]"# } else { "[]" }.into()),
    });
    let options = json!({"t.path": "t", "paging": "page"});
    gateway
        .refused(
            "POST /v1/sources",
            json!({"name": "u", "url": format!("api+{}", unwell.url), "options": options}),
        )
        .is("invalid_request", &["page 0", "first_page"]);
}
