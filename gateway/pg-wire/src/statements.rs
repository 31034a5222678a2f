//! Running a script, and the statements that give no answer of their own.

use pgwire::messages::copy::{CopyDone, CopyOutResponse};
use pgwire::messages::response::{CommandComplete, EmptyQueryResponse};

use crate::command::{self, Command, Control};
use crate::connection::Connection;
use crate::cursor::{Cursor, Delivery, description};
use crate::extended::MOST_OPEN;
use crate::failure::{Failure, Result};
use crate::queries::Params;

pub struct Declared {
    pub cursor: Cursor,
    is_binary: bool,
    /// It outlives its transaction.
    pub is_held: bool,
}

/// Whether each of so many columns is binary, in the extended protocol.
type Formats<'a> = &'a (dyn Fn(usize) -> Result<Vec<bool>> + Sync);

fn no_cursor(name: &str) -> Failure {
    Failure::new("34000", format!("cursor \"{name}\" does not exist"))
}

impl Connection {
    pub async fn script(&mut self, script: &str) -> Result {
        let (mut commands, params) = (command::parse(script), Params::default());
        commands.extend(commands.is_empty().then_some(Ok(Command::Empty)));
        for command in commands {
            let command = command?;
            self.session().await?;
            self.start_clock();
            let Some(mut cursor) = self.open(&command, &params).await? else {
                self.perform(&command, &params, None).await?;
                continue;
            };
            let binary = vec![false; cursor.columns.len()];
            self.wire.send(description(&cursor.columns, &binary)?)?;
            let sent = self.deliver(&mut cursor, None, Delivery::Rows(&binary)).await?;
            self.complete_rows(&command, sent)?;
        }
        Ok(())
    }

    pub fn complete_rows(&mut self, command: &Command, sent: u64) -> Result {
        self.wire.send(CommandComplete::new(if let Command::Show(_) = command {
            "SHOW".into()
        } else {
            format!("SELECT {sent}")
        }))
    }

    pub fn declared(&self, name: &str) -> Result<&Declared> {
        self.cursors.get(name).ok_or_else(|| no_cursor(name))
    }

    pub async fn perform(
        &mut self,
        command: &Command,
        params: &Params,
        formats: Option<Formats<'_>>,
    ) -> Result {
        if !matches!(command, Command::Empty | Command::Transaction(_)) {
            self.transaction.require_sound()?;
        }
        let tag = match command {
            Command::Fetch { name, count, only_moves } => {
                self.fetch(name, *count, *only_moves, formats).await?
            }
            Command::Copy(sql, format) => {
                let mut cursor = self.start(sql, params).await?;
                let (code, width) = (format.is_binary, description(&cursor.columns, &[])?.fields.len());
                self.wire.send(CopyOutResponse::new(code.into(), width as i16, vec![code.into(); width]))?;
                let mut format = format.begun(&cursor.columns, &mut self.wire.outbox)?;
                let sent = self.deliver(&mut cursor, None, Delivery::Copy(&mut format)).await?;
                format.end(&mut self.wire.outbox)?;
                self.wire.send(CopyDone::new())?;
                format!("COPY {sent}")
            }
            Command::Declare { name, sql, is_binary, is_held } => {
                if !is_held && !self.transaction.is_open() {
                    return Err(Failure::new(
                        "25P01",
                        "DECLARE CURSOR can only be used in transaction blocks",
                    ));
                } else if self.cursors.contains_key(name) {
                    return Err(Failure::new("42P03", format!("cursor \"{name}\" already exists")));
                } else if self.cursors.len() >= MOST_OPEN {
                    return Err(Failure::new(
                        "54000",
                        format!("a connection has at most {MOST_OPEN} open cursors"),
                    ));
                }
                let cursor = self.start(sql, params).await?;
                self.cursors
                    .insert(name.clone(), Declared { cursor, is_binary: *is_binary, is_held: *is_held });
                "DECLARE CURSOR".into()
            }
            other => match self.change_state(other)? {
                Some(tag) => tag.into(),
                None => return self.wire.send(EmptyQueryResponse::new()),
            },
        };
        self.wire.send(CommandComplete::new(tag))
    }

    /// Gives the tag, if there was a statement.
    fn change_state(&mut self, command: &Command) -> Result<Option<&'static str>> {
        let settings = &mut self.login.settings;
        Ok(Some(match command {
            Command::Accepted(tag) => tag,
            Command::Set { name, value, is_local, tag } => {
                settings.set(name, value.as_deref(), *is_local).map(|()| *tag)?
            }
            Command::ResetAll => {
                settings.reset_all();
                "RESET"
            }
            Command::DiscardAll => {
                settings.reset_all();
                (self.prepared, self.portals, self.cursors) = Default::default();
                "DISCARD ALL"
            }
            Command::Transaction(control) => {
                let tag = self.transaction.control(control, settings)?;
                if matches!(control, Control::Commit { .. } | Control::Rollback { .. }) {
                    self.end_transaction();
                }
                tag
            }
            Command::Close(Some(name)) => {
                self.cursors.remove(name).map(|_| "CLOSE CURSOR").ok_or_else(|| no_cursor(name))?
            }
            Command::Close(None) => {
                self.cursors.clear();
                "CLOSE CURSOR ALL"
            }
            Command::Deallocate(name) => {
                self.prepared.retain(|own, _| name.as_ref().map_or(own.is_empty(), |name| name != own));
                if name.is_some() { "DEALLOCATE" } else { "DEALLOCATE ALL" }
            }
            _ => return Ok(None),
        }))
    }

    /// A cursor whose query has failed is gone, so that it never seems to have ended well.
    async fn fetch(
        &mut self,
        name: &str,
        count: Option<u64>,
        only_moves: bool,
        formats: Option<Formats<'_>>,
    ) -> Result<String> {
        let mut declared = self.cursors.remove(name).ok_or_else(|| no_cursor(name))?;
        let width = declared.cursor.columns.len();
        let binary = formats.map_or(Ok(vec![declared.is_binary; width]), |formats| formats(width))?;
        if formats.is_none() && !only_moves {
            self.wire.send(description(&declared.cursor.columns, &binary)?)?;
        }
        let delivery = if only_moves { Delivery::Dropped } else { Delivery::Rows(&binary) };
        let sent = self.deliver(&mut declared.cursor, count, delivery).await?;
        self.cursors.insert(name.into(), declared);
        Ok(format!("{} {sent}", if only_moves { "MOVE" } else { "FETCH" }))
    }
}
