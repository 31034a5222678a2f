//! A query that is ready to run. Until a row has gone out, it starts again if it loses a worker, or if a table proves
//! far larger than it was taken to be and that changes its plan.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::attempt::{Attempt, Course};
use crate::door::headed;
use crate::explain::Explanation;
use crate::federate::Notes;
use crate::outline::{Outline, Step};
use crate::scan::ScanReport;
use crate::sql::Headings;
use crate::{Error, Result, heavy};

const MOST_RESTARTS: usize = 2;

pub struct Plan {
    pub schema: SchemaRef,
    /// It reads few rows and joins nothing, and so waits for no large query.
    pub is_small: bool,
    course: Arc<Course>,
    /// Its operators keep their reads going for as long as they live, so drop the plan with its stream.
    first: Option<Attempt>,
    outline: Arc<Mutex<Option<Outline>>>,
    explanation: Option<Explanation>,
}

impl Plan {
    pub(crate) fn new(
        course: Course,
        names: Option<Headings>,
        explanation: Option<Explanation>,
    ) -> Result<Self> {
        let notes = Notes::new(explanation.is_some());
        let first = Handle::current().block_on(course.attempt(course.federated(&notes)?))?;
        let notes = || notes.into_lines().into_iter().chain(first.note()).collect();
        Ok(Self {
            schema: explanation
                .as_ref()
                .map_or_else(|| headed(&first.physical.schema(), names), |_| Explanation::schema()),
            is_small: explanation.as_ref().is_some_and(|own| !own.analyzes)
                || (!first.is_spread() && heavy::is_small(&first.physical)),
            explanation: explanation.map(|own| own.of(&first.logical, notes())),
            course: Arc::new(course),
            first: Some(first),
            outline: Arc::default(),
        })
    }

    /// Waits for a connection to each source, and a large query for its turn, then runs. Dropping the stream stops
    /// the work at the sources.
    pub fn execute(&mut self) -> BoxStream<'static, Result<RecordBatch>> {
        let (schema, course, explanation) =
            (self.schema.clone(), self.course.clone(), self.explanation.clone());
        let (first, runs, is_small, outline) =
            (self.first.take(), self.runs(), self.is_small, Arc::downgrade(&self.outline));
        let note = move |attempt: &Attempt| {
            outline.upgrade().into_iter().for_each(|own| *own.lock() = Some(Outline::of(&attempt.physical)));
        };
        let batches = async_stream::try_stream! {
            let mut attempt = first.ok_or_else(|| Error::Internal("the plan has already run".into()))?;
            note(&attempt);
            if runs {
                let _grant = course.scans.admit(is_small).await?;
                let _turn = if is_small { None } else { Some(course.heavy.turn().await?) };
                let (mut batches, mut restarts) = (attempt.start(&course)?, MOST_RESTARTS);
                loop {
                    let next = tokio::select! {
                        next = batches.try_next() => Some(next),
                        () = course.scans.misjudged.notified(), if restarts > 0 => None,
                    };
                    let again = match next {
                        None => course.revised(&attempt.logical).await,
                        Some(Err(Error::WorkerLost(_))) if restarts > 0 => {
                            tracing::warn!("a query starts again, having lost a worker");
                            let logical = course.federated(&Notes::new(false))?;
                            Some(course.attempt(logical).await?)
                        }
                        Some(next) => {
                            let Some(batch) = next? else { break };
                            restarts = 0;
                            if explanation.is_none() {
                                let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
                                let named = RecordBatch::try_new_with_options(schema.clone(), batch.columns().to_vec(), &rows);
                                yield named.map_err(|cause| Error::Internal(cause.to_string()))?;
                            }
                            None
                        }
                    };
                    if let Some(own) = again {
                        (attempt, restarts) = (own, restarts - 1);
                        note(&attempt);
                        batches = attempt.start(&course)?;
                    }
                }
            }
            if let Some(explanation) = explanation {
                yield explanation.batch(&*attempt.physical, course.scans.reports())?;
            }
        };
        if is_small { batches.boxed() } else { self.course.heavy.run(batches.boxed()) }
    }

    fn runs(&self) -> bool {
        self.explanation.as_ref().is_none_or(|own| own.analyzes)
    }

    /// What each source is sent, and how many rows have come through its guard so far.
    pub fn scans(&self) -> Vec<ScanReport> {
        if self.runs() { self.course.scans.reports() } else { Vec::new() }
    }

    /// What each source would be sent, if the query is only explained.
    pub fn planned_scans(&self) -> Vec<ScanReport> {
        if self.runs() { Vec::new() } else { self.course.scans.reports() }
    }

    /// Its outline, once its stream has been dropped.
    pub fn into_steps(self) -> Vec<Step> {
        self.outline.lock().take().map(|own| own.into_steps(self.runs())).unwrap_or_default()
    }
}
