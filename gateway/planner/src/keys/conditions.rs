//! Choosing, from the keys that were found, those that a table is sent.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::common::DataFusionError;
use datafusion::execution::TaskContext;
use vlake_connector::{Comparison, Condition, Fit, Origin, Predicate, Value};

use super::{KeyUse, accepts, limit, values};
use crate::scan::{Opened, TableRead};
use crate::{Result, quoted};

/// Servers refuse a longer statement, and a key may be written twice.
const MOST_BYTES: usize = 4 << 20;
/// A server may search an index for every pairing of the keys for two of its columns.
const MOST_PAIRINGS: usize = 100_000;

/// Keys for one column, or for all those of a partition key.
struct Found<'a> {
    uses: Vec<&'a KeyUse>,
    keys: Vec<ArrayRef>,
}

impl Found<'_> {
    fn count(&self) -> usize {
        self.keys[0].len()
    }

    fn has(&self, column: &String) -> bool {
        self.uses.iter().any(|own| own.column == *column)
    }
}

/// `None` if no row can be wanted. What became of each shipment goes into `notes`.
pub async fn conditions(
    read: &TableRead,
    context: &Arc<TaskContext>,
    notes: &mut Vec<String>,
) -> Result<Option<Vec<Condition>>> {
    let table = &*read.table;
    let mut note = |uses: &[&KeyUse], outcome: String| {
        let columns = Vec::from_iter(uses.iter().map(|own| quoted(&own.column))).join(" and ");
        notes.push(format!("For {columns}, {} gave {outcome}.", uses[0].shipment.from));
    };
    let mut found = Vec::new();
    for uses in grouped(read) {
        let Some(all) = uses[0].shipment.keys(context).await? else {
            note(&uses, "too many rows to send their keys".into());
            continue;
        };
        let typed = uses
            .iter()
            .filter_map(|own| Some((&all[own.key], &table.entity.variable(&own.column)?.data_type)));
        let keys = values::distinct(typed).map_err(DataFusionError::from)?;
        if keys[0].is_empty() {
            return Ok(None);
        }
        found.push(Found { uses, keys });
    }
    found.sort_by_key(|own| (!table.is_lookup_key(&own.uses[0].column), own.count()));

    let (mut sent, mut conditions) = (Vec::new(), Vec::new());
    for own in &found {
        let count = own.count();
        match predicate(table, own, &sent) {
            Ok(predicate) => {
                note(&own.uses, format!("{count} key{}", if count == 1 { "" } else { "s" }));
                conditions.push(Condition { predicate, origin: Origin::Keys { count } });
                sent.push(own);
            }
            Err(why) => note(&own.uses, format!("{count} keys, which were not sent: {why}")),
        }
    }
    Ok(Some(conditions))
}

/// The columns of a partition key go together if one join has keys for them all, and every other goes alone.
fn grouped(read: &TableRead) -> Vec<Vec<&KeyUse>> {
    let partition = &read.table.entity.access.partition_key;
    let whole_key = |first: &KeyUse| -> Option<Vec<&KeyUse>> {
        let of_join = || read.keys.iter().filter(|own| Arc::ptr_eq(&own.shipment, &first.shipment));
        partition.iter().map(|column| of_join().find(|own| own.column == *column)).collect()
    };
    let together = read.keys.iter().filter(|_| partition.len() > 1).find_map(whole_key);
    let alone = read.keys.iter().filter(|own| together.is_none() || !partition.contains(&own.column));
    let alone: Vec<_> = alone.map(|own| vec![own]).collect();
    together.into_iter().chain(alone).collect()
}

fn predicate(table: &Opened, own: &Found<'_>, sent: &[&Found<'_>]) -> Result<Predicate, &'static str> {
    let (entity, column) = (&table.entity, &own.uses[0].column);
    let bytes: usize = own.keys.iter().filter_map(|keys| keys.to_data().get_slice_memory_size().ok()).sum();
    if own.count() > limit(table, column).unwrap_or(0) || bytes > MOST_BYTES {
        return Err("they are too many");
    }
    let indexes = || entity.access.indexes.iter().map(|index| &index.columns).chain([&entity.primary_key]);
    let shares_index = |other: &&&Found<'_>| {
        indexes().any(|own| own.contains(column) && own.iter().any(|part| other.has(part)))
    };
    let pairings =
        sent.iter().filter(shares_index).fold(1_usize, |all, other| all.saturating_mul(other.count()));
    if sent.iter().any(|other| other.has(column))
        || (pairings > 1 && pairings.saturating_mul(own.count()) > MOST_PAIRINGS)
    {
        return Err("other keys narrow it enough");
    }
    let unfit = "the source cannot be given some of them";
    let mut columns = own.keys.iter().map(values::constants).collect::<Option<Vec<_>>>().ok_or(unfit)?;
    let predicate = match &mut columns[..] {
        [values] => Predicate::In { column: column.clone(), values: std::mem::take(values) },
        _ => any_row(&own.uses, &columns, 0..own.count()),
    };
    if accepts(table, predicate.clone()) == Fit::No { Err(unfit) } else { Ok(predicate) }
}

/// A balanced tree, so that many rows are not deep.
fn any_row(uses: &[&KeyUse], columns: &[Vec<Value>], rows: std::ops::Range<usize>) -> Predicate {
    if rows.len() > 1 {
        let middle = rows.start + rows.len() / 2;
        let [before, after] =
            [rows.start..middle, middle..rows.end].map(|half| any_row(uses, columns, half).into());
        return Predicate::Or(before, after);
    }
    let equal = |at: usize| {
        let (column, value) = (uses[at].column.clone(), columns[at][rows.start].clone());
        Predicate::Compare { column, comparison: Comparison::Eq, value }
    };
    (1..uses.len()).fold(equal(0), |all, at| Predicate::And(all.into(), equal(at).into()))
}
