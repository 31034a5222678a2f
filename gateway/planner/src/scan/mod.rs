//! The one scan that serves every connector: its guard, its pushdown, its share of connections, and its metering.

mod exec;
mod gate;
mod hash;
mod lanes;
mod meter;
mod opened;
mod outlet;
pub mod predicate;
mod read;
mod restrictions;
mod sieve;
mod table;

pub use self::exec::{GuardedScanExec, Scan, estimated, partitions};
pub use self::gate::{Demand, Gate, Grant, Slot};
pub use self::hash::KeyedHash;
pub use self::meter::{ScanReport, Scans, bytes_of};
pub use self::opened::Opened;
pub use self::outlet::Outlet;
pub use self::read::{Place, Read, TableRead};
pub use self::restrictions::Restrictions;
pub use self::sieve::Sieve;
pub use self::table::GuardedTable;
