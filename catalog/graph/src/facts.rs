//! What jobs and other catalogs say of a dataset, and how their statements combine. The outcome depends neither on
//! the order in which they come, nor on how often.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use oxigraph::model::{NamedNode, Term};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;
use vlake_metamodel::Place;

use crate::Head;

/// No harvest erases these.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    /// When its data was recorded.
    pub recorded: Period,
    /// The identifier of its [`crate::SignalSet`].
    pub signals: Option<Uuid>,
    /// When a harvest last found its schema, or a file's size, to differ from what was known.
    pub changed_at: Option<DateTime<Utc>>,
    /// It may have been written after something was derived from it. Only such datasets make others stale.
    pub rewritten: bool,
    /// On a tombstone, the dataset that it has become.
    pub replaced_by: Option<Uuid>,
    /// For a table that the gateway has written.
    pub making: Option<crate::Making>,
    /// For one that has been migrated, the copy that it is read from.
    pub read_from: Option<Uuid>,
    /// Where an external dataset is.
    pub location: Option<String>,
    /// An external dataset's distributions.
    pub copies: Vec<Copy>,
    /// Statements in other vocabularies, which are kept and mean nothing to the lake.
    pub notes: Vec<(NamedNode, Term)>,
    pub(crate) reported: Reported,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Period {
    pub from: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Copy {
    pub url: Option<NamedNode>,
    pub media_type: Option<String>,
    pub bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    Written,
    Moved,
    Run,
    Bytes,
    Rows,
    Media,
    Description,
    Owner,
    Recorded,
    Signals,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Reported {
    /// The time, in milliseconds, of the statement that each part is from.
    times: BTreeMap<Part, i64>,
    /// A digest of each text that a person may also write, so that theirs is told from it and stays.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    digests: BTreeMap<Part, String>,
    /// Each is put on once, so that a replay does not undo a person's taking it off.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    tags: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    keywords: BTreeSet<String>,
    /// The user who first described an external dataset.
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<Uuid>,
}

/// What was said, at one time, of a dataset that had been written.
#[derive(Clone, Debug, Default)]
pub struct Statement {
    pub at: DateTime<Utc>,
    /// It wins over another of the same time, as a corrected file should.
    pub corrects: bool,
    pub run: Option<Uuid>,
    pub bytes: Option<u64>,
    pub rows: Option<u64>,
    pub media_type: Option<String>,
    pub description: Option<String>,
    pub owner: Option<String>,
    pub recorded: Period,
    pub signals: Option<Uuid>,
    pub tags: BTreeSet<String>,
    pub keywords: BTreeSet<String>,
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..6])
}

impl Facts {
    /// The time of the latest statement.
    pub fn written_at(&self) -> Option<DateTime<Utc>> {
        DateTime::from_timestamp_millis(*self.reported.times.get(&Part::Written)?)
    }

    /// When it last came from another place.
    pub fn moved_at(&self) -> Option<DateTime<Utc>> {
        DateTime::from_timestamp_millis(*self.reported.times.get(&Part::Moved)?)
    }

    pub fn note_move(&mut self, at: DateTime<Utc>) {
        let latest = self.moved_at().map_or(at, |then| then.max(at));
        self.reported.times.insert(Part::Moved, latest.timestamp_millis());
    }

    pub fn reporter(&self) -> Option<Uuid> {
        self.reported.by
    }

    pub fn note_reporter(&mut self, user: Uuid) {
        self.reported.by.get_or_insert(user);
    }

    pub(crate) fn has_reported_media_type(&self) -> bool {
        self.reported.times.contains_key(&Part::Media)
    }
}

impl Reported {
    /// The later statement wins, and of two of one time that with the greater value. True if `own` was set.
    fn merge<T: Ord>(&mut self, part: Part, said: &Statement, own: &mut T, new: Option<T>) -> bool {
        let (Some(new), at) = (new, said.at.timestamp_millis()) else { return false };
        let wins =
            self.times.get(&part).is_none_or(|then| (at, said.corrects || new > *own) > (*then, false));
        if wins {
            self.times.insert(part, at);
            *own = new;
        }
        wins
    }

    fn merge_text(&mut self, part: Part, said: &Statement, own: &mut Option<String>, new: &Option<String>) {
        let mut last = self.digests.get(&part).cloned();
        let is_untouched = own.as_deref().map(digest) == last;
        if self.merge(part, said, &mut last, new.as_deref().map(|text| Some(digest(text)))) {
            self.digests.extend(last.map(|last| (part, last)));
            if is_untouched {
                own.clone_from(new);
            }
        }
    }
}

impl Head {
    /// What a harvest has measured stays as it is.
    pub fn take(&mut self, said: &Statement) {
        let (is_harvested, facts, curation) = (self.is_harvested(), &mut self.facts, &mut self.curation);
        let reported = &mut facts.reported;
        reported.merge(Part::Written, said, &mut (), Some(()));
        reported.merge(Part::Signals, said, &mut facts.signals, said.signals.map(Some));
        let recorded = Some(said.recorded).filter(|period| *period != Period::default());
        let (mut latest, old) = (facts.recorded, facts.recorded);
        reported.merge(Part::Recorded, said, &mut latest, recorded);
        // Each part of a folder's table has a time of its own.
        facts.recorded = match self.place.as_ref().is_some_and(Place::is_folder) {
            true => Period {
                from: old.from.into_iter().chain(said.recorded.from).min(),
                until: old.until.max(said.recorded.until),
            },
            false => latest,
        };
        reported.merge_text(Part::Description, said, &mut curation.description, &said.description);
        reported.merge_text(Part::Owner, said, &mut curation.owner, &said.owner);
        curation.labels.tags.extend(&said.tags - &reported.tags);
        reported.tags.extend(said.tags.iter().cloned());
        curation.keywords.extend(&said.keywords - &reported.keywords);
        reported.keywords.extend(said.keywords.iter().cloned());

        let mut copy = facts.copies.first_mut();
        if let Some(copy) = &mut copy {
            reported.merge(Part::Media, said, &mut copy.media_type, said.media_type.clone().map(Some));
        } else if let Some(place) = self.place.as_mut().filter(|_| !self.kind.has_rows()) {
            reported.merge(Part::Media, said, &mut place.media_type, said.media_type.clone());
        }
        if !is_harvested {
            let bytes = copy.map_or(&mut self.statistics.bytes, |copy| &mut copy.bytes);
            reported.merge(Part::Bytes, said, bytes, said.bytes.map(Some));
            reported.merge(Part::Rows, said, &mut self.statistics.rows, said.rows.map(Some));
            reported.merge(Part::Run, said, &mut self.activity, said.run.map(Some));
            let dated = facts.written_at().filter(|at| *at != DateTime::UNIX_EPOCH);
            self.modified_at = dated.or(facts.recorded.from).unwrap_or(self.modified_at);
        }
    }

    /// Takes over what was said of the dataset that it was before a move.
    pub fn inherit(&mut self, old: &Self) {
        let (theirs, facts) = (&old.curation, &old.facts);
        for (part, time) in &facts.reported.times {
            let mut said = Statement {
                at: DateTime::from_timestamp_millis(*time).unwrap_or_default(),
                ..Statement::default()
            };
            match part {
                Part::Bytes => said.bytes = old.statistics.bytes,
                Part::Rows => said.rows = old.statistics.rows,
                Part::Media => said.media_type = old.media_type().map(Into::into),
                Part::Description => said.description.clone_from(&theirs.description),
                Part::Owner => said.owner.clone_from(&theirs.owner),
                Part::Recorded => said.recorded = facts.recorded,
                Part::Signals => said.signals = facts.signals,
                Part::Written | Part::Moved | Part::Run => {}
            }
            self.take(&said);
        }
        self.facts.reported.tags.extend(facts.reported.tags.iter().cloned());
        self.facts.reported.keywords.extend(facts.reported.keywords.iter().cloned());
        if self.facts.notes.is_empty() {
            self.facts.notes.clone_from(&facts.notes);
        }
        if let Some(theirs) = &facts.making {
            self.facts.making.get_or_insert_default().inputs.extend(theirs.inputs.iter().cloned());
        }
        self.curation.absorb(theirs.clone());
    }

    /// Notes that a job read it at some time. Until more is known, it is as old as the first such.
    pub fn was_read(&mut self, at: DateTime<Utc>) {
        if !self.is_harvested() && self.facts.written_at().is_none() {
            self.modified_at = self.modified_at.min(at);
        }
    }

    /// Places an external dataset. A location that is no IRI is kept as text alone.
    pub fn locate(&mut self, location: &str) {
        self.facts.location = Some(location.into());
        self.facts.copies = vec![Copy { url: NamedNode::new(location).ok(), ..Copy::default() }];
    }
}
