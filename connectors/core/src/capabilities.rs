use arrow::datatypes::DataType;

use crate::Fit;

/// What a connector says that it can do. The conformance suite holds it to each claim, and the manual's tables
/// are made from them. The default claims nothing.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// The kind of source, as its users call it.
    pub name: &'static str,
    /// It is reached over a network, and so can be lost.
    pub remote: bool,
    /// Its requests are often counted or paid for, so it is sampled for joins only if `find_joins` says so.
    pub is_metered: bool,
    /// How it takes `column = constant` on an integer primary key, and on any other integer column.
    pub key_filters: Fit,
    pub other_filters: Fit,
    /// It stops after a limit's count of rows.
    pub limit: bool,
    /// What it divides a large table by, to read it in parallel.
    pub splits: Option<&'static str>,
    /// Types as the source's own language declares them, each with the type that it is read as. A type with
    /// parameters is given by example. The suite needs an integer and a text type among them.
    pub types: Vec<(&'static str, DataType)>,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            name: "",
            remote: false,
            is_metered: false,
            key_filters: Fit::No,
            other_filters: Fit::No,
            limit: false,
            splits: None,
            types: Vec::new(),
        }
    }
}
