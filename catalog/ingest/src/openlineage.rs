//! OpenLineage's run, job and dataset events. Producers add facets freely, so one that is unknown or malformed is
//! passed over.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use crate::report::from_json;
use crate::{Location, Output, Report, RunReport, State, moment};

/// In the place of a run's key, for an event that says what a job reads and writes without running it.
const DECLARED: &str = "declared";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    event_time: String,
    event_type: Option<String>,
    producer: Option<String>,
    run: Option<Run>,
    job: Option<Named>,
    inputs: Option<Vec<Named>>,
    outputs: Option<Vec<Named>>,
    dataset: Option<Named>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    run_id: String,
    #[serde(default)]
    facets: Value,
}

/// A job or a dataset.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Named {
    namespace: String,
    name: String,
    #[serde(default)]
    facets: Value,
    #[serde(default)]
    output_facets: Value,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The names of the fields that have none within them, each with its parents' before it.
fn fields(list: &Value, parent: &str, names: &mut BTreeSet<String>) {
    for field in each(list) {
        let Some(name) = text(&field["name"]).map(|name| format!("{parent}{name}")) else { continue };
        match each(&field["fields"]).next() {
            Some(_) => fields(&field["fields"], &format!("{name}."), names),
            None => drop(names.insert(name)),
        }
    }
}

fn output(dataset: &Named, run: Option<&Run>) -> Result<(Location, Output), String> {
    let (facets, statistics) = (&dataset.facets, &dataset.output_facets["outputStatistics"]);
    let (change, mut signals) = (&facets["lifecycleStateChange"], BTreeSet::new());
    fields(&facets["schema"]["fields"], "", &mut signals);
    let tag = |tag: &Value| match (text(&tag["key"])?, text(&tag["value"])) {
        (key, Some(value)) if value != "true" => Some(format!("{key}={value}")),
        (key, _) => Some(key),
    };
    let nominal = |name| moment(name, run?.facets["nominalTime"][name].as_str()?, false).ok();
    let (from, until) = (nominal("nominalStartTime"), nominal("nominalEndTime"));
    let previous =
        text(&change["previousIdentifier"]["namespace"]).zip(text(&change["previousIdentifier"]["name"]));
    let output = Output {
        bytes: statistics["size"].as_u64(),
        rows: statistics["rowCount"].as_u64(),
        description: text(&facets["documentation"]["description"]),
        owner: each(&facets["ownership"]["owners"])
            .find_map(|owner| text(&owner["name"]))
            .map(|name| name.replace(['/', '*'], "-")),
        recorded_from: from,
        recorded_until: until.filter(|until| from.is_none_or(|from| from <= *until)),
        signals,
        tags: each(&facets["tags"]["tags"]).filter(|own| own["field"].is_null()).filter_map(tag).collect(),
        moved_from: previous
            .map(|(namespace, name)| Location::of_namespace(&namespace, &name))
            .transpose()?,
        removed: change["lifecycleStateChange"] == "DROP",
        ..Output::default()
    };
    Ok((Location::of_namespace(&dataset.namespace, &dataset.name)?, output))
}

pub fn parse(json: &[u8]) -> Result<Report, String> {
    let event: Event = from_json(json)?;
    let state = match event.event_type.as_deref() {
        _ if event.run.is_none() => State::Succeeded,
        None | Some("START" | "RUNNING" | "OTHER") => State::Running,
        Some("COMPLETE") => State::Succeeded,
        Some("FAIL") => State::Failed,
        Some("ABORT") => State::Aborted,
        Some(other) => {
            return Err(format!("\"eventType\" is \"{other:.40}\", which OpenLineage does not have"));
        }
    };
    if event.job.is_none() && (event.dataset.is_none() || event.run.is_some()) {
        return Err("an OpenLineage event needs a \"job\", or else a \"dataset\" and no \"run\"".into());
    }
    let facet = |name: &str, member: &str| text(&event.run.as_ref()?.facets[name][member]);
    let run = event.job.as_ref().map(|job| RunReport {
        job: format!("{}/{}", job.namespace, job.name),
        key: event.run.as_ref().map_or(DECLARED, |run| &run.run_id).into(),
        agent: event.producer.clone().filter(|producer| !producer.is_empty()),
        modifies: false,
        state,
        started_at: None,
        ended_at: None,
        error: facet("errorMessage", "message"),
    });
    let inputs =
        event.inputs.iter().flatten().map(|input| Location::of_namespace(&input.namespace, &input.name));
    let outputs = event
        .outputs
        .iter()
        .flatten()
        .chain(&event.dataset)
        .map(|dataset| output(dataset, event.run.as_ref()));
    Ok(Report {
        at: moment("eventTime", &event.event_time, false)?,
        run,
        inputs: inputs.collect::<Result<_, _>>()?,
        outputs: outputs.collect::<Result<_, _>>()?,
        corrects: false,
        is_foreign: true,
    })
}
