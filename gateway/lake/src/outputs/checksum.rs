//! A count and a digest of rows that do not hang on their order, or on how a type is laid out.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use arrow::array::{Array, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::{Code, Error, Result};

#[derive(Clone, PartialEq)]
pub struct Checksum {
    /// Each value is taken as its text in these types.
    schema: Option<SchemaRef>,
    pub rows: u64,
    sum: u128,
}

impl Checksum {
    pub fn new(schema: Option<SchemaRef>) -> Self {
        Self { schema, rows: 0, sum: 0 }
    }

    /// One for other rows, in the same types.
    pub fn like(&self) -> Self {
        Self::new(self.schema.clone())
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (self.rows, self.sum) == (other.rows, other.sum)
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let unread =
            |cause: ArrowError| Error::new(Code::InexactValue, format!("a value has no checksum: {cause}"));
        let schema = self.schema.get_or_insert_with(|| batch.schema()).clone();
        let options = FormatOptions::new().with_display_error(false).with_null("\0");
        let (mut hashers, mut text) = (vec![DefaultHasher::new(); batch.num_rows()], String::new());
        for (column, field) in batch.columns().iter().zip(schema.fields()) {
            let exact = CastOptions { safe: false, ..CastOptions::default() };
            let column = cast_with_options(column, field.data_type(), &exact).map_err(unread)?;
            let (formatter, nulls) =
                (ArrayFormatter::try_new(&column, &options).map_err(unread)?, column.logical_nulls());
            for (row, hasher) in hashers.iter_mut().enumerate() {
                text.clear();
                formatter.value(row).write(&mut text).map_err(unread)?;
                (nulls.as_ref().is_some_and(|own| own.is_null(row)), &text).hash(hasher);
            }
        }
        self.rows += batch.num_rows() as u64;
        self.sum += hashers.iter().map(|own| u128::from(own.finish())).sum::<u128>();
        Ok(())
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.sum as u64)
    }
}
