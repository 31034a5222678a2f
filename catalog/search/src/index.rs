//! The index on disk, and writing to it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tantivy::index::SegmentId;
use tantivy::indexer::IndexWriterOptions;
use tantivy::schema::{FAST, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions};
use tantivy::{IndexReader, IndexWriter, ReloadPolicy, SegmentReader, TantivyDocument, Term};
use uuid::Uuid;

use crate::entry::Part;
use crate::segment::Segment;
use crate::{Entry, Result};

/// Stored with each commit. An index with another, or with none, is built anew.
const VERSION: &str = "1";
const WRITER_BYTES: usize = 96 << 20;
/// How many sets of signals a writer remembers the words of.
const REMEMBERED_SETS: usize = 10_000;

pub const ID: &str = "id";
pub const ID_HALVES: [&str; 2] = ["id_high", "id_low"];
pub const CLASS: &str = "class";
pub const KEY: &str = "key";
pub const OWNER: &str = "owner";
pub const VARIABLES: &str = "variables";
/// The same for datasets of one source that have the same variables.
pub const LAYOUT: &str = "layout";
pub const SIGNAL_SET: &str = "signal_set";
pub const RECORDED: [&str; 2] = ["recorded_from", "recorded_until"];

pub struct Index {
    pub(crate) schema: Schema,
    pub(crate) reader: IndexReader,
    writer: Mutex<IndexWriter>,
    /// A segment's columns never change, so they are decoded once.
    segments: Mutex<HashMap<SegmentId, Arc<Segment>>>,
    /// It holds nothing, whatever the catalog does, and is to be built.
    pub is_new: bool,
}

/// What is not committed is dropped.
pub struct Writer<'a> {
    index: &'a Index,
    writer: MutexGuard<'a, IndexWriter>,
    words: HashMap<Uuid, String>,
    is_dirty: bool,
}

fn schema() -> Schema {
    let mut schema = Schema::builder();
    let exact = TextFieldIndexing::default().set_index_option(IndexRecordOption::Basic).set_fieldnorms(false);
    let indexed =
        |tokenizer| TextOptions::default().set_indexing_options(exact.clone().set_tokenizer(tokenizer));
    for part in Part::ALL {
        schema.add_text_field(part.field(), indexed("whitespace"));
    }
    for name in [ID, SIGNAL_SET] {
        schema.add_text_field(name, indexed("raw"));
    }
    for name in [CLASS, KEY, OWNER, LAYOUT] {
        schema.add_text_field(name, FAST);
    }
    schema.add_text_field(VARIABLES, STRING | FAST);
    for name in ID_HALVES {
        schema.add_u64_field(name, FAST);
    }
    for name in RECORDED {
        schema.add_i64_field(name, FAST);
    }
    schema.build()
}

impl Index {
    /// One that cannot be read is replaced by an empty one.
    pub fn open(folder: &Path) -> Result<Self> {
        let is_current = |index: &tantivy::Index| {
            index.schema() == schema()
                && index.load_metas().is_ok_and(|metas| metas.payload.as_deref() == Some(VERSION))
        };
        let old = tantivy::Index::open_in_dir(folder).ok().filter(is_current);
        if let Some(index) = old.and_then(|index| Self::on(&index, false).ok()) {
            return Ok(index);
        }
        for entry in std::fs::read_dir(folder)? {
            std::fs::remove_file(entry?.path())?;
        }
        Self::on(&tantivy::Index::create_in_dir(folder, schema())?, true)
    }

    fn on(index: &tantivy::Index, is_new: bool) -> Result<Self> {
        let options =
            IndexWriterOptions::builder().memory_budget_per_thread(WRITER_BYTES).num_worker_threads(1);
        Ok(Self {
            schema: index.schema(),
            reader: index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?,
            writer: Mutex::new(index.writer_with_options(options.num_merge_threads(1).build())?),
            segments: Mutex::default(),
            is_new,
        })
    }

    /// There is one at a time.
    pub fn writer(&self) -> Writer<'_> {
        Writer { index: self, writer: self.writer.lock(), words: HashMap::new(), is_dirty: false }
    }

    /// The names of all columns and signals, and of some that have gone.
    pub fn variables(&self) -> Result<std::collections::BTreeSet<String>> {
        let mut names = std::collections::BTreeSet::new();
        for reader in self.reader.searcher().segment_readers() {
            names.extend(self.segment(reader)?.variable_names.iter().cloned());
        }
        Ok(names)
    }

    pub(crate) fn segment(&self, reader: &SegmentReader) -> Result<Arc<Segment>> {
        if let Some(known) = self.segments.lock().get(&reader.segment_id()) {
            return Ok(known.clone());
        }
        let segment = Arc::new(Segment::read(reader)?);
        self.segments.lock().insert(reader.segment_id(), segment.clone());
        Ok(segment)
    }

    pub(crate) fn term(&self, field: &str, text: &str) -> Result<Term> {
        Ok(Term::from_field_text(self.schema.get_field(field)?, text))
    }
}

fn joined(entry: &Entry, part: Part) -> String {
    Vec::from_iter(entry.words(part)).join(" ")
}

impl Writer<'_> {
    pub fn remove(&mut self, id: Uuid) -> Result<()> {
        self.is_dirty = true;
        self.writer.delete_term(self.index.term(ID, &id.simple().to_string())?);
        Ok(())
    }

    /// The index must not hold it already.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        self.is_dirty = true;
        let (mut document, field) = (TantivyDocument::new(), |name| self.index.schema.get_field(name));
        for part in [Part::Name, Part::Keywords, Part::Text] {
            document.add_text(field(part.field())?, joined(entry, part));
        }
        if !entry.variables.is_empty() {
            let names = serde_json::to_vec(&entry.variables).unwrap_or_default();
            let layout = Uuid::new_v5(&entry.class.source, &names);
            if self.words.len() > REMEMBERED_SETS {
                self.words.clear();
            }
            let words = self.words.entry(layout).or_insert_with(|| joined(entry, Part::Variables));
            document.add_text(field(Part::Variables.field())?, words);
            document.add_text(field(LAYOUT)?, layout.simple().to_string());
            let variables = field(VARIABLES)?;
            entry.variables.iter().for_each(|name| document.add_text(variables, name));
        }
        let class = serde_json::to_string(&entry.class).unwrap_or_default();
        let texts = [
            (ID, Some(entry.id.simple().to_string())),
            (CLASS, Some(crate::segment::fitted(class, &entry.class))),
            (KEY, Some(entry.key())),
            (OWNER, entry.owner.clone()),
            (SIGNAL_SET, entry.signal_set.map(|id| id.simple().to_string())),
        ];
        for (name, text) in texts.into_iter().filter_map(|(name, text)| Some((name, text?))) {
            document.add_text(field(name)?, text);
        }
        for (name, half) in ID_HALVES.into_iter().zip(<[u64; 2]>::from(entry.id.as_u64_pair())) {
            document.add_u64(field(name)?, half);
        }
        for (name, end) in RECORDED.into_iter().zip(entry.recorded.into_iter().flat_map(<[_; 2]>::from)) {
            document.add_i64(field(name)?, end.timestamp_millis());
        }
        self.writer.add_document(document)?;
        Ok(())
    }

    /// Makes it all durable, and seen by the next search.
    pub fn commit(&mut self) -> Result<()> {
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(VERSION);
        commit.commit()?;
        self.is_dirty = false;
        self.index.reader.reload()?;
        let searcher = self.index.reader.searcher();
        let current: Vec<_> = searcher.segment_readers().iter().map(SegmentReader::segment_id).collect();
        self.index.segments.lock().retain(|id, _| current.contains(id));
        Ok(())
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        if self.is_dirty {
            let _ = self.writer.rollback();
        }
    }
}
