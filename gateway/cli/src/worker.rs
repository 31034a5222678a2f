//! `vlake worker`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use url::Url;
use vlake_connector::LocalFiles;
use vlake_workers::{Channels, Member, Refused};

use crate::protocols::{self, spawn_grpc};
use crate::serve::{MoreConnectors, registry};
use crate::stopping::Signals;
use crate::{logging, settings, tls};

#[derive(clap::Args)]
pub struct Worker {
    /// The gateway's --worker-listen, such as https://gateway.example.org:8084
    #[arg(long, env = "VLAKE_JOIN", value_name = "URL")]
    join: Url,
    /// Where to serve the gateway and other workers
    #[arg(long, env = "VLAKE_WORKER_ADDRESS", value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    listen: String,
    /// How they reach it, such as https://worker1.example.org:8085 [default: where it listens]
    #[arg(long, env = "VLAKE_ADVERTISE", value_name = "URL")]
    advertise: Option<Url>,
    /// A file with the token that the gateway and its workers share [default: VLAKE_WORKER_TOKEN]
    #[arg(long, env = "VLAKE_WORKER_TOKEN_FILE", value_name = "FILE")]
    worker_token_file: Option<PathBuf>,
    /// A PEM file with the CA of the gateway and the workers, beside the system's
    #[arg(long, env = "VLAKE_WORKER_CA", value_name = "FILE")]
    worker_ca: Option<PathBuf>,
    /// A PEM file with the certificate and its chain
    #[arg(long, env = "VLAKE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// A PEM file with its private key
    #[arg(long, env = "VLAKE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Let secrets and rows travel without TLS beyond loopback
    #[arg(long, env = "VLAKE_ALLOW_PLAINTEXT", value_parser = clap::builder::BoolishValueParser::new())]
    allow_plaintext: bool,
    /// A folder that has the same files as on the gateway; repeat it, or put : between several
    #[arg(long, env = "VLAKE_ALLOW_FILES", value_name = "DIR", value_delimiter = ':')]
    allow_files: Vec<PathBuf>,
    /// Memory for all queries' joins, sorts and aggregates, such as 8GB [default: half of the machine's]
    #[arg(long, env = "VLAKE_MEMORY_LIMIT", value_name = "SIZE")]
    memory_limit: Option<String>,
    /// Queries fail while the whole process grows past this [default: 80% of the machine's]
    #[arg(long, env = "VLAKE_PROCESS_MEMORY_LIMIT", value_name = "SIZE")]
    process_memory_limit: Option<String>,
    /// Where rows go that do not fit [default: the system's temporary folder]
    #[arg(long, env = "VLAKE_SPILL_DIR", value_name = "DIR")]
    spill_dir: Option<PathBuf>,
    /// How long its queries may go on after SIGTERM [default: 10s]
    #[arg(long, env = "VLAKE_SHUTDOWN_GRACE", value_name = "DURATION")]
    shutdown_grace: Option<String>,
    /// error, warn, info or debug [default: info]
    #[arg(long, env = "VLAKE_LOG", value_name = "LEVEL")]
    log: Option<String>,
    /// text or json [default: text]
    #[arg(long, env = "VLAKE_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<String>,
}

/// For a gateway too.
pub fn channels(token_file: Option<PathBuf>, authority: Option<PathBuf>) -> Result<Arc<Channels>> {
    let read =
        |path: PathBuf| std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
    let token = match token_file.map(read).transpose()? {
        Some(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        None => std::env::var("VLAKE_WORKER_TOKEN").context(
            "a gateway and its workers share a token; give --worker-token-file, or set VLAKE_WORKER_TOKEN",
        )?,
    };
    let channels =
        Channels::new(token.trim_start_matches('\u{feff}').trim(), authority.map(read).transpose()?);
    channels.map(Arc::new).map_err(|why| anyhow!(why))
}

impl Worker {
    pub async fn run(self, more: MoreConnectors) -> Result<()> {
        logging::Settings::new(self.log, self.log_format)?.start();
        for (flag, url) in [("join", Some(&self.join)), ("advertise", self.advertise.as_ref())] {
            match url.map(|own| (own.scheme(), crate::local::loopback(own))) {
                Some(("http", None)) if !self.allow_plaintext => {
                    bail!("--{flag} would send secrets in the clear; use https://, or give --allow-plaintext")
                }
                None | Some(("http" | "https", _)) => {}
                _ => bail!("--{flag} must be like https://HOST:PORT"),
            }
        }
        let private = Vec::from_iter(self.worker_token_file.iter().chain(&self.tls_key).cloned());
        let (channels, mut signals) = (channels(self.worker_token_file, self.worker_ca)?, Signals::new()?);
        let grace = settings::shutdown_grace(self.shutdown_grace)?;
        let files: Option<tls::Files> = self.tls_cert.zip(self.tls_key).map(Into::into);
        let bound = protocols::guarded(
            "listen",
            &self.listen,
            files.as_ref(),
            self.allow_plaintext,
            vlake_flight::ALPN,
        )
        .await?;
        let address = bound.0.local_addr()?;
        let url = match self.advertise {
            Some(url) => url,
            None if address.ip().is_unspecified() => {
                bail!("--listen {address} names no host; give --advertise too")
            }
            None => format!("http{}://{address}", if files.is_some() { "s" } else { "" }).parse()?,
        };
        let folder = self.spill_dir.unwrap_or_else(std::env::temp_dir);
        let spill = tempfile::Builder::new()
            .prefix("vlake-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir_in(&folder);
        let spill = spill
            .with_context(|| format!("cannot write to {}; give another --spill-dir", folder.display()))?;
        let local = LocalFiles::new(&self.allow_files, &private).context("--allow-files")?;
        let (member, memory) = (
            Member::new(self.join, channels.clone()),
            settings::memory(self.process_memory_limit, self.memory_limit, None)?,
        );
        let registry = more(registry(local.clone()), local);
        let worker = vlake_planner::worker(
            member.id.clone(),
            (member.clone(), channels.clone()),
            registry,
            spill.path(),
            memory,
        )?;
        spawn_grpc!(bound, |connections| vlake_workers::serve_worker(connections, worker, channels));
        tracing::info!("listening on {url}");

        let (apart, (tell, refusal)) = (
            tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            tokio::sync::oneshot::channel(),
        );
        let own = member.clone();
        std::thread::spawn(move || tell.send(apart.block_on(own.belong(url))).is_ok());
        tokio::select! {
            Ok(Refused(why)) = refusal => bail!(why),
            () = signals.stop(grace, member.leave()) => Ok(()),
        }
    }
}
