//! A backup of the data directory, while the gateway serves.

use std::io::{self, BufWriter};

use bytes::Bytes;
use futures::StreamExt;
use tokio::sync::mpsc;

use crate::lake::{LOGS, SPILL, blocking};
use crate::run::Run;
use crate::{Answer, Error, Pipe, Result, Session};

impl Session {
    /// The archive, and whether it has the key to its secrets. It leaves a receipt.
    pub fn backup(&self) -> Result<(Answer<Bytes>, bool)> {
        let (run, lake) = (Run::new(self, "BACKUP", &[]), &self.lake);
        let take = |()| Ok(lake.catalog.backup(&lake.directory.folder(SPILL)?, &LOGS)?);
        let backup = match self.require_admin("make a backup").and_then(take) {
            Ok(backup) => backup,
            Err(error) => return Err(run.refuse(error)),
        };
        let has_key = backup.has_key();
        let chunks = async_stream::try_stream! {
            let (sender, mut receiver) = mpsc::channel(4);
            let write = move || match backup.write(BufWriter::with_capacity(256 << 10, Pipe(sender))) {
                Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::internal(cause)),
                _ => Ok(()),
            };
            let writer = tokio::spawn(blocking(write));
            while let Some(chunk) = receiver.recv().await {
                yield chunk;
            }
            writer.await.map_err(Error::internal)??;
        };
        Ok((run.start(chunks.boxed(), None, |chunk| (0, chunk.len() as u64))?, has_key))
    }
}
