//! What the graph holds, as plain values.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, SubsecRound, Utc};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vlake_metamodel::{Entity, EntityKind, EntityName, Overlap, Place, Statistics};
use vlake_policy::{Caller, Labels, Resource, Traits};

use crate::Facts;

/// In the place of a URL, for a source whose datasets are only described.
pub(crate) const EXTERNAL: &str = "urn:vlake:external";

/// The time, as finely as the catalog records it.
pub fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(3)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Store {
    pub id: Uuid,
    pub name: String,
    /// Those whose concepts its datasets may have, beside the lake's own tags.
    pub vocabularies: BTreeSet<String>,
}

impl Store {
    pub fn new(name: impl Into<String>) -> Self {
        Self { id: Uuid::new_v4(), name: name.into(), vocabularies: BTreeSet::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Source {
    pub id: Uuid,
    pub name: String,
    pub store: Uuid,
    /// It may be written to. Any other is only ever read.
    pub is_output: bool,
    /// Free of credentials.
    pub url: String,
    pub user: Option<String>,
    pub options: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, SecretString>,
    pub default_schema: Option<String>,
    pub datasets: u64,
    pub harvested_at: Option<DateTime<Utc>>,
    pub warnings: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct User {
    pub id: Uuid,
    pub caller: Caller,
    pub disabled: bool,
    pub tokens: Vec<Token>,
    /// What the identity provider last said of them.
    pub claims: Option<Claims>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    pub groups: BTreeSet<String>,
    pub attributes: BTreeMap<String, String>,
    /// Of the token that said so, by which a newer one is told from an older.
    pub expires_at: DateTime<Utc>,
}

impl User {
    /// With no token yet.
    pub fn new(caller: Caller) -> Self {
        Self { id: Uuid::new_v4(), caller, disabled: false, tokens: Vec::new(), claims: None }
    }

    /// With the claimed groups and attributes too. An attribute that an administrator has set wins.
    pub fn with_claims(&self, claims: Option<&Claims>) -> Self {
        let mut user = self.clone();
        if let Some(claims) = claims {
            user.caller.groups.extend(claims.groups.iter().cloned());
            user.caller.attributes =
                claims.attributes.clone().into_iter().chain(user.caller.attributes).collect();
        }
        user
    }
}

/// A query with a name, which runs with the rights of whoever reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub name: String,
    pub sql: String,
    pub description: Option<String>,
    /// The user who made it.
    pub author: Uuid,
    /// What it read when it was saved. The views' names are in lower case.
    pub datasets: BTreeSet<Uuid>,
    pub views: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Token {
    pub id: Uuid,
    /// A hash of the token, which itself is never stored.
    pub digest: String,
    pub created_at: DateTime<Utc>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
}

impl Token {
    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Utc::now())
    }
}

/// A dataset without its columns: enough to list it and to decide on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub id: Uuid,
    pub source: Uuid,
    pub name: EntityName,
    pub kind: EntityKind,
    pub comment: Option<String>,
    pub statistics: Statistics,
    pub overlap: Overlap,
    pub native_id: Option<String>,
    pub place: Option<Place>,
    /// Of all that was harvested but the statistics. It is empty if no harvest has found the dataset.
    pub digest: String,
    /// The harvest that last added or changed it, or else the run that last wrote it.
    pub activity: Option<Uuid>,
    pub modified_at: DateTime<Utc>,
    /// The datasets that this one's table once was, or may have been, and whose restrictions it must not escape.
    pub formerly: BTreeSet<Uuid>,
    /// Set on a tombstone.
    pub removed_at: Option<DateTime<Utc>>,
    /// A tombstone's columns, by which a like table is known.
    pub last_columns: BTreeSet<String>,
    pub curation: Curation,
    pub facts: Facts,
}

impl Head {
    /// Of a dataset of which nothing more is known yet.
    pub fn new(id: Uuid, source: Uuid, entity: &Entity, modified_at: DateTime<Utc>) -> Self {
        Self {
            id,
            source,
            name: entity.name.clone(),
            kind: entity.kind,
            comment: entity.comment.clone(),
            statistics: entity.statistics.clone(),
            overlap: entity.overlap.clone(),
            native_id: entity.native_id.clone(),
            place: entity.place.clone(),
            digest: String::new(),
            activity: None,
            modified_at,
            formerly: BTreeSet::new(),
            removed_at: None,
            last_columns: BTreeSet::new(),
            curation: Curation::default(),
            facts: Facts::default(),
        }
    }

    /// What a steward's trust is bound to: the dataset as it was harvested, and the query that wrote it.
    pub fn trusted_state(&self) -> Cow<'_, str> {
        self.facts
            .making
            .as_ref()
            .map_or(self.digest.as_str().into(), |own| format!("{}/{}", self.digest, own.query).into())
    }

    pub fn is_harvested(&self) -> bool {
        !self.digest.is_empty()
    }

    pub fn media_type(&self) -> Option<&str> {
        let of_copy = || self.facts.copies.iter().find_map(|copy| copy.media_type.as_deref());
        self.place.as_ref().map(|place| place.media_type.as_str()).or_else(of_copy)
    }

    pub fn resource(&self, source: &Source) -> Resource<'_> {
        let (media_type, labels) = (self.media_type(), &self.curation.labels);
        let traits = Traits { id: self.id, kind: self.kind, media_type, labels };
        Resource { dataset: Some(traits), ..source.resource() }
    }
}

/// What people say of a dataset. No harvest changes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Curation {
    pub description: Option<String>,
    pub owner: Option<String>,
    pub keywords: BTreeSet<String>,
    pub labels: Labels,
}

impl Curation {
    /// Takes in that of a dataset that this one was. Its labels are kept, so that its restrictions are.
    pub fn absorb(&mut self, theirs: Self) {
        self.description = self.description.take().or(theirs.description);
        self.owner = self.owner.take().or(theirs.owner);
        self.keywords.extend(theirs.keywords);
        let (own, theirs) = (&mut self.labels, theirs.labels);
        own.tags.extend(theirs.tags);
        own.security_class = theirs.security_class.or(own.security_class.take());
        if !theirs.known_columns.is_empty() {
            own.known_columns = theirs.known_columns;
        }
        theirs.columns.into_iter().for_each(|(name, tags)| own.columns.entry(name).or_default().extend(tags));
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    pub head: Head,
    pub entity: Arc<Entity>,
    /// The dataset that each of the entity's foreign keys points to.
    pub targets: Vec<Uuid>,
}

/// With no columns or keys.
impl From<Head> for Dataset {
    fn from(head: Head) -> Self {
        let entity = Entity {
            comment: head.comment.clone(),
            statistics: head.statistics.clone(),
            overlap: head.overlap.clone(),
            native_id: head.native_id.clone(),
            place: head.place.clone(),
            ..Entity::new(head.name.clone(), head.kind)
        };
        Self { head, entity: Arc::new(entity), targets: Vec::new() }
    }
}

/// Something that a lake file declares.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    Store,
    Source,
    User,
    Tag,
    /// What is said of a dataset, by its full name.
    Dataset,
    /// A dataset's tags and class, likewise.
    Labels,
    Policy,
    View,
    Template,
}

impl ItemKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Store => "store",
            Self::Source => "source",
            Self::User => "user",
            Self::Dataset => "dataset",
            Self::Policy => "policy",
            Self::Labels => "labels",
            Self::Tag => "tag",
            Self::View => "view",
            Self::Template => "template",
        }
    }
}

impl Source {
    pub fn external(id: Uuid, name: String, store: Uuid) -> Self {
        Self { id, name, store, url: EXTERNAL.into(), ..Self::default() }
    }

    /// Whether it only holds descriptions, and has no connector.
    pub fn is_external(&self) -> bool {
        self.url == EXTERNAL
    }

    pub fn resource(&self) -> Resource<'static> {
        Resource { store: self.store, source: Some(self.id), dataset: None }
    }

    /// The name of one of its datasets in SQL, without quotes.
    pub fn qualify(&self, name: &EntityName) -> String {
        format!("{}.{name}", self.name)
    }
}
