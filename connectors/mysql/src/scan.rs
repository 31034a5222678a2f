//! Reading a table, whole, in ranges of its primary key or by parts of a list of keys. These share no snapshot.

use std::sync::Arc;

use async_stream::try_stream;
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use vlake_connector::batch::BatchBuilder;
use vlake_connector::{BatchStream, Request, Result, Select, Split};
use vlake_metamodel::Variable;
use vlake_net::{Pool, Pooled};
use vlake_sql::{Dialect, KeyPart, check_columns, write_select};

use crate::connect::{Connection, Login, Row};
use crate::pushdown::MySql;
use crate::wire;

/// A split of fewer rows is not worth its statement.
const SPLIT_ROWS: usize = 50_000;
/// Keys are seldom spread evenly, so a lane that finishes early should find more to do.
const SPLITS_PER_LANE: usize = 4;
/// With many more keys than this, the server runs out of memory for planning, and scans the table instead.
const SPLIT_KEYS: usize = 5000;

/// The bounds are text, since they may be signed or use all 64 bits.
#[derive(Default, Serialize, Deserialize)]
struct Part {
    from: Option<String>,
    to: Option<String>,
    keys: Option<KeyPart>,
}

impl Part {
    fn condition(&self, select: &Select<'_>) -> Option<String> {
        let key = MySql.read(key(select)?);
        let test = |operator, bound: &Option<String>| {
            Some(format!("{key} {operator} {}", bound.as_ref()?.parse::<i128>().ok()?))
        };
        test(">=", &self.from)
            .into_iter()
            .chain(test("<", &self.to))
            .reduce(|from, to| format!("{from} AND {to}"))
    }
}

fn key<'a>(select: &Select<'a>) -> Option<&'a Variable> {
    let first = select.entity.variable(select.entity.primary_key.first()?)?;
    (first.data_type.is_integer() && first.reading.is_empty()).then_some(first)
}

pub async fn splits(pool: &Arc<Pool<Login>>, request: &Request, lanes: usize) -> Result<Vec<Split>> {
    let (select, whole) = (&request.select()?, || Split::new(&Part::default()));
    let lookup = select.lookup();
    let is_by_primary_key =
        lookup.is_some_and(|(key, count)| count <= SPLIT_KEYS && *key == select.entity.primary_key);
    if lanes < 2 || select.limit.is_some() || is_by_primary_key || (lookup.is_none() && key(select).is_none())
    {
        return Ok(vec![whole()?]);
    }
    let mut connection = pool.get().await?;
    let columns = check(&mut connection, select).await?;
    let (keys, probe) = KeyPart::first(request, |count| count.div_ceil(SPLIT_KEYS)).unzip();
    let rows = scanned_rows(&mut connection, &probe.as_ref().unwrap_or(request).select()?).await?;
    let parts: Vec<_> = match (rows, keys) {
        (None, Some(keys)) => (0..keys.of)
            .map(|at| Part { keys: Some(KeyPart { at, ..keys.clone() }), ..Part::default() })
            .collect(),
        (rows, _) => {
            let count = (lanes * SPLITS_PER_LANE).min(rows.unwrap_or(0) / SPLIT_ROWS);
            let bounds = inner_bounds(&mut connection, select, &columns, count as i128).await?;
            let bounds = bounds.iter().map(|bound| Some(bound.to_string()));
            let bounds: Vec<_> = [None].into_iter().chain(bounds).chain([None]).collect();
            bounds
                .windows(2)
                .map(|pair| Part { from: pair[0].clone(), to: pair[1].clone(), keys: None })
                .collect()
        }
    };
    if parts.len() == 1 {
        return Ok(vec![whole()?.holding(connection)]);
    }
    connection.release().await;
    parts.iter().map(Split::new).collect()
}

/// The server's estimate of the table's rows if it would read them all, and `None` where an index will serve.
async fn scanned_rows(connection: &mut Connection, select: &Select<'_>) -> Result<Option<usize>> {
    let sql = write_select(&MySql, select, None)?.for_source();
    let plan = connection.rows(&format!("EXPLAIN FORMAT=TRADITIONAL {sql}")).await?;
    // MySQL's plan has two more columns than MariaDB's, one before the type and one after the rows.
    // A scan of an index alone also reads every row.
    let is_whole = |plan: &Row, at: usize| matches!(plan.text(at), "ALL" | "index");
    Ok(plan.iter().find_map(|plan| {
        let (at, from_end) = [(3, 1), (4, 2)].into_iter().find(|(at, _)| is_whole(plan, *at))?;
        // Ranges of the primary key would not use that other index, and so would read more.
        let is_table = plan.text(at) == "ALL" || plan.text(at + 2) == "PRIMARY";
        plan.text_from_end(from_end).parse().ok().map(|rows| if is_table { rows } else { 0 })
    }))
}

/// The bounds between `count` ranges. None where the key is no longer as it was harvested.
async fn inner_bounds(
    connection: &mut Connection,
    select: &Select<'_>,
    columns: &[Row],
    count: i128,
) -> Result<Vec<i128>> {
    // A column that may hold NULL would leave rows in no range.
    let is_unchanged = |key: &&Variable| {
        columns
            .iter()
            .any(|row| row.text(0) == key.name && row.text(1) == key.native_type && row.text(3) == "PRI")
    };
    let Some(key) = key(select).filter(|_| count > 1).filter(is_unchanged) else { return Ok(Vec::new()) };
    let table = MySql.table(&select.entity.name);
    let key = MySql.read(key);
    let ends = connection.rows(&format!("SELECT MIN({key}), MAX({key}) FROM {table}")).await?;
    let Some((least, greatest)) =
        ends.first().and_then(|row| row.number::<i128>(0).zip(row.number::<i128>(1)))
    else {
        return Ok(Vec::new());
    };
    let mut bounds: Vec<_> = (1..count).map(|index| least + (greatest - least + 1) * index / count).collect();
    bounds.dedup();
    Ok(bounds)
}

/// Gives the table's columns as they are now, having checked those that the select uses.
async fn check(connection: &mut Connection, select: &Select<'_>) -> Result<Vec<Row>> {
    let columns = connection.rows(&format!("SHOW COLUMNS FROM {}", MySql.table(&select.entity.name))).await?;
    check_columns(select, &columns.iter().map(|row| (row.text(0).into(), row.text(1).into())).collect())?;
    Ok(columns)
}

pub fn read<'a>(pool: &'a Arc<Pool<Login>>, request: &'a Request, split: Split) -> BatchStream<'a> {
    let batches = try_stream! {
        let part = split.part::<Part>()?;
        let narrowed = part.keys.as_ref().map(|keys| keys.narrow(request)).transpose()?;
        let select = narrowed.as_ref().unwrap_or(request).select()?;
        let sql = write_select(&MySql, &select, part.condition(&select).as_deref())?.for_source();
        let mut batch = BatchBuilder::new(select.schema())?;
        let mut connection = match split.into_held::<Pooled<Login>>() {
            Some(checked) => checked,
            None => {
                let mut connection = pool.get().await?;
                for table in select.tables()? {
                    check(&mut connection, &table).await?;
                }
                connection
            }
        };
        connection.query(&sql).await?;
        while let Some(mut row) = connection.wire.row().await? {
            let bytes = row.len();
            for column in 0..select.columns.len() {
                batch.append_text(column, wire::value(&mut row)?)?;
            }
            if batch.end_row(bytes) {
                yield batch.finish()?;
            }
        }
        connection.release().await;
        yield batch.finish()?;
    };
    batches.boxed()
}
