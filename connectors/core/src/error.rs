use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Computed;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the caller can do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The URL or an option is wrong.
    Config,
    /// The source did not answer, or went away. Trying again may help.
    Unreachable,
    /// The source refused the credentials, or what they tried to read.
    Refused,
    /// The entity is no longer as it was harvested.
    SchemaChanged,
    /// A value cannot be delivered exactly.
    Value,
    /// The source reported some other failure.
    Failed,
}

/// A connector's error. The message quotes no data and no secret. Words that may quote data, such as the
/// source's own, are kept apart so that the gateway can withhold them from a restricted caller.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    column: Option<String>,
    quote: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), column: None, quote: None }
    }

    pub fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub fn unreachable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unreachable, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// A value of `column` cannot be delivered. `problem` completes "column x holds …".
    pub fn value(column: &str, problem: impl fmt::Display) -> Self {
        let message = format!(
            "column \"{column}\" holds {problem}; to read such values, name the column in the source's text_columns option"
        );
        Self::new(ErrorKind::Value, message).about(column)
    }

    /// The entity is no longer at the source.
    pub fn table_gone() -> Self {
        Self::new(
            ErrorKind::SchemaChanged,
            "the table has gone since the last harvest; harvest the source again",
        )
    }

    /// `column` is not as it was harvested. `change` completes "column x …".
    pub fn column_changed(column: &str, change: impl fmt::Display) -> Self {
        let message =
            format!("column \"{column}\" {change} since the last harvest; harvest the source again");
        Self::new(ErrorKind::SchemaChanged, message).about(column)
    }

    /// Records that the message names this column.
    #[must_use]
    pub fn about(mut self, column: &str) -> Self {
        self.column = Some(column.into());
        self
    }

    /// For an error of a join or a grouping: names the source's own column in place of the result's.
    #[must_use]
    pub fn traced(self, computed: &Computed) -> Self {
        let Some(column) = self.column.as_ref().filter(|_| self.kind == ErrorKind::Value) else {
            return self;
        };
        let Some(own) = computed.origin(column) else {
            return Self::new(self.kind, "a sum is not a number, or is past the limit of 38 digits");
        };
        let message = self.message.replacen(&format!("\"{column}\""), &format!("\"{own}\""), 1);
        Self { message, column: Some(own), ..self }
    }

    /// Adds words that may quote data, or say where in it the error lies, before any that it has.
    #[must_use]
    pub fn quoting(mut self, quote: impl fmt::Display) -> Self {
        self.quote = Some(self.quote.map_or_else(|| quote.to_string(), |inner| format!("{quote}: {inner}")));
        self
    }

    /// The error as it may be shown to a caller who sees only part of the table.
    #[must_use]
    pub fn redacted(self, may_name: impl Fn(&str) -> bool) -> Self {
        match &self.column {
            Some(column) if !may_name(column) => {
                Self::new(self.kind, "the table could not be read; an administrator's query will show why")
            }
            _ => Self { quote: None, ..self },
        }
    }

    /// The error as it may be shown to one who may not know where the source is, nor how it is logged in to.
    #[must_use]
    pub fn discreet(self) -> Self {
        let what = match self.kind {
            ErrorKind::Unreachable => "the source could not be reached, or went away",
            ErrorKind::Refused => "the source refused the gateway",
            ErrorKind::Config => "the source's settings do not work",
            // A store's words for a file that has gone say where that was.
            ErrorKind::SchemaChanged => return Self { quote: None, ..self },
            ErrorKind::Value | ErrorKind::Failed => return self,
        };
        Self::new(self.kind, format!("{what}; its steward's query will show why"))
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.quote.as_ref().map_or(Ok(()), |quote| write!(f, " ({quote})"))
    }
}

impl std::error::Error for Error {}
