//! Completing the names of tables and columns. The gateway is asked with the user's own rights.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use reqwest::Method;
use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use rustyline::{Context, Helper};
use serde_json::json;
use tokio::runtime::Handle;
use vlake_lake::{VIEWS, quoted};

use crate::client::Client;
use crate::commands::sql::Sql;
use crate::output::{harmless, list, plain};

const TABLES: &str =
    "SELECT table_catalog, table_schema, table_name FROM information_schema.tables LIMIT 50000";
const KEPT_TIME: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_DESCRIBED: usize = 8;

pub struct Names {
    client: Client,
    source: Option<String>,
    as_user: Option<String>,
    /// The statement's earlier lines.
    pub pending: String,
    /// Each way to write each table, and when they were asked for.
    tables: RefCell<Option<(Instant, BTreeSet<String>)>>,
}

fn ends_name(c: char) -> bool {
    !c.is_alphanumeric() && !"_.\"".contains(c)
}

/// As it is compared with what was typed.
fn bare(name: &str) -> String {
    name.replace('"', "").to_lowercase()
}

impl Names {
    pub fn new(client: &Client, sql: &Sql) -> Self {
        let (source, as_user) = (sql.source.clone(), sql.as_user.clone());
        Self { client: client.clone(), source, as_user, pending: String::new(), tables: RefCell::default() }
    }

    /// Nothing, if the gateway fails or is slow.
    fn wait<T: Default>(work: impl Future<Output = anyhow::Result<T>>) -> T {
        let outcome =
            tokio::task::block_in_place(|| Handle::current().block_on(tokio::time::timeout(PATIENCE, work)));
        outcome.ok().and_then(Result::ok).unwrap_or_default()
    }

    async fn rows(&self, sql: &str) -> anyhow::Result<Vec<Vec<String>>> {
        let body = json!({"sql": sql, "source": self.source, "as_user": self.as_user});
        let response =
            self.client.exchange(self.client.request(Method::POST, &["v1", "query"]).json(&body)).await?;
        let answer = self.client.json_of(response).await?;
        Ok(list(&answer["rows"]).iter().map(|row| list(row).iter().map(plain).collect()).collect())
    }

    async fn spellings(&self) -> anyhow::Result<BTreeSet<String>> {
        let (sources, mut spellings) =
            (self.client.list(&["v1", "sources"], &[], None).await?, BTreeSet::new());
        for row in self.rows(TABLES).await? {
            let [source, schema, _] = &row[..] else { continue };
            let is_default = source == VIEWS
                || sources.iter().any(|own| own["name"] == **source && own["default_schema"] == **schema);
            let is_own = self.source.as_ref() == Some(source);
            let ways: [(bool, &[usize]); 4] = [
                (source != VIEWS, &[0, 1, 2]),
                (is_default, &[0, 2]),
                (is_own, &[1, 2]),
                (is_own && is_default, &[2]),
            ];
            let spelled =
                |parts: &[usize]| Vec::from_iter(parts.iter().map(|at| quoted(&row[*at]))).join(".");
            spellings.extend(ways.into_iter().filter(|(works, _)| *works).map(|(_, parts)| spelled(parts)));
        }
        Ok(spellings)
    }
}

impl Completer for Names {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _context: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let mut kept = self.tables.borrow_mut();
        kept.take_if(|(since, _)| since.elapsed() > KEPT_TIME);
        let (_, tables) = kept.get_or_insert_with(|| (Instant::now(), Self::wait(self.spellings())));
        let before = line[..at].trim_end_matches(|c| !ends_name(c));
        let word = &line[before.len()..at];
        let (typed, depth) = (bare(word), word.matches('.').count() + 1);
        // One part is completed at a time.
        let next_part = |name: &String| name.split_inclusive('.').take(depth).collect::<String>();
        let mut found: BTreeSet<_> =
            tables.iter().filter(|name| bare(name).starts_with(&typed)).map(next_part).collect();

        let earlier = format!("{}{before}", self.pending).to_lowercase();
        if !matches!(earlier.split_whitespace().next_back(), Some("from" | "join" | "describe" | "\\d")) {
            let statement = bare(&format!("{}{line}", self.pending));
            let words: BTreeSet<_> = statement.split(ends_name).collect();
            let (qualifier, start) = word.split_at(word.rfind('.').map_or(0, |dot| dot + 1));
            for table in tables.iter().filter(|name| words.contains(&*bare(name))).take(MOST_DESCRIBED) {
                let columns = Self::wait(self.rows(&format!("DESCRIBE {table}")))
                    .into_iter()
                    .filter_map(|row| Some(quoted(row.first()?)));
                found.extend(
                    columns
                        .filter(|name| bare(name).starts_with(&bare(start)))
                        .map(|name| format!("{qualifier}{name}")),
                );
            }
        }
        Ok((before.len(), found.into_iter().filter(|name| harmless(name) == *name).collect()))
    }
}

impl Hinter for Names {
    type Hint = String;
}

impl Highlighter for Names {}

impl Validator for Names {}

impl Helper for Names {}
