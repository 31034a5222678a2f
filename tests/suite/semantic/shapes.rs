//! The shapes, and the engine that runs them on every write.

use std::collections::BTreeSet;

use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::model::vocab::{rdf, xsd};
use oxigraph::model::{Literal, NamedNode, Term, Triple};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::json;
use vlake_ontology::{IMPORT_SHAPES, SHAPES, dcat, dct};
use vlake_shapes::{Report, Shapes, Validator};
use vlake_tests::{assert_has, seeded, shared};

use super::export::furnished;
use super::{ANIMALS, day, found, import, lake, pyshacl, update, url, violations};

fn turtle(triples: &[Triple]) -> String {
    triples.iter().map(|triple| format!("{triple} .\n")).collect()
}

#[test]
fn the_engine_finds_what_pyshacl_finds_in_a_damaged_catalog() {
    let export = furnished(&[]).text("/v1/catalog", "application/n-quads");
    let mut whole: Vec<Triple> = RdfParser::from_format(RdfFormat::NQuads)
        .for_slice(&export)
        .map(|quad| quad.unwrap().into())
        .collect();
    whole.retain(|triple| {
        !triple.subject.to_string().starts_with("<urn:vlake:dcpac:")
            || triple.predicate.as_str().ends_with("inScheme")
    });
    whole.sort_by_cached_key(|triple| (triple.predicate.to_string(), triple.object.is_literal()));
    let values: [Term; 8] = [
        Literal::from("").into(),
        Literal::from("Not An Identifier").into(),
        Literal::from(-1).into(),
        Literal::new_language_tagged_literal_unchecked("word", "en").into(),
        Literal::new_typed_literal("1990-01-01T00:00:00Z", xsd::DATE_TIME).into(),
        Literal::new_typed_literal("2990-01-01T00:00:00Z", xsd::DATE_TIME).into(),
        NamedNode::new_unchecked("urn:other").into(),
        NamedNode::new_unchecked("http://example.org/animals/whale").into(),
    ];
    let (shapes, mut runner, mut components) = (Shapes::compile(SHAPES).unwrap(), seeded(1), BTreeSet::new());
    let damage = proptest::collection::vec((0..whole.len(), 0..3, 0..values.len()), 200);
    for _ in 0..3 {
        let mut triples = whole.clone();
        for (at, how, value) in damage.new_tree(&mut runner).unwrap().current() {
            let other = Triple { object: values[value].clone(), ..triples[at].clone() };
            // pySHACL puts a number and a time in order, where SHACL says that they cannot be compared.
            let is_time =
                matches!(&triples[at].object, Term::Literal(own) if own.datatype() == xsd::DATE_TIME);
            let is_number = matches!(&other.object, Term::Literal(own) if own.datatype() == xsd::INTEGER);
            match how {
                _ if other.predicate == rdf::TYPE || (is_time && is_number) => {}
                0 => triples[at].predicate = NamedNode::new_unchecked("urn:dropped"),
                1 => triples[at] = other,
                _ => triples.push(other),
            }
        }
        // The memory of what conforms rests on all else being whole, so each node is asked about afresh.
        let mut report = Vec::new();
        for subject in triples.iter().map(|triple| &triple.subject).collect::<std::collections::HashSet<_>>()
        {
            let own: Vec<_> = triples.iter().filter(|triple| triple.subject == *subject).cloned().collect();
            report.extend(Validator::new(&shapes).validate(&own, || triples.clone()));
        }
        components.extend(report.iter().map(|violation| violation.component));
        assert_eq!(violations(&Report(report).turtle()), pyshacl(SHAPES, &turtle(&triples)));
    }
    assert!(
        ["MinCount", "MaxCount", "Pattern", "Datatype", "NodeKind", "In", "SPARQL"]
            .iter()
            .all(|own| components.contains(own)),
        "{components:?}"
    );
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn the_shapes_are_well_formed_shacl() {
    let of_shapes = std::fs::read_to_string(shared("ontologies/shacl-shacl.ttl")).unwrap();
    for shapes in [SHAPES, IMPORT_SHAPES] {
        assert_eq!(pyshacl(&of_shapes, shapes), BTreeSet::new());
    }
}

#[test]
fn shapes_that_the_engine_cannot_run_are_refused() {
    let shapes = "@prefix sh: <http://www.w3.org/ns/shacl#> . <urn:s> a sh:NodeShape ; sh:property [ sh:path <urn:p> ; sh:class <urn:c> ] .";
    assert_has(&Shapes::compile(shapes).err().unwrap(), &["sh:class", "not supported"]);
}

#[test]
fn a_violation_refuses_the_whole_write_by_any_route() {
    let gateway = lake(&[]);
    gateway.sqlite_source("db", "CREATE TABLE t (n INT); CREATE TABLE u (n INT)");
    import(&gateway, "name=animals", ANIMALS).unwrap();
    let id = gateway.get("/v1/datasets/db.t")["id"].as_str().unwrap().to_owned();
    let before = gateway.text("/v1/catalog", "application/n-quads");

    let (whale, not_enabled) = ("animals:whale", ["db.main.t", "enabled for", "animals/whale"]);
    let ways = [
        gateway.refused("PATCH /v1/datasets/db.t", json!({"description": "x", "tags": [whale]})),
        gateway.refused("PATCH /v1/datasets/db.t", json!({"column_tags": {"n": [whale]}})),
        gateway.refused("POST /v1/datasets/batch", json!({"datasets": ["db.t"], "add": {"tags": [whale], "keywords": ["k"]}})),
        gateway.refused("POST /v1/apply", json!({"tags": [{"name": "new"}], "datasets": [{"name": "db.t", "tags": [whale]}]})),
        gateway.refused("POST /v1/events", json!({"time": day(1), "outputs": [url(&gateway, "a.bin"), {"location": "db.t", "tags": [whale]}]})),
        update(&gateway, &format!("INSERT DATA {{ <urn:uuid:{id}> dcat:theme animals:whale ; dcat:keyword 'k' }}")).unwrap_err(),
    ];
    for problem in &ways {
        problem.is("shape_violation", &not_enabled);
    }

    let backwards =
        json!({"location": url(&gateway, "a.bin"), "recorded_from": day(2), "recorded_until": day(1)});
    gateway
        .refused("POST /v1/events", json!({"time": day(3), "outputs": [backwards]}))
        .is("shape_violation", &["f.public.a.bin", "dcat:startDate must not be after dcat:endDate"]);
    let renamed = format!(
        "DELETE WHERE {{ <urn:uuid:{id}> dct:identifier ?old }} ; INSERT DATA {{ <urn:uuid:{id}> dct:identifier 'No' }}"
    );
    let answer = gateway.request("POST /sparql").form(&[("update", &renamed)]).send().unwrap();
    assert_eq!(answer.status(), 422);
    let problem: serde_json::Value = answer.json().unwrap();
    assert_has(
        problem["detail"].as_str().unwrap(),
        &[r"dct:identifier must match ^[a-z0-9][a-z0-9_\-]{2,59}$", "\"No\""],
    );
    let pattern = format!(
        "urn:uuid:{id} {} http://www.w3.org/ns/shacl#PatternConstraintComponent",
        dct::IDENTIFIER.as_str()
    );
    assert_eq!(violations(problem["report"].as_str().unwrap()), [pattern].into());
    let untagged = format!("DELETE WHERE {{ <urn:uuid:{id}> {} ?tag }}", dcat::THEME);
    update(&gateway, &untagged).unwrap_err().is("shape_violation", &["dcat:theme needs a value"]);
    assert_eq!(gateway.text("/v1/catalog", "application/n-quads"), before);

    // A tag that is in use keeps its vocabulary enabled, also where its source moves.
    gateway.call("PATCH /v1/stores/default", json!({"vocabularies": ["animals"]}));
    gateway.call("POST /v1/stores", json!({"name": "bare"}));
    gateway.curate("db.t", json!({"column_tags": {"n": [whale]}}));
    gateway
        .refused("PATCH /v1/stores/default", json!({"vocabularies": []}))
        .is("shape_violation", &not_enabled);
    gateway.refused("PATCH /v1/sources/db", json!({"store": "bare"})).is("shape_violation", &not_enabled);
    assert_eq!(found(&gateway, "store=default&tag=animals:mammal"), ["db.main.t"]);
}
