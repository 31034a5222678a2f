//! How a client finds the token of a gateway that the same account runs on this machine.
//!
//! The gateway notes its data directory under its port. A client trusts the note only while that directory is
//! locked and says the same address, so the token is never sent to whatever took over the port.

use std::fs::{self, File, TryLockError};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use vlake_graph::write_private;
use vlake_lake::ADMIN_TOKEN_FILE;

const ADDRESS_FILE: &str = "address";

fn folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let given = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(given.or_else(|| Some(std::env::home_dir()?.join(under_home)))?.join("vlake"))
}

pub fn default_data_dir() -> Option<PathBuf> {
    folder("XDG_DATA_HOME", ".local/share")
}

pub fn history_file() -> Option<PathBuf> {
    Some(folder("XDG_STATE_HOME", ".local/state")?.join("history"))
}

fn note(port: u16) -> Option<PathBuf> {
    Some(folder("XDG_STATE_HOME", ".local/state")?.join(format!("port-{port}")))
}

/// The note, which is removed when the gateway stops.
pub struct Beacon(PathBuf);

impl Beacon {
    /// Without a home folder there is no note, and clients need `VLAKE_TOKEN`.
    pub fn light(data_dir: &Path, address: SocketAddr) -> Option<Self> {
        write_private(&data_dir.join(ADDRESS_FILE), address.to_string().as_bytes()).ok()?;
        let note = note(address.port()).filter(|_| data_dir.join(ADMIN_TOKEN_FILE).exists())?;
        fs::create_dir_all(note.parent()?).ok()?;
        write_private(&note, data_dir.canonicalize().ok()?.as_os_str().as_bytes()).ok()?;
        Some(Self(note))
    }
}

impl Drop for Beacon {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

pub fn loopback(url: &reqwest::Url) -> Option<SocketAddr> {
    let ip = match url.host_str()? {
        "localhost" => Ipv4Addr::LOCALHOST.into(),
        host => host.trim_matches(['[', ']']).parse().ok().filter(IpAddr::is_loopback)?,
    };
    Some(SocketAddr::new(ip, url.port_or_known_default()?))
}

pub fn token(wanted: SocketAddr) -> Option<String> {
    let noted = note(wanted.port()).and_then(|note| fs::read_to_string(note).ok()).map(PathBuf::from);
    let mut candidates = noted.into_iter().chain(std::env::var_os("VLAKE_DATA_DIR").map(PathBuf::from));
    candidates.find_map(|data_dir| {
        let address: SocketAddr = fs::read_to_string(data_dir.join(ADDRESS_FILE)).ok()?.parse().ok()?;
        let listens = address == wanted || (address.ip().is_unspecified() && address.port() == wanted.port());
        let is_running =
            matches!(File::open(&data_dir).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        let token =
            fs::read_to_string(data_dir.join(ADMIN_TOKEN_FILE)).ok().filter(|_| listens && is_running)?;
        Some(token.trim().to_owned())
    })
}
