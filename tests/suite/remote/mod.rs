//! File servers, JSON APIs, knowledge graphs, Hive and HBase.

mod graphs;
#[cfg(feature = "full")]
mod hbase;
#[cfg(feature = "full")]
mod hive;
mod json_api;
mod shares;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use vlake_connector::conformance::Table;

use crate::conformance::quoted;

fn with_options(url: &str, options: &[(String, String)]) -> String {
    let escaped = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let pairs =
        Vec::from_iter(options.iter().map(|(key, value)| format!("{}={}", escaped(key), escaped(value))));
    format!("{url}?{}", pairs.join("&"))
}

/// The option that declares a table's columns, each with what `place` says of its position.
fn declared(table: &Table, place: impl Fn(usize) -> String) -> (String, String) {
    let fields = table.rows.schema_ref().fields().iter().zip(&table.native_types).enumerate();
    let columns =
        fields.map(|(at, (field, native))| format!("{} {native} {}", quoted(field.name(), "\""), place(at)));
    (format!("{}.columns", table.name), Vec::from_iter(columns).join(", "))
}

fn http() -> reqwest::blocking::Client {
    reqwest::blocking::Client::builder().no_proxy().timeout(None).build().unwrap()
}
