//! Chinook in PostgreSQL and in MySQL: joins across the two, against PostgreSQL's own answers.

use serde_json::json;
use vlake_tests::{Database, Gateway, Server, as_postgres_prints, shared};

/// In PostgreSQL's names. `a.` and `b.` are the two sources.
const QUERIES: [&str; 8] = [
    "SELECT r.name, count(*) FROM a.artist r JOIN b.album l ON l.artist_id = r.artist_id GROUP BY r.name",
    "SELECT c.country, sum(i.total), min(i.invoice_date) FROM a.customer c JOIN b.invoice i ON i.customer_id = c.customer_id GROUP BY c.country",
    "SELECT g.name, sum(l.unit_price * l.quantity) FROM a.invoice_line l JOIN b.track t ON t.track_id = l.track_id
       JOIN a.genre g ON g.genre_id = t.genre_id WHERE t.milliseconds > 200000 AND l.unit_price = 0.99 GROUP BY g.name",
    "SELECT r.artist_id, r.name FROM a.artist r LEFT JOIN b.album l ON l.artist_id = r.artist_id WHERE l.album_id IS NULL",
    "SELECT e.last_name, m.last_name FROM a.employee e FULL JOIN b.employee m ON m.employee_id = e.reports_to",
    "SELECT t.track_id, t.composer FROM a.track t WHERE t.composer LIKE 'A%' AND NOT EXISTS (SELECT 1 FROM b.invoice_line l WHERE l.track_id = t.track_id)",
    "SELECT i.invoice_id, c.email, rank() OVER (PARTITION BY c.country ORDER BY i.total DESC) FROM a.invoice i JOIN b.customer c ON c.customer_id = i.customer_id
       WHERE i.invoice_date >= '2024-06-01' AND c.country IN ('Brazil', 'Canada', 'usa')",
    "SELECT p.name, count(DISTINCT t.album_id), max(t.bytes) FROM a.playlist p JOIN b.playlist_track x ON x.playlist_id = p.playlist_id
       JOIN a.track t ON t.track_id = x.track_id WHERE t.genre_id NOT IN (SELECT g.genre_id FROM b.genre g WHERE g.name = 'Rock') GROUP BY p.name",
];

/// MySQL's Chinook writes `InvoiceLine.UnitPrice` for `invoice_line.unit_price`.
fn spelled(sql: &str, a: &str, b: &str) -> String {
    let words: Vec<_> = sql.split_whitespace().collect();
    let in_mysql =
        |word: &str| (word.starts_with("a.") && a == "my") || (word.starts_with("b.") && b == "my");
    let aliases: Vec<_> =
        words.windows(2).filter(|pair| in_mysql(pair[0])).map(|pair| format!("{}.", pair[1])).collect();
    let spell = |word: &&str| {
        let word = if in_mysql(word)
            || aliases.iter().any(|alias| word.rsplit('(').next().unwrap().starts_with(alias))
        {
            word.replace('_', "")
        } else {
            word.to_string()
        };
        [("a.", a), ("b.", b)]
            .iter()
            .find_map(|(mark, source)| Some(format!("{source}.{}", word.strip_prefix(mark)?)))
            .unwrap_or(word)
    };
    words.iter().map(spell).collect::<Vec<_>>().join(" ")
}

pub fn twice() -> [Database; 2] {
    let script = |file: &str, start: &str| {
        std::fs::read_to_string(shared(file)).unwrap().split_once(start).unwrap().1.to_owned()
    };
    [
        Server::Postgres.database(&script("chinook/Chinook_PostgreSql.sql", "\\c chinook;")),
        Server::MySql.database(&script("chinook/Chinook_MySql.sql", "USE `Chinook`;")),
    ]
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn joins_across_two_servers_give_postgresqls_own_answers() {
    let ([postgres, mysql], gateway) = (twice(), Gateway::start());
    assert_eq!(gateway.source("pg", &postgres.url, json!({}))["datasets"], 11);
    assert_eq!(gateway.source("my", &mysql.url, json!({}))["datasets"], 11);
    for sql in QUERIES {
        let expected = postgres.sorted_rows(&spelled(sql, "public", "public"));
        assert!(expected.len() > 5, "{sql}");
        for (a, b) in [("pg", "my"), ("my", "pg")] {
            let found = as_postgres_prints(&gateway.rows(&spelled(sql, a, b)));
            assert_eq!(found, expected, "{}", spelled(sql, a, b));
        }
    }
}
