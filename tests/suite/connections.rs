//! Reaching a server: TLS, accounts, poolers, secrets, and what is said when it fails.

use std::net::TcpListener;

use serde_json::{Value, json};
use url::Url;
use vlake_tests::{Gateway, Relay, Server, assert_has, assert_lacks, setting};

/// The lab's own database, by the one name in its certificate.
fn by_name(server: Server, user: &str, password: Option<&str>) -> Url {
    let mut url = server.url();
    url.set_host(Some("localhost")).unwrap();
    url.set_username(user).and(url.set_password(password)).unwrap();
    url
}

#[test]
fn a_private_ca_is_checked_as_the_mode_says() {
    let (gateway, file) = (Gateway::start(), |name| format!("{}/{name}", setting("VLAKE_LAB_TLS")));
    for server in Server::ALL {
        let (named, mut numbered) =
            (by_name(server, "reader", Some("reader")), by_name(server, "reader", Some("reader")));
        numbered.set_host(Some("127.0.0.1")).unwrap();
        let add = |url: &Url, options: Value| {
            let outcome = gateway
                .try_call("POST /v1/sources", json!({"name": "db", "url": url.as_str(), "options": options}));
            outcome.map(|_| gateway.call("DELETE /v1/sources/db", Value::Null))
        };
        add(&named, json!({"tls_ca": file("ca.pem")})).unwrap();
        add(
            &named,
            json!({"tls_ca": std::fs::read_to_string(file("ca.pem")).unwrap(), "tls_mode": "verify-full"}),
        )
        .unwrap();
        add(&numbered, json!({"tls_ca": file("ca.pem"), "tls_mode": "verify-ca"})).unwrap();
        add(&numbered, json!({"tls_mode": "require"})).unwrap();
        add(&numbered, json!({"tls_mode": "disable"})).unwrap();
        add(&numbered, json!({"tls_ca": file("ca.pem")}))
            .unwrap_err()
            .is("invalid_request", &["TLS", "not valid for name"]);
        add(&named, json!({"tls_ca": file("other-ca.pem")}))
            .unwrap_err()
            .is("invalid_request", &["TLS", "certificate"]);
        add(&named, json!({"tls_mode": "verify-full"}))
            .unwrap_err()
            .is("invalid_request", &["TLS", "certificate"]);

        let holder = by_name(server, "vlake_cert", (server != Server::Postgres).then_some("vlake_cert"));
        add(
            &holder,
            json!({"tls_ca": file("ca.pem"), "tls_cert": file("client.pem"), "tls_key": file("client.key")}),
        )
        .unwrap();
        add(&holder, json!({"tls_ca": file("ca.pem")}))
            .unwrap_err()
            .is("connection_failed", &["refused the login"]);
    }
}

#[test]
fn a_first_login_without_tls_works() {
    for server in Server::ALL {
        let database = server.database("CREATE TABLE t (n int)");
        let url = database.account("p@ss/w:rd #1", &["SELECT ON t"]);
        assert_eq!(
            Gateway::start().source("db", &url, json!({"tls_mode": "disable"}))["datasets"],
            1,
            "{server:?}"
        );
    }
}

#[test]
fn a_wrong_setting_names_its_cause_and_registers_nothing() {
    let gateway = Gateway::start();
    let add = |url: &str, options: Value| {
        let problem =
            gateway.refused("POST /v1/sources", json!({"name": "db", "url": url, "options": options}));
        assert_eq!(problem.status, 400);
        assert_lacks(&problem.detail, &["hunter2"]);
        problem
    };
    let (silent, closed) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
    );
    for server in Server::ALL {
        let with = |change: &dyn Fn(&mut Url)| {
            let mut url = server.url();
            change(&mut url);
            String::from(url)
        };
        let words =
            if server == Server::Postgres { "password authentication failed" } else { "Access denied" };
        add(&with(&|url| url.set_password(Some("hunter2")).unwrap()), json!({}))
            .is("connection_failed", &[words]);
        add(&with(&|url| url.set_path("nowhere")), json!({})).is("connection_failed", &["nowhere"]);
        add(&with(&|url| url.set_port(Some(closed)).unwrap()), json!({}))
            .is("connection_failed", &["refused", &closed.to_string()]);
        let hangs = with(&|url| url.set_port(Some(silent.local_addr().unwrap().port())).unwrap());
        add(&hangs, json!({"connect_timeout": 1})).is("connection_failed", &["did not complete a login"]);
        add(server.url().as_str(), json!({"max_conections": 2}))
            .is("invalid_request", &["did you mean max_connections"]);
        add(server.url().as_str(), json!({"tls_mode": "maybe"})).is("invalid_request", &["verify-full"]);
    }
    let crossed = Server::MySql.url().as_str().replacen("mysql", "postgres", 1);
    add(&crossed, json!({"connect_timeout": 2})).is("connection_failed", &["scheme"]);
    add("oracle://u:hunter2@127.0.0.1/db", json!({})).is("invalid_request", &["\"oracle\"", "postgres"]);
    add("postgres://u:hunter2/x@127.0.0.1/db", json!({})).is("invalid_request", &["%2F"]);
    add("127.0.0.1:5432", json!({})).is("invalid_request", &["no scheme"]);
    assert_eq!(gateway.each("/v1/sources", "name"), json!([]));
    assert_lacks(&gateway.log(), &["hunter2"]);
}

#[test]
fn a_password_is_in_no_answer_log_or_file() {
    let database = Server::Postgres.database("CREATE TABLE t (n int)");
    let (url, mut gateway) = (database.account("correct-horse-battery", &["SELECT ON t"]), Gateway::start());
    let mut seen = gateway.source("db", &url, json!({})).to_string();
    let user = gateway.user("reader");
    gateway.restart();
    assert_eq!(gateway.rows("SELECT count(*) FROM db.t"), json!([[0]]));
    assert_eq!(gateway.get("/v1/sources/db")["secrets"], json!(["password"]));
    seen += &gateway.refused("PATCH /v1/sources/db", json!({"password": ["correct-horse-battery"]})).detail;
    seen += &gateway.refused("PATCH /v1/sources/db", json!({"options": "correct-horse-battery"})).detail;
    for path in ["/v1/sources", "/v1/queries", "/v1/users", "/v1/catalog?queries=true"] {
        seen += &gateway.text(path, "*/*");
    }
    let mut folders = vec![gateway.home.path().to_owned()];
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path)
            } else {
                seen += &String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default())
            }
        }
    }
    assert!(seen.contains(&database.name));
    assert!(!seen.contains("correct-horse") && !seen.contains(&user.token));
}

#[test]
fn a_password_file_is_read_again_and_a_bad_change_is_not_saved() {
    let database = Server::Postgres.database("CREATE TABLE t (n int)");
    let (url, gateway) =
        (database.account("first", &["SELECT ON t"]).replace(":first@", "@"), Gateway::start());
    gateway.write("password", "first\n");
    gateway.source("db", &url, json!({"password_file": gateway.file("password")}));
    database.run(&format!("ALTER USER {} PASSWORD 'second'", database.name));
    gateway.fails("SELECT * FROM db.t").is("source_failed", &["password authentication failed"]);
    gateway.write("password", "second\r\n");
    assert_eq!(gateway.rows("SELECT * FROM db.t"), json!([]));

    gateway.refused("PATCH /v1/sources/db", json!({"password": "wrong"})).is("connection_failed", &[]);
    assert_eq!(gateway.rows("SELECT * FROM db.t"), json!([]));
    assert_eq!(gateway.call("PATCH /v1/sources/db", json!({"password": "second"}))["options"], json!({}));
}

#[test]
fn the_gateway_starts_and_serves_while_a_source_is_down() {
    let database = Server::Postgres.database("CREATE TABLE t AS SELECT 1 AS n");
    let (relay, mut gateway) = (Relay::new(&database.url), Gateway::start());
    gateway.source("far", &relay.url, json!({}));
    gateway.sqlite_source("near", "CREATE TABLE t (n INT); INSERT INTO t VALUES (2)");
    relay.cut_after(0);
    gateway.restart();
    assert_eq!(gateway.rows("SELECT * FROM near.t"), json!([[2]]));
    assert_eq!(gateway.each("/v1/sources", "state"), json!(["down", "up"]));
    assert_eq!(gateway.fails("SELECT * FROM far.t").is("source_unreachable", &["far.public.t"]).status, 502);
    gateway.refused("POST /v1/sources/far/harvest", Value::Null).is("source_unreachable", &[]);
    assert_has(&gateway.explain("SELECT * FROM far.t"), &["SELECT \"n\" FROM"]);
    relay.mend();
    assert_eq!(gateway.rows("SELECT * FROM far.t"), json!([[1]]));
    assert_eq!(gateway.get("/v1/sources/far")["state"], "up");
}

#[test]
fn pgbouncer_in_transaction_mode_serves_many_clients() {
    let database = Server::Postgres.database("CREATE TABLE t AS SELECT generate_series(1, 9) AS n");
    database.numbers(100_000, ", repeat('x', 100) AS padding");
    let (mut url, gateway) = (setting("VLAKE_LAB_PGBOUNCER").parse::<Url>().unwrap(), Gateway::start());
    url.set_path(&database.name);
    gateway.source("db", url.as_str(), json!({}));
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| {
                (0..20).for_each(|_| {
                    assert_eq!(gateway.rows("SELECT sum(n) FROM db.t WHERE n > 7"), json!([[17]]))
                })
            });
        }
    });
    assert_eq!(
        gateway.rows("SELECT count(*), sum(n) FROM db.numbers"),
        json!([[100_000, 5_000_050_000_u64]])
    );
}

#[test]
fn a_view_that_writes_is_stopped_by_the_source() {
    let postgres = Server::Postgres.database("CREATE SEQUENCE s; CREATE VIEW v AS SELECT nextval('s') AS n");
    let mysql = Server::MySql.database(
        "CREATE TABLE log (n int);\nDELIMITER //\nCREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN INSERT INTO log VALUES (1); RETURN 1; END//\nCREATE VIEW v AS SELECT f() AS n",
    );
    let gateway = Gateway::start();
    gateway.source("pg", &postgres.url, json!({}));
    gateway.source("my", &mysql.url, json!({}));
    gateway.fails("SELECT * FROM pg.v").is("source_failed", &["read-only"]);
    gateway.fails("SELECT * FROM my.v").is("source_failed", &["READ ONLY"]);
    assert_eq!(mysql.run("SELECT count(*) FROM log"), [["0"]]);
}
