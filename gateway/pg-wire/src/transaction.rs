//! Transactions as drivers expect them to behave. They hold no snapshot, and only settings can be rolled back.

use pgwire::messages::response::TransactionStatus;

use crate::command::Control;
use crate::failure::{Failure, Result};
use crate::settings::Settings;

const MOST_SAVEPOINTS: usize = 1000;

#[derive(Default)]
pub struct Transaction {
    /// Its beginning and its savepoints, each with the settings as they were.
    marks: Vec<(Option<String>, Settings)>,
    has_failed: bool,
}

impl Transaction {
    pub fn is_open(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn status(&self) -> TransactionStatus {
        match (self.is_open(), self.has_failed) {
            (false, _) => TransactionStatus::Idle,
            (true, false) => TransactionStatus::Transaction,
            (true, true) => TransactionStatus::Error,
        }
    }

    pub fn fail(&mut self) {
        self.has_failed = self.is_open();
    }

    pub fn require_sound(&self) -> Result {
        let why = "current transaction is aborted, commands ignored until end of transaction block";
        if self.has_failed { Err(Failure::new("25P02", why)) } else { Ok(()) }
    }

    /// Gives the statement's tag.
    pub fn control(&mut self, control: &Control, settings: &mut Settings) -> Result<&'static str> {
        if matches!(control, Control::Begin(_) | Control::Savepoint(_) | Control::Release(_)) {
            self.require_sound()?;
        }
        Ok(match control {
            Control::Begin(tag) => {
                self.marks.extend((!self.is_open()).then(|| (None, settings.clone())));
                tag
            }
            Control::Commit { chains } | Control::Rollback { chains } => {
                let commits = matches!(control, Control::Commit { .. }) && !self.has_failed;
                if let Some((_, first)) = std::mem::take(self).marks.into_iter().next().filter(|_| !commits) {
                    *settings = first;
                }
                settings.end_transaction();
                self.marks.extend(chains.then(|| (None, settings.clone())));
                if commits { "COMMIT" } else { "ROLLBACK" }
            }
            _ if !self.is_open() => {
                return Err(Failure::new("25P01", "savepoints can only be used in transaction blocks"));
            }
            Control::Savepoint(_) if self.marks.len() > MOST_SAVEPOINTS => {
                return Err(Failure::new(
                    "54000",
                    format!("a transaction has at most {MOST_SAVEPOINTS} savepoints"),
                ));
            }
            Control::Savepoint(name) => {
                self.marks.push((Some(name.clone()), settings.clone()));
                "SAVEPOINT"
            }
            Control::Release(name) => {
                self.marks.truncate(self.find(name)?);
                "RELEASE"
            }
            Control::RollbackTo(name) => {
                let at = self.find(name)?;
                self.marks.truncate(at + 1);
                (*settings, self.has_failed) = (self.marks[at].1.clone(), false);
                "ROLLBACK"
            }
        })
    }

    fn find(&self, name: &str) -> Result<usize> {
        let at = self.marks.iter().rposition(|(own, _)| own.as_deref() == Some(name));
        at.ok_or_else(|| Failure::new("3B001", format!("savepoint \"{name}\" does not exist")))
    }
}
