//! Telling a query on the catalogs from one on data.

use std::collections::HashSet;
use std::ops::ControlFlow;

use postgres_types::Type;
use serde_json::Value;
use sqlparser::ast::{self, ObjectName, Statement, TableFactor, Visit, Visitor};
use sqlparser::dialect::{GenericDialect, PostgreSqlDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::kind::Kind;
use crate::translate::{Translator, dotted, folded};
use crate::{Column, Error, Result, layout};

/// A query with none of these words, nor any that begins with `pg_` or `has_`, is not ours.
const SIGNS: [&str; 17] = [
    "current_catalog",
    "current_schema",
    "session_user",
    "current_role",
    "regclass",
    "regtype",
    "information_schema",
    "version",
    "current_database",
    "current_schemas",
    "current_setting",
    "format_type",
    "obj_description",
    "col_description",
    "to_regclass",
    "to_regtype",
    "quote_ident",
];
/// So many of the first are written without brackets.
const BARE_SIGNS: usize = 6;
const MOST_TOKENS: usize = 50_000;
/// With a mistake inside, the parser's time can double at each depth.
const MOST_NESTING: usize = 14;

/// What a query may ask about its own connection.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub user: String,
    pub database: String,
    /// The search path.
    pub schemas: Vec<String>,
    pub process: i32,
    pub settings: Vec<(String, String)>,
}

pub struct Query(Box<ast::Query>);

pub struct Translation {
    pub columns: Vec<Column>,
    /// For those that were not given one, as far as the query tells.
    pub params: Vec<Type>,
    /// It looks at columns or keys, and not only at tables.
    pub is_detailed: bool,
    pub(crate) sql: String,
    pub(crate) kinds: Vec<Kind>,
}

/// Without `pg_catalog.` before any name, and with each `OPERATOR(…)` as the operator itself.
pub(crate) fn parse(tokens: Vec<Token>) -> Option<Box<ast::Query>> {
    let is_word = |token: &Token, wanted: &str| matches!(token, Token::Word(word) if word.value.eq_ignore_ascii_case(wanted));
    let (mut plain, mut depth) = (Vec::<Token>::new(), 0_usize);
    for token in tokens.into_iter().filter(|token| !matches!(token, Token::Whitespace(_))) {
        depth = match token {
            Token::LParen | Token::LBracket => Some(depth + 1).filter(|own| *own <= MOST_NESTING)?,
            Token::RParen | Token::RBracket => depth.saturating_sub(1),
            _ => depth,
        };
        match (&plain[..], &token) {
            ([.., schema], Token::Period) if is_word(schema, "pg_catalog") => drop(plain.pop()),
            ([.., word, Token::LParen, _], Token::RParen) if is_word(word, "operator") => {
                drop(plain.drain(plain.len() - 3..plain.len() - 1));
            }
            _ => plain.push(token),
        }
    }
    // In PostgreSQL's own dialect each call's operands are parsed twice, which doubles the time at each depth.
    let statements = Parser::new(&GenericDialect).with_tokens(plain).parse_statements().ok()?;
    match <[_; 1]>::try_from(statements) {
        Ok([Statement::Query(query)]) => Some(query),
        _ => None,
    }
}

#[derive(Default)]
struct Relations {
    named: Vec<ObjectName>,
    common: HashSet<String>,
}

impl Visitor for Relations {
    type Break = ();

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<()> {
        self.common
            .extend(query.with.iter().flat_map(|with| &with.cte_tables).map(|own| folded(&own.alias.name)));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { name, args: None, .. } = factor {
            self.named.push(name.clone());
        }
        ControlFlow::Continue(())
    }
}

impl Query {
    /// `None` for SQL that the engine is to answer, or to refuse.
    pub fn of(sql: &str) -> Option<Result<Self>> {
        let lower = sql.to_ascii_lowercase();
        let is_sign =
            |word: &str| word.starts_with("pg_") || word.starts_with("has_") || SIGNS.contains(&word);
        lower.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').find(|word| is_sign(word))?;
        let tokens = Tokenizer::new(&PostgreSqlDialect {}, sql)
            .tokenize()
            .ok()
            .filter(|all| all.len() <= MOST_TOKENS)?;
        tokens
            .iter()
            .find(|token| matches!(token, Token::Word(word) if is_sign(&word.value.to_ascii_lowercase())))?;
        // Without a table of ours, a sign must be used and not only be someone's alias.
        let mut words = tokens.iter().filter(|token| !matches!(token, Token::Whitespace(_))).peekable();
        let mut uses_sign = false;
        while let Some(token) = words.next() {
            let word = token.to_string().to_ascii_lowercase();
            uses_sign |= is_sign(&word)
                && (words.peek() == Some(&&Token::LParen) || SIGNS[..BARE_SIGNS].contains(&word.as_str()));
        }
        let is_surely_ours =
            tokens.iter().any(|token| matches!(token, Token::Word(word) if word.value == "pg_catalog"));
        let Some(query) = parse(tokens) else {
            let why = format!(
                "this is no query that the system catalogs take, or it nests deeper than {MOST_NESTING}"
            );
            return is_surely_ours.then(|| Err(Error::new("42601", why)));
        };
        let mut relations = Relations::default();
        let _ = query.visit(&mut relations);
        let names = relations.named.iter().map(dotted).filter(|name| !relations.common.contains(name));
        let (ours, others): (Vec<_>, Vec<_>) = names.partition(|name| layout::has(name));
        match (ours.is_empty(), others.first()) {
            (false, None) => Some(Ok(Self(query))),
            (true, None) => Some(Self(query))
                .filter(|own| uses_sign && own.translate(&[], None, &Surroundings::default()).is_ok())
                .map(Ok),
            (true, Some(_)) => None,
            (false, Some(other)) if other.starts_with("pg_") || other.starts_with("information_schema.") => {
                Some(Err(Error::new("42P01", format!("relation \"{other}\" does not exist"))))
            }
            (false, Some(other)) => Some(Err(Error::unsupported(format!("the table {other}")))),
        }
    }

    /// A value is a string, an array of them, or NULL. Without values, it serves only to be described.
    pub fn translate(
        &self,
        types: &[Option<Type>],
        values: Option<&[Value]>,
        surroundings: &Surroundings,
    ) -> Result<Translation> {
        Translator::new(types, values, surroundings).finish(&self.0)
    }
}
