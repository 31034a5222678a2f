//! `vlake run`: any command as a job that reports. The job runs whether or not the catalog can be reached, and its
//! command line, which may hold secrets, is never sent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Component, Path, PathBuf};
use std::process::ExitStatus;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use chrono::{SecondsFormat, Utc};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use super::events::{Transport, objects};
use super::given;
use crate::client::Client;
use crate::output::{self, plain};

/// Well within the megabyte that a Kafka message may have.
const REPORT_BYTES: usize = 500_000;
/// A folder with more is reported as one input.
const MOST_FILES_READ: usize = 1_000;
/// The job succeeded, and was not reported.
const UNREPORTED: i32 = 75;
const NOT_STARTED: i32 = 127;

#[derive(clap::Args)]
pub struct Job {
    /// What it reads: a dataset's name or id, a URL or a path; of a local folder, each file
    #[arg(long, short, value_name = "LOCATION")]
    input: Vec<String>,
    /// What it writes, likewise; of a local folder, each file that it adds or changes
    #[arg(long, short, value_name = "LOCATION")]
    output: Vec<String>,
    /// It changes its outputs and does not make them, so that undoing it leaves them
    #[arg(long)]
    modifies: bool,
    /// [default: the command's name]
    #[arg(long)]
    job: Option<String>,
    /// [default: a new UUID]
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// The signals of each output; the job can say more in the file that VLAKE_REPORT names
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    signals: Vec<String>,
    #[arg(long, value_delimiter = ',')]
    tags: Vec<String>,
    #[arg(long)]
    owner: Option<String>,
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    transport: Transport,
}

type Files = BTreeMap<PathBuf, (u64, Option<SystemTime>)>;

fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// A name in SQL has dots, and no slash before the first of them.
fn is_path(text: &str) -> bool {
    let looks_so = text.starts_with('.')
        || text.ends_with('/')
        || text.split('.').next().is_some_and(|start| start.contains('/'));
    !text.contains("://") && (looks_so || Path::new(text).exists())
}

fn url_of(path: &Path) -> String {
    let goes_up = path.components().any(|part| part == Component::ParentDir);
    let whole = if goes_up { path.canonicalize() } else { std::path::absolute(path) };
    whole
        .ok()
        .and_then(|whole| url::Url::from_file_path(whole).ok())
        .map_or_else(|| path.display().to_string(), Into::into)
}

fn location(text: &str) -> String {
    if is_path(text) { url_of(text.as_ref()) } else { text.into() }
}

/// Those at or under a path, but for the hidden ones and jobs' own marks. No link to a folder is followed.
fn files(path: &Path, found: &mut Files) {
    let Ok(about) = path.metadata() else { return };
    if about.is_file() {
        found.insert(path.into(), (about.len(), about.modified().ok()));
    }
    for entry in path.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_hidden = name.starts_with('.') || (name.starts_with('_') && !name.contains('='));
        let leads_away = entry.path().is_symlink() && entry.path().is_dir();
        if !is_hidden && !leads_away {
            files(&entry.path(), found);
        }
    }
}

fn read_locations(input: &str) -> Vec<String> {
    let mut found = Files::new();
    files(input.as_ref(), &mut found);
    match found.len() {
        1..=MOST_FILES_READ => found.keys().map(|path| url_of(path)).collect(),
        _ => vec![location(input)],
    }
}

impl Job {
    pub async fn run(self, client: &Client) -> Result<()> {
        let program = Path::new(&self.command[0]);
        let job = self
            .job
            .clone()
            .unwrap_or_else(|| program.file_name().unwrap_or_default().to_string_lossy().into());
        let run = self.run.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let inputs: Vec<_> = self.input.iter().flat_map(|input| read_locations(input)).collect();
        let (started_at, mut before, notes) = (now(), Files::new(), tempfile::NamedTempFile::new()?);
        let mut report = json!({"job": job, "run": run, "modifies": self.modifies, "state": "running", "started_at": started_at, "inputs": inputs});
        if let Err(cause) = self.send(client, &[report.clone()]).await {
            output::mention(format!(
                "warning: the job's start was not reported: {}",
                output::harmless(&format!("{cause:#}"))
            ));
        }
        self.output.iter().for_each(|own| files(own.as_ref(), &mut before));

        let (state, error, code) =
            match self.execute(notes.path(), &run).await.map(|status| (status.code(), status.signal())) {
                Ok((Some(0), _)) => ("succeeded", None, 0),
                Ok((Some(code), _)) => ("failed", Some(format!("it exited with status {code}")), code),
                Ok((None, signal)) => (
                    "aborted",
                    Some(format!("it was ended by signal {}", signal.unwrap_or(0))),
                    128 + signal.unwrap_or(0),
                ),
                Err(cause) => {
                    output::mention(format!("error: cannot run {}: {cause}", program.display()));
                    ("failed", Some(format!("it could not be started: {cause}")), NOT_STARTED)
                }
            };
        (report["state"], report["error"], report["ended_at"]) = (state.into(), error.into(), now().into());
        let (outputs, unread) = match self.outputs(&before, notes.path(), code == 0) {
            Ok(outputs) => (outputs, None),
            Err(cause) => (self.outputs(&before, Path::new("/dev/null"), code == 0)?, Some(cause)),
        };
        let reports = in_parts(&given(report), outputs);
        let unsent = self.send(client, &reports).await.err().map(|cause| keep(cause, &run, &reports));
        let complaints: Vec<_> = unread.into_iter().chain(unsent).collect();
        complaints.iter().for_each(output::complain);
        drop(notes);
        std::process::exit(if code == 0 && !complaints.is_empty() { UNREPORTED } else { code })
    }

    async fn send(&self, client: &Client, reports: &[Value]) -> Result<()> {
        match self.transport.send(client, reports).await?.first() {
            Some((_, why)) => bail!("the gateway refused the report: {why}"),
            None => Ok(()),
        }
    }

    /// A signal to stop is passed on, so that the job's end is still reported.
    async fn execute(&self, notes: &Path, run: &str) -> std::io::Result<ExitStatus> {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut command = tokio::process::Command::new(&self.command[0]);
        let mut child =
            command.args(&self.command[1..]).env("VLAKE_REPORT", notes).env("VLAKE_RUN", run).spawn()?;
        let id = child.id().unwrap_or_default().to_string();
        loop {
            let name = tokio::select! {
                status = child.wait() => return status,
                _ = interrupt.recv() => "INT",
                _ = terminate.recv() => "TERM",
            };
            let _ = tokio::process::Command::new("/bin/sh")
                .args(["-c", "kill -s \"$0\" \"$1\" 2>/dev/null", name, &id])
                .status()
                .await;
        }
    }

    /// What cannot be looked at is taken to have been written only if the job succeeded.
    fn outputs(&self, before: &Files, notes: &Path, has_succeeded: bool) -> Result<Vec<Value>> {
        let usual = |location: &str, bytes: Option<u64>| {
            given(
                json!({"location": location, "bytes": bytes, "signals": self.signals, "tags": self.tags, "owner": self.owner}),
            )
        };
        let mut outputs = BTreeMap::new();
        for own in &self.output {
            let mut after = Files::new();
            files(own.as_ref(), &mut after);
            let is_named = |path: &PathBuf| has_succeeded && path == Path::new(own);
            for (path, (bytes, _)) in
                after.iter().filter(|(path, now)| is_named(path) || before.get(*path) != Some(now))
            {
                outputs.insert(url_of(path), usual(&url_of(path), Some(*bytes)));
            }
            match (has_succeeded, is_path(own)) {
                (true, false) => drop(outputs.insert(own.clone(), usual(own, None))),
                (true, true) if !Path::new(own).exists() => {
                    output::mention(format!("warning: the job has not written {own}"))
                }
                _ => {}
            }
        }
        for said in
            objects(&super::read_text(notes)?).context("what the job wrote to VLAKE_REPORT is not JSON")?
        {
            let own = location(&plain(said.get("location").unwrap_or(&said)));
            let output = outputs.entry(own.clone()).or_insert_with(|| usual(&own, None));
            for (member, value) in
                said.as_object().into_iter().flatten().filter(|(member, _)| *member != "location")
            {
                output[member] =
                    if member == "moved_from" { location(&plain(value)).into() } else { value.clone() };
            }
        }
        Ok(outputs.into_values().collect())
    }
}

/// Reports of one run that each have some of its outputs.
fn in_parts(report: &Value, outputs: Vec<Value>) -> Vec<Value> {
    let (mut parts, mut bytes) = (vec![Vec::new()], 0);
    for output in outputs {
        let size = output.to_string().len();
        if bytes + size > REPORT_BYTES {
            parts.push(Vec::new());
            bytes = 0;
        }
        bytes += size;
        parts.last_mut().into_iter().for_each(|part| part.push(output.clone()));
    }
    let whole = |outputs: Vec<Value>| {
        let mut own = report.clone();
        own["outputs"] = outputs.into();
        own
    };
    parts.into_iter().map(whole).collect()
}

/// Saves reports that were not taken, and says where.
fn keep(cause: anyhow::Error, run: &str, reports: &[Value]) -> anyhow::Error {
    let text = json!(reports).to_string();
    let saved =
        tempfile::Builder::new().prefix("vlake-report-").suffix(".json").tempfile().and_then(|file| {
            std::fs::write(&file, &text)?;
            Ok(file.keep()?.1)
        });
    cause.context(match saved {
        Ok(path) => format!(
            "the run {run} was not reported; send it later with `vlake event send {}`",
            path.display()
        ),
        Err(_) => format!("the run {run} was not reported; its report is {text}"),
    })
}
