//! Sampling and reading JSON lines. Numbers are taken from their digits, and nested values stay JSON text.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::io::{BufRead, BufReader, Read};

use arrow::datatypes::SchemaRef;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use vlake_connector::blocking::Outlet;
use vlake_connector::{Error, Result};

use crate::guess::{Guess, Sample};
use crate::text::{self, ROW_BYTES, Rows, SAMPLE_BYTES, Text};

/// Objects with more keys than this are maps, not rows.
const MOST_COLUMNS: usize = 10_000;

pub fn sample(text: Text) -> Result<Sample> {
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
                sample.columns.push((key.into_owned(), Guess::Nothing));
            }
            sample.columns[place].1.widen(&match value.get().as_bytes() {
                b"null" => Guess::Nothing,
                [b'"', inner @ .., b'"'] => Guess::of_string(inner),
                other => Guess::of(other),
            });
        }
        (rows, bytes) = (rows + 1, bytes + length as u64);
        Ok(bytes < SAMPLE_BYTES)
    })?;
    Ok(Sample { rows: (bytes < SAMPLE_BYTES).then_some(rows), ..sample })
}

/// Sends the columns of `schema`. A key that an object lacks is NULL.
pub fn read(text: Text, schema: &SchemaRef, outlet: &Outlet) -> Result<()> {
    let places: HashMap<_, _> =
        schema.fields().iter().enumerate().map(|(place, field)| (field.name().as_str(), place)).collect();
    let mut rows = Rows::new(schema, outlet)?;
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
            match value.filter(|value| *value != "null") {
                Some(string) if string.starts_with('"') => {
                    rows.append(
                        column,
                        Some(serde_json::from_str::<Str<'_>>(string).map_err(not_json)?.0.as_bytes()),
                    )?;
                }
                other => rows.append(column, other.map(str::as_bytes))?,
            }
        }
        rows.end_row(length).map(|()| true)
    })?;
    rows.flush()
}

/// Calls `visit` with each line's object and length, until it gives false.
fn for_each_object(text: Text, mut visit: impl FnMut(Object<'_>, usize) -> Result<bool>) -> Result<()> {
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
