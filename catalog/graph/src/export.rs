//! The graph, or a part of it, as a document.

use std::collections::BTreeSet;
use std::io::{self, Write};

use chrono::{DateTime, Utc};
use oxigraph::io::{JsonLdProfileSet, RdfFormat, RdfSerializer, WriterQuadSerializer};
use oxigraph::model::{Literal, NamedNode, Triple};
use uuid::Uuid;
use vlake_ontology::{PREFIXES, dcpac, dct, odrl, prov};
use vlake_policy::Policy;

use crate::profile::Profile;
use crate::rdf::{self, dataset, service};
use crate::window::INTERNAL;
use crate::{Publisher, Window};

/// A subject may have millions of these, so they are written at once, while its other triples are gathered.
const LINKS: [oxigraph::model::NamedNodeRef<'static>; 3] =
    [vlake_ontology::dcat::DATASET, vlake_ontology::dcat::SERVES_DATASET, prov::GENERATED];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    Turtle,
    JsonLd,
    NQuads,
}

pub struct QueryActivity<'a> {
    pub id: Uuid,
    pub user: &'a str,
    /// The user whose rights an administrator ran it with.
    pub as_user: Option<&'a str>,
    pub sql: &'a str,
    pub state: &'a str,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub rows: u64,
    pub bytes: u64,
    /// Each with the columns that were read.
    pub datasets: Vec<(Uuid, &'a BTreeSet<String>)>,
    /// Each by its name and its version.
    pub policies: Vec<(&'a str, &'a str)>,
    /// What the sources were sent.
    pub statements: Vec<&'a String>,
}

pub struct ChangeActivity<'a> {
    pub id: Uuid,
    pub user: &'a str,
    pub at: DateTime<Utc>,
    pub kind: &'a str,
    pub name: &'a str,
    /// What it changed, in JSON, as it was and as it became.
    pub before: Option<String>,
    pub after: Option<String>,
}

pub struct Export<W: Write> {
    serializer: WriterQuadSerializer<W>,
}

impl From<ExportFormat> for RdfFormat {
    fn from(format: ExportFormat) -> Self {
        match format {
            ExportFormat::Turtle => Self::Turtle,
            ExportFormat::JsonLd => Self::JsonLd { profile: JsonLdProfileSet::empty() },
            ExportFormat::NQuads => Self::NQuads,
        }
    }
}

impl<W: Write> Export<W> {
    pub fn new(format: ExportFormat, writer: W) -> io::Result<Self> {
        let mut serializer = RdfSerializer::from_format(format.into());
        for (prefix, namespace) in PREFIXES {
            serializer = serializer.with_prefix(*prefix, *namespace).map_err(io::Error::other)?;
        }
        Ok(Self { serializer: serializer.for_writer(writer) })
    }

    /// All that a window shows, with the ontology. With a publisher, it meets DCAT-AP.
    pub fn catalog<'a>(&mut self, window: &'a Window<'a>, publisher: Option<&Publisher>) -> io::Result<()> {
        let (mut profile, mut subject) = (publisher.map(|_| Profile::new(window)), Vec::<Triple>::new());
        self.write(publisher.iter().flat_map(|publisher| publisher.triples()))?;
        for next in window.triples(None, None, None).filter_map(Result::transpose).map(Some).chain([None]) {
            let next = next.transpose().map_err(io::Error::other)?;
            if subject.first().map(|own| &own.subject) != next.as_ref().map(|own| &own.subject) {
                profile.iter_mut().for_each(|profile| profile.complete(&mut subject));
                self.write(subject.drain(..))?;
            }
            match next {
                Some(link) if LINKS.contains(&link.predicate.as_ref()) => self.write([link])?,
                other => subject.extend(other),
            }
        }
        Ok(())
    }

    /// As a set of rules that stands alone: with the names of its store, source and dataset, so that another lake
    /// can find its own.
    pub fn policy(&mut self, policy: &Policy, names: [Option<&str>; 3]) -> io::Result<()> {
        let mut triples = rdf::policy::policy(policy);
        rdf::about(&mut triples, rdf::named(rdf::POLICY, &policy.name))
            .a(odrl::SET)
            .has(odrl::CONFLICT, odrl::PROHIBIT)
            .has(dct::HAS_VERSION, rdf::policy::version_iri(&policy.name, &policy.version));
        let ids = [policy.on.store, policy.on.source, policy.on.dataset];
        for ((id, name), class) in ids.into_iter().zip(names).zip(crate::odrl::ASSET_CLASSES) {
            if let Some((id, name)) = id.zip(name) {
                rdf::about(&mut triples, rdf::iri(id)).a(class).has(dct::TITLE, rdf::text(name));
            }
        }
        self.write(triples)
    }

    pub fn query(&mut self, query: &QueryActivity<'_>) -> io::Result<()> {
        let QueryActivity { id, user, started_at, ended_at, .. } = *query;
        let used: Vec<_> = query.datasets.iter().map(|(id, _)| *id).collect();
        let activity = service::Activity {
            id,
            class: dcpac::QUERY_ACTIVITY,
            user: Some(user),
            started_at,
            ended_at,
            used: &used,
        };
        let mut triples = service::activity(&activity);
        let columns =
            query.datasets.iter().flat_map(|(id, names)| names.iter().map(|name| dataset::column(*id, name)));
        rdf::about(&mut triples, rdf::iri(id))
            .has(dcpac::STATEMENT, rdf::text(query.sql))
            .has(dcpac::STATE, rdf::text(query.state))
            .all(dcpac::RAN_AS, query.as_user.map(|user| rdf::named(rdf::USER, user)))
            .has(dcpac::ROW_COUNT, Literal::from(query.rows))
            .has(dcpac::BYTE_COUNT, Literal::from(query.bytes))
            .all(prov::USED, columns)
            .all(
                prov::WAS_INFLUENCED_BY,
                query.policies.iter().map(|(name, version)| rdf::policy::version_iri(name, version)),
            )
            .texts(dcpac::SENT, query.statements.iter().copied());
        self.write(triples)
    }

    pub fn change(&mut self, change: &ChangeActivity<'_>) -> io::Result<()> {
        let ChangeActivity { id, user, at, kind, name, .. } = *change;
        let class = dcpac::MODIFICATION_ACTIVITY;
        let activity =
            service::Activity { id, class, user: Some(user), started_at: at, ended_at: Some(at), used: &[] };
        let mut triples = service::activity(&activity);
        for (state, value) in [("before", &change.before), ("after", &change.after)] {
            let Some(value) = value else { continue };
            let entity = NamedNode::new_unchecked(format!("{}#{state}", id.urn()));
            let link = if state == "before" { prov::USED } else { prov::GENERATED };
            rdf::about(&mut triples, rdf::iri(id)).has(link, entity.clone());
            rdf::about(&mut triples, entity)
                .a(prov::ENTITY)
                .has(dct::TITLE, rdf::text(&format!("{kind} {name}")))
                .has(prov::VALUE, rdf::text(value));
        }
        self.write(triples)
    }

    pub fn finish(self) -> io::Result<W> {
        self.serializer.finish()
    }

    fn write(&mut self, triples: impl IntoIterator<Item = Triple>) -> io::Result<()> {
        for triple in triples.into_iter().filter(|triple| !INTERNAL.contains(&triple.predicate.as_ref())) {
            self.serializer.serialize_triple(&triple)?;
        }
        Ok(())
    }
}
