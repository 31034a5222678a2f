//! Queries on workers. The suites of TPC-H, generated queries, standard SQL and policies run on them too.

use std::io::Read;
use std::thread;

use serde_json::{Value, json};
use vlake_tests::{
    Cluster, Folder, Gateway, Keyspace, Relay, Server, WORKER_TOKEN, Worker, assert_has, assert_lacks,
    eventually, setting,
};

const PADDING: &str = ", repeat('x', 100) AS padding";

#[test]
fn workers_read_each_kind_of_source_and_join_across_them() {
    const ROWS: u32 = 3000;
    let cluster = Cluster::of(2);
    let databases = [Server::Postgres, Server::MySql].map(|own| own.database(""));
    databases.iter().for_each(|own| own.numbers(ROWS, ""));
    let keyspace = Keyspace::new("CREATE TABLE numbers (n int PRIMARY KEY)");
    keyspace.insert("numbers", (1..=ROWS).map(|n| json!({"n": n})));
    let part =
        |at: u32| (1..=ROWS).filter(|n| n % 2 == at).fold("n\n".to_owned(), |all, n| format!("{all}{n}\n"));
    let files = [("numbers/a.csv", part(0).into_bytes()), ("numbers/b.csv", part(1).into_bytes())];
    let folders = ["VLAKE_LAB_S3", "VLAKE_LAB_HDFS"].map(|own| Folder::new(own, &files));
    files.iter().for_each(|(name, bytes)| cluster.write(&format!("csv/{name}"), bytes));
    let setup = format!(
        "CREATE TABLE numbers AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < {ROWS}) SELECT CAST(n AS int) AS n FROM r"
    );
    rusqlite::Connection::open(cluster.file("lite.db")).unwrap().execute_batch(&setup).unwrap();

    let sources = [
        ("pg", databases[0].url.clone()),
        ("my", databases[1].url.clone()),
        ("wide", keyspace.url.clone()),
        ("s3", folders[0].url.to_string()),
        ("hadoop", folders[1].url.to_string()),
        ("disk", format!("file://{}", cluster.file("csv").display())),
        ("lite", format!("sqlite://{}", cluster.file("lite.db").display())),
    ];
    let (count, sum) = (u64::from(ROWS), u64::from(ROWS * (ROWS + 1) / 2));
    for (name, url) in &sources {
        cluster.source(name, url, json!({"pushdown": false, "workers": true}));
        let sql = format!("SELECT count(DISTINCT n), sum(n) FROM {name}.numbers");
        assert_eq!(cluster.counting(|| cluster.rows(&sql)), (json!([[count, sum]]), count), "{name}");
    }
    let joins: String =
        sources[1..].iter().map(|(name, _)| format!(" JOIN {name}.numbers {name} USING (n)")).collect();
    let sql = format!("SELECT count(*), sum(n) FROM pg.numbers {joins}");
    assert_eq!(cluster.counting(|| cluster.rows(&sql)), (json!([[count, sum]]), 7 * count));
    assert_has(&cluster.explain(&sql), &["spread over 2 workers"]);
    assert!(cluster.rows_read().iter().all(|rows| *rows > 0), "{:?}", cluster.rows_read());
    assert_has(&cluster.cli(&["workers"], "").unwrap(), &["http://127.0.0.1:"]);
}

#[test]
fn functions_mean_the_same_on_a_worker() {
    let (database, cluster) = (Server::Postgres.database(""), Cluster::of(2));
    database.numbers(
        5,
        ", jsonb_build_object('a', n) AS doc, '2024-02-29 12:00Z'::timestamptz + n * interval '1 day' AS at",
    );
    cluster.source("db", &database.url, json!({"pushdown": false}));
    cluster.source("kept", &database.url, json!({"pushdown": false, "workers": false}));
    for value in [
        "to_timestamp(n)",
        "to_timestamp_millis(n)",
        "doc ->> 'a'",
        "date_trunc('month', at)",
        "at::text || n::text",
        "at < now()",
    ] {
        let rows = |source| {
            cluster.rows(&format!("SELECT {value}, count(*) FROM {source}.numbers GROUP BY 1 ORDER BY 1"))
        };
        assert_eq!(cluster.counting(|| rows("db")), (rows("kept"), 5), "{value}");
    }
}

#[test]
fn small_queries_and_sources_that_are_not_for_workers_stay_on_the_gateway() {
    let (database, cluster) = (Server::Postgres.database(""), Cluster::with(1, &["--worker-rows", "10000"]));
    database.numbers(20_000, "");
    database.run("CREATE TABLE few AS SELECT n FROM numbers WHERE n <= 100; ANALYZE few");
    cluster.source("db", &database.url, json!({}));
    cluster.source("kept", &database.url, json!({"workers": false}));
    cluster.write("local.csv", (1..=20_000).fold("n\n".to_owned(), |all, n| format!("{all}{n}\n")));
    cluster.file_source(json!({}));
    for (from, rows, by_workers) in [
        ("db.numbers", 20_000, 20_000),
        ("db.numbers WHERE n = 5", 1, 0),
        ("(SELECT n FROM db.numbers LIMIT 10)", 10, 0),
        ("db.few", 100, 0),
        ("kept.numbers", 20_000, 0),
        ("f.local", 20_000, 0),
        ("db.numbers JOIN kept.numbers k USING (n)", 20_000, 20_000),
    ] {
        let sql = format!("SELECT count(DISTINCT abs(n)) FROM {from}");
        assert_eq!(cluster.counting(|| cluster.column(&sql)), (json!([rows]), by_workers), "{from}");
    }
}

#[test]
fn a_plan_holds_no_secret_or_policy_and_an_error_no_hidden_value() {
    let database = Server::Postgres.database(
        "CREATE TABLE t (site text, code text, mail text);
         INSERT INTO t VALUES ('north', '1', 'ana@a.test'), ('north', '2', 'bo@a.test'), ('south', 'classified', 'cy@a.test'); ANALYZE",
    );
    let mut cluster = Cluster::of(0);
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let wire = Relay::new(&format!("http://{address}"));
    cluster.source("db", &database.account("hunter2", &["SELECT ON t"]), json!({"pushdown": false}));
    let restrict = |rows: &str| {
        cluster
            .policy("rows", json!({"effect": "filter", "to": ["*"], "on": {"dataset": "db.t"}, "rows": rows}))
    };
    cluster.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "db"}}));
    cluster.policy("hash", json!({"effect": "mask", "to": ["*"], "on": {"dataset": "db.t"}, "columns": ["mail"], "mask": "hash"}));
    restrict("lower(site) = 'north'");
    let (user, sql) =
        (cluster.user("lead"), "SELECT CAST(code AS int), mail || 'own-words' FROM db.t ORDER BY 1");
    let alone = user.rows(sql);

    let worker = Worker::start(&cluster, &["--listen", &address, "--advertise", &wire.url]);
    cluster.await_workers(1);
    assert_eq!(cluster.counting(|| user.rows(sql)), (alone, 2));
    let plans = wire.take_sent();
    assert_has(&plans, &["own-words"]);
    assert_lacks(&plans, &["hunter2", "north", &database.name]);

    restrict("CAST(code AS int) > 0");
    assert_lacks(
        &user.fails(sql).is("forbidden", &["a policy on db.public.t failed"]).detail,
        &["classified"],
    );
    cluster.fails(sql).is("query_failed", &["classified"]);
    assert_lacks(&worker.log(), &["hunter2", "classified", WORKER_TOKEN]);
    cluster.workers.push(worker);
}

#[test]
fn workers_and_their_gateway_together_keep_a_sources_cap() {
    for server in [Server::Postgres, Server::MySql] {
        let (database, cluster) = (server.database(""), Cluster::of(3));
        database.numbers(100_000, PADDING);
        let relay = Relay::new(&database.url);
        cluster.source(
            "db",
            &relay.url,
            json!({"max_connections": 1, "pushdown": false, "tls_mode": "disable"}),
        );
        let join = || {
            let sql = "SELECT count(*) FROM db.numbers a JOIN db.numbers b ON a.n = b.n + 1";
            assert_eq!(cluster.rows(sql), json!([[99_999]]));
        };
        assert_eq!((cluster.counting(join).1, relay.most_at_once()), (200_000, 1), "{server:?}");
        cluster.call("PATCH /v1/sources/db", json!({"options": {"max_connections": 4}}));
        thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(join))));
        assert!(relay.most_at_once() <= 4, "{server:?}: {}", relay.most_at_once());
    }
}

#[test]
fn queries_that_are_dropped_midway_keep_the_cap_too() {
    for server in [Server::Postgres, Server::MySql] {
        let (database, cluster) = (server.database(""), Cluster::of(2));
        database.numbers(200_000, PADDING);
        let relay = Relay::new(&database.url);
        cluster.source(
            "db",
            &relay.url,
            json!({"max_connections": 4, "pushdown": false, "tls_mode": "disable"}),
        );
        let drop_some = || {
            for _ in 0..5 {
                let mut answer = cluster.stream("SELECT n, padding FROM db.numbers", "application/x-ndjson");
                answer.read_exact(&mut [0; 1000]).unwrap();
            }
        };
        thread::scope(|threads| (0..3).for_each(|_| drop(threads.spawn(drop_some))));
        assert_eq!(cluster.column("SELECT sum(n) FROM db.numbers"), json!([20_000_100_000_u64]));
        assert!((1..=4).contains(&relay.most_reading()), "{server:?}: {}", relay.most_reading());
    }
}

#[test]
fn workers_share_a_table_of_postgresql_at_one_moment() {
    let (database, cluster) = (Server::Postgres.database(""), Cluster::of(2));
    database.numbers(100_000, &format!("{PADDING}, 0 AS balance"));
    cluster.source("db", &database.url, json!({"pushdown": false, "max_connections": 16}));
    thread::scope(|threads| {
        let reader = threads.spawn(|| {
            (0..6).for_each(|_| {
                assert_eq!(
                    cluster.rows("SELECT count(*), sum(balance) FROM db.numbers"),
                    json!([[100_000, 0]])
                )
            });
        });
        for round in (1..40_000).take_while(|_| !reader.is_finished()) {
            database.run(&format!("UPDATE numbers SET balance = balance + sign(50000 - n) WHERE n IN ({round}, 100000 - {round})"));
        }
    });
    assert!(cluster.rows_read().iter().all(|rows| *rows > 0), "{:?}", cluster.rows_read());
}

#[test]
fn a_cancel_and_a_sources_limits_reach_its_workers() {
    let database = Server::Postgres.database("CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(600)");
    database.numbers(50_000, "");
    let (cluster, relay) = (Cluster::of(2), Relay::new(&database.url));
    cluster.source("db", &relay.url, json!({"pushdown": false, "tls_mode": "disable"}));
    thread::scope(|threads| {
        let query = threads.spawn(|| cluster.fails("SELECT sum(n) FROM db.slow"));
        eventually("it runs", || database.running("slow").len() == 1);
        let id = cluster.each("/v1/queries?state=running", "id")[0].take();
        cluster.call(&format!("DELETE /v1/queries/{}", id.as_str().unwrap()), Value::Null);
        query.join().unwrap().is("cancelled", &[]);
    });
    eventually("the source has stopped", || database.running("slow").is_empty());

    relay.cut_after(100_000);
    cluster.fails("SELECT sum(n) FROM db.numbers").is("source_unreachable", &["db.public.numbers"]);
    relay.mend();
    cluster.fails("SELECT repeat(CAST(n AS text), 100000000) FROM db.numbers").is("too_large", &["repeat"]);
    cluster.call("PATCH /v1/sources/db", json!({"options": {"max_rows": 1000, "statement_timeout": "3s"}}));
    cluster.fails("SELECT sum(n) FROM db.numbers").is("source_protected", &["max_rows"]);
    cluster.fails("SELECT sum(n) FROM db.slow").is("source_protected", &["statement_timeout"]);
    eventually("the source has stopped", || database.running("slow").is_empty());
}

#[test]
fn a_lost_worker_means_a_retry_until_rows_have_gone_out_and_then_an_error() {
    let (database, mut cluster) = (Server::Postgres.database(""), Cluster::of(3));
    database.numbers(300_000, PADDING);
    cluster.source("db", &database.url, json!({"pushdown": false}));
    let admin = (**cluster).clone();
    thread::scope(|threads| {
        threads.spawn(|| database.try_run("BEGIN; LOCK numbers; SELECT pg_sleep(600) AS holder"));
        eventually("the table is locked", || {
            database.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()").len() == 1
        });
        let query = threads.spawn(|| admin.rows("SELECT count(*), sum(n) FROM db.numbers"));
        eventually("the query waits", || {
            !database.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'relation' AND datname = current_database()").is_empty()
        });
        cluster.workers.pop();
        eventually("it starts again", || cluster.log().contains("a query starts again"));
        database.terminate(&database.running("holder")[0]);
        assert_eq!(query.join().unwrap(), json!([[300_000, 300_000_u64 * 300_001 / 2]]));
    });

    let mut answer = cluster.stream("SELECT n, padding FROM db.numbers", "application/x-ndjson");
    answer.read_exact(&mut [0; 1000]).unwrap();
    cluster.workers.clear();
    let mut rest = Vec::new();
    answer.read_to_end(&mut rest).unwrap_err();
    assert_has(
        &String::from_utf8_lossy(&rest[rest.len().saturating_sub(500)..]),
        &["unavailable", "a worker was lost"],
    );
    cluster.await_workers(0);
    assert_eq!(cluster.column("SELECT count(*) FROM db.numbers"), json!([300_000]));
}

#[test]
fn a_worker_ends_its_queries_after_sigterm_and_gets_no_new_one() {
    let (database, mut cluster) = (Server::Postgres.database(""), Cluster::of(0));
    database.numbers(300_000, PADDING);
    cluster.source("db", &database.url, json!({"pushdown": false}));
    cluster.workers = Vec::from([0; 2].map(|_| Worker::start(&cluster, &["--shutdown-grace", "5m"])));
    cluster.await_workers(2);
    let sql = "SELECT n, padding FROM db.numbers";
    let mut answer = cluster.stream(sql, "application/x-ndjson");
    let mut text = vec![0; 1000];
    answer.read_exact(&mut text).unwrap();

    vlake_tests::signal(&cluster.workers[0].process, "TERM");
    eventually("new queries are for the other", || cluster.explain(sql).contains("spread over 1 worker."));
    assert!(cluster.workers[0].process.try_wait().unwrap().is_none());
    answer.read_to_end(&mut text).unwrap();
    assert_eq!(String::from_utf8(text).unwrap().matches("\"padding\"").count(), 300_000);
    cluster.await_workers(1);
    assert!(cluster.workers[0].process.wait().unwrap().success());
}

#[test]
fn a_worker_needs_the_token_and_tls_beyond_loopback() {
    let cluster = Cluster::of(0);
    let refusal = |flags: &[&str], token: &str| {
        let output = Worker::command(&cluster, flags).env("VLAKE_WORKER_TOKEN", token).output().unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    assert_has(&refusal(&[], "another-token-of-some-length"), &["refuses this worker", "token is wrong"]);
    assert_has(&refusal(&[], &cluster.token), &["token is wrong"]);
    assert_has(&refusal(&[], "short"), &["16 or more"]);
    assert_has(&refusal(&["--advertise", "http://worker.invalid:1"], WORKER_TOKEN), &["in the clear"]);
    assert_eq!(cluster.rows_read(), [0; 0]);
    cluster.user("reader").refused("GET /v1/workers", Value::Null).is("forbidden", &[]);

    let worker = Worker::start(&cluster, &[]);
    cluster.await_workers(1);
    let url = cluster.each("/v1/workers", "url")[0].as_str().unwrap().to_owned();
    let code = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let channel = tonic::transport::Endpoint::new(url).unwrap().connect().await.unwrap();
        let mut client = arrow_flight::flight_service_client::FlightServiceClient::new(channel);
        client.list_actions(arrow_flight::Empty {}).await.unwrap_err().code()
    });
    assert_eq!(code, tonic::Code::Unauthenticated, "{}", worker.log());
}

#[test]
fn workers_join_over_tls_and_again_after_their_gateway_restarts() {
    let file = |name| format!("{}/{name}", setting("VLAKE_LAB_TLS"));
    let (certificate, key, ca) = (file("server.pem"), file("server.key"), file("ca.pem"));
    let tls = ["--tls-cert", &certificate, "--tls-key", &key, "--worker-ca", &ca];
    let [desk, own] = [0; 2]
        .map(|_| std::net::TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|own| own.local_addr().unwrap().port());
    let (listen, token) = (format!("127.0.0.1:{desk}"), format!("VLAKE_WORKER_TOKEN={WORKER_TOKEN}"));
    let mut gateway =
        Gateway::with(&[&tls[..], &["--worker-listen", &listen, "--worker-rows", "0", &token]].concat());
    let places = [
        format!("--join=https://localhost:{desk}"),
        format!("--listen=127.0.0.1:{own}"),
        format!("--advertise=https://localhost:{own}"),
    ];
    let _worker = Worker::start(&gateway, &[&tls[..], &places.each_ref().map(String::as_str)].concat());
    let run = |gateway: &Gateway, arguments: &[&str]| {
        let url = gateway.url.replace("127.0.0.1", "localhost");
        gateway
            .cli_with(
                &[("VLAKE_URL", &url), ("VLAKE_CA", &ca), ("VLAKE_TOKEN", &gateway.token)],
                arguments,
                "",
            )
            .unwrap()
    };
    let database = Server::Postgres.database("");
    database.numbers(1234, "");
    run(&gateway, &["source", "add", "db", &database.url]);
    for _ in 0..2 {
        eventually("the worker has joined", || run(&gateway, &["workers"]).contains("https://localhost"));
        assert_has(&run(&gateway, &["sql", "SELECT count(DISTINCT abs(n)) FROM db.numbers"]), &["1234"]);
        assert_has(&run(&gateway, &["workers", "--json"]).replace(' ', ""), &["\"rows\":1234"]);
        gateway.restart();
    }
}
