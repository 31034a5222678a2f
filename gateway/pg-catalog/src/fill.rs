//! The rows of the catalogs.

use postgres_types::{Kind as TypeKind, Type};
use rusqlite::{Connection, Params, params};
use vlake_metamodel::{Entity, EntityKind};

use crate::layout::TABLES;
use crate::model::{Model, PG_CATALOG};
use crate::{Column, Result, types};

const HEAP: u32 = 2;
const BTREE: u32 = 403;

struct Filler<'a> {
    db: &'a Connection,
    model: &'a Model,
}

pub fn fill(db: &Connection, model: &Model) -> Result<()> {
    db.execute_batch(&format!(
        "BEGIN; {}",
        String::from_iter(TABLES.iter().map(|table| table.definition()))
    ))?;
    let filler = Filler { db, model };
    filler.surroundings()?;
    types::all().iter().try_for_each(|own| filler.r#type(own))?;
    model.tables.iter().try_for_each(|(oid, table)| filler.table(*oid, table))?;
    filler.keys()?;
    Ok(db.execute_batch(
        "UPDATE pg_class SET relhasindex = oid IN (SELECT indrelid FROM pg_index),
           relhastriggers = oid IN (SELECT conrelid FROM pg_constraint WHERE confrelid <> 0 UNION SELECT confrelid FROM pg_constraint);
         COMMIT; ANALYZE",
    )?)
}

/// As a JSON array.
fn numbers(table: &Entity, columns: &[String]) -> String {
    let number =
        |name: &String| table.variables.iter().position(|own| own.name == *name).map_or(0, |at| at + 1);
    format!("{:?}", Vec::from_iter(columns.iter().map(number)))
}

impl Filler<'_> {
    /// `into` is a table with the columns that are given.
    fn insert(&self, into: &str, values: impl Params) -> Result<()> {
        let marks = vec!["?"; into.split(',').count()].join(", ");
        self.db.prepare_cached(&format!("INSERT INTO {into} VALUES ({marks})"))?.execute(values)?;
        Ok(())
    }

    fn surroundings(&self) -> Result<()> {
        let Model { user, databases, schemas, .. } = self.model;
        self.insert("pg_roles (oid, rolname)", (10, user))?;
        self.insert("pg_tablespace (oid, spcname)", (1663, "pg_default"))?;
        self.insert("pg_am (oid, amname, amtype)", (HEAP, "heap", "t"))?;
        self.insert("pg_am (oid, amname, amtype)", (BTREE, "btree", "i"))?;
        types::PROCS.iter().try_for_each(|own| self.insert("pg_proc (oid, proname)", own))?;
        databases
            .iter()
            .try_for_each(|(oid, name)| self.insert("pg_database (oid, datname)", (oid, name)))?;
        schemas.iter().try_for_each(|own| self.insert("pg_namespace (nspname, oid)", own))?;
        for table in TABLES.iter() {
            let class = (table.oid, table.name, PG_CATALOG, "r", table.columns.len() as u32);
            self.insert("pg_class (oid, relname, relnamespace, relkind, relnatts)", class)?;
            for (own, number) in table.columns.iter().zip(1..) {
                let column = Column { name: own.name.into(), r#type: own.kind.pg_type(), modifier: -1 };
                self.attribute(table.oid, number, &column, false)?;
            }
        }
        Ok(())
    }

    fn r#type(&self, own: &Type) -> Result<()> {
        let (item, is_pseudo) = (types::item_of(own), *own.kind() == TypeKind::Pseudo);
        let category = match *own {
            _ if item.is_some() => "A",
            _ if is_pseudo => "P",
            Type::BOOL => "B",
            Type::INT2
            | Type::INT4
            | Type::INT8
            | Type::OID
            | Type::FLOAT4
            | Type::FLOAT8
            | Type::NUMERIC => "N",
            Type::TEXT | Type::NAME | Type::VARCHAR | Type::BPCHAR => "S",
            Type::DATE | Type::TIME | Type::TIMETZ | Type::TIMESTAMP | Type::TIMESTAMPTZ => "D",
            Type::INTERVAL => "T",
            _ => "U",
        };
        let (input, [receive, send]) =
            (item.map_or(0, |_| types::ARRAY_IN), types::procs(own).map(|(oid, _)| oid));
        let (kind, array) =
            (if is_pseudo { "p" } else { "b" }, types::array_of(own).map_or(0, |array| array.oid()));
        self.insert(
            "pg_type (oid, typname, typlen, typtype, typcategory, typelem, typarray, typinput, typreceive, typsend)",
            (
                own.oid(),
                own.name(),
                types::length(own),
                kind,
                category,
                item.map_or(0, Type::oid),
                array,
                input,
                receive,
                send,
            ),
        )
    }

    fn attribute(&self, class: u32, number: u32, column: &Column, is_required: bool) -> Result<()> {
        let (storage, dimensions) =
            (if column.length() < 0 { "x" } else { "p" }, types::item_of(&column.r#type).is_some());
        self.insert(
            "pg_attribute (attrelid, attnum, attname, atttypid, atttypmod, attlen, attnotnull, attstorage, attndims)",
            (class, number, &column.name, column.r#type.oid(), column.modifier, column.length(), is_required, storage, dimensions),
        )
    }

    fn describe(&self, class: u32, number: u32, text: Option<&String>) -> Result<()> {
        text.map_or(Ok(()), |text| {
            self.insert("pg_description (objoid, objsubid, description)", (class, number, text))
        })
    }

    fn table(&self, oid: u32, table: &Entity) -> Result<()> {
        let (kind, method) = match table.kind {
            EntityKind::View => ("v", 0),
            EntityKind::MaterializedView => ("m", HEAP),
            _ => ("r", HEAP),
        };
        let (schema, rows) =
            (self.model.schemas[&table.name.schema], table.statistics.rows.map_or(-1.0, |rows| rows as f64));
        self.insert(
            "pg_class (oid, relname, relnamespace, relkind, relam, relnatts, reltuples)",
            (oid, &table.name.name, schema, kind, method, table.variables.len() as u32, rows),
        )?;
        self.describe(oid, 0, table.comment.as_ref())?;
        for (variable, number) in table.variables.iter().zip(1..) {
            self.attribute(
                oid,
                number,
                &Column::of(&variable.name, &variable.data_type),
                !variable.nullable,
            )?;
            self.describe(oid, number, variable.comment.as_ref())?;
        }
        Ok(())
    }

    fn keys(&self) -> Result<()> {
        let Model { tables, schemas, indexes, constraints, .. } = self.model;
        for index in indexes.values() {
            let ((class, table), count) = (&tables[index.table], index.columns.len() as u32);
            self.insert(
                "pg_class (oid, relname, relnamespace, relkind, relam, relnatts)",
                (index.oid, &index.name, schemas[&table.name.schema], "i", BTREE, count),
            )?;
            let (key, zeros) = (numbers(table, &index.columns), format!("{:?}", vec![0; count as usize]));
            self.insert(
                "pg_index (indexrelid, indrelid, indnatts, indnkeyatts, indisunique, indisprimary, indkey, indcollation, indclass, indoption)",
                params![index.oid, class, count, count, index.is_primary, index.is_primary, key, zeros, zeros, zeros],
            )?;
            for (variable, number) in index.columns.iter().filter_map(|name| table.variable(name)).zip(1..) {
                self.attribute(index.oid, number, &Column::of(&variable.name, &variable.data_type), false)?;
            }
        }
        for (oid, own) in constraints {
            let (class, table) = &tables[own.table];
            let other = own
                .references
                .as_ref()
                .map(|(at, columns)| (tables[*at].0, numbers(&tables[*at].1, columns)));
            let [kind, action, matching] = if other.is_some() { ["f", "a", "s"] } else { ["p", " ", " "] };
            let (schema, key, (other, their_key)) =
                (schemas[&table.name.schema], numbers(table, &own.columns), other.unzip());
            self.insert(
                "pg_constraint (oid, conname, connamespace, contype, conrelid, conindid, conkey, confrelid, confkey, confupdtype, confdeltype, confmatchtype)",
                params![oid, own.name, schema, kind, class, own.index, key, other.unwrap_or(0), their_key, action, action, matching],
            )?;
        }
        Ok(())
    }
}
