//! The places that tables' files may be read from. Whoever can make a table chooses its location, and must not
//! thereby reach whatever else the gateway can.

use tokio::sync::OnceCell;
use vlake_connector::{Address, Error, LocalFiles, Result, SourceConfig};
use vlake_files::stored::Storage;

pub struct Locations {
    roots: Vec<Root>,
    files: LocalFiles,
}

struct Root {
    /// As [`plain`] gives it.
    prefix: String,
    config: SourceConfig,
    storage: OnceCell<Storage>,
}

/// In one spelling, and ending with `/`. Hadoop escapes nothing in a path.
pub fn plain(location: &str) -> String {
    let (scheme, rest) = location.split_once(':').unwrap_or(("file", location));
    let scheme = if matches!(scheme, "s3a" | "s3n") { "s3" } else { scheme };
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
        None => ("", rest),
    };
    let names = path.split('/').filter(|name| !name.is_empty());
    names.fold(format!("{scheme}://{}/", host.to_ascii_lowercase()), |all, name| all + name + "/")
}

impl Locations {
    pub fn new(config: &SourceConfig, files: &LocalFiles) -> Result<Self> {
        let root = |written: &str| {
            let prefix = plain(written);
            let address = Address::parse(&prefix.replace('%', "%25")).ok().filter(|own| {
                matches!(own.url.scheme(), "file" | "hdfs" | "s3")
                    && own.user.is_none()
                    && own.options.is_empty()
            });
            let wrong =
                || Error::config("each of locations must be a plain URL of file://, hdfs:// or s3a://");
            let url = address.ok_or_else(wrong)?.url;
            let user = config.user.clone().filter(|_| url.scheme() == "hdfs");
            Ok(Root {
                prefix,
                config: SourceConfig { url, user, ..config.clone() },
                storage: OnceCell::new(),
            })
        };
        Ok(Self { roots: config.list("locations").map(root).collect::<Result<_>>()?, files: files.clone() })
    }

    /// Which root a location is below, and its folder there. The reason for a refusal follows "it".
    pub fn find(&self, location: &str) -> Result<(usize, String), String> {
        let own = plain(location);
        let within = |(at, root): (usize, &Root)| Some((at, own.strip_prefix(&root.prefix)?.to_owned()));
        // The files below a hidden folder would all be passed over.
        let is_plain = |(_, folder): &(usize, String)| {
            !folder
                .split('/')
                .any(|name| name.starts_with('.') || (name.starts_with('_') && !name.contains('=')))
        };
        let found = self.roots.iter().enumerate().filter_map(within).find(is_plain);
        found.ok_or_else(|| "lies outside the source's locations, or in a hidden folder of them".into())
    }

    /// Fails unless each can be reached.
    pub async fn check(&self) -> Result<()> {
        for (at, root) in self.roots.iter().enumerate() {
            let opened = async { self.storage(at).await?.probe().await };
            opened.await.map_err(|error| error.quoting(&root.prefix))?;
        }
        Ok(())
    }

    pub async fn storage(&self, root: usize) -> Result<&Storage> {
        let root =
            self.roots.get(root).ok_or_else(|| Error::failed("the source's locations have changed"))?;
        root.storage.get_or_try_init(|| Storage::open(&root.config, &self.files)).await
    }
}
