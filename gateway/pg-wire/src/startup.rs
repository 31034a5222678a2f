//! From a new socket to a connection that is signed in.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use pgwire::messages::startup::{Authentication, BackendKeyData, NegotiateProtocolVersion, SecretKey};
use tokio::net::TcpStream;
use vlake_lake::{Code, Session, Shelf, VIEWS};

use crate::connection::{Connection, Login};
use crate::failure::{Failure, Result};
use crate::settings::Settings;
use crate::wire::{Frame, Wire};
use crate::{MOST_CONNECTIONS, Server};

/// The database that has no source of its own.
pub const WHOLE_LAKE: &str = "vlake";

const SIGN_IN_TIME: Duration = Duration::from_secs(30);
const MOST_STARTUP_BYTES: usize = 64 << 10;
const TLS_HANDSHAKE: u8 = 0x16;
const CANCEL: [u16; 2] = [1234, 5678];
const ASKS_TLS: [u16; 2] = [1234, 5679];
const ASKS_GSS: [u16; 2] = [1234, 5680];

pub async fn admit(server: Arc<Server>, socket: TcpStream, peer: IpAddr) -> Option<Connection> {
    let greet = async {
        let (mut wire, is_secure, hello) = negotiate(&server, socket).await?;
        let may_tell = is_secure || server.security.allows_plaintext || peer.to_canonical().is_loopback();
        match sign_in(&server, &mut wire, &hello, may_tell).await {
            Ok(login) => Some(Connection::new(server, wire, login)),
            Err(mut failure) => {
                failure.is_fatal = true;
                wire.close(&failure).await;
                None
            }
        }
    };
    tokio::time::timeout(SIGN_IN_TIME, greet).await.ok()?
}

fn version(Frame(bytes): &Frame) -> Option<[u16; 2]> {
    let [a, b, c, d] = *bytes.get(4..)?.first_chunk()?;
    Some([[a, b], [c, d]].map(u16::from_be_bytes))
}

/// Gives whether it has TLS, and the startup message.
async fn negotiate(server: &Server, socket: TcpStream) -> Option<(Wire, bool, Frame)> {
    let (mut first, tls) = ([0], server.security.tls.as_ref());
    socket.peek(&mut first).await.ok()?;
    let mut is_secure = first == [TLS_HANDSHAKE];
    let mut wire = if is_secure { Wire::new(tls?.accept(socket).await.ok()?) } else { Wire::new(socket) };
    loop {
        let frame = wire.receive(false, MOST_STARTUP_BYTES).await.ok()?;
        match version(&frame)? {
            CANCEL => {
                let [process, secret] = *frame.0[8..].as_chunks().0 else { return None };
                server.cancels.cancel(i32::from_be_bytes(process), i32::from_be_bytes(secret));
                return None;
            }
            asked @ (ASKS_TLS | ASKS_GSS) => {
                let tls = tls.filter(|_| asked == ASKS_TLS && !is_secure);
                wire.outbox.push(if tls.is_some() { b'S' } else { b'N' });
                wire.flush().await.ok()?;
                if let Some(tls) = tls {
                    (wire, is_secure) = (Wire::new(tls.accept(wire.into_socket()?).await.ok()?), true);
                }
            }
            _ => return Some((wire, is_secure, frame)),
        }
    }
}

async fn sign_in(server: &Server, wire: &mut Wire, hello: &Frame, may_tell: bool) -> Result<Login> {
    let Some([3, minor]) = version(hello) else {
        return Err(Failure::unsupported("a version of the protocol other than 3"));
    };
    let texts: Vec<_> = hello.0[8..].split(|byte| *byte == 0).map(String::from_utf8_lossy).collect();
    let given: Vec<(&str, &str)> =
        texts.as_chunks().0.iter().map(|[name, value]| (&**name, &**value)).collect();
    let (extensions, given): (Vec<_>, Vec<_>) =
        given.into_iter().partition(|(name, _)| name.starts_with("_pq_."));
    if minor != 0 || !extensions.is_empty() {
        wire.send(NegotiateProtocolVersion::new(
            3 << 16,
            extensions.iter().map(|(name, _)| (*name).into()).collect(),
        ))?;
    }
    if !may_tell {
        return Err(Failure::new(
            "28000",
            "a token may not travel in the clear; connect with sslmode=verify-full",
        ));
    }
    wire.send(Authentication::CleartextPassword)?;
    wire.flush().await?;
    let Frame(password) = wire.receive(true, MOST_STARTUP_BYTES).await?;
    let [b'p', _, _, _, _, token @ .., 0] = &password[..] else {
        return Err(Failure::malformed("a password was due"));
    };
    let token = String::from_utf8_lossy(token).trim().to_owned();
    let session = server.lake.authenticate(&token).await.map_err(|error| match error.code {
        Code::Unauthenticated => Failure::new("28P01", format!("password authentication failed: {error}")),
        _ => error.into(),
    })?;
    let too_many =
        || Failure::new("53300", format!("the gateway has its limit of {MOST_CONNECTIONS} connections"));
    let seat = server.room.clone().try_acquire_owned().map_err(|_| too_many())?;

    let parameter = |wanted: &str| {
        given.iter().find(|(name, value)| *name == wanted && !value.is_empty()).map(|own| own.1)
    };
    let (database, source) = choose(&session, parameter("database"), parameter("user")).await?;
    let path = source.as_ref().and_then(|own| own.default_schema.as_deref());
    let settings = Settings::new(&session.caller().caller.name, path.unwrap_or(VIEWS), &given)?;
    let key = server.cancels.enrol()?;
    wire.send(Authentication::Ok)?;
    wire.send(BackendKeyData::new(key.process, SecretKey::I32(key.secret)))?;
    Ok(Login { token, database, source: source.map(|own| own.name), settings, key, _seat: seat })
}

/// The database's name, and its source. Clients that are given no name ask for `postgres`, or for their user's.
async fn choose(
    session: &Session,
    asked: Option<&str>,
    user: Option<&str>,
) -> Result<(String, Option<Shelf>)> {
    let name = asked.unwrap_or(WHOLE_LAKE);
    let shelves = session.clone().blocking(Session::shelves).await?;
    match shelves.into_iter().find(|shelf| shelf.name != VIEWS && shelf.name.eq_ignore_ascii_case(name)) {
        Some(shelf) => Ok((shelf.name.clone(), Some(shelf))),
        None if [WHOLE_LAKE, "postgres"].contains(&name) || asked == user => Ok((name.into(), None)),
        None => Err(Failure::new(
            "3D000",
            format!(
                "database \"{name}\" does not exist, or you may not see it; name a source, or {WHOLE_LAKE}"
            ),
        )),
    }
}
