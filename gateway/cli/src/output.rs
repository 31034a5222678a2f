//! Printing for people. Text from a source is never let loose on the terminal as control codes.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use comfy_table::{CellAlignment, Table};
use reqwest::Response;
use serde_json::Value;

use crate::client::Client;
use crate::saving::{Readers, Saving};

/// Bars between the columns and a rule under the headings, in the table library's notation.
const BORDERS: &str = "     -+ |          ";

pub fn harmless(text: &str) -> String {
    text.chars()
        .flat_map(|c| if c.is_control() && c != '\n' { c.escape_default().collect() } else { vec![c] })
        .collect()
}

pub fn say(text: impl AsRef<str>) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", harmless(text.as_ref()))?)
}

/// Writes to standard error, if anyone is still reading it.
pub fn mention(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", text.as_ref());
}

pub fn complain(error: &anyhow::Error) {
    mention(format!("error: {}", harmless(&format!("{error:#}"))));
}

pub fn warnings(answer: &Value) {
    answer["warnings"]
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|warning| mention(format!("warning: {}", harmless(&plain(warning)))));
}

/// A value without JSON's punctuation.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let between = if items.iter().any(Value::is_object) { "; " } else { ", " };
            items.iter().map(plain).collect::<Vec<_>>().join(between)
        }
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| format!("{key}={}", plain(value)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.to_string(),
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Each heading says whether its column is aligned to the right.
pub fn table(headings: &[(&str, bool)], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let mut table = Table::new();
    table.load_preset(BORDERS).set_header(headings.iter().map(|(heading, _)| harmless(heading)));
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| harmless(cell)).collect::<Vec<_>>()));
    for (column, _) in table.column_iter_mut().zip(headings).filter(|(_, (_, right))| *right) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    say(table.trim_fmt())
}

/// Some members of each item, as a table.
pub fn items(items: &[Value], members: &[&str]) -> Result<()> {
    let headings: Vec<_> =
        members.iter().map(|member| (*member, items.iter().any(|item| item[member].is_number()))).collect();
    table(&headings, items.iter().map(|item| members.iter().map(|member| plain(&item[member])).collect()))
}

/// An object's members one a line, but for those that are empty or `left_out`.
pub fn record(answer: &Value, left_out: &[&str]) -> Result<()> {
    let members = answer.as_object().into_iter().flatten().map(|(key, value)| (key, plain(value)));
    let shown = members
        .filter(|(key, text)| !text.is_empty() && *key != "warnings" && !left_out.contains(&key.as_str()));
    shown.into_iter().try_for_each(|(key, text)| say(format!("{:15} {text}", format!("{key}:"))))?;
    warnings(answer);
    Ok(())
}

impl Client {
    /// Prints the answer itself with `--json`, and otherwise lets `for_people` print.
    pub fn print(&self, answer: &Value, for_people: impl FnOnce() -> Result<()>) -> Result<()> {
        match (self.json, answer) {
            (true, Value::Null) => Ok(()),
            (true, _) => Ok(writeln!(io::stdout(), "{answer:#}")?),
            (false, _) => for_people(),
        }
    }

    pub fn print_list(&self, list: &[Value], members: &[&str]) -> Result<()> {
        self.print(&serde_json::json!({"items": list, "next": null}), || items(list, members))
    }

    pub async fn show(&self, path: &[&str]) -> Result<()> {
        let answer = self.get(path).await?;
        self.print(&answer, || record(&answer, &[]))
    }

    pub async fn remove(&self, path: &[&str], done: String) -> Result<()> {
        self.print(&self.call(reqwest::Method::DELETE, path, None).await?, || say(done))
    }

    /// Saves a body to standard output, or to a file that appears only once it is whole.
    pub async fn save(&self, response: Response, file: Option<&Path>) -> Result<()> {
        let Some(path) = file else {
            // A terminal, or a pager on it, has the rows themselves to show.
            let is_file = std::fs::metadata("/dev/stdout").is_ok_and(|own| own.is_file());
            return self.download(response, &mut BufWriter::new(io::stdout()), is_file).await;
        };
        let mut saving = Saving::begin(path, Readers::Owner)?;
        let shows_progress = saving.is_draft();
        self.download(response, &mut saving.file, shows_progress).await?;
        saving.finish()
    }
}
