//! The semantic catalog: shapes, vocabularies, reports, search, SPARQL and provenance.

mod batches;
mod durability;
mod export;
mod harvests;
mod jobs;
mod kafka;
mod manifests;
mod matcher;
mod provenance;
mod reports;
mod search;
mod shapes;
mod sparql;
mod templates;
mod updates;
mod vocabularies;

use std::collections::BTreeSet;
use std::process::Command;

use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::sparql::{QueryResults, SparqlEvaluator};
use oxigraph::store::Store;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use vlake_ontology::PREFIXES;
use vlake_tests::{Client, Gateway, Problem, setting, shared};

const ANIMALS: &str = r#"
    @prefix : <http://example.org/animals/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
    :scheme a skos:ConceptScheme ; skos:prefLabel "Animals"@en .
    :animal a skos:Concept ; skos:prefLabel "animal"@en, "Tier"@de ; skos:narrower :bird .
    :mammal a skos:Concept ; skos:prefLabel "mammal"@en ; skos:broader :animal .
    :flier a skos:Concept ; skos:prefLabel "flier"@en .
    :bird skos:prefLabel "bird"@en ; skos:broader :flier .
    :bat a skos:Concept ; skos:prefLabel "bat"@en ; skos:broader :mammal, :flier .
    :whale a skos:Concept ; skos:prefLabel "whale"@en ; skos:altLabel "cetacean"@en ; skos:broader :mammal .
    :protected a skos:Collection ; skos:prefLabel "protected"@en ; skos:member :whale, :bat .
"#;

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn send(client: &Client, path: &str, media_type: &str, body: impl Into<Vec<u8>>) -> Result<Value, Problem> {
    Client::outcome(
        client
            .request(&format!("POST {path}"))
            .header("content-type", media_type)
            .body(body.into())
            .send()
            .unwrap(),
    )
}

fn import(client: &Client, options: &str, document: &str) -> Result<Value, Problem> {
    send(client, &format!("/v1/import?{options}"), "text/plain", document)
}

fn vsso() -> String {
    ["vsso-core", "vss_rel_2.2"]
        .map(|name| std::fs::read_to_string(shared(&format!("vsso/{name}.ttl"))).unwrap())
        .join("\n")
}

/// A gateway with an empty folder as the source `f`.
fn lake(flags: &[&str]) -> Gateway {
    let gateway = Gateway::with(flags);
    gateway.file_source(json!({}));
    gateway
}

fn url(gateway: &Gateway, path: &str) -> String {
    format!("file://{}", gateway.file(path).display())
}

/// A time on a day of January 2024.
fn day(day: u32) -> String {
    format!("2024-01-{day:02}T12:00:00Z")
}

/// Reports a run that succeeded on a day, and was named for it.
#[track_caller]
fn ran(client: &Client, job: &str, on: u32, inputs: Value, outputs: Value) {
    let report =
        json!({"job": job, "run": format!("r{on}"), "time": day(on), "inputs": inputs, "outputs": outputs});
    client.call("POST /v1/events", report);
}

/// The names of the datasets that a search finds, in its order.
#[track_caller]
fn found(client: &Client, parameters: &str) -> Vec<String> {
    serde_json::from_value(client.each(&format!("/v1/datasets?{}", parameters.replace(' ', "+")), "name"))
        .unwrap()
}

fn allow(client: &Client, group: &str, actions: &[&str], on: Value) {
    let name = format!("{group}-{}", uuid::Uuid::new_v4().simple());
    client.policy(&name, json!({"effect": "allow", "to": [group], "actions": actions, "on": on}));
}

fn query(client: &Client, text: &str) -> Result<Value, Problem> {
    send(client, "/sparql", "application/sparql-query", text)
}

#[track_caller]
fn select(client: &Client, text: &str) -> Vec<String> {
    let answer = query(client, text).unwrap();
    let names = answer["head"]["vars"].as_array().unwrap();
    let cell =
        |row: &Value, name: &Value| row[name.as_str().unwrap()]["value"].as_str().unwrap_or("-").to_owned();
    let rows = answer["results"]["bindings"].as_array().unwrap().iter();
    let mut rows: Vec<_> =
        rows.map(|row| Vec::from_iter(names.iter().map(|name| cell(row, name))).join(" ")).collect();
    rows.sort();
    rows
}

fn update(client: &Client, text: &str) -> Result<Value, Problem> {
    send(client, "/sparql", "application/sparql-update", text)
}

/// What a plain Oxigraph answers on some Turtle, as [`select`] gives it.
fn select_in(turtle: &str, text: &str) -> Vec<String> {
    let store = Store::new().unwrap();
    store.load_from_slice(RdfParser::from_format(RdfFormat::Turtle), turtle).unwrap();
    let evaluator = PREFIXES
        .iter()
        .fold(SparqlEvaluator::new(), |own, (prefix, iri)| own.with_prefix(*prefix, *iri).unwrap());
    let QueryResults::Solutions(rows) =
        evaluator.parse_query(text).unwrap().on_store(&store).execute().unwrap()
    else {
        panic!("{text} is no SELECT")
    };
    let cell = |term: &Option<oxigraph::model::Term>| match term {
        Some(oxigraph::model::Term::Literal(own)) => own.value().to_owned(),
        other => other.as_ref().map_or("-".into(), |own| own.to_string().trim_matches(['<', '>']).to_owned()),
    };
    let mut rows: Vec<_> =
        rows.map(|row| Vec::from_iter(row.unwrap().values().iter().map(cell)).join(" ")).collect();
    rows.sort();
    rows
}

/// pySHACL's violations, each as its focus node, its path and its component.
fn pyshacl(shapes: &str, data: &str) -> BTreeSet<String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("shapes.ttl", shapes), ("data.ttl", data)] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let mut command = Command::new(setting("VLAKE_PYSHACL"));
    let output =
        command.current_dir(&folder).args(["-s", "shapes.ttl", "-f", "turtle", "data.ttl"]).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains(":conforms"), "{report}{}", String::from_utf8_lossy(&output.stderr));
    violations(&report)
}

fn violations(report: &str) -> BTreeSet<String> {
    let text = "PREFIX sh: <http://www.w3.org/ns/shacl#> SELECT ?focus ?path ?component {
        ?result sh:resultSeverity sh:Violation ; sh:focusNode ?focus ; sh:sourceConstraintComponent ?component
        OPTIONAL { ?result sh:resultPath ?path } }";
    BTreeSet::from_iter(select_in(report, text))
}
