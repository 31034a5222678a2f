//! A database's tables as PostgreSQL's objects, each with a number that follows from its name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use sqlparser::keywords::{RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_TABLE_ALIAS};
use vlake_metamodel::{Entity, EntityName};

use crate::layout::TABLES;

pub const PG_CATALOG: u32 = 11;
/// Words that cannot be bare names, beside those that cannot be bare aliases.
const RESERVED: &str = "all and any array as asc both case cast check collate column constraint create current_date
    current_time current_timestamp current_user default desc distinct do else false foreign grant in is like not null
    only or primary references session_user some table then to true unique user when";
const FIRST_OWN: u32 = 16_384;

/// What one caller may see in one database.
pub struct Database {
    pub user: String,
    /// All that they may connect to.
    pub databases: Vec<String>,
    /// Those to show even if they have no table.
    pub schemas: Vec<String>,
    pub search_path: Vec<String>,
    pub tables: Vec<Entity>,
}

pub struct Index {
    pub oid: u32,
    pub name: String,
    /// Its table's place in the model.
    pub table: usize,
    pub columns: Vec<String>,
    pub is_primary: bool,
}

pub struct Constraint {
    pub name: String,
    pub table: usize,
    pub columns: Vec<String>,
    /// That of the primary key, or of the columns that are referred to.
    pub index: u32,
    pub references: Option<(usize, Vec<String>)>,
}

#[derive(Default)]
pub struct Model {
    pub user: String,
    pub databases: Vec<(u32, String)>,
    pub schemas: BTreeMap<String, u32>,
    /// The schemas that a bare name is looked for in.
    pub path: Vec<String>,
    pub tables: Vec<(u32, Entity)>,
    pub indexes: BTreeMap<u32, Index>,
    pub constraints: BTreeMap<u32, Constraint>,
    /// Of tables, indexes and the catalogs' own tables.
    pub names: HashMap<u32, EntityName>,
    pub numbers: HashMap<EntityName, u32>,
    pub places: HashMap<u32, usize>,
    taken: HashSet<u32>,
}

pub fn quote_ident(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
    let mut reserved = RESERVED_FOR_TABLE_ALIAS.iter().chain(RESERVED_FOR_COLUMN_ALIAS);
    let is_reserved = RESERVED.split_whitespace().any(|word| word == name)
        || reserved.any(|word| word.to_string().eq_ignore_ascii_case(name));
    match is_plain && !is_reserved {
        true => name.into(),
        false => format!("\"{}\"", name.replace('"', "\"\"")),
    }
}

impl Model {
    pub fn new(Database { user, databases, schemas, search_path, tables }: Database) -> Self {
        let mut model = Self { user, ..Self::default() };
        model.schemas.extend([("pg_catalog".into(), PG_CATALOG), ("information_schema".into(), 13_000)]);
        model.path = ["pg_catalog".into()].into_iter().chain(search_path).collect();
        TABLES.iter().for_each(|table| model.name(table.oid, EntityName::new("pg_catalog", table.name)));
        model.databases =
            databases.into_iter().map(|name| (model.number(("database", &name)), name)).collect();
        for schema in schemas.iter().chain(tables.iter().map(|table| &table.name.schema)) {
            if !model.schemas.contains_key(schema) {
                let oid = model.number(("schema", schema));
                model.schemas.insert(schema.clone(), oid);
            }
        }
        for table in tables {
            if !model.numbers.contains_key(&table.name) {
                let oid = model.number(&table.name);
                model.name(oid, table.name.clone());
                model.places.insert(oid, model.tables.len());
                model.tables.push((oid, table));
            }
        }
        model.add_keys();
        model
    }

    /// Below 2³¹, since some drivers read it as a signed number.
    fn number(&mut self, name: impl Hash) -> u32 {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let mut oid = FIRST_OWN + (hasher.finish() % 2_000_000_000) as u32;
        while !self.taken.insert(oid) {
            oid += 1;
        }
        oid
    }

    fn name(&mut self, oid: u32, name: EntityName) {
        self.numbers.entry(name.clone()).or_insert(oid);
        self.names.insert(oid, name);
    }

    /// Sources' own names for keys are not harvested, so these are the ones that PostgreSQL would give.
    fn add_keys(&mut self) {
        let (tables, mut by_columns) = (std::mem::take(&mut self.tables), HashMap::new());
        let mut index = |model: &mut Self, table: usize, name: String, columns: &[String]| {
            let mut sorted = columns.to_vec();
            sorted.sort();
            *by_columns.entry((table, sorted)).or_insert_with(|| {
                let entity = &tables[table].1;
                let (oid, is_primary) = (model.number((&entity.name, &name)), columns == entity.primary_key);
                model.name(oid, EntityName::new(&entity.name.schema, &name));
                model.indexes.insert(oid, Index { oid, name, table, columns: columns.into(), is_primary });
                oid
            })
        };
        let mut constraints = Vec::new();
        for (table, (_, entity)) in tables.iter().enumerate() {
            if !entity.primary_key.is_empty() {
                let (name, columns) = (format!("{}_pkey", entity.name.name), entity.primary_key.clone());
                let index = index(self, table, name.clone(), &columns);
                constraints.push(Constraint { name, table, columns, index, references: None });
            }
            let is_plain = |columns: &[String]| columns.iter().all(|name| entity.variable(name).is_some());
            for own in
                entity.access.indexes.iter().filter(|own| !own.columns.is_empty() && is_plain(&own.columns))
            {
                index(self, table, own.name.clone(), &own.columns);
            }
        }
        for (table, (_, entity)) in tables.iter().enumerate() {
            let mut names = HashSet::new();
            for key in &entity.foreign_keys {
                let Some(&other) = self.numbers.get(&key.references).and_then(|oid| self.places.get(oid))
                else {
                    continue;
                };
                let (columns, theirs): (Vec<_>, Vec<_>) = key.pairs.iter().cloned().unzip();
                let index =
                    index(self, other, format!("{}_{}_key", key.references.name, theirs.join("_")), &theirs);
                let mut name = format!("{}_{}_fkey", entity.name.name, columns.join("_"));
                while !names.insert(name.clone()) {
                    name.push('1');
                }
                constraints.push(Constraint {
                    name,
                    table,
                    columns,
                    index,
                    references: Some((other, theirs)),
                });
            }
        }
        for constraint in constraints {
            let oid = self.number(("constraint", &tables[constraint.table].1.name, &constraint.name));
            self.constraints.insert(oid, constraint);
        }
        self.tables = tables;
    }

    /// What a bare name means.
    pub fn on_path(&self, name: &str) -> Option<u32> {
        self.path.iter().find_map(|schema| self.numbers.get(&EntityName::new(schema, name)).copied())
    }

    pub fn is_visible(&self, oid: u32) -> Option<bool> {
        let name = self.names.get(&oid)?;
        Some(self.on_path(&name.name).and_then(|found| self.names.get(&found)) == Some(name))
    }

    /// With its schema, unless it is found without.
    pub fn title(&self, oid: u32) -> Option<String> {
        let EntityName { schema, name } = self.names.get(&oid)?;
        let schema = if self.is_visible(oid)? { String::new() } else { quote_ident(schema) + "." };
        Some(schema + &quote_ident(name))
    }
}
