use std::fs::{self, File};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Command};

use crate::{Gateway, eventually, unique_name};

pub const WORKER_TOKEN: &str = "a-token-for-the-tests-workers";

/// A `vlake worker` process.
pub struct Worker {
    pub process: Child,
    log: PathBuf,
}

impl Worker {
    /// It need not have joined yet.
    pub fn start(gateway: &Gateway, flags: &[&str]) -> Self {
        let log = gateway.home.path().join(unique_name());
        let mut command = Self::command(gateway, flags);
        Self { process: command.stderr(File::create(&log).unwrap()).spawn().unwrap(), log }
    }

    pub fn command(gateway: &Gateway, flags: &[&str]) -> Command {
        let mut command = Gateway::program(&gateway.home);
        command.args(["worker", "--allow-files", "files", "--spill-dir", ".", "--log", "debug"]).args(flags);
        let join = format!("http://{}", gateway.address_of("the workers' desk"));
        command.env("VLAKE_JOIN", join).env("VLAKE_WORKER_TOKEN", WORKER_TOKEN);
        command
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
        if std::thread::panicking() {
            eprintln!("a worker's log:\n{}", self.log());
        }
    }
}

/// A gateway whose workers read every table that they may, however small.
pub struct Cluster {
    pub workers: Vec<Worker>,
    pub gateway: Gateway,
}

impl Deref for Cluster {
    type Target = Gateway;

    fn deref(&self) -> &Gateway {
        &self.gateway
    }
}

impl Cluster {
    pub fn of(count: usize) -> Self {
        Self::with(count, &[])
    }

    /// The flags are the gateway's.
    pub fn with(count: usize, flags: &[&str]) -> Self {
        let token = format!("VLAKE_WORKER_TOKEN={WORKER_TOKEN}");
        let own = ["--worker-listen", "127.0.0.1:0", "VLAKE_WORKER_ROWS=0", &token];
        let gateway = Gateway::with(&[&own, flags].concat());
        let cluster = Self { workers: (0..count).map(|_| Worker::start(&gateway, &[])).collect(), gateway };
        cluster.await_workers(count);
        cluster
    }

    pub fn await_workers(&self, count: usize) {
        eventually(&format!("the gateway has {count} workers"), || self.rows_read().len() == count);
    }

    /// From sources, by each worker.
    pub fn rows_read(&self) -> Vec<u64> {
        self.each("/v1/workers", "rows").as_array().unwrap().iter().map(|own| own.as_u64().unwrap()).collect()
    }

    /// What some work gives, and how many rows the workers read for it.
    pub fn counting<T>(&self, work: impl FnOnce() -> T) -> (T, u64) {
        let read = || self.rows_read().iter().sum::<u64>();
        let (before, outcome) = (read(), work());
        (outcome, read() - before)
    }
}
