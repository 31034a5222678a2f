//! The gateway beside PostgreSQL itself, through one driver.

use std::error::Error;

use futures::TryStreamExt;
use serde_json::json;
use tokio::runtime::Runtime;
use tokio_postgres::types::{FromSql, Type};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};
use vlake_tests::Gateway;

use super::{address, lake, lake_and_jwt};

struct Peer(Runtime, Client);

#[derive(Debug, PartialEq)]
struct Raw(Vec<u8>);

impl FromSql<'_> for Raw {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(raw.into()))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl Peer {
    fn new(url: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (client, connection) = runtime.block_on(tokio_postgres::connect(url, NoTls)).unwrap();
        runtime.spawn(connection);
        Self(runtime, client)
    }

    fn of(gateway: &Gateway, token: &str) -> Self {
        Self::new(&format!("postgres://me:{token}@{}/db", address(gateway, "the PostgreSQL protocol")))
    }

    /// The rows, or the SQLSTATE.
    fn texts(&self, sql: &str) -> Result<Vec<Vec<Option<String>>>, String> {
        let messages = self
            .0
            .block_on(self.1.simple_query(sql))
            .map_err(|cause| cause.code().unwrap().code().to_owned())?;
        let row = |message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|at| row.get(at).map(Into::into)).collect())
            }
            _ => None,
        };
        Ok(messages.into_iter().filter_map(row).collect())
    }

    #[track_caller]
    fn first(&self, sql: &str) -> Vec<String> {
        self.texts(sql).expect(sql).into_iter().map(|mut row| row.remove(0).unwrap()).collect()
    }

    fn binary(&self, sql: &str) -> Vec<Vec<Option<Raw>>> {
        let rows = self.0.block_on(self.1.query(sql, &[])).unwrap();
        rows.iter().map(|row| (0..row.len()).map(|at| row.get(at)).collect()).collect()
    }

    fn copied(&self, sql: &str) -> Vec<u8> {
        self.0.block_on(async { self.1.copy_out(sql).await?.try_collect::<Vec<_>>().await }).unwrap().concat()
    }
}

#[track_caller]
fn assert_alike<T: PartialEq + std::fmt::Debug>(ours: Vec<T>, theirs: Vec<T>, what: &str) {
    assert!(ours.len() == theirs.len() && !ours.is_empty(), "{what}: {ours:?}");
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{what}"));
}

const RANDOM: &str = r#"
    SELECT setseed(0.25);
    CREATE FUNCTION spread(most int) RETURNS float8 LANGUAGE sql AS 'SELECT (random() - 0.5) * 10 ^ floor(random() * most)';
    CREATE TABLE t AS SELECT id, spread(9)::numeric(14, 5) AS fixed, (spread(30)::numeric / 1e12)::numeric(60, 19) AS wide,
      trim_scale(round(spread(20)::numeric / 1e8, 20)) AS open, (spread(35) / 1e20)::float8 AS double, (spread(17) / 1e10)::real AS single,
      date '2000-01-01' + spread(7)::int AS day, time '00:00' + spread(6) * interval '1 second' AS clock,
      timestamp '1970-01-01' + spread(12) * interval '1 second' AS stamp, timestamptz '1990-01-01' + spread(10) * interval '1 second' AS instant,
      make_interval(months => spread(3)::int, days => spread(3)::int, secs => spread(7)) AS span,
      substr(E' a"\\,{}\t\nNULL\\N.é', (random() * 16)::int, (random() * 5)::int) AS words,
      ARRAY[substr(E' a"\\,{}\tNULLé', (random() * 14)::int, (random() * 5)::int), NULL] AS list,
      nullif(decode(substr(md5(id::text), 1, id % 3 * 2), 'hex'), '\x00') AS bytes
    FROM generate_series(1, 1500) id"#;

#[test]
fn random_values_have_postgresqls_own_bytes_in_every_format() {
    let (database, gateway) = lake(RANDOM);
    let (ours, theirs, sql) =
        (Peer::of(&gateway, &gateway.token), Peer::new(&database.url), "SELECT * FROM t ORDER BY id");
    assert_alike(ours.binary(sql), theirs.binary(sql), "binary");
    for zone in ["UTC", "Asia/Kathmandu", "America/St_Johns", "GMT+03:30"] {
        let sql = format!("SET TIME ZONE '{zone}'; {sql}");
        assert_alike(ours.texts(&sql).unwrap(), theirs.texts(&sql).unwrap(), zone);
    }
    for zone in ["INTERVAL '2' HOUR", "INTERVAL '-2' HOUR", "INTERVAL '+05:30' HOUR TO MINUTE", "-7"] {
        let sql = format!("SET TIME ZONE {zone}; SELECT instant FROM t WHERE id < 9 ORDER BY id");
        assert_alike(ours.texts(&sql).unwrap(), theirs.texts(&sql).unwrap(), zone);
    }
    for options in
        ["", "CSV HEADER", "(FORMAT csv, DELIMITER ';', NULL 'NULL')", "(FORMAT binary)", "(DELIMITER ',')"]
    {
        let sql = format!("COPY ({sql}) TO STDOUT {options}");
        assert!(ours.copied(&sql) == theirs.copied(&sql), "{sql}");
    }
}

const INSTANTS: &str = "CREATE TABLE t AS SELECT id, timestamptz '2024-03-09 00:00Z' + step AS at, timestamp '2024-03-09 00:00' + step AS local
    FROM generate_series(0, 119) id, LATERAL (SELECT id % 60 * interval '70 minutes' + id / 60 * interval '238 days' AS step) s";

/// The rows lie around both of a year's changes of the clocks.
#[test]
fn the_time_zone_bears_on_what_it_does_in_postgresql() {
    let (database, gateway) = lake(INSTANTS);
    let (ours, theirs) = (Peer::of(&gateway, &gateway.token), Peer::new(&database.url));
    let expressions = [
        "at::date",
        "at::time",
        "at::timestamp",
        "local::timestamptz",
        "local::date::timestamptz",
        "at + interval '1 day'",
        "at - interval '1 month'",
        "date_trunc('day', at)",
        "date_trunc('month', at)",
        "extract(hour FROM at)::int",
        "extract(dow FROM at)::int",
        "extract(epoch FROM at)::bigint",
        "to_char(at, 'YYYY-MM-DD HH24:MI \"on\" Dy')",
        "to_timestamp('2024-03-10 12:00:00.250000', 'YYYY-MM-DD HH24:MI:SS.US')",
        "at < '2024-03-10 05:00'",
        "at >= DATE '2024-03-11'",
        "at > local",
        "at BETWEEN '2024-03-10' AND '2024-03-11'",
        "at < TIMESTAMPTZ '2024-11-03 00:30'",
        "at < '2024-03-10 05:00+02'",
        "local AT TIME ZONE 'UTC'",
        "(at AT TIME ZONE 'UTC')::timestamp",
        "at::date = '2024-03-10'",
        "date_trunc('day', at) = '2024-03-10'",
        "coalesce(at, local)",
        "at - local",
        "DATE '2024-03-09' - at",
        "extract(epoch FROM at + interval '0.25 seconds' - local)::float",
        "(at + interval '0.25 seconds')::text",
        "'on ' || local",
    ];
    for zone in ["America/New_York", "Asia/Kolkata"] {
        let queries = expressions.iter().map(|own| format!("SELECT {own} FROM t ORDER BY id"));
        let more = [
            "SELECT at::date, count(*) FROM t GROUP BY at::date ORDER BY 1",
            "SELECT id FROM t WHERE local::timestamptz < '2024-03-10 01:00Z' ORDER BY id",
            "SELECT id FROM t WHERE at::date = '2024-03-10' AND extract(year FROM at) = 2024 ORDER BY id",
            "SELECT id FROM t WHERE at >= '2024-11-03' AND id IN (SELECT id FROM t WHERE at < '2024-11-04') ORDER BY id",
        ];
        for sql in queries.chain(more.map(String::from)).map(|sql| format!("SET TIME ZONE '{zone}'; {sql}")) {
            assert_alike(ours.texts(&sql).expect(&sql), theirs.texts(&sql).unwrap(), &sql);
        }
    }
    // At any hour, one of these has another date than UTC.
    for zone in ["Pacific/Kiritimati", "Etc/GMT+12"] {
        assert_eq!(ours.first(&format!("SET TIME ZONE '{zone}'; SELECT current_date = now()::date")), ["t"]);
    }
    let plan = ours
        .texts("SET TIME ZONE 'Asia/Kolkata'; EXPLAIN SELECT id FROM t WHERE at >= '2024-03-10'")
        .unwrap();
    vlake_tests::assert_has(&format!("{plan:?}"), &["2024-03-09", "18:30"]);
}

#[test]
fn a_callers_time_zone_moves_no_row_filter() {
    let (database, gateway) = lake(INSTANTS);
    let (user, rows) = (gateway.user("ana"), "at::date = '2024-03-10' AND at < '2024-03-10 20:00'");
    gateway.policy("read", json!({"effect": "allow", "to": ["ana"], "on": {"source": "db"}}));
    gateway
        .policy("day", json!({"effect": "filter", "to": ["ana"], "on": {"dataset": "db.t"}, "rows": rows}));
    let expected = Peer::new(&database.url)
        .first(&format!("SET TIME ZONE 'UTC'; SELECT id FROM t WHERE {rows} ORDER BY id"));
    for zone in ["UTC", "Pacific/Kiritimati", "Pacific/Honolulu"] {
        let found = Peer::of(&gateway, &user.token)
            .first(&format!("SET TIME ZONE '{zone}'; SELECT id FROM t ORDER BY id"));
        assert_alike(found, expected.clone(), zone);
    }
}

const SHOP: &str = "
    CREATE TABLE parts (id int PRIMARY KEY, name text NOT NULL, price numeric(8, 2), made date, at timestamptz, tags text[]);
    CREATE TABLE kits (line smallint, id bigint, part int REFERENCES parts, PRIMARY KEY (id, line));
    CREATE SCHEMA other; CREATE TABLE other.parts (kit bigint, place smallint, FOREIGN KEY (place, kit) REFERENCES kits (line, id));
    CREATE VIEW cheap AS SELECT id FROM parts; COMMENT ON COLUMN parts.name IS 'It''s % \\ \"so\"'; INSERT INTO other.parts VALUES (NULL, 7)";

#[test]
fn open_parameters_get_the_types_that_postgresql_gives_them() {
    let (database, gateway) = lake(SHOP);
    let peers = [Peer::of(&gateway, &gateway.token), Peer::new(&database.url)];
    for sql in [
        "SELECT name FROM parts WHERE id = $1 AND $2 < price AND made BETWEEN $3 AND $4 LIMIT $5 OFFSET $6",
        "SELECT id FROM parts WHERE id = ANY($1) AND name LIKE $2 AND name IN ($3, $4) AND at + $5 > $6::timestamptz",
        "SELECT $1::date, $2::smallint, name || $3, $4 FROM parts WHERE id IN (SELECT part FROM kits WHERE line = $5)",
        "SELECT id FROM parts WHERE coalesce($1, id) = 1 AND round(price, $2) > 1 AND substr(name, $3) = '' AND CASE WHEN id = 1 THEN $4 ELSE made END IS NULL",
        "SELECT relname FROM pg_class WHERE oid = $1 AND relname = $2 AND relispartition = $3 LIMIT $4",
    ] {
        let [ours, theirs] = peers.each_ref().map(|peer| {
            let statement = peer.0.block_on(peer.1.prepare(sql)).expect(sql);
            (
                statement.params().to_vec(),
                Vec::from_iter(statement.columns().iter().map(|own| own.type_().clone())),
            )
        });
        assert_eq!(ours, theirs, "{sql}");
    }
}

#[test]
fn queries_on_the_catalogs_answer_as_in_postgresql() {
    let (database, gateway) = lake(SHOP);
    let (ours, theirs) = (Peer::of(&gateway, &gateway.token), Peer::new(&database.url));
    for sql in [
        "SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE table_schema IN ('public', 'other') ORDER BY 1, 2",
        "SELECT column_name, ordinal_position, is_nullable, data_type, udt_name, numeric_precision, numeric_scale, datetime_precision
         FROM information_schema.columns WHERE table_schema = 'public' ORDER BY table_name, 2",
        "SELECT c.constraint_name, c.constraint_type, k.column_name, k.ordinal_position, k.position_in_unique_constraint
         FROM information_schema.table_constraints c JOIN information_schema.key_column_usage k USING (constraint_schema, constraint_name)
         WHERE c.table_schema IN ('public', 'other') ORDER BY 1, 4",
        "SELECT r.constraint_name, unique_constraint_name, u.table_name, column_name FROM information_schema.referential_constraints r
         JOIN information_schema.constraint_column_usage u ON u.constraint_name = r.constraint_name ORDER BY 1, 4",
        "SELECT conrelid::regclass, conkey, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY conname",
        "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname !~ '^(pg_|information)' ORDER BY 1",
        "SELECT indkey, indkey[0], array_upper(indkey, 1), 2 = ANY (indkey), 0 < ALL (indkey) FROM pg_index WHERE indrelid = 'kits'::regclass",
        "SELECT attname, col_description(attrelid, attnum), atttypid::regtype FROM pg_attribute WHERE attrelid = 'public.parts'::regclass AND attnum > 0
         ORDER BY 2 DESC, 1",
        "WITH RECURSIVE up (own) AS (SELECT 'other.parts'::regclass::oid UNION SELECT confrelid FROM pg_constraint JOIN up ON conrelid = own WHERE contype = 'f')
         SELECT own::regclass::text AS name FROM up ORDER BY name",
        "SELECT relkind, count(*), array_agg(relname ORDER BY relname DESC), string_agg(relname, '+' ORDER BY relname), bool_or(relhasindex) FROM pg_class
         WHERE relnamespace = 'public'::regnamespace AND relname NOT LIKE 'x!_%' ESCAPE '!' GROUP BY 1 HAVING count(*) > 0 ORDER BY 1",
        "SET search_path = other, public; SELECT 'public.parts'::regclass, 'other.parts'::regclass, to_regclass('nothing'), current_schemas(false)",
        "SELECT place FROM parts",
        "SELECT typname, typreceive, typsend FROM pg_type t JOIN pg_proc p ON p.oid = t.typreceive
         WHERE t.oid IN (16, 17, 18, 19, 20, 21, 22, 23, 25, 26, 114, 700, 701, 1007, 1043, 1082, 1083, 1114, 1184, 1186, 1700, 2950) ORDER BY t.oid",
        "SELECT format('%I.%I %L %L %s%%', 'A b', 'user', relname, NULL, relnatts), \"substring\"(relname, 2), parse_ident('A.\"B c\"')
         FROM pg_class WHERE relname = 'kits'",
        "SET jit = off; SELECT current_setting('jit'), set_config('jit', 'off', false), pg_advisory_unlock_all()",
    ] {
        assert_alike(ours.texts(sql).expect(sql), theirs.texts(sql).unwrap(), sql);
    }
    let keys = "SELECT indkey FROM pg_index WHERE indrelid = 'kits'::regclass";
    assert_alike(ours.binary(keys), theirs.binary(keys), keys);
    // An alias does not make it a query on the catalogs, where only ASCII has cases.
    assert_eq!(ours.first("SELECT upper('é') AS version"), ["É"]);
    assert_eq!(ours.texts("SELECT version(), set_config('TimeZone', 'CET', false)"), Err("0A000".into()));
    for sql in [
        "SELECT 'nothing'::regclass",
        "SELECT nothing FROM pg_class",
        "SELECT nothing(oid) FROM pg_class",
        "SELECT 1 FROM pg_class WHERE oid = 'x'",
    ] {
        assert_eq!(ours.texts(sql), theirs.texts(sql), "{sql}");
    }
}

#[test]
fn a_query_on_the_catalogs_is_bounded_and_reaches_nothing_of_sqlites_own() {
    let (_database, gateway) = lake(SHOP);
    let peer = Peer::of(&gateway, &gateway.token);
    let doubling =
        (0..13).fold("relacl".to_owned(), |inner, _| format!("array_remove({inner}, '{}')", "x".repeat(200)));
    for (sql, state) in [
        ("SELECT load_extension('x') FROM pg_class", "42883"),
        ("SELECT * FROM pg_class, sqlite_master", "0A000"),
        ("SELECT * FROM pg_class, pragma_database_list()", "42883"),
        ("SELECT \"x` FROM pg_type --\" FROM pg_class", "42703"),
        ("SELECT count(*) FROM pg_class, generate_series(1, 2000000000)", "54000"),
        (&format!("SELECT {} FROM pg_class", vec!["1"; 2000].join(" + ")), "54001"),
        (
            "SET statement_timeout = 50; SELECT count(*) FROM pg_attribute a, pg_attribute b, pg_attribute c, pg_attribute d",
            "57014",
        ),
    ] {
        assert_eq!(peer.texts(sql), Err(state.into()), "{sql:.100}");
    }
    let typo = format!("SELECT {}1 +{}", "CAST(".repeat(45), " AS int)".repeat(45));
    assert_eq!(peer.texts(&format!("{typo} FROM pg_catalog.pg_class")), Err("42601".into()));
    assert_eq!(peer.texts(&typo), Err("54000".into()));
    assert_eq!(peer.texts(&format!("RESET ALL; SELECT {doubling} FROM pg_class")), Err("54001".into()));
    assert_eq!(
        peer.first("RESET ALL; SELECT relname || ')''; --' FROM pg_class WHERE relname = 'kits'"),
        ["kits)'; --"]
    );
}

#[test]
fn a_schema_of_the_database_comes_before_a_source_of_that_name() {
    let (_database, gateway) = lake(SHOP);
    gateway.sqlite_source("other", "CREATE TABLE parts (place); INSERT INTO parts VALUES (8); CREATE TABLE more (n); INSERT INTO more VALUES (9)");
    let peer = Peer::of(&gateway, &gateway.token);
    let sqls = [
        "SELECT place FROM other.parts",
        "SELECT place FROM other.main.parts",
        "SET search_path = other; SELECT n FROM more",
    ];
    assert_eq!(sqls.map(|sql| peer.first(sql).concat()), ["7", "8", "9"]);
}

#[test]
fn a_providers_jwt_serves_as_the_password() {
    let (_database, gateway, jwt) = lake_and_jwt();
    assert_eq!(Peer::of(&gateway, &jwt).first("SELECT site FROM t"), ["north"]);
    assert_eq!(gateway.each("/v1/queries?user=ana", "signed_in_by"), json!(["oidc"]));
}
