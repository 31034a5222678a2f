//! Finding things in one page. A place is keys and positions with dots between, such as `data.items` or `data.-1.id`.

use serde_json::value::RawValue;
use vlake_connector::{Error, Result};
use vlake_files::objects::{Object, text_of};

pub struct Page<'a> {
    document: &'a str,
    /// Its members, if it is an object.
    top: Object<'a>,
    pub records: Vec<Object<'a>>,
    /// The records as they are written.
    pub written: &'a str,
    pub bytes: usize,
}

fn object(text: &str) -> Object<'_> {
    if text.starts_with('{') { serde_json::from_str(text).unwrap_or_default() } else { Object::default() }
}

/// A key may itself have dots, as `@odata.nextLink` does.
fn in_object<'a>(object: &Object<'a>, place: &str) -> Option<&'a str> {
    object.members().find_map(|(key, value)| match place.strip_prefix(key)? {
        "" => Some(value),
        rest => at(value, rest.strip_prefix('.')?),
    })
}

fn at<'a>(value: &'a str, place: &str) -> Option<&'a str> {
    if !value.starts_with('[') {
        return in_object(&object(value), place);
    }
    let (position, rest) = place.split_once('.').map_or((place, None), |(own, rest)| (own, Some(rest)));
    let (position, items) =
        (position.parse::<isize>().ok()?, serde_json::from_str::<Vec<&RawValue>>(value).ok()?);
    let item = items.get(if position < 0 {
        items.len().checked_add_signed(position)?
    } else {
        position as usize
    })?;
    rest.map_or(Some(item.get()), |rest| at(item.get(), rest))
}

/// The members that are arrays of objects, or else those that are empty arrays.
fn only_array<'a>(top: &Object<'a>) -> Result<&'a str> {
    let starting = |mark: char| {
        let begins =
            |value: &str| value.strip_prefix('[').is_some_and(|own| own.trim_start().starts_with(mark));
        Vec::from_iter(top.members().filter(|(_, value)| begins(value)))
    };
    let is_usual = |key: &str| ["data", "items", "results", "records", "rows", "value"].contains(&key);
    match (&starting('{')[..], &starting(']')[..]) {
        // Beside an empty one, an array of objects may be a list of errors or links.
        ([(key, value)], empty) if is_usual(key) || !empty.iter().any(|(own, _)| is_usual(own)) => Ok(value),
        ([], [(_, value), ..]) => Ok(value),
        _ => Err(Error::config("the answer has no one array of records; give its place as records")
            .quoting(outline(top))),
    }
}

/// It has no value, since a link among them may repeat the request's secrets.
fn outline(top: &Object<'_>) -> String {
    let keys = Vec::from_iter(top.members().take(20).map(|(key, _)| key)).join(", ");
    format!("it has {}", if keys.is_empty() { "no keys" } else { &keys })
}

impl<'a> Page<'a> {
    pub fn parse(body: &'a [u8], records: Option<&str>) -> Result<Self> {
        let not_json = |cause: &dyn std::fmt::Display| {
            Error::failed("the answer is not JSON in UTF-8, or is cut short").quoting(cause)
        };
        let document = std::str::from_utf8(body).map_err(|cause| not_json(&cause))?;
        let document = document.trim_start_matches('\u{feff}').trim();
        let is_array = document.starts_with('[');
        let top = match is_array {
            true => Object::default(),
            false => serde_json::from_str(document).map_err(|cause| not_json(&cause))?,
        };
        let mut page = Self { document, top, records: Vec::new(), written: document, bytes: body.len() };
        page.written = match records {
            Some(place) => page.value(place).ok_or_else(|| {
                Error::failed(format!("the answer has no records at {place}")).quoting(outline(&page.top))
            })?,
            None if is_array => document,
            None => only_array(&page.top)?,
        };
        page.records = serde_json::from_str(page.written).map_err(|cause| match cause.is_data() {
            true => Error::failed("the records are not an array of objects; check the option records"),
            false => not_json(&cause),
        })?;
        Ok(page)
    }

    /// The key of the records, if they are a member of the page.
    pub fn key_of_records(&self) -> Option<String> {
        self.top.members().find(|(_, value)| std::ptr::eq(*value, self.written)).map(|(key, _)| key.into())
    }

    /// As it is written.
    pub fn value(&self, place: &str) -> Option<&'a str> {
        if self.document.starts_with('[') { at(self.document, place) } else { in_object(&self.top, place) }
    }

    /// `None` also for null and for empty text.
    pub fn text(&self, place: &str) -> Result<Option<String>> {
        let text = self.value(place).map(text_of).transpose()?.flatten();
        Ok(text.filter(|own| !own.is_empty()).map(Into::into))
    }

    /// Each member down to the third level that is neither an object nor an array, with its place.
    pub fn leaves(&self) -> Vec<(String, &'a str)> {
        let mut leaves = Vec::new();
        for (key, value) in self.top.members() {
            leaves.push((key.to_owned(), value));
            for (inner, own) in object(value).members() {
                leaves.push((format!("{key}.{inner}"), own));
                leaves
                    .extend(object(own).members().map(|(last, own)| (format!("{key}.{inner}.{last}"), own)));
            }
        }
        leaves.retain(|(_, value)| !value.starts_with(['{', '[']));
        leaves
    }
}
