//! The workers that have joined a gateway, and the tickets of the queries that they are running.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use async_stream::try_stream;
use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion_distributed::ChannelResolver;
use futures::StreamExt;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use url::Url;
use uuid::Uuid;

use super::{Gateway, Order, Report, Ticket};
use crate::{Error, Result};

pub struct Member {
    /// A worker has a new one each time that it joins.
    pub id: Uuid,
    pub url: Url,
    pub cores: usize,
    /// That it has read from sources.
    pub rows: AtomicU64,
    pub(super) is_leaving: AtomicBool,
}

pub struct Cluster {
    pub(super) members: watch::Sender<Vec<Arc<Member>>>,
    pub(super) posts: Mutex<HashMap<Uuid, Post>>,
    pub(super) channels: Arc<dyn ChannelResolver + Send + Sync>,
    /// A table with fewer is read by the gateway.
    pub(super) least_rows: u64,
}

/// Where the holder of a ticket is served.
pub(super) enum Post {
    Scan(mpsc::UnboundedSender<Arrival>),
    /// The last item is `None`, if the rows are whole.
    Rows(oneshot::Sender<mpsc::Sender<Option<RecordBatch>>>),
}

pub(super) struct Arrival {
    pub worker: Uuid,
    pub reports: BoxStream<'static, Report>,
    pub orders: mpsc::UnboundedSender<Order>,
}

fn ended() -> Error {
    Error::WorkerLost("the query has ended at the gateway".into())
}

impl Cluster {
    pub fn new(channels: Arc<dyn ChannelResolver + Send + Sync>, least_rows: u64) -> Arc<Self> {
        Arc::new(Self { members: watch::Sender::default(), posts: Mutex::default(), channels, least_rows })
    }

    pub fn members(&self) -> Vec<Arc<Member>> {
        self.members.borrow().clone()
    }

    /// Gives a worker no new query, and completes when those that it has a part in have ended.
    pub async fn release(&self, id: Uuid) {
        let Some(member) = self.members().into_iter().find(|own| own.id == id) else { return };
        member.is_leaving.store(true, Ordering::SeqCst);
        // Beside the list of members and this call, only a crew keeps it.
        while Arc::strong_count(&member) > 2 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// It is a member until the result is dropped, or another joins at its URL.
    pub fn admit(self: &Arc<Self>, id: Uuid, url: Url, cores: usize) -> impl Send + use<> {
        struct Membership(Arc<Cluster>, Uuid);
        impl Drop for Membership {
            fn drop(&mut self) {
                self.0.members.send_modify(|all| all.retain(|own| own.id != self.1));
            }
        }
        self.members.send_modify(|all| {
            all.retain(|own| own.url != url);
            all.push(Arc::new(Member { id, url, cores, rows: AtomicU64::new(0), is_leaving: false.into() }));
        });
        Membership(self.clone(), id)
    }
}

#[async_trait]
impl Gateway for Cluster {
    async fn lane(
        &self,
        ticket: Ticket,
        reports: BoxStream<'static, Report>,
    ) -> Result<BoxStream<'static, Order>> {
        let (orders, mut receiver) = mpsc::unbounded_channel();
        match self.posts.lock().get(&ticket.leaf) {
            Some(Post::Scan(post)) => {
                post.send(Arrival { worker: ticket.worker, reports, orders }).map_err(|_| ended())?
            }
            _ => return Err(ended()),
        }
        Ok(futures::stream::poll_fn(move |cx| receiver.poll_recv(cx)).boxed())
    }

    async fn rows(&self, ticket: Ticket) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let (sender, mut receiver) = mpsc::channel(2);
        match self.posts.lock().remove(&ticket.leaf) {
            Some(Post::Rows(post)) => post.send(sender).map_err(|_| ended())?,
            _ => return Err(ended()),
        }
        let batches = try_stream! {
            while let Some(batch) = receiver.recv().await.ok_or_else(ended)? {
                yield batch;
            }
        };
        Ok(batches.boxed())
    }
}
