//! Reading a table: whole on one connection, or in ranges of pages or parts of a list of keys that share one snapshot.
//!
//! Everything runs inside a read-only transaction, which also keeps a pooler from changing the backend.

use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use futures::future::{self, join_all};
use futures::{FutureExt, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use vlake_connector::{BatchStream, Error, Hold, Request, Result, Select, Split};
use vlake_metamodel::EntityKind;
use vlake_net::{Pool, Pooled};
use vlake_sql::{Dialect, KeyPart, check_columns, write_select};

use crate::connect::{Login, Rows};
use crate::decode::Decoder;
use crate::discover::NATIVE_TYPE;
use crate::error;
use crate::pushdown::{Postgres, literal};

/// A split of fewer pages is not worth its connection.
const SPLIT_PAGES: i64 = 512;
/// Nor is one that looks up fewer keys.
const SPLIT_KEYS: usize = 2000;
/// A further connection may queue behind DDL that waits for our first. The scan goes on without it.
const JOIN_TIME: Duration = Duration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
struct Part {
    snapshot: Option<String>,
    from_page: Option<i64>,
    to_page: Option<i64>,
    keys: Option<KeyPart>,
}

impl Part {
    fn condition(&self) -> Option<String> {
        let from = self.from_page.map(|page| format!("ctid >= '({page},0)'"));
        let to = self.to_page.map(|page| format!("ctid < '({page},0)'"));
        from.into_iter().chain(to).reduce(|from, to| format!("{from} AND {to}"))
    }
}

/// How a request can be read, once its table has been looked at.
enum Division {
    /// With the connection that has begun its transaction, if there is one.
    Whole(Option<Pooled<Login>>),
    Parts(Pooled<Login>, Parts),
}

struct Parts {
    snapshot: Option<String>,
    most: usize,
    /// The pages of the largest partition.
    pages: i64,
    keys: Option<KeyPart>,
}

impl Parts {
    fn split(&self, at: usize, count: usize) -> Result<Split> {
        let bound = |at: usize| {
            (self.keys.is_none() && at > 0 && at < count).then(|| self.pages * at as i64 / count as i64)
        };
        let keys = self.keys.clone().map(|keys| KeyPart { at, of: count, ..keys });
        Split::new(&Part {
            snapshot: self.snapshot.clone(),
            from_page: bound(at),
            to_page: bound(at + 1),
            keys,
        })
    }
}

async fn divide(pool: &Arc<Pool<Login>>, request: &Request, lanes: usize) -> Result<Division> {
    let select = &request.select()?;
    // The server runs a join or a grouping in parallel by itself.
    if lanes < 2
        || select.limit.is_some()
        || select.entity.kind == EntityKind::View
        || select
            .lookup()
            .is_some_and(|(key, count)| count < 2 * SPLIT_KEYS && is_selective(select, &key[0], count))
    {
        return Ok(Division::Whole(None));
    }
    let first = pool.get().await?;
    let results = begin(&first, select, "REPEATABLE READ", &layout(select)).await?;
    let row = results
        .first()
        .and_then(|rows| rows.first())
        .ok_or_else(|| Error::failed("the table has no layout"))?;
    let (pages, largest, splittable, current) = (row.number(0), row.number(1), row.flag(2), row.flag(3));
    if !current {
        return end(first).await.map(|()| Division::Whole(None));
    }
    let wanted = lanes.min(usize::try_from(pages / SPLIT_PAGES).unwrap_or(1));
    if wanted < 2 || !splittable {
        return Ok(Division::Whole(Some(first)));
    }
    let (keys, probe) = KeyPart::first(request, |count| wanted.min(count / SPLIT_KEYS)).unzip();
    let keys = match (scans_all_pages(&first, &probe.as_ref().unwrap_or(request).select()?).await?, keys) {
        (true, _) => None,
        (false, Some(keys)) if keys.of > 1 => Some(keys),
        (false, _) => return Ok(Division::Whole(Some(first))),
    };
    let exported = first.results("SELECT pg_catalog.pg_export_snapshot()").await?;
    let snapshot = exported.iter().flatten().next().map(|row| row.text(0).to_owned());
    let most = keys.as_ref().map_or(wanted, |keys| keys.of);
    Ok(Division::Parts(first, Parts { snapshot, most, pages: largest, keys }))
}

async fn end(connection: Pooled<Login>) -> Result<()> {
    connection.results("ROLLBACK").await?;
    connection.release().await;
    Ok(())
}

pub async fn splits(pool: &Arc<Pool<Login>>, request: &Request, lanes: usize) -> Result<Vec<Split>> {
    let (select, whole) = (&request.select()?, Split::new(&Part::default())?);
    let (first, parts) = match divide(pool, request, lanes).await? {
        Division::Whole(first) => return Ok(vec![first.into_iter().fold(whole, Split::holding)]),
        Division::Parts(first, parts) => (first, parts),
    };
    let others = (1..parts.most).map(|_| {
        tokio::time::timeout(JOIN_TIME, async {
            let connection = pool.get().await?;
            begin(&connection, select, &isolation(parts.snapshot.as_deref()), "").await.map(|_| connection)
        })
    });
    let others = join_all(others).await.into_iter().flatten().flatten();
    let connections: Vec<_> = std::iter::once(first).chain(others).collect();
    let count = connections.len();
    connections.into_iter().enumerate().map(|(at, own)| Ok(parts.split(at, count)?.holding(own))).collect()
}

/// The first connection only keeps the snapshot open.
pub async fn splits_for_workers(
    pool: &Arc<Pool<Login>>,
    request: &Request,
    lanes: usize,
) -> Result<(Vec<Split>, Option<Hold>)> {
    match divide(pool, request, lanes.saturating_sub(1)).await? {
        Division::Whole(first) => {
            future::try_join_all(first.map(end)).await?;
            Ok((vec![Split::new(&Part::default())?], None))
        }
        Division::Parts(first, parts) => {
            let splits = (0..parts.most).map(|at| parts.split(at, parts.most)).collect::<Result<_>>()?;
            Ok((splits, Some(end(first).map(drop).boxed())))
        }
    }
}

/// Whether so many values of an indexed column are too small a part of it to be worth asking how they will be read.
fn is_selective(select: &Select<'_>, column: &str, values: usize) -> bool {
    let distinct = select.entity.statistics.distinct.get(column);
    select.entity.primary_key == [column] || distinct.is_some_and(|all| *all / 100 > values as u64)
}

pub fn read<'a>(pool: &'a Arc<Pool<Login>>, request: &'a Request, split: Split) -> BatchStream<'a> {
    let batches = try_stream! {
        let part = split.part::<Part>()?;
        let narrowed = part.keys.as_ref().map(|keys| keys.narrow(request)).transpose()?;
        let select = narrowed.as_ref().unwrap_or(request).select()?;
        let sql = write_select(&Postgres, &select, part.condition().as_deref())?.for_source();
        let sql = format!("COPY ({sql}) TO STDOUT (FORMAT binary)");
        let (connection, has_begun) = match split.into_held::<Pooled<Login>>() {
            Some(connection) => (connection, true),
            None => (pool.get().await?, false),
        };
        // The two share a round trip. The first one's error says more, so it is looked at first.
        let begun = async {
            // A worker could queue for ever behind DDL that waits for the gateway's snapshot, and all others behind it.
            let patience = part.snapshot.as_ref().map(|_| format!("; SET LOCAL lock_timeout = {}", JOIN_TIME.as_millis()));
            let isolation = isolation(part.snapshot.as_deref()) + &patience.unwrap_or_default();
            if has_begun { Ok(Vec::new()) } else { begin(&connection, &select, &isolation, "").await }
        };
        let (begun, statement) = future::join(begun, connection.client.prepare(&sql)).await;
        begun?;
        let copy = connection.client.copy_out(&statement.map_err(error::of_statement)?).await;
        let mut decoder = Decoder::new(&select)?;
        let mut messages = Box::pin(copy.map_err(error::of_statement)?);
        // This queues behind the COPY, and so costs no round trip of its own.
        let mut commit = Box::pin(future::maybe_done(connection.results("COMMIT")));
        let _ = futures::poll!(&mut commit);
        while let Some(message) = messages.try_next().await.map_err(error::of_statement)? {
            if let Some(batch) = decoder.push(&message)? {
                yield batch;
            }
        }
        drop(messages);
        // The reader may stop at the last batch, and a connection that is dropped is not used again.
        let last = decoder.finish()?;
        (&mut commit).await;
        commit.as_mut().take_output().transpose()?;
        drop(commit);
        connection.release().await;
        yield last;
    };
    batches.boxed()
}

/// Another's snapshot, or else that of each statement.
fn isolation(snapshot: Option<&str>) -> String {
    match snapshot {
        Some(snapshot) => format!("REPEATABLE READ; SET TRANSACTION SNAPSHOT {}", literal(snapshot)),
        None => "READ COMMITTED".into(),
    }
}

/// Opens the transaction, locks the tables against DDL and checks their columns. Gives the results of `more`.
/// Compiling a statement to machine code would take longer than it saves.
async fn begin(
    connection: &Pooled<Login>,
    select: &Select<'_>,
    isolation: &str,
    more: &str,
) -> Result<Vec<Rows>> {
    let tables = select.tables()?;
    let mut sql = format!("BEGIN READ ONLY, ISOLATION LEVEL {isolation}; SET LOCAL jit = off;");
    for table in &tables {
        let table = Postgres.table(&table.entity.name);
        sql += &format!(
            "SELECT FROM {table} LIMIT 0;
             SELECT a.attname, {NATIVE_TYPE}
             FROM pg_catalog.pg_attribute a LEFT JOIN pg_catalog.pg_collation l ON l.oid = a.attcollation
             WHERE a.attrelid = {}::regclass AND a.attnum > 0 AND NOT a.attisdropped;",
            literal(&table)
        );
    }
    let mut results = connection.results(&(sql + more)).await?.into_iter();
    for table in &tables {
        let columns = results.next().unwrap_or_default();
        check_columns(table, &columns.iter().map(|row| (row.text(0).into(), row.text(1).into())).collect())?;
    }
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
