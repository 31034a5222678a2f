//! Queues, rates, SQL that would take all the memory, and shutting down.

use std::thread;

use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, Server, assert_has, eventually};

const ENDLESS: &str = "SELECT count(*) FROM generate_series(1, 9000000000000) WHERE value % 7 = 9";

fn running(gateway: &Gateway) -> Vec<Value> {
    gateway.each("/v1/queries?state=running", "id").as_array().unwrap().clone()
}

fn cancel_all(gateway: &Gateway) {
    for id in running(gateway) {
        gateway.call(&format!("DELETE /v1/queries/{}", id.as_str().unwrap()), Value::Null);
    }
}

fn status(client: &Client, path: &str) -> u16 {
    client.request(&format!("GET {path}")).send().unwrap().status().as_u16()
}

/// One whole batch of each would take minutes.
#[test]
fn a_join_with_very_many_matches_stops_when_its_time_is_up() {
    let gateway = Gateway::with(&["--query-timeout", "3s"]);
    let side = "(SELECT value AS n FROM generate_series(1, 150000))";
    for rest in [
        "JOIN # b ON a.n % 2 = b.n % 2",
        "JOIN # b ON a.n % 2 = b.n % 2 AND a.n + b.n = 1",
        "JOIN # b ON a.n + b.n = 1",
        "CROSS JOIN # b",
    ] {
        let sql = format!("SELECT sum((a.n + b.n) % 7) FROM # a {rest}").replace('#', side);
        assert_eq!(gateway.fails(&sql).code, "timed_out", "{rest}");
        eventually("it has let go of its memory", || {
            gateway.text("/metrics", "text/plain").contains("\nvlake_query_memory_bytes 0\n")
        });
    }
}

#[test]
fn no_parameter_keeps_a_query_out_of_the_receipts() {
    let gateway = Gateway::start();
    let deep = (0..125).fold(json!(1), |inner, _| json!([inner]));
    let _ = gateway.try_call("POST /v1/query", json!({"sql": "SELECT $2", "params": [deep, 7]}));
    let kept = format!("{}1{}", "[".repeat(125), "]".repeat(125));
    assert_eq!(gateway.each("/v1/queries", "params"), json!([[kept, 7]]));
}

#[test]
fn the_list_of_running_queries_goes_on_past_one_that_has_ended() {
    let gateway = Gateway::start();
    thread::scope(|threads| {
        (0..2).for_each(|_| drop(threads.spawn(|| gateway.fails(ENDLESS))));
        eventually("both run", || running(&gateway).len() == 2);
        let (both, first) = (running(&gateway), gateway.get("/v1/queries?state=running&limit=1"));
        gateway.call(&format!("DELETE /v1/queries/{}", both[0].as_str().unwrap()), Value::Null);
        eventually("one has ended", || running(&gateway).len() == 1);
        let rest = gateway
            .each(&format!("/v1/queries?state=running&cursor={}", first["next"].as_str().unwrap()), "id");
        cancel_all(&gateway);
        assert_eq!(rest, json!([both[1]]));
    });
}

#[test]
fn a_users_large_queries_queue_and_hold_up_no_small_one() {
    let database = Server::Postgres.database("");
    database.numbers(20_000, "");
    database.run("CREATE VIEW slow AS SELECT n FROM pg_sleep(600), numbers");
    let gateway = Gateway::with(&["--user-queries", "3", "--user-queue", "1"]);
    gateway.source("db", &database.url, json!({"max_connections": 3, "pushdown": true}));
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "db"}}));
    gateway.call(
        "POST /v1/sources",
        json!({"name": "out", "url": format!("file://{}", gateway.file("").display()), "role": "output"}),
    );
    gateway.policy(
        "write",
        json!({"effect": "allow", "to": ["*"], "actions": ["modify"], "on": {"source": "out"}}),
    );
    let (heavy, other) = (gateway.user("heavy"), gateway.user("other"));
    let stuck = "SELECT count(*) FROM db.slow JOIN generate_series(1, 5) ON n = value * 2";
    thread::scope(|threads| {
        let mut queries = Vec::new();
        for count in 1..=5 {
            queries.push(threads.spawn(|| heavy.fails(stuck)));
            eventually("it is in", || {
                running(&gateway).len() == count || queries.iter().any(|own| own.is_finished())
            });
        }
        let refused = queries.pop().unwrap().join().unwrap();
        assert_eq!(refused.is("too_many_requests", &["--user-queue"]).status, 429);
        eventually("they have all the connections but one", || database.running("slow").len() == 2);
        assert_has(&gateway.text("/metrics", "*/*"), &["vlake_queries_running 3", "vlake_queries_waiting 1"]);

        assert_eq!(status(&other, "/healthz"), 200);
        for user in [&heavy, &other] {
            assert_eq!(user.column("SELECT n FROM db.numbers WHERE n = 7"), json!([7]));
        }
        assert_eq!(other.column("SELECT count(*) FROM generate_series(1, 1000)"), json!([1000]));
        let write = json!({"sql": "SELECT value FROM generate_series(1, 3)", "into": "out.t"});
        let run = format!("/v1/task-runs/{}", heavy.call("POST /v1/writes", write)["id"].as_str().unwrap());
        eventually("a write has passed the queue", || heavy.get(&run)["state"] == "succeeded");
        cancel_all(&gateway);
        queries.into_iter().for_each(|own| assert_eq!(own.join().unwrap().code, "cancelled"));
    });
    assert_eq!(heavy.column("SELECT count(*) FROM db.numbers"), json!([20_000]));
}

#[test]
fn queries_that_take_every_core_leave_the_gateway_answering() {
    let gateway = Gateway::with(&["--max-queries", "2"]);
    gateway.sqlite_source("db", "CREATE TABLE t (n INTEGER PRIMARY KEY); INSERT INTO t VALUES (7)");
    thread::scope(|threads| {
        (0..3).for_each(|_| drop(threads.spawn(|| gateway.fails(ENDLESS))));
        eventually("they are in", || running(&gateway).len() == 3);
        assert_eq!(status(&gateway, "/readyz"), 200);
        assert_eq!(gateway.column("SELECT n FROM db.t WHERE n = 7"), json!([7]));
        cancel_all(&gateway);
    });
}

#[test]
fn a_user_past_the_rate_is_told_to_wait_and_others_are_not() {
    let gateway = Gateway::with(&["--rate-limit", "2"]);
    let (hasty, other) = (gateway.user("hasty"), gateway.user("other"));
    let mut answers = (0..200).map(|_| hasty.request("GET /v1/me").send().unwrap());
    let refused = answers.find(|own| own.status() == 429).unwrap();
    assert_eq!(refused.headers()["retry-after"], "1");
    Client::outcome(refused).unwrap_err().is("too_many_requests", &["--rate-limit"]);
    assert_eq!([status(&other, "/v1/me"), status(&hasty, "/healthz")], [200, 200]);
    eventually("the user is served again", || status(&hasty, "/v1/me") == 200);
}

#[test]
fn no_function_makes_more_than_the_process_can_hold() {
    let gateway = Gateway::start();
    let doubled = |operation: &str| {
        (0..40).fold("SELECT CAST(value AS text) AS s FROM generate_series(10, 20)".to_owned(), |inner, _| {
            format!("SELECT {operation} AS s FROM ({inner})")
        })
    };
    for sql in [
        "SELECT repeat('x', 2000000000)",
        "SELECT length(repeat(CAST(value AS text), 1000000)) FROM generate_series(1, 100000)",
        "SELECT lpad('x', 2000000000)",
        "SELECT rpad(CAST(value AS text), 100000000, 'ab') FROM generate_series(1, 100)",
        "SELECT range(0, 90000000000)",
        "SELECT generate_series(TIMESTAMP '2000-01-01', TIMESTAMP '2200-01-01', INTERVAL '1 millisecond')",
        "SELECT array_repeat(1, 90000000000)",
        "SELECT array_resize([1], 90000000000)",
        "SELECT replace(repeat('x', 1000000), 'x', repeat('y', 1000000))",
        "SELECT regexp_replace(repeat('x', 1000000), 'x', repeat('y', 1000000), 'g')",
        "SELECT repeat('x', 100000000) FROM generate_series(1, 10000)",
        &doubled("s || s"),
        &doubled("concat(s, s)"),
    ] {
        assert_eq!(gateway.fails(sql).code, "too_large", "{sql}");
    }
    assert!(gateway.peak_memory() < 3000, "{} MiB", gateway.peak_memory());

    let within = "SELECT sum(length(repeat('ab', CASE WHEN value = 5 THEN 1000000 ELSE 1 END))), count(s || s || '!'), max(s || s)
                  FROM (SELECT value, CAST(nullif(value, 3) AS text) AS s FROM generate_series(1, 9000))";
    assert_eq!(gateway.rows(within), json!([[2_000_000 + 2 * 8999, 8999, "999999"]]));
    let gaps = "SELECT unnest(generate_series(before + 1, value - 1))
                FROM (SELECT value, lag(value) OVER (ORDER BY value) AS before FROM generate_series(900000000, 900000002, 2))";
    assert_eq!(gateway.column(gaps), json!([900_000_001]));
    assert_eq!(
        gateway.column("SELECT length(replace(repeat('x', 100000) || '#', '#', repeat('y', 100000)))"),
        json!([200_000])
    );
}

#[test]
fn nor_does_any_constant_or_any_query_that_the_planner_would_multiply() {
    let gateway = Gateway::start();
    let chain = |step: &str, last: &str| {
        let steps = (0..40).map(|at| format!(", a{} AS ({})", at + 1, step.replace('#', &format!("a{at}"))));
        format!(
            "WITH a0 AS (SELECT value AS x FROM generate_series(1, 2)){} SELECT {last}",
            String::from_iter(steps)
        )
    };
    let (two, huge) = ("FROM (VALUES (1), (2)) t(x)", 9_000_000_000_000_u64);
    for sql in [
        format!("SELECT approx_percentile_cont(x, 0.5, {huge}) {two}"),
        format!("SELECT approx_percentile_cont_with_weight(x, 1, 0.5, {huge}) OVER () {two}"),
        format!(
            "SELECT sum(x) OVER (ORDER BY x ROWS BETWEEN 1 PRECEDING AND {} FOLLOWING) {two} LIMIT 1",
            u64::MAX
        ),
        format!("SELECT arrow_cast(NULL, '{}Int32{}')", "List(".repeat(20_000), ")".repeat(20_000)),
        "SELECT arrow_cast(NULL, 'FixedSizeList(2000000000, FixedSizeList(2000000, Int64))')".into(),
        format!("SELECT NULL::int{}", "[]".repeat(3000)),
        format!("SELECT {}x{} {two}", "CASE WHEN x > 0 THEN ".repeat(250), " END".repeat(250)),
        format!("SELECT {}x{} {two}", "coalesce(".repeat(45), ", x)".repeat(45)),
        format!("SELECT {}x > 0{} {two}", "(".repeat(45), " BETWEEN false AND true)".repeat(45)),
        chain("SELECT x FROM # UNION ALL SELECT x FROM #", "count(*) FROM a40"),
        chain("SELECT x + x - x AS x FROM #", "x FROM a40 WHERE x > 0"),
        chain("SELECT struct(x, x) AS x FROM #", "x IS NULL FROM a40"),
    ] {
        assert_eq!(gateway.fails(&sql).code, "too_large", "{sql:.200}");
    }
    gateway.fails("SELECT NULL::bigint[2000000000][2000000]").is("invalid_sql", &["takes no size"]);
    assert_eq!(gateway.column(&format!("SELECT DISTINCT x {two} ORDER BY x LIMIT {huge}")), json!([1, 2]));
    assert_eq!(gateway.column(&chain("SELECT x + x - x AS x FROM #", "x FROM a40")), json!([1, 2]));
}

#[test]
fn nor_does_any_operator() {
    let gateway = Gateway::with(&["--process-memory-limit", "500MB"]);
    let long = "(SELECT repeat(CAST(value AS text), 200000) AS s, range(value * 9000) AS items FROM generate_series(1, 2))";
    let copies = Vec::from_iter((0..200).map(|at| format!("s || '{at}' AS c{at}"))).join(", ");
    for sql in [
        format!("SELECT s, value FROM {long} a, generate_series(1, 100000)"),
        format!("SELECT s FROM {long} a JOIN generate_series(1, 100000) b(n) ON length(s) % 2 = n % 2"),
        format!("SELECT s, unnest(items) FROM {long}"),
        format!("SELECT {copies} FROM (SELECT repeat(CAST(value AS text), 1000) AS s FROM generate_series(1, 8000))"),
        "SELECT max(s) OVER () FROM (SELECT repeat('x', CASE WHEN value = 1 THEN 200000 ELSE 1 END) AS s FROM generate_series(1, 8000))".into(),
        "SELECT value, count(*) OVER () FROM generate_series(1, 9000000000)".into(),
    ] {
        gateway.fails(&sql).is("out_of_memory", &["--process-memory-limit"]);
    }
    assert!(gateway.peak_memory() < 1500, "{} MiB", gateway.peak_memory());
    assert_eq!(
        gateway.column("SELECT count(*) FROM generate_series(1, 3) a, generate_series(1, 4) b"),
        json!([12])
    );
}

#[test]
fn sigterm_lets_a_query_end_and_refuses_new_ones() {
    let database = Server::Postgres.database(
        "CREATE TABLE go (n int);
         CREATE FUNCTION awaited() RETURNS int LANGUAGE plpgsql AS
           'BEGIN WHILE pg_try_advisory_lock(1) IS NOT true LOOP PERFORM pg_sleep(0.05); END LOOP; RETURN 7; END';
         CREATE VIEW waiting AS SELECT awaited() AS n",
    );
    let mut gateway = Gateway::with(&["--shutdown-grace", "5m"]);
    gateway.source("db", &database.url, json!({}));
    thread::scope(|threads| {
        threads.spawn(|| database.try_run("SELECT pg_advisory_lock(1), pg_sleep(600) AS holder"));
        eventually("the lock is held", || {
            database.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()").len() == 1
        });
        let query = threads.spawn(|| gateway.column("SELECT n FROM db.waiting"));
        eventually("the query waits", || database.running("waiting").len() == 1);
        gateway.signal("TERM");
        eventually("it is unready", || status(&gateway, "/readyz") == 503);
        assert_eq!(status(&gateway, "/healthz"), 200);
        assert_eq!(gateway.fails("SELECT 1").is("unavailable", &["shutting down"]).status, 503);
        database.terminate(&database.running("holder")[0]);
        assert_eq!(query.join().unwrap(), json!([7]));
    });
    assert!(gateway.exit().success());
    gateway.restart();
    assert_eq!(gateway.each("/v1/queries", "state"), json!(["succeeded"]));
}

#[test]
fn a_query_that_outlasts_the_grace_is_cancelled_at_its_source() {
    let database = Server::Postgres.database("CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(600)");
    let mut gateway = Gateway::with(&["--shutdown-grace", "200ms"]);
    gateway.source("db", &database.url, json!({}));
    thread::scope(|threads| {
        let query = threads.spawn(|| gateway.fails("SELECT n FROM db.slow"));
        eventually("it runs", || database.running("slow").len() == 1);
        gateway.signal("TERM");
        query.join().unwrap().is("unavailable", &["shutting down"]);
    });
    assert!(gateway.exit().success());
    eventually("the source has stopped", || database.running("slow").is_empty());
}
