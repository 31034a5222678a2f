use vlake_connector::ErrorKind;
use vlake_planner::{Fault, Place};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    /// Names the cause, and the cure where there is one.
    pub detail: String,
    pub report: Option<std::sync::Arc<vlake_graph::Report>>,
    /// For a mistake in SQL: its kind, and where it is.
    pub fault: Option<Fault>,
    pub place: Option<Place>,
    /// The source that failed a query.
    pub source: Option<Box<str>>,
}

/// What kind of failure it is. The names are part of the public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    NotAcceptable,
    Conflict,
    InvalidRequest,
    /// What was to be stored breaks a SHACL shape.
    ShapeViolation,
    TooLarge,
    /// A source that was being registered or changed could not be reached, or refused the login.
    ConnectionFailed,
    InvalidSql,
    ReadOnly,
    QueryFailed,
    OutOfMemory,
    Cancelled,
    TimedOut,
    SchemaChanged,
    InexactValue,
    SourceUnreachable,
    SourceFailed,
    /// The source's own settings do not allow what the query asks of it.
    SourceProtected,
    /// A credential could not be checked.
    IdentityUnavailable,
    /// The caller is past their rate, or their queue is full.
    TooManyRequests,
    /// The gateway is shutting down, or has lost a worker. Trying again may help.
    Unavailable,
    DiskFull,
    Internal,
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Error {}

impl Code {
    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| name.as_str().map(Into::into)).unwrap_or_default()
    }
}

impl Error {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), report: None, fault: None, place: None, source: None }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, detail)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!("{cause}");
        Self::new(Code::Internal, cause.to_string())
    }

    /// The request is not at fault, and the same may succeed later.
    pub(crate) fn is_the_gateways(&self) -> bool {
        matches!(self.code, Code::Internal | Code::DiskFull)
    }

    /// For a write to one of the logs.
    pub(crate) fn unwritten(what: &str, cause: std::io::Error) -> Self {
        match cause.kind() {
            std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded => {
                vlake_graph::Error::full().into()
            }
            _ => Self::internal(format!("{what}: {cause}")),
        }
    }

    /// Says what it is about.
    pub(crate) fn about(self, what: impl std::fmt::Display) -> Self {
        Self { detail: format!("{what}: {}", self.detail), ..self }
    }

    /// For something that a request names in its body, rather than in its path.
    pub(crate) fn in_body(self) -> Self {
        if self.code == Code::NotFound { Self::invalid(self.detail) } else { self }
    }

    /// The same for what is hidden as for what is absent.
    pub(crate) fn missing(what: &str, name: &str) -> Self {
        Self::new(Code::NotFound, format!("there is no {what} \"{name}\", or you may not see it"))
    }

    pub(crate) fn of_source(what: &str, cause: &vlake_connector::Error) -> Self {
        let code = match cause.kind() {
            ErrorKind::Unreachable => Code::SourceUnreachable,
            ErrorKind::SchemaChanged => Code::SchemaChanged,
            ErrorKind::Value => Code::InexactValue,
            ErrorKind::Config | ErrorKind::Refused | ErrorKind::Failed => Code::SourceFailed,
        };
        Self::new(code, format!("{what}: {cause}"))
    }
}

impl From<vlake_graph::Error> for Error {
    fn from(error: vlake_graph::Error) -> Self {
        match error {
            vlake_graph::Error::Invalid(detail) => Self::invalid(detail),
            vlake_graph::Error::Conflict(detail) => Self::new(Code::Conflict, detail),
            vlake_graph::Error::TooLarge(detail) => Self::new(Code::TooLarge, detail),
            vlake_graph::Error::TimedOut(detail) => Self::new(Code::TimedOut, detail),
            vlake_graph::Error::Violations(report) => {
                let detail = report.to_string();
                Self { report: Some(report.into()), ..Self::new(Code::ShapeViolation, detail) }
            }
            vlake_graph::Error::Full(detail) => Self::new(Code::DiskFull, detail),
            vlake_graph::Error::Storage(detail) => Self::new(Code::Internal, detail),
        }
    }
}

impl From<vlake_search::Error> for Error {
    fn from(error: vlake_search::Error) -> Self {
        Self::internal(error)
    }
}

impl From<vlake_identity::Error> for Error {
    fn from(error: vlake_identity::Error) -> Self {
        match error {
            vlake_identity::Error::Refused(detail) => Self::new(Code::Unauthenticated, detail),
            vlake_identity::Error::Unavailable(detail) => Self::new(Code::IdentityUnavailable, detail),
        }
    }
}

impl From<vlake_planner::Error> for Error {
    fn from(error: vlake_planner::Error) -> Self {
        use vlake_planner::Error as E;
        let code = match &error {
            E::Source { name, table, cause } => {
                return Self {
                    source: Some(name.as_str().into()),
                    ..Self::of_source(&format!("reading {table}"), cause)
                };
            }
            E::Internal(_) => return Self::internal(error),
            E::Mistake(mistake) => {
                let code = match mistake.fault {
                    Fault::Table => Code::NotFound,
                    Fault::Syntax | Fault::Column | Fault::Function => Code::InvalidSql,
                    Fault::DivisionByZero | Fault::Conversion | Fault::Overflow => Code::QueryFailed,
                };
                return Self { fault: Some(mistake.fault), ..Self::new(code, &mistake.detail) };
            }
            E::Invalid(_) => Code::InvalidSql,
            E::ReadOnly(_) => Code::ReadOnly,
            E::NotFound(_) => Code::NotFound,
            E::Forbidden(_) => Code::Forbidden,
            E::TooLarge(_) => Code::TooLarge,
            E::Execution(_) => Code::QueryFailed,
            E::Protected(_) => Code::SourceProtected,
            E::WorkerLost(_) => Code::Unavailable,
            E::OutOfMemory(_) => Code::OutOfMemory,
        };
        Self::new(code, error.to_string())
    }
}
