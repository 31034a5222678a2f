//! Numbers with a decimal point or comma, and with marks between their thousands.

/// Beside the other of the point and the comma.
const GROUP_MARKS: [&str; 6] = [" ", "'", "\u{2019}", "\u{a0}", "\u{202f}", "\u{2009}"];

fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Groups must be of three digits, and all have one mark.
pub fn write(text: &[u8], decimal: u8, plain: &mut Vec<u8>) -> Option<()> {
    let mut rest = text;
    if let Some(unsigned) = text.strip_prefix(b"-").or_else(|| text.strip_prefix("\u{2212}".as_bytes())) {
        plain.push(b'-');
        rest = unsigned;
    }
    let (first, mut rest) = rest.split_at(digits(rest));
    plain.extend_from_slice(first);
    if rest.first().is_some_and(|next| *next != decimal)
        && matches!(first, [b'1'..=b'9', ..] if first.len() <= 3)
    {
        let other: &[u8] = if decimal == b'.' { b"," } else { b"." };
        let mark =
            GROUP_MARKS.iter().map(|own| own.as_bytes()).chain([other]).find(|own| rest.starts_with(own));
        while let Some(after) = mark.and_then(|mark| rest.strip_prefix(mark)) {
            let group;
            (group, rest) = after.split_at(digits(after));
            plain.extend_from_slice(Some(group).filter(|own| own.len() == 3)?);
        }
    }
    match rest.strip_prefix(&[decimal]) {
        Some(after) => {
            let fraction;
            (fraction, rest) = after.split_at(digits(after));
            plain.push(b'.');
            plain.extend_from_slice(Some(fraction).filter(|own| !own.is_empty())?);
        }
        None if first.is_empty() => return None,
        None => {}
    }
    matches!(rest, [] | [b'e' | b'E', _, ..]).then(|| plain.extend_from_slice(rest))
}
