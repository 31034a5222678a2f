//! Sampling and reading JSON objects, one on each line or all in an array.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use arrow::datatypes::SchemaRef;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;
use vlake_connector::blocking::Outlet;
use vlake_connector::{Error, Result};

use crate::objects::{Object, ObjectRows, Sampler};
use crate::sample::Sample;
use crate::text::{self, ROW_BYTES, Text};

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
    let (mut sampler, mut rows, mut bytes) = (Sampler::default(), 0, 0);
    for_each_object(text, |object, length| {
        sampler.add(&object)?;
        (rows, bytes) = (rows + 1, bytes + length as u64);
        Ok(bytes < most_bytes)
    })?;
    Ok(Sample { rows: (bytes < most_bytes).then_some(rows), ..sampler.sample })
}

/// Sends the columns of `schema`.
pub fn read(text: Text, schema: &SchemaRef, outlet: &Outlet) -> Result<()> {
    let mut rows = ObjectRows::new(schema)?;
    for_each_object(text, |object, length| {
        rows.push(&object, length)?.map_or(Ok(()), |batch| outlet.send(batch)).map(|()| true)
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
    for (key, value) in serde_json::from_str::<Object<'_>>(document).unwrap_or_default().members() {
        if value.strip_prefix('[').is_some_and(|items| items.trim_start().starts_with('{')) {
            found.push((key.into(), value));
        } else if depth > 1 && value.starts_with('{') {
            found.extend(
                arrays(value, depth - 1).into_iter().map(|(inner, own)| (format!("{key}.{inner}"), own)),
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
