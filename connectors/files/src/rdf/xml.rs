//! What the parser of RDF/XML leaves to its caller.

use std::io::{self, Read};

use memchr::memmem;

pub const CUT_SHORT: &str = "the file ends before its root element does; it may have been cut short";
/// How much may follow the root element, in comments and white space.
const TAIL_BYTES: usize = 64 << 10;

/// The text is UTF-8 by now, whatever its declaration says. Its lines keep their numbers.
pub fn forget_encoding(head: &mut [u8]) {
    if let Some(end) = memmem::find(head, b"?>").filter(|_| head.starts_with(b"<?xml ")) {
        head[..end + 2].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
}

/// The name of the first element, unless that closes itself.
pub fn root_of(mut head: &[u8]) -> Option<Vec<u8>> {
    loop {
        head = &head[memchr::memchr(b'<', head)? + 1..];
        match head {
            [b'!', b'-', b'-', ..] => head = &head[memmem::find(head, b"-->")?..],
            [b'!' | b'?', ..] => {}
            _ => break,
        }
    }
    let tag = &head[..memchr::memchr(b'>', head)?];
    tag.split(u8::is_ascii_whitespace).next().filter(|_| !tag.ends_with(b"/")).map(Into::into)
}

/// Fails at the end of a document whose root is still open, which the parser would take for whole.
pub struct Closed<R> {
    reader: R,
    end_tag: Vec<u8>,
    tail: Vec<u8>,
}

impl<R> Closed<R> {
    pub fn new(root: Option<Vec<u8>>, reader: R) -> Self {
        Self {
            reader,
            end_tag: root.map(|own| [b"</", &own[..]].concat()).unwrap_or_default(),
            tail: Vec::new(),
        }
    }
}

impl<R: Read> Read for Closed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        if self.tail.len() > 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.len() - TAIL_BYTES);
        }
        self.tail.extend(&buffer[..length]);
        match length == 0 && !buffer.is_empty() && memmem::find(&self.tail, &self.end_tag).is_none() {
            true => Err(io::Error::other(CUT_SHORT)),
            false => Ok(length),
        }
    }
}
