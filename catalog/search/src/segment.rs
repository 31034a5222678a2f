//! One segment's columns as plain arrays, which a search runs through in a few nanoseconds for each dataset.

use std::sync::Arc;

use chrono::{DateTime, Datelike};
use tantivy::SegmentReader;
use tantivy::columnar::{Column, StrColumn};
use uuid::Uuid;

use crate::index::{CLASS, ID_HALVES, KEY, LAYOUT, OWNER, RECORDED, VARIABLES};
use crate::{Class, Error, Result};

pub const NONE: u32 = u32::MAX;
/// The longest text that a column keeps whole.
const LONGEST_VALUE: usize = 60_000;
/// Stands for the tags of a class that has too many to keep.
const UNKNOWN_TAGS: &str = "\0";

/// Each array has a value for each document, which is a place in the list of the same name, or [`NONE`].
pub struct Segment {
    pub class: Vec<u32>,
    pub classes: Vec<Arc<Class>>,
    pub owner: Vec<u32>,
    pub owners: Vec<String>,
    pub key: Vec<u32>,
    pub keys: StrColumn,
    pub layout: Vec<u32>,
    /// The source of each, and the places of its variables.
    pub layouts: Vec<(Uuid, Vec<u32>)>,
    pub variable_names: Vec<String>,
    /// In milliseconds. With none, it ends before it starts.
    pub recorded: Vec<(i64, i64)>,
    pub month: Vec<u32>,
    /// One more than the last.
    pub months: usize,
    id: [Column<u64>; 2],
}

/// A class as it is stored.
pub fn fitted(json: String, class: &Class) -> String {
    if json.len() <= LONGEST_VALUE {
        return json;
    }
    let short = Class { tags: [UNKNOWN_TAGS.into()].into(), is_special: true, ..class.clone() };
    serde_json::to_string(&short).unwrap_or_default()
}

impl Class {
    /// Whether the index lacks its tags, so that the dataset itself must be asked for.
    pub fn is_abridged(&self) -> bool {
        self.tags.contains(UNKNOWN_TAGS)
    }
}

/// In months since the year 0.
pub fn month(milliseconds: i64) -> u32 {
    DateTime::from_timestamp_millis(milliseconds).map_or(NONE, |time| time.year_ce().1 * 12 + time.month0())
}

pub fn text(column: &StrColumn, place: u64) -> Result<String> {
    let mut text = Vec::new();
    column.ord_to_bytes(place, &mut text)?;
    Ok(String::from_utf8_lossy(&text).into())
}

fn texts(column: Option<&StrColumn>) -> Result<Vec<String>> {
    let (mut all, Some(column)) = (Vec::new(), column) else { return Ok(Vec::new()) };
    let mut stream = column.dictionary().stream()?;
    while stream.advance() {
        all.push(String::from_utf8_lossy(stream.key()).into());
    }
    Ok(all)
}

impl Segment {
    pub fn read(reader: &SegmentReader) -> Result<Self> {
        let (columns, documents) = (reader.fast_fields(), 0..reader.max_doc());
        let places = |column: Option<&StrColumn>| -> Vec<_> {
            let place = |document| column?.ords().first(document);
            documents.clone().map(|document| place(document).map_or(NONE, |place| place as u32)).collect()
        };
        let (class, owner, layout) = (columns.str(CLASS)?, columns.str(OWNER)?, columns.str(LAYOUT)?);
        let keys = columns.str(KEY)?.ok_or_else(|| Error("a segment has no names".into()))?;
        let classes = texts(class.as_ref())?.into_iter().map(|json| serde_json::from_str(&json));
        let [from, until] = RECORDED.map(|name| columns.column_opt::<i64>(name));
        let ends = from?.zip(until?);
        let period = |document| {
            ends.as_ref().and_then(|(from, until)| from.first(document).zip(until.first(document)))
        };
        let recorded: Vec<_> =
            documents.clone().map(|own| period(own).unwrap_or((i64::MAX, i64::MIN))).collect();
        let month: Vec<_> = recorded.iter().map(|(from, _)| month(*from)).collect();
        let variables = columns.str(VARIABLES)?;
        let classes: Vec<Arc<Class>> =
            classes.collect::<Result<_, _>>().map_err(|cause| Error(cause.to_string()))?;
        let mut layouts =
            vec![(Uuid::nil(), Vec::new()); layout.as_ref().map_or(0, |layout| layout.num_terms())];
        let (class, layout) = (places(class.as_ref()), places(layout.as_ref()));
        for (document, (class, layout)) in documents.clone().zip(class.iter().zip(&layout)) {
            if let Some(own) = layouts.get_mut(*layout as usize).filter(|(_, known)| known.is_empty()) {
                let places = variables.iter().flat_map(|column| column.term_ords(document));
                *own = (classes[*class as usize].source, places.map(|place| place as u32).collect());
            }
        }
        Ok(Self {
            class,
            classes,
            owner: places(owner.as_ref()),
            owners: texts(owner.as_ref())?,
            key: places(Some(&keys)),
            keys,
            layout,
            layouts,
            variable_names: texts(variables.as_ref())?,
            months: month.iter().filter(|own| **own != NONE).max().map_or(0, |last| *last as usize + 1),
            month,
            recorded,
            id: [columns.u64(ID_HALVES[0])?, columns.u64(ID_HALVES[1])?],
        })
    }

    pub fn id(&self, document: usize) -> Uuid {
        let [high, low] = self.id.each_ref().map(|half| half.first(document as u32).unwrap_or(0));
        Uuid::from_u64_pair(high, low)
    }

    /// The first place among the keys that comes after this one.
    pub fn key_after(&self, key: &str) -> Result<u32> {
        let (mut low, mut high) = (0, self.keys.num_terms() as u64);
        while low < high {
            let middle = low.midpoint(high);
            if *text(&self.keys, middle)? <= *key { low = middle + 1 } else { high = middle }
        }
        Ok(low as u32)
    }
}
