//! How a CSV file is written, in CSVW.

use oxigraph::model::{Literal, NamedNode, Triple};
use uuid::Uuid;
use vlake_metamodel::Dialect;
use vlake_ontology::csvw;

use super::dataset::part;
use super::{Reader, about, iri, text};
use crate::Result;

pub fn write(triples: &mut Vec<Triple>, id: Uuid, own: &Dialect) {
    about(triples, iri(id)).has(csvw::DIALECT, part(id, "dialect"));
    about(triples, part(id, "dialect"))
        .a(csvw::DIALECT_CLASS)
        .has(csvw::DELIMITER, text(&own.delimiter.to_string()))
        .all(csvw::QUOTE_CHAR, own.quote.map(|quote| text(&quote.to_string())))
        .has(csvw::DOUBLE_QUOTE, Literal::from(own.double_quote))
        .has(csvw::ENCODING, text(&own.encoding))
        .has(csvw::LINE_TERMINATORS, text(&own.line_terminator))
        .has(csvw::SKIP_ROWS, Literal::from(own.skip_rows))
        .has(csvw::HEADER_ROW_COUNT, Literal::from(own.header_rows))
        .has(csvw::SKIP_INITIAL_SPACE, Literal::from(own.skip_initial_space));
}

pub fn read(reader: &Reader<'_>, subject: &NamedNode) -> Result<Box<Dialect>> {
    let node = reader.node(subject)?;
    Ok(Box::new(Dialect {
        delimiter: node.one(csvw::DELIMITER)?,
        quote: node.optional(csvw::QUOTE_CHAR)?,
        double_quote: node.flag(csvw::DOUBLE_QUOTE),
        encoding: node.one(csvw::ENCODING)?,
        line_terminator: node.one(csvw::LINE_TERMINATORS)?,
        skip_rows: node.one(csvw::SKIP_ROWS)?,
        header_rows: node.one(csvw::HEADER_ROW_COUNT)?,
        skip_initial_space: node.flag(csvw::SKIP_INITIAL_SPACE),
    }))
}
