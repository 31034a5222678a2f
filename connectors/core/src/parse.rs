//! Exact readers for values written as text. Each gives `None` rather than round, wrap or guess.

use std::str::FromStr;

use arrow::array::ArrowNativeTypeOp;
use chrono::NaiveDate;

const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

pub fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    std::str::from_utf8(text).ok()?.parse().ok()
}

/// A float, with NaN's sign cleared so that it sorts last. A number too large to hold is refused.
pub fn float(text: &[u8]) -> Option<f64> {
    match number::<f64>(text)? {
        value if value.is_nan() => Some(f64::NAN),
        value if value.is_infinite() && text.iter().any(u8::is_ascii_digit) => None,
        value => Some(value),
    }
}

pub fn boolean(text: &[u8]) -> Option<bool> {
    let is = |words: [&[u8]; 2]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    (is([b"true", b"1"]) || is([b"false", b"0"])).then(|| is([b"true", b"1"]))
}

/// A decimal as a count of its last place.
pub fn decimal<T: ArrowNativeTypeOp>(text: &[u8], precision: u8, scale: i8) -> Option<T> {
    let (negative, text) = signed(text);
    let (whole, fraction) = split_at(text, b'.');
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let scale = usize::try_from(scale).ok()?;
    let whole = &whole[whole.iter().take_while(|&&digit| digit == b'0').count()..];
    let (fraction, beyond) = fraction.split_at(fraction.len().min(scale));
    if whole.len() + scale > usize::from(precision) || beyond.iter().any(|&digit| digit != b'0') {
        return None;
    }
    let padding = std::iter::repeat_n(&b'0', scale - fraction.len());
    let mut value = T::ZERO;
    for digit in whole.iter().chain(fraction).chain(padding) {
        let digit = digit.is_ascii_digit().then(|| T::usize_as(usize::from(digit - b'0')))?;
        value = value.mul_wrapping(T::usize_as(10)).add_wrapping(digit);
    }
    Some(if negative { value.neg_wrapping() } else { value })
}

/// `YYYY-MM-DD`, as days since 1970.
#[inline]
pub fn date(text: &[u8]) -> Option<i32> {
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text else { return None };
    let year = digits(&[y0, y1, y2, y3])?.cast_signed();
    NaiveDate::from_ymd_opt(year, digits(&[m0, m1])?, digits(&[d0, d1])?).map(|date| date.to_epoch_days())
}

/// A date with an optional time and offset, as microseconds since 1970, and whether it had an offset.
pub fn timestamp(text: &[u8]) -> Option<(i64, bool)> {
    let (day, rest) = text.split_at_checked(10)?;
    let midnight = i64::from(date(day)?) * MICROS_PER_DAY;
    let rest = match rest {
        [] => return Some((midnight, false)),
        [b' ' | b'T', rest @ ..] => rest,
        _ => return None,
    };
    let (time, zone) = rest.split_at(rest.iter().position(|b| b"Z+- ".contains(b)).unwrap_or(rest.len()));
    let time = span(time).filter(|&time| time < MICROS_PER_DAY)?;
    let offset = match zone.trim_ascii_start() {
        [] => return Some((midnight + time, false)),
        b"Z" | b"UTC" => 0,
        [sign @ (b'+' | b'-'), h0, h1, minutes @ ..] => {
            let minutes = match minutes {
                [] => 0,
                [m0, m1] | [b':', m0, m1] => digits(&[*m0, *m1]).filter(|&minutes| minutes < 60)?,
                _ => return None,
            };
            let seconds = i64::from(digits(&[*h0, *h1]).filter(|&hours| hours < 24)? * 3600 + minutes * 60);
            if *sign == b'-' { -seconds } else { seconds }
        }
        _ => return None,
    };
    Some((midnight + time - offset * MICROS_PER_SECOND, true))
}

/// `[-]H:MM[:SS[.ffffff]]` with any number of hours, as microseconds.
pub fn span(text: &[u8]) -> Option<i64> {
    let (negative, text) = signed(text);
    let (hours, rest) = split_at(text, b':');
    let (minutes, seconds) = split_at(rest, b':');
    let minutes = digits(minutes).filter(|&value| value < 60 && minutes.len() == 2)?;
    let micros = match seconds {
        [] => 0,
        [b'0'..=b'5', b'0'..=b'9', ..] => decimal::<i64>(seconds, 8, 6)?,
        _ => return None,
    };
    let span = (i64::from(digits(hours)?) * 3600 + i64::from(minutes) * 60) * MICROS_PER_SECOND + micros;
    Some(if negative { -span } else { span })
}

#[inline]
fn digits(text: &[u8]) -> Option<u32> {
    if text.is_empty() || text.len() > 9 {
        return None;
    }
    text.iter()
        .try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + u32::from(digit - b'0')))
}

fn signed(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

fn split_at(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    text.iter().position(|&b| b == separator).map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

/// Bytes, from a number with or without a unit such as `MB`. Each unit is 1,024 of the one before.
pub fn size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let power =
        ["", "k", "m", "g", "t"].iter().position(|prefix| unit.trim_end_matches(['b', 'i']) == *prefix)?;
    Some((number.trim().parse::<f64>().ok()? * 1024_f64.powi(power as i32)) as u64)
}
