//! What the API tells of a dataset's joins and audience, a query's plan, and a source's harvests, and to whom.

use std::net::TcpListener;

use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, Server, assert_has, assert_lacks, eventually};

use super::Office;

const MORE: &str = "ALTER TABLE staff ADD UNIQUE (code), ADD manager int REFERENCES staff;
    CREATE TABLE badges (holder int REFERENCES staff, code varchar(9) REFERENCES staff (code));
    CREATE TABLE secrets (holder int REFERENCES staff)";

#[test]
fn relationships_have_only_the_ends_that_the_caller_may_see() {
    let Office { gateway, boss, temp, guest, database: _database, .. } =
        Office::new(Server::Postgres, MORE, json!({}));
    gateway.policy("hide", json!({"effect": "deny", "to": ["temp"], "on": {"dataset": "db.secrets"}}));
    let joins = |user: &Client, table: &str| {
        let end = |own: &Value| {
            format!("{}.{}", own["sql_name"].as_str().unwrap(), own["columns"][0].as_str().unwrap())
        };
        let page = user.get(&format!("/v1/datasets/db.{table}/relationships"));
        let all = page["items"].as_array().unwrap().iter();
        Vec::from_iter(
            all.map(|own| format!("{} {}", end(&own["from"]), end(&own["to"])).replace("db.public.", "")),
        )
    };
    let all = [
        "badges.code staff.code",
        "badges.holder staff.id",
        "secrets.holder staff.id",
        "staff.manager staff.id",
    ];
    assert_eq!(joins(&boss, "staff"), all);
    assert_eq!(joins(&boss, "badges"), all[..2]);
    assert_eq!(joins(&temp, "staff"), [all[1], all[3]]);
    guest.refused("GET /v1/datasets/db.staff/relationships", Value::Null).is("not_found", &[]);
    assert_has(
        &gateway.cli(&["dataset", "relationships", "db.badges"], "").unwrap(),
        &["db.public.staff (code)"],
    );
}

#[test]
fn a_datasets_audience_is_for_its_stewards() {
    let Office { gateway, clerk, boss, database: _database, .. } = Office::plain();
    gateway.call("PATCH /v1/users/lead", json!({"disabled": true}));
    let path = "/v1/datasets/db.staff/audience";
    assert_eq!(gateway.each(path, "user"), json!(["admin", "boss", "clerk", "temp"]));
    assert_eq!(gateway.each(path, "restricted"), json!([false, false, true, true]));
    let first = gateway.get(&format!("{path}?limit=2"));
    let rest = gateway.get(&format!("{path}?limit=2&cursor={}", first["next"].as_str().unwrap()));
    assert_eq!((&rest["items"][0]["policies"], &rest["next"]), (&json!(["no-pay", "read"]), &Value::Null));
    assert_has(&gateway.cli(&["dataset", "audience", "db.staff"], "").unwrap(), &["clerk", "no-pay"]);

    boss.refused(&format!("GET {path}"), Value::Null).is("forbidden", &["steward"]);
    assert_eq!(boss.get("/v1/me")["steward"], false);
    gateway.policy(
        "govern",
        json!({"effect": "allow", "to": ["boss"], "actions": ["govern"], "on": {"source": "db"}}),
    );
    assert_eq!(boss.each(path, "user"), gateway.each(path, "user"));
    assert_eq!([&boss.get("/v1/me")["steward"], &boss.get("/v1/me")["admin"]], [true, false]);

    let own = clerk.get("/v1/datasets/db.staff");
    assert_eq!(own["actions"], json!(["display", "read"]));
    assert_eq!([&own["variables"][1]["masked"], &own["variables"][2]["masked"]], [false, true]);
}

#[test]
fn a_receipt_has_the_plan_that_ran_and_nothing_from_beneath_the_guard() {
    let Office { gateway, lead, database: _database, .. } = Office::plain();
    gateway.write("teams.csv", "id,team\n1,red\n2,red\n3,blue\n4,blue\n");
    gateway.file_source(json!({}));
    gateway.policy("files", json!({"effect": "allow", "to": ["lead"], "on": {"store": "default"}}));
    let receipt = |sql: &str| {
        let answer = lead.call("POST /v1/query", json!({"sql": sql}));
        lead.get(&format!("/v1/queries/{}", answer["query_id"].as_str().unwrap()))
    };
    let sql = "SELECT team, max(pay) AS most FROM db.staff JOIN f.teams USING (id) GROUP BY team ORDER BY most LIMIT 1";
    let ran = receipt(sql);
    let steps = ran["plan"].as_array().unwrap();
    let top =
        Vec::from_iter(steps[..3].iter().map(|own| json!([own["operation"], own["rows"], own["inputs"][0]])));
    assert_eq!(top, [json!(["Sort", 1, 1]), json!(["Group", 1, 2]), json!(["Join", 2, 3])]);
    let reads =
        steps.iter().filter_map(|own| Some((&ran["scans"][own["scan"].as_u64()? as usize], &own["rows"])));
    let from_db = Vec::from_iter(reads.filter(|(scan, _)| scan["source"] == "db").map(|(_, rows)| rows));
    assert_eq!(from_db, [2]);
    assert_lacks(
        &json!([ran["plan"], ran["scans"]]).to_string().replace("\":60", ""),
        &["north", "red", " 60"],
    );

    let best =
        receipt("SELECT id FROM f.teams WHERE team = (SELECT max(team) FROM f.teams) ORDER BY team LIMIT 1");
    assert_lacks(&best["plan"].to_string(), &["(red", "'red", " red"]);

    let explained = receipt(&format!("EXPLAIN {sql}"));
    assert_eq!((&explained["scans"], &explained["plan"][0]["rows"]), (&json!([]), &Value::Null));
    assert_eq!(explained["planned_scans"].as_array().unwrap().len(), 2);
    assert_lacks(&explained.to_string(), &["north"]);
}

#[test]
fn a_connection_is_tested_without_storing_anything() {
    let Office { gateway, boss, database, .. } = Office::plain();
    let url = database.account("right", &["SELECT ON staff"]);
    let test = "POST /v1/connection-test";
    assert!(gateway.call(test, json!({"url": url}))["milliseconds"].is_number());
    gateway.refused(test, json!({"url": url, "password": "wrong"})).is("connection_failed", &["password"]);
    gateway.refused(&format!("{test}?source=db"), json!({"password": "wrong"})).is("connection_failed", &[]);
    boss.refused(test, json!({"url": url})).is("forbidden", &["administrator"]);
    assert_has(&gateway.cli(&["source", "test", "db"], "").unwrap(), &["connected in"]);
    assert_eq!(gateway.each("/v1/sources", "state"), json!(["up"]));
    assert_eq!(gateway.each("/v1/sources?details=false", "url"), json!([null]));
    assert_eq!(boss.rows("SELECT count(*) FROM db.staff"), json!([[3]]));
}

#[test]
fn a_harvest_is_listed_while_it_lasts() {
    let (gateway, silent) = (Gateway::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (url, user) = (format!("postgres://u@{}/db", silent.local_addr().unwrap()), gateway.user("ana"));
    std::thread::scope(|scope| {
        let adding = scope.spawn(|| gateway.refused("POST /v1/sources", json!({"name": "slow", "url": url})));
        eventually("it is listed", || gateway.each("/v1/harvests", "phase") == json!(["connecting"]));
        assert_eq!(user.each("/v1/harvests", "source"), json!([]));
        drop(silent);
        adding.join().unwrap().is("connection_failed", &[]);
    });
    assert_eq!(gateway.each("/v1/harvests", "source"), json!([]));
}
