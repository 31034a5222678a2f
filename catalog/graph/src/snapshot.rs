//! Everything but the datasets and the activities, in memory. It is derived from the graph, and replaced whole at each commit.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use secrecy::SecretString;
use uuid::Uuid;
use vlake_ontology::{dcat, dcpac, odrl, prov, skos};
use vlake_policy::{ONE_USER, Policies, Tags};

use crate::rdf::{self, Reader};
use crate::vault::Vault;
use crate::{
    Dataset, Error, Head, Item, Relationship, Result, SignalName, Source, Store, Task, Template, User, View,
    Vocabulary,
};

pub const DEFAULT_STORE: &str = "default";

#[derive(Clone, Default)]
pub struct Snapshot {
    /// Counts the commits since the catalog was opened.
    pub revision: u64,
    /// Counts those that have ever had [a number](crate::Change::take_number).
    pub recorded_commits: u64,
    pub stores: BTreeMap<String, Arc<Store>>,
    pub sources: BTreeMap<String, Arc<Source>>,
    /// These are shared with the snapshot before, unless a commit has changed them.
    pub users: Arc<BTreeMap<String, Arc<User>>>,
    pub policies: Arc<Policies>,
    pub tags: Arc<Tags>,
    /// By their names in lower case.
    pub views: Arc<BTreeMap<String, Arc<View>>>,
    pub templates: Arc<BTreeMap<String, Arc<Template>>>,
    pub tasks: Arc<BTreeMap<String, Arc<Task>>>,
    pub relationships: Arc<BTreeMap<Uuid, Arc<Relationship>>>,
    pub vocabularies: Arc<BTreeMap<String, Arc<Vocabulary>>>,
    /// Each signal's name, and each column's that is linked to a concept or nearly.
    pub names: Arc<BTreeMap<Arc<str>, Arc<SignalName>>>,
    /// What each lake file has declared, by the file's name.
    pub declared: BTreeMap<String, Arc<BTreeSet<Item>>>,
    /// The revision at which each source's datasets last changed. What is cached of them is keyed by it.
    pub(crate) editions: HashMap<Uuid, u64>,
    /// The name in the vault of each source's and user's secrets.
    pub(crate) sealed: HashMap<Uuid, String>,
    pub(crate) by_digest: Arc<HashMap<String, Arc<User>>>,
    pub(crate) draft: Option<Arc<Draft>>,
}

/// The datasets of a change that is not stored.
pub(crate) struct Draft {
    pub harvested: HashMap<Uuid, Vec<Arc<Dataset>>>,
    pub curated: HashMap<Uuid, Arc<Head>>,
}

impl Snapshot {
    pub(crate) fn load(reader: &Reader<'_>, vault: &Vault) -> Result<Self> {
        fn unseal<T: serde::de::DeserializeOwned + Default>(
            vault: &Vault,
            name: Option<&String>,
        ) -> Result<T> {
            let Some(name) = name else { return Ok(T::default()) };
            serde_json::from_slice(&vault.unseal(name)?)
                .map_err(|_| Error::Storage(format!("the secret {name} is malformed")))
        }
        let lake = reader.node_with(&rdf::LAKE.into(), &[dcpac::RECORDED_COMMITS])?;
        let recorded_commits = lake.optional(dcpac::RECORDED_COMMITS)?.unwrap_or(0);
        let mut snapshot = Self { recorded_commits, ..Self::default() };
        for subject in reader.instances(dcpac::STORE)? {
            let store = rdf::service::read_store(reader, &subject)?;
            snapshot.stores.insert(store.name.clone(), store.into());
        }
        for subject in reader.instances(dcat::DATA_SERVICE)? {
            let (mut source, sealed) = rdf::service::read_source(reader, &subject)?;
            let secrets: BTreeMap<String, String> = unseal(vault, sealed.as_ref())?;
            source.secrets =
                secrets.into_iter().map(|(key, secret)| (key, SecretString::from(secret))).collect();
            snapshot.sealed.extend(sealed.map(|name| (source.id, name)));
            snapshot.sources.insert(source.name.clone(), source.into());
        }
        for subject in reader.instances(prov::AGENT)? {
            let (mut user, sealed) = rdf::service::read_user(reader, &subject)?;
            user.tokens = unseal(vault, sealed.as_ref())?;
            snapshot.sealed.extend(sealed.map(|name| (user.id, name)));
            Arc::make_mut(&mut snapshot.users).insert(user.caller.name.clone(), user.into());
        }
        for subject in reader.instances(odrl::POLICY)? {
            let (policy, _) = rdf::policy::versioned(rdf::policy::read(reader, &subject)?);
            Arc::make_mut(&mut snapshot.policies).insert(policy);
        }
        for subject in reader.subjects(skos::IN_SCHEME, dcpac::TAGS)? {
            let tag = rdf::terms::read_tag(reader, &subject)?;
            Arc::make_mut(&mut snapshot.tags).own.insert(tag.name.clone(), tag.into());
        }
        for subject in reader.instances(dcpac::GATEWAY_VIEW)? {
            let view = rdf::terms::read_view(reader, &subject)?;
            Arc::make_mut(&mut snapshot.views).insert(view.name.to_lowercase(), view.into());
        }
        for subject in reader.instances(dcpac::TEMPLATE)? {
            let template = Template::read(reader, &subject)?;
            Arc::make_mut(&mut snapshot.templates).insert(template.name.clone(), template.into());
        }
        for subject in reader.instances(dcpac::TASK)? {
            let task = Task::read(reader, &subject)?;
            Arc::make_mut(&mut snapshot.tasks).insert(task.name.clone(), task.into());
        }
        for subject in reader.instances(dcpac::RELATIONSHIP)? {
            let relationship = Relationship::read(reader, &subject)?;
            Arc::make_mut(&mut snapshot.relationships).insert(relationship.id(), relationship.into());
        }
        for subject in reader.instances(dcpac::VOCABULARY)? {
            let vocabulary = Vocabulary::of(&subject, &crate::vocabularies::stored(reader, &subject)?);
            Arc::make_mut(&mut snapshot.vocabularies).insert(vocabulary.name.clone(), vocabulary.into());
        }
        snapshot.index_concepts();
        for subject in reader.instances(dcpac::SIGNAL_NAME)? {
            let name = SignalName::read(reader, &subject)?;
            Arc::make_mut(&mut snapshot.names).insert(name.name.clone(), name.into());
        }
        for subject in reader.instances(dcpac::LAKE_FILE)? {
            let (name, items) = rdf::service::read_lake_file(reader, &subject)?;
            snapshot.declared.insert(name, items.into());
        }
        snapshot.index_tokens();
        Ok(snapshot)
    }

    pub(crate) fn index_tokens(&mut self) {
        let tokens = self
            .users
            .values()
            .flat_map(|user| user.tokens.iter().map(move |token| (token.digest.clone(), user.clone())));
        self.by_digest = Arc::new(tokens.collect());
    }

    pub(crate) fn index_concepts(&mut self) {
        let all = self.vocabularies.values().flat_map(|vocabulary| vocabulary.concepts.iter().cloned());
        Arc::make_mut(&mut self.tags).concepts = Arc::new(all.collect());
    }

    /// Whether a store's datasets may have a tag.
    pub fn is_enabled(&self, tag: &str, store: Uuid) -> bool {
        match self.tags.concepts.get(tag) {
            Some(concept) => {
                self.store_by_id(store).is_some_and(|own| own.vocabularies.contains(&concept.vocabulary))
            }
            None => self.tags.contains_key(tag),
        }
    }

    /// The groups that users are in or policies name.
    pub(crate) fn groups(&self) -> BTreeSet<&String> {
        let named = self.policies.values().flat_map(|policy| policy.to.iter().chain(&policy.except));
        let named = named.filter(|group| !group.starts_with(ONE_USER));
        self.users.values().flat_map(|user| &user.caller.groups).chain(named).collect()
    }

    pub(crate) fn edition(&self, source: Uuid) -> u64 {
        self.editions.get(&source).copied().unwrap_or(0)
    }

    pub fn user_by_digest(&self, digest: &str) -> Option<&Arc<User>> {
        self.by_digest.get(digest)
    }

    pub fn user_by_id(&self, id: Uuid) -> Option<&Arc<User>> {
        self.users.values().find(|user| user.id == id)
    }

    pub fn is_draft(&self) -> bool {
        self.draft.is_some()
    }

    pub fn view(&self, name: &str) -> Option<&Arc<View>> {
        self.views.get(&name.to_lowercase())
    }

    pub fn store_by_id(&self, id: Uuid) -> Option<&Arc<Store>> {
        self.stores.values().find(|store| store.id == id)
    }

    pub fn source_by_id(&self, id: Uuid) -> Option<&Arc<Source>> {
        self.sources.values().find(|source| source.id == id)
    }

    /// No two sources' names differ only in case.
    pub fn source(&self, name: &str) -> Option<&Arc<Source>> {
        self.sources
            .get(name)
            .or_else(|| self.sources.values().find(|source| source.name.eq_ignore_ascii_case(name)))
    }
}
