//! The settings of `vlake serve`. A flag wins over its variable, and that over the file's key.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::header::{HeaderName, HeaderValue};
use vlake_graph::Keys;
use vlake_lake::{Kafka, KafkaSettings, OidcClient, OidcSettings, Settings, UserLimits};
use vlake_planner::{Capacity, Cluster, MemoryLimits};
use vlake_telemetry::Endpoint;
use vlake_workers::Channels;

use crate::flags::Serve;
use crate::{local, logging, tls, worker};

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8082";
pub const DEFAULT_TOPIC: &str = "vlake.reports";

pub struct Gateway {
    pub data_dir: PathBuf,
    pub listen: String,
    pub pg_listen: Option<String>,
    pub flight_listen: Option<String>,
    pub allows_plaintext: bool,
    pub allow_files: Vec<PathBuf>,
    /// What no source may read, even there.
    pub secret_files: Vec<PathBuf>,
    pub log: logging::Settings,
    pub shutdown_grace: Duration,
    /// Where they join, and the way to them.
    pub workers: Option<(String, Arc<Channels>)>,
    pub tls: Option<tls::Files>,
    pub lake: Settings,
}

impl Serve {
    pub fn settle(self) -> Result<Gateway> {
        let file = self.config.as_deref().map(read).transpose()?.unwrap_or_default();
        let secret_files = [&self, &file].into_iter().flat_map(|own| {
            [
                &own.secret_key_file,
                &own.old_secret_key_file,
                &own.tls_key,
                &own.worker_token_file,
                &own.kafka_config,
            ]
        });
        let secret_files = secret_files.flatten().filter(|own| own.exists()).cloned().collect();
        let tls = match (self.tls_cert.or(file.tls_cert), self.tls_key.or(file.tls_key)) {
            (Some(certificate), Some(key)) => Some([certificate, key]),
            (None, None) => None,
            _ => bail!("--tls-cert and --tls-key go together"),
        };
        let client = self.oidc_client_id.or(file.oidc_client_id).map(|id| OidcClient {
            id,
            secret: std::env::var("VLAKE_OIDC_CLIENT_SECRET").ok().filter(|own| !own.is_empty()),
            scope: self.oidc_scope.or(file.oidc_scope).unwrap_or("openid profile email".into()),
        });
        let oidc = match (self.oidc_issuer.or(file.oidc_issuer), self.oidc_audience.or(file.oidc_audience)) {
            (Some(issuer), Some(audience)) => Some(OidcSettings {
                issuer,
                audience,
                client,
                user_claim: self.oidc_user_claim.or(file.oidc_user_claim).unwrap_or("sub".into()),
                groups_claim: self.oidc_groups_claim.or(file.oidc_groups_claim).unwrap_or("groups".into()),
                attribute_claims: Some(self.oidc_attribute_claims)
                    .filter(|all| !all.is_empty())
                    .unwrap_or(file.oidc_attribute_claims),
            }),
            (None, None) if client.is_some() => {
                bail!("--oidc-client-id needs --oidc-issuer and --oidc-audience")
            }
            (None, None) => None,
            _ => bail!("--oidc-issuer and --oidc-audience go together"),
        };
        let topics = [self.kafka_topics, file.kafka_topics].into_iter().find(|all| !all.is_empty());
        let kafka = self.kafka_brokers.or(file.kafka_brokers).filter(|own| !own.is_empty()).map(|brokers| {
            KafkaSettings {
                user: self.kafka_user.or(file.kafka_user).unwrap_or("ingest".into()),
                kafka: Kafka {
                    brokers,
                    topics: topics.unwrap_or(vec![DEFAULT_TOPIC.into()]),
                    group: self.kafka_group.or(file.kafka_group).unwrap_or("vlake".into()),
                    properties: self.kafka_config.or(file.kafka_config),
                },
            }
        });
        let workers =
            self.worker_listen.or(file.worker_listen).filter(|own| !own.is_empty()).map(|address| {
                let channels = worker::channels(
                    self.worker_token_file.or(file.worker_token_file),
                    self.worker_ca.or(file.worker_ca),
                );
                channels.map(|own| (address, own))
            });
        let (workers, least_rows) =
            (workers.transpose()?, self.worker_rows.or(file.worker_rows).unwrap_or(100_000));
        let count = |given: Option<NonZeroU32>, usual| given.map_or(usual, |own| own.get() as usize);
        let lake = Settings {
            kafka,
            publisher: self
                .publisher
                .or(file.publisher)
                .filter(|name| !name.is_empty())
                .map(vlake_graph::Publisher),
            sparql_timeout: duration("sparql-timeout", self.sparql_timeout.or(file.sparql_timeout), "30s")?,
            finds_joins: !switch(self.no_find_joins, "VLAKE_NO_FIND_JOINS", file.no_find_joins),
            oidc,
            admin_group: self.oidc_admin_group.or(file.oidc_admin_group),
            kerberos_principal: self.kerberos_principal.or(file.kerberos_principal),
            admin_token: std::env::var("VLAKE_ADMIN_TOKEN")
                .ok()
                .map(|token| token.trim().to_owned())
                .filter(|token| !token.is_empty()),
            reset_admin_token: switch(
                self.reset_admin_token,
                "VLAKE_RESET_ADMIN_TOKEN",
                file.reset_admin_token,
            ),
            keys: Keys {
                current: self.secret_key_file.or(file.secret_key_file),
                old: self.old_secret_key_file.or(file.old_secret_key_file),
            },
            capacity: Capacity {
                memory: memory(
                    self.process_memory_limit.or(file.process_memory_limit),
                    self.memory_limit.or(file.memory_limit),
                    self.query_memory_limit.or(file.query_memory_limit),
                )?,
                large_queries: count(self.max_queries.or(file.max_queries), 32),
                cluster: workers.as_ref().map(|(_, channels)| Cluster::new(channels.clone(), least_rows)),
            },
            user_limits: UserLimits {
                rate: count(self.rate_limit.or(file.rate_limit), 20_000),
                queries: count(self.user_queries.or(file.user_queries), 16),
                queue: self.user_queue.or(file.user_queue).unwrap_or(256) as usize,
            },
            traces: endpoint(
                "otlp-endpoint",
                self.otlp_endpoint.or(file.otlp_endpoint),
                "v1/traces",
                "VLAKE_OTLP_HEADERS",
            )?,
            lineage: endpoint(
                "openlineage-url",
                self.openlineage_url.or(file.openlineage_url),
                "api/v1/lineage",
                "VLAKE_OPENLINEAGE_HEADERS",
            )?,
            query_timeout: duration("query-timeout", self.query_timeout.or(file.query_timeout), "1h")?,
            client_timeout: duration("client-timeout", self.client_timeout.or(file.client_timeout), "5m")?,
            receipt_retention: duration(
                "receipt-retention",
                self.receipt_retention.or(file.receipt_retention),
                "90d",
            )?,
        };
        Ok(Gateway {
            data_dir: self
                .data_dir
                .or(file.data_dir)
                .or_else(local::default_data_dir)
                .context("there is no home folder; give --data-dir")?,
            listen: self.listen.or(file.listen).unwrap_or(DEFAULT_LISTEN.into()),
            pg_listen: self.pg_listen.or(file.pg_listen).filter(|own| !own.is_empty()),
            flight_listen: self.flight_listen.or(file.flight_listen).filter(|own| !own.is_empty()),
            allows_plaintext: switch(self.allow_plaintext, "VLAKE_ALLOW_PLAINTEXT", file.allow_plaintext),
            allow_files: if self.allow_files.is_empty() { file.allow_files } else { self.allow_files },
            secret_files,
            log: logging::Settings::new(self.log.or(file.log), self.log_format.or(file.log_format))?,
            shutdown_grace: shutdown_grace(self.shutdown_grace.or(file.shutdown_grace))?,
            workers,
            tls,
            lake,
        })
    }
}

/// A variable that says no wins over the file too.
fn switch(is_given: bool, variable: &str, is_in_file: bool) -> bool {
    is_given || (is_in_file && std::env::var_os(variable).is_none())
}

/// Its paths are taken from its own folder.
fn read(path: &Path) -> Result<Serve> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = text.trim_start_matches('\u{feff}');
    let place = |offset| {
        format!(
            "{}, line {}",
            path.display(),
            text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
        )
    };
    let unreadable = |cause: toml::de::Error| {
        anyhow!("{}: {}", place(cause.span().map_or(0, |span| span.start)), cause.message())
    };
    let mut file: Serve = toml::from_str(text).map_err(unreadable)?;
    for (key, value) in
        toml::from_str::<BTreeMap<String, toml::Spanned<toml::Value>>>(text).map_err(unreadable)?
    {
        let (flag, own) = (key.replace('_', "-"), value.get_ref().as_str().map(String::from));
        let checked = match flag.rsplit('-').next() {
            Some("timeout" | "retention" | "grace") => duration(&flag, own, "1s").map(drop),
            Some("limit") if flag.contains("memory") => size(&flag, own).map(drop),
            _ => Ok(()),
        };
        checked.with_context(|| place(value.span().start))?;
    }
    for own in file
        .data_dir
        .iter_mut()
        .chain(&mut file.allow_files)
        .chain(&mut file.tls_cert)
        .chain(&mut file.tls_key)
        .chain(&mut file.kafka_config)
        .chain(&mut file.secret_key_file)
        .chain(&mut file.old_secret_key_file)
        .chain(&mut file.worker_token_file)
        .chain(&mut file.worker_ca)
    {
        *own = path.parent().unwrap_or(path).join(&*own);
    }
    Ok(file)
}

/// For a worker too.
pub fn shutdown_grace(given: Option<String>) -> Result<Duration> {
    duration("shutdown-grace", given, "10s")
}

fn duration(flag: &str, text: Option<String>, default: &str) -> Result<std::time::Duration> {
    let parsed = humantime::parse_duration(text.as_deref().unwrap_or(default))
        .ok()
        .filter(|duration| *duration > Duration::ZERO);
    parsed.ok_or_else(|| anyhow!("--{flag} must be a duration such as 90s, 6h or 30d"))
}

/// A URL with no path is given the usual one. Its headers, which may be secrets, come from a variable.
fn endpoint(flag: &str, url: Option<String>, usual: &str, variable: &str) -> Result<Option<Endpoint>> {
    let Some(url) = url.filter(|own| !own.is_empty()) else { return Ok(None) };
    let url = url.parse::<url::Url>().ok().filter(|own| matches!(own.scheme(), "http" | "https"));
    let mut url = url.with_context(|| format!("--{flag} must be like http://HOST:PORT"))?;
    if url.path() == "/" {
        url.set_path(usual);
    }
    let header = |text: &str| {
        text.split_once('=').and_then(|(key, value)| key.trim().parse().ok().zip(value.trim().parse().ok()))
    };
    let given = std::env::var(variable).unwrap_or_default();
    let headers: Option<Vec<(HeaderName, HeaderValue)>> =
        given.split(',').filter(|own| !own.trim().is_empty()).map(header).collect();
    let headers = headers.with_context(|| format!("{variable} must be like Authorization=Bearer TOKEN"))?;
    Ok(Some(Endpoint { url, headers: headers.into_iter().collect() }))
}

pub fn memory(
    process: Option<String>,
    all: Option<String>,
    one_query: Option<String>,
) -> Result<MemoryLimits> {
    let process = size("process-memory-limit", process)?.unwrap_or_else(|| machine_memory() / 5 * 4);
    let gateway = size("memory-limit", all)?.unwrap_or_else(|| machine_memory() / 2);
    Ok(MemoryLimits { gateway, process, query: size("query-memory-limit", one_query)?.unwrap_or(gateway) })
}

fn size(flag: &str, text: Option<String>) -> Result<Option<usize>> {
    match text.map(|text| vlake_connector::parse::size(&text)) {
        None => Ok(None),
        Some(Some(bytes @ 1_048_576..)) => Ok(Some(bytes as usize)),
        Some(_) => bail!("--{flag} must be a size of 1MB or more, such as 512MB or 8GB"),
    }
}

/// The machine's memory or its container's, or 8 GiB where neither can be read.
fn machine_memory() -> usize {
    let number =
        |path, word| std::fs::read_to_string(path).ok()?.split_whitespace().nth(word)?.parse::<usize>().ok();
    let machine = number("/proc/meminfo", 1).map(|kibibytes| kibibytes << 10);
    machine.into_iter().chain(number("/sys/fs/cgroup/memory.max", 0)).min().unwrap_or(8 << 30)
}
