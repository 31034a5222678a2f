//! Getting a file into a store whole or not at all: by a hidden file that is renamed, or by an upload in parts.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use hdfs_native::file::FileWriter;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, WriteMultipart};
use tempfile::TempPath;
use tokio::io::AsyncWriteExt;
use vlake_connector::{Error, Result, SourceConfig, Staged, blocking};

use crate::hdfs::{self, Hdfs};
use crate::layout;
use crate::store::Store;

/// An object store takes 10,000 parts, so this allows a file of 160 GB.
const PART_BYTES: usize = 16 << 20;
const PARTS_AT_ONCE: usize = 2;
const HIDDEN: &str = ".vlake-";

pub enum Target {
    Local(PathBuf),
    Hdfs(Hdfs, String),
    Object(Arc<dyn ObjectStore>, Path),
}

pub struct Upload {
    target: Target,
    replaces: bool,
    /// `None` once it is published.
    open: Option<Open>,
}

enum Open {
    Local(tokio::fs::File, TempPath),
    Hdfs(Box<FileWriter>, String),
    Object(WriteMultipart),
}

fn unwritten(cause: io::Error) -> Error {
    Error::failed(format!("the file cannot be written: {}", cause.kind()))
}

fn of_store(cause: object_store::Error) -> Error {
    crate::error::failure(cause).quoting("while writing")
}

impl Target {
    pub fn of(store: &Store, config: &SourceConfig, path: &str) -> Result<Self> {
        let (client, location) = store.to_write(path)?;
        Ok(match config.url.scheme() {
            "file" => Self::Local(format!("/{location}").into()),
            "hdfs" => Self::Hdfs(Hdfs::new(config)?, format!("/{location}")),
            _ => Self::Object(client, location),
        })
    }

    pub async fn begin(self, replaces: bool) -> Result<Upload> {
        let open = match &self {
            Self::Local(path) => {
                // As any other new file, it is as open as the gateway's umask allows.
                let usual = std::os::unix::fs::PermissionsExt::from_mode(0o666);
                let file = tempfile::Builder::new()
                    .prefix(HIDDEN)
                    .permissions(usual)
                    .tempfile_in(path.parent().unwrap_or(path));
                let (file, hidden) = file.map_err(unwritten)?.into_parts();
                Open::Local(file.into(), hidden)
            }
            Self::Hdfs(Hdfs(client), path) => {
                let hidden = format!("{}/{HIDDEN}{}", layout::parent(path), uuid::Uuid::new_v4().simple());
                let file = client.create(&hidden, hdfs_native::WriteOptions::default()).await;
                Open::Hdfs(file.map_err(hdfs::failure)?.into(), hidden)
            }
            Self::Object(client, path) => {
                let upload = client.put_multipart(path).await.map_err(of_store)?;
                Open::Object(WriteMultipart::new_with_chunk_size(upload, PART_BYTES))
            }
        };
        Ok(Upload { target: self, replaces, open: Some(open) })
    }

    /// A file that has gone already is no fault.
    pub async fn delete(self) -> Result<()> {
        match self {
            Self::Local(path) => match tokio::fs::remove_file(path).await {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(unwritten(cause)),
                _ => Ok(()),
            },
            Self::Hdfs(Hdfs(client), path) => {
                client.delete(&path, false).await.map(drop).map_err(hdfs::failure)
            }
            Self::Object(client, path) => match client.delete(&path).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                other => other.map_err(of_store),
            },
        }
    }
}

impl Upload {
    pub async fn write(&mut self, bytes: Bytes) -> Result<()> {
        match &mut self.open {
            Some(Open::Local(file, _)) => file.write_all(&bytes).await.map_err(unwritten),
            Some(Open::Hdfs(file, _)) => file.write_bytes(bytes).await.map(drop).map_err(hdfs::failure),
            Some(Open::Object(parts)) => {
                parts.put(bytes);
                parts.wait_for_capacity(PARTS_AT_ONCE).await.map_err(of_store)
            }
            None => Ok(()),
        }
    }

    pub async fn close(mut self) -> Result<Box<dyn Staged>> {
        match &mut self.open {
            Some(Open::Local(file, _)) => {
                file.flush().await.map_err(unwritten)?;
                file.sync_all().await.map_err(unwritten)?;
            }
            Some(Open::Hdfs(file, _)) => file.close().await.map_err(hdfs::failure)?,
            Some(Open::Object(_)) | None => {}
        }
        Ok(Box::new(self))
    }
}

#[async_trait]
impl Staged for Upload {
    async fn publish(mut self: Box<Self>) -> Result<()> {
        let replaces = self.replaces;
        if let (Target::Hdfs(Hdfs(client), path), Some(Open::Hdfs(_, hidden))) = (&self.target, &self.open) {
            client.rename(hidden, path, replaces).await.map_err(hdfs::failure)?;
        }
        match (self.open.take(), &self.target) {
            (Some(Open::Local(_, hidden)), Target::Local(path)) => {
                let path = path.clone();
                let rename = move || {
                    if replaces { hidden.persist(&path) } else { hidden.persist_noclobber(&path) }?;
                    std::fs::File::open(path.parent().unwrap_or(&path))?.sync_all()
                };
                blocking::run(|| rename().map_err(unwritten)).await
            }
            (Some(Open::Object(parts)), _) => parts.finish().await.map(drop).map_err(of_store),
            _ => Ok(()),
        }
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        match (self.open.take(), &self.target) {
            (Some(Open::Hdfs(_, hidden)), Target::Hdfs(hdfs, _)) => {
                drop(runtime.spawn(Target::Hdfs(hdfs.clone(), hidden).delete()))
            }
            (Some(Open::Object(parts)), _) => drop(runtime.spawn(parts.abort())),
            _ => {}
        }
    }
}
