//! The way to a server: TCP, TLS, HTTP, and a pool of connections.

pub mod http;
mod pool;
mod server;
mod tls;

pub use pool::{Driver, Pool, Pooled};
pub use server::{SERVER_OPTIONS, Server};
pub use tls::TlsMode;
