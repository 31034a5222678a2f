//! The SQL shell, and the splitting of a script into statements.

use anyhow::Result;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::client::Client;
use crate::commands::sql::Sql;
use crate::output::{complain, say};

const HELP: &str = "End a statement with ; to run it. Ctrl-C cancels it.
  \\d         list the tables
  \\d TABLE   show a table's columns
  \\q         leave, as Ctrl-D does";

/// The statements that end with a semicolon, and the rest unless it is only space and comments.
pub fn split(script: &str) -> (Vec<&str>, Option<&str>) {
    let (mut statements, mut start, mut at, mut has_words) = (Vec::new(), 0, 0, false);
    while let Some(next) = script[at..].chars().next() {
        let rest = &script[at..];
        let closer = [("--", "\n"), ("/*", "*/"), ("'", "'"), ("\"", "\""), ("`", "`"), ("$$", "$$")]
            .into_iter()
            .find(|(opener, _)| rest.starts_with(opener));
        let length = closer.map(|(opener, closer)| {
            rest[opener.len()..].find(closer).map(|end| opener.len() + end + closer.len())
        });
        let is_comment = rest.starts_with("--") || (rest.starts_with("/*") && length != Some(None));
        if next == ';' {
            statements.extend(has_words.then(|| script[start..at].trim()));
            (start, has_words) = (at + 1, false);
        } else {
            has_words |= !next.is_whitespace() && !is_comment;
        }
        at += length.map_or(next.len_utf8(), |length| length.unwrap_or(rest.len()));
    }
    (statements, has_words.then(|| &script[start..]))
}

pub async fn run(sql: &Sql, client: &Client) -> Result<()> {
    let me = client.get(&["v1", "me"]).await?;
    say(format!(
        "Connected to {} as {}. Type \\? for help.",
        client.base,
        me["name"].as_str().unwrap_or_default()
    ))?;
    let (mut editor, mut pending) = (DefaultEditor::new()?, String::new());
    loop {
        let line = match editor.readline(if pending.is_empty() { "vlake> " } else { "   ... " }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                pending.clear();
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(other) => return Err(other.into()),
        };
        let words: Vec<_> =
            line.trim().trim_end_matches(';').splitn(2, ' ').filter(|_| pending.is_empty()).collect();
        let script = match words[..] {
            ["\\q" | "quit" | "exit"] => return Ok(()),
            ["\\d" | "\\dt"] => "SHOW TABLES;".into(),
            ["\\d", table] => format!("DESCRIBE {table};"),
            [word, ..] if word.starts_with('\\') || word == "help" => {
                say(HELP)?;
                continue;
            }
            _ => format!("{pending}{line}\n"),
        };
        let (statements, rest) = split(&script);
        for statement in statements {
            editor.add_history_entry(format!("{statement};"))?;
            // Dropping the request closes its connection, which cancels the query.
            let outcome = tokio::select! {
                outcome = sql.run_one(client, statement) => outcome,
                _ = tokio::signal::ctrl_c() => Err(anyhow::anyhow!("the query was cancelled")),
            };
            if let Err(error) = outcome {
                complain(&error);
                break;
            }
        }
        pending = rest.unwrap_or_default().into();
    }
}
