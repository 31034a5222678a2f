//! The graph, or a part of it, as a document.

use std::io::{self, Write};

use chrono::{DateTime, Utc};
use oxigraph::io::{JsonLdProfileSet, RdfFormat, RdfParser, RdfSerializer, WriterQuadSerializer};
use oxigraph::model::{NamedNode, NamedNodeRef, NamedOrBlankNode, Term, Triple};
use uuid::Uuid;
use vlake_ontology::{DCPAC, PREFIXES, dcat, dcpac};

use crate::rdf::{self, dataset, service};
use crate::{Catalog, Dataset, Source, Store};

/// What only the catalog itself has a use for.
const INTERNAL: [NamedNodeRef<'static>; 4] =
    [dcpac::SECRETS, dcpac::LOOKUP_KEY, dcpac::DIGEST, dcpac::READING];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    Turtle,
    JsonLd,
    NQuads,
}

pub struct QueryActivity<'a> {
    pub id: Uuid,
    pub user: &'a str,
    pub sql: &'a str,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub datasets: &'a [Uuid],
}

pub struct Export<W: Write> {
    serializer: WriterQuadSerializer<W>,
    /// The gateway's URL, which is not stored since it may differ from one request to the next.
    base: String,
}

impl<W: Write> Export<W> {
    pub fn new(format: ExportFormat, base: &str, writer: W) -> io::Result<Self> {
        let mut serializer = RdfSerializer::from_format(match format {
            ExportFormat::Turtle => RdfFormat::Turtle,
            ExportFormat::JsonLd => RdfFormat::JsonLd { profile: JsonLdProfileSet::empty() },
            ExportFormat::NQuads => RdfFormat::NQuads,
        });
        for (prefix, namespace) in PREFIXES {
            serializer = serializer.with_prefix(*prefix, *namespace).map_err(io::Error::other)?;
        }
        Ok(Self { serializer: serializer.for_writer(writer), base: base.into() })
    }

    /// The ontology and the lake itself, which anyone may see.
    pub fn preamble(&mut self) -> io::Result<()> {
        for quad in RdfParser::from_format(RdfFormat::Turtle).for_slice(DCPAC) {
            self.serializer.serialize_quad(&quad.map_err(io::Error::other)?)?;
        }
        self.write(service::lake())
    }

    /// All but the preamble.
    pub fn everything(&mut self, catalog: &Catalog) -> io::Result<()> {
        let lake = service::lake();
        for quad in catalog.graph.iter() {
            let triple = Triple::from(quad.map_err(io::Error::other)?);
            self.write(Some(triple).filter(|triple| !lake.contains(triple)))?;
        }
        Ok(())
    }

    pub fn store(&mut self, store: &Store) -> io::Result<()> {
        self.write(service::store(store))
    }

    /// Without where it is or how it is reached.
    pub fn source_outline(&mut self, source: &Source) -> io::Result<()> {
        self.write(service::source_outline(source))
    }

    pub fn dataset(&mut self, dataset: &Dataset, source: &Source) -> io::Result<()> {
        self.write(dataset::head(&dataset.head, source))?;
        self.write(dataset::schema(dataset))
    }

    pub fn query(&mut self, query: &QueryActivity<'_>) -> io::Result<()> {
        let QueryActivity { id, user, sql, started_at, ended_at, datasets } = *query;
        let activity = service::Activity {
            id,
            class: dcpac::QUERY_ACTIVITY,
            user: Some(user),
            started_at,
            ended_at,
            used: datasets,
        };
        let mut triples = service::activity(&activity);
        rdf::about(&mut triples, rdf::iri(id)).has(dcpac::STATEMENT, rdf::text(sql));
        self.write(triples)
    }

    pub fn finish(self) -> io::Result<W> {
        self.serializer.finish()
    }

    fn write(&mut self, triples: impl IntoIterator<Item = Triple>) -> io::Result<()> {
        for triple in triples.into_iter().filter(|triple| !INTERNAL.contains(&triple.predicate.as_ref())) {
            self.serializer.serialize_triple(&triple)?;
            if let (NamedOrBlankNode::NamedNode(dataset), Term::NamedNode(distribution)) =
                (&triple.subject, &triple.object)
                && triple.predicate == dcat::DISTRIBUTION
                && let Ok(id) = dataset.as_str().parse::<Uuid>()
                && let Ok(url) = NamedNode::new(format!("{}/v1/datasets/{id}/content", self.base))
            {
                self.serializer.serialize_triple(&Triple::new(
                    distribution.clone(),
                    dcat::DOWNLOAD_URL,
                    url,
                ))?;
            }
        }
        Ok(())
    }
}
