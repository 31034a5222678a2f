//! Jobs for an outside scheduler.

use serde_json::{Value, json};
use vlake_tests::{Gateway, Scripted, assert_has, eventually};

use super::{allow, ended, path_of};

fn scheduler(gateway: &Gateway, url: &str, options: Value) {
    gateway
        .call("POST /v1/sources", json!({"name": "jobs", "url": url, "role": "output", "options": options}));
}

/// No Oozie is run: the answers are those of its documentation, and the requests are held to that.
#[test]
fn oozie_is_sent_what_its_documentation_describes() {
    let oozie = Scripted::new(|request| match request.split(' ').next().unwrap() {
        "POST" => ("201 Created".into(), r#"{"id": "0000002-130507145349661-oozie-joe-W"}"#.into()),
        _ => ("200 OK".into(), r#"{"status": "RUNNING"}"#.into()),
    });
    let mut gateway = Gateway::start();
    let options = json!({"template": "oozie", "fixed_params": r#"{"application": "hdfs://nn/app"}"#});
    scheduler(&gateway, &format!("{}/oozie", oozie.url.replace("http://", "jobs+http://joe@")), options);
    let ana = gateway.user("ana");
    let put = |params: Value| ana.try_call("PUT /v1/tasks/t", json!({"scheduler": "jobs", "params": params}));
    allow(&gateway, "jobs", "ana", &["read"], "jobs");
    put(json!({})).unwrap_err().is("forbidden", &[]);
    allow(&gateway, "jobs", "ana", &["modify"], "jobs");
    for wrong in [
        json!({"application": "other"}),
        json!({"user.name": "hdfs"}),
        json!({"user": "hdfs"}),
        json!({"day": "${secret}"}),
    ] {
        put(wrong).unwrap_err().is("invalid_request", &[]);
    }
    put(json!({"day": "</value>&"})).unwrap();
    oozie.take_requests();
    let run = ana.call("POST /v1/tasks/t/run", json!({}));
    eventually("it runs", || gateway.get(&path_of(&run))["phase"] == "RUNNING");
    gateway.restart();
    eventually("it is followed again", || gateway.get(&path_of(&run))["phase"] == "RUNNING");
    gateway.cli(&["task", "cancel", run["id"].as_str().unwrap()], "").unwrap();
    assert_eq!(ended(&gateway, &run)["state"], "cancelled");
    assert_eq!(gateway.each("/v1/activities?job=task:t", "state"), json!(["aborted"]));

    let requests = oozie.take_requests();
    assert_has(
        &requests[0],
        &[
            "POST /oozie/v2/jobs?action=start&user.name=joe ",
            "content-type: application/xml;charset=UTF-8",
            "<property><name>user.name</name><value>joe</value></property>",
            "<name>oozie.wf.application.path</name><value>hdfs://nn/app</value>",
            "<name>day</name><value>&lt;/value&gt;&amp;</value>",
        ],
    );
    let job = "/oozie/v2/job/0000002-130507145349661-oozie-joe-W";
    assert_has(&requests[1], &[&format!("GET {job}?show=status&user.name=joe ")]);
    assert_has(requests.last().unwrap(), &[&format!("PUT {job}?action=kill&user.name=joe ")]);
    assert_eq!(requests.iter().filter(|own| own.starts_with("POST")).count(), 1);
}

#[cfg(feature = "full")]
#[test]
fn airflow_runs_fails_and_cancels_jobs() {
    let (gateway, url) = (Gateway::start(), vlake_tests::setting("VLAKE_LAB_AIRFLOW"));
    let wrong = json!({"name": "jobs", "url": url, "password": "wrong", "options": {"template": "airflow"}});
    gateway.refused("POST /v1/sources", wrong).is("connection_failed", &["credentials"]);
    scheduler(&gateway, &url, json!({"template": "airflow"}));
    let (note, text) = (vlake_tests::unique_name(), "a \"note\" é ${password}");
    gateway.call(
        "PUT /v1/tasks/t",
        json!({"scheduler": "jobs", "params": {"dag": "write_note", "name": note, "text": text}}),
    );
    let run = |dag: &str| gateway.call("POST /v1/tasks/t/run", json!({"params": {"dag": dag}}));
    super::succeeded(&gateway, &run("write_note"));
    let notes = std::path::PathBuf::from(vlake_tests::setting("VLAKE_LAB_AIRFLOW_NOTES"));
    assert_eq!(std::fs::read_to_string(notes.join(note)).unwrap(), text);
    assert_has(&ended(&gateway, &run("always_fails"))["error"].to_string(), &["ended as failed"]);
    assert_has(&ended(&gateway, &run("no_such_dag"))["error"].to_string(), &["no such job"]);
    gateway
        .refused("POST /v1/tasks/t/run", json!({"params": {"dag": "../pools"}}))
        .is("invalid_request", &["slash"]);

    let waits = run("waits");
    eventually("it runs", || gateway.get(&path_of(&waits))["phase"] == "running");
    gateway.call(&format!("DELETE {}", path_of(&waits)), Value::Null);
    let cancelled = ended(&gateway, &waits);
    assert_eq!(cancelled["state"], "cancelled");
    let mut own: url::Url = url.trim_start_matches("jobs+").parse().unwrap();
    let login = json!({"username": own.username(), "password": own.password()});
    own.set_password(None).and(own.set_username("")).unwrap();
    let http = reqwest::blocking::Client::new();
    let token: Value = http.post(format!("{own}auth/token")).json(&login).send().unwrap().json().unwrap();
    let request =
        http.get(format!("{own}api/v2/dags/waits/dagRuns/{}", cancelled["job_id"].as_str().unwrap()));
    assert_eq!(
        request.bearer_auth(token["access_token"].as_str().unwrap()).send().unwrap().json::<Value>().unwrap()
            ["state"],
        "failed"
    );
}
