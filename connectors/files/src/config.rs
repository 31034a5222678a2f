//! The options of each scheme, and the client that they make.
//!
//! Nothing is taken from the gateway's environment, and no metadata service is asked, unless `cloud_identity`
//! says so. Without keys, requests are anonymous.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::{ClientOptions, ObjectStore, RetryConfig};
use vlake_connector::OptionKind::{Flag, Secret, Text};
use vlake_connector::{Error, OptionSpec, Result, SourceConfig};

use crate::options::TEXT;

const CLOUD: &[OptionSpec] = &[
    OptionSpec::new("endpoint", Text, "The server's URL, if it is not the provider's own"),
    OptionSpec::new("cloud_identity", Flag, "Use the gateway machine's own cloud credentials (false)"),
];
const S3: &[OptionSpec] = &[
    OptionSpec::new("region", Text, "The bucket's region (us-east-1)"),
    OptionSpec::new("path_style", Flag, "Name the bucket in the path, not the host (true)"),
    OptionSpec::new("access_key_id", Text, "The key's id, which may also be given as the user"),
    OptionSpec::new("secret_access_key", Secret, "The key, which may also be given as the password"),
    OptionSpec::new("session_token", Secret, "The token of a temporary key"),
];
const GCS: &[OptionSpec] = &[OptionSpec::new(
    "service_account_key",
    Secret,
    "The JSON key, which may also be given as the password",
)];
const AZURE: &[OptionSpec] = &[
    OptionSpec::new("account", Text, "The storage account, which may also be given as the user"),
    OptionSpec::new("account_key", Secret, "Its key, which may also be given as the password"),
    OptionSpec::new("sas_token", Secret, "A shared access signature, instead of a key"),
];

pub fn options(scheme: &str) -> Vec<OptionSpec> {
    match scheme {
        "s3" => [CLOUD, S3, TEXT].concat(),
        "gs" => [CLOUD, GCS, TEXT].concat(),
        "az" => [CLOUD, AZURE, TEXT].concat(),
        _ => [&crate::shares::options(scheme).unwrap_or_default(), TEXT].concat(),
    }
}

struct Cloud<'a> {
    config: &'a SourceConfig,
    password: Option<&'a str>,
    bucket: &'a str,
    endpoint: Option<&'a str>,
    own_identity: bool,
    client: ClientOptions,
    retry: RetryConfig,
}

pub fn cloud_client(config: &SourceConfig, password: Option<&str>) -> Result<Arc<dyn ObjectStore>> {
    let scheme = config.url.scheme();
    let bucket = config.url.host_str().filter(|host| !host.is_empty() && config.url.port().is_none()).ok_or_else(|| {
        Error::config(format!("write the URL like {scheme}://bucket/folder; a server of your own goes in the endpoint option"))
    })?;
    let endpoint = config.text("endpoint").map(|endpoint| endpoint.trim_end_matches('/'));
    let plain = |url: url::Url| {
        matches!(url.scheme(), "http" | "https")
            && url.authority().find('@').is_none()
            && url.query().is_none()
    };
    if endpoint.is_some_and(|endpoint| !endpoint.parse().is_ok_and(plain)) {
        return Err(Error::config(
            "option endpoint must be a URL like https://host:9000, without credentials or a query",
        ));
    }
    let cloud = Cloud {
        config,
        password,
        bucket,
        endpoint,
        own_identity: config.flag("cloud_identity").unwrap_or(false),
        // A download lasts as long as its reader takes, so only the connection has a time limit.
        client: ClientOptions::new()
            .with_allow_http(endpoint.is_some_and(|endpoint| endpoint.starts_with("http:")))
            .with_timeout_disabled(),
        retry: RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(30),
            ..RetryConfig::default()
        },
    };
    match scheme {
        "s3" => cloud.s3(),
        "gs" => cloud.gcs(),
        _ => cloud.azure(),
    }
}

impl Cloud<'_> {
    fn s3(self) -> Result<Arc<dyn ObjectStore>> {
        let config = self.config;
        let builder = if self.own_identity { AmazonS3Builder::from_env() } else { AmazonS3Builder::new() };
        let in_host = config.flag("path_style") == Some(false);
        let mut builder = builder.with_bucket_name(self.bucket).with_virtual_hosted_style_request(in_host);
        builder = builder.with_client_options(self.client).with_retry(self.retry);
        if let Some(endpoint) = self.endpoint {
            let with_bucket = endpoint.replacen("://", &format!("://{}.", self.bucket), 1);
            builder = builder.with_endpoint(if in_host { &with_bucket } else { endpoint });
        }
        if let Some(region) = config.text("region") {
            builder = builder.with_region(region);
        }
        if let Some(token) = config.secret("session_token") {
            builder = builder.with_token(header_safe(token)?);
        }
        builder = match (
            config.text("access_key_id").or(config.user.as_deref()),
            config.secret("secret_access_key").or(self.password),
        ) {
            (Some(id), Some(key)) => builder.with_access_key_id(header_safe(id)?).with_secret_access_key(key),
            (None, None) => builder.with_skip_signature(!self.own_identity),
            _ => return Err(Error::config("give both access_key_id and secret_access_key, or neither")),
        };
        Ok(Arc::new(builder.build().map_err(unusable)?))
    }

    fn gcs(self) -> Result<Arc<dyn ObjectStore>> {
        let builder = if self.own_identity {
            GoogleCloudStorageBuilder::from_env()
        } else {
            GoogleCloudStorageBuilder::new()
        };
        let mut builder =
            builder.with_bucket_name(self.bucket).with_client_options(self.client).with_retry(self.retry);
        if let Some(endpoint) = self.endpoint {
            builder = builder.with_base_url(endpoint);
        }
        builder = match self.config.secret("service_account_key").or(self.password) {
            Some(key) => builder.with_service_account_key(key),
            None => builder.with_skip_signature(!self.own_identity),
        };
        // The parser's own words might quote the key.
        Ok(Arc::new(
            builder.build().map_err(|_| Error::config("the service account key is not a valid JSON key"))?,
        ))
    }

    fn azure(self) -> Result<Arc<dyn ObjectStore>> {
        let config = self.config;
        let account = config.text("account").or(config.user.as_deref());
        let account = account
            .ok_or_else(|| Error::config("name the storage account, as in az://account@container/folder"))?;
        let builder =
            if self.own_identity { MicrosoftAzureBuilder::from_env() } else { MicrosoftAzureBuilder::new() };
        let mut builder = builder.with_account(header_safe(account)?).with_container_name(self.bucket);
        builder = builder.with_client_options(self.client).with_retry(self.retry);
        if let Some(endpoint) = self.endpoint {
            builder = builder.with_endpoint(endpoint.into());
        }
        builder = match (config.secret("account_key").or(self.password), config.secret("sas_token")) {
            (Some(key), _) => builder.with_access_key(key),
            (None, Some(token)) => builder.with_config(AzureConfigKey::SasKey, token),
            (None, None) => builder.with_skip_signature(!self.own_identity),
        };
        Ok(Arc::new(
            builder
                .build()
                .map_err(|_| Error::config("the account key or the SAS token is not well formed"))?,
        ))
    }
}

fn header_safe(text: &str) -> Result<&str> {
    let safe = text.bytes().all(|byte| byte.is_ascii_graphic());
    safe.then_some(text).ok_or_else(|| {
        Error::config("a key id, token or account has a space or a character that is not ASCII")
    })
}

fn unusable(cause: object_store::Error) -> Error {
    Error::config(format!("the options do not make a client: {cause}"))
}
