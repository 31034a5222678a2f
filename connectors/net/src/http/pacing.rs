//! Waiting when a server says so. One such answer holds back all of the source's requests.

use std::time::Duration;

use parking_lot::Mutex;
use reqwest::StatusCode;
use reqwest::header::RETRY_AFTER;
use tokio::time::Instant;
use vlake_connector::{Error, Result};

use super::{Reply, Retry};

const LEAST_PAUSE: Duration = Duration::from_millis(500);
/// A longer pause is asked about again after this long.
const MOST_PAUSE: Duration = Duration::from_secs(24 * 3600);

pub struct Pacing {
    not_before: Mutex<Instant>,
    most_wait: Duration,
}

/// One request's patience.
pub struct Turn<'a> {
    pacing: &'a Pacing,
    waited: Duration,
    refusals: u32,
}

impl Pacing {
    pub fn new(most_wait: Duration) -> Self {
        Self { not_before: Mutex::new(Instant::now()), most_wait }
    }

    pub fn turn(&self) -> Turn<'_> {
        Turn { pacing: self, waited: Duration::ZERO, refusals: 0 }
    }
}

impl Turn<'_> {
    /// Fails at once if the wait would be too long.
    pub async fn wait(&mut self) -> Result<()> {
        loop {
            let pause = self.pacing.not_before.lock().saturating_duration_since(Instant::now());
            if pause.is_zero() {
                return Ok(());
            }
            self.waited += pause;
            if self.waited > self.pacing.most_wait {
                return Err(Error::unreachable(format!(
                    "the server has had too many requests, and asks to wait {:.0} s more, which is past max_wait",
                    pause.as_secs_f64()
                )));
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// Whether the answer says to come back later, which is then noted.
    pub fn is_deferred(&mut self, reply: &Reply, retry: Retry) -> bool {
        let asked = reply.header(RETRY_AFTER).and_then(pause_of);
        let is_busy = reply.status() == StatusCode::SERVICE_UNAVAILABLE && retry == Retry::Safe;
        if reply.status() != StatusCode::TOO_MANY_REQUESTS && !(is_busy && asked.is_some()) {
            return false;
        }
        self.refusals += 1;
        let pause = asked.unwrap_or(LEAST_PAUSE * 2_u32.pow(self.refusals.min(6)));
        let mut not_before = self.pacing.not_before.lock();
        *not_before = not_before.max(Instant::now() + pause.clamp(LEAST_PAUSE, MOST_PAUSE));
        true
    }
}

/// `Retry-After` is a count of seconds or a date.
fn pause_of(text: &str) -> Option<Duration> {
    text.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let time = chrono::DateTime::parse_from_rfc2822(text).ok()?;
        Some((time.to_utc() - chrono::Utc::now()).to_std().unwrap_or_default())
    })
}
