//! One change to all that a search finds.

use serde_json::json;
use vlake_tests::assert_has;

use super::{allow, found, lake, ran, url};

#[test]
fn a_batch_grants_revokes_and_deletes_all_or_none() {
    let gateway = lake(&[]);
    ran(
        &gateway,
        "j",
        1,
        json!([]),
        ["rain 1.bin", "rain 2.bin", "ruin.bin"].map(|name| url(&gateway, name)).into(),
    );
    let (user, editor) = (gateway.user("u"), gateway.user("editor"));
    allow(&gateway, "editor", &["modify", "delete"], json!({"source": "f"}));
    let batch = |client: &vlake_tests::Client, mut body: serde_json::Value| {
        body["search"] = json!({"q": "rain"});
        client.try_call("POST /v1/datasets/batch", body)
    };
    batch(&editor, json!({"owner": "ada", "grant": {"to": ["u"]}}))
        .unwrap_err()
        .is("forbidden", &["who may use"]);
    gateway
        .refused("POST /v1/datasets/batch", json!({"search": {"q": "rain", "limit": 1}, "delete": true}))
        .is("invalid_request", &["no limit"]);
    batch(&gateway, json!({"owner": "ada", "expect": 3})).unwrap_err().is("conflict", &["2 datasets"]);
    assert_eq!(
        batch(&gateway, json!({"owner": "ada", "dry_run": true})).unwrap(),
        json!({"datasets": 2, "sample": ["f.public.rain 1.bin", "f.public.rain 2.bin"]})
    );
    gateway
        .refused("POST /v1/datasets/batch", json!({"search": {"owner": "", "q": " "}, "delete": true}))
        .is("invalid_request", &["no condition"]);
    let both = gateway
        .cli(&["dataset", "batch", "--where", "q=rain", "--where", "q=2", "--delete", "--dry-run"], "");
    assert_eq!(both.unwrap(), "f.public.rain 2.bin\nwould remove 1 dataset\n");
    assert_eq!(found(&gateway, "owner=ada"), [""; 0]);
    // A typo must not choose what is changed.
    assert_eq!(
        gateway.call("POST /v1/datasets/batch", json!({"search": {"q": "rian"}, "delete": true}))["datasets"],
        0
    );

    batch(&gateway, json!({"owner": "ada", "add": {"keywords": ["wet"]}, "grant": {"to": ["u"], "actions": ["read", "modify"]}, "expect": 2})).unwrap();
    assert_eq!(found(&user, "q=wet&owner=ada"), ["f.public.rain 1.bin", "f.public.rain 2.bin"]);
    batch(&gateway, json!({"revoke": {"to": ["u"], "actions": ["modify"]}})).unwrap();
    batch(&user, json!({"owner": "u"})).unwrap_err().is("forbidden", &[]);
    let revoked = batch(&gateway, json!({"revoke": {"to": ["u", "editor"]}})).unwrap();
    assert_eq!(
        (&revoked["warnings"], found(&user, "").len()),
        (&json!(["other policies still allow \"editor\" this on 2 of the datasets"]), 0)
    );
    assert_eq!(gateway.each("/v1/policies", "name").as_array().unwrap().len(), 1);

    gateway.policy(
        "keep",
        json!({"effect": "deny", "to": ["editor"], "actions": ["delete"], "on": {"dataset": "f.rain 2.bin"}}),
    );
    batch(&editor, json!({"delete": true})).unwrap_err().is("forbidden", &["rain 2"]);
    assert_eq!(found(&gateway, "").len(), 3);
    assert_has(
        &gateway.cli(&["dataset", "batch", "--where", "owner=ada", "--delete"], "").unwrap(),
        &["removed 2 datasets"],
    );
    assert_eq!(
        (found(&gateway, ""), &gateway.get("/v1/sources/f")["datasets"]),
        (vec!["f.public.ruin.bin".into()], &json!(1))
    );
}
