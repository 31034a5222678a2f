//! Taking reports in: as messages, as a manifest, and again from the dead letters.

use std::io::Read;

use chrono::{DateTime, Utc};
use uuid::Uuid;
use vlake_ingest::{DeadLetter, Manifest, Report};

use crate::population::Population;
use crate::{Error, Result, Session};

/// The rows of a manifest that go into one commit.
const CHUNK: usize = 40_000;
/// And how many of their signals and inputs.
const CHUNK_NAMES: usize = 2_000_000;
const FAULTS_NAMED: usize = 100;

#[derive(Default)]
pub struct Backfill {
    pub rows: u64,
    pub refused: u64,
    /// The first few, each with its line.
    pub faults: Vec<(u64, String)>,
}

fn unwritten(cause: std::io::Error) -> Error {
    Error::unwritten("the dead letters cannot be used", cause)
}

impl Session {
    /// In one commit, with the outcome of each. With `at_leisure`, searches do not wait for the new datasets.
    fn take_reports(&self, reports: &[&Report], at_leisure: bool, dry_run: bool) -> Result<Vec<Result<()>>> {
        let together = self.commit_unless(dry_run, |session, change| {
            if at_leisure {
                change.at_leisure();
            }
            let mut population = Population::new(session, change);
            reports.iter().map(|report| population.take(report)).collect()
        });
        match (together, reports) {
            (Err(error), _) if error.is_the_gateways() => Err(error),
            (Err(error), [_]) => Ok(vec![Err(error)]),
            // One has spoiled the change, and must not hold the others up.
            (Err(_), _) => {
                let (first, second) = reports.split_at(reports.len() / 2);
                Ok([
                    self.take_reports(first, at_leisure, dry_run)?,
                    self.take_reports(second, at_leisure, dry_run)?,
                ]
                .concat())
            }
            (taken, _) => taken,
        }
    }

    fn take_parsed(
        &self,
        parsed: &[Result<Report, String>],
        at_leisure: bool,
        dry_run: bool,
    ) -> Result<Vec<Result<()>>> {
        let reports: Vec<_> = parsed.iter().flatten().collect();
        let taken =
            if reports.is_empty() { Vec::new() } else { self.take_reports(&reports, at_leisure, dry_run)? };
        let mut taken = taken.into_iter();
        Ok(parsed
            .iter()
            .map(|own| {
                own.as_ref().map_or_else(|why| Err(Error::invalid(why)), |_| taken.next().unwrap_or(Ok(())))
            })
            .collect())
    }

    /// Each message comes with its origin. One that is refused becomes a dead letter.
    pub(crate) fn take_messages(
        &self,
        messages: &[(String, &[u8])],
        at_leisure: bool,
    ) -> Result<Vec<Result<()>>> {
        let parsed: Vec<_> = messages.iter().map(|(_, message)| Report::parse(message)).collect();
        let outcomes = self.take_parsed(&parsed, at_leisure, false)?;
        let refused = messages.iter().zip(&outcomes).filter_map(|((origin, message), outcome)| {
            Some(DeadLetter::new(
                origin.clone(),
                &self.user.caller.name,
                outcome.as_ref().err()?.detail.clone(),
                message,
            ))
        });
        self.lake.dead_letters.put(&refused.collect::<Vec<_>>()).map_err(unwritten)?;
        Ok(outcomes)
    }

    pub fn report(&self, messages: &[&[u8]]) -> Result<Vec<Result<()>>> {
        self.require_reporter()?;
        self.take_messages(
            &messages.iter().map(|message| ("http".into(), *message)).collect::<Vec<_>>(),
            false,
        )
    }

    /// It is committed in parts as it is read. A row that is refused holds up no other, and sending it all again
    /// changes only what differs.
    pub fn backfill(&self, input: impl Read, dry_run: bool) -> Result<Backfill> {
        self.require_reporter()?;
        let (mut manifest, mut outcome) =
            (Manifest::open(input).map_err(Error::invalid)?, Backfill::default());
        loop {
            let (mut lines, mut parsed, mut names, mut broken) = (Vec::new(), Vec::new(), 0, None);
            while parsed.len() < CHUNK && names < CHUNK_NAMES && broken.is_none() {
                match manifest.next() {
                    Some(Ok((line, report))) => {
                        let outputs =
                            report.iter().flat_map(|own| &own.outputs).map(|(_, own)| own.signals.len());
                        names += outputs.chain(report.iter().map(|own| 30 * own.inputs.len())).sum::<usize>();
                        lines.push(line);
                        parsed.push(report);
                    }
                    Some(Err(why)) => broken = Some(why),
                    None => break,
                }
            }
            // The index takes in one part while the next is stored, and no more is left waiting.
            if parsed.is_empty() || self.lake.catalog.unindexed() > CHUNK {
                self.lake.index_touched()?;
            }
            for (line, taken) in lines.into_iter().zip(self.take_parsed(&parsed, true, dry_run)?) {
                outcome.rows += 1;
                outcome.refused += u64::from(taken.is_err());
                let is_named = outcome.faults.len() < FAULTS_NAMED;
                outcome.faults.extend(taken.err().filter(|_| is_named).map(|error| (line, error.detail)));
            }
            match broken {
                Some(why) => {
                    return Err(Error::invalid(format!(
                        "{why}; the {} rows before it were read",
                        outcome.rows
                    )));
                }
                None if parsed.is_empty() => return Ok(outcome),
                None => {}
            }
        }
    }

    /// Newest first, each with its place in that order. They may hold anything, and so are for administrators.
    #[allow(clippy::type_complexity, reason = "letters with their cursors")]
    pub fn dead_letters(
        &self,
        after: Option<(DateTime<Utc>, Uuid)>,
        limit: usize,
    ) -> Result<Vec<((DateTime<Utc>, Uuid), DeadLetter)>> {
        self.require_admin("see the dead letters")?;
        let letters = &self.lake.dead_letters;
        let rest = letters
            .list()
            .map_err(unwritten)?
            .into_iter()
            .filter(|own| after.is_none_or(|after| *own < after));
        let read = |place: (_, Uuid)| letters.get(place.1).map(|letter| Some((place, letter?))).transpose();
        rest.filter_map(read).take(limit).collect::<Result<_, _>>().map_err(unwritten)
    }

    fn dead_letter(&self, id: &str) -> Result<DeadLetter> {
        self.require_admin("handle the dead letters")?;
        let letter = id.parse().map_or(Ok(None), |id| self.lake.dead_letters.get(id)).map_err(unwritten)?;
        letter.ok_or_else(|| Error::missing("dead letter", id))
    }

    /// With the rights that its user has now. If it is refused again, it stays with the new reason.
    pub fn retry_dead_letter(&self, id: &str) -> Result<()> {
        let letter = self.dead_letter(id)?;
        let theirs = self.lake.acting_for(&letter.user)?;
        theirs.require_reporter()?;
        theirs
            .take_messages(&[(letter.origin, letter.message.as_bytes())], false)?
            .into_iter()
            .collect::<Result<()>>()?;
        self.lake.dead_letters.remove(letter.id).map_err(unwritten)
    }

    pub fn delete_dead_letter(&self, id: &str) -> Result<()> {
        self.lake.dead_letters.remove(self.dead_letter(id)?.id).map_err(unwritten)
    }
}
