//! The constraints on a property's values.

use std::cmp::Ordering;

use chrono::DateTime;
use oxigraph::model::vocab::xsd;
use oxigraph::model::{Literal, NamedNode, Term, Triple};
use regex::Regex;

pub enum Constraint {
    MinCount(usize),
    MaxCount(usize),
    MinLength(usize),
    MinInclusive(f64),
    Pattern(Regex),
    Datatype(NamedNode),
    LessThanOrEquals(NamedNode),
    In(Vec<Term>),
    UniqueLang,
    Iri,
    Literal,
    Node,
}

fn literal(term: &Term) -> Option<&Literal> {
    if let Term::Literal(literal) = term { Some(literal) } else { None }
}

fn text(term: &Term) -> Option<&str> {
    match term {
        Term::NamedNode(iri) => Some(iri.as_str()),
        _ => literal(term).map(Literal::value),
    }
}

fn number(term: &Term) -> Option<f64> {
    let numeric = [xsd::INTEGER, xsd::NON_NEGATIVE_INTEGER, xsd::DECIMAL, xsd::DOUBLE, xsd::LONG, xsd::INT];
    literal(term).filter(|own| numeric.contains(&own.datatype()))?.value().parse().ok()
}

/// One with no zone is taken to be in UTC.
fn time(term: &Term) -> Option<DateTime<chrono::FixedOffset>> {
    let text = literal(term).filter(|own| own.datatype() == xsd::DATE_TIME)?.value();
    DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc3339(&format!("{text}Z"))).ok()
}

fn order(a: &Term, b: &Term) -> Option<Ordering> {
    time(a).zip(time(b)).map(|(a, b)| a.cmp(&b)).or_else(|| number(a)?.partial_cmp(&number(b)?))
}

impl Constraint {
    /// The name of its component, without `ConstraintComponent`.
    pub fn component(&self) -> &'static str {
        match self {
            Self::MinCount(_) => "MinCount",
            Self::MaxCount(_) => "MaxCount",
            Self::MinLength(_) => "MinLength",
            Self::MinInclusive(_) => "MinInclusive",
            Self::Pattern(_) => "Pattern",
            Self::Datatype(_) => "Datatype",
            Self::LessThanOrEquals(_) => "LessThanOrEquals",
            Self::In(_) => "In",
            Self::UniqueLang => "UniqueLang",
            Self::Iri | Self::Literal | Self::Node => "NodeKind",
        }
    }

    /// What it asks, to follow the name of the property.
    pub fn demand(&self) -> String {
        match self {
            Self::MinCount(1) => "needs a value".into(),
            Self::MinCount(count) => format!("needs at least {count} values"),
            Self::MaxCount(1) => "takes only one value".into(),
            Self::MaxCount(count) => format!("takes at most {count} values"),
            Self::MinLength(1) => "must not be empty".into(),
            Self::MinLength(count) => format!("must have at least {count} characters"),
            Self::MinInclusive(least) => format!("must be a number of {least} or more"),
            Self::Pattern(pattern) => format!("must match {pattern}"),
            Self::Datatype(datatype) if *datatype == xsd::STRING => {
                "must be text with no language tag".into()
            }
            Self::Datatype(datatype) => format!("must be a valid {datatype}"),
            Self::LessThanOrEquals(other) => format!("must not be after {other}"),
            Self::In(all) => {
                format!("must be one of {}", all.iter().map(Term::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::UniqueLang => "takes only one value in each language".into(),
            Self::Iri => "must be an IRI".into(),
            Self::Literal => "must be a literal".into(),
            Self::Node => "must not be a literal".into(),
        }
    }

    /// Tells `broken` of each value that breaks it, or of none where they do so together. `node` is all that is
    /// said of their subject.
    pub fn check<'t>(&self, values: &[&'t Term], node: &[&Triple], mut broken: impl FnMut(Option<&'t Term>)) {
        let holds_of_all = match self {
            Self::MinCount(count) => values.len() >= *count,
            Self::MaxCount(count) => values.len() <= *count,
            Self::UniqueLang => {
                let mut languages: Vec<_> =
                    values.iter().filter_map(|value| literal(value)?.language()).collect();
                languages.sort_unstable();
                languages.windows(2).all(|pair| pair[0] != pair[1])
            }
            _ => true,
        };
        if !holds_of_all {
            broken(None);
        }
        values.iter().filter(|value| !self.holds_of(value, node)).for_each(|value| broken(Some(value)));
    }

    fn holds_of(&self, value: &Term, node: &[&Triple]) -> bool {
        match self {
            Self::MinCount(_) | Self::MaxCount(_) | Self::UniqueLang => true,
            Self::MinLength(count) => {
                text(value).is_some_and(|text| text.chars().take(*count).count() == *count)
            }
            Self::MinInclusive(least) => number(value).is_some_and(|own| own >= *least),
            Self::Pattern(pattern) => text(value).is_some_and(|text| pattern.is_match(text)),
            Self::Datatype(datatype) if *datatype == xsd::DATE_TIME => time(value).is_some(),
            Self::Datatype(datatype) => literal(value).is_some_and(|own| own.datatype() == *datatype),
            Self::LessThanOrEquals(other) => node
                .iter()
                .filter(|triple| triple.predicate == *other)
                .all(|triple| order(value, &triple.object).is_some_and(Ordering::is_le)),
            Self::In(all) => all.contains(value),
            Self::Iri => value.is_named_node(),
            Self::Literal => value.is_literal(),
            Self::Node => !value.is_literal(),
        }
    }
}
