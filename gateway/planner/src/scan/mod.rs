//! The one scan that serves every connector: its guard, its pushdown, its share of connections, and its metering.

mod exec;
mod gate;
mod hash;
mod lanes;
mod meter;
mod opened;
pub mod predicate;
mod read;
mod restrictions;
mod table;

pub use self::exec::{GuardedScanExec, estimated, one_partition};
pub use self::gate::Gate;
pub use self::hash::KeyedHash;
pub use self::meter::{ScanReport, Scans, bytes_of};
pub use self::opened::Opened;
pub use self::read::{Place, Read, TableRead};
pub use self::restrictions::Restrictions;
pub use self::table::GuardedTable;
