//! Sources are someone's production systems: parallel reads, caps, cancels and memory.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::{Value, json};
use vlake_tests::{Database, Gateway, Relay, Server, eventually};

fn slow(server: Server) -> Database {
    server.database(match server {
        Server::Postgres => "CREATE VIEW slow AS SELECT 1 AS n, 'x'::text AS s FROM pg_sleep(600)",
        _ => "CREATE VIEW slow AS SELECT SLEEP(600) AS n, 'x' AS s",
    })
}

fn await_statements(database: &Database, words: &str, count: usize) {
    eventually(&format!("{:?} runs {count} statements", database.server), || {
        database.running(words).len() == count
    });
}

#[test]
fn a_cancel_a_disconnect_and_a_disabled_user_stop_the_source() {
    for server in Server::ALL {
        let (database, gateway) = (slow(server), Gateway::start());
        gateway.source("db", &database.url, json!({"max_connections": 1}));
        gateway.policy("all", json!({"effect": "allow", "to": ["*"], "on": {"source": "db"}}));
        let (user, other) = (gateway.user("waiting"), gateway.user("other"));
        let stopped_by = |stop: &dyn Fn(&str)| {
            thread::scope(|threads| {
                let query = threads.spawn(|| user.fails("SELECT n FROM db.slow WHERE s <> '🦀'"));
                await_statements(&database, "slow", 1);
                stop(gateway.each("/v1/queries?state=running", "id")[0].as_str().unwrap());
                query.join().unwrap().is("cancelled", &[]);
            });
            await_statements(&database, "slow", 0);
        };
        stopped_by(&|id| {
            assert_eq!(gateway.get("/v1/sources/db")["state"], "busy");
            other.refused(&format!("DELETE /v1/queries/{id}"), Value::Null).is("not_found", &[]);
            user.call(&format!("DELETE /v1/queries/{id}"), Value::Null);
        });
        stopped_by(&|_| drop(gateway.call("PATCH /v1/users/waiting", json!({"disabled": true}))));

        let mut socket = std::net::TcpStream::connect(gateway.url.trim_start_matches("http://")).unwrap();
        write!(socket, "POST /v1/query HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\nContent-Length: 21\r\n\r\nSELECT n FROM db.slow", gateway.token).unwrap();
        await_statements(&database, "slow", 1);
        drop(socket);
        await_statements(&database, "slow", 0);
        assert_eq!(gateway.each("/v1/queries", "state"), json!(["cancelled", "cancelled", "cancelled"]));
    }
}

#[test]
fn the_time_limit_stops_the_source() {
    let gateway = Gateway::with(&["--query-timeout", "2s"]);
    for server in Server::ALL {
        let database = slow(server);
        gateway.source(&database.name, &database.url, json!({}));
        gateway.fails(&format!("SELECT n FROM {}.slow", database.name)).is("timed_out", &["--query-timeout"]);
        await_statements(&database, "slow", 0);
    }
    gateway.sqlite_source("lite", "CREATE TABLE t (n INT); INSERT INTO t VALUES (1); CREATE VIEW endless AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT n FROM t, r WHERE i < 0");
    gateway.fails("SELECT * FROM lite.endless").is("timed_out", &[]);
    gateway
        .fails("SELECT count(*) FROM generate_series(1, 9000000000000) WHERE value % 7 = 9")
        .is("timed_out", &[]);
}

#[test]
fn several_scans_share_few_connections() {
    for server in [Server::Postgres, Server::MySql] {
        let database = server.database("");
        database.numbers(100_000, "");
        let url = database.account("pw", &["SELECT ON numbers"]);
        // The server itself refuses a connection over the cap, but for the one that a cancel may need.
        let limit =
            if server == Server::Postgres { "CONNECTION LIMIT 3" } else { "WITH MAX_USER_CONNECTIONS 3" };
        database.run(&format!("ALTER USER {} {limit}", database.name));
        let gateway = Gateway::start();
        gateway.source("db", &url, json!({"max_connections": 1}));
        let join = || {
            assert_eq!(
                gateway.rows("SELECT count(*) FROM db.numbers a JOIN db.numbers b ON a.n = b.n + 1"),
                json!([[99_999]])
            )
        };
        join();
        gateway.call("PATCH /v1/sources/db", json!({"options": {"max_connections": 2}}));
        thread::scope(|threads| (0..8).for_each(|_| drop(threads.spawn(join))));
    }
}

#[test]
fn a_scan_that_is_kept_waiting_spills_to_free_its_connection() {
    let database = Server::Postgres.database("");
    database.numbers(200_000, "");
    let gateway = Gateway::start();
    gateway.source("db", &database.url, json!({"max_connections": 1}));
    // The merge needs a row of each branch before it takes a second batch of either.
    let branch =
        |name| format!("SELECT row_number() OVER () AS place, n, '{name}' AS branch FROM db.numbers");
    let body = gateway
        .stream(&format!("{} UNION ALL {} ORDER BY place", branch("a"), branch("b")), "text/csv")
        .text()
        .unwrap();
    assert_eq!(
        body.lines().skip(1).map(|line| line.split(',').nth(1).unwrap().parse::<u64>().unwrap()).sum::<u64>(),
        200_000 * 200_001
    );
    vlake_tests::assert_has(&gateway.log(), &["a scan spills"]);
    let files = |folder: std::fs::DirEntry| folder.path().read_dir().unwrap().count();
    eventually("no spill file is left", || {
        gateway.home.path().join("data/spill").read_dir().unwrap().flatten().map(files).sum::<usize>() == 0
    });
}

#[test]
fn sources_of_one_group_share_its_lowest_cap() {
    let (database, gateway) = (slow(Server::Postgres), Gateway::start());
    gateway.source("a", &database.url, json!({"connection_group": "server", "max_connections": 1}));
    gateway.source("b", &database.url, json!({"connection_group": "server"}));
    let cancel =
        |id: &Value| gateway.call(&format!("DELETE /v1/queries/{}", id.as_str().unwrap()), Value::Null);
    thread::scope(|threads| {
        threads.spawn(|| gateway.fails("SELECT * FROM a.slow"));
        await_statements(&database, "slow", 1);
        threads.spawn(|| gateway.fails("SELECT * FROM b.slow"));
        eventually("both are running", || {
            gateway.each("/v1/queries?state=running", "id").as_array().unwrap().len() == 2
        });
        assert_eq!(gateway.each("/v1/sources", "state"), json!(["busy", "busy"]));
        let (ids, first) = (gateway.each("/v1/queries?state=running", "id"), database.running("slow"));
        assert_eq!(first.len(), 1);
        cancel(&ids[1]);
        eventually(
            "the second has its turn",
            || matches!(&database.running("slow")[..], [only] if *only != first[0]),
        );
        cancel(&ids[0]);
    });
}

#[test]
fn a_large_table_is_read_in_ranges_unless_an_index_serves() {
    for server in Server::ALL {
        let (database, gateway) = (server.database(""), Gateway::start());
        database.numbers(150_000, ", repeat('x', 100) AS padding");
        let relay = Relay::new(&database.url);
        gateway.source("db", &relay.url, json!({"tls_mode": "disable"}));
        let is_split = |condition: &str, count: u64| {
            let rows = gateway.rows(&format!(
                "SELECT count(*), count(DISTINCT n), sum(abs(n)) FROM db.numbers WHERE {condition}"
            ));
            assert_eq!(rows, json!([[count, count, count * (count + 1) / 2]]));
            relay.take_sent().contains(if server == Server::Postgres { "ctid >=" } else { "`n` >=" })
        };
        assert!(is_split("padding <> ''", 150_000), "{server:?}");
        assert!(!is_split("n <= 10", 10), "{server:?}");
        if server != Server::Postgres {
            gateway.call("PATCH /v1/sources/db", json!({"options": {"single_stream": true}}));
            assert!(!is_split("true", 150_000), "{server:?}");
        }
    }
}

#[test]
fn postgres_ranges_see_one_moment_while_rows_move() {
    let (database, gateway) = (Server::Postgres.database(""), Gateway::start());
    database.numbers(60_000, ", 0 AS balance, repeat('x', 200) AS padding");
    gateway.source("db", &database.url, json!({"pushdown": false}));
    let done = AtomicBool::new(false);
    let answers: Vec<_> = thread::scope(|threads| {
        threads.spawn(|| {
            for round in (1..20_000).take_while(|_| !done.load(Ordering::Relaxed)) {
                let rewrite = if round % 10 == 0 { "; CLUSTER numbers USING numbers_pkey" } else { "" };
                database.run(&format!("UPDATE numbers SET balance = balance + CASE WHEN n < 30000 THEN 1 ELSE -1 END WHERE n IN ({round}, 60000 - {round}){rewrite}"));
            }
        });
        let answers =
            (0..15).map(|_| gateway.try_rows("SELECT count(*), sum(balance) FROM db.numbers")).collect();
        done.store(true, Ordering::Relaxed);
        answers
    });
    assert!(answers.iter().all(|answer| *answer == Ok(json!([[60_000, 0]]))), "{answers:?}");
}

#[test]
fn a_connection_that_closes_quietly_mid_scan_is_an_error() {
    for server in Server::ALL {
        let (database, gateway) = (server.database(""), Gateway::start());
        database.numbers(50_000, "");
        let relay = Relay::new(&database.url);
        gateway.source("db", &relay.url, json!({"tls_mode": "disable", "pushdown": false}));
        for bytes in [100_000, 100_001, 100_003, 100_007] {
            relay.cut_after(bytes);
            gateway.fails("SELECT sum(n) FROM db.numbers").is("source_unreachable", &["connection"]);
        }
        relay.mend();
        assert_eq!(gateway.rows("SELECT count(n) FROM db.numbers"), json!([[50_000]]));
    }
}

#[test]
fn memory_stays_flat_over_a_large_result() {
    let rows = if cfg!(feature = "full") { 500_000 } else { 250_000 };
    for server in [Server::MySql, Server::Postgres] {
        let (database, gateway) = (server.database(""), Gateway::with(&["--memory-limit", "128MB"]));
        database.numbers(rows, "");
        database.run("CREATE VIEW t AS SELECT repeat('x', 1000) AS s FROM numbers");
        gateway.source("db", &database.url, json!({"pushdown": false, "tls_mode": "disable"}));
        gateway.rows("SELECT sum(length(s)) FROM (SELECT 'warm' AS s)");
        let before = gateway.peak_memory();
        let both = "SELECT sum(length(s)) FROM (SELECT s FROM db.t UNION ALL SELECT s FROM db.t)";
        assert_eq!(gateway.rows(both), json!([[u64::from(rows) * 2000]]));
        let mut answer = gateway.stream("SELECT s FROM db.t", "application/vnd.apache.arrow.stream");
        answer.read_exact(&mut [0; 8]).unwrap();
        thread::sleep(std::time::Duration::from_secs(2));
        assert!(std::io::copy(&mut answer, &mut std::io::sink()).unwrap() > u64::from(rows) * 1000);
        assert!(
            gateway.peak_memory() < before + 160,
            "{server:?}: from {before} to {} MiB",
            gateway.peak_memory()
        );
    }
}

#[test]
fn a_join_past_the_memory_limit_fails_alone() {
    let gateway = Gateway::with(&["--memory-limit", "32MB"]);
    let join = "SELECT count(*) FROM generate_series(1, 5000000) a(k) JOIN generate_series(1, 5000000) b(k) USING (k)";
    gateway.fails(join).is("out_of_memory", &["--memory-limit"]);
    assert_eq!(gateway.rows(&join.replace("5000000", "50000")), json!([[50_000]]));
}
