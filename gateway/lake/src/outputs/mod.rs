//! Writing a query's answer to an output source.
//!
//! The rows are staged where nobody sees them. The catalog then learns what they are made from, and only after
//! that are they published and harvested. So no crash leaves a table without its restrictions.

mod announce;
mod checksum;
mod draft;
mod erase;
mod intent;
mod migration;
mod openness;

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt};
use vlake_connector::Sink;
use vlake_graph::{Head, Source, now};
use vlake_metamodel::EntityName;
use vlake_planner::Link;
use vlake_telemetry::Stage;

pub(crate) use self::draft::Draft;
pub(crate) use self::intent::finish_intents;
use self::intent::{Settled, Written};
use crate::tasks::{Kind, Live, Origin};
use crate::{Code, Error, Question, Result, Session, TaskRun, names};

#[derive(Clone)]
pub(crate) struct Write {
    pub question: Question,
    pub source: uuid::Uuid,
    pub table: EntityName,
    pub format: Option<String>,
    pub replaces: bool,
    pub primary_key: Vec<String>,
}

fn sink<'l>(source: &Source, link: &'l Link) -> Result<&'l dyn Sink> {
    let name = &source.name;
    if !source.is_output {
        return Err(Error::new(
            Code::ReadOnly,
            format!("{name} is an input source, which is only ever read"),
        ));
    }
    link.source.sink().ok_or_else(|| Error::invalid(format!("the source {name} holds no tables")))
}

impl Session {
    /// The source and the table that `source.table` or `source.schema.table` names, whether it is there or not.
    pub(crate) fn destination(&self, name: &str) -> Result<(Arc<Source>, EntityName)> {
        let wrong = || Error::invalid("name the table to write as SOURCE.TABLE or SOURCE.SCHEMA.TABLE");
        let parts = names::parts(name).ok_or_else(wrong)?;
        let source = self.source(&parts[0]).map_err(Error::in_body)?;
        let table = match (&parts[1..], &source.default_schema) {
            ([table], Some(schema)) | ([schema, table], _) => EntityName::new(schema, table),
            _ => return Err(wrong()),
        };
        Ok((source, table))
    }

    /// Starts the write, unless it can be refused at once.
    pub async fn write(
        &self,
        question: Question,
        into: String,
        format: Option<String>,
        replaces: bool,
    ) -> Result<TaskRun> {
        let (source, table) = self.clone().blocking(move |session| session.destination(&into)).await?;
        let write = Write { question, source: source.id, table, format, replaces, primary_key: Vec::new() };
        self.start_write(write, Origin::request()).await
    }

    pub(crate) async fn start_write(&self, write: Write, origin: Origin) -> Result<TaskRun> {
        let name = self.drafted(&write).await?.name();
        self.spawn_run(Kind::Write, name, origin, move |session, live| async move {
            let _turn = live.unless_cancelled(session.lake.output_turn(write.source)).await?;
            session.current()?.perform(&write, &live, |_| Ok(())).await.map(drop)
        })
    }

    async fn drafted(&self, write: &Write) -> Result<Draft> {
        let write = write.clone();
        self.clone().blocking(move |session| session.draft(&write)).await
    }

    /// Gives the dataset that it has written. `watch` is shown each batch.
    async fn perform(
        &self,
        write: &Write,
        live: &Live,
        watch: impl FnMut(&RecordBatch) -> Result<()> + Send,
    ) -> Result<Arc<Head>> {
        let draft = Arc::new(self.drafted(write).await?);
        let Some(outbox) = &self.lake.monitoring.lineage else {
            return self.carry_out(write, draft, live, watch).await;
        };
        let (own, run) = (draft.clone(), live.record());
        let event = self.clone().blocking(move |session| session.event_of(&own, &run)).await?;
        outbox.post(event.at(Stage::Start));
        let outcome = self.carry_out(write, draft, live, watch).await;
        outbox.post(event.at(match &outcome {
            Ok(_) => Stage::Complete { rows: live.record().rows },
            Err(error) if error.code == Code::Cancelled => Stage::Abort,
            Err(_) => Stage::Fail,
        }));
        outcome
    }

    async fn carry_out(
        &self,
        write: &Write,
        draft: Arc<Draft>,
        live: &Live,
        mut watch: impl FnMut(&RecordBatch) -> Result<()> + Send,
    ) -> Result<Arc<Head>> {
        let started_at = now();
        let (link, name) = (self.link(&draft.source)?, draft.name());
        let failed = self.fault_of(&draft.source, format!("writing {name}"));
        live.enter("writing");
        let stage = async {
            // Two that each held the only connection to the other's input would wait for ever.
            let _alone =
                if link.gate.cap() == 1 { Some(self.lake.tasks.turn(uuid::Uuid::nil()).await) } else { None };
            let connection = link.gate.enter().await?;
            let answer = self.query(write.question.clone()).await?.answer;
            live.update(|run| run.query = Some(answer.id));
            let mut fault = None;
            let count = |batch: RecordBatch| {
                live.update(|run| run.rows += batch.num_rows() as u64);
                std::future::ready(watch(&batch).map(|()| batch))
            };
            let rows = answer.items.and_then(count).map_err(|error| {
                fault = Some(error);
                vlake_connector::Error::failed("the query failed")
            });
            let staged = sink(&draft.source, &link)?.stage(&draft.table, draft.replaces, rows.boxed()).await;
            Ok((fault.map_or_else(|| staged.map_err(&failed), Err)?, connection))
        };
        let (staged, connection) = live.unless_cancelled(stage).await?;

        live.enter("cataloguing");
        let (claimed, source) = (draft.clone(), draft.source.id);
        let claim = move |session: &Self| {
            session.commit(|session, change| session.current()?.claim(change, &claimed))
        };
        let mut written = Written {
            table: draft.table.name.clone(),
            columns: draft.table.schema.fields().iter().map(|own| own.name().clone()).collect(),
            making: draft.making.clone(),
            run: TaskRun { started_at, ..live.record() },
            replaced: self.clone().blocking(claim).await?,
            is_published: false,
        };
        self.lake.intend(source, Some(&written)).await?;
        staged.publish().await.map_err(failed)?;
        drop(connection);
        written.is_published = true;
        let activity = written.run.as_activity("vlake").id;
        let finish = async {
            self.lake.intend(source, Some(&written)).await?;
            self.lake.finish(source, Some(written)).await
        };
        let unlisted = |error: Error| {
            error.about(format!("{name} was written, but is in the catalog only after a harvest"))
        };
        let lost = || {
            Error::new(
                Code::SourceFailed,
                format!("{name} was written, but the source's harvest passes it over; see its warnings"),
            )
        };
        let Settled { head, is_as_written } = finish.await.map_err(unlisted)?.ok_or_else(lost)?;
        live.update(|own| {
            let warning = "it reads back under other column names; rename them with AS, or write Parquet";
            own.activity = Some(activity);
            own.warnings.extend((!is_as_written).then(|| warning.into()));
        });
        Ok(head)
    }
}
