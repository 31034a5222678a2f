//! Reading a table: whole on one connection, or in ranges of pages that share one snapshot.
//!
//! Everything runs inside a read-only transaction, which also keeps a pooler from changing the backend.

use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use futures::future::join_all;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use vlake_connector::{BatchStream, Error, Request, Result, Select, Split};
use vlake_metamodel::EntityKind;
use vlake_sql::{Dialect, Pool, Pooled, check_columns, write_select};

use crate::connect::{Login, Rows};
use crate::decode::Decoder;
use crate::discover::NATIVE_TYPE;
use crate::error;
use crate::pushdown::{Postgres, literal};

/// A split of fewer pages is not worth its connection.
const SPLIT_PAGES: i64 = 512;
/// A further connection may queue behind DDL that waits for our first. The scan goes on without it.
const JOIN_TIME: Duration = Duration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
struct Part {
    snapshot: Option<String>,
    from_page: Option<i64>,
    to_page: Option<i64>,
}

impl Part {
    fn condition(&self) -> Option<String> {
        let from = self.from_page.map(|page| format!("ctid >= '({page},0)'"));
        let to = self.to_page.map(|page| format!("ctid < '({page},0)'"));
        from.into_iter().chain(to).reduce(|from, to| format!("{from} AND {to}"))
    }
}

pub async fn splits(pool: &Arc<Pool<Login>>, select: &Select<'_>, lanes: usize) -> Result<Vec<Split>> {
    let whole = || Split::new(&Part::default());
    if lanes < 2 || select.limit.is_some() || select.entity.kind == EntityKind::View {
        return Ok(vec![whole()?]);
    }
    let first = pool.get().await?;
    let results = begin(&first, select, "REPEATABLE READ", &layout(select)).await?;
    let row = results
        .first()
        .and_then(|rows| rows.first())
        .ok_or_else(|| Error::failed("the table has no layout"))?;
    let (pages, largest, splittable, current) = (row.number(0), row.number(1), row.flag(2), row.flag(3));
    if !current {
        first.results("ROLLBACK").await?;
        first.release().await;
        return Ok(vec![whole()?]);
    }
    let wanted = lanes.min(usize::try_from(pages / SPLIT_PAGES).unwrap_or(1));
    if wanted < 2 || !splittable || !scans_all_pages(&first, select).await? {
        return Ok(vec![whole()?.holding(first)]);
    }

    let exported = first.results("SELECT pg_catalog.pg_export_snapshot()").await?;
    let snapshot = exported.iter().flatten().next().map(|row| row.text(0).to_owned());
    let others =
        (1..wanted).map(|_| tokio::time::timeout(JOIN_TIME, join(pool, select, snapshot.as_deref())));
    let others = join_all(others).await.into_iter().flatten().flatten();
    let connections: Vec<_> = std::iter::once(first).chain(others).collect();
    let count = connections.len() as i64;
    let bound = |index: i64| (index > 0 && index < count).then(|| largest * index / count);
    let split = |(connection, index)| {
        let part = Part { snapshot: snapshot.clone(), from_page: bound(index), to_page: bound(index + 1) };
        Ok(Split::new(&part)?.holding(connection))
    };
    connections.into_iter().zip(0..).map(split).collect()
}

pub fn read<'a>(pool: &'a Arc<Pool<Login>>, request: &'a Request, split: Split) -> BatchStream<'a> {
    let batches = try_stream! {
        let (select, part) = (request.select()?, split.part::<Part>()?);
        let connection = match split.into_held::<Pooled<Login>>() {
            Some(connection) => connection,
            None => join(pool, &select, part.snapshot.as_deref()).await?,
        };
        let sql = write_select(&Postgres, &select, part.condition().as_deref())?.for_source();
        let copy = connection.client.copy_out(&format!("COPY ({sql}) TO STDOUT (FORMAT binary)")).await;
        let mut decoder = Decoder::new(&select)?;
        let mut messages = Box::pin(copy.map_err(error::of_statement)?);
        while let Some(message) = messages.try_next().await.map_err(error::of_statement)? {
            if let Some(batch) = decoder.push(&message)? {
                yield batch;
            }
        }
        drop(messages);
        // The reader may stop at the last batch, and a connection that is dropped is not used again.
        let last = decoder.finish()?;
        connection.results("COMMIT").await?;
        connection.release().await;
        yield last;
    };
    batches.boxed()
}

/// A connection that is ready to read, in another's snapshot or else in that of its own statement.
async fn join(pool: &Arc<Pool<Login>>, select: &Select<'_>, snapshot: Option<&str>) -> Result<Pooled<Login>> {
    let connection = pool.get().await?;
    let isolation = match snapshot {
        Some(snapshot) => format!("REPEATABLE READ; SET TRANSACTION SNAPSHOT {}", literal(snapshot)),
        None => "READ COMMITTED".into(),
    };
    begin(&connection, select, &isolation, "").await?;
    Ok(connection)
}

/// Opens the transaction, locks the table against DDL and checks its columns. Gives the results of `more`.
async fn begin(
    connection: &Pooled<Login>,
    select: &Select<'_>,
    isolation: &str,
    more: &str,
) -> Result<Vec<Rows>> {
    let table = Postgres.table(&select.entity.name);
    let sql = format!(
        "BEGIN READ ONLY, ISOLATION LEVEL {isolation};
         SELECT FROM {table} LIMIT 0;
         SELECT a.attname, {NATIVE_TYPE}
         FROM pg_catalog.pg_attribute a LEFT JOIN pg_catalog.pg_collation l ON l.oid = a.attcollation
         WHERE a.attrelid = {}::regclass AND a.attnum > 0 AND NOT a.attisdropped;
         {more}",
        literal(&table)
    );
    let mut results = connection.results(&sql).await?.into_iter();
    let columns = results.next().unwrap_or_default();
    check_columns(select, &columns.iter().map(|row| (row.text(0).into(), row.text(1).into())).collect())?;
    Ok(results.collect())
}

/// Over the table and its partitions: all pages, the most in one, whether page ranges can be scanned, and
/// whether the snapshot is current. One taken before a rewrite that we waited for would find no rows.
fn layout(select: &Select<'_>) -> String {
    let table = literal(&Postgres.table(&select.entity.name));
    format!(
        "WITH RECURSIVE tree(id) AS (
           SELECT {table}::regclass::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits, tree WHERE inhparent = id)
         SELECT sum(pages), max(pages),
           bool_and(relkind = 'p' OR relam = 2) AND has_table_privilege({table}, 'SELECT')
             AND current_setting('server_version_num')::int >= 140000,
           bool_and(relfilenode = coalesce(pg_relation_filenode(id), 0))
         FROM tree JOIN pg_catalog.pg_class c ON c.oid = id,
           LATERAL (SELECT pg_relation_size(id) / current_setting('block_size')::int AS pages) size"
    )
}

/// False where an index will serve.
async fn scans_all_pages(connection: &Pooled<Login>, select: &Select<'_>) -> Result<bool> {
    if select.conditions.is_empty() {
        return Ok(true);
    }
    let sql = write_select(&Postgres, select, None)?.for_source();
    let plan = connection.results(&format!("EXPLAIN (COSTS off) {sql}")).await?;
    let mut scans =
        plan.iter().flatten().map(|row| row.text(0)).filter(|line| line.contains(" Scan ")).peekable();
    Ok(scans.peek().is_some() && scans.all(|line| line.contains("Seq Scan on ")))
}
