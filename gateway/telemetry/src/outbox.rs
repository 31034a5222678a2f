//! Messages on their way to a collector. No query waits for one, and they are dropped if it stays away.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Client, StatusCode, Url};
use tokio::sync::mpsc;

const MOST_WAITING: usize = 10_000;
const MOST_AT_ONCE: usize = 500;
/// Before each further attempt.
const PAUSES: [u64; 4] = [1, 4, 15, 40];

#[derive(Clone)]
pub struct Endpoint {
    pub url: Url,
    pub headers: HeaderMap,
}

pub struct Outbox {
    sender: mpsc::Sender<Vec<u8>>,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    waiting: AtomicUsize,
    dropped: AtomicU64,
}

impl Outbox {
    /// Protobuf's messages are sent several at a time, since two that are joined are one.
    pub fn of_traces(endpoint: Endpoint) -> reqwest::Result<Self> {
        Self::new("traces", endpoint, "application/x-protobuf", MOST_AT_ONCE)
    }

    pub fn of_lineage(endpoint: Endpoint) -> reqwest::Result<Self> {
        Self::new("lineage events", endpoint, "application/json", 1)
    }

    fn new(
        what: &'static str,
        endpoint: Endpoint,
        media_type: &'static str,
        at_once: usize,
    ) -> reqwest::Result<Self> {
        let client =
            Client::builder().timeout(Duration::from_secs(10)).redirect(reqwest::redirect::Policy::none());
        let (client, (sender, mut receiver)) =
            (client.default_headers(endpoint.headers).build()?, mpsc::channel(MOST_WAITING));
        let (counts, mut messages) = (Arc::new(Counts::default()), Vec::<Vec<u8>>::new());
        let own = counts.clone();
        tokio::spawn(async move {
            while receiver.recv_many(&mut messages, at_once).await > 0 {
                let request = || {
                    client.post(endpoint.url.clone()).header(CONTENT_TYPE, media_type).body(messages.concat())
                };
                if let Err(cause) = deliver(request).await {
                    tracing::warn!("{what} were not delivered, and are dropped: {}", cause.without_url());
                    own.dropped.fetch_add(messages.len() as u64, Ordering::Relaxed);
                }
                own.waiting.fetch_sub(std::mem::take(&mut messages).len(), Ordering::Relaxed);
            }
        });
        Ok(Self { sender, counts })
    }

    pub fn post(&self, message: Vec<u8>) {
        self.counts.waiting.fetch_add(1, Ordering::Relaxed);
        if self.sender.try_send(message).is_err() {
            self.counts.waiting.fetch_sub(1, Ordering::Relaxed);
            self.counts.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.counts.waiting.load(Ordering::Relaxed) == 0
    }

    pub fn dropped(&self) -> u64 {
        self.counts.dropped.load(Ordering::Relaxed)
    }
}

async fn deliver(request: impl Fn() -> reqwest::RequestBuilder) -> reqwest::Result<()> {
    let may_pass = |status: StatusCode| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
    let mut pauses = PAUSES.into_iter();
    loop {
        match (request().send().await.and_then(reqwest::Response::error_for_status), pauses.next()) {
            (Err(cause), Some(pause)) if cause.status().is_none_or(may_pass) => {
                tokio::time::sleep(Duration::from_secs(pause)).await;
            }
            (outcome, _) => return outcome.map(drop),
        }
    }
}
