//! The signals that stop a gateway or a worker.

use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Signals([Signal; 2]);

impl Signals {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    /// Completes at SIGINT. After SIGTERM it waits for `drain`, until the grace has passed or another signal comes.
    pub async fn stop(&mut self, grace: Duration, drain: impl Future) {
        if self.next().await {
            tracing::info!("shutting down, once the running queries have ended");
            tokio::select! {
                _ = tokio::time::timeout(grace, drain) => {}
                _ = self.next() => {}
            }
        }
    }

    /// True for SIGTERM, and false for SIGINT.
    async fn next(&mut self) -> bool {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => false,
            _ = terminate.recv() => true,
        }
    }
}
