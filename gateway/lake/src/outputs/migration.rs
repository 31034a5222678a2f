//! Moving a dataset's rows to an output source. The dataset keeps its identifier, its name and its policies, and is
//! from then on read from its copy. Its own table is left as it is, which is the way back.

use std::sync::Arc;

use futures::TryStreamExt;
use uuid::Uuid;
use vlake_graph::{Dataset, Head, Source};
use vlake_metamodel::{Entity, EntityKind, integer_widens, type_name};
use vlake_planner::Link;
use vlake_policy::Action;

use super::Write;
use super::checksum::Checksum;
use crate::door::table_name;
use crate::links::first_rows;
use crate::tasks::{Kind, Live, Origin};
use crate::{Code, Error, Question, Result, Session, TaskRun};

fn all_of(source: &Source, head: &Head) -> Question {
    Question { sql: format!("SELECT * FROM {}", table_name(source, head).in_quotes()), ..Question::default() }
}

/// Why a copy cannot stand for a table, if it cannot.
fn misfit(own: &Entity, copy: &Entity) -> Option<String> {
    own.variables.iter().find_map(|old| match copy.variable(&old.name).map(|new| &new.data_type) {
        Some(new) if type_name(new) == type_name(&old.data_type) || integer_widens(&old.data_type, new) => {
            None
        }
        Some(new) => {
            Some(format!("has {} for the {} of a column", type_name(new), type_name(&old.data_type)))
        }
        None => Some("lacks a column".into()),
    })
}

impl Session {
    /// The source and the dataset that a migrated one is read from.
    pub(crate) fn copy_of(&self, head: &Head) -> Result<Option<(Arc<Source>, Arc<Dataset>)>> {
        let Some(id) = head.facts.read_from else { return Ok(None) };
        let copy = self.lake.catalog.dataset(&self.snapshot, id)?.filter(|own| own.head.removed_at.is_none());
        let gone = || {
            Error::new(
                Code::SchemaChanged,
                "the copy that it was migrated to has gone; harvest its source again, or take the migration back",
            )
        };
        copy.and_then(|own| Some((self.snapshot.source_by_id(own.head.source)?.clone(), own)))
            .map(Some)
            .ok_or_else(gone)
    }

    /// Its name, if the caller may see it.
    pub fn migrated_to(&self, head: &Head) -> Result<Option<String>> {
        let copy = head.facts.read_from.map_or(Ok(None), |id| self.visible_head(id))?;
        Ok(copy.map(|(source, head, _)| source.qualify(&head.name)))
    }

    /// What is read for a dataset, the way to that, and whether the caller may know that way.
    pub(crate) fn home(&self, source: &Source, dataset: &Dataset) -> Result<(Arc<Entity>, Link, bool)> {
        let Some((theirs, copy)) = self.copy_of(&dataset.head)? else {
            return Ok((dataset.entity.clone(), self.link(source)?, self.governs(source)));
        };
        if let Some(reason) = misfit(&dataset.entity, &copy.entity) {
            return Err(Error::new(
                Code::SchemaChanged,
                format!("the copy that it was migrated to now {reason}"),
            ));
        }
        let mut link = self.link(&theirs)?;
        link.protection.shares_keys &= source.options.get("share_keys").is_none_or(|own| own == "true");
        Ok((copy.entity.clone(), link, self.governs(&theirs)))
    }

    fn movable(&self, key: &str) -> Result<(Arc<Source>, Arc<Dataset>)> {
        let (source, dataset) = self.whole_dataset(key)?;
        let (head, name) = (&dataset.head, source.qualify(&dataset.head.name));
        self.require(Action::Govern, "migrate", &source, head)?;
        if !matches!(head.kind, EntityKind::Table | EntityKind::PartitionedTable | EntityKind::TabularFile) {
            return Err(Error::invalid(format!("{name} is no table, and only tables can be migrated")));
        }
        if !self.rights(&source, head)?.reads_all() {
            return Err(Error::new(
                Code::Forbidden,
                format!("only one who may read all of {name} can migrate it"),
            ));
        }
        if head.facts.read_from.is_some() || source.is_output {
            return Err(Error::new(
                Code::Conflict,
                format!("{name} has been migrated already, or is in an output source"),
            ));
        }
        Ok((source, dataset))
    }

    /// `into` is a table, or a source in which the table keeps its name.
    pub async fn migrate(&self, key: String, into: String) -> Result<TaskRun> {
        let plan = move |session: &Self| {
            let (source, dataset) = session.movable(&key)?;
            let own = vlake_planner::in_quotes(&dataset.head.name.name);
            let (target, table) =
                session.destination(&if into.contains('.') { into } else { format!("{into}.{own}") })?;
            let (question, primary_key) =
                (all_of(&source, &dataset.head), dataset.entity.primary_key.clone());
            let write =
                Write { question, source: target.id, table, format: None, replaces: false, primary_key };
            Ok((session.draft(&write)?.name(), dataset.head.id, write))
        };
        let (name, id, write) = self.clone().blocking(plan).await?;
        self.spawn_run(Kind::Migration, name, Origin::request(), move |session, live| async move {
            let _turn = live.unless_cancelled(session.lake.output_turn(write.source)).await?;
            let session = session.current()?;
            let (_, original) = session.clone().blocking(move |own| own.movable(&id.to_string())).await?;
            let mut sent = Checksum::new(None);
            let copy = session.perform(&write, &live, |batch| sent.add(batch)).await?.id;
            let session = session.refreshed();
            let copy = session
                .clone()
                .blocking(move |own| Ok(own.lake.catalog.dataset(&own.snapshot, copy)?))
                .await?;
            let (source, copy) = (
                session.source_now(write.source)?,
                copy.ok_or_else(|| Error::internal("the copy has gone"))?,
            );
            let outcome = session.switch(&original, (&source, &copy), &write.question, sent, &live).await;
            if outcome.is_err()
                && let Err(cause) = session.delete_content(&source, &copy).await
            {
                live.update(|own| own.warnings.push(format!("the copy is left where it is: {cause}")));
            }
            outcome
        })
    }

    /// Reads the copy, and the original once more, and then points the dataset at the copy.
    async fn switch(
        &self,
        original: &Dataset,
        (source, copy): (&Source, &Dataset),
        own: &Question,
        sent: Checksum,
        live: &Live,
    ) -> Result<()> {
        live.enter("verifying");
        if let Some(reason) = misfit(&original.entity, &copy.entity) {
            return Err(Error::new(
                Code::InexactValue,
                format!("the copy {reason}; migrate it to another kind of source"),
            ));
        }
        // The caller need not be one of the copy's readers, and is shown none of it.
        let reader = self.under(self.lake.overseer(self.snapshot.clone()).rules);
        let checks = [
            (&reader, all_of(source, &copy.head), "the copy differs from what was sent"),
            (
                self,
                own.clone(),
                "the table changed while it was copied; stop what writes to it, and migrate it again",
            ),
        ];
        for (session, question, otherwise) in checks {
            let sum = async {
                let rows = session.query(question).await?.answer.items;
                rows.try_fold(sent.like(), async |mut sum, batch| sum.add(&batch).map(|()| sum)).await
            };
            let found = live.unless_cancelled(sum).await?;
            if !found.is_same(&sent) {
                let detail = format!(
                    "{otherwise} ({} rows with checksum {found}, for {} with {sent})",
                    found.rows, sent.rows
                );
                return Err(Error::new(Code::Conflict, detail));
            }
        }
        live.update(|run| run.checksum = Some(sent.to_string()));
        let (id, copy, digest) = (original.head.id, copy.head.id, original.head.digest.clone());
        let point = move |session: &Self| {
            session.commit(|session, change| {
                let (source, dataset) = session.current()?.movable(&id.to_string())?;
                let changed =
                    || Error::new(Code::Conflict, "the table's columns changed while it was copied");
                (dataset.head.digest == digest).then_some(()).ok_or_else(changed)?;
                point(change, &source, &dataset.head, Some(copy))
            })
        };
        self.clone().blocking(point).await
    }

    /// Reads a migrated dataset from its own table again, if that can be read. The copy stays.
    pub async fn migrate_back(&self, key: String) -> Result<()> {
        let find = move |session: &Self| {
            let (source, dataset) = session.whole_dataset(&key)?;
            session.require(Action::Govern, "migrate", &source, &dataset.head)?;
            let never = || {
                Error::new(
                    Code::Conflict,
                    format!("{} has not been migrated", source.qualify(&dataset.head.name)),
                )
            };
            dataset.head.facts.read_from.ok_or_else(never)?;
            let has_copy = session.copy_of(&dataset.head).is_ok();
            Ok((source, dataset, has_copy))
        };
        let (source, dataset, has_copy) = self.clone().blocking(find.clone()).await?;
        if has_copy {
            let (link, failed) =
                (self.link(&source)?, self.fault_of(&source, "its own table cannot be read".into()));
            let _connection = link.gate.enter().await?;
            first_rows(&link, &dataset.entity).await.map_err(|cause| failed(cause.redacted(|_| true)))?;
        }
        let back = move |session: &Self| {
            session.commit(|session, change| {
                find(session).and_then(|(source, own, _)| point(change, &source, &own.head, None))
            })
        };
        self.clone().blocking(back).await
    }
}

fn point(
    change: &mut vlake_graph::Change<'_>,
    source: &Source,
    head: &Head,
    copy: Option<Uuid>,
) -> Result<()> {
    let mut new = head.clone();
    new.facts.read_from = copy;
    Ok(change.restate(head, source, new)?)
}
