//! Describing and downloading datasets.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::DataType;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use uuid::Uuid;
use vlake_graph::{Dataset, Head, Source};
use vlake_metamodel::{Entity, Overlap, Place, Statistics, Variable};
use vlake_planner::HASH;
use vlake_policy::{Action, Effect, Rights};

use crate::door::table_name;
use crate::expressions::mask;
use crate::run::Run;
use crate::{Answer, Code, Error, Question, Result, Rows, Session, names};

/// A dataset as the caller may see it.
pub struct Found {
    pub source: Arc<Source>,
    pub dataset: Dataset,
    pub rights: Rights,
    pub is_migrated: bool,
    /// The name of its copy, if the caller may see that.
    pub migrated_to: Option<String>,
}

impl Found {
    pub fn actions(&self) -> BTreeSet<Action> {
        actions(&self.rights, &self.dataset.entity)
    }

    /// The one file that is all of it, unless the caller gets its rows instead.
    pub fn own_file(&self) -> Option<&Place> {
        let head = &self.dataset.head;
        let file = head.place.as_ref().filter(|place| !place.is_folder() && place.sheet.is_none());
        file.filter(|_| !head.kind.has_rows() || (self.rights.reads_all() && !self.is_migrated))
    }
}

/// A raw file cannot be filtered or masked, so it is read whole or not at all.
pub(crate) fn actions(rights: &Rights, entity: &Entity) -> BTreeSet<Action> {
    let is_possible = |action| action != Action::Read || entity.kind.has_rows() || rights.reads_all();
    Action::ALL.into_iter().filter(|action| rights.may(*action) && is_possible(*action)).collect()
}

/// A dataset's name as it is written in SQL, if it has rows.
pub fn sql_name(source: &Source, head: &Head) -> Option<String> {
    head.kind.has_rows().then(|| table_name(source, head).to_string())
}

/// What a receipt has in the place of SQL, for a file's own bytes.
pub(crate) const DOWNLOAD: &str = "DOWNLOAD ";

pub enum Content {
    Rows(Rows),
    Bytes { path: String, answer: Answer<Bytes> },
}

/// A column as it is for the caller, if it exists for them.
pub(crate) fn as_shown(variable: &Variable, rights: &Rights) -> Option<Variable> {
    let mut shown = rights.sees_column(&variable.name).then(|| variable.clone())?;
    if let Some(mask) = mask(rights, &variable.name) {
        shown.nullable = true;
        shown.data_type = if mask.sql == HASH { DataType::Utf8 } else { shown.data_type };
    }
    Some(shown)
}

/// Whether some of the dataset's columns may not exist for the caller.
pub(crate) fn may_hide_columns(rights: &Rights) -> bool {
    rights.rules().iter().any(|rule| rule.columns.is_some() || rule.known.is_some())
}

impl Session {
    /// By its identifier, or by `source.schema.name` or `source.name`, with or without the quotes of SQL.
    pub fn dataset(&self, key: &str) -> Result<Found> {
        let (source, dataset) = self.whole_dataset(key)?;
        let rights = self.rights(&source, &dataset.head)?;
        let (is_migrated, migrated_to) =
            (dataset.head.facts.read_from.is_some(), self.migrated_to(&dataset.head)?);
        Ok(Found {
            dataset: self.redacted(&source, &dataset, &rights)?,
            source,
            rights,
            is_migrated,
            migrated_to,
        })
    }

    /// Takes it out of the catalog until a harvest finds it again. Its data is not touched.
    pub fn delete_dataset(&self, key: &str) -> Result<()> {
        self.commit(|session, change| session.drop_dataset(change, key))
    }

    pub(crate) fn drop_dataset(&self, change: &mut vlake_graph::Change<'_>, key: &str) -> Result<()> {
        let (source, dataset) = self.whole_dataset(key)?;
        self.require(Action::Delete, "delete", &source, &dataset.head)?;
        self.require_unneeded(&dataset.head, &source.qualify(&dataset.head.name))?;
        if dataset.head.facts.read_from.is_some() {
            let why =
                format!("{} has been migrated; take that back first", source.qualify(&dataset.head.name));
            return Err(Error::new(Code::Conflict, why));
        }
        Ok(change.remove_dataset(&change.latest(&dataset.head), &source)?)
    }

    pub(crate) fn require(&self, action: Action, verb: &str, source: &Source, head: &Head) -> Result<()> {
        let why = || format!("you may not {verb} {}; ask its steward", source.qualify(&head.name));
        self.rights(source, head)?.may(action).then_some(()).ok_or_else(|| Error::new(Code::Forbidden, why()))
    }

    /// A single file's own bytes, for a caller who may read all of it and has not asked for rows; else its rows.
    pub async fn content(&self, key: String, wants_rows: bool) -> Result<Content> {
        let find = move |session: &Self| {
            session
                .dataset(&key)
                .map_err(|error| Run::new(session, &format!("{DOWNLOAD}{key}"), &[]).refuse(error))
        };
        let found = self.clone().blocking(find).await?;
        let (head, entity) = (&found.dataset.head, found.dataset.entity.clone());
        let name = found.source.qualify(&head.name);
        if let Some(location) = &head.facts.location {
            return Err(Error::invalid(format!("{name} is kept at {location}, which no source reaches")));
        }
        let table = table_name(&found.source, head);
        let Some(file) = found.own_file().filter(|_| !head.kind.has_rows() || !wants_rows) else {
            let question =
                Question { sql: format!("SELECT * FROM {}", table.in_quotes()), ..Question::default() };
            return self.query(question).await.map(Content::Rows);
        };
        let run = Run::new(self, &format!("{DOWNLOAD}{table}"), &[]).reading_all_of(&found);
        let failed = self.fault_of(&found.source, format!("reading {name}"));
        let forbidden =
            || Error::new(Code::Forbidden, format!("you may see {name}, but not read it; ask its steward"));
        let link = match found
            .rights
            .reads_all()
            .then_some(())
            .ok_or_else(forbidden)
            .and_then(|()| self.require_vetted(&found.source, head))
            .and_then(|()| self.link(&found.source))
        {
            Ok(link) => link,
            Err(error) => return Err(run.refuse(error)),
        };
        let bytes = async_stream::try_stream! {
            let _connection = link.gate.enter().await?;
            let mut bytes = link.source.read_bytes(&entity).await.map_err(&failed)?;
            while let Some(chunk) = bytes.try_next().await.map_err(&failed)? {
                yield chunk;
            }
        };
        Ok(Content::Bytes {
            path: file.path.clone(),
            answer: run.start(bytes.boxed(), None, |chunk| (0, chunk.len() as u64))?,
        })
    }

    /// Makes a source's error the caller's, without where the source is unless they may know that.
    pub(crate) fn fault_of(
        &self,
        source: &Source,
        doing: String,
    ) -> impl Fn(vlake_connector::Error) -> Error + use<> {
        let knows_source = self.governs(source);
        move |cause| Error::of_source(&doing, &if knows_source { cause } else { cause.discreet() })
    }

    /// A file that only a report has named may be a restricted one under a new name, and only a harvest can tell.
    fn require_vetted(&self, source: &Source, head: &Head) -> Result<()> {
        let Some(place) = head.place.as_ref().filter(|_| !head.is_harvested()) else { return Ok(()) };
        let file = self.link(source)?.source.file_at(&place.path);
        let may_have_rows = file.and_then(Result::ok).is_none_or(|file| file.may_have_rows);
        for policy in self.rules.all().filter(|policy| policy.hides_data() && policy.on.picks_datasets()) {
            let named =
                policy.on.dataset.map(|id| self.lake.catalog.head(&self.snapshot, id)).transpose()?.flatten();
            if (may_have_rows || (policy.effect == Effect::Deny && policy.columns.is_empty()))
                && policy.on.store.is_none_or(|store| store == source.store)
                && policy.on.source.or(named.map(|own| own.source)).is_none_or(|own| own == source.id)
            {
                let name = source.qualify(&head.name);
                let why = format!(
                    "{name} has only been reported; you may read it once its source has been harvested"
                );
                return Err(Error::new(Code::Forbidden, why));
            }
        }
        Ok(())
    }

    /// A dataset that the caller may see, with the columns that they may not. The identifier of one that has moved
    /// means what it has become.
    pub(crate) fn whole_dataset(&self, key: &str) -> Result<(Arc<Source>, Arc<Dataset>)> {
        let mut id = key.parse::<Uuid>().map_or_else(|_| self.id_of(key), |id| Ok(Some(id)))?;
        if id.is_none() && key.contains('"') {
            id = self.id_of(&names::unquoted(key))?;
        }
        let load = |id: Option<Uuid>| id.map_or(Ok(None), |id| self.lake.catalog.dataset(&self.snapshot, id));
        let mut found = load(id)?;
        if let Some(gone) = found.take_if(|dataset| dataset.head.removed_at.is_some()) {
            found = load(self.lake.catalog.successor(&self.snapshot, gone.head.id)?.map(|head| head.id))?;
        }
        if let Some(dataset) = found
            && let Some(source) = self.snapshot.source_by_id(dataset.head.source)
            && self.sees(source, &dataset.head)?
        {
            return Ok((source.clone(), dataset));
        }
        Err(Error::missing("dataset", key))
    }

    fn id_of(&self, name: &str) -> Result<Option<Uuid>> {
        // A name in any case is looked for in every schema, and every folder may have a file of one name.
        for (source, name) in names::splits(&self.snapshot, name).filter(|_| !self.snapshot.is_draft()) {
            if let Some(head) = self.lake.catalog.exactly(&self.snapshot, source.id, &name)?
                && self.sees(source, &head)?
            {
                return Ok(Some(head.id));
            }
        }
        let visible = |source: &Source, table: &str| {
            let heads = self.lake.catalog.named(&self.snapshot, source.id, table)?;
            let seen =
                |head: &Arc<Head>| self.sees(source, head).map(|sees| sees.then(|| head.clone())).transpose();
            heads.iter().filter_map(seen).collect()
        };
        Ok(names::find(&self.snapshot, name, visible, |head: &Arc<Head>| head)?.map(|(_, head)| head.id))
    }

    pub(crate) fn redacted_head(&self, head: &Head, rights: &Rights) -> Head {
        if self.is_admin() {
            return head.clone();
        }
        let statistics = if rights.reads_all() { head.statistics.clone() } else { Statistics::default() };
        let mut curation = head.curation.clone();
        curation.labels.known_columns.clear();
        curation.labels.columns.retain(|column, _| rights.sees_column(column) || rights.may(Action::Govern));
        // A job may have reported a table's columns as its signals.
        let mut facts = head.facts.clone();
        (facts.making, facts.read_from) = (None, None);
        facts.signals = facts.signals.filter(|_| !may_hide_columns(rights));
        Head {
            facts,
            statistics,
            curation,
            overlap: Overlap::With(Vec::new()),
            native_id: head.facts.location.as_ref().and(head.native_id.clone()),
            formerly: BTreeSet::new(),
            ..head.clone()
        }
    }

    /// Without the hidden columns, and without any key that touches one or points to a hidden dataset.
    pub(crate) fn redacted(&self, source: &Source, dataset: &Dataset, rights: &Rights) -> Result<Dataset> {
        let head = self.redacted_head(&dataset.head, rights);
        let mut entity = Entity {
            statistics: head.statistics.clone(),
            overlap: head.overlap.clone(),
            native_id: None,
            derivations: Vec::new(),
            definition: String::new(),
            ..Entity::clone(&dataset.entity)
        };
        entity.variables =
            entity.variables.iter().filter_map(|variable| as_shown(variable, rights)).collect();
        if !entity.primary_key.iter().all(|column| rights.sees_column(column)) {
            entity.primary_key.clear();
            entity.access.partition_key.clear();
            entity.access.clustering_key.clear();
        }
        entity.access.indexes.retain(|index| index.columns.iter().all(|column| rights.sees_column(column)));
        let mut targets = Vec::new();
        for (key, id) in std::mem::take(&mut entity.foreign_keys).into_iter().zip(&dataset.targets) {
            let Some(target) = self
                .lake
                .catalog
                .dataset(&self.snapshot, *id)?
                .filter(|target| target.head.removed_at.is_none())
            else {
                continue;
            };
            let theirs = self.rights(source, &target.head)?;
            if theirs.may(Action::Display)
                && key.pairs.iter().all(|(own, other)| rights.sees_column(own) && theirs.sees_column(other))
            {
                entity.foreign_keys.push(key);
                targets.push(*id);
            }
        }
        Ok(Dataset { head, entity: Arc::new(entity), targets })
    }
}
