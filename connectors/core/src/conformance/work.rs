//! Checks of the sorts, groupings and joins that a source takes on. Arrow's own kernels give what is expected.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::{SortOptions, partition, sort};

use super::bench::{Bench, project};
use super::{Outcome, Table, ensure};
use crate::{Computed, Fit, JoinKind, Order, Request, Work};

fn sorted(values: &dyn Array, options: SortOptions) -> Outcome<ArrayRef> {
    sort(values, Some(options)).map_err(|cause| cause.to_string())
}

/// The rows, if the source takes the request.
fn offer(bench: &Bench<'_>, request: &Request) -> Outcome<Option<RecordBatch>> {
    (bench.source.accept(request) == Fit::Exact).then(|| bench.read(request)).transpose()
}

/// On the second column of a table.
pub fn as_the_gateway_would(bench: &Bench<'_>, table: &Table) -> Outcome {
    let (name, values) = (table.rows.schema_ref().field(1).name(), table.rows.column(1));
    let input = project(bench.whole(table)?, &[name]);
    for (descending, nulls_first) in [(false, false), (false, true), (true, false), (true, true)] {
        let (order, rows) =
            (vec![Order { column: name.clone(), descending, nulls_first }], values.len().min(2));
        let Some(found) =
            offer(bench, &Request::Top { input: Arc::new(input.clone()), order, rows: rows as u64 })?
        else {
            continue;
        };
        let options = SortOptions { descending, nulls_first };
        let [found, wanted] = [sorted(found.column(0), options)?, sorted(values, options)?];
        ensure(found.len() >= rows && *found.slice(0, rows) == *wanted.slice(0, rows), || {
            format!("the first rows by {options:?} are {found:?}, of {wanted:?}")
        })?;
    }

    // The length of each run of equal values, and whether they are NULL.
    let runs = || -> Outcome<Vec<(usize, bool)>> {
        let all = sorted(values, SortOptions::default())?;
        let runs = partition(std::slice::from_ref(&all)).map_err(|cause| cause.to_string())?.ranges();
        Ok(runs.into_iter().map(|run| (run.len(), all.is_null(run.start))).collect())
    };
    let count = |work| -> Outcome<Option<usize>> {
        let request = Computed::request(work).map_err(|cause| cause.to_string())?;
        Ok(offer(bench, &request)?.map(|rows| rows.num_rows()))
    };
    if let Some(found) =
        count(Work::Group { input: input.clone(), keys: vec![name.clone()], measures: Vec::new() })?
    {
        let wanted = runs()?.len();
        ensure(found == wanted, || format!("it has {found} groups, not {wanted}"))?;
    }
    let on = vec![(name.clone(), name.clone())];
    if let Some(found) = count(Work::Join { kind: JoinKind::Inner, left: input.clone(), right: input, on })? {
        let wanted: usize = runs()?.iter().filter(|(_, is_null)| !is_null).map(|(rows, _)| rows * rows).sum();
        ensure(found == wanted, || format!("its join with itself has {found} rows, not {wanted}"))?;
    }
    Ok(())
}
