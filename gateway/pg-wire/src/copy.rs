//! The formats of `COPY … TO STDOUT`.

use vlake_pg_catalog::Column;

use crate::command::Words;
use crate::encode::{Encoder, framed};
use crate::failure::{Failure, Result};

const SIGNATURE: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";

#[derive(Clone)]
pub struct Format {
    pub is_binary: bool,
    is_csv: bool,
    has_header: bool,
    delimiter: u8,
    null: String,
    /// Until it is sent. Clients look for it in the same message as the first row.
    signature: &'static [u8],
}

impl Format {
    /// Takes the options with brackets and commas, or in the old manner without.
    pub fn read(words: &mut Words<'_>) -> Result<Self> {
        let (mut name, mut has_header, mut delimiter, mut null) = ("text".to_owned(), false, None, None);
        while !words.is_done() {
            if ["with", "(", ")", ",", "format"].into_iter().any(|word| words.eat(word)) {
                continue;
            }
            let option = words.atom()?;
            words.eat("as");
            match option.as_str() {
                "text" | "csv" | "binary" => name = option,
                "header" | "true" | "on" | "1" => has_header = true,
                "false" | "off" | "0" => has_header = false,
                "delimiter" => delimiter = Some(words.atom()?),
                "null" => null = Some(words.atom()?),
                _ => {
                    return Err(Failure::unsupported(&format!(
                        "the option {option} of COPY; it takes FORMAT, HEADER, DELIMITER and NULL"
                    )));
                }
            }
        }
        let is_csv = name == "csv";
        let delimiter = match delimiter.as_deref().unwrap_or(if is_csv { "," } else { "\t" }).as_bytes() {
            [byte] if !byte.is_ascii_alphanumeric() && !b"\r\n\\\".".contains(byte) => *byte,
            _ => return Err(Failure::new("22023", "the delimiter of COPY must be one mark, such as , or |")),
        };
        let null = null.unwrap_or(if is_csv { "" } else { "\\N" }.into());
        Ok(Self { is_binary: name == "binary", is_csv, has_header, delimiter, null, signature: b"" })
    }

    /// A copy of it for one answer, whose headings are written if it has any.
    pub fn begun(&self, columns: &[Column], out: &mut Vec<u8>) -> Result<Self> {
        if self.has_header && !self.is_binary {
            self.line(columns.len(), out, |at, out| {
                out.extend(columns[at].name.bytes());
                Ok(true)
            })?;
        }
        Ok(Self { signature: if self.is_binary { SIGNATURE } else { b"" }, ..self.clone() })
    }

    pub fn row(&mut self, encoder: &Encoder, row: usize, out: &mut Vec<u8>) -> Result {
        if !self.is_binary {
            return self.line(encoder.width(), out, |at, out| encoder.cell(at, row, out));
        }
        framed(b'd', out, |out| {
            out.extend(std::mem::take(&mut self.signature));
            encoder.values(row, out)
        })
    }

    pub fn end(&self, out: &mut Vec<u8>) -> Result {
        let trailer = |out: &mut Vec<u8>| {
            out.extend(self.signature.iter().chain(&[0xff; 2]));
            Ok(())
        };
        if self.is_binary { framed(b'd', out, trailer) } else { Ok(()) }
    }

    /// `cell` writes a value, and gives false for NULL.
    fn line(
        &self,
        width: usize,
        out: &mut Vec<u8>,
        cell: impl Fn(usize, &mut Vec<u8>) -> Result<bool>,
    ) -> Result {
        framed(b'd', out, |out| {
            for at in 0..width {
                out.extend((at > 0).then_some(self.delimiter));
                let start = out.len();
                if cell(at, out)? { self.escape(out, start) } else { out.extend(self.null.bytes()) }
            }
            out.push(b'\n');
            Ok(())
        })
    }

    fn escape(&self, out: &mut Vec<u8>, start: usize) {
        let (text, mark) = (&out[start..], if self.is_csv { b'"' } else { b'\\' });
        let is_special = |byte: &u8| {
            [self.delimiter, mark, b'\n', b'\r'].contains(byte) || (*byte == b'\t' && !self.is_csv)
        };
        if !(text.iter().any(is_special) || self.is_csv && (text == self.null.as_bytes() || text == b"\\.")) {
            return;
        }
        let text = out.split_off(start);
        out.extend(self.is_csv.then_some(mark));
        for byte in text {
            match byte {
                _ if self.is_csv => out.extend((byte == mark).then_some(mark).into_iter().chain([byte])),
                b'\n' => out.extend(b"\\n"),
                b'\r' => out.extend(b"\\r"),
                b'\t' => out.extend(b"\\t"),
                _ => out.extend(is_special(&byte).then_some(mark).into_iter().chain([byte])),
            }
        }
        out.extend(self.is_csv.then_some(mark));
    }
}
