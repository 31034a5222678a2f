//! A data directory of format 1, with one SQLite source, a user, three policies, a description and a receipt.

use std::process::Command;

use serde_json::json;
use vlake_tests::{Client, Gateway, checkout, output_of, setting};

#[test]
fn a_directory_of_format_1_opens_whole() {
    let home = tempfile::tempdir().unwrap();
    output_of(
        Command::new("tar")
            .arg("-xzf")
            .arg(checkout("tests/cases/format-1.tar.gz"))
            .arg("-C")
            .arg(home.path()),
    );
    let token = std::fs::read_to_string(home.path().join("analyst-token")).unwrap();
    let mut gateway = Gateway::of(setting("VLAKE_BIN").into(), home, &[]);
    assert_eq!(gateway.each("/v1/queries", "sql"), json!(["SELECT * FROM db.staff"]));
    assert_eq!(gateway.each("/v1/datasets/db.staff/readers?column=pay", "user"), json!(["analyst"]));
    assert_eq!(gateway.get("/v1/datasets/db.staff")["description"], "People");

    gateway.call(
        "PATCH /v1/sources/db",
        json!({"url": format!("sqlite://{}", gateway.file("staff.db").display())}),
    );
    // A policy is stored as its difference from the last, so the old one must be read as it was written.
    gateway.policy("north", json!({"effect": "filter", "to": ["analysts"], "on": {"dataset": "db.staff"}, "rows": "site = 'south'"}));
    gateway.restart();
    let analyst = Client::new(&gateway.url, token.trim());
    assert_eq!(analyst.rows("SELECT * FROM db.roster"), json!([[3, "south", 0]]));
    assert_eq!(std::fs::read_to_string(gateway.home.path().join("data/FORMAT")).unwrap(), "3\n");
}
