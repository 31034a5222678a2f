//! A line on a terminal that shows a long wait, or how much has been downloaded. A short one shows nothing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tokio::task::JoinHandle;

use crate::output::harmless;

const QUIET_TIME: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(120);

/// Only the outermost, which knows best what is going on, is shown.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Progress(Option<(ProgressBar, JoinHandle<()>)>);

impl Progress {
    pub fn of_work(doing: &str) -> Self {
        Self::start("{spinner} {msg}, {elapsed}", doing)
    }

    pub fn of_download() -> Self {
        Self::start("{spinner} {msg} {bytes} at {bytes_per_sec}, {elapsed}", "received")
    }

    fn start(template: &str, message: &str) -> Self {
        let style =
            ProgressStyle::with_template(template).ok().filter(|_| !IS_TAKEN.swap(true, Ordering::Relaxed));
        Self(style.map(|style| {
            let bar = ProgressBar::hidden().with_style(style).with_message(harmless(message));
            let own = bar.clone();
            let ticks = tokio::spawn(async move {
                tokio::time::sleep(QUIET_TIME).await;
                own.set_draw_target(ProgressDrawTarget::stderr());
                loop {
                    own.tick();
                    tokio::time::sleep(TICK).await;
                }
            });
            (bar, ticks)
        }))
    }

    pub fn tell(&self, doing: &str) {
        self.0.iter().for_each(|(bar, _)| bar.set_message(harmless(doing)));
    }

    pub fn add(&self, bytes: usize) {
        self.0.iter().for_each(|(bar, _)| bar.inc(bytes as u64));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((bar, ticks)) = self.0.take() {
            ticks.abort();
            bar.finish_and_clear();
            IS_TAKEN.store(false, Ordering::Relaxed);
        }
    }
}

pub async fn during<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let _shown = Progress::of_work(doing);
    work.await
}
