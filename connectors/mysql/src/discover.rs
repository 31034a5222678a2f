//! The harvest: six statements on `information_schema`, however many tables there are.

use std::collections::{HashMap, HashSet};

use arrow::datatypes::DataType;
use vlake_connector::{Result, Selection};
use vlake_metamodel::{
    Entity, EntityKind, EntityName, ForeignKey, Index, Metadata, Overlap, Statistics, Variable, Warning,
};
use vlake_sql::{Flavour, Relations};

use crate::connect::{Connection, Row};
use crate::overlap;
use crate::types::{self, AS_TEXT, Native};

type ByTable = HashMap<EntityName, Vec<Row>>;

pub struct Catalog {
    database: Option<String>,
    tables: Vec<Row>,
    /// The columns that the account may read.
    columns: ByTable,
    keys: ByTable,
    indexes: ByTable,
    views: HashMap<EntityName, String>,
}

impl Catalog {
    /// Reads the connection's own database, or else all that the account can see.
    pub async fn read(connection: &mut Connection, one_database: bool) -> Result<Self> {
        let database = connection
            .rows("SELECT DATABASE()")
            .await?
            .first()
            .and_then(|row| row.optional(0).map(Into::into));
        let scope = match one_database {
            true => "= DATABASE()",
            false => "NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')",
        };
        let select = |view, columns| {
            format!(
                "SELECT TABLE_SCHEMA, TABLE_NAME, {columns} FROM information_schema.{view} WHERE TABLE_SCHEMA {scope}"
            )
        };
        let mut tables = connection
            .rows(&select(
                "TABLES",
                "TABLE_TYPE, TABLE_COMMENT, TABLE_ROWS, DATA_LENGTH, CREATE_OPTIONS, ENGINE",
            ))
            .await?;
        tables.sort_by_cached_key(name);
        let columns = "ORDINAL_POSITION, COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, NUMERIC_PRECISION, NUMERIC_SCALE, \
                       CHARACTER_SET_NAME, IS_NULLABLE, COLUMN_COMMENT, PRIVILEGES";
        let mut columns = connection.rows(&select("COLUMNS", columns)).await?;
        columns.retain(|column| column.text(11).contains("select"));
        let keys = "ORDINAL_POSITION, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, \
                    REFERENCED_COLUMN_NAME";
        let keys = connection.rows(&select("KEY_COLUMN_USAGE", keys)).await?;
        let indexes = "SEQ_IN_INDEX, INDEX_NAME, COLUMN_NAME, INDEX_TYPE, CARDINALITY";
        let indexes = by_table(connection.rows(&select("STATISTICS", indexes)).await?);
        let views = connection.rows(&select("VIEWS", "VIEW_DEFINITION")).await?;
        let views = views.iter().map(|view| (name(view), view.text(2).into())).collect();
        Ok(Self { database, tables, columns: by_table(columns), keys: by_table(keys), indexes, views })
    }

    pub fn to_metadata(&self, selection: &Selection) -> Metadata {
        let mut metadata = Metadata { default_schema: self.database.clone(), ..Metadata::default() };
        let known: HashSet<_> = self.tables.iter().map(name).collect();
        for table in
            self.tables.iter().filter(|table| table.text(2) != "SEQUENCE" && selection.wants(&name(table)))
        {
            let view = table.text(2) == "VIEW";
            // The comment of a view is the word VIEW, and that of anything broken says how it is.
            let broken =
                if view { !matches!(table.text(3), "VIEW" | "") } else { table.optional(7).is_none() };
            match self.columns.get(&name(table)).filter(|_| !broken) {
                Some(columns) => metadata.entities.push(self.entity(table, columns, selection, &known)),
                None => {
                    let cause = if broken {
                        table.text(3)
                    } else {
                        "the source's account may read none of its columns"
                    };
                    metadata
                        .warnings
                        .push(Warning { entity: name(table), message: format!("left out: {cause}") });
                }
            }
        }
        let columns = self.columns.iter().map(|(table, columns)| {
            (table.clone(), columns.iter().map(|column| column.text(3).into()).collect())
        });
        Relations::new(Flavour::MySql, columns.collect(), self.views.clone())
            .trace_all(&mut metadata.entities);
        metadata
    }

    fn entity(
        &self,
        table: &Row,
        columns: &[Row],
        selection: &Selection,
        known: &HashSet<EntityName>,
    ) -> Entity {
        let mut entity = Entity::new(name(table), EntityKind::Table);
        entity.variables = columns.iter().map(|column| variable(column, selection)).collect();
        if table.text(2) == "VIEW" {
            entity.kind = EntityKind::View;
            entity.overlap = overlap::of_view(&entity.name, &self.views, known);
            return entity;
        }
        if table.text(6).contains("partitioned") {
            entity.kind = EntityKind::PartitionedTable;
        }
        if table.text(7).eq_ignore_ascii_case("MRG_MyISAM") {
            entity.overlap = Overlap::Untraced;
        }
        entity.comment = comment(table.text(3));
        entity.statistics =
            Statistics { rows: table.number(4), bytes: table.number(5), ..Statistics::default() };
        self.add_indexes(&mut entity);

        let mut parts: Vec<_> = self.keys.get(&entity.name).into_iter().flatten().collect();
        parts.sort_by_key(|part| (part.text(3), part.optional(6).is_some()));
        for key in parts.chunk_by(|a, b| a.text(3) == b.text(3) && a.text(6) == b.text(6)) {
            let Some(own) = self.readable(&entity.name, key, 4) else { continue };
            let references = EntityName::new(key[0].text(5), key[0].text(6));
            if key[0].text(3) == "PRIMARY" {
                entity.primary_key = own;
            } else if let Some(theirs) =
                self.readable(&references, key, 7).filter(|_| selection.wants(&references))
            {
                entity
                    .foreign_keys
                    .push(ForeignKey { references, pairs: own.into_iter().zip(theirs).collect() });
            }
        }
        entity
    }

    fn add_indexes(&self, entity: &mut Entity) {
        let mut parts: Vec<_> = self.indexes.get(&entity.name).into_iter().flatten().collect();
        parts.retain(|part| part.text(3) != "PRIMARY" && matches!(part.text(5), "BTREE" | "HASH"));
        parts.sort_by_key(|part| part.text(3));
        for index in parts.chunk_by(|a, b| a.text(3) == b.text(3)) {
            let Some(columns) = self.readable(&entity.name, index, 4) else { continue };
            let count = index[0].number::<u64>(6).filter(|count| *count > 0);
            entity.statistics.distinct.extend(count.map(|count| (columns[0].clone(), count)));
            let (name, kind) = (index[0].text(3).into(), index[0].text(5).to_lowercase());
            entity.access.indexes.push(Index { name, columns, kind });
        }
    }

    /// The columns that a key names in the place `at`, as their table spells them, if all of them may be read.
    fn readable(&self, table: &EntityName, key: &[&Row], at: usize) -> Option<Vec<String>> {
        let columns = self.columns.get(table)?;
        let spelled = |part: &&Row| {
            columns.iter().map(|column| column.text(3)).find(|own| own.eq_ignore_ascii_case(part.text(at)))
        };
        key.iter().map(|part| spelled(part).map(Into::into)).collect()
    }
}

fn variable(column: &Row, selection: &Selection) -> Variable {
    let (mut data_type, mut reading) = types::map(&Native {
        name: column.text(4),
        full: column.text(5),
        precision: column.number(6).unwrap_or(0),
        scale: column.number(7).unwrap_or(0),
        charset: column.text(8),
    });
    if data_type != DataType::Utf8 && selection.reads_as_text(&name(column), column.text(3)) {
        (data_type, reading) = (DataType::Utf8, AS_TEXT);
    }
    Variable {
        nullable: column.text(9) == "YES",
        comment: comment(column.text(10)),
        reading: reading.into(),
        ..Variable::new(column.text(3), data_type, column.text(5))
    }
}

fn name(row: &Row) -> EntityName {
    EntityName::new(row.text(0), row.text(1))
}

fn comment(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}

/// Groups rows whose third value is their position.
fn by_table(mut rows: Vec<Row>) -> ByTable {
    rows.sort_by_cached_key(|row| row.number::<u32>(2));
    let mut groups = ByTable::new();
    for row in rows {
        groups.entry(name(&row)).or_default().push(row);
    }
    groups
}
