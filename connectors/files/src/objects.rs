//! JSON objects as rows, for files and for other connectors. Numbers are taken from their digits, and nested values
//! stay JSON text.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use vlake_connector::{Error, Result};
use vlake_metamodel::Variable;

use crate::guess::Guess;
use crate::sample::{self, Column, Sample};
use crate::text::{MOST_COLUMNS, Rows};

/// Finds the columns of the objects that it is shown.
#[derive(Default)]
pub struct Sampler {
    pub(crate) sample: Sample,
    places: HashMap<String, usize>,
}

impl Sampler {
    pub fn add(&mut self, object: &Object<'_>) -> Result<()> {
        let columns = &mut self.sample.columns;
        for (key, value) in object.members() {
            let place = *self.places.entry(key.into()).or_insert(columns.len());
            if place == MOST_COLUMNS {
                return Err(Error::failed(format!(
                    "the objects have more than {MOST_COLUMNS} different keys"
                )));
            }
            if place == columns.len() {
                columns.push(Column::new(key, Guess::Nothing));
            }
            columns[place].guess.widen(&match value.as_bytes() {
                b"null" => Guess::Nothing,
                [b'"', inner @ .., b'"'] => Guess::of_string(inner),
                other => Guess::of(other),
            });
        }
        Ok(())
    }

    /// Their types leave room for values that it has not seen.
    pub fn variables(self) -> Result<Vec<Variable>> {
        Ok(sample::variables(&[("", self.sample)], false)?.into_iter().map(|(own, _)| own).collect())
    }
}

/// Makes batches of objects. A key that an object lacks is NULL.
pub struct ObjectRows {
    rows: Rows,
    places: HashMap<String, usize>,
    is_text: Vec<bool>,
    cure: &'static str,
}

impl ObjectRows {
    pub fn new(schema: &SchemaRef) -> Result<Self> {
        Ok(Self {
            rows: Rows::new(schema)?,
            places: schema.fields().iter().map(|field| field.name().clone()).zip(0..).collect(),
            is_text: schema.fields().iter().map(|field| *field.data_type() == DataType::Utf8).collect(),
            cure: crate::text::HARVEST,
        })
    }

    /// What to do about a value that does not fit, where a harvest would not find it.
    #[must_use]
    pub fn advising(self, cure: &'static str) -> Self {
        Self { cure, ..self }
    }

    /// Takes an object of about `length` bytes, and gives the batch if it is full.
    pub fn push(&mut self, object: &Object<'_>, length: usize) -> Result<Option<RecordBatch>> {
        let mut values = vec![None; self.is_text.len()];
        for (key, value) in object.members() {
            if let Some(&place) = self.places.get(key)
                && values[place].replace(value).is_some()
            {
                return Err(Error::failed(format!("an object has the key \"{key}\" twice")).about(key));
            }
        }
        for (column, value) in values.into_iter().enumerate() {
            let text = value.map(text_of).transpose()?.flatten();
            match text.as_deref().map(str::as_bytes) {
                Some(own) if !self.is_text[column] => {
                    self.rows
                        .append_value(column, own)
                        .ok_or_else(|| self.rows.misfit(column, own, self.cure))?;
                }
                other => self.rows.append_text(column, other)?,
            }
        }
        self.rows.end_row(length)
    }

    pub fn finish(&mut self) -> Result<RecordBatch> {
        self.rows.finish()
    }
}

/// A string without its quotes and escapes, `None` for null, and any other value as it is written.
pub fn text_of(value: &str) -> Result<Option<Cow<'_, str>>> {
    match value {
        "null" => Ok(None),
        _ if !value.starts_with('"') => Ok(Some(value.into())),
        _ => serde_json::from_str::<Str<'_>>(value)
            .map(|own| Some(own.0))
            .map_err(|cause| Error::failed("a string is not valid JSON").quoting(cause)),
    }
}

/// A string that is borrowed unless it has escapes.
#[derive(serde::Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in their order, with the values unparsed.
#[derive(Default)]
pub struct Object<'a>(Vec<(Str<'a>, &'a RawValue)>);

impl<'a> Object<'a> {
    pub fn members(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.0.iter().map(|(key, value)| (&*key.0, value.get()))
    }
}

impl<'a> Deserialize<'a> for Object<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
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
