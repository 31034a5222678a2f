//! Trying a guess on the values. Each try is an ordinary query, with a receipt and under its sources' rules, and gives
//! only counts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use futures::TryStreamExt;
use vlake_connector::Protection;
use vlake_graph::{Dataset, Evidence, Source, now};
use vlake_joins::{Guess, Side};
use vlake_planner::in_quotes;

use crate::door::table_name;
use crate::{Code, Error, Question, Result, Session};

/// The sample is of this many different values, from the first so many rows.
const SAMPLE: u64 = 500;
const SAMPLED_ROWS: u64 = 10_000;
/// A key of up to this many rows is read whole, so that no value leaves its source for another.
const READ_WHOLE: u64 = 100_000;
/// Without an index, a larger one is searched only if it is known to be within this.
const SCANNED_ROWS: u64 = 2_000_000;
/// Other types that read as text compare in ways of their own, and so are sent no keys.
const PLAIN_TEXT: [&str; 4] = ["text", "varchar", "character varying", "uuid"];
const PATIENCE: Duration = Duration::from_secs(20);
/// Real data has some orphans.
const LEAST_OVERLAP: f64 = 0.9;

pub struct Subject {
    pub source: Arc<Source>,
    pub dataset: Arc<Dataset>,
    pub protection: Protection,
}

pub enum Verdict {
    Holds(Evidence),
    Fails,
    /// There are too few values to tell.
    Open,
}

#[derive(Clone, Copy)]
enum Key {
    Whole,
    /// Its first rows are all different.
    Large,
    Repeats,
}

pub struct Prover<'a> {
    session: &'a Session,
    subjects: &'a [Subject],
    keys: HashMap<Side, Key>,
    is_asked: bool,
    pub queries: usize,
}

fn each(side: &Side, joiner: &str, write: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..side.columns.len()).map(write)).join(joiner)
}

impl<'a> Prover<'a> {
    pub fn new(session: &'a Session, subjects: &'a [Subject], is_asked: bool) -> Self {
        Self { session, subjects, keys: HashMap::new(), is_asked, queries: 0 }
    }

    pub async fn prove(&mut self, Guess { from, to, reason }: &Guess) -> Result<Verdict> {
        let limit = match self.key(to).await? {
            Key::Repeats => return Ok(Verdict::Fails),
            Key::Whole => Some(READ_WHOLE + 1),
            Key::Large => self.check_lookup(from, to).map(|()| None)?,
        };
        let sample = format!(
            "SELECT DISTINCT * FROM ({}) first_rows WHERE {} LIMIT {SAMPLE}",
            self.read(from, Some(SAMPLED_ROWS)),
            each(from, " AND ", |at| format!("c{at} IS NOT NULL")),
        );
        let matches = format!(
            "SELECT count(k.c0) AS n FROM ({sample}) s LEFT JOIN ({}) k ON {} GROUP BY {}",
            self.read(to, limit),
            each(to, " AND ", |at| format!("k.c{at} = s.c{at}")),
            each(from, ", ", |at| format!("s.c{at}")),
        );
        let [sampled, found, most] =
            self.counts(format!("SELECT count(*), count(NULLIF(n, 0)), max(n) FROM ({matches}) m")).await?;
        Ok(match sampled {
            ..2 => Verdict::Open,
            _ if most > 1 || (found as f64) < LEAST_OVERLAP * sampled as f64 => Verdict::Fails,
            _ => Verdict::Holds(Evidence { reason: (*reason).into(), sampled, found, checked_at: now() }),
        })
    }

    fn read(&self, side: &Side, limit: Option<u64>) -> String {
        let Subject { source, dataset, .. } = &self.subjects[side.table];
        let columns = each(side, ", ", |at| format!("{} AS c{at}", in_quotes(&side.columns[at])));
        let limit = limit.map_or_else(String::new, |rows| format!(" LIMIT {rows}"));
        format!("SELECT {columns} FROM {}{limit}", table_name(source, &dataset.head).in_quotes())
    }

    async fn key(&mut self, side: &Side) -> Result<Key> {
        if let Some(known) = self.keys.get(side) {
            return Ok(*known);
        }
        let columns = each(side, ", ", |at| format!("c{at}"));
        let sql = format!(
            "SELECT sum(n), max(CASE WHEN {} THEN n END) FROM (SELECT {columns}, count(*) AS n FROM ({}) first_rows GROUP BY {columns}) g",
            each(side, " AND ", |at| format!("c{at} IS NOT NULL")),
            self.read(side, Some(READ_WHOLE + 1)),
        );
        let key = match self.counts(sql).await? {
            [_, most] if most > 1 => Key::Repeats,
            [rows, _] if rows > READ_WHOLE => Key::Large,
            _ => Key::Whole,
        };
        self.keys.insert(side.clone(), key);
        Ok(key)
    }

    /// The sample goes to the key's source, and perhaps into its log, though nobody has asked for that join.
    fn check_lookup(&self, from: &Side, to: &Side) -> Result<()> {
        let (own, theirs) = (&self.subjects[from.table], &self.subjects[to.table]);
        let refuse = |why: &str| {
            Err(Error::new(Code::SourceProtected, format!("the key has over {READ_WHOLE} rows, and {why}")))
        };
        let anyone = self.session.under(self.session.rules.for_anyone());
        let is_private = !own.protection.shares_keys
            || anyone.rules.rights(&own.dataset.head.resource(&own.source)).is_restricted();
        if is_private && own.source.id != theirs.source.id {
            return refuse("share_keys or a policy keeps the sample from its source");
        }
        let entity = &theirs.dataset.entity;
        let texts =
            entity.variables.iter().filter(|own| to.columns.contains(&own.name) && own.data_type.is_string());
        let texts = Vec::from_iter(texts.map(|own| own.native_type.to_lowercase()));
        // It may be personal, in a source that is too new to have any policy.
        if !texts.is_empty() && !self.is_asked && own.source.id != theirs.source.id {
            return refuse("text goes to another source only when `vlake relationship find` asks");
        }
        let is_sent = theirs.protection.pushdown
            && texts.iter().all(|own| PLAIN_TEXT.iter().any(|plain| own.starts_with(plain)));
        let is_indexed = match &entity.access.partition_key[..] {
            [] => {
                let keys =
                    entity.access.indexes.iter().map(|index| &index.columns).chain([&entity.primary_key]);
                keys.filter_map(|columns| columns.first()).any(|first| to.columns.contains(first))
            }
            partition_key => partition_key.iter().all(|column| to.columns.contains(column)),
        };
        let is_modest = entity.statistics.rows.is_some_and(|rows| rows <= SCANNED_ROWS);
        if (is_indexed && is_sent) || is_modest { Ok(()) } else { refuse("no index that would serve") }
    }

    /// The one row of a query, with 0 for NULL.
    async fn counts<const COLUMNS: usize>(&mut self, sql: String) -> Result<[u64; COLUMNS]> {
        self.queries += 1;
        let rows =
            self.session.query(Question { sql, timeout: Some(PATIENCE), ..Question::default() }).await?;
        let batches: Vec<_> = rows.answer.items.try_collect().await?;
        let batch = batches
            .iter()
            .find(|own| own.num_rows() > 0)
            .ok_or_else(|| Error::internal("a count gave no row"))?;
        let count = |at| {
            batch
                .column(at)
                .as_primitive_opt::<Int64Type>()
                .map(|own| own.iter().flatten().sum::<i64>() as u64)
        };
        let counts: Option<Vec<_>> = (0..COLUMNS).map(count).collect();
        counts.and_then(|own| own.try_into().ok()).ok_or_else(|| Error::internal("a count is not an integer"))
    }
}
