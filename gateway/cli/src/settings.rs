//! The settings of `vlake serve`. A flag wins over its variable, and that over the file's key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use vlake_lake::{Kafka, KafkaSettings, OidcClient, OidcSettings, Settings};

use crate::{local, tls};

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8082";
pub const DEFAULT_TOPIC: &str = "vlake.reports";

#[derive(clap::Args, Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Serve {
    /// A TOML file with any of these flags as keys, such as data_dir = "/var/lib/vlake"
    #[arg(long, env = "VLAKE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// Where the catalog, its secrets and the receipts are kept [default: ~/.local/share/vlake]
    #[arg(long, env = "VLAKE_DATA_DIR", value_name = "DIR")]
    #[serde(alias = "data-dir")]
    pub data_dir: Option<PathBuf>,
    /// Where to serve REST [default: 127.0.0.1:8082]
    #[arg(long, env = "VLAKE_LISTEN", value_name = "HOST:PORT")]
    pub listen: Option<String>,
    /// Where to serve the PostgreSQL protocol, such as 127.0.0.1:5433 [default: nowhere]
    #[arg(long, env = "VLAKE_PG_LISTEN", value_name = "HOST:PORT")]
    #[serde(alias = "pg-listen")]
    pub pg_listen: Option<String>,
    /// Where to serve Arrow Flight SQL, such as 127.0.0.1:8083 [default: nowhere]
    #[arg(long, env = "VLAKE_FLIGHT_LISTEN", value_name = "HOST:PORT")]
    #[serde(alias = "flight-listen")]
    pub flight_listen: Option<String>,
    /// Let those two take tokens without TLS from beyond loopback, as behind a TLS proxy
    #[arg(long, env = "VLAKE_ALLOW_PLAINTEXT", value_parser = clap::builder::BoolishValueParser::new())]
    #[serde(alias = "allow-plaintext")]
    allow_plaintext: bool,
    /// A folder under which file:// and sqlite:// sources may lie; repeat it, or put : between several
    #[arg(long, env = "VLAKE_ALLOW_FILES", value_name = "DIR", value_delimiter = ':')]
    #[serde(alias = "allow-files")]
    pub allow_files: Vec<PathBuf>,
    /// Memory for all queries' joins, sorts and aggregates, such as 8GB [default: half of the machine's]
    #[arg(long, env = "VLAKE_MEMORY_LIMIT", value_name = "SIZE")]
    #[serde(alias = "memory-limit")]
    memory_limit: Option<String>,
    /// The most of that which one query may have [default: all of it]
    #[arg(long, env = "VLAKE_QUERY_MEMORY_LIMIT", value_name = "SIZE")]
    #[serde(alias = "query-memory-limit")]
    query_memory_limit: Option<String>,
    /// The longest that a query may run or be read [default: 1h]
    #[arg(long, env = "VLAKE_QUERY_TIMEOUT", value_name = "DURATION")]
    #[serde(alias = "query-timeout")]
    query_timeout: Option<String>,
    /// The longest that a query waits for its client to take more of the answer [default: 5m]
    #[arg(long, env = "VLAKE_CLIENT_TIMEOUT", value_name = "DURATION")]
    #[serde(alias = "client-timeout")]
    client_timeout: Option<String>,
    /// How long receipts of queries and records of changes are kept [default: 90d]
    #[arg(long, env = "VLAKE_RECEIPT_RETENTION", value_name = "DURATION")]
    #[serde(alias = "receipt-retention")]
    receipt_retention: Option<String>,
    /// Replace the tokens of the user admin with VLAKE_ADMIN_TOKEN, or with a new one
    #[arg(long, env = "VLAKE_RESET_ADMIN_TOKEN", value_parser = clap::builder::BoolishValueParser::new())]
    #[serde(alias = "reset-admin-token")]
    reset_admin_token: bool,
    /// A PEM file with the certificate and its chain, for TLS on every listener
    #[arg(long, env = "VLAKE_TLS_CERT", value_name = "FILE")]
    #[serde(alias = "tls-cert")]
    tls_cert: Option<PathBuf>,
    /// A PEM file with its private key
    #[arg(long, env = "VLAKE_TLS_KEY", value_name = "FILE")]
    #[serde(alias = "tls-key")]
    tls_key: Option<PathBuf>,
    /// The URL of an OpenID Connect provider, whose JWTs are then taken as tokens
    #[arg(long, env = "VLAKE_OIDC_ISSUER", value_name = "URL")]
    #[serde(alias = "oidc-issuer")]
    oidc_issuer: Option<String>,
    /// The audience that a JWT must be for
    #[arg(long, env = "VLAKE_OIDC_AUDIENCE", value_name = "NAME")]
    #[serde(alias = "oidc-audience")]
    oidc_audience: Option<String>,
    /// The claim with the user's name [default: sub]
    #[arg(long, env = "VLAKE_OIDC_USER_CLAIM", value_name = "CLAIM")]
    #[serde(alias = "oidc-user-claim")]
    oidc_user_claim: Option<String>,
    /// The claim with their groups, such as realm_access.roles [default: groups]
    #[arg(long, env = "VLAKE_OIDC_GROUPS_CLAIM", value_name = "CLAIM")]
    #[serde(alias = "oidc-groups-claim")]
    oidc_groups_claim: Option<String>,
    /// Claims for user_attribute(), with commas between them
    #[arg(long, env = "VLAKE_OIDC_ATTRIBUTE_CLAIMS", value_name = "CLAIMS", value_delimiter = ',')]
    #[serde(alias = "oidc-attribute-claims")]
    oidc_attribute_claims: Vec<String>,
    /// The provider's group whose members are administrators [default: none]
    #[arg(long, env = "VLAKE_OIDC_ADMIN_GROUP", value_name = "GROUP")]
    #[serde(alias = "oidc-admin-group")]
    oidc_admin_group: Option<String>,
    /// The gateway's client at the provider, for single sign-on in the web application; VLAKE_OIDC_CLIENT_SECRET has
    /// its secret, if it has one
    #[arg(long, env = "VLAKE_OIDC_CLIENT_ID", value_name = "ID")]
    #[serde(alias = "oidc-client-id")]
    oidc_client_id: Option<String>,
    /// What that client asks for [default: "openid profile email"]
    #[arg(long, env = "VLAKE_OIDC_SCOPE", value_name = "SCOPES")]
    #[serde(alias = "oidc-scope")]
    oidc_scope: Option<String>,
    /// Take Kerberos tickets for this, such as HTTP/HOST@REALM; KRB5_KTNAME names the keytab
    #[arg(long, env = "VLAKE_KERBEROS_PRINCIPAL", value_name = "PRINCIPAL")]
    #[serde(alias = "kerberos-principal")]
    kerberos_principal: Option<String>,
    /// The longest that a SPARQL query or update may run [default: 30s]
    #[arg(long, env = "VLAKE_SPARQL_TIMEOUT", value_name = "DURATION")]
    #[serde(alias = "sparql-timeout")]
    sparql_timeout: Option<String>,
    /// Look for joins only when asked, and not after each harvest
    #[arg(long, env = "VLAKE_NO_FIND_JOINS", value_parser = clap::builder::BoolishValueParser::new())]
    #[serde(alias = "no-find-joins")]
    no_find_joins: bool,
    /// Who publishes the catalog; with it, the export meets DCAT-AP
    #[arg(long, env = "VLAKE_PUBLISHER", value_name = "NAME")]
    publisher: Option<String>,
    /// Take jobs' reports from this Kafka; put commas between several brokers
    #[arg(long, env = "VLAKE_KAFKA_BROKERS", value_name = "HOST:PORT")]
    #[serde(alias = "kafka-brokers")]
    kafka_brokers: Option<String>,
    /// The topics that they are in [default: vlake.reports]
    #[arg(long, env = "VLAKE_KAFKA_TOPICS", value_name = "TOPICS", value_delimiter = ',')]
    #[serde(alias = "kafka-topics")]
    kafka_topics: Vec<String>,
    /// The consumer group, which no other gateway may share [default: vlake]
    #[arg(long, env = "VLAKE_KAFKA_GROUP", value_name = "NAME")]
    #[serde(alias = "kafka-group")]
    kafka_group: Option<String>,
    /// The user whose rights the reports have [default: ingest]
    #[arg(long, env = "VLAKE_KAFKA_USER", value_name = "USER")]
    #[serde(alias = "kafka-user")]
    kafka_user: Option<String>,
    /// A file of librdkafka's properties, for TLS and SASL
    #[arg(long, env = "VLAKE_KAFKA_CONFIG", value_name = "FILE")]
    #[serde(alias = "kafka-config")]
    kafka_config: Option<PathBuf>,
    /// error, warn, info or debug [default: info]
    #[arg(long, env = "VLAKE_LOG", value_name = "LEVEL")]
    pub log: Option<String>,
}

pub struct Gateway {
    pub data_dir: PathBuf,
    pub listen: String,
    pub pg_listen: Option<String>,
    pub flight_listen: Option<String>,
    pub allows_plaintext: bool,
    pub allow_files: Vec<PathBuf>,
    pub log: tracing::Level,
    pub tls: Option<tls::Files>,
    pub lake: Settings,
}

impl Serve {
    pub fn settle(self) -> Result<Gateway> {
        let file = self.config.as_deref().map(read).transpose()?.unwrap_or_default();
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
        let lake = Settings {
            kafka,
            publisher: self
                .publisher
                .or(file.publisher)
                .filter(|name| !name.is_empty())
                .map(vlake_graph::Publisher),
            sparql_timeout: duration("sparql-timeout", self.sparql_timeout.or(file.sparql_timeout), "30s")?,
            finds_joins: !(self.no_find_joins || file.no_find_joins),
            oidc,
            admin_group: self.oidc_admin_group.or(file.oidc_admin_group),
            kerberos_principal: self.kerberos_principal.or(file.kerberos_principal),
            admin_token: std::env::var("VLAKE_ADMIN_TOKEN")
                .ok()
                .map(|token| token.trim().to_owned())
                .filter(|token| !token.is_empty()),
            reset_admin_token: self.reset_admin_token || file.reset_admin_token,
            memory_limit: size("memory-limit", self.memory_limit.or(file.memory_limit))?
                .unwrap_or_else(|| machine_memory() / 2),
            query_memory_limit: size(
                "query-memory-limit",
                self.query_memory_limit.or(file.query_memory_limit),
            )?,
            query_timeout: duration("query-timeout", self.query_timeout.or(file.query_timeout), "1h")?,
            client_timeout: duration("client-timeout", self.client_timeout.or(file.client_timeout), "5m")?,
            receipt_retention: duration(
                "receipt-retention",
                self.receipt_retention.or(file.receipt_retention),
                "90d",
            )?,
        };
        let log = self.log.or(file.log).map_or(Ok(tracing::Level::INFO), |level| level.parse());
        Ok(Gateway {
            data_dir: self
                .data_dir
                .or(file.data_dir)
                .or_else(local::default_data_dir)
                .context("there is no home folder; give --data-dir")?,
            listen: self.listen.or(file.listen).unwrap_or(DEFAULT_LISTEN.into()),
            pg_listen: self.pg_listen.or(file.pg_listen).filter(|own| !own.is_empty()),
            flight_listen: self.flight_listen.or(file.flight_listen).filter(|own| !own.is_empty()),
            allows_plaintext: self.allow_plaintext || file.allow_plaintext,
            allow_files: if self.allow_files.is_empty() { file.allow_files } else { self.allow_files },
            log: log.map_err(|_| anyhow!("--log must be error, warn, info or debug"))?,
            tls,
            lake,
        })
    }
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
            Some("timeout" | "retention") => duration(&flag, own, "1s").map(drop),
            Some("limit") => size(&flag, own).map(drop),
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
    {
        *own = path.parent().unwrap_or(path).join(&*own);
    }
    Ok(file)
}

fn duration(flag: &str, text: Option<String>, default: &str) -> Result<std::time::Duration> {
    let parsed = humantime::parse_duration(text.as_deref().unwrap_or(default))
        .ok()
        .filter(|duration| *duration > Duration::ZERO);
    parsed.ok_or_else(|| anyhow!("--{flag} must be a duration such as 90s, 6h or 30d"))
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
