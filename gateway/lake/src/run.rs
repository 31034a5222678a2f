//! A query or a download as it runs: its receipt, its place in the queue, its time limit, and its cancel.

use std::collections::{BTreeSet, HashMap};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::mpsc::error::SendTimeoutError;
use tokio::sync::{mpsc, oneshot};
use tracing::Instrument;
use uuid::Uuid;
use vlake_graph::now;
use vlake_planner::{Plan, ScanReport, Step};
use vlake_receipts::{DatasetUse, Failure, Receipt, ScanRecord, State, StepRecord};

use crate::admission::{Lane, Place};
use crate::door::policies_of;
use crate::{Code, Error, Found, Lake, Result, Session, Settings};

/// The most of any one text that a receipt keeps.
const RECORDED_BYTES: usize = 64 << 10;

/// A stream that ends well only if the answer is whole. Dropping it cancels the work.
pub struct Answer<T> {
    pub id: Uuid,
    pub items: BoxStream<'static, Result<T>>,
}

/// The queries that can be cancelled, each with its user.
#[derive(Default)]
pub struct Running(Mutex<HashMap<Uuid, (Uuid, oneshot::Sender<Error>)>>);

impl Running {
    /// Cancels the queries that `wanted` picks by their id and their user's, and counts them.
    pub fn cancel_where(&self, wanted: impl Fn((Uuid, Uuid)) -> bool, reason: &'static str) -> usize {
        self.fail_where(wanted, &Error::new(Code::Cancelled, reason))
    }

    pub fn fail_where(&self, wanted: impl Fn((Uuid, Uuid)) -> bool, error: &Error) -> usize {
        let mut running = self.0.lock();
        running
            .extract_if(|id, (user, _)| wanted((*id, *user)))
            .map(|(_, (_, cancel))| cancel.send(error.clone()))
            .filter(Result::is_ok)
            .count()
    }
}

fn recorded(text: &str) -> String {
    match text.len() > RECORDED_BYTES {
        true => format!("{}…", &text[..text.floor_char_boundary(RECORDED_BYTES)]),
        false => text.into(),
    }
}

/// One that JSON's reader would refuse within a receipt or a list of them, as for its depth, is kept as text.
fn recorded_param(param: &Value) -> Value {
    let is_readable = || serde_json::from_str::<Value>(&format!("[[[[[[[[{param}]]]]]]]]")).is_ok();
    match (param.is_array() || param.is_object()) && !is_readable() {
        true => recorded(&param.to_string()).into(),
        false => param.clone(),
    }
}

fn scan_record(scan: ScanReport) -> ScanRecord {
    ScanRecord {
        table: scan.name(),
        source: scan.tables.first().map(|(table, _)| table.source.clone()).unwrap_or_default(),
        statement: recorded(&scan.statement),
        full_statement: recorded(&scan.full_statement),
        rows: scan.rows,
        bytes: scan.bytes,
        microseconds: scan.time.as_micros() as u64,
        started_at: scan.started_at,
        notes: scan.notes,
    }
}

/// A query or a download, from before it is planned until its receipt is final.
pub(crate) struct Run {
    lake: Arc<Lake>,
    pub receipt: Receipt,
    /// The caller's own limit.
    pub timeout: Option<Duration>,
    parent: Option<vlake_telemetry::Parent>,
}

impl Run {
    pub fn new(session: &Session, sql: &str, params: &[Value]) -> Self {
        let user = session.actor.as_ref().unwrap_or(&session.user);
        let receipt = Receipt {
            id: Uuid::now_v7(),
            user: user.caller.name.clone(),
            user_id: user.id,
            as_user: session.actor.as_ref().map(|_| session.user.caller.name.clone()),
            signed_in_by: Some(session.sign_in.as_str().into()),
            protocol: Some(session.protocol.into()),
            source: None,
            views: BTreeSet::new(),
            policies: BTreeSet::new(),
            bytes: 0,
            sql: recorded(sql),
            params: params.iter().map(recorded_param).collect(),
            state: State::Running,
            started_at: now(),
            ended_at: None,
            rows: 0,
            error: None,
            datasets: Vec::new(),
            scans: Vec::new(),
            planned_scans: Vec::new(),
            plan: Vec::new(),
        };
        Self { lake: session.lake.clone(), receipt, timeout: None, parent: session.parent }
    }

    /// For a read that takes a dataset as it is, past the planner.
    pub fn reading_all_of(mut self, Found { source, dataset, rights, .. }: &Found) -> Self {
        let columns = Some(dataset.entity.variables.iter().map(|variable| variable.name.clone()).collect());
        let name = source.qualify(&dataset.head.name);
        self.receipt.datasets.push(DatasetUse {
            id: dataset.head.id,
            name,
            columns,
            masked: BTreeSet::new(),
        });
        self.receipt.policies.extend(policies_of(rights));
        self
    }

    /// For a statement that a source is sent past the planner.
    pub fn sending(&mut self, Found { source, dataset, .. }: &Found, statement: &str) {
        self.receipt.scans.push(ScanRecord {
            table: source.qualify(&dataset.head.name),
            source: source.name.clone(),
            statement: recorded(statement),
            full_statement: recorded(statement),
            ..ScanRecord::default()
        });
    }

    /// Records that it never started, and gives the error back.
    pub fn refuse(mut self, error: Error) -> Error {
        self.receipt.scans.clear();
        self.end(Some(&error), true);
        error
    }

    /// Nothing is read unless its receipt could be written. The work has a task of its own, so that a cancel or
    /// the time limit reaches the sources even while the client is not reading.
    pub fn start<T: Send + 'static>(
        mut self,
        mut items: BoxStream<'static, Result<T>>,
        plan: Option<Plan>,
        rows_and_bytes: fn(&T) -> (usize, u64),
    ) -> Result<Answer<T>> {
        let (id, patience) = (self.receipt.id, self.lake.settings.client_timeout);
        let spent = (now() - self.receipt.started_at).to_std().unwrap_or_default();
        let overtime = overtime(&self.lake.settings, self.timeout, spent);
        let lane = if plan.as_ref().is_some_and(|own| own.is_small) { Lane::Small } else { Lane::Large };
        let protocol = self.receipt.protocol.as_deref().unwrap_or_default();
        let mut place = match self.lake.admission.join(self.receipt.user_id, protocol, lane) {
            Ok(place) => place,
            Err(error) => return Err(self.refuse(error)),
        };
        let (cancel, cancelled) = oneshot::channel();
        self.receipt.scans.extend(plan.iter().flat_map(Plan::scans).map(scan_record));
        self.lake.running.0.lock().insert(id, (self.receipt.user_id, cancel));
        if let Err(cause) = self.lake.receipts.append(&self.receipt, true) {
            self.lake.running.0.lock().remove(&id);
            return Err(Error::unwritten("the query's receipt cannot be written", cause));
        }
        let (sender, mut receiver) = mpsc::channel(1);
        let drive = async move {
            let gone = || Error::new(Code::Cancelled, "the client went away");
            let pump = async {
                futures::future::try_join_all(place.as_mut().map(Place::wait)).await?;
                while let Some(item) = items.try_next().await? {
                    let (rows, bytes) = rows_and_bytes(&item);
                    self.receipt.rows += rows as u64;
                    self.receipt.bytes += bytes;
                    sender.send_timeout(item, patience).await.map_err(|cause| match cause {
                        SendTimeoutError::Closed(_) => gone(),
                        SendTimeoutError::Timeout(_) => Error::new(
                            Code::TimedOut,
                            format!(
                                "the client took nothing for the gateway's --client-timeout of {patience:?}"
                            ),
                        ),
                    })?;
                }
                Ok(())
            };
            let outcome = tokio::select! {
                pumped = AssertUnwindSafe(pump).catch_unwind() => pumped.unwrap_or_else(|_| Err(Error::internal("the query stopped unexpectedly"))),
                Ok(error) = cancelled => Err(error),
                () = sender.closed() => Err(gone()),
                error = overtime => Err(error),
            };
            drop(items);
            plan.into_iter().for_each(|plan| self.note_plan(plan));
            self.end(outcome.as_ref().err(), false);
            outcome
        };
        let driver = tokio::spawn(drive.instrument(tracing::info_span!("query", query_id = %id)));
        let items = async_stream::try_stream! {
            while let Some(item) = receiver.recv().await {
                yield item;
            }
            driver.await.map_err(Error::internal)??;
        };
        Ok(Answer { id, items: items.boxed() })
    }

    fn note_plan(&mut self, plan: Plan) {
        self.receipt.scans = plan.scans().into_iter().map(ScanReport::ended).map(scan_record).collect();
        self.receipt.planned_scans = plan.planned_scans().into_iter().map(scan_record).collect();
        let step = |Step { operation, detail, rows, inputs, scan }| StepRecord {
            operation: operation.into(),
            detail,
            rows,
            inputs,
            scan,
        };
        self.receipt.plan = plan.into_steps().into_iter().map(step).collect();
    }

    fn end(&mut self, error: Option<&Error>, is_first_line: bool) {
        self.receipt.ended_at = Some(now());
        self.receipt.error =
            error.map(|error| Failure { code: error.code.name(), detail: recorded(&error.detail) });
        self.receipt.state = match error.map(|error| error.code) {
            None => State::Succeeded,
            Some(Code::Cancelled) => State::Cancelled,
            Some(_) => State::Failed,
        };
        if let Err(cause) = self.lake.receipts.append(&self.receipt, is_first_line) {
            tracing::error!("the end of query {} was not recorded: {cause}", self.receipt.id);
        }
        self.lake.running.0.lock().remove(&self.receipt.id);
        self.lake.monitoring.note_end(&self.receipt, error, self.parent);
    }
}

/// Completes when a query has had all its time. `own` is its caller's limit.
pub(crate) fn overtime(
    settings: &Settings,
    own: Option<Duration>,
    spent: Duration,
) -> impl Future<Output = Error> + use<> {
    let (timeout, limit) = match own.filter(|own| *own < settings.query_timeout) {
        Some(own) => (own, "its statement timeout"),
        None => (settings.query_timeout, "the gateway's --query-timeout"),
    };
    tokio::time::sleep(timeout.saturating_sub(spent)).map(move |()| {
        Error::new(Code::TimedOut, format!("the query ran longer than {limit} of {timeout:?}"))
    })
}
