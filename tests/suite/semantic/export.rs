//! The export against the standards, and other catalogs coming in.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use vlake_ontology::{DCPAC, SHAPES};
use vlake_tests::{Gateway, assert_has, assert_lacks, shared};

use super::{ANIMALS, allow, day, escaped, found, import, lake, pyshacl, ran, select, select_in, send, url};

const PORTAL: &str = r#"
    @prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix dct: <http://purl.org/dc/terms/> .
    @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix foaf: <http://xmlns.com/foaf/0.1/> .
    <https://portal.example/> a dcat:Catalog ; dct:title "A portal" ; dcat:dataset <https://portal.example/whales> .
    <https://portal.example/whales> a dcat:Dataset ; dct:identifier "https://doi.example/10.1/WHALES" ;
      dct:title "Walsichtungen"@de, "Whale sightings"@en ; dct:description "Seen from ferries"@en ;
      dcat:keyword "sea"@en ; dcat:theme <http://example.org/animals/whale>, <http://themes.example/ENVI> ;
      dct:publisher [ a foaf:Agent ; foaf:name "Coast Office" ] ; dct:license <https://licences.example/open> ;
      dct:temporal [ a dct:PeriodOfTime ; dcat:startDate "2019"^^xsd:gYear ; dcat:endDate "2020-02-29"^^xsd:date ] ;
      dcat:distribution [ a dcat:Distribution ; dcat:downloadURL <https://portal.example/whales.csv> ; dcat:byteSize "5120"^^xsd:decimal ;
        dcat:mediaType <http://www.iana.org/assignments/media-types/text/csv> ],
        [ a dcat:Distribution ; dcat:accessURL <https://portal.example/whales.html> ] .
    [] a dcat:Dataset ; dct:title "Tides" .
"#;

/// With something of every kind that the catalog holds, and a user `reader` who may see a part.
pub fn furnished(flags: &[&str]) -> Gateway {
    let gateway = lake(flags);
    let database = gateway.sqlite_source(
        "db",
        "CREATE TABLE keeper (id INT PRIMARY KEY, name TEXT, pay INT); CREATE TABLE pen (id INT PRIMARY KEY, keeper INT REFERENCES keeper);
         CREATE TABLE gone (n INT); CREATE TABLE vault (code TEXT)",
    );
    import(&gateway, "name=animals&store=default", ANIMALS).unwrap();
    import(&gateway, "name=portal", PORTAL).unwrap();
    gateway.tag("personal", json!({"aliases": ["private"]}));
    gateway.curate("db.keeper", json!({"owner": "zoë", "keywords": ["staff"], "security_class": "inner", "column_tags": {"name": ["personal"]}}));
    gateway.curate("db.pen", json!({"description": "Pens", "tags": ["animals:protected", "animals:bat"]}));
    let recording = json!({
        "location": url(&gateway, "dives/one.wav"), "bytes": 12, "media_type": "audio/wav", "signals": ["whale", "depth"],
        "recorded_from": day(1), "recorded_until": day(2), "tags": ["animals:whale"],
    });
    ran(&gateway, "record", 3, json!(["kafka://broker:9092/sonar", "db.vault"]), json!([recording]));
    gateway.call("POST /v1/events", json!({"job": "sum", "run": "1", "agent": "cron", "time": day(4), "error": "full", "outputs": ["db.vault"]}));
    database.execute_batch("DROP TABLE gone; ALTER TABLE pen ADD area INT").unwrap();
    gateway.harvest("db");
    gateway.view("names", "SELECT name FROM db.keeper");
    gateway.call("PUT /v1/templates/codes", json!({"sql": "SELECT * FROM db.vault WHERE code = $code", "parameters": [{"name": "code", "type": "text"}]}));
    allow(&gateway, "reader", &["read"], json!({"store": "default"}));
    gateway.policy("no-vault", json!({"effect": "deny", "to": ["reader"], "on": {"dataset": "db.vault"}}));
    gateway.policy("no-pay", json!({"effect": "deny", "to": ["reader"], "on": {"dataset": "db.keeper"}, "columns": ["pay"], "valid_from": "2020-01-01"}));
    gateway
        .policy("masked", json!({"effect": "mask", "to": ["*"], "on": {"tag": "personal"}, "mask": "hash"}));
    gateway
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn the_export_meets_the_shapes_and_dcat_ap_in_standard_terms() {
    let gateway = furnished(&["--publisher", "The Zoo"]);
    let read = |path: &str| std::fs::read_to_string(shared(path)).unwrap();
    let profile = ["dcat-ap/shacl/dcat-ap-SHACL.ttl", "dcat-ap/shacl/ranges.ttl"].map(read).join("\n");
    // The published shapes name a few that they do not have, which pySHACL refuses.
    let dangling = "SELECT ?shape { [] <http://www.w3.org/ns/shacl#property> ?shape FILTER NOT EXISTS { ?shape ?p ?o } }";
    let harmless =
        |shape: String| format!("\n<{shape}> <http://www.w3.org/ns/shacl#path> <urn:example:nothing> .");
    let profile =
        profile.clone() + &String::from_iter(select_in(&profile, dangling).into_iter().map(harmless));
    let subjects = |turtle: &str| {
        let parser = oxigraph::io::RdfParser::from_format(oxigraph::io::RdfFormat::Turtle)
            .with_base_iri("urn:base:")
            .unwrap()
            .lenient();
        Vec::from_iter(
            parser
                .for_slice(turtle)
                .map(|quad| quad.unwrap().subject.to_string().trim_matches(['<', '>']).to_owned()),
        )
    };
    let standards = ["csvw", "dcat3", "dcterms", "foaf", "odrl22", "prov-o", "skos"]
        .map(|name| subjects(&read(&format!("ontologies/{name}.ttl"))));
    let own = subjects(DCPAC).into_iter().filter(|iri| iri.starts_with("urn:vlake:"));
    let defined: BTreeSet<_> = standards.concat().into_iter().chain(own).collect();

    for client in [&*gateway, &gateway.user("reader")] {
        let export = client.text("/v1/catalog", "text/turtle");
        assert!(select_in(&export, "SELECT ?d { ?d a dcat:Dataset }").len() >= 6);
        assert_eq!(pyshacl(SHAPES, &export), BTreeSet::new());
        assert_eq!(pyshacl(&profile, &export), BTreeSet::new());
        let mut terms = select_in(&export, "SELECT DISTINCT ?term { { [] ?term [] } UNION { [] a ?term } }");
        terms.retain(|iri| {
            !defined.contains(iri)
                && !["rdf-schema#", "rdf-syntax-ns#", "owl#"].iter().any(|basic| iri.contains(basic))
        });
        assert_eq!(terms, [""; 0]);
    }
    let plain = furnished(&[]).text("/v1/catalog", "text/turtle");
    assert_eq!(pyshacl(SHAPES, &plain), BTreeSet::new());
    assert!(pyshacl(&profile, &plain).iter().any(|violation| violation.contains("publisher")));
}

#[test]
fn another_catalog_becomes_a_source_of_external_datasets() {
    let mut gateway = furnished(&[]);
    let path = format!("/v1/datasets/{}", escaped("portal.Whale sightings"));
    let whales = gateway.get(&path);
    let said = [
        "type",
        "tags",
        "keywords",
        "description",
        "owner",
        "media_type",
        "bytes",
        "location",
        "recorded_from",
        "recorded_until",
    ];
    assert_eq!(
        Value::from_iter(said.map(|member| whales[member].clone())),
        json!([
            "external_dataset",
            ["external_dataset", "animals:whale"],
            ["ENVI", "Walsichtungen", "sea"],
            "Seen from ferries",
            "Coast Office",
            "text/csv",
            5120,
            "https://portal.example/whales",
            "2019-01-01T00:00:00Z",
            "2020-02-29T23:59:59.999Z",
        ])
    );
    assert_eq!(
        select(
            &gateway,
            "SELECT ?url ?licence { [] dct:license ?licence ; dcat:distribution/dcat:accessURL ?url }"
        ),
        ["csv", "html"]
            .map(|end| format!("https://portal.example/whales.{end} https://licences.example/open"))
    );
    assert_eq!(
        found(&gateway, "q=mammal ferries&recorded_from=2020-02-29"),
        ["portal.public.Whale sightings"]
    );
    gateway
        .refused(&format!("GET {path}/content"), Value::Null)
        .is("invalid_request", &["kept at https://portal.example/whales"]);
    gateway.refused("POST /v1/sources/portal/harvest", Value::Null).is("invalid_request", &["import"]);

    // What a person has said outlives the next import, which changes only what differs.
    gateway.call(&format!("PATCH {path}"), json!({"owner": "ada"}));
    gateway.restart();
    let triples =
        |gateway: &Gateway| select(gateway, "SELECT * { ?s ?p ?o FILTER (?p != dcpac:harvestedAt) }");
    let before = triples(&gateway);
    assert_eq!(import(&gateway, "name=portal", PORTAL).unwrap()["added"], 0);
    assert_eq!(triples(&gateway), before);
    let later = PORTAL
        .replace("Whale sightings", "Whales")
        .replace("ferries", "boats")
        .replace("[] a dcat:Dataset", "[] a foaf:Document");
    assert_eq!(import(&gateway, "name=portal", &later).unwrap()["removed"], 1);
    let renamed = gateway.get(&format!("/v1/datasets/{}", whales["id"].as_str().unwrap()));
    assert_eq!(
        [&renamed["name"], &renamed["owner"], &renamed["description"]],
        ["portal.public.Whales", "ada", "Seen from boats"]
    );

    let untitled = PORTAL.replace("dct:title \"Walsichtungen\"@de, \"Whale sightings\"@en ;", "");
    import(&gateway, "name=other", &untitled)
        .unwrap_err()
        .is("shape_violation", &["https://portal.example/whales", "dct:title needs a value"]);
    import(&gateway, "name=db", PORTAL).unwrap_err().is("conflict", &["no import"]);
    import(&gateway.user("reader"), "name=mine", PORTAL).unwrap_err().is("forbidden", &[]);
    assert_lacks(&gateway.each("/v1/sources", "name").to_string(), &["other", "mine"]);
}

#[test]
fn one_lakes_export_is_another_lakes_import_in_each_format() {
    let (first, second) = (furnished(&[]), Gateway::start());
    let names: Vec<_> = found(&first, "").iter().map(|name| format!("copy.public.{name}")).collect();
    for media_type in ["text/turtle", "application/ld+json", "application/n-quads"] {
        for stated in [media_type, "application/octet-stream"] {
            send(&second, "/v1/import?name=copy", stated, first.text("/v1/catalog", media_type)).unwrap();
            assert_eq!(BTreeSet::from_iter(found(&second, "")), BTreeSet::from_iter(names.clone()));
        }
    }
    assert_eq!(second.each("/v1/policies", "name"), json!([]));
}

#[test]
fn a_portals_small_flaws_cost_only_their_own_statements() {
    let gateway = Gateway::start();
    let portal = r#"<?xml version="1.0" encoding="ISO-8859-1"?>
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:dcat="http://www.w3.org/ns/dcat#"
                 xmlns:dct="http://purl.org/dc/terms/" xmlns:schema="http://schema.org/">
          <dcat:Dataset rdf:about="datasets/1">
            <dct:title xml:lang="">Bäume</dct:title> <dct:title xml:lang="en"></dct:title> <dct:publisher>Köln</dct:publisher>
            <dcat:landingPage rdf:resource="http://[broken/"/>
            <dct:temporal rdf:parseType="Resource"><schema:startDate>2020-03</schema:startDate></dct:temporal>
            <dcat:distribution rdf:parseType="Resource">
              <dcat:downloadURL rdf:resource="https://portal.example/all trees.csv"/> <dct:format>CSV</dct:format>
            </dcat:distribution>
          </dcat:Dataset>
        </rdf:RDF>"#;
    let answer =
        send(&gateway, "/v1/import?name=city", "text/plain", Vec::from_iter(portal.chars().map(|c| c as u8)))
            .unwrap();
    import(&gateway, "name=city", &portal.replace("</rdf:RDF>", ""))
        .unwrap_err()
        .is("invalid_request", &["cut short"]);
    assert_has(&answer["warnings"].to_string(), &["http://[broken/", "left out: 1"]);
    let trees = &gateway.get("/v1/datasets?q=baume&recorded_from=2020-03&recorded_until=2020-03")["items"][0];
    assert_eq!(
        [&trees["name"], &trees["owner"], &trees["media_type"]],
        ["city.public.Bäume", "Köln", "text/csv"]
    );
    assert_eq!(
        select(&gateway, "SELECT ?url { [] dcat:accessURL ?url }"),
        ["https://portal.example/all%20trees.csv"]
    );

    let concepts = r#"[{"@id": "rain", "@type": "http://www.w3.org/2004/02/skos/core#Concept"}]"#;
    import(&gateway, "name=weather", concepts)
        .unwrap_err()
        .is("invalid_request", &["<rain> is a relative IRI"]);
    for name in ["one", "two"] {
        gateway.write(
            name,
            format!(
                "_:d a <http://www.w3.org/ns/dcat#Dataset> ; <http://purl.org/dc/terms/title> '{name}' ."
            ),
        );
    }
    assert_has(&gateway.cli(&["import", "both", "files/one", "files/two"], "").unwrap(), &["2 datasets"]);
}
