//! PostgreSQL's rules for constants in quotes, which SQL and the parameters of its protocol share.

/// The items of an array of one dimension as PostgreSQL writes it, such as `{a,"b c",NULL}`.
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

/// A boolean in any of the spellings that SQL takes in quotes.
pub fn truth(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "on" | "1" => Some(true),
        "f" | "false" | "n" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// A date and a time without the offset that follows them, if one does.
pub fn without_offset(text: &str) -> &str {
    let day = "2000-01-01".len();
    let offset = text.get(day..).and_then(|time| time.find(['+', '-', 'Z']));
    offset.map_or(text, |at| text[..day + at].trim_end())
}
