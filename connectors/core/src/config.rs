use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::Url;
use vlake_metamodel::{Entity, EntityKind, EntityName, Overlap};
use wildmatch::WildMatch;

use crate::{Error, Result};

/// The key of the password among a source's secrets.
pub(crate) const PASSWORD: &str = "password";

/// A source's checked settings, with the secrets apart. [`crate::Registry::configure`] makes one.
#[derive(Clone, Debug)]
pub struct SourceConfig {
    /// Without credentials or a query.
    pub url: Url,
    pub user: Option<String>,
    pub options: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, SecretString>,
    /// The gateway writes to it.
    pub is_output: bool,
}

impl SourceConfig {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.options.get(key).map(String::as_str)
    }

    pub fn secret(&self, key: &str) -> Option<&str> {
        self.secrets.get(key).map(ExposeSecret::expose_secret)
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.text(key).map(|value| value == "true")
    }

    pub fn count(&self, key: &str) -> Option<usize> {
        self.text(key)?.parse().ok()
    }

    pub fn duration(&self, key: &str) -> Option<Duration> {
        humantime::parse_duration(self.text(key)?).ok()
    }

    pub fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.text(key).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    pub fn max_connections(&self) -> usize {
        self.count("max_connections").unwrap_or(8)
    }

    /// The URL's path with its escapes undone.
    pub fn path(&self) -> String {
        decode(self.url.path())
    }

    /// Reads the password anew, so call it for each connection.
    pub fn password(&self) -> Result<Option<SecretString>> {
        if let Some(name) = self.text("password_env") {
            let value = std::env::var(name).map_err(|_| {
                Error::config(format!("password_env names {name}, which is not set for the gateway"))
            })?;
            return Ok(Some(value.into()));
        }
        if let Some(path) = self.text("password_file") {
            let text = std::fs::read_to_string(path).map_err(|e| {
                Error::config(format!("the gateway cannot read the password_file {path}: {e}"))
            })?;
            return Ok(Some(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into()));
        }
        Ok(self.secrets.get(PASSWORD).cloned())
    }

    /// With no user and no password.
    #[must_use]
    pub fn without_login(&self) -> Self {
        let mut config = Self { user: None, ..self.clone() };
        config.secrets.remove(PASSWORD);
        config.options.retain(|key, _| !crate::registry::PASSWORD_OPTIONS.contains(&key.as_str()));
        config
    }

    /// The options that are given for some tables alone, each with its pattern, its own key and its value.
    pub fn table_options(&self) -> impl Iterator<Item = (&str, &str, &String)> {
        self.options
            .iter()
            .filter_map(|(key, value)| key.rsplit_once('.').map(|(pattern, own)| (pattern, own, value)))
    }

    /// As they hold for a table that goes by these names. Of two patterns that match, the longer wins.
    #[must_use]
    pub fn for_table(&self, names: &[EntityName]) -> Self {
        let mut own = Vec::from_iter(
            self.table_options()
                .filter(|(pattern, ..)| names.iter().any(|name| Self::matches(pattern, name))),
        );
        own.sort_by_key(|(pattern, ..)| pattern.len());
        let mut config = self.clone();
        config.options.extend(own.into_iter().map(|(_, key, value)| (key.into(), value.clone())));
        config
    }

    pub fn matches(pattern: &str, name: &EntityName) -> bool {
        any_matches(&[WildMatch::new_case_insensitive(pattern)], &name.schema, &name.name)
    }

    fn patterns(&self, key: &str) -> Vec<WildMatch> {
        self.list(key).map(WildMatch::new_case_insensitive).collect()
    }

    pub fn selection(&self) -> Selection {
        Selection {
            include: self.patterns("include"),
            exclude: self.patterns("exclude"),
            text: self.patterns("text_columns"),
        }
    }

    pub fn protection(&self) -> Protection {
        Protection {
            pushdown: self.flag("pushdown").unwrap_or(true),
            shares_keys: self.flag("share_keys").unwrap_or(true),
            statement_timeout: self.duration("statement_timeout"),
            max_rows: self.count("max_rows").map(|rows| rows as u64),
            max_bytes: self.text("max_bytes").and_then(crate::parse::size),
            require_key: self.patterns("require_key"),
        }
    }
}

/// What a query may ask of a source, by the options of the same names. The gateway enforces it.
#[derive(Clone, Debug)]
pub struct Protection {
    pub pushdown: bool,
    pub shares_keys: bool,
    pub statement_timeout: Option<Duration>,
    pub max_rows: Option<u64>,
    pub max_bytes: Option<u64>,
    require_key: Vec<WildMatch>,
}

impl Protection {
    /// A table is also scanned through its views, its partitions and its parents.
    pub fn requires_key(&self, entity: &Entity) -> bool {
        let others = match &entity.overlap {
            Overlap::With(others) if entity.kind != EntityKind::MaterializedView => &others[..],
            _ => &[],
        };
        others.iter().chain([&entity.name]).any(|own| any_matches(&self.require_key, &own.schema, &own.name))
    }
}

/// What a harvest is to take, by the options `include`, `exclude` and `text_columns`. Case is ignored.
#[derive(Clone, Debug)]
pub struct Selection {
    include: Vec<WildMatch>,
    exclude: Vec<WildMatch>,
    text: Vec<WildMatch>,
}

impl Selection {
    pub fn wants(&self, entity: &EntityName) -> bool {
        (self.include.is_empty() || any_matches(&self.include, &entity.schema, &entity.name))
            && !self.excludes(entity)
    }

    pub fn excludes(&self, entity: &EntityName) -> bool {
        any_matches(&self.exclude, &entity.schema, &entity.name)
    }

    pub fn reads_as_text(&self, entity: &EntityName, column: &str) -> bool {
        !self.text.is_empty() && any_matches(&self.text, &entity.schema, &format!("{}.{column}", entity.name))
    }
}

/// A pattern without a dot is never tried on the schema, so that `pub*` does not take all of `public`.
fn any_matches(patterns: &[WildMatch], schema: &str, name: &str) -> bool {
    patterns.iter().any(|pattern| {
        pattern.matches(name)
            || (pattern.pattern_chars().contains(&'.') && pattern.matches(&format!("{schema}.{name}")))
    })
}

/// A URL as a user typed it, taken apart. No error quotes it, since it may hold a password.
#[derive(Debug)]
pub struct Address {
    pub url: Url,
    pub user: Option<String>,
    pub password: Option<SecretString>,
    pub options: Vec<(String, String)>,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        const ESCAPE: &str = "in a user name or password, write / ? # and @ as %2F %3F %23 and %40";
        let text = text.trim();
        let text = text.strip_prefix("jdbc:").unwrap_or(text);
        if !text.contains("://") {
            return Err(Error::config(
                "the URL has no scheme; write it like postgres://user@host/database or file:///absolute/folder",
            ));
        }
        let invalid = |cause| {
            let hosts = text.rsplit('@').next().unwrap_or_default().split('?').next().unwrap_or_default();
            let hint = match cause == url::ParseError::InvalidPort && hosts.contains(',') {
                true => "where a source takes several hosts, they share one port, as in host1,host2:9042",
                false if text.contains("@/") => "with no host, give the user apart from the URL",
                false => ESCAPE,
            };
            Error::config(format!("the URL is not valid: {cause}; {hint}"))
        };
        let mut url = Url::parse(text).map_err(invalid)?;
        // An unescaped / or ? in a password ends the host early, and would leave the password in the path.
        let late_at = url.has_host() && url[url::Position::BeforePath..].contains('@');
        if late_at || url.fragment().is_some() {
            return Err(Error::config(format!(
                "the URL has a # or an @ after its host; {ESCAPE}, and elsewhere too"
            )));
        }
        let mut user = Some(decode(url.username())).filter(|user| !user.is_empty());
        let mut password = url.password().map(decode);
        let mut options = Vec::new();
        // A plus sign is kept, since keys in base64 have them.
        for pair in url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair
                .split_once('=')
                .ok_or_else(|| Error::config("after the URL's ?, write key=value&key=value"))?;
            match key {
                "user" => user = Some(decode(value)),
                PASSWORD => password = Some(decode(value)),
                _ => options.push((decode(key), decode(value))),
            }
        }
        url.set_query(None);
        // These fail only for URLs that cannot have credentials.
        let _ = url.set_password(None);
        let _ = url.set_username("");
        Ok(Self { url, user, password: password.map(Into::into), options })
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
