//! Mistakes in SQL that clients tell apart, and where in the text each is.

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Syntax,
    /// It does not exist, or the caller may not know that it does.
    Table,
    Column,
    Function,
    DivisionByZero,
    /// A value does not convert to a type.
    Conversion,
    Overflow,
}

#[derive(Clone, Debug)]
pub struct Mistake {
    pub fault: Fault,
    pub detail: String,
    /// The parts of the name that means nothing. `None` if the mistake is not in the caller's own text.
    pub(crate) name: Option<Vec<String>>,
}

/// Both count from 1, and a column is a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: u64,
    pub column: u64,
}

impl Place {
    /// How many characters of the SQL come before it.
    pub fn offset(self, sql: &str) -> usize {
        let before = sql.split_inclusive('\n').take(self.line.saturating_sub(1) as usize);
        before.map(|line| line.chars().count()).sum::<usize>() + self.column.saturating_sub(1) as usize
    }
}

impl Mistake {
    pub(crate) fn about(fault: Fault, name: impl IntoIterator<Item = String>, detail: String) -> Error {
        Error::Mistake(Self { fault, detail, name: Some(name.into_iter().collect()) })
    }

    pub(crate) fn of(fault: Fault, detail: String) -> Error {
        Self::about(fault, [], detail)
    }

    pub fn place(&self, sql: &str) -> Option<Place> {
        let (sql, name) = (sql.trim_start_matches('\u{feff}'), self.name.as_ref()?);
        if self.fault != Fault::Syntax {
            return self.find(sql, name);
        }
        // The parser gives the place only in its message, and none for the end of the text.
        if self.detail.ends_with("EOF") {
            let (last, line) = sql.trim_end().split('\n').zip(1..).last()?;
            return Some(Place { line, column: last.chars().count() as u64 + 1 });
        }
        let (line, column) = self.detail.rsplit_once(" at Line: ")?.1.split_once(", Column: ")?;
        Some(Place { line: line.parse().ok()?, column: column.parse().ok()? })
    }

    /// Where the name is first used as what it was taken for. A column's qualifiers may have been filled in.
    fn find(&self, sql: &str, name: &[String]) -> Option<Place> {
        let mut tokens = Tokenizer::new(&GenericDialect, sql).tokenize_with_location().ok()?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        let mut starts =
            (0..tokens.len()).filter(|&at| match at.checked_sub(1).map(|at| &tokens[at].token) {
                Some(Token::Period) => false,
                Some(Token::Word(word)) => word.keyword != Keyword::AS,
                _ => true,
            });
        let start = starts.find(|&at| {
            let (mut written, mut rest) = (Vec::new(), tokens[at..].iter().map(|token| &token.token));
            let after = loop {
                let Some(Token::Word(word)) = rest.next() else { return false };
                written.push(word.value.to_lowercase());
                match rest.next() {
                    Some(Token::Period) => {}
                    after => break after,
                }
            };
            let compared = if self.fault == Fault::Table { written.len().max(name.len()) } else { 2 };
            let wanted = name.iter().rev().take(compared).map(|part| part.to_lowercase());
            (after == Some(&Token::LParen)) == (self.fault == Fault::Function)
                && written.into_iter().rev().take(compared).eq(wanted)
        });
        start.map(|at| tokens[at].span.start).map(|start| Place { line: start.line, column: start.column })
    }
}

/// The candidate whose name a typo away is most like the written one.
pub fn nearest<'a, T>(written: &str, candidates: &'a [T], name: impl Fn(&T) -> &str) -> Option<&'a T> {
    let (written, length) = (written.to_lowercase(), written.chars().count());
    let most = (length / 3).clamp(1, 3);
    let close =
        candidates.iter().filter(|own| name(own).chars().count().abs_diff(length) <= most && length < 256);
    let distances = close.map(|own| (strsim::osa_distance(&written, &name(own).to_lowercase()), own));
    distances
        .filter(|(distance, _)| *distance <= most)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, own)| own)
}
