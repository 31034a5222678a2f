//! How a report names a dataset.

use std::fmt;

use percent_encoding::percent_decode_str;

const LONGEST: usize = 4096;
/// In these, a path is one of folders. In an object store it is a key, of which each character counts.
const ROOTED: [&str; 2] = ["file", "hdfs"];
/// In these, what stands before an `@` is a container, and no user.
const CONTAINED: [&str; 4] = ["abfs", "abfss", "wasb", "wasbs"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A dataset's identifier, or its name in SQL.
    Key(String),
    At(Address),
}

/// It never holds a credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Empty for a namespace of OpenLineage that is no URL, which is then the host.
    pub scheme: String,
    pub host: String,
    pub port: Option<u16>,
    /// With no slash at either end.
    pub path: String,
}

/// With no empty part, `.` or `..`.
fn resolved(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Without JDBC's prefix and properties. It fails where a login cannot be told from the place, and quotes neither.
fn without_login(text: &str) -> Result<&str, String> {
    let (url, is_jdbc) = text
        .strip_prefix("jdbc:")
        .map_or((text, false), |rest| (rest.split(';').next().unwrap_or(rest), true));
    let is_unclear = match url.split_once("://") {
        // A password with a slash in it ends the host early.
        Some((lead, rest)) => {
            let (authority, path) = rest.split_once(['/', '?']).unwrap_or((rest, ""));
            let port = authority.rsplit(['@', ']']).next().and_then(|host| host.split_once(':'));
            lead.contains('@')
                || (path.contains('@') && port.is_some_and(|(_, own)| own.parse::<u16>().is_err()))
        }
        None => is_jdbc && url.contains('@'),
    };
    match is_unclear {
        true => Err("a location seems to hold a password; leave the login out of it".into()),
        false => Ok(url),
    }
}

impl Address {
    /// The path of a `file` or an `http` URL is percent-decoded. Others are as their stores print them.
    pub fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once(':')?;
        let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())),
            None => ("", Some(rest).filter(|rest| rest.starts_with('/'))?),
        };
        let scheme = match scheme.to_ascii_lowercase().as_str() {
            _ if !is_scheme => return None,
            "s3a" | "s3n" => "s3".into(),
            "postgresql" => "postgres".into(),
            "mariadb" => "mysql".into(),
            other => other.to_owned(),
        };
        let is_contained = CONTAINED.contains(&scheme.as_str()) && !authority.contains(':');
        let host = if is_contained { authority } else { authority.rsplit('@').next().unwrap_or_default() };
        let host = host.to_ascii_lowercase();
        let (host, port) =
            match host.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?))) {
                Some((host, port)) => (host.into(), Some(port)),
                None if scheme == "file" && host == "localhost" => (String::new(), None),
                None => (host, None),
            };
        let path =
            path.split_once('?').filter(|(_, query)| query.contains('=')).map_or(path, |(path, _)| path);
        let path =
            if ROOTED.contains(&scheme.as_str()) { resolved(path) } else { path.trim_matches('/').into() };
        let address = Self { scheme, host, port, path };
        Some(if ["file", "http", "https"].contains(&address.scheme.as_str()) {
            address.decoded()
        } else {
            address
        })
    }

    /// A source's URL is always percent-encoded.
    pub fn of_source(url: &str) -> Option<Self> {
        Self::parse(url).map(|own| if own.scheme == "file" { own } else { own.decoded() })
    }

    fn decoded(self) -> Self {
        Self { path: percent_decode_str(&self.path).decode_utf8_lossy().into(), ..self }
    }

    /// A port that either leaves out is taken to be the same.
    pub fn is_on_server_of(&self, other: &Self) -> bool {
        (&self.scheme, &self.host) == (&other.scheme, &other.host)
            && self.port.zip(other.port).is_none_or(|(a, b)| a == b)
    }

    /// Its path from a folder that it is, or lies in.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.path.strip_prefix(&folder.path).filter(|_| self.is_on_server_of(folder))?;
        if folder.path.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// All but the path.
    pub fn origin(&self) -> String {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        if self.scheme.is_empty() {
            self.host.clone()
        } else {
            format!("{}://{}{port}", self.scheme, self.host)
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.origin(), self.path)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => key.fmt(f),
            Self::At(address) => address.fmt(f),
        }
    }
}

impl Location {
    /// A URL, an absolute path, or else a key.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = if text.trim().starts_with('/') { text.trim() } else { without_login(text.trim())? };
        let local =
            || Address { scheme: "file".into(), host: String::new(), port: None, path: resolved(text) };
        let address = if text.starts_with('/') { Some(local()) } else { Address::parse(text) };
        address.map_or_else(|| Self::Key(text.into()), Self::At).checked()
    }

    /// As OpenLineage names a dataset. The namespace `vlake` holds this catalog's own names.
    pub fn of_namespace(namespace: &str, name: &str) -> Result<Self, String> {
        let namespace = without_login(namespace)?;
        let plain =
            || Address { scheme: String::new(), host: namespace.into(), port: None, path: String::new() };
        let mut address = match namespace {
            "vlake" => return Self::Key(name.into()).checked(),
            "file" => Address::parse("file:///"),
            _ => Address::parse(namespace),
        }
        .unwrap_or_else(plain);
        address.path = format!("{}/{}", address.path, name.trim_matches('/')).trim_matches('/').into();
        Self::At(address).checked()
    }

    fn checked(self) -> Result<Self, String> {
        let text = self.to_string();
        if text.is_empty() || text.len() > LONGEST || text.contains(char::is_control) {
            return Err(format!("a location must be 1 to {LONGEST} bytes, with no control characters"));
        }
        Ok(self)
    }
}
