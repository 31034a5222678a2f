//! The meta-model: the one description that every source's own schema is turned into.
//!
//! A relation or a file is an [`Entity`], a column is a [`Variable`], and a foreign key is a variable whose
//! type is the entity that it points to ([`Entity::variable_type`]). These are plain types with no I/O.

mod derivation;
mod entity;
mod types;

pub use derivation::Derivation;
pub use entity::{
    Access, Clustering, Dialect, Entity, EntityKind, EntityName, ForeignKey, GRAPH_COLUMNS, Index, Metadata,
    Overlap, Place, Statistics, Variable, VariableType, Warning,
};
pub use types::{
    OPEN_DECIMAL, decimal_type, integer_widens, list_type, map_type, struct_type, timestamp_type,
    timestamptz_type, type_name,
};
