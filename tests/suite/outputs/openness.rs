//! A written table gives nobody more than its inputs do.

use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, Server, assert_has, assert_lacks};

use super::{allow, files_of, output, start, with_folder, write};

/// Everyone reads both sources, and sees personal data as its hash.
fn masked() -> (Gateway, Client) {
    let gateway = with_folder();
    gateway.tag("personal", json!({}));
    gateway.curate("hr.staff", json!({"column_tags": {"email": ["personal"]}}));
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"store": "default"}}));
    gateway.policy(
        "personal",
        json!({"effect": "mask", "to": ["*"], "except": ["hr"], "on": {"tag": "personal"}, "mask": "hash"}),
    );
    let ana = gateway.user("ana");
    (gateway, ana)
}

#[track_caller]
fn widens(user: &Client, sql: &str) -> String {
    let problem = user.refused("POST /v1/writes", json!({"sql": sql, "into": "out.t", "replace": true}));
    problem.is("forbidden", &["more than they may read"]).detail.clone()
}

#[test]
fn a_preview_has_the_tables_that_were_written_from_what_it_restricts() {
    let (gateway, _) = masked();
    write(&gateway, "SELECT id, pay FROM hr.staff", "out.t");
    let denial = json!({"effect": "deny", "to": ["ana"], "on": {"dataset": "hr.staff"}});
    let found = gateway.call("POST /v1/preview", json!({"policies": {"shut": denial}}));
    let names = Value::from_iter(found["datasets"].as_array().unwrap().iter().map(|own| own["name"].clone()));
    assert_eq!(names, json!(["hr.main.staff", "out.public.t"]));
}

#[test]
fn tags_follow_their_columns_and_whatever_would_undo_a_mask_is_refused() {
    let (mut gateway, _) = masked();
    gateway.view("contacts", "SELECT id, email AS address FROM hr.staff");
    write(
        &gateway,
        "SELECT c.id, address AS mail, pay * 2 AS twice FROM views.contacts c JOIN hr.staff s ON c.id = s.id",
        "out.t",
    );
    gateway.restart();
    assert_eq!(gateway.get("/v1/datasets/out.t")["column_tags"], json!({"mail": ["personal"]}));
    let bo = gateway.user("bo");
    assert_eq!(
        bo.rows("SELECT mail, twice FROM out.t ORDER BY id"),
        bo.rows("SELECT email, pay * 2 FROM hr.staff ORDER BY id")
    );
    assert_lacks(&bo.text("/v1/datasets/out.t/content", "*/*"), &["a.test"]);
    for sql in [
        "SELECT substr(email, 1, 1) AS first FROM hr.staff",
        "SELECT name FROM hr.staff WHERE email LIKE 'a%'",
        "SELECT name FROM hr.staff ORDER BY email",
        "SELECT a.name FROM hr.staff a JOIN (SELECT 'ana@a.test' AS e) b ON a.email = b.e",
        "SELECT name FROM hr.staff WHERE id IN (SELECT id FROM hr.staff WHERE email LIKE 'a%')",
        "SELECT name FROM hr.staff s WHERE EXISTS (SELECT 1 FROM views.contacts c WHERE c.id = s.id AND address > 'b')",
        "SELECT count(*) FILTER (WHERE email LIKE 'a%') AS n FROM hr.staff",
        "SELECT name, rank() OVER (ORDER BY email) AS r FROM hr.staff",
        "SELECT name FROM hr.staff UNION ALL SELECT email FROM hr.staff",
        "SELECT unnest(string_to_array(email, '@')) AS part FROM hr.staff",
        "WITH m AS (SELECT reverse(email) AS e FROM hr.staff) SELECT e FROM m",
    ] {
        assert_has(&widens(&gateway, sql), &["\"email\""]);
    }
    write(&gateway, "SELECT site, sum(pay) AS pay FROM hr.staff GROUP BY site", "out.totals");
    assert_eq!(bo.column("SELECT pay FROM out.totals ORDER BY site"), json!([40, 20]));
    gateway
        .refused("POST /v1/writes", json!({"sql": "SELECT * FROM out.t", "into": "out.t", "replace": true}))
        .is("invalid_request", &["itself"]);
}

#[test]
fn a_denial_a_filter_or_a_missing_allow_on_an_input_refuses_the_write() {
    let gateway = with_folder();
    let (writer, north) = (gateway.user("writer"), gateway.user("north"));
    allow(&gateway, "writer-in", "writer", &["read"], "hr");
    allow(&gateway, "writer-out", "writer", &["modify"], "out");
    allow(&gateway, "readers", "north", &["read"], "out");
    assert_lacks(&widens(&writer, "SELECT id FROM hr.staff"), &["north"]);
    assert_has(&widens(&gateway, "SELECT count(*) FROM hr.staff"), &["north", "may not be read"]);
    allow(&gateway, "north-in", "north", &["read"], "hr");
    gateway.policy(
        "own",
        json!({"effect": "deny", "to": ["north"], "on": {"dataset": "hr.staff"}, "columns": ["pay"]}),
    );
    widens(&writer, "SELECT * FROM hr.staff");
    gateway.policy(
        "own",
        json!({"effect": "filter", "to": ["north"], "on": {"dataset": "hr.staff"}, "rows": "site = 'north'"}),
    );
    widens(&writer, "SELECT id, site FROM hr.staff");
    assert!(files_of(&gateway).is_empty());

    // A filter on a tag follows, to a table that is only some of its rows and columns.
    gateway.tag("by_site", json!({}));
    gateway.curate("hr.staff", json!({"tags": ["by_site"]}));
    gateway.policy(
        "own",
        json!({"effect": "filter", "to": ["north"], "on": {"tag": "by_site"}, "rows": "site = 'north'"}),
    );
    widens(&writer, "SELECT id, 'north' AS site FROM hr.staff");
    widens(&writer, "SELECT site, sum(pay) OVER () AS pay FROM hr.staff");
    write(&writer, "SELECT id, site FROM hr.staff WHERE id < 3", "out.t");
    assert_eq!(north.column("SELECT id FROM out.t"), json!([1]));
}

#[test]
fn it_closes_when_its_inputs_do_until_their_steward_releases_it() {
    let (gateway, ana) = masked();
    let (keeper, totals) = (gateway.user("keeper"), "SELECT sum(pay) AS pay FROM hr.staff");
    allow(&gateway, "keeper", "keeper", &["govern"], "out");
    write(&gateway, totals, "out.t");
    write(&gateway, "SELECT pay FROM out.t", "out.further");
    assert_eq!(ana.column("SELECT pay FROM out.further"), json!([60]));
    gateway.policy(
        "pay",
        json!({"effect": "deny", "to": ["*"], "on": {"dataset": "hr.staff"}, "columns": ["pay"]}),
    );
    for table in ["t", "further"] {
        ana.fails(&format!("SELECT pay FROM out.{table}")).is("not_found", &[]);
    }
    ana.refused("GET /v1/datasets/out.t/content", Value::Null).is("not_found", &[]);
    assert_eq!(ana.each("/v1/datasets?source=out", "name"), json!([]));

    let release = json!({"effect": "allow", "to": ["*"], "on": {"dataset": "out.t"}, "trust_view": true});
    keeper
        .refused("PUT /v1/policies/release", release.clone())
        .is("forbidden", &["steward of what it shows"]);
    gateway.policy("release", release);
    write(&gateway, totals, "out.t");
    assert_eq!(ana.column("SELECT pay FROM out.further"), json!([60]));
    widens(&gateway, "SELECT pay FROM hr.staff");
    // Nor does it hold for another query that nobody could read when it was written.
    gateway.policy(
        "release",
        json!({"effect": "allow", "to": ["later"], "on": {"dataset": "out.t"}, "trust_view": true}),
    );
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "hr"}}));
    gateway.call("DELETE /v1/policies/keeper", Value::Null);
    write(&gateway, "SELECT max(pay) AS pay FROM hr.staff", "out.t");
    gateway.user("later").fails("SELECT pay FROM out.t").is("not_found", &[]);
    assert_lacks(&ana.text("/v1/catalog", "text/turtle"), &["decisive"]);
}

#[test]
fn neither_a_view_nor_a_rename_at_the_output_opens_what_is_closed() {
    let (gateway, mart) = (with_folder(), Server::Postgres.database(""));
    output(&gateway, "mart", &mart.url);
    write(&gateway, "SELECT pay FROM hr.staff", "mart.t");
    mart.run("CREATE VIEW v AS TABLE t; ALTER TABLE t RENAME TO u");
    gateway.harvest("mart");
    allow(&gateway, "mart", "*", &["read"], "mart");
    allow(&gateway, "out", "*", &["read"], "out");
    write(&gateway, "SELECT pay FROM hr.staff", "out.t");
    std::fs::rename(gateway.file("out/t.parquet"), gateway.file("out/u.parquet")).unwrap();
    gateway.harvest("out");
    let ana = gateway.user("ana");
    for table in ["mart.u", "mart.v", "out.u"] {
        ana.fails(&format!("SELECT pay FROM {table}")).is("not_found", &[]);
    }
}

#[test]
fn a_table_that_is_published_just_before_a_crash_has_its_restrictions() {
    let ((mut gateway, _), mart) = (masked(), Server::Postgres.database(""));
    output(&gateway, "mart", &mart.url);
    // The trigger makes the last statement of a replacement wait, which comes after the catalog has been told.
    write(&gateway, "SELECT name FROM hr.staff", "mart.t");
    mart.run(
        "CREATE FUNCTION slow() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3); END';
         CREATE EVENT TRIGGER slow ON sql_drop EXECUTE FUNCTION slow()",
    );
    start(&gateway, "SELECT email AS name FROM hr.staff", "mart.t");
    vlake_tests::eventually("it is being published", || !mart.running("DROP TABLE").is_empty());
    gateway.restart();
    vlake_tests::eventually("it is published", || mart.run("SELECT max(name) FROM t") == [["bo@a.test"]]);
    gateway.harvest("mart");
    let shown = gateway.user("bo").rows("SELECT name FROM mart.t");
    assert_eq!(shown.as_array().unwrap().len(), 3);
    assert_lacks(&shown.to_string(), &["a.test"]);
}

#[test]
fn replacing_a_table_opens_nothing_that_was_made_from_its_old_rows() {
    let gateway = with_folder();
    write(&gateway, "SELECT pay FROM hr.staff", "out.first");
    write(&gateway, "SELECT pay FROM out.first", "out.second");
    allow(&gateway, "out", "*", &["read", "modify"], "out");
    let ana = gateway.user("ana");
    ana.fails("SELECT pay FROM out.second").is("not_found", &[]);
    let over = json!({"sql": "SELECT 1 AS pay", "into": "out.first", "replace": true});
    ana.refused("POST /v1/writes", over).is("forbidden", &["replace"]);
    write(&gateway, "SELECT 1 AS pay", "out.first");
    assert_eq!(ana.rows("SELECT pay FROM out.first"), json!([[1]]));
    ana.fails("SELECT pay FROM out.second").is("not_found", &[]);
}

#[test]
fn the_names_that_one_user_is_shown_are_not_written_for_others() {
    let gateway = with_folder();
    for sql in [
        "SELECT column_name FROM information_schema.columns",
        "SELECT (SELECT max(table_name) FROM hr.information_schema.tables) AS name",
        "SHOW TABLES",
    ] {
        gateway
            .refused("POST /v1/writes", json!({"sql": sql, "into": "out.t"}))
            .is("invalid_request", &["information_schema"]);
    }
}

#[test]
fn a_write_fails_if_its_input_was_made_otherwise_meanwhile_even_for_a_moment() {
    let (gateway, mart) = (with_folder(), Server::Postgres.database(""));
    output(&gateway, "mart", &mart.url);
    write(&gateway, "SELECT 1 AS pay", "out.first");
    mart.run(
        "CREATE TABLE go (); CREATE FUNCTION wait() RETURNS event_trigger LANGUAGE plpgsql AS
           'BEGIN FOR n IN 1..600 LOOP EXIT WHEN EXISTS (SELECT FROM public.go); PERFORM pg_sleep(0.1); END LOOP; END';
         CREATE EVENT TRIGGER wait ON ddl_command_end EXECUTE FUNCTION wait()",
    );
    let run = start(&gateway, "SELECT pay FROM out.first", "mart.t");
    vlake_tests::eventually("it is being staged", || !mart.running("CREATE").is_empty());
    write(&gateway, "SELECT pay FROM hr.staff", "out.first");
    write(&gateway, "SELECT 1 AS pay", "out.first");
    mart.run("INSERT INTO go DEFAULT VALUES");
    assert_eq!(super::ended(&gateway, &run)["error"]["code"], "conflict");
    assert!(mart.try_run("TABLE t").is_err());
}

#[test]
fn what_a_table_rests_on_is_bounded_although_its_inputs_were_replaced() {
    let gateway = with_folder();
    write(&gateway, "SELECT 1 AS n", "out.t0");
    for step in 1..=15 {
        write(&gateway, &format!("SELECT n FROM out.t{}", step - 1), &format!("out.t{step}"));
    }
    write(&gateway, "SELECT 2 AS n", "out.t14");
    gateway
        .refused("POST /v1/writes", json!({"sql": "SELECT n FROM out.t15", "into": "out.t16"}))
        .is("too_large", &["16 in a row"]);
}

#[test]
fn a_table_that_is_made_from_a_view_stays_closed_when_that_is_dropped_or_changed() {
    for change in ["DROP VIEW v", "CREATE OR REPLACE VIEW v AS SELECT note AS pay FROM notes"] {
        let database = Server::Postgres.database(
            "CREATE TABLE pay AS SELECT 'sesame'::text AS pay; CREATE TABLE notes (note text); CREATE VIEW v AS TABLE pay",
        );
        let gateway = with_folder();
        gateway.source("db", &database.url, json!({}));
        gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"store": "default"}}));
        let (ana, bo) = (gateway.user("ana"), gateway.user("bo"));
        write(&gateway, "SELECT * FROM db.v", "out.t");
        let on = json!({"dataset": "db.pay"});
        gateway.policy(
            "no",
            json!({"effect": "mask", "to": ["ana"], "on": on, "columns": ["pay"], "mask": "null"}),
        );
        database.run(change);
        gateway.harvest("db");
        assert_lacks(&ana.fails("SELECT * FROM out.t").detail, &["sesame"]);
        assert_has(&gateway.get("/v1/datasets/out.t/access?user=ana").to_string(), &["has changed since"]);
        assert_eq!(bo.column("SELECT * FROM out.t"), json!(["sesame"]), "{change}");
    }
}

#[test]
fn a_view_of_a_written_table_is_closed_to_one_who_is_allowed_only_the_view() {
    let (gateway, mart) = (with_folder(), Server::Postgres.database(""));
    output(&gateway, "mart", &mart.url);
    let ana = gateway.user("ana");
    allow(&gateway, "hr", "ana", &["read"], "hr");
    let on = json!({"dataset": "hr.staff"});
    gateway.policy(
        "mask",
        json!({"effect": "mask", "to": ["ana"], "on": on, "columns": ["email"], "mask": "null"}),
    );
    write(&gateway, "SELECT id, email FROM hr.staff", "mart.t");
    mart.run("CREATE VIEW v AS TABLE t");
    gateway.harvest("mart");
    gateway.policy("view", json!({"effect": "allow", "to": ["ana"], "on": {"dataset": "mart.v"}}));
    assert_lacks(&ana.fails("SELECT email FROM mart.v").detail, &["ana@a.test"]);
    gateway.call("DELETE /v1/policies/mask", Value::Null);
    assert_eq!(ana.column("SELECT email FROM mart.v WHERE id = 1"), json!(["ana@a.test"]));
}
