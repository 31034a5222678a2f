//! What the parser can be given. No time limit can stop it, so a text is measured before it sees it.

use crate::{Error, Result};

const MOST_BYTES: usize = 256 << 10;
const MOST_NESTING: usize = 32;
const MOST_OPERATORS: usize = 5_000;
/// The parser may read the arguments of these twice, and those of a function that is named by an IRI.
const READ_TWICE: [&str; 4] = ["regex", "substr", "replace", "group_concat"];
const MOST_BYTES_READ: usize = 4 << 20;

fn is_of_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The parser descends once for each bracket and each operator.
pub fn check(text: &str) -> Result<()> {
    let too = |what: String| Err(Error::TooLarge(format!("the SPARQL has more than the limit of {what}")));
    if text.len() > MOST_BYTES {
        return too(format!("{MOST_BYTES} bytes"));
    }
    // For each open bracket, how often what is in it may be read.
    let (mut rest, mut open, mut operators, mut read, mut is_call) =
        (text.as_bytes(), Vec::new(), 0, 0, false);
    while let [first, tail @ ..] = rest {
        let length = match first {
            b'"' | b'\'' => {
                let quote = if rest.starts_with(&[*first; 3]) { &rest[..3] } else { &rest[..1] };
                let mut at = quote.len();
                while at < rest.len() && !rest[at..].starts_with(quote) {
                    at += if rest[at] == b'\\' { 2 } else { 1 };
                }
                at + quote.len()
            }
            b'#' => rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len()),
            b'\\' => 2,
            // What has a bracket or a quote in it is counted as if it were no IRI, since it may be none.
            b'<' => match tail.iter().position(|byte| *byte <= b' ' || b"<>\"'{}|^`()[]!*".contains(byte)) {
                Some(end) if tail[end] == b'>' => end + 2,
                _ => 1,
            },
            // The local part of a name may have hyphens.
            b':' if tail.first().is_some_and(|byte| is_of_word(*byte)) => {
                1 + tail.iter().take_while(|byte| is_of_word(**byte) || b"-.".contains(byte)).count()
            }
            _ => rest.iter().take_while(|byte| is_of_word(**byte)).count().max(1),
        };
        let (token, times) = (rest.get(..length).unwrap_or(rest), open.last().copied().unwrap_or(1_usize));
        match first {
            b'(' | b'[' | b'{' => open.push(times << usize::from(is_call && *first == b'(')),
            b')' | b']' | b'}' => drop(open.pop()),
            _ => {}
        }
        if *first != b'#' && !first.is_ascii_whitespace() {
            let ends_in = |name: &&str| {
                token
                    .len()
                    .checked_sub(name.len())
                    .is_some_and(|at| token[at..].eq_ignore_ascii_case(name.as_bytes()))
            };
            // An escape or a percent sign may part a name, and an IRI that is not counted as one still ends as one.
            let goes_on = is_call && (is_of_word(*first) || b"%-.".contains(first));
            is_call =
                goes_on || b":\\".contains(first) || token.ends_with(b">") || READ_TWICE.iter().any(ends_in);
        }
        read += times * token.len();
        if read > MOST_BYTES_READ {
            return too("REGEX, SUBSTR, REPLACE, GROUP_CONCAT and casts within one another; use BIND for the inner ones".into());
        }
        operators += usize::from(b"!+-*/^|&".contains(first));
        if open.len() > MOST_NESTING {
            return too(format!("{MOST_NESTING} brackets within one another"));
        }
        if operators > MOST_OPERATORS {
            return too(format!("{MOST_OPERATORS} operators"));
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    Ok(())
}
