//! What a name may be.

use crate::{Error, Result};

/// Names that SQL gives other meanings.
const RESERVED: [&str; 4] = ["information_schema", "pg_catalog", "system", "views"];

/// For stores, sources, policies, tags, views, templates and vocabularies.
pub fn check_identifier(what: &str, name: &str) -> Result<()> {
    let well_formed = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.len() <= 63
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-');
    well_formed.then_some(()).ok_or_else(|| {
        Error::Invalid(format!(
            "a {what}'s name must be 1 to 63 letters, digits, _ and -, and begin with a letter or a digit"
        ))
    })
}

pub fn check_source(name: &str) -> Result<()> {
    check_identifier("source", name)?;
    match RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name)) {
        true => Err(Error::Invalid(format!("the name \"{name}\" is reserved; give the source another"))),
        false => Ok(()),
    }
}

/// For users and groups, whose names may come from a company's directory.
pub fn check_label(what: &str, name: &str) -> Result<()> {
    let well_formed = (1..=128).contains(&name.chars().count())
        && name.trim() == name
        && !name.chars().all(|c| c == '.')
        && !name.chars().any(|c| c.is_control() || c == '/' || c == '*');
    well_formed.then_some(()).ok_or_else(|| {
        Error::Invalid(format!(
            "a {what}'s name must be 1 to 128 characters, without / or * and with no space at either end"
        ))
    })
}

/// A list for a message, which is cut short if it is long.
pub fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 50;
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    names[..names.len().min(SHOWN)].join(", ") + &more
}

/// In lower case, and without parameters such as a charset.
pub fn check_media_type(written: &str) -> Result<String> {
    let own = written.split(';').next().unwrap_or_default().trim().to_lowercase();
    let is_word = |part: &str| {
        (1..=127).contains(&part.len())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
    };
    match own.split_once('/').is_some_and(|(family, name)| is_word(family) && is_word(name)) {
        true => Ok(own),
        false => Err(Error::Invalid(format!("\"{written:.100}\" is no media type such as video/mp4"))),
    }
}
