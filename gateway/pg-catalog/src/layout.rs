//! The tables of `tables.txt` and the views of `views.sql`.

use std::sync::LazyLock;

use postgres_types::Type;

use crate::kind::Kind;

/// It is made from the session for each query.
pub const SETTINGS: &str = "pg_settings";

pub struct Table {
    pub name: &'static str,
    pub oid: u32,
    pub columns: Vec<Column>,
}

pub struct Column {
    pub name: &'static str,
    pub kind: Kind,
    default: Option<&'static str>,
    is_indexed: bool,
}

fn column(text: &'static str) -> Option<Column> {
    let (name, rest) = text.split_once(':')?;
    let (letter, default) = rest.split_once('=').map_or((rest, None), |(letter, own)| (letter, Some(own)));
    let kind = Kind::of_letter(letter.trim_end_matches('*'));
    let default = default.or(match kind {
        Kind::Bool | Kind::Integer(_) | Kind::Float | Kind::Reg(_) => Some("0"),
        Kind::Text(Type::CHAR) => Some(""),
        _ => None,
    });
    Some(Column { name, kind, default, is_indexed: letter.ends_with('*') })
}

pub static TABLES: LazyLock<Vec<Table>> = LazyLock::new(|| {
    let table = |(text, spare): (&'static str, u32)| {
        let mut words = text.split_whitespace();
        let (name, oid) = (words.next()?, words.next()?.parse().ok()?);
        Some(Table {
            name,
            oid: if oid == 0 { spare } else { oid },
            columns: words.filter_map(column).collect(),
        })
    };
    include_str!("tables.txt").split("\n\n").zip(12_000..).filter_map(table).collect()
});

pub fn table(name: &str) -> Option<&'static Table> {
    TABLES.iter().find(|table| table.name == name)
}

pub fn view(name: &str) -> Option<&'static str> {
    include_str!("views.sql")
        .split("\n\n")
        .find_map(|text| text.strip_prefix("-- ")?.strip_prefix(name)?.strip_prefix('\n'))
}

pub fn has(name: &str) -> bool {
    name == SETTINGS || table(name).is_some() || view(name).is_some()
}

impl Table {
    pub fn definition(&self) -> String {
        let columns = self.columns.iter().map(|Column { name, kind, default, .. }| {
            let affinity = match kind {
                Kind::Bool | Kind::Integer(_) | Kind::Reg(_) => "INTEGER",
                Kind::Float => "REAL",
                _ => "TEXT",
            };
            format!("`{name}` {affinity} DEFAULT {}", default.map_or("NULL".into(), |own| format!("'{own}'")))
        });
        let indexes = self.columns.iter().filter(|column| column.is_indexed);
        let indexes = indexes.map(|own| format!("CREATE INDEX {0}_{1} ON {0} (`{1}`);", self.name, own.name));
        format!(
            "CREATE TABLE {} ({});{}",
            self.name,
            Vec::from_iter(columns).join(", "),
            String::from_iter(indexes)
        )
    }
}
