//! Joins and groupings that a source may be asked to do itself.

use std::sync::Arc;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use vlake_metamodel::{Entity, EntityKind, EntityName, Variable};

use crate::{Error, Request, Result, Select};

/// The source must give its rows exactly, so no two splits may share a group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Computed {
    /// The columns of the result, which are named `c0`, `c1`…
    pub entity: Entity,
    pub work: Work,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Work {
    /// Gives the keys and then the measures. With no keys it gives one row, even of no input.
    Group { input: Request, keys: Vec<String>, measures: Vec<Measure> },
    /// Gives the left's columns and then, if its kind has them, the right's. NULL equals nothing.
    Join { kind: JoinKind, left: Request, right: Request, on: Vec<(String, String)> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    /// The left's rows that have a match.
    Semi,
    /// The left's rows that have none.
    Anti,
}

impl JoinKind {
    pub fn gives_right(self) -> bool {
        matches!(self, Self::Inner | Self::Left)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    Rows,
    Count(String),
    CountDistinct(String),
    Min(String),
    Max(String),
    /// A decimal of 38 digits, `scale` of them after the point.
    Sum {
        term: Term,
        scale: i8,
    },
}

/// Exact arithmetic on integers and decimals.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Term {
    Column(String),
    /// As in [`crate::Value::Number`].
    Number(String),
    Add(Box<Term>, Box<Term>),
    Subtract(Box<Term>, Box<Term>),
    Multiply(Box<Term>, Box<Term>),
}

impl Computed {
    pub fn request(work: Work) -> Result<Request> {
        let mut variables: Vec<Variable> = match &work {
            Work::Group { input, keys, measures } => {
                let input = input.select()?;
                let keys = keys.iter().map(|key| type_of(&input, key));
                let types = keys.chain(measures.iter().map(|measure| match measure {
                    Measure::Rows | Measure::Count(_) | Measure::CountDistinct(_) => Ok(DataType::Int64),
                    Measure::Min(column) | Measure::Max(column) => type_of(&input, column),
                    Measure::Sum { scale, .. } => Ok(DataType::Decimal128(38, *scale)),
                }));
                types.map(|data_type| Ok(Variable::new("", data_type?, ""))).collect::<Result<_>>()?
            }
            Work::Join { kind, left, right, .. } => {
                let right = if kind.gives_right() { right.select()?.columns } else { Vec::new() };
                left.select()?.columns.into_iter().chain(right).cloned().collect()
            }
        };
        variables.iter_mut().enumerate().for_each(|(at, variable)| variable.name = format!("c{at}"));
        let entity = Entity { variables, ..Entity::new(EntityName::new("", ""), EntityKind::View) };
        Ok(Request::Computed(Arc::new(Self { entity, work })))
    }

    /// The column of the source's own that one of the result's has its values from. A count or a sum has none.
    pub fn origin(&self, column: &str) -> Option<String> {
        let at = self.entity.variables.iter().position(|own| own.name == column)?;
        let (input, column) = match &self.work {
            Work::Group { input, keys, measures } => match at.checked_sub(keys.len()).map(|at| &measures[at])
            {
                None => (input.select().ok()?, &keys[at]),
                Some(Measure::Min(column) | Measure::Max(column)) => (input.select().ok()?, column),
                Some(_) => return None,
            },
            Work::Join { left, right, .. } => {
                let (left, right) = (left.select().ok()?, right.select().ok()?);
                let (input, at) = at.checked_sub(left.columns.len()).map_or((left, at), |at| (right, at));
                let variable = *input.columns.get(at)?;
                (input, &variable.name)
            }
        };
        input.computed.map_or(Some(column.clone()), |inner| inner.origin(column))
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Request> {
        match &self.work {
            Work::Group { input, .. } => vec![input],
            Work::Join { left, right, .. } => vec![left, right],
        }
        .into_iter()
    }

    pub(crate) fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Request> {
        match &mut self.work {
            Work::Group { input, .. } => vec![input],
            Work::Join { left, right, .. } => vec![left, right],
        }
        .into_iter()
    }
}

fn type_of(select: &Select<'_>, column: &str) -> Result<DataType> {
    let variable = select.columns.iter().find(|variable| variable.name == column);
    variable
        .map(|variable| variable.data_type.clone())
        .ok_or_else(|| Error::failed("a grouping lacks a column"))
}
