//! The names that an expression can see, and the spelling that each written name stands for.

use std::ops::Range;

use datafusion::sql::sqlparser::ast::{Expr, Ident, SelectItem};

use super::{coalesce, exactly, pick};
use crate::{Result, TableName};

/// One item of a `FROM`.
#[derive(Clone, Debug, Default)]
pub struct Relation {
    /// What the engine knows it by: an alias, or a table's source, schema and name.
    pub qualifier: Vec<String>,
    pub columns: Vec<String>,
    /// Those that a join has made one with another relation's.
    pub merged_away: Vec<String>,
}

/// The one column that `USING` makes of two.
#[derive(Debug)]
pub struct Merged {
    pub name: String,
    /// The qualified columns of which it is the first that is not NULL.
    pub columns: Vec<Vec<Ident>>,
    /// The place of its join's first relation.
    pub before: usize,
}

impl Merged {
    pub fn value(&self) -> Result<Expr> {
        match self.columns.as_slice() {
            [only] => Ok(Expr::CompoundIdentifier(only.clone())),
            several => coalesce(several.iter().cloned().map(Expr::CompoundIdentifier)),
        }
    }

    pub fn item(&self) -> Result<SelectItem> {
        Ok(match self.columns.as_slice() {
            [only] if only.last().is_some_and(|name| name.value == self.name) => {
                SelectItem::UnnamedExpr(self.value()?)
            }
            _ => SelectItem::ExprWithAlias { expr: self.value()?, alias: exactly(&self.name) },
        })
    }
}

#[derive(Debug, Default)]
pub struct Scope {
    pub relations: Vec<Relation>,
    pub merged: Vec<Merged>,
    /// The select's own output, which later clauses may name.
    pub aliases: Vec<String>,
}

impl Relation {
    pub fn of_table(table: &TableName, columns: Vec<String>) -> Self {
        Self {
            qualifier: vec![table.source.clone(), table.schema.clone(), table.name.clone()],
            columns,
            merged_away: Vec::new(),
        }
    }

    pub fn own_columns(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().filter(|name| !self.merged_away.contains(name))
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
        self.merged
            .iter()
            .map(|merged| &merged.name)
            .chain(self.relations.iter().flat_map(Relation::own_columns))
    }

    /// The columns of some of the relations.
    pub fn names_in(&self, places: Range<usize>) -> Vec<String> {
        let merged =
            self.merged.iter().filter(|merged| places.contains(&merged.before)).map(|merged| &merged.name);
        merged.chain(self.relations[places.clone()].iter().flat_map(Relation::own_columns)).cloned().collect()
    }

    /// The joined column that a name means, if it means one and nothing else.
    pub fn merged_column(&self, written: &Ident) -> Result<Option<&Merged>> {
        let found = pick(written, self.columns(), |name| name.as_str())?;
        Ok(self.merged.iter().find(|merged| found == [&merged.name]))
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
    // The further parts are then the fields of a struct.
    parts.first_mut().map_or(Ok(()), |first| respell_alone(first, scopes).map(drop))
}

/// Respells a name without qualifiers likewise. For a joined column it gives the value that replaces the name.
pub fn respell_alone(name: &mut Ident, scopes: &[Scope]) -> Result<Option<Expr>> {
    for scope in scopes.iter().rev() {
        if let Some(merged) = scope.merged_column(name)? {
            return merged.value().map(Some);
        }
        if respell(name, scope.columns())? || respell(name, &scope.aliases)? {
            break;
        }
    }
    Ok(None)
}
