//! Sampling and reading JSON objects, one on each line or all in an array. Numbers are taken from their digits, and nested values stay JSON text.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use arrow::datatypes::{DataType, SchemaRef};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use vlake_connector::blocking::Outlet;
use vlake_connector::{Error, Result};

use crate::guess::Guess;
use crate::sample::{Column, Sample};
use crate::text::{self, MOST_COLUMNS, ROW_BYTES, Rows, Text};

/// The fault of a file that is some other JSON, and was never meant as a table.
pub const NO_ROWS: &str =
    "the file does not begin with an object on a line of its own, or with an array of objects";

pub fn begins_with_rows(head: &[u8]) -> bool {
    let start = head.trim_ascii_start();
    let line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    match start.strip_prefix(b"[") {
        Some(items) => items.trim_ascii_start().starts_with(b"{"),
        None => {
            start.is_empty()
                || (line.starts_with(b"{")
                    && (line.len() == start.len() || line.trim_ascii_end().ends_with(b"}")))
        }
    }
}

/// From about so many bytes.
pub fn sample(text: Text, most_bytes: u64) -> Result<Sample> {
    let (mut sample, mut places) = (Sample::default(), HashMap::new());
    let (mut rows, mut bytes) = (0, 0);
    for_each_object(text, |Object(members), length| {
        for (Str(key), value) in members {
            let place = *places.entry(key.to_string()).or_insert(sample.columns.len());
            if place == MOST_COLUMNS {
                return Err(Error::failed(format!(
                    "the objects have more than {MOST_COLUMNS} different keys"
                )));
            }
            if place == sample.columns.len() {
                sample.columns.push(Column::new(key, Guess::Nothing));
            }
            sample.columns[place].guess.widen(&match value.get().as_bytes() {
                b"null" => Guess::Nothing,
                [b'"', inner @ .., b'"'] => Guess::of_string(inner),
                other => Guess::of(other),
            });
        }
        (rows, bytes) = (rows + 1, bytes + length as u64);
        Ok(bytes < most_bytes)
    })?;
    Ok(Sample { rows: (bytes < most_bytes).then_some(rows), ..sample })
}

/// Sends the columns of `schema`. A key that an object lacks is NULL.
pub fn read(text: Text, schema: &SchemaRef, outlet: &Outlet) -> Result<()> {
    let places: HashMap<_, _> =
        schema.fields().iter().enumerate().map(|(place, field)| (field.name().as_str(), place)).collect();
    let mut rows = Rows::new(schema)?;
    for_each_object(text, |Object(members), length| {
        let mut values = vec![None; places.len()];
        for (Str(key), value) in members {
            if let Some(&place) = places.get(&*key)
                && values[place].replace(value.get()).is_some()
            {
                return Err(Error::failed(format!("an object has the key \"{key}\" twice")).about(&key));
            }
        }
        for (column, value) in values.into_iter().enumerate() {
            let text = match value.filter(|value| *value != "null") {
                Some(string) if string.starts_with('"') => {
                    Some(serde_json::from_str::<Str<'_>>(string).map_err(not_json)?.0)
                }
                other => other.map(Cow::from),
            };
            match text.as_deref().map(str::as_bytes) {
                Some(own) if *schema.field(column).data_type() != DataType::Utf8 => {
                    rows.append_value(column, own).ok_or_else(|| rows.misfit(column, own))?;
                }
                other => rows.append_text(column, other)?,
            }
        }
        rows.end_row(length)?.map_or(Ok(()), |batch| outlet.send(batch)).map(|()| true)
    })?;
    outlet.send(rows.finish()?)
}

/// The items of an array, each of which is read whole.
struct Items<'v, V> {
    visit: V,
    /// How much has been read of the item.
    read: &'v Cell<u64>,
    /// Set if `visit` has ended the reading.
    outcome: &'v mut Option<Result<()>>,
}

struct Bounded<'v, R>(R, &'v Cell<u64>);

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.get() > ROW_BYTES {
            return Err(io::Error::other(text::row_too_long()));
        }
        self.0.read(buffer).inspect(|bytes| self.1.set(self.1.get() + *bytes as u64))
    }
}

impl<'a, V: FnMut(Object<'_>, usize) -> Result<bool>> Visitor<'a> for Items<'_, V> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        for number in 1_u64.. {
            let Some(item) = items.next_element::<Box<RawValue>>()? else { break };
            self.read.set(0);
            let object = serde_json::from_str(item.get())
                .map_err(|_| Error::failed("an item of the array is no object"));
            let step = object.and_then(|object| (self.visit)(object, item.get().len()));
            if !matches!(step, Ok(true)) {
                *self.outcome = Some(step.map(drop).map_err(|error| error.quoting(format!("item {number}"))));
                break;
            }
        }
        Ok(())
    }
}

fn for_each_item(text: Text, visit: impl FnMut(Object<'_>, usize) -> Result<bool>) -> Result<()> {
    let (read, mut outcome) = (Cell::new(0), None);
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(
        64 << 10,
        Bounded(text.into_reader(), &read),
    ));
    let parsed =
        json.deserialize_seq(Items { visit, read: &read, outcome: &mut outcome }).and_then(|()| json.end());
    outcome.unwrap_or_else(|| {
        parsed.map_err(|cause| match cause.is_io() {
            true => text::unreadable(cause.into()),
            false => Error::failed("the file is not valid JSON, or is cut short").quoting(cause),
        })
    })
}

/// The arrays of objects among a document's members, and theirs, by their keys with dots between.
pub fn arrays(document: &str, depth: usize) -> Vec<(String, &str)> {
    let mut found = Vec::new();
    for (Str(key), value) in serde_json::from_str::<Object<'_>>(document).map(|own| own.0).unwrap_or_default()
    {
        if value.get().strip_prefix('[').is_some_and(|items| items.trim_start().starts_with('{')) {
            found.push((key.into_owned(), value.get()));
        } else if depth > 1 && value.get().starts_with('{') {
            found.extend(
                arrays(value.get(), depth - 1)
                    .into_iter()
                    .map(|(inner, own)| (format!("{key}.{inner}"), own)),
            );
        }
    }
    found
}

/// Calls `visit` with each object and its length, until it gives false.
fn for_each_object(text: Text, mut visit: impl FnMut(Object<'_>, usize) -> Result<bool>) -> Result<()> {
    if text.head.trim_ascii_start().starts_with(b"[") {
        return for_each_item(text, visit);
    }
    let (mut reader, mut line) = (BufReader::with_capacity(64 << 10, text.into_reader()), Vec::new());
    for number in 1.. {
        line.clear();
        let mut step = || match reader
            .by_ref()
            .take(ROW_BYTES)
            .read_until(b'\n', &mut line)
            .map_err(text::unreadable)?
        {
            0 => Ok(false),
            length if length as u64 == ROW_BYTES => Err(text::row_too_long()),
            _ if line.trim_ascii().is_empty() => Ok(true),
            length => visit(serde_json::from_slice(line.trim_ascii_end()).map_err(not_json)?, length),
        };
        if !step().map_err(|error| error.quoting(format!("line {number}")))? {
            break;
        }
    }
    Ok(())
}

fn not_json(error: serde_json::Error) -> Error {
    Error::failed("a line is not one JSON object").quoting(error.to_string().replace("line 1 ", ""))
}

/// A string that is borrowed unless it has escapes.
#[derive(serde::Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in their order, with the values unparsed.
struct Object<'a>(Vec<(Str<'a>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Object<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Object<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
