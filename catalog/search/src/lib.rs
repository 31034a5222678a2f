//! The search index. It is derived from the catalog, and holds what policies select on rather than anyone's rights:
//! each search brings a [`Judge`], so a changed policy needs no change here.
//!
//! Tantivy stores the terms and the columns. A score depends on the dataset and the query alone, never on counts
//! across the index, so no order or figure tells of a dataset that is hidden.

mod collect;
mod concepts;
mod entry;
mod index;
mod matching;
mod query;
mod segment;
mod words;

pub use collect::{Counts, Found, Hit};
pub use entry::{Class, Entry};
pub use index::{Index, Writer};
pub use query::{Clause, Judge, Position, Query, Seen, Want};
pub use words::{Leniency, grade, whole_name, words};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[error("the search index failed: {0}")]
pub struct Error(pub String);

impl From<tantivy::TantivyError> for Error {
    fn from(cause: tantivy::TantivyError) -> Self {
        Self(cause.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self(cause.to_string())
    }
}
