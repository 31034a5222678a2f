//! The graph as one caller may see it. The export and SPARQL both read through this, and through nothing else.
//!
//! A triple shows if the caller may know it of its subject, and may know of its object. Whatever is not recognized
//! as a kind of record that they may see is hidden.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::LazyLock;

use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::model::vocab::{rdf as syntax, xsd};
use oxigraph::model::{Graph, NamedNode, NamedNodeRef, Term, TermRef, Triple, TripleRef};
use uuid::Uuid;
use vlake_ontology::{DCPAC, dcat, dcpac, prov};

use crate::provenance::AGENT;
use crate::rdf::terms::VOCABULARY;
use crate::rdf::{self, Reader, dataset, service};
use crate::signals::{SIGNAL, SIGNALS};
use crate::templates::TEMPLATE;
use crate::{Catalog, Dataset, Result, Run, Snapshot, Source};

/// What only the catalog itself has a use for.
pub const INTERNAL: [NamedNodeRef<'static>; 11] = [
    dcpac::SECRETS,
    dcpac::LOOKUP_KEY,
    dcpac::DIGEST,
    dcpac::READING,
    dcpac::READ_WHOLE,
    dcpac::TRUSTED_STATE,
    dcpac::REPORTED,
    dcpac::REWRITTEN,
    dcpac::LOADING,
    dcpac::RECORDED_COMMITS,
    dcpac::DESCRIBES,
];
/// How many triples' verdicts are remembered before they are all forgotten.
const REMEMBERED: usize = 4_000_000;
/// An agent shows if one of its first so many runs does.
const RUNS_TRIED: usize = 200;

static ONTOLOGY: LazyLock<Graph> = LazyLock::new(|| {
    RdfParser::from_format(RdfFormat::Turtle).for_slice(DCPAC).flatten().map(Triple::from).collect()
});

/// What a caller who is no administrator may see.
pub trait Sight {
    /// Without what is hidden of it.
    fn dataset(&self, id: Uuid) -> Result<Option<Dataset>>;
    fn store(&self, id: Uuid) -> Result<bool>;
    fn source(&self, source: &Source) -> Result<bool>;
    fn run(&self, run: &Run) -> Result<bool>;
    fn policy(&self, name: &str) -> Result<bool>;
    fn view(&self, name: &str) -> bool;
    fn template(&self, name: &str) -> bool;
    fn signal(&self, name: &str) -> Result<bool>;
    fn signals(&self, set: Uuid) -> Result<bool>;
}

/// What shows of one record.
enum Verdict {
    Nothing,
    All,
    /// All that is said of the record itself, and nothing of its parts.
    Itself,
    /// These, by their fingerprints, and a source's links to its datasets.
    Only(HashSet<u64>),
}

/// The triples that an update has so far removed and added.
#[derive(Default)]
pub struct Overlay {
    pub removed: Graph,
    pub added: Graph,
}

pub struct Window<'a> {
    catalog: &'a Catalog,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) reader: Reader<'a>,
    /// `None` sees everything.
    pub(crate) sight: Option<&'a dyn Sight>,
    /// The gateway's URL, which is not stored since it may differ from one request to the next.
    pub(crate) base: &'a str,
    pub(crate) overlay: Overlay,
    verdicts: RefCell<HashMap<String, Rc<Verdict>>>,
    remembered: Cell<usize>,
    hasher: RandomState,
}

fn of_graph<'g>(
    graph: &'g Graph,
    [subject, predicate]: [Option<NamedNodeRef<'_>>; 2],
    object: Option<TermRef<'_>>,
) -> Vec<TripleRef<'g>> {
    let mut found: Vec<_> = match (subject, predicate, object) {
        (Some(subject), ..) => graph.triples_for_subject(subject).collect(),
        (.., Some(object)) => graph.triples_for_object(object).collect(),
        (_, Some(predicate), _) => graph.triples_for_predicate(predicate).collect(),
        _ => graph.iter().collect(),
    };
    found.retain(|own| {
        predicate.is_none_or(|it| it == own.predicate) && object.is_none_or(|it| it == own.object)
    });
    found
}

impl Catalog {
    pub fn window<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        sight: Option<&'a dyn Sight>,
        base: &'a str,
    ) -> Result<Window<'a>> {
        let (overlay, verdicts, remembered, hasher) = Default::default();
        Ok(Window {
            catalog: self,
            snapshot,
            reader: self.reader()?,
            sight,
            base,
            overlay,
            verdicts,
            remembered,
            hasher,
        })
    }
}

impl Window<'_> {
    /// Those that match, with `None` for each that is hidden, so that a long search for one can be cut short.
    /// The stored triples of one subject come together.
    pub(crate) fn triples<'w>(
        &'w self,
        subject: Option<NamedNodeRef<'_>>,
        predicate: Option<NamedNodeRef<'_>>,
        object: Option<TermRef<'_>>,
    ) -> Box<dyn Iterator<Item = Result<Option<Triple>>> + 'w> {
        let given =
            [&*ONTOLOGY, &self.overlay.added].map(|graph| of_graph(graph, [subject, predicate], object));
        let given: Vec<_> = given.concat().into_iter().map(|own| Ok(Some(own.into_owned()))).collect();
        let stored = self.reader.matching(subject, predicate, object).map(|triple| self.shown(triple?));

        let may_be_url = object
            .is_none_or(|own| matches!(own, TermRef::NamedNode(url) if url.as_str().ends_with("/content")));
        let may_have_url = subject.is_none_or(|own| own.as_str().ends_with("#distribution"));
        let wants_urls = predicate.is_none_or(|own| own == dcat::DOWNLOAD_URL) && may_be_url && may_have_url;
        let class = Some(dcat::DISTRIBUTION_CLASS.into());
        let distributions = wants_urls.then(|| self.reader.matching(subject, Some(syntax::TYPE), class));
        let object = object.map(TermRef::into_owned);
        let urls = distributions.into_iter().flatten().map(move |triple| {
            let url = self.shown(triple?)?.and_then(|own| {
                let url = self.download_url(rdf::subject(&own))?;
                Some(Triple::new(own.subject, dcat::DOWNLOAD_URL, url))
            });
            Ok(url.filter(|url| object.as_ref().is_none_or(|wanted| *wanted == url.object)))
        });
        Box::new(given.into_iter().chain(stored).chain(urls))
    }

    /// For a distribution that the gateway serves.
    pub(crate) fn download_url(&self, distribution: &str) -> Option<NamedNode> {
        let id = rdf::record_id(distribution.strip_suffix("#distribution")?)?;
        NamedNode::new(format!("{}/v1/datasets/{id}/content", self.base)).ok()
    }

    fn shown(&self, triple: Triple) -> Result<Option<Triple>> {
        if INTERNAL.contains(&triple.predicate.as_ref()) || self.overlay.removed.contains(&triple) {
            return Ok(None);
        }
        let Some(sight) = self.sight else { return Ok(Some(triple)) };
        let subject = rdf::subject(&triple);
        let shows = match &*self.verdict(sight, subject)? {
            Verdict::Nothing => false,
            Verdict::All => true,
            Verdict::Itself => !subject.contains('#') && triple.predicate != dcpac::CHANGE,
            Verdict::Only(own) => {
                own.contains(&self.fingerprint(&triple)) || triple.predicate == dcat::SERVES_DATASET
            }
        };
        let object = match &triple.object {
            // Owners and groups are named where they are, and only their own records are hidden.
            Term::NamedNode(own)
                if ![rdf::USER, rdf::GROUP].iter().any(|kind| own.as_str().starts_with(kind)) =>
            {
                own
            }
            _ => return Ok(shows.then_some(triple)),
        };
        // These are seen by whoever sees what links to them.
        let is_plain =
            [dcpac::SIGNALS, dcpac::SIGNAL, prov::WAS_ASSOCIATED_WITH].contains(&triple.predicate.as_ref());
        let shows =
            shows && (is_plain || !matches!(*self.verdict(sight, object.as_str())?, Verdict::Nothing));
        Ok(shows.then_some(triple))
    }

    /// The store respells numbers and times, and a record has at most one for a property, so they are left out.
    fn fingerprint(&self, triple: &Triple) -> u64 {
        let is_respelled = matches!(&triple.object, Term::Literal(own) if own.datatype() != xsd::STRING && own.language().is_none());
        self.hasher.hash_one((&triple.subject, &triple.predicate, (!is_respelled).then_some(&triple.object)))
    }

    fn verdict(&self, sight: &dyn Sight, iri: &str) -> Result<Rc<Verdict>> {
        let is_public = !rdf::is_own(iri)
            || iri == rdf::LAKE.as_str()
            || [dcpac::NAMESPACE, rdf::TAG, VOCABULARY].iter().any(|kind| iri.starts_with(kind));
        if is_public {
            return Ok(Verdict::All.into());
        }
        let record = iri.split('#').next().unwrap_or_default();
        if let Some(known) = self.verdicts.borrow().get(record) {
            return Ok(known.clone());
        }
        let verdict = Rc::new(self.judge(sight, record)?);
        let size = if let Verdict::Only(own) = &*verdict { own.len() } else { 0 };
        self.remembered.set(self.remembered.get() + size + 20);
        if self.remembered.get() > REMEMBERED {
            self.remembered.set(0);
            self.verdicts.borrow_mut().clear();
        }
        self.verdicts.borrow_mut().insert(record.into(), verdict.clone());
        Ok(verdict)
    }

    fn judge(&self, sight: &dyn Sight, record: &str) -> Result<Verdict> {
        let name = |prefix| rdf::name_in(record, prefix);
        let shows = if let Some(id) = rdf::record_id(record) {
            return self.judge_id(sight, id);
        } else if let Some(name) = name(rdf::POLICY) {
            sight.policy(&name)?
        } else if let Some(name) = name(rdf::VIEW) {
            sight.view(&name)
        } else if let Some(name) = name(TEMPLATE) {
            sight.template(&name)
        } else if let Some(name) = name(SIGNAL) {
            sight.signal(&name)?
        } else if let Some(id) = name(SIGNALS).and_then(|id| id.parse().ok()) {
            sight.signals(id)?
        } else if record.starts_with(AGENT) {
            let agent = NamedNodeRef::new_unchecked(record).into();
            let runs =
                self.reader.matching(None, Some(prov::WAS_ASSOCIATED_WITH), Some(agent)).take(RUNS_TRIED);
            runs.filter_map(|link| link.and_then(|link| self.shown(link)).transpose())
                .next()
                .transpose()?
                .is_some()
        } else {
            false
        };
        Ok(if shows { Verdict::All } else { Verdict::Nothing })
    }

    fn judge_id(&self, sight: &dyn Sight, id: Uuid) -> Result<Verdict> {
        let only =
            |triples: Vec<Triple>| Verdict::Only(triples.iter().map(|own| self.fingerprint(own)).collect());
        if let Some(source) = self.snapshot.source_by_id(id) {
            return Ok(if sight.source(source)? {
                only(service::source_outline(source))
            } else {
                Verdict::Nothing
            });
        }
        let shows = if self.snapshot.store_by_id(id).is_some() {
            sight.store(id)?
        } else if self.catalog.head(self.snapshot, id)?.is_some() {
            return Ok(self.rendering(id)?.map_or(Verdict::Nothing, |(_, triples)| only(triples)));
        } else if let Some(run) = self.catalog.run(id)? {
            sight.run(&run)?
        } else {
            // A harvest or an import, which shows with its source.
            let used = self.reader.node_with(&rdf::iri(id), &[prov::USED])?.optional(prov::USED)?;
            used.and_then(|id| self.snapshot.source_by_id(id))
                .map_or(Ok(false), |source| sight.source(source))?
        };
        Ok(if shows { Verdict::Itself } else { Verdict::Nothing })
    }

    /// A live dataset as the caller may see it, with its triples.
    pub(crate) fn rendering(&self, id: Uuid) -> Result<Option<(Dataset, Vec<Triple>)>> {
        let seen = match self.sight {
            Some(sight) => sight.dataset(id)?,
            None => self.catalog.dataset(self.snapshot, id)?.map(|whole| Dataset::clone(&whole)),
        };
        Ok(seen.filter(|seen| seen.head.removed_at.is_none()).and_then(|seen| {
            let source = self.snapshot.source_by_id(seen.head.source)?;
            let triples = [dataset::head(&seen.head, source), dataset::schema(&seen)].concat();
            Some((seen, triples))
        }))
    }
}
