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
pub(crate) const STAMP: &str = "FORMAT";
/// With less free than this, changes are refused, so that the graph and the index can still write what they have.
const RESERVE_BYTES: u64 = 32 << 20;

/// A data directory that this process alone has open.
pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    /// Makes the directory if it is missing or empty.
    pub fn open(path: &Path) -> Result<Self> {
        let directory = Self::lock(path)?;
        let stamped = match fs::read_to_string(path.join(STAMP)) {
            Ok(stamp) => Some(format_of(&stamp).map_err(|cause| Error::file(path, cause))?),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                directory.require_empty().map(|()| None)?
            }
            Err(cause) => return Err(Error::file(path, cause)),
        };
        if stamped != Some(FORMAT) {
            write_private(&path.join(STAMP), format!("{FORMAT}\n").as_bytes())?;
        }
        Ok(directory)
    }

    pub(crate) fn lock(path: &Path) -> Result<Self> {
        let failed = |cause| Error::file(path, cause);
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(failed)?;
        let lock = File::open(path).map_err(failed)?;
        lock.try_lock().map_err(|cause| match cause {
            fs::TryLockError::WouldBlock => Error::file(path, "another gateway has it open"),
            fs::TryLockError::Error(cause) => failed(cause),
        })?;
        Ok(Self { path: path.into(), _lock: lock })
    }

    pub(crate) fn require_empty(&self) -> Result<()> {
        let is_foreign =
            |entry: fs::DirEntry| !["lost+found", "FORMAT.new"].iter().any(|name| entry.file_name() == *name);
        match fs::read_dir(&self.path)
            .map_err(|cause| Error::file(&self.path, cause))?
            .flatten()
            .any(is_foreign)
        {
            true => Err(Error::file(
                &self.path,
                "it holds other files; give a new or empty folder as the data directory",
            )),
            false => Ok(()),
        }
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

/// The format that a stamp names, if this vlake reads it.
pub(crate) fn format_of(stamp: &str) -> Result<u32, String> {
    let known = stamp.trim().parse().ok().filter(|own| (OLDEST_FORMAT..=FORMAT).contains(own));
    known.ok_or_else(|| {
        format!(
            "its format is {:?}, and this vlake reads formats up to {FORMAT}; use a newer vlake",
            stamp.trim()
        )
    })
}

pub(crate) fn require_room(path: &Path) -> Result<()> {
    if fs4::available_space(path).is_ok_and(|free| free < RESERVE_BYTES) {
        Err(Error::full())
    } else {
        Ok(())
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
    write().map_err(|cause| Error::io(path, cause))
}
