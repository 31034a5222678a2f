//! The data directory: its format's version, its lock, and files that are written whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Raise it with any change that an older gateway would misread, and add a migration from the last.
const FORMAT: u32 = 3;
/// Later formats only add to this one. Format 2 has tags, views, tokens that expire and the key of the hash mask.
/// Format 3 has the journal, the search index, vocabularies, runs and templates.
const OLDEST_FORMAT: u32 = 1;
const STAMP: &str = "FORMAT";

/// A data directory that this process alone has open.
pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    /// Makes the directory if it is missing or empty.
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |cause| Error::file(path, cause);
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(failed)?;
        let lock = File::open(path).map_err(failed)?;
        lock.try_lock().map_err(|cause| match cause {
            fs::TryLockError::WouldBlock => Error::file(path, "another gateway has it open"),
            fs::TryLockError::Error(cause) => failed(cause),
        })?;
        match fs::read_to_string(path.join(STAMP)) {
            Ok(stamp) if stamp.trim().parse() == Ok(FORMAT) => {}
            Ok(stamp) if stamp.trim().parse().is_ok_and(|own| (OLDEST_FORMAT..FORMAT).contains(&own)) => {
                write_private(&path.join(STAMP), format!("{FORMAT}\n").as_bytes())?;
            }
            Ok(stamp) => {
                let cause = format!(
                    "its format is {:?}, and this vlake reads formats up to {FORMAT}; use a newer vlake",
                    stamp.trim()
                );
                return Err(Error::file(path, cause));
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                let is_foreign = |entry: fs::DirEntry| {
                    !["lost+found", "FORMAT.new"].iter().any(|name| entry.file_name() == *name)
                };
                if fs::read_dir(path).map_err(failed)?.flatten().any(is_foreign) {
                    return Err(Error::file(
                        path,
                        "it holds other files; give a new or empty folder as the data directory",
                    ));
                }
                write_private(&path.join(STAMP), format!("{FORMAT}\n").as_bytes())?;
            }
            Err(cause) => return Err(failed(cause)),
        }
        Ok(Self { path: path.into(), _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder in it that only its owner can enter.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&path)
            .map_err(|cause| Error::file(&path, cause))?;
        Ok(path)
    }
}

/// Writes a file with mode 0600, so that after a crash it is either whole or as it was.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let draft = path.with_added_extension("new");
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        File::open(path.with_file_name("."))?.sync_all()
    };
    write().map_err(|cause| Error::file(path, cause))
}
