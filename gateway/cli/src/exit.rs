//! Failures that a script can tell apart by the exit code.

use std::fmt;

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

pub const INTERRUPTED: u8 = 130;

#[derive(Debug)]
pub struct Failure {
    exit_code: u8,
    detail: String,
    /// The line and the column of a mistake in SQL.
    position: Option<(u64, u64)>,
}

impl Failure {
    fn new(exit_code: u8, detail: impl Into<String>) -> Self {
        Self { exit_code, detail: detail.into(), position: None }
    }

    pub fn unreachable(detail: String) -> Self {
        Self::new(3, detail)
    }

    pub fn no_token() -> Self {
        Self::new(4, "no token was found; set VLAKE_TOKEN")
    }

    pub fn interrupted() -> Self {
        Self::new(INTERRUPTED, "cancelled")
    }

    /// By the `code` of a problem document, or of a receipt's error.
    pub fn of_problem(problem: &Value, detail: String) -> Self {
        let exit_code = match problem["code"].as_str().unwrap_or_default() {
            "unauthenticated" | "forbidden" => 4,
            "not_found" => 5,
            "invalid_request" | "invalid_sql" | "read_only" | "query_failed" | "too_large"
            | "shape_violation" => 6,
            "connection_failed" | "source_unreachable" | "source_failed" | "source_protected"
            | "schema_changed" | "inexact_value" => 7,
            _ => 1,
        };
        let position = problem["position"]["line"].as_u64().zip(problem["position"]["column"].as_u64());
        Self { position, ..Self::new(exit_code, detail) }
    }

    /// Adds the line that the mistake is in, with a caret under it.
    pub fn point_at(&mut self, sql: &str) {
        const CONTEXT: usize = 60;
        let Some((number, column)) = self.position else { return };
        let Some(line) = sql.lines().nth(number.saturating_sub(1) as usize) else { return };
        let before = column.saturating_sub(1) as usize;
        let skipped = before.saturating_sub(CONTEXT);
        let shown =
            line.chars().skip(skipped).take(2 * CONTEXT).map(|c| if c.is_control() { ' ' } else { c });
        let shown: Vec<_> =
            format!("LINE {number}: {}", if skipped > 0 { "..." } else { "" }).chars().chain(shown).collect();
        let after = line.chars().skip(before).take(2 * CONTEXT - (before - skipped)).count();
        let indent = String::from_iter(&shown[..shown.len() - after]).width();
        self.detail += &format!("\n{}\n{}^", String::from_iter(shown), " ".repeat(indent));
    }
}

pub fn code_of(error: &anyhow::Error) -> u8 {
    error.downcast_ref::<Failure>().map_or(1, |failure| failure.exit_code)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Failure {}
