//! Errors, each with its SQLSTATE.

use pgwire::messages::response::ErrorResponse;
use vlake_lake::{Code, Error, Fault};

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// The protocol's library refuses a longer error.
const MOST_MESSAGE_BYTES: usize = 8000;

#[derive(Debug)]
pub struct Failure {
    state: &'static str,
    message: String,
    /// In characters, from 0.
    offset: Option<usize>,
    routine: Option<&'static str>,
    /// The connection ends with it.
    pub is_fatal: bool,
}

impl Failure {
    pub fn new(state: &'static str, message: impl Into<String>) -> Self {
        Self { state, message: message.into(), offset: None, routine: None, is_fatal: false }
    }

    /// Names the routine that PostgreSQL would have raised it in.
    pub fn raised_in(self, routine: &'static str) -> Self {
        Self { routine: Some(routine), ..self }
    }

    pub fn fatal(state: &'static str, message: impl Into<String>) -> Self {
        Self { is_fatal: true, ..Self::new(state, message) }
    }

    pub fn unsupported(what: &str) -> Self {
        Self::new("0A000", format!("not supported: {what}"))
    }

    pub fn malformed(what: impl std::fmt::Display) -> Self {
        Self::fatal("08P01", format!("the client broke the protocol: {what}"))
    }

    /// For SQL that begins after so many characters of what the client sent.
    pub fn in_sql(error: Error, sql: &str, before: usize) -> Self {
        Self { offset: error.place.map(|place| before + place.offset(sql)), ..error.into() }
    }

    pub fn response(&self) -> ErrorResponse {
        let severity = if self.is_fatal { "FATAL" } else { "ERROR" };
        let message =
            self.message[..self.message.floor_char_boundary(MOST_MESSAGE_BYTES)].replace('\0', "\\0");
        let fields =
            [(b'S', severity.into()), (b'V', severity.into()), (b'C', self.state.into()), (b'M', message)];
        let more = [
            self.offset.map(|at| (b'P', (at + 1).to_string())),
            self.routine.map(|name| (b'R', name.into())),
        ];
        ErrorResponse::new(fields.into_iter().chain(more.into_iter().flatten()).collect())
    }
}

impl From<Error> for Failure {
    fn from(Error { code, fault, detail, .. }: Error) -> Self {
        let state = match (fault, code) {
            (Some(Fault::Syntax), _) => "42601",
            (Some(Fault::Table), _) | (_, Code::NotFound) => "42P01",
            (Some(Fault::Column), _) => "42703",
            (Some(Fault::Function), _) => "42883",
            (Some(Fault::DivisionByZero), _) => "22012",
            (Some(Fault::Conversion), _) => "22P02",
            (Some(Fault::Overflow), _) => "22003",
            (_, Code::Unauthenticated) => return Self::fatal("28000", detail),
            (_, Code::Forbidden) => "42501",
            (_, Code::InvalidSql) if detail.starts_with("not supported") => "0A000",
            (_, Code::InvalidSql | Code::InvalidRequest) => "42000",
            (_, Code::ReadOnly) => "25006",
            (_, Code::TooLarge) => "54000",
            (_, Code::QueryFailed | Code::InexactValue) => "22000",
            (_, Code::OutOfMemory) => "53200",
            (_, Code::SourceProtected) => "53400",
            (_, Code::Cancelled | Code::TimedOut) => "57014",
            (_, Code::SchemaChanged | Code::Conflict) => "55000",
            // Class 08 would make a pool drop its own connection, which is sound.
            (_, Code::SourceUnreachable | Code::ConnectionFailed) => "HV00N",
            (_, Code::SourceFailed) => "HV000",
            (_, Code::TooManyRequests) => "53400",
            (_, Code::DiskFull) => "53100",
            (_, Code::Unavailable) => "57P03",
            (_, Code::IdentityUnavailable) => "58000",
            (_, Code::Internal | Code::MethodNotAllowed | Code::NotAcceptable | Code::ShapeViolation) => {
                "XX000"
            }
        };
        Self::new(state, detail)
    }
}

impl From<vlake_pg_catalog::Error> for Failure {
    fn from(error: vlake_pg_catalog::Error) -> Self {
        Self::new(error.state, error.message)
    }
}

impl From<std::io::Error> for Failure {
    fn from(cause: std::io::Error) -> Self {
        Self::fatal("08006", cause.to_string())
    }
}
