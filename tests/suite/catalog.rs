//! The graph: what it says, that it survives a crash, and that it is read back as it was written.

use std::collections::HashSet;
use std::sync::Mutex;

use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::model::{NamedOrBlankNode, Quad, Term};
use oxigraph::sparql::{QueryResults, SparqlEvaluator};
use serde_json::{Value, json};
use vlake_ontology::{DCPAC, PREFIXES, TERMS, dcpac};
use vlake_tests::{Client, Gateway, Server, assert_has, eventually, shared};

fn export(client: &Client, media_type: &str) -> HashSet<Quad> {
    let parser = RdfParser::from_format(RdfFormat::from_media_type(media_type).unwrap());
    parser.for_slice(&client.text("/v1/catalog", media_type)).map(Result::unwrap).collect()
}

fn ask(quads: &HashSet<Quad>, pattern: &str) -> bool {
    let store = oxigraph::store::Store::new().unwrap();
    store.extend(quads.iter().cloned()).unwrap();
    let prefixes: String =
        PREFIXES.iter().map(|(prefix, namespace)| format!("PREFIX {prefix}: <{namespace}>\n")).collect();
    let query = SparqlEvaluator::new().parse_query(&format!("{prefixes} ASK {{ {pattern} }}")).unwrap();
    matches!(query.on_store(&store).execute().unwrap(), QueryResults::Boolean(true))
}

const FILMS: &str = "CREATE TABLE maker (id int PRIMARY KEY, \"a b/c#é\" text[]); COMMENT ON TABLE maker IS 'Says \"hi\"\n<twice>';
    CREATE TABLE film (id int PRIMARY KEY, maker int REFERENCES maker, made timestamptz); CREATE VIEW v AS SELECT * FROM film; ANALYZE";

/// Something of every kind that the catalog holds.
fn furnish(gateway: &Gateway, url: &str) {
    gateway.call("POST /v1/stores", json!({"name": "arts"}));
    gateway.call(
        "POST /v1/sources",
        json!({"name": "cinema", "store": "arts", "url": url, "options": {"max_connections": 3}}),
    );
    gateway.write("a b.csv", "n\n1\n");
    gateway.write("raw.bin", "x");
    gateway.file_source(json!({}));
    gateway.call(
        "POST /v1/users",
        json!({"name": "zoë@example.com", "groups": ["film club", "b"], "attributes": {"site": "north"}}),
    );
    gateway.call(
        "PATCH /v1/datasets/cinema.film",
        json!({"description": "Films", "owner": "zoë@example.com", "keywords": ["x", "y"]}),
    );
    let (to, on) = (["film club"], json!({"dataset": "cinema.film"}));
    gateway.policy("a", json!({"effect": "allow", "to": to, "except": ["b"], "actions": ["read", "govern"], "on": {"store": "arts", "source": "cinema"}}));
    gateway.policy("d", json!({"effect": "deny", "to": ["*"], "on": on, "columns": ["made"], "valid_from": "2020-01-01T00:00:00.123456789+02:00", "valid_until": "2999-01-01"}));
    gateway.policy("f", json!({"effect": "filter", "to": to, "on": on, "rows": "id > 1"}));
    gateway.policy("m", json!({"effect": "mask", "to": to, "on": on, "columns": ["maker"], "mask": "null"}));
    gateway
        .policy("t", json!({"effect": "allow", "to": to, "on": {"dataset": "cinema.v"}, "trust_view": true}));
}

#[test]
fn the_export_is_dcat_prov_and_odrl_in_each_format() {
    let (database, gateway) = (Server::Postgres.database(FILMS), Gateway::start());
    furnish(&gateway, &database.url);
    let graph = export(&gateway, "text/turtle");
    assert_eq!(graph, export(&gateway, "application/n-quads"));
    assert_eq!(graph, export(&gateway, "application/ld+json"));
    let patterns = [
        "?lake dcat:catalog [ a dcat:Catalog; dct:title 'arts'; dcat:dataset ?d; dcat:service ?s ]. ?s a dcat:DataService; dcat:servesDataset ?d; dcat:endpointURL ?u.
         ?d a dcat:Dataset, dcpac:RelationalTable; dct:title 'cinema.public.film'; dct:identifier ?id; dcat:keyword 'x'; prov:wasAttributedTo [ a prov:Agent ];
           dcat:distribution [ dcat:downloadURL ?url ]; dcat:theme [ <http://www.w3.org/2004/02/skos/core#inScheme> dcpac:kinds ].
         FILTER (str(?d) = concat('urn:uuid:', ?id) && !contains(str(?u), '@') && strends(str(?url), concat(?id, '/content')))",
        "[] csvw:tableSchema [ csvw:primaryKey 'id'; csvw:column [ csvw:name 'maker'; dcpac:references ?m ]; csvw:foreignKey [ csvw:reference [ csvw:resource ?m ] ] ].
         ?m dct:title 'cinema.public.maker'",
        "[] prov:wasGeneratedBy [ a dcpac:GenerationActivity; prov:used [ dct:title 'cinema' ]; prov:wasAssociatedWith [ foaf:accountName 'admin' ]; prov:endedAtTime [] ]",
        "[] a odrl:Policy; odrl:permission [ odrl:action odrl:read; odrl:target [ dct:title 'cinema' ]; odrl:assignee ?g ]. [] odrl:partOf ?g. ?g a odrl:PartyCollection",
        "[] odrl:prohibition [ a dcpac:RowFilter; dcpac:expression 'id > 1' ]",
    ];
    for pattern in patterns {
        assert!(ask(&graph, pattern), "{pattern}");
    }
    gateway.rows("SELECT * FROM cinema.film");
    let with_queries = RdfParser::from_format(RdfFormat::Turtle)
        .for_slice(&gateway.text("/v1/catalog?queries=true", "*/*"))
        .map(Result::unwrap)
        .collect();
    assert!(ask(&with_queries, "[] a dcpac:QueryActivity; prov:used [ dct:title 'cinema.public.film' ]"));
}

/// A record that were read back otherwise than it was written would leave triples behind when it is removed.
#[test]
fn all_of_it_survives_a_kill_and_goes_without_a_trace() {
    let (database, mut gateway) = (Server::Postgres.database(FILMS), Gateway::start());
    let empty = export(&gateway, "text/turtle");
    furnish(&gateway, &database.url);
    let state = |client: &Client| {
        ["stores", "sources", "metadata", "datasets", "users", "policies"]
            .map(|list| client.get(&format!("/v1/{list}")))
    };
    let before = state(&gateway);
    gateway.restart();
    assert_eq!(state(&gateway), before);
    assert_eq!(gateway.harvest("cinema")["changed"], json!([]));

    database.run("DROP VIEW v; ALTER TABLE maker ADD born date; INSERT INTO film VALUES (1); ANALYZE");
    gateway.call("PATCH /v1/sources/cinema", json!({"name": "movies", "store": "default"}));
    gateway.refused("DELETE /v1/sources/movies", Value::Null).is("conflict", &["a, d, f, m, t"]);
    gateway.refused("DELETE /v1/stores/arts", Value::Null).is("conflict", &["policies"]);
    gateway.call("DELETE /v1/datasets/f.raw.bin", Value::Null);
    gateway.restart();
    for path in [
        "policies/a",
        "policies/d",
        "policies/f",
        "policies/m",
        "policies/t",
        "users/zoë@example.com",
        "sources/movies",
        "sources/f",
        "stores/arts",
    ] {
        gateway.call(&format!("DELETE /v1/{path}"), Value::Null);
    }
    assert_eq!(
        export(&gateway, "text/turtle")
            .symmetric_difference(&empty)
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        [""; 0]
    );
    // The administrator's tokens, and the key of the hash mask.
    assert_eq!(gateway.home.path().join("data/secrets").read_dir().unwrap().count(), 2);
}

#[test]
fn a_large_first_harvest_is_stored_whole() {
    let (mut gateway, columns) =
        (Gateway::start(), (0..20).map(|at| format!("c{at} INT")).collect::<Vec<_>>().join(", "));
    let tables: String = (0..300).map(|at| format!("CREATE TABLE t{at} ({columns});")).collect();
    gateway.sqlite_source("db", &format!("BEGIN; {tables} COMMIT"));
    gateway.restart();
    assert_eq!(
        gateway.rows("SELECT count(DISTINCT table_name), count(*) FROM information_schema.columns"),
        json!([[300, 6000]])
    );
    assert_eq!(gateway.harvest("db")["changed"], json!([]));
    gateway.call("DELETE /v1/sources/db", Value::Null);
    vlake_tests::assert_lacks(&gateway.text("/v1/catalog", "text/turtle"), &["c19"]);
}

#[test]
fn whatever_was_acknowledged_survives_a_kill_in_the_midst_of_writes() {
    let (mut gateway, tokens) = (Gateway::start(), Mutex::new(Vec::new()));
    for round in 0..if cfg!(feature = "full") { 20 } else { 3 } {
        let client = Client::clone(&gateway);
        std::thread::scope(|threads| {
            for writer in 0..3 {
                let (client, tokens) = (&client, &tokens);
                let add = move |at| {
                    client
                        .request("POST /v1/users")
                        .json(&json!({"name": format!("u{round}-{writer}-{at}")}))
                        .send()
                        .ok()?
                        .json::<Value>()
                        .ok()
                };
                threads
                    .spawn(move || (0..).map_while(add).for_each(|user| tokens.lock().unwrap().push(user)));
            }
            eventually("some are acknowledged", || tokens.lock().unwrap().len() >= (round + 1) * 10);
            gateway.kill();
        });
        gateway.restart();
    }
    for user in tokens.into_inner().unwrap() {
        assert_eq!(
            Client::new(&gateway.url, user["token"].as_str().unwrap()).get("/v1/me")["name"],
            user["name"]
        );
    }
}

#[test]
fn receipts_survive_a_kill_and_are_forgotten_in_time() {
    let mut gateway = Gateway::start();
    gateway.rows("SELECT 1");
    gateway.fails("SELECT nothing");
    let _unread = gateway.stream("SELECT * FROM range(1000000000)", "text/csv");
    gateway.restart();
    gateway.rows("SELECT 2");
    assert_eq!(
        gateway.each("/v1/queries", "state"),
        json!(["succeeded", "interrupted", "failed", "succeeded"])
    );
    let oldest = gateway.each("/v1/queries", "id")[3].as_str().unwrap().to_owned();
    assert_eq!(gateway.get(&format!("/v1/queries/{oldest}"))["sql"], "SELECT 1");

    let first = gateway
        .home
        .path()
        .join("data/receipts")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .min()
        .unwrap();
    std::fs::File::open(first).unwrap().set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    gateway.restart();
    eventually("the old segment has gone", || gateway.each("/v1/queries", "sql") == json!(["SELECT 2"]));
}

#[test]
fn a_directory_that_cannot_be_used_is_refused_untouched() {
    let mut gateway = Gateway::start();
    let data = gateway.home.path().join("data");
    let refusal = |gateway: &Gateway, folder| {
        let output = Gateway::program(&gateway.home)
            .args(["serve", "--listen", "127.0.0.1:0", "--data-dir", folder])
            .output()
            .unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    assert_has(&refusal(&gateway, "data"), &["another gateway"]);
    assert_has(&refusal(&gateway, "."), &["other files"]);
    gateway.kill();
    assert_eq!(std::fs::read_to_string(data.join("FORMAT")).unwrap(), "3\n");
    std::fs::write(data.join("FORMAT"), "4\n").unwrap();
    assert_has(&refusal(&gateway, "data"), &["newer vlake"]);
    std::fs::write(data.join("FORMAT"), "3\n").unwrap();
    std::fs::rename(data.join("secret.key"), data.join("moved")).unwrap();
    assert_has(&refusal(&gateway, "data"), &["secret.key", "missing"]);
    std::fs::rename(data.join("moved"), data.join("secret.key")).unwrap();
    gateway.restart();
    assert_eq!(gateway.get("/v1/me")["name"], "admin");
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn every_term_is_defined_by_its_vocabulary() {
    let parse = |turtle: &str| -> Vec<Quad> {
        RdfParser::from_format(RdfFormat::Turtle)
            .with_base_iri("urn:base:")
            .unwrap()
            .lenient()
            .for_slice(turtle)
            .map(Result::unwrap)
            .collect()
    };
    let files = ["csvw", "dcat3", "dcterms", "foaf", "odrl22", "prov-o", "skos"]
        .map(|name| std::fs::read_to_string(shared(&format!("ontologies/{name}.ttl"))).unwrap());
    let name = |subject: &NamedOrBlankNode| subject.to_string().trim_matches(['<', '>']).to_owned();
    let mut defined: HashSet<_> =
        files.iter().flat_map(|file| parse(file)).map(|quad| name(&quad.subject)).collect();
    let own = parse(DCPAC);
    defined
        .extend(own.iter().map(|quad| name(&quad.subject)).filter(|iri| iri.starts_with(dcpac::NAMESPACE)));

    let linked = own.iter().filter(|quad| !quad.predicate.as_str().ends_with("#imports")).flat_map(|quad| {
        [
            Some(name(&quad.subject)),
            Some(quad.predicate.as_str().into()),
            if let Term::NamedNode(iri) = &quad.object { Some(iri.as_str().into()) } else { None },
        ]
    });
    let is_basic = |iri: &String| {
        ["2000/01/rdf-schema#", "22-rdf-syntax-ns#", "owl#", "XMLSchema#"]
            .iter()
            .any(|namespace| iri.contains(namespace))
    };
    let used = TERMS.iter().map(|term| term.as_str().to_owned()).chain(linked.flatten());
    assert_eq!(used.filter(|iri| !is_basic(iri) && !defined.contains(iri)).collect::<Vec<_>>(), [""; 0]);
}
