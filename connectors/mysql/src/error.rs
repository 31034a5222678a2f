//! The server's errors, sorted by what the caller can do about them.

use std::fmt::Display;

use vlake_connector::{Error, ErrorKind};
use vlake_net::Server;

pub fn lost(cause: impl Display) -> Error {
    Error::unreachable(format!("the connection to MySQL was lost: {cause}"))
}

pub fn of_login(server: &Server, packet: &[u8]) -> Error {
    let (code, message) = parse(packet);
    // Too many connections, or a shutdown.
    let kind =
        if matches!(code, 1040 | 1053 | 1203 | 1226) { ErrorKind::Unreachable } else { ErrorKind::Refused };
    Error::new(kind, format!("MySQL at {server} refused the login: {message}"))
}

/// The server's own words may quote a row, so they go in the quote.
pub fn of_statement(packet: &[u8]) -> Error {
    let (code, words) = parse(packet);
    let (kind, message) = match code {
        1049 | 1146 => return Error::table_gone().quoting(words),
        1044 | 1142 | 1143 => (ErrorKind::Refused, "the source's account may not read this".into()),
        1053 | 1927 => (ErrorKind::Unreachable, "MySQL ended the connection".into()),
        _ => (ErrorKind::Failed, format!("MySQL failed the statement with error {code}")),
    };
    Error::new(kind, message).quoting(words)
}

/// A code, then perhaps `#` and an SQLSTATE, then the message.
fn parse(packet: &[u8]) -> (u16, String) {
    match packet {
        [low, high, b'#', _, _, _, _, _, message @ ..] | [low, high, message @ ..] => {
            (u16::from_le_bytes([*low, *high]), String::from_utf8_lossy(message).into_owned())
        }
        _ => (0, "no message".into()),
    }
}
