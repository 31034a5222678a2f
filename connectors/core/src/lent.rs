//! A source's settings on their way to a worker.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::config::PASSWORD;
use crate::{Result, SourceConfig};

/// It has the secrets in the clear, and so no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct LentConfig {
    url: Url,
    user: Option<String>,
    options: BTreeMap<String, String>,
    secrets: BTreeMap<String, String>,
    is_output: bool,
}

impl LentConfig {
    /// A password that is in a file or a variable is read now, since the worker has neither.
    pub fn of(config: &SourceConfig) -> Result<Self> {
        let SourceConfig { url, options, mut secrets, .. } = config.without_login();
        secrets.extend(config.password()?.map(|own| (PASSWORD.into(), own)));
        let secrets = secrets.into_iter().map(|(key, own)| (key, own.expose_secret().into())).collect();
        Ok(Self { url, user: config.user.clone(), options, secrets, is_output: config.is_output })
    }
}

impl From<LentConfig> for SourceConfig {
    fn from(LentConfig { url, user, options, secrets, is_output }: LentConfig) -> Self {
        Self {
            url,
            user,
            options,
            is_output,
            secrets: secrets.into_iter().map(|(key, own)| (key, own.into())).collect(),
        }
    }
}
