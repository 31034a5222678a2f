//! The most memory that the process may hold, whatever holds it. Past that, queries fail so that it need not.

use std::time::Duration;

use crate::{Error, Result};

/// For less than this, the process's memory is not looked at.
const NOTABLE_BYTES: usize = 16 << 20;
const GLANCE: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ceiling(pub usize);

/// What the process holds but for mapped files, or 0 where that cannot be read.
pub fn resident_bytes() -> usize {
    let kibibytes = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse::<usize>().ok()
    };
    kibibytes().unwrap_or(0) << 10
}

fn exhausted() -> Error {
    Error::OutOfMemory(format!("the query {}; narrow it, or make its values shorter", super::PAST_CEILING))
}

impl Ceiling {
    /// Before a step that could make so many bytes at once.
    pub fn admit(self, bytes: f64) -> Result<()> {
        let fits = bytes < NOTABLE_BYTES as f64 || resident_bytes() as f64 + bytes <= self.0 as f64;
        fits.then_some(()).ok_or_else(exhausted)
    }

    /// Completes when the process is past it, and has grown since this began. Memory that was freed may still count, and
    /// can be used again.
    pub async fn passed(self) -> Error {
        let mut least = usize::MAX;
        loop {
            tokio::time::sleep(GLANCE).await;
            let now = resident_bytes();
            least = least.min(now);
            if now > self.0.max(least + NOTABLE_BYTES) {
                return exhausted();
            }
        }
    }
}
