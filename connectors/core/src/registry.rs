use std::collections::BTreeMap;
use std::sync::Arc;

use secrecy::SecretString;
use vlake_metamodel::{EntityName, Place};

use crate::config::PASSWORD;
use crate::options::{self, COMMON_OPTIONS};
use crate::{Address, Capabilities, Error, KnownAs, OptionKind, OptionSpec, Result, Source, SourceConfig};

/// Makes the sources of one kind.
pub trait Connector: Send + Sync {
    /// The URL schemes that it serves.
    fn schemes(&self) -> &'static [&'static str];

    /// The options of a scheme, beside [`COMMON_OPTIONS`].
    fn options(&self, scheme: &str) -> Vec<OptionSpec>;

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities::default()
    }

    /// For the events that go out to other catalogs.
    fn known_as(&self, config: &SourceConfig, name: &EntityName, place: Option<&Place>) -> KnownAs {
        KnownAs::plain(config, name, place)
    }

    /// Makes a source without touching the network, so that the gateway starts while the source is down.
    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>>;
}

/// The connectors, by URL scheme.
#[derive(Clone, Default)]
pub struct Registry {
    connectors: BTreeMap<&'static str, Arc<dyn Connector>>,
}

pub(crate) const PASSWORD_OPTIONS: [&str; 2] = ["password_env", "password_file"];

impl Registry {
    #[must_use]
    pub fn with(mut self, connector: impl Connector + 'static) -> Self {
        let connector: Arc<dyn Connector> = Arc::new(connector);
        self.connectors.extend(connector.schemes().iter().map(|scheme| (*scheme, connector.clone())));
        self
    }

    pub fn schemes(&self) -> impl Iterator<Item = &'static str> {
        self.connectors.keys().copied()
    }

    /// All the options of a scheme.
    pub fn options(&self, scheme: &str) -> Result<Vec<OptionSpec>> {
        Ok([self.connector(scheme)?.options(scheme).as_slice(), COMMON_OPTIONS].concat())
    }

    pub fn capabilities(&self, scheme: &str) -> Result<Capabilities> {
        Ok(self.connector(scheme)?.capabilities(scheme))
    }

    pub fn known_as(
        &self,
        config: &SourceConfig,
        name: &EntityName,
        place: Option<&Place>,
    ) -> Result<KnownAs> {
        Ok(self.connector(config.url.scheme())?.known_as(config, name, place))
    }

    pub fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        self.connector(config.url.scheme())?.open(config)
    }

    /// Lays what a user gave over a source's present settings, if it has any, and checks the outcome. An
    /// option of `None` is removed. What is given apart wins over what the URL holds.
    pub fn configure(
        &self,
        present: Option<SourceConfig>,
        url: Option<&str>,
        user: Option<String>,
        password: Option<SecretString>,
        options: impl IntoIterator<Item = (String, Option<String>)>,
    ) -> Result<SourceConfig> {
        let address = match (url, &present) {
            (Some(url), _) => Address::parse(url)?,
            (None, Some(present)) => Address::parse(present.url.as_str())?,
            (None, None) => return Err(Error::config("a source needs a URL")),
        };
        let specs = self.options(address.url.scheme())?;
        let mut config = match present {
            Some(present) => SourceConfig { url: address.url, ..present },
            None => SourceConfig {
                url: address.url,
                user: None,
                options: BTreeMap::new(),
                secrets: BTreeMap::new(),
                is_output: false,
            },
        };
        config.user = user.or(address.user).or(config.user);

        let password = password.or(address.password);
        let given: Vec<_> =
            address.options.into_iter().map(|(key, value)| (key, Some(value))).chain(options).collect();
        let given_apart =
            given.iter().filter(|(key, value)| value.is_some() && PASSWORD_OPTIONS.contains(&key.as_str()));
        match given_apart.count() + usize::from(password.is_some()) {
            0 => {}
            1 => {
                config.secrets.remove(PASSWORD);
                config.options.retain(|key, _| !PASSWORD_OPTIONS.contains(&key.as_str()));
                config.secrets.extend(password.map(|password| (PASSWORD.into(), password)));
            }
            _ => return Err(Error::config("give only one of a password, password_env and password_file")),
        }

        for (key, value) in given {
            let Some(value) = value else {
                if config.options.remove(&key).is_none() && config.secrets.remove(&key).is_none() {
                    options::find(&specs, &key)?;
                }
                continue;
            };
            let spec = options::find(&specs, &key)?;
            if spec.kind == OptionKind::Secret {
                config.secrets.insert(spec.key.into(), value.into());
            } else {
                config
                    .options
                    .insert(if spec.is_by_table { key } else { spec.key.into() }, spec.check(&value)?);
            }
        }
        // A move to another scheme may leave options behind that it does not take.
        for key in config.options.keys().chain(config.secrets.keys()).filter(|key| *key != PASSWORD) {
            options::find(&specs, key)?;
        }
        Ok(config)
    }

    fn connector(&self, scheme: &str) -> Result<&Arc<dyn Connector>> {
        self.connectors.get(scheme).ok_or_else(|| {
            let known: Vec<_> = self.schemes().collect();
            Error::config(format!(
                "no connector serves the scheme \"{scheme}\"; there are {}",
                known.join(", ")
            ))
        })
    }
}
