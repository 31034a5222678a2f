//! RDF that others wrote: a vocabulary, an ontology or a DCAT catalog. Nothing that it names is ever fetched.

mod dcat;
mod mending;
mod vocabulary;

use std::borrow::Cow;

use oxigraph::io::{JsonLdProfileSet, RdfFormat, RdfParser};
use oxigraph::model::vocab::rdf as syntax;
use oxigraph::model::{Term, Triple};
use vlake_ontology::{owl, skos};

use self::mending::Mending;
use crate::rdf::{self, Node};
use crate::{Error, Result};

const MOST_TRIPLES: usize = 2_000_000;
const LONGEST_ENTITY: usize = 300;
/// Until an import gives them IRIs of its own, blank nodes have these.
const BLANK: &str = "urn:vlake:blank:";

pub struct Document {
    triples: Vec<Triple>,
    mending: Mending,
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

/// The parser reads only UTF-8, and refuses a declaration of anything else, even over plain ASCII.
fn in_utf8(xml: &[u8]) -> Cow<'_, [u8]> {
    let end = xml.windows(2).position(|pair| pair == b"?>").filter(|_| xml.starts_with(b"<?xml"));
    let (declaration, rest) = xml.split_at(end.map_or(0, |at| at + 2));
    let declaration = String::from_utf8_lossy(declaration).to_lowercase();
    match str::from_utf8(rest).is_err()
        && ["8859-1\"", "8859-1'", "1252"].iter().any(|own| declaration.contains(own))
    {
        true => {
            encoding_rs::WINDOWS_1252.decode_without_bom_handling(rest).0.into_owned().into_bytes().into()
        }
        false => rest.into(),
    }
}

impl Document {
    /// In any standard format, which is told from the text if the media type does not say. Named graphs are merged.
    pub fn parse(text: &[u8], media_type: Option<&str>) -> Result<Self> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let format = format_of(text, media_type);
        if format == RdfFormat::RdfXml {
            // The parser does not mind the end of its input, and an import removes what the document lacks.
            if str::from_utf8(&in_utf8(text)).is_ok_and(|own| own.matches(":RDF").count() == 1) {
                return Err(Error::Invalid("the document is cut short: its rdf:RDF is never closed".into()));
            }
            return check_entities(text).and_then(|()| Self::read(&in_utf8(text), format));
        }
        match Self::read(text, format) {
            Err(cause) if format == RdfFormat::TriG => Self::read(text, RdfFormat::NQuads).map_err(|_| cause),
            outcome => outcome,
        }
    }

    fn read(text: &[u8], format: RdfFormat) -> Result<Self> {
        let (mut triples, mut mending) = (Vec::new(), Mending::default());
        let quads = RdfParser::from_format(format).lenient().for_slice(text).with_document_loader(|url| {
            Err(format!("the context {url} is not fetched; put it in the document").into())
        });
        for quad in quads {
            let name = if format == RdfFormat::TriG { "Turtle" } else { format.name() };
            let triple: Triple = quad
                .map_err(|cause| Error::Invalid(format!("the document cannot be read as {name}: {cause}")))?
                .into();
            triples.extend(mending.mended(triple));
            if triples.len() > MOST_TRIPLES {
                return Err(Error::TooLarge(format!(
                    "the document has more than the limit of {MOST_TRIPLES} triples"
                )));
            }
        }
        Ok(Self { triples, mending })
    }

    fn warnings(&self) -> Vec<String> {
        let Mending { dropped, example, .. } = &self.mending;
        Vec::from_iter(example.iter().map(|iri| {
            format!("<{iri:.200}> is no IRI; the statements that have such were left out: {dropped}")
        }))
    }

    /// For one whose subjects are to be known outside it.
    fn require_whole_iris(&self) -> Result<()> {
        let why =
            |iri| format!("<{iri:.200}> is a relative IRI; give the document a base, or write it in full");
        self.mending.relative.as_ref().map_or(Ok(()), |iri| Err(Error::Invalid(why(iri))))
    }

    /// As N-Triples to be sent with other documents, with blank nodes of its own by `number`, and its warnings.
    pub fn as_part(&self, number: usize) -> Result<(String, Vec<String>)> {
        self.require_whole_iris()?;
        let term = |own: Term| match &own {
            Term::NamedNode(iri) if iri.as_str().starts_with(BLANK) => {
                format!("_:d{number}b{}", &iri.as_str()[BLANK.len()..])
            }
            _ => own.to_string(),
        };
        let line = |own: &Triple| {
            format!("{} {} {} .\n", term(own.subject.clone().into()), own.predicate, term(own.object.clone()))
        };
        Ok((self.triples.iter().map(line).collect(), self.warnings()))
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
