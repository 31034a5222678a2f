//! What `SET` changes and `SHOW` tells. A setting that would change an answer either takes effect or is refused.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use vlake_lake::quoted;
use vlake_pg_catalog::SERVER_VERSION;

use crate::failure::{Failure, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    /// It is kept, and has no bearing here.
    Any,
    Fixed,
    /// Any value that contains one of these stands for the default.
    Only(&'static [&'static str]),
    Zone,
    Span,
}

const ON: Rule = Rule::Only(&["on", "true"]);
pub const ISOLATION: &str = "transaction_isolation";
pub const ZONE: &str = "TimeZone";
pub const PATH: &str = "search_path";
pub const AUTHORIZATION: &str = "session_authorization";

/// Each with its default. The first [`REPORTED`] are told to the client whenever they change.
const KNOWN: [(&str, &str, Rule); 36] = [
    ("application_name", "", Rule::Any),
    ("client_encoding", "UTF8", Rule::Only(&["utf8", "utf-8", "unicode", "sql_ascii"])),
    ("DateStyle", "ISO, MDY", Rule::Only(&["iso"])),
    ("integer_datetimes", "on", Rule::Fixed),
    ("IntervalStyle", "postgres", Rule::Only(&["postgres"])),
    ("is_superuser", "off", Rule::Fixed),
    ("server_encoding", "UTF8", Rule::Fixed),
    ("server_version", SERVER_VERSION, Rule::Fixed),
    (AUTHORIZATION, "", Rule::Fixed),
    ("standard_conforming_strings", "on", ON),
    (ZONE, "UTC", Rule::Zone),
    (PATH, "", Rule::Any),
    ("statement_timeout", "0", Rule::Span),
    ("server_version_num", "160004", Rule::Fixed),
    ("max_identifier_length", "255", Rule::Fixed),
    ("max_index_keys", "32", Rule::Fixed),
    ("lc_collate", "C", Rule::Fixed),
    ("lc_ctype", "C", Rule::Fixed),
    ("default_table_access_method", "heap", Rule::Fixed),
    ("role", "none", Rule::Only(&["none"])),
    ("bytea_output", "hex", Rule::Only(&["hex"])),
    ("row_security", "on", ON),
    (ISOLATION, "read committed", Rule::Only(&["read", "serializable"])),
    ("default_transaction_isolation", "read committed", Rule::Only(&["read", "serializable"])),
    ("transaction_read_only", "on", Rule::Only(&[""])),
    ("default_transaction_read_only", "on", Rule::Only(&[""])),
    ("default_transaction_deferrable", "off", Rule::Any),
    ("client_min_messages", "notice", Rule::Any),
    ("extra_float_digits", "1", Rule::Any),
    ("lock_timeout", "0", Rule::Span),
    ("idle_in_transaction_session_timeout", "0", Rule::Span),
    ("idle_session_timeout", "0", Rule::Span),
    ("synchronous_commit", "on", Rule::Any),
    ("work_mem", "4MB", Rule::Any),
    ("jit", "off", Rule::Any),
    ("geqo", "on", Rule::Any),
];
const REPORTED: usize = 11;
/// Of names and values together.
const MOST_BYTES: usize = 16 << 10;

type Values = BTreeMap<String, String>;

#[derive(Clone, Default)]
pub struct Settings {
    /// What `RESET` goes back to.
    first: Values,
    set: Values,
    /// Until the transaction ends.
    local: Values,
}

/// Its own spelling, its default and its rule. A name with a dot is an application's own.
fn known(name: &str) -> Result<(String, &'static str, Rule)> {
    match KNOWN.iter().find(|(own, ..)| own.eq_ignore_ascii_case(name)) {
        Some((own, default, rule)) => Ok(((*own).into(), default, *rule)),
        None if name.contains('.') || name.starts_with("enable_") => Ok((name.to_lowercase(), "", Rule::Any)),
        None => Err(Failure::new("42704", format!("unrecognized configuration parameter \"{name}\""))),
    }
}

/// The name that Arrow has for a zone. A bare number is hours east, and any other offset is west, as in POSIX.
fn arrow_zone(written: &str) -> Option<String> {
    if let Some(zone) = chrono_tz::TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(written)) {
        return Some(zone.name().into());
    }
    let minutes = written.parse::<f64>().ok().map(|hours| (hours * 60.0) as i32).or_else(|| {
        let offset = written.strip_prefix("GMT").or(written.strip_prefix("UTC")).unwrap_or(written);
        let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "0"));
        let west = i32::from(hours.parse::<i8>().ok()?).abs() * 60 + i32::from(minutes.parse::<u8>().ok()?);
        Some(if offset.starts_with('-') { west } else { -west })
    })?;
    let (sign, size) = (if minutes < 0 { '-' } else { '+' }, minutes.unsigned_abs());
    (size < 16 * 60)
        .then(|| if size == 0 { "UTC".into() } else { format!("{sign}{:02}:{:02}", size / 60, size % 60) })
}

/// A bare number is milliseconds.
fn span(written: &str) -> Option<Duration> {
    written
        .parse()
        .ok()
        .map(Duration::from_millis)
        .or_else(|| humantime::parse_duration(&written.replace(' ', "")).ok())
}

fn span_text(span: Duration) -> String {
    let (count, units) =
        (span.as_millis(), [(86_400_000, "d"), (3_600_000, "h"), (60_000, "min"), (1000, "s")]);
    let (size, unit) = units.into_iter().find(|(size, _)| count % size == 0).unwrap_or((1, "ms"));
    if count == 0 { "0".into() } else { format!("{}{unit}", count / size) }
}

/// The words of the startup parameter `options`, in which a backslash keeps a space.
fn words(options: &str) -> Vec<String> {
    options.replace("\\ ", "\0").split_whitespace().map(|word| word.replace('\0', " ")).collect()
}

impl Settings {
    pub fn new(user: &str, schema: &str, startup: &[(&str, &str)]) -> Result<Self> {
        let mut settings = Self::default();
        settings.set.extend([(AUTHORIZATION.into(), user.into()), (PATH.into(), quoted(schema))]);
        for (name, value) in startup.iter().filter(|(name, _)| !["", "user", "database"].contains(name)) {
            if *name != "options" {
                settings.set(name, Some(value), false)?;
                continue;
            }
            for word in words(value).iter().filter(|word| *word != "-c") {
                let pair =
                    word.strip_prefix("--").or(word.strip_prefix("-c")).unwrap_or(word).split_once('=');
                let (name, value) =
                    pair.ok_or_else(|| Failure::new("42601", "write options as -c name=value"))?;
                settings.set(&name.replace('-', "_"), Some(value), false)?;
            }
        }
        Ok(Self { first: settings.set, ..Self::default() })
    }

    /// Without a value it goes back to the one that the connection began with.
    pub fn set(&mut self, name: &str, value: Option<&str>, is_local: bool) -> Result {
        let (name, default, rule) = known(name)?;
        let invalid =
            |cure: &str| Failure::new("22023", format!("invalid value for parameter \"{name}\"; {cure}"));
        let value = match (value, rule) {
            (None, _) => self.first.get(&name).map_or(default, String::as_str).into(),
            (Some(value), Rule::Any) => value.into(),
            (Some(_), Rule::Fixed) => {
                return Err(Failure::new("55P02", format!("parameter \"{name}\" cannot be changed")));
            }
            (Some(value), Rule::Only(signs)) => {
                match signs.iter().any(|sign| value.to_lowercase().contains(sign)) {
                    true if !value.contains("verbose") && !value.contains("8601") => default.into(),
                    _ => return Err(Failure::unsupported(&format!("a {name} other than {default}"))),
                }
            }
            (Some(value), Rule::Zone) => {
                let zone = arrow_zone(value).ok_or_else(|| invalid("name a zone such as Europe/Paris"))?;
                if zone.starts_with(['+', '-']) { value.into() } else { zone }
            }
            (Some(value), Rule::Span) => {
                span_text(span(value).ok_or_else(|| invalid("give a time such as 30s"))?)
            }
        };
        let values = if is_local { &mut self.local } else { &mut self.set };
        if values.iter().chain([(&name, &value)]).map(|(name, value)| name.len() + value.len()).sum::<usize>()
            > MOST_BYTES
        {
            return Err(Failure::new(
                "54000",
                format!("the settings are past the limit of {MOST_BYTES} bytes"),
            ));
        }
        values.insert(name.clone(), value);
        self.local.retain(|own, _| is_local || *own != name);
        Ok(())
    }

    pub fn reset_all(&mut self) {
        self.set.clear();
        self.end_transaction();
    }

    pub fn end_transaction(&mut self) {
        self.local.clear();
    }

    /// Its name in its own spelling, and its value.
    pub fn get(&self, name: &str) -> Result<(String, String)> {
        let (name, default, _) = known(name)?;
        let value = [&self.local, &self.set, &self.first].into_iter().find_map(|values| values.get(&name));
        Ok((name, value.map_or(default, String::as_str).into()))
    }

    pub fn all(&self) -> Vec<(String, String)> {
        let own = [&self.first, &self.set, &self.local].into_iter().flat_map(Values::clone);
        Vec::from_iter(Values::from_iter(
            KNOWN.map(|(name, default, _)| (name.into(), default.into())).into_iter().chain(own),
        ))
    }

    pub fn reported(&self) -> Vec<(String, String)> {
        KNOWN[..REPORTED].iter().filter_map(|(name, ..)| self.get(name).ok()).collect()
    }

    fn value(&self, name: &str) -> String {
        self.get(name).map(|(_, value)| value).unwrap_or_default()
    }

    /// `None` for UTC.
    pub fn zone(&self) -> Option<Arc<str>> {
        Some(self.value(ZONE))
            .filter(|zone| zone != "UTC")
            .and_then(|zone| arrow_zone(&zone))
            .filter(|zone| !["UTC", "Etc/UTC"].contains(&zone.as_str()))
            .map(Into::into)
    }

    pub fn timeout(&self) -> Option<Duration> {
        span(&self.value("statement_timeout")).filter(|span| !span.is_zero())
    }

    pub fn search_path(&self) -> Vec<String> {
        let (path, mut is_quoted) = (self.value(PATH), false);
        let parts = path.split(|c| {
            is_quoted ^= c == '"';
            c == ',' && !is_quoted
        });
        let name = |part: &str| match part.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some("$user") => self.value(AUTHORIZATION),
            Some(inner) => inner.replace("\"\"", "\""),
            None => part.trim().to_lowercase(),
        };
        parts.map(name).filter(|name| !name.is_empty()).collect()
    }
}
