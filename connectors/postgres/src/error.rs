//! The driver's errors, sorted by what the caller can do about them.

use std::error::Error as _;

use tokio_postgres::error::SqlState;
use vlake_connector::{Error, ErrorKind};
use vlake_net::Server;

pub fn of_login(server: &Server, error: &tokio_postgres::Error) -> Error {
    if let Some(refusal) = error.as_db_error() {
        let kind = match &refusal.code().code()[..2] {
            "53" | "57" => ErrorKind::Unreachable,
            _ => ErrorKind::Refused,
        };
        return Error::new(kind, format!("PostgreSQL at {server} refused the login: {}", refusal.message()));
    }
    let cause = cause(error);
    if cause == "password missing" {
        Error::new(
            ErrorKind::Refused,
            format!("PostgreSQL at {server} wants a password for \"{}\"", server.user),
        )
    } else if error.to_string().contains("TLS") || cause.contains("alert") {
        server.tls_failure(cause)
    } else {
        Error::unreachable(format!(
            "{server} did not answer as PostgreSQL does: {cause}; check the port and the scheme"
        ))
    }
}

/// The server's own words may quote a row, so they go in the quote.
pub fn of_statement(error: tokio_postgres::Error) -> Error {
    let Some(failure) = error.as_db_error() else {
        return Error::unreachable(format!("the connection to PostgreSQL was lost: {}", cause(&error)));
    };
    let code = failure.code();
    let (kind, message) = match code {
        &SqlState::UNDEFINED_TABLE | &SqlState::INVALID_SCHEMA_NAME => {
            return Error::table_gone().quoting(failure.message());
        }
        &SqlState::INSUFFICIENT_PRIVILEGE => {
            (ErrorKind::Refused, "the source's account may not read this".into())
        }
        _ if code.code().starts_with("57P") => {
            (ErrorKind::Unreachable, "PostgreSQL ended the connection".into())
        }
        _ => (ErrorKind::Failed, format!("PostgreSQL failed the statement with SQLSTATE {}", code.code())),
    };
    Error::new(kind, message).quoting(failure.message())
}

fn cause(error: &tokio_postgres::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}
