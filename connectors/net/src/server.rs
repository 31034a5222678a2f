//! Where a database server is, and the TCP connection to it.

use std::fmt;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use vlake_connector::{Error, OptionKind, OptionSpec, Result, SourceConfig};

use crate::TlsMode;

/// The options of every source that is a database server.
pub const SERVER_OPTIONS: &[OptionSpec] = &[
    OptionSpec::new(
        "tls_mode",
        OptionKind::Choice(&["disable", "prefer", "require", "verify-ca", "verify-full"]),
        "How far to insist on TLS (verify-full with tls_ca, require with tls_cert, otherwise prefer)",
    )
    .or(&["sslmode", "ssl-mode"]),
    OptionSpec::new("tls_ca", OptionKind::Text, "The CA to trust: PEM text, or a file on the gateway")
        .or(&["sslrootcert", "ssl-ca"]),
    OptionSpec::new("tls_cert", OptionKind::Text, "A client certificate: PEM text, or a file on the gateway")
        .or(&["sslcert", "ssl-cert"]),
    OptionSpec::new("tls_key", OptionKind::Secret, "Its private key: PEM text, or a file on the gateway")
        .or(&["sslkey", "ssl-key"]),
    OptionSpec::new("connect_timeout", OptionKind::Count(1, 600), "Seconds to wait for a login (10)"),
];

#[derive(Clone, Debug)]
pub struct Server {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub database: Option<String>,
    pub tls_mode: TlsMode,
    pub config: SourceConfig,
}

impl Server {
    pub fn new(config: &SourceConfig, default_port: u16) -> Result<Self> {
        let server = Self::perhaps_anonymous(config, default_port)?;
        config.user.as_ref().map(|_| server).ok_or_else(|| lacks("user", config, default_port))
    }

    /// For a server that may take no login. The user is then empty.
    pub fn perhaps_anonymous(config: &SourceConfig, default_port: u16) -> Result<Self> {
        let host = config.url.host_str().filter(|host| !host.is_empty());
        let host = host.ok_or_else(|| lacks("host", config, default_port))?;
        Ok(Self {
            host: host.trim_matches(['[', ']']).into(),
            port: config.url.port().unwrap_or(default_port),
            user: config.user.clone().unwrap_or_default(),
            database: Some(config.path().trim_matches('/').to_owned()).filter(|name| !name.is_empty()),
            tls_mode: TlsMode::of(config),
            config: config.clone(),
        })
    }

    /// A socket with keep-alives, so that a host that vanishes fails a read rather than hangs it.
    pub async fn socket(&self) -> Result<TcpStream> {
        let connect = async {
            let socket = TcpStream::connect((self.host.as_str(), self.port)).await?;
            socket.set_nodelay(true)?;
            let probes =
                TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(5));
            SockRef::from(&socket).set_tcp_keepalive(&probes)?;
            std::io::Result::Ok(socket)
        };
        connect.await.map_err(|e| {
            Error::unreachable(format!("cannot connect to {self}: {e}; check the host and port"))
        })
    }

    pub fn connect_timeout(&self) -> Duration {
        Duration::from_secs(self.config.count("connect_timeout").unwrap_or(10) as u64)
    }

    /// Bounds a whole login by the `connect_timeout` option.
    pub async fn login<T>(&self, login: impl Future<Output = Result<T>>) -> Result<T> {
        let seconds = self.connect_timeout().as_secs();
        tokio::time::timeout(self.connect_timeout(), login).await.unwrap_or_else(|_| {
            Err(Error::unreachable(format!(
                "{self} did not complete a login in {seconds} s; check the host, the port and the URL's scheme"
            )))
        })
    }

    /// The error for a TLS handshake that failed.
    pub fn tls_failure(&self, cause: impl fmt::Display) -> Error {
        Error::config(format!("TLS with {self} failed: {cause}; check tls_mode, tls_ca and the host's name"))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

fn lacks(part: &str, config: &SourceConfig, port: u16) -> Error {
    let scheme = config.url.scheme();
    Error::config(format!("the URL names no {part}; write it like {scheme}://user@host:{port}/database"))
}
