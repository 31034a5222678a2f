//! Planning a query for its caller, and starting it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use futures::{StreamExt, TryStreamExt};
use uuid::Uuid;
use vlake_planner::{CatalogView, Description, Engine, Plan, ScanReport, bytes_of};

use crate::admission::{Lane, Place};
use crate::door::Door;
use crate::run::{Answer, Run, overtime};
use crate::{Error, Question, Result, Session};

pub struct Rows {
    pub schema: SchemaRef,
    pub answer: Answer<RecordBatch>,
}

/// Runs the planner, and takes a panic in it for a failure of this query alone.
pub(crate) fn planned<T>(plan: impl FnOnce() -> vlake_planner::Result<T>) -> Result<T> {
    let panicked =
        |_| Error::internal("the engine failed to plan this query; try writing its subqueries as joins");
    Ok(std::panic::catch_unwind(AssertUnwindSafe(plan)).map_err(panicked)??)
}

/// Likewise for a caller's own SQL, in which an error then has its place.
fn placed<T>(sql: &str, plan: impl FnOnce() -> vlake_planner::Result<T>) -> Result<T> {
    let mut place = None;
    let outcome = planned(|| {
        plan().inspect_err(|error| {
            if let vlake_planner::Error::Mistake(mistake) = error {
                place = mistake.place(sql);
            }
        })
    });
    outcome.map_err(|error| Error { place, ..error })
}

impl Session {
    pub async fn query(&self, question: Question) -> Result<Rows> {
        self.planning(question.timeout, move |session| {
            let (run, plan) =
                session.plan(&question, |door| session.lake.engine.plan(&question, door), Plan::scans);
            match plan {
                Ok(mut plan) => {
                    let (schema, batches) = (plan.schema.clone(), plan.execute().err_into().boxed());
                    let answer =
                        run.start(batches, Some(plan), |batch| (batch.num_rows(), bytes_of(batch)))?;
                    Ok(Rows { schema, answer })
                }
                Err(error) => Err(run.refuse(error)),
            }
        })
        .await
    }

    /// What a query takes and gives, before its parameters have values.
    pub async fn describe(&self, question: Question) -> Result<Description> {
        self.foresee(question, Engine::describe).await
    }

    pub async fn parameter_types(&self, question: Question) -> Result<Vec<DataType>> {
        self.foresee(question, Engine::parameter_types).await
    }

    /// The very columns that the query would give now.
    pub async fn columns(&self, question: Question) -> Result<SchemaRef> {
        self.foresee(question, |engine, question, door| Ok(engine.plan(question, door)?.schema)).await
    }

    /// It touches no source, and only a refusal leaves a receipt.
    async fn foresee<T: Send + 'static>(
        &self,
        question: Question,
        ask: fn(&Engine, &Question, Arc<dyn CatalogView>) -> vlake_planner::Result<T>,
    ) -> Result<T> {
        let timeout = question.timeout;
        let foresee = move |session: &Self| {
            let (run, outcome) =
                session.plan(&question, |door| ask(&session.lake.engine, &question, door), |_| Vec::new());
            outcome.map_err(|error| run.refuse(error))
        };
        self.planning(timeout, foresee).await
    }

    /// Work that takes too long is left to end unheard, and keeps its place among its user's until then.
    async fn planning<T: Send + 'static>(
        &self,
        timeout: Option<Duration>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut place = self.lake.admission.join(
            self.actor.as_ref().unwrap_or(&self.user).id,
            self.protocol,
            Lane::Planning,
        )?;
        let work = async {
            futures::future::try_join_all(place.as_mut().map(Place::wait)).await?;
            self.clone().blocking(move |session| (work(session), place).0).await
        };
        tokio::select! {
            outcome = work => outcome,
            error = overtime(&self.lake.settings, timeout, Duration::ZERO) => Err(error),
        }
    }

    /// Gives also the run whose receipt says what the query asked for.
    pub(crate) fn plan<T>(
        &self,
        question: &Question,
        plan: impl FnOnce(Arc<Door>) -> vlake_planner::Result<T>,
        scans: fn(&T) -> Vec<ScanReport>,
    ) -> (Run, Result<T>) {
        let (mut run, door) =
            (Run::new(self, &question.sql, &question.recorded_params()), Arc::new(Door::new(self)));
        let plan = placed(&question.sql, || plan(door.clone()));
        run.receipt.datasets = door.datasets(&plan.as_ref().map(scans).unwrap_or_default());
        let used = std::mem::take(&mut *door.used.lock());
        (run.receipt.source, run.receipt.views, run.receipt.policies, run.timeout) =
            (question.source.clone(), used.views, used.policies, question.timeout);
        (run, plan)
    }

    /// Cancels a query of the caller's own, without waiting for anything.
    pub fn interrupt(&self, id: Uuid, reason: &'static str) {
        self.lake.running.cancel_where(|running| running == (id, self.user.id), reason);
    }

    /// A query that has ended is left as it is.
    pub fn cancel(&self, id: &str) -> Result<()> {
        let id = self.receipt(id)?.id;
        self.lake.running.cancel_where(|(query, _)| query == id, "the query was cancelled");
        Ok(())
    }
}
