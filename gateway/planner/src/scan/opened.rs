//! A table that the door has opened: its size, its keys, and what of it the caller may know.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::arrow::datatypes::SchemaRef;
use vlake_metamodel::{Entity, Statistics};

use super::Scans;
use crate::{Error, Link, TableName, quoted};

const UNKNOWN_ROWS: f64 = 100_000.0;
/// Of one value in a file, for tables of which only the size is known.
const VALUE_BYTES: u64 = 10;
/// A table that gives this many rows, and twice as many as it was thought to have, is then taken to be vast.
const SURPRISING_ROWS: u64 = 250_000;
const VAST_ROWS: f64 = 1e8;

pub struct Opened {
    pub name: TableName,
    pub entity: Arc<Entity>,
    pub link: Link,
    /// The caller's columns.
    pub schema: SchemaRef,
    pub requires_key: bool,
    pub(super) masked: HashSet<String>,
    pub(super) is_misjudged: AtomicBool,
    pub(super) restricted: bool,
    pub(super) knows_source: bool,
    pub(super) is_admin: bool,
    pub scans: Arc<Scans>,
}

impl Opened {
    /// Even the choice of a plan would tell of what is hidden, so a restricted table has none.
    pub fn statistics(&self) -> Option<&Statistics> {
        (!self.restricted && !self.is_misjudged.load(Ordering::Relaxed)).then_some(&self.entity.statistics)
    }

    /// An estimate.
    pub fn rows(&self) -> f64 {
        let by_size = |bytes: u64| bytes / (VALUE_BYTES * self.entity.variables.len().max(1) as u64);
        match self.statistics().and_then(|known| known.rows.or(known.bytes.map(by_size))) {
            Some(rows) => rows.max(1) as f64,
            None if self.is_misjudged.load(Ordering::Relaxed) => VAST_ROWS,
            None => UNKNOWN_ROWS,
        }
    }

    /// Notes how many rows a scan has given so far, and tells the query once if that belies the estimate.
    pub(super) fn gave(&self, rows: u64) {
        if rows > SURPRISING_ROWS
            && rows as f64 > 2.0 * self.rows()
            && !self.is_misjudged.swap(true, Ordering::Relaxed)
        {
            self.scans.misjudged.notify_one();
        }
    }

    pub fn is_lookup_key(&self, column: &str) -> bool {
        self.entity.lookup_keys().flatten().any(|own| own == column)
    }

    pub(super) fn hides(&self, column: &str) -> bool {
        self.entity.variable(column).is_some() && self.schema.field_with_name(column).is_err()
    }

    pub(super) fn needs_key(&self, had_keys: bool) -> Error {
        let keys = self
            .entity
            .lookup_keys()
            .filter(|key| !key.iter().any(|column| self.hides(column) || self.masked.contains(column)));
        let keys: BTreeSet<_> =
            keys.map(|key| Vec::from_iter(key.iter().map(|own| quoted(own))).join(" and ")).collect();
        let cure = match Vec::from_iter(keys).join(", or of ") {
            _ if had_keys => {
                "its join had too many keys, or some that cannot be sent; narrow the join's other side".into()
            }
            _ if !self.link.protection.pushdown => {
                "pushdown is off for its source; tell an administrator".into()
            }
            keys if keys.is_empty() => "it has no key that you could use; tell an administrator".into(),
            keys => format!(
                "this query would scan it; give the values of {keys}, with = or IN, or by a join to a smaller table whose source shares keys"
            ),
        };
        Error::Protected(format!("{} may only be read by key (require_key), and {cure}", self.name))
    }
}
