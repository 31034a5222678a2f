//! The SQL that the gateway takes, and the SQL that it refuses.

use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, Server};

fn music() -> Gateway {
    let gateway = Gateway::start();
    gateway.sqlite_source(
        "Music",
        "CREATE TABLE Artist (ArtistId INT, Name TEXT); INSERT INTO Artist VALUES (1, 'Ash'), (2, 'Elm');
         CREATE TABLE Album (AlbumId INT, ArtistId INT, Total DECIMAL(6, 2), name TEXT); INSERT INTO Album VALUES (7, 1, 0.1, 'One'), (8, 1, 19.99, 'Two')",
    );
    gateway
}

#[test]
fn names_match_whatever_their_case() {
    let gateway = music();
    let cases = [
        ("SELECT name FROM music.artist WHERE ARTISTID = 2", json!([["Elm"]])),
        (
            "SELECT Music.Artist.Name, artist.artistid FROM MUSIC.main.ARTIST ORDER BY music.main.artist.name DESC LIMIT 1",
            json!([["Elm", 2]]),
        ),
        (
            "SELECT a.name, B.NAME FROM music.artist A JOIN music.album b USING (artistid) ORDER BY albumid",
            json!([["Ash", "One"], ["Ash", "Two"]]),
        ),
        (
            "SELECT artistid, sum(total) AS total FROM music.album GROUP BY artistid HAVING sum(total) > 1 ORDER BY total",
            json!([[1, "20.09"]]),
        ),
        (
            "SELECT name FROM music.album WHERE EXISTS (SELECT 1 FROM music.artist WHERE name = 'Ash' AND artistid = album.artistid) ORDER BY 1",
            json!([["One"], ["Two"]]),
        ),
        (
            "WITH Artist AS (SELECT * EXCEPT (name) FROM music.artist) SELECT max(artistid) FROM artist",
            json!([[2]]),
        ),
        (
            "SELECT d.name FROM (SELECT artist.* FROM music.artist UNION ALL SELECT albumid, name FROM music.album) d ORDER BY name DESC LIMIT 1",
            json!([["Two"]]),
        ),
        (
            "WITH RECURSIVE r AS (SELECT artistid FROM music.artist WHERE artistid = 2 UNION ALL SELECT artistid + 1 FROM r WHERE artistid < 4) SELECT sum(artistid) FROM r",
            json!([[9]]),
        ),
        (
            "SELECT rank() OVER (PARTITION BY artistid ORDER BY total DESC) AS \"Place\" FROM music.album ORDER BY place",
            json!([[1], [2]]),
        ),
        ("SHOW TABLES FROM music LIKE 'Al%'", json!([["Music", "main", "Album", "BASE TABLE"]])),
    ];
    for (sql, rows) in cases {
        assert_eq!(gateway.rows(sql), rows, "{sql}");
    }
    gateway.fails("SELECT \"name\" FROM music.artist").is("invalid_sql", &["\"Name\""]);
    gateway.fails("SELECT * FROM artist").is("not_found", &["did you mean \"Music\".main.\"Artist\""]);
    let answer = gateway.call("POST /v1/query", json!({"sql": "SELECT name, count(*), count(*), 1 + 1 AS Two FROM artist GROUP BY 1", "source": "music"}));
    let names: Value =
        answer["columns"].as_array().unwrap().iter().map(|column| column["name"].clone()).collect();
    assert_eq!(names, json!(["Name", "count(*)", "count(*)", "two"]));
}

#[test]
fn the_lower_case_name_wins_and_two_others_are_an_error() {
    let database = Server::Postgres.database(
        "CREATE TABLE t AS SELECT 1 AS n, 2 AS \"N\", 3 AS \"Ab\", 4 AS \"aB\"; CREATE TABLE \"T\" AS SELECT 5 AS n;
         CREATE TABLE \"Uv\" (n int); CREATE TABLE \"uV\" (n int); CREATE TABLE \"it's \"\"odd\"\"\\\" AS SELECT 6 AS \"a\"\"; --\"",
    );
    let gateway = Gateway::start();
    gateway.source("db", &database.url, json!({}));
    assert_eq!(gateway.rows("SELECT N, \"N\", (SELECT n FROM db.\"T\") FROM db.T"), json!([[1, 2, 5]]));
    gateway.fails("SELECT ab FROM db.t").is("invalid_sql", &["\"Ab\" or \"aB\""]);
    gateway.fails("SELECT * FROM db.uv").is("invalid_sql", &["\"Uv\" or \"uV\""]);
    assert_eq!(gateway.rows("SELECT * FROM db.\"it's \"\"odd\"\"\\\" WHERE \"a\"\"; --\" = 6"), json!([[6]]));
    assert_eq!(gateway.column("DESCRIBE db.\"it's \"\"odd\"\"\\\""), json!(["a\"; --"]));
}

#[test]
fn sql_is_read_only() {
    let gateway = music();
    gateway.write("private.csv", "a\n1\n");
    let (file, out) = (gateway.file("private.csv"), gateway.file("out.csv"));
    let (file, out) = (file.display(), out.display());
    let statements = [
        "INSERT INTO music.artist VALUES (3, 'Oak')",
        "UPDATE music.artist SET name = ''",
        "/* hello */ delete FROM music.artist",
        "DROP TABLE music.artist",
        "CREATE VIEW v AS SELECT 1",
        "SET datafusion.catalog.information_schema = true",
        "SELECT * INTO copy FROM music.artist",
        "SELECT * FROM music.artist FOR UPDATE",
        "WITH gone AS (DELETE FROM music.artist RETURNING *) SELECT * FROM gone",
        "EXPLAIN ANALYZE INSERT INTO music.artist VALUES (3, 'Oak')",
        &format!("CREATE EXTERNAL TABLE x STORED AS CSV LOCATION '{file}'"),
        &format!("COPY (SELECT 1) TO '{out}'"),
        &format!("SELECT * FROM '{file}'"),
        &format!("SELECT * FROM read_csv('{file}')"),
    ];
    for sql in statements {
        gateway.fails(sql).is("read_only", &[]);
    }
    gateway.fails(&format!("SELECT * FROM \"{file}\"")).is("not_found", &[]);
    gateway.fails("SELECT 1; DROP TABLE music.artist").is("invalid_sql", &["one statement"]);
    gateway.fails("SHOW ALL").is("invalid_sql", &["TABLES"]);
    assert_eq!(gateway.column("SELECT count(*) FROM music.artist;"), json!([2]));
    assert!(!gateway.file("out.csv").exists());
}

#[test]
fn wrong_sql_names_its_cause() {
    let gateway = music();
    gateway.fails(&format!("SELECT {} true", "NOT ".repeat(5000))).is("invalid_sql", &["syntax"]);
    gateway.fails("SELEC 1").is("invalid_sql", &["SELEC", "Line: 1"]);
    gateway.fails("SELECT 'open").is("invalid_sql", &["Unterminated"]);
    gateway.fails(" -- nothing").is("invalid_sql", &["no SQL"]);
    gateway.fails("SELECT nmae FROM music.artist").is("invalid_sql", &["nmae", "\"Name\""]);
    gateway.fails("SELECT lenght(name) FROM music.artist").is("invalid_sql", &["lenght"]);
    gateway.fails("SELECT name, count(*) FROM music.artist").is("invalid_sql", &["GROUP BY"]);
    gateway.fails("SELECT 1 / (artistid - 1) FROM music.artist").is("query_failed", &["division by zero"]);
    gateway.fails("SELECT CAST(name AS int) FROM music.artist").is("query_failed", &["Ash"]);
    gateway.fails("SELECT * FROM music.artist TABLESAMPLE SYSTEM (1)").is("invalid_sql", &["sample"]);
}

#[test]
fn arithmetic_is_exact_or_fails() {
    let gateway = music();
    let sql = "SELECT total * 1.1, total + 0.2, coalesce(total, 0.5), CASE WHEN albumid = 7 THEN total ELSE 0.0 END FROM music.album WHERE albumid = 7";
    assert_eq!(gateway.rows(sql), json!([["0.110", "0.30", "0.10", "0.10"]]));
    assert_eq!(gateway.column("SELECT x FROM (SELECT total * 1.5 AS x FROM music.album UNION ALL SELECT total FROM music.album) ORDER BY x LIMIT 2"), json!(["0.100", "0.150"]));
    assert_eq!(gateway.column("SELECT albumid FROM music.album a WHERE total > (SELECT 0.2 * sum(total) FROM music.album b WHERE b.artistid = a.artistid)"), json!([8]));
    assert_eq!(
        gateway.rows("SELECT 7 / 2, -7 / 2, 7 / 2.0, 123456789012345678901234567890"),
        json!([[3, -3, 3.5, "123456789012345678901234567890"]])
    );
    let casts = "SELECT sum(total), sum(total::int), sum(CAST(total AS real)) > 20, sum(albumid) FROM music.album HAVING sum(total::int) > 0";
    assert_eq!(gateway.rows(casts), json!([["20.09", 19, true, 15]]));
    let rollup =
        "SELECT grouping(name), sum(albumid) FROM music.album GROUP BY ROLLUP (name) ORDER BY sum(albumid)";
    assert_eq!(gateway.rows(rollup), json!([[0, 7], [0, 8], [1, 15]]));
    for overflow in [
        "9223372036854775807 + artistid",
        "CAST(artistid + 99 AS tinyint) * CAST(2 AS tinyint)",
        "sum(9223372036854775807 - artistid)",
        "-CAST(artistid * 0 - 32768 AS smallint)",
    ] {
        gateway.fails(&format!("SELECT {overflow} FROM music.artist")).is("query_failed", &["range"]);
    }
}

#[test]
fn parameters_are_values_and_never_sql() {
    let gateway = music();
    let ask = |sql: &str, params: Value| {
        gateway
            .try_call("POST /v1/query", json!({"sql": sql, "params": params}))
            .map(|answer| answer["rows"].clone())
    };
    assert_eq!(
        ask("SELECT artistid FROM music.artist WHERE name = $1", json!(["Elm' OR 'a' = 'a"])),
        Ok(json!([]))
    );
    assert_eq!(
        ask("SELECT $2, $1, $3, $4, $2", json!([-1, "it's", true, null])),
        Ok(json!([["it's", -1, true, null, "it's"]]))
    );
    assert_eq!(
        ask("SELECT ?, albumid FROM music.album WHERE total = ? LIMIT ?", json!(["x", 19.99, 5])),
        Ok(json!([["x", 8]]))
    );
    ask("SELECT $2", json!([1])).unwrap_err().is("invalid_sql", &["$2"]);
    ask("SELECT 1", json!([1])).unwrap_err().is("invalid_sql", &["parameter"]);
    let bare = gateway
        .request("POST /v1/query")
        .header("content-type", "text/plain")
        .body("\u{feff}SELECT 'é'")
        .send()
        .unwrap();
    assert_eq!(Client::outcome(bare).unwrap()["rows"], json!([["é"]]));
}

#[test]
fn sql_past_a_limit_is_refused_and_sql_within_them_runs() {
    let gateway = music();
    let chain = |part: &str, joint: &str, count| vec![part; count].join(joint);
    let too_large = [
        format!("SELECT {}1{}", "(".repeat(100_000), ")".repeat(100_000)),
        format!("SELECT {}", chain("1", "+", 400_000)),
        format!("SELECT {}", chain("1", "+", 5000)),
        chain("SELECT 1", " UNION ALL ", 2000),
        format!("SELECT '{}'", "x".repeat(2 << 20)),
        format!("SELECT '{}'", "x".repeat(5 << 20)),
    ];
    for sql in too_large {
        assert_eq!(
            gateway.try_rows(&sql).map_err(|problem| problem.code),
            Err("too_large".into()),
            "{sql:.40}"
        );
    }
    assert_eq!(
        gateway
            .column(&format!("SELECT {} FROM music.artist WHERE artistid = 1", chain("artistid", "+", 490))),
        json!([490])
    );
    assert_eq!(
        gateway.column(&format!("SELECT count(*) FROM ({})", chain("SELECT 1", " UNION ALL ", 450))),
        json!([450])
    );
    let keys = (2..5000).map(|key| key.to_string()).collect::<Vec<_>>().join(", ");
    assert_eq!(
        gateway.column(&format!("SELECT name FROM music.artist WHERE artistid IN ({keys})")),
        json!(["Elm"])
    );
}
