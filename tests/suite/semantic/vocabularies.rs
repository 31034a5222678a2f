//! Imported schemes and ontologies, and the names that are linked to their concepts.

use serde_json::{Value, json};
use vlake_tests::{Gateway, assert_has, assert_lacks};

use super::{ANIMALS, allow, escaped, found, import, lake, ran, select, send, url, vsso};

fn zoo() -> Gateway {
    let gateway = Gateway::start();
    let tables = ["bats", "birds", "whales", "watched", "other"]
        .map(|name| format!("CREATE TABLE {name} (n INT); INSERT INTO {name} VALUES (1);"));
    gateway.sqlite_source(
        "db",
        &tables.concat().replace("bats", "t_bat").replace("birds", "t_bird").replace("whales", "t_whale"),
    );
    assert_eq!(import(&gateway, "name=animals&store=default", ANIMALS).unwrap()["count"], 7);
    for (table, tag) in [
        ("t_bat", "animals:bat"),
        ("t_bird", "ANIMALS:BIRD"),
        ("t_whale", "http://example.org/animals/whale"),
        ("watched", "animals:protected"),
    ] {
        gateway.curate(&format!("db.{table}"), json!({"tags": [tag]}));
    }
    gateway
}

#[test]
fn search_and_policies_follow_broader_concepts_and_collections() {
    let mut gateway = zoo();
    gateway.tag("orca", json!({"broader": "animals:whale"}));
    gateway.curate("db.other", json!({"tags": ["orca"]}));
    gateway.restart();
    let (user, denied) = (gateway.user("u"), gateway.user("v"));
    super::allow(&gateway, "v", &["read"], json!({"source": "db"}));
    let cases = [
        ("animal", "other t_bat t_bird t_whale watched"),
        ("flier", "t_bat t_bird watched"),
        ("bird", "t_bird"),
        ("whale", "other t_whale watched"),
        ("protected", "other t_bat t_whale watched"),
    ];
    for (concept, tables) in cases {
        let tables: Vec<_> = tables.split(' ').map(|table| format!("db.main.{table}")).collect();
        assert_eq!(found(&gateway, &format!("tag=animals:{concept}")), tables, "{concept}");
        let on = json!({"tag": format!("animals:{concept}")});
        gateway.policy("p", json!({"effect": "allow", "to": ["u"], "on": on}));
        gateway.policy("q", json!({"effect": "deny", "to": ["v"], "on": on}));
        // A member of a collection closes what has all of the collection, and does not open it.
        let opened = tables.iter().filter(|own| concept == "protected" || !own.ends_with("watched"));
        assert_eq!(found(&user, ""), Vec::from_iter(opened.cloned()), "{concept}");
        assert_eq!(
            found(&denied, ""),
            Vec::from_iter(found(&gateway, "").into_iter().filter(|own| !tables.contains(own)))
        );
    }
    let moved = import(
        &gateway,
        "name=animals&dry_run=true",
        &ANIMALS.replace(":member :whale, :bat", ":member :whale"),
    )
    .unwrap();
    assert_has(&moved["warnings"].to_string(), &["cover other tags than before", "p, q"]);
    assert_eq!(found(&gateway, "q=cetacean")[0], "db.main.t_whale");
    assert_eq!(found(&gateway, "q=Tier").len(), 5);
    assert_eq!(gateway.get("/v1/datasets/db.t_bird")["tags"], json!(["table", "animals:bird"]));
    assert_eq!(gateway.each("/v1/concepts?q=mammal+flier", "name"), json!(["animals:bat"]));
}

#[test]
fn a_concept_that_is_in_use_cannot_go() {
    let gateway = zoo();
    let before = select(&gateway, "SELECT * { ?s ?p ?o }");
    let without_bats = ANIMALS.replace(":bat", ":moth");
    import(&gateway, "name=animals", &without_bats).unwrap_err().is("shape_violation", &["db.main.t_bat"]);
    gateway.refused("DELETE /v1/vocabularies/animals", Value::Null).is("shape_violation", &[]);
    assert_eq!(
        import(&gateway, "name=animals&dry_run=true", &format!("{ANIMALS} :eel a skos:Concept .")).unwrap()["added"],
        1
    );
    assert_eq!(select(&gateway, "SELECT * { ?s ?p ?o }"), before);

    gateway.call("DELETE /v1/datasets/db.t_bat", Value::Null);
    gateway.policy("p", json!({"effect": "deny", "to": ["u"], "on": {"tag": "animals:bat"}}));
    import(&gateway, "name=animals", &without_bats).unwrap_err().is("conflict", &["policies", "p"]);
    gateway.call("DELETE /v1/policies/p", Value::Null);
    assert_eq!(import(&gateway, "name=animals", &without_bats).unwrap()["removed"], 1);
    // The tombstone has lost the tag, so the table can return.
    assert_eq!(gateway.harvest("db")["added"], json!(["db.main.t_bat"]));
    gateway.call(
        "POST /v1/datasets/batch",
        json!({"search": {"q": "*"}, "remove": {"tags": ["animals:bird", "animals:whale", "animals:protected"]}}),
    );
    gateway.call("DELETE /v1/vocabularies/animals", Value::Null);
    assert_lacks(&gateway.text("/v1/catalog", "text/turtle"), &["animals"]);
    assert_eq!(gateway.each("/v1/changes?kind=vocabulary", "action"), json!(["remove", "change", "add"]));
}

#[test]
fn a_document_cannot_pose_as_the_lakes_own_or_grow_past_its_size() {
    let mut gateway = Gateway::start();
    let posing = format!(
        "{ANIMALS} @prefix odrl: <http://www.w3.org/ns/odrl/2/> . :p a odrl:Policy ; odrl:permission [ odrl:action odrl:read ] .
         :me a <http://www.w3.org/ns/prov#Agent>, <http://www.w3.org/ns/dcat#DataService> . :a skos:broader :b . :b skos:broader :a ."
    );
    import(&gateway, "name=animals&store=default", &posing).unwrap();
    gateway.restart();
    assert_eq!(
        (gateway.each("/v1/policies", "name"), gateway.each("/v1/sources", "name")),
        (json!([]), json!([]))
    );
    assert_eq!(
        gateway.each("/v1/concepts?q=b&vocabulary=animals", "name"),
        json!(["animals:b", "animals:a"])
    );

    let cases = [
        (format!("{ANIMALS} <urn:vlake:tag:personal> skos:broader :bat ."), "invalid_request", "lake's own"),
        (
            format!("{ANIMALS} :eel skos:prefLabel 'eel'@en, 'elver'@en ; a skos:Concept ."),
            "shape_violation",
            "one value in each language",
        ),
        ("<urn:a> <urn:b> .".into(), "invalid_request", "cannot be read as Turtle"),
        ("<urn:a> <urn:b> <urn:c> .".into(), "invalid_request", "no new SKOS concept"),
        (
            r#"{"@context": "http://127.0.0.1:9/context", "@id": "urn:a"}"#.into(),
            "invalid_request",
            "not fetched",
        ),
        (
            r#"<?xml version="1.0"?><!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><r/>"#.into(),
            "too_large",
            "entity",
        ),
    ];
    for (document, code, words) in cases {
        import(&gateway, "name=animals", &document).unwrap_err().is(code, &[words]);
    }
    let xml = r#"<?xml version="1.0"?><!DOCTYPE rdf:RDF [<!ENTITY owl "http://www.w3.org/2002/07/owl#">]>
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#" xmlns:e="urn:e:">
          <rdf:Description rdf:about="urn:e:Oak"><rdf:type rdf:resource="&owl;Class"/><rdfs:subClassOf rdf:resource="urn:e:Tree"/></rdf:Description>
          <e:Oak rdf:about="urn:e:charter"/></rdf:RDF>"#;
    send(&gateway, "/v1/import?name=trees", "application/rdf+xml", xml).unwrap();
    assert_eq!(
        gateway.each("/v1/concepts?q=trees", "name"),
        json!(["trees:Tree", "trees:Oak", "trees:charter"])
    );
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn names_link_to_an_ontologys_concepts_and_the_rest_await_a_steward() {
    let gateway = lake(&[]);
    gateway.sqlite_source("db", "CREATE TABLE doors (id INT, window_position INT)");
    let file = |name: &str, signals: &[&str]| json!({"location": url(&gateway, name), "signals": signals});
    let files = [
        file("a.mf4", &["Vehicle.Cabin.Door.Row1.Left.Window.Position", "ABSIsActive"]),
        file("b.mf4", &["WindowSwich", "frame_id"]),
        file("c.mf4", &["VehSpd", "Window_Position_Row2", "PinchGuard"]),
    ];
    ran(&gateway, "convert", 1, json!([]), json!(files));
    // The vocabulary comes after the data, and counts only where it is enabled.
    import(&gateway, "name=vsso", &vsso()).unwrap();
    assert_eq!(found(&gateway, "signal=vsso:DoorWindow"), [""; 0]);
    gateway.call("PATCH /v1/stores/default", json!({"vocabularies": ["vsso"]}));

    let sorted = |parameters: &str| {
        let mut names = found(&gateway, parameters);
        names.sort();
        names.join(" ").replace("f.public.", "")
    };
    assert_eq!(sorted("q=observable signals of a window"), "db.main.doors a.mf4 b.mf4");
    // One signal must be both: a.mf4 has one of a window, and another that can be actuated.
    assert_eq!(sorted("q=actuatable signals of a window"), "b.mf4");
    assert_eq!(sorted("signal=vsso:ActuatableVehicleProperty,vsso:DoorWindow"), "b.mf4");
    assert_eq!(sorted("signal=vsso:Cabin"), "db.main.doors a.mf4 b.mf4");
    assert_eq!(sorted("signal=frame_id"), "b.mf4");
    assert_eq!(
        gateway.get("/v1/datasets/db.doors")["variables"][1]["concepts"],
        json!(["vsso:WindowPosition"])
    );
    assert_eq!(
        gateway.get("/v1/datasets/f.b.mf4")["signals"],
        json!([{"name": "WindowSwich", "concepts": ["vsso:WindowSwitch"]}, {"name": "frame_id", "concepts": []}])
    );
    let by_ontology = "SELECT DISTINCT ?title { ?d dct:title ?title ; dcpac:signals/dcpac:signal/dcpac:concept ?c .
        ?c rdfs:subClassOf <https://github.com/w3c/vsso-core#ObservableVehicleProperty>, [ owl:allValuesFrom vsso:DoorWindow ] }";
    assert_eq!(select(&gateway, by_ontology), ["f.public.a.mf4", "f.public.b.mf4"]);

    let queue = gateway.get("/v1/signals");
    let states = Value::from_iter(
        queue["items"].as_array().unwrap().iter().map(|own| json!([own["name"], own["state"]])),
    );
    assert_eq!(
        states,
        json!([
            ["PinchGuard", "unmatched"],
            ["Window_Position_Row2", "suggested"],
            ["frame_id", "unmatched"]
        ])
    );
    assert!(queue["items"][1]["suggestions"].as_array().unwrap().contains(&json!("vsso:WindowPosition")));

    let (steward, outsider) = (gateway.user("steward"), gateway.user("outsider"));
    allow(&gateway, "steward", &["govern"], json!({"store": "default"}));
    assert_eq!(outsider.each("/v1/signals", "name"), json!([]));
    outsider.refused("PUT /v1/signals/frame_id", json!({"ignore": true})).is("forbidden", &[]);
    steward.call("PUT /v1/signals/frame_id", json!({"ignore": true}));
    steward.call("PUT /v1/signals/PinchGuard", json!({"new_concept": {"broader": "vsso:DoorWindow"}}));
    assert_eq!(sorted("signal=vsso:DoorWindow"), "db.main.doors a.mf4 b.mf4 c.mf4");
    steward.call(
        &format!("PUT /v1/signals/{}", escaped("Window_Position_Row2")),
        json!({"concept": "vsso:WindowPosition"}),
    );
    import(&gateway, "name=vsso", &vsso()).unwrap();
    assert_eq!(steward.each("/v1/signals", "name"), json!([]));
    assert_eq!(steward.call("DELETE /v1/signals/Window_Position_Row2", Value::Null)["state"], "suggested");

    // A link finds data, and opens none.
    allow(&gateway, "outsider", &["read"], json!({"tag": "vsso:WindowPosition"}));
    assert_eq!(found(&outsider, ""), [""; 0]);
}
