//! Splitting a script, and reading the statements that the protocol answers itself.

use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::tokenizer::{Location, Token, Tokenizer};
use vlake_lake::{MAX_SQL_BYTES, quoted};

use crate::copy::Format;
use crate::failure::{Failure, Result};
use crate::settings::{AUTHORIZATION, ISOLATION, PATH, ZONE};

/// The words after a `SHOW` that the engine answers.
const LISTINGS: [&str; 6] = ["tables", "schemas", "sources", "catalogs", "databases", "columns"];

pub enum Command {
    Empty,
    Query(Sql),
    Show(String),
    Set {
        name: String,
        value: Option<String>,
        is_local: bool,
        tag: &'static str,
    },
    /// `SELECT set_config(…)`, whose operands are constants or parameters.
    Configure(Vec<Token>),
    ResetAll,
    DiscardAll,
    Transaction(Control),
    Declare {
        name: String,
        sql: Sql,
        is_binary: bool,
        is_held: bool,
    },
    Fetch {
        name: String,
        count: Option<u64>,
        only_moves: bool,
    },
    /// `None` is all of them.
    Close(Option<String>),
    Deallocate(Option<String>),
    Copy(Sql, Format),
    /// There is nothing to do but to answer with this tag.
    Accepted(&'static str),
}

pub enum Control {
    /// With its tag.
    Begin(&'static str),
    Commit {
        chains: bool,
    },
    Rollback {
        chains: bool,
    },
    Savepoint(String),
    Release(String),
    RollbackTo(String),
}

/// A query for the engine, or for the system catalogs.
pub struct Sql {
    pub text: String,
    /// How many characters of what the client sent come before it.
    pub before: usize,
    pub system: Option<vlake_pg_catalog::Query>,
}

impl Sql {
    fn new(text: &str, before: usize) -> Result<Self> {
        Ok(Self { system: vlake_pg_catalog::Query::of(text).transpose()?, text: text.into(), before })
    }
}

/// The rest of one statement. Each token has the byte and the character of the script that it begins at.
pub struct Words<'a> {
    script: &'a str,
    tokens: &'a [(Token, usize, usize)],
    /// The byte after the statement.
    end: usize,
}

/// Each statement fails only when its turn comes.
pub fn parse(script: &str) -> Vec<Result<Command>> {
    let tokens = (script.len() <= MAX_SQL_BYTES)
        .then(|| Tokenizer::new(&PostgreSqlDialect {}, script).tokenize_with_location().ok());
    // The engine says what is wrong with it.
    let Some(tokens) = tokens.flatten() else {
        return vec![Ok(Command::Query(Sql { text: script.into(), before: 0, system: None }))];
    };
    let (mut chars, mut here) = (script.char_indices().enumerate().peekable(), Location::new(1, 1));
    let tokens = tokens.into_iter().filter(|own| !matches!(own.token, Token::Whitespace(_))).map(|own| {
        while let Some((_, (_, passed))) = chars.next_if(|_| here < own.span.start) {
            here = if passed == '\n' {
                Location::new(here.line + 1, 1)
            } else {
                Location::new(here.line, here.column + 1)
            };
        }
        let (count, (byte, _)) = chars.peek().copied().unwrap_or((0, (script.len(), ' ')));
        (own.token, byte, count)
    });
    let tokens: Vec<_> = tokens.collect();
    let statements = tokens.split_inclusive(|own| own.0 == Token::SemiColon).map(|tokens| match tokens {
        [tokens @ .., (Token::SemiColon, end, _)] => Words { script, tokens, end: *end },
        tokens => Words { script, tokens, end: script.len() },
    });
    let statements: Vec<_> = statements.filter(|words| !words.tokens.is_empty()).collect();
    let is_alone = statements.len() == 1;
    let command = |mut words: Words<'_>| {
        let whole = Words { ..words };
        match words.command()? {
            Some(_) if !words.tokens.is_empty() => Err(words.unexpected()),
            Some(command) => Ok(command),
            None if is_alone => Sql::new(script, 0).map(Command::Query),
            None => whole.sql().map(Command::Query),
        }
    };
    statements.into_iter().map(command).collect()
}

impl Words<'_> {
    pub fn unexpected(&self) -> Failure {
        let place =
            self.tokens.first().map_or("at end of input".into(), |own| format!("at or near \"{}\"", own.0));
        Failure::new("42601", format!("syntax error {place}"))
    }

    /// Takes all of the phrase's words, or none.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut rest = self.tokens.iter();
        let is_next = |word: &str| match rest.next().map(|own| &own.0) {
            Some(Token::Word(own)) => own.quote_style.is_none() && own.value.eq_ignore_ascii_case(word),
            other => other.is_some_and(|own| own.to_string() == word),
        };
        phrase.split(' ').all(is_next) && {
            self.tokens = rest.as_slice();
            true
        }
    }

    fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    pub fn is_done(&self) -> bool {
        self.tokens.is_empty()
    }

    /// A name, a string or a number.
    pub fn atom(&mut self) -> Result<String> {
        let sign = if self.eat("+") || !self.eat("-") { "" } else { "-" };
        let text = match self.tokens.first().map(|own| &own.0) {
            Some(Token::Word(word)) if word.quote_style.is_none() => word.value.to_lowercase(),
            Some(Token::Word(word)) => word.value.clone(),
            Some(
                Token::SingleQuotedString(text) | Token::EscapedStringLiteral(text) | Token::Number(text, _),
            ) => text.clone(),
            _ => return Err(self.unexpected()),
        };
        self.tokens = &self.tokens[1..];
        Ok(format!("{sign}{text}"))
    }

    fn sql(&self) -> Result<Sql> {
        let (_, start, before) = self.tokens.first().ok_or_else(|| self.unexpected())?;
        Sql::new(self.script[*start..self.end].trim_end(), *before)
    }

    fn skip(&mut self) {
        self.tokens = &[];
    }

    fn setting(&mut self) -> Result<String> {
        let phrases = [
            ("time zone", ZONE),
            ("transaction isolation level", ISOLATION),
            ("session authorization", AUTHORIZATION),
        ];
        let phrases = phrases.into_iter().chain([("names", "client_encoding"), ("schema", PATH)]);
        for (phrase, name) in phrases {
            if self.eat(phrase) {
                return Ok(name.into());
            }
        }
        let mut name = self.atom()?;
        while self.eat(".") {
            name = format!("{name}.{}", self.atom()?);
        }
        Ok(name)
    }

    fn name_or_all(&mut self) -> Result<Option<String>> {
        if self.eat("all") { Ok(None) } else { self.atom().map(Some) }
    }

    /// `None` for a query.
    fn command(&mut self) -> Result<Option<Command>> {
        if self.eat_any(&["select set_config (", "select pg_catalog . set_config ("]) {
            let [
                (name, ..),
                (Token::Comma, ..),
                (value, ..),
                (Token::Comma, ..),
                (is_local, ..),
                (Token::RParen, ..),
            ] = self.tokens
            else {
                return Err(Failure::unsupported(
                    "set_config but alone in a SELECT, with constants or parameters",
                ));
            };
            self.skip();
            return Ok(Some(Command::Configure([name, value, is_local].map(Token::clone).into())));
        }
        let verb =
            if matches!(self.tokens, [(Token::Word(_), ..), ..]) { self.atom()? } else { String::new() };
        Ok(Some(match verb.as_str() {
            "begin" | "start" | "commit" | "end" | "rollback" | "abort" | "savepoint" | "release" => {
                Command::Transaction(self.control(&verb)?)
            }
            "set" => self.set()?,
            "reset" if self.eat("all") => Command::ResetAll,
            "reset" => Command::Set { name: self.setting()?, value: None, is_local: false, tag: "RESET" },
            "show" if self.eat_any(&LISTINGS) => return Ok(None),
            "show" => Command::Show(self.setting()?),
            "discard" if self.eat("all") => Command::DiscardAll,
            "discard" => self.atom().map(|_| Command::Accepted("DISCARD"))?,
            "unlisten" if self.eat("*") => Command::Accepted("UNLISTEN"),
            "close" => Command::Close(self.name_or_all()?),
            "deallocate" => {
                self.eat("prepare");
                Command::Deallocate(self.name_or_all()?)
            }
            "declare" => self.declare()?,
            "fetch" | "move" => self.fetch(verb == "move")?,
            "copy" => return self.copy(),
            _ => return Ok(None),
        }))
    }

    fn control(&mut self, verb: &str) -> Result<Control> {
        self.eat_any(&["work", "transaction"]);
        let goes_back = verb == "rollback" && self.eat("to");
        if goes_back || verb == "release" {
            self.eat("savepoint");
            return self.atom().map(if goes_back { Control::RollbackTo } else { Control::Release });
        }
        let chains = !self.eat("and no chain") && self.eat("and chain");
        Ok(match verb {
            "savepoint" => Control::Savepoint(self.atom()?),
            "commit" | "end" => Control::Commit { chains },
            "rollback" | "abort" => Control::Rollback { chains },
            _ => {
                self.skip();
                Control::Begin(if verb == "start" { "START TRANSACTION" } else { "BEGIN" })
            }
        })
    }

    fn set(&mut self) -> Result<Command> {
        if self.eat_any(&["transaction", "session characteristics", "constraints"]) {
            self.skip();
            return Ok(Command::Accepted("SET"));
        }
        let is_local = self.eat("local");
        let name = match self.eat("session authorization") {
            true => AUTHORIZATION.into(),
            false => (self.eat("session"), self.setting()?).1,
        };
        self.eat_any(&["to", "="]);
        let value = if self.eat("default") || (name == ZONE && self.eat("local")) {
            None
        } else if self.eat("interval") {
            // It counts east, and a zone's own text counts west unless it is a bare number.
            let east = self.atom()?;
            let is_hours = !east.contains(':') && self.eat("hour");
            self.skip();
            match east.strip_prefix('-') {
                _ if is_hours => Some(east),
                _ if !east.contains(':') => {
                    return Err(Failure::new("22023", "write the zone's interval like '+02:00' or '2' HOUR"));
                }
                Some(size) => Some(format!("+{size}")),
                None => Some(format!("-{}", east.trim_start_matches('+'))),
            }
        } else {
            let mut items = vec![self.atom()?];
            while self.eat(",") {
                items.push(self.atom()?);
            }
            let item = |own: String| if name.eq_ignore_ascii_case(PATH) { quoted(&own) } else { own };
            Some(Vec::from_iter(items.into_iter().map(item)).join(", "))
        };
        Ok(Command::Set { name, value, is_local, tag: "SET" })
    }

    fn declare(&mut self) -> Result<Command> {
        let (name, is_binary) = (self.atom()?, self.eat("binary"));
        self.eat_any(&["asensitive", "insensitive"]);
        if !self.eat("no scroll") && self.eat("scroll") {
            return Err(Failure::unsupported("a cursor that goes backward"));
        }
        self.eat("cursor").then_some(()).ok_or_else(|| self.unexpected())?;
        let is_held = !self.eat("without hold") && self.eat("with hold");
        let sql = if self.eat("for") { self.sql()? } else { return Err(self.unexpected()) };
        self.skip();
        Ok(Command::Declare { name, sql, is_binary, is_held })
    }

    fn fetch(&mut self, only_moves: bool) -> Result<Command> {
        if self.eat_any(&["prior", "first", "last", "absolute", "relative", "backward", "-"]) {
            return Err(Failure::new("55000", "a cursor can only go forward, by a count"));
        }
        self.eat_any(&["forward", "next"]);
        let count = match self.tokens {
            [(Token::Number(..), ..), ..] => Some(self.atom()?.parse().map_err(|_| self.unexpected())?),
            _ => (!self.eat("all")).then_some(1),
        };
        self.eat_any(&["from", "in"]);
        Ok(Command::Fetch { name: self.atom()?, count, only_moves })
    }

    /// The engine refuses any but `COPY … TO STDOUT`.
    fn copy(&mut self) -> Result<Option<Command>> {
        let goes_out = |at: &usize| Words { tokens: &self.tokens[*at..], ..*self }.eat("to stdout");
        let Some(at) = (1..self.tokens.len()).rfind(goes_out) else { return Ok(None) };
        let text =
            |tokens: &[(Token, usize, usize)]| String::from_iter(tokens.iter().map(|own| own.0.to_string()));
        let sql = match &self.tokens[..at] {
            [(Token::LParen, ..), tokens @ .., (Token::RParen, end, _)] => {
                Words { tokens, end: *end, ..*self }.sql()?
            }
            tokens => {
                let open = tokens.iter().position(|own| own.0 == Token::LParen);
                let columns =
                    open.and_then(|at| tokens.get(at + 1..tokens.len() - 1)).map_or("*".into(), text);
                Sql::new(
                    &format!("SELECT {columns} FROM {}", text(&tokens[..open.unwrap_or(tokens.len())])),
                    0,
                )?
            }
        };
        self.tokens = &self.tokens[at + 2..];
        Ok(Some(Command::Copy(sql, Format::read(self)?)))
    }
}
