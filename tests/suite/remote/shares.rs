//! FTP, FTPS, SFTP and web servers, all of which serve one folder of the lab.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use vlake_connector::LocalFiles;
use vlake_connector::conformance::{Fixture, Table};
use vlake_files::FilesConnector;
use vlake_tests::{Gateway, Relay, Scripted, assert_lacks, checkout, setting, unique_name};

use super::with_options;
use crate::conformance::{holds, parquet, set_reachable};

const SERVERS: [&str; 8] = ["FTP", "FTP_LOGIN", "FTPS", "SFTP", "SFTP_LOGIN", "HTTP", "HTTPS", "HTTP_WHOLE"];

struct Shared(String);

impl Shared {
    fn new() -> Self {
        let own = Self(unique_name());
        fs::create_dir(own.path("")).unwrap();
        own
    }

    fn path(&self, name: &str) -> PathBuf {
        PathBuf::from(setting("VLAKE_LAB_SHARES").trim_start_matches("file://")).join(&self.0).join(name)
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn url(&self, server: &str) -> String {
        format!("{}{}/", setting(&format!("VLAKE_LAB_SHARES_{server}")), self.0)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.path(""));
    }
}

fn options(server: &str) -> Value {
    let host_key = setting("VLAKE_LAB_SHARES_SFTP_HOST_KEY");
    match server {
        "SFTP" => json!({"host_key": host_key, "private_key": setting("VLAKE_LAB_SHARES_SFTP_KEY")}),
        "SFTP_LOGIN" => json!({"host_key": host_key}),
        "FTPS" | "HTTPS" => json!({"tls_ca": format!("{}/ca.pem", setting("VLAKE_LAB_TLS"))}),
        _ => json!({}),
    }
}

struct Relayed(Shared, &'static str, Relay);

impl Fixture for Relayed {
    fn url(&self) -> String {
        let options = options(self.1).as_object().unwrap().clone().into_iter();
        with_options(
            &self.2.url,
            &Vec::from_iter(options.map(|(key, value)| (key, value.as_str().unwrap().into()))),
        )
    }

    fn create(&self, table: &Table) {
        let (name, bytes) = parquet(table);
        self.0.put(&name, bytes);
    }

    fn set_reachable(&self, reachable: bool) {
        set_reachable(&self.2, reachable);
    }
}

fn conforms(server: &'static str) {
    let folder = Shared::new();
    let relay = Relay::new(&folder.url(server));
    holds(FilesConnector(LocalFiles::default()), &Relayed(folder, server, relay));
}

#[test]
fn ftp_conforms() {
    conforms("FTP");
}

#[test]
fn sftp_conforms() {
    conforms("SFTP");
}

#[test]
fn http_conforms() {
    conforms("HTTP");
}

#[cfg(feature = "full")]
#[test]
fn the_other_servers_conform() {
    ["FTP_LOGIN", "SFTP_LOGIN"].into_iter().for_each(conforms);
}

#[test]
fn every_server_gives_the_same_tables_over_one_connection() {
    let (gateway, folder) = (Gateway::start(), Shared::new());
    folder.put("prix été #1 50%.csv", "id,name\n1,é\n2,b\n");
    folder.put("sales/year=2024/part-0.csv", "id,total\n1,10\n");
    folder.put("sales/year=2025/ part 0.csv", "id,total\n2,5\n3,7\n");
    folder.put(".hidden.csv", "a\n1\n");
    folder.put("notes.txt", "as it is\r\n");
    for name in ["records.avro", "stripes.orc"] {
        folder.put(name, fs::read(checkout("tests/cases/formats").join(name)).unwrap());
        gateway.write(name, fs::read(folder.path(name)).unwrap());
    }
    let local = format!("file://{}", gateway.file("").display());
    gateway.source("local", &local, json!({}));
    for server in SERVERS {
        let (name, mut options) = (server.to_lowercase(), options(server));
        options["max_connections"] = 1.into();
        let added = gateway.source(&name, &folder.url(server), options);
        assert_eq!((&added["datasets"], &added["warnings"]), (&json!(5), &json!([])), "{server}");
        assert_eq!(
            gateway.column(&format!("SELECT name FROM {name}.\"prix été #1 50%\"")),
            json!(["é", "b"]),
            "{server}"
        );
        assert_eq!(
            gateway.column(&format!("SELECT sum(total) FROM {name}.sales WHERE year = 2025")),
            json!([12])
        );
        for table in ["records", "stripes"] {
            let rows = |source: &str| gateway.rows(&format!("SELECT * FROM {source}.{table}"));
            assert_eq!(rows(&name), rows("local"), "{server}");
        }
        assert_eq!(gateway.text(&format!("/v1/datasets/{name}.notes.txt/content"), "*/*"), "as it is\r\n");
    }
    folder.put("sales/year=2025/part-1.csv", "id,total\n4,100\n");
    fs::remove_file(folder.path("prix été #1 50%.csv")).unwrap();
    for name in SERVERS.map(str::to_lowercase) {
        assert_eq!(gateway.column(&format!("SELECT sum(total) FROM {name}.sales")), json!([122]), "{name}");
        gateway
            .fails(&format!("SELECT * FROM {name}.\"prix été #1 50%\""))
            .is("schema_changed", &["harvest"]);
    }
}

#[test]
fn a_url_may_name_one_file_and_a_link_to_a_folder_is_not_followed() {
    let (gateway, folder) = (Gateway::start(), Shared::new());
    folder.put("a.csv", "n\n1\n");
    std::os::unix::fs::symlink(".", folder.path("again")).unwrap();
    for server in SERVERS {
        let name = server.to_lowercase();
        assert_eq!(
            gateway.source(&name, &(folder.url(server) + "a.csv"), options(server))["datasets"],
            1,
            "{server}"
        );
        assert_eq!(gateway.column(&format!("SELECT n FROM {name}.a")), json!([1]));
        let missing =
            json!({"name": "none", "url": folder.url(server) + "b.csv", "options": options(server)});
        gateway.refused("POST /v1/sources", missing).is("invalid_request", &["no file or folder"]);
    }
    for server in ["FTP", "SFTP"] {
        let added = gateway.source(&format!("{server}_all"), &folder.url(server), options(server));
        assert_eq!(added["datasets"], 1);
        assert!(added["warnings"][0].as_str().unwrap().contains("link to a folder"), "{added}");
    }
}

#[test]
fn a_wrong_password_key_or_certificate_is_refused_by_name() {
    let (gateway, folder) = (Gateway::start(), Shared::new());
    let refused = |server: &str, password: Option<&str>, options: Value| {
        gateway.refused(
            "POST /v1/sources",
            json!({"name": "s", "url": folder.url(server), "password": password, "options": options}),
        )
    };
    for server in ["FTP_LOGIN", "SFTP_LOGIN", "HTTPS"] {
        refused(server, Some("not-this-one"), options(server)).is("connection_failed", &["check the"]);
    }
    let host_key = setting("VLAKE_LAB_SHARES_SFTP_HOST_KEY");
    refused("SFTP_LOGIN", None, json!({})).is("invalid_request", &[&host_key, "host_key"]);
    refused("SFTP_LOGIN", None, json!({"host_key": "SHA256:other"}))
        .is("invalid_request", &["another server"]);
    refused("HTTPS", None, json!({})).is("invalid_request", &["tls_ca"]);
    refused("FTP", None, json!({"tls_mode": "verify-full"})).is("invalid_request", &["TLS"]);
    refused("FTP_LOGIN", None, json!({"tls_mode": "require"})).is("invalid_request", &["offers none"]);
    refused("FTP_LOGIN", Some("a\r\nDELE x"), json!({})).is("invalid_request", &["control character"]);
    assert_lacks(&gateway.log(), &["not-this-one"]);
}

#[test]
fn a_download_that_is_cut_short_fails_its_query() {
    let (gateway, folder) = (Gateway::start(), Shared::new());
    folder.put(
        "long.csv",
        String::from_iter(["n\n".to_owned()].into_iter().chain((0..200_000).map(|n| format!("{n}\n")))),
    );
    for server in ["HTTP", "SFTP"] {
        let relay = Relay::new(&folder.url(server));
        gateway.source(server, &relay.url, options(server));
        let sql = format!("SELECT count(n) FROM {server}.long");
        assert_eq!(gateway.column(&sql), json!([200_000]));
        relay.cut_after(400_000);
        gateway.fails(&sql).is("source_unreachable", &[]);
    }
}

#[test]
fn a_redirect_to_another_host_is_followed_only_if_listed_and_then_without_credentials() {
    let mirror = Scripted::new(|_| ("200 OK".into(), "n\n7\n".into()));
    let (target, gateway) = (format!("302 Found\nlocation: {}/copy", mirror.url), Gateway::start());
    let front = Scripted::new(move |_| (target.clone(), String::new()));
    let (url, mut options) =
        (format!("{}/a.csv", front.url), json!({"token": "t0ps3cret", "url_query": "key=k3y"}));
    gateway
        .refused("POST /v1/sources", json!({"name": "s", "url": url, "options": options}))
        .is("invalid_request", &["other_hosts"]);
    assert!(mirror.take_requests().is_empty());
    options["other_hosts"] = "127.0.0.1".into();
    gateway.source("s", &url, options);
    assert_eq!(gateway.column("SELECT n FROM s.a"), json!([7]));
    assert!(
        front.take_requests().iter().all(|own| own.contains("Bearer t0ps3cret") && own.contains("key=k3y"))
    );
    assert_lacks(&mirror.take_requests().concat(), &["t0ps3cret", "k3y"]);
}
