//! A file that takes the place of an earlier one only once it is whole.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

/// Who may read a new file, within the umask. One that replaces another has its mode, unless it is secret.
#[derive(Clone, Copy, PartialEq)]
pub enum Readers {
    Anyone,
    Owner,
    Secret,
}

pub struct Saving {
    pub file: File,
    path: PathBuf,
    /// A device or a pipe has none, and is written to at once.
    draft: Option<TempPath>,
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

impl Saving {
    /// A link stays, and the file that it leads to is replaced.
    pub fn begin(path: &Path, readers: Readers) -> Result<Self> {
        Self::open(path, readers).with_context(|| unwritable(path))
    }

    fn open(path: &Path, readers: Readers) -> io::Result<Self> {
        let (mode, old) = (if readers == Readers::Anyone { 0o666 } else { 0o600 }, path.metadata().ok());
        let stream = |file| Self { file, path: path.into(), draft: None };
        if ["-", "/dev/stdout"].map(Path::new).contains(&path) {
            return io::stdout().as_fd().try_clone_to_owned().map(|own| stream(own.into()));
        }
        let is_open = ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|own| path.starts_with(own));
        if is_open || old.as_ref().map_or(path.is_symlink(), |own| !own.is_file()) {
            return File::options().append(true).create(true).mode(mode).open(path).map(stream);
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder = real.parent().filter(|own| !own.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder);
        let (file, draft) = draft?.into_parts();
        // The old mode means the same only with the old owner and group.
        if let Some(old) = old.filter(|_| readers != Readers::Secret) {
            let is_alike = fchown(&file, Some(old.uid()), Some(old.gid())).is_ok();
            file.set_permissions(Permissions::from_mode(old.mode() & if is_alike { 0o777 } else { 0o707 }))?;
        }
        Ok(Self { file, path: real, draft: Some(draft) })
    }

    pub fn is_draft(&self) -> bool {
        self.draft.is_some()
    }

    pub fn finish(self) -> Result<()> {
        let Some(draft) = self.draft else { return Ok(()) };
        let saved = self.file.sync_all().and_then(|()| Ok(draft.persist(&self.path)?));
        saved.with_context(|| unwritable(&self.path))
    }
}
