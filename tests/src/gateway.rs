use std::fs::{self, File};
use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Client, eventually, setting};

/// A `vlake serve` process with folders of its own. It is also its administrator's client.
pub struct Gateway {
    admin: Client,
    process: Child,
    binary: PathBuf,
    /// Each is a flag, or a variable as `NAME=VALUE`.
    flags: Vec<String>,
    pub home: TempDir,
}

impl Deref for Gateway {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

impl Gateway {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with(flags: &[&str]) -> Self {
        Self::of(setting("VLAKE_BIN").into(), TempDir::new().unwrap(), flags)
    }

    /// Any build of the gateway, in a home that may hold a `data` folder already.
    pub fn of(binary: PathBuf, home: TempDir, flags: &[&str]) -> Self {
        let flags: Vec<_> = flags.iter().map(ToString::to_string).collect();
        fs::create_dir_all(home.path().join("files")).unwrap();
        let (process, admin) = Self::launch(&binary, &home, &flags);
        Self { admin, process, binary, flags, home }
    }

    /// The binary, with none of the developer's own settings.
    pub fn program(home: &TempDir) -> Command {
        Self::command(setting("VLAKE_BIN").as_ref(), home)
    }

    fn command(binary: &Path, home: &TempDir) -> Command {
        let mut command = Command::new(binary);
        // Sampling in the background would blur what a test sees a source being sent.
        command
            .env_clear()
            .env("VLAKE_NO_FIND_JOINS", "true")
            .env("HOME", home.path())
            .current_dir(home.path());
        command
    }

    /// Runs a command with no token, so that it must find the gateway's. Gives its output, or its complaint.
    pub fn cli(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        self.cli_with(&[], arguments, input)
    }

    pub fn cli_with(
        &self,
        variables: &[(&str, &str)],
        arguments: &[&str],
        input: &str,
    ) -> Result<String, String> {
        let mut command = Self::program(&self.home);
        command.env("VLAKE_URL", &self.url).envs(variables.iter().copied()).args(arguments);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    fn launch(binary: &Path, home: &TempDir, flags: &[String]) -> (Child, Client) {
        let log = home.path().join("log");
        let mut serve = Self::command(binary, home);
        serve.args([
            "serve",
            "--data-dir",
            "data",
            "--listen",
            "127.0.0.1:0",
            "--allow-files",
            "files",
            "--log",
            "debug",
        ]);
        for flag in flags {
            match flag.split_once('=').filter(|(name, _)| *name == name.to_uppercase()) {
                Some((name, value)) => serve.env(name, value),
                None => serve.arg(flag),
            };
        }
        let mut process = serve.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut url = None;
        eventually("the gateway listens", || {
            let log = fs::read_to_string(&log).unwrap();
            assert!(process.try_wait().unwrap().is_none(), "the gateway exited: {log}");
            url = log
                .split_once("listening on ")
                .and_then(|(_, rest)| rest.split_once('\n'))
                .and_then(|(line, _)| line.split('"').next().map(String::from));
            url.is_some()
        });
        (
            process,
            Client::new(
                &url.unwrap(),
                fs::read_to_string(home.path().join("data/admin-token")).unwrap().trim(),
            ),
        )
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
    }

    /// Kills it, and starts it again on the same data and another port.
    pub fn restart(&mut self) {
        self.kill();
        (self.process, self.admin) = Self::launch(&self.binary, &self.home, &self.flags);
    }

    pub fn restart_with(&mut self, flags: &[&str]) {
        self.flags = flags.iter().map(ToString::to_string).collect();
        self.restart();
    }

    pub fn signal(&self, name: &str) {
        signal(&self.process, name);
    }

    /// Waits until it stops by itself.
    pub fn exit(&mut self) -> ExitStatus {
        eventually("the gateway exits", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap()
    }

    /// Of a further listener, by its name in the log.
    pub fn address_of(&self, listener: &str) -> String {
        self.log().split_once(&format!("{listener} is on ")).unwrap().1.lines().next().unwrap().into()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.home.path().join("log")).unwrap()
    }

    /// The most memory that the process has held, in MiB.
    pub fn peak_memory(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap()
            >> 10
    }

    /// A path under the folder that it may read.
    pub fn file(&self, path: &str) -> PathBuf {
        self.home.path().join("files").join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.file(path).parent().unwrap()).unwrap();
        fs::write(self.file(path), bytes).unwrap();
    }

    /// Registers the folder that it may read as the source `f`.
    #[track_caller]
    pub fn file_source(&self, options: Value) -> Value {
        self.source("f", &format!("file://{}", self.file("").display()), options)
    }

    /// Makes an SQLite database, and registers it.
    #[track_caller]
    pub fn sqlite_source(&self, name: &str, setup: &str) -> rusqlite::Connection {
        let path = self.file(&format!("{name}.db"));
        let database = rusqlite::Connection::open(&path).unwrap();
        database.execute_batch(setup).unwrap();
        self.source(name, &format!("sqlite://{}", path.display()), json!({}));
        database
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("the gateway's log:\n{}", self.log());
        }
    }
}

pub fn signal(process: &Child, name: &str) {
    crate::output_of(Command::new("bash").args(["-c", &format!("kill -{name} {}", process.id())]));
}
