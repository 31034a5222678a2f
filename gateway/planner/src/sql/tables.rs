//! Which table a written name means.

use datafusion::sql::sqlparser::ast::{Ident, ObjectName};

use super::{exactly, pick};
use crate::information_schema::{INFORMATION_SCHEMA, SYSTEM};
use crate::mistake::nearest;
use crate::{CatalogView, Error, Fault, Mistake, Question, Result, TableName, VIEWS};

pub struct Tables<'a> {
    pub view: &'a dyn CatalogView,
    pub default_source: Option<&'a str>,
    pub path: Option<&'a [String]>,
    /// The SQL is a view's. Listing the views plans each of them, so that would never end.
    pub is_in_view: bool,
}

pub fn parts(name: &ObjectName) -> Result<Vec<Ident>> {
    let parts = name.0.iter().map(|part| part.as_ident().cloned()).collect::<Option<Vec<_>>>();
    parts.ok_or_else(|| Error::Invalid(format!("{name} is not a name")))
}

impl<'a> Tables<'a> {
    pub fn of(question: &'a Question, view: &'a dyn CatalogView) -> Self {
        Self {
            view,
            default_source: question.source.as_deref(),
            path: question.search_path.as_deref(),
            is_in_view: false,
        }
    }

    pub fn resolve(&self, name: &ObjectName) -> Result<TableName> {
        let parts = parts(name)?;
        if parts.iter().any(|part| part.quote_style == Some('\'')) {
            return Err(Error::ReadOnly(
                "a file cannot be read by its path; an administrator can register its folder as a source"
                    .into(),
            ));
        }
        let system = |source: &str, table: &Ident| TableName {
            source: source.to_lowercase(),
            schema: INFORMATION_SCHEMA.into(),
            name: table.value.to_lowercase(),
        };
        let default = self.default_source.map(Ident::new);
        let found = match (parts.as_slice(), &default) {
            ([schema, table], _) if schema.value.eq_ignore_ascii_case(INFORMATION_SCHEMA) => {
                Some(system(SYSTEM, table))
            }
            ([source, schema, table], _) if schema.value.eq_ignore_ascii_case(INFORMATION_SCHEMA) => {
                Some(system(&source.value, table))
            }
            ([source, schema, table], _) => self.find(source, Some(schema), table)?,
            ([place, table], _) if self.path.is_some() => self.within(place, table)?,
            ([table], _) if self.path.is_some() => {
                let mut found =
                    self.path.into_iter().flatten().map(|place| self.within(&exactly(place), table));
                found.find_map(Result::transpose).transpose()?
            }
            // Whether there is a source of that name must make no difference to one who may not see it.
            ([first, table], Some(source)) => match self.find(first, None, table)? {
                Some(found) if found.source != VIEWS || self.lists(&found)? => Some(found),
                _ => self.find(source, Some(first), table)?,
            },
            ([source, table], _) | ([table], Some(source)) => self.find(source, None, table)?,
            _ => None,
        };
        found.map_or_else(|| Err(self.missing(name)?), Ok)
    }

    pub fn source(&self, written: &Ident) -> Result<Option<String>> {
        Ok(pick(written, self.view.sources(), String::as_str)?.pop())
    }

    /// In the default source's schema of that name, or else in the source of that name.
    fn within(&self, place: &Ident, table: &Ident) -> Result<Option<TableName>> {
        if let Some(source) = self.default_source
            && let Some(found) = self.find(&exactly(source), Some(place), table)?
        {
            return Ok(Some(found));
        }
        match self.find(place, None, table)? {
            Some(found) if self.lists(&found)? => Ok(Some(found)),
            _ => Ok(None),
        }
    }

    fn find(&self, source: &Ident, schema: Option<&Ident>, table: &Ident) -> Result<Option<TableName>> {
        let Some(source) = self.source(source)? else { return Ok(None) };
        let Some(schema) =
            schema.cloned().or_else(|| self.view.default_schema(&source).map(|schema| exactly(&schema)))
        else {
            return Ok(None);
        };
        let named: Vec<_> = match source == VIEWS {
            true => self
                .view
                .stored_view(&table.value)
                .iter()
                .map(|view| TableName::of_view(&view.name))
                .collect(),
            false => self.view.named(&source, &table.value)?.into_iter().map(|table| table.name).collect(),
        };
        Ok(pick(table, pick(&schema, named, |name| &name.schema)?, |name| &name.name)?.pop())
    }

    /// Whether the caller may see it. A view is found by its name even if they may not.
    pub fn lists(&self, table: &TableName) -> Result<bool> {
        Ok(table.source != VIEWS || !self.view.named(VIEWS, &table.name)?.is_empty())
    }

    /// The same whether the table is hidden or absent. It suggests only what the caller may see.
    pub fn missing(&self, name: &ObjectName) -> Result<Error> {
        let (parts, mut others) = (parts(name)?, Vec::new());
        for source in self.view.sources().iter().filter(|source| *source != VIEWS) {
            let named = self.view.named(source, parts.last().map_or("", |table| &table.value))?;
            others.extend(named.iter().map(|table| table.name.to_string()));
        }
        if others.is_empty() {
            others.extend(self.nearest(&parts)?);
        }
        others.truncate(5);
        let hint = match others.is_empty() {
            true => "name a table as source.table or source.schema.table; SHOW TABLES lists them".into(),
            false => format!("did you mean {}?", others.join(" or ")),
        };
        let detail = format!("table {name} does not exist, or you may not see it; {hint}");
        Ok(Mistake::about(Fault::Table, parts.into_iter().map(|part| part.value), detail))
    }

    /// The table with the most similar name, in the source that was named or in the default one.
    fn nearest(&self, parts: &[Ident]) -> Result<Option<String>> {
        let Some((table, before)) = parts.split_last() else { return Ok(None) };
        let mut tables = Vec::new();
        for written in before.first().cloned().into_iter().chain(self.default_source.map(Ident::new)) {
            if let Ok(Some(source)) = self.source(&written)
                && !(self.is_in_view && source == VIEWS)
            {
                tables.extend(self.view.tables(&source)?.into_iter().map(|table| table.name));
            }
        }
        Ok(nearest(&table.value, &tables, |own| &own.name).map(ToString::to_string))
    }
}
