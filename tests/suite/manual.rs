//! The manual's pages that are run, or made from the code. `VLAKE_UPDATE_DOCS=1` writes the made ones anew.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use serde_json::{Value, json};
use vlake_tests::{Gateway, checkout, output_of, setting};

const EXAMPLE: &str = "vlake-with-arrow-files";

fn read(path: &str) -> String {
    fs::read_to_string(checkout(path)).unwrap()
}

#[track_caller]
fn is_current(path: &str, made: &str) {
    if std::env::var_os("VLAKE_UPDATE_DOCS").is_some() {
        fs::write(checkout(path), made).unwrap();
    }
    assert!(read(path) == made, "{path} is stale; run: VLAKE_UPDATE_DOCS=1 make test ARGS='-- manual'");
}

#[test]
fn the_tables_of_capabilities_and_types_are_the_connectors_own() {
    let connectors = Gateway::start().get("/v1/connectors");
    let mut kinds: Vec<(&Value, Vec<String>)> = Vec::new();
    for connector in connectors["items"].as_array().unwrap() {
        let (own, scheme) =
            (&connector["capabilities"], format!("`{}`", connector["scheme"].as_str().unwrap()));
        match kinds.iter_mut().find(|(kind, _)| kind["name"] == own["name"]) {
            Some((_, schemes)) => schemes.push(scheme),
            None => kinds.push((own, vec![scheme])),
        }
    }
    kinds.retain(|(kind, _)| kind["types"] != json!([]));
    kinds.sort_by_key(|(kind, _)| kind["name"].as_str());

    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Bool(true) => "yes".into(),
        _ => "no".into(),
    };
    let mut page = String::from(
        "# Capabilities and types\n\n\
         This page is made from `GET /v1/connectors`, and the [conformance suite](connectors.md) holds each connector to it.\n\
         To make it anew, run `VLAKE_UPDATE_DOCS=1 make test ARGS='-- manual'`.\n\n\
         ## Capabilities\n\n\
         The filters are `column = constant` on an integer. An `exact` one is left to the source. With a `superset`, the\n\
         source narrows the read and the gateway checks each row again.\n\n\
         | Source | Schemes | Filter on the key | Filter on another column | Limit | Read in parallel by |\n\
         |---|---|---|---|---|---|\n",
    );
    for (kind, schemes) in &kinds {
        let claims = ["key_filters", "other_filters", "limit", "splits"].map(|claim| text(&kind[claim]));
        page += &format!("| {} | {} | {} |\n", text(&kind["name"]), schemes.join(", "), claims.join(" | "));
    }
    page += "\n## Types\n\nA type with parameters is given by example. [Types](types.md) has the rules around them.\n";
    for (kind, _) in &kinds {
        page += &format!("\n### {}\n\n| At the source | In vlake |\n|---|---|\n", text(&kind["name"]));
        let types = kind["types"].as_array().unwrap();
        for alike in types.chunk_by(|a, b| a["type"] == b["type"]) {
            let natives: Vec<_> = alike.iter().map(|each| text(&each["native_type"])).collect();
            page += &format!("| `{}` | `{}` |\n", natives.join("`, `"), text(&alike[0]["type"]));
        }
    }
    is_current("docs/capabilities.md", &page);
}

#[test]
fn the_published_schema_of_lake_files_is_the_gateways() {
    is_current("docs/lake.schema.json", &format!("{:#}\n", Gateway::start().get("/lake.schema.json")));
}

#[test]
fn the_published_openapi_document_is_the_gateways() {
    is_current("docs/openapi.json", &format!("{:#}\n", Gateway::start().get("/openapi.json")));
}

/// Each command of a page's `console` blocks, with the output under it.
fn steps(page: &str) -> Vec<(String, String)> {
    let mut steps: Vec<(String, String)> = Vec::new();
    for line in
        page.split("```console\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines())
    {
        match (steps.last_mut(), line.strip_prefix("$ ")) {
            (Some((command, _)), _) if command.ends_with('\\') => *command += &format!("\n{line}"),
            (_, Some(command)) => steps.push((command.into(), String::new())),
            (last, None) => last.unwrap().1 += &format!("{line}\n"),
        }
    }
    steps
}

#[test]
fn the_papers_experiment_goes_as_its_page_says() {
    const MARK: &str = "--- end of step ---";
    let (gateway, steps) = (Gateway::start(), steps(&read("docs/experiment.md")));
    let script: String = steps.iter().map(|(command, _)| format!("{command}\necho '{MARK}'\n")).collect();
    let mut bash = Command::new("bash");
    bash.args(["-e", "-o", "pipefail", "-c", &script]).current_dir(checkout("")).env_clear();
    bash.envs(std::env::vars().filter(|(name, _)| name == "PATH" || name.starts_with("VLAKE_LAB_")));
    let shown = output_of(bash.env("VLAKE_URL", &gateway.url).env("VLAKE_TOKEN", &gateway.token));
    let tidy = |text: &str| text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    for ((command, expected), found) in steps.iter().zip(shown.split(MARK)) {
        assert_eq!(tidy(found), tidy(expected), "{command}");
    }
    assert!(steps.len() > 5 && shown.matches(MARK).count() == steps.len());
}

#[test]
fn the_page_on_connectors_shows_the_example_as_it_is() {
    let page = read("docs/connectors.md");
    for file in ["src/lib.rs", "src/main.rs", "tests/conformance.rs"] {
        assert!(page.contains(&read(&format!("examples/arrow-files/{file}"))), "{file} differs");
    }
}

fn serves_arrow_files(binary: PathBuf) {
    let gateway = Gateway::of(binary, tempfile::tempdir().unwrap(), &[]);
    let ids: ArrayRef = std::sync::Arc::new(Int64Array::from(vec![1, 2, 3]));
    let batch = RecordBatch::try_from_iter([("id", ids)]).unwrap();
    let mut writer = arrow::ipc::writer::FileWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    writer.write(&batch).unwrap();
    gateway.write("t.arrow", writer.into_inner().unwrap());
    gateway.source("own", &format!("arrow://{}", gateway.file("").display()), json!({}));
    gateway.sqlite_source(
        "db",
        "CREATE TABLE names (id INTEGER, name TEXT); INSERT INTO names VALUES (1, 'a'), (3, 'c')",
    );

    let user = gateway.user("few");
    gateway.policy("read", json!({"effect": "allow", "to": ["*"], "on": {"store": "default"}}));
    gateway.policy(
        "own",
        json!({"effect": "filter", "to": ["*"], "on": {"dataset": "own.t"}, "rows": "id > 1"}),
    );
    let sql = "SELECT name FROM own.t JOIN db.names USING (id) ORDER BY name";
    assert_eq!([gateway.column(sql), user.column(sql)], [json!(["a", "c"]), json!(["c"])]);
}

#[test]
fn the_example_connector_serves_in_a_gateway_of_its_own() {
    serves_arrow_files(Path::new(&setting("VLAKE_BIN")).with_file_name(EXAMPLE));
}
