//! Reading the ranges of one region.
//!
//! The gateway answers a failure of HBase as it does the end of a scan. So a scan is opened again at its last row,
//! and has ended only when that row comes back with nothing behind it.

use std::time::{SystemTime, UNIX_EPOCH};

use async_stream::try_stream;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use futures::StreamExt;
use serde_json::{Value as Json, json};
use vlake_connector::batch::BatchBuilder;
use vlake_connector::{BatchStream, Error, MarkedText, Request, Result, Select, Split};

use crate::mapping::{self, Place};
use crate::ranges::{self, Range};
use crate::rest::{Rest, Row};

/// The count of rows that are asked for at a time starts low, and is then fitted to this size.
const ANSWER_BYTES: usize = 2 << 20;
const FIRST_ROWS: usize = 100;
const MOST_ROWS: usize = 20_000;

fn cells<'a>(select: &Select<'a>) -> Vec<&'a str> {
    let mut cells = Vec::from_iter(select.columns.iter().filter_map(|own| Place::of(own).cell));
    cells.sort_unstable();
    cells.dedup();
    cells
}

pub fn describe(select: &Select<'_>) -> MarkedText {
    let (mut text, name) = (MarkedText::default(), &select.entity.name);
    text.push(format!("scan [{}] of {}:{}", cells(select).join(", "), name.schema, name.name));
    for condition in &select.conditions {
        let count = ranges::of(select.entity, &condition.predicate).map_or(0, |own| own.len());
        text.push(", within ");
        text.push_condition(condition, format!("{count} range{} of keys", if count == 1 { "" } else { "s" }));
    }
    text
}

pub async fn splits(rest: &Rest, select: &Select<'_>) -> Result<Vec<Split>> {
    let (name, wanted) = (&select.entity.name, ranges::of_select(select));
    // A family that has gone would read as NULL.
    let families = rest.families(name).await?;
    let lacks = |family: &str| !families.iter().any(|own| own == family);
    if let Some(column) = select.columns.iter().find(|own| Place::of(own).family().is_some_and(lacks)) {
        return Err(Error::column_changed(&column.name, "has lost its family"));
    }
    let regions = if wanted.len() == 1 && wanted[0].is_point() {
        vec![Range::default()]
    } else {
        rest.regions(name).await?
    };
    let parts = regions.into_iter().map(|region| ranges::common(&wanted, &[region]));
    parts.filter(|own| !own.is_empty()).map(|own| Split::new(&own)).collect()
}

fn all_of(filters: Vec<Json>) -> Json {
    json!({"type": "FilterList", "op": "MUST_PASS_ALL", "filters": filters})
}

/// Naming columns would leave out the rows that have none of them, so each row's first cell comes too.
fn projection(select: &Select<'_>) -> Option<Json> {
    let (wanted, first) = (cells(select), json!({"type": "FirstKeyOnlyFilter"}));
    if wanted.is_empty() {
        return Some(all_of(vec![first, json!({"type": "KeyOnlyFilter"})]));
    }
    let equal = |kind: &str, name: &str| json!({"type": kind, "op": "EQUAL", "comparator": {"type": "BinaryComparator", "value": STANDARD.encode(name)}});
    let each = wanted.iter().filter_map(|cell| cell.split_once(':'));
    let each = each
        .map(|(family, name)| all_of(vec![equal("FamilyFilter", family), equal("QualifierFilter", name)]));
    let filters = Vec::from_iter([first].into_iter().chain(each));
    (select.columns.len() < select.entity.variables.len())
        .then(|| json!({"type": "FilterList", "op": "MUST_PASS_ONE", "filters": filters}))
}

fn settings(select: &Select<'_>, ranges: &[Range]) -> Json {
    let end = |range: &Range| STANDARD.encode(range.end.as_deref().unwrap_or_default());
    let mut settings = json!({"maxVersions": 1, "cacheBlocks": false, "caching": MOST_ROWS});
    let mut filters = Vec::new();
    if let (Some(first), Some(last)) = (ranges.first(), ranges.last()) {
        (settings["startRow"], settings["endRow"]) = (STANDARD.encode(&first.start).into(), end(last).into());
    }
    if ranges.len() > 1 {
        let range = |own: &Range| json!({"startRow": STANDARD.encode(&own.start), "startRowInclusive": true, "stopRow": end(own), "stopRowInclusive": false});
        filters
            .push(json!({"type": "MultiRowRangeFilter", "ranges": Vec::from_iter(ranges.iter().map(range))}));
    }
    filters.extend(projection(select));
    if !filters.is_empty() {
        settings["filter"] = all_of(filters).to_string().into();
    }
    settings
}

/// True if the batch is then full.
fn append(batch: &mut BatchBuilder, select: &Select<'_>, places: &[Place<'_>], row: &Row) -> Result<bool> {
    let mut size = 0;
    for (at, place) in places.iter().enumerate() {
        let bytes = match place.cell {
            Some(name) => row.cells.iter().find(|own| own.column == name.as_bytes()).map(|own| &own.value),
            None => Some(&row.key),
        };
        let Some(bytes) = bytes else {
            batch.columns[at].append_null();
            continue;
        };
        size += bytes.len();
        // A look-up of 7 would not find the key 007.
        let is_padded = place.cell.is_none()
            && !place.is_binary
            && select.columns[at].data_type.is_integer()
            && matches!(&bytes[..], [b'+', ..] | [b'0', _, ..] | [b'-', b'0', ..]);
        if is_padded || mapping::append(&mut batch.columns[at], bytes, place.is_binary).is_none() {
            let (value, key) = (&bytes[..bytes.len().min(40)], &row.key[..row.key.len().min(80)]);
            return Err(batch.misfit(at).quoting(format!(
                "\"{}\" in row {}",
                value.escape_ascii(),
                key.escape_ascii()
            )));
        }
    }
    Ok(batch.end_row(size))
}

pub fn read<'a>(rest: &'a Rest, request: &'a Request, split: Split) -> BatchStream<'a> {
    let batches = try_stream! {
        let (select, mut ranges) = (request.select()?, split.part::<Vec<Range>>()?);
        let (table, places) = (&select.entity.name, Vec::from_iter(select.columns.iter().map(|own| Place::of(own))));
        let began = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |own| own.as_millis() as i64);
        let (mut batch, mut at_once) = (BatchBuilder::new(select.schema())?, FIRST_ROWS);
        let (mut last, mut is_probed) = (None::<Bytes>, false);
        while let Some(first) = ranges.first() {
            let scanner = rest.scanner(table, &settings(&select, &ranges)).await?;
            // Rows that were written after the scan began do not keep it going.
            let (before, mut has_overlap, mut has_missed) = (last.clone(), false, false);
            while let Some((rows, bytes)) = scanner.next(at_once).await? {
                at_once = (ANSWER_BYTES * rows.len() / bytes.max(1)).clamp(1, MOST_ROWS.min(at_once * 20));
                for row in rows {
                    if Some(&row.key) <= last.as_ref() {
                        let is_overlap = Some(&row.key) == before.as_ref() && !has_overlap;
                        is_overlap.then_some(()).ok_or_else(|| Error::failed("the gateway gave a row in parts"))?;
                        has_overlap = true;
                        continue;
                    }
                    has_missed |= before.is_none() || row.cells.iter().all(|own| own.timestamp < began);
                    if append(&mut batch, &select, &places, &row)? {
                        yield batch.finish()?;
                    }
                    last = Some(row.key);
                }
            }
            if !has_missed && (has_overlap || is_probed) {
                break;
            }
            is_probed = !has_missed;
            if is_probed {
                rest.probe(table, &first.start).await?;
            }
            if let Some(key) = &last {
                let is_final = ranges.last().is_some_and(|own| own.end == Some(ranges::after(key)));
                let rest = Range { start: key.to_vec(), end: None };
                ranges = if is_final { Vec::new() } else { ranges::common(&ranges, &[rest]) };
            }
        }
        yield batch.finish()?;
    };
    batches.boxed()
}
