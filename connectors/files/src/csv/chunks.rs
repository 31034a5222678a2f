//! Cutting a file's text into pieces of whole records, which can be parsed at the same time.

use std::io::Read;

use encoding_rs::WINDOWS_1252;
use vlake_connector::{Error, Result};

use super::records::Syntax;
use crate::text::{self, ROW_BYTES, Text};

const CHUNK_BYTES: usize = 2 << 20;
/// The last piece is at least so long, and so has the whole of a footer.
pub const TAIL_BYTES: usize = 64 << 10;

pub struct Chunk {
    pub text: Vec<u8>,
    /// The number of its first line.
    line: u64,
    line_end: u8,
    pub is_first: bool,
    pub is_last: bool,
}

pub struct Chunks {
    input: Box<dyn Read>,
    syntax: Syntax,
    /// What has been read of the next, or `None` after the last.
    next: Option<Chunk>,
}

impl Chunk {
    pub fn line_at(&self, offset: usize) -> u64 {
        self.line + memchr::memchr_iter(self.line_end, &self.text[..offset]).count() as u64
    }

    /// A file that begins in ASCII may turn out to be in either UTF-8 or Windows-1252.
    pub fn decode(&mut self, is_undecided: bool) -> Result<()> {
        let valid = encoding_rs::Encoding::utf8_valid_up_to(&self.text);
        if valid == self.text.len() {
            return Ok(());
        }
        if is_undecided && self.text[..valid].is_ascii() && text::is_western(&self.text) {
            self.text = WINDOWS_1252.decode_without_bom_handling(&self.text).0.into_owned().into_bytes();
            return Ok(());
        }
        let why =
            "the text is not UTF-8; set the source's encoding option, or save the file again in one encoding";
        Err(Error::failed(why).quoting(format!("line {}", self.line_at(valid))))
    }
}

impl Chunks {
    /// From `start`, which lies in the text's head.
    pub fn new(Text { head, rest, .. }: Text, start: usize, syntax: Syntax, line_end: u8) -> Self {
        let mut first = Chunk { text: head, line: 1, line_end, is_first: true, is_last: false };
        first.line = first.line_at(start);
        first.text.drain(..start);
        Self { input: rest, syntax, next: Some(first) }
    }

    pub fn next(&mut self) -> Result<Option<Chunk>> {
        let (Some(mut chunk), mut wanted) = (self.next.take(), CHUNK_BYTES) else { return Ok(None) };
        loop {
            let more = (wanted + TAIL_BYTES).saturating_sub(chunk.text.len());
            chunk.text.reserve_exact(if chunk.is_first { 0 } else { more });
            let read = self
                .input
                .by_ref()
                .take(more as u64)
                .read_to_end(&mut chunk.text)
                .map_err(text::unreadable)?;
            if read < more {
                return Ok(Some(Chunk { is_last: true, ..chunk }));
            }
            if let Some(end) = self.syntax.last_boundary(&chunk.text[..chunk.text.len() - TAIL_BYTES]) {
                let (line, text) = (chunk.line_at(end), chunk.text.split_off(end));
                self.next = Some(Chunk { text, line, is_first: false, ..chunk });
                return Ok(Some(chunk));
            }
            if wanted as u64 >= ROW_BYTES {
                return Err(text::row_too_long().quoting(format!("line {}", chunk.line)));
            }
            wanted *= 2;
        }
    }
}
