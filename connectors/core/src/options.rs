//! The options that a source takes, and their checks.

use std::time::Duration;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct OptionSpec {
    pub key: &'static str,
    pub kind: OptionKind,
    pub help: &'static str,
    /// Other programs' names for the option, as they come in pasted URLs.
    pub aliases: &'static [&'static str],
    /// It can also be given as `PATTERN.key`, for the tables that the pattern matches.
    pub is_by_table: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionKind {
    Text,
    /// Stored encrypted, and never shown.
    Secret,
    Flag,
    /// A whole number within these bounds.
    Count(u32, u32),
    /// Such as `90s` or `6h`, and at least a second.
    Duration,
    /// Bytes, such as `4096`, `500MB` or `2GB`.
    Size,
    /// Text items with commas between them.
    List,
    Choice(&'static [&'static str]),
}

/// The options that every source takes.
pub const COMMON_OPTIONS: &[OptionSpec] = &[
    OptionSpec::new(
        "include",
        OptionKind::List,
        "Harvest only these: `table` or `schema.table`, with * and ?",
    ),
    OptionSpec::new("exclude", OptionKind::List, "Leave these out of the harvest; patterns as for include"),
    OptionSpec::new(
        "text_columns",
        OptionKind::List,
        "Read these as the source's own text: `table.column` or `schema.table.column`, with * and ?",
    ),
    OptionSpec::new(
        "max_connections",
        OptionKind::Count(1, 1024),
        "The most connections or reads at once (8)",
    ),
    OptionSpec::new(
        "connection_group",
        OptionKind::Text,
        "Sources of one group share their lowest max_connections",
    ),
    OptionSpec::new("harvest_every", OptionKind::Duration, "Harvest again at this interval, such as 6h"),
    OptionSpec::new(
        "pushdown",
        OptionKind::Flag,
        "Send the source the work that it does exactly, and join keys (true)",
    ),
    OptionSpec::new(
        "find_joins",
        OptionKind::Flag,
        "Sample its key columns, to find how its tables join (true, but for JSON APIs)",
    ),
    OptionSpec::new(
        "workers",
        OptionKind::Flag,
        "Let workers read it (true, but for files on the gateway's own disk)",
    ),
    OptionSpec::new("share_keys", OptionKind::Flag, "Let its values go to other sources as join keys (true)"),
    OptionSpec::new(
        "statement_timeout",
        OptionKind::Duration,
        "Cancel a read that lasts longer, such as 30s",
    ),
    OptionSpec::new(
        "max_rows",
        OptionKind::Count(1, u32::MAX),
        "The most rows that one query may take from it",
    ),
    OptionSpec::new("max_bytes", OptionKind::Size, "The most that one query may take from it, such as 500MB"),
    OptionSpec::new(
        "require_key",
        OptionKind::List,
        "Read these only by a key's values; patterns as for include",
    ),
    OptionSpec::new("password_env", OptionKind::Text, "A variable of the gateway that holds the password"),
    OptionSpec::new("password_file", OptionKind::Text, "A file on the gateway that holds the password"),
];

impl OptionSpec {
    pub const fn new(key: &'static str, kind: OptionKind, help: &'static str) -> Self {
        Self { key, kind, help, aliases: &[], is_by_table: false }
    }

    #[must_use]
    pub const fn by_table(mut self) -> Self {
        self.is_by_table = true;
        self
    }

    #[must_use]
    pub const fn or(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    /// The value in its one stored spelling.
    pub(crate) fn check(&self, value: &str) -> Result<String> {
        let refuse =
            |wanted: String| Error::config(format!("option {} must be {wanted}, not \"{value}\"", self.key));
        match self.kind {
            OptionKind::Text | OptionKind::Secret | OptionKind::List => Ok(value.into()),
            OptionKind::Flag => match value.to_ascii_lowercase().as_str() {
                "true" | "on" | "yes" | "1" => Ok("true".into()),
                "false" | "off" | "no" | "0" => Ok("false".into()),
                _ => Err(refuse("true or false".into())),
            },
            OptionKind::Count(least, most) => match value.parse::<u32>() {
                Ok(count) if (least..=most).contains(&count) => Ok(count.to_string()),
                _ => Err(refuse(format!("a whole number from {least} to {most}"))),
            },
            OptionKind::Duration => match humantime::parse_duration(value) {
                Ok(duration) if duration >= Duration::from_secs(1) => Ok(value.into()),
                _ => Err(refuse("a duration of a second or more, such as 30m or 6h".into())),
            },
            OptionKind::Size => match crate::parse::size(value) {
                Some(1..) => Ok(value.into()),
                _ => Err(refuse("a size, such as 500MB or 2GB".into())),
            },
            OptionKind::Choice(choices) => {
                let spelled = value.to_ascii_lowercase().replace('_', "-");
                let known = choices.contains(&spelled.as_str());
                known.then_some(spelled).ok_or_else(|| refuse(format!("one of {}", choices.join(", "))))
            }
        }
    }
}

pub(crate) fn find<'a>(specs: &'a [OptionSpec], key: &str) -> Result<&'a OptionSpec> {
    if let Some((_, own)) = key.rsplit_once('.').filter(|_| specs.iter().any(|spec| spec.is_by_table)) {
        let whole =
            || Error::config(format!("option {own} holds for the whole source, and takes no table's name"));
        return Some(find(specs, own)?).filter(|spec| spec.is_by_table).ok_or_else(whole);
    }
    specs.iter().find(|spec| spec.key == key || spec.aliases.contains(&key)).ok_or_else(|| {
        let keys: Vec<_> = specs.iter().map(|spec| spec.key).collect();
        let hint =
            match keys.iter().find(|known| key.len() < 64 && strsim::damerau_levenshtein(known, key) <= 2) {
                Some(near) => format!("did you mean {near}?"),
                None => format!("this source takes {}", keys.join(", ")),
            };
        Error::config(format!("unknown option \"{key}\"; {hint}"))
    })
}
