//! A part of a plan as one request to its source.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, NullEquality};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Aggregate, Expr, Join, JoinType, LogicalPlan, Projection, SortExpr};
use vlake_connector::{Computed, Condition, Fit, JoinKind, Order, Origin, Request, Work};

use super::estimate::{self, Estimate};
use super::measures::{self, Measures};
use super::nodes::ReadNode;
use super::order::is_movable;
use super::{Reason, selectivity};
use crate::scan::{Opened, Place, Read, TableRead, predicate};

/// Past this many tables, PostgreSQL no longer weighs every order of them.
const MOST_TABLES: usize = 8;
/// Expressions are copied into those above them, which must not multiply without end.
const LARGEST_EXPRESSION: usize = 200;
/// More rows than this come sooner by parallel scans and a join here than through a source's one stream.
const MOST_JOINED_ROWS: f64 = 200_000.0;
/// Below this many rows, a source's slower arithmetic does not show.
const MANY_ROWS: f64 = 1e6;
/// More groups than this outgrow a server's usual memory for a statement, and go to its disk.
const MANY_GROUPS: f64 = 50_000.0;
/// A grouping that leaves more than one row in so many saves too little.
const LEAST_REDUCTION: f64 = 10.0;

pub const SEVERAL_SOURCES: Reason = "they are in different sources";
const INEXACT: Reason = "the source cannot do it, or might do it otherwise";
const NOT_COLUMNS: Reason = "it works on more than plain columns";
const LOCAL_INPUT: Reason = "its input is made in the gateway";

pub struct Remote {
    request: Request,
    tables: Vec<TableRead>,
    /// Each column of the plan, over those of the request.
    values: Vec<Expr>,
    /// For the request's columns, those whose rows keys for them may narrow.
    origins: HashMap<String, Place>,
    /// Sets of the request's columns that no two rows share.
    unique: Vec<Vec<String>>,
    is_grouped: bool,
}

impl Remote {
    /// If the plan `is_reduced`, few of its rows will be moved however many it has.
    pub fn of(plan: &LogicalPlan, is_reduced: bool) -> Result<Self, Reason> {
        match plan {
            LogicalPlan::SubqueryAlias(alias) => Self::of(&alias.input, is_reduced),
            LogicalPlan::Projection(projection) => {
                let input = Self::of(&projection.input, is_reduced)?;
                let values =
                    projection.expr.iter().map(|expr| input.resolve(expr, projection.input.schema()));
                Ok(Self { values: values.collect::<Result<_, _>>()?, ..input })
            }
            LogicalPlan::Filter(filter) => {
                let input = Self::of(&filter.input, is_reduced)?;
                input
                    .filter(&filter.predicate, filter.input.schema())
                    .map_err(|_| "a test comes first that the source is not sent, or does not make exactly")
            }
            LogicalPlan::Join(join) => {
                let remote = Self::join(join).map_err(|why| if is_reduced { LOCAL_INPUT } else { why })?;
                let is_cheaper = is_reduced || Estimate::of(plan).rows <= MOST_JOINED_ROWS;
                is_cheaper.then_some(remote).ok_or("parallel scans are quicker for so many rows")
            }
            LogicalPlan::Aggregate(aggregate) => Self::group(aggregate, plan),
            _ => Self::table(&ReadNode::of(plan).ok_or(LOCAL_INPUT)?.read),
        }
    }

    fn table(read: &Read) -> Result<Self, Reason> {
        let table = read.first();
        match read.request.select() {
            _ if !table.link.protection.pushdown => return Err("pushdown is off for the source"),
            _ if !read.is_plain() => return Err("a mask or a row filter is applied here first"),
            Ok(select) if select.limit.is_none() && select.computed.is_none() => {}
            _ => return Err(LOCAL_INPUT),
        }
        let origins = read.origins.iter().flatten().map(|place| (place.1.clone(), place.clone()));
        Ok(Self {
            request: read.request.clone(),
            tables: read.tables.clone(),
            values: read.outputs.clone(),
            origins: origins.collect(),
            unique: Vec::from_iter(Some(table.entity.primary_key.clone()).filter(|key| !key.is_empty())),
            is_grouped: false,
        })
    }

    pub fn is_computed(&self) -> bool {
        self.is_grouped || self.tables.len() > 1
    }

    fn source(&self) -> &Opened {
        &self.tables[0].table
    }

    fn schema(&self) -> Result<SchemaRef, Reason> {
        self.request.select().map(|select| select.schema()).map_err(|_| INEXACT)
    }

    /// An expression over the plan's columns, as one over the request's.
    fn resolve(&self, expr: &Expr, schema: &DFSchema) -> Result<Expr, Reason> {
        let resolved = expr.clone().unalias_nested().data.transform_up(|part| match &part {
            Expr::Column(column) => {
                Ok(Transformed::yes(self.values[schema.index_of_column(column)?].clone()))
            }
            _ => Ok(Transformed::no(part)),
        });
        let (resolved, mut size) = (resolved.map_err(|_| NOT_COLUMNS)?.data, 0);
        let _ = resolved.apply(|_| {
            size += 1;
            Ok(TreeNodeRecursion::Continue)
        });
        (size <= LARGEST_EXPRESSION && is_movable(expr)).then_some(resolved).ok_or(NOT_COLUMNS)
    }

    fn column(&self, expr: &Expr, schema: &DFSchema, own: &Schema) -> Result<String, Reason> {
        Ok(predicate::operand(&self.resolve(expr, schema)?, own).ok_or(NOT_COLUMNS)?.0)
    }

    fn with(self, request: Request) -> Result<Self, Reason> {
        (self.source().link.source.accept(&request) == Fit::Exact)
            .then_some(Self { request, ..self })
            .ok_or(INEXACT)
    }

    fn filter(mut self, tests: &Expr, schema: &DFSchema) -> Result<Self, Reason> {
        let own = self.schema()?;
        for test in split_conjunction(tests) {
            let test = measures::without_sum_casts(self.resolve(test, schema)?, &own);
            let predicate =
                predicate::translate(&test, &own).filter(|_| self.is_computed()).ok_or(INEXACT)?;
            let request = self.request.clone().filter(Condition { predicate, origin: Origin::Caller });
            self = self.with(request)?;
        }
        Ok(self)
    }

    pub fn top(mut self, keys: &[SortExpr], schema: &DFSchema, rows: usize) -> Result<Self, Reason> {
        let own = self.schema()?;
        let order = keys.iter().map(|key| {
            let value = measures::without_sum_casts(self.resolve(&key.expr, schema)?, &own);
            let (column, _) = predicate::operand(&value, &own).ok_or(NOT_COLUMNS)?;
            Ok(Order { column, descending: !key.asc, nulls_first: key.nulls_first })
        });
        let order = order.collect::<Result<_, Reason>>()?;
        let request = Request::Top { input: Arc::new(self.request.clone()), order, rows: rows as u64 };
        self.origins.clear();
        self.with(request)
    }

    pub fn first(mut self, rows: usize) -> Result<Self, Reason> {
        let request = Request::Limit { input: Arc::new(self.request.clone()), rows: rows as u64 };
        self.origins.clear();
        self.with(request)
    }

    fn join(join: &Join) -> Result<Self, Reason> {
        let (left, right) = (Self::of(&join.left, true)?, Self::of(&join.right, true)?);
        let tables = [&left.tables[..], &right.tables].concat();
        let kind = match join.join_type {
            _ if left.source().link.name != right.source().link.name => {
                return Err(SEVERAL_SOURCES);
            }
            _ if tables.iter().any(|own| own.table.requires_key) => {
                return Err("a table may only be read by key");
            }
            _ if tables.len() > MOST_TABLES || left.is_grouped || right.is_grouped => {
                return Err("it is too much to ask of the source");
            }
            _ if join.null_aware || join.null_equality != NullEquality::NullEqualsNothing => {
                return Err(INEXACT);
            }
            _ if join.on.is_empty() => return Err("it is not on equal columns"),
            JoinType::Inner => JoinKind::Inner,
            _ if join.filter.is_some() => return Err(NOT_COLUMNS),
            // The source would not make a constant NULL where there is no match.
            JoinType::Left if right.values.iter().any(|value| !matches!(value, Expr::Column(_))) => {
                return Err(NOT_COLUMNS);
            }
            JoinType::Left => JoinKind::Left,
            JoinType::LeftSemi => JoinKind::Semi,
            JoinType::LeftAnti => JoinKind::Anti,
            _ => return Err("sources are not sent right or full joins"),
        };
        let schemas = [left.schema()?, right.schema()?];
        let pair = |(own, other): &(Expr, Expr)| {
            Ok((
                left.column(own, join.left.schema(), &schemas[0])?,
                right.column(other, join.right.schema(), &schemas[1])?,
            ))
        };
        let on: Vec<_> = join.on.iter().map(pair).collect::<Result<_, Reason>>()?;

        // Without a key to find rows by, or to bound their count, a server might compare or give every pair of rows.
        let (own, other): (Vec<_>, Vec<_>) = on.iter().cloned().unzip();
        let (is_left_unique, is_right_unique) = (left.is_unique_on(&own), right.is_unique_on(&other));
        let is_indexed = other.iter().filter_map(|column| right.origins.get(column));
        let is_indexed =
            is_indexed.into_iter().any(|(table, column)| right.tables[*table].table.is_lookup_key(column));
        let is_bounded = !kind.gives_right() || is_left_unique || is_right_unique;
        if !is_bounded || !(is_indexed || kind == JoinKind::Inner) {
            return Err("it is not by a key of the source's");
        }

        let work = Work::Join { kind, left: left.request.clone(), right: right.request.clone(), on };
        let request = Computed::request(work).map_err(|_| INEXACT)?;
        let mut joined = Self { tables, ..left.renamed(0, 0)? };
        if kind.gives_right() {
            let other = right.renamed(schemas[0].fields().len(), left.tables.len())?;
            joined.unique.retain(|_| is_right_unique);
            joined.unique.extend(other.unique.into_iter().filter(|_| is_left_unique));
            joined.origins.extend(other.origins.into_iter().filter(|_| kind == JoinKind::Inner));
            joined.values.extend(other.values);
        }
        let joined = joined.with(request)?;
        match &join.filter {
            Some(tests) => joined.filter(tests, &join.schema),
            None => Ok(joined),
        }
    }

    fn is_unique_on(&self, columns: &[String]) -> bool {
        self.unique.iter().any(|key| key.iter().all(|column| columns.contains(column)))
    }

    /// As the input of a join, which has so many columns and tables before this one's.
    fn renamed(&self, columns: usize, tables: usize) -> Result<Self, Reason> {
        let schema = self.schema()?;
        let name = |old: &str| schema.index_of(old).ok().map(|at| format!("c{}", columns + at));
        let rename = |value: &Expr| {
            let renamed = value.clone().transform_up(|part| match &part {
                Expr::Column(column) => {
                    Ok(Transformed::yes(Column::from_name(name(&column.name).unwrap_or_default()).into()))
                }
                _ => Ok(Transformed::no(part)),
            });
            renamed.map(|renamed| renamed.data).map_err(|_| NOT_COLUMNS)
        };
        let moved =
            |(old, (table, column)): (&String, &Place)| Some((name(old)?, (tables + table, column.clone())));
        Ok(Self {
            request: self.request.clone(),
            tables: self.tables.clone(),
            values: self.values.iter().map(rename).collect::<Result<_, _>>()?,
            origins: self.origins.iter().filter_map(moved).collect(),
            unique: self.unique.iter().filter_map(|key| key.iter().map(|old| name(old)).collect()).collect(),
            is_grouped: false,
        })
    }

    fn group(aggregate: &Aggregate, plan: &LogicalPlan) -> Result<Self, Reason> {
        let input = Self::of(&aggregate.input, true)?;
        let (schema, own) = (aggregate.input.schema(), input.schema()?);
        let keys = aggregate.group_expr.iter().map(|key| input.column(key, schema, &own));
        let keys: Vec<_> = keys.collect::<Result<_, _>>()?;
        let mut measures = Measures::new(&keys, &own);
        let fields = aggregate.schema.fields();
        let mut values: Vec<_> = (0..keys.len()).map(|at| measures.key(at, fields[at].data_type())).collect();
        for (call, field) in aggregate.aggr_expr.iter().zip(&fields[keys.len()..]) {
            values.push(
                measures
                    .add(&input.resolve(call, schema)?, field.data_type())
                    .ok_or("it has an aggregate that sources are not sent")?,
            );
        }
        let (rows, groups) = (Estimate::of(&aggregate.input).rows, Estimate::of(plan).rows);
        let is_dearer = rows > MANY_ROWS
            && (groups > MANY_GROUPS || measures.cost() > estimate::moving(own.fields().len()));
        let is_slower = is_dearer || (groups * LEAST_REDUCTION > rows && rows > MOST_JOINED_ROWS);
        let rules = &input.source().link.protection;
        if is_slower && rules.max_rows.or(rules.max_bytes).is_none() {
            return Err("parallel scans are quicker for so many rows");
        }
        let origin = |(at, key): (usize, &String)| Some((format!("c{at}"), input.origins.get(key)?.clone()));
        let origins = keys.iter().enumerate().filter_map(origin).collect();
        let work = Work::Group { input: input.request.clone(), measures: measures.into_list(), keys };
        let request = Computed::request(work).map_err(|_| INEXACT)?;
        Self { values, origins, unique: Vec::new(), is_grouped: true, ..input }.with(request)
    }

    /// A plan with the same columns and rows as the one that this was made of.
    pub fn instead_of(self, plan: &LogicalPlan) -> datafusion::common::Result<LogicalPlan> {
        let wanted: BTreeSet<_> =
            self.values.iter().flat_map(Expr::column_refs).map(|column| &column.name).collect();
        let request = self.request.project(wanted.into_iter().cloned().collect());
        let read = Read::plain(request, self.tables, |name| self.origins.get(name).cloned())?;

        let estimate = Estimate::of(plan);
        let facts = |output: &Expr| {
            let at = self
                .values
                .iter()
                .position(|value| selectivity::column(value) == selectivity::column(output));
            at.map_or(estimate.unknown(), |at| estimate.columns[at])
        };
        let estimate = estimate.pushed(read.outputs.iter().map(facts).collect());
        let schema = Arc::new(DFSchema::try_from(read.schema.clone())?);
        let node = ReadNode { read, schema, filters: Vec::new(), estimate };
        let named = self.values.into_iter().zip(plan.schema().columns());
        let named =
            named.map(|(value, column)| value.alias_qualified(column.relation, column.name)).collect();
        Projection::try_new_with_schema(named, Arc::new(node.into()), plan.schema().clone())
            .map(LogicalPlan::Projection)
    }
}
