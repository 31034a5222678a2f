//! The log of a gateway or a worker, on standard error.

use std::io::IsTerminal;

use anyhow::{Result, anyhow, bail};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy)]
pub struct Settings {
    pub level: tracing::Level,
    is_json: bool,
}

impl Settings {
    pub fn new(level: Option<String>, format: Option<String>) -> Result<Self> {
        let level = level.map_or(Ok(tracing::Level::INFO), |own| own.parse());
        let is_json = match format.as_deref() {
            None | Some("text") => false,
            Some("json") => true,
            Some(_) => bail!("--log-format must be text or json"),
        };
        Ok(Self { level: level.map_err(|_| anyhow!("--log must be error, warn, info or debug"))?, is_json })
    }

    pub fn start(self) {
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let lines = match self.is_json {
            true => lines.json().flatten_event(true).with_span_list(false).boxed(),
            false => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        };
        // Libraries' own logs quote statements and URLs, and so policies and signatures.
        tracing_subscriber::registry()
            .with(lines)
            .with(Targets::new().with_target("vlake", self.level))
            .init();
    }
}
