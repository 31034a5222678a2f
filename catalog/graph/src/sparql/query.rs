//! SELECT, ASK, CONSTRUCT and DESCRIBE. An answer is made whole before any of it is sent, so none is ever cut short.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Instant;

use oxigraph::io::{JsonLdProfileSet, RdfFormat, RdfSerializer};
use oxigraph::model::vocab::xsd;
use oxigraph::model::{Literal, NamedNode, Term};
use oxigraph::sparql::results::{QueryResultsFormat, QueryResultsSerializer};
use spareval::QueryResults;
use vlake_ontology::PREFIXES;

use super::algebra::Pass;
use super::budget::{Budget, Metered, bounded, failure};
use super::{Limits, no_graphs, parser, unreadable};
use crate::rdf::Reader;
use crate::{Error, ParameterType, Result, Snapshot, Window, rdf};

pub struct Query {
    pub(super) parsed: spargebra::Query,
    values: HashMap<String, Term>,
}

#[derive(Clone, Copy)]
pub enum ResultFormat {
    Json,
    Xml,
    /// With a test for text that is to get a `'` before it, so that no spreadsheet runs it.
    Csv(fn(&str) -> bool),
    Tsv,
    Turtle,
    NTriples,
    JsonLd,
    RdfXml,
}

pub struct Answer {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

pub(super) struct Prepared {
    pub variables: usize,
    pub has_extensions: bool,
}

struct Capped(Vec<u8>, usize);

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > self.1 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Query {
    pub fn parse(text: &str, snapshot: &Snapshot) -> Result<Self> {
        let parser = parser(text, snapshot)?;
        let parsed = parser.clone().parse_query(text).map_err(|cause| match parser.parse_update(text) {
            Ok(update) if !update.operations.is_empty() => {
                Error::Invalid("this is an update; send it as one, or with vlake sparql --update".into())
            }
            _ => unreadable(cause),
        })?;
        Ok(Self::of(parsed))
    }

    pub(super) fn of(parsed: spargebra::Query) -> Self {
        Self { parsed, values: HashMap::new() }
    }

    /// Whether its answer is RDF, rather than rows or a boolean.
    pub fn gives_graph(&self) -> bool {
        matches!(self.parsed, spargebra::Query::Construct { .. } | spargebra::Query::Describe { .. })
    }

    /// Makes a variable a constant of the parsed query. A tag is given by its own name, and a dataset by its identifier.
    pub fn bind(&mut self, name: &str, kind: ParameterType, value: &str) -> Result<()> {
        let typed = |datatype| Literal::new_typed_literal(value, datatype).into();
        let term = match kind {
            ParameterType::Text => rdf::text(value).into(),
            ParameterType::Integer => typed(xsd::INTEGER),
            ParameterType::Decimal => typed(xsd::DECIMAL),
            ParameterType::Double => typed(xsd::DOUBLE),
            ParameterType::Boolean => typed(xsd::BOOLEAN),
            ParameterType::Date => typed(xsd::DATE),
            ParameterType::Timestamp => typed(xsd::DATE_TIME),
            ParameterType::Tag => rdf::terms::tag_iri(value).into(),
            ParameterType::Dataset => rdf::named("urn:uuid:", value).into(),
            ParameterType::Iri => NamedNode::new(value)
                .map_err(|cause| Error::Invalid(format!("the parameter \"{name}\" must be an IRI: {cause}")))?
                .into(),
        };
        self.values.insert(name.into(), term);
        Ok(())
    }

    /// Checks it without running it.
    pub fn check(mut self) -> Result<()> {
        self.prepare(None).map(drop)
    }

    pub(super) fn prepare<'a>(&'a mut self, reader: Option<&'a Reader<'a>>) -> Result<Prepared> {
        use spargebra::Query as Q;
        let mut pass = Pass::default();
        (pass.values, pass.reader) = (Some(&self.values), reader);
        if let Q::Construct { template, .. } = &mut self.parsed {
            template.iter_mut().try_for_each(|triple| pass.triple(triple))?;
        }
        let (Q::Select { dataset, pattern, .. }
        | Q::Construct { dataset, pattern, .. }
        | Q::Describe { dataset, pattern, .. }
        | Q::Ask { dataset, pattern, .. }) = &mut self.parsed;
        dataset.is_none().then_some(()).ok_or_else(no_graphs)?;
        pass.pattern(pattern, true)?;
        match self.values.keys().find(|name| !pass.variables.contains(*name)) {
            Some(name) => Err(Error::Invalid(format!("the query does not use the parameter ${name}"))),
            None => Ok(Prepared { variables: pass.variables.len(), has_extensions: pass.has_extensions }),
        }
    }

    /// A format that does not suit its kind of answer stands for JSON or Turtle.
    pub fn run<'a>(mut self, window: &'a Window<'a>, limits: Limits, format: ResultFormat) -> Result<Answer> {
        let budget = Budget::new(limits, Instant::now(), self.prepare(Some(&window.reader))?.variables);
        bounded(|| {
            let evaluator = budget.evaluator();
            let results =
                evaluator.prepare(&self.parsed).execute(Metered { window, budget }).map_err(failure)?;
            answer(results, format, limits)
        })
    }
}

pub(super) fn answer(results: QueryResults<'_>, format: ResultFormat, limits: Limits) -> Result<Answer> {
    let mut out = Capped(Vec::new(), limits.answer_bytes);
    let written = write(results, format, &mut out).map_err(|cause| match cause.kind() {
        io::ErrorKind::FileTooLarge => Error::TooLarge(format!(
            "the answer is longer than the limit of {} MB; ask for it in parts with LIMIT and OFFSET",
            limits.answer_bytes >> 20
        )),
        _ => cause
            .downcast()
            .unwrap_or_else(|cause| Error::Invalid(format!("the answer cannot be written: {cause}"))),
    });
    let media_type = written?;
    if media_type.ends_with("xml") && out.0.iter().any(|byte| *byte < b' ' && !b"\t\n\r".contains(byte)) {
        return Err(Error::Invalid(
            "the answer has a control character, which XML cannot hold; ask for JSON".into(),
        ));
    }
    Ok(Answer { media_type, bytes: out.0 })
}

fn write(results: QueryResults<'_>, format: ResultFormat, out: &mut Capped) -> io::Result<&'static str> {
    let table = match format {
        ResultFormat::Xml => QueryResultsFormat::Xml,
        ResultFormat::Csv(_) => QueryResultsFormat::Csv,
        ResultFormat::Tsv => QueryResultsFormat::Tsv,
        _ => QueryResultsFormat::Json,
    };
    let (serializer, failed) =
        (QueryResultsSerializer::from_format(table), |cause| io::Error::other(failure(cause)));
    match results {
        QueryResults::Boolean(answer) => drop(serializer.serialize_boolean_to_writer(out, answer)?),
        QueryResults::Solutions(rows) => {
            let mut writer = serializer.serialize_solutions_to_writer(out, rows.variables().to_vec())?;
            let defused = |term: &Term| match (term, format) {
                (Term::Literal(own), ResultFormat::Csv(is_formula)) if is_formula(own.value()) => {
                    rdf::text(&format!("'{}", own.value())).into()
                }
                _ => term.clone(),
            };
            for row in rows {
                let row = row.map_err(failed)?;
                let row: Vec<_> = row.iter().map(|(variable, term)| (variable, defused(term))).collect();
                writer.serialize(row.iter().map(|(variable, term)| (*variable, term)))?;
            }
            writer.finish()?;
        }
        QueryResults::Graph(triples) => {
            let format = match format {
                ResultFormat::NTriples => RdfFormat::NTriples,
                ResultFormat::JsonLd => RdfFormat::JsonLd { profile: JsonLdProfileSet::empty() },
                ResultFormat::RdfXml => RdfFormat::RdfXml,
                _ => RdfFormat::Turtle,
            };
            let prefixed = |own: RdfSerializer, (prefix, iri): &(&str, &str)| own.with_prefix(*prefix, *iri);
            let serializer = PREFIXES.iter().try_fold(RdfSerializer::from_format(format), prefixed);
            let mut writer = serializer.map_err(io::Error::other)?.for_writer(out);
            for triple in triples {
                writer.serialize_triple(&triple.map_err(failed)?)?;
            }
            return writer.finish().map(|_| format.media_type());
        }
    }
    Ok(table.media_type())
}
