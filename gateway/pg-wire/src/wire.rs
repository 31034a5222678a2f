//! Messages in and out of one socket.

use std::io;

use bytes::BytesMut;
use pgwire::messages::{DecodeContext, Message, ProtocolVersion};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::failure::{Failure, Result};

/// Room for the longest SQL with its parameters.
pub const MOST_MESSAGE_BYTES: usize = 16 << 20;
/// A buffer that has grown past this is let go between statements.
const KEPT_BYTES: usize = 16 << 10;

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send + Sync {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Socket for T {}

pub struct Wire {
    socket: Box<dyn Socket>,
    inbox: BytesMut,
    pub outbox: Vec<u8>,
}

/// One whole message, with its header.
pub struct Frame(pub BytesMut);

impl Frame {
    pub fn decode<M: Message>(mut self) -> Result<M> {
        let message = M::decode(&mut self.0, &DecodeContext::new(ProtocolVersion::PROTOCOL3_0));
        message.map_err(Failure::malformed)?.ok_or_else(|| Failure::malformed("a message is cut short"))
    }

    /// The library would put a mark in the place of each byte that is not.
    pub fn require_utf8(&self, strings: usize) -> Result {
        let is_sound =
            self.0[5..].split(|byte| *byte == 0).take(strings).all(|text| str::from_utf8(text).is_ok());
        is_sound.then_some(()).ok_or_else(|| Failure::new("22021", "the SQL is not UTF-8"))
    }
}

impl Wire {
    pub fn new(socket: impl Socket + 'static) -> Self {
        Self { socket: Box::new(socket), inbox: BytesMut::new(), outbox: Vec::new() }
    }

    /// Bytes that came before a TLS handshake must not be taken for part of it.
    pub fn into_socket(self) -> Option<Box<dyn Socket>> {
        self.inbox.is_empty().then_some(self.socket)
    }

    /// The first messages have no tag. Nothing is lost if this is dropped while it waits.
    pub async fn receive(&mut self, has_tag: bool, most: usize) -> Result<Frame> {
        let start = usize::from(has_tag);
        loop {
            if let Some(length) = self.inbox.get(start..).and_then(<[u8]>::first_chunk) {
                let length = u32::from_be_bytes(*length) as usize;
                if !(4..=most).contains(&length) {
                    return Err(Failure::malformed(format!(
                        "a message of {length} bytes, where the limit is {most}"
                    )));
                }
                if self.inbox.len() >= start + length {
                    return Ok(Frame(self.inbox.split_to(start + length)));
                }
            }
            self.fill().await?;
        }
    }

    async fn fill(&mut self) -> io::Result<()> {
        self.inbox.reserve(4096);
        match self.socket.read_buf(&mut self.inbox).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(()),
        }
    }

    /// Waits until the client hangs up, keeping what it sends meanwhile.
    pub async fn hangup(&mut self) -> Failure {
        while self.inbox.len() < MOST_MESSAGE_BYTES {
            if let Err(cause) = self.fill().await {
                return cause.into();
            }
        }
        std::future::pending().await
    }

    pub fn send(&mut self, message: impl Message) -> Result {
        let mut bytes = BytesMut::new();
        message.encode(&mut bytes).map_err(|cause| Failure::fatal("54000", cause.to_string()))?;
        self.outbox.extend_from_slice(&bytes);
        Ok(())
    }

    pub async fn flush(&mut self) -> Result {
        let written = self.socket.write_all(&self.outbox).await;
        self.outbox.clear();
        Ok(written.and(self.socket.flush().await)?)
    }

    pub fn shrink(&mut self) {
        self.outbox.shrink_to(KEPT_BYTES);
        if self.inbox.is_empty() {
            self.inbox = BytesMut::new();
        }
    }

    /// Says why, if the client still listens.
    pub async fn close(mut self, failure: &Failure) {
        let _ = self.send(failure.response());
        let goodbye = async { (self.flush().await, self.socket.shutdown().await) };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), goodbye).await;
    }
}
