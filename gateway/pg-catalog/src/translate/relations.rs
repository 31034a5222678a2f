//! `FROM`, and the columns that it brings into reach.

use sqlparser::ast::{
    Expr, FunctionArg, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins,
};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::keywords::RESERVED_FOR_COLUMN_ALIAS;
use sqlparser::tokenizer::Tokenizer;

use super::calls::operands;
use super::terms::{Term, literal};
use super::{Relation, Rows, Translator, dotted, folded};
use crate::kind::Kind;
use crate::{Error, Result, layout, query};

/// These need no more than the tables' names and comments.
const OUTLINE: [&str; 7] =
    ["pg_class", "pg_namespace", "pg_database", "pg_am", "pg_type", "pg_roles", "pg_tablespace"];

impl Translator<'_> {
    pub(super) fn joined(&mut self, tables: &TableWithJoins) -> Result<String> {
        use JoinOperator as J;
        let mut sql = self.factor(&tables.relation)?;
        for join in &tables.joins {
            let (kind, constraint) = match &join.join_operator {
                J::Join(own) | J::Inner(own) | J::CrossJoin(own) => ("", own),
                J::Left(own) | J::LeftOuter(own) => (" LEFT", own),
                J::Right(own) | J::RightOuter(own) => (" RIGHT", own),
                J::FullOuter(own) => (" FULL", own),
                _ => return Err(Error::unsupported(join)),
            };
            let table = self.factor(&join.relation)?;
            let condition = match constraint {
                JoinConstraint::On(condition) => self.of_kind(condition, &Kind::Bool)?,
                JoinConstraint::Using(names) => {
                    let own = self
                        .scopes
                        .last()
                        .and_then(|scope| scope.relations.last())
                        .map(|own| own.name.clone());
                    let test = |name| {
                        Ok(format!(
                            "{} = {}",
                            self.column(None, &dotted(name))?.sql,
                            self.column(own.as_deref(), &dotted(name))?.sql
                        ))
                    };
                    names.iter().map(test).collect::<Result<Vec<_>>>()?.join(" AND ")
                }
                JoinConstraint::None => "1".into(),
                JoinConstraint::Natural => return Err(Error::unsupported("NATURAL")),
            };
            sql += &format!("{kind} JOIN {table} ON {condition}");
        }
        Ok(sql)
    }

    fn factor(&mut self, factor: &TableFactor) -> Result<String> {
        match factor {
            TableFactor::Table { name, alias, args: None, .. } => self.table(&dotted(name), alias.as_ref()),
            TableFactor::Table { name, alias, args: Some(args), with_ordinality, .. } => {
                self.function(&dotted(name), &args.args, *with_ordinality, alias.as_ref())
            }
            TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                self.function(&dotted(name), args, *with_ordinality, alias.as_ref())
            }
            TableFactor::UNNEST { array_exprs, with_ordinality, alias, .. } => {
                let args = Vec::from_iter(
                    array_exprs.iter().map(|own: &Expr| FunctionArg::Unnamed(own.clone().into())),
                );
                self.function("unnest", &args, *with_ordinality, alias.as_ref())
            }
            TableFactor::Derived { subquery, alias, .. } => {
                // It does not see the relations beside it.
                let beside = self.scopes.pop();
                let rows = self.query(subquery);
                self.scopes.extend(beside);
                rows.map(|rows| self.derived(rows, "", alias.as_ref()))
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                Ok(format!("({})", self.joined(table_with_joins)?))
            }
            other => Err(Error::unsupported(other)),
        }
    }

    fn table(&mut self, name: &str, alias: Option<&TableAlias>) -> Result<String> {
        if let Some((_, rows)) = self.common.iter().rfind(|(own, _)| own == name) {
            let rows = rows.clone();
            return Ok(self.derived(rows, name, alias));
        }
        if let Some(table) = layout::table(name) {
            self.is_detailed |= !OUTLINE.contains(&name);
            let own = self.alias();
            let column = |it: &layout::Column| {
                (it.name.into(), Term::new(format!("{own}.`{}`", it.name), it.kind.clone()))
            };
            self.add(name, alias, table.columns.iter().map(column).collect());
            return Ok(format!("{name} AS {own}"));
        }
        let rows = match layout::view(name) {
            Some(sql) => {
                let view = Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize().ok().and_then(query::parse);
                let outer = (std::mem::take(&mut self.scopes), std::mem::take(&mut self.common));
                let rows = self.query(&*view.ok_or_else(|| Error::unsupported(name))?);
                (self.scopes, self.common) = outer;
                rows?
            }
            None if name == layout::SETTINGS => {
                let row = |(name, value): &(String, String)| {
                    [name, value, "user", "string", value, "default", ""].map(literal).to_vec()
                };
                let names = ["name", "setting", "context", "vartype", "reset_val", "source", "short_desc"];
                texts(&names, self.surroundings.settings.iter().map(row))
            }
            None => return Err(Error::new("42P01", format!("relation \"{name}\" does not exist"))),
        };
        Ok(self.derived(rows, name.rsplit('.').next().unwrap_or(name), alias))
    }

    fn function(
        &mut self,
        name: &str,
        args: &[FunctionArg],
        counts: bool,
        alias: Option<&TableAlias>,
    ) -> Result<String> {
        match name {
            "pg_available_extensions" => {
                return Ok(self.derived(texts(&["name", "default_version", "comment"], []), name, alias));
            }
            "pg_options_to_table" => {
                return Ok(self.derived(texts(&["option_name", "option_value"], []), name, alias));
            }
            "pg_get_keywords" => {
                let row = |word: String| [&word.to_lowercase(), "R", "reserved"].map(literal).to_vec();
                let words = RESERVED_FOR_COLUMN_ALIAS.iter().map(ToString::to_string).map(row);
                return Ok(self.derived(texts(&["word", "catcode", "catdesc"], words), name, alias));
            }
            _ => {}
        }
        let args = operands(args)?.into_iter().map(|own| self.expr(own)).collect::<Result<Vec<_>>>()?;
        let (array, kind) = match self.set(name, &args)? {
            Some(set) => set,
            None => self.scalar(name, args).map(|term| (format!("json_array({})", term.sql), term.kind))?,
        };
        let own = self.alias();
        let title = alias.map_or(name.into(), |alias| folded(&alias.name));
        let mut columns = vec![(title, Term::new(format!("{own}.value"), kind))];
        columns
            .extend(counts.then(|| ("ordinality".into(), Term::new(format!("({own}.key + 1)"), Kind::LONG))));
        self.add(name, alias, columns);
        Ok(format!("json_each({array}) AS {own}"))
    }

    fn derived(&mut self, Rows { sql, columns }: Rows, name: &str, alias: Option<&TableAlias>) -> String {
        let own = self.alias();
        let column = |(at, (name, kind))| {
            (name, Term::new(format!("{own}.c{at}"), if kind == Kind::Unknown { Kind::TEXT } else { kind }))
        };
        self.add(name, alias, columns.into_iter().enumerate().map(column).collect());
        if sql.contains(' ') { format!("({sql}) AS {own}") } else { format!("{sql} AS {own}") }
    }

    fn add(&mut self, name: &str, alias: Option<&TableAlias>, mut columns: Vec<(String, Term)>) {
        let given = alias.iter().flat_map(|alias| &alias.columns);
        columns.iter_mut().zip(given).for_each(|(own, given)| own.0 = folded(&given.name));
        if let Some(scope) = self.scopes.last_mut() {
            scope
                .relations
                .push(Relation { name: alias.map_or(name.into(), |own| folded(&own.name)), columns });
        }
    }

    pub(super) fn all_columns(&self, of: Option<&str>) -> Vec<(String, Term)> {
        let relations = self.scopes.last().into_iter().flat_map(|scope| &scope.relations);
        relations
            .filter(|own| of.is_none_or(|name| own.name == name))
            .flat_map(|own| own.columns.clone())
            .collect()
    }

    pub(super) fn column(&self, of: Option<&str>, name: &str) -> Result<Term> {
        let relations = self.scopes.iter().rev().flat_map(|scope| &scope.relations);
        let mut columns =
            relations.filter(|own| of.is_none_or(|name| own.name == name)).flat_map(|own| &own.columns);
        let missing = || {
            Error::new(
                "42703",
                format!(
                    "column {}{name} does not exist",
                    of.map(|own| format!("{own}.")).unwrap_or_default()
                ),
            )
        };
        columns.find(|(own, _)| own == name).map(|(_, term)| term.clone()).ok_or_else(missing)
    }
}

/// A table of constants.
fn texts(names: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Rows {
    let nulls = Vec::from_iter((0..names.len()).map(|at| format!("NULL AS c{at}"))).join(", ");
    let rows = String::from_iter(rows.into_iter().map(|row| format!(" UNION ALL SELECT {}", row.join(", "))));
    Rows {
        sql: format!("SELECT {nulls} WHERE 0{rows}"),
        columns: names.iter().map(|name| ((*name).into(), Kind::TEXT)).collect(),
    }
}
