//! One attempt at a query, on the workers that the gateway had when it was planned.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_stream::try_stream;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::cluster::Post;
use super::foreman::Foreman;
use super::relay::RelayExec;
use super::{Cluster, Member};
use crate::federate::ReadNode;
use crate::functions::Functions;
use crate::scan::{GuardedScanExec, Read};
use crate::tasks::finish;
use crate::{Error, Result};

/// A broken stream may be noticed this long before its worker is missed.
const NOTICE: Duration = Duration::from_secs(1);

type Node = Arc<dyn ExecutionPlan>;

pub struct Crew {
    pub(super) cluster: Arc<Cluster>,
    pub(super) members: Vec<Arc<Member>>,
    pub(super) functions: Functions,
    /// In each task. With one, the engine would take a task's rows for all the rows.
    pub partitions: usize,
    /// Those that have tickets.
    pub(super) leaves: Mutex<Vec<Node>>,
    pub(super) called: Mutex<BTreeSet<String>>,
}

impl Crew {
    /// `None` for a query that is better run on the gateway.
    pub fn of(cluster: &Arc<Cluster>, functions: &Functions, plan: &LogicalPlan) -> Option<Arc<Self>> {
        let mut members = cluster.members();
        members.retain(|own| !own.is_leaving.load(Ordering::SeqCst));
        let partitions = members.iter().map(|own| own.cores).min()?.clamp(2, 16);
        let (cluster, functions, (leaves, called)) = (cluster.clone(), functions.clone(), Default::default());
        let crew = Self { cluster, members, functions, partitions, leaves, called };
        let (mut has_work, mut is_bound) = (false, false);
        let _ = plan.apply_with_subqueries(|node| {
            has_work |= ReadNode::of(node).is_some_and(|own| crew.takes(&own.read, own.estimate.rows));
            is_bound |= matches!(node, LogicalPlan::Subquery(_) | LogicalPlan::RecursiveQuery(_));
            Ok(TreeNodeRecursion::Continue)
        });
        (has_work && !is_bound).then(|| Arc::new(crew))
    }

    /// `rows` is an estimate of what the read gives.
    pub fn takes(&self, read: &Read, rows: f64) -> bool {
        let is_computed = read.request.select().is_ok_and(|own| own.computed.is_some());
        let is_keyed =
            read.tables.iter().any(|own| own.keys.iter().any(|keys| own.table.is_lookup_key(&keys.column)));
        let rows = if is_computed || is_keyed { rows } else { read.first().rows() };
        read.first().link.for_workers.is_some() && !read.is_narrow() && rows >= self.cluster.least_rows as f64
    }

    pub fn size(&self) -> usize {
        self.members.len()
    }

    /// With one worker there are still two, or the engine would keep the work on the gateway.
    pub(super) fn tasks(&self) -> usize {
        self.size().max(2)
    }

    /// A failure at the gateway's end of a leaf is the query's, in its own words.
    pub fn run(
        self: Arc<Self>,
        plan: Node,
        context: Arc<TaskContext>,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        let batches = try_stream! {
            let (_tickets, mut tasks) = self.post(&context);
            let mut batches = execute_stream(plan, context)?;
            loop {
                let next = tokio::select! {
                    biased;
                    Err(error) = finish(&mut tasks) => Err(error),
                    lost = self.lost() => Err(lost),
                    next = batches.try_next() => next.map_err(Error::from),
                };
                let next = match next {
                    Err(error @ (Error::Execution(_) | Error::Internal(_))) => Err(tokio::select! {
                        biased;
                        Err(error) = finish(&mut tasks) => error,
                        lost = self.lost() => lost,
                        () = tokio::time::sleep(NOTICE) => error,
                    }),
                    other => other,
                };
                let Some(batch) = next? else { break };
                yield batch;
            }
        };
        batches.boxed()
    }

    /// Serves the leaves' tickets until the results are dropped.
    fn post(self: &Arc<Self>, context: &Arc<TaskContext>) -> (impl Send + use<>, JoinSet<Result<()>>) {
        struct Tickets(Arc<Cluster>, Vec<uuid::Uuid>);
        impl Drop for Tickets {
            fn drop(&mut self) {
                let mut posts = self.0.posts.lock();
                self.1.iter().for_each(|own| drop(posts.remove(own)));
            }
        }
        let (mut posts, mut tasks) = (Vec::new(), JoinSet::new());
        for leaf in std::mem::take(&mut *self.leaves.lock()) {
            if let Some(relay) = leaf.downcast_ref::<RelayExec>() {
                let (post, asked) = oneshot::channel();
                posts.push((relay.ticket, Post::Rows(post)));
                tasks.spawn(relay.serve(asked, context.clone()));
            } else if let Some(exec) = leaf.downcast_ref::<GuardedScanExec>() {
                let (post, arrivals) = mpsc::unbounded_channel();
                posts.extend(exec.ticket.map(|own| (own, Post::Scan(post))));
                tasks.spawn(
                    Foreman { scan: exec.scan().clone(), crew: self.clone() }
                        .serve(arrivals, context.clone()),
                );
            }
        }
        let tickets = Tickets(self.cluster.clone(), posts.iter().map(|(own, _)| *own).collect());
        self.cluster.posts.lock().extend(posts);
        (tickets, tasks)
    }

    async fn lost(&self) -> Error {
        let has_all = |now: &Vec<Arc<Member>>| {
            self.members.iter().all(|own| now.iter().any(|other| other.id == own.id))
        };
        let _ = self.cluster.members.subscribe().wait_for(|now| !has_all(now)).await;
        Error::WorkerLost("a worker was lost while it ran the query; run it again".into())
    }
}

impl fmt::Debug for Crew {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} workers", self.size())
    }
}
