use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScanRecord {
    pub table: String,
    /// What the source was sent, as the caller may see it and as an administrator may.
    pub statement: String,
    pub full_statement: String,
    pub rows: u64,
}
