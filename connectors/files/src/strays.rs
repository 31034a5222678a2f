//! Noticing a column that is read as text although it was likely meant as numbers or dates. It would sort and
//! compare as text without a word, so the harvest warns of it.

use crate::guess::{self, Guess};

#[derive(Clone, Default)]
pub struct Strays {
    values: u64,
    typed: u64,
    /// Numbers and dates as a locale writes them: `1.234,5`, `31/12/2024`.
    local: u64,
    first_line: Option<u64>,
    /// Some value has a leading zero or a plus, as codes and telephone numbers do.
    is_code: bool,
}

impl Strays {
    pub fn see(&mut self, value: &[u8], guess: &Guess, line: impl FnOnce() -> u64) {
        self.values += 1;
        if *guess != Guess::Text {
            self.typed += 1;
        } else if is_local(value) {
            self.local += 1;
        } else {
            self.is_code |= guess::is_padded(value);
            self.first_line.get_or_insert_with(line);
        }
    }

    /// Why the column is text, if that is worth saying. It quotes no value, since warnings are stored.
    pub fn note(&self) -> Option<String> {
        match self.first_line {
            _ if self.is_code || (self.typed + self.local) * 2 <= self.values => None,
            _ if self.local > 0 => {
                Some("its numbers or dates are in a local spelling; convert them in SQL".into())
            }
            Some(line) => {
                Some(format!("line {line} is unlike its other values; if that means NULL, set null_values"))
            }
            None => None,
        }
    }
}

fn is_local(value: &[u8]) -> bool {
    let is_digits = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    let day = value.split(|&byte| byte == b' ').next().unwrap_or_default();
    let parts: Vec<_> = day.split(|byte| b"/.-".contains(byte)).collect();
    let is_date = matches!(parts[..], [a, b, c] if [a, b, c].into_iter().all(is_digits) && b.len() <= 2 && a.len().min(c.len()) <= 2);
    let unsigned = value.strip_prefix(b"-").unwrap_or(value);
    is_date || (value.contains(&b',') && unsigned.split(|byte| b",. ".contains(byte)).all(is_digits))
}
