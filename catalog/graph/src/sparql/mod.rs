//! SPARQL over a [`crate::Window`], within limits of time and size. Nothing is ever fetched from elsewhere.

mod algebra;
mod budget;
mod of_dataset;
mod query;
mod rewrite;
mod size;
mod statements;
mod update;

use spargebra::SparqlParser;
use vlake_ontology::PREFIXES;

pub use self::budget::Limits;
pub use self::of_dataset::DatasetQuery;
pub use self::query::{Answer, Query, ResultFormat};
pub use self::rewrite::Rewrite;
pub use self::statements::Statements;
pub use self::update::{Edit, Update};
use crate::{Error, Result, Snapshot, rdf};

/// It knows the catalog's usual prefixes, and each vocabulary's name as one.
fn parser(text: &str, snapshot: &Snapshot) -> Result<SparqlParser> {
    size::check(text)?;
    let imported = snapshot.vocabularies.values().map(|own| (own.name.as_str(), own.namespace.as_str()));
    let others = [("rdf", rdf::SYNTAX), ("xsd", rdf::XSD), ("tag", rdf::TAG)];
    let prefixes = imported.chain(PREFIXES.iter().copied()).chain(others);
    Ok(prefixes.fold(SparqlParser::new(), |parser, (prefix, iri)| {
        parser.clone().with_prefix(prefix, iri).unwrap_or(parser)
    }))
}

/// The parser lists every token that it would have taken, which is too long to read.
fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("the SPARQL is not valid: {:.300}", cause.to_string()))
}

fn no_graphs() -> Error {
    Error::Invalid("the catalog is one default graph, so name no other".into())
}
