//! How datasets join.

use std::sync::Arc;

use vlake_graph::{Head, Source};

use crate::{Found, Result, Session};

pub struct End {
    pub source: Arc<Source>,
    pub head: Arc<Head>,
    /// In the same order at both ends.
    pub columns: Vec<String>,
}

/// A foreign key.
pub struct Relationship {
    pub from: End,
    pub to: End,
}

impl Session {
    /// Those from a dataset and those to it, of which the caller may see both ends.
    pub fn relationships(&self, key: &str) -> Result<Vec<Relationship>> {
        let own = self.dataset(key)?;
        let (id, mut all) = (own.dataset.head.id, self.foreign_keys(own)?);
        for other in self.lake.catalog.referrers(id)?.into_iter().filter(|other| *other != id) {
            if self.visible_head(other)?.is_some() {
                let theirs = self.foreign_keys(self.dataset(&other.to_string())?)?;
                all.extend(theirs.into_iter().filter(|each| each.to.head.id == id));
            }
        }
        Ok(all)
    }

    fn foreign_keys(&self, Found { source, dataset, .. }: Found) -> Result<Vec<Relationship>> {
        let (head, mut all) = (Arc::new(dataset.head), Vec::new());
        for (key, target) in dataset.entity.foreign_keys.iter().zip(dataset.targets) {
            let (own, theirs) = key.pairs.iter().cloned().unzip();
            let from = End { source: source.clone(), head: head.clone(), columns: own };
            let to =
                self.visible_head(target)?.map(|(source, head, _)| End { source, head, columns: theirs });
            all.extend(to.map(|to| Relationship { from, to }));
        }
        Ok(all)
    }
}
