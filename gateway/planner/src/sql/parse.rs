//! Parsing, within limits that keep every later pass from overflowing its stack.

use datafusion::sql::sqlparser::ast::{Expr, Statement, Visit, VisitMut};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};

use super::{arrows, bounds};
use crate::{Error, Fault, Mistake, Result};

pub const MAX_SQL_BYTES: usize = 1 << 20;
/// The stack that a thread needs to plan and run any query within the limits. It is only reserved, not used.
pub const STACK_BYTES: usize = 128 << 20;

/// The parser counts nesting, but builds a chain such as `1 + 1 + …` in a loop, however deep that makes it.
const MAX_OPERATORS: usize = 20_000;
const MAX_NESTING: usize = 50;
/// Past its own limit, the parser takes a `CASE` for a name, and so reports a syntax error.
const MAX_CASES: usize = 100;
/// When what follows one of these in brackets does not parse, it is tried again as a plain call. That doubles the
/// time at each depth.
const RETRIED: &str =
    "ARRAY CASE CAST CEIL CONVERT EXTRACT FLOOR MAP NOT OVERLAY POSITION SAFE_CAST SUBSTR SUBSTRING TRY_CAST";
const MAX_RETRIED: usize = 16;

/// The names under which these operators are parsed.
pub const DISTINCT: &str = "IS DISTINCT FROM";
pub const NOT_DISTINCT: &str = "IS NOT DISTINCT FROM";

const WRITES: &[&str] = &[
    "ALTER",
    "ANALYZE",
    "ATTACH",
    "BEGIN",
    "CALL",
    "COMMENT",
    "COMMIT",
    "COPY",
    "CREATE",
    "DEALLOCATE",
    "DELETE",
    "DO",
    "DROP",
    "EXECUTE",
    "GRANT",
    "INSERT",
    "INSTALL",
    "LOAD",
    "LOCK",
    "MERGE",
    "PRAGMA",
    "PREPARE",
    "REFRESH",
    "REPLACE",
    "RESET",
    "REVOKE",
    "ROLLBACK",
    "SET",
    "START",
    "TRUNCATE",
    "UPDATE",
    "USE",
    "VACUUM",
];

pub fn read_only(what: &str) -> Error {
    Error::ReadOnly(format!(
        "{what} is refused, since SQL here is read-only; use SELECT, EXPLAIN, SHOW or DESCRIBE"
    ))
}

pub fn statement(sql: &str) -> Result<Statement> {
    let mut parser = parser(sql)?;
    if let Token::Word(word) = parser.peek_token().token
        && let Some(verb) = WRITES.iter().find(|verb| verb.eq_ignore_ascii_case(&word.value))
    {
        let no_session = || {
            Error::Invalid("there is no USE; name tables as source.table, or give the query a source".into())
        };
        return Err(if *verb == "USE" { no_session() } else { read_only(verb) });
    }
    let mut statements = Vec::new();
    loop {
        while parser.consume_token(&Token::SemiColon) {}
        if parser.peek_token().token == Token::EOF {
            break;
        }
        statements.push(parser.parse_statement().map_err(syntax)?);
        if parser.peek_token().token != Token::EOF {
            parser.expect_token(&Token::SemiColon).map_err(|_| syntax_at(&parser))?;
        }
    }
    match <[Statement; 1]>::try_from(statements) {
        Ok([statement]) => finished(statement),
        Err(none) if none.is_empty() => Err(Error::Invalid("there is no SQL statement".into())),
        Err(_) => Err(Error::Invalid("send one statement at a time".into())),
    }
}

pub fn expression(sql: &str) -> Result<Expr> {
    let mut parser = parser(sql)?;
    let expr = parser.parse_expr().map_err(syntax)?;
    if parser.peek_token().token == Token::EOF { finished(expr) } else { Err(syntax_at(&parser)) }
}

fn parser(sql: &str) -> Result<Parser<'static>> {
    if sql.len() > MAX_SQL_BYTES {
        return Err(Error::TooLarge(format!("the SQL is longer than the limit of {MAX_SQL_BYTES} bytes")));
    }
    let tokens = Tokenizer::new(&GenericDialect, sql.trim_start_matches('\u{feff}')).tokenize_with_location();
    let mut tokens = tokens.map_err(|cause| syntax(cause.into()))?;
    mend(&mut tokens)?;
    let is_operator = |token: &Token| match token {
        Token::Word(word) => {
            !matches!(word.keyword, Keyword::NoKeyword | Keyword::NULL | Keyword::TRUE | Keyword::FALSE)
        }
        Token::Whitespace(_) | Token::Comma | Token::LParen | Token::RParen => false,
        Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_) => false,
        _ => true,
    };
    if tokens.iter().filter(|token| is_operator(&token.token)).count() > MAX_OPERATORS {
        return Err(Error::TooLarge(format!(
            "the SQL has more than the limit of {MAX_OPERATORS} operators and keywords"
        )));
    }
    check_nesting(&tokens)?;
    Ok(Parser::new(&GenericDialect)
        .with_recursion_limit(MAX_NESTING * 4)
        .with_tokens_with_locations(arrows::disguise(tokens)))
}

fn check_nesting(tokens: &[TokenWithSpan]) -> Result<()> {
    let (mut open, mut is_retried, mut cases) = (Vec::new(), false, 0_usize);
    for token in tokens.iter().map(|own| &own.token).filter(|own| !matches!(own, Token::Whitespace(_))) {
        match token {
            Token::LParen | Token::LBracket | Token::LBrace => open.push(is_retried),
            Token::RParen | Token::RBracket | Token::RBrace => drop(open.pop()),
            Token::Word(word) if word.keyword == Keyword::CASE => cases += 1,
            Token::Word(word) if word.keyword == Keyword::END => cases = cases.saturating_sub(1),
            _ => {}
        }
        if cases > MAX_CASES {
            return Err(Error::TooLarge(format!("the SQL nests CASE deeper than the limit of {MAX_CASES}")));
        }
        if open.len() > MAX_NESTING {
            return Err(syntax(ParserError::RecursionLimitExceeded));
        }
        if open.len() > MAX_RETRIED && open.iter().filter(|own| **own).count() > MAX_RETRIED {
            return Err(Error::TooLarge(format!(
                "the SQL nests CAST, ARRAY, NOT and their like deeper than the limit of {MAX_RETRIED}"
            )));
        }
        is_retried = matches!(token, Token::Word(word) if RETRIED.split(' ').any(|own| own.eq_ignore_ascii_case(&word.value)));
    }
    Ok(())
}

/// Puts right what the parser would misread.
fn mend(tokens: &mut [TokenWithSpan]) -> Result<()> {
    if let Some(pair) = tokens.windows(2).find(|pair| matches!((&pair[0].token, &pair[1].token), (Token::Number(..), Token::Word(word)) if word.value.starts_with('_'))) {
        return Err(Error::Invalid(format!("syntax error: write the number {}{} without underscores", pair[0].token, pair[1].token)));
    }
    let mut words: Vec<_> = tokens
        .iter_mut()
        .map(|token| &mut token.token)
        .filter(|token| !matches!(token, Token::Whitespace(_)))
        .collect();
    let keyword = |token: &&mut Token| match token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    };
    let keywords: Vec<_> = words.iter().map(keyword).collect();
    for at in 0..words.len() {
        let operator = |name: &str| Token::CustomBinaryOperator(name.into());
        let (first, length) = match keywords[at..] {
            // It knows this only without brackets.
            [Keyword::CURRENT_USER, _, _, ..]
                if (&*words[at + 1], &*words[at + 2]) == (&Token::LParen, &Token::RParen) =>
            {
                (words[at].clone(), 3)
            }
            // It takes all that follows these for their operand, even past an AND.
            [Keyword::IS, Keyword::DISTINCT, Keyword::FROM, ..] => (operator(DISTINCT), 3),
            [Keyword::IS, Keyword::NOT, Keyword::DISTINCT, Keyword::FROM, ..] => (operator(NOT_DISTINCT), 4),
            _ => continue,
        };
        words[at..at + length].iter_mut().for_each(|word| **word = Token::Whitespace(Whitespace::Space));
        *words[at] = first;
    }
    Ok(())
}

fn syntax(error: ParserError) -> Error {
    match error {
        ParserError::RecursionLimitExceeded => {
            Error::TooLarge(format!("the SQL nests deeper than the limit of {MAX_NESTING}"))
        }
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => {
            Mistake::of(Fault::Syntax, format!("syntax error: {cause}"))
        }
    }
}

fn syntax_at(parser: &Parser<'_>) -> Error {
    let next = parser.peek_token();
    Mistake::of(
        Fault::Syntax,
        format!("syntax error: Expected: end of statement, found: {}{}", next.token, next.span.start),
    )
}

fn finished<T: Visit + VisitMut>(mut tree: T) -> Result<T> {
    bounds::check(&tree)?;
    arrows::restore(&mut tree);
    Ok(tree)
}
