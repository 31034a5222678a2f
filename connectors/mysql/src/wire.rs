//! The text protocol. A row is a slice of the socket's buffer, with no object made for it.

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use vlake_connector::{Error, Result};

use crate::error;

pub trait Transport: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Transport for T {}

const BUFFER: usize = 256 << 10;
/// A frame of this length is continued in the next.
const FULL_FRAME: usize = 0xff_ffff;
/// The protocol's own limit.
pub const MAX_PACKET: u32 = 1 << 30;

pub const OK: u8 = 0x00;
pub const END: u8 = 0xfe;
pub const FAILURE: u8 = 0xff;
const NULL: u8 = 0xfb;
const QUERY: u8 = 0x03;

pub struct Wire {
    pub transport: Box<dyn Transport>,
    buffer: Vec<u8>,
    start: usize,
    /// The frames of a packet that took more than one.
    joined: Vec<u8>,
    pub sequence: u8,
}

impl Wire {
    pub fn new(transport: impl Transport + 'static, sequence: u8) -> Self {
        Self {
            transport: Box::new(transport),
            buffer: Vec::with_capacity(BUFFER),
            start: 0,
            joined: Vec::new(),
            sequence,
        }
    }

    pub async fn send(&mut self, mut packet: &[u8]) -> Result<()> {
        let mut frames = Vec::with_capacity(packet.len() + 4);
        loop {
            let frame = packet.split_off(..packet.len().min(FULL_FRAME)).unwrap_or_default();
            frames.extend(&frame.len().to_le_bytes()[..3]);
            frames.push(self.sequence);
            frames.extend(frame);
            self.sequence = self.sequence.wrapping_add(1);
            if frame.len() < FULL_FRAME {
                break;
            }
        }
        self.transport.write_all(&frames).await.map_err(error::lost)?;
        self.transport.flush().await.map_err(error::lost)
    }

    pub async fn command(&mut self, command: u8, argument: &[u8]) -> Result<()> {
        self.sequence = 0;
        self.send(&[&[command], argument].concat()).await
    }

    pub async fn receive(&mut self) -> Result<&[u8]> {
        self.joined = Vec::new();
        loop {
            if self.buffer.len() - self.start < 4 {
                self.fill(4).await?;
            }
            let header = &self.buffer[self.start..self.start + 4];
            let length = usize::from(header[0]) | usize::from(header[1]) << 8 | usize::from(header[2]) << 16;
            self.sequence = header[3].wrapping_add(1);
            if self.buffer.len() - self.start < 4 + length {
                self.fill(4 + length).await?;
            }
            let frame = self.start + 4..self.start + 4 + length;
            self.start = frame.end;
            if length < FULL_FRAME && self.joined.is_empty() {
                return Ok(&self.buffer[frame]);
            }
            self.joined.extend(&self.buffer[frame]);
            if length < FULL_FRAME {
                return Ok(&self.joined);
            }
            if self.joined.len() > MAX_PACKET as usize {
                return Err(malformed());
            }
        }
    }

    async fn fill(&mut self, wanted: usize) -> Result<()> {
        self.buffer.drain(..self.start);
        self.start = 0;
        self.buffer.reserve(wanted.saturating_sub(self.buffer.len()));
        self.buffer.shrink_to(wanted.max(BUFFER));
        while self.buffer.len() < wanted {
            if self.transport.read_buf(&mut self.buffer).await.map_err(error::lost)? == 0 {
                return Err(error::lost("the server closed it"));
            }
        }
        Ok(())
    }

    /// Sends a statement, and gives its count of columns. If there are any, read its rows to their end.
    pub async fn query(&mut self, sql: &str) -> Result<usize> {
        self.command(QUERY, sql.as_bytes()).await?;
        let columns = match self.receive().await? {
            [OK, ..] => return Ok(0),
            [FAILURE, rest @ ..] => return Err(error::of_statement(rest)),
            mut packet => length(&mut packet).ok_or_else(malformed)?,
        };
        // The columns' descriptions end as rows do.
        while self.row().await?.is_some() {}
        Ok(columns)
    }

    /// The next row, or `None` once the server has said that there are no more.
    pub async fn row(&mut self) -> Result<Option<&[u8]>> {
        match self.receive().await? {
            [END, rest @ ..] if rest.len() < 8 => Ok(None),
            [FAILURE, rest @ ..] => Err(error::of_statement(rest)),
            row => Ok(Some(row)),
        }
    }
}

/// Takes the next value from a row.
#[inline]
pub fn value<'a>(row: &mut &'a [u8]) -> Result<Option<&'a [u8]>> {
    if let [NULL, rest @ ..] = row {
        *row = rest;
        return Ok(None);
    }
    length(row).and_then(|length| row.split_off(..length)).map(Some).ok_or_else(malformed)
}

#[inline]
fn length(bytes: &mut &[u8]) -> Option<usize> {
    let width = match *bytes.split_off_first()? {
        short @ ..=0xfa => return Some(short.into()),
        0xfc => 2,
        0xfd => 3,
        0xfe => 8,
        _ => return None,
    };
    Some(bytes.split_off(..width)?.iter().rev().fold(0, |length, byte| length << 8 | usize::from(*byte)))
}

pub fn malformed() -> Error {
    Error::failed("the server sent a packet that is not MySQL's protocol")
}
