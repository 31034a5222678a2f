//! The suite that every connector passes on its real server. [`run`] holds it to its [`Capabilities`]: what it
//! claims must work, and what it does not claim must be declined.

mod bench;
mod examples;
mod faults;
mod filters;
mod reads;
mod work;

use arrow::array::RecordBatch;
use serde_json::Value as Json;

use self::bench::Bench;
use crate::{Address, Capabilities, Registry};

/// A place at a source where the suite may make tables. Its methods use the source's own client, may block, and
/// panic if they fail.
pub trait Fixture {
    /// The URL of a source that has the tables made here, in its default schema.
    fn url(&self) -> String;

    /// Makes a table and fills it. Afterwards the source's statistics should know its size.
    fn create(&self, table: &Table);

    /// Values for a native type that cannot hold the usual ones for its Arrow type, such as a UUID. They are
    /// written as in [`Table::values`], and include a null if the type can hold one.
    fn examples(&self, _native_type: &str) -> Option<Vec<Json>> {
        None
    }

    /// A table's name that is as odd as the source allows.
    fn odd_table_name(&self) -> &str {
        "Odd \"Name\"; it's `é`"
    }

    /// Likewise, for three columns.
    fn odd_column_names(&self) -> [&str; 3] {
        ["Key", "select", "a \"b\".c 'd' `é`?"]
    }

    /// The size of the table for splits and faults: enough to be split, and more than the buffers between the
    /// source and its reader can hold.
    fn large_rows(&self) -> usize {
        150_000
    }

    /// Whether the source is still working on a read. For one that is not remote, nothing is left to ask.
    fn is_reading(&self) -> bool {
        false
    }

    /// Takes a remote source away, breaking the connections that are open, or gives it back.
    fn set_reachable(&self, _reachable: bool) {}
}

/// A table for a [`Fixture`] to make. Its first column is an integer primary key.
pub struct Table {
    pub name: String,
    /// The native type of each column, as the connector declares it.
    pub native_types: Vec<&'static str>,
    /// The columns' names and Arrow types, and the rows.
    pub rows: RecordBatch,
    /// The same rows in JSON. Decimals, dates and times are strings, bytes are hexadecimal, an interval is like
    /// `1 month 2 days 3 seconds`, and a duration is a count of microseconds.
    pub values: Vec<Vec<Json>>,
}

/// A check fails with what it found.
type Outcome<T = ()> = Result<T, String>;

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Outcome {
    holds.then_some(()).ok_or_else(otherwise)
}

/// Runs every check with the connector that serves the fixture's URL, and gives each failure on a line of its
/// own. Call it from a thread that has no runtime.
pub fn run(registry: &Registry, fixture: &dyn Fixture) -> Result<(), String> {
    let scheme = Address::parse(&fixture.url()).map_err(|cause| cause.to_string())?.url.scheme().to_owned();
    let claims: Capabilities = registry.capabilities(&scheme).map_err(|cause| cause.to_string())?;
    let bench = Bench::new(registry, fixture, claims)?;

    let mut outcomes = vec![
        ("harvest".to_owned(), reads::harvest(&bench)),
        ("an empty table".into(), reads::empty(&bench)),
        ("odd names".into(), reads::odd_names(&bench)),
        ("projections".into(), reads::projections(&bench)),
        ("declared filters".into(), filters::declared(&bench)),
        ("limit".into(), reads::limit(&bench)),
        ("splits".into(), reads::splits(&bench)),
        ("splits for workers".into(), reads::for_workers(&bench, registry)),
    ];
    for table in &bench.typed {
        let outcome = reads::read_back(&bench, table).and_then(|()| filters::find_again(&bench, table));
        let outcome = outcome.and_then(|()| work::as_the_gateway_would(&bench, table));
        outcomes.push((format!("type {}", table.native_types[1]), outcome));
    }
    outcomes.push(("cancel".into(), faults::cancel(&bench)));
    if bench.claims.remote {
        outcomes.push(("a source lost mid-scan".into(), faults::lost(&bench)));
    }
    outcomes.push(("lifecycle".into(), faults::lifecycle(&bench)));

    let failures: Vec<_> = outcomes
        .into_iter()
        .filter_map(|(check, outcome)| Some(format!("{check}: {}", outcome.err()?)))
        .collect();
    ensure(failures.is_empty(), || failures.join("\n"))
}
