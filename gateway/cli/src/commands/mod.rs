//! The clients of the API, one module for each resource.

pub mod access;
pub mod apply;
pub mod batch;
pub mod catalog;
pub mod datasets;
pub mod events;
pub mod imports;
pub mod job;
pub mod lineage;
pub mod mcp;
pub mod odrl;
pub mod operations;
mod outline;
pub mod outputs;
pub mod policies;
pub mod queries;
pub mod relationships;
pub mod search;
pub mod signals;
pub mod sources;
pub mod sparql;
pub mod sql;
pub mod stores;
pub mod tags;
pub mod tasks;
pub mod templates;
pub mod users;
pub mod views;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

/// For a flag like `--option key=value`. An error would quote the value, which may be a secret, so there is none.
pub fn pairs(flag: &str, texts: &[String]) -> Result<Map<String, Value>> {
    let pair = |text: &String| text.split_once('=').map(|(key, value)| (key.to_owned(), value.into()));
    texts.iter().map(pair).collect::<Option<_>>().with_context(|| format!("write --{flag} key=value"))
}

/// The items of a flag like `--groups a,b`, of which an empty value has none.
fn words<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    texts.into_iter().map(str::trim).filter(|word| !word.is_empty()).collect()
}

fn listed(texts: &Option<Vec<String>>) -> Option<Vec<&str>> {
    texts.as_ref().map(|texts| words(texts.iter().map(String::as_str)))
}

/// An object without the members that are null, so that the API leaves those as they are.
fn given(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

/// A text file, or standard input for `-`, in UTF-8 or as Windows saves UTF-16.
fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = if path == "-" {
        std::io::stdin().read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().map(|pair| unit(*pair)).collect::<Vec<_>>()).ok()
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.into()).ok(),
    };
    match text.filter(|text| !text.contains('\0')) {
        Some(text) => Ok(text),
        None => bail!("{} is not text in UTF-8; save it again in that encoding", path.display()),
    }
}
