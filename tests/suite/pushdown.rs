//! Pushdown never changes an answer. Each case has its known answer with pushdown on and off.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use vlake_tests::{Database, Gateway, Server, assert_has, assert_lacks, seeded};

/// One database, registered as `pushed` and, without pushdown, as `local`.
struct Both {
    gateway: Gateway,
    _database: Database,
}

impl Both {
    fn new(database: Database) -> Self {
        let gateway = Gateway::start();
        gateway.source("pushed", &database.url, json!({}));
        gateway.source("local", &database.url, json!({"pushdown": false}));
        Self { gateway, _database: database }
    }

    /// `@` stands for the source. Gives what the source is sent with pushdown on.
    #[track_caller]
    fn check(&self, sql: &str, expected: Value) -> String {
        for source in ["pushed.", "local."] {
            assert_eq!(self.gateway.column(&sql.replace('@', source)), expected, "{source} {sql}");
        }
        assert_lacks(&self.gateway.sent(&sql.replace('@', "local.")), &["WHERE", "LIMIT"]);
        self.gateway.sent(&sql.replace('@', "pushed."))
    }
}

#[test]
fn mysql_compares_as_the_gateway_does() {
    for server in Server::MYSQLS {
        let both = Both::new(server.database(
            "CREATE TABLE t (id int, s varchar(9) COLLATE utf8mb4_general_ci, KEY (s)); INSERT INTO t VALUES (1, 'oak'), (2, 'OAK'), (3, 'elm');
             CREATE TABLE n (id int, n int); INSERT INTO n VALUES (1, NULL), (2, 8), (3, 4);
             CREATE TABLE d (id int, n int); INSERT INTO d VALUES (1, 9), (2, 8), (3, -9);
             CREATE TABLE u (f float); INSERT INTO u VALUES (0.7);
             CREATE TABLE fig (id int PRIMARY KEY, s varchar(9) COLLATE utf8mb4_general_ci); INSERT INTO fig VALUES (1, 'FIG'), (2, 'fig');
             SET sql_mode = ''; CREATE TABLE z (id int, d date NOT NULL); INSERT INTO z VALUES (1, '0000-00-00')",
        ));
        assert_has(
            &both.check("SELECT id FROM @t WHERE s = 'oak'", json!([1])),
            &["`s` = 'oak'", "AS BINARY) = 'oak'"],
        );
        assert_has(
            &both.check("SELECT id FROM @t WHERE s <> 'oak' ORDER BY id", json!([2, 3])),
            &["<> 'oak'"],
        );
        both.check("SELECT id FROM @t WHERE s = 'oak '", json!([]));
        both.check("SELECT count(DISTINCT s) FROM @t", json!([3]));
        both.check("SELECT id FROM @n ORDER BY n LIMIT 1", json!([3]));
        both.check("SELECT id FROM @n ORDER BY n DESC LIMIT 1", json!([1]));
        both.check("SELECT id FROM @n ORDER BY n NULLS FIRST LIMIT 2", json!([1, 3]));
        assert_lacks(&both.check("SELECT id FROM @d WHERE n / 2 = 4 ORDER BY id", json!([1, 2])), &["WHERE"]);
        both.check("SELECT n / 2 FROM @d WHERE id = 3", json!([-4]));
        assert_has(
            &both.check("SELECT count(*) FROM @u WHERE f = CAST(0.7 AS real)", json!([1])),
            &["WHERE"],
        );
        assert_has(
            &both.check("SELECT id FROM @fig WHERE s = 'fig' LIMIT 1", json!([2])),
            &["WHERE", "LIMIT 1"],
        );
        assert_lacks(&both.check("SELECT id FROM @fig WHERE upper(s) <> s LIMIT 1", json!([2])), &["LIMIT"]);
        assert_eq!(both.gateway.rows("SELECT id FROM pushed.z WHERE d IS NULL"), json!([]));
    }
}

#[test]
fn postgres_compares_as_the_gateway_does() {
    let both = Both::new(Server::Postgres.database(
        "CREATE TABLE t (s text COLLATE \"en-x-icu\"); INSERT INTO t VALUES ('apple'), ('Mango'), ('zest');
         CREATE TABLE c (id int, c char(6)); INSERT INTO c VALUES (1, 'NL');
         CREATE TABLE f (id int, x float8); INSERT INTO f VALUES (1, 'NaN'), (2, '-0'), (3, 6), (4, '-NaN');
         CREATE TABLE l (k int); CREATE TABLE r (k int); INSERT INTO l VALUES (1), (2), (3); INSERT INTO r VALUES (2), (3);
         CREATE TABLE p (id int, price numeric(10, 2), u uuid); INSERT INTO p VALUES (1, 0.07, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'), (2, 19.99, NULL)",
    ));
    assert_has(&both.check("SELECT s FROM @t WHERE s < 'a'", json!(["Mango"])), &["COLLATE \"C\" < 'a'"]);
    assert_has(
        &both.check("SELECT s FROM @t ORDER BY s LIMIT 1", json!(["Mango"])),
        &["COLLATE \"C\" ASC NULLS LAST LIMIT 1"],
    );
    assert_has(&both.check("SELECT length(c) FROM @c WHERE c = 'NL'", json!([2])), &["\"c\" = 'NL'"]);
    both.check("SELECT id FROM @c WHERE c = 'NL '", json!([]));
    assert_has(&both.check("SELECT id FROM @f WHERE x > 5 ORDER BY id", json!([1, 3, 4])), &["WHERE"]);
    both.check("SELECT id FROM @f WHERE x = 0", json!([2]));
    both.check("SELECT id FROM @f WHERE x IN (0, 7, 8, 9)", json!([2]));
    both.check("SELECT l.k * 10 + r.k FROM @l LEFT JOIN @r ON l.k = r.k WHERE l.k = 2", json!([22]));
    assert_has(&both.check("SELECT id FROM @p WHERE price = 19.99", json!([2])), &["\"price\" = 19.99"]);
    assert_has(
        &both.check("SELECT id FROM @p WHERE price BETWEEN 0.06 - 0.01 AND 0.06 + 0.01", json!([1])),
        &["<= 0.07"],
    );
    both.check("SELECT id FROM @p WHERE price > 19.985", json!([2]));
    assert_has(
        &both.check("SELECT id FROM @p WHERE u = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", json!([1])),
        &["\"u\" = 'a0"],
    );
    both.check(
        "SELECT id FROM @p WHERE u = 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11' OR u = 'no uuid'",
        json!([]),
    );
    assert_eq!(
        both.check("SELECT count(*) FROM (SELECT k FROM @l LIMIT 1 OFFSET 1)", json!([1])),
        "SELECT NULL FROM \"public\".\"l\" LIMIT 2"
    );
}

#[test]
fn a_database_in_another_encoding_is_sent_only_what_it_can_take() {
    let options = "ENCODING 'WIN1252' LOCALE 'C' TEMPLATE template0";
    let both = Both::new(
        Server::Postgres
            .database_with(options, "CREATE TABLE t (s text); INSERT INTO t VALUES ('€'), ('é'), ('e')"),
    );
    assert_lacks(&both.check("SELECT s FROM @t WHERE s > 'é'", json!(["€"])), &["WHERE"]);
    assert_lacks(&both.check("SELECT s FROM @t WHERE s = '東'", json!([])), &["WHERE"]);
    assert_has(&both.check("SELECT s FROM @t WHERE s = 'e'", json!(["e"])), &["WHERE"]);
}

const TEXTS: &[&str] = &[
    "", " ", "a", "A", "a ", "ab", "á", "ß", "ss", "z", "it's", "back\\", "\\'; --", "50%", "_", "🦀", "🦞",
    "1", "1.0",
];
const NUMBERS: &[&str] =
    &["-9", "0", "1", "7", "127", "128", "3000000000", "0.5", "0.7", "1.25", "-1.255", "1e3"];
const TIMES: &[&str] =
    &["1969-12-31", "2020-02-29", "2020-02-29 12:00:00", "2020-02-29 12:00:00.5", "2038-06-01", "9999-12-31"];
const PATTERNS: &[&str] = &["a%", "%a", "_", "A_", "%\\%", "%'%", "%s", "% ", "__"];

/// Conditions on the table of [`mixed_rows`].
pub fn conditions() -> impl Strategy<Value = String> {
    let quoted = |texts: &'static [&'static str]| {
        select(texts).prop_map(|text| format!("'{}'", text.replace('\'', "''")))
    };
    let operator = || select(&["=", "<>", "<", "<=", ">", ">="][..]);
    let (texts, numbers) = (|| select(&["s", "c", "k"][..]), || select(&["i", "d", "f"][..]));
    let leaf = prop_oneof![
        (texts(), operator(), quoted(TEXTS)).prop_map(|(column, op, value)| format!("{column} {op} {value}")),
        (numbers(), operator(), select(NUMBERS))
            .prop_map(|(column, op, value)| format!("{value} {op} {column}")),
        (select(&["day", "at"][..]), operator(), quoted(TIMES))
            .prop_map(|(column, op, value)| format!("{column} {op} {value}")),
        (texts(), prop::collection::vec(quoted(TEXTS), 1..6))
            .prop_map(|(column, values)| format!("{column} IN ({})", values.join(", "))),
        (numbers(), prop::collection::vec(select(NUMBERS), 1..6))
            .prop_map(|(column, values)| format!("{column} IN ({})", values.join(", "))),
        (texts(), quoted(PATTERNS)).prop_map(|(column, pattern)| format!("{column} LIKE {pattern}")),
        select(&["s", "i", "day"][..]).prop_map(|column| format!("{column} IS NULL")),
    ];
    leaf.prop_recursive(2, 6, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|test| format!("NOT ({test})")),
            (inner.clone(), select(&["AND", "OR"][..]), inner)
                .prop_map(|(left, op, right)| format!("({left} {op} {right})")),
        ]
    })
}

/// Rows for `t (id, s, c, k, i, d, f, day, at)`, in SQL whose backslashes do not escape.
pub fn mixed_rows() -> String {
    let row = |id: usize| {
        let text = |step: usize| format!("'{}'", TEXTS[id * step % TEXTS.len()].replace('\'', "''"));
        let (whole, fraction) = (NUMBERS[id % 5], ["0", "0.5", "0.7", "1.25", "-9", "1"][id % 6]);
        let (day, time) = (&TIMES[id % 6][..10], TIMES[id / 2 % 6].trim_end_matches(".5"));
        format!(
            "({id}, {}, {}, {}, {whole}, {fraction}, {fraction}, '{day}', '{time}')",
            text(1),
            text(2),
            text(3)
        )
    };
    format!(
        "INSERT INTO t VALUES {}; INSERT INTO t (id) VALUES (99)",
        (0..38).map(row).collect::<Vec<_>>().join(", ")
    )
}

pub fn agree_on_generated_filters(gateway: &Gateway) {
    let pushed = std::cell::Cell::new(0);
    let cases = if cfg!(feature = "full") { 2000 } else { 200 };
    let outcome = seeded(cases).run(&conditions(), |condition| {
        let ask = |source| {
            gateway.call(
                "POST /v1/query",
                json!({"sql": format!("SELECT id FROM {source}.t WHERE {condition} ORDER BY id")}),
            )
        };
        let (with, without) = (ask("pushed"), ask("local"));
        let receipt = gateway.get(&format!("/v1/queries/{}", with["query_id"].as_str().unwrap()));
        pushed.set(pushed.get() + u32::from(receipt["scans"].to_string().contains("WHERE")));
        prop_assert_eq!(&with["rows"], &without["rows"], "{}", receipt["scans"]);
        Ok(())
    });
    outcome.unwrap();
    assert!(pushed.get() > cases / 10, "only {} were pushed", pushed.get());
}

#[test]
fn postgres_agrees_on_generated_filters() {
    let both = Both::new(Server::Postgres.database(&format!(
        "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
         CREATE TABLE t (id int, s text COLLATE \"en-x-icu\", c char(9), k varchar(9) COLLATE loose, i smallint, d numeric(6, 2), f real, day date, at timestamptz);
         SET TimeZone = 'UTC'; {}",
        mixed_rows()
    )));
    agree_on_generated_filters(&both.gateway);
}

#[test]
fn mysql_agrees_on_generated_filters() {
    for server in Server::MYSQLS {
        let both = Both::new(server.database(&format!(
            "CREATE TABLE t (id int, s varchar(9) COLLATE utf8mb4_general_ci, c char(9) COLLATE utf8mb4_unicode_ci, k varchar(9) CHARACTER SET latin1,
               i tinyint, d decimal(6, 2), f float, day date, at datetime, KEY (s), KEY (c), KEY (k), KEY (i), KEY (d), KEY (at));
             SET sql_mode = 'NO_BACKSLASH_ESCAPES';\n{}",
            mixed_rows()
        )));
        agree_on_generated_filters(&both.gateway);
    }
}
