//! A table as the engine sees it: the caller's columns of the caller's rows, masked.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Column, DataFusionError, Result as EngineResult, ScalarValue};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType, lit};
use datafusion::physical_plan::ExecutionPlan;
use vlake_connector::{Condition, Fit, Origin, Request};
use vlake_metamodel::Variable;

use super::{Opened, Read, Restrictions, Scans, TableRead, predicate};
use crate::{Error, Expression, Guard, HASH, Result, TableName};

pub struct GuardedTable {
    pub opened: Arc<Opened>,
    /// All the columns, as the source has them.
    raw_schema: Schema,
    /// The table with as much of the row filter as the source accepts.
    request: Request,
    /// The parts of the row filter that the source does not do exactly.
    local_filters: Vec<Expr>,
    masks: HashMap<String, Expr>,
}

impl GuardedTable {
    pub fn new(
        restrictions: &Restrictions<'_>,
        name: &TableName,
        guard: Guard,
        scans: Arc<Scans>,
    ) -> Result<Self> {
        let Guard { entity, link, columns, filters, masks, restricted, knows_source } = guard;
        let (columns, identity) = (columns.iter().collect::<HashSet<_>>(), restrictions.identity);
        let visible = entity.variables.iter().filter(|variable| columns.contains(&variable.name));
        let field = |variable: &Variable| match masks.get(&variable.name) {
            Some(mask) if mask.sql == HASH => variable.field().with_data_type(DataType::Utf8),
            _ => variable.field(),
        };
        let mut table = Self {
            raw_schema: Schema::new(entity.variables.iter().map(Variable::field).collect::<Vec<_>>()),
            request: Request::Table(entity.clone()),
            local_filters: Vec::new(),
            masks: HashMap::new(),
            opened: Arc::new(Opened {
                name: name.clone(),
                schema: Arc::new(Schema::new(visible.map(field).collect::<Vec<_>>())),
                requires_key: link.protection.requires_key(&entity),
                is_misjudged: false.into(),
                masked: masks.keys().cloned().collect(),
                is_admin: identity.is_admin,
                entity,
                link,
                restricted,
                knows_source,
                scans,
            }),
        };
        table.restrict(restrictions, &filters, &masks).map_err(|cause| {
            tracing::warn!(
                "a policy on {name} no longer fits it, so it is closed to {}: {cause}",
                identity.name
            );
            Error::Forbidden(format!(
                "a policy on {name} no longer fits the table, so it is closed; tell an administrator"
            ))
        })?;
        Ok(table)
    }

    fn restrict(
        &mut self,
        restrictions: &Restrictions<'_>,
        filters: &[Expression],
        masks: &HashMap<String, Expression>,
    ) -> Result<()> {
        let Opened { entity, schema, .. } = &*self.opened.clone();
        for filter in filters {
            for part in split_conjunction_owned(restrictions.filter(entity, filter)?) {
                let pushed = self.narrowed(&self.request, &part, Origin::Policy);
                if !matches!(pushed, Ok((_, Fit::Exact))) {
                    self.local_filters.push(part);
                }
                self.request = pushed.map_or_else(|_| self.request.clone(), |(request, _)| request);
            }
        }
        for field in schema.fields() {
            let Some(mask) = masks.get(field.name()) else { continue };
            let null = lit(ScalarValue::try_new_null(field.data_type())?);
            self.masks
                .insert(field.name().clone(), restrictions.mask(entity, field.name(), mask)?.unwrap_or(null));
        }
        Ok(())
    }

    /// The request with one more condition, or why the source is not sent it.
    fn narrowed(
        &self,
        request: &Request,
        filter: &Expr,
        origin: Origin,
    ) -> Result<(Request, Fit), &'static str> {
        if !self.opened.link.protection.pushdown {
            return Err("pushdown is off for the source");
        }
        let is_masked = |column: &&Column| self.masks.contains_key(&column.name);
        if origin != Origin::Policy && filter.column_refs().iter().any(is_masked) {
            return Err("it tests a masked column");
        }
        let predicate =
            predicate::translate(filter, &self.raw_schema).ok_or("it is not a plain test of a column")?;
        let request = request.clone().filter(Condition { predicate, origin });
        match self.opened.link.source.accept(&request) {
            Fit::No => Err("the source cannot test it, or might decide it otherwise"),
            fit => Ok((request, fit)),
        }
    }

    /// How the source takes a filter of the caller's, or why it does not.
    pub fn fit(&self, filter: &Expr) -> Result<Fit, &'static str> {
        self.narrowed(&self.request, filter, Origin::Caller).map(|(_, fit)| fit)
    }

    /// The columns that the expressions read, in the table's order.
    fn project<'a>(&self, request: &Request, exprs: impl IntoIterator<Item = &'a Expr>) -> Request {
        let read: HashSet<_> =
            exprs.into_iter().flat_map(Expr::column_refs).map(|column| &column.name).collect();
        let columns =
            self.raw_schema.fields().iter().map(|field| field.name()).filter(|name| read.contains(name));
        request.clone().project(columns.cloned().collect())
    }

    fn limited(&self, request: Request, limit: Option<usize>) -> Request {
        let link = &self.opened.link;
        let limited = limit
            .filter(|_| link.protection.pushdown && self.local_filters.is_empty())
            .map(|rows| Request::Limit { input: Arc::new(request.clone()), rows: rows as u64 });
        limited.filter(|limited| link.source.accept(limited) == Fit::Exact).unwrap_or(request)
    }

    /// The filters must be ones that it has said it takes.
    pub fn read(
        &self,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        mut limit: Option<usize>,
    ) -> Result<Read> {
        let mut filtered = self.request.clone();
        for filter in filters {
            let refused =
                |why| Error::Internal(format!("{self:?} no longer takes the filter {filter}: {why}"));
            let (request, fit) = self.narrowed(&filtered, filter, Origin::Caller).map_err(refused)?;
            (filtered, limit) = (request, limit.filter(|_| fit == Fit::Exact));
        }
        let schema = match projection {
            Some(indices) => Arc::new(self.schema().project(indices).map_err(DataFusionError::from)?),
            None => self.schema(),
        };
        let names = || schema.fields().iter().map(|field| field.name());
        let plain: Vec<_> = names().map(|name| Expr::Column(Column::from_name(name))).collect();
        let outputs: Vec<_> =
            names().zip(&plain).map(|(name, plain)| self.masks.get(name).unwrap_or(plain).clone()).collect();
        let request = self.limited(self.project(&filtered, outputs.iter().chain(&self.local_filters)), limit);
        let is_guarded = !self.local_filters.is_empty() || names().any(|name| self.masks.contains_key(name));
        let takes_keys = |name: &&String| limit.is_none() && !self.masks.contains_key(*name);
        let columns =
            plain.iter().chain(filters).flat_map(Expr::column_refs).map(|column| column.name.clone());
        Ok(Read {
            shown: is_guarded.then(|| self.limited(self.project(&filtered, &plain), limit)),
            tables: vec![TableRead {
                table: self.opened.clone(),
                columns: columns.collect(),
                keys: Vec::new(),
            }],
            filters: self.local_filters.clone(),
            origins: names()
                .map(|name| Some(name).filter(takes_keys).map(|name| (0, name.clone())))
                .collect(),
            request,
            outputs,
            schema,
        })
    }
}

impl fmt::Debug for GuardedTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.opened.name)
    }
}

#[async_trait]
impl TableProvider for GuardedTable {
    fn schema(&self) -> SchemaRef {
        self.opened.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> EngineResult<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match self.fit(filter) {
            Ok(Fit::Exact) => TableProviderFilterPushDown::Exact,
            Ok(_) => TableProviderFilterPushDown::Inexact,
            Err(_) => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        self.read(projection, filters, limit)?.exec(state, None)
    }
}
