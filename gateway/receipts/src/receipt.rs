use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Record;

/// Who asked what, and what came of it. It holds no row of any answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// A UUID of version 7, so that it tells which segments may hold it.
    pub id: Uuid,
    pub user: String,
    /// A later user of the same name is someone else.
    pub user_id: Uuid,
    pub sql: String,
    pub params: Vec<serde_json::Value>,
    pub state: State,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub rows: u64,
    pub error: Option<Failure>,
    pub datasets: Vec<DatasetUse>,
    pub scans: Vec<ScanRecord>,
    /// The user whose rights an administrator ran it with.
    #[serde(default)]
    pub as_user: Option<String>,
    /// `token`, `oidc` or `kerberos`.
    #[serde(default)]
    pub signed_in_by: Option<String>,
    /// `rest`, `postgres`, `flight`, `mcp` or `task`.
    #[serde(default)]
    pub protocol: Option<String>,
    /// The source of tables that were named without one.
    #[serde(default)]
    pub source: Option<String>,
    #[serde(default)]
    pub views: BTreeSet<String>,
    #[serde(default)]
    pub policies: BTreeSet<PolicyUse>,
    /// Of the answer, before it was encoded.
    #[serde(default)]
    pub bytes: u64,
    /// What an `EXPLAIN` would have sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub planned_scans: Vec<ScanRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<StepRecord>,
}

impl Record for Receipt {
    fn id(&self) -> Uuid {
        self.id
    }

    fn orphan(&mut self) {
        if self.state == State::Running {
            self.state = State::Interrupted;
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PolicyUse {
    pub name: String,
    pub version: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Succeeded,
    Failed,
    Cancelled,
    /// The gateway stopped before the query did.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: String,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DatasetUse {
    pub id: Uuid,
    pub name: String,
    /// Those that the query read or tested. `None` where that was not recorded, so that it may be any.
    #[serde(default)]
    pub columns: Option<BTreeSet<String>>,
    /// Those of them that were masked.
    #[serde(default)]
    pub masked: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ScanRecord {
    /// Several, with commas between them, where the source did a join.
    pub table: String,
    /// What the source was sent, as the caller may see it and as an administrator may.
    pub statement: String,
    pub full_statement: String,
    pub rows: u64,
    #[serde(default)]
    pub bytes: u64,
    #[serde(default)]
    pub microseconds: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<DateTime<Utc>>,
    #[serde(default)]
    pub source: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepRecord {
    pub operation: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
    pub rows: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scan: Option<usize>,
}
