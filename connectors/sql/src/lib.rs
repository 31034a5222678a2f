//! What SQL sources share: the SQL writer, views' lineage, a connection pool, and the way to a server over TCP and TLS.

mod conditions;
mod dialect;
mod drift;
mod key_part;
mod lineage;
mod pool;
mod server;
mod tls;
mod writer;

pub use dialect::{Dialect, Operands, is_exact_number, is_plainly_ordered, quote};
pub use drift::check_columns;
pub use key_part::KeyPart;
pub use lineage::{Flavour, Relations};
pub use pool::{Driver, Pool, Pooled};
pub use server::{SERVER_OPTIONS, Server};
pub use tls::TlsMode;
pub use writer::{accept, write_select};
