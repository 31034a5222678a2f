//! The lake as a YAML file, in which `${NAME}` stands for a variable of the caller's environment.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use reqwest::Method;
use serde_json::Value;

use super::outline::line_of;
use crate::client::Client;
use crate::output::{self, counted, plain, say};
use crate::saving::{Readers, Saving};

#[derive(clap::Args)]
pub struct Apply {
    /// A lake file in YAML or JSON, or - for standard input
    #[arg(long, short, value_name = "FILE")]
    file: PathBuf,
    /// Remove what the file once held and holds no longer
    #[arg(long)]
    prune: bool,
    /// Show the difference and change nothing; fail if there is one
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Export {
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Apply {
    pub async fn run(self, client: &Client) -> Result<()> {
        let name = if self.file == Path::new("-") { Path::new("standard input") } else { &self.file };
        let text = super::read_text(&self.file)?;
        let file = read(&self.file, &text).with_context(|| name.display().to_string())?;
        let request = client.request(Method::POST, &["v1", "apply"]).json(&file);
        let request = request.query(&[("prune", self.prune), ("dry_run", self.dry_run)]);
        // The gateway begins its refusal with the path of what it could not read.
        let located = |cause: anyhow::Error| match cause
            .to_string()
            .strip_prefix('"')
            .and_then(|own| line_of(&text, own.split('"').next()?))
        {
            Some(line) => cause.context(format!("{}, line {line}", name.display())),
            None => cause,
        };
        let answer = client
            .json_of(client.send(request).await.map_err(located).context("nothing was changed")?)
            .await?;
        let changes = answer["changes"].as_array().map_or(&[][..], Vec::as_slice);
        client.print(&answer, || {
            for change in changes {
                let [action, kind, name, fields] =
                    ["action", "kind", "name", "fields"].map(|key| plain(&change[key]));
                say(format!(
                    "{action:6} {kind} {name}{}{fields}",
                    if fields.is_empty() { "" } else { ": " }
                ))?;
            }
            output::warnings(&answer);
            match changes.len() {
                0 => say("The lake is as the file says."),
                _ if self.dry_run => Ok(()),
                count => say(format!("Made {}.", counted(count, "change"))),
            }
        })?;
        if self.dry_run && !changes.is_empty() {
            bail!(
                "the lake differs from the file; without --dry-run, this makes {}",
                counted(changes.len(), "change")
            );
        }
        Ok(())
    }
}

fn read(path: &Path, text: &str) -> Result<Value> {
    // The key `on` and the value `no` are text, and so is `007`. No error quotes a line, which may have a password.
    let options = serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true, with_snippet: false };
    let parsed = serde_saphyr::from_multiple_with_options::<Value>(text, options);
    let mut documents =
        parsed.map_err(|cause| anyhow!("it is not valid YAML: {}", in_plain_words(&cause.to_string())))?;
    documents.retain(|document| !document.is_null());
    if documents.len() > 1 {
        bail!("it has {} documents; take out the --- between them, or apply each as a file", documents.len());
    }
    let mut file = documents.pop().unwrap_or_default();
    refuse_blanks(&mut file)?;
    let members =
        file.as_object_mut().context("it must have lists under keys such as sources: and policies:")?;
    // These only hold anchors, as in Compose files.
    members.retain(|key, _| !key.starts_with("x-"));
    if let Some(stem) = path.file_stem().filter(|_| path != "-") {
        members.entry("name").or_insert_with(|| stem.to_string_lossy().into());
    }
    rewrite(&mut file, &expanded)?;
    Ok(file)
}

fn in_plain_words(cause: &str) -> String {
    match cause.split_once(", set DuplicateKeyPolicy") {
        Some((before, after)) => format!(
            "{before}{}",
            after.split_once(" at line").map_or(String::new(), |(_, place)| format!(" at line{place}"))
        ),
        None if cause.contains("number out of range") => format!("{cause}; put the number in quotes"),
        None => cause.into(),
    }
}

/// A key with no value is what a template leaves, or a password that begins with `!` or `&`. Taken as left out, it
/// would widen a policy or keep an old password.
fn refuse_blanks(file: &mut Value) -> Result<()> {
    for list in ["sources", "policies"] {
        for (at, item) in file.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().enumerate() {
            if let Some(members) = item.as_object_mut() {
                members.retain(|key, value| key != "options" || !value.is_null());
            }
            let members =
                [&*item, &item["on"], &item["options"]].into_iter().filter_map(Value::as_object).flatten();
            let is_blank = |key: &str, value: &Value| {
                value.is_null() || (key == "include" && value.as_array().is_some_and(Vec::is_empty))
            };
            if let Some((key, _)) =
                members.into_iter().find(|(key, value)| !key.contains(':') && is_blank(key, value))
            {
                bail!(
                    "\"{key}\" has no value in {list}[{at}]; give it one, in quotes if it is null or begins with a sign, or leave it out"
                );
            }
        }
    }
    Ok(())
}

fn rewrite(value: &mut Value, change: &impl Fn(&str) -> Result<String>) -> Result<()> {
    match value {
        Value::String(text) => change(text).map(|changed| *text = changed),
        Value::Array(items) => items.iter_mut().try_for_each(|item| rewrite(item, change)),
        Value::Object(members) => members.values_mut().try_for_each(|member| rewrite(member, change)),
        _ => Ok(()),
    }
}

/// Values are put in after the file is parsed, so whatever they hold stays text. Before a brace, `$$` is a dollar.
fn expanded(mut text: &str) -> Result<String> {
    const ESCAPE: &str = "write $${ for the characters themselves";
    let mut done = String::new();
    while let Some((before, after)) = text.split_once('{') {
        let plain = before.trim_end_matches('$');
        let dollars = before.len() - plain.len();
        done.extend([plain, &"$".repeat(dollars / 2)]);
        if dollars % 2 == 0 {
            done.push('{');
            text = after;
            continue;
        }
        let (inside, rest) =
            after.split_once('}').with_context(|| format!("a ${{ is never closed; {ESCAPE}"))?;
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        if name.is_empty()
            || inside.contains("${")
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            bail!("a variable must be like ${{NAME}} or ${{NAME:-default}}; {ESCAPE}");
        }
        let value = std::env::var(name).ok().filter(|value| !value.is_empty()).or(default.map(Into::into));
        // Any other name may be a part of a password.
        let shown = if name == name.to_uppercase() { name } else { "whose name is not in capitals" };
        done += &value.with_context(|| format!("the variable {shown} is empty or not set; {ESCAPE}"))?;
        text = rest;
    }
    Ok(done + text)
}

fn escaped(text: &str) -> String {
    let double = |part: &str| match part.strip_suffix('{') {
        Some(before) => format!("{before}{}{{", &before[before.trim_end_matches('$').len()..]),
        None => part.into(),
    };
    text.split_inclusive('{').map(double).collect()
}

impl Export {
    pub async fn run(self, client: &Client) -> Result<()> {
        let mut file = client.get(&["v1", "export"]).await?;
        rewrite(&mut file, &|text| Ok(escaped(text)))?;
        let mut taken = HashSet::new();
        for source in file.get_mut("sources").and_then(Value::as_array_mut).into_iter().flatten() {
            let name = plain(&source["name"]);
            name_secrets(source, &name, &mut taken);
            source
                .get_mut("options")
                .into_iter()
                .for_each(|options| name_secrets(options, &name, &mut taken));
        }
        let is_json =
            client.json || self.output.as_ref().is_some_and(|own| own.extension() == Some("json".as_ref()));
        let text = if is_json { format!("{file:#}\n") } else { serde_saphyr::to_string(&file)? };
        match &self.output {
            Some(path) => {
                let mut saving = Saving::begin(path, Readers::Anyone)?;
                saving
                    .file
                    .write_all(text.as_bytes())
                    .with_context(|| format!("cannot write {}", path.display()))?;
                saving.finish()
            }
            None => Ok(std::io::stdout().write_all(text.as_bytes())?),
        }
    }
}

/// Unset, such a variable keeps the secret that the gateway has. No two secrets share one.
fn name_secrets(settings: &mut Value, source: &str, taken: &mut HashSet<String>) {
    for (key, value) in settings.as_object_mut().into_iter().flatten().filter(|(_, value)| **value == "") {
        let lead = if source.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
        let plain = format!("{lead}{source}_{key}").to_uppercase().replace('-', "_");
        let mut names = [plain.clone()].into_iter().chain((2..).map(|number| format!("{plain}_{number}")));
        *value =
            format!("${{{}:-}}", names.find(|name| taken.insert(name.clone())).unwrap_or_default()).into();
    }
}
