//! RDF that others wrote: a vocabulary, an ontology or a DCAT catalog. Nothing that it names is ever fetched.

mod dcat;
mod vocabulary;

use std::collections::HashMap;

use oxigraph::io::{JsonLdProfileSet, RdfFormat, RdfParser};
use oxigraph::model::vocab::rdf as syntax;
use oxigraph::model::{NamedNode, NamedOrBlankNode, Term, Triple};
use vlake_ontology::{owl, skos};

use crate::rdf::{self, Node};
use crate::{Error, Result};

const MOST_TRIPLES: usize = 2_000_000;
const LONGEST_ENTITY: usize = 300;
/// Until an import gives them IRIs of its own, blank nodes have these.
const BLANK: &str = "urn:vlake:blank:";

pub struct Document {
    triples: Vec<Triple>,
}

#[derive(Debug, Default)]
pub struct ImportReport {
    /// How many concepts or datasets it has.
    pub count: usize,
    pub added: usize,
    pub removed: usize,
    pub warnings: Vec<String>,
}

fn format_of(text: &[u8], media_type: Option<&str>) -> RdfFormat {
    // Clients send these whatever the file is.
    let stated = media_type.filter(|own| !own.starts_with("text/plain")).and_then(RdfFormat::from_media_type);
    let start = text.trim_ascii_start();
    let is_json = || serde_json::from_slice::<serde::de::IgnoredAny>(start).is_ok();
    stated.unwrap_or_else(|| match start {
        [b'{', ..] => RdfFormat::JsonLd { profile: JsonLdProfileSet::empty() },
        [b'[', ..] if is_json() => RdfFormat::JsonLd { profile: JsonLdProfileSet::empty() },
        _ if ["<?xml", "<rdf:RDF", "<!"].iter().any(|opening| start.starts_with(opening.as_bytes())) => {
            RdfFormat::RdfXml
        }
        _ => RdfFormat::TriG,
    })
}

/// An entity that holds others, or is long, can make a small document a vast one.
fn check_entities(text: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(text);
    let mut declared = text.split("<!ENTITY").skip(1).map(|rest| rest.split('>').next().unwrap_or_default());
    let is_plain = |own: &str| {
        own.len() <= LONGEST_ENTITY && !own.contains('&') && own.trim_end().ends_with(['"', '\''])
    };
    declared.all(is_plain).then_some(()).ok_or_else(|| {
        Error::TooLarge(format!(
            "an XML entity must be plain text of up to {LONGEST_ENTITY} bytes, with no other in it"
        ))
    })
}

impl Document {
    /// In any standard format, which is told from the text if the media type does not say. Named graphs are merged.
    pub fn parse(text: &[u8], media_type: Option<&str>) -> Result<Self> {
        let format = format_of(text, media_type);
        if format == RdfFormat::RdfXml {
            check_entities(text)?;
        }
        match Self::read(text, format) {
            Err(cause) if format == RdfFormat::TriG => Self::read(text, RdfFormat::NQuads).map_err(|_| cause),
            outcome => outcome,
        }
    }

    fn read(text: &[u8], format: RdfFormat) -> Result<Self> {
        let (mut triples, mut blanks) = (Vec::new(), HashMap::new());
        let mut named = |id: &str| {
            let next = blanks.len();
            NamedNode::new_unchecked(format!("{BLANK}{}", blanks.entry(id.to_owned()).or_insert(next)))
        };
        let quads = RdfParser::from_format(format).for_slice(text).with_document_loader(|url| {
            Err(format!("the context {url} is not fetched; put it in the document").into())
        });
        for quad in quads {
            let name = if format == RdfFormat::TriG { "Turtle" } else { format.name() };
            let mut triple: Triple = quad
                .map_err(|cause| Error::Invalid(format!("the document cannot be read as {name}: {cause}")))?
                .into();
            if let NamedOrBlankNode::BlankNode(blank) = &triple.subject {
                triple.subject = named(blank.as_str()).into();
            }
            if let Term::BlankNode(blank) = &triple.object {
                triple.object = named(blank.as_str()).into();
            }
            triples.push(triple);
            if triples.len() > MOST_TRIPLES {
                return Err(Error::TooLarge(format!(
                    "the document has more than the limit of {MOST_TRIPLES} triples"
                )));
            }
        }
        Ok(Self { triples })
    }

    /// Whether it has datasets. A vocabulary may call itself one.
    pub fn is_catalog(&self) -> bool {
        rdf::nodes(&self.triples).values().any(is_dataset)
    }
}

fn is_dataset(node: &Node) -> bool {
    node.has(syntax::TYPE, vlake_ontology::dcat::DATASET_CLASS)
        && !node.has(syntax::TYPE, skos::CONCEPT_SCHEME)
        && !node.has(syntax::TYPE, owl::ONTOLOGY)
}
