//! The harvest: one round trip to `pg_catalog`, however many tables there are, and one for each hundred views.

use std::collections::{HashMap, HashSet};

use arrow::datatypes::DataType;
use vlake_connector::{Error, Result, Selection};
use vlake_metamodel::{
    Derivation, Entity, EntityKind, EntityName, ForeignKey, Index, Metadata, Statistics, Variable, Warning,
};
use vlake_sql::{Flavour, Relations};

use crate::connect::{Connection, Row, Rows};
use crate::overlap::{self, Relatives};
use crate::types::{Derived, Form, Reading, Types};

/// A column's type, for `pg_attribute a` and `pg_collation l`. A collation is part of it if equality hangs on it.
pub const NATIVE_TYPE: &str = "pg_catalog.format_type(a.atttypid, a.atttypmod) \
     || CASE WHEN NOT l.collisdeterministic THEN ' COLLATE ' || quote_ident(l.collname) ELSE '' END";

const VIEWS_AT_ONCE: usize = 100;
/// Any plan is good enough for a smaller table, so its columns' statistics are not kept.
const COUNTED_ROWS: usize = 1000;
const MOST_WAITS: usize = 5;

const RELATIONS: &str = "pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace \
     AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'";

pub fn statements() -> String {
    let comment =
        "pg_catalog.pg_description d ON d.classoid = 'pg_catalog.pg_class'::regclass AND d.objoid = c.oid";
    format!(
        "BEGIN READ ONLY, ISOLATION LEVEL REPEATABLE READ;
         SET LOCAL jit = off;
         SELECT current_setting('server_encoding') <> 'UTF8', scale(0::money::numeric),
           (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database());
         SELECT c.oid, n.nspname, c.relname, c.relkind, c.relispartition, d.description, c.reltuples::int8,
           c.relpages::int8 * current_setting('block_size')::int8, has_schema_privilege(n.oid, 'USAGE'),
           nullif(pg_catalog.pg_stat_get_live_tuples(c.oid), 0)
         FROM {RELATIONS} LEFT JOIN {comment} AND d.objsubid = 0 ORDER BY 2, 3;
         SELECT c.oid, a.attnum, a.attname, a.atttypid, a.atttypmod, {NATIVE_TYPE}, a.attnotnull, d.description,
           NOT l.collisdeterministic
         FROM {RELATIONS} JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
           LEFT JOIN pg_catalog.pg_collation l ON l.oid = a.attcollation LEFT JOIN {comment} AND d.objsubid = a.attnum
         WHERE has_column_privilege(c.oid, a.attnum, 'SELECT') ORDER BY 1, 2;
         SELECT oid, true, typbasetype, typtypmod FROM pg_catalog.pg_type WHERE typtype = 'd'
         UNION ALL SELECT typarray, false, oid, 0 FROM pg_catalog.pg_type WHERE typarray <> 0;
         SELECT k.conrelid, k.contype, k.conkey, k.confrelid, k.confkey FROM pg_catalog.pg_constraint k
           LEFT JOIN pg_catalog.pg_constraint parent ON parent.oid = k.conparentid
         WHERE k.contype IN ('p', 'f') AND parent.conrelid IS DISTINCT FROM k.conrelid ORDER BY k.conrelid, k.conname;
         SELECT i.indrelid, x.relname, m.amname, (i.indkey::int2[])[0:i.indnkeyatts - 1]
         FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
           JOIN pg_catalog.pg_am m ON m.oid = x.relam AND m.amname IN ('btree', 'hash')
         WHERE i.indisvalid AND i.indpred IS NULL AND NOT i.indisprimary ORDER BY 1, 2;
         SELECT c.oid, s.attname, round(CASE WHEN s.n_distinct < 0 THEN -s.n_distinct * c.reltuples ELSE s.n_distinct END)::int8
         FROM {RELATIONS} JOIN pg_catalog.pg_stats s ON s.schemaname = n.nspname AND s.tablename = c.relname
         WHERE c.reltuples >= {COUNTED_ROWS} AND s.n_distinct <> 0 ORDER BY s.inherited;
         {};
         COMMIT",
        overlap::STATEMENTS
    )
}

/// The rows that [`statements`] gave.
pub struct Catalog {
    recoded: bool,
    database: i64,
    relations: Rows,
    /// The columns that the account may read, by relation.
    columns: HashMap<i64, Rows>,
    keys: HashMap<i64, Rows>,
    indexes: HashMap<i64, Rows>,
    distinct: HashMap<i64, Rows>,
    types: Types,
    relatives: Relatives,
    definitions: HashMap<i64, String>,
}

impl Catalog {
    pub fn new(results: Vec<Rows>) -> Result<Self> {
        let short = || Error::failed("PostgreSQL did not answer all of the harvest's statements");
        let [settings, relations, columns, types, keys, indexes, distinct, inherits, partition_keys, reads] =
            results.try_into().map_err(|_| short())?;
        let settings = settings.first().ok_or_else(short)?;
        let derived = types.iter().map(|row| {
            let (from, modifier) = (row.number(2) as u32, row.number(3) as i32);
            let derived = if row.flag(1) {
                Derived::Domain { base: from, modifier }
            } else {
                Derived::Array { item: from }
            };
            (row.number(0) as u32, derived)
        });
        Ok(Self {
            recoded: settings.flag(0),
            database: settings.number(2),
            relations,
            columns: by_relation(columns),
            keys: by_relation(keys),
            indexes: by_relation(indexes),
            distinct: by_relation(distinct),
            types: Types { derived: derived.collect(), money_scale: settings.number(1) as u32 },
            relatives: Relatives::new(&inherits, &partition_keys, &reads),
            definitions: HashMap::new(),
        })
    }

    /// Printing a view locks its tables, so a few are printed at a time, and none waits long. A view that is not
    /// printed is not traced to its columns.
    pub async fn read_definitions(&mut self, connection: &Connection) -> Result<()> {
        let views = self.relations.iter().filter(|row| matches!(row.text(3), "v" | "m"));
        let views: Vec<_> =
            views.map(|row| row.number(0)).filter(|oid| self.columns.contains_key(oid)).collect();
        self.definitions = views.iter().map(|oid| (*oid, String::new())).collect();
        let mut failures = 0;
        for some in views.chunks(VIEWS_AT_ONCE) {
            let oids: Vec<_> = some.iter().map(ToString::to_string).collect();
            let sql = format!(
                "BEGIN READ ONLY; SET LOCAL lock_timeout = '1s'; SET LOCAL search_path = pg_catalog;
                 SET LOCAL standard_conforming_strings = on;
                 SELECT oid, pg_get_viewdef(oid) FROM pg_class WHERE oid IN ({}); COMMIT",
                oids.join(", ")
            );
            match connection.results(&sql).await {
                Ok(results) => {
                    self.definitions
                        .extend(results.iter().flatten().map(|row| (row.number(0), row.text(1).into())));
                }
                Err(_) => {
                    connection.results("ROLLBACK").await?;
                    failures += 1;
                }
            }
            if failures == MOST_WAITS {
                break;
            }
        }
        Ok(())
    }

    fn trace(&self, entities: &mut [Entity], names: &HashMap<i64, EntityName>) {
        let columns = self.columns.iter().filter_map(|(oid, columns)| {
            Some((names.get(oid)?.clone(), columns.iter().map(|column| column.text(2).into()).collect()))
        });
        let definitions = self.definitions.iter().map(|(oid, sql)| (names[oid].clone(), sql.clone()));
        Relations::new(Flavour::Postgres, columns.collect(), definitions).trace_all(entities);

        let in_family = names.iter().filter(|(oid, _)| self.relatives.has_family(**oid));
        let oids: HashMap<_, _> = in_family.map(|(oid, name)| (name, *oid)).collect();
        for entity in entities {
            let own = oids
                .contains_key(&entity.name)
                .then(|| Derivation::same_columns(entity, [entity.name.clone()]));
            let families = own
                .iter()
                .chain(&entity.derivations)
                .filter_map(|read| Some(self.relatives.family(*oids.get(read.bases.first()?)?, read, names)));
            let families: Vec<_> = families.flatten().collect();
            entity.derivations.extend(families);
        }
    }

    pub fn to_metadata(&self, selection: &Selection) -> Metadata {
        let names: HashMap<_, _> = self
            .relations
            .iter()
            .map(|row| (row.number(0), EntityName::new(row.text(1), row.text(2))))
            .collect();
        let wanted = self.relations.iter().filter(|row| selection.wants(&names[&row.number(0)]));
        let (readable, closed): (Vec<_>, Vec<_>) =
            wanted.partition(|row| row.flag(8) && self.columns.contains_key(&row.number(0)));
        let harvested: HashSet<_> = readable.iter().map(|row| row.number(0)).collect();

        let entity = |row: &Row| {
            let oid = row.number(0);
            let mut entity = Entity::new(names[&oid].clone(), kind(row));
            entity.comment = row.optional(5).map(Into::into);
            entity.native_id = Some(format!("{}/{oid}", self.database));
            entity.overlap = self.relatives.overlap(oid, &names);
            if entity.kind != EntityKind::View {
                // A table that was never analyzed has -1 rows, but its writes have been counted.
                let rows = u64::try_from(row.number(6)).ok();
                let counts = self.distinct.get(&oid).into_iter().flatten();
                entity.statistics = Statistics {
                    rows: rows.or(row.text(9).parse().ok()),
                    bytes: rows.and(u64::try_from(row.number(7)).ok()),
                    distinct: counts
                        .map(|count| (count.text(1).into(), count.number(2).unsigned_abs()))
                        .collect(),
                };
            }
            let indexes = self.indexes.get(&oid).into_iter().flatten().filter_map(|index| {
                let columns = self.key_columns(oid, index.text(3))?;
                Some(Index { name: index.text(1).into(), columns, kind: index.text(2).into() })
            });
            entity.access.indexes = indexes.collect();
            entity.variables = self.columns[&oid]
                .iter()
                .map(|column| self.variable(&entity.name, column, selection))
                .collect();
            for key in self.keys.get(&oid).into_iter().flatten() {
                let Some(own) = self.key_columns(oid, key.text(2)) else { continue };
                let target = key.number(3);
                if key.text(1) == "p" {
                    entity.primary_key = own;
                } else if let Some(theirs) =
                    self.key_columns(target, key.text(4)).filter(|_| harvested.contains(&target))
                {
                    let pairs = own.into_iter().zip(theirs).collect();
                    entity.foreign_keys.push(ForeignKey { references: names[&target].clone(), pairs });
                }
            }
            entity
        };
        let warning = |row: &Row| Warning {
            entity: names[&row.number(0)].clone(),
            message: "left out, since the source's account may read none of its columns".into(),
        };
        let mut entities: Vec<_> = readable.into_iter().map(entity).collect();
        self.trace(&mut entities, &names);
        Metadata {
            default_schema: Some("public".into()),
            entities,
            warnings: closed.into_iter().map(warning).collect(),
        }
    }

    fn variable(&self, entity: &EntityName, column: &Row, selection: &Selection) -> Variable {
        let (mut data_type, mut form) = self.types.map(column.number(3) as u32, column.number(4) as i32);
        if data_type != DataType::Utf8 && selection.reads_as_text(entity, column.text(2)) {
            (data_type, form) = (DataType::Utf8, Form::AsText);
        }
        let text = data_type == DataType::Utf8;
        Variable {
            nullable: !column.flag(6),
            comment: column.optional(7).map(Into::into),
            reading: Reading { form, loose: text && column.flag(8), recoded: text && self.recoded }.note(),
            ..Variable::new(column.text(2), data_type, column.text(5))
        }
    }

    /// The names for column numbers like `{2,1}`, if all of them may be read.
    fn key_columns(&self, relation: i64, numbers: &str) -> Option<Vec<String>> {
        let columns = self.columns.get(&relation)?;
        let name = |number| {
            columns.iter().find(|column| column.text(1) == number).map(|column| column.text(2).into())
        };
        numbers.trim_matches(['{', '}']).split(',').map(name).collect()
    }
}

fn kind(relation: &Row) -> EntityKind {
    match relation.text(3) {
        "v" => EntityKind::View,
        "m" => EntityKind::MaterializedView,
        "p" => EntityKind::PartitionedTable,
        _ if relation.flag(4) => EntityKind::Partition,
        _ => EntityKind::Table,
    }
}

fn by_relation(rows: Rows) -> HashMap<i64, Rows> {
    let mut groups: HashMap<i64, Rows> = HashMap::new();
    for row in rows {
        groups.entry(row.number(0)).or_default().push(row);
    }
    groups
}
