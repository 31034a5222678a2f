//! The caller's SQL before the engine sees it: bounded, checked to be a read, and with every name resolved.

mod arrows;
mod bounds;
mod distinct;
mod formats;
mod literals;
mod names;
mod parse;
mod scope;
mod show;
mod spellings;
mod standard;
mod structs;
mod tables;
mod typed;
mod using;

use std::collections::BTreeSet;

use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArguments, Ident, ObjectName, Statement};

pub use self::bounds::{MAX_COPIES, MAX_RELATIONS};
pub use self::distinct::Headings;
use self::literals::Numbered;
use self::names::Resolver;
pub use self::parse::{MAX_SQL_BYTES, STACK_BYTES};
use self::tables::Tables;
pub use self::typed::has_constants;
use crate::{CatalogView, Error, Identity, Question, Result, TableName};

/// Makes a table available to the engine.
pub trait Door {
    /// Gives the names of its columns, or `None` for a view that does not exist for the caller.
    fn open(&self, table: &TableName) -> Result<Option<Vec<String>>>;
}

/// A name as it must be written to mean itself.
pub fn quoted(name: &str) -> String {
    let plain = name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
    if plain { name.into() } else { in_quotes(name) }
}

pub fn in_quotes(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A view is a plain query, with no parameters.
pub fn prepare_view(
    sql: &str,
    view: &dyn CatalogView,
    door: &dyn Door,
) -> Result<(Statement, Option<Headings>)> {
    match parse::statement(sql)? {
        Statement::Query(_) => {
            let tables = Tables { view, default_source: None, path: None, is_in_view: true };
            prepare_with(&Question { sql: sql.into(), ..Question::default() }, Numbered::NONE, tables, door)
        }
        _ => Err(Error::Invalid("a view must be a SELECT".into())),
    }
}

/// What can be checked of a policy's expression before it is known which tables it will meet.
pub fn check_expression(sql: &str) -> Result<()> {
    prepare_expression(sql, Vec::new(), Some("value"), &Identity::default()).map(drop)
}

pub fn prepare(
    question: &Question,
    view: &dyn CatalogView,
    door: &dyn Door,
) -> Result<(Statement, Option<Headings>)> {
    prepare_with(
        question,
        Numbered { values: Some(&question.params), types: &question.types },
        Tables::of(question, view),
        door,
    )
}

pub fn prepare_open(question: &Question, view: &dyn CatalogView, door: &dyn Door) -> Result<Statement> {
    Ok(prepare_with(
        question,
        Numbered { values: None, types: &question.types },
        Tables::of(question, view),
        door,
    )?
    .0)
}

pub fn parameter_uses(sql: &str) -> Result<typed::Uses> {
    Ok(typed::uses(&mut parse::statement(sql)?, |_| true))
}

fn prepare_with(
    question: &Question,
    numbered: Numbered<'_>,
    tables: Tables<'_>,
    door: &dyn Door,
) -> Result<(Statement, Option<Headings>)> {
    let mut statement = parse::statement(&question.sql)?;
    if let Some(query) = show::as_query(&statement, &tables)? {
        statement = parse::statement(&query)?;
    }
    let (query, explained) = match &mut statement {
        Statement::Query(query) => (query, false),
        Statement::Explain { statement, .. } => match &mut **statement {
            Statement::Query(query) => (query, true),
            _ => return Err(parse::read_only("EXPLAIN of anything but a query")),
        },
        _ => return Err(parse::read_only("this statement")),
    };
    distinct::check_order(query)?;
    let headings = distinct::headings(query).filter(|_| !explained);
    literals::bind(query, &question.named)?;
    if numbered.values.is_none() {
        typed::uses(query, |number| numbered.types.get(number - 1).is_none_or(Option::is_none));
    }
    literals::substitute(query, numbered, tables.view.identity())?;
    if question.time_zone.is_some() {
        standard::pin_utc(query);
    }
    standard::conform(query)?;
    Resolver::new(Some((&tables, door))).query(query)?;
    distinct::tell_casts_apart(query)?;
    Ok((statement, headings))
}

/// A policy's expression over a table's columns, of which `$value` may be one.
pub fn prepare_expression(
    sql: &str,
    columns: Vec<String>,
    value: Option<&str>,
    identity: &Identity,
) -> Result<Expr> {
    let mut expr = parse::expression(sql)?;
    literals::name_value(&mut expr, value)?;
    literals::substitute(&mut expr, Numbered::NONE, identity)?;
    standard::conform(&mut expr)?;
    Resolver::new(None).expression_over(&mut expr, columns)?;
    Ok(expr)
}

/// The candidate that a name means: a quoted name only itself; another its lower-case form, or else the one
/// that it equals but for case.
fn pick<T>(
    written: &Ident,
    candidates: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Result<Vec<T>> {
    let wanted =
        if written.quote_style.is_some() { written.value.clone() } else { written.value.to_lowercase() };
    let alike = |candidate: &T| written.quote_style.is_none() && name(candidate).to_lowercase() == wanted;
    let (exact, alike): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .filter(|candidate| name(candidate) == wanted || alike(candidate))
        .partition(|candidate| name(candidate) == wanted);
    let spellings: BTreeSet<_> = alike.iter().map(|candidate| quoted(name(candidate))).collect();
    match (exact.is_empty(), spellings.len()) {
        (false, _) => Ok(exact),
        (true, ..=1) => Ok(alike),
        _ => Err(Error::Invalid(format!(
            "{written} could mean {}; write one of them with its quotes",
            Vec::from_iter(spellings).join(" or ")
        ))),
    }
}

fn exactly(name: &str) -> Ident {
    Ident::with_quote('"', name)
}

/// The name that the engine gives to what is declared so.
fn declared(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

fn object_name(parts: &[String]) -> ObjectName {
    parts.iter().map(|part| exactly(part)).collect::<Vec<_>>().into()
}

fn coalesce(operands: impl IntoIterator<Item = Expr>) -> Result<Expr> {
    call("coalesce", operands)
}

fn call(function: &'static str, operands: impl IntoIterator<Item = Expr>) -> Result<Expr> {
    let mut call = parse::expression(&format!("{function}()"))?;
    if let Expr::Function(function) = &mut call
        && let FunctionArguments::List(list) = &mut function.args
    {
        list.args.extend(operands.into_iter().map(|operand| FunctionArg::Unnamed(operand.into())));
    }
    Ok(call)
}
