use serde_json::{Value, json};
use vlake_tests::{assert_has, assert_lacks};

use super::{KINDS, STAFF, allow, ended, files_of, output, succeeded, two_databases, with_folder};

const MIGRATE: &str = "POST /v1/datasets/shop.staff/migration";
const BACK: &str = "DELETE /v1/datasets/shop.staff/migration";

#[test]
fn a_table_keeps_its_name_its_identifier_and_its_policies_and_can_go_back() {
    let sites = "CREATE TABLE sites (site text, city text); INSERT INTO sites VALUES ('north', 'Oslo')";
    let (mut gateway, old, new) = two_databases(&format!("{STAFF}; {sites}"));
    let (ana, id) = (gateway.user("ana"), gateway.get("/v1/datasets/shop.staff")["id"].take());
    allow(&gateway, "read", "*", &["read"], "shop");
    gateway.policy(
        "north",
        json!({"effect": "filter", "to": ["*"], "on": {"dataset": "shop.staff"}, "rows": "site = 'north'"}),
    );
    ana.refused(MIGRATE, json!({"into": "mart"})).is("forbidden", &[]);
    allow(&gateway, "mart", "*", &["read"], "mart");
    gateway.refused(MIGRATE, json!({"into": "mart"})).is("forbidden", &["ana", "row filter"]);
    gateway.call("DELETE /v1/policies/mart", Value::Null);

    let run = succeeded(&gateway, &gateway.call(MIGRATE, json!({"into": "mart"})));
    assert_eq!((&run["rows"], run["checksum"].as_str().unwrap().len()), (&json!(3), 16));
    assert_eq!(new.sorted_rows("TABLE staff"), old.sorted_rows("TABLE staff"));
    new.run("UPDATE staff SET name = 'Moved' WHERE id = 1");
    old.run("ALTER TABLE staff RENAME TO retired");
    gateway.restart();
    assert_eq!(gateway.harvest("shop")["removed"], json!([]));
    let shown = gateway.get("/v1/datasets/shop.staff");
    assert_eq!((&shown["id"], &shown["migrated_to"]), (&id, &json!("mart.public.staff")));
    let bo = gateway.user("bo");
    assert_eq!(bo.column("SELECT name FROM shop.staff ORDER BY id"), json!(["Moved", "=Cy"]));
    assert_lacks(&bo.get("/v1/datasets/shop.staff").to_string(), &["mart"]);
    bo.fails("SELECT * FROM shop.retired").is("not_found", &[]);
    let joined = "SELECT name, city FROM shop.staff JOIN shop.sites USING (site) WHERE id = 1";
    assert_eq!(gateway.rows(joined), json!([["Moved", "Oslo"]]));

    gateway.refused("DELETE /v1/datasets/mart.staff/content", Value::Null).is("conflict", &["migrat"]);
    gateway
        .refused("POST /v1/writes", json!({"sql": "SELECT 1", "into": "mart.staff", "replace": true}))
        .is("conflict", &["migrat"]);
    gateway.refused("DELETE /v1/datasets/mart.staff", Value::Null).is("conflict", &["migrat"]);
    gateway.refused("DELETE /v1/datasets/shop.staff", Value::Null).is("conflict", &["migrat"]);
    let dropped =
        |name| json!({"time": chrono::Utc::now(), "outputs": [{"location": name, "removed": true}]});
    assert_has(&gateway.refused("POST /v1/events", dropped("mart.staff")).detail, &["migrat"]);
    gateway.call("POST /v1/events", dropped("shop.staff"));
    assert_eq!(gateway.rows(joined), json!([["Moved", "Oslo"]]));
    gateway.refused("DELETE /v1/sources/mart", Value::Null).is("conflict", &["migration"]);
    gateway.refused(BACK, Value::Null).is("schema_changed", &["its own table"]);
    old.run("ALTER TABLE retired RENAME TO staff");
    assert_has(&gateway.cli(&["migrate", "shop.staff", "--back"], "").unwrap(), &["its own source"]);
    assert_eq!(gateway.rows(joined), json!([["Ana", "Oslo"]]));
    gateway.call("DELETE /v1/datasets/mart.staff/content", Value::Null);
    assert!(new.try_run("TABLE staff").is_err());
}

#[test]
fn every_type_verifies_in_both_kinds_of_output() {
    let (gateway, _old, _new) = two_databases(KINDS);
    std::fs::create_dir(gateway.file("out")).unwrap();
    output(&gateway, "out", &format!("file://{}", gateway.file("out").display()));
    let all = || gateway.rows("SELECT * FROM shop.kinds ORDER BY id");
    let before = all();
    for into in ["out", "mart.public.copy"] {
        assert_has(
            &gateway.cli(&["migrate", "shop.kinds", "--into", into], "").unwrap(),
            &["copied 3 rows", "checksum"],
        );
        assert_eq!(all(), before);
        gateway.cli(&["migrate", "shop.kinds", "--back"], "").unwrap();
    }
}

#[test]
fn a_copy_that_differs_is_deleted_and_nothing_is_switched() {
    let (gateway, old, new) = two_databases(STAFF);
    // Each of these changes a value between the copying and the check.
    new.run(
        "CREATE FUNCTION spoil() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN UPDATE staff SET pay = 11 WHERE id = 1; END';
         CREATE EVENT TRIGGER spoil ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION spoil()",
    );
    let fails = |words: &str| {
        let run = ended(&gateway, &gateway.call(MIGRATE, json!({"into": "mart"})));
        assert_has(&run["error"].to_string(), &[words]);
        assert!(new.try_run("TABLE staff").is_err());
        assert_eq!(gateway.get("/v1/datasets/shop.staff")["is_migrated"], false);
    };
    fails("the copy differs");
    new.run("CREATE OR REPLACE FUNCTION spoil() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2); END'");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            vlake_tests::eventually("it has been copied", || !new.running("PRIMARY KEY").is_empty());
            old.run("UPDATE staff SET pay = 12 WHERE id = 2");
        });
        fails("changed while it was copied");
    });
}

#[test]
fn a_migrated_file_is_downloaded_from_its_copy() {
    let gateway = with_folder();
    gateway.write("in/prices.csv", "id,price\n1,2.50\n");
    gateway.source("old", &format!("file://{}", gateway.file("in").display()), json!({}));
    succeeded(&gateway, &gateway.call("POST /v1/datasets/old.prices/migration", json!({"into": "out"})));
    std::fs::remove_dir_all(gateway.file("in")).unwrap();
    assert_eq!(files_of(&gateway), ["prices.parquet"]);
    assert_has(&gateway.text("/v1/datasets/old.prices/content", "text/csv"), &["1,2.50"]);
}
