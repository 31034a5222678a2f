//! Knowledge graphs: an endpoint, which is Fuseki, and RDF files.

use std::cell::RefCell;

use serde_json::{Value, json};
use vlake_connector::conformance::{Fixture, Table};
use vlake_sparql::SparqlConnector;
use vlake_tests::{Client, Gateway, Problem, Relay, Scripted, assert_has, setting};

use super::{declared, http, with_options};
use crate::conformance::{holds, set_reachable};

const PEOPLE: &str = r#"@prefix : <http://a.test/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
    :ana :name "Ana"@es ; :age 41 ; :knows :bo ; :mail "ana@a.test" ; :home [ :city "Lyon" ] .
    :bo :name "=Bo" ; :age 29 ; :knows :cy ; :born "1995-02-01"^^xsd:date .
    :cy :name "Cy \"C\"\n" ; :home [ :city "Oslo" ] .
    :old { :ana :age 40 }"#;

fn load(dataset: &str, media_type: &str, statements: String) {
    http()
        .post(dataset)
        .header("content-type", media_type)
        .body(statements)
        .send()
        .unwrap()
        .error_for_status()
        .unwrap();
}

fn emptied(dataset: String) -> String {
    load(&dataset, "application/sparql-update", "DROP ALL".into());
    dataset
}

struct Endpoint(String, Relay, RefCell<Vec<(String, String)>>);

impl Fixture for Endpoint {
    fn url(&self) -> String {
        with_options(&format!("sparql+{}", self.1.url), &self.2.borrow())
    }

    fn create(&self, table: &Table) {
        let (own, mut statements) = (format!("urn:t{}", self.2.borrow().len()), String::new());
        for (number, row) in table.values.iter().enumerate() {
            for (at, value) in row.iter().enumerate().filter(|(_, value)| !value.is_null()) {
                let text = if value.is_string() { value.to_string() } else { format!("\"{value}\"") };
                statements += &format!("<{own}:{number}> <{own}:c{at}> {text} .\n");
            }
        }
        load(&self.0, "application/n-triples", statements);
        let others = String::from_iter(
            (1..table.native_types.len()).map(|at| format!("OPTIONAL {{ ?r t:c{at} ?c{at} }} ")),
        );
        let query = format!("# A table\nPREFIX t: <{own}:>\nSELECT * {{ ?r t:c0 ?c0 {others}}} # of rows");
        self.2
            .borrow_mut()
            .extend([(format!("{}.query", table.name), query), declared(table, |at| format!("from c{at}"))]);
    }

    fn large_rows(&self) -> usize {
        20_000
    }

    fn set_reachable(&self, reachable: bool) {
        set_reachable(&self.1, reachable);
    }
}

#[test]
fn an_endpoint_conforms() {
    let dataset = emptied(setting("VLAKE_LAB_SPARQL").replace("/lake", "/spare"));
    let (relay, options) = (Relay::new(&dataset), vec![("exclude".into(), "triples".into())]);
    holds(SparqlConnector, &Endpoint(dataset, relay, options.into()));
}

fn try_ask(user: &Client, dataset: &str, query: &str) -> Result<Value, Problem> {
    let query = format!("PREFIX : <http://a.test/> {query}");
    Client::outcome(
        user.request(&format!("POST /v1/datasets/{dataset}/sparql"))
            .form(&[("query", query)])
            .send()
            .unwrap(),
    )
}

/// The values of `?x`.
#[track_caller]
fn ask(user: &Client, dataset: &str, query: &str) -> Value {
    let answer = try_ask(user, dataset, query).unwrap();
    answer["results"]["bindings"].as_array().unwrap().iter().map(|row| row["x"]["value"].clone()).collect()
}

/// What holds of [`PEOPLE`] wherever it is kept.
fn answers_as_a_graph(gateway: &Gateway, graph: &str) {
    assert_eq!(gateway.get(&format!("/v1/datasets/{graph}"))["type"], "graph");
    for (query, expected) in [
        ("SELECT ?x { :ana :knows+ ?x } ORDER BY ?x", json!(["http://a.test/bo", "http://a.test/cy"])),
        ("SELECT (SUM(?age) AS ?x) { ?who :age ?age }", json!(["70"])),
        ("SELECT ?x { GRAPH ?g { :ana :age ?x } }", json!(["40"])),
        ("SELECT ?x { :cy :home/:city ?x } # no service here", json!(["Oslo"])),
        ("SELECT ?x { ?who :name ?x FILTER (LANG(?x) = 'es') }", json!(["Ana"])),
        ("SELECT ?x { :nobody :name ?x }", json!([])),
    ] {
        assert_eq!(ask(gateway, graph, query), expected, "{query}");
    }
    let cli = |format: &str, query: &str| {
        gateway.cli(&["sparql", "--dataset", graph, "--format", format, query], "").unwrap()
    };
    assert_eq!(cli("csv", "SELECT ?x { <http://a.test/bo> <http://a.test/name> ?x }"), "x\r\n'=Bo\r\n");
    assert_eq!(
        cli("ntriples", "CONSTRUCT WHERE { <http://a.test/cy> <http://a.test/name> ?x }").trim(),
        r#"<http://a.test/cy> <http://a.test/name> "Cy \"C\"\n" ."#
    );
    for (query, words) in [
        ("SELECT * { SERVICE <http://127.0.0.1:1/> { ?s ?p ?o } }", "SERVICE"),
        ("SELECT * FROM <http://127.0.0.1:1/> { ?s ?p ?o }", "FROM"),
        ("DROP ALL", "only read"),
    ] {
        try_ask(gateway, graph, query).unwrap_err().is("invalid_request", &[words]);
    }

    gateway.sqlite_source("db", "CREATE TABLE staff (iri TEXT, pay INTEGER); INSERT INTO staff VALUES ('http://a.test/bo', 5), ('no iri', 6)");
    let join = format!(
        "SELECT pay, object, datatype FROM db.staff JOIN {graph} ON subject = iri WHERE predicate = 'http://a.test/born'"
    );
    assert_eq!(gateway.rows(&join), json!([[5, "1995-02-01", "http://www.w3.org/2001/XMLSchema#date"]]));
    assert_eq!(
        gateway.rows(&format!("SELECT count(*), count(graph), count(language) FROM {graph}")),
        json!([[14, 1, 1]])
    );

    let ana = gateway.user("ana");
    try_ask(&ana, graph, "ASK {}").unwrap_err().is("not_found", &[]);
    gateway.policy(
        "see",
        json!({"effect": "allow", "to": ["*"], "actions": ["display"], "on": {"store": "default"}}),
    );
    try_ask(&ana, graph, "ASK {}").unwrap_err().is("forbidden", &[]);
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"store": "default"}}));
    assert_eq!(ask(&ana, graph, "SELECT ?x { ?who :mail ?x }"), json!(["ana@a.test"]));
    let rule = json!({"effect": "filter", "to": ["*"], "on": {"dataset": graph}, "rows": "predicate <> 'http://a.test/mail'"});
    gateway.policy("no-mail", rule);
    assert_eq!(ask(&ana, graph, "SELECT ?x { ?who :mail ?x }"), json!([]));
    assert_eq!(ask(&ana, graph, "SELECT ?x { :ana :home/:city ?x }"), json!(["Lyon"]));
    assert_has(ana.each("/v1/queries", "sql")[0].as_str().unwrap(), &[":home/:city"]);
    gateway.call("DELETE /v1/policies/no-mail", Value::Null);
}

#[test]
fn an_endpoint_is_a_graph_with_tables_of_its_own() {
    let (mut gateway, dataset) = (Gateway::start(), emptied(setting("VLAKE_LAB_SPARQL")));
    load(&dataset, "application/trig", PEOPLE.into());
    let relay = Relay::new(&setting("VLAKE_LAB_SPARQL_LOGIN"));
    let people = "PREFIX : <http://a.test/> SELECT ?who ?age ?born ?mail { ?who :age ?age OPTIONAL { ?who :born ?born } OPTIONAL { ?who :mail ?mail } }";
    gateway.source("kg", &format!("sparql+{}", relay.url), json!({"people.query": people}));
    gateway.restart();
    answers_as_a_graph(&gateway, "kg.triples");

    let variables = gateway.get("/v1/datasets/kg.people")["variables"].take();
    assert_eq!(
        Value::from_iter(variables.as_array().unwrap().iter().map(|own| own["type"].clone())),
        json!(["text", "bigint", "date", "text"])
    );
    assert_eq!(gateway.column("SELECT born FROM kg.people WHERE age = 29"), json!(["1995-02-01"]));
    assert_has(
        &gateway.sent("SELECT object FROM kg.triples WHERE subject = 'http://a.test/bo'"),
        &["VALUES ?subject"],
    );
    assert_eq!(
        gateway.column("SELECT count(*) FROM kg.triples WHERE object = 'a\") } #' OR object = 'Oslo'"),
        json!([1])
    );

    let bo = gateway.user("bo");
    try_ask(&bo, "kg.triples", "SELECT (<java:a.B>() AS ?x) {}").unwrap_err().is("forbidden", &["functions"]);
    try_ask(&bo, "kg.triples", "SELECT ?x { :ana <java:a.B>+ ?x }")
        .unwrap_err()
        .is("forbidden", &["functions"]);
    ask(&bo, "kg.triples", "SELECT ?x { ?who :mail ?x }");
    assert_eq!(gateway.each("/v1/datasets/kg.triples/readers", "user"), json!(["admin", "ana", "bo"]));
    let join = "SELECT object FROM kg.triples JOIN db.staff ON subject = iri WHERE pay = 5";
    let run = gateway.call("POST /v1/query", json!({"sql": join}));
    let receipt = gateway.get(&format!("/v1/queries/{}", run["query_id"].as_str().unwrap()));
    assert_has(&receipt["scans"].to_string(), &["<1 key for subject>"]);
    gateway.policy("mail", json!({"effect": "mask", "to": ["*"], "on": {"dataset": "kg.people"}, "columns": ["mail"], "mask": "null"}));
    assert_eq!(bo.column("SELECT count(mail) FROM kg.people"), json!([0]));
    try_ask(&bo, "kg.triples", "SELECT ?x { ?who :mail ?x }").unwrap_err().is("not_found", &[]);

    relay.cut_after(600);
    gateway.fails("SELECT * FROM kg.triples").is("source_unreachable", &[]);
}

#[test]
fn an_answer_that_an_endpoint_has_cut_short_is_no_answer() {
    const HEAD: &str = "200 OK\ncontent-type: application/sparql-results+json";
    const START: &str =
        r#"{"head": {"vars": ["n"]}, "results": {"bindings": [{"n": {"type": "literal", "value": "1"}}"#;
    let endpoint = Scripted::new(|request| match () {
        () if request.contains("capped") => (format!("{HEAD}\nx-sparql-maxrows: 1"), format!("{START}]}}}}")),
        () if request.contains("broken") => (HEAD.into(), START.into()),
        () => (HEAD.into(), format!("{START}]}}}}")),
    });
    let (gateway, mut options) = (Gateway::start(), json!({}));
    for name in ["capped", "broken"] {
        options[format!("{name}.query")] = format!("SELECT ?n {{ ?n a <urn:{name}> }}").into();
        options[format!("{name}.columns")] = "n bigint".into();
    }
    gateway.source("kg", &format!("sparql+{}", endpoint.url), options);
    for name in ["capped", "broken"] {
        gateway.fails(&format!("SELECT n FROM kg.{name}")).is("source_failed", &["short"]);
        assert_has(
            &try_ask(&gateway, "kg.triples", &format!("SELECT ?n {{ ?n a <urn:{name}> }}"))
                .unwrap_err()
                .detail,
            &["short"],
        );
    }
}

#[test]
fn an_rdf_file_is_a_graph() {
    let gateway = Gateway::start();
    gateway.write("people.trig", format!("\u{feff}{}", PEOPLE.replace("\n ", "\r\n ")));
    gateway.write("a.nt", "_:b <urn:p> \"1\" .\n");
    gateway.write("b.ttl", "_:b <urn:p> <relative> .\n");
    gateway.write("c.jsonld", r#"{"@id": "urn:s", "urn:p": 2}"#);
    gateway.write("d.rdf", r#"<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:a="urn:"><rdf:Description rdf:about="urn:s" a:p="3"/></rdf:RDF>"#);
    gateway.write("broken.ttl", "<urn:s> <urn:p> .");
    gateway.write("remote.jsonld", r#"{"@context": "http://127.0.0.1:1/context", "@id": "urn:s"}"#);
    let name = gateway.file_source(json!({"exclude": "*.db"}));
    assert_has(
        &name["warnings"].to_string(),
        &["broken.ttl", "not valid Turtle", "remote.jsonld", "never fetched"],
    );
    let source = name["name"].as_str().unwrap();
    answers_as_a_graph(&gateway, &format!("{source}.people"));

    let objects = ["a", "b", "c", "d"]
        .map(|own| gateway.column(&format!("SELECT object FROM {source}.{own}"))[0].take());
    assert_eq!(objects, ["1", "file:///relative", "2", "3"]);
    assert_eq!(gateway.rows(&format!("SELECT 1 FROM {source}.a JOIN {source}.b USING (subject)")), json!([]));
    let cities = format!(
        "SELECT a.subject, b.object FROM {source}.people a JOIN {source}.people b ON a.object = b.subject WHERE b.predicate LIKE '%city' ORDER BY 1"
    );
    assert_eq!(gateway.rows(&cities), json!([["http://a.test/ana", "Lyon"], ["http://a.test/cy", "Oslo"]]));
}

#[test]
fn rdf_xml_reads_in_any_encoding_and_never_in_part() {
    let gateway = Gateway::start();
    let document = |encoding: &str| {
        format!(
            r#"<?xml version="1.0" encoding="{encoding}"?>
            <!-- <a> --><!DOCTYPE rdf:RDF [<!ENTITY a "urn:">]>
            <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:a="urn:">
            <rdf:Description rdf:about="&a;s"><a:p>Zoë</a:p></rdf:Description>
            <rdf:Description rdf:about="&a;t"><a:p>Bo</a:p></rdf:Description>
            </rdf:RDF> <!-- the end -->"#
        )
    };
    let wide = format!("\u{feff}{}", document("UTF-16"));
    gateway.write("wide.rdf", Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)));
    gateway.write("latin.rdf", Vec::from_iter(document("ISO-8859-1").chars().map(|own| own as u8)));
    let whole = document("UTF-8");
    gateway.write("between.rdf", &whole[..whole.rfind("<rdf:Description").unwrap()]);
    gateway.write("within.rdf", &whole[..whole.rfind("Bo").unwrap() + 1]);
    let warnings = gateway.file_source(json!({}))["warnings"].to_string();
    assert_eq!(warnings.matches("cut short").count(), 2, "{warnings}");
    for name in ["wide", "latin"] {
        assert_eq!(gateway.column(&format!("SELECT object FROM f.{name} ORDER BY 1")), json!(["Bo", "Zoë"]));
    }

    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "f"}}));
    let on = json!({"dataset": "f.wide"});
    gateway.policy(
        "kinds",
        json!({"effect": "mask", "to": ["*"], "on": on, "columns": ["datatype"], "mask": "null"}),
    );
    let route = "GET /v1/datasets/f.wide/sparql?query=ASK%7B%7D";
    gateway.user("ana").refused(route, Value::Null).is("forbidden", &["query it in SQL"]);
}
