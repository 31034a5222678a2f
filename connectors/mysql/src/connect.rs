//! Logging in, setting the session up, and killing its statement.

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use futures::FutureExt;
use mysql_common::auth::plugins::{AuthProc, ChallengeResponsePlugin, Context};
use mysql_common::constants::CapabilityFlags as Can;
use mysql_common::io::ParseBuf;
use mysql_common::packets::{AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest};
use mysql_common::proto::MySerialize;
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;
use vlake_connector::{Error, ErrorKind, ExposeSecret, Result};
use vlake_net::{Driver, Server, TlsMode};

use crate::error;
use crate::wire::{self, END, FAILURE, MAX_PACKET, OK, Wire};

/// Whatever the server's defaults: backslashes escape, `char` is not padded, times are in UTC, no row is left
/// out, short text is sorted whole, and a slow reader is waited for.
const SESSION: [&str; 2] = [
    "SET NAMES utf8mb4, SESSION sql_mode = '', time_zone = '+00:00', sql_select_limit = 18446744073709551615, \
     sql_auto_is_null = 0, autocommit = 1, net_write_timeout = 3600, max_sort_length = 1024",
    "SET SESSION TRANSACTION READ ONLY",
];
const UTF8MB4: u8 = 45;
const QUIT: u8 = 0x01;
const PING: u8 = 0x0e;
const MORE_AUTH_DATA: u8 = 0x01;

pub struct Login(pub Server);

pub struct Connection {
    pub wire: Wire,
    id: u32,
    /// A comment before each statement. Behind a load balancer the id alone may be a stranger's.
    mark: String,
}

pub struct Row(Vec<Option<String>>);

impl Row {
    pub fn optional(&self, column: usize) -> Option<&str> {
        self.0.get(column)?.as_deref()
    }

    pub fn text(&self, column: usize) -> &str {
        self.optional(column).unwrap_or_default()
    }

    pub fn number<T: std::str::FromStr>(&self, column: usize) -> Option<T> {
        self.text(column).parse().ok()
    }

    /// The value in the place that is `back` from the last.
    pub fn text_from_end(&self, back: usize) -> &str {
        self.text(self.0.len().saturating_sub(back + 1))
    }
}

impl Connection {
    pub async fn query(&mut self, sql: &str) -> Result<usize> {
        self.wire.query(&format!("{} {sql}", self.mark)).await
    }

    /// All the rows of a statement whose answer is small.
    pub async fn rows(&mut self, sql: &str) -> Result<Vec<Row>> {
        let columns = self.query(sql).await?;
        let mut rows = Vec::new();
        while columns > 0
            && let Some(mut row) = self.wire.row().await?
        {
            let text =
                |_| Ok(wire::value(&mut row)?.map(|bytes| String::from_utf8_lossy(bytes).into_owned()));
            rows.push(Row((0..columns).map(text).collect::<Result<_>>()?));
        }
        Ok(rows)
    }
}

struct Secrets<'a> {
    password: &'a str,
    nonce: Vec<u8>,
    tls: bool,
}

impl Context for &Secrets<'_> {
    fn pass(&self) -> &[u8] {
        self.password.as_bytes()
    }

    fn is_ipc_transport(&self) -> bool {
        false
    }

    fn is_tls_transport(&self) -> bool {
        self.tls
    }

    fn scramble(&self) -> &[u8] {
        &self.nonce
    }

    fn server_key_pem(&self) -> Option<&[u8]> {
        None
    }
}

impl Login {
    async fn log_in(&self) -> Result<Connection> {
        let server = &self.0;
        let mut wire = Wire::new(server.socket().await?, 0);
        let stranger = || {
            Error::unreachable(format!(
                "{server} did not answer as MySQL does; check the port and the scheme"
            ))
        };
        let greeting = match wire.receive().await.map_err(|_| stranger())? {
            [FAILURE, rest @ ..] => return Err(error::of_login(server, rest)),
            packet => packet.to_vec(),
        };
        let greeting: HandshakePacket<'_> = ParseBuf(&greeting).parse(()).map_err(|_| stranger())?;
        let mut can = greeting.capabilities()
            & (Can::CLIENT_PROTOCOL_41
                | Can::CLIENT_SECURE_CONNECTION
                | Can::CLIENT_LONG_PASSWORD
                | Can::CLIENT_TRANSACTIONS
                | Can::CLIENT_PLUGIN_AUTH
                | Can::CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA);
        can.set(Can::CLIENT_CONNECT_WITH_DB, server.database.is_some());

        let tls = server.tls_mode != TlsMode::Disable && greeting.capabilities().contains(Can::CLIENT_SSL);
        if tls {
            can |= Can::CLIENT_SSL;
            wire = self.encrypt(wire, can).await?;
        } else if server.tls_mode > TlsMode::Prefer {
            return Err(server.tls_failure("the server does not offer it"));
        }

        let password = server.config.password()?;
        let password = password.as_ref().map_or("", ExposeSecret::expose_secret);
        let secrets = Secrets { password, nonce: greeting.nonce(), tls };
        let plugin = greeting.auth_plugin().filter(|plugin| *plugin == AuthPlugin::CachingSha2Password);
        let plugin = plugin.unwrap_or(AuthPlugin::MysqlNativePassword);
        let mut method = self.method(&plugin)?;
        let proof = self.answer(&mut method, &secrets, &secrets.nonce)?;
        let (user, database) = (server.user.as_bytes(), server.database.as_deref().map(str::as_bytes));
        // The version only picks the character set, which this one makes utf8mb4.
        let response = HandshakeResponse::new(
            proof,
            (8, 0, 0),
            Some(user),
            database,
            Some(plugin),
            can,
            None,
            MAX_PACKET,
        );
        wire.send(&serialized(&response)).await?;
        self.authenticate(&mut wire, method, secrets).await?;

        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let mut connection =
            Connection { wire, id: greeting.connection_id(), mark: format!("/* vlake {now:x} */") };
        for setting in SESSION {
            connection.rows(setting).await?;
        }
        Ok(connection)
    }

    async fn encrypt(&self, mut wire: Wire, can: Can) -> Result<Wire> {
        let server = &self.0;
        let connector = TlsConnector::from(Arc::new(server.tls_config()?));
        let name = ServerName::try_from(server.host.clone()).map_err(|e| server.tls_failure(e))?;
        wire.send(&serialized(&SslRequest::new(can, MAX_PACKET, UTF8MB4))).await?;
        let stream = connector.connect(name, wire.transport).await.map_err(|e| server.tls_failure(e))?;
        Ok(Wire::new(stream, wire.sequence))
    }

    /// Answers the server's challenges until it says yes or no.
    async fn authenticate(
        &self,
        wire: &mut Wire,
        mut method: AuthProc,
        mut secrets: Secrets<'_>,
    ) -> Result<()> {
        loop {
            let answer = match wire.receive().await? {
                [OK, ..] => return Ok(()),
                [FAILURE, rest @ ..] => return Err(error::of_login(&self.0, rest)),
                packet @ [END, ..] => {
                    let switch: AuthSwitchRequest<'_> =
                        ParseBuf(packet).parse(()).map_err(|_| wire::malformed())?;
                    method = self.method(&switch.auth_plugin())?;
                    secrets.nonce = switch.plugin_data().to_vec();
                    if !matches!(method, AuthProc::ClientEd25519(_) | AuthProc::Parsec(_)) {
                        secrets.nonce.resize(20, 0);
                    }
                    self.answer(&mut method, &secrets, &secrets.nonce)?
                }
                [MORE_AUTH_DATA, challenge @ ..] | challenge => {
                    self.answer(&mut method, &secrets, challenge)?
                }
            };
            if let Some(answer) = answer {
                wire.send(&answer).await?;
            }
        }
    }

    fn method(&self, plugin: &AuthPlugin<'_>) -> Result<AuthProc> {
        if *plugin == AuthPlugin::MysqlClearPassword && self.0.tls_mode < TlsMode::Require {
            return Err(Error::config(format!(
                "{} wants the password in clear text, which needs tls_mode=require",
                self.0
            )));
        }
        AuthProc::init(plugin).map_err(|e| self.unknown_method(e))
    }

    fn answer(
        &self,
        method: &mut AuthProc,
        secrets: &Secrets<'_>,
        challenge: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        Ok(method.run(secrets, challenge).map_err(|e| self.unknown_method(e))?.data().map(<[u8]>::to_vec))
    }

    fn unknown_method(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!(
            "cannot log in to {} by the account's method ({cause}); use caching_sha2_password or mysql_native_password",
            self.0
        );
        Error::new(ErrorKind::Refused, message)
    }

    async fn kill(&self, id: u32, mark: &str) -> Result<()> {
        let mut killer = self.open().await?;
        // MySQL fails a query on information_schema's own list while any statement has a character like an emoji.
        let threads = killer.rows("SHOW PROCESSLIST").await?;
        if threads.iter().any(|thread| thread.number(0) == Some(id) && thread.text(7).starts_with(mark)) {
            killer.rows(&format!("KILL {id}")).await?;
        }
        self.close(killer).await;
        Ok(())
    }
}

fn serialized(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}

#[async_trait]
impl Driver for Login {
    type Connection = Connection;

    async fn open(&self) -> Result<Connection> {
        self.0.login(self.log_in()).await
    }

    /// An idle connection is sent nothing but its end.
    fn is_open(&self, connection: &mut Connection) -> bool {
        connection.wire.receive().now_or_never().is_none()
    }

    async fn ping(&self, connection: &mut Connection) -> bool {
        connection.wire.command(PING, &[]).await.is_ok()
            && matches!(connection.wire.receive().await, Ok([OK, ..]))
    }

    /// A server that is not yet sending rows does not notice a closed socket, so it is told by a new connection.
    async fn abort(&self, Connection { wire, id, mark }: Connection) {
        drop(wire);
        if let Err(cause) = self.kill(id, &mark).await {
            tracing::debug!("a statement at {} was not killed: {cause}", self.0);
        }
    }

    async fn close(&self, mut connection: Connection) {
        if connection.wire.command(QUIT, &[]).await.is_ok() {
            // The server answers by closing, after which the connection no longer counts against any limit.
            let _ = connection.wire.receive().await;
        }
    }
}
