//! Work that is stored under a name, to be run on request or on a schedule.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use oxigraph::model::{NamedNode, Triple};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;
use vlake_ontology::{dcpac, dct};

use crate::rdf::{Reader, about, json, named, text};
use crate::{Change, Result, names};

const TASK: &str = "urn:vlake:task:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    /// The user whose rights it runs with.
    pub owner: Uuid,
    pub description: Option<String>,
    /// The output source that it writes to, or the scheduler that it hands its job to.
    pub source: Uuid,
    /// `None` for a job.
    pub write: Option<TaskWrite>,
    pub params: Map<String, Value>,
    /// A duration, or a cron expression with its time zone.
    pub every: Option<String>,
    pub cron: Option<String>,
    pub time_zone: Option<String>,
    /// It runs again when an input of its table has changed.
    pub on_change: bool,
    pub saved_at: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskWrite {
    pub template: String,
    pub table: vlake_metamodel::EntityName,
    pub format: Option<String>,
}

impl Task {
    fn triples(&self) -> Vec<Triple> {
        let mut triples = Vec::new();
        about(&mut triples, named(TASK, &self.name))
            .a(dcpac::TASK)
            .has(dct::TITLE, text(&self.name))
            .has(dcpac::DETAIL, json(self));
        triples
    }

    pub(crate) fn read(reader: &Reader<'_>, subject: &NamedNode) -> Result<Self> {
        let node = reader.node(subject)?;
        serde_json::from_str(&node.one::<String>(dcpac::DETAIL)?).map_err(|_| node.damaged(dcpac::DETAIL))
    }
}

impl Change<'_> {
    pub fn put_task(&mut self, task: Task) -> Result<()> {
        names::check_identifier("task", &task.name)?;
        let old = self.after.tasks.get(&task.name).map(|old| old.triples());
        self.replace(old.unwrap_or_default(), task.triples());
        Arc::make_mut(&mut self.after.tasks).insert(task.name.clone(), task.into());
        Ok(())
    }

    pub fn remove_task(&mut self, task: &Task) {
        self.replace(task.triples(), Vec::new());
        Arc::make_mut(&mut self.after.tasks).remove(&task.name);
    }
}
