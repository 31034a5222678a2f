use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{FunctionRegistry, SessionState, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ScalarUDF};
use datafusion::optimizer::{Analyzer, Optimizer};
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::prelude::SessionConfig;
use vlake_metamodel::Entity;

use crate::attempt::Course;
use crate::door::{Tables, headed};
use crate::exactness::{Exactness, NullJoins, SqlTypes, in_zone};
use crate::explain::Explanation;
use crate::functions::Functions;
use crate::heavy::Heavy;
use crate::memory::QueryPool;
use crate::plan::Plan;
use crate::scan::{KeyedHash, Restrictions};
use crate::setup::{configure, context_with, runtime};
use crate::{
    CatalogView, Cluster, Description, Error, Expression, Identity, MemoryLimits, Origins, Question, Result,
    json, parameters,
};

pub struct Engine {
    /// It has no tables. Each query gets a copy with the tables that it names.
    base: SessionState,
    hash: Arc<ScalarUDF>,
    query_memory: usize,
    heavy: Arc<Heavy>,
    workers: Option<(Arc<Cluster>, Functions)>,
}

#[derive(Clone)]
pub struct Capacity {
    pub memory: MemoryLimits,
    /// How many run at once. Others wait their turn.
    pub large_queries: usize,
    pub cluster: Option<Arc<Cluster>>,
}

impl Engine {
    pub fn new(spill_folder: &Path, capacity: Capacity, mask_key: &[u8]) -> Result<Self> {
        let Capacity { memory, large_queries, cluster } = capacity;
        let mut config =
            SessionConfig::new().with_create_default_catalog_and_schema(false).with_information_schema(false);
        configure(&mut config, memory);
        let functions = Functions::new(memory, mask_key);
        let mut rules = Analyzer::new().rules;
        rules.insert(0, Arc::new(Exactness));
        rules.push(Arc::new(functions.growth));
        let mut optimizer = Optimizer::new().rules;
        let keys = optimizer.iter().position(|rule| rule.name() == "extract_equijoin_predicate");
        optimizer.insert(
            keys.ok_or_else(|| Error::Internal("the engine finds no joins' keys".into()))?,
            Arc::new(NullJoins),
        );
        // This one moves a filter to any column of the same name, and no scan of ours takes filters from it.
        let mut physical = PhysicalOptimizer::new().rules;
        physical.retain(|rule| !rule.name().starts_with("FilterPushdown"));
        let mut base = SessionStateBuilder::new()
            .with_config(config)
            .with_runtime_env(runtime(spill_folder, memory)?)
            .with_default_features()
            .with_analyzer_rules(rules)
            .with_optimizer_rules(optimizer)
            .with_physical_optimizer_rules(physical)
            .with_type_planner(Arc::new(SqlTypes))
            .build();
        base.register_expr_planner(Arc::new(json::Operators))?;
        crate::functions::own().try_for_each(|function| base.register_udf(function).map(drop))?;
        Ok(Self {
            base,
            hash: KeyedHash::function(mask_key)?,
            query_memory: memory.query,
            heavy: Heavy::new(large_queries, functions.growth.ceiling)?.into(),
            workers: cluster.map(|own| (own, functions)),
        })
    }

    /// Blocks on the catalog and on planning, so call it from a blocking thread of the runtime, whose stack is
    /// [`crate::STACK_BYTES`]. It touches no source.
    pub fn plan(&self, question: &Question, view: Arc<dyn CatalogView>) -> Result<Plan> {
        let tables = Tables::new(self.base.clone(), &self.hash, view);
        let (logical, names) = tables.plan(question)?;
        let (logical, explanation) = Explanation::split(logical);
        let (state, mut logical) = (&tables.state, analyzed(&tables, logical)?);
        if question.most_rows.is_some() {
            logical = LogicalPlanBuilder::from(logical).limit(0, question.most_rows)?.build()?;
        }
        if let Some(zone) = &question.time_zone {
            logical = in_zone(logical, zone)?;
        }
        let optimized = state.optimizer().optimize(logical, state, |_, _| {})?;
        crate::growth::check_constants(&optimized)?;
        let (context, heavy, workers) = (self.context(), self.heavy.clone(), self.workers.clone());
        let course = Course { state: tables.state, optimized, scans: tables.scans, context, heavy, workers };
        Plan::new(course, names, explanation)
    }

    /// The types of a query's parameters, which need no values yet, and of its answer.
    pub fn describe(&self, question: &Question, view: Arc<dyn CatalogView>) -> Result<Description> {
        let params = self.parameter_types(question, view.clone())?;
        let blank = Question {
            params: vec![serde_json::Value::Null; params.len()],
            types: params.iter().cloned().map(Some).collect(),
            ..question.clone()
        };
        let tables = Tables::new(self.base.clone(), &self.hash, view);
        let (logical, names) = tables.plan(&blank)?;
        let schema = match Explanation::split(logical) {
            (_, Some(_)) => Explanation::schema(),
            (logical, None) => headed(analyzed(&tables, logical)?.schema().as_arrow(), names),
        };
        Ok(Description { params, schema })
    }

    /// Each as the question gives it, or else as the SQL around it suggests, or else text.
    pub fn parameter_types(&self, question: &Question, view: Arc<dyn CatalogView>) -> Result<Vec<DataType>> {
        parameters::types(&Tables::new(self.base.clone(), &self.hash, view), question)
    }

    fn context(&self) -> Arc<TaskContext> {
        let shared = self.base.runtime_env();
        let memory_pool = Arc::new(QueryPool::new(shared.memory_pool.clone(), self.query_memory));
        context_with(
            self.base.config().clone(),
            Arc::new(RuntimeEnv { memory_pool, ..RuntimeEnv::clone(shared) }),
        )
        .into()
    }

    /// What the joins, sorts and aggregates of all queries hold now.
    pub fn reserved_bytes(&self) -> usize {
        self.base.runtime_env().memory_pool.reserved()
    }

    /// Fails unless each name in a query means something to the caller.
    pub fn check(&self, question: &Question, view: Arc<dyn CatalogView>) -> Result<()> {
        Tables::new(self.base.clone(), &self.hash, view).plan(question).map(drop)
    }

    /// The columns that a view with this name and SQL has for the caller. It fails if they could not run it.
    pub fn describe_view(&self, name: &str, sql: &str, view: Arc<dyn CatalogView>) -> Result<SchemaRef> {
        let tables = Tables::new(self.base.clone(), &self.hash, view);
        Ok(analyzed(&tables, tables.plan_view(name, sql)?)?.schema().inner().clone())
    }

    /// Each of those columns by its name, with the tables' columns that it is made from.
    pub fn trace_view(
        &self,
        name: &str,
        sql: &str,
        view: Arc<dyn CatalogView>,
    ) -> Result<Vec<(String, Origins)>> {
        let plan = Tables::new(self.base.clone(), &self.hash, view).plan_view(name, sql)?;
        Ok(plan
            .schema()
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .zip(crate::origins::of(&plan))
            .collect())
    }

    pub fn trace(&self, question: &Question, view: Arc<dyn CatalogView>) -> Result<crate::Trace> {
        Ok(crate::Trace::of(&Tables::new(self.base.clone(), &self.hash, view).plan(question)?.0))
    }

    /// Checks a row filter against its table.
    pub fn check_filter(&self, entity: &Entity, condition: &Expression) -> Result<()> {
        self.restrictions(&Identity::default()).filter(entity, condition).map(drop)
    }

    /// Checks a mask likewise. False if it does not suit the column's type, and so gives NULL.
    pub fn check_mask(&self, entity: &Entity, column: &str, mask: &Expression) -> Result<bool> {
        Ok(self.restrictions(&Identity::default()).mask(entity, column, mask)?.is_some())
    }

    fn restrictions<'a>(&'a self, identity: &'a Identity) -> Restrictions<'a> {
        Restrictions { state: &self.base, identity, hash: &self.hash }
    }
}

/// With every conversion written out.
fn analyzed(tables: &Tables<'_>, plan: LogicalPlan) -> Result<LogicalPlan> {
    crate::growth::check_inlining(&plan)?;
    Ok(tables.state.analyzer().execute_and_check(plan, tables.state.config_options(), |_, _| {})?)
}
