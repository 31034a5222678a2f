//! A data directory as one archive, a gzipped tar, and back.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tempfile::TempDir;

use crate::directory::{STAMP, format_of};
use crate::{Catalog, DataDir, Error, Result, vault};

/// Links to the directory's files as they were at one moment. The index is left out, since it is rebuilt.
pub struct Backup(TempDir);

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_in(&path)? } else { vec![path] });
    }
    Ok(files)
}

impl Catalog {
    /// Commits wait while the links are made, in `scratch`. `logs` are folders whose files only grow.
    pub fn backup(&self, scratch: &Path, logs: &[&str]) -> Result<Backup> {
        self.require_room()?;
        let failed = |cause| Error::io(scratch, cause);
        let (links, _writer) = (TempDir::new_in(scratch).map_err(failed)?, self.journal.lock());
        self.graph.backup(links.path().join("graph"))?;
        let mut files = Vec::from([STAMP, vault::KEY_FILE].map(|own| self.folder.join(own)));
        for folder in logs.iter().chain([&vault::FOLDER]) {
            files.extend(files_in(&self.folder.join(folder)).map_err(failed)?);
        }
        for file in files {
            let link = links.path().join(file.strip_prefix(&self.folder).unwrap_or(&file));
            link.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
            match fs::hard_link(&file, &link).or_else(|_| fs::copy(&file, &link).map(drop)) {
                // Retention has dropped it meanwhile, or it is a key that is kept elsewhere.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                other => other.map_err(failed)?,
            }
        }
        Ok(Backup(links))
    }
}

impl Backup {
    pub fn has_key(&self) -> bool {
        self.0.path().join(vault::KEY_FILE).exists()
    }

    pub fn write(self, out: impl Write) -> io::Result<()> {
        let mut archive = tar::Builder::new(GzEncoder::new(out, Compression::fast()));
        for path in files_in(self.0.path())? {
            let (file, mut header) = (File::open(&path)?, tar::Header::new_gnu());
            let found = file.metadata()?;
            header.set_metadata(&found);
            header.set_mode(0o600);
            let name = path.strip_prefix(self.0.path()).unwrap_or(&path);
            archive.append_data(&mut header, name, file.take(found.len()))?;
        }
        archive.into_inner()?.finish()?.flush()
    }
}

/// Into a new or empty folder, which is left empty unless the archive is whole. Tells whether that had the key.
pub fn restore(archive: &Path, folder: &Path) -> Result<bool> {
    let file = File::open(archive).map_err(|cause| Error::file(archive, cause))?;
    let directory = DataDir::lock(folder)?;
    directory.require_empty()?;
    let failed = |cause| Error::io(folder, cause);
    let draft = TempDir::new_in(folder).map_err(failed)?;
    let unfit =
        |why: &dyn std::fmt::Display| Error::file(archive, format!("it is no whole backup of vlake ({why})"));
    unpack(file, draft.path()).map_err(|cause| match fs4::available_space(folder) {
        Ok(0..1_000_000) => Error::full(),
        _ => unfit(&cause),
    })?;
    let stamp =
        fs::read_to_string(draft.path().join(STAMP)).ok().filter(|_| draft.path().join("graph").is_dir());
    format_of(&stamp.ok_or_else(|| unfit(&"it has no catalog"))?)
        .map_err(|cause| Error::file(archive, cause))?;
    let put = || {
        let mut names =
            fs::read_dir(draft.path())?.map(|own| Ok(own?.file_name())).collect::<io::Result<Vec<_>>>()?;
        // No gateway opens it before it has its stamp.
        names.sort_by_key(|own| own == STAMP);
        for name in names {
            fs::rename(draft.path().join(&name), folder.join(&name))?;
            File::open(folder.join(&name))?.sync_all()?;
            File::open(folder)?.sync_all()?;
        }
        Ok(folder.join(vault::KEY_FILE).exists())
    };
    put().map_err(failed)
}

fn unpack(file: File, folder: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(GzDecoder::new(io::BufReader::new(file)));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let kind = entry.header().entry_type();
        if !(kind.is_file() || kind.is_dir()) || !entry.unpack_in(folder)? {
            return Err(io::Error::other("it has a link, or a path that leads out of it"));
        }
    }
    // The checksum comes after the last entry.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    files_in(folder)?.iter().try_for_each(|own| File::open(own)?.sync_all())
}
