//! Reading reports from Kafka. An offset is committed only after its report is in the graph or the dead letters.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use vlake_ingest::{Consumer, Kafka, Message};

use crate::{Error, Lake, Result, Session};

const PAUSE: Duration = Duration::from_millis(250);
/// How long a shutdown waits for the consumer to leave its group.
const FAREWELL: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct KafkaSettings {
    pub kafka: Kafka,
    /// Whoever can write to the topics has this user's rights.
    pub user: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ConsumerState {
    #[default]
    Off,
    /// For its user to exist and to be allowed to report.
    Waiting,
    Consuming,
    Failing,
}

/// The counts are since the gateway started.
#[derive(Clone, Default)]
pub struct ConsumerStatus {
    pub state: ConsumerState,
    pub reason: Option<String>,
    pub accepted: u64,
    pub refused: u64,
}

#[derive(Default)]
pub struct Consuming {
    status: Mutex<ConsumerStatus>,
    is_stopping: AtomicBool,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Consuming {
    fn note(&self, state: ConsumerState, reason: Option<String>) {
        let mut status = self.status.lock();
        if let Some(reason) = reason.as_ref().filter(|_| status.state != state) {
            tracing::warn!("no reports are taken from Kafka for now: {reason}");
        }
        (status.state, status.reason) = (state, reason);
    }

    pub async fn stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        let Some(thread) = self.thread.lock().take() else { return };
        let _ = tokio::time::timeout(FAREWELL, tokio::task::spawn_blocking(|| thread.join())).await;
    }
}

/// Fails only for settings that can never work. Brokers that are down are tried again.
pub fn start(lake: &Arc<Lake>) -> Result<()> {
    let Some(KafkaSettings { kafka, user }) = lake.settings.kafka.clone() else { return Ok(()) };
    let (consumer, weak, runtime) =
        (kafka.consumer().map_err(Error::invalid)?, Arc::downgrade(lake), tokio::runtime::Handle::current());
    lake.consuming.note(ConsumerState::Waiting, None);
    let thread =
        std::thread::Builder::new().name("kafka".into()).stack_size(crate::STACK_BYTES).spawn(move || {
            let _runtime = runtime.enter();
            consume(&weak, consumer, &user);
        });
    *lake.consuming.thread.lock() = Some(thread.map_err(Error::internal)?);
    Ok(())
}

fn consume(lake: &Weak<Lake>, mut consumer: Consumer, user: &str) {
    // A batch that could not be stored is kept, and nothing after it is read.
    let mut batch = Vec::new();
    while let Some(lake) = lake.upgrade().filter(|lake| !lake.consuming.is_stopping.load(Ordering::Relaxed)) {
        let reporter =
            || lake.acting_for(user).and_then(|session| session.require_reporter().map(|()| session));
        let step = reporter()
            .map_err(|cause| (ConsumerState::Waiting, format!("--kafka-user {user}: {cause}")))
            .and_then(|_| {
                if batch.is_empty() {
                    batch = consumer.poll().map_err(|why| (ConsumerState::Failing, why))?;
                }
                if batch.is_empty() {
                    let was_well = lake.consuming.status.lock().state == ConsumerState::Consuming;
                    return Ok(was_well || consumer.is_well());
                }
                // The user may have been disabled while the poll waited.
                let session = reporter().map_err(|cause| (ConsumerState::Waiting, cause.detail))?;
                store(&session, &batch).map_err(|cause| (ConsumerState::Failing, cause.detail))?;
                consumer.commit(&std::mem::take(&mut batch)).map_err(|why| (ConsumerState::Failing, why))?;
                Ok(true)
            });
        match step {
            Ok(true) => lake.consuming.note(ConsumerState::Consuming, None),
            Ok(false) => {}
            Err((state, reason)) => {
                lake.consuming.note(state, Some(reason));
                std::thread::sleep(PAUSE);
            }
        }
    }
}

fn store(session: &Session, batch: &[Message]) -> Result<()> {
    let origin = |own: &Message| format!("{}/{}@{}", own.topic, own.partition, own.offset);
    let messages: Vec<_> = batch.iter().map(|own| (origin(own), own.payload.as_slice())).collect();
    // A report that makes the gateway panic would otherwise end the consumer, unseen.
    let taken =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| session.take_messages(&messages, true)));
    let refused = taken
        .map_err(|_| Error::internal("storing reports failed unexpectedly"))??
        .iter()
        .filter(|own| own.is_err())
        .count();
    let mut status = session.lake.consuming.status.lock();
    status.accepted += (batch.len() - refused) as u64;
    status.refused += refused as u64;
    Ok(())
}

impl Session {
    pub fn consumer_status(&self) -> Result<ConsumerStatus> {
        self.require_admin("see the state of the consumer")
            .map(|()| self.lake.consuming.status.lock().clone())
    }
}
