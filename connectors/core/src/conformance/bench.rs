//! What the checks share: the source, the tables made in it, and ways to read them as the gateway would.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Int64Type};
use futures::TryStreamExt;
use serde_json::{Value as Json, json};
use tokio::runtime::Runtime;
use vlake_metamodel::{Entity, EntityName, Metadata};

use super::{Fixture, Outcome, Table, ensure, examples};
use crate::{Capabilities, Registry, Request, Source, SourceConfig, Split};

/// The source is opened with this cap, so that a connection that is never given back soon shows.
pub const CONNECTIONS: usize = 4;
/// A bound on what must end, and no measure of speed.
pub const PATIENCE: Duration = Duration::from_secs(120);
const LARGE_WIDTH: usize = 240;

pub struct Bench<'a> {
    pub config: SourceConfig,
    pub source: Arc<dyn Source>,
    pub runtime: Runtime,
    pub fixture: &'a dyn Fixture,
    pub claims: Capabilities,
    pub metadata: Metadata,
    /// `id` and `v`, one table for each declared type.
    pub typed: Vec<Table>,
    /// `id`, `n` and `s`, with no rows and with ten.
    pub empty: Table,
    pub small: Table,
    pub odd: Table,
    pub large: Table,
}

impl<'a> Bench<'a> {
    pub fn new(registry: &Registry, fixture: &'a dyn Fixture, claims: Capabilities) -> Outcome<Self> {
        let declared = |wanted: &[DataType]| {
            let found = claims.types.iter().find(|(_, data_type)| wanted.contains(data_type));
            found.ok_or_else(|| format!("the connector declares no type that is read as {}", wanted[0]))
        };
        let (integer, text) = (declared(&[DataType::Int64, DataType::Int32])?, declared(&[DataType::Utf8])?);
        let plain = [("id", integer), ("n", integer), ("s", text)];
        let rows = |count: usize, text: &dyn Fn(usize) -> String| -> Vec<_> {
            (1..=count).map(|id| vec![json!(id), json!(id % 3), json!(text(id))]).collect()
        };
        let [key, number, words] = fixture.odd_column_names();
        let odd_columns = [(key, integer), (number, integer), (words, text)];
        let mut typed = Vec::new();
        for (at, own @ (native, data_type)) in claims.types.iter().enumerate() {
            let usual = || [examples::of_type(data_type), vec![Json::Null]].concat();
            let values = fixture.examples(native).unwrap_or_else(usual);
            ensure(!values.iter().all(Json::is_null), || {
                format!("the fixture must give examples of {native}")
            })?;
            let rows = values.into_iter().zip(1..).map(|(value, id)| vec![json!(id), value]);
            typed.push(examples::table(
                &format!("typed_{at}"),
                &[("id", integer), ("v", own)],
                rows.collect(),
            )?);
        }
        let (empty, small, odd, large) = (
            examples::table("empty", &plain, Vec::new())?,
            examples::table("small", &plain, rows(10, &|id| format!("row {id}")))?,
            examples::table(fixture.odd_table_name(), &odd_columns, rows(3, &|id| format!("row {id}")))?,
            examples::table(
                "large",
                &plain,
                rows(fixture.large_rows(), &|id| format!("{id:0LARGE_WIDTH$}")),
            )?,
        );
        typed.iter().chain([&empty, &small, &odd, &large]).for_each(|table| fixture.create(table));

        let runtime = Runtime::new().map_err(|cause| cause.to_string())?;
        let cap = [("max_connections".to_owned(), Some(CONNECTIONS.to_string()))];
        let opened = registry.configure(None, Some(&fixture.url()), None, None, cap).and_then(|config| {
            let _inside = runtime.enter();
            Ok((registry.open(&config)?, config))
        });
        let (source, config) = opened.map_err(|cause| format!("the source cannot be opened: {cause}"))?;
        let metadata = Metadata::default();
        let mut bench =
            Self { config, source, runtime, fixture, claims, metadata, typed, empty, small, odd, large };
        // With no `connect` before it, as after a restart of the gateway.
        bench.metadata = bench.harvest().map_err(|cause| format!("harvest: {cause}"))?;
        Ok(bench)
    }

    pub fn finish<T>(&self, work: impl Future<Output = T>) -> Outcome<T> {
        let bounded = async { tokio::time::timeout(PATIENCE, work).await };
        self.runtime.block_on(bounded).map_err(|_| format!("it did not end in {} s", PATIENCE.as_secs()))
    }

    pub fn succeed<T>(&self, work: impl Future<Output = crate::Result<T>>) -> Outcome<T> {
        self.finish(work)?.map_err(|cause| cause.to_string())
    }

    pub fn harvest(&self) -> Outcome<Metadata> {
        self.succeed(async { self.source.to_metadata(self.source.extract_schema().await?) })
    }

    pub fn entity(&self, table: &Table) -> Outcome<&Entity> {
        let name = EntityName::new(self.metadata.default_schema.clone().unwrap_or_default(), &table.name);
        let found = self.metadata.entities.iter().find(|entity| entity.name == name);
        found
            .ok_or_else(|| format!("the harvest lacks {name}; its warnings are {:?}", self.metadata.warnings))
    }

    pub fn whole(&self, table: &Table) -> Outcome<Request> {
        Ok(Request::Table(Arc::new(self.entity(table)?.clone())))
    }

    pub fn splits(&self, request: &Request, lanes: usize) -> Outcome<Vec<Split>> {
        self.succeed(self.source.splits(request, lanes))
    }

    /// The rows of one split, whose batches must have the request's schema.
    pub fn read_split(&self, request: &Request, split: Split) -> Outcome<Vec<RecordBatch>> {
        let schema = request.select().map_err(|cause| cause.to_string())?.schema();
        let batches: Vec<RecordBatch> = self.succeed(self.source.read(request, split).try_collect())?;
        match batches.iter().find(|batch| batch.schema() != schema) {
            Some(batch) => Err(format!("a batch has the schema {}, not {schema}", batch.schema())),
            None => Ok(batches),
        }
    }

    pub fn read(&self, request: &Request) -> Outcome<RecordBatch> {
        self.source.describe(request).map_err(|cause| format!("it cannot be described: {cause}"))?;
        let splits = self.splits(request, 2)?.into_iter().map(|split| self.read_split(request, split));
        let schema = request.select().map_err(|cause| cause.to_string())?.schema();
        concat_batches(&schema, &splits.collect::<Outcome<Vec<_>>>()?.concat())
            .map_err(|cause| cause.to_string())
    }
}

pub fn project(input: Request, columns: &[&str]) -> Request {
    Request::Project { input: Arc::new(input), columns: columns.iter().map(ToString::to_string).collect() }
}

/// The values of the first column, in order.
pub fn ids<'b>(batches: impl IntoIterator<Item = &'b RecordBatch>) -> Vec<i64> {
    let wide = batches.into_iter().filter_map(|batch| cast(batch.column(0), &DataType::Int64).ok());
    let mut ids: Vec<_> = wide.flat_map(|ids| ids.as_primitive::<Int64Type>().values().to_vec()).collect();
    ids.sort_unstable();
    ids
}

/// Fails unless each of the table's rows is there once.
pub fn ensure_all(table: &Table, found: &[i64]) -> Outcome {
    ensure(found == ids([&table.rows]), || {
        format!("{} rows came for {}, or not each once", found.len(), table.values.len())
    })
}
