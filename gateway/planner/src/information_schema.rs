//! `information_schema`, made on demand from the caller's view.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use vlake_metamodel::EntityKind;

use crate::{CatalogView, Error, Result, TableInfo, TableName};

pub const INFORMATION_SCHEMA: &str = "information_schema";
/// The source in the name of the `information_schema` that covers all sources.
pub const SYSTEM: &str = "system";

type Row = Vec<Option<String>>;

/// Each table's columns. The first are always the source and the schema, and then the table where there is one.
const TABLES: [(&str, &[&str]); 3] = [
    ("schemata", &["catalog_name", "schema_name"]),
    ("tables", &["table_catalog", "table_schema", "table_name", "table_type", "comment"]),
    (
        "columns",
        &[
            "table_catalog",
            "table_schema",
            "table_name",
            "column_name",
            "ordinal_position",
            "is_nullable",
            "data_type",
            "native_type",
            "comment",
        ],
    ),
];

pub fn table(name: &TableName, view: Arc<dyn CatalogView>) -> Result<Arc<dyn TableProvider>> {
    let (_, columns) = TABLES.iter().find(|(own, _)| *own == name.name).ok_or_else(|| {
        Error::NotFound(format!(
            "information_schema has no table {}; it has schemata, tables and columns",
            name.name
        ))
    })?;
    let field = |name: &&str| {
        Field::new(*name, if *name == "ordinal_position" { DataType::Int64 } else { DataType::Utf8 }, true)
    };
    Ok(Arc::new(Listing {
        name: name.clone(),
        schema: Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>())),
        view,
    }))
}

#[derive(Clone)]
struct Listing {
    name: TableName,
    schema: SchemaRef,
    view: Arc<dyn CatalogView>,
}

impl Listing {
    /// The rows, or at least those with the `wanted` source, schema and table.
    fn rows(&self, wanted: &[Option<String>]) -> Result<Vec<Row>> {
        let fits = |at: usize, value: &String| {
            wanted.get(at).and_then(Option::as_ref).is_none_or(|wanted| wanted == value)
        };
        let in_scope =
            |source: &String| self.name.source == SYSTEM || self.name.source.eq_ignore_ascii_case(source);
        let mut tables = Vec::new();
        for source in self.view.sources().iter().filter(|source| in_scope(source) && fits(0, source)) {
            tables.extend(match wanted.get(2) {
                Some(Some(name)) => self.view.named(source, name)?,
                _ => self.view.tables(source)?,
            });
        }
        tables.retain(|table| table.kind.has_rows() && fits(1, &table.name.schema));
        let names = |TableName { source, schema, name }: &TableName| {
            [source, schema, name].map(|part| Some(part.clone())).to_vec()
        };
        let mut rows = Vec::new();
        match self.name.name.as_str() {
            "schemata" => rows
                .extend(tables.iter().map(|table| names(&table.name)[..2].to_vec()).collect::<BTreeSet<_>>()),
            "tables" => {
                rows.extend(tables.iter().map(|table| {
                    [names(&table.name), vec![Some(table_type(table).into()), table.comment.clone()]].concat()
                }));
            }
            _ => {
                for table in &tables {
                    for (column, position) in self.view.columns(&table.name)?.into_iter().zip(1_u32..) {
                        let nullable = if column.nullable { "YES" } else { "NO" };
                        let own = [
                            column.name,
                            position.to_string(),
                            nullable.into(),
                            column.type_name,
                            column.native_type,
                        ];
                        rows.push(
                            names(&table.name)
                                .into_iter()
                                .chain(own.map(Some))
                                .chain([column.comment])
                                .collect(),
                        );
                    }
                }
            }
        }
        Ok(rows)
    }
}

fn table_type(table: &TableInfo) -> &'static str {
    match table.kind {
        EntityKind::View => "VIEW",
        EntityKind::MaterializedView => "MATERIALIZED VIEW",
        _ => "BASE TABLE",
    }
}

/// The text that a filter says a column equals.
fn equated(filter: &Expr, column: &str) -> Option<String> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = filter else { return None };
    (left.try_as_col()?.name == column).then(|| right.as_literal()?.try_as_str()?.map(Into::into))?
}

impl fmt::Debug for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name)
    }
}

#[async_trait]
impl TableProvider for Listing {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::common::Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        _state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> datafusion::common::Result<Arc<dyn ExecutionPlan>> {
        let fields = self.schema.fields();
        let wanted: Vec<_> = fields
            .iter()
            .take(3)
            .map(|field| filters.iter().find_map(|filter| equated(filter, field.name())))
            .collect();
        let rows = self.rows(&wanted)?;
        let column = |at: usize| {
            cast(&rows.iter().map(|row| row[at].as_deref()).collect::<StringArray>(), fields[at].data_type())
        };
        let columns = (0..fields.len()).map(column).collect::<Result<Vec<ArrayRef>, _>>()?;
        let batch = RecordBatch::try_new(self.schema.clone(), columns)?;
        Ok(MemorySourceConfig::try_new_exec(&[vec![batch]], self.schema.clone(), projection.cloned())?)
    }
}
