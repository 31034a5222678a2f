//! PostgreSQL's `pg_catalog` and `information_schema`, for schema browsers.
//!
//! Their queries lean on correlated subqueries, arrays and `regclass`, which the engine does not plan. So each is
//! translated for an SQLite database in memory, which holds only what one caller may see and no row of any source.

mod arrays;
mod catalog;
mod fill;
mod kind;
mod layout;
mod model;
mod query;
mod routines;
mod translate;
mod types;

pub use arrays::quote_item;
pub use catalog::Catalog;
pub use model::Database;
pub use query::{Query, Surroundings, Translation};
pub use types::{Column, arrow_type, pg_type, type_title};

/// The release of PostgreSQL whose catalogs these are.
pub const SERVER_VERSION: &str = "16.4";

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Error {
    /// Its SQLSTATE.
    pub state: &'static str,
    pub message: String,
}

impl Error {
    fn new(state: &'static str, message: impl Into<String>) -> Self {
        Self { state, message: message.into() }
    }

    fn unsupported(what: impl std::fmt::Display) -> Self {
        let what: String = what.to_string().chars().take(200).collect();
        Self::new("0A000", format!("not supported in a query on the system catalogs: {what}"))
    }
}

impl From<rusqlite::Error> for Error {
    /// A routine's own error begins with its state.
    fn from(cause: rusqlite::Error) -> Self {
        let text = cause.to_string();
        let own = ["0A000", "42P01", "42704", "2201B", "54000"]
            .into_iter()
            .find_map(|state| Some(Self::new(state, text.strip_prefix(state)?.trim_start())));
        own.unwrap_or_else(|| Self::new("22000", text.split(" in SELECT").next().unwrap_or_default()))
    }
}
