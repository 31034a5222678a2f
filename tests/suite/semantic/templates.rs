//! Templates, whose values are bound and never pasted.

use serde_json::{Value, json};
use vlake_tests::{Gateway, Server, assert_has};

use super::allow;

fn typed(parameters: &[(&str, &str)]) -> Value {
    parameters.iter().map(|(name, kind)| json!({"name": name, "type": kind})).collect()
}

#[test]
fn a_template_in_sql_runs_with_typed_values_and_its_callers_rights() {
    let database = Server::Postgres.database(
        "CREATE TABLE sale (who text, amount numeric(20, 2), day date, at timestamptz, paid boolean, ratio float8);
         INSERT INTO sale VALUES ('o''hara', 123456789012345678.91, '2024-01-02', '2024-01-02 10:00+00', true, 0.1), ('bob', 1, '2024-01-03', now(), false, 2);
         CREATE TABLE secret (n int)",
    );
    let mut gateway = Gateway::start();
    gateway.source("db", &database.url, json!({}));
    let sql = "SELECT who, '$who' FROM db.sale WHERE who = $who AND amount = $amount AND day >= $day AND at = $at AND paid = $paid AND ratio = $ratio LIMIT $most";
    let mut parameters = typed(&[
        ("who", "text"),
        ("amount", "decimal"),
        ("day", "date"),
        ("at", "timestamp"),
        ("paid", "boolean"),
        ("ratio", "double"),
    ]);
    parameters.as_array_mut().unwrap().push(json!({"name": "most", "type": "integer", "default": 5}));
    let file = json!({"templates": [{"name": "sales", "sql": sql, "parameters": parameters}, {"name": "secrets", "sql": "SELECT * FROM db.secret"}]});
    assert_eq!(gateway.call("POST /v1/apply", file)["changes"].as_array().unwrap().len(), 2);
    gateway.restart();
    assert_eq!(gateway.call("POST /v1/apply", gateway.get("/v1/export"))["changes"], json!([]));

    let user = gateway.user("u");
    allow(&gateway, "u", &["read"], json!({"dataset": "db.sale"}));
    let run = |name: &str, value: Value| {
        let mut params = json!({"who": "o'hara", "amount": "123456789012345678.91", "day": "2024-01-02", "at": "2024-01-02T11:00:00+01:00", "paid": true, "ratio": 0.1});
        params[name] = value;
        user.try_call("POST /v1/templates/sales/run", json!({"params": params}))
            .map(|mut answer| answer["rows"].take())
    };
    assert_eq!(run("most", Value::Null).unwrap(), json!([["o'hara", "$who"]]));
    for (name, value) in [
        ("who", json!("x' OR '1'='1")),
        ("who", json!("$day")),
        ("amount", json!("123456789012345678.92")),
        ("amount", json!(-1)),
        ("most", json!("0")),
    ] {
        assert_eq!(run(name, value).unwrap(), json!([]), "{name}");
    }
    for (name, value) in [
        ("most", json!("1; DROP")),
        ("amount", json!("1 OR true")),
        ("day", json!("02/01/2024")),
        ("who", json!(["a"])),
        ("who", Value::Null),
        ("other", json!(1)),
    ] {
        run(name, value).unwrap_err().is("invalid_request", &[&format!("\"{name}\"")]);
    }
    assert_has(&user.get("/v1/queries")["items"][0]["params"].to_string(), &["o'hara", "2024-01-02"]);
    gateway.policy(
        "none",
        json!({"effect": "filter", "to": ["u"], "on": {"dataset": "db.sale"}, "rows": "who = 'bob'"}),
    );
    assert_eq!(run("most", json!(1)).unwrap(), json!([]));

    assert_eq!(user.each("/v1/templates", "name"), json!(["sales"]));
    user.refused("POST /v1/templates/secrets/run", json!({})).is("not_found", &["template"]);
    user.refused("PUT /v1/templates/mine", json!({"sql": "SELECT 1"})).is("forbidden", &[]);
    for (template, words) in [
        (json!({"sql": "SELECT $a"}), "$a"),
        (json!({"sql": "SELECT 1", "parameters": typed(&[("a", "text")])}), "does not use"),
        (json!({"sql": "SELECT $a", "parameters": typed(&[("a", "iri")])}), "only for SPARQL"),
        (
            json!({"sql": "SELECT $a", "parameters": [{"name": "a", "type": "date", "default": "soon"}]}),
            "must be a date",
        ),
        (json!({"sql": "DELETE FROM db.sale"}), "read-only"),
        (
            json!({"sparql": "SELECT * { BIND (1 AS $a) }", "parameters": typed(&[("a", "integer")])}),
            "cannot be bound",
        ),
        (json!({}), "either"),
    ] {
        assert_has(&gateway.refused("PUT /v1/templates/bad", template).detail, &[words]);
    }
}

#[test]
fn a_template_in_sparql_takes_text_tags_and_datasets_as_constants() {
    let gateway = Gateway::start();
    gateway.sqlite_source("db", "CREATE TABLE a (n INT); CREATE TABLE b (n INT); CREATE TABLE c (n INT)");
    gateway.tag("red", json!({"aliases": ["rouge"]}));
    gateway.call(
        "POST /v1/datasets/batch",
        json!({"search": {"q": "*"}, "add": {"tags": ["red"], "keywords": ["say \"hi\""]}}),
    );
    let text = "SELECT * { ?d dcat:theme $tag ; dct:title ?title FILTER (?d != $other && EXISTS { { SELECT ?d { ?d dcat:keyword $word } } }) } ORDER BY ?title";
    gateway
        .cli(
            &[
                "template",
                "set",
                "like",
                "--sparql",
                text,
                "--param",
                "tag:tag=rouge",
                "--param",
                "other:dataset",
                "--param",
                "word:text",
            ],
            "",
        )
        .unwrap();
    let user = gateway.user("u");
    ["a", "b"]
        .iter()
        .for_each(|table| allow(&gateway, "u", &["display"], json!({"dataset": format!("db.{table}")})));
    let run = |word: &str, other: &str| {
        let values = [format!("word={word}"), format!("other={other}")];
        gateway.cli_with(
            &[("VLAKE_TOKEN", &user.token)],
            &["template", "run", "like", "--format", "csv", "--param", &values[0], "--param", &values[1]],
            "",
        )
    };
    let id = gateway.get("/v1/datasets/db.b")["id"].as_str().unwrap().to_owned();
    assert_eq!(
        run("say \"hi\"", "db.a").unwrap(),
        format!("d,tag,title\r\nurn:uuid:{id},urn:vlake:tag:red,db.main.b\r\n")
    );
    assert_eq!(run("x\" } } UNION { ?d ?p ?o } } #", "db.a").unwrap(), "d,tag,title\r\n");
    assert_has(&run("x", "db.c").unwrap_err(), &["no dataset \"db.c\""]);
}

#[test]
fn a_parameter_acts_as_a_constant_wherever_it_stands() {
    let gateway = Gateway::start();
    gateway
        .sqlite_source("db", "CREATE TABLE t (n INT); INSERT INTO t VALUES (2), (1); CREATE TABLE u (n INT)");
    gateway.curate("db.t", json!({"keywords": ["old"]}));
    let sql = "SELECT -$x AS minus, sum(n * $x) / $d AS total FROM db.t GROUP BY $x ORDER BY $x LIMIT -$x";
    gateway.call(
        "PUT /v1/templates/signs",
        json!({"sql": sql, "parameters": typed(&[("x", "integer"), ("d", "decimal")])}),
    );
    assert_eq!(
        gateway
            .cli(&["template", "run", "signs", "--param", "x=-5", "--param", "d=2", "--format", "csv"], "")
            .unwrap()
            .lines()
            .last(),
        Some("5,-7.5")
    );

    let run = |text: &str, dataset: &str| {
        let parameters = json!([{"name": "d", "type": "dataset", "default": dataset}]);
        gateway.call("PUT /v1/templates/t", json!({"sparql": text, "parameters": parameters}));
        gateway.cli(&["template", "run", "t"], "").unwrap()
    };
    let unless_old = "SELECT $d ?title { $d dct:title ?title MINUS { $d dcat:keyword 'old' } }";
    assert_has(
        &run(unless_old, "db.u"),
        &["db.main.u", gateway.get("/v1/datasets/db.u")["id"].as_str().unwrap()],
    );
    vlake_tests::assert_lacks(&run(unless_old, "db.t"), &["db.main.t"]);
    assert_has(&run("DESCRIBE $d", "db.t"), &["db.main.t"]);
    assert_eq!(gateway.user("u").each("/v1/templates", "name"), json!([]));
}
