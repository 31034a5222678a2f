//! Reports by way of a real Kafka.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde_json::{Value, json};
use vlake_tests::{Gateway, assert_has, assert_lacks, eventually, setting};

use super::{allow, day, found, import, lake, url, vsso};

const PARTITIONS: i32 = 3;
const PATIENCE: Duration = Duration::from_secs(30);

/// A topic, and a group of the same name, that one test has to itself.
struct Topic {
    name: String,
    brokers: String,
    producer: BaseProducer,
}

impl Topic {
    fn new() -> Self {
        let brokers = setting("VLAKE_LAB_KAFKA").replace("kafka://", "");
        let producer: BaseProducer = ClientConfig::new()
            .set("bootstrap.servers", &brokers)
            .set("compression.type", "zstd")
            .create()
            .unwrap();
        let name = format!("test-{}", uuid::Uuid::new_v4());
        eventually("the topic is made", || {
            producer
                .client()
                .fetch_metadata(Some(&name), PATIENCE)
                .is_ok_and(|known| known.topics()[0].partitions().len() == PARTITIONS as usize)
        });
        Self { name, brokers, producer }
    }

    fn gateway(&self, brokers: &str, more: &[&str]) -> Gateway {
        lake(
            &[&["--kafka-brokers", brokers, "--kafka-topics", &self.name, "--kafka-group", &self.name], more]
                .concat(),
        )
    }

    fn send(&self, messages: impl IntoIterator<Item = Vec<u8>>) {
        for (message, at) in messages.into_iter().zip(0..) {
            self.producer
                .send(BaseRecord::<(), _>::to(&self.name).partition(at % PARTITIONS).payload(&message))
                .unwrap();
        }
        self.producer.flush(PATIENCE).unwrap();
    }

    /// How many messages the group has committed.
    fn committed(&self) -> i64 {
        let asker: BaseConsumer = ClientConfig::new()
            .set("bootstrap.servers", &self.brokers)
            .set("group.id", &self.name)
            .create()
            .unwrap();
        let mut all = TopicPartitionList::new();
        all.add_partition_range(&self.name, 0, PARTITIONS - 1);
        let offsets = asker.committed_offsets(all, PATIENCE).unwrap();
        offsets
            .elements()
            .iter()
            .map(|own| if let Offset::Offset(next) = own.offset() { next } else { 0 })
            .sum()
    }
}

fn total(gateway: &Gateway) -> i64 {
    gateway.get("/v1/datasets?limit=1")["total"].as_i64().unwrap()
}

fn report(gateway: &Gateway, number: usize) -> Vec<u8> {
    json!({"job": "j", "run": number.to_string(), "time": day(1), "outputs": [url(gateway, &format!("{number}.bin"))]}).to_string().into()
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn a_job_reports_to_kafka_and_an_engineer_finds_its_files_by_meaning() {
    let topic = Topic::new();
    let gateway = topic.gateway(&topic.brokers, &[]);
    import(&gateway, "name=vsso&store=default", &vsso()).unwrap();
    let job = r#"mkdir -p files/drive && echo 1 >files/drive/cabin.mf4 && echo 2 >files/drive/engine.mf4 && echo '
        {"location": "files/drive/cabin.mf4", "signals": ["BCM_WindowPos", "frame_id"]}
        {"location": "files/drive/engine.mf4", "signals": ["EngTrq"]}' >"$VLAKE_REPORT""#;
    let kafka = ["--kafka-brokers", &topic.brokers, "--kafka-topic", &topic.name];
    gateway
        .cli(
            &[
                &["run", "--job", "convert", "--output", "files/drive"],
                &kafka[..],
                &["--", "/bin/sh", "-c", &format!("PATH=/usr/bin:/bin; {job}")],
            ]
            .concat(),
            "",
        )
        .unwrap();

    // Nothing is read, and so nothing is refused, until the user can report.
    let status = || gateway.get("/v1/events/status");
    assert_eq!(status()["state"], "waiting");
    gateway.user("ingest");
    allow(&gateway, "ingest", &["modify"], json!({"store": "default"}));
    eventually("the files appear", || total(&gateway) == 2);
    let engineer = gateway.user("engineer");
    allow(&gateway, "engineer", &["read"], json!({"source": "f"}));
    let as_engineer = [("VLAKE_TOKEN", engineer.token.as_str())];
    let shown = gateway.cli_with(&as_engineer, &["search", "observable signals of a window"], "").unwrap();
    assert_has(&shown, &["f.drive.cabin.mf4", "(1 dataset)"]);
    assert_has(
        &gateway.cli_with(&as_engineer, &["dataset", "show", "f.drive.cabin.mf4"], "").unwrap(),
        &["BCM_WindowPos | vsso:WindowPosition"],
    );
    assert_eq!(engineer.each("/v1/activities?job=convert", "state"), json!(["succeeded"]));
    eventually("the consumer is well", || {
        status() == json!({"state": "consuming", "reason": null, "accepted": 2, "refused": 0})
    });
}

#[test]
fn offsets_follow_the_graph_through_kills_and_bad_messages() {
    let topic = Topic::new();
    let folder = tempfile::tempdir().unwrap();
    let properties = folder.path().join("kafka.properties");
    std::fs::write(&properties, "# So that the group soon gives up on a killed member.\r\nsession.timeout.ms = 2000\r\nheartbeat.interval.ms=500").unwrap();
    let mut gateway = topic
        .gateway(&topic.brokers, &["--kafka-user", "admin", "--kafka-config", properties.to_str().unwrap()]);
    let bad = [b"\xff\x00".to_vec(), Vec::new(), b"{\"job\": 1}".to_vec()];
    topic.send(bad.clone());
    for round in 0..2 {
        topic.send((0..300).map(|at| report(&gateway, 300 * round + at)));
        eventually("some are taken", || gateway.get("/v1/events/status")["accepted"] != 0);
        gateway.kill();
        let committed = topic.committed() - bad.len() as i64;
        gateway.restart();
        assert!(total(&gateway) >= committed, "an offset was committed before its report");
    }
    topic.send((0..600).step_by(2).map(|at| report(&gateway, at)).chain(bad.clone()));
    eventually("all is committed", || topic.committed() == 906);
    eventually("all is found", || total(&gateway) == 600);
    assert_eq!(
        (gateway.get("/v1/sources/f")["datasets"].as_i64(), found(&gateway, "q=599")),
        (Some(600), vec!["f.public.599.bin".into()])
    );
    let letters = gateway.get("/v1/events/dead");
    assert_eq!(letters["items"].as_array().unwrap().len(), bad.len());
    assert_has(
        &letters.to_string(),
        &[&format!("{}/2@", topic.name), "must be a JSON object", "expected a string"],
    );
}

#[test]
fn tls_and_sasl_come_from_a_file_and_a_fault_is_told() {
    let (topic, folder) = (Topic::new(), tempfile::tempdir().unwrap());
    let secure: url::Url = setting("VLAKE_LAB_KAFKA_SECURE").parse().unwrap();
    let start = |password: &str| {
        let (path, user, ca) = (folder.path().join(password), secure.username(), setting("VLAKE_LAB_TLS"));
        let text = format!(
            "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username={user}\nsasl.password={password}\nssl.ca.location={ca}/ca.pem\n"
        );
        std::fs::write(&path, text).unwrap();
        let brokers = format!("{}:{}", secure.host_str().unwrap(), secure.port().unwrap());
        topic.gateway(&brokers, &["--kafka-user", "admin", "--kafka-config", path.to_str().unwrap()])
    };
    let (refused, admitted) = (start("not-the-password"), start(secure.password().unwrap()));
    topic.send([report(&admitted, 1)]);
    eventually("the report is taken", || total(&admitted) == 1);
    let reason = || -> Value { refused.get("/v1/events/status")["reason"].take() };
    eventually("the refusal is told", || {
        reason().as_str().is_some_and(|why| why.to_lowercase().contains("authentication"))
    });
    assert_lacks(&format!("{}{}", reason(), refused.log()), &["not-the-password"]);
}
