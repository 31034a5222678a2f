//! Published RDF has small flaws, and one of them should not refuse a whole catalog. The parser lets them through,
//! and here each is mended or its statement is left out.

use std::collections::HashMap;

use oxigraph::model::{Literal, NamedNode, Term, Triple};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use vlake_ontology::dct;

use super::BLANK;

/// What people leave in a URL, and no IRI may have.
const STRAYS: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'{').add(b'}').add(b'|').add(b'^').add(b'`');

#[derive(Default)]
pub struct Mending {
    blanks: HashMap<String, usize>,
    /// The first relative IRI but the document's own. Each is read as a blank node.
    pub relative: Option<String>,
    /// How many statements were left out, and the first cause.
    pub dropped: usize,
    pub example: Option<String>,
}

impl Mending {
    fn blank(&mut self, label: String) -> NamedNode {
        let next = self.blanks.len();
        NamedNode::new_unchecked(format!("{BLANK}{}", self.blanks.entry(label).or_insert(next)))
    }

    fn iri(&mut self, text: &str) -> Option<NamedNode> {
        let encoded = || NamedNode::new(utf8_percent_encode(text.trim(), STRAYS).to_string());
        let whole = NamedNode::new(text).or_else(|_| encoded()).ok();
        if whole.is_none() {
            self.example.get_or_insert_with(|| text.into());
        }
        whole
    }

    fn term(&mut self, term: Term) -> Option<Term> {
        Some(match term {
            Term::BlankNode(blank) => self.blank(blank.to_string()).into(),
            Term::NamedNode(own)
                if !own.as_str().split(['/', '?', '#']).next().is_some_and(|start| start.contains(':')) =>
            {
                self.relative = self
                    .relative
                    .take()
                    .or(Some(own.as_str().into()).filter(|text: &String| !text.is_empty()));
                self.blank(own.to_string()).into()
            }
            Term::NamedNode(own) => self.iri(own.as_str())?.into(),
            Term::Literal(own) => match own.language() {
                Some(tag) => Literal::new_language_tagged_literal(own.value(), tag)
                    .unwrap_or_else(|_| own.value().into())
                    .into(),
                None => Literal::new_typed_literal(own.value(), self.iri(own.datatype().as_str())?).into(),
            },
        })
    }

    /// With IRIs for its blank nodes.
    pub fn mended(&mut self, Triple { subject, predicate, object }: Triple) -> Option<Triple> {
        if predicate == dct::TITLE && matches!(&object, Term::Literal(own) if own.value().trim().is_empty()) {
            return None;
        }
        match (self.term(subject.into()), self.iri(predicate.as_str()), self.term(object)) {
            (Some(Term::NamedNode(subject)), Some(predicate), Some(object)) => {
                Some(Triple::new(subject, predicate, object))
            }
            _ => {
                self.dropped += 1;
                None
            }
        }
    }
}
