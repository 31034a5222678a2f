//! Secrets, encrypted in files beside the graph. Oxigraph never erases a string, so none may enter it.
//!
//! A file is written before the commit that names it, and removed after the one that stops naming it. In between,
//! only a new key changes it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};

use crate::{DataDir, Error, Result, write_private};

const NONCE: usize = 24;
const MASK_KEY: &str = "mask-key";

pub const FOLDER: &str = "secrets";
pub const KEY_FILE: &str = "secret.key";

/// Files with keys from outside the data directory. With none, the directory has a key of its own.
#[derive(Clone, Default)]
pub struct Keys {
    pub current: Option<PathBuf>,
    /// The one that is being replaced.
    pub old: Option<PathBuf>,
}

fn read_key(path: &Path) -> Result<XChaCha20Poly1305> {
    let bytes = fs::read(path).map_err(|cause| Error::file(path, cause))?;
    let digits = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
    XChaCha20Poly1305::new_from_slice(&hex::decode(digits).unwrap_or(bytes.clone()))
        .map_err(|_| Error::file(path, "it is not a key; make one with `openssl rand -hex 32`"))
}

/// Without the drafts that a crash has left, or a file manager's own files.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let names = entries
        .map_err(|cause| Error::file(folder, cause))?
        .into_iter()
        .filter_map(|own| own.file_name().into_string().ok());
    Ok(names.filter(|own| !own.ends_with(".new") && !own.starts_with('.')).collect())
}

pub struct Vault {
    folder: PathBuf,
    cipher: XChaCha20Poly1305,
}

impl Vault {
    /// What an earlier key has sealed is sealed again. Each file has one key or the other, whenever this is stopped.
    pub fn open(directory: &DataDir, keys: &Keys) -> Result<Self> {
        let (folder, own_file) = (directory.folder(FOLDER)?, directory.path().join(KEY_FILE));
        let (own, names) = (own_file.exists().then(|| read_key(&own_file)).transpose()?, names_in(&folder)?);
        let cipher = match (&keys.current, &own) {
            (Some(path), _) => read_key(path)?,
            (None, Some(own)) => own.clone(),
            (None, None) if names.is_empty() => {
                write_private(&own_file, &random::<32>()?)?;
                read_key(&own_file)?
            }
            (None, None) => {
                let why = "it is missing, and the stored secrets cannot be read without it; put it back, or give \
                           the key with --secret-key-file";
                return Err(Error::file(&own_file, why));
            }
        };
        let vault = Self { folder: folder.clone(), cipher };
        let earlier = keys.old.as_deref().map(read_key).transpose()?.into_iter().chain(own);
        let earlier = Vec::from_iter(earlier.map(|cipher| Self { folder: folder.clone(), cipher }));
        let mut outdated = Vec::new();
        for name in &names {
            if let Err(error) = vault.unseal(name) {
                outdated.push((name, earlier.iter().find_map(|own| own.unseal(name).ok()).ok_or(error)?));
            }
        }
        outdated.iter().try_for_each(|(name, secret)| vault.seal(name, secret))?;
        if !outdated.is_empty() {
            tracing::info!("{} secrets are now sealed with the new key", outdated.len());
        }
        let is_outside = |path: &PathBuf| path.canonicalize().ok() != own_file.canonicalize().ok();
        if own_file.exists() && keys.current.as_ref().is_some_and(is_outside) {
            fs::remove_file(&own_file).map_err(|cause| Error::file(&own_file, cause))?;
        }
        Ok(vault)
    }

    /// Stores a secret durably.
    pub fn seal(&self, name: &str, secret: &[u8]) -> Result<()> {
        let (path, nonce) = (self.folder.join(name), random::<NONCE>()?);
        let sealed = self.cipher.encrypt(&nonce.into(), Payload { msg: secret, aad: name.as_bytes() });
        write_private(&path, &[&nonce[..], &sealed.map_err(|cause| Error::file(&path, cause))?].concat())
    }

    pub fn unseal(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(name);
        let bytes = fs::read(&path).map_err(|cause| Error::file(&path, cause))?;
        let secret = bytes.split_first_chunk::<NONCE>().and_then(|(nonce, sealed)| {
            self.cipher.decrypt(&(*nonce).into(), Payload { msg: sealed, aad: name.as_bytes() }).ok()
        });
        secret.ok_or_else(|| {
            Error::file(
                &path,
                "it is damaged, or was sealed with another key; give that one with --old-secret-key-file",
            )
        })
    }

    /// The hash mask has a key of its own, which is made on first use.
    pub fn mask_key(&self) -> Result<Vec<u8>> {
        if !self.folder.join(MASK_KEY).exists() {
            self.seal(MASK_KEY, &random::<32>()?)?;
        }
        self.unseal(MASK_KEY)
    }

    pub fn remove(&self, name: &str) {
        if let Err(cause) = fs::remove_file(self.folder.join(name)) {
            tracing::warn!("a secret that is no longer used was not removed: {cause}");
        }
    }

    /// Removes what a crash left behind.
    pub fn keep_only(&self, names: &HashSet<&str>) {
        let found = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        found
            .filter(|name| name != MASK_KEY && !names.contains(name.as_str()))
            .for_each(|name| self.remove(&name));
    }
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::Storage(format!("the system gives no random numbers: {cause}")))?;
    Ok(bytes)
}
