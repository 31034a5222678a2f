//! What each caller may see and read, by every route.

use proptest::prelude::*;
use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, Server, assert_has, assert_lacks, seeded};

use super::{Office, on_staff};
use crate::pushdown::{conditions, mixed_rows};

#[test]
fn a_hidden_table_is_answered_like_a_missing_one() {
    let Office { gateway, guest, database: _database, .. } = Office::plain();
    let statements = [
        "SELECT count(*) FROM db.@",
        "SELECT 1 FROM db.public.@",
        "SELECT * FROM @",
        "SELECT (SELECT max(pay) FROM db.@)",
        "SELECT 1 WHERE EXISTS (SELECT 1 FROM db.@ WHERE id = 3)",
        "WITH unused AS (SELECT * FROM db.@) SELECT 1",
        "SELECT 1 ORDER BY (SELECT 1 FROM db.@)",
        "EXPLAIN SELECT id FROM db.@",
        "DESCRIBE db.@",
        "SHOW COLUMNS FROM db.@",
    ];
    for sql in statements {
        let (hidden, missing) =
            (guest.fails(&sql.replace('@', "staff")), guest.fails(&sql.replace('@', "stuff")));
        assert_eq!(hidden.is("not_found", &[]).detail.replace("staff", "stuff"), missing.detail);
    }
    for sql in [
        "SHOW TABLES",
        "SHOW SCHEMAS",
        "SHOW SOURCES",
        "SHOW TABLES FROM db",
        "SELECT * FROM information_schema.columns",
    ] {
        assert_eq!(guest.rows(sql), json!([]), "{sql}");
    }
    let id = gateway.get("/v1/datasets/db.staff")["id"].as_str().unwrap().to_owned();
    for route in [
        "GET /v1/datasets/db.staff",
        &format!("GET /v1/datasets/{id}"),
        "GET /v1/datasets/db.staff/content",
        "DELETE /v1/datasets/db.staff",
    ] {
        guest.refused(route, Value::Null).is("not_found", &[]);
    }
    for route in [
        "GET /v1/sources/db",
        "POST /v1/sources/db/harvest",
        "GET /v1/metadata?source=db",
        "GET /v1/policies/north",
        "GET /v1/users/boss",
    ] {
        guest.refused(route, Value::Null).is("not_found", &[]);
    }
    for list in ["datasets", "metadata", "sources", "stores", "policies"] {
        assert_eq!(guest.get(&format!("/v1/{list}"))["items"], json!([]), "{list}");
    }
    assert_lacks(&guest.text("/v1/catalog", "text/turtle"), &["staff", "postgres", "boss", "north"]);
    assert_eq!(guest.each("/v1/queries?user=admin", "id"), json!([]));
}

#[test]
fn a_row_filter_holds_in_every_part_of_a_query() {
    for pushdown in [true, false] {
        let Office { lead, boss, gateway, database: _database, .. } =
            Office::new(Server::Postgres, "CREATE TABLE r AS SELECT 2 AS k", json!({"pushdown": pushdown}));
        assert_eq!(boss.column("SELECT count(*) FROM db.staff"), json!([3]));
        assert_eq!(lead.column("SELECT count(*) FROM db.staff"), json!([2]));
        assert_eq!(lead.column("SELECT (SELECT max(pay) FROM db.staff)"), json!([60]));
        assert_eq!(lead.column("SELECT 1 WHERE EXISTS (SELECT 1 FROM db.staff WHERE id = 3)"), json!([]));
        assert_eq!(lead.column("SELECT id FROM db.staff WHERE CAST(code AS int) > 15"), json!([2]));
        assert_eq!(
            lead.column("SELECT id FROM db.staff WHERE 1 / (pay - 90) = 0 OR true ORDER BY id DESC LIMIT 1"),
            json!([2])
        );
        assert_eq!(
            lead.rows("SELECT id, k FROM db.staff LEFT JOIN db.r ON id = k ORDER BY id"),
            json!([[1, null], [2, 2]])
        );
        assert_eq!(lead.get("/v1/datasets/db.staff/content")["rows"].as_array().unwrap().len(), 2);

        let shown = [
            lead.explain("VERBOSE SELECT id FROM db.staff"),
            lead.explain("SELECT id FROM db.staff"),
            lead.explain("ANALYZE SELECT id FROM db.staff"),
            lead.get("/v1/queries?limit=2").to_string(),
        ]
        .concat();
        assert_lacks(&shown, &["north", "rows=3", "\"rows\":3", "\\\"site\\\"", "\"site\""]);
        assert_has(&shown, &["output_rows=2"]);
        assert_eq!(shown.contains("<policy>"), pushdown);
        assert_eq!(gateway.get("/v1/queries?limit=1").to_string().contains("'north'"), pushdown);

        gateway.call("DELETE /v1/policies/read", Value::Null);
        lead.fails("SELECT count(*) FROM db.staff").is("not_found", &[]);
    }
}

#[test]
fn a_callers_conditions_see_only_masked_values() {
    let Office { clerk, gateway, database: _database, .. } = Office::plain();
    assert_eq!(clerk.column("SELECT id FROM db.staff WHERE pay = 90"), json!([]));
    assert_eq!(clerk.column("SELECT id FROM db.staff WHERE pay = 0 ORDER BY id"), json!([1, 2, 3]));
    assert_lacks(&gateway.get("/v1/queries?limit=1")["items"][0]["scans"].to_string(), &["WHERE", "pay"]);
    assert_eq!(clerk.column("SELECT id FROM db.staff WHERE id = 1 OR pay > 50"), json!([1]));
    assert_eq!(clerk.column("SELECT sum(pay) FROM db.staff"), json!([0]));

    let unsuited = gateway
        .policy("last", on_staff("mask", "clerk", json!({"columns": ["site", "id"], "mask": "last4"})));
    assert_has(&unsuited["warnings"].to_string(), &["id", "NULL"]);
    gateway.policy("again", on_staff("mask", "clerk", json!({"columns": ["pay"], "mask": "pay / 100"})));
    assert_eq!(
        clerk.rows("SELECT * FROM db.staff WHERE code = 'tbd'"),
        json!([[null, "****outh", null, "tbd"]])
    );
}

#[test]
fn a_denied_column_does_not_exist() {
    let Office { temp, gateway, database: _database, .. } =
        Office::new(Server::Postgres, "CREATE TABLE sites (site text)", json!({}));
    for clause in [
        "WHERE pay > 50",
        "ORDER BY pay",
        "GROUP BY site",
        "JOIN db.sites USING (site)",
        "s WHERE s.PAY > 50",
        "WHERE pai > 50",
    ] {
        let problem = temp.fails(&format!("SELECT id FROM db.staff {clause}"));
        assert_lacks(&problem.is("invalid_sql", &[]).detail.replacen("pay", "", 1), &["pay", "code"]);
    }
    for sql in [
        "DESCRIBE db.staff",
        "SHOW COLUMNS FROM db.staff",
        "SELECT column_name FROM information_schema.columns WHERE table_name = 'staff'",
    ] {
        assert_eq!(temp.column(sql), json!(["id"]));
    }
    let described = [
        temp.get("/v1/datasets/db.staff").to_string(),
        temp.get("/v1/metadata").to_string(),
        temp.text("/v1/catalog", "application/n-quads"),
    ];
    assert_lacks(&described.concat(), &["pay", "\"code\"", "postgres:"]);

    gateway
        .policy("north", on_staff("filter", "temp", json!({"rows": "SITE = 'north' AND length(code) = 2"})));
    assert_eq!(temp.rows("SELECT * FROM db.staff ORDER BY id"), json!([[1], [2]]));
    assert_lacks(&temp.explain("VERBOSE SELECT * FROM db.staff"), &["site", "code", "north"]);
}

#[test]
fn allows_add_up_and_a_deny_wins() {
    let Office { guest, boss, gateway, database: _database, .. } = Office::plain();
    gateway.policy("look", on_staff("allow", "guest", json!({"actions": ["display"]})));
    assert_eq!(guest.column("DESCRIBE db.staff").as_array().unwrap().len(), 4);
    guest.fails("SELECT count(*) FROM db.staff").is("forbidden", &["not read"]);
    assert_lacks(&guest.get("/v1/sources/db").to_string(), &["postgres:"]);
    gateway.policy("some", on_staff("allow", "guest", json!({"columns": ["id"]})));
    gateway.policy("more", on_staff("allow", "guest", json!({"columns": ["site"]})));
    assert_eq!(guest.rows("SELECT * FROM db.staff WHERE id = 1"), json!([[1, "north"]]));

    let deny = |more: Value| gateway.policy("closed", on_staff("deny", "boss", more));
    deny(json!({"actions": ["read"]}));
    boss.fails("SELECT 1 FROM db.staff").is("forbidden", &[]);
    deny(json!({"valid_from": "2020-01-01", "valid_until": "9000-01-01T00:00:00Z"}));
    boss.fails("SELECT 1 FROM db.staff").is("not_found", &[]);
    for expired in [json!({"valid_until": "2020-01-01"}), json!({"valid_from": "9000-01-01"})] {
        deny(expired);
        assert_eq!(boss.column("SELECT count(*) FROM db.staff"), json!([3]));
    }
    gateway.policy("closed", json!({"effect": "deny", "to": ["*"], "on": {"store": "default"}}));
    boss.fails("SELECT 1 FROM db.staff").is("not_found", &[]);
    assert_eq!(gateway.column("SELECT count(*) FROM db.staff"), json!([3]));
}

#[test]
fn partitions_copies_and_renames_do_not_escape_a_policy() {
    let more = "CREATE MATERIALIZED VIEW copy AS SELECT * FROM staff;
        CREATE VIEW by_text AS SELECT query_to_xml('SELECT * FROM staff', true, true, '')::text AS x; CREATE VIEW common AS SELECT attname FROM pg_stats;
        CREATE TABLE p (n int) PARTITION BY LIST (n); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); CREATE TABLE p2 PARTITION OF p DEFAULT";
    let Office { temp, gateway, database, .. } = Office::new(Server::Postgres, more, json!({}));
    let tables = || temp.tables();
    gateway.policy("part", json!({"effect": "deny", "to": ["temp"], "on": {"dataset": "db.p1"}}));
    assert_eq!(tables(), json!(["copy", "p2", "staff"]));
    gateway.policy(
        "part",
        json!({"effect": "filter", "to": ["temp"], "on": {"dataset": "db.p"}, "rows": "n > 1"}),
    );
    assert_eq!(tables(), json!(["copy", "p", "p1", "p2", "staff"]));
    assert_eq!(temp.rows("SELECT * FROM db.copy WHERE id = 1"), json!([[1]]));

    database.run("ALTER TABLE staff RENAME pay TO salary; ALTER TABLE staff RENAME TO people");
    gateway.harvest("db");
    gateway.call("PATCH /v1/sources/db", json!({"name": "hr"}));
    assert_eq!(temp.rows("SELECT * FROM hr.people WHERE id = 1"), json!([[1]]));
    let policy = gateway.get("/v1/policies/ids");
    assert_eq!(policy["on"], json!({"dataset": "hr.public.people"}));
    assert_has(&policy["warnings"].to_string(), &["salary"]);

    database.run("ALTER TABLE people RENAME TO archive; CREATE TABLE people (id int)");
    gateway.harvest("hr");
    gateway.harvest("hr");
    assert_eq!(tables(), json!(["p", "p1", "p2", "people"]));
}

#[test]
fn a_like_table_that_replaces_a_restricted_one_stays_closed() {
    let Office { temp, boss, gateway, database, .. } = Office::new(Server::MySql, "", json!({}));
    database.run("RENAME TABLE staff TO people; CREATE TABLE other (id int, name text)");
    gateway.harvest("db");
    assert_eq!(temp.column("SELECT table_name FROM information_schema.tables"), json!(["other"]));
    assert_eq!(boss.column("SELECT count(*) FROM db.people"), json!([3]));
    gateway.call("DELETE /v1/policies/ids", Value::Null);
    assert_eq!(temp.column("SELECT count(*) FROM db.people"), json!([3]));
}

#[test]
fn a_broken_policy_denies_and_errors_quote_no_hidden_value() {
    let Office { lead, clerk, gateway, database, .. } = Office::new(Server::Postgres, "", json!({}));
    let refused = |policy| gateway.refused("PUT /v1/policies/bad", policy);
    refused(on_staff("filter", "lead", json!({"rows": "region = 'north'"})))
        .is("invalid_request", &["region"]);
    refused(on_staff("filter", "lead", json!({"rows": "pay"}))).is("invalid_request", &["true or false"]);
    refused(on_staff("filter", "lead", json!({"rows": "id IN (SELECT 1)"})))
        .is("invalid_request", &["query"]);
    refused(on_staff("filter", "lead", json!({"rows": "true) OR (true"}))).is("invalid_request", &["syntax"]);
    refused(on_staff("deny", "lead", json!({"columns": ["salary"]}))).is("invalid_request", &["salary"]);
    refused(on_staff("allow", "lead", json!({"columns": []}))).is("invalid_request", &["empty"]);
    refused(on_staff("allow", "lead", json!({"rows": "id = 1"}))).is("invalid_request", &["filter"]);
    refused(json!({"effect": "deny", "to": ["lead"], "on": {"tag": "personal"}}))
        .is("invalid_request", &["tag"]);
    refused(json!({"effect": "allow", "to": ["lead"], "on": {}})).is("invalid_request", &["\"on\""]);

    gateway.policy("cast", on_staff("filter", "clerk", json!({"rows": "CAST(code AS int) > 15"})));
    assert_lacks(
        &clerk.fails("SELECT id FROM db.staff").is("forbidden", &["policy"]).detail,
        &["tbd", "code"],
    );
    database.run("ALTER TABLE staff RENAME site TO region");
    assert_eq!(lead.fails("SELECT id FROM db.staff").code, "schema_changed");
    gateway.harvest("db");
    assert_lacks(
        &lead.fails("SELECT id FROM db.staff").is("forbidden", &["policy"]).detail,
        &["site", "north"],
    );
    assert_has(&gateway.get("/v1/policies/north")["warnings"].to_string(), &["no longer fits"]);
}

#[test]
fn a_restricted_caller_gets_a_files_rows_and_never_its_bytes() {
    let gateway = Gateway::start();
    gateway.write("staff.csv", "id;site;pay\n1;north;40\n3;south;90\n");
    gateway.write("notes.txt", "plain");
    gateway.file_source(json!({}));
    let created = gateway
        .call("POST /v1/users", json!({"name": "lead", "groups": ["lead"], "attributes": {"site": "north"}}));
    let (lead, boss) = (Client::new(&gateway.url, created["token"].as_str().unwrap()), gateway.user("boss"));
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "f"}}));
    let rows = "site = user_attribute('site') AND is_member('lead') AND current_user() = 'lead'";
    gateway.policy(
        "own",
        json!({"effect": "filter", "to": ["lead"], "on": {"dataset": "f.staff"}, "rows": rows}),
    );
    assert_eq!(boss.text("/v1/datasets/f.staff/content", "*/*"), "id;site;pay\n1;north;40\n3;south;90\n");
    assert_eq!(lead.get("/v1/datasets/f.staff/content")["rows"], json!([[1, "north", 40]]));
    assert_eq!(
        json!([boss.get("/v1/datasets/f.staff")["rows"], lead.get("/v1/datasets/f.staff")["rows"]]),
        json!([2, null])
    );
    assert_eq!(lead.text("/v1/datasets/f.notes.txt/content", "*/*"), "plain");
    gateway.policy(
        "shut",
        json!({"effect": "deny", "to": ["lead"], "actions": ["read"], "on": {"dataset": "f.notes.txt"}}),
    );
    lead.refused("GET /v1/datasets/f.notes.txt/content", Value::Null).is("forbidden", &[]);

    gateway.write("staff.csv", "id;site;pay\n1;north;40\n3;south;secret\n");
    boss.fails("SELECT pay FROM f.staff").is("inexact_value", &["secret", "line 3"]);
    assert_lacks(&lead.fails("SELECT pay FROM f.staff").detail, &["secret", "line"]);
}

#[test]
fn a_restricted_tables_rows_are_not_had_as_a_raw_file() {
    let gateway = Gateway::start();
    for path in ["a.json", "b.jsonl", "b.jsonl.bak", "c/1.jsonl", "c/2.jsonl.part", "notes.txt"] {
        gateway.write(path, "{\"id\": 1, \"pay\": 90}\n");
    }
    gateway.file_source(json!({}));
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "f"}}));
    for table in ["a", "b", "c"] {
        gateway.policy(table, json!({"effect": "deny", "to": ["*"], "on": {"dataset": format!("f.{table}")}, "columns": ["pay"]}));
    }
    gateway.write("a.json", "{\"id\": 1, \"pay\": 90}\n{");
    assert_eq!(gateway.harvest("f")["added"], json!(["f.public.a.json"]));
    assert_eq!(
        gateway.user("temp").each("/v1/datasets", "name"),
        json!(["f.public.b", "f.public.c", "f.public.notes.txt"])
    );
}

#[test]
fn only_administrators_and_stewards_change_things() {
    let Office { boss, lead, gateway, database, .. } = Office::plain();
    let open = on_staff("allow", "guest", json!({}));
    let changes = [
        ("POST /v1/sources", json!({"name": "mine", "url": database.url})),
        ("POST /v1/databases", json!({"url": database.url})),
        ("PATCH /v1/sources/db", json!({"name": "mine"})),
        ("DELETE /v1/sources/db", Value::Null),
        ("POST /v1/sources/db/harvest", Value::Null),
        ("POST /v1/stores", json!({"name": "mine"})),
        ("POST /v1/users", json!({"name": "mine", "groups": ["admins"]})),
        ("PATCH /v1/users/boss", json!({"groups": ["admins"]})),
        ("DELETE /v1/users/lead", Value::Null),
        ("PUT /v1/policies/mine", open.clone()),
        ("PATCH /v1/datasets/db.staff", json!({"owner": "boss"})),
        ("DELETE /v1/datasets/db.staff", Value::Null),
    ];
    for (route, body) in changes {
        boss.refused(route, body).is("forbidden", &[]);
    }
    boss.refused("POST /v1/users/admin/tokens", Value::Null).is("not_found", &[]);
    lead.refused("DELETE /v1/policies/north", Value::Null).is("not_found", &[]);

    gateway.policy("edit", on_staff("allow", "lead", json!({"actions": ["modify"]})));
    assert_eq!(lead.call("PATCH /v1/datasets/db.staff", json!({"owner": "lead"}))["owner"], "lead");
    lead.refused("PUT /v1/policies/north", open.clone()).is("forbidden", &[]);
    gateway.policy("steward", on_staff("allow", "boss", json!({"actions": ["govern"]})));
    boss.policy("mine", open.clone());
    boss.refused("PUT /v1/policies/read", open).is("forbidden", &[]);
    boss.refused(
        "PUT /v1/policies/wide",
        json!({"effect": "allow", "to": ["guest"], "on": {"source": "db"}}),
    )
    .is("forbidden", &[]);
}

#[test]
fn a_filtered_answer_is_the_administrators_with_the_filter_written_out() {
    let table = "CREATE TABLE t (id int, s text, c char(9), k text, i smallint, d numeric(6, 2), f real, day date, at timestamp)";
    let (database, gateway) =
        (Server::Postgres.database(&format!("{table}; {}", mixed_rows())), Gateway::start());
    gateway.source("db", &database.url, json!({}));
    gateway.source("whole", &database.url, json!({"pushdown": false}));
    let user = gateway.user("user");
    gateway.policy("read", json!({"effect": "allow", "to": ["user"], "on": {"source": "db"}}));
    gateway.policy("mask", json!({"effect": "mask", "to": ["user"], "on": {"dataset": "db.t"}, "columns": ["s"], "mask": "left(s, 1)"}));
    let outcome = seeded(40).run(&(conditions(), conditions()), |(filter, own)| {
        gateway.policy(
            "filter",
            json!({"effect": "filter", "to": ["user"], "on": {"dataset": "db.t"}, "rows": filter}),
        );
        let ask = |client: &Client, table: &str| {
            client.rows(&format!("SELECT id, s FROM {table} WHERE {own} ORDER BY id LIMIT 9"))
        };
        prop_assert_eq!(
            ask(&user, "db.t"),
            ask(&gateway, &format!("(SELECT * REPLACE (left(s, 1) AS s) FROM whole.t WHERE {filter}) AS t"))
        );
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_source_does_not_move_out_from_under_a_restriction() {
    let gateway = vlake_tests::Gateway::start();
    gateway.sqlite_source("db", "CREATE TABLE t (n INTEGER)");
    gateway.call("POST /v1/stores", json!({"name": "other"}));
    let deny = |on| gateway.policy("shut", json!({"effect": "deny", "to": ["*"], "on": on}));
    for on in [json!({"store": "default", "source": "db"}), json!({"store": "default", "dataset": "db.t"})] {
        deny(on);
        gateway.refused("PATCH /v1/sources/db", json!({"store": "other"})).is("conflict", &["shut"]);
    }
    deny(json!({"dataset": "db.t"}));
    assert_eq!(gateway.call("PATCH /v1/sources/db", json!({"store": "other"}))["store"], "other");
}
