//! What a search asks for, and who decides what it may see.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Class, Entry, Leniency, Result};

#[derive(Clone, Default)]
pub struct Query {
    /// All must be met. A dataset's score is the sum of the best way in which it meets each.
    pub clauses: Vec<Clause>,
    pub leniency: Leniency,
    pub owner: Option<String>,
    /// A dataset's period must overlap it.
    pub recorded: Option<(DateTime<Utc>, DateTime<Utc>)>,
    /// The sources to look in, with their names, by which equal scores are ordered.
    pub sources: HashMap<Uuid, String>,
    pub after: Option<Position>,
    pub limit: usize,
    pub with_facets: bool,
}

/// Met by any of these.
#[derive(Clone, Default)]
pub struct Clause(pub Vec<Want>);

#[derive(Clone)]
pub enum Want {
    /// One of [`crate::words`].
    Word(String),
    /// These tags, each with its score.
    Tags(HashMap<String, u8>),
    /// Columns or signals with these names likewise, in these sources or in any.
    Variables(HashMap<Arc<str>, u8>, Option<HashSet<Uuid>>),
    SignalSet(Uuid),
    /// With the least score, for a clause that only ranks.
    Anything,
}

/// A place in the order of the hits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub score: u16,
    pub source: String,
    pub schema: String,
    pub name: String,
}

pub enum Seen {
    Not,
    Whole,
    /// With some columns and their tags left out.
    InPart(Box<Entry>),
}

pub trait Judge {
    /// Whether the search is for datasets like this. Where some columns are hidden, it is asked again without them.
    fn wants(&self, class: &Class) -> bool;

    /// Whether they may be seen, or `None` if that is to be asked of each.
    fn shows(&self, class: &Class) -> Option<bool>;

    /// The datasets of which it is to be asked whatever their class.
    fn exceptions(&self) -> Vec<Uuid>;

    fn dataset(&self, id: Uuid) -> Result<Seen>;

    /// The concepts that a column's or a signal's name stands for in a source.
    fn concepts(&self, source: Uuid, variable: &str) -> Vec<&str>;
}
