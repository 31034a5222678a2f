//! The text of an array of one dimension, such as `{a,"b c",NULL}`.

/// `None` if it is no such text.
pub fn array_items(text: &str) -> Option<Vec<Option<String>>> {
    let inner = text.trim().strip_prefix('{')?.strip_suffix('}')?.trim();
    let (mut items, mut chars) = (Vec::new(), inner.chars().peekable());
    while chars.peek().is_some() {
        while chars.next_if(|c| c.is_ascii_whitespace()).is_some() {}
        let (mut item, is_quoted) = (String::new(), chars.next_if_eq(&'"').is_some());
        loop {
            match (chars.next_if(|c| is_quoted || *c != ','), is_quoted) {
                (Some('\\'), _) => item.push(chars.next()?),
                (Some('"'), true) | (None, false) => break,
                (Some('{' | '}' | '"'), false) | (None, true) => return None,
                (Some(other), _) => item.push(other),
            }
        }
        while chars.next_if(|c| c.is_ascii_whitespace()).is_some() {}
        let item = if is_quoted { &item } else { item.trim_ascii_end() };
        if chars.next().is_some_and(|c| c != ',' || chars.peek().is_none()) || (item.is_empty() && !is_quoted)
        {
            return None;
        }
        items.push((is_quoted || !item.eq_ignore_ascii_case("null")).then(|| item.to_owned()));
    }
    Some(items)
}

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
