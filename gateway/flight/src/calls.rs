//! What every call has: its credential, and its failure.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use tonic::Status;
use tonic::metadata::MetadataMap;
use vlake_lake::{Code, Error};

pub type Result<T> = std::result::Result<T, Status>;

/// A status travels in a header, which clients keep short.
const MOST_MESSAGE_BYTES: usize = 2000;

pub fn header<'a>(headers: &'a MetadataMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim).filter(|value| !value.is_empty())
}

/// A bearer token, or the password of a basic login.
pub fn token(headers: &MetadataMap) -> Result<String> {
    let found = header(headers, "authorization").and_then(|value| match value.split_once(' ')? {
        (scheme, token) if scheme.eq_ignore_ascii_case("bearer") => Some(token.trim().into()),
        (scheme, login) if scheme.eq_ignore_ascii_case("basic") => {
            let login = String::from_utf8(STANDARD_NO_PAD.decode(login.trim_end_matches('=')).ok()?).ok()?;
            Some(login.split_once(':')?.1.trim().into())
        }
        _ => None,
    });
    found.ok_or_else(|| {
        Status::unauthenticated("send a token as the password, or in the header authorization: Bearer TOKEN")
    })
}

pub fn status(Error { code, detail, place, .. }: Error) -> Status {
    use tonic::Code as C;
    let own = match code {
        Code::Unauthenticated => C::Unauthenticated,
        Code::Forbidden => C::PermissionDenied,
        Code::NotFound => C::NotFound,
        Code::InvalidRequest | Code::InvalidSql | Code::ReadOnly | Code::QueryFailed | Code::InexactValue => {
            C::InvalidArgument
        }
        Code::TooLarge | Code::OutOfMemory | Code::TooManyRequests | Code::DiskFull => C::ResourceExhausted,
        Code::Conflict | Code::SchemaChanged | Code::SourceProtected | Code::SourceFailed => {
            C::FailedPrecondition
        }
        Code::Cancelled => C::Cancelled,
        Code::TimedOut => C::DeadlineExceeded,
        Code::SourceUnreachable | Code::ConnectionFailed | Code::IdentityUnavailable | Code::Unavailable => {
            C::Unavailable
        }
        Code::Internal | Code::MethodNotAllowed | Code::NotAcceptable | Code::ShapeViolation => C::Internal,
    };
    let place = place
        .filter(|_| !detail.contains(" at Line: "))
        .map(|at| format!(" (line {}, column {})", at.line, at.column));
    Status::new(
        own,
        format!("{}{}", &detail[..detail.floor_char_boundary(MOST_MESSAGE_BYTES)], place.unwrap_or_default()),
    )
}

pub fn invalid(cause: impl std::fmt::Display) -> Status {
    Status::invalid_argument(cause.to_string())
}

pub fn internal(cause: impl std::fmt::Display) -> Status {
    Status::internal(cause.to_string())
}
