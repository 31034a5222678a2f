//! A small synced journal before the graph. Oxigraph's own log is not synced and its flush is slow, so a commit is
//! durable once it is here. The journal also remembers which datasets the search index has still to take in.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use oxigraph::model::{Literal, NamedNode, Term, Triple};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{DataDir, Error, Result, write_private};

/// A subject, a predicate, a value, and the value's datatype, its language after an `@`, or nothing for an IRI.
type Stored<T> = (T, T, T, T);

/// One line of the file.
#[derive(Default, Serialize, Deserialize)]
struct Line<T> {
    removed: Vec<Stored<T>>,
    added: Vec<Stored<T>>,
    datasets: Vec<Uuid>,
    is_load: bool,
    #[serde(default)]
    is_indexed: bool,
}

#[derive(Default)]
pub struct Entry {
    pub removed: Vec<Triple>,
    pub added: Vec<Triple>,
    pub datasets: Vec<Uuid>,
    /// What it adds goes into the graph as ready-made files and is not kept here. Among that is the last of
    /// `removed`, by which it is known whether the files got in.
    pub is_load: bool,
    /// The index has the datasets of all earlier entries.
    pub is_indexed: bool,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    length: u64,
    /// The length before the last entry.
    previous: u64,
    /// A restart has failed, after which `file` may be one that no start would read.
    is_astray: bool,
}

fn stored(triple: &Triple) -> Stored<std::borrow::Cow<'_, str>> {
    let (value, kind) = match &triple.object {
        Term::Literal(own) => (
            own.value(),
            own.language().map_or(own.datatype().as_str().into(), |tag| format!("@{tag}").into()),
        ),
        Term::NamedNode(own) => (own.as_str(), "".into()),
        Term::BlankNode(own) => (own.as_str(), "".into()),
    };
    (crate::rdf::subject(triple).into(), triple.predicate.as_str().into(), value.into(), kind)
}

fn triple((subject, predicate, value, kind): Stored<String>) -> Triple {
    let object: Term = match kind.strip_prefix('@') {
        _ if kind.is_empty() => NamedNode::new_unchecked(value).into(),
        Some(language) => Literal::new_language_tagged_literal_unchecked(value, language).into(),
        None => Literal::new_typed_literal(value, NamedNode::new_unchecked(kind)).into(),
    };
    Triple::new(NamedNode::new_unchecked(subject), NamedNode::new_unchecked(predicate), object)
}

fn line(entry: &Entry) -> Vec<u8> {
    let added = if entry.is_load { &[] } else { &entry.added[..] };
    let line = Line {
        removed: entry.removed.iter().map(stored).collect(),
        added: added.iter().map(stored).collect(),
        datasets: entry.datasets.clone(),
        is_load: entry.is_load,
        is_indexed: entry.is_indexed,
    };
    let mut bytes = serde_json::to_vec(&line).unwrap_or_default();
    bytes.push(b'\n');
    bytes
}

impl Journal {
    /// Gives the entries too. A last line that a crash has torn was never acknowledged, and is dropped.
    pub fn open(directory: &DataDir) -> Result<(Self, Vec<Entry>)> {
        let path = directory.path().join("journal");
        if !path.exists() {
            write_private(&path, b"")?;
        }
        let bytes = std::fs::read(&path).map_err(|cause| Error::file(&path, cause))?;
        let (mut entries, mut length) = (Vec::new(), 0);
        for text in bytes.split_inclusive(|byte| *byte == b'\n') {
            match serde_json::from_slice::<Line<String>>(text).ok().filter(|_| text.ends_with(b"\n")) {
                Some(Line { removed, added, datasets, is_load, is_indexed }) => {
                    let [removed, added] = [removed, added].map(|all| all.into_iter().map(triple).collect());
                    entries.push(Entry { removed, added, datasets, is_load, is_indexed });
                }
                None if length + text.len() == bytes.len() => break,
                None => return Err(Error::file(&path, "it is damaged before its last line")),
            }
            length += text.len();
        }
        Ok((Self::at(path, length as u64)?, entries))
    }

    fn at(path: PathBuf, length: u64) -> Result<Self> {
        let file =
            OpenOptions::new().append(true).open(&path).and_then(|file| file.set_len(length).map(|()| file));
        Ok(Self {
            file: file.map_err(|cause| Error::file(&path, cause))?,
            path,
            length,
            previous: length,
            is_astray: false,
        })
    }

    pub fn bytes(&self) -> u64 {
        self.length
    }

    pub fn is_astray(&self) -> bool {
        self.is_astray
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        let line = line(entry);
        self.previous = self.length;
        self.length += line.len() as u64;
        self.file.write_all(&line).and_then(|()| self.file.sync_data()).map_err(|cause| {
            self.take_back();
            Error::io(&self.path, cause)
        })
    }

    /// Drops the last entry, which the graph did not take.
    pub fn take_back(&mut self) {
        self.length = self.previous;
        if let Err(cause) = self.file.set_len(self.length).and_then(|()| self.file.sync_data()) {
            tracing::error!("a failed change stays in {}: {cause}", self.path.display());
        }
    }

    /// Starts anew once the graph has been flushed, with the datasets that are still to be indexed.
    pub fn restart(&mut self, datasets: Vec<Uuid>) -> Result<()> {
        let bytes =
            if datasets.is_empty() { Vec::new() } else { line(&Entry { datasets, ..Entry::default() }) };
        self.is_astray = true;
        write_private(&self.path, &bytes)?;
        *self = Self::at(self.path.clone(), bytes.len() as u64)?;
        Ok(())
    }
}
