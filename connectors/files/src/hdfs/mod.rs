//! HDFS, as a share.

mod cluster;
mod read;
mod site;

use std::ops::Range;

use async_trait::async_trait;
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, HdfsError};
use vlake_connector::{ByteStream, Error, ErrorKind, Result, SourceConfig};

use crate::layout;
use crate::shares::{Node, Share, Stat, gone};

pub use cluster::OPTIONS;

#[derive(Clone)]
pub struct Hdfs(pub Client);

/// Whether a writer has a file open, as far as the NameNode's answers tell.
#[derive(PartialEq)]
enum Open {
    No,
    Yes,
    Perhaps,
}

impl Hdfs {
    pub fn new(config: &SourceConfig) -> Result<Self> {
        cluster::client(config).map(Self)
    }

    /// Fails for a file that is being written.
    async fn closed(&self, path: &str) -> Result<FileStatus> {
        let file = self.status(&format!("/{path}")).await?;
        (self.is_open(&file).await? == Open::No).then_some(file).ok_or_else(read::being_written)
    }

    async fn status(&self, path: &str) -> Result<FileStatus> {
        self.0.get_file_info(path).await.map_err(failure)
    }

    /// The client is not told that a file is open. But the length of such a file counts only its finished blocks,
    /// while the space that it takes counts a whole block more. Two blocks of an erasure-coded file take as much.
    async fn is_open(&self, file: &FileStatus) -> Result<Open> {
        let (length, block) = (file.length as u64, file.blocksize.unwrap_or(0));
        if length == 0 || length.checked_rem(block) != Some(0) {
            return Ok(Open::No);
        }
        let space = self.0.get_content_summary(&file.path).await.map_err(failure)?.space_consumed;
        Ok(match u64::from(file.replication.unwrap_or(1)) {
            copies if space != (length + block) * copies => Open::No,
            1 if length == 2 * block => Open::Perhaps,
            _ => Open::Yes,
        })
    }
}

/// A file's contents cannot change without its time or its length.
fn stat_of(file: &FileStatus) -> Stat {
    Stat::new(file.length as u64, file.modification_time)
}

fn node(file: &FileStatus) -> Node {
    if file.isdir { Node::Folder } else { Node::File(stat_of(file)) }
}

/// The server's words name paths, which may hold a partition's value, so they go in the quote.
pub fn failure(error: HdfsError) -> Error {
    let (class, words) = match &error {
        HdfsError::RPCError(class, words) | HdfsError::FatalRPCError(class, words) => {
            (class.rsplit('.').next().unwrap_or_default(), words.lines().next().unwrap_or_default().into())
        }
        // The rest is a dump of the block's locations.
        HdfsError::DataTransferError(words) => ("", words.split(": [").next().unwrap_or_default().into()),
        other => ("", other.to_string()),
    };
    let (kind, message) = match (&error, class) {
        (HdfsError::FileNotFound(_), _) | (_, "FileNotFoundException") => {
            return gone().quoting(words);
        }
        (HdfsError::SASLError(_) | HdfsError::GSSAPIError(..) | HdfsError::NoSASLMechanism, _) => {
            (ErrorKind::Refused, "the login to HDFS failed; check the user, kerberos_keytab and hadoop_conf")
        }
        (_, "AccessControlException" | "AuthorizationException") => (
            ErrorKind::Refused,
            "HDFS refused the request; check the source's user and what it may read or write",
        ),
        (_, "StandbyException") => (
            ErrorKind::Unreachable,
            "no NameNode that the source knows is active; name the others with hadoop_conf or namenodes",
        ),
        (
            HdfsError::DataTransferError(_) | HdfsError::ChecksumError | HdfsError::ErasureCodingError(_),
            _,
        ) => (
            ErrorKind::Unreachable,
            "no DataNode gave a block of a file; check that they are up, and that the gateway can reach them",
        ),
        (HdfsError::UnsupportedFeature(_) | HdfsError::UnsupportedErasureCodingPolicy(_), _) => {
            (ErrorKind::Failed, "a file is encrypted or coded in a way that cannot be read")
        }
        _ => (
            ErrorKind::Unreachable,
            "no NameNode could be asked; check that one is up, and that the source names its RPC port",
        ),
    };
    Error::new(kind, message).quoting(words)
}

#[async_trait]
impl Share for Hdfs {
    async fn stat(&self, path: &str) -> Result<Node> {
        Ok(node(&self.closed(path).await?))
    }

    /// Without the files that are still being written.
    async fn entries(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        let mut entries = Vec::new();
        for entry in self.0.list_status(&format!("/{folder}"), false).await.map_err(failure)? {
            match self.is_open(&entry).await {
                Ok(Open::Yes) => {}
                // A copy may have ended, and taken another name, since the folder was listed.
                Err(fault) if fault.kind() == ErrorKind::SchemaChanged => {}
                open => entries.push(open.map(|_| (layout::file_name(&entry.path).into(), node(&entry)))?),
            }
        }
        Ok(entries)
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<(Stat, ByteStream)> {
        let file = Some(self.closed(path).await?).filter(|own| !own.isdir).ok_or_else(gone)?;
        let stat = stat_of(&file);
        let span = stat.span(range)?;
        Ok((stat, read::stream(self.clone(), file, span)))
    }
}
