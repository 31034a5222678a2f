//! What SQL sources share: the SQL writer, views' lineage, and checks for columns that have changed.

mod conditions;
mod dialect;
mod drift;
mod key_part;
mod lineage;
mod writer;

pub use dialect::{Dialect, Operands, is_exact_number, is_plainly_ordered, quote};
pub use drift::check_columns;
pub use key_part::KeyPart;
pub use lineage::{Flavour, Relations};
pub use writer::{accept, write_select};
