//! SPARQL over a [`crate::Window`], within limits of time and size. Nothing is ever fetched from elsewhere.

mod algebra;
mod budget;
mod query;
mod rewrite;
mod update;

use spargebra::SparqlParser;
use vlake_ontology::PREFIXES;

pub use self::budget::Limits;
pub use self::query::{Answer, Query, ResultFormat};
pub use self::rewrite::Rewrite;
pub use self::update::{Edit, Update};
use crate::{Error, Result, Snapshot, rdf};

const MOST_BYTES: usize = 256 << 10;
const MOST_NESTING: usize = 32;
const MOST_OPERATORS: usize = 5_000;

/// The parser descends once for each bracket and each operator, so those are counted before it sees them.
fn check_size(text: &str) -> Result<()> {
    let too = |what: String| Err(Error::TooLarge(format!("the SPARQL has more than the limit of {what}")));
    if text.len() > MOST_BYTES {
        return too(format!("{MOST_BYTES} bytes"));
    }
    let (mut rest, mut depth, mut operators) = (text.as_bytes(), 0_usize, 0);
    while let [first, tail @ ..] = rest {
        let length = match first {
            b'"' | b'\'' => {
                let quote = if rest.starts_with(&[*first; 3]) { &rest[..3] } else { &rest[..1] };
                let mut at = quote.len();
                while at < rest.len() && !rest[at..].starts_with(quote) {
                    at += if rest[at] == b'\\' { 2 } else { 1 };
                }
                at + quote.len()
            }
            b'#' => rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len()),
            b'\\' => 2,
            // What has a bracket or a quote in it is counted as if it were no IRI, since it may be none.
            b'<' => match tail.iter().position(|byte| *byte <= b' ' || b"<>\"'{}|^`()[]!*".contains(byte)) {
                Some(end) if tail[end] == b'>' => end + 2,
                _ => 1,
            },
            _ => 1,
        };
        depth = if b"([{".contains(first) {
            depth + 1
        } else {
            depth.saturating_sub(usize::from(b")]}".contains(first)))
        };
        operators += usize::from(b"!+-*/^|&".contains(first));
        if depth > MOST_NESTING {
            return too(format!("{MOST_NESTING} brackets within one another"));
        }
        if operators > MOST_OPERATORS {
            return too(format!("{MOST_OPERATORS} operators"));
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    Ok(())
}

/// It knows the catalog's usual prefixes, and each vocabulary's name as one.
fn parser(text: &str, snapshot: &Snapshot) -> Result<SparqlParser> {
    check_size(text)?;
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
