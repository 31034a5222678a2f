//! What a harvest finds in PostgreSQL, MySQL and MariaDB, and what a later one makes of changes.

use serde_json::{Value, json};
use vlake_tests::{Gateway, Server, assert_has, eventually};

/// The paper's first example: a relation is an entity, and a foreign key is a variable typed by its entity.
#[test]
fn film_and_film_maker() {
    for server in Server::ALL {
        let ddl = "CREATE TABLE `FilmMaker` (`IdFilmMaker` int PRIMARY KEY, `LastName` varchar(40), `FirstName` varchar(40));
                   CREATE TABLE `Film` (`NameFilm` int PRIMARY KEY, `ReleaseYear` date, `FilmMaker` int,
                     FOREIGN KEY (`FilmMaker`) REFERENCES `FilmMaker` (`IdFilmMaker`))";
        let (database, gateway) = (
            server.database(&if server == Server::Postgres { ddl.replace('`', "\"") } else { ddl.into() }),
            Gateway::start(),
        );
        assert_eq!(gateway.source("cinema", &database.url, json!({}))["datasets"], 2);
        let describe = |entity: &Value| {
            let variables = entity["variables"]
                .as_array()
                .unwrap()
                .iter()
                .map(|v| json!([v["name"], v.get("references").unwrap_or(&v["type"]), v["nullable"]]));
            json!([entity["name"], variables.collect::<Value>()])
        };
        let found: Value = gateway.get("/v1/metadata?source=cinema")["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect();
        let name = |table| format!("cinema.{}.{table}", database.schema());
        let expected = json!([
            [
                name("Film"),
                [
                    ["NameFilm", "integer", false],
                    ["ReleaseYear", "date", true],
                    ["FilmMaker", name("FilmMaker"), true]
                ]
            ],
            [
                name("FilmMaker"),
                [["IdFilmMaker", "integer", false], ["LastName", "text", true], ["FirstName", "text", true]]
            ],
        ]);
        assert_eq!(found, expected, "{server:?}");
    }
}

#[test]
fn postgres_relations_of_every_kind_are_found() {
    let database = Server::Postgres.database(
        "CREATE VIEW v AS SELECT 7 AS n; CREATE MATERIALIZED VIEW m AS SELECT n FROM v;
         CREATE TABLE p (n int PRIMARY KEY, price numeric(8, 2)) PARTITION BY RANGE (n);
         CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (50); CREATE TABLE p2 PARTITION OF p DEFAULT;
         INSERT INTO p SELECT generate_series(1, 80); ANALYZE p;
         COMMENT ON TABLE p IS 'Prices'; COMMENT ON COLUMN p.price IS 'In euros';
         CREATE SCHEMA other; CREATE TABLE other.uses (n int REFERENCES p)",
    );
    let gateway = Gateway::start();
    gateway.source("db", &database.url, json!({}));
    let kinds = json!(["table", "materialized_view", "partitioned_table", "partition", "partition", "view"]);
    assert_eq!(gateway.each("/v1/datasets", "type"), kinds);
    assert_eq!(
        gateway
            .rows("SELECT (SELECT n FROM db.m), (SELECT count(*) FROM db.p), (SELECT count(*) FROM db.p2)"),
        json!([[7, 80, 31]])
    );
    let table = gateway.get("/v1/datasets/db.public.p");
    assert_eq!(json!([table["comment"], table["rows"], table["primary_key"]]), json!(["Prices", 80, ["n"]]));
    assert_eq!(
        table["variables"][1],
        json!({"name": "price", "type": "decimal(8,2)", "native_type": "numeric(8,2)", "nullable": true, "masked": false, "comment": "In euros"})
    );
    let key = json!([{"columns": ["n"], "references": "db.public.p", "referenced_columns": ["n"]}]);
    assert_eq!(gateway.get("/v1/datasets/db.other.uses")["foreign_keys"], key);
}

#[test]
fn mysql_tables_keep_their_spelling_and_a_broken_view_is_a_warning() {
    for server in Server::MYSQLS {
        let database = server.database(
            "CREATE TABLE `Q1.Sales` (`Net.Total` int COMMENT 'In euros', `a``b` int) COMMENT 'First quarter'; INSERT INTO `Q1.Sales` VALUES (5, 1), (9, 2);
             CREATE TABLE p (n int) PARTITION BY HASH (n) PARTITIONS 2; CREATE VIEW v AS SELECT n FROM p;
             CREATE TABLE gone (n int); CREATE VIEW broken AS SELECT n FROM gone; DROP TABLE gone; ANALYZE TABLE `Q1.Sales`",
        );
        let gateway = Gateway::start();
        assert_has(
            &gateway.source("db", &database.url, json!({}))["warnings"].to_string(),
            &[".broken: left out"],
        );
        assert_eq!(gateway.each("/v1/datasets", "type"), json!(["table", "partitioned_table", "view"]));
        assert_eq!(
            gateway.rows("SELECT \"Net.Total\", \"a`b\" FROM db.\"Q1.Sales\" WHERE \"Net.Total\" > 6"),
            json!([[9, 2]])
        );
        let table = gateway.get("/v1/datasets/db.Q1.Sales");
        assert_eq!(
            json!([table["comment"], table["rows"], table["variables"][0]["comment"]]),
            json!(["First quarter", 2, "In euros"])
        );
    }
}

#[test]
fn an_account_with_some_columns_reads_those() {
    for server in Server::ALL {
        let database = server.database(
            "CREATE TABLE t (id int, pay int); INSERT INTO t VALUES (1, 50); CREATE TABLE closed (n int)",
        );
        if server == Server::Postgres {
            database.run("CREATE SCHEMA other; CREATE TABLE other.t (n int)");
        }
        let gateway = Gateway::start();
        let source = gateway.source("db", &database.account("pw", &["SELECT (id) ON t"]), json!({}));
        assert_eq!(source["datasets"], 1);
        assert_eq!(
            source["warnings"].as_array().unwrap().len(),
            if server == Server::Postgres { 2 } else { 0 }
        );
        assert_eq!(gateway.rows("SELECT * FROM db.t"), json!([[1]]), "{server:?}");
        assert_eq!(gateway.rows("SELECT count(*) FROM db.t"), json!([[1]]), "{server:?}");
    }
}

#[test]
fn a_composite_key_keeps_its_pairs_for_an_account_that_only_reads() {
    for server in Server::ALL {
        let database = server.database(
            "CREATE TABLE bin (aisle int, slot int, PRIMARY KEY (aisle, slot), UNIQUE (slot, aisle));
             CREATE TABLE box (s int, a int, FOREIGN KEY (s, a) REFERENCES bin (slot, aisle))",
        );
        let gateway = Gateway::start();
        gateway.source("db", &database.account("pw", &["SELECT ON bin", "SELECT ON box"]), json!({}));
        let key = json!([{"columns": ["s", "a"], "references": format!("db.{}.bin", database.schema()), "referenced_columns": ["slot", "aisle"]}]);
        assert_eq!(gateway.get("/v1/datasets/db.box")["foreign_keys"], key, "{server:?}");
        assert_eq!(gateway.get("/v1/datasets/db.bin")["primary_key"], json!(["aisle", "slot"]), "{server:?}");
    }
}

#[test]
fn changes_fail_by_name_until_the_next_harvest() {
    for server in Server::ALL {
        let database = server.database("CREATE TABLE t (id int, dropped int, retyped int); INSERT INTO t VALUES (1, 2, 3); CREATE TABLE old (n int); CREATE TABLE same (n int)");
        let (gateway, name) =
            (Gateway::start(), |table| json!([format!("db.{}.{table}", database.schema())]));
        gateway.source("db", &database.url, json!({}));
        let id = gateway
            .call("PATCH /v1/datasets/db.t", json!({"description": "Kept", "keywords": ["b", "a"]}))["id"]
            .clone();
        assert_eq!(
            gateway.harvest("db"),
            json!({"added": [], "changed": [], "removed": [], "datasets": 3, "warnings": [], "schema_changes": [], "reviews": []})
        );

        let retype =
            if server == Server::Postgres { "ALTER retyped TYPE text" } else { "MODIFY retyped text" };
        database.run(&format!("ALTER TABLE t DROP COLUMN dropped, ADD COLUMN added int, {retype}; DROP TABLE old; CREATE TABLE fresh (n int)"));
        assert_eq!(gateway.rows("SELECT id FROM db.t"), json!([[1]]));
        gateway.fails("SELECT added FROM db.t").is("invalid_sql", &["added"]);
        gateway.fails("SELECT dropped FROM db.t").is("schema_changed", &["\"dropped\"", "harvest"]);
        gateway
            .fails("SELECT id FROM db.t WHERE retyped = 3")
            .is("schema_changed", &["\"retyped\"", "to text"]);
        gateway.fails("SELECT * FROM db.old").is("schema_changed", &["harvest"]);

        let report = gateway.harvest("db");
        assert_eq!(
            json!(["added", "changed", "removed", "datasets", "warnings", "reviews"].map(|key| &report[key])),
            json!([name("fresh"), name("t"), name("old"), 3, [], []])
        );
        assert_eq!(gateway.rows("SELECT * FROM db.t"), json!([[1, "3", null]]));
        database.run("DROP TABLE t");
        gateway.harvest("db");
        gateway.refused("GET /v1/datasets/db.t", Value::Null).is("not_found", &[]);
        database.run("CREATE TABLE t (other int)");
        assert_eq!(gateway.harvest("db")["added"], name("t"));
        let back = gateway.get("/v1/datasets/db.t");
        assert_eq!(
            json!([back["id"], back["description"], back["keywords"]]),
            json!([id, "Kept", ["a", "b"]])
        );
    }
}

#[test]
fn patterns_choose_tables_and_a_schedule_finds_new_ones() {
    let database = Server::Postgres.database(
        "CREATE TABLE sales_a (n int); CREATE TABLE sales_tmp (n int); CREATE TABLE staff (n int); CREATE SCHEMA hr; CREATE TABLE hr.pay (n int)",
    );
    let gateway = Gateway::start();
    gateway.source(
        "db",
        &database.url,
        json!({"include": ["sales_*", "hr.*"], "exclude": "*_TMP", "harvest_every": "1s"}),
    );
    assert_eq!(gateway.each("/v1/datasets", "name"), json!(["db.hr.pay", "db.public.sales_a"]));
    database.run("CREATE TABLE sales_b (n int)");
    eventually("the table is harvested", || gateway.try_rows("SELECT * FROM db.sales_b").is_ok());
}

#[test]
fn a_mysql_url_without_a_database_offers_each_as_a_schema() {
    for server in Server::MYSQLS {
        let (first, second) = (
            server.database("CREATE TABLE t (n int); INSERT INTO t VALUES (1)"),
            server.database("CREATE TABLE t (n int); INSERT INTO t VALUES (2)"),
        );
        let url = first.account("pw", &["SELECT ON t", &format!("SELECT ON {}.t", second.name)]);
        let gateway = Gateway::start();
        gateway.source("db", url.rsplit_once('/').unwrap().0, json!({}));
        assert_eq!(
            gateway.rows(&format!("SELECT a.n, b.n FROM db.{}.t a, db.{}.t b", first.name, second.name)),
            json!([[1, 2]])
        );
        gateway.fails("SELECT * FROM db.t").is("not_found", &["did you mean", &first.name]);
    }
}

#[test]
fn a_harvest_takes_as_many_statements_for_many_tables_as_for_one() {
    let statements = |tables: usize| {
        let database = Server::MariaDb.database(
            &(0..tables).map(|at| format!("CREATE TABLE t{at} (n int PRIMARY KEY);")).collect::<String>(),
        );
        let url = database.account("pw", &[&format!("SELECT ON {}.*", database.name)]);
        database.run("SET GLOBAL userstat = 1");
        assert_eq!(Gateway::start().source("db", &url, json!({}))["datasets"], tables);
        let count = "SELECT select_commands + update_commands + other_commands FROM information_schema.user_statistics";
        database.run(&format!("{count} WHERE user = '{}'", database.name)).concat()[0].parse::<u32>().unwrap()
    };
    let (one, many) = (statements(1), statements(40));
    assert!(one > 0 && many <= one + 1, "{one} and {many}");
}
