use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// A segment ends at this size or age, so that retention can drop old receipts whole.
const SEGMENT_BYTES: usize = 4 << 20;
const SEGMENT_AGE: Duration = Duration::from_secs(24 * 3600);

/// A query has a line when it starts and another when it ends, or just one if it is refused.
#[derive(Serialize, Deserialize)]
struct Line<R> {
    first: bool,
    receipt: R,
}

pub trait Record: Serialize + DeserializeOwned {
    /// A UUID of version 7, which is its first field.
    fn id(&self) -> Uuid;

    /// Called for one that an earlier run of the gateway wrote, and so can no longer be under way.
    fn orphan(&mut self) {}
}

pub struct Log<R> {
    folder: PathBuf,
    /// Any receipt with a lower id is from an earlier run.
    opened: Uuid,
    writing: Mutex<Writing>,
    record: PhantomData<fn() -> R>,
}

#[derive(Default)]
struct Writing {
    segment: Option<Segment>,
    unsynced: Vec<Arc<File>>,
}

struct Segment {
    file: Arc<File>,
    path: PathBuf,
    bytes: usize,
    begun: Instant,
}

impl<R: Record> Log<R> {
    /// Each run begins a segment of its own, so a line that a crash cut short is never continued.
    pub fn open(folder: &Path) -> Self {
        Self { folder: folder.into(), opened: Uuid::now_v7(), writing: Mutex::default(), record: PhantomData }
    }

    /// Once this returns, the line outlives the process. It outlives a power cut after the next [`Self::sync`].
    pub fn append(&self, receipt: &R, first: bool) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line { first, receipt })?;
        line.push(b'\n');
        let mut writing = self.writing.lock();
        let open = writing
            .segment
            .take()
            .filter(|segment| segment.bytes < SEGMENT_BYTES && segment.begun.elapsed() < SEGMENT_AGE);
        let mut segment = match open {
            Some(segment) => segment,
            None => {
                let path = self.path(Uuid::now_v7());
                let file = OpenOptions::new().append(true).create_new(true).open(&path)?;
                Segment { file: file.into(), path, bytes: 0, begun: Instant::now() }
            }
        };
        if let Err(cause) = (&*segment.file).write_all(&line) {
            // On a full disk, each attempt would leave another empty segment.
            let _ = (segment.bytes == 0).then(|| fs::remove_file(&segment.path));
            return Err(cause);
        }
        if segment.bytes == 0 {
            writing.unsynced.push(File::open(&self.folder)?.into());
        }
        segment.bytes += line.len();
        if !writing.unsynced.iter().any(|file| Arc::ptr_eq(file, &segment.file)) {
            writing.unsynced.push(segment.file.clone());
        }
        writing.segment = Some(segment);
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        let files = std::mem::take(&mut self.writing.lock().unsynced);
        files.iter().try_for_each(|file| file.sync_all())
    }

    /// Removes the segments whose last line is older than `age`.
    pub fn forget(&self, age: Duration) -> io::Result<()> {
        let mut writing = self.writing.lock();
        for (at, segment) in self.segments()?.into_iter().enumerate() {
            if fs::metadata(self.path(segment))?.modified()?.elapsed().is_ok_and(|elapsed| elapsed > age) {
                writing.segment.take_if(|_| at == 0);
                fs::remove_file(self.path(segment))?;
            }
        }
        Ok(())
    }

    pub fn get(&self, id: Uuid) -> io::Result<Option<R>> {
        let mark = format!("\"id\":\"{id}\"");
        for segment in self.segments()? {
            let lines = self.read(segment)?;
            let mut found =
                lines.lines().rev().filter(|line| line.contains(&mark)).filter_map(|line| self.parse(line));
            if let Some(line) = found.find(|line| line.receipt.id() == id) {
                return Ok(Some(line.receipt));
            }
            if segment < id {
                break;
            }
        }
        Ok(None)
    }

    /// Visits the records from the last to start to the first, until it has passed `since`. If there are a few
    /// `marks`, it reads only lines that have one of them, which is much quicker. With many it reads every line.
    pub fn visit(
        &self,
        marks: &[Uuid],
        since: Option<DateTime<Utc>>,
        mut visit: impl FnMut(R) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let marks: Vec<_> = marks.iter().filter(|_| marks.len() <= 16).map(Uuid::to_string).collect();
        let is_marked = |line: &&str| marks.is_empty() || marks.iter().any(|mark| line.contains(mark));
        let mut ends = HashMap::new();
        for segment in self.segments()? {
            let lines = self.read(segment)?;
            for Line { first, receipt } in
                lines.lines().rev().filter(is_marked).filter_map(|line| self.parse(line))
            {
                if !first {
                    ends.entry(receipt.id()).or_insert(receipt);
                } else if visit(ends.remove(&receipt.id()).unwrap_or(receipt)).is_break() {
                    return Ok(());
                }
            }
            let begun = segment.get_timestamp().map(|time| time.to_unix().0.cast_signed());
            if begun.zip(since).is_some_and(|(begun, since)| begun < since.timestamp()) {
                break;
            }
        }
        Ok(())
    }

    fn parse(&self, line: &str) -> Option<Line<R>> {
        let mut line: Line<R> = serde_json::from_str(line).ok()?;
        if line.receipt.id() < self.opened {
            line.receipt.orphan();
        }
        Some(line)
    }

    fn read(&self, segment: Uuid) -> io::Result<String> {
        match fs::read(self.path(segment)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            bytes => Ok(String::from_utf8_lossy(&bytes?).into_owned()),
        }
    }

    /// Each is named by an id from when it began. The newest comes first.
    fn segments(&self) -> io::Result<Vec<Uuid>> {
        let names = fs::read_dir(&self.folder)?
            .map(|entry| Ok(entry?.file_name()))
            .collect::<io::Result<Vec<_>>>()?;
        let mut segments: Vec<Uuid> =
            names.iter().filter_map(|name| name.to_str()?.strip_suffix(".jsonl")?.parse().ok()).collect();
        segments.sort_by(|a, b| b.cmp(a));
        Ok(segments)
    }

    fn path(&self, segment: Uuid) -> PathBuf {
        self.folder.join(format!("{segment}.jsonl"))
    }
}
