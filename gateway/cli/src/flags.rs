//! The flags of `vlake serve`, which are also the keys of its file.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Deserialize;

#[derive(clap::Args, Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Serve {
    /// A TOML file with any of these flags as keys, such as data_dir = "/var/lib/vlake"
    #[arg(long, env = "VLAKE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    pub config: Option<PathBuf>,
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
    /// Let those two, and --worker-listen, take tokens without TLS from beyond loopback, as behind a TLS proxy
    #[arg(long, env = "VLAKE_ALLOW_PLAINTEXT", value_parser = clap::builder::BoolishValueParser::new())]
    #[serde(alias = "allow-plaintext")]
    pub allow_plaintext: bool,
    /// A folder under which file:// and sqlite:// sources may lie; repeat it, or put : between several
    #[arg(long, env = "VLAKE_ALLOW_FILES", value_name = "DIR", value_delimiter = ':')]
    #[serde(alias = "allow-files")]
    pub allow_files: Vec<PathBuf>,
    /// Memory for all queries' joins, sorts and aggregates, such as 8GB [default: half of the machine's]
    #[arg(long, env = "VLAKE_MEMORY_LIMIT", value_name = "SIZE")]
    #[serde(alias = "memory-limit")]
    pub memory_limit: Option<String>,
    /// The most of that which one query may have [default: all of it]
    #[arg(long, env = "VLAKE_QUERY_MEMORY_LIMIT", value_name = "SIZE")]
    #[serde(alias = "query-memory-limit")]
    pub query_memory_limit: Option<String>,
    /// Large queries fail while the whole process grows past this [default: 80% of the machine's]
    #[arg(long, env = "VLAKE_PROCESS_MEMORY_LIMIT", value_name = "SIZE")]
    #[serde(alias = "process-memory-limit")]
    pub process_memory_limit: Option<String>,
    /// The longest that a query may run or be read [default: 1h]
    #[arg(long, env = "VLAKE_QUERY_TIMEOUT", value_name = "DURATION")]
    #[serde(alias = "query-timeout")]
    pub query_timeout: Option<String>,
    /// The longest that a query waits for its client to take more of the answer [default: 5m]
    #[arg(long, env = "VLAKE_CLIENT_TIMEOUT", value_name = "DURATION")]
    #[serde(alias = "client-timeout")]
    pub client_timeout: Option<String>,
    /// How many large queries run at once [default: 32]
    #[arg(long, env = "VLAKE_MAX_QUERIES", value_name = "COUNT")]
    #[serde(alias = "max-queries")]
    pub max_queries: Option<NonZeroU32>,
    /// How many of one user's run at once, and as many small ones [default: 16]
    #[arg(long, env = "VLAKE_USER_QUERIES", value_name = "COUNT")]
    #[serde(alias = "user-queries")]
    pub user_queries: Option<NonZeroU32>,
    /// How many more of one user's may wait [default: 256]
    #[arg(long, env = "VLAKE_USER_QUEUE", value_name = "COUNT")]
    #[serde(alias = "user-queue")]
    pub user_queue: Option<u32>,
    /// How many requests one user may send in a second [default: 20000]
    #[arg(long, env = "VLAKE_RATE_LIMIT", value_name = "COUNT")]
    #[serde(alias = "rate-limit")]
    pub rate_limit: Option<NonZeroU32>,
    /// How long running queries may go on after SIGTERM [default: 10s]
    #[arg(long, env = "VLAKE_SHUTDOWN_GRACE", value_name = "DURATION")]
    #[serde(alias = "shutdown-grace")]
    pub shutdown_grace: Option<String>,
    /// The key to the stored secrets, as from `openssl rand -hex 32` [default: one in the data directory]
    #[arg(long, env = "VLAKE_SECRET_KEY_FILE", value_name = "FILE")]
    #[serde(alias = "secret-key-file")]
    pub secret_key_file: Option<PathBuf>,
    /// The key that it replaces, for one start
    #[arg(long, env = "VLAKE_OLD_SECRET_KEY_FILE", value_name = "FILE")]
    #[serde(alias = "old-secret-key-file")]
    pub old_secret_key_file: Option<PathBuf>,
    /// Where workers join, such as 127.0.0.1:8084 [default: nowhere]
    #[arg(long, env = "VLAKE_WORKER_LISTEN", value_name = "HOST:PORT")]
    #[serde(alias = "worker-listen")]
    pub worker_listen: Option<String>,
    /// A file with the token that the gateway and its workers share [default: VLAKE_WORKER_TOKEN]
    #[arg(long, env = "VLAKE_WORKER_TOKEN_FILE", value_name = "FILE")]
    #[serde(alias = "worker-token-file")]
    pub worker_token_file: Option<PathBuf>,
    /// A PEM file with the workers' CA, beside the system's
    #[arg(long, env = "VLAKE_WORKER_CA", value_name = "FILE")]
    #[serde(alias = "worker-ca")]
    pub worker_ca: Option<PathBuf>,
    /// Workers read tables of at least so many rows [default: 100000]
    #[arg(long, env = "VLAKE_WORKER_ROWS", value_name = "COUNT")]
    #[serde(alias = "worker-rows")]
    pub worker_rows: Option<u64>,
    /// Send traces to this OTLP/HTTP collector, such as http://127.0.0.1:4318; VLAKE_OTLP_HEADERS has KEY=VALUE,…
    #[arg(long, env = "VLAKE_OTLP_ENDPOINT", value_name = "URL")]
    #[serde(alias = "otlp-endpoint")]
    pub otlp_endpoint: Option<String>,
    /// Send writes as OpenLineage events to this, such as http://127.0.0.1:5000/api/v1/lineage; VLAKE_OPENLINEAGE_HEADERS has KEY=VALUE,…
    #[arg(long, env = "VLAKE_OPENLINEAGE_URL", value_name = "URL")]
    #[serde(alias = "openlineage-url")]
    pub openlineage_url: Option<String>,
    /// How long receipts of queries and records of changes are kept [default: 90d]
    #[arg(long, env = "VLAKE_RECEIPT_RETENTION", value_name = "DURATION")]
    #[serde(alias = "receipt-retention")]
    pub receipt_retention: Option<String>,
    /// Replace the tokens of the user admin with VLAKE_ADMIN_TOKEN, or with a new one
    #[arg(long, env = "VLAKE_RESET_ADMIN_TOKEN", value_parser = clap::builder::BoolishValueParser::new())]
    #[serde(alias = "reset-admin-token")]
    pub reset_admin_token: bool,
    /// A PEM file with the certificate and its chain, for TLS on every listener
    #[arg(long, env = "VLAKE_TLS_CERT", value_name = "FILE")]
    #[serde(alias = "tls-cert")]
    pub tls_cert: Option<PathBuf>,
    /// A PEM file with its private key
    #[arg(long, env = "VLAKE_TLS_KEY", value_name = "FILE")]
    #[serde(alias = "tls-key")]
    pub tls_key: Option<PathBuf>,
    /// The URL of an OpenID Connect provider, whose JWTs are then taken as tokens
    #[arg(long, env = "VLAKE_OIDC_ISSUER", value_name = "URL")]
    #[serde(alias = "oidc-issuer")]
    pub oidc_issuer: Option<String>,
    /// The audience that a JWT must be for
    #[arg(long, env = "VLAKE_OIDC_AUDIENCE", value_name = "NAME")]
    #[serde(alias = "oidc-audience")]
    pub oidc_audience: Option<String>,
    /// The claim with the user's name [default: sub]
    #[arg(long, env = "VLAKE_OIDC_USER_CLAIM", value_name = "CLAIM")]
    #[serde(alias = "oidc-user-claim")]
    pub oidc_user_claim: Option<String>,
    /// The claim with their groups, such as realm_access.roles [default: groups]
    #[arg(long, env = "VLAKE_OIDC_GROUPS_CLAIM", value_name = "CLAIM")]
    #[serde(alias = "oidc-groups-claim")]
    pub oidc_groups_claim: Option<String>,
    /// Claims for user_attribute(), with commas between them
    #[arg(long, env = "VLAKE_OIDC_ATTRIBUTE_CLAIMS", value_name = "CLAIMS", value_delimiter = ',')]
    #[serde(alias = "oidc-attribute-claims")]
    pub oidc_attribute_claims: Vec<String>,
    /// The provider's group whose members are administrators [default: none]
    #[arg(long, env = "VLAKE_OIDC_ADMIN_GROUP", value_name = "GROUP")]
    #[serde(alias = "oidc-admin-group")]
    pub oidc_admin_group: Option<String>,
    /// The gateway's client at the provider, for single sign-on in the web application; VLAKE_OIDC_CLIENT_SECRET has
    /// its secret, if it has one
    #[arg(long, env = "VLAKE_OIDC_CLIENT_ID", value_name = "ID")]
    #[serde(alias = "oidc-client-id")]
    pub oidc_client_id: Option<String>,
    /// What that client asks for [default: "openid profile email"]
    #[arg(long, env = "VLAKE_OIDC_SCOPE", value_name = "SCOPES")]
    #[serde(alias = "oidc-scope")]
    pub oidc_scope: Option<String>,
    /// Take Kerberos tickets for this, such as HTTP/HOST@REALM; KRB5_KTNAME names the keytab
    #[arg(long, env = "VLAKE_KERBEROS_PRINCIPAL", value_name = "PRINCIPAL")]
    #[serde(alias = "kerberos-principal")]
    pub kerberos_principal: Option<String>,
    /// The longest that a SPARQL query or update may run [default: 30s]
    #[arg(long, env = "VLAKE_SPARQL_TIMEOUT", value_name = "DURATION")]
    #[serde(alias = "sparql-timeout")]
    pub sparql_timeout: Option<String>,
    /// Look for joins only when asked, and not after each harvest
    #[arg(long, env = "VLAKE_NO_FIND_JOINS", value_parser = clap::builder::BoolishValueParser::new())]
    #[serde(alias = "no-find-joins")]
    pub no_find_joins: bool,
    /// Who publishes the catalog; with it, the export meets DCAT-AP
    #[arg(long, env = "VLAKE_PUBLISHER", value_name = "NAME")]
    pub publisher: Option<String>,
    /// Take jobs' reports from this Kafka; put commas between several brokers
    #[arg(long, env = "VLAKE_KAFKA_BROKERS", value_name = "HOST:PORT")]
    #[serde(alias = "kafka-brokers")]
    pub kafka_brokers: Option<String>,
    /// The topics that they are in [default: vlake.reports]
    #[arg(long, env = "VLAKE_KAFKA_TOPICS", value_name = "TOPICS", value_delimiter = ',')]
    #[serde(alias = "kafka-topics")]
    pub kafka_topics: Vec<String>,
    /// The consumer group, which no other gateway may share [default: vlake]
    #[arg(long, env = "VLAKE_KAFKA_GROUP", value_name = "NAME")]
    #[serde(alias = "kafka-group")]
    pub kafka_group: Option<String>,
    /// The user whose rights the reports have [default: ingest]
    #[arg(long, env = "VLAKE_KAFKA_USER", value_name = "USER")]
    #[serde(alias = "kafka-user")]
    pub kafka_user: Option<String>,
    /// A file of librdkafka's properties, for TLS and SASL
    #[arg(long, env = "VLAKE_KAFKA_CONFIG", value_name = "FILE")]
    #[serde(alias = "kafka-config")]
    pub kafka_config: Option<PathBuf>,
    /// error, warn, info or debug [default: info]
    #[arg(long, env = "VLAKE_LOG", value_name = "LEVEL")]
    pub log: Option<String>,
    /// text or json [default: text]
    #[arg(long, env = "VLAKE_LOG_FORMAT", value_name = "FORMAT")]
    #[serde(alias = "log-format")]
    pub log_format: Option<String>,
}
