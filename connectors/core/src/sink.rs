//! What an output source can be asked to do. The gateway never asks it of an input source.

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use serde_json::{Map, Value};
use vlake_metamodel::{Entity, EntityName};

use crate::{BatchStream, Result};

#[derive(Clone, Debug)]
pub struct NewTable {
    pub name: EntityName,
    /// No two columns have one name.
    pub schema: SchemaRef,
    /// For a source that has several. `None` is its own choice, which must keep every value exactly.
    pub format: Option<String>,
    pub primary_key: Vec<String>,
}

/// Writes whole tables. A table appears whole or not at all, and each value is kept exactly or the write fails.
#[async_trait]
pub trait Sink: Send + Sync {
    /// The table as a harvest will name and place it. It touches no server, and fails for what it cannot write.
    fn foresee(&self, table: &NewTable) -> Result<Entity>;

    /// Puts the rows where no reader sees them. Unless it `replaces`, it fails if anything has the table's name.
    async fn stage(&self, table: &NewTable, replaces: bool, rows: BatchStream<'_>)
    -> Result<Box<dyn Staged>>;

    /// Deletes a table with its rows.
    async fn delete(&self, entity: &Entity) -> Result<()>;
}

/// If it is dropped, nothing is left of it.
#[async_trait]
pub trait Staged: Send {
    async fn publish(self: Box<Self>) -> Result<()>;
}

pub type JobParams = Map<String, Value>;

pub struct JobStatus {
    /// In the scheduler's own word.
    pub state: String,
    /// `None` until it has ended.
    pub has_succeeded: Option<bool>,
}

/// Runs jobs outside the gateway. A job is known by the parameters that it was started with, and by its id.
#[async_trait]
pub trait Scheduler: Send + Sync {
    /// Fails unless a job could be started with these. It touches no server.
    fn check(&self, params: &JobParams) -> Result<()>;

    /// Gives the job's id.
    async fn start(&self, params: &JobParams) -> Result<String>;

    async fn status(&self, params: &JobParams, id: &str) -> Result<JobStatus>;

    async fn cancel(&self, params: &JobParams, id: &str) -> Result<()>;
}
