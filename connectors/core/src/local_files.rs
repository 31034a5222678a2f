use std::path::{Path, PathBuf};

use crate::{Error, Result, SourceConfig};

/// The part of the gateway's own disk that sources may read.
#[derive(Clone, Debug, Default)]
pub struct LocalFiles {
    allowed: Vec<PathBuf>,
    private: Vec<PathBuf>,
}

impl LocalFiles {
    /// Anything under the `allowed` folders, but for the `private` ones. All must exist.
    pub fn new(allowed: &[PathBuf], private: &[PathBuf]) -> Result<Self> {
        let resolve_all = |paths: &[PathBuf]| paths.iter().map(|path| resolve(path)).collect::<Result<_>>();
        Ok(Self { allowed: resolve_all(allowed)?, private: resolve_all(private)? })
    }

    /// The real path that a source's URL names, if it may be read.
    pub fn of_source(&self, config: &SourceConfig) -> Result<PathBuf> {
        let scheme = config.url.scheme();
        if config.url.host_str().is_some_and(|host| !host.is_empty()) {
            return Err(Error::config(format!(
                "write an absolute path with three slashes, like {scheme}:///srv/data"
            )));
        }
        self.check(Path::new(&config.path()))
    }

    /// The real path, with links followed, if it may be read.
    pub fn check(&self, path: &Path) -> Result<PathBuf> {
        // A missing path is judged by its nearest folder, so that no answer tells what exists outside.
        let real = path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()).unwrap_or_default();
        let under = |folders: &[PathBuf]| folders.iter().any(|folder| real.starts_with(folder));
        if under(&self.private) {
            return Err(Error::config(format!(
                "{} is in the gateway's own data directory, or is one of its keys",
                path.display()
            )));
        }
        if !under(&self.allowed) {
            return Err(Error::config(format!(
                "{} is not under a folder given to --allow-files, which the gateway and each of its workers need",
                path.display()
            )));
        }
        resolve(path)
    }
}

fn resolve(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|e| Error::config(format!("cannot open {}: {e}", path.display())))
}
