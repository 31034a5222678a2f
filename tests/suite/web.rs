//! The web application: how it is served, and its journeys in a real browser.

use std::collections::BTreeSet;
use std::process::Command;

use reqwest::blocking::Response;
use serde_json::json;
use vlake_tests::{Client, Gateway, assert_has, assert_lacks, checkout, output_of, setting};

fn header(answer: &Response, name: &str) -> String {
    answer.headers().get(name).map_or("", |own| own.to_str().unwrap()).into()
}

#[test]
fn the_page_has_a_strict_policy_and_a_small_script() {
    let gateway = Gateway::start();
    let stranger = Client::new(&gateway.url, "");
    let get = |path: &str, coding| {
        stranger.request(&format!("GET {path}")).header("accept-encoding", coding).send().unwrap()
    };
    let mut policies = BTreeSet::new();
    for path in ["/", "/ui", "/ui/datasets/shop.public.orders", "/ui/%2e%2e%2fCargo.toml"] {
        let answer = get(path, "gzip");
        let policy = header(&answer, "content-security-policy");
        assert_has(&policy, &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"]);
        assert_lacks(&policy, &["unsafe", "*", "http"]);
        assert_eq!(header(&answer, "cache-control"), "no-store");
        let nonce = policy.split_once("'nonce-").unwrap().1.split('\'').next().unwrap().to_owned();
        assert_has(&answer.text().unwrap(), &[&format!("nonce=\"{nonce}\""), "<div id=\"root\">"]);
        assert!(policies.insert(policy), "a nonce was used twice");
    }

    let (page, mut bytes) = (get("/ui/", "gzip").text().unwrap(), 0);
    for script in page.split('"').filter(|part| part.starts_with("/ui/assets/") && part.ends_with(".js")) {
        let (packed, plain) = (get(script, "br, gzip"), get(script, "identity"));
        assert_eq!([&packed, &plain].map(|own| header(own, "content-encoding")), ["gzip", ""]);
        assert_has(&header(&packed, "cache-control"), &["immutable"]);
        assert!(plain.text().unwrap().contains(['(', ';']));
        bytes += packed.bytes().unwrap().len();
    }
    assert!((50_000..300_000).contains(&bytes), "{bytes}");
    stranger.refused("GET /ui/assets/gone.js", json!(null)).is("not_found", &["reload"]);
}

#[test]
fn signing_in_needs_no_token_and_names_what_is_wrong() {
    let issuer = setting("VLAKE_LAB_OIDC");
    let with = |audience| ["--oidc-issuer", &issuer, "--oidc-audience", audience, "--oidc-client-id", "web"];
    let (plain, single) = (Gateway::start(), Gateway::with(&with("vlake")));
    let [plain, single] = [&plain, &single].map(|own| Client::new(&own.url, ""));
    assert_eq!(plain.get("/v1/sign-in"), json!({"oidc": false, "kerberos": false}));
    plain.refused("GET /v1/sign-in/oidc", json!(null)).is("not_found", &["--oidc-client-id"]);

    assert_eq!(single.get("/v1/sign-in")["oidc"], true);
    let page = single.get("/v1/sign-in/oidc")["url"].to_string();
    assert_has(&page, &[&issuer, "client_id=web", "code_challenge_method=S256"]);
    let redeem = |grant| single.refused("POST /v1/sign-in/oidc", grant);
    redeem(json!({"code": "x"})).is("invalid_request", &["code_verifier"]);
    redeem(json!({"refresh_token": "made up"})).is("unauthenticated", &["sign in again"]);
}

#[test]
fn its_journeys_work_in_chromium() {
    output_of(Command::new(checkout("gateway/ui/run")).arg("test").env_remove("VLAKE_UI_DEV"));
}
