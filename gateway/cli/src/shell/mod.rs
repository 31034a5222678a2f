//! The SQL shell, and the splitting of a script into statements.

mod completion;

use std::time::Instant;

use anyhow::Result;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use self::completion::Names;
use crate::client::Client;
use crate::commands::sql::Sql;
use crate::local;
use crate::output::{complain, say};

const HELP: &str = "End a statement with ; to run it. Ctrl-C cancels it, and Tab completes a name.
  \\d         list the tables
  \\d TABLE   show a table's columns
  \\timing    show how long each statement takes, or stop showing it
  \\q         leave, as Ctrl-D does";
const KEPT_STATEMENTS: usize = 2000;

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
    let config = Config::builder().max_history_size(KEPT_STATEMENTS)?.completion_type(CompletionType::List);
    let mut editor: Editor<Names, FileHistory> = Editor::with_config(config.build())?;
    editor.set_helper(Some(Names::new(client, sql)));
    // The shell works as well without its history.
    let history = local::history_file()
        .filter(|file| file.parent().is_some_and(|own| std::fs::create_dir_all(own).is_ok()));
    let _ = history.as_ref().map(|file| editor.load_history(file));
    let (mut pending, mut is_timed) = (String::new(), false);
    loop {
        editor.helper_mut().into_iter().for_each(|names| names.pending.clone_from(&pending));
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
            ["\\timing"] | ["\\timing", "on" | "off"] => {
                is_timed = words.get(1).map_or(!is_timed, |own| *own == "on");
                say(if is_timed { "Timing is on." } else { "Timing is off." })?;
                continue;
            }
            [word, ..] if word.starts_with('\\') || word == "help" => {
                say(HELP)?;
                continue;
            }
            _ => format!("{pending}{line}\n"),
        };
        let (statements, rest) = split(&script);
        for statement in statements {
            editor.add_history_entry(format!("{statement};"))?;
            let _ = history.as_ref().map(|file| editor.append_history(file));
            let start = Instant::now();
            // Dropping the request closes its connection, which cancels the query.
            let outcome = tokio::select! {
                outcome = sql.run_one(client, statement) => outcome,
                _ = tokio::signal::ctrl_c() => Err(anyhow::anyhow!("the query was cancelled")),
            };
            if let Err(error) = outcome {
                complain(&error);
                break;
            }
            if is_timed {
                say(format!("Time: {:.3} ms", start.elapsed().as_secs_f64() * 1000.0))?;
            }
        }
        pending = rest.unwrap_or_default().into();
    }
}
