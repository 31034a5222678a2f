//! A report, whichever format it came in.

use std::collections::BTreeSet;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, TimeDelta, Utc};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{Location, native, openlineage};

const MOST_DATASETS: usize = 10_000;
const MOST_SIGNALS: usize = 50_000;
const MOST_KEYWORDS: usize = 200;
const LONGEST_NAME: usize = 512;
const LONGEST_TEXT: usize = 16 << 10;
/// How far ahead a job's clock may be. A later report would outrank all that follow it.
const CLOCK_SKEW: TimeDelta = TimeDelta::hours(24);

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// When it was so. Of two reports, the later is believed.
    pub at: DateTime<Utc>,
    pub run: Option<RunReport>,
    pub inputs: Vec<Location>,
    pub outputs: Vec<(Location, Output)>,
    /// It is believed over another of the same time.
    pub corrects: bool,
    /// Its tags are another system's, so one that the lake lacks is a keyword. Its signals are a schema's fields.
    pub is_foreign: bool,
}

#[derive(Clone, Debug)]
pub struct RunReport {
    pub job: String,
    pub key: String,
    pub agent: Option<String>,
    pub modifies: bool,
    pub state: State,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[serde(alias = "started")]
    Running,
    #[default]
    Succeeded,
    Failed,
    Aborted,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub bytes: Option<u64>,
    pub rows: Option<u64>,
    pub media_type: Option<String>,
    pub description: Option<String>,
    pub owner: Option<String>,
    pub recorded_from: Option<DateTime<Utc>>,
    pub recorded_until: Option<DateTime<Utc>>,
    pub signals: BTreeSet<String>,
    pub tags: BTreeSet<String>,
    pub keywords: BTreeSet<String>,
    pub moved_from: Option<Location>,
    pub removed: bool,
}

/// In ISO 8601, and in UTC if it names no zone. A date is its first moment or, as an `end`, its last.
pub fn moment(field: &str, text: &str, end: bool) -> Result<DateTime<Utc>, String> {
    let mut own = text.trim().replacen(' ', "T", 1);
    if own.get(4..5) == Some("/") {
        own = own.replacen('/', "-", 2);
    }
    let zoned = || {
        DateTime::parse_from_rfc3339(&own)
            .or_else(|_| DateTime::parse_from_str(&own, "%Y-%m-%dT%H:%M:%S%.f%#z"))
    };
    let zoneless =
        || own.parse::<NaiveDateTime>().or_else(|_| NaiveDateTime::parse_from_str(&own, "%Y-%m-%dT%H:%M"));
    let within_day = if end { TimeDelta::days(1) - TimeDelta::milliseconds(1) } else { TimeDelta::zero() };
    let day = || own.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).checked_add_signed(within_day);
    let time =
        zoned().ok().map(|time| time.to_utc()).or_else(|| Some(zoneless().ok().or_else(day)?.and_utc()));
    let time =
        time.filter(|time| (1000..=9999).contains(&time.year()) && time.timestamp_subsec_millis() < 1000);
    time.map(|time| time.trunc_subsecs(3)).ok_or_else(|| {
        format!("\"{field}\" is \"{text:.40}\", and must be like 2030-01-31 or 2030-01-31T09:00:00Z, with the year first")
    })
}

pub(crate) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json)).map_err(|error| {
        match error.path().to_string().as_str() {
            "." => format!("the report is not valid: {:.300}", error.inner().to_string()),
            place => format!("\"{place:.200}\" is not valid: {:.300}", error.inner().to_string()),
        }
    })
}

impl Report {
    /// In the lake's own format or in OpenLineage's, which is known by its `eventTime`.
    pub fn parse(message: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Marks {
            #[serde(rename = "eventTime")]
            event_time: Option<IgnoredAny>,
            producer: Option<IgnoredAny>,
        }
        let json = message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(message).trim_ascii();
        if !json.starts_with(b"{") {
            return Err("a report must be a JSON object".into());
        }
        let marks: Marks =
            serde_json::from_slice(json).map_err(|cause| format!("the report is not JSON: {cause}"))?;
        if marks.event_time.or(marks.producer).is_some() {
            openlineage::parse(json)
        } else {
            native::parse(json)
        }?
        .checked()
    }

    pub(crate) fn checked(mut self) -> Result<Self, String> {
        if self.inputs.len() + self.outputs.len() > MOST_DATASETS {
            return Err(format!("a report names at most {MOST_DATASETS} datasets; send several for one run"));
        }
        let ends = self.run.iter().flat_map(|run| [run.started_at, run.ended_at]).flatten();
        if let Some(time) = ends.chain([self.at]).find(|time| *time > Utc::now() + CLOCK_SKEW) {
            return Err(format!("the time {time} is in the future; check the job's clock"));
        }
        let name = |what: &str, name: &String| match (1..=LONGEST_NAME).contains(&name.len())
            && !name.contains(char::is_control)
        {
            true => Ok(()),
            false => Err(format!("{what} must be 1 to {LONGEST_NAME} bytes, with no control characters")),
        };
        if let Some(run) = &mut self.run {
            [&run.job, &run.key]
                .into_iter()
                .chain(&run.agent)
                .try_for_each(|own| name("a job, a run or an agent", own))?;
            run.error.iter_mut().for_each(|error| error.truncate(error.floor_char_boundary(LONGEST_TEXT)));
        }
        for (location, output) in &self.outputs {
            let fits = output.signals.len() <= MOST_SIGNALS
                && output.keywords.len() + output.tags.len() <= MOST_KEYWORDS
                && output.description.as_ref().is_none_or(|text| text.len() <= LONGEST_TEXT)
                && [output.bytes, output.rows]
                    .into_iter()
                    .flatten()
                    .all(|count| i64::try_from(count).is_ok());
            if !fits {
                return Err(format!(
                    "{location} is past a limit: {MOST_SIGNALS} signals, {MOST_KEYWORDS} tags and keywords, \
                     {LONGEST_TEXT} bytes of description, or counts of 63 bits"
                ));
            }
            output
                .signals
                .iter()
                .chain(&output.keywords)
                .try_for_each(|own| name("a signal's name or a keyword", own))?;
        }
        Ok(self)
    }
}
