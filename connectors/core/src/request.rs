//! What the gateway asks of a source: a small, serializable relational tree.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use serde::{Deserialize, Serialize};
use vlake_metamodel::{Entity, Variable};

use crate::{Computed, Condition, Error, Result};

/// The planner grows a request one operator at a time, and keeps each one that the source accepts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    Table(Arc<Entity>),
    /// A join or a grouping of other requests.
    Computed(Arc<Computed>),
    Filter {
        input: Arc<Request>,
        condition: Condition,
    },
    Project {
        input: Arc<Request>,
        columns: Vec<String>,
    },
    /// No split needs to give more than `rows` rows.
    Limit {
        input: Arc<Request>,
        rows: u64,
    },
    /// No split needs to give more than the `rows` rows that come first in this order. It may give them in any.
    Top {
        input: Arc<Request>,
        order: Vec<Order>,
        rows: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub column: String,
    pub descending: bool,
    pub nulls_first: bool,
}

/// How a source will carry out the topmost operator of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Exact,
    /// It gives every row that is asked for and perhaps others, so the gateway checks them again.
    Superset,
    No,
}

/// A request in flat form: filter one entity, pick columns, stop early.
#[derive(Clone, Debug)]
pub struct Select<'a> {
    pub entity: &'a Entity,
    /// How the entity is made, if it is none of the source's own. Only a source that accepts these meets one.
    pub computed: Option<&'a Computed>,
    pub conditions: Vec<&'a Condition>,
    pub columns: Vec<&'a Variable>,
    /// Which rows the limit keeps.
    pub order: &'a [Order],
    pub limit: Option<u64>,
}

impl Request {
    /// The flat form, for connectors that read one entity at a time.
    pub fn select(&self) -> Result<Select<'_>> {
        Ok(match self {
            Self::Table(entity) => Select::whole(entity, None),
            Self::Computed(computed) => Select::whole(&computed.entity, Some(computed)),
            Self::Filter { input, condition } => {
                let mut select = input.select()?;
                if select.limit.is_some() {
                    return Err(Error::failed("a filter over a limit is not one select"));
                }
                select.conditions.push(condition);
                select
            }
            Self::Project { input, columns } => {
                let select = input.select()?;
                let find = |name: &String| {
                    let found = select.columns.iter().find(|variable| variable.name == *name);
                    found.copied().ok_or_else(|| Error::column_changed(name, "has gone"))
                };
                Select { columns: columns.iter().map(find).collect::<Result<_>>()?, ..select }
            }
            Self::Limit { input, rows } => {
                let select = input.select()?;
                Select { limit: Some(select.limit.map_or(*rows, |inner| inner.min(*rows))), ..select }
            }
            Self::Top { input, order, rows } => match input.select()? {
                Select { limit: Some(_), .. } => {
                    return Err(Error::failed("a sort over a limit is not one select"));
                }
                select => Select { order, limit: Some(*rows), ..select },
            },
        })
    }

    #[must_use]
    pub fn filter(self, condition: Condition) -> Self {
        Self::Filter { input: Arc::new(self), condition }
    }

    #[must_use]
    pub fn project(self, columns: Vec<String>) -> Self {
        Self::Project { input: Arc::new(self), columns }
    }

    /// The request with each of its tables, from left to right, replaced by one with the same columns.
    #[must_use]
    pub fn map_tables(&self, replace: &mut impl FnMut(&Self) -> Self) -> Self {
        let mut mapped = self.clone();
        match &mut mapped {
            Self::Table(_) => return replace(self),
            Self::Computed(computed) => {
                Arc::make_mut(computed).inputs_mut().for_each(|input| *input = input.map_tables(replace));
            }
            Self::Filter { input, .. }
            | Self::Project { input, .. }
            | Self::Limit { input, .. }
            | Self::Top { input, .. } => *input = Arc::new(input.map_tables(replace)),
        }
        mapped
    }
}

impl<'a> Select<'a> {
    fn whole(entity: &'a Entity, computed: Option<&'a Computed>) -> Self {
        let columns = entity.variables.iter().collect();
        Self { entity, computed, conditions: Vec::new(), columns, order: &[], limit: None }
    }

    /// The selects on the source's own entities that it comes down to, from left to right.
    pub fn tables(&self) -> Result<Vec<Select<'a>>> {
        let Some(computed) = self.computed else { return Ok(vec![self.clone()]) };
        let inputs = computed.inputs().map(|input| input.select()?.tables());
        Ok(inputs.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The key by which the source can find the rows in the fewest look-ups, and their count. `None` if the
    /// conditions list the values of no key.
    pub fn lookup(&self) -> Option<(&'a [String], usize)> {
        let values = |column: &String| {
            self.conditions.iter().filter_map(|condition| condition.predicate.values_of(column)).min()
        };
        let count = |key: &[String]| {
            key.iter().try_fold(1_usize, |all, column| Some(all.saturating_mul(values(column)?)))
        };
        self.entity.lookup_keys().filter_map(|key| Some((key, count(key)?))).min_by_key(|(_, count)| *count)
    }

    /// The schema of the batches that answer the request.
    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.columns.iter().map(|variable| variable.field()).collect::<Vec<_>>()))
    }

    /// Every column that is given or tested. One may come twice.
    pub fn variables(&self) -> Vec<&'a Variable> {
        let mut variables = self.columns.clone();
        for condition in &self.conditions {
            condition.predicate.for_each_column(&mut |name| variables.extend(self.entity.variable(name)));
        }
        variables
    }
}
