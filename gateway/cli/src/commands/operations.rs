//! Backups, the doctor and the list of workers.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::Client;
use crate::exit::Failure;
use crate::saving::{Readers, Saving};

#[derive(clap::Args)]
pub struct Backup {
    /// The archive to write, such as vlake.tar.gz
    file: PathBuf,
}

impl Backup {
    /// An earlier file of its name is replaced only by a whole one.
    pub async fn run(self, client: &Client) -> Result<()> {
        let mut saving = Saving::begin(&self.file, Readers::Secret)?;
        let answer = client.send(client.request(Method::POST, &["v1", "backup"])).await?;
        let has_key = answer.headers().get("x-vlake-has-key").is_some_and(|own| own == "true");
        client.download(answer, &mut saving.file, true).await?;
        let is_file = saving.is_draft();
        saving.finish()?;
        let key = match has_key {
            true => "it has the key to its secrets, so guard it like the sources' passwords",
            false => "it is of no use without the gateway's --secret-key-file, so keep that too",
        };
        // Standard output may be the archive itself.
        let mut out: Box<dyn Write> =
            if is_file { Box::new(std::io::stdout()) } else { Box::new(std::io::stderr()) };
        Ok(writeln!(out, "wrote {}; {key}", self.file.display())?)
    }
}

#[derive(clap::Args)]
pub struct Restore {
    /// What `vlake backup` wrote
    file: PathBuf,
    /// A new or empty folder [default: ~/.local/share/vlake]
    #[arg(long, env = "VLAKE_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl Restore {
    pub fn run(self) -> Result<()> {
        let folder = self
            .data_dir
            .or_else(crate::local::default_data_dir)
            .context("there is no home folder; give --data-dir")?;
        let key = if vlake_graph::restore(&self.file, &folder)? { "" } else { " --secret-key-file FILE" };
        let start = format!("vlake serve --data-dir {}{key}", folder.display());
        Ok(writeln!(
            std::io::stdout(),
            "restored; start it with `{start}`. Its users' tokens are those that they had."
        )?)
    }
}

#[derive(clap::Args)]
pub struct Doctor {
    /// The sources to check [default: all]
    sources: Vec<String>,
}

impl Doctor {
    pub async fn run(mut self, client: &Client) -> Result<()> {
        if self.sources.is_empty() {
            let all = client.list(&["v1", "sources"], &[], None).await?;
            self.sources = all.iter().filter_map(|own| own["name"].as_str().map(Into::into)).collect();
        }
        let (mut findings, mut unwell) = (Vec::new(), Vec::new());
        for source in &self.sources {
            let found = client.call(Method::POST, &["v1", "sources", source, "doctor"], None).await?;
            unwell.extend((found["is_well"] != true).then_some(source.as_str()));
            for own in found["findings"].as_array().into_iter().flatten() {
                findings.push(json!({"source": source, "check": own["check"], "verdict": own["verdict"], "detail": own["detail"]}));
            }
        }
        client.print_list(&findings, &["source", "check", "verdict", "detail"])?;
        if !unwell.is_empty() {
            bail!(Failure::of_problem(
                &json!({"code": "source_failed"}),
                format!("a check failed for {}", unwell.join(", "))
            ));
        }
        Ok(())
    }
}

pub async fn workers(client: &Client) -> Result<()> {
    let all: Vec<Value> = client.list(&["v1", "workers"], &[], None).await?;
    client.print_list(&all, &["url", "cores", "rows"])
}
