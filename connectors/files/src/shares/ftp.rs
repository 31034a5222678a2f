//! FTP, with TLS from the start (`ftps`) or by request. A path starts at the folder that the login does.

use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use async_trait::async_trait;
use bytes::BytesMut;
use futures::StreamExt;
use suppaftp::list::ListParser;
use suppaftp::tokio::{AsyncRustlsConnector, AsyncRustlsFtpStream};
use suppaftp::types::FileType;
use suppaftp::{FtpError, Mode, Status};
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::TcpStream;
use vlake_connector::{ByteStream, Error, ErrorKind, ExposeSecret, Result, SourceConfig};
use vlake_net::{Driver, Pool, Server, TlsMode};

use super::{Node, Share, Stat, gone, replaced};

const PIECE_BYTES: u64 = 256 << 10;
const SETTLING: Duration = Duration::from_secs(2);

pub struct Ftp(Arc<Pool<Login>>);

struct Login(Server);

struct Connection {
    control: AsyncRustlsFtpStream,
    /// The folder that the login starts in, without a `/` at its end.
    home: String,
    has_mlsd: bool,
}

fn failure(error: FtpError) -> Error {
    let FtpError::UnexpectedResponse(answer) = &error else {
        return Error::unreachable(
            "the FTP server could not be read; check that it is up, and its passive ports",
        )
        .quoting(error);
    };
    let (kind, message) = match answer.status.code() {
        530 | 532..=536 => (
            ErrorKind::Refused,
            "the FTP server refused the login; check the user, the password and tls_mode",
        ),
        550 => (ErrorKind::Refused, "the FTP server has no such file or folder, or will not show it"),
        400..=499 => (ErrorKind::Unreachable, "the FTP server is busy, or has broken off"),
        _ => (ErrorKind::Failed, "the FTP server refused a command"),
    };
    Error::new(kind, message).quoting(String::from_utf8_lossy(&answer.body).trim())
}

/// `None` if the server has said no for good.
fn if_taken<T>(outcome: suppaftp::FtpResult<T>) -> Result<Option<T>> {
    match outcome {
        Err(FtpError::UnexpectedResponse(answer)) if answer.status.code() >= 500 => Ok(None),
        other => other.map(Some).map_err(failure),
    }
}

impl Login {
    async fn greet(&self) -> Result<(AsyncRustlsFtpStream, SocketAddr)> {
        let (server, socket) = (&self.0, self.0.socket().await?);
        let peer = socket.peer_addr().map_err(|cause| failure(FtpError::ConnectionError(cause)))?;
        // Each has a configuration of its own, as a server may demand that data resume this very session.
        let tls = || {
            Ok(AsyncRustlsConnector::from(tokio_rustls::TlsConnector::from(Arc::new(server.tls_config()?))))
        };
        let failed = |cause| match cause {
            FtpError::SecureError(words) if words.contains("certificate") => server.tls_failure(words),
            other => failure(other),
        };
        if server.config.url.scheme() == "ftps" {
            let control =
                AsyncRustlsFtpStream::connect_secure_implicit_with_stream(socket, tls()?, &server.host);
            let hint = "ftps:// starts with TLS; for a server that offers it later, use ftp:// and tls_mode";
            let mut control = control.await.map_err(|cause| failed(cause).quoting(hint))?;
            for command in ["PBSZ 0", "PROT P"] {
                if_taken(control.custom_command(command, &[Status::CommandOk]).await)?;
            }
            return Ok((control, peer));
        }
        let plain = AsyncRustlsFtpStream::connect_with_stream(socket).await.map_err(failure)?;
        if server.tls_mode == TlsMode::Disable {
            return Ok((plain, peer));
        }
        let control = match plain.into_secure(tls()?, &server.host).await {
            Err(FtpError::UnexpectedResponse(_)) if server.tls_mode == TlsMode::Prefer => {
                AsyncRustlsFtpStream::connect_with_stream(server.socket().await?).await.map_err(failure)?
            }
            Err(FtpError::UnexpectedResponse(_)) => return Err(server.tls_failure("it offers none")),
            other => other.map_err(failed)?,
        };
        Ok((control, peer))
    }

    async fn log_in(&self) -> Result<Connection> {
        let password = self.0.config.password()?;
        let password = password.as_ref().map_or("vlake", ExposeSecret::expose_secret);
        let user = self.0.config.user.as_deref().unwrap_or("anonymous");
        if [user, password].iter().any(|own| own.contains(char::is_control)) {
            return Err(Error::config(
                "the user or the password has a control character, which FTP cannot send",
            ));
        }
        let (control, peer) = self.greet().await?;
        // The address that a server names for its data is often a private one, and is never trusted.
        let mut control = control.passive_stream_builder(move |named| {
            Box::pin(async move {
                TcpStream::connect((peer.ip(), named.port())).await.map_err(FtpError::ConnectionError)
            })
        });
        control.set_mode(if peer.is_ipv6() { Mode::ExtendedPassive } else { Mode::Passive });
        control.login(user, password).await.map_err(failure)?;
        control.transfer_type(FileType::Binary).await.map_err(failure)?;
        let features = if_taken(control.feat().await)?.unwrap_or_default();
        if features.contains_key("UTF8") {
            if_taken(control.opts("UTF8", Some("ON")).await)?;
        }
        let home = control.pwd().await.map_err(failure)?.trim_end_matches('/').into();
        Ok(Connection {
            control,
            home,
            has_mlsd: features.contains_key("MLST") || features.contains_key("MLSD"),
        })
    }
}

#[async_trait]
impl Driver for Login {
    type Connection = Connection;

    async fn open(&self) -> Result<Connection> {
        self.0.login(self.log_in()).await
    }

    fn is_open(&self, _: &mut Connection) -> bool {
        true
    }

    async fn ping(&self, connection: &mut Connection) -> bool {
        connection.control.noop().await.is_ok()
    }

    async fn abort(&self, _: Connection) {}

    async fn close(&self, mut connection: Connection) {
        let _ = connection.control.quit().await;
    }
}

impl Connection {
    fn absolute(&self, path: &str) -> String {
        format!("{}/{path}", self.home)
    }

    /// `None` for anything but a file.
    async fn file(&mut self, path: &str) -> Result<Option<Stat>> {
        let path = self.absolute(path);
        let Some(size) = if_taken(self.control.size(&path).await)? else { return Ok(None) };
        let time = if_taken(self.control.mdtm(&path).await)?;
        let digits = time.map(|own| own.strftime("%Y%m%d%H%M%S").to_string()).unwrap_or_default();
        Ok(Some(Stat::new(size as u64, digits)))
    }

    /// Some servers give a size for a folder too, so that is asked first.
    async fn node(&mut self, path: &str) -> Result<Option<Node>> {
        if if_taken(self.control.cwd(self.absolute(path)).await)?.is_some() {
            return Ok(Some(Node::Folder));
        }
        Ok(self.file(path).await?.map(Node::File))
    }

    async fn lines(&mut self, command: &str) -> suppaftp::FtpResult<Vec<String>> {
        let expected = [Status::AboutToSend, Status::AlreadyOpen];
        let mut data = BufReader::new(self.control.custom_data_command(command, &expected).await?.1);
        let lines = AsyncRustlsFtpStream::get_lines_from_stream(&mut data).await?;
        data.into_inner().finish().await.map(|()| lines)
    }

    /// The names in the current folder, each with what it is if the listing says all of that.
    async fn names(&mut self) -> Result<Vec<(String, Option<Node>)>> {
        if self.has_mlsd {
            return Ok(self
                .lines("MLSD")
                .await
                .map_err(failure)?
                .iter()
                .filter_map(|own| facts(own))
                .collect());
        }
        // Without its flag a server may hide the folders by which a table's log is known.
        let lines = match if_taken(self.lines("LIST -a").await)?.filter(|lines| !lines.is_empty()) {
            Some(lines) => lines,
            None => self.lines("LIST").await.map_err(failure)?,
        };
        let entry = |line: &String| {
            let unknown = |_| Error::failed("the FTP server lists a folder in an unknown form").quoting(line);
            let entry =
                ListParser::parse_posix(line).or_else(|_| ListParser::parse_dos(line)).map_err(unknown)?;
            // The parser drops the spaces that a name begins with.
            let spaced = line.strip_suffix(entry.name()).filter(|_| line.starts_with('-'));
            let spaced = spaced.and_then(|before| line.get(before.trim_end().len() + 1..));
            let spaced = spaced.filter(|own| *own != entry.name()).map(String::from);
            Ok::<_, Error>((entry.name().to_owned(), spaced, entry.is_directory().then_some(Node::Folder)))
        };
        // Devices, pipes and sockets are no files, and `ls` begins with a total.
        let mut names = Vec::new();
        for line in lines.iter().filter(|line| !line.starts_with(['b', 'c', 'p', 's', 't'])) {
            match entry(line)? {
                // They may as well be a server's padding.
                (_, Some(own), node) if if_taken(self.control.size(format!("./{own}")).await)?.is_some() => {
                    names.push((own, node));
                }
                (name, _, node) => names.push((name, node)),
            }
        }
        Ok(names)
    }
}

/// A line of RFC 3659, such as `type=file;size=5;modify=20240101120000; name`.
fn facts(line: &str) -> Option<(String, Option<Node>)> {
    let (facts, name) = line.split_once(' ')?;
    let facts = facts.to_ascii_lowercase();
    let fact = |key: &str| facts.split(';').find_map(|own| own.strip_prefix(key)?.strip_prefix('='));
    let stat = || Some(Stat::new(fact("size")?.parse().ok()?, fact("modify")?.get(..14)?));
    let node = match fact("type") {
        Some("cdir" | "pdir") => return None,
        Some("dir") => Some(Node::Folder),
        Some("file") => stat().map(Node::File),
        _ => None,
    };
    Some((name.into(), node))
}

impl Ftp {
    pub fn new(config: &SourceConfig) -> Result<Self> {
        let port = if config.url.scheme() == "ftps" { 990 } else { 21 };
        Ok(Self(Pool::new(Login(Server::perhaps_anonymous(config, port)?), config)))
    }
}

#[async_trait]
impl Share for Ftp {
    async fn close_idle(&self) {
        self.0.close_idle().await;
    }

    async fn stat(&self, path: &str) -> Result<Node> {
        let mut connection = self.0.get().await?;
        let node = connection.node(path).await?;
        connection.release().await;
        node.ok_or_else(gone)
    }

    async fn entries(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        let (mut connection, mut entries) = (self.0.get().await?, Vec::new());
        let path = connection.absolute(folder);
        connection.control.cwd(path).await.map_err(failure)?;
        for (name, node) in connection.names().await? {
            let path = format!("{folder}/{name}");
            let node = match node {
                None if !name.contains(char::is_control) => {
                    match connection.node(path.trim_start_matches('/')).await? {
                        Some(Node::Folder) => Node::LinkToFolder,
                        // A file that is listed and cannot be read must fail its table, not be missing from it.
                        other => other.unwrap_or(Node::File(Stat::new(1, "unread"))),
                    }
                }
                known => known.unwrap_or(Node::Folder),
            };
            entries.push((name, node));
        }
        connection.release().await;
        Ok(entries)
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<(Stat, ByteStream)> {
        let (mut connection, path) = (self.0.get().await?, path.to_owned());
        let stat = connection.file(&path).await?.ok_or_else(gone)?;
        let (span, before) = (stat.span(range)?, stat.clone());
        if span.start > 0 {
            connection.control.resume_transfer(span.start as usize).await.map_err(failure)?;
        }
        let absolute = connection.absolute(&path);
        let mut data = connection.control.retr_as_stream(absolute).await.map_err(failure)?;
        let pieces = try_stream! {
            let mut left = span.end - span.start;
            while left > 0 {
                let mut piece = BytesMut::with_capacity(left.min(PIECE_BYTES) as usize);
                let read = (&mut data).take(left).read_buf(&mut piece).await;
                if read.map_err(|cause| failure(FtpError::ConnectionError(cause)))? == 0 {
                    Err(Error::unreachable("the FTP server gave less of a file than it has"))?;
                }
                left -= piece.len() as u64;
                yield piece.freeze();
            }
            if span.end < before.size {
                // Servers differ in what they say to a transfer that is broken off, so a ping shows who is in step.
                let settle = async {
                    let _ = data.finish().await;
                    connection.control.noop().await
                };
                if tokio::time::timeout(SETTLING, settle).await.is_ok_and(|pinged| pinged.is_ok()) {
                    connection.release().await;
                }
                return;
            }
            let _ = data.read(&mut [0]).await;
            let ended = data.finish().await;
            (connection.file(&path).await? == Some(before)).then_some(()).ok_or_else(replaced)?;
            ended.map_err(failure)?;
            connection.release().await;
        };
        Ok((stat, pieces.boxed()))
    }
}
