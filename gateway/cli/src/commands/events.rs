//! Sending reports, to the gateway or to Kafka, and handling those that were refused.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::Method;
use serde_json::Value;
use vlake_lake::Kafka;

use crate::client::Client;
use crate::output::{self, counted, list, plain, say};
use crate::settings::DEFAULT_TOPIC;

const BATCH: usize = 1_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Kafka")]
pub struct Transport {
    /// Send to this Kafka, and not to the gateway
    #[arg(long, env = "VLAKE_KAFKA_BROKERS", value_name = "HOST:PORT")]
    kafka_brokers: Option<String>,
    #[arg(long, env = "VLAKE_KAFKA_TOPIC", value_name = "TOPIC", default_value = DEFAULT_TOPIC)]
    kafka_topic: String,
    /// A file of librdkafka's properties, for TLS and SASL
    #[arg(long, env = "VLAKE_KAFKA_CONFIG", value_name = "FILE")]
    kafka_config: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send reports in vlake's format or OpenLineage's
    Send {
        /// With one report, an array of them, or several one after another; - for standard input
        file: PathBuf,
        #[command(flatten)]
        transport: Transport,
    },
    /// Show the state of the gateway's Kafka consumer
    Status,
    /// List the messages that were refused, with the reasons
    Dead,
    /// Try refused messages again
    Retry {
        #[arg(required = true)]
        ids: Vec<String>,
    },
    /// Forget refused messages
    Forget {
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct Backfill {
    /// A CSV file with a row for each dataset, or - for standard input
    manifest: PathBuf,
    /// Check it all, and store nothing
    #[arg(long)]
    dry_run: bool,
}

/// The objects of a text that has one, an array of them, or several one after another.
pub fn objects(text: &str) -> Result<Vec<Value>, serde_json::Error> {
    let values =
        serde_json::Deserializer::from_str(text).into_iter::<Value>().collect::<Result<Vec<_>, _>>()?;
    Ok(values
        .into_iter()
        .flat_map(|value| if let Value::Array(all) = value { all } else { vec![value] })
        .collect())
}

impl Transport {
    /// Gives why each that the gateway has refused was. By way of Kafka, only its dead letters can tell that.
    pub async fn send(&self, client: &Client, reports: &[Value]) -> Result<Vec<(usize, String)>> {
        if let Some(brokers) = self.kafka_brokers.clone().filter(|own| !own.is_empty()) {
            let kafka = Kafka {
                brokers,
                topics: vec![self.kafka_topic.clone()],
                group: String::new(),
                properties: self.kafka_config.clone(),
            };
            let messages: Vec<_> = reports.iter().map(|report| report.to_string().into_bytes()).collect();
            return tokio::task::spawn_blocking(move || kafka.send(&messages))
                .await?
                .map(|()| Vec::new())
                .map_err(|why| anyhow!(why));
        }
        let mut refused = Vec::new();
        for (some, first) in reports.chunks(BATCH).zip((0..).step_by(BATCH)) {
            let answer = client.ask(client.request(Method::POST, &["v1", "events"]).json(some)).await?;
            let refusal =
                |own: &Value| (first + own["index"].as_u64().unwrap_or(0) as usize, plain(&own["detail"]));
            refused.extend(list(&answer["refused"]).iter().map(refusal));
        }
        Ok(refused)
    }
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Send { file, transport } => {
                let reports = objects(&super::read_text(&file)?)
                    .with_context(|| format!("{} is not JSON", file.display()))?;
                let refused = transport.send(client, &reports).await?;
                refused.iter().for_each(|(index, why)| {
                    output::mention(format!("report {}: {}", index + 1, output::harmless(why)))
                });
                if !refused.is_empty() {
                    bail!(
                        "refused {} of {}; any others are stored",
                        refused.len(),
                        counted(reports.len(), "report")
                    );
                }
                client.print(&serde_json::json!({"sent": reports.len()}), || {
                    say(format!("sent {}", counted(reports.len(), "report")))
                })
            }
            Self::Status => client.show(&["v1", "events", "status"]).await,
            Self::Dead => client.print_list(
                &client.list(&["v1", "events", "dead"], &[], None).await?,
                &["id", "at", "origin", "reason"],
            ),
            Self::Retry { ids } => {
                for id in ids {
                    client
                        .call(Method::POST, &["v1", "events", "dead", &id, "retry"], None)
                        .await
                        .with_context(|| id.clone())?;
                    client.print(&Value::Null, || say(format!("stored {id}")))?;
                }
                Ok(())
            }
            Self::Forget { ids } => {
                for id in ids {
                    client.remove(&["v1", "events", "dead", &id], format!("forgot {id}")).await?;
                }
                Ok(())
            }
        }
    }
}

impl Backfill {
    pub async fn run(self, client: &Client) -> Result<()> {
        let input: Box<dyn tokio::io::AsyncRead + Send + Unpin> = match self.manifest.as_os_str() == "-" {
            true => Box::new(tokio::io::stdin()),
            false => Box::new(
                tokio::fs::File::open(&self.manifest)
                    .await
                    .with_context(|| format!("cannot read {}", self.manifest.display()))?,
            ),
        };
        let body = reqwest::Body::wrap_stream(tokio_util::io::ReaderStream::with_capacity(input, 256 << 10));
        let request = client.request(Method::POST, &["v1", "manifest"]).query(&[("dry_run", self.dry_run)]);
        let answer = client.ask(request.header(reqwest::header::CONTENT_TYPE, "text/csv").body(body)).await?;
        let [rows, refused] = ["rows", "refused"].map(|member| answer[member].as_u64().unwrap_or(0) as usize);
        client.print(&answer, || {
            list(&answer["faults"]).iter().for_each(|own| {
                output::mention(format!("line {}: {}", own["line"], output::harmless(&plain(&own["reason"]))))
            });
            say(format!(
                "{} {}",
                if self.dry_run { "would store" } else { "stored" },
                counted(rows - refused, "row")
            ))
        })?;
        if refused > 0 {
            bail!("refused {refused} of {}; mend those, and send the file again", counted(rows, "row"));
        }
        Ok(())
    }
}
