//! A file's bytes, fetched as several ranges at once and given in order. A range that fails is tried again.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileReader;
use tokio_util::task::AbortOnDropHandle;
use vlake_connector::{Error, Result};

use super::{Hdfs, failure, stat_of};
use crate::shares::replaced;

const RANGE_BYTES: u64 = 4 << 20;
/// Together with the size of a range, this bounds the memory of a read.
const RANGES_AT_ONCE: usize = 4;
/// The waits before each further try, which together outlast a DataNode's quick restart.
const PAUSES_IN_MS: [u64; 6] = [0, 250, 1000, 2000, 4000, 8000];

pub fn being_written() -> Error {
    Error::unreachable("a file is still being written; try again once it is closed")
}

pub fn stream(store: Hdfs, file: FileStatus, bytes: Range<u64>) -> BoxStream<'static, Result<Bytes>> {
    let packets = try_stream! {
        let file = Arc::new(OneFile { store, file });
        let reader = Arc::new(file.open().await?);
        let fetch = |start: u64| {
            // Ranges end at multiples of their size, as blocks do, so that each lies on one DataNode.
            let end = bytes.end.min((start / RANGE_BYTES + 1) * RANGE_BYTES);
            // A task of its own goes on while the reader is busy with the range before.
            AbortOnDropHandle::new(tokio::spawn(file.clone().fetch(reader.clone(), start..end)))
        };
        let next = |start: &u64| Some((start / RANGE_BYTES + 1) * RANGE_BYTES);
        let starts = std::iter::successors(Some(bytes.start), next).take_while(|start| *start < bytes.end);
        let mut ranges = futures::stream::iter(starts).map(fetch).buffered(RANGES_AT_ONCE);
        while let Some(range) = ranges.next().await {
            for packet in range.map_err(|cause| Error::failed("the reader stopped").quoting(cause))?? {
                yield packet;
            }
        }
    };
    packets.boxed()
}

struct OneFile {
    store: Hdfs,
    file: FileStatus,
}

impl OneFile {
    /// Asks where the blocks are now. Fails if the file is no longer the same one.
    async fn open(&self) -> Result<FileReader> {
        let reader = self.store.0.read(&self.file.path).await.map_err(failure)?;
        if stat_of(&self.store.status(&self.file.path).await?) != stat_of(&self.file) {
            return Err(replaced().quoting(&self.file.path));
        }
        // A block that is being appended to counts in one length and not in the other.
        if reader.file_length() == self.file.length { Ok(reader) } else { Err(being_written()) }
    }

    async fn fetch(self: Arc<Self>, reader: Arc<FileReader>, range: Range<u64>) -> Result<Vec<Bytes>> {
        let mut outcome = packets(&reader, &range).await;
        for pause in PAUSES_IN_MS {
            if outcome.is_ok() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
            // A reader never goes back to a DataNode that has failed it.
            outcome = packets(&self.open().await?, &range).await;
        }
        outcome
    }
}

async fn packets(reader: &FileReader, range: &Range<u64>) -> Result<Vec<Bytes>> {
    let length = (range.end - range.start) as usize;
    let packets: Vec<_> =
        reader.read_range_stream(range.start as usize, length).try_collect().await.map_err(failure)?;
    match packets.iter().map(Bytes::len).sum::<usize>() == length {
        true => Ok(packets),
        false => Err(Error::unreachable("HDFS gave less of a file than it has")),
    }
}
