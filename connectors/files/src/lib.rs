//! Files on local disk, HDFS, object stores, and FTP, SFTP and web servers, as a source.
//!
//! A table's files are listed at each query, and their columns are matched by name.

mod binary;
mod books;
mod config;
mod csv;
mod declared;
mod delta;
mod discover;
mod error;
mod format;
mod guess;
mod hdfs;
mod json;
mod layout;
mod names;
pub mod objects;
mod options;
mod parquet;
pub mod prune;
mod rdf;
mod sample;
mod scan;
mod shares;
mod sink;
mod spelling;
mod store;
pub mod stored;
mod text;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use vlake_connector::{
    BatchStream, ByteStream, Capabilities, Connector, Error, ExposeSecret, Fit, KnownAs, LocalFiles,
    MarkedText, NativeSchema, OptionSpec, Request, Result, SecretString, Sink, Source, SourceConfig, Split,
};
use vlake_metamodel::{Entity, EntityName, Place};

use crate::options::TextOptions;
use crate::store::Store;

/// How many files a source remembers to read whole.
const MOST_DOUBTED: usize = 10_000;

pub struct FilesConnector(pub LocalFiles);

impl Connector for FilesConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["file", "hdfs", "s3", "gs", "az", "ftp", "ftps", "sftp", "http", "https"]
    }

    fn options(&self, scheme: &str) -> Vec<OptionSpec> {
        config::options(scheme)
    }

    fn capabilities(&self, scheme: &str) -> Capabilities {
        Capabilities {
            name: "Files (the claims and types are Parquet's)",
            remote: scheme != "file",
            is_metered: false,
            key_filters: Fit::Superset,
            other_filters: Fit::Superset,
            limit: false,
            splits: Some("Files, and their row groups"),
            types: parquet::declared_types(),
        }
    }

    fn known_as(&self, config: &SourceConfig, name: &EntityName, place: Option<&Place>) -> KnownAs {
        let mut known = KnownAs::plain(config, name, place);
        // An object's key has no slash before it.
        if ["s3", "gs", "az"].contains(&config.url.scheme()) {
            known.name = known.name.trim_start_matches('/').into();
        }
        known
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        TextOptions::check(config)?;
        Ok(Arc::new(FileSource {
            files: self.0.clone(),
            config: config.clone(),
            selection: config.selection(),
            doubted: Mutex::default(),
            opened: Mutex::default(),
        }))
    }
}

struct FileSource {
    files: LocalFiles,
    config: SourceConfig,
    selection: vlake_connector::Selection,
    /// The files in which a query has met a value that their samples did not foretell.
    doubted: Mutex<BTreeSet<String>>,
    /// The client, with the password that it was made with.
    opened: Mutex<Option<(Option<SecretString>, Arc<Store>)>>,
}

impl FileSource {
    fn doubt<'p>(&self, paths: impl IntoIterator<Item = &'p String>) {
        if let Ok(mut doubted) = self.doubted.lock() {
            let room = MOST_DOUBTED.saturating_sub(doubted.len());
            doubted.extend(paths.into_iter().take(room).cloned());
        }
    }

    async fn store(&self) -> Result<Arc<Store>> {
        let password = self.config.password()?;
        let opened = self.opened.lock().ok().and_then(|opened| opened.clone());
        let same = |then: &Option<SecretString>| {
            then.as_ref().map(ExposeSecret::expose_secret)
                == password.as_ref().map(ExposeSecret::expose_secret)
        };
        if let Some((_, store)) = opened.filter(|(then, _)| same(then)) {
            return Ok(store);
        }
        let store = Arc::new(Store::open(&self.config, password.as_ref(), &self.files).await?);
        if let Ok(mut opened) = self.opened.lock() {
            *opened = Some((password, store.clone()));
        }
        Ok(store)
    }
}

#[async_trait]
impl Source for FileSource {
    async fn connect(&self) -> Result<()> {
        self.store().await?.probe().await
    }

    async fn disconnect(&self) {
        self.close_idle().await;
    }

    async fn close_idle(&self) {
        let share = self.opened.lock().ok().and_then(|opened| opened.as_ref()?.1.share.clone());
        if let Some(share) = share {
            share.close_idle().await;
        }
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        let doubted = self.doubted.lock().map(|own| own.clone()).unwrap_or_default();
        discover::harvest(&*self.store().await?, &self.config, &self.selection, &doubted)
            .await
            .map(NativeSchema::new)
    }

    fn recall(&self, places: &[&Place]) {
        self.doubt(places.iter().flat_map(|place| &place.read_whole));
    }

    /// A filter skips the partitions and row groups that cannot match it.
    fn accept(&self, request: &Request) -> Fit {
        match (request, request.select()) {
            (Request::Table(_) | Request::Project { .. }, _) => Fit::Exact,
            (Request::Filter { condition, .. }, Ok(select))
                if scan::prunes(select.entity, &condition.predicate) =>
            {
                Fit::Superset
            }
            _ => Fit::No,
        }
    }

    fn describe(&self, request: &Request) -> Result<MarkedText> {
        scan::describe(&request.select()?)
    }

    async fn splits(&self, request: &Request, _lanes: usize) -> Result<Vec<Split>> {
        scan::splits(&*self.store().await?, &request.select()?).await
    }

    fn read<'a>(&'a self, request: &'a Request, split: Split) -> BatchStream<'a> {
        scan::read(self, request, split)
    }

    fn sink(&self) -> Option<&dyn Sink> {
        sink::SCHEMES.contains(&self.config.url.scheme()).then_some(self)
    }

    fn file_at(&self, path: &str) -> Option<Result<vlake_connector::FileAt>> {
        let folder = self.config.path();
        let own = Some(layout::file_name(folder.trim_matches('/'))).filter(|name| !name.is_empty());
        Some(names::file_at(path, own.or(self.config.url.host_str()).unwrap_or("files"), &self.selection))
    }

    async fn read_bytes(&self, entity: &Entity) -> Result<ByteStream> {
        let place = entity.place.as_ref().filter(|place| !layout::is_folder(&place.path));
        let place = place.ok_or_else(|| Error::failed(format!("{} is a folder, not a file", entity.name)))?;
        self.store().await?.bytes(&place.path).await
    }
}
