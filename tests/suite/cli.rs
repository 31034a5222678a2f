//! The binary, as a user at a terminal or a script runs it.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use vlake_tests::{Client, Gateway, Server, assert_has, assert_lacks, eventually};

#[test]
fn the_demo_answers_two_users_differently() {
    let home = tempfile::tempdir().unwrap();
    let output =
        Gateway::program(&home).env("TMPDIR", home.path()).args(["demo", "--once"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let shown = String::from_utf8(output.stdout).unwrap();
    let (analyst, sales) = shown.split_once("As north-sales").unwrap();
    assert_has(analyst, &["Olive Deli", "hello@fjord.example", "(6 rows)"]);
    assert_has(sales, &["Fjord Bakery", "h***", "(3 rows)"]);
    assert_lacks(sales, &["Olive Deli", "@"]);
    assert!(home.path().read_dir().unwrap().all(|entry| entry.unwrap().file_name() == ".local"));
}

#[test]
fn status_fails_with_a_token_that_is_refused() {
    let gateway = Gateway::start();
    assert_has(&gateway.cli(&["status"], "").unwrap(), &["admin"]);
    assert_has(&gateway.cli(&["status", "--token", "vlake_wrong"], "").unwrap_err(), &["unknown or revoked"]);
}

#[test]
fn a_whole_setup_can_be_made_from_the_command_line() {
    let (database, gateway) = (
        Server::Postgres.database("CREATE TABLE t AS SELECT 1 AS id, E'a\\x1b[2J' AS s, 40 AS pay"),
        Gateway::start(),
    );
    let vlake = |line: &str| gateway.cli(&line.split(' ').collect::<Vec<_>>(), "").unwrap();
    let url = database.account("typed", &["SELECT ON t"]).replace(":typed@", "@");
    vlake("store add hr");
    let added = gateway.cli(
        &["source", "add", "db", &url, "--store", "hr", "--password-stdin", "--option", "max_connections=2"],
        "typed\n",
    );
    assert_eq!(added.unwrap(), "added source db with 1 dataset\n");
    assert_has(&vlake("source list"), &["db", "hr", "up"]);
    assert_has(&vlake("source harvest db"), &["0 added"]);
    assert_has(&vlake("source connectors postgres"), &["tls_mode", "verify-full"]);
    vlake("source update db --unset max_connections");
    assert_lacks(&vlake("source show db"), &["max_connections", "typed"]);
    vlake("dataset update db.t --description Wages --keywords a,b");
    assert_has(&vlake("dataset list wages"), &["db.public.t"]);
    assert_eq!(vlake("metadata"), "db.public.t (id integer, s text, pay integer)\n");

    let token = vlake("user add reader --groups staff,north");
    vlake("policy set read --effect allow --to staff --store hr");
    let deny =
        json!({"effect": "deny", "to": ["north"], "on": {"dataset": "db.t"}, "columns": ["pay"]}).to_string();
    gateway.cli(&["policy", "set", "hide", "--file", "-"], &deny).unwrap();
    gateway.cli(&["policy", "set", "hide", "--file", "-"], &vlake("policy show hide --json")).unwrap();
    let table = gateway.cli(&["sql", "SELECT * FROM db.t", "--token", token.trim()], "").unwrap();
    assert_eq!(table, " id | s\n----+------------\n  1 | a\\u{1b}[2J\n(1 row)\n");
    assert_has(&vlake("query list --user reader"), &["succeeded", "SELECT * FROM db.t"]);
    assert_has(&vlake("catalog --format nquads"), &["\"db.public.t\""]);
    assert_has(&gateway.cli(&["source", "remove", "db"], "").unwrap_err(), &["hide"]);
    for thing in [
        "policy remove hide",
        "policy remove read",
        "user remove reader",
        "source remove db",
        "store remove hr",
    ] {
        assert_has(&vlake(thing), &["removed"]);
    }
    assert_eq!(gateway.each("/v1/stores", "name"), json!(["default"]));
}

#[test]
fn each_database_of_a_server_can_be_added_at_once() {
    let (database, gateway) = (Server::Postgres.database("CREATE TABLE t (n int)"), Gateway::start());
    // Other tests' databases come and go meanwhile, so some may fail.
    let _ = gateway
        .cli(&["source", "add", "pg", &database.url, "--all-databases", "--option", "include=t,orders"], "");
    assert_eq!(gateway.rows(&format!("SELECT count(*) FROM pg_{}.t", database.name)), json!([[0]]));
    assert_eq!(gateway.get("/v1/sources/pg_shop")["options"]["connection_group"], "pg");
}

#[test]
fn scripts_run_in_order_and_a_broken_answer_leaves_no_file() {
    let gateway = Gateway::start();
    let script = "SELECT ';' AS a; -- one; two\n/* ; */ SELECT 2 AS \"b;\";\nSELECT nothing;\nSELECT 4";
    assert_has(&gateway.cli(&["sql", "--format", "csv"], script).unwrap_err(), &["nothing"]);
    assert_eq!(gateway.each("/v1/queries", "state"), json!(["failed", "succeeded", "succeeded"]));
    let row = gateway.cli(
        &["sql", "SELECT $1 AS a, $2 AS b", "--param", "007", "--param", "-7", "--format", "ndjson"],
        "",
    );
    assert_eq!(row.unwrap(), "{\"a\":\"007\",\"b\":-7}\n");

    let save = |sql| gateway.cli(&["sql", sql, "--output", "out.csv"], "");
    save("SELECT 1 AS n").unwrap();
    assert_has(
        &save("SELECT 1 / (900000 - value) FROM range(1000000)").unwrap_err(),
        &["incomplete", "division by zero"],
    );
    let saved = || std::fs::read_to_string(gateway.home.path().join("out.csv")).unwrap();
    assert_eq!(saved(), "n\n1\n");

    let link = gateway.home.path().join("latest.csv");
    std::os::unix::fs::symlink("out.csv", &link).unwrap();
    let save = |sql| gateway.cli(&["sql", sql, "--output", "latest.csv"], "");
    save("SELECT 1 / (900000 - value) FROM range(1000000)").unwrap_err();
    assert_eq!(saved(), "n\n1\n");
    std::fs::set_permissions(&link, PermissionsExt::from_mode(0o640)).unwrap();
    save("SELECT 2 AS n").unwrap();
    assert_eq!(link.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(gateway.cli(&["sql", "SELECT 4 AS n", "--format", "csv", "-o", "-"], "").unwrap(), "n\n4\n");
    assert_eq!((saved().as_str(), link.is_symlink()), ("n\n2\n", true));

    gateway.sqlite_source("lite", "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (3)");
    gateway.cli(&["dataset", "download", "lite.t", "-o", "out.csv"], "").unwrap();
    assert_eq!(saved(), "n\n3\n");
}

#[test]
fn settings_come_from_flags_variables_and_a_file() {
    let mut gateway = Gateway::start();
    let (data, log) = (gateway.home.path().join("data"), gateway.home.path().join("second.log"));
    assert_eq!(data.join("admin-token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    gateway.kill();
    assert_has(&gateway.cli(&["sql", "SELECT 1"], "").unwrap_err(), &["cannot reach", "vlake serve"]);

    gateway.write(
        "vlake.toml",
        "data_dir = '../data'\nlisten = 'overridden'\nquery_timeout = '1s'\nreset_admin_token = true\n",
    );
    let mut serve = Gateway::program(&gateway.home);
    serve
        .args(["serve", "--config", "files/vlake.toml"])
        .envs([("VLAKE_LISTEN", "127.0.0.1:0"), ("VLAKE_ADMIN_TOKEN", "chosen")]);
    let mut process = serve.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
    eventually("it listens", || std::fs::read_to_string(&log).unwrap().contains("listening"));
    let url = format!("http://{}", std::fs::read_to_string(data.join("address")).unwrap());
    let codes = [&gateway.token, "chosen"].map(|token| {
        Client::new(&url, token)
            .try_rows("SELECT max(value) FROM range(9000000000000)")
            .map_err(|problem| problem.code)
    });
    process.kill().and(process.wait()).unwrap();
    assert_eq!(codes, [Err("unauthenticated".into()), Err("timed_out".into())]);
    assert!(!data.join("admin-token").exists());

    gateway.write("vlake.toml", "data_dir = '../data'\nlisten = '127.0.0.1:0'\nreset_admin_token = true\n");
    gateway.write("../data/admin-token", "chosen");
    gateway.restart_with(&["--config", "files/vlake.toml", "VLAKE_RESET_ADMIN_TOKEN=false"]);
    assert_eq!(Client::new(&gateway.url, "chosen").column("SELECT 1"), json!([1]));

    gateway.write("vlake.toml", "\ndatadir = 'x'\n");
    assert_has(
        &gateway.cli(&["serve", "--config", "files/vlake.toml"], "").unwrap_err(),
        &["line 2", "datadir"],
    );
}
