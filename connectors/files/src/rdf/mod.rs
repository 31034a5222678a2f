//! An RDF file, as a graph. Nothing that it refers to is fetched.

mod xml;

use std::io::{self, Read};

use oxrdf::{GraphNameRef, Quad, TermRef};
use oxrdfio::{JsonLdProfileSet, RdfFormat, RdfParseError, RdfParser};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use vlake_connector::blocking::Outlet;
use vlake_connector::{ByteStream, Error, Result, Select};
use vlake_triples::{Spelling, Statements};

use crate::format::{Compression, parts_of};
use crate::options::TextOptions;
use crate::text::{self, Text};

/// How many statements a harvest reads, to see that the file is what its name says.
const SAMPLED: usize = 1000;

/// What the name of an RDF file says.
pub struct Rdf<'a> {
    path: &'a str,
    pub stem: &'a str,
    format: RdfFormat,
    compression: Option<Compression>,
}

impl<'a> Rdf<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let (stem, extension, compression) = parts_of(path)?;
        let format = match extension.as_str() {
            "ttl" => RdfFormat::Turtle,
            "nt" => RdfFormat::NTriples,
            "nq" => RdfFormat::NQuads,
            "trig" => RdfFormat::TriG,
            "rdf" | "owl" => RdfFormat::RdfXml,
            "jsonld" => RdfFormat::JsonLd { profile: JsonLdProfileSet::empty() },
            _ => return None,
        };
        Some(Self { path, stem, format, compression })
    }

    pub fn media_type(&self) -> &'static str {
        self.format.media_type()
    }

    /// It blocks, as what follows does.
    fn quads(&self, bytes: ByteStream) -> Result<impl Iterator<Item = Result<Quad>> + use<>> {
        let mut text = Text::open(bytes, self.compression, &TextOptions::default())?;
        // Ontologies are saved in either under the same name.
        let start = text.head.trim_ascii_start();
        let is_turtle = !start.starts_with(b"<") || start.starts_with(b"<http");
        let format =
            if self.format == RdfFormat::RdfXml && is_turtle { RdfFormat::Turtle } else { self.format };
        let names = self.path.split('/').map(|own| utf8_percent_encode(own, NON_ALPHANUMERIC).to_string());
        let base = format!("file:///{}", Vec::from_iter(names).join("/").replace("%2E", "."));
        let parser = RdfParser::from_format(format).with_base_iri(base);
        let parser = parser.map_err(|_| Error::failed("the file's path makes no IRI"))?;
        let failure = move |cause| match cause {
            other if other.to_string().contains(xml::CUT_SHORT) => Error::failed(xml::CUT_SHORT),
            RdfParseError::Io(cause) if cause.kind() != io::ErrorKind::OutOfMemory => text::unreadable(cause),
            other if other.to_string().contains("LoadDocumentCallback") => Error::failed(
                "the file's @context is a URL, and those are never fetched; put the context in the file",
            ),
            other => Error::failed(format!("the file is not valid {}", format.name())).quoting(other),
        };
        let reader: Box<dyn Read> = match format {
            RdfFormat::RdfXml => {
                xml::forget_encoding(&mut text.head);
                Box::new(xml::Closed::new(xml::root_of(&text.head), text.into_reader()))
            }
            _ => Box::new(text.into_reader()),
        };
        Ok(parser.for_reader(reader).map(move |quad| quad.map_err(failure)))
    }

    /// The count of its statements, if they are few.
    pub fn sample(&self, bytes: ByteStream) -> Result<Option<u64>> {
        let count = self.quads(bytes)?.take(SAMPLED).try_fold(0, |count, quad| quad.map(|_| count + 1))?;
        Ok((count < SAMPLED).then_some(count as u64))
    }

    /// `source` keeps its blank nodes apart from those of another source's file of the same name.
    pub fn read(&self, bytes: ByteStream, source: &str, select: &Select<'_>, outlet: &Outlet) -> Result<()> {
        let mut rows = Statements::new(select, Spelling::new((source, self.path)))?;
        for quad in self.quads(bytes)? {
            let quad = quad?;
            let graph = match quad.graph_name.as_ref() {
                GraphNameRef::NamedNode(own) => Some(TermRef::from(own)),
                GraphNameRef::BlankNode(own) => Some(own.into()),
                GraphNameRef::DefaultGraph => None,
            };
            let terms = [quad.subject.as_ref().into(), quad.predicate.as_ref().into(), quad.object.as_ref()];
            rows.push(terms, graph)?.map_or(Ok(()), |batch| outlet.send(batch))?;
        }
        outlet.send(rows.finish()?)
    }
}
