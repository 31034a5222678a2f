//! `vlake apply` and `vlake export`.

use serde_json::{Value, json};
use vlake_tests::{Client, Database, Gateway, Server, assert_has, assert_lacks};

const FILE: &str = r#"
stores:
  - name: sales
sources:
  - name: db
    store: sales
    url: ${DB_URL}
    password: ${DB_PASSWORD}
    options: {max_connections: 3}
users:
  - {name: ana, groups: [analysts], attributes: {site: no, desk: 007}}
datasets:
  - {name: db.staff, description: "Costs $${each}: ${UNSET:-little}", keywords: [people]}
policies:
  - {name: read, effect: allow, to: [analysts], on: {store: sales}}
  - {name: site, effect: filter, to: [analysts], on: {dataset: db.staff}, rows: "site = user_attribute('site')"}
  - {name: pay, effect: mask, to: ["*"], on: {dataset: db.staff}, columns: [pay], mask: "null"}
"#;
const PASSWORD: &str = "s3: #cret ${x}";

struct Setup {
    database: Database,
    url: String,
    gateway: Gateway,
}

impl Setup {
    fn new() -> Self {
        let database = Server::Postgres.database(
            "CREATE TABLE staff AS SELECT * FROM (VALUES (1, 'no', 10), (2, 'se', 20)) t (id, site, pay)",
        );
        let mut url: url::Url = database.account(PASSWORD, &["SELECT ON staff"]).parse().unwrap();
        url.set_password(None).unwrap();
        Self { database, url: url.into(), gateway: Gateway::start() }
    }

    fn apply(&self, file: &str, flags: &[&str]) -> Result<String, String> {
        let variables = [("DB_URL", self.url.as_str()), ("DB_PASSWORD", PASSWORD)];
        self.gateway.cli_with(&variables, &[&["apply", "-f", "-"], flags].concat(), file)
    }

    fn state(&self) -> Value {
        self.gateway.get("/v1/export")
    }
}

fn ana(gateway: &Gateway) -> Client {
    Client::new(
        &gateway.url,
        gateway.call("POST /v1/users/ana/tokens", Value::Null)["token"].as_str().unwrap(),
    )
}

#[test]
fn a_file_makes_the_lake_and_a_second_run_changes_nothing() {
    let mut setup = Setup::new();
    let empty = setup.state();
    assert_has(&setup.apply(FILE, &["--dry-run"]).unwrap_err(), &["7 changes"]);
    assert_eq!(setup.state(), empty);

    let shown = setup.apply(FILE, &[]).unwrap();
    assert_has(
        &shown,
        &["add    source db", "add    policy pay", "change dataset db.public.staff", "7 changes"],
    );
    assert_eq!(ana(&setup.gateway).rows("SELECT * FROM db.staff"), json!([[1, "no", null]]));
    assert_eq!(setup.gateway.get("/v1/datasets/db.staff")["description"], "Costs ${each}: little");
    assert_eq!(setup.gateway.get("/v1/users/ana")["attributes"]["desk"], "007");

    setup.gateway.restart();
    let graph = setup.gateway.text("/v1/catalog", "application/n-quads");
    for flags in [&[][..], &["--prune"], &["--dry-run"]] {
        assert_eq!(setup.apply(FILE, flags).unwrap(), "The lake is as the file says.\n");
    }
    assert_eq!(setup.gateway.text("/v1/catalog", "application/n-quads"), graph);
    assert_lacks(&setup.gateway.log(), &["#cret"]);

    let changed = FILE.replace("max_connections: 3", "max_connections: 4").replace("site: no", "site: se");
    assert_has(
        &setup.apply(&changed, &[]).unwrap(),
        &["source db: max_connections", "user ana: attributes", "2 changes"],
    );
    assert_eq!(ana(&setup.gateway).column("SELECT id FROM db.staff"), json!([2]));
}

#[test]
fn a_file_with_one_fault_changes_nothing_and_names_it() {
    let setup = Setup::new();
    let empty = setup.state();
    for (from, to, words) in [
        ("columns: [pay]", "columns: [wage]", &["policy \"pay\"", "wage"][..]),
        ("site = user", "place = user", &["policy \"site\"", "place"]),
        ("name: db.staff", "name: db.stuff", &["no dataset \"db.stuff\""]),
        ("store: sales\n", "store: sails\n", &["source \"db\"", "sails"]),
        ("${DB_PASSWORD}", "wrong", &["source \"db\"", "password"]),
        ("${DB_PASSWORD}", "${DB_PASWORD}", &["DB_PASWORD", "not set"]),
        ("max_connections", "max_conections", &["did you mean max_connections"]),
        ("name: read,", "name: pay,", &["policy \"pay\"", "twice"]),
        ("on: {store: sales}", "on: {store: sales, dataset: }", &["\"dataset\" has no value"]),
        ("${DB_PASSWORD}", "!secret", &["\"password\" has no value", "quotes"]),
        ("users:", "---\nusers:", &["2 documents"]),
        ("policies:", "polices:", &["polices"]),
        ("users:", "stores:", &["stores"]),
        ("[analysts], attr", "[analysts, attr", &["line"]),
    ] {
        assert_has(&setup.apply(&FILE.replace(from, to), &[]).unwrap_err(), words);
        assert_eq!(setup.state(), empty, "{to}");
    }
    let user = setup.gateway.user("plain");
    assert_eq!(user.refused("POST /v1/apply", json!({})).status, 403);
    assert_eq!(user.refused("GET /v1/export", Value::Null).status, 403);
}

#[test]
fn pruning_removes_only_what_the_file_once_held() {
    let mut setup = Setup::new();
    setup.apply(FILE, &[]).unwrap();
    let (ana, _by_hand) = (ana(&setup.gateway), setup.gateway.user("by-hand"));
    setup.apply("name: other\nstores: [{name: sales}, {name: spare}]", &[]).unwrap();

    let shorter = FILE.lines().filter(|line| !line.contains("name: site")).collect::<Vec<_>>().join("\n");
    setup.apply(&shorter, &[]).unwrap();
    assert_eq!(ana.column("SELECT count(*) FROM db.staff"), json!([1]));
    assert_eq!(setup.apply(&shorter, &["--prune"]).unwrap(), "remove policy site\nMade 1 change.\n");
    assert_eq!(ana.column("SELECT count(*) FROM db.staff"), json!([2]));

    setup.gateway.restart();
    setup.gateway.policy("by-hand", json!({"effect": "allow", "to": ["*"], "on": {"source": "db"}}));
    let before = setup.state();
    assert_has(&setup.apply("stores: []", &["--prune"]).unwrap_err(), &["source \"db\"", "by-hand"]);
    assert_eq!(setup.state(), before);
    setup.gateway.call("DELETE /v1/policies/by-hand", Value::Null);
    setup.apply("stores: []", &["--prune"]).unwrap();
    assert_eq!(setup.gateway.each("/v1/stores", "name"), json!(["default", "sales", "spare"]));
    assert_eq!(setup.gateway.each("/v1/users", "name"), json!(["admin", "by-hand"]));
    assert_eq!(
        json!([setup.gateway.each("/v1/sources", "name"), setup.gateway.each("/v1/policies", "name")]),
        json!([[], []])
    );
}

#[test]
fn an_export_has_no_secret_and_makes_the_same_lake_elsewhere() {
    let (setup, other) = (Setup::new(), Gateway::start());
    setup.apply(FILE, &[]).unwrap();
    let file = setup.gateway.cli(&["export"], "").unwrap();
    assert_lacks(&file, &["#cret"]);
    setup.gateway.cli(&["apply", "-f", "-", "--dry-run"], &file).unwrap();

    // As an editor on Windows would save it.
    let saved = format!("\u{feff}{}", file.replace('\n', "\r\n"));
    other.cli_with(&[("DB_PASSWORD", PASSWORD)], &["apply", "-f", "-"], &saved).unwrap();
    assert_eq!(other.cli(&["export"], "").unwrap(), file);
    assert_eq!(ana(&other).rows("SELECT * FROM db.staff"), json!([[1, "no", null]]));
}

#[test]
fn applying_again_opens_nothing_that_was_shut() {
    let setup = Setup::new();
    setup.apply(FILE, &[]).unwrap();
    let ana = ana(&setup.gateway);
    setup.database.run("ALTER TABLE staff ADD salary int; UPDATE staff SET salary = pay");
    setup.gateway.harvest("db");
    setup.apply(FILE, &[]).unwrap();
    assert_eq!(ana.rows("SELECT * FROM db.staff"), json!([[1, "no", null]]));

    setup.gateway.call("PATCH /v1/users/ana", json!({"disabled": true}));
    setup.apply(FILE, &[]).unwrap();
    assert_eq!(ana.fails("SELECT 1").status, 401);
}

#[test]
fn a_file_outlives_a_dropped_table_and_spares_what_is_made_anew_by_hand() {
    let setup = Setup::new();
    let file = FILE.lines().filter(|line| !line.contains("description")).collect::<Vec<_>>().join("\n");
    setup.apply(&file, &[]).unwrap();
    setup.database.run("DROP TABLE staff");
    setup.gateway.harvest("db");
    setup.apply(&file, &["--dry-run"]).unwrap();

    setup.gateway.call("DELETE /v1/users/ana", Value::Null);
    setup.gateway.user("ana");
    setup.apply("users: []", &["--prune"]).unwrap();
    assert_eq!(setup.gateway.each("/v1/users", "name"), json!(["admin", "ana"]));
}

#[test]
fn a_file_can_add_a_source_and_a_view_on_it() {
    let (setup, file) = (Setup::new(), format!("{FILE}views: [{{name: ids, sql: SELECT id FROM db.staff}}]"));
    assert_has(&setup.apply(&file, &["--dry-run"]).unwrap_err(), &["8 changes"]);
    setup.apply(&file, &[]).unwrap();
    assert_eq!(ana(&setup.gateway).column("SELECT * FROM views.ids"), json!([1]));
}

#[test]
fn a_mistake_in_what_people_type_is_named_by_its_line() {
    let gateway = Gateway::start();
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    gateway.write("lake.yaml", saved("tags:\n  - name: a\n\n  - name: b\n    brodaer: a\n"));
    vlake_tests::assert_has(
        &gateway.cli(&["apply", "-f", "files/lake.yaml"], "").unwrap_err(),
        &["lake.yaml, line 5", "brodaer"],
    );
    gateway.write("serve.toml", saved("log = 'warn'\nquery_timeout = 'soon'\n"));
    vlake_tests::assert_has(
        &gateway.cli(&["serve", "--config", "files/serve.toml"], "").unwrap_err(),
        &["serve.toml, line 2", "query-timeout"],
    );
    let answer = gateway
        .request("POST /v1/query")
        .header("content-type", "application/json")
        .body(saved("{\"sql\": \"SELECT 1\",\n\n\"parms\": []\n}"))
        .send();
    vlake_tests::Client::outcome(answer.unwrap()).unwrap_err().is("invalid_request", &["line 3", "parms"]);
}
