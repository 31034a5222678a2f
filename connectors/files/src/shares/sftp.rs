//! SFTP. The server must show the key that the source names, before any credential goes to it.

use std::ops::Range;
use std::sync::Arc;

use async_stream::try_stream;
use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use russh::client::{self, Handle, KeyboardInteractiveAuthResponse as Challenge};
use russh::keys::{HashAlg, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate};
use russh_sftp::client::RawSftpSession;
use russh_sftp::client::error::Error as SftpError;
use russh_sftp::protocol::{FileAttributes, OpenFlags, StatusCode};
use vlake_connector::OptionKind::{Count, List, Secret};
use vlake_connector::{ByteStream, Error, ErrorKind, ExposeSecret, OptionSpec, Result, SourceConfig};
use vlake_net::{Driver, Pool, Server};

use super::{Node, Share, Stat, gone, replaced};

pub const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("host_key", List, "The server's fingerprints, such as SHA256:abc, or its public keys"),
    OptionSpec::new("private_key", Secret, "A key to log in with: its text, or a file on the gateway"),
    OptionSpec::new("key_passphrase", Secret, "The passphrase of the private key"),
    OptionSpec::new("connect_timeout", Count(1, 600), "Seconds to wait for a login (10)"),
];

/// Every server must take reads of this size.
const LEAST_READ_BYTES: u64 = 32 << 10;
const MOST_READ_BYTES: u64 = 252 << 10;
/// How much is asked for before it is needed.
const AHEAD_BYTES: u64 = 4 << 20;

pub struct Sftp(Arc<Pool<Login>>);

struct Login(Server);

struct Connection {
    ssh: Handle<HostCheck>,
    files: Arc<RawSftpSession>,
    read_bytes: u64,
}

struct HostCheck(Vec<String>);

/// An error of ours, or the library's.
#[derive(Debug)]
struct Fault(Error);

impl From<russh::Error> for Fault {
    fn from(cause: russh::Error) -> Self {
        Self(lost(cause))
    }
}

fn lost(cause: impl std::fmt::Display) -> Error {
    Error::unreachable("the SSH server could not be read; check that it is up, and offers SFTP")
        .quoting(cause)
}

fn status(error: &SftpError) -> Option<StatusCode> {
    if let SftpError::Status(own) = error { Some(own.status_code) } else { None }
}

fn failure(error: SftpError) -> Error {
    match status(&error) {
        Some(StatusCode::NoSuchFile) => gone(),
        Some(StatusCode::PermissionDenied) => Error::new(
            ErrorKind::Refused,
            "the SFTP server refused the request; check what the user may read",
        ),
        Some(StatusCode::Eof) => replaced(),
        Some(StatusCode::NoConnection | StatusCode::ConnectionLost) | None => lost(error),
        Some(_) => Error::failed("the SFTP server failed a request").quoting(error),
    }
}

impl client::Handler for HostCheck {
    type Error = Fault;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Fault> {
        let print = match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => key.fingerprint(HashAlg::Sha256),
            PublicKeyOrCertificate::Certificate(own) => own.public_key().fingerprint(HashAlg::Sha256),
        };
        let is_it = |known: &String| {
            *known == print.to_string()
                || PublicKey::from_openssh(known).is_ok_and(|own| own.fingerprint(HashAlg::Sha256) == print)
        };
        let why = match self.0.is_empty() {
            true => format!(
                "the server's key is {print}; if its administrator confirms that, give it as host_key"
            ),
            false => {
                format!("the server's key is {print}, which is not its host_key; it may be another server")
            }
        };
        self.0.iter().any(is_it).then_some(true).ok_or(Fault(Error::config(why)))
    }
}

impl Login {
    async fn authenticate(&self, ssh: &mut Handle<HostCheck>) -> Result<bool, Fault> {
        let (config, user) = (&self.0.config, &self.0.user);
        if let Some(given) = config.secret("private_key") {
            let unread =
                |e| Fault(Error::config(format!("the gateway cannot read the file of private_key: {e}")));
            let text = if given.contains('\n') {
                given.into()
            } else {
                std::fs::read_to_string(given).map_err(unread)?
            };
            let key =
                russh::keys::decode_secret_key(&text, config.secret("key_passphrase")).map_err(|_| {
                    Fault(Error::config("private_key holds no private key, or needs another key_passphrase"))
                })?;
            let hash = match key.algorithm().is_rsa() {
                true => ssh.best_supported_rsa_hash().await?.unwrap_or(Some(HashAlg::Sha256)),
                false => None,
            };
            if ssh
                .authenticate_publickey(user, PrivateKeyWithHashAlg::new(Arc::new(key), hash))
                .await?
                .success()
            {
                return Ok(true);
            }
        }
        let Some(password) = config.password().map_err(Fault)? else { return Ok(false) };
        let password = password.expose_secret();
        let russh::client::AuthResult::Failure { remaining_methods, .. } =
            ssh.authenticate_none(user).await?
        else {
            return Ok(true);
        };
        // One way only is tried, since failures may lock the account.
        if remaining_methods.contains(&russh::MethodKind::Password) {
            return Ok(ssh.authenticate_password(user, password).await?.success());
        }
        let (mut step, mut answer) =
            (ssh.authenticate_keyboard_interactive_start(user, None).await?, Some(password));
        while let Challenge::InfoRequest { prompts, .. } = &step {
            let Some(answers) = prompts.iter().map(|_| answer.take().map(Into::into)).collect() else {
                break;
            };
            step = ssh.authenticate_keyboard_interactive_respond(answers).await?;
        }
        Ok(matches!(step, Challenge::Success))
    }

    async fn log_in(&self) -> Result<Connection> {
        let check = HostCheck(self.0.config.list("host_key").map(Into::into).collect());
        let mut settings = client::Config::default();
        settings.window_size = 2 * AHEAD_BYTES as u32;
        let ssh = client::connect_stream(settings.into(), self.0.socket().await?, check).await;
        let mut ssh = ssh.map_err(|fault| fault.0)?;
        if !self.authenticate(&mut ssh).await.map_err(|fault| fault.0)? {
            let why = "the SSH server refused the login; check the user, and the password or private_key";
            return Err(Error::new(ErrorKind::Refused, why));
        }
        let channel = ssh.channel_open_session().await.map_err(lost)?;
        channel.request_subsystem(true, "sftp").await.map_err(lost)?;
        let files = RawSftpSession::new(channel.into_stream());
        files.set_timeout(60);
        let read_bytes =
            match files.init().await.map_err(failure)?.extensions.contains_key("limits@openssh.com") {
                true => files
                    .limits()
                    .await
                    .map_err(failure)?
                    .max_read_len
                    .clamp(LEAST_READ_BYTES, MOST_READ_BYTES),
                false => LEAST_READ_BYTES,
            };
        Ok(Connection { ssh, files: Arc::new(files), read_bytes })
    }
}

#[async_trait]
impl Driver for Login {
    type Connection = Connection;

    async fn open(&self) -> Result<Connection> {
        self.0.login(self.log_in()).await
    }

    fn is_open(&self, connection: &mut Connection) -> bool {
        !connection.ssh.is_closed()
    }

    async fn ping(&self, connection: &mut Connection) -> bool {
        connection.files.realpath(".").await.is_ok()
    }

    async fn abort(&self, connection: Connection) {
        self.close(connection).await;
    }

    async fn close(&self, connection: Connection) {
        let _ = connection.ssh.disconnect(russh::Disconnect::ByApplication, "", "").await;
    }
}

/// As in other programs' URLs, `/~/` is the user's own folder.
fn absolute(path: &str) -> String {
    match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => format!(".{rest}"),
        None => format!("/{path}"),
    }
}

fn stat_of(attributes: &FileAttributes) -> Stat {
    Stat::new(attributes.len(), attributes.mtime.unwrap_or_default())
}

/// `None` for a device, a pipe or a socket.
fn node(attributes: &FileAttributes) -> Option<Node> {
    match attributes.file_type() {
        own if own.is_dir() => Some(Node::Folder),
        own => own.is_file().then(|| Node::File(stat_of(attributes))),
    }
}

/// A server may give less than it is asked for.
async fn fetch(files: Arc<RawSftpSession>, handle: String, range: Range<u64>) -> Result<Bytes> {
    let (mut piece, length) = (Vec::new(), range.end - range.start);
    while (piece.len() as u64) < length {
        let (offset, left) = (range.start + piece.len() as u64, length - piece.len() as u64);
        let mut more = files.read(&handle, offset, left as u32).await.map_err(failure)?.data;
        if more.is_empty() || more.len() as u64 > left {
            return Err(replaced());
        }
        if piece.is_empty() { piece = more } else { piece.append(&mut more) }
    }
    Ok(piece.into())
}

impl Sftp {
    pub fn new(config: &SourceConfig) -> Result<Self> {
        Ok(Self(Pool::new(Login(Server::new(config, 22)?), config)))
    }
}

#[async_trait]
impl Share for Sftp {
    async fn close_idle(&self) {
        self.0.close_idle().await;
    }

    async fn stat(&self, path: &str) -> Result<Node> {
        let connection = self.0.get().await?;
        let found = connection.files.stat(absolute(path)).await.map_err(failure)?;
        connection.release().await;
        node(&found.attrs).ok_or_else(gone)
    }

    async fn entries(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        let (connection, folder, mut entries) = (self.0.get().await?, absolute(folder), Vec::new());
        let handle = connection.files.opendir(&folder).await.map_err(failure)?.handle;
        loop {
            let listed = match connection.files.readdir(&handle).await {
                Err(end) if status(&end) == Some(StatusCode::Eof) => break,
                other => other.map_err(failure)?.files,
            };
            for entry in listed {
                let found = match entry.attrs.file_type().is_symlink() {
                    false => node(&entry.attrs),
                    true => match connection.files.stat(format!("{folder}/{}", entry.filename)).await {
                        Ok(target) if target.attrs.file_type().is_dir() => Some(Node::LinkToFolder),
                        Ok(target) => node(&target.attrs),
                        // A link that leads nowhere must fail its table, not be missing from it.
                        Err(_) => Some(Node::File(stat_of(&entry.attrs))),
                    },
                };
                entries.extend(found.map(|own| (entry.filename, own)));
            }
        }
        connection.files.close(handle).await.map_err(failure)?;
        connection.release().await;
        Ok(entries)
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<(Stat, ByteStream)> {
        let connection = self.0.get().await?;
        let (files, step) = (connection.files.clone(), connection.read_bytes);
        let opened = files.open(absolute(path), OpenFlags::READ, FileAttributes::empty()).await;
        let handle = opened.map_err(failure)?.handle;
        let stat = stat_of(&files.fstat(&handle).await.map_err(failure)?.attrs);
        let (span, before) = (stat.span(range)?, stat.clone());
        let pieces = try_stream! {
            let (own, name) = (files.clone(), handle.clone());
            let starts = futures::stream::iter(span.clone().step_by(step as usize));
            let fetches = starts.map(move |start| fetch(own.clone(), name.clone(), start..span.end.min(start + step)));
            let mut pieces = fetches.buffered((AHEAD_BYTES / step) as usize);
            while let Some(piece) = pieces.try_next().await? {
                yield piece;
            }
            let after = stat_of(&files.fstat(&handle).await.map_err(failure)?.attrs);
            files.close(handle).await.map_err(failure)?;
            connection.release().await;
            (after == before).then_some(()).ok_or_else(replaced)?;
        };
        Ok((stat, pieces.boxed()))
    }
}
