//! Every column type of each server: its edge values are read back, then found again by filters.

use serde::Deserialize;
use serde_json::{Value, json};
use vlake_tests::{Client, Database, Gateway, Server, checkout};

#[derive(Deserialize)]
struct Table {
    r#type: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    sql: String,
    setup: Option<String>,
    only: Option<String>,
    name: String,
    values: Vec<Sample>,
}

#[derive(Deserialize)]
struct Sample {
    insert: String,
    json: Option<String>,
    /// The server's own text for a value that must be refused.
    text: Option<String>,
}

/// Floats are compared as numbers, whatever their digits.
fn same(found: &Value, expected: &Value, is_float: bool) -> bool {
    match (found, expected) {
        (Value::Number(a), Value::Number(b)) if is_float => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, is_float))
        }
        _ => found == expected,
    }
}

/// The value as a constant in the gateway's SQL, for the types whose filters go to the source.
fn constant(type_name: &str, value: &Value) -> Option<String> {
    let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
    match type_name {
        "text" => Some(format!("'{}'", text.replace('\'', "''"))).filter(|text| text.len() < 2000),
        "date" | "timestamp" | "timestamptz" => {
            text.starts_with(|c: char| c.is_ascii_digit()).then(|| format!("'{text}'"))
        }
        "real" | "double" => Some(format!("CAST('{text}' AS {type_name})")),
        _ if type_name.starts_with("decimal") => Some(format!("CAST('{text}' AS {type_name})")),
        _ if type_name.starts_with("list") || !(value.is_number() || value.is_boolean()) => None,
        _ => Some(text),
    }
}

fn load(server: Server, file: &str) -> (Database, Vec<Case>) {
    let mut cases =
        toml::from_str::<Table>(&std::fs::read_to_string(checkout(file)).unwrap()).unwrap().r#type;
    cases.retain(|case| {
        case.only.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(&format!("{server:?}")))
    });
    let mut setup = String::from(if server == Server::Postgres {
        "SET TimeZone = 'UTC';"
    } else {
        "SET sql_mode = '', time_zone = '+00:00';"
    });
    for (at, case) in cases.iter().enumerate() {
        setup.extend(case.setup.iter().map(|statements| format!("{statements};\n")));
        setup +=
            &format!("CREATE TABLE t{at} (id int, v {}); INSERT INTO t{at} VALUES (0, NULL);\n", case.sql);
        setup.extend(
            case.values
                .iter()
                .zip(1..)
                .map(|(sample, id)| format!("INSERT INTO t{at} VALUES ({id}, {});\n", sample.insert)),
        );
    }
    (server.database(&setup), cases)
}

fn faults(client: &Client, at: usize, case: &Case) -> Vec<String> {
    let mut faults = Vec::new();
    let mut expect = |sql: String, holds: &dyn Fn(&Value) -> bool, wanted: &dyn std::fmt::Debug| {
        let found = client
            .try_rows(&sql)
            .unwrap_or_else(|problem| json!({"code": problem.code, "detail": problem.detail}));
        faults.extend((!holds(&found)).then(|| format!("{}: {sql} gave {found}, not {wanted:?}", case.sql)));
    };
    let (mut good, mut rows) = (vec!["0".to_owned()], vec![json!([0, null])]);
    for (sample, id) in case.values.iter().zip(1..) {
        if let Some(json) = &sample.json {
            good.push(id.to_string());
            rows.push(json!([id, serde_json::from_str::<Value>(json).unwrap()]));
            continue;
        }
        let is_refused = |found: &Value| {
            found["code"] == "inexact_value" && found["detail"].as_str().unwrap().contains("column \"v\"")
        };
        expect(format!("SELECT v FROM db.t{at} WHERE id = {id}"), &is_refused, &"an error");
        expect(
            format!("SELECT v FROM as_text.t{at} WHERE id = {id}"),
            &|found| found[0][0] == json!(sample.text),
            &sample.text,
        );
    }
    let (good, is_float) =
        (format!("id IN ({})", good.join(", ")), case.name.contains("real") || case.name.contains("double"));
    expect(
        format!("SELECT id, v FROM db.t{at} WHERE {good} ORDER BY id"),
        &|found| same(found, &json!(rows), is_float),
        &json!(rows).to_string(),
    );
    expect(
        format!("SELECT id FROM db.t{at} WHERE v IS NULL"),
        &|found| *found == json!([[0]]),
        &"the NULL row",
    );

    // One query tries each value, and the same tests are then done by the gateway on the rows that it has read.
    let constants: Vec<_> =
        rows[1..].iter().filter_map(|row| Some((row[0].clone(), constant(&case.name, &row[1])?))).collect();
    let tests: Vec<_> = constants
        .iter()
        .flat_map(|(id, constant)| ["=", "<"].map(|op| (format!("{id} {op}"), format!("v {op} {constant}"))))
        .collect();
    if !tests.is_empty() {
        let each = |condition: &dyn Fn(&str) -> String| {
            let selects = tests.iter().map(|(label, test)| {
                format!("SELECT '{label}', id FROM db.t{at} WHERE {good} AND {}", condition(test))
            });
            format!("SELECT * FROM ({}) ORDER BY 1, 2", selects.collect::<Vec<_>>().join(" UNION ALL "))
        };
        let local = client.rows(&each(&|test| format!("CASE WHEN {test} THEN id + 1 END > 0")));
        let finds_each = |found: &Value| {
            constants
                .iter()
                .all(|(id, _)| found.as_array().unwrap().contains(&json!([format!("{id} ="), id])))
        };
        expect(each(&|test| test.into()), &|found| *found == local && finds_each(found), &local.to_string());
    }
    faults
}

fn check(server: Server, file: &str) {
    let ((database, cases), gateway) = (load(server, file), Gateway::start());
    assert_eq!(gateway.source("db", &database.url, json!({}))["warnings"], json!([]));
    let refusing =
        cases.iter().enumerate().filter(|(_, case)| case.values.iter().any(|sample| sample.json.is_none()));
    let include: Vec<_> = refusing.map(|(at, _)| format!("t{at}")).collect();
    gateway.source("as_text", &database.url, json!({"text_columns": "*.v", "include": include}));
    let types = gateway
        .rows("SELECT table_name, data_type FROM db.information_schema.columns WHERE column_name = 'v'");
    let mut found = Vec::new();
    for (at, case) in cases.iter().enumerate() {
        let is_named = types.as_array().unwrap().contains(&json!([format!("t{at}"), case.name]));
        found.extend(if is_named {
            faults(&gateway, at, case)
        } else {
            vec![format!("{} is not {}", case.sql, case.name)]
        });
    }
    assert!(cases.len() > 100);
    assert!(found.is_empty(), "{}", found.iter().map(|fault| format!("{fault:.900}\n")).collect::<String>());
}

#[test]
fn postgres_types_are_read_back_exactly() {
    check(Server::Postgres, "tests/cases/postgres-types.toml");
}

#[test]
fn mysql_types_are_read_back_exactly() {
    check(Server::MySql, "tests/cases/mysql-types.toml");
}

#[test]
fn mariadb_types_are_read_back_exactly() {
    check(Server::MariaDb, "tests/cases/mysql-types.toml");
}

#[test]
fn postgres_values_keep_their_meaning_in_expressions() {
    let database = Server::Postgres.database(
        "CREATE TABLE n (id int, v numeric); INSERT INTO n VALUES (1, 6), (2, 0.0625), (3, 7000000000), (4, 1e50);
         CREATE TABLE e (id int, ends timestamptz); INSERT INTO e VALUES (1, 'infinity'), (2, '2001-01-01Z'), (3, '-infinity');
         CREATE TABLE a (id int, a int[]); INSERT INTO a VALUES (1, '{}'), (2, '{5,NULL}'), (3, NULL), (4, '[0:1]={7,8}'), (5, '{{1,2},{3,4}}');
         CREATE DOMAIN qty AS int; CREATE TYPE pair AS (a int, b text);
         CREATE TABLE u (q qty, p pair, j jsonb, i interval, r int4range); INSERT INTO u VALUES (4, ROW(1, 'x'), '{\"k\":1}', '1 mon -2 days', '[1,3)');
         CREATE TABLE m (m money); INSERT INTO m VALUES (4321.09), (-0.09);
         CREATE TABLE s (until timestamp); INSERT INTO s VALUES ('9999-12-31'), ('2020-01-01')",
    );
    let gateway = Gateway::start();
    gateway.source("db", &database.url, json!({}));
    assert_eq!(
        gateway.column("SELECT v FROM db.n ORDER BY id"),
        json!(["6", "0.0625", "7000000000", format!("1{}", "0".repeat(50))])
    );
    assert_eq!(gateway.column("SELECT id FROM db.e WHERE ends > '2020-01-01T00:00:00Z'"), json!([1]));
    gateway.fails("SELECT ends FROM db.e").is("inexact_value", &["\"ends\"", "text_columns"]);
    assert_eq!(
        gateway.column("SELECT a FROM db.a WHERE id < 5 ORDER BY id"),
        json!([[], [5, null], null, [7, 8]])
    );
    gateway.fails("SELECT a FROM db.a WHERE id = 5").is("inexact_value", &["\"a\""]);
    assert_eq!(
        gateway.rows("SELECT q + 1, * FROM db.u"),
        json!([[5, 4, "(1,x)", "{\"k\": 1}", "P1M-2DT0S", "[1,3)"]])
    );
    assert_eq!(gateway.column("SELECT sum(m) FROM db.m"), json!(["4321.00"]));
    for condition in [
        "until > now()",
        "until > DATE '2021-01-01'",
        "until = TIMESTAMP '9999-12-31 00:00:00'",
        "until > current_date",
    ] {
        assert_eq!(
            gateway.column(&format!("SELECT until FROM db.s WHERE {condition}")),
            json!(["9999-12-31T00:00:00"]),
            "{condition}"
        );
    }
}

#[test]
fn mysql_values_keep_their_meaning_in_expressions() {
    let gateway = Gateway::start();
    for (server, name) in Server::MYSQLS.into_iter().zip(["my", "maria"]) {
        let database = server.database(
            "CREATE TABLE b (v tinyint(1)); INSERT INTO b VALUES (0), (1), (42), (-3);
             CREATE TABLE t (v time); INSERT INTO t VALUES ('300:15:00'), ('-00:30:00');
             CREATE TABLE u (u bigint unsigned, b bit(10)); INSERT INTO u VALUES (18446744073709551614, b'1000000011');
             CREATE TABLE y (y year, s set('r', 'g', 'b')); INSERT INTO y VALUES (2024, 'b,r'), (0, '');
             CREATE TABLE wide (v longtext); INSERT INTO wide VALUES (repeat('x', 16777211)), (repeat('y', 40000000))",
        );
        gateway.source(name, &database.url, json!({}));
        assert_eq!(gateway.column(&format!("SELECT sum(v) FROM {name}.b")), json!([40]));
        assert_eq!(
            gateway.column(&format!("SELECT v FROM {name}.t ORDER BY v")),
            json!(["-PT1800S", "PT1080900S"])
        );
        assert_eq!(
            gateway.rows(&format!("SELECT u, b FROM {name}.u WHERE u > 0")),
            json!([[18446744073709551614_u64, 515]])
        );
        assert_eq!(
            gateway.rows(&format!("SELECT y, s FROM {name}.y ORDER BY y")),
            json!([[0, ""], [2024, "r,b"]])
        );
        assert_eq!(gateway.rows(&format!("SELECT y FROM {name}.y WHERE y = 24")), json!([]));
        // The first row fills one frame of the protocol exactly, and the second takes three.
        assert_eq!(
            gateway.column(&format!("SELECT octet_length(v) FROM {name}.wide ORDER BY 1")),
            json!([16777211, 40000000])
        );
    }
}
