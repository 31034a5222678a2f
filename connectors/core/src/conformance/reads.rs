//! Checks of the harvest, and of reads that have no filter.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{sort_to_indices, take_record_batch};
use arrow::util::pretty::pretty_format_batches;
use futures::TryStreamExt;

use super::bench::{Bench, CONNECTIONS, ensure_all, ids, project};
use super::{Outcome, Table, ensure};
use crate::{Fit, LentConfig, Registry, Request, Split};

fn names(rows: &RecordBatch) -> Vec<&str> {
    rows.schema_ref().fields().iter().map(|field| field.name().as_str()).collect()
}

/// Nothing has changed, so a second harvest must find the same.
pub fn harvest(bench: &Bench<'_>) -> Outcome {
    let key = &bench.entity(&bench.small)?.primary_key;
    ensure(key.is_empty() || *key == ["id"], || format!("the primary key is {key:?}"))?;
    let (first, second) = (&bench.metadata.entities, bench.harvest()?.entities);
    ensure(first.len() == bench.typed.len() + 4, || format!("it found {} tables", first.len()))?;
    ensure(first.len() == second.len(), || "a second harvest found other tables".into())?;
    first.iter().zip(second).try_for_each(|(first, mut second)| {
        second.statistics = first.statistics.clone();
        ensure(*first == second, || format!("a second harvest found {second:?}, not {first:?}"))
    })
}

/// The table has the declared types, and gives back what was stored.
pub fn read_back(bench: &Bench<'_>, table: &Table) -> Outcome {
    let entity = bench.entity(table)?;
    ensure(entity.variables.len() == table.rows.num_columns(), || format!("it has {:?}", entity.variables))?;
    for field in table.rows.schema_ref().fields() {
        let found = entity.variable(field.name()).map(|variable| &variable.data_type);
        ensure(found == Some(field.data_type()), || {
            format!(
                "column {} is harvested as {found:?}, and declared as {}",
                field.name(),
                field.data_type()
            )
        })?;
    }
    ensure_same(&bench.read(&project(bench.whole(table)?, &names(&table.rows)))?, &table.rows)
}

fn ensure_same(found: &RecordBatch, stored: &RecordBatch) -> Outcome {
    let sorted =
        sort_to_indices(found.column(0), None, None).and_then(|order| take_record_batch(found, &order));
    let sorted = sorted.map_err(|cause| cause.to_string())?;
    let shown =
        |rows: &RecordBatch| pretty_format_batches(std::slice::from_ref(rows)).map(|table| table.to_string());
    ensure(sorted.columns() == stored.columns(), || {
        format!("it gave\n{}\nfor\n{}", shown(&sorted).unwrap_or_default(), shown(stored).unwrap_or_default())
    })
}

pub fn empty(bench: &Bench<'_>) -> Outcome {
    read_back(bench, &bench.empty)
}

pub fn odd_names(bench: &Bench<'_>) -> Outcome {
    read_back(bench, &bench.odd)?;
    super::filters::equals(bench, &bench.odd, 0, 1).map(drop)
}

pub fn projections(bench: &Bench<'_>) -> Outcome {
    let (table, whole) = (&bench.small, bench.whole(&bench.small)?);
    let reordered = project(whole.clone(), &["id", "s", "n"]);
    for request in [&whole, &reordered] {
        ensure(bench.source.accept(request) == Fit::Exact, || "a table or a projection is not exact".into())?;
    }
    ensure_same(
        &bench.read(&reordered)?,
        &table.rows.project(&[0, 2, 1]).map_err(|cause| cause.to_string())?,
    )?;
    let count = bench.read(&project(whole, &[]))?.num_rows();
    ensure(count == table.values.len(), || format!("with no columns it gave {count} rows"))
}

/// No split gives more than the limit, and together they give at least as much.
pub fn limit(bench: &Bench<'_>) -> Outcome {
    for rows in [0, 3, 6000] {
        let request = Request::Limit { input: Arc::new(project(bench.whole(&bench.large)?, &["id"])), rows };
        let fit = bench.source.accept(&request);
        ensure(fit == if bench.claims.limit { Fit::Exact } else { Fit::No }, || {
            format!("it is taken as {fit:?}")
        })?;
        if fit == Fit::Exact {
            let count = |split| Ok(ids(&bench.read_split(&request, split)?).len() as u64);
            let counts = bench.splits(&request, 2)?.into_iter().map(count).collect::<Outcome<Vec<_>>>()?;
            ensure(counts.iter().all(|count| *count <= rows) && counts.iter().sum::<u64>() >= rows, || {
                format!("for a limit of {rows}, the splits gave {counts:?}")
            })?;
        }
    }
    Ok(())
}

/// However many there are, and also when they have been written down as if for another process.
pub fn splits(bench: &Bench<'_>) -> Outcome {
    let request = project(bench.whole(&bench.large)?, &["id"]);
    for lanes in [1, 3, CONNECTIONS] {
        let splits = bench.splits(&request, lanes)?;
        let count = splits.len();
        ensure(lanes == 1 || (count > 1) == bench.claims.splits.is_some(), || {
            format!("for {lanes} lanes it made {count} splits, against its claim")
        })?;
        let mut batches = Vec::new();
        for mut split in splits {
            if lanes == 1 {
                let written = serde_json::to_string(&split).map_err(|cause| cause.to_string())?;
                let _inside = bench.runtime.enter();
                split = serde_json::from_str::<Split>(&written).map_err(|cause| cause.to_string())?;
            }
            batches.extend(bench.read_split(&request, split)?);
        }
        ensure_all(&bench.large, &ids(&batches)).map_err(|cause| format!("in {count} splits, {cause}"))?;
    }
    Ok(())
}

/// A worker has only what can be sent to it, and its source has neither harvested nor made the splits.
pub fn for_workers(bench: &Bench<'_>, registry: &Registry) -> Outcome {
    let request = project(bench.whole(&bench.large)?, &["id"]);
    let (splits, hold) = bench.succeed(bench.source.splits_for_workers(&request, CONNECTIONS))?;
    let sent = (LentConfig::of(&bench.config).map_err(|cause| cause.to_string())?, request, splits);
    let arrived = serde_json::to_string(&sent).and_then(|own| serde_json::from_str(&own));
    let (config, request, splits): (LentConfig, Request, Vec<Split>) =
        arrived.map_err(|cause| cause.to_string())?;
    let batches = bench.succeed(async {
        let (theirs, mut batches) = (registry.open(&config.into())?, Vec::new());
        for split in splits {
            batches.extend(theirs.read(&request, split).try_collect::<Vec<_>>().await?);
        }
        theirs.disconnect().await;
        futures::future::join_all(hold).await;
        Ok(batches)
    })?;
    ensure_all(&bench.large, &ids(&batches))
}
