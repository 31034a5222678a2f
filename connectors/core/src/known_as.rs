use vlake_metamodel::{EntityName, Place};

use crate::SourceConfig;

/// A table or a file as other tools name it, by OpenLineage's conventions.
pub struct KnownAs {
    /// The server or the store.
    pub namespace: String,
    pub name: String,
}

impl KnownAs {
    /// A file by its absolute path, and a table by its schema and its name.
    pub fn plain(config: &SourceConfig, name: &EntityName, place: Option<&Place>) -> Self {
        let path = config.path();
        let name = match place {
            Some(file) if path.trim_matches('/').rsplit('/').next() == Some(&file.path) => {
                format!("/{}", path.trim_matches('/'))
            }
            Some(file) => {
                format!("/{}", format!("{}/{}", path.trim_matches('/'), file.path).trim_matches('/'))
            }
            None => format!("{}.{}", name.schema, name.name),
        };
        Self { namespace: namespace(config, config.url.scheme(), None), name }
    }

    /// For a connector with several schemes, or whose port goes without saying.
    #[must_use]
    pub fn on_server(self, config: &SourceConfig, scheme: &str, usual_port: u16) -> Self {
        Self { namespace: namespace(config, scheme, Some(usual_port)), ..self }
    }

    /// For a source whose URL names a database that has schemas.
    #[must_use]
    pub fn in_database(self, config: &SourceConfig) -> Self {
        Self { name: format!("{}.{}", config.path().trim_matches('/'), self.name), ..self }
    }
}

fn namespace(config: &SourceConfig, scheme: &str, usual_port: Option<u16>) -> String {
    let port = config.url.port().or(usual_port).map(|own| format!(":{own}")).unwrap_or_default();
    let host = config.url.host_str().filter(|own| !own.is_empty());
    host.map_or(scheme.into(), |host| format!("{scheme}://{host}{port}"))
}
