use std::any::Any;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vlake_metamodel::{Entity, EntityName, Metadata, Place};

use crate::{Error, Finding, Fit, MarkedText, Request, Result, Scheduler, Sink};

pub type BatchStream<'a> = BoxStream<'a, Result<RecordBatch>>;
/// It keeps a connection open until it is awaited or dropped.
pub type Hold = futures::future::BoxFuture<'static, ()>;
pub type ByteStream = BoxStream<'static, Result<Bytes>>;

/// One registered source.
///
/// A working connector needs `connect`, `extract_schema` and `read`; the other defaults are slow but right.
/// The gateway caps how many reads run at once, and checks again whatever is not accepted exactly. Three duties
/// stay with the connector:
///
/// - Only read. Nothing that it sends may change the source, but through its [`Sink`] or its [`Scheduler`].
/// - Deliver each value exactly, or fail with [`Error::value`]. End a stream only when the source has said
///   that it is complete.
/// - When a future or a stream is dropped, stop its work at the source too. That is how a cancel arrives.
#[async_trait]
pub trait Source: Send + Sync {
    /// Checks that the source answers and takes the credentials. Other methods must work without it, and
    /// after the source has restarted.
    async fn connect(&self) -> Result<()>;

    /// Closes idle connections, and keeps none from now on. Reads that are running finish.
    async fn disconnect(&self) {}

    /// Closes those that are idle now, to make room for a worker's.
    async fn close_idle(&self) {}

    /// What `vlake doctor` says of the server's version, and of the account's rights beyond reading.
    async fn examine(&self, _is_output: bool) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }

    async fn state(&self) -> State {
        self.connect().await.map_or_else(State::Down, |()| State::Up)
    }

    /// The source's own description of itself. An entity that cannot be read is a warning, not an error.
    async fn extract_schema(&self) -> Result<NativeSchema>;

    /// Before a harvest, tells a source of files where its tables were found by the last.
    fn recall(&self, _places: &[&Place]) {}

    /// Turns what `extract_schema` gave into the meta-model. The default is for connectors that gave
    /// [`Metadata`] in the first place.
    fn to_metadata(&self, schema: NativeSchema) -> Result<Metadata> {
        schema.take()
    }

    /// How the source would do the topmost operator of `request`, having accepted those beneath it. Every
    /// source must do a table and a projection exactly.
    fn accept(&self, request: &Request) -> Fit {
        match request {
            Request::Table(_) | Request::Project { .. } => Fit::Exact,
            _ => Fit::No,
        }
    }

    /// What the source will be sent, for plans and receipts.
    fn describe(&self, request: &Request) -> Result<MarkedText> {
        let mut text = MarkedText::default();
        text.push(format!("read {}", request.select()?.entity.name));
        Ok(text)
    }

    /// Divides a request into splits that together give each row once. Up to `lanes` are read at a time.
    async fn splits(&self, _request: &Request, _lanes: usize) -> Result<Vec<Split>> {
        Ok(vec![Split::default()])
    }

    /// Likewise for other processes to read, so that no split may hold a connection. Where they need one to stay
    /// open here, as for a snapshot, that counts among the `lanes`, and is given with what ends it.
    async fn splits_for_workers(
        &self,
        request: &Request,
        lanes: usize,
    ) -> Result<(Vec<Split>, Option<Hold>)> {
        Ok((self.splits(request, lanes).await?, None))
    }

    /// Streams one split, in batches with the schema of [`crate::Select::schema`].
    fn read<'a>(&'a self, request: &'a Request, split: Split) -> BatchStream<'a>;

    /// The bytes of an entity that is a single file.
    async fn read_bytes(&self, entity: &Entity) -> Result<ByteStream> {
        Err(Error::failed(format!("{} is not a file", entity.name)))
    }

    /// Whether [`Source::ask_graph`] works. Otherwise the gateway answers SPARQL from a graph's rows.
    fn answers_sparql(&self) -> bool {
        false
    }

    /// The source's own answer to a SPARQL query that the gateway has checked: Turtle if it gives a graph, and
    /// otherwise results in JSON.
    async fn ask_graph(&self, _query: &str, _gives_graph: bool) -> Result<ByteStream> {
        Err(Error::failed("this kind of source answers no SPARQL"))
    }

    /// For a source of files: what a path below its URL would be in a harvest. It touches no server, and fails
    /// for a path that a harvest would pass over.
    fn file_at(&self, _path: &str) -> Option<Result<FileAt>> {
        None
    }

    /// For a source that can be an output: what writes its tables, or what starts its jobs.
    fn sink(&self) -> Option<&dyn Sink> {
        None
    }

    fn scheduler(&self) -> Option<&dyn Scheduler> {
        None
    }

    /// The databases of the source's server that would each need a source of their own.
    async fn databases(&self) -> Result<Vec<Database>> {
        Err(Error::config(
            "this kind of source has no separate databases: one source offers all that it can read",
        ))
    }
}

/// A file that a job has reported, which no harvest may have seen yet.
#[derive(Clone, Debug)]
pub struct FileAt {
    /// It, as a raw file.
    pub raw: Entity,
    /// The tables whose rows it may hold.
    pub tables: Vec<EntityName>,
    /// Its name says that it has rows, and so it is part of such a table where there is one.
    pub has_rows: bool,
    /// Only reading it can tell that it has none.
    pub may_have_rows: bool,
}

#[derive(Clone, Debug)]
pub enum State {
    Up,
    Down(Error),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Database {
    pub name: String,
    /// Free of credentials.
    pub url: String,
}

/// A source's description of itself, in a type that only its connector knows.
pub struct NativeSchema(Box<dyn Any + Send>);

impl NativeSchema {
    pub fn new(schema: impl Any + Send) -> Self {
        Self(Box::new(schema))
    }

    pub fn take<T: Any>(self) -> Result<T> {
        self.0
            .downcast()
            .map(|schema| *schema)
            .map_err(|_| Error::failed("the schema came from another connector"))
    }
}

/// One part of a request: plain data without secrets, so that another process could read it.
#[derive(Default, Serialize, Deserialize)]
pub struct Split {
    part: serde_json::Value,
    /// What the process that made the split has already opened for it, such as a connection in a snapshot.
    #[serde(skip)]
    held: Option<Box<dyn Any + Send>>,
}

impl Split {
    pub fn new(part: &impl Serialize) -> Result<Self> {
        let part = serde_json::to_value(part)
            .map_err(|e| Error::failed(format!("a split cannot be written: {e}")))?;
        Ok(Self { part, held: None })
    }

    #[must_use]
    pub fn holding(mut self, held: impl Any + Send) -> Self {
        self.held = Some(Box::new(held));
        self
    }

    /// The same part, holding nothing.
    #[must_use]
    pub fn detached(&self) -> Self {
        Self { part: self.part.clone(), held: None }
    }

    pub fn part<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.part).map_err(|e| Error::failed(format!("a split cannot be read: {e}")))
    }

    pub fn into_held<T: Any>(mut self) -> Option<T> {
        self.take_held()
    }

    pub fn take_held<T: Any>(&mut self) -> Option<T> {
        self.held.take()?.downcast().ok().map(|held| *held)
    }
}
