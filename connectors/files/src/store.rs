//! The files under a source's URL. Paths here are relative to it.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{GetOptions, GetResultPayload, ListResult, ObjectMeta, ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use vlake_connector::{
    ByteStream, Error, ErrorKind, ExposeSecret, LocalFiles, Result, SecretString, SourceConfig, blocking,
};

use crate::error::failure;
use crate::format::Log;
use crate::shares::{self, Node};
use crate::{config, layout};

/// How long a server may be silent while an answer is awaited.
const SILENCE: Duration = Duration::from_secs(60);
/// How much of a local file is read at a time. The client's own stream changes threads for every 8 KiB.
const PIECE_BYTES: u64 = 1 << 20;

type Chunks = futures::stream::BoxStream<'static, object_store::Result<Bytes>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    pub size: u64,
    pub e_tag: Option<String>,
}

#[derive(Default)]
pub struct Listing {
    /// In the order of their paths.
    pub files: Vec<File>,
    /// The files and folders that could not be listed.
    pub faults: Vec<(String, Error)>,
    /// The folders that have a log. Their files are left out.
    pub logged: BTreeMap<String, Log>,
    /// Some folder was skipped.
    pub is_partial: bool,
}

/// How a folder is to be listed.
#[derive(Clone, Copy, PartialEq)]
pub enum Descent {
    Skip,
    /// Some folders within it may be skipped.
    Step,
    Whole,
}

#[derive(Clone)]
pub struct Store {
    client: Arc<dyn ObjectStore>,
    /// What the client is made of, for a file server.
    pub share: Option<Arc<dyn shares::Share>>,
    /// Empty, or ending with `/`.
    base: String,
    /// The one file that the URL names, if it names no folder.
    only: Option<String>,
    /// On the gateway's own disk, where links may lead out of the allowed folders.
    local: Option<LocalFiles>,
    /// Its folders are real ones, each with rights of its own.
    has_folders: bool,
    silence: Duration,
    /// The most files that one piece of work may read at once.
    pub at_once: usize,
    /// The name of the source's own folder.
    pub name: String,
}

impl Store {
    pub async fn open(
        config: &SourceConfig,
        password: Option<&SecretString>,
        files: &LocalFiles,
    ) -> Result<Self> {
        let (shared, is_local) = (shares::open(config)?, config.url.scheme() == "file");
        let (has_folders, share) =
            (is_local || shared.is_some(), shared.as_ref().map(|own| own.share.clone()));
        let silence =
            if share.as_ref().is_some_and(|own| own.keeps_time()) { Duration::MAX } else { SILENCE };
        let (client, path, local, is_file): (Arc<dyn ObjectStore>, _, _, _) = if is_local {
            let real = files.of_source(config)?;
            (
                Arc::new(LocalFileSystem::new()),
                real.to_string_lossy().into_owned(),
                Some(files.clone()),
                real.is_file(),
            )
        } else if let Some(shared) = shared {
            let path = config.path();
            let found = in_time(silence, shared.share.stat(location(&path)?.as_ref())).await?;
            let found = found.map_err(|error| match error.kind() {
                ErrorKind::SchemaChanged => {
                    Error::config("the server has no file or folder at the source's URL")
                }
                _ => error,
            })?;
            (Arc::new(shared), path, None, matches!(found, Node::File(_)))
        } else {
            let client = config::cloud_client(config, password.map(ExposeSecret::expose_secret))?;
            let path = config.path();
            let named_like_file = !path.ends_with('/') && layout::file_name(&path).contains('.');
            let is_file = named_like_file
                && match patiently(silence, client.head(&location(&path)?)).await {
                    Ok(file) => file.size > 0,
                    Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
                    Err(_) => false,
                };
            (client, path, None, is_file)
        };
        let path = path.trim_matches('/');
        let only = is_file.then(|| layout::file_name(path).to_owned());
        let folder = if is_file { layout::parent(path) } else { path };
        let name = Some(layout::file_name(folder))
            .filter(|name| !name.is_empty())
            .or(config.url.host_str())
            .unwrap_or("files");
        let base = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        Ok(Self {
            client,
            share,
            base,
            only,
            local,
            has_folders,
            silence,
            at_once: config.max_connections(),
            name: name.into(),
        })
    }

    pub async fn probe(&self) -> Result<()> {
        if let Some(file) = &self.only {
            return self.head(file).await.map(drop);
        }
        if self.local.is_some() {
            return self.real_path("").map(drop);
        }
        if self.has_folders {
            return patiently(self.silence, self.client.list_with_delimiter(Some(&self.locate("")?)))
                .await
                .map(drop);
        }
        let mut objects = self.client.list(Some(&self.locate("")?));
        patiently(self.silence, objects.try_next()).await.map(drop)
    }

    /// The files under a folder at any depth, but for hidden ones. Where folders are real, one that is closed or
    /// leads outside stops no other.
    pub async fn list(&self, top: &str, descent: &(dyn Fn(&str) -> Descent + Sync)) -> Result<Listing> {
        let (mut listing, mut pending, mut seen) =
            (Listing::default(), VecDeque::from([top.to_owned()]), HashSet::new());
        if let Some(file) = &self.only {
            return Ok(Listing { files: vec![self.head(file).await?], ..listing });
        }
        while let Some(folder) = pending.pop_front() {
            match descent(&folder) {
                Descent::Skip => listing.is_partial = true,
                Descent::Whole if !self.has_folders => {
                    let mut objects = self.client.list(Some(&self.locate(&folder)?));
                    while let Some(object) = patiently(self.silence, objects.try_next()).await? {
                        self.take(object, &mut listing);
                    }
                }
                _ => match self.entries(&folder, &mut seen).await {
                    Ok(entries) => {
                        entries.common_prefixes.iter().for_each(|own| self.note_log(own, &mut listing));
                        pending.extend(
                            entries.common_prefixes.iter().filter_map(|own| Some(self.relative(own)? + "/")),
                        );
                        entries.objects.into_iter().for_each(|object| self.take(object, &mut listing));
                    }
                    Err(fault) if folder == top || !self.has_folders => return Err(fault),
                    Err(fault) => listing.faults.push((folder, fault)),
                },
            }
        }
        let is_logged = |path: &str| {
            path.match_indices('/')
                .map(|(at, _)| &path[..=at])
                .chain([""])
                .any(|own| listing.logged.contains_key(own))
        };
        listing.files.retain(|file| !is_logged(&file.path));
        listing.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(listing)
    }

    /// Whether a listing failed for no other reason than that its folder is not there.
    pub fn is_absent(&self, folder: &str, fault: &Error) -> bool {
        match self.local {
            Some(_) => PathBuf::from(format!("/{}{folder}", self.base)).try_exists().is_ok_and(|is| !is),
            None => fault.kind() == ErrorKind::SchemaChanged,
        }
    }

    async fn entries(&self, folder: &str, seen: &mut HashSet<PathBuf>) -> Result<ListResult> {
        match seen.insert(self.real_path(folder)?) {
            true => {
                patiently(self.silence, self.client.list_with_delimiter(Some(&self.locate(folder)?))).await
            }
            false => Err(Error::failed("it is a link to a folder that is listed already")),
        }
    }

    fn take(&self, object: ObjectMeta, listing: &mut Listing) {
        self.note_log(&object.location, listing);
        // In an object store, an empty object with no extension marks a folder.
        let is_file =
            |file: &File| self.has_folders || file.size > 0 || layout::file_name(&file.path).contains('.');
        let Some(file) = self.file(object).filter(is_file) else { return };
        match self.locate(&file.path) {
            Ok(_) => listing.files.push(file),
            Err(fault) => listing.faults.push((file.path, fault)),
        }
    }

    /// The names of the files directly in a folder, which may be a hidden one.
    pub async fn names_in(&self, folder: &str) -> Result<Vec<String>> {
        let objects = self.entries(folder, &mut HashSet::new()).await?.objects;
        Ok(objects.iter().filter_map(|object| object.location.filename()).map(Into::into).collect())
    }

    pub async fn head(&self, path: &str) -> Result<File> {
        let object = patiently(self.silence, self.client.head(&self.locate(path)?)).await?;
        Ok(File { path: path.into(), size: object.size, e_tag: object.e_tag })
    }

    pub async fn bytes(&self, path: &str) -> Result<ByteStream> {
        let answer = patiently(self.silence, self.client.get(&self.locate(path)?)).await?;
        Ok(match answer.payload {
            GetResultPayload::File(file, _) => pieces(file, answer.meta.size),
            GetResultPayload::Stream(chunks) => self.watched(chunks),
        })
    }

    fn watched(&self, chunks: Chunks) -> ByteStream {
        let silence = self.silence;
        let next = move |mut chunks: Chunks| async move {
            Ok(patiently(silence, chunks.try_next()).await?.map(|chunk| (chunk, chunks)))
        };
        futures::stream::try_unfold(chunks, next).boxed()
    }

    /// All of a file, unless it has more than so many bytes.
    pub async fn whole(&self, path: &str, most: usize) -> Result<Vec<u8>> {
        let (mut chunks, mut all) = (self.bytes(path).await?, Vec::new());
        while let Some(chunk) = chunks.try_next().await? {
            all.extend_from_slice(&chunk);
            if all.len() > most {
                return Err(Error::failed(format!(
                    "the file is larger than the limit of {} MiB for its format",
                    most >> 20
                )));
            }
        }
        Ok(all)
    }

    /// Fails if the file is no longer the one that was listed.
    pub async fn range(&self, file: &File, range: Range<u64>) -> Result<Bytes> {
        let options =
            GetOptions { if_match: file.e_tag.clone(), range: Some(range.into()), ..GetOptions::default() };
        let answer =
            patiently(self.silence, self.client.get_opts(&self.locate(&file.path)?, options)).await?;
        let length = answer.range.end - answer.range.start;
        match answer.payload {
            GetResultPayload::Stream(chunks) => {
                object_store::collect_bytes(self.watched(chunks), Some(length)).await
            }
            GetResultPayload::File(..) => answer.bytes().await.map_err(failure),
        }
    }

    /// The client, and the place of a file that need not be there yet.
    pub fn to_write(&self, path: &str) -> Result<(Arc<dyn ObjectStore>, Path)> {
        if self.only.is_some() {
            return Err(Error::config("the source is one file; only a folder can be written to"));
        }
        self.real_path(layout::parent(path))?;
        Ok((self.client.clone(), location(&format!("{}{path}", self.base))?))
    }

    fn real_path(&self, path: &str) -> Result<PathBuf> {
        let path = PathBuf::from(format!("/{}{path}", self.base));
        self.local.as_ref().map_or(Ok(path.clone()), |files| files.check(&path))
    }

    fn locate(&self, path: &str) -> Result<Path> {
        let real = self
            .real_path(path)
            .map_err(|cause| Error::new(ErrorKind::Refused, "a path cannot be opened").quoting(cause))?;
        if self.local.is_some() && !real.is_file() && !real.is_dir() {
            return Err(Error::failed("a path is neither a file nor a folder"));
        }
        location(&format!("{}{path}", self.base))
    }

    fn note_log(&self, location: &Path, listing: &mut Listing) {
        if let Some((folder, log)) = location.as_ref().strip_prefix(&self.base).and_then(Log::of) {
            // A Delta table may describe itself for other formats' readers too.
            let known = listing.logged.entry(folder.into()).or_insert(log);
            *known = if log == Log::Delta { log } else { *known };
        }
    }

    fn relative(&self, location: &Path) -> Option<String> {
        location.as_ref().strip_prefix(&self.base).filter(|path| !layout::is_hidden(path)).map(Into::into)
    }

    fn file(&self, object: ObjectMeta) -> Option<File> {
        Some(File { path: self.relative(&object.location)?, size: object.size, e_tag: object.e_tag })
    }
}

/// The first `size` bytes of a local file.
fn pieces(file: std::fs::File, size: u64) -> ByteStream {
    let next = |(mut file, left): (std::fs::File, u64)| {
        blocking::run(move || {
            let length = left.min(PIECE_BYTES);
            let mut piece = Vec::with_capacity(length as usize);
            match file.by_ref().take(length).read_to_end(&mut piece) {
                Ok(read) if read as u64 == length => {
                    Ok((length > 0).then(|| (piece.into(), (file, left - length))))
                }
                Ok(_) => {
                    Err(Error::unreachable("a file was cut short while it was read; run the query again"))
                }
                Err(cause) => Err(Error::failed("a file could not be read").quoting(cause)),
            }
        })
    };
    futures::stream::try_unfold((file, size), next).boxed()
}

fn location(path: &str) -> Result<Path> {
    Path::parse(path).map_err(|e| Error::config("a path is not valid").quoting(e))
}

async fn patiently<T>(
    silence: Duration,
    request: impl Future<Output = object_store::Result<T>>,
) -> Result<T> {
    in_time(silence, request).await?.map_err(failure)
}

async fn in_time<T>(silence: Duration, request: impl Future<Output = T>) -> Result<T> {
    let answer = tokio::time::timeout(silence, request).await;
    answer.map_err(|_| Error::unreachable("the store has not answered for a minute"))
}
