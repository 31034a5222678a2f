//! SPARQL updates, which are writes like any other.

use serde_json::{Value, json};
use vlake_tests::{Client, Gateway};

use super::{allow, found, ran, select, update};

const STAFF: &str = "?d dct:title 'db.main.staff'";

fn office() -> (Gateway, Client) {
    let gateway = Gateway::start();
    gateway.sqlite_source("db", "CREATE TABLE staff (name TEXT, site TEXT); INSERT INTO staff VALUES ('ada', 'north'), ('bob', 'south'); CREATE TABLE secret (n INT)");
    gateway.tag("personal", json!({}));
    gateway.policy("open", json!({"effect": "allow", "to": ["u"], "on": {"dataset": "db.staff"}}));
    gateway
        .policy("masked", json!({"effect": "mask", "to": ["*"], "on": {"tag": "personal"}, "mask": "null"}));
    let user = gateway.user("u");
    (gateway, user)
}

#[test]
fn a_changed_tag_or_policy_holds_from_the_next_query() {
    let (mut gateway, user) = office();
    let names = || user.column("SELECT name FROM db.staff ORDER BY site");
    let tagging = "INSERT DATA { tag:naming skos:broader tag:given . tag:given skos:broader tag:personal ; skos:prefLabel 'Given' } ;
        INSERT { ?column dcat:theme ?tag } WHERE { ?column csvw:name 'name' . ?tag skos:broader/skos:prefLabel 'Given' }";
    update(&gateway, tagging).unwrap();
    assert_eq!(
        (names(), found(&gateway, "tag=personal")),
        (json!([null, null]), vec!["db.main.staff".into()])
    );
    update(&gateway, "DELETE DATA { tag:given skos:broader tag:personal }").unwrap();
    assert_eq!(names(), json!(["ada", "bob"]));

    let filter = format!(
        "PREFIX : <urn:vlake:policy:north#> INSERT {{
           <urn:vlake:policy:north> a odrl:Policy ; dct:title 'north' ; odrl:prohibition :rule .
           :rule a odrl:Prohibition, dcpac:RowFilter ; odrl:assignee <urn:vlake:group:u> ; odrl:action odrl:read ;
             odrl:target ?d ; dcpac:onDataset ?d ; dcpac:expression \"site = 'north'\" }} WHERE {{ {STAFF} }}"
    );
    update(&gateway, &filter).unwrap();
    assert_eq!(names(), json!(["ada"]));
    let rewrite = |sql: &str| {
        format!(
            "DELETE {{ ?r dcpac:expression ?old }} INSERT {{ ?r dcpac:expression \"{sql}\" }} WHERE {{ ?r a dcpac:RowFilter ; dcpac:expression ?old }}"
        )
    };
    update(&gateway, &rewrite("nothing = 1")).unwrap_err().is("invalid_request", &["does not fit"]);
    update(&gateway, &rewrite("site = 'south'")).unwrap();
    assert_eq!(names(), json!(["bob"]));
    assert_eq!(gateway.each("/v1/changes?name=north", "action"), json!(["change", "add"]));
    update(
        &gateway,
        "DELETE { ?s ?p ?o } WHERE { ?s ?p ?o FILTER STRSTARTS(STR(?s), 'urn:vlake:policy:open') }",
    )
    .unwrap();
    user.fails("SELECT * FROM db.staff").is("not_found", &[]);

    // What is said in other vocabularies is kept, through harvests and starts.
    let notes = format!(
        "INSERT {{ ?d <urn:x:quality> 0.90, 'gut'@de ; dct:license <urn:x:open> ; dct:description 'People' }} WHERE {{ {STAFF} }}"
    );
    gateway.cli(&["sparql", "--update", &notes], "").unwrap();
    gateway.call("PATCH /v1/sources/db", json!({"name": "hr"}));
    gateway.restart();
    assert_eq!(
        select(&gateway, "SELECT ?o { [] dct:description 'People' ; <urn:x:quality>|dct:license ?o }"),
        ["0.9", "gut", "urn:x:open"]
    );
}

#[test]
fn what_the_lake_would_not_obey_is_not_stored() {
    let (gateway, _) = office();
    let before = select(&gateway, "SELECT * { ?s ?p ?o }");
    let fine = format!("INSERT {{ ?d dcat:keyword 'kept?' }} WHERE {{ {STAFF} }} ;");
    let cases = [
        ("INSERT DATA { <urn:vlake:user:u> odrl:partOf <urn:vlake:group:admins> }".into(), "cannot change"),
        ("DELETE WHERE { ?s a dcat:DataService ; dcat:endpointURL ?url }".into(), "cannot change"),
        ("INSERT DATA { <urn:x:a> <urn:x:b> <urn:x:c> }".into(), "cannot change"),
        (
            format!(
                "DELETE {{ ?d dct:title ?t }} INSERT {{ ?d dct:title 'other' }} WHERE {{ {STAFF} ; dct:title ?t }}"
            ),
            "cannot change",
        ),
        (format!("INSERT {{ ?d dcpac:digest 'x' }} WHERE {{ {STAFF} }}"), "cannot change"),
        ("DELETE WHERE { ?column csvw:name 'site' }".into(), "csvw:name needs a value"),
        ("INSERT DATA { <urn:vlake:policy:open#rule> odrl:duty <urn:x:pay> }".into(), "cannot change"),
        ("DELETE WHERE { ?rule dcpac:onDataset ?d }".into(), "cannot change"),
        ("INSERT DATA { <urn:vlake:policy:open#rule> odrl:action odrl:sell }".into(), "must be one of"),
        ("INSERT DATA { tag:personal skos:broader tag:personal }".into(), "cannot be broader"),
        ("DELETE WHERE { tag:personal ?p ?o }".into(), "in use"),
        (format!("INSERT {{ ?d dct:temporal [] }} WHERE {{ {STAFF} }}"), "blank nodes"),
        ("INSERT DATA { GRAPH <urn:g> { tag:personal skos:altLabel 'x' } }".into(), "one default graph"),
        ("CLEAR ALL".into(), "refused"),
    ];
    for (text, words) in cases {
        let problem = update(&gateway, &format!("{fine} {text}")).expect_err(&text);
        assert!(problem.status < 500 && problem.detail.contains(words), "{text}: {problem:?}");
    }
    assert_eq!(select(&gateway, "SELECT * { ?s ?p ?o }"), before);
}

#[test]
fn a_service_account_updates_only_within_its_rights() {
    let (gateway, user) = office();
    let bot = gateway.user("bot");
    allow(&gateway, "bot", &["modify"], json!({"dataset": "db.staff"}));
    gateway.curate("db.staff", json!({"column_tags": {"name": ["personal"]}}));
    update(&user, "INSERT DATA {}").unwrap_err().is("forbidden", &[]);
    update(&bot, "INSERT { ?d dcat:keyword 'seen' } WHERE { ?d a dcat:Dataset }").unwrap();
    assert_eq!(found(&gateway, "q=seen"), ["db.main.staff"]);

    update(&bot, "DELETE WHERE { ?s dcat:theme tag:personal }")
        .unwrap_err()
        .is("forbidden", &["policies select"]);
    update(&bot, "INSERT DATA { tag:mine a skos:Concept }").unwrap_err().is("forbidden", &["steward"]);
    update(&bot, &format!("DELETE WHERE {{ {STAFF} ; ?p ?o }}")).unwrap_err().is("forbidden", &["delete"]);
    update(&bot, "DELETE WHERE { <urn:vlake:policy:masked#rule> ?p ?o }").unwrap();
    assert_eq!(user.column("SELECT name FROM db.staff"), json!([null, null]));
    let ids = [gateway.get("/v1/datasets/db.secret")["id"].clone(), json!(uuid::Uuid::new_v4())];
    let [hidden, absent] = ids.map(|id: Value| {
        let id = id.as_str().unwrap();
        update(&bot, &format!("INSERT DATA {{ <urn:uuid:{id}> dct:title 'db.main.secret' }}"))
            .unwrap_err()
            .detail
            .replace(id, "")
    });
    assert_eq!(hidden, absent);

    // The paper's example: delete all that an activity has computed.
    ran(&gateway, "j", 1, json!([]), json!(["db.staff"]));
    allow(&gateway, "bot", &["delete"], json!({"dataset": "db.staff"}));
    update(&bot, "DELETE { ?d ?p ?o } WHERE { [] dcpac:job 'j' ; prov:generated ?d . ?d ?p ?o }").unwrap();
    assert_eq!(found(&gateway, ""), ["db.main.secret"]);
}
