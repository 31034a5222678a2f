//! The text of an array of one dimension, such as `{a,"b c",NULL}`.

/// Puts the item that begins at `start` and runs to the end in quotes, if it needs them.
pub fn quote_item(out: &mut Vec<u8>, start: usize) {
    let item = &out[start..];
    let is_special = |byte: &u8| b"{},\"\\\x0b".contains(byte) || byte.is_ascii_whitespace();
    if item.is_empty() || item.eq_ignore_ascii_case(b"null") || item.iter().any(is_special) {
        let item = out.split_off(start);
        out.push(b'"');
        for byte in item {
            out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            out.push(byte);
        }
        out.push(b'"');
    }
}
