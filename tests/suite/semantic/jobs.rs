//! `vlake run`, which wraps any command.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use vlake_tests::{Gateway, assert_has, assert_lacks, eventually};

use super::{found, lake};

fn wrapped(gateway: &Gateway, flags: &[&str], script: &str) -> Command {
    let mut command = Gateway::program(&gateway.home);
    command
        .env("VLAKE_URL", &gateway.url)
        .env("PATH", "/usr/bin:/bin")
        .arg("run")
        .args(flags)
        .args(["--", "sh", "-c", script]);
    command
}

fn last_run(gateway: &Gateway, job: &str) -> Value {
    gateway.get(&format!(
        "/v1/activities/{}",
        gateway.each(&format!("/v1/activities?job={job}"), "id")[0].as_str().unwrap()
    ))
}

#[test]
fn it_reports_what_the_job_wrote_and_ends_as_the_job_does() {
    let gateway = lake(&[]);
    gateway.sqlite_source("db", "CREATE TABLE t (n INT)");
    gateway.write("out/old.bin", "old");
    let flags = ["--input", "db.t", "--output", "files/out", "--signals", "a,b"];
    let done = wrapped(
        &gateway,
        &flags,
        "echo hunter2; printf 123 >'files/out/new 1%.bin'; touch files/out/_SUCCESS",
    )
    .output()
    .unwrap();
    assert_eq!(
        (done.status.code(), &done.stdout[..], &done.stderr[..]),
        (Some(0), &b"hunter2\n"[..], &b""[..])
    );
    let run = last_run(&gateway, "sh");
    assert_eq!(
        (&run["state"], &run["inputs"], &run["outputs"]),
        (&json!("succeeded"), &json!(["db.main.t"]), &json!(["f.out.new 1%.bin"]))
    );
    assert_eq!(gateway.each("/v1/datasets?signal=b", "bytes"), json!([3]));
    assert_lacks(&gateway.text("/v1/catalog", "text/turtle"), &["hunter2"]);

    let failed = wrapped(
        &gateway,
        &["--job", "bad", "--output", "files/out", "--output", "s3://b/never"],
        "echo >files/out/half.bin; exit 3",
    )
    .status()
    .unwrap();
    let run = last_run(&gateway, "bad");
    assert_eq!(
        (failed.code(), &run["state"], &run["error"]),
        (Some(3), &json!("failed"), &json!("it exited with status 3"))
    );
    assert_eq!(run["outputs"], json!(["f.out.half.bin"]));
    gateway.cli(&["run", "--job", "absent", "--", "/no/such/program"], "").unwrap_err();
    assert_has(last_run(&gateway, "absent")["error"].as_str().unwrap(), &["could not be started"]);

    let mut slow = wrapped(&gateway, &["--job", "slow"], "touch started; exec sleep 600")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the job runs", || gateway.home.path().join("started").exists());
    assert_eq!(last_run(&gateway, "slow")["state"], "running");
    Command::new("sh").args(["-c", &format!("kill {}", slow.id())]).status().unwrap();
    assert_eq!(
        (slow.wait().unwrap().code(), &last_run(&gateway, "slow")["state"]),
        (Some(143), &json!("aborted"))
    );
}

#[test]
fn the_job_runs_while_the_gateway_is_down_and_its_report_is_kept() {
    let mut gateway = lake(&[]);
    gateway.kill();
    let mut job = wrapped(&gateway, &["--output", "files/a.bin"], "echo >files/a.bin");
    let done = job.env("TMPDIR", gateway.home.path()).env("VLAKE_TOKEN", &gateway.token).output().unwrap();
    let complaint = String::from_utf8(done.stderr).unwrap();
    assert_eq!(done.status.code(), Some(75));
    gateway.restart();
    let saved = complaint.split("`vlake event send ").nth(1).unwrap().split('`').next().unwrap();
    assert_eq!(gateway.cli(&["event", "send", saved], "").unwrap(), "sent 1 report\n");
    assert_eq!(found(&gateway, ""), ["f.public.a.bin"]);
}
