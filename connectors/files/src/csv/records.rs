//! Splitting text into records and fields. A field is a slice of the text unless it has escapes.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memrchr2};

use crate::text::MOST_COLUMNS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Syntax {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// Within quotes, a backslash escapes a quote or itself. A quote may always be doubled.
    pub has_backslash: bool,
    /// The spaces after a delimiter mean nothing.
    pub is_spaced: bool,
}

#[derive(Clone, Default)]
pub struct Field<'a> {
    pub text: Cow<'a, [u8]>,
    pub is_quoted: bool,
}

/// What was wrong with the quotes of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    /// Text follows a closing quote, and the field is kept as it is written.
    Stray,
    /// Likewise, after a backslash.
    Escaped,
    Unclosed,
}

pub struct Records<'a> {
    text: &'a [u8],
    syntax: Syntax,
    /// Where the record begins, and where the next does.
    pub start: usize,
    pub end: usize,
    /// Of too many, only one more than the limit.
    pub fields: Vec<Field<'a>>,
    pub flaw: Option<Flaw>,
}

/// A record that is kept.
pub struct Row<'a> {
    pub fields: Vec<Field<'a>>,
    pub start: usize,
    pub end: usize,
}

impl Syntax {
    fn ends_field(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// The quote that closes a field whose text begins at `at`, and whether there are escapes before it.
    fn closing(self, quote: u8, text: &[u8], mut at: usize) -> Option<(usize, bool)> {
        let (escape, mut has_escapes) = (if self.has_backslash { b'\\' } else { quote }, false);
        loop {
            at += memchr2(quote, escape, text.get(at..)?)?;
            let next = text.get(at + 1).copied();
            if next == Some(quote) || (text[at] != quote && next == Some(escape)) {
                (at, has_escapes) = (at + 2, true);
            } else if text[at] == quote {
                return Some((at, has_escapes));
            } else {
                at += 1;
            }
        }
    }

    fn unescaped(self, quote: u8, text: &[u8]) -> Vec<u8> {
        let (mut plain, mut rest) = (Vec::with_capacity(text.len()), text);
        while let [first, tail @ ..] = rest {
            rest = match tail {
                [next, after @ ..]
                    if (*first == quote && *next == quote)
                        || (self.has_backslash && *first == b'\\' && [quote, b'\\'].contains(next)) =>
                {
                    plain.push(*next);
                    after
                }
                _ => {
                    plain.push(*first);
                    tail
                }
            };
        }
        plain
    }

    /// Where the last whole record ends, in text that begins with one. It looks only at the quotes.
    pub fn last_boundary(self, text: &[u8]) -> Option<usize> {
        let (mut at, mut boundary) = (0, None);
        loop {
            let found = self.quote.and_then(|quote| Some((quote, at + memchr(quote, &text[at..])?)));
            let outside = &text[at..found.map_or(text.len(), |(_, place)| place)];
            boundary = memrchr2(b'\n', b'\r', outside).map(|end| at + end + 1).or(boundary);
            let Some((quote, place)) = found else { return boundary };
            let before = text[..place].iter().rfind(|byte| !self.is_spaced || **byte != b' ');
            at = match before.is_none_or(|byte| self.ends_field(*byte)) {
                true => match self.closing(quote, text, place + 1) {
                    Some((end, _)) => end + 1,
                    None => return boundary,
                },
                false => place + 1,
            };
        }
    }
}

impl Field<'_> {
    pub fn trimmed(&self) -> &[u8] {
        self.text.trim_ascii()
    }
}

pub fn is_blank(fields: &[Field<'_>]) -> bool {
    fields.iter().all(|field| field.trimmed().is_empty())
}

impl Row<'_> {
    pub fn cell(&self, at: usize) -> &[u8] {
        self.fields.get(at).map_or(&[], Field::trimmed)
    }

    pub fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.trimmed().is_empty()).count()
    }
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], syntax: Syntax) -> Self {
        Self { text, syntax, start: 0, end: 0, fields: Vec::new(), flaw: None }
    }

    /// Moves to the next record, which may be blank.
    pub fn advance(&mut self) -> bool {
        let (text, syntax, mut at) = (self.text, self.syntax, self.end);
        (self.start, self.flaw) = (at, None);
        self.fields.clear();
        if at >= text.len() {
            return false;
        }
        loop {
            while syntax.is_spaced && text.get(at) == Some(&b' ') {
                at += 1;
            }
            let field = match syntax.quote {
                Some(quote) if text.get(at) == Some(&quote) => self.quoted(quote, &mut at),
                _ => {
                    let start = at;
                    at = self.field_end(start);
                    Field { text: Cow::Borrowed(&text[start..at]), is_quoted: false }
                }
            };
            if self.fields.len() <= MOST_COLUMNS {
                self.fields.push(field);
            }
            if text.get(at) != Some(&syntax.delimiter) {
                break;
            }
            at += 1;
        }
        self.end = (at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 }).min(text.len());
        true
    }

    /// Eight bytes at a time, since most fields are too short for a wider search to pay.
    #[inline]
    fn field_end(&self, mut at: usize) -> usize {
        const ONES: u64 = u64::from_ne_bytes([1; 8]);
        while let Some(word) = self.text[at..].first_chunk().map(|bytes| u64::from_le_bytes(*bytes)) {
            let zeros = |byte: u8| {
                let own = word ^ (ONES * u64::from(byte));
                own.wrapping_sub(ONES) & !own
            };
            let found = (zeros(self.syntax.delimiter) | zeros(b'\n') | zeros(b'\r')) & (ONES << 7);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        at + self.text[at..].iter().take_while(|byte| !self.syntax.ends_field(**byte)).count()
    }

    fn quoted(&mut self, quote: u8, at: &mut usize) -> Field<'a> {
        let (text, start) = (self.text, *at);
        let Some((closing, has_escapes)) = self.syntax.closing(quote, text, start + 1) else {
            (*at, self.flaw) = (text.len(), Some(Flaw::Unclosed));
            return Field { text: Cow::Borrowed(&text[start..]), is_quoted: true };
        };
        *at = self.field_end(closing + 1);
        let inner = &text[start + 1..closing];
        let text = if text[closing + 1..*at].iter().all(|byte| *byte == b' ') {
            if has_escapes { Cow::Owned(self.syntax.unescaped(quote, inner)) } else { Cow::Borrowed(inner) }
        } else {
            self.flaw = self.flaw.max(Some(if inner.ends_with(b"\\") { Flaw::Escaped } else { Flaw::Stray }));
            Cow::Borrowed(text[start + 1..*at].strip_suffix(&[quote]).unwrap_or(&text[start..*at]))
        };
        Field { text, is_quoted: true }
    }

    pub fn rows(mut self) -> impl Iterator<Item = Row<'a>> {
        std::iter::from_fn(move || {
            self.advance().then(|| Row {
                fields: std::mem::take(&mut self.fields),
                start: self.start,
                end: self.end,
            })
        })
    }
}
