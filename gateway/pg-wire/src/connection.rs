//! One client's connection, and the loop over its messages.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use pgwire::messages::response::ReadyForQuery;
use pgwire::messages::simplequery::Query;
use pgwire::messages::startup::ParameterStatus;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;
use vlake_lake::Session;

use crate::extended::{Portal, Prepared};
use crate::failure::{Failure, Result};
use crate::settings::Settings;
use crate::statements::Declared;
use crate::transaction::Transaction;
use crate::wire::{Frame, MOST_MESSAGE_BYTES, Wire};
use crate::{Server, cancel};

/// An idle connection's credential is checked this often.
const RECHECK_TIME: Duration = Duration::from_secs(3);
const CANCELLED: &str = "canceling statement due to user request";
const TIMED_OUT: &str = "canceling statement due to statement timeout";

pub struct Login {
    pub token: String,
    pub database: String,
    pub source: Option<String>,
    pub settings: Settings,
    pub key: cancel::Key,
    pub _seat: OwnedSemaphorePermit,
}

pub struct Connection {
    pub(crate) server: Arc<Server>,
    pub wire: Wire,
    pub login: Login,
    pub transaction: Transaction,
    pub prepared: HashMap<String, Arc<Prepared>>,
    pub portals: HashMap<String, Portal>,
    pub cursors: HashMap<String, Declared>,
    /// The settings as the client was last told them.
    reported: Vec<(String, String)>,
    /// Of the statement that is running.
    deadline: Option<Instant>,
}

impl Connection {
    pub(crate) fn new(server: Arc<Server>, wire: Wire, login: Login) -> Self {
        let (transaction, prepared, portals, cursors, reported) = Default::default();
        Self { server, wire, login, transaction, prepared, portals, cursors, reported, deadline: None }
    }

    pub async fn converse(mut self) {
        if let Err(failure) = self.answer_all().await {
            drop((self.portals, self.cursors));
            self.wire.close(&failure).await;
        }
    }

    async fn answer_all(&mut self) -> Result {
        self.ready().await?;
        // After an error, all is passed over until the client's next Sync.
        let (mut skips, mut was_idle) = (false, true);
        loop {
            let frame = self.next_frame().await?;
            let tag = frame.0[0];
            if std::mem::replace(&mut was_idle, matches!(tag, b'S' | b'Q')) {
                self.login.key.rearm();
            }
            let outcome = match tag {
                b'X' => return Ok(()),
                b'S' => Ok(()),
                b'H' => self.wire.flush().await,
                b'd' | b'c' | b'f' => continue,
                _ if skips => continue,
                b'Q' => self.simple(frame).await,
                b'P' | b'B' | b'D' | b'E' | b'C' => self.extended(tag, frame).await,
                other => Err(Failure::malformed(format!("a message of the type {}", other.escape_ascii()))),
            };
            match outcome {
                Err(failure) if failure.is_fatal => return Err(failure),
                Err(failure) => {
                    self.wire.send(failure.response())?;
                    self.transaction.fail();
                    self.portals.clear();
                    skips = true;
                    self.wire.flush().await?;
                }
                Ok(()) => {}
            }
            if matches!(tag, b'S' | b'Q') {
                skips = false;
                self.ready().await?;
            }
        }
    }

    async fn next_frame(&mut self) -> Result<Frame> {
        loop {
            if let Ok(frame) =
                tokio::time::timeout(RECHECK_TIME, self.wire.receive(true, MOST_MESSAGE_BYTES)).await
            {
                return frame;
            }
            if let Some(failure) = self.session().await.err().filter(|failure| failure.is_fatal) {
                return Err(failure);
            }
        }
    }

    async fn simple(&mut self, frame: Frame) -> Result {
        frame.require_utf8(1)?;
        self.script(&frame.decode::<Query>()?.query).await
    }

    async fn ready(&mut self) -> Result {
        if !self.transaction.is_open() {
            self.end_transaction();
        }
        let now = self.login.settings.reported();
        for (name, value) in now.iter().filter(|own| !self.reported.contains(own)) {
            self.wire.send(ParameterStatus::new(name.clone(), value.replace('\0', "")))?;
        }
        self.reported = now;
        self.wire.send(ReadyForQuery::new(self.transaction.status()))?;
        self.wire.flush().await.map(|()| self.wire.shrink())
    }

    /// Stops the queries that do not outlive it, which frees their sources' connections.
    pub fn end_transaction(&mut self) {
        self.portals.clear();
        self.cursors.retain(|_, declared| declared.is_held);
        self.login.settings.end_transaction();
    }

    /// The caller's rights as they are now.
    pub fn session(&self) -> impl Future<Output = Result<Session>> + use<> {
        let (lake, token) = (self.server.lake.clone(), self.login.token.clone());
        async move { Ok(lake.authenticate(&token).await?.over("postgres")) }
    }

    pub fn start_clock(&mut self) {
        self.deadline = self.login.settings.timeout().and_then(|span| Instant::now().checked_add(span));
    }

    /// Waits for work, unless the client cancels it or hangs up, or its time runs out. Then `stop` is told why.
    pub async fn attend<T>(
        &mut self,
        work: impl Future<Output = T>,
        stop: impl FnOnce(&'static str),
    ) -> Result<T> {
        let reason = tokio::select! {
            biased;
            () = self.login.key.token.cancelled() => CANCELLED,
            () = tokio::time::sleep_until(self.deadline.unwrap_or_else(Instant::now)), if self.deadline.is_some() => TIMED_OUT,
            done = work => return Ok(done),
            failure = self.wire.hangup() => {
                stop("the client went away");
                return Err(failure);
            }
        };
        stop(reason);
        Err(Failure::new("57014", reason))
    }
}
