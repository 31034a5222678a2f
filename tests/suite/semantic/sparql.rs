//! SPARQL queries: the protocol, what each caller sees, and the limits.

use serde_json::json;
use vlake_tests::{Client, Gateway, assert_has, assert_lacks};

use super::export::furnished;
use super::{escaped, query, select, select_in, send};

#[test]
fn the_protocol_takes_each_form_and_gives_each_format() {
    let gateway = Gateway::start();
    gateway.tag("sum", json!({"label": "=1+1, \"é\""}));
    let (rows, graph) = (
        "SELECT ?label ?none { tag:sum skos:prefLabel ?label }",
        "CONSTRUCT WHERE { tag:sum skos:notation ?name }",
    );
    let cases = [
        (
            rows,
            "*/*",
            "application/sparql-results+json",
            r#"{"label":{"type":"literal","value":"=1+1, \"é\""}}"#,
        ),
        (
            rows,
            "application/sparql-results+xml",
            "application/sparql-results+xml",
            "<literal>=1+1, &quot;é&quot;</literal>",
        ),
        (rows, "text/csv", "text/csv", "label,none\r\n\"'=1+1, \"\"é\"\"\",\r\n"),
        (rows, "text/csv; exact=true", "text/csv", "\r\n\"=1+1"),
        (
            rows,
            "text/turtle, text/tab-separated-values;q=0.5",
            "text/tab-separated-values",
            "?label\t?none\n\"=1+1, \\\"é\\\"\"\t\n",
        ),
        (
            "ASK { tag:sum a skos:Concept }",
            "application/json",
            "application/sparql-results+json",
            r#""boolean":true"#,
        ),
        (graph, "*/*", "text/turtle", "skos:notation \"sum\""),
        (
            graph,
            "application/n-triples",
            "application/n-triples",
            "<urn:vlake:tag:sum> <http://www.w3.org/2004/02/skos/core#notation> \"sum\" .\n",
        ),
        (graph, "application/ld+json", "application/ld+json", r#""@id":"urn:vlake:tag:sum""#),
        (
            "DESCRIBE tag:sum",
            "application/rdf+xml",
            "application/rdf+xml",
            "<skos:notation>sum</skos:notation>",
        ),
    ];
    for (text, accept, media_type, part) in cases {
        let forms = [
            gateway.request(&format!("GET /sparql?format=json&query={}", escaped(text))),
            gateway.request("POST /sparql").form(&[("query", text)]),
            gateway
                .request("POST /sparql")
                .header("content-type", "application/sparql-query; charset=UTF-8")
                .body(text),
        ];
        for answer in forms.map(|request| request.header("accept", accept).send().unwrap()) {
            assert_has(answer.headers()["content-type"].to_str().unwrap(), &[media_type]);
            assert_has(&answer.text().unwrap(), &[part]);
        }
    }
    assert_has(&gateway.cli(&["sparql"], rows).unwrap(), &["=1+1, \"é\"", "(1 row)"]);
    for (path, words) in [
        ("", "one query"),
        ("?query=ASK%7B%7D&query=ASK%7B%7D", "one query"),
        ("?update=CLEAR+ALL", "POST"),
        ("?query=ASK%7B%7D&default-graph-uri=urn:g", "give no default-graph-uri"),
        ("?query=SELECT+*+FROM+%3Curn:g%3E+%7B%7D", "one default graph"),
        ("?query=SELECT+*+%7B", "not valid"),
        ("?query=INSERT+DATA+%7B%7D;CLEAR+ALL", "this is an update"),
    ] {
        gateway.refused(&format!("GET /sparql{path}"), json!(null)).is("invalid_request", &[words]);
    }
    query(&Client::new(&gateway.url, "nobody"), "ASK {}").unwrap_err().is("unauthenticated", &[]);
}

#[test]
fn each_caller_gets_what_a_plain_engine_gives_on_their_own_export() {
    let gateway = furnished(&[]);
    let reader = gateway.user("reader");
    let queries = [
        "SELECT * { ?s ?p ?o }",
        "SELECT ?title ?owner { ?d a dcat:Dataset ; dct:title ?title OPTIONAL { ?d prov:wasAttributedTo ?owner } }",
        "SELECT ?class (COUNT(*) AS ?n) { [] a ?class } GROUP BY ?class HAVING (COUNT(*) > 1)",
        "SELECT ?title { [] dct:title ?title ; dcat:theme/skos:broader* <http://example.org/animals/mammal> }",
        "SELECT ?name { { [] csvw:name ?name } UNION { [] a dcpac:SignalName ; rdfs:label ?name } MINUS { VALUES ?name { 'id' } } }",
        "SELECT ?d ?n { ?d a dcat:Dataset { SELECT ?d (COUNT(?c) AS ?n) { ?d csvw:tableSchema/csvw:column ?c } GROUP BY ?d } }",
        "SELECT ?d { ?d dcat:distribution ?own FILTER NOT EXISTS { ?own dcat:downloadURL [] } }",
        "SELECT ?input ?job { [] prov:used ?input ; dcpac:job ?job OPTIONAL { { ?input a dcpac:RawFile } UNION { ?input a dcpac:ExternalDataset } } }",
        "SELECT (CONCAT(UCASE(?t), REPLACE(?t, '[aeiou]', '_')) AS ?x) { [] a dcat:DataService ; dct:title ?t } ORDER BY DESC(?t) LIMIT 2",
        "SELECT ?d { ?d dct:temporal [ dcat:startDate ?from ] FILTER (YEAR(?from) IN (2019, 2024) && ?from < NOW()) }",
        "SELECT (COUNT(DISTINCT ?class) AS ?n) (STRLEN(GROUP_CONCAT(STR(?class))) AS ?l) { ?class rdfs:subClassOf+ dcat:Dataset }",
        "SELECT ?o { VALUES (?p ?x) { (dcat:keyword UNDEF) (dcat:byteSize 1) } [] ?p ?o }",
    ];
    for client in [&*gateway, &reader] {
        let export = client.text("/v1/catalog", "text/turtle");
        for text in queries {
            let rows = select(client, text);
            assert!(!rows.is_empty(), "{text}");
            assert_eq!(rows, select_in(&export, text), "{text}");
        }
    }

    let vault = gateway.get("/v1/datasets/db.vault")["id"].as_str().unwrap().to_owned();
    let everything = |client: &Client| {
        select(client, "SELECT * { ?s ?p ?o FILTER (!STRSTARTS(STR(?s), 'urn:vlake:dcpac:')) }").join("\n")
    };
    let hidden = [
        &vault[..],
        "vault",
        "pay",
        "gone",
        "no-pay",
        "urn:vlake:group:",
        "sqlite://",
        "codes",
        "cron",
        "full",
        "accountName",
        "dcpac:detail",
    ];
    assert_has(&everything(&gateway), &hidden);
    assert_lacks(&everything(&reader), &hidden);
    assert_has(
        &everything(&reader),
        &["db.main.keeper", "column/name", "depth", "record", "SELECT name FROM db.keeper"],
    );
    assert_lacks(&everything(&gateway), &["dcpac:secrets", "dcpac:digest", "dcpac:reported "]);
    assert_eq!(
        query(
            &reader,
            &format!("ASK {{ {{ <urn:uuid:{vault}> ?p ?o }} UNION {{ ?s ?p <urn:uuid:{vault}> }} }}")
        )
        .unwrap()["boolean"],
        false
    );
    assert_lacks(
        &everything(&gateway.user("stranger")),
        &["urn:uuid:", "urn:vlake:signal", "urn:vlake:view:"],
    );
}

#[test]
fn no_query_outruns_its_limits_or_reaches_another_server() {
    let (gateway, hasty) =
        (Gateway::with(&["--sparql-timeout", "100s"]), Gateway::with(&["--sparql-timeout", "300ms"]));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let elsewhere = format!("<http://{}/>", listener.local_addr().unwrap());
    query(&gateway, &format!("SELECT * {{ SERVICE SILENT {elsewhere} {{ ?s ?p ?o }} }}"))
        .unwrap_err()
        .is("invalid_request", &["SERVICE"]);
    send(&gateway, "/sparql", "application/sparql-update", format!("LOAD {elsewhere}"))
        .unwrap_err()
        .is("invalid_request", &["LOAD"]);
    assert!(listener.accept().is_err());

    let endless = [
        "?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l".into(),
        (0..12).map(|at| format!("VALUES ?v{at} {{ 0 1 2 3 4 5 6 7 8 9 }}")).collect(),
        "{ {} UNION {} } ".repeat(45),
        "VALUES () { () () () () } ".repeat(30),
        "{ SELECT ?none { ?s ?p ?o } } ".repeat(6),
    ];
    for pattern in endless {
        query(&hasty, &format!("SELECT (COUNT(*) AS ?n) {{ {pattern} }}"))
            .unwrap_err()
            .is("timed_out", &["--sparql-timeout"]);
    }
    let doubling: String =
        (0..40).map(|at| format!("BIND (CONCAT(?t{at}, ?t{at}) AS ?t{})", at + 1)).collect();
    let long = "x".repeat(60_000);
    let cases = [
        (format!("ASK {{ BIND ('ab' AS ?t0) {doubling} }}"), "256 MB"),
        (format!("SELECT * {{ BIND ('{long}' AS ?t) ?a ?b ?c . ?d ?e ?f }} ORDER BY ?t"), "256 MB"),
        (format!("SELECT ?t {{ BIND ('{long}' AS ?t) VALUES ?n {{ 1 2 3 4 5 6 }} ?a ?b ?c }}"), "64 MB"),
        (
            format!(
                "SELECT ({}'ab'{} AS ?t) {{}}",
                "REPLACE(".repeat(8),
                ", '.', '$0$0$0$0$0$0$0$0')".repeat(8)
            ),
            "REPLACE",
        ),
        (format!("ASK {{ FILTER ({}'a'{}) }}", "substr (".repeat(29), ", 1)".repeat(29)), "use BIND"),
        (
            format!("ASK {{ {} ?s ?p '{long}' {} }}", "FILTER rdf:f(EXISTS { ".repeat(15), "})".repeat(15)),
            "use BIND",
        ),
        (format!("ASK {}{}", "{".repeat(5000), "}".repeat(5000)), "brackets"),
        (format!("ASK {{ FILTER ({}true) }}", "!".repeat(100_000)), "operators"),
        (format!("ASK {{ FILTER (1{}) }}", " + 1".repeat(4000)), "expressions"),
        (format!("ASK {{ {} }}", "?s ?p ?o . ".repeat(2000)), "triple patterns"),
        (format!("ASK {{ {} }}", "{} UNION ".repeat(20_000) + "{}"), "groups"),
        (format!("ASK {{}} # {}", "x".repeat(300_000)), "bytes"),
    ];
    for (text, words) in cases {
        query(&gateway, &text).unwrap_err().is("too_large", &[words]);
    }
    // The parser must not try each nesting in several ways.
    for (open, close) in [
        ("(", ")"),
        ("STR(", ")"),
        ("<urn:f>(", ")"),
        ("COALESCE(", ")"),
        ("-(", ")"),
        ("1 IN (", ")"),
        ("SUBSTR('a', ", ")"),
        ("REGEX('a', ", ")"),
    ] {
        for core in ["1", "1 +"] {
            let outcome =
                query(&hasty, &format!("ASK {{ FILTER ({}{core}{}) }}", open.repeat(29), close.repeat(29)));
            assert!(
                outcome.as_ref().map_or_else(|problem| problem.status < 500, |_| core == "1"),
                "{open} {outcome:?}"
            );
        }
    }
    assert!(gateway.peak_memory() < 1500 && hasty.peak_memory() < 600);
}
