//! From shapes in Turtle to what a validator walks.

use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::model::vocab::rdf;
use oxigraph::model::{Graph, NamedNode, NamedOrBlankNodeRef, Term, TermRef, Triple};
use spargebra::{Query, SparqlParser};

use crate::constraint::Constraint;
use crate::{SH, sh};

type Result<T> = std::result::Result<T, String>;

pub struct Shapes(pub(crate) Vec<NodeShape>);

#[derive(Default)]
pub struct NodeShape {
    pub name: String,
    pub classes: Vec<NamedNode>,
    pub subjects_of: Vec<NamedNode>,
    pub properties: Vec<(NamedNode, Vec<Constraint>)>,
    pub selects: Vec<Select>,
}

pub struct Select {
    pub query: Query,
    pub message: String,
    /// The properties by which the query leaves the focus node, and those by which it arrives there.
    pub outward: Vec<NamedNode>,
    pub inward: Vec<NamedNode>,
}

impl Shapes {
    pub fn compile(turtle: &str) -> Result<Self> {
        let triples = RdfParser::from_format(RdfFormat::Turtle).for_slice(turtle);
        let triples = triples.map(|quad| quad.map(Triple::from).map_err(|cause| cause.to_string()));
        let graph: Graph = triples.collect::<Result<_>>()?;
        let class = sh("NodeShape");
        let shapes = graph.subjects_for_predicate_object(rdf::TYPE, &class);
        let mut shapes = shapes.map(|shape| node_shape(&graph, shape)).collect::<Result<Vec<_>>>()?;
        shapes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self(shapes))
    }
}

/// What is said of a node in SHACL's own terms, by their short names.
fn parts<'g>(graph: &'g Graph, node: NamedOrBlankNodeRef<'_>) -> Vec<(&'g str, TermRef<'g>)> {
    let triples = graph.triples_for_subject(node);
    let mut parts: Vec<_> = triples
        .filter_map(|triple| Some((triple.predicate.as_str().strip_prefix(SH)?, triple.object)))
        .collect();
    parts.sort_by_key(|(name, _)| *name);
    parts
}

fn node(term: TermRef<'_>) -> Result<NamedOrBlankNodeRef<'_>> {
    match term {
        TermRef::NamedNode(named) => Ok(named.into()),
        TermRef::BlankNode(blank) => Ok(blank.into()),
        _ => Err(format!("{term} is no node")),
    }
}

fn iri(term: TermRef<'_>) -> Result<NamedNode> {
    if let TermRef::NamedNode(iri) = term { Ok(iri.into()) } else { Err(format!("{term} is no IRI")) }
}

fn value<T: std::str::FromStr>(term: TermRef<'_>) -> Result<T> {
    let parsed = if let TermRef::Literal(literal) = term { literal.value().parse().ok() } else { None };
    parsed.ok_or_else(|| format!("{term} is not a value of the right kind"))
}

fn list(graph: &Graph, head: TermRef<'_>) -> Result<Vec<Term>> {
    if head == rdf::NIL.into() {
        return Ok(Vec::new());
    }
    let part =
        |link| graph.object_for_subject_predicate(node(head)?, link).ok_or(format!("{head} is no list"));
    Ok([vec![part(rdf::FIRST)?.into_owned()], list(graph, part(rdf::REST)?)?].concat())
}

fn node_shape(graph: &Graph, subject: NamedOrBlankNodeRef<'_>) -> Result<NodeShape> {
    let mut shape = NodeShape { name: iri(subject.into())?.into_string(), ..NodeShape::default() };
    for (name, object) in parts(graph, subject) {
        match name {
            "targetClass" => shape.classes.push(iri(object)?),
            "targetSubjectsOf" => shape.subjects_of.push(iri(object)?),
            "property" => shape.properties.push(property(graph, node(object)?)?),
            "sparql" => shape.selects.push(select(graph, node(object)?)?),
            other => return Err(format!("sh:{other} is not supported on a node shape")),
        }
    }
    shape.properties.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(shape)
}

fn property(graph: &Graph, subject: NamedOrBlankNodeRef<'_>) -> Result<(NamedNode, Vec<Constraint>)> {
    let (mut path, mut constraints) = (None, Vec::new());
    for (name, object) in parts(graph, subject) {
        constraints.push(match name {
            "path" => {
                path = Some(iri(object)?);
                continue;
            }
            "minCount" => Constraint::MinCount(value(object)?),
            "maxCount" => Constraint::MaxCount(value(object)?),
            "minLength" => Constraint::MinLength(value(object)?),
            "minInclusive" => Constraint::MinInclusive(value(object)?),
            "pattern" => Constraint::Pattern(value(object)?),
            "datatype" => Constraint::Datatype(iri(object)?),
            "lessThanOrEquals" => Constraint::LessThanOrEquals(iri(object)?),
            "in" => Constraint::In(list(graph, object)?),
            "uniqueLang" if value(object)? => Constraint::UniqueLang,
            "nodeKind" if iri(object)? == sh("IRI") => Constraint::Iri,
            "nodeKind" if iri(object)? == sh("Literal") => Constraint::Literal,
            "nodeKind" if iri(object)? == sh("BlankNodeOrIRI") => Constraint::Node,
            other => return Err(format!("sh:{other} {object} is not supported on a property shape")),
        });
    }
    Ok((path.ok_or("a property shape has no sh:path")?, constraints))
}

fn select(graph: &Graph, subject: NamedOrBlankNodeRef<'_>) -> Result<Select> {
    let [("message", message), ("select", text)] = parts(graph, subject)[..] else {
        return Err("a SPARQL constraint must have one sh:message and one sh:select".into());
    };
    let query =
        SparqlParser::new().parse_query(&value::<String>(text)?).map_err(|cause| cause.to_string())?;
    // A query is printed with each triple pattern in full.
    let printed = query.to_string();
    let words: Vec<_> = printed.split_whitespace().collect();
    let beside = |place: usize| {
        words
            .windows(3)
            .filter(|three| three[place] == "?this")
            .filter_map(|three| three[1].parse().ok())
            .collect()
    };
    Ok(Select { message: value(message)?, outward: beside(0), inward: beside(2), query })
}
