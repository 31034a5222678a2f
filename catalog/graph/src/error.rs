pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The change is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The change does not fit what the catalog holds.
    #[error("{0}")]
    Conflict(String),
    /// What it would store breaks a shape.
    #[error("{0}")]
    Violations(vlake_shapes::Report),
    /// A document or a query is past a limit of size.
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    TimedOut(String),
    /// Its disk has no room.
    #[error("{0}")]
    Full(String),
    /// The data directory cannot be used, read or written.
    #[error("{0}")]
    Storage(String),
}

impl From<oxigraph::store::StorageError> for Error {
    fn from(cause: oxigraph::store::StorageError) -> Self {
        Self::Storage(format!("the catalog's storage failed: {cause}"))
    }
}

impl Error {
    pub fn full() -> Self {
        Self::Full(
            "the disk of the gateway's data directory is full, so nothing was done; make room there".into(),
        )
    }

    pub(crate) fn io(path: &std::path::Path, cause: std::io::Error) -> Self {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        if matches!(cause.kind(), StorageFull | QuotaExceeded) {
            Self::full()
        } else {
            Self::file(path, cause)
        }
    }

    pub(crate) fn file(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self::Storage(format!("cannot use {}: {cause}", path.display()))
    }
}
