//! Dates in figures or with an English month, and times by a clock of 12 or 24 hours.

use std::io::Write;

use serde::{Deserialize, Serialize};
use vlake_connector::parse;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// A year of two digits from this on is of the last century, as in POSIX.
const PIVOT: u32 = 69;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

impl DateOrder {
    pub const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];
}

/// Takes a run of digits or of letters.
fn part<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let is_digit = rest.first()?.is_ascii_digit();
    let length = rest
        .iter()
        .take_while(|own| if is_digit { own.is_ascii_digit() } else { own.is_ascii_alphabetic() })
        .count();
    rest.split_off(..length).filter(|own| !own.is_empty())
}

fn gap<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    rest.split_off(..rest.iter().take(2).take_while(|own| b"/.-, ".contains(own)).count())
        .filter(|own| !own.is_empty())
}

fn figure(text: &[u8], most_digits: usize) -> Option<u32> {
    parse::number(text).filter(|_| text.len() <= most_digits)
}

fn named_month(text: &[u8]) -> Option<u32> {
    let is_it = |name: &&str| {
        [3, name.len()].contains(&text.len()) && name.as_bytes()[..text.len()].eq_ignore_ascii_case(text)
    };
    MONTHS.iter().position(is_it).map(|at| at as u32 + 1).or(text.eq_ignore_ascii_case(b"sept").then_some(9))
}

/// Writes it in ISO 8601, if it is a day of the calendar.
pub fn write(text: &[u8], order: DateOrder, has_short_years: bool, plain: &mut Vec<u8>) -> Option<()> {
    let mut rest = text;
    let (a, first_gap, b, second_gap, c) =
        (part(&mut rest)?, gap(&mut rest)?, part(&mut rest)?, gap(&mut rest)?, part(&mut rest)?);
    let is_year_first = a.len() == 4 || (order == DateOrder::Ymd && c.len() < 4);
    let (year, month, day) = match (named_month(a), named_month(b)) {
        (Some(month), _) => (c, month, b),
        (_, Some(month)) => {
            if is_year_first {
                (a, month, c)
            } else {
                (c, month, a)
            }
        }
        _ if first_gap != second_gap || !b"/.-".contains(&first_gap[0]) => return None,
        // A version such as 1.2.10 is no date.
        _ if first_gap == b"." && a.len().max(c.len()) < 4 && a.len().min(b.len()) < 2 => return None,
        _ if is_year_first => (a, figure(b, 2)?, c),
        _ if order == DateOrder::Dmy => (c, figure(b, 2)?, a),
        _ if order == DateOrder::Mdy => (c, figure(a, 2)?, b),
        _ => return None,
    };
    let year = match (year.len(), figure(year, 4)?) {
        (4, year) => year,
        (2, year) if has_short_years => year + if year < PIVOT { 2000 } else { 1900 },
        _ => return None,
    };
    write!(plain, "{year:04}-{month:02}-{:02}", figure(day, 2)?).ok()?;
    if !rest.is_empty() {
        let time = rest
            .strip_prefix(b", ")
            .or(rest.strip_prefix(b" "))
            .or(rest.strip_prefix(b"T"))?
            .trim_ascii_start();
        plain.push(b' ');
        match time
            .split_last_chunk()
            .filter(|(_, half)| matches!(half, [b'a' | b'A' | b'p' | b'P', b'm' | b'M']))
        {
            Some((mut clock, [half, _])) => {
                let hour = figure(part(&mut clock)?, 2).filter(|hour| (1..=12).contains(hour))?;
                write!(plain, "{}", hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 })
                    .ok()?;
                plain.extend_from_slice(clock.trim_ascii_end());
            }
            None => plain.extend_from_slice(time),
        }
    }
    parse::timestamp(plain).map(drop)
}
