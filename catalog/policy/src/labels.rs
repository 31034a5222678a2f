//! Tags and security classes, by which a policy selects datasets and columns without naming them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vlake_metamodel::EntityKind;

use crate::Concepts;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag {
    pub name: String,
    pub label: Option<String>,
    pub broader: Option<String>,
    pub aliases: BTreeSet<String>,
}

/// What has been put on one dataset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labels {
    pub tags: BTreeSet<String>,
    pub security_class: Option<String>,
    /// Each column that someone has decided on, with its tags, of which there may be none.
    pub columns: BTreeMap<String, BTreeSet<String>>,
    /// The columns that there were when the first was tagged. Any other may be a tagged one, renamed.
    pub known_columns: BTreeSet<String>,
}

impl Labels {
    pub fn column_tags(&self) -> impl Iterator<Item = &String> {
        self.columns.values().flatten()
    }

    /// Whether a policy could select it by them.
    pub fn marks_anything(&self) -> bool {
        self.security_class.is_some() || self.tags.iter().chain(self.column_tags()).next().is_some()
    }
}

/// The tags that people have made. Each kind of dataset is a tag too, and so is each imported concept.
#[derive(Clone, Debug, Default)]
pub struct Tags {
    pub own: BTreeMap<String, Arc<Tag>>,
    pub concepts: Arc<Concepts>,
}

impl Deref for Tags {
    type Target = BTreeMap<String, Arc<Tag>>;

    fn deref(&self) -> &Self::Target {
        &self.own
    }
}

impl Tags {
    pub fn kind(name: &str) -> Option<EntityKind> {
        EntityKind::ALL.into_iter().find(|kind| kind.as_str() == name)
    }

    /// The tag's own name, from that or an alias in any case.
    pub fn resolve<'a>(&'a self, name: &str) -> Option<&'a str> {
        if let Some(concept) = self.concepts.find(name) {
            return Some(&concept.iri);
        }
        let wanted = name.to_lowercase();
        let is_named = |tag: &&Arc<Tag>| {
            [&tag.name].into_iter().chain(&tag.aliases).any(|own| own.to_lowercase() == wanted)
        };
        let made = self.get(name).or_else(|| self.values().find(is_named)).map(|tag| tag.name.as_str());
        made.or(Self::kind(&wanted).map(EntityKind::as_str))
    }

    /// Whether it is the own name of a tag that can be put on a dataset.
    pub fn knows(&self, name: &str) -> bool {
        self.contains_key(name) || self.concepts.contains_key(name)
    }

    /// The name that people write.
    pub fn short<'a>(&'a self, name: &'a str) -> &'a str {
        self.concepts.get(name).map_or(name, |concept| &concept.short)
    }

    /// The tag, and each that something with it counts as having. The lake's own tags form no circle.
    pub fn upwards<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.above(name, true)
    }

    /// Without members, a collection does not count as each of them.
    pub(crate) fn above<'a>(&'a self, name: &'a str, with_members: bool) -> impl Iterator<Item = &'a str> {
        let broader = |name: &&'a str| match Self::kind(name) {
            Some(EntityKind::Partition | EntityKind::PartitionedTable) => Some(EntityKind::Table.as_str()),
            Some(EntityKind::MaterializedView) => Some(EntityKind::View.as_str()),
            _ => self.get(*name)?.broader.as_deref(),
        };
        std::iter::successors(Some(name), broader).take(self.len() + 2).flat_map(move |each| {
            let imported =
                self.concepts.contains_key(each).then(|| self.concepts.upwards(each, with_members));
            imported.is_none().then_some(each).into_iter().chain(imported.into_iter().flatten())
        })
    }

    /// Whether a tag is the broad one, or narrower than it.
    pub fn is_within(&self, name: &str, broad: &str) -> bool {
        self.upwards(name).any(|each| each == broad)
    }

    /// The tag, and each that is narrower.
    pub fn downwards<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let all = self
            .keys()
            .chain(self.concepts.keys())
            .map(String::as_str)
            .chain(EntityKind::ALL.map(EntityKind::as_str));
        all.filter(move |each| self.is_within(each, name))
    }
}
