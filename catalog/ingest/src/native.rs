//! The lake's own format of report.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use crate::report::from_json;
use crate::{Location, Output, Report, RunReport, State, moment};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    job: Option<String>,
    run: Option<String>,
    agent: Option<String>,
    #[serde(default)]
    modifies: bool,
    state: Option<State>,
    time: Option<String>,
    started_at: Option<String>,
    ended_at: Option<String>,
    error: Option<String>,
    #[serde(default)]
    inputs: Vec<String>,
    /// Each is a location, or an object with one.
    #[serde(default)]
    outputs: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenOutput {
    location: String,
    bytes: Option<u64>,
    rows: Option<u64>,
    media_type: Option<String>,
    description: Option<String>,
    owner: Option<String>,
    recorded_from: Option<String>,
    recorded_until: Option<String>,
    signals: BTreeSet<String>,
    tags: BTreeSet<String>,
    keywords: BTreeSet<String>,
    moved_from: Option<String>,
    removed: bool,
}

fn output(value: Value) -> Result<(Location, Output), String> {
    let own: WrittenOutput = match value {
        Value::String(location) => WrittenOutput { location, ..WrittenOutput::default() },
        Value::Object(_) => {
            serde_path_to_error::deserialize(value).map_err(|cause| format!("{:.300}", cause.to_string()))?
        }
        _ => return Err("it must be a location, or an object with one".into()),
    };
    let time = |field, text: Option<String>, end| text.map(|text| moment(field, &text, end)).transpose();
    let output = Output {
        bytes: own.bytes,
        rows: own.rows,
        media_type: own.media_type,
        description: own.description.filter(|text| !text.is_empty()),
        owner: own.owner.filter(|name| !name.is_empty()),
        recorded_from: time("recorded_from", own.recorded_from, false)?,
        recorded_until: time("recorded_until", own.recorded_until, true)?,
        signals: own.signals,
        tags: own.tags,
        keywords: own.keywords,
        moved_from: own.moved_from.as_deref().map(Location::parse).transpose()?,
        removed: own.removed,
    };
    Ok((Location::parse(&own.location)?, output))
}

pub fn parse(json: &[u8]) -> Result<Report, String> {
    let own: Written = from_json(json)?;
    let time = |field, text: Option<String>| text.map(|text| moment(field, &text, false)).transpose();
    let (started_at, ended_at) = (time("started_at", own.started_at)?, time("ended_at", own.ended_at)?);
    let at = time("time", own.time)?.or(ended_at).or(started_at);
    let at = at.ok_or("a report needs a \"time\", by which a replay is told from news")?;
    let state = own.state.unwrap_or(if own.error.is_some() { State::Failed } else { State::Succeeded });
    let run = match (own.job, own.run) {
        (Some(job), Some(key)) => Some(RunReport {
            job,
            key,
            agent: own.agent,
            modifies: own.modifies,
            state,
            started_at,
            ended_at,
            error: own.error,
        }),
        (None, None) if own.inputs.is_empty() && !own.outputs.is_empty() && own.state.is_none() => None,
        _ => return Err("a report needs a \"job\" and a \"run\", unless it only has outputs".into()),
    };
    let outputs = own.outputs.into_iter().enumerate();
    let outputs = outputs
        .map(|(at, value)| output(value).map_err(|why| format!("\"outputs[{at}]\" is not valid: {why}")));
    Ok(Report {
        at,
        run,
        inputs: own.inputs.iter().map(|input| Location::parse(input)).collect::<Result<_, _>>()?,
        outputs: outputs.collect::<Result<_, _>>()?,
        ..Report::default()
    })
}
