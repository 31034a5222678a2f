//! Finding, describing and downloading datasets.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::DataType;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use uuid::Uuid;
use vlake_graph::{Dataset, Head, Source};
use vlake_metamodel::{Entity, EntityKind, EntityName, Overlap, Statistics, Variable};
use vlake_planner::HASH;
use vlake_policy::{Action, Rights};
use vlake_receipts::DatasetUse;

use crate::door::{policies_of, table_name};
use crate::queries::Run;
use crate::rights::mask;
use crate::{Answer, Code, Error, Question, Result, Rows, Session, names};

/// A dataset as the caller may see it.
pub struct Found {
    pub source: Arc<Source>,
    pub dataset: Dataset,
    pub rights: Rights,
}

#[derive(Default)]
pub struct DatasetFilter {
    /// Words that must all be in the name, comment, description or keywords.
    pub words: Option<String>,
    pub store: Option<String>,
    pub source: Option<String>,
    pub kind: Option<EntityKind>,
    /// It, or a narrower one, on the dataset or on a column.
    pub tag: Option<String>,
    pub security_class: Option<String>,
    pub with_rows: bool,
}

/// A dataset's place in a listing: its source, then its name.
pub type Position = (String, EntityName);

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

impl DatasetFilter {
    fn takes(&self, source: &Source, head: &Head) -> bool {
        let has_words = |words: &String| {
            let notes = head.comment.iter().chain(&head.curation.description).chain(&head.curation.keywords);
            let text = notes.fold(source.qualify(&head.name), |text, note| text + "\n" + note).to_lowercase();
            words.to_lowercase().split_whitespace().all(|word| text.contains(word))
        };
        self.kind.is_none_or(|kind| kind == head.kind)
            && (self.security_class.is_none() || self.security_class == head.curation.labels.security_class)
            && (!self.with_rows || head.kind.has_rows())
            && self.words.as_ref().is_none_or(has_words)
    }
}

impl Session {
    /// Up to `limit` datasets after a position, without their columns.
    pub fn datasets(
        &self,
        filter: &DatasetFilter,
        after: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<(Arc<Source>, Head)>> {
        let store = filter.store.as_ref().map(|name| self.store(name)).transpose()?;
        let mut sources =
            filter.source.as_ref().map_or_else(|| self.sources(), |name| Ok(vec![self.source(name)?]))?;
        sources.retain(|source| store.as_ref().is_none_or(|store| store.id == source.store));
        let tags = &self.snapshot.tags;
        let Some(tag) = filter.tag.as_ref().map_or(Some(None), |name| tags.resolve(name).map(Some)) else {
            return Ok(Vec::new());
        };
        let is_tagged = |head: &Head| {
            let labels = &head.curation.labels;
            let mut own = labels
                .tags
                .iter()
                .chain(labels.column_tags())
                .map(String::as_str)
                .chain([head.kind.as_str()]);
            tag.is_none_or(|tag| own.any(|own| tags.is_within(own, tag)))
        };
        let mut found = Vec::new();
        for source in sources.iter().filter(|source| after.is_none_or(|(name, _)| source.name >= *name)) {
            let heads = self.lake.catalog.heads(&self.snapshot, source.id)?;
            let start = after
                .filter(|(name, _)| *name == source.name)
                .map_or(0, |(_, last)| heads.partition_point(|head| head.name <= *last));
            for head in heads[start..]
                .iter()
                .filter(|head| head.removed_at.is_none() && filter.takes(source, head) && is_tagged(head))
            {
                if found.len() == limit {
                    return Ok(found);
                }
                let rights = self.rights(source, head)?;
                // The tag may be only on a column that is hidden.
                let shown =
                    rights.may(Action::Display).then(|| self.redacted_head(head, &rights)).filter(is_tagged);
                found.extend(shown.map(|head| (source.clone(), head)));
            }
        }
        Ok(found)
    }

    /// By its identifier, or by `source.schema.name` or `source.name` without quotes.
    pub fn dataset(&self, key: &str) -> Result<Found> {
        let (source, dataset) = self.whole_dataset(key)?;
        let rights = self.rights(&source, &dataset.head)?;
        Ok(Found { dataset: self.redacted(&source, &dataset, &rights)?, source, rights })
    }

    /// Takes it out of the catalog until a harvest finds it again. Its data is not touched.
    pub fn delete_dataset(&self, key: &str) -> Result<()> {
        self.commit(|session, change| {
            let (source, dataset) = session.whole_dataset(key)?;
            if !session.rights(&source, &dataset.head)?.may(Action::Delete) {
                let name = source.qualify(&dataset.head.name);
                return Err(Error::new(
                    Code::Forbidden,
                    format!("you may not delete {name}; ask its steward"),
                ));
            }
            Ok(change.remove_dataset(&dataset.head, &source)?)
        })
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
        let table = table_name(&found.source, head);
        let file = head.place.as_ref().filter(|place| !place.is_folder());
        let Some(file) = file.filter(|_| !head.kind.has_rows() || (found.rights.reads_all() && !wants_rows))
        else {
            let question =
                Question { sql: format!("SELECT * FROM {}", table.in_quotes()), ..Question::default() };
            return self.query(question).await.map(Content::Rows);
        };
        let mut run = Run::new(self, &format!("{DOWNLOAD}{table}"), &[]);
        let columns = Some(entity.variables.iter().map(|variable| variable.name.clone()).collect());
        run.receipt.datasets.push(DatasetUse {
            id: head.id,
            name: name.clone(),
            columns,
            masked: BTreeSet::new(),
        });
        run.receipt.policies.extend(policies_of(&found.rights));
        let knows_source = self.governs(&found.source);
        let forbidden =
            || Error::new(Code::Forbidden, format!("you may see {name}, but not read it; ask its steward"));
        let link = match found
            .rights
            .reads_all()
            .then_some(())
            .ok_or_else(forbidden)
            .and_then(|()| self.link(&found.source))
        {
            Ok(link) => link,
            Err(error) => return Err(run.refuse(error)),
        };
        let bytes = async_stream::try_stream! {
            let failed = |cause: vlake_connector::Error| {
                Error::of_source(&format!("reading {name}"), &if knows_source { cause } else { cause.discreet() })
            };
            let _connection = link.gate.enter().await?;
            let mut bytes = link.source.read_bytes(&entity).await.map_err(failed)?;
            while let Some(chunk) = bytes.try_next().await.map_err(failed)? {
                yield chunk;
            }
        };
        Ok(Content::Bytes {
            path: file.path.clone(),
            answer: run.start(bytes.boxed(), None, |chunk| (0, chunk.len() as u64))?,
        })
    }

    /// A dataset that the caller may see, with the columns that they may not.
    pub(crate) fn whole_dataset(&self, key: &str) -> Result<(Arc<Source>, Arc<Dataset>)> {
        let id = key.parse::<Uuid>().map_or_else(|_| self.id_of(key), |id| Ok(Some(id)))?;
        if let Some(dataset) =
            id.map(|id| self.lake.catalog.dataset(&self.snapshot, id)).transpose()?.flatten()
            && let Some(source) = self.snapshot.source_by_id(dataset.head.source)
            && self.sees(source, &dataset.head)?
        {
            return Ok((source.clone(), dataset));
        }
        Err(Error::missing("dataset", key))
    }

    fn id_of(&self, name: &str) -> Result<Option<Uuid>> {
        let visible = |source: &Source, table: &str| {
            let heads = self.lake.catalog.named(&self.snapshot, source.id, table)?;
            let seen =
                |head: &Arc<Head>| self.sees(source, head).map(|sees| sees.then(|| head.clone())).transpose();
            heads.iter().filter_map(seen).collect()
        };
        Ok(names::find(&self.snapshot, name, visible, |head: &Arc<Head>| head)?.map(|(_, head)| head.id))
    }

    fn redacted_head(&self, head: &Head, rights: &Rights) -> Head {
        if self.is_admin() {
            return head.clone();
        }
        let statistics = if rights.reads_all() { head.statistics.clone() } else { Statistics::default() };
        let mut curation = head.curation.clone();
        curation.labels.known_columns.clear();
        curation.labels.columns.retain(|column, _| rights.sees_column(column) || rights.may(Action::Govern));
        Head {
            statistics,
            curation,
            overlap: Overlap::With(Vec::new()),
            native_id: None,
            formerly: BTreeSet::new(),
            ..head.clone()
        }
    }

    /// Without the hidden columns, and without any key that touches one or points to a hidden dataset.
    fn redacted(&self, source: &Source, dataset: &Dataset, rights: &Rights) -> Result<Dataset> {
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
