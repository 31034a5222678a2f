use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use reqwest::{Method, header};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Client;
use crate::exit::Failure;
use crate::output::{self, counted, say};
use crate::shell;

#[derive(clap::Args, Default)]
pub struct Sql {
    /// The SQL; without it, statements are read from standard input
    statement: Option<String>,
    /// Read the statements from a file
    #[arg(long, short, conflicts_with = "statement")]
    file: Option<PathBuf>,
    /// [default: table, or what the extension of --output says]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the answer to a file, which appears only if the answer is whole
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The value of the next parameter, $1, $2…: text, or a number, true, false or null as JSON writes it
    #[arg(long = "param", value_name = "VALUE", allow_hyphen_values = true)]
    params: Vec<String>,
    /// The source of tables that are named without one
    #[arg(long)]
    pub source: Option<String>,
    /// For an administrator: run it with this user's rights
    #[arg(long = "as", value_name = "USER")]
    pub as_user: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    /// Text that a spreadsheet would run as a formula gets a ' before it
    Csv,
    /// CSV with all text as it is, for programs
    CsvExact,
    Json,
    #[value(alias = "jsonl")]
    Ndjson,
    Parquet,
    Arrow,
}

impl Format {
    pub fn accept(self) -> &'static str {
        match self {
            Self::Table | Self::Json => "application/json",
            Self::Csv => "text/csv",
            Self::CsvExact => "text/csv; exact=true",
            Self::Ndjson => "application/x-ndjson",
            Self::Parquet => "application/vnd.apache.parquet",
            Self::Arrow => "application/vnd.apache.arrow.stream",
        }
    }

    pub fn of_file(path: &Path) -> Option<Self> {
        clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok()
    }

    fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }
}

#[derive(Deserialize)]
struct Answer {
    columns: Vec<Column>,
    rows: Vec<Vec<Value>>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    r#type: String,
}

/// A value that would not read back the same as a number, such as `007` or `1.10`, stays text.
fn param(text: &String) -> Value {
    let is_exact = |value: &Value| {
        !value.is_array()
            && !value.is_object()
            && serde_json::to_string(value).is_ok_and(|json| json == *text)
    };
    serde_json::from_str(text).ok().filter(is_exact).unwrap_or_else(|| text.as_str().into())
}

impl Sql {
    pub fn is_shell(&self) -> bool {
        self.statement.is_none() && self.file.is_none() && std::io::stdin().is_terminal()
    }

    pub async fn run(self, client: &Client) -> Result<()> {
        let script = match (&self.statement, &self.file) {
            (Some(statement), _) => statement.clone(),
            _ if self.is_shell() => return shell::run(&self, client).await,
            (None, file) => super::read_text(file.as_deref().unwrap_or(Path::new("-")))?,
        };
        let (mut statements, rest) = shell::split(&script);
        statements.extend(rest);
        if statements.is_empty() {
            bail!("there is no SQL statement");
        }
        if statements.len() > 1 && (self.output.is_some() || self.format.is_some_and(Format::is_binary)) {
            bail!("a file holds the answer of one statement, and there are {}", statements.len());
        }
        for statement in statements {
            self.run_one(client, statement).await?;
        }
        Ok(())
    }

    pub async fn run_one(&self, client: &Client, sql: &str) -> Result<()> {
        let body = json!({"sql": sql, "params": self.params.iter().map(param).collect::<Vec<_>>(), "source": self.source, "as_user": self.as_user});
        let request = client.request(Method::POST, &["v1", "query"]).json(&body);
        show(client, request, self.format, self.output.as_deref()).await.map_err(|mut error| {
            error.downcast_mut::<Failure>().into_iter().for_each(|failure| failure.point_at(sql));
            error
        })
    }
}

/// Sends a request whose answer is rows, and prints or saves them.
pub async fn show(
    client: &Client,
    request: reqwest::RequestBuilder,
    format: Option<Format>,
    file: Option<&Path>,
) -> Result<()> {
    let format = format.or(client.json.then_some(Format::Json)).or_else(|| Format::of_file(file?));
    let format = format.unwrap_or(Format::Table);
    match (file, format) {
        (Some(_), Format::Table) => bail!("--output needs --format csv, json, ndjson, parquet or arrow"),
        (None, _) if format.is_binary() && std::io::stdout().is_terminal() => {
            bail!("this format is not for a terminal; give --output FILE")
        }
        _ => {}
    }
    let response = client.send(request.header(header::ACCEPT, format.accept())).await?;
    if format != Format::Table {
        return client.save(response, file).await;
    }
    let mut json = Vec::new();
    client.download(response, &mut json, true).await?;
    print_table(serde_json::from_slice(&json).context("the gateway's answer is malformed")?)
}

fn print_table(Answer { columns, rows }: Answer) -> Result<()> {
    let is_number = |name: &str| {
        ["tinyint", "smallint", "integer", "bigint", "decimal", "real", "double"]
            .iter()
            .any(|kind| name.starts_with(kind))
    };
    let headings: Vec<_> =
        columns.iter().map(|column| (column.name.as_str(), is_number(&column.r#type))).collect();
    let cell = |value: Value| match value {
        Value::Null => "NULL".into(),
        Value::String(text) => text,
        other => other.to_string(),
    };
    let count = rows.len();
    output::table(&headings, rows.into_iter().map(|row| row.into_iter().map(cell).collect()))?;
    say(format!("({})", counted(count, "row")))
}
