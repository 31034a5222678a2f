//! A file that takes the place of an earlier one only once it is whole.

use std::fs::{File, Permissions};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

/// The modes of a file with rows or secrets, and of any other. The umask narrows them.
pub const PRIVATE: u32 = 0o600;
pub const PLAIN: u32 = 0o666;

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
    pub fn begin(path: &Path, mode: u32) -> Result<Self> {
        let is_stream =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|own| path.starts_with(own));
        if is_stream || path.metadata().map_or(path.is_symlink(), |found| !found.is_file()) {
            let file = File::options().write(true).create(true).truncate(true).mode(mode).open(path);
            let file = file.with_context(|| unwritable(path))?;
            return Ok(Self { file, path: path.into(), draft: None });
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder = real.parent().filter(|own| !own.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder);
        let (file, draft) = draft.with_context(|| unwritable(path))?.into_parts();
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
