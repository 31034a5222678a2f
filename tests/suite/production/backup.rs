//! Backups, keys, and data directories that must be refused.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use vlake_tests::{Client, Database, Gateway, Server, assert_has, eventually, setting};

const HASHED: &str = "SELECT mail FROM db.people ORDER BY id";

/// A source with a stored password, and a user for whom its one column is hashed.
fn guarded(flags: &[&str]) -> (Gateway, Database, Client) {
    let database = Server::Postgres.database(
        "CREATE TABLE people (id int, mail text); INSERT INTO people VALUES (1, 'a@a.test'), (2, 'b@a.test')",
    );
    let gateway = Gateway::with(flags);
    gateway.source("db", &database.account("a-stored-password", &["SELECT ON people"]), json!({}));
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"source": "db"}}));
    let on = json!({"dataset": "db.people"});
    gateway.policy(
        "hash",
        json!({"effect": "mask", "to": ["*"], "on": on, "columns": ["mail"], "mask": "hash"}),
    );
    let user = gateway.user("analyst");
    (gateway, database, user)
}

/// Restores an archive in a new home. The administrator's token is not in it.
fn restored(from: &Gateway, archive: &str, flags: &[&str]) -> Gateway {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("data");
    from.cli(&["restore", archive, "--data-dir", folder.to_str().unwrap()], "").unwrap();
    assert!(!folder.join("admin-token").exists());
    fs::write(folder.join("admin-token"), &from.token).unwrap();
    Gateway::of(setting("VLAKE_BIN").into(), home, flags)
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|own| own.unwrap().path());
    paths
        .flat_map(|path| match path.is_dir() {
            true => contents(&path),
            false => [(path.clone(), fs::read(path).unwrap())].into(),
        })
        .collect()
}

/// What a start on the gateway's directory says as it fails, having changed nothing there.
#[track_caller]
fn refusal(gateway: &Gateway, flags: &[&str]) -> String {
    let before = contents(&gateway.home.path().join("data"));
    let serve = ["serve", "--data-dir", "data", "--listen", "127.0.0.1:0"];
    let said = gateway.cli(&[&serve, flags].concat(), "").unwrap_err();
    assert!(before == contents(&gateway.home.path().join("data")), "the directory has changed: {said}");
    said
}

#[test]
fn a_backup_in_the_midst_of_changes_restores_to_one_moment() {
    let (gateway, _database, user) = guarded(&[]);
    let (hashes, acknowledged) = (user.column(HASHED), AtomicUsize::new(0));
    let before = std::thread::scope(|threads| {
        let backup = threads.spawn(|| {
            eventually("some changes are in", || acknowledged.load(Ordering::SeqCst) > 3);
            let before = acknowledged.load(Ordering::SeqCst);
            assert_has(&gateway.cli(&["backup", "lake.tar.gz"], "").unwrap(), &["it has the key"]);
            before
        });
        while !backup.is_finished() {
            gateway.user(&format!("u{:05}", acknowledged.load(Ordering::SeqCst)));
            acknowledged.fetch_add(1, Ordering::SeqCst);
        }
        backup.join().unwrap()
    });
    gateway.tag("later", json!({}));

    let copy = restored(&gateway, "lake.tar.gz", &[]);
    let users = copy.each("/v1/users?limit=10000", "name").as_array().unwrap()[2..].to_vec();
    assert!(users.len() >= before);
    assert_eq!(users, Vec::from_iter((0..users.len()).map(|at| json!(format!("u{at:05}")))));
    assert_eq!(copy.each("/v1/tags", "name"), json!([]));
    assert_eq!(copy.each("/v1/queries?user=analyst", "sql"), json!([HASHED]));
    assert_eq!(copy.each("/v1/datasets?q=people", "id"), gateway.each("/v1/datasets", "id"));
    assert_eq!(Client::new(&copy.url, &user.token).column(HASHED), hashes);

    user.refused("POST /v1/backup", Value::Null).is("forbidden", &["administrator"]);
    assert_eq!(gateway.each("/v1/queries?user=analyst&state=failed", "sql"), json!(["BACKUP"]));
}

/// A crash between a record and its commit leaves a directory like this.
#[test]
fn the_record_of_a_change_that_the_catalog_lacks_is_not_listed() {
    let gateway = Gateway::start();
    gateway.tag("kept", json!({}));
    gateway.cli(&["backup", "lake.tar.gz"], "").unwrap();
    ["lost", "lost_too"].iter().for_each(|name| drop(gateway.tag(name, json!({}))));
    let mut copy = restored(&gateway, "lake.tar.gz", &[]);
    copy.kill();
    for (path, bytes) in contents(&gateway.home.path().join("data/changes")) {
        fs::write(copy.home.path().join("data/changes").join(path.file_name().unwrap()), bytes).unwrap();
    }
    let mut expected = vec!["kept"];
    for next in ["first", "second", "third"] {
        copy.restart();
        assert_eq!(copy.each("/v1/changes?kind=tag", "name"), json!(expected));
        copy.tag(next, json!({}));
        expected.insert(0, next);
    }
}

#[test]
fn only_a_whole_backup_is_restored_and_only_into_an_empty_folder() {
    let gateway = Gateway::start();
    gateway.cli(&["backup", "whole"], "").unwrap();
    let (home, restore) = (gateway.home.path(), |file, folder| {
        gateway.cli(&["restore", file, "--data-dir", folder], "").unwrap_err()
    });
    let whole = fs::read(home.join("whole")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for broken in [&whole[..whole.len() / 2], &whole[..whole.len() - 4], &flipped, b"", b"some text"] {
        fs::write(home.join("broken"), broken).unwrap();
        assert_has(&restore("broken", "new"), &["no whole backup"]);
        assert_eq!(home.join("new").read_dir().unwrap().count(), 0);
    }
    assert_has(&restore("whole", "data"), &["another gateway has it open"]);
    gateway.write("mine.txt", "kept");
    assert_has(&restore("whole", "files"), &["holds other files"]);
}

#[test]
fn a_key_moves_outside_and_is_rotated_without_changing_a_hash() {
    let (mut gateway, _database, user) = guarded(&[]);
    let (hashes, home) = (user.column(HASHED), gateway.home.path().to_owned());
    fs::write(home.join("first"), format!("{}\n", "1f".repeat(32))).unwrap();
    fs::write(home.join("second"), format!("\u{feff}{}\r\n", "2E".repeat(32))).unwrap();
    let hashes_at = |gateway: &Gateway| Client::new(&gateway.url, &user.token).column(HASHED);

    gateway.restart_with(&["--secret-key-file", "first"]);
    assert!(!home.join("data/secret.key").exists());
    assert_eq!(hashes_at(&gateway), hashes);
    gateway.kill();
    assert_has(&refusal(&gateway, &[]), &["secret.key", "missing", "--secret-key-file"]);
    assert_has(
        &refusal(&gateway, &["--secret-key-file", "second"]),
        &["another key", "--old-secret-key-file"],
    );
    assert_has(&refusal(&gateway, &["--secret-key-file", "data/FORMAT"]), &["not a key"]);

    gateway.restart_with(&["--secret-key-file", "second", "--old-secret-key-file", "first"]);
    gateway.restart_with(&["--secret-key-file", "second"]);
    assert_eq!(hashes_at(&gateway), hashes);
    assert_has(&gateway.cli(&["backup", "lake.tar.gz"], "").unwrap(), &["of no use without"]);
    let key = home.join("second");
    assert_eq!(
        hashes_at(&restored(&gateway, "lake.tar.gz", &["--secret-key-file", key.to_str().unwrap()])),
        hashes
    );
    gateway.kill();
    assert_has(&refusal(&gateway, &["--secret-key-file", "first"]), &["another key"]);
}

#[test]
fn no_source_offers_the_gateways_own_secrets() {
    let mut gateway = Gateway::start();
    let secrets = [("secret.txt", "1f".repeat(32)), ("worker.txt", "w".repeat(32))];
    secrets.iter().for_each(|(name, text)| gateway.write(name, text));
    gateway.write("plain.csv", "n\n1\n");
    gateway.restart_with(&[
        "--secret-key-file=files/secret.txt",
        "--worker-listen=127.0.0.1:0",
        "--worker-token-file=files/worker.txt",
    ]);
    gateway.file_source(json!({}));
    assert_eq!(gateway.each("/v1/datasets", "name"), json!(["f.public.plain"]));
}

#[test]
fn a_directory_that_is_in_use_or_from_a_newer_version_is_left_alone() {
    let mut gateway = Gateway::start();
    gateway.tag("kept", json!({}));
    let second = gateway.cli(&["serve", "--data-dir", "data", "--listen", "127.0.0.1:0"], "");
    assert_has(&second.unwrap_err(), &["another gateway has it open"]);
    gateway.kill();

    let stamp = gateway.home.path().join("data/FORMAT");
    let own = fs::read(&stamp).unwrap();
    fs::write(&stamp, "99\n").unwrap();
    assert_has(&refusal(&gateway, &[]), &["\"99\"", "a newer vlake"]);
    fs::write(&stamp, own).unwrap();
    gateway.restart();
    assert_eq!(gateway.each("/v1/tags", "name"), json!(["kept"]));
}
