use std::io::{self, Write};

use bytes::Bytes;
use tokio::sync::mpsc;

/// What a blocking thread writes, as the chunks of an answer.
pub struct Pipe(pub mpsc::Sender<Bytes>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Bytes::copy_from_slice(bytes)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
