//! Validation of small graphs against SHACL shapes, quick enough for every write.
//!
//! It has the parts of SHACL that the catalog's shapes use. Shapes with any other are refused as they are compiled,
//! so none is passed over.

mod compile;
mod constraint;
mod report;
mod validate;

pub use compile::Shapes;
pub use report::{Report, Violation};
pub use validate::Validator;

const SH: &str = "http://www.w3.org/ns/shacl#";

fn sh(name: &str) -> oxigraph::model::NamedNode {
    oxigraph::model::NamedNode::new_unchecked(format!("{SH}{name}"))
}
