//! Putting each table and view that one query names into a catalog of its own.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::{SubsecRound, Utc};
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::{
    CatalogProvider, MemoryCatalogProvider, MemoryCatalogProviderList, MemorySchemaProvider, TableProvider,
};
use datafusion::datasource::ViewTable;
use datafusion::execution::SessionState;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ScalarUDF};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use futures::FutureExt;

use crate::information_schema::{self, INFORMATION_SCHEMA};
use crate::scan::{GuardedTable, Restrictions, Scans};
use crate::sql::{self, Door, Headings, MAX_RELATIONS};
use crate::{CatalogView, Error, Question, Result, TableName, VIEWS};

const MOST_NESTED_VIEWS: usize = 8;

/// A view, with the count of tables and views that it comes to, and their depth.
type Planned = (Arc<dyn TableProvider>, usize, usize);

pub struct Tables<'a> {
    pub state: SessionState,
    pub scans: Arc<Scans>,
    view: Arc<dyn CatalogView>,
    hash: &'a ScalarUDF,
    /// The views that are being planned, outermost first.
    nesting: RefCell<Vec<String>>,
    planned: RefCell<HashMap<String, Planned>>,
    relations: Cell<usize>,
    deepest: Cell<usize>,
}

/// The names and types of an answer's columns.
pub fn headed(own: &Schema, names: Option<Headings>) -> SchemaRef {
    let names = names.filter(|names| names.len() == own.fields().len());
    let fields = own.fields().iter().enumerate().map(|(at, field)| {
        let name = names.as_ref().and_then(|names| names[at].as_ref()).unwrap_or(field.name());
        Field::new(name, field.data_type().clone(), true)
    });
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

impl<'a> Tables<'a> {
    pub fn new(mut state: SessionState, hash: &'a ScalarUDF, view: Arc<dyn CatalogView>) -> Self {
        state.register_catalog_list(Arc::new(MemoryCatalogProviderList::new()));
        state.mark_start_execution();
        // Sources and clients count in microseconds.
        state.execution_props_mut().query_execution_start_time = Some(Utc::now().trunc_subsecs(6));
        let (nesting, planned, relations, deepest) = Default::default();
        Self { state, scans: Scans::new(), view, hash, nesting, planned, relations, deepest }
    }

    pub fn plan(&self, question: &Question) -> Result<(LogicalPlan, Option<Headings>)> {
        let (statement, names) = sql::prepare(question, &*self.view, self)?;
        Ok((self.logical(statement)?, names))
    }

    /// With a placeholder still in the place of each parameter that has no type.
    pub fn plan_open(&self, question: &Question) -> Result<LogicalPlan> {
        self.logical(sql::prepare_open(question, &*self.view, self)?)
    }

    /// A view's query, with the names that its columns are read by.
    pub fn plan_view(&self, name: &str, sql: &str) -> Result<LogicalPlan> {
        if self.nesting.borrow().iter().any(|outer| outer.eq_ignore_ascii_case(name)) {
            return Err(Error::Invalid(format!("the view {name} would read itself")));
        }
        self.reach(self.nesting.borrow().len() + 1)?;
        self.nesting.borrow_mut().push(name.into());
        let prepared = sql::prepare_view(sql, &*self.view, self);
        self.nesting.borrow_mut().pop();
        let (statement, names) = prepared?;
        let plan = self.logical(statement)?;

        let (schema, mut seen) = (headed(plan.schema().as_arrow(), names), HashSet::new());
        if let Some(twice) = schema.fields().iter().find(|field| !seen.insert(field.name())) {
            return Err(Error::Invalid(format!(
                "the view has two columns named \"{}\"; give one another with AS",
                twice.name()
            )));
        }
        let columns = plan.schema().columns().into_iter().zip(schema.fields());
        let columns: Vec<_> = columns.map(|(own, field)| Expr::Column(own).alias(field.name())).collect();
        Ok(LogicalPlanBuilder::from(plan).project(columns)?.build()?)
    }

    /// The catalog is in memory, so this never waits.
    fn logical(&self, statement: ast::Statement) -> Result<LogicalPlan> {
        let plan = self.state.statement_to_plan(Statement::Statement(Box::new(statement))).now_or_never();
        let plan = plan.ok_or_else(|| Error::Internal("planning had to wait".into()))??;
        let reads_only =
            SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        reads_only.verify_plan(&plan)?;
        Ok(plan)
    }

    fn reach(&self, depth: usize) -> Result<()> {
        self.deepest.set(self.deepest.get().max(depth));
        let too_deep =
            || Error::TooLarge(format!("views read one another past the limit of {MOST_NESTED_VIEWS} deep"));
        (depth <= MOST_NESTED_VIEWS).then_some(()).ok_or_else(too_deep)
    }

    fn count(&self, relations: usize) -> Result<()> {
        self.relations.set(self.relations.get() + relations);
        let too_many = || {
            Error::TooLarge(format!(
                "with its views, the SQL reads more than the limit of {MAX_RELATIONS} tables"
            ))
        };
        (self.relations.get() <= MAX_RELATIONS).then_some(()).ok_or_else(too_many)
    }

    /// A view that the caller could not run does not exist for them, since its error would name what is hidden.
    fn stored_view(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let depth = self.nesting.borrow().len();
        if let Some((provider, relations, height)) = self.planned.borrow().get(name) {
            return self.count(*relations).and(self.reach(depth + height)).map(|()| Some(provider.clone()));
        }
        let Some(stored) = self.view.stored_view(name) else { return Ok(None) };
        let (relations, deepest) = (self.relations.get(), self.deepest.replace(depth));
        let provider: Arc<dyn TableProvider> = match self.plan_view(name, &stored.sql) {
            Ok(plan) => Arc::new(ViewTable::new(plan, None)),
            Err(cause) if stored.shows_faults => return Err(cause.within(&format!("in the view {name}"))),
            Err(_) => return Ok(None),
        };
        let size = (provider.clone(), self.relations.get() - relations, self.deepest.get() - depth);
        self.planned.borrow_mut().insert(name.into(), size);
        self.reach(deepest).map(|()| Some(provider))
    }
}

impl Door for Tables<'_> {
    fn open(&self, table: &TableName) -> Result<Option<Vec<String>>> {
        self.count(1)?;
        let provider: Arc<dyn TableProvider> = if table.schema == INFORMATION_SCHEMA {
            information_schema::table(table, self.view.clone())?
        } else if table.source == VIEWS {
            let Some(provider) = self.stored_view(&table.name)? else { return Ok(None) };
            provider
        } else {
            let restrictions =
                Restrictions { state: &self.state, identity: self.view.identity(), hash: self.hash };
            Arc::new(GuardedTable::new(&restrictions, table, self.view.open(table)?, self.scans.clone())?)
        };
        let catalogs = self.state.catalog_list();
        let catalog: Arc<dyn CatalogProvider> =
            catalogs.catalog(&table.source).unwrap_or_else(|| Arc::new(MemoryCatalogProvider::new()));
        let schema = catalog.schema(&table.schema).unwrap_or_else(|| Arc::new(MemorySchemaProvider::new()));
        if !schema.table_exist(&table.name) {
            schema.register_table(table.name.clone(), provider.clone())?;
        }
        catalog.register_schema(&table.schema, schema)?;
        catalogs.register_catalog(table.source.clone(), catalog);
        Ok(Some(provider.schema().fields().iter().map(|field| field.name().clone()).collect()))
    }
}
