//! Reports by way of Kafka. Nothing is committed there until the caller says that it is stored.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer as _};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message as _, Offset, TopicPartitionList};

/// A backlog is taken in batches large enough for the graph's bulk loader.
const MOST_MESSAGES: usize = 10_000;
const MOST_BYTES: usize = 32 << 20;
/// How long a batch waits for its first message, and then for more.
const WAIT: Duration = Duration::from_millis(250);
const LINGER: Duration = Duration::from_millis(50);
const ANSWER_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Kafka {
    pub brokers: String,
    pub topics: Vec<String>,
    pub group: String,
    /// A file of librdkafka's properties, for TLS and SASL.
    pub properties: Option<PathBuf>,
}

pub struct Message {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub payload: Vec<u8>,
}

/// Keeps the last complaint, which says more than the code that a call fails with.
#[derive(Default)]
struct Complaints(Mutex<Option<String>>);

impl Complaints {
    fn note(&self, complaint: String) {
        self.0.lock().into_iter().for_each(|mut last| *last = Some(complaint.clone()));
    }

    fn take(&self) -> Option<String> {
        self.0.lock().ok()?.take()
    }
}

impl ClientContext for Complaints {
    fn log(&self, _: rdkafka::config::RDKafkaLogLevel, _: &str, _: &str) {}

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            self.note(reason.into());
        }
    }
}

impl rdkafka::consumer::ConsumerContext for Complaints {}

impl ProducerContext for Complaints {
    type DeliveryOpaque = Box<std::sync::mpsc::Sender<Result<(), KafkaError>>>;

    fn delivery(&self, outcome: &DeliveryResult<'_>, done: Self::DeliveryOpaque) {
        let _ = done.send(outcome.as_ref().map(drop).map_err(|(error, _)| error.clone()));
    }
}

/// An error of configuration quotes the value, which may be a password.
fn unusable(error: KafkaError) -> String {
    match error {
        KafkaError::ClientConfig(_, _, key, _) => {
            format!("the Kafka property {key} is unknown, or its value is not valid")
        }
        other => format!("the Kafka client cannot start: {other}"),
    }
}

impl Kafka {
    fn config(&self, defaults: &[(&str, &str)]) -> Result<ClientConfig, String> {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", self.brokers.trim_start_matches("kafka://"))
            .set("client.id", "vlake");
        for (key, value) in defaults.iter().chain(&[("enable.metrics.push", "false")]) {
            config.set(*key, *value);
        }
        let Some(path) = &self.properties else { return Ok(config) };
        let text = std::fs::read_to_string(path)
            .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
        for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
            if !line.is_empty() && !line.starts_with('#') {
                let malformed = || format!("{}, line {number}: write key=value", path.display());
                let (key, value) = line.split_once('=').ok_or_else(malformed)?;
                config.set(key.trim(), value.trim());
            }
        }
        Ok(config)
    }

    /// It connects to nothing until it is polled.
    pub fn consumer(&self) -> Result<Consumer, String> {
        let defaults = [
            ("auto.offset.reset", "earliest"),
            // After a crash, the group waits so long for the old member.
            ("session.timeout.ms", "10000"),
            ("topic.metadata.refresh.interval.ms", "5000"),
            ("queued.max.messages.kbytes", "49152"),
            ("fetch.queue.backoff.ms", "20"),
        ];
        let mut config = self.config(&defaults)?;
        config.set("group.id", &self.group).set("enable.auto.commit", "false");
        let client = config.create_with_context(Complaints::default()).map_err(unusable)?;
        Ok(Consumer { client, topics: self.topics.clone(), is_subscribed: false })
    }

    /// Sends messages to the first topic, and returns once the brokers have them all.
    pub fn send(&self, messages: &[Vec<u8>]) -> Result<(), String> {
        let config = self.config(&[("enable.idempotence", "true"), ("message.timeout.ms", "30000")])?;
        let producer: BaseProducer<_> =
            config.create_with_context(Complaints::default()).map_err(unusable)?;
        let (topic, (done, outcomes)) =
            (self.topics.first().ok_or("no topic is named")?, std::sync::mpsc::channel());
        let failed = |error: KafkaError| {
            let why = producer.context().take().map(|why| format!(" ({why})")).unwrap_or_default();
            format!("Kafka did not take the report: {error}{why}")
        };
        for some in messages.chunks(MOST_MESSAGES) {
            for message in some {
                let record =
                    BaseRecord::<(), _, _>::with_opaque_to(topic, Box::new(done.clone())).payload(message);
                producer.send(record).map_err(|(error, _)| failed(error))?;
            }
            producer.flush(Duration::from_secs(40)).map_err(failed)?;
            outcomes.try_iter().try_for_each(|outcome| outcome.map_err(failed))?;
        }
        Ok(())
    }
}

pub struct Consumer {
    client: BaseConsumer<Complaints>,
    topics: Vec<String>,
    is_subscribed: bool,
}

impl Consumer {
    /// What has come, which may be nothing. It fails only if nothing has.
    pub fn poll(&mut self) -> Result<Vec<Message>, String> {
        if !self.is_subscribed {
            let topics: Vec<_> = self.topics.iter().map(String::as_str).collect();
            self.client.subscribe(&topics).map_err(|cause| cause.to_string())?;
            self.is_subscribed = true;
        }
        let (mut batch, mut bytes, mut deadline) = (Vec::new(), 0, Instant::now() + WAIT);
        while batch.len() < MOST_MESSAGES && bytes < MOST_BYTES {
            match self.client.poll(deadline.saturating_duration_since(Instant::now())) {
                Some(Ok(own)) => {
                    if batch.is_empty() {
                        deadline = Instant::now() + LINGER;
                    }
                    let payload = own.payload().unwrap_or_default().to_vec();
                    bytes += payload.len();
                    batch.push(Message {
                        topic: own.topic().into(),
                        partition: own.partition(),
                        offset: own.offset(),
                        payload,
                    });
                }
                Some(Err(error)) if batch.is_empty() => {
                    return Err(self.client.context().take().unwrap_or(error.to_string()));
                }
                _ => break,
            }
        }
        Ok(batch)
    }

    /// Whether the brokers answer and have the topics, so that silence means that there is nothing to read.
    pub fn is_well(&self) -> bool {
        let has = |topic: &String| {
            let known = self.client.fetch_metadata(Some(topic), ANSWER_TIME / 10);
            known.is_ok_and(|own| own.topics().iter().all(|own| own.error().is_none()))
        };
        self.topics.iter().all(has)
    }

    /// Says that these are stored. If that is lost they come again, which does no harm.
    pub fn commit(&self, batch: &[Message]) -> Result<(), String> {
        let next: BTreeMap<_, _> =
            batch.iter().map(|own| ((&own.topic, own.partition), own.offset + 1)).collect();
        let mut offsets = TopicPartitionList::new();
        let added = next.into_iter().try_for_each(|((topic, partition), offset)| {
            offsets.add_partition_offset(topic, partition, Offset::Offset(offset))
        });
        added
            .and_then(|()| self.client.commit(&offsets, CommitMode::Async))
            .map_err(|cause| cause.to_string())
    }
}
