//! From PostgreSQL's SQL to SQLite's. Every name in the outcome is one of ours, and every constant is quoted here.

mod calls;
mod expressions;
mod relations;
mod terms;

use std::collections::BTreeMap;

use postgres_types::Type;
use serde_json::Value;
use sqlparser::ast::{
    AccessExpr, Distinct, Expr, GroupByExpr, Ident, LimitClause, ObjectName, OrderByExpr, OrderByKind, Query,
    Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, SetQuantifier,
};

use self::terms::Term;
pub use self::terms::literal;
use crate::kind::Kind;
use crate::{Column, Error, Result, Surroundings, Translation};

/// A query whose columns SQLite knows as `c0`, `c1`…
#[derive(Clone)]
struct Rows {
    sql: String,
    columns: Vec<(String, Kind)>,
}

/// An item of a `FROM`, with the SQL for each of its columns.
struct Relation {
    name: String,
    columns: Vec<(String, Term)>,
}

#[derive(Default)]
struct Scope {
    relations: Vec<Relation>,
    /// The alias and the array of the first function in the select list that gives a set. The others keep step with it.
    set: Option<(String, String)>,
}

pub struct Translator<'a> {
    types: &'a [Option<Type>],
    values: Option<&'a [Value]>,
    surroundings: &'a Surroundings,
    scopes: Vec<Scope>,
    /// The `WITH` queries in reach. The SQL of each is its name in SQLite.
    common: Vec<(String, Rows)>,
    /// By their places, from 0.
    params: BTreeMap<usize, Type>,
    aliases: usize,
    depth: usize,
    is_detailed: bool,
}

pub fn folded(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_lowercase() }
}

pub fn dotted(name: &ObjectName) -> String {
    Vec::from_iter(name.0.iter().filter_map(|part| part.as_ident().map(folded))).join(".")
}

/// The name that PostgreSQL gives to a column that has no alias.
fn heading(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Identifier(name) => Some(folded(name)),
        Expr::CompoundIdentifier(parts) => parts.last().map(folded),
        Expr::Function(call) => dotted(&call.name).rsplit('.').next().map(Into::into),
        Expr::Cast { expr, data_type, .. } => heading(expr).or(Some(data_type.to_string().to_lowercase())),
        Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => heading(inner),
        Expr::CompoundFieldAccess { root, access_chain } => {
            let field =
                |access: &AccessExpr| if let AccessExpr::Dot(name) = access { heading(name) } else { None };
            access_chain.iter().rev().find_map(field).or_else(|| heading(root))
        }
        Expr::Subquery(query) => match query.body.as_select()?.projection.first()? {
            SelectItem::UnnamedExpr(inner) => heading(inner),
            SelectItem::ExprWithAlias { alias, .. } => Some(folded(alias)),
            _ => None,
        },
        Expr::Case { .. } => Some("case".into()),
        Expr::Exists { .. } => Some("exists".into()),
        Expr::Array(_) => Some("array".into()),
        _ => None,
    }
}

fn selected(terms: &[(String, Term)]) -> String {
    Vec::from_iter(terms.iter().enumerate().map(|(at, (_, term))| format!("{} AS c{at}", term.sql)))
        .join(", ")
}

fn kinds(terms: Vec<(String, Term)>) -> Vec<(String, Kind)> {
    terms.into_iter().map(|(name, term)| (name, term.kind)).collect()
}

/// A column's place from 1, if a key is that or the column's name.
fn place<T>(key: &Expr, columns: &[(String, T)]) -> Option<usize> {
    match key {
        Expr::Identifier(name) => columns.iter().position(|(own, _)| *own == folded(name)).map(|at| at + 1),
        Expr::Value(value) => value.to_string().parse().ok(),
        _ => None,
    }
}

impl<'a> Translator<'a> {
    pub fn new(
        types: &'a [Option<Type>],
        values: Option<&'a [Value]>,
        surroundings: &'a Surroundings,
    ) -> Self {
        let (scopes, common, params, aliases, depth, is_detailed) = Default::default();
        Self { types, values, surroundings, scopes, common, params, aliases, depth, is_detailed }
    }

    pub fn finish(mut self, query: &Query) -> Result<Translation> {
        let Rows { sql, columns } = self.query(query)?;
        let mut shown = Vec::new();
        for (at, (name, kind)) in columns.into_iter().enumerate() {
            let term = Term::new(format!("c{at}"), kind);
            let goes_as_text =
                matches!(term.kind, Kind::Reg(_)) || term.kind.item().is_some_and(|own| own.item().is_some());
            shown.push((name, if goes_as_text { self.cast(term, &Kind::TEXT)? } else { term }));
        }
        let count = self.types.len().max(self.params.keys().last().map_or(0, |at| at + 1));
        let param = |at| {
            self.types.get(at).cloned().flatten().or(self.params.get(&at).cloned()).unwrap_or(Type::TEXT)
        };
        let column = |(name, term): &(String, Term)| Column {
            name: name.clone(),
            r#type: term.kind.pg_type(),
            modifier: -1,
        };
        Ok(Translation {
            // The limit keeps SQLite from dropping the inner order.
            sql: format!("SELECT {} FROM (SELECT * FROM ({sql}) LIMIT -1)", selected(&shown)),
            columns: shown.iter().map(column).collect(),
            kinds: shown.into_iter().map(|(_, term)| term.kind).collect(),
            params: (0..count).map(param).collect(),
            is_detailed: self.is_detailed
                || ["`relhasindex`", "`relhastriggers`", "`relnatts`"].iter().any(|own| sql.contains(own)),
        })
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("t{}", self.aliases)
    }

    fn query(&mut self, query: &Query) -> Result<Rows> {
        if query.fetch.is_some() {
            return Err(Error::unsupported("FETCH; use LIMIT"));
        }
        let (outer, mut tables) = (self.common.len(), Vec::new());
        for table in query.with.iter().flat_map(|with| &with.cte_tables) {
            let own = self.alias();
            let declare = |this: &mut Self, mut columns: Vec<(String, Kind)>| {
                columns
                    .iter_mut()
                    .zip(&table.alias.columns)
                    .for_each(|(own, given)| own.0 = folded(&given.name));
                this.common.push((folded(&table.alias.name), Rows { sql: own.clone(), columns }));
            };
            if let (Some(true), SetExpr::SetOperation { left, .. }) =
                (query.with.as_ref().map(|with| with.recursive), &*table.query.body)
            {
                let first = self.body(left, &[])?;
                declare(self, first.columns);
            }
            let Rows { sql, columns } = self.query(&table.query)?;
            declare(self, columns);
            tables.push(format!("{own} AS ({sql})"));
        }
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => &keys[..],
            _ => &[],
        };
        let mut rows = self.body(&query.body, order)?;
        if let Some(LimitClause::LimitOffset { limit, offset, .. }) = &query.limit_clause {
            let limit = limit.as_ref().map(|own| self.of_kind(own, &Kind::LONG)).transpose()?;
            let offset = offset.as_ref().map(|own| self.of_kind(&own.value, &Kind::LONG)).transpose()?;
            let [limit, offset] = [limit, offset].map(|own| own.unwrap_or("NULL".into()));
            rows.sql += &format!(" LIMIT coalesce({limit}, -1) OFFSET coalesce({offset}, 0)");
        }
        if !tables.is_empty() {
            rows.sql = format!("WITH RECURSIVE {} {}", tables.join(", "), rows.sql);
        }
        self.common.truncate(outer);
        Ok(rows)
    }

    fn body(&mut self, body: &SetExpr, order: &[OrderByExpr]) -> Result<Rows> {
        let mut rows = match body {
            SetExpr::Select(select) => return self.select(select, order),
            SetExpr::Query(query) => {
                let rows = self.query(query)?;
                Rows { sql: format!("SELECT * FROM ({})", rows.sql), ..rows }
            }
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let (mut first, mut second) = (self.body(left, &[])?, self.body(right, &[])?);
                for ((_, own), (_, other)) in first.columns.iter_mut().zip(second.columns) {
                    if *own == Kind::Unknown {
                        *own = other;
                    }
                }
                if !matches!(**right, SetExpr::Select(_)) {
                    second.sql = format!("SELECT * FROM ({})", second.sql);
                }
                let all = if *set_quantifier == SetQuantifier::All { " ALL" } else { "" };
                Rows { sql: format!("{} {op}{all} {}", first.sql, second.sql), ..first }
            }
            SetExpr::Values(values) => {
                let (mut selects, mut columns) = (Vec::new(), None);
                for row in &values.rows {
                    let terms = row
                        .content
                        .iter()
                        .zip(1..)
                        .map(|(own, at)| Ok((format!("column{at}"), self.expr(own)?)));
                    let terms = terms.collect::<Result<Vec<_>>>()?;
                    selects.push(format!("SELECT {}", selected(&terms)));
                    columns.get_or_insert(kinds(terms));
                }
                Rows { sql: selects.join(" UNION ALL "), columns: columns.unwrap_or_default() }
            }
            other => return Err(Error::unsupported(other)),
        };
        rows.sql += &self.order(order, &rows.columns)?;
        Ok(rows)
    }

    fn order<T>(&mut self, keys: &[OrderByExpr], columns: &[(String, T)]) -> Result<String> {
        let mut sql = String::new();
        for OrderByExpr { expr, options, .. } in keys {
            let key = place(expr, columns)
                .map_or_else(|| self.expr(expr).map(|term| term.sql), |at| Ok(at.to_string()))?;
            let descends = options.asc == Some(false);
            let nulls = if options.nulls_first.unwrap_or(descends) { "FIRST" } else { "LAST" };
            let before = if sql.is_empty() { " ORDER BY" } else { "," };
            sql += &format!("{before} {key} {} NULLS {nulls}", if descends { "DESC" } else { "ASC" });
        }
        Ok(sql)
    }

    fn select(&mut self, select: &Select, order: &[OrderByExpr]) -> Result<Rows> {
        let distinct = match (&select.distinct, &select.into) {
            (Some(Distinct::On(_)), _) | (_, Some(_)) => {
                return Err(Error::unsupported("DISTINCT ON, or INTO"));
            }
            (Some(Distinct::Distinct), _) => "DISTINCT ",
            _ => "",
        };
        self.scopes.push(Scope::default());
        let mut from = select.from.iter().map(|tables| self.joined(tables)).collect::<Result<Vec<_>>>()?;
        let mut terms = Vec::new();
        for item in &select.projection {
            match item {
                SelectItem::UnnamedExpr(expr) => {
                    terms.push((heading(expr).unwrap_or("?column?".into()), self.expr(expr)?))
                }
                SelectItem::ExprWithAlias { expr, alias } => terms.push((folded(alias), self.expr(expr)?)),
                SelectItem::Wildcard(_) => terms.extend(self.all_columns(None)),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                    terms.extend(self.all_columns(dotted(name).rsplit('.').next()));
                }
                other => return Err(Error::unsupported(other)),
            }
        }
        let mut rest = String::new();
        if let Some(condition) = &select.selection {
            rest += &format!(" WHERE {}", self.of_kind(condition, &Kind::Bool)?);
        }
        if let GroupByExpr::Expressions(keys, _) = &select.group_by {
            for (at, key) in keys.iter().enumerate() {
                let own = self.expr(key).map(|term| term.sql);
                let key = place(key, &terms).filter(|_| own.is_err()).map_or(own, |at| Ok(at.to_string()))?;
                rest += &format!("{} {key}", if at == 0 { " GROUP BY" } else { "," });
            }
        }
        if let Some(condition) = &select.having {
            rest += &format!(" HAVING {}", self.of_kind(condition, &Kind::Bool)?);
        }
        rest += &self.order(order, &terms)?;
        from.extend(
            self.scopes
                .pop()
                .and_then(|scope| scope.set)
                .map(|(own, array)| format!("json_each({array}) AS {own}")),
        );
        let from = if from.is_empty() { String::new() } else { format!(" FROM {}", from.join(", ")) };
        Ok(Rows { sql: format!("SELECT {distinct}{}{from}{rest}", selected(&terms)), columns: kinds(terms) })
    }
}
