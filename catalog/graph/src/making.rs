//! What a dataset that the gateway has written was made from, by which it is kept no more open than that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Catalog, Head, Result, Snapshot};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Making {
    /// A digest of the query, with its parameters, its views and its inputs. It is empty while it is being changed.
    pub query: String,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub dataset: Uuid,
    /// Its columns that chose, paired, grouped or ordered the rows.
    pub decisive: BTreeSet<String>,
    /// For each column that was written, those of this dataset that it was made from.
    pub columns: BTreeMap<String, BTreeSet<String>>,
    /// The written columns that are their one origin, unchanged.
    pub copies: BTreeSet<String>,
    /// What was written is some of this dataset's rows and columns, under their own names, and nothing else.
    pub is_excerpt: bool,
    /// What it was itself made from when it was read, which a later write of it does not undo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made: Option<Making>,
    /// Likewise, for a view or a partition, the datasets whose data it showed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<Shown>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown {
    /// The input's own. While it has that, its lineage says how they show.
    pub digest: String,
    /// `None` if they could be any of its source's.
    pub bases: Option<BTreeSet<Uuid>>,
}

impl Catalog {
    /// The dataset that has been migrated, and is now read from this one.
    pub fn served_by(&self, snapshot: &Snapshot, copy: &Head) -> Result<Option<Arc<Head>>> {
        let input = copy.facts.making.iter().flat_map(|own| &own.inputs).next();
        let head = input.map_or(Ok(None), |own| self.head(snapshot, own.dataset))?;
        Ok(head.filter(|own| own.facts.read_from == Some(copy.id)))
    }
}
