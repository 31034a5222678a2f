use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, MemoryCatalogProvider, MemoryCatalogProviderList,
    MemorySchemaProvider, TableProvider,
};
use datafusion::execution::context::SQLOptions;
use datafusion::execution::memory_pool::GreedyMemoryPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::Analyzer;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion::prelude::SessionConfig;
use datafusion::sql::parser::Statement;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use vlake_metamodel::Entity;

use crate::exactness::{Exactness, Microseconds};
use crate::information_schema::{self, INFORMATION_SCHEMA};
use crate::scan::{GuardedTable, Restrictions, ScanReport, Scans};
use crate::sql::{self, Door};
use crate::{CatalogView, Error, Identity, Result, TableName};

#[derive(Clone, Debug, Default)]
pub struct Question {
    pub sql: String,
    /// The values of `$1`, `$2`… or of each `?`.
    pub params: Vec<serde_json::Value>,
    /// The source of tables that are named without one.
    pub source: Option<String>,
}

pub struct Engine {
    /// It has no tables. Each query gets a copy with the tables that it names.
    base: SessionState,
}

impl Engine {
    pub fn new(spill_folder: &Path, memory_limit: usize) -> Result<Self> {
        let mut config =
            SessionConfig::new().with_create_default_catalog_and_schema(false).with_information_schema(false);
        config.options_mut().execution.time_zone = Some("UTC".into());
        // Older Arrow clients cannot read string views.
        config.options_mut().sql_parser.map_string_types_to_utf8view = false;
        config.options_mut().optimizer.expand_views_at_output = true;
        let runtime =
            RuntimeEnvBuilder::new().with_memory_pool(Arc::new(GreedyMemoryPool::new(memory_limit)));
        let mut rules = Analyzer::new().rules;
        rules.insert(0, Arc::new(Exactness));
        let base = SessionStateBuilder::new()
            .with_config(config)
            .with_runtime_env(runtime.with_temp_file_path(spill_folder).build_arc()?)
            .with_default_features()
            .with_analyzer_rules(rules)
            .with_type_planner(Arc::new(Microseconds));
        Ok(Self { base: base.build() })
    }

    /// Blocks on the catalog and on planning, so call it from a blocking thread of the runtime, whose stack is
    /// [`crate::STACK_BYTES`]. It touches no source.
    pub fn plan(&self, question: &Question, view: Arc<dyn CatalogView>) -> Result<Plan> {
        let catalogs = Arc::new(MemoryCatalogProviderList::new());
        let mut state = self.base.clone();
        state.register_catalog_list(catalogs.clone());
        state.mark_start_execution();
        let scans = Arc::new(Scans::default());
        let door = Tables { state: &state, view: &view, catalogs: &*catalogs, scans: &scans };
        let (statement, names) = sql::prepare(question, &*view, &door)?;

        let runtime = tokio::runtime::Handle::current();
        let logical = runtime.block_on(state.statement_to_plan(Statement::Statement(Box::new(statement))))?;
        SQLOptions::new()
            .with_allow_ddl(false)
            .with_allow_dml(false)
            .with_allow_statements(false)
            .verify_plan(&logical)?;
        let physical = runtime.block_on(state.create_physical_plan(&logical))?;

        let own = physical.schema();
        let names = names.filter(|names| names.len() == own.fields().len());
        let fields = own.fields().iter().enumerate().map(|(at, field)| {
            let name = names.as_ref().and_then(|names| names[at].as_ref()).unwrap_or(field.name());
            Field::new(name, field.data_type().clone(), true)
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok(Plan {
            schema,
            physical,
            context: state.task_ctx(),
            scans,
            reads: !matches!(logical, LogicalPlan::Explain(_)),
        })
    }

    /// Checks a row filter against its table, as a policy is saved.
    pub fn check_filter(&self, entity: &Entity, condition: &str) -> Result<()> {
        Restrictions::new(&self.base, entity, &Identity::default())?.filter(condition).map(drop)
    }

    /// Checks a mask likewise. False if it does not suit the column's type, and so gives NULL.
    pub fn check_mask(&self, entity: &Entity, column: &str, mask: &str) -> Result<bool> {
        Ok(Restrictions::new(&self.base, entity, &Identity::default())?.mask(column, mask)?.is_some())
    }
}

/// Puts each table that the query names into its own catalog.
struct Tables<'a> {
    state: &'a SessionState,
    view: &'a Arc<dyn CatalogView>,
    catalogs: &'a dyn CatalogProviderList,
    scans: &'a Arc<Scans>,
}

impl Door for Tables<'_> {
    fn open(&self, table: &TableName) -> Result<Vec<String>> {
        let provider: Arc<dyn TableProvider> = match table.schema == INFORMATION_SCHEMA {
            true => information_schema::table(table, self.view.clone())?,
            false => Arc::new(GuardedTable::new(
                self.state,
                table,
                self.view.open(table)?,
                self.view.identity(),
                self.scans.clone(),
            )?),
        };
        let catalog: Arc<dyn CatalogProvider> =
            self.catalogs.catalog(&table.source).unwrap_or_else(|| Arc::new(MemoryCatalogProvider::new()));
        let schema = catalog.schema(&table.schema).unwrap_or_else(|| Arc::new(MemorySchemaProvider::new()));
        if !schema.table_exist(&table.name) {
            schema.register_table(table.name.clone(), provider.clone())?;
        }
        catalog.register_schema(&table.schema, schema)?;
        self.catalogs.register_catalog(table.source.clone(), catalog);
        Ok(provider.schema().fields().iter().map(|field| field.name().clone()).collect())
    }
}

pub struct Plan {
    pub schema: SchemaRef,
    physical: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
    scans: Arc<Scans>,
    /// False for an `EXPLAIN` that runs nothing.
    reads: bool,
}

impl Plan {
    /// Waits for a connection to each source, then runs. Dropping the stream stops the work at the sources.
    pub fn execute(&self) -> BoxStream<'static, Result<RecordBatch>> {
        let (physical, context, schema) = (self.physical.clone(), self.context.clone(), self.schema.clone());
        let scans = self.reads.then(|| self.scans.clone());
        let batches = async_stream::try_stream! {
            let _grant = match &scans {
                Some(scans) => Some(scans.admit().await?),
                None => None,
            };
            let mut batches = execute_stream(physical, context)?;
            while let Some(batch) = batches.try_next().await? {
                let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
                let named = RecordBatch::try_new_with_options(schema.clone(), batch.columns().to_vec(), &rows);
                yield named.map_err(|cause| Error::Internal(cause.to_string()))?;
            }
        };
        batches.boxed()
    }

    /// What each source is sent, and how many rows have come through its guard so far.
    pub fn scans(&self) -> Vec<ScanReport> {
        if self.reads { self.scans.reports() } else { Vec::new() }
    }
}
