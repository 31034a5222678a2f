//! Key shipping at run time: one side of a join is read first, and the keys that it turns out to have narrow the
//! scans of the other. The join itself still runs here, so keys only ever need to give a superset.

mod conditions;
mod exec;
mod values;

use std::sync::Arc;

use vlake_connector::{Condition, Fit, Origin, Predicate, Request};

pub use self::conditions::conditions;
pub use self::exec::{KeysExec, Shipment, bind};
use crate::quoted;
use crate::scan::{Opened, TableRead};

/// So few keys are sent whatever the statistics say, since those may be stale.
pub const FEW_KEYS: usize = 1000;
pub const MOST_KEYS: usize = 200_000;
/// With keys for more of a column's values than this, a scan is quicker.
pub const LARGEST_SHARE: f64 = 0.5;
/// Each partition is a request of its own.
const MOST_PARTITIONS: usize = 10_000;

/// One of a join's keys, bound for a column.
#[derive(Clone)]
pub struct KeyUse {
    pub shipment: Arc<Shipment>,
    /// Which of the shipment's keys.
    pub key: usize,
    pub column: String,
}

/// The most keys that are worth sending for a column, or `None` if its source would make nothing of them.
pub fn limit(table: &Opened, column: &str) -> Option<usize> {
    let (entity, statistics) = (&table.entity, table.statistics());
    let values =
        vec![values::sample(&entity.variable(column)?.data_type).filter(|_| table.link.protection.pushdown)?];
    let fit = accepts(table, Predicate::In { column: column.into(), values });
    let rows = statistics.and_then(|statistics| statistics.rows).filter(|_| !table.requires_key);
    let (worthwhile, most) = match fit {
        Fit::No => return None,
        _ if !entity.access.partition_key.is_empty() => (rows.map(|rows| rows / 100), MOST_PARTITIONS),
        Fit::Superset if !table.is_lookup_key(column) => return Some(FEW_KEYS),
        _ => {
            let distinct = statistics.and_then(|statistics| statistics.distinct.get(column).copied());
            (rows.map(|rows| (distinct.unwrap_or(rows) as f64 * LARGEST_SHARE) as u64), MOST_KEYS)
        }
    };
    Some(worthwhile.map_or(most, |count| (count as usize).clamp(FEW_KEYS, most)))
}

fn accepts(table: &Opened, predicate: Predicate) -> Fit {
    let condition = Condition { predicate, origin: Origin::Keys { count: 0 } };
    table.link.source.accept(&Request::Table(table.entity.clone()).filter(condition))
}

/// What a plan says of the keys that a table waits for.
pub fn promises(read: &TableRead) -> impl Iterator<Item = String> {
    read.keys.iter().map(|keys| {
        let most = limit(&read.table, &keys.column).unwrap_or(0);
        format!(
            "{} is narrowed to the keys from {}, if they are at most {most}.",
            quoted(&keys.column),
            keys.shipment.from
        )
    })
}
