//! One pass over a parsed query: parameters become constants, patterns are put in order, and whatever the limits
//! could not otherwise see is made to show.

use std::collections::{HashMap, HashSet};

use oxigraph::model::{Literal, NamedNodeRef, Term, TermRef, Variable};
use spargebra::algebra::{
    AggregateExpression, AggregateFunction, Expression, Function, GraphPattern, OrderExpression,
};
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use super::budget::{CAP, METER};
use crate::rdf::Reader;
use crate::{Error, Result};

/// The optimizer's time grows with the cube of the first, and with the square of the second.
const MOST_PATTERNS: usize = 100;
const MOST_PARTS: usize = 3_000;
/// The text, the pattern and the replacement of a REPLACE, which multiplies them.
const REPLACE_BYTES: [usize; 3] = [64 << 10, 64 << 10, 512];
/// How far the matches of a pattern are counted.
const COUNTED: usize = 1_000;

#[derive(Default)]
pub struct Pass<'a> {
    pub values: Option<&'a HashMap<String, Term>>,
    /// Without one, patterns stay in their order.
    pub reader: Option<&'a Reader<'a>>,
    pub variables: HashSet<String>,
    /// It has met a function that SPARQL does not define.
    pub has_extensions: bool,
    /// Each use of a parameter so far.
    used: Vec<&'a String>,
    patterns: usize,
    parts: usize,
}

fn too_many(count: usize, what: &str) -> Error {
    Error::TooLarge(format!("the SPARQL has more than the limit of {count} {what}"))
}

fn wrap(expression: &mut Expression, function: NamedNodeRef<'_>, number: usize) {
    let own = std::mem::replace(expression, Literal::from(false).into());
    *expression = Expression::FunctionCall(
        Function::Custom(function.into()),
        vec![own, Literal::from(number as u64).into()],
    );
}

fn extend(pattern: &mut GraphPattern, variable: Variable, expression: Expression) {
    *pattern = GraphPattern::Extend { inner: Box::new(std::mem::take(pattern)), variable, expression };
}

impl<'a> Pass<'a> {
    fn part(&mut self) -> Result<()> {
        self.parts += 1;
        if self.parts > MOST_PARTS { Err(too_many(MOST_PARTS, "expressions and groups")) } else { Ok(()) }
    }

    /// Notes a variable, and gives its value if it is a parameter.
    fn value(&mut self, variable: &Variable) -> Option<&'a Term> {
        self.variables.insert(variable.as_str().into());
        let (name, value) = self.values?.get_key_value(variable.as_str())?;
        self.used.push(name);
        Some(value)
    }

    fn unbound(&mut self, variable: &Variable) -> Result<()> {
        let misused =
            |_| Err(Error::Invalid(format!("the parameter {variable} cannot be bound, or stand there")));
        self.value(variable).map_or(Ok(()), misused)
    }

    fn term(&mut self, term: &mut TermPattern) {
        match term {
            TermPattern::Variable(variable) => {
                if let Some(value) = self.value(variable) {
                    *term = value.clone().into();
                }
            }
            TermPattern::BlankNode(blank) => drop(self.variables.insert(blank.to_string())),
            _ => {}
        }
    }

    pub fn triple(&mut self, triple: &mut TriplePattern) -> Result<()> {
        self.term(&mut triple.subject);
        self.term(&mut triple.object);
        self.has_extensions |= names_code(&triple.predicate);
        if let NamedNodePattern::Variable(variable) = &triple.predicate {
            match self.value(variable) {
                Some(Term::NamedNode(iri)) => triple.predicate = iri.clone().into(),
                _ => self.unbound(variable)?,
            }
        }
        Ok(())
    }

    fn count_patterns(&mut self, more: usize) -> Result<()> {
        self.patterns += more;
        if self.patterns > MOST_PATTERNS { Err(too_many(MOST_PATTERNS, "triple patterns")) } else { Ok(()) }
    }

    /// The optimizer knows no counts, and of patterns that look alike to it starts with the first.
    fn rarest_first(&self, patterns: &mut [TriplePattern]) {
        let Some(reader) = self.reader.filter(|_| patterns.len() > 1) else { return };
        patterns.sort_by_cached_key(|pattern| {
            let object: TermRef<'_> = match &pattern.object {
                TermPattern::NamedNode(own) => own.into(),
                TermPattern::Literal(own) => own.into(),
                _ => return (COUNTED, true),
            };
            let NamedNodePattern::NamedNode(predicate) = &pattern.predicate else { return (COUNTED, true) };
            let is_class = *predicate == oxigraph::model::vocab::rdf::TYPE;
            (reader.matching(None, Some(predicate.as_ref()), Some(object)).take(COUNTED).count(), is_class)
        });
    }

    /// Rows that hold no term could be multiplied unseen, so each row of such a pattern is given one.
    fn mark<'p>(&mut self, patterns: impl IntoIterator<Item = &'p mut GraphPattern>) {
        let variable = Variable::new_unchecked(format!("mark {}", self.variables.len()));
        self.variables.insert(variable.as_str().into());
        patterns.into_iter().for_each(|own| extend(own, variable.clone(), Literal::from(true).into()));
    }

    /// `is_top` for the query's own pattern, with its modifiers.
    pub fn pattern(&mut self, pattern: &mut GraphPattern, is_top: bool) -> Result<()> {
        use GraphPattern as P;
        self.part()?;
        let mut may_be_bare = false;
        match pattern {
            P::Bgp { patterns } => {
                self.count_patterns(patterns.len())?;
                patterns.iter_mut().try_for_each(|triple| self.triple(triple))?;
                self.rarest_first(patterns);
            }
            P::Path { subject, path, object } => {
                self.count_patterns(1)?;
                self.has_extensions |= names_code(path);
                self.term(subject);
                self.term(object);
                let is_open =
                    |end: &TermPattern| matches!(end, TermPattern::Variable(_) | TermPattern::BlankNode(_));
                may_be_bare = !is_open(subject) && !is_open(object);
            }
            P::Minus { left, right } => {
                self.count_patterns(1)?;
                let start = self.used.len();
                self.pattern(left, false)?;
                let middle = self.used.len();
                self.pattern(right, false)?;
                // MINUS removes nothing unless its sides share a variable, as they did in a parameter.
                if self.used[start..middle].iter().any(|name| self.used[middle..].contains(name)) {
                    self.mark([&mut **left, &mut **right]);
                }
            }
            P::Join { left, right } | P::Lateral { left, right } => {
                self.count_patterns(1)?;
                [left, right].into_iter().try_for_each(|side| self.pattern(side, false))?;
            }
            P::Union { left, right } => {
                [left, right].into_iter().try_for_each(|side| self.pattern(side, false))?;
                may_be_bare = true;
            }
            P::LeftJoin { left, right, expression } => {
                [left, right].into_iter().try_for_each(|side| self.pattern(side, false))?;
                expression.iter_mut().try_for_each(|own| self.expression(own))?;
            }
            P::Filter { expr, inner } => self.expression(expr).and_then(|()| self.pattern(inner, false))?,
            P::Graph { inner, .. } => self.pattern(inner, false)?,
            P::Extend { inner, variable, expression } => {
                self.unbound(variable)?;
                self.expression(expression).and_then(|()| self.pattern(inner, false))?;
            }
            P::Values { variables, .. } => {
                variables.iter().try_for_each(|variable| self.unbound(variable))?;
                may_be_bare = true;
            }
            P::OrderBy { inner, expression } => {
                for OrderExpression::Asc(key) | OrderExpression::Desc(key) in expression {
                    self.expression(key)?;
                }
                self.pattern(inner, false)?;
            }
            P::Project { inner, variables } => {
                self.pattern(inner, false)?;
                for variable in variables {
                    let mut value = Expression::Variable(variable.clone());
                    if self.value(variable).is_some() {
                        self.expression(&mut value)?;
                        extend(inner, variable.clone(), value);
                    }
                }
                may_be_bare = !is_top;
            }
            P::Distinct { inner } | P::Reduced { inner } | P::Slice { inner, .. } => {
                self.pattern(inner, is_top)?
            }
            P::Group { inner, aggregates, .. } => {
                for (variable, aggregate) in aggregates {
                    self.unbound(variable)?;
                    let AggregateExpression::FunctionCall { name, expr, .. } = aggregate else { continue };
                    self.expression(expr)?;
                    self.has_extensions |= matches!(name, AggregateFunction::Custom(_));
                    if let AggregateFunction::GroupConcat { separator } = name {
                        wrap(expr, METER, separator.as_ref().map_or(1, String::len));
                    }
                }
                self.pattern(inner, false)?;
            }
            P::Service { .. } => {
                return Err(Error::Invalid("SERVICE is refused: the gateway asks no other server".into()));
            }
        }
        if may_be_bare {
            self.mark([pattern]);
        }
        Ok(())
    }

    fn expression(&mut self, expression: &mut Expression) -> Result<()> {
        use Expression as E;
        self.part()?;
        match expression {
            E::NamedNode(_) | E::Literal(_) => {}
            E::Variable(variable) => match self.value(variable) {
                Some(Term::NamedNode(iri)) => *expression = iri.clone().into(),
                Some(Term::Literal(literal)) => *expression = literal.clone().into(),
                _ => {}
            },
            E::Bound(variable) => {
                if self.value(variable).is_some() {
                    *expression = Literal::from(true).into();
                }
            }
            E::Or(a, b)
            | E::And(a, b)
            | E::Equal(a, b)
            | E::SameTerm(a, b)
            | E::Greater(a, b)
            | E::GreaterOrEqual(a, b)
            | E::Less(a, b)
            | E::LessOrEqual(a, b)
            | E::Add(a, b)
            | E::Subtract(a, b)
            | E::Multiply(a, b)
            | E::Divide(a, b) => [a, b].into_iter().try_for_each(|own| self.expression(own))?,
            E::UnaryPlus(own) | E::UnaryMinus(own) | E::Not(own) => self.expression(own)?,
            E::If(a, b, c) => [a, b, c].into_iter().try_for_each(|own| self.expression(own))?,
            E::In(own, all) => {
                // The engine copies the left side for each value.
                let before = self.parts;
                self.expression(own)?;
                self.parts += (self.parts - before - 1) * all.len();
                all.iter_mut().try_for_each(|each| self.expression(each))?;
            }
            E::Coalesce(all) => all.iter_mut().try_for_each(|own| self.expression(own))?,
            E::Exists(pattern) => self.pattern(pattern, false)?,
            E::FunctionCall(function, arguments) => {
                arguments.iter_mut().try_for_each(|own| self.expression(own))?;
                match function {
                    Function::Concat | Function::EncodeForUri => {
                        arguments.iter_mut().for_each(|own| wrap(own, METER, 0))
                    }
                    Function::Custom(own) => {
                        self.has_extensions |= !own.as_str().starts_with(crate::rdf::XSD)
                    }
                    Function::Replace => {
                        let sized = arguments.iter_mut().zip(REPLACE_BYTES);
                        // A constant pattern is compiled once, so it is left as it is.
                        let is_small =
                            |own: &E, most| matches!(own, E::Literal(own) if own.value().len() < most);
                        sized
                            .filter(|(own, most)| !is_small(own, *most))
                            .for_each(|(own, most)| wrap(own, CAP, most));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// Whether a predicate or a path has an IRI that Jena or Virtuoso takes for code to run.
fn names_code(predicate: &impl ToString) -> bool {
    let text = predicate.to_string();
    ["<java:", "<bif:", "<sql:"].iter().any(|scheme| text.contains(scheme))
}
