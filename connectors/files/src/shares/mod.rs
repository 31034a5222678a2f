//! Servers that have real folders and that are only read, as an object store.

mod ftp;
mod sftp;
mod web;

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetRange, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult,
};
use vlake_connector::{ByteStream, Error, ErrorKind, OptionSpec, Result, SourceConfig};

use crate::hdfs::{self, Hdfs};

/// A path has no `/` at either end.
#[async_trait]
pub trait Share: Send + Sync {
    /// Fails with [`gone`] if nothing is there.
    async fn stat(&self, path: &str) -> Result<Node>;

    /// What is directly in a folder, by name.
    async fn entries(&self, folder: &str) -> Result<Vec<(String, Node)>>;

    /// A file as it is now, and all of its bytes or a range of them. A stream that ends well has them all.
    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<(Stat, ByteStream)>;

    async fn close_idle(&self) {}

    /// Whether it has limits of its own on how long the server may be silent.
    fn keeps_time(&self) -> bool {
        false
    }
}

pub enum Node {
    File(Stat),
    Folder,
    /// It might lead round in a circle.
    LinkToFolder,
}

#[derive(Clone, PartialEq)]
pub struct Stat {
    pub size: u64,
    /// It changes when the contents do, as far as the server tells.
    pub version: String,
}

impl Stat {
    pub fn new(size: u64, time: impl fmt::Display) -> Self {
        Self { size, version: format!("{time}-{size}") }
    }

    /// The bytes that a read is to give.
    pub fn span(&self, range: Option<Range<u64>>) -> Result<Range<u64>> {
        let range = range.unwrap_or(0..self.size);
        let is_within = range.start <= range.end && range.end <= self.size;
        is_within.then_some(range).ok_or_else(|| Error::failed("the file is damaged or cut short"))
    }
}

pub fn gone() -> Error {
    Error::new(ErrorKind::SchemaChanged, "a file has gone; harvest the source again")
}

pub fn replaced() -> Error {
    Error::unreachable("a file was replaced while it was read; run the query again")
}

/// `None` for a scheme that is no share's.
pub fn options(scheme: &str) -> Option<Vec<OptionSpec>> {
    Some(match scheme {
        "hdfs" => hdfs::OPTIONS.into(),
        "ftp" | "ftps" => vlake_net::SERVER_OPTIONS.into(),
        "sftp" => sftp::OPTIONS.into(),
        "http" | "https" => vlake_net::http::options(),
        _ => return None,
    })
}

pub fn open(config: &SourceConfig) -> Result<Option<Shared>> {
    let share: Box<dyn Share> = match config.url.scheme() {
        "hdfs" => Box::new(Hdfs::new(config)?),
        "ftp" | "ftps" => Box::new(ftp::Ftp::new(config)?),
        "sftp" => Box::new(sftp::Sftp::new(config)?),
        "http" | "https" => Box::new(web::Web::new(config)?),
        _ => return Ok(None),
    };
    Ok(Some(Shared { share: share.into(), links: Mutex::default() }))
}

pub struct Shared {
    pub share: Arc<dyn Share>,
    /// The links to folders that listings have met.
    links: Mutex<HashSet<Path>>,
}

/// One of our own errors, which the store above unwraps.
fn wrapped(error: Error) -> object_store::Error {
    object_store::Error::Generic { store: "share", source: Box::new(error) }
}

fn read_only<T>() -> object_store::Result<T> {
    Err(wrapped(Error::failed("this kind of store is only ever read")))
}

fn meta(location: Path, Stat { size, version }: Stat) -> ObjectMeta {
    ObjectMeta { location, last_modified: Default::default(), size, e_tag: Some(version), version: None }
}

#[async_trait]
impl ObjectStore for Shared {
    async fn get_opts(&self, location: &Path, options: GetOptions) -> object_store::Result<GetResult> {
        let range = match options.range {
            Some(GetRange::Bounded(range)) => Some(range),
            Some(_) => return Err(wrapped(Error::failed("a range needs both of its ends"))),
            None => None,
        };
        let (stat, bytes) = match options.head {
            true => match self.share.stat(location.as_ref()).await.map_err(wrapped)? {
                Node::File(stat) => (stat, futures::stream::empty().boxed()),
                _ => return Err(wrapped(gone())),
            },
            false => self.share.read(location.as_ref(), range.clone()).await.map_err(wrapped)?,
        };
        if options.if_match.is_some_and(|wanted| wanted != stat.version) {
            return Err(wrapped(replaced()));
        }
        Ok(GetResult {
            payload: GetResultPayload::Stream(bytes.map_err(wrapped).boxed()),
            range: range.unwrap_or(0..stat.size),
            meta: meta(location.clone(), stat),
            attributes: Default::default(),
        })
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> object_store::Result<ListResult> {
        let folder = prefix.cloned().unwrap_or_default();
        if self.links.lock().is_ok_and(|links| links.contains(&folder)) {
            return Err(wrapped(Error::failed("it is a link to a folder, which is not followed")));
        }
        let mut listing = ListResult { common_prefixes: Vec::new(), objects: Vec::new() };
        for (name, node) in self.share.entries(folder.as_ref()).await.map_err(wrapped)? {
            if matches!(name.as_str(), "" | "." | "..") || name.contains('/') {
                continue;
            }
            let path = Path::parse(if folder.is_root() { name } else { format!("{folder}/{name}") })?;
            if let Ok(mut links) = self.links.lock() {
                if matches!(node, Node::LinkToFolder) {
                    links.insert(path.clone())
                } else {
                    links.remove(&path)
                };
            }
            match node {
                Node::File(stat) => listing.objects.push(meta(path, stat)),
                Node::Folder | Node::LinkToFolder => listing.common_prefixes.push(path),
            }
        }
        Ok(listing)
    }

    fn list(&self, _: Option<&Path>) -> BoxStream<'static, object_store::Result<ObjectMeta>> {
        let refusal = wrapped(Error::failed("real folders are listed one at a time"));
        futures::stream::iter([Err(refusal)]).boxed()
    }

    async fn put_opts(&self, _: &Path, _: PutPayload, _: PutOptions) -> object_store::Result<PutResult> {
        read_only()
    }

    async fn put_multipart_opts(
        &self,
        _: &Path,
        _: PutMultipartOptions,
    ) -> object_store::Result<Box<dyn MultipartUpload>> {
        read_only()
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> object_store::Result<()> {
        read_only()
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, object_store::Result<Path>>,
    ) -> BoxStream<'static, object_store::Result<Path>> {
        paths.and_then(async |_| read_only()).boxed()
    }
}

impl fmt::Display for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("share")
    }
}

/// A client's own would print its whole configuration.
impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
