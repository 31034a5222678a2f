//! Running it for real: backups and keys, limits, what it tells of itself, and workers.

mod backup;
mod doctor;
mod limits;
mod monitoring;
mod workers;

use std::process::Command;

use vlake_tests::{checkout, output_of};

/// The suites of `tests/faults`.
fn passes(suite: &str) {
    let is_full = if cfg!(feature = "full") { "1" } else { "0" };
    output_of(
        Command::new(checkout("tests/faults/run")).args(["--tb=short", suite]).env("VLAKE_FULL", is_full),
    );
}

#[test]
fn kills_at_random_moments_lose_nothing_that_was_acknowledged() {
    passes("test_kills.py");
}

#[test]
fn many_clients_get_right_answers_or_errors_while_their_sources_fail() {
    passes("test_soak.py");
}

#[test]
fn a_full_disk_is_a_refusal_and_no_damage() {
    passes("test_disk.py");
}

#[test]
fn no_generated_request_is_a_server_error() {
    passes("test_schema.py");
}

#[test]
fn the_api_and_the_command_line_have_lost_nothing() {
    passes("test_contract.py");
}
