//! Logging in, running statements, and cancelling them.

use std::time::Duration;

use async_trait::async_trait;
use tokio::io::BufReader;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, SimpleQueryMessage, SimpleQueryRow};
use tokio_postgres_rustls::MakeRustlsConnect;
use vlake_connector::{ExposeSecret, Result};
use vlake_net::{Driver, Server, TlsMode};

use crate::error;

type Socket = BufReader<TcpStream>;
type Tls = <MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect;

/// The driver reads 8 kB at a time, which would be a system call each.
const READ_BUFFER: usize = 256 << 10;

pub struct Login(pub Server);

pub struct Connection {
    pub client: Client,
    task: SocketTask,
}

/// The task that owns the socket. Left alone, it would read an abandoned COPY to its end.
struct SocketTask(JoinHandle<()>);

pub type Rows = Vec<Row>;

pub struct Row(SimpleQueryRow);

impl Row {
    pub fn optional(&self, column: usize) -> Option<&str> {
        self.0.try_get(column).ok().flatten()
    }

    pub fn text(&self, column: usize) -> &str {
        self.optional(column).unwrap_or_default()
    }

    pub fn flag(&self, column: usize) -> bool {
        self.text(column) == "t"
    }

    /// Zero for NULL, as in the catalog's own columns.
    pub fn number(&self, column: usize) -> i64 {
        self.text(column).parse().unwrap_or(0)
    }
}

impl Connection {
    /// Runs statements in one round trip, and gives the rows of each that has any columns.
    pub async fn results(&self, sql: &str) -> Result<Vec<Rows>> {
        let mut results: Vec<Rows> = Vec::new();
        for message in self.client.simple_query(sql).await.map_err(error::of_statement)? {
            match (message, results.last_mut()) {
                (SimpleQueryMessage::RowDescription(columns), _) if !columns.is_empty() => {
                    results.push(Vec::new())
                }
                (SimpleQueryMessage::Row(row), Some(rows)) => rows.push(Row(row)),
                _ => {}
            }
        }
        Ok(results)
    }
}

impl Login {
    async fn transport(&self) -> Result<(Socket, Tls)> {
        let mut maker = MakeRustlsConnect::new(self.0.tls_config()?);
        let Ok(tls) = MakeTlsConnect::<Socket>::make_tls_connect(&mut maker, &self.0.host);
        Ok((BufReader::with_capacity(READ_BUFFER, self.0.socket().await?), tls))
    }

    async fn log_in(&self) -> Result<Connection> {
        let server = &self.0;
        let mut config = Config::new();
        config
            .user(&server.user)
            .dbname(server.database.as_deref().unwrap_or("postgres"))
            .application_name("vlake");
        config.ssl_mode(match server.tls_mode {
            TlsMode::Disable => SslMode::Disable,
            TlsMode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        if let Some(password) = server.config.password()? {
            config.password(password.expose_secret());
        }
        let (socket, tls) = self.transport().await?;
        let (client, connection) =
            config.connect_raw(socket, tls).await.map_err(|e| error::of_login(server, &e))?;
        let task = tokio::spawn(async move {
            if let Err(cause) = connection.await {
                tracing::debug!("a PostgreSQL connection ended: {cause}");
            }
        });
        Ok(Connection { client, task: SocketTask(task) })
    }
}

#[async_trait]
impl Driver for Login {
    type Connection = Connection;

    async fn open(&self) -> Result<Connection> {
        self.0.login(self.log_in()).await
    }

    fn is_open(&self, connection: &mut Connection) -> bool {
        !connection.client.is_closed()
    }

    async fn ping(&self, connection: &mut Connection) -> bool {
        connection.client.batch_execute("").await.is_ok()
    }

    /// The server ignores a cancel that comes between two statements, so it is sent twice. The socket stays
    /// open meanwhile, since a pooler forgets a client that has gone.
    async fn abort(&self, connection: Connection) {
        for _ in 0..2 {
            if let Ok((socket, tls)) = self.transport().await {
                let _ = connection.client.cancel_token().cancel_query_raw(socket, tls).await;
            }
            tokio::time::sleep(Duration::from_millis(40)).await;
        }
        drop(connection);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }

    async fn close(&self, Connection { client, mut task }: Connection) {
        drop(client);
        let _ = (&mut task.0).await;
    }
}

impl Drop for SocketTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}
