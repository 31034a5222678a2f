//! The names that an expression can see, and the spelling that each written name stands for.

use datafusion::sql::sqlparser::ast::Ident;

use super::{exactly, pick};
use crate::{Result, TableName};

/// One item of a `FROM`.
#[derive(Clone, Debug, Default)]
pub struct Relation {
    /// What the engine knows it by: an alias, or a table's source, schema and name.
    pub qualifier: Vec<String>,
    pub columns: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Scope {
    pub relations: Vec<Relation>,
    /// The select's own output, which later clauses may name.
    pub aliases: Vec<String>,
}

impl Relation {
    pub fn of_table(table: &TableName, columns: Vec<String>) -> Self {
        Self { qualifier: vec![table.source.clone(), table.schema.clone(), table.name.clone()], columns }
    }
}

impl Scope {
    /// The relation that is meant by `table`, `source.table`, `schema.table` or all three.
    pub fn relation(&self, written: &[Ident]) -> Result<Option<&Relation>> {
        let Some((last, before)) = written.split_last() else { return Ok(None) };
        let same = |written: &Ident, name: &String| written.value.to_lowercase() == name.to_lowercase();
        let fits = |relation: &&Relation| match (before, relation.qualifier.as_slice()) {
            ([], [.., _]) => true,
            ([one], [source, schema, _]) => same(one, source) || same(one, schema),
            ([first, second], [source, schema, _]) => same(first, source) && same(second, schema),
            _ => false,
        };
        let found = pick(last, self.relations.iter().filter(fits), |relation| {
            relation.qualifier.last().map_or("", String::as_str)
        })?;
        // The engine reports a name that fits several.
        Ok(if let [one] = found[..] { Some(one) } else { None })
    }

    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.relations.iter().flat_map(|relation| &relation.columns)
    }
}

/// Respells a name as one of `names`, if it means one.
pub fn respell<'a>(written: &mut Ident, names: impl IntoIterator<Item = &'a String>) -> Result<bool> {
    let found = pick(written, names, |name| name.as_str())?.pop();
    Ok(found.map(|name| *written = exactly(name)).is_some())
}

/// Respells a column's name, with any qualifiers, by the innermost scope that has it. A name that none has is
/// left for the engine to refuse.
pub fn respell_column(parts: &mut Vec<Ident>, scopes: &[Scope]) -> Result<()> {
    for scope in scopes.iter().rev() {
        for split in (1..parts.len().min(4)).rev() {
            if let Some(relation) = scope.relation(&parts[..split])? {
                respell(&mut parts[split], &relation.columns)?;
                parts.splice(..split, relation.qualifier.iter().map(|part| exactly(part)));
                return Ok(());
            }
        }
    }
    // Further parts are then the fields of a struct.
    let is_alone = parts.len() == 1;
    let Some(first) = parts.first_mut() else { return Ok(()) };
    for scope in scopes.iter().rev() {
        if respell(first, scope.columns())? || (is_alone && respell(first, &scope.aliases)?) {
            break;
        }
    }
    Ok(())
}
