//! Reports over HTTP, in both formats.

use proptest::prelude::*;
use serde_json::{Value, json};
use vlake_tests::{Gateway, Server, assert_has, assert_lacks, seeded, shared};

use super::{allow, day, escaped, found, lake, ran, select, send, url};

#[test]
fn a_report_records_the_run_its_agent_its_times_and_its_files() {
    let gateway = lake(&[]);
    gateway.tag("road", json!({}));
    gateway.write("drives/a b.mf4", "bytes");
    let output = json!({
        "location": url(&gateway, "drives/a%20b.mf4"), "bytes": 5, "media_type": "Application/X-MDF; v=4", "owner": "ada", "description": "A drive",
        "recorded_from": "2024-01-01 08:00:00+01:00", "recorded_until": "2024-01-01", "signals": ["speed"], "tags": ["road"], "keywords": ["rain"],
    });
    let run = json!({"job": "convert", "run": "7", "agent": "fleet", "started_at": day(2), "inputs": ["s3://key:secret@inbox/raw.bin?X-Amz-Signature=s"]});
    gateway.call(
        "POST /v1/events",
        json!([
            with(&run, json!({"state": "running"})),
            with(&run, json!({"ended_at": day(3), "outputs": [output]}))
        ]),
    );

    let name = "f.drives.a b.mf4";
    let dataset = gateway.get(&format!("/v1/datasets/{}", escaped(name)));
    let members = [
        "type",
        "tags",
        "keywords",
        "bytes",
        "media_type",
        "owner",
        "description",
        "recorded_from",
        "recorded_until",
        "modified_at",
    ];
    assert_eq!(
        Value::from_iter(members.map(|member| dataset[member].clone())),
        json!([
            "raw_file",
            ["raw_file", "road"],
            ["rain"],
            5,
            "application/x-mdf",
            "ada",
            "A drive",
            "2024-01-01T07:00:00Z",
            "2024-01-01T23:59:59.999Z",
            day(3)
        ])
    );
    assert_eq!(
        gateway.text(&format!("/v1/datasets/{}/content", dataset["id"].as_str().unwrap()), "*/*"),
        "bytes"
    );
    let activity = gateway.get("/v1/activities/convert%2F7");
    assert_eq!(
        [&activity["state"], &activity["agent"], &activity["started_at"], &activity["ended_at"]],
        ["succeeded", "fleet", &day(2), &day(3)]
    );
    assert_eq!(
        (&activity["inputs"], &activity["outputs"]),
        (&json!(["external.s3://inbox.raw.bin"]), &json!([name]))
    );
    let in_prov = "SELECT ?title ?agent { ?d dct:title ?title ; prov:wasGeneratedBy ?run .
        ?run a dcpac:GenerationActivity ; prov:generated ?d ; prov:used [] ; prov:wasAssociatedWith/foaf:name ?agent }";
    assert_eq!(select(&gateway, in_prov), [format!("{name} fleet")]);
    assert_lacks(&gateway.text("/v1/catalog", "text/turtle"), &["secret@", "Signature"]);

    // A harvest finds the same dataset, and erases nothing.
    assert_eq!(gateway.harvest("f")["datasets"], 1);
    let mut harvested = gateway.get(&format!("/v1/datasets/{}", escaped(name)));
    harvested["modified_at"] = day(3).into();
    assert_eq!(harvested, dataset);
}

fn with(report: &Value, more: Value) -> Value {
    Value::Object(
        report.as_object().unwrap().clone().into_iter().chain(more.as_object().unwrap().clone()).collect(),
    )
}

/// One report of a small world, whose files and runs are named after `world`.
fn report(gateway: &Gateway, world: &str, (run, on, state, said): (u8, u32, usize, u8)) -> Value {
    let file = |number: u8| url(gateway, &format!("{world}/{number}.bin"));
    let (own, some) =
        (file(said % 3), |bit: u8, value: Value| if said >> bit & 1 == 1 { value } else { Value::Null });
    let output = json!({
        "location": own, "bytes": some(2, json!(said)), "owner": some(3, json!(format!("o{}", said % 5))),
        "signals": if said & 16 == 0 { json!([]) } else { json!([format!("s{}", said % 7)]) },
        "keywords": [format!("k{}", said % 4)], "recorded_from": some(5, json!(day(u32::from(said % 9) + 1))),
    });
    let state = ["running", "succeeded", "failed"][state];
    json!({"job": world, "run": run.to_string(), "time": day(on), "state": state, "inputs": [file(said / 64 + 2)], "outputs": [output]})
}

#[test]
fn replays_duplicates_and_order_change_nothing() {
    let (gateway, worlds) = (lake(&[]), std::cell::Cell::new(0));
    let state = |world: &str| {
        let of_files = format!(
            "SELECT ?name ?p ?value {{ ?d dcpac:schemaName '{world}' ; dcpac:entityName ?name .
               {{ ?d ?p ?value FILTER (?p IN (dcat:keyword, dct:modified, prov:wasAttributedTo, dcpac:signals)) }}
               UNION {{ ?d dct:temporal|dcat:distribution [ ?p ?value ] FILTER (?p IN (dcat:startDate, dcat:byteSize)) }}
               UNION {{ [] ?p ?d ; dcpac:runKey ?value }} }}"
        );
        let of_runs = format!(
            "SELECT ?key ?p ?value {{ [] dcpac:job '{world}' ; dcpac:runKey ?key ; ?p ?value FILTER (?p != dcpac:job && isLiteral(?value)) }}"
        );
        [select(&gateway, &of_files), select(&gateway, &of_runs)]
    };
    let events = proptest::collection::vec((0..3_u8, 1..4_u32, 0..3_usize, any::<u8>()), 2..8);
    let orders =
        events.prop_flat_map(|all| (Just(all.clone()), Just([all.clone(), all].concat()).prop_shuffle()));
    let check = |(in_order, jumbled): (Vec<_>, Vec<_>)| {
        let [first, second] = ["a", "b"].map(|side| format!("{side}{}", worlds.replace(worlds.get() + 1)));
        let batch: Value = in_order.into_iter().map(|event| report(&gateway, &first, event)).collect();
        prop_assert_eq!(&gateway.call("POST /v1/events", batch)["refused"], &json!([]));
        jumbled
            .into_iter()
            .for_each(|event| drop(gateway.call("POST /v1/events", report(&gateway, &second, event))));
        prop_assert!(state(&first).iter().all(|part| part.len() > 2));
        prop_assert_eq!(state(&first), state(&second));
        Ok(())
    };
    seeded(25).run(&orders, check).unwrap();
}

#[test]
fn a_replay_undoes_nothing_that_a_person_has_done() {
    let gateway = lake(&[]);
    gateway.tag("road", json!({}));
    let outputs = json!([{"location": url(&gateway, "a.bin"), "tags": ["road"], "keywords": ["k"], "owner": "job"}, url(&gateway, "b.bin")]);
    ran(&gateway, "j", 1, json!([]), outputs.clone());
    let curated = gateway.curate("f.a.bin", json!({"tags": [], "keywords": [], "owner": "ada"}));
    gateway.call("DELETE /v1/datasets/f.b.bin", Value::Null);
    ran(&gateway, "j", 1, json!([]), outputs.clone());
    assert_eq!(
        (found(&gateway, ""), gateway.get("/v1/datasets/f.a.bin")),
        (vec!["f.public.a.bin".into()], curated)
    );
    gateway.call(
        "POST /v1/events",
        json!({"time": chrono::Utc::now() + chrono::TimeDelta::seconds(5), "outputs": outputs}),
    );
    assert_eq!(gateway.each("/v1/datasets", "owner"), json!(["ada", null]));
    assert_eq!(gateway.get("/v1/sources/f")["datasets"], 2);
}

#[test]
fn a_bad_report_is_a_dead_letter_and_holds_up_no_other() {
    let gateway = lake(&[]);
    let good = |name: &str| json!({"time": day(1), "outputs": [url(&gateway, name)]});
    let cases = [
        (json!({"outputs": [url(&gateway, "x.bin")]}), "needs a \"time\""),
        (with(&good("x.bin"), json!({"time": "01/02/2024"})), "year first"),
        (with(&good("x.bin"), json!({"time": "2999-01-01"})), "in the future"),
        (with(&good("x.bin"), json!({"job": "j"})), "\"run\""),
        (with(&good("x.bin"), json!({"ouputs": []})), "unknown field"),
        (
            with(
                &good(""),
                json!({"outputs": [url(&gateway, "x.bin"), {"location": url(&gateway, "y.bin"), "bytes": -1}]}),
            ),
            "outputs[1]",
        ),
        (
            with(
                &good(""),
                json!({"outputs": [url(&gateway, "x.bin"), {"location": url(&gateway, "y.bin"), "tags": ["later"]}]}),
            ),
            "no tag \"later\"",
        ),
        (
            with(
                &good(""),
                json!({"outputs": ["f.nothing", "s3://key:hunter2@b/x?X-Amz-Signature=hunter2"]}),
            ),
            "no dataset",
        ),
        (json!(7), "JSON object"),
    ];
    let batch: Vec<_> = [good("a.bin")]
        .into_iter()
        .chain(cases.iter().map(|(bad, _)| bad.clone()))
        .chain([good("b.bin")])
        .collect();
    let lines: String = batch.iter().map(|report| format!("{report}\r\n")).collect();
    let answer = send(&gateway, "/v1/events", "application/x-ndjson", lines).unwrap();
    assert_eq!(
        (&answer["accepted"], found(&gateway, "")),
        (&json!(2), vec!["f.public.a.bin".into(), "f.public.b.bin".into()])
    );
    for ((bad, words), refusal) in cases.iter().zip(answer["refused"].as_array().unwrap()) {
        assert_has(refusal["detail"].as_str().unwrap(), &[words]);
        gateway.refused("POST /v1/events", bad.clone()).is("invalid_request", &[words]);
    }
    let letters = gateway.get("/v1/events/dead")["items"].as_array().unwrap().clone();
    assert_eq!(letters.len(), cases.len());
    assert_lacks(&json!(letters).to_string(), &["hunter2"]);
    let letter = letters.iter().find(|letter| letter["reason"].as_str().unwrap().contains("later")).unwrap();
    let retry = format!("POST /v1/events/dead/{}/retry", letter["id"].as_str().unwrap());
    gateway.refused(&retry, Value::Null).is("invalid_request", &["later"]);
    gateway.tag("later", json!({}));
    gateway.call(&retry, Value::Null);
    assert_eq!(
        (found(&gateway, "tag=later").len(), gateway.each("/v1/events/dead", "id").as_array().unwrap().len()),
        (1, cases.len() - 1)
    );
    gateway.user("u").refused("GET /v1/events/dead", Value::Null).is("forbidden", &[]);
}

#[test]
fn a_reporter_can_open_nothing_and_learns_of_nothing_hidden() {
    let gateway = Gateway::start();
    gateway.write("staff/part-0.csv", "name,pay\nada,9\n");
    gateway.file_source(json!({}));
    gateway.sqlite_source("db", "CREATE TABLE hidden (n INT)");
    gateway.write("staff/part-1.csv", "name,pay\nbob,8\n");
    gateway.write("staff/dump.bin", "bob,8");
    gateway.tag("open", json!({}));
    let (job, other) = (gateway.user("job"), gateway.user("other"));
    let outputs = |outputs: Value| json!({"job": "j", "run": "1", "time": day(1), "outputs": outputs});
    job.refused("POST /v1/events", outputs(json!([url(&gateway, "a.bin")]))).is("forbidden", &["modify"]);
    allow(&gateway, "job", &["read", "modify", "delete"], json!({"source": "f"}));
    allow(&gateway, "other", &["modify"], json!({"source": "f"}));
    allow(&gateway, "other", &["read"], json!({"tag": "open"}));
    allow(&gateway, "other", &["read"], json!({"content_type": "image/*"}));
    gateway.policy(
        "no-pay",
        json!({"effect": "deny", "to": ["job"], "on": {"dataset": "f.staff"}, "columns": ["pay"]}),
    );

    // A part of a table is the table, and a stray file in its folder has its restrictions.
    job.call(
        "POST /v1/events",
        outputs(json!([{"location": url(&gateway, "staff/part-1.csv"), "signals": ["pay"]}])),
    );
    assert_eq!(found(&gateway, "source=f"), ["f.public.staff"]);
    assert_lacks(&job.get("/v1/datasets/f.staff").to_string(), &["pay"]);
    assert_eq!(found(&job, "q=pay"), [""; 0]);
    ran(&gateway, "dump", 1, json!([]), json!([url(&gateway, "staff/dump.bin")]));
    job.refused("GET /v1/datasets/f.staff.dump.bin/content", Value::Null).is("not_found", &[]);

    for (output, words) in [
        (json!({"location": url(&gateway, "a.bin"), "tags": ["open"]}), "only a steward"),
        (json!({"location": url(&gateway, "a.bin"), "media_type": "image/png"}), "only a steward"),
        (json!({"location": url(&gateway, "copy.csv"), "moved_from": "f.staff"}), "move the policies"),
    ] {
        let report = with(&outputs(json!([output])), json!({"time": chrono::Utc::now()}));
        job.refused("POST /v1/events", report).is("forbidden", &[words]);
    }
    other
        .refused("POST /v1/events", outputs(json!([url(&gateway, "b.bin")])))
        .is("forbidden", &["another user"]);
    let [hidden, absent] = ["db.hidden", "db.absent"].map(|name| {
        job.refused("POST /v1/events", with(&outputs(json!([])), json!({"inputs": [name]})))
            .detail
            .replace(name, "")
    });
    assert_eq!(hidden, absent);
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn openlineages_own_examples_are_taken() {
    let gateway = Gateway::start();
    let read =
        |path: std::path::PathBuf| serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap();
    for event in shared("openlineage/events").read_dir().unwrap() {
        gateway.call("POST /api/v1/lineage", read(event.unwrap().path()));
    }
    let full = gateway.get("/v1/activities/ea041791-68bc-4ae1-bd89-4c8106a157e4");
    let table = "external.my-datasource-namespace.instance.schema.table";
    assert_eq!(
        [&full["job"], &full["state"], &full["ended_at"], &full["outputs"][0]],
        ["my-scheduler-namespace/myjob.mytask", "succeeded", "2020-12-28T19:51:01.641Z", table]
    );
    let dataset = gateway.get(&format!("/v1/datasets/{table}"));
    assert_eq!(
        (&dataset["rows"], &dataset["bytes"], &dataset["signals"][0]["name"]),
        (&json!(2000), &json!(2_097_152), &json!("column1"))
    );

    // Each facet's example, wherever a producer might put it.
    let folders = shared("openlineage/facet-examples")
        .read_dir()
        .unwrap()
        .flat_map(|folder| folder.unwrap().path().read_dir().into_iter().flatten());
    let events = folders.enumerate().map(|(at, example)| {
        let facets = read(example.unwrap().path());
        let dataset = json!({"namespace": "examples", "name": at.to_string(), "facets": facets, "outputFacets": facets});
        let (run, job) = (json!({"runId": uuid::Uuid::new_v4(), "facets": facets}), json!({"namespace": "n", "name": "j", "facets": facets}));
        json!({"eventType": "COMPLETE", "eventTime": day(1), "run": run, "job": job, "inputs": [], "outputs": [dataset], "producer": "urn:test"})
    });
    let answer = gateway.call("POST /api/v1/lineage", events.collect());
    assert!(answer["refused"] == json!([]) && answer["accepted"].as_u64() > Some(40), "{answer}");
    assert_eq!(
        gateway.each("/v1/datasets?q=test_tag2", "keywords")[0],
        json!(["test_tag2=test_value2", "test_tag=test_value"])
    );
}

#[test]
fn openlineage_names_the_sources_own_tables_and_files() {
    let gateway = lake(&[]);
    let databases =
        [Server::Postgres, Server::MySql].map(|server| server.database("CREATE TABLE orders (n int)"));
    gateway.source("pg", &databases[0].url, json!({}));
    gateway.source("my", &databases[1].url, json!({}));
    let named = |at: usize, scheme: &str, name: String| {
        let own: url::Url = databases[at].url.parse().unwrap();
        json!({"namespace": format!("{scheme}://{}:{}", own.host_str().unwrap(), own.port().unwrap()), "name": name})
    };
    let inputs = [
        named(0, "postgresql", format!("{}.public.orders", databases[0].name)),
        named(0, "postgres", "elsewhere.public.orders".into()),
        named(1, "mysql", format!("{}.orders", databases[1].name)),
    ];
    let (id, job) = (uuid::Uuid::new_v4(), json!({"namespace": "etl", "name": "sum"}));
    let error = json!({"errorMessage": {"message": "out of disk"}});
    let outputs = json!([{"namespace": "file", "name": gateway.file("sum.bin")}]);
    gateway.call("POST /api/v1/lineage", json!({"eventType": "FAIL", "eventTime": day(2), "run": {"runId": id, "facets": error}, "job": job, "outputs": outputs}));
    gateway.call("POST /api/v1/lineage", json!({"eventType": "START", "eventTime": day(1), "run": {"runId": id}, "job": job, "inputs": inputs}));
    let run = gateway.get(&format!("/v1/activities/{id}"));
    assert_eq!(
        [&run["state"], &run["error"], &run["started_at"], &run["outputs"][0]],
        ["failed", "out of disk", &day(1), "f.public.sum.bin"]
    );
    assert_eq!(
        [&run["inputs"][1], &run["inputs"][2]],
        [&format!("my.{}.orders", databases[1].name), "pg.public.orders"]
    );
    assert_has(run["inputs"][0].as_str().unwrap(), &["external.", "elsewhere.public.orders"]);
}

#[test]
fn an_external_dataset_is_its_first_reporters_until_a_policy_says_otherwise() {
    let gateway = lake(&[]);
    let [first, second] = ["first", "second"].map(|name| {
        allow(&gateway, name, &["read", "modify", "delete"], json!({"source": "f"}));
        gateway.user(name)
    });
    let said = |output: Value| json!({"time": day(2), "outputs": [output]});
    ran(&first, "j", 1, json!([]), json!([{"location": "s3://far/a", "description": "Payroll"}]));
    ran(&second, "k", 1, json!(["s3://far/a"]), json!([]));
    for output in [
        json!({"location": "s3://far/a", "description": "Defaced"}),
        json!({"location": "s3://far/a", "removed": true}),
        json!({"location": url(&gateway, "mine.bin"), "moved_from": "s3://far/a"}),
    ] {
        second.refused("POST /v1/events", said(output)).is("forbidden", &[]);
    }
    first.call("POST /v1/events", said(json!({"location": "s3://far/a", "bytes": 1})));
    gateway
        .policy("no", json!({"effect": "deny", "to": ["first"], "on": {"dataset": "external.s3://far.a"}}));
    first
        .refused("POST /v1/events", said(json!({"location": "s3://far/a", "bytes": 2})))
        .is("forbidden", &[]);
    assert_eq!(gateway.each("/v1/datasets", "description"), json!(["Payroll"]));
}

#[test]
fn moves_and_removals_may_come_late() {
    let gateway = lake(&[]);
    gateway.tag("secret", json!({}));
    let file = |name: &str| url(&gateway, name);
    let say =
        |on, output: Value| gateway.call("POST /v1/events", json!({"time": day(on), "outputs": [output]}));
    // What is said of a file follows it through two moves.
    say(2, json!({"location": file("b.bin"), "moved_from": file("a.bin")}));
    say(3, json!({"location": file("c.bin"), "moved_from": file("b.bin")}));
    say(1, json!({"location": file("a.bin"), "tags": ["secret"]}));
    // The second of two moves is told first.
    say(1, json!({"location": file("d.bin"), "tags": ["secret"]}));
    say(3, json!({"location": file("f.bin"), "moved_from": file("e.bin")}));
    say(2, json!({"location": file("e.bin"), "moved_from": file("d.bin")}));
    // A log is rotated, and begun again before that is told.
    say(1, json!({"location": file("log.bin"), "tags": ["secret"]}));
    say(3, json!({"location": file("log.bin")}));
    say(2, json!({"location": file("old.bin"), "moved_from": file("log.bin")}));
    for (on, removed) in [(1, false), (2, true), (4, true), (3, false)] {
        say(on, json!({"location": file("gone.bin"), "removed": removed}));
    }
    let all = ["f.public.c.bin", "f.public.f.bin", "f.public.log.bin", "f.public.old.bin"];
    assert_eq!([found(&gateway, ""), found(&gateway, "tag=secret")], [all, all]);
}

#[test]
fn a_location_keeps_no_login_and_a_container_is_none() {
    let gateway = lake(&[]);
    let report = |location: &str| json!({"time": day(1), "outputs": [location]});
    let azure = ["raw", "curated"].map(|own| format!("abfss://{own}@acct.invalid/orders"));
    let jdbc = [
        "jdbc:sqlserver://h.invalid:1433;user=sa;password=hunter2",
        "jdbc:hive2://h.invalid/db;password=hunter2",
    ];
    for location in azure.iter().map(String::as_str).chain(jdbc) {
        gateway.call("POST /v1/events", report(location));
    }
    assert_eq!(found(&gateway, "").len(), 4);
    for location in [
        "s3a://KEY:ab/hunter2@bucket/f",
        "jdbc:oracle:thin:scott/hunter2@h.invalid",
        "jdbc:oracle:thin:scott/hunter2@//h.invalid/db",
    ] {
        let problem = gateway.refused("POST /v1/events", report(location));
        assert_lacks(&problem.is("invalid_request", &["password"]).detail, &["hunter2"]);
    }
    gateway.refused("POST /v1/events", json!({"outputs": [jdbc[0], azure[0]]}));
    let letters = gateway.get("/v1/events/dead").to_string();
    assert_has(&letters, &[&azure[0]]);
    assert_lacks(&(letters + &gateway.text("/v1/catalog", "text/turtle")), &["hunter2"]);
}

#[test]
fn a_steward_of_the_new_source_alone_cannot_say_that_nothing_was_moved() {
    let gateway = lake(&[]);
    gateway.write("a.csv", "n\n1\n");
    gateway.harvest("f");
    gateway.policy("shut", json!({"effect": "deny", "to": ["u"], "on": {"dataset": "f.a"}}));
    let moved = json!({"location": "s3://elsewhere/a.csv", "moved_from": url(&gateway, "a.csv")});
    gateway.call("POST /v1/events", json!({"time": day(1), "outputs": [moved]}));
    let steward = gateway.user("steward");
    allow(&gateway, "steward", &["govern", "modify"], json!({"source": "external"}));
    let id = gateway.each("/v1/datasets?source=external", "id")[0].take();
    let route = format!("PATCH /v1/datasets/{}", id.as_str().unwrap());
    steward.refused(&route, json!({"renamed_from": null})).is("forbidden", &["may have been"]);
    allow(&gateway, "steward", &["govern"], json!({"source": "f"}));
    steward.call(&route, json!({"renamed_from": null}));
}

#[test]
fn two_jobs_may_share_the_name_of_a_run() {
    let (gateway, batch) = (lake(&[]), uuid::Uuid::new_v4());
    for job in ["one", "two"] {
        gateway.call(
            "POST /v1/events",
            json!({"job": job, "run": batch, "time": day(1), "outputs": [url(&gateway, job)]}),
        );
    }
    assert_eq!(gateway.get(&format!("/v1/activities/one%2F{batch}"))["outputs"], json!(["f.public.one"]));
    gateway.refused(&format!("GET /v1/activities/{batch}"), Value::Null).is("invalid_request", &["JOB/RUN"]);
}
