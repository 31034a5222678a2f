//! Tokens, OpenID Connect, Kerberos and TLS.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, assert_has, assert_lacks, eventually, lab, output_of, setting};

/// Analysts read the rows of their own site.
fn sites(flags: &[&str]) -> Gateway {
    let gateway = Gateway::with(flags);
    gateway.sqlite_source("db", "CREATE TABLE t (site TEXT); INSERT INTO t VALUES ('north'), ('south')");
    gateway.policy("read", json!({"effect": "allow", "to": ["analysts"], "on": {"source": "db"}}));
    gateway.policy("own", json!({"effect": "filter", "to": ["*"], "on": {"dataset": "db.t"}, "rows": "site = user_attribute('site')"}));
    gateway
}

#[test]
fn a_token_expires_and_no_token_made_with_it_lasts_longer() {
    let gateway = Gateway::start();
    let made = gateway.call("POST /v1/users", json!({"name": "ana", "expires_in": "1h"}));
    let ana = Client::new(&gateway.url, made["token"].as_str().unwrap());
    let own = ana.call("POST /v1/users/ana/tokens", json!({"expires_at": "2999-01-01"}));
    assert!(
        own["expires_at"].is_string()
            && ana.each("/v1/users/ana/tokens", "expires_at")
                == json!([own["expires_at"], own["expires_at"]])
    );

    let brief = ana.call("POST /v1/users/ana/tokens", json!({"expires_in": "1s"}));
    let brief = Client::new(&gateway.url, brief["token"].as_str().unwrap());
    eventually("the token expires", || brief.try_rows("SELECT 1").is_err());
    brief.fails("SELECT 1").is("unauthenticated", &["expired"]);
    ana.refused("POST /v1/users/ana/tokens", json!({"expires_at": "2001-01-01"}))
        .is("invalid_request", &["future"]);
}

#[test]
fn a_real_providers_tokens_give_groups_and_attributes() {
    let issuer = setting("VLAKE_LAB_OIDC");
    let gateway =
        sites(&["--oidc-issuer", &issuer, "--oidc-audience", "vlake", "--oidc-attribute-claims", "site"]);
    let [ana, ben, admin] =
        ["ana", "ben", "admin"].map(|name| Client::new(&gateway.url, lab(&["client", "oidc", name]).trim()));
    assert_eq!(
        [ana.column("SELECT * FROM db.t"), ben.column("SELECT * FROM db.t")],
        [json!(["north"]), json!(["south"])]
    );
    assert_eq!(ana.each("/v1/queries", "signed_in_by"), json!(["oidc"]));
    assert_eq!(
        gateway.call("POST /v1/query", json!({"sql": "SELECT * FROM db.t", "as_user": "ben"}))["rows"],
        json!([["south"]])
    );
    admin.fails("SELECT 1").is("unauthenticated", &["admin"]);
    ana.refused("POST /v1/users/ana/tokens", Value::Null).is("forbidden", &["outlive"]);

    gateway.call("PATCH /v1/users/ana", json!({"groups": ["admins"]}));
    assert_eq!(ana.column("SELECT * FROM db.t"), json!(["north"]));
    std::fs::create_dir(gateway.file("out")).unwrap();
    let folder = format!("file://{}", gateway.file("out").display());
    gateway.call("POST /v1/sources", json!({"name": "out", "url": folder, "role": "output"}));
    gateway.policy(
        "out",
        json!({"effect": "allow", "to": ["user/ana"], "actions": ["modify"], "on": {"source": "out"}}),
    );
    gateway
        .cli_with(
            &[("VLAKE_URL", &gateway.url), ("VLAKE_TOKEN", &ana.token)],
            &["write", "SELECT * FROM db.t", "--into", "out.copy"],
            "",
        )
        .unwrap();
    assert_eq!(gateway.column("SELECT * FROM out.copy"), json!(["north"]));
    gateway.call("PUT /v1/templates/all", json!({"sql": "SELECT * FROM db.t"}));
    ana.refused("PUT /v1/tasks/copy", json!({"template": "all", "into": "out.later", "every": "1h"}))
        .is("forbidden", &["runs as one"]);
    let token = gateway.call("POST /v1/users/ben/tokens", Value::Null);
    let by_token = Client::new(&gateway.url, token["token"].as_str().unwrap());
    assert_eq!(by_token.tables(), json!([]));
    gateway.policy("all", json!({"effect": "allow", "to": ["*"], "on": {"source": "db"}}));
    assert_eq!(by_token.tables(), json!(["t"]));
    gateway.policy("shut", json!({"effect": "deny", "to": ["analysts"], "on": {"source": "db"}}));
    assert_eq!(by_token.tables(), json!([]));

    gateway.call("PATCH /v1/users/ana", json!({"disabled": true}));
    ana.fails("SELECT 1").is("unauthenticated", &["disabled"]);
    assert_lacks(&gateway.log(), &[&ana.token]);
}

/// An issuer whose keys a test can rotate, and can sign with as no real one would.
struct Issuer {
    url: String,
    published: Arc<Mutex<Value>>,
}

impl Issuer {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let issuer =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), published: Arc::default() };
        let (url, published) = (issuer.url.clone(), issuer.published.clone());
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                BufReader::new(&socket).lines().map_while(Result::ok).find(String::is_empty);
                let body = json!({"issuer": url, "jwks_uri": format!("{url}/keys"), "keys": *published.lock().unwrap()}).to_string();
                let _ = write!(
                    socket,
                    "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        issuer
    }

    /// Makes a key, and publishes it alone.
    fn rotate(&self, id: &str) -> EncodingKey {
        let command = "openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 | openssl pkcs8 -topk8 -nocrypt -outform DER";
        let key =
            EncodingKey::from_ec_der(&Command::new("sh").args(["-c", command]).output().unwrap().stdout);
        let mut public = json!(Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap());
        public["kid"] = json!(id);
        *self.published.lock().unwrap() = json!([{"kty": "unheard-of"}, public]);
        key
    }
}

#[test]
fn a_jwt_is_checked_whole_and_its_keys_may_rotate() {
    let issuer = Issuer::start();
    let gateway = Gateway::with(&[
        "--oidc-issuer",
        &issuer.url,
        "--oidc-audience",
        "vlake",
        "--oidc-groups-claim",
        "realm.roles",
        "--oidc-admin-group",
        "/ops/lake",
    ]);
    let now = chrono::Utc::now().timestamp();
    let me = |algorithm, id: &str, key: &EncodingKey, changes: Value| {
        let mut claims =
            json!({"iss": issuer.url, "aud": ["other", "vlake"], "sub": "ana", "exp": now + 600});
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        let header = Header { kid: Some(id.into()), ..Header::new(algorithm) };
        Client::new(&gateway.url, &jsonwebtoken::encode(&header, &claims, key).unwrap())
            .try_call("GET /v1/me", Value::Null)
    };
    let (stranger, first) = (issuer.rotate("one"), issuer.rotate("one"));
    let signed = |changes| me(Algorithm::ES256, "one", &first, changes);
    let groups = |roles: Value| signed(json!({"realm": {"roles": roles}})).unwrap()["groups"].clone();
    assert_eq!(groups(json!(["/a/b", "admins", "user/bob", "*"])), json!(["a.b", "user.bob"]));
    assert_eq!(groups(json!(["/ops/lake"])), json!(["admins", "ops.lake"]));
    assert_eq!(groups(json!([])), json!([]));
    for (changes, word) in [
        (json!({"exp": now - 600}), "expired"),
        (json!({"exp": null}), "exp"),
        (json!({"nbf": now + 600}), "not yet"),
        (json!({"aud": "other"}), "audience"),
        (json!({"aud": null}), "aud"),
        (json!({"iss": "https://elsewhere.invalid"}), "issuer"),
        (json!({"sub": null}), "sub"),
        (json!({"realm": {"roles": [1]}}), "list of names"),
        (json!({"_claim_names": {"realm.roles": "src1"}}), "too many"),
    ] {
        signed(changes).unwrap_err().is("unauthenticated", &[word]);
    }
    me(Algorithm::ES256, "one", &stranger, json!({})).unwrap_err().is("unauthenticated", &["signature"]);
    let public =
        EncodingKey::from_secret(issuer.published.lock().unwrap()[1].to_string().as_bytes()).unwrap();
    me(Algorithm::HS256, "one", &public, json!({})).unwrap_err().is("unauthenticated", &["algorithm"]);
    // {"alg":"none"} and {"sub":"ana"}
    Client::new(&gateway.url, "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbmEifQ.")
        .fails("SELECT 1")
        .is("unauthenticated", &["algorithm"]);

    let second = issuer.rotate("two");
    eventually("the new key is fetched", || me(Algorithm::ES256, "two", &second, json!({})).is_ok());
    signed(json!({})).unwrap_err().is("unauthenticated", &["does not publish"]);
}

#[test]
fn curl_signs_in_with_a_ticket_of_a_real_kdc() {
    let kdc = setting("VLAKE_LAB_KDC");
    let (config, keytab) =
        (format!("KRB5_CONFIG={kdc}/krb5.conf"), format!("KRB5_KTNAME={kdc}/gateway.keytab"));
    let gateway =
        sites(&["--kerberos-principal", "HTTP/localhost@VLAKE.TEST", &config, &keytab, "KRB5RCACHEDIR=."]);
    gateway.call(
        "POST /v1/users",
        json!({"name": "ana", "groups": ["analysts"], "attributes": {"site": "north"}}),
    );
    let curl = |user: &str, more: &[&str]| {
        let mut curl = Command::new("curl");
        curl.env("KRB5_CONFIG", format!("{kdc}/krb5.conf"))
            .env("KRB5_CLIENT_KTNAME", format!("{kdc}/{user}.keytab"));
        curl.env("KRB5CCNAME", format!("FILE:{}", gateway.file(user).display()));
        curl.args(["--disable", "--silent", "--include", "--noproxy", "*", "--negotiate", "--user", ":"])
            .args(more);
        output_of(curl.args([
            "--data",
            "SELECT current_user(), site FROM db.t",
            &format!("{}/v1/query", gateway.url.replace("127.0.0.1", "localhost")),
        ]))
    };
    let trace = gateway.file("trace");
    assert_has(
        &curl("ana", &["--verbose", "--stderr", trace.to_str().unwrap()]),
        &["[[\"ana\",\"north\"]]", "www-authenticate: Negotiate o"],
    );
    assert_eq!(gateway.each("/v1/queries", "signed_in_by"), json!(["kerberos"]));
    let trace = std::fs::read_to_string(trace).unwrap();
    let ticket = trace.lines().find_map(|line| line.strip_prefix("> Authorization: ")).unwrap().trim();
    let replayed = reqwest::blocking::Client::builder()
        .no_proxy()
        .build()
        .unwrap()
        .get(format!("{}/v1/me", gateway.url));
    Client::outcome(replayed.header("authorization", ticket).send().unwrap())
        .unwrap_err()
        .is("unauthenticated", &["fresh"]);

    assert_has(&curl("ana-other", &[]), &["does not exist"]);
    assert_eq!(gateway.each("/v1/users", "name"), json!(["admin", "ana", "ana@OTHER.TEST"]));
    assert_has(&curl("admin", &[]), &["401", "gateway's own"]);
    assert_has(&curl("ana-admin", &[]), &["401", "cannot sign in"]);
    assert_has(&curl("ana", &["--header", "Origin: https://elsewhere.invalid"]), &["403"]);

    let mut wrong = Gateway::program(&gateway.home);
    wrong.args([
        "serve",
        "--data-dir",
        "other",
        "--listen",
        "127.0.0.1:0",
        "--kerberos-principal",
        "HTTP/localhost@VLAKE.TEST",
    ]);
    let output = wrong
        .env("KRB5_CONFIG", format!("{kdc}/krb5.conf"))
        .env("KRB5_KTNAME", format!("{kdc}/other-service.keytab"))
        .output()
        .unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), &["KRB5_KTNAME", "HTTP/localhost"]);
}

#[cfg(feature = "full")]
#[test]
fn a_source_logs_in_to_hdfs_with_its_own_keytab() {
    let (kdc, url) = (setting("VLAKE_LAB_KDC"), setting("VLAKE_LAB_HDFS_KERBEROS"));
    let gateway = Gateway::with(&[&format!("KRB5_CONFIG={kdc}/krb5.conf"), "KRB5CCNAME=MEMORY:none"]);
    let add = |name: &str, user: &str, keytab: Option<&str>| {
        let options = json!({"kerberos_keytab": keytab.map(|name| format!("{kdc}/{name}.keytab"))});
        gateway
            .try_call("POST /v1/sources", json!({"name": name, "url": url, "user": user, "options": options}))
    };
    add("owner", "vlake@VLAKE.TEST", Some("vlake")).unwrap();
    assert_has(&add("other", "reader", Some("reader")).unwrap()["warnings"].to_string(), &["private"]);
    assert_eq!(gateway.column("SELECT sum(n) FROM owner.private"), json!([3]));
    assert_eq!(gateway.column("SELECT count(*) FROM other.warehouse.stock"), json!([36]));
    add("bad", "vlake", Some("reader")).unwrap_err().is("connection_failed", &["kerberos_keytab"]);
    add("bad", "vlake", None).unwrap_err().is("connection_failed", &["kerberos_keytab"]);
    add("bad", "vlake", Some("missing")).unwrap_err().is("invalid_request", &["missing.keytab"]);
}

#[test]
fn the_listener_serves_tls_and_takes_up_a_new_certificate() {
    let (tls, folder) = (setting("VLAKE_LAB_TLS"), tempfile::tempdir().unwrap());
    let [certificate, key] =
        ["own.pem", "own.key"].map(|name| folder.path().join(name).display().to_string());
    let install = |name: &str| {
        for (extension, path) in [("pem", &certificate), ("key", &key)] {
            std::fs::write(path, std::fs::read(format!("{tls}/{name}.{extension}")).unwrap()).unwrap();
        }
    };
    install("server");
    let gateway = Gateway::with(&["--tls-cert", &certificate, "--tls-key", &key]);
    let url = gateway.url.replace("127.0.0.1", "localhost");
    let _silent = std::net::TcpStream::connect(&gateway.url["https://".len()..]).unwrap();
    let ask = |url: &str, ca: &str| {
        gateway.cli_with(
            &[("VLAKE_URL", url), ("VLAKE_CA", &format!("{tls}/{ca}.pem"))],
            &["sql", "SELECT 6 * 7"],
            "",
        )
    };
    assert_has(&ask(&url, "ca").unwrap(), &["42"]);
    assert_has(&ask(&url, "other-ca").unwrap_err(), &["certificate", "VLAKE_CA"]);
    assert_has(&ask(&url.replace("https", "http"), "ca").unwrap_err(), &["https://"]);
    // This one does not name localhost.
    install("client");
    assert_has(&ask(&url, "ca").unwrap_err(), &["certificate"]);
}
