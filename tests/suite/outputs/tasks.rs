use chrono::{DateTime, Datelike, Timelike, Weekday};
use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, assert_has, eventually};

use super::{ENDLESS, allow, ended, path_of, succeeded, with_folder};

fn template(gateway: &Gateway, name: &str, sql: &str, parameters: Value) {
    gateway.call(&format!("PUT /v1/templates/{name}"), json!({"sql": sql, "parameters": parameters}));
}

fn runs(user: &Client, task: &str, state: &str) -> usize {
    user.each(&format!("/v1/task-runs?task={task}&state={state}"), "id").as_array().unwrap().len()
}

#[test]
fn a_task_runs_a_template_with_its_owners_rights() {
    let gateway = with_folder();
    let (ana, bo) = (gateway.user("ana"), gateway.user("bo"));
    allow(&gateway, "hr", "*", &["read"], "hr");
    allow(&gateway, "out", "ana", &["read", "modify"], "out");
    template(
        &gateway,
        "at_site",
        "SELECT name FROM hr.staff WHERE site = $site ORDER BY id",
        json!([{"name": "site", "type": "text"}]),
    );
    let task = json!({"template": "at_site", "into": "out.people", "params": {"site": "north"}});
    ana.refused("PUT /v1/tasks/people", json!({"template": "at_site", "into": "out.people"}))
        .is("invalid_request", &["\"site\""]);
    bo.refused("PUT /v1/tasks/people", task.clone()).is("invalid_request", &["no source"]);
    assert_eq!(ana.call("PUT /v1/tasks/people", task.clone())["owner"], "ana");
    bo.refused("POST /v1/tasks/people/run", json!({})).is("not_found", &[]);
    bo.refused("PUT /v1/tasks/people", task).is("conflict", &[]);
    gateway.refused("DELETE /v1/templates/at_site", Value::Null).is("conflict", &["task"]);

    succeeded(&ana, &ana.call("POST /v1/tasks/people/run", json!({})));
    assert_eq!(ana.column("SELECT name FROM out.people"), json!(["Ana", "=Cy"]));
    assert_has(
        &gateway.cli(&["task", "run", "people", "--param", "site=south' OR true --"], "").unwrap(),
        &["wrote 0 rows"],
    );
    assert_eq!(ana.get("/v1/tasks/people")["last_run"]["user"], "ana");
    assert_eq!(ana.each("/v1/activities?job=task:people", "state"), json!(["succeeded", "succeeded"]));
    gateway.call("DELETE /v1/policies/out", Value::Null);
    gateway.refused("POST /v1/tasks/people/run", json!({})).is("forbidden", &[]);
    gateway.refused("DELETE /v1/sources/out", Value::Null).is("conflict", &["people"]);
}

#[test]
fn a_schedule_outlives_a_restart_and_ends_with_its_owner() {
    let mut gateway = with_folder();
    let ana = gateway.user("ana");
    allow(&gateway, "out", "ana", &["modify"], "out");
    template(&gateway, "one", "SELECT 1 AS n", json!([]));
    template(&gateway, "endless", ENDLESS, json!([]));
    let put = |more: Value| {
        let mut task = json!({"template": "one", "into": "out.t"});
        task.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        ana.try_call("PUT /v1/tasks/t", task)
    };
    for wrong in [
        json!({"every": "0s"}),
        json!({"cron": "* * *"}),
        json!({"cron": "0 0 30 2 *"}),
        json!({"cron": "0 0 * * *", "time_zone": "Mars"}),
    ] {
        put(wrong).unwrap_err().is("invalid_request", &[]);
    }
    let next = put(json!({"cron": "30 2 * * 1", "time_zone": "Asia/Kolkata"})).unwrap()["next_run_at"].take();
    let next = DateTime::parse_from_rfc3339(next.as_str().unwrap()).unwrap().to_utc();
    assert_eq!((next.weekday(), next.hour(), next.minute()), (Weekday::Sun, 21, 0));

    put(json!({"every": "1s"})).unwrap();
    eventually("it has run twice", || runs(&ana, "t", "succeeded") >= 2);
    gateway.restart();
    let before = runs(&gateway, "t", "succeeded");
    eventually("it goes on", || runs(&gateway, "t", "succeeded") > before);
    gateway.call("DELETE /v1/policies/out", Value::Null);
    eventually("a refusal shows as a run", || runs(&gateway, "t", "failed") > 0);

    allow(&gateway, "out", "ana", &["modify"], "out");
    gateway.call("PUT /v1/tasks/t", json!({"template": "endless", "into": "out.t", "every": "1s"}));
    eventually("it is writing", || gateway.get("/v1/tasks/t")["last_run"]["rows"].as_u64() > Some(1));
    let run = gateway.get("/v1/tasks/t")["last_run"].take();
    gateway.refused("POST /v1/tasks/t/run", json!({})).is("conflict", &["running already"]);
    gateway.call("PATCH /v1/users/ana", json!({"disabled": true}));
    assert_eq!(ended(&gateway, &run)["state"], "cancelled");
    // Another task's runs show that the schedule has been looked at since.
    gateway.call("PUT /v1/tasks/clock", json!({"template": "one", "into": "out.clock", "every": "1s"}));
    eventually("time has passed", || runs(&gateway, "clock", "succeeded") >= 2);
    assert_eq!(path_of(&gateway.get("/v1/tasks/t")["last_run"]), path_of(&run));
}

#[test]
fn a_change_of_an_input_runs_what_depends_on_it_and_nothing_else() {
    let gateway = with_folder();
    gateway.write("in/sales.csv", "total\n1\n");
    gateway.source("raw", &format!("file://{}", gateway.file("in").display()), json!({}));
    for (name, sql, on_change) in [
        ("sum", "SELECT sum(total) AS n FROM raw.sales", true),
        ("twice", "SELECT 2 * n AS n FROM out.sum", true),
        ("asked", "SELECT count(*) AS n FROM raw.sales", false),
        ("other", "SELECT count(*) AS n FROM hr.staff", true),
    ] {
        template(&gateway, name, sql, json!([]));
        gateway.call(
            &format!("PUT /v1/tasks/{name}"),
            json!({"template": name, "into": format!("out.{name}"), "on_change": on_change}),
        );
        gateway.cli(&["task", "run", name], "").unwrap();
    }
    assert_eq!(gateway.call("POST /v1/task-runs", Value::Null)["items"], json!([]));
    gateway.write("in/sales.csv", "total\n1\n20\n");
    gateway.harvest("raw");
    eventually("the change has come through", || {
        gateway.try_rows("SELECT n FROM out.twice") == Ok(json!([[42]]))
    });
    eventually("it has ended", || gateway.each("/v1/stale", "name") == json!(["out.public.asked"]));
    let started = gateway.call("POST /v1/task-runs", Value::Null)["items"].take();
    assert_eq!(started.as_array().unwrap().len(), 1);
    succeeded(&gateway, &started[0]);
    assert_eq!(gateway.column("SELECT n FROM out.asked"), json!([2]));
    assert_eq!(["sum", "other"].map(|task| runs(&gateway, task, "succeeded")), [2, 1]);
    assert_eq!(gateway.get("/v1/tasks/sum")["last_run"]["trigger"], "change");
}
