use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Record;

/// Who changed a policy, a user, a tag, a view or a dataset's labels, and how. `T` is such a thing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeRecord<T> {
    pub id: Uuid,
    pub user: String,
    pub user_id: Uuid,
    pub at: DateTime<Utc>,
    pub kind: String,
    pub name: String,
    /// `None` before it was added, or after it was removed.
    pub before: Option<T>,
    pub after: Option<T>,
    pub commit: Option<Commit>,
}

/// A record is written before its change is stored, which a crash or a full disk may then prevent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Commit {
    /// The catalog's count of recorded commits, once it has this one.
    pub number: u64,
    /// Tells apart the commits that have tried for one number. Only the last can have been stored.
    pub attempt: Uuid,
}

/// Picks the records of the changes that were stored, when it is shown all of them from the newest on.
pub fn stored<T>(recorded_commits: u64) -> impl FnMut(&ChangeRecord<T>) -> bool {
    let mut last = HashMap::new();
    move |record| {
        record.commit.is_none_or(|Commit { number, attempt }| {
            number <= recorded_commits && *last.entry(number).or_insert(attempt) == attempt
        })
    }
}

impl<T: Serialize + serde::de::DeserializeOwned> Record for ChangeRecord<T> {
    fn id(&self) -> Uuid {
        self.id
    }
}
