//! The suites of `tests/clients`, each of which drives real clients from Python.

use std::process::Command;

use vlake_tests::{checkout, output_of};

fn passes(arguments: &[&str]) {
    let mut run = Command::new(checkout("tests/clients/run"));
    output_of(
        run.arg("--tb=short")
            .args(arguments)
            .env("VLAKE_FULL", if cfg!(feature = "full") { "1" } else { "0" }),
    );
}

#[test]
fn one_table_of_cases_agrees_through_every_protocol() {
    passes(&["test_agreement.py"]);
}

#[test]
fn real_clients_browse_query_and_cancel() {
    passes(
        &["agreement", "cli", "manual", "superset"]
            .map(|name| format!("--ignore=test_{name}.py"))
            .each_ref()
            .map(String::as_str),
    );
}

#[test]
fn the_command_line_works_on_a_terminal_and_in_scripts() {
    passes(&["test_cli.py"]);
}

#[test]
fn the_manuals_snippets_run() {
    passes(&["test_manual.py"]);
}

#[test]
#[cfg(feature = "full")]
fn superset_charts_a_view_across_sources() {
    passes(&["test_superset.py"]);
}
