//! What the end-to-end suites share: a gateway process, a client for it, and throwaway databases on real servers.

mod client;
mod database;
mod folder;
mod gateway;
mod keyspace;
mod relay;
mod scripted;
mod workers;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use client::{Client, Problem};
pub use database::{Database, Server};
pub use folder::{Folder, option_of};
pub use gateway::{Gateway, signal};
pub use keyspace::{Keyspace, driver, insert_json};
pub use relay::Relay;
pub use scripted::Scripted;
pub use workers::{Cluster, WORKER_TOKEN, Worker};

/// A setting that `make test` gives. Without it a test fails.
pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run the tests with `make test`"))
}

/// A path from the root of the checkout.
pub fn checkout(path: &str) -> PathBuf {
    PathBuf::from(setting("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Runs `docker/lab`, and gives its output.
#[track_caller]
pub fn lab(arguments: &[&str]) -> String {
    output_of(Command::new(checkout("docker/lab")).args(arguments))
}

/// The standard output of a program that must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [said, complaints] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?} failed:\n{said}\n{complaints}");
    said.into()
}

/// For a database, a keyspace or a folder that one test has to itself.
pub fn unique_name() -> String {
    format!("test_{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

/// A file of the public test data, which lies beside the checkout.
pub fn shared(path: &str) -> PathBuf {
    checkout("../shared/data").join(path)
}

/// Waits for something that must come to pass. The bound is generous, and is no measure of speed.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// A property test's runner that tries the same cases each time.
pub fn seeded(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 100, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, words: &[&str]) {
    for word in words {
        assert!(!text.contains(word), "{word:?} is in:\n{text}");
    }
}

/// An answer's rows in PostgreSQL's own text, sorted as [`Database::sorted_rows`] sorts them.
pub fn as_postgres_prints(rows: &Value) -> Vec<Vec<String>> {
    let text = |value: &Value| match value {
        Value::Null => "NULL".into(),
        Value::Bool(flag) => flag.to_string()[..1].into(),
        Value::String(text) if text.parse::<chrono::NaiveDateTime>().is_ok() => text.replace('T', " "),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let mut rows: Vec<Vec<_>> = rows
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row.as_array().unwrap().iter().map(text).collect())
        .collect();
    rows.sort();
    rows
}
