//! The messages that could not be taken, each in a file of its own with the reason.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use chrono::{DateTime, Utc};
use regex::Regex;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeadLetter {
    /// The same for the same message from the same user, however often it comes.
    pub id: Uuid,
    pub at: DateTime<Utc>,
    /// Its topic, partition and offset, or `http`.
    pub origin: String,
    /// Whose rights it was tried with.
    pub user: String,
    pub reason: String,
    /// With what is not UTF-8 replaced, and without the credentials of its URLs.
    pub message: String,
}

/// Without the logins of URLs, and their parameters that are named like secrets.
fn scrubbed(text: &str) -> String {
    const KEPT_THEN_SECRET: [&str; 5] = [
        // This is a container, and no login.
        r#"((?:abfs|wasb)s?://[^/\s":@]*@)"#,
        r#"(://)[^/\s"]*@"#,
        r#"(://)[^/\s":@]*:[0-9]*[^0-9/\s"@?;][^\s"@]*@"#,
        r#"(jdbc:oracle:\w+:)[^\s"@]*@"#,
        r#"(?i)([?&;][\w-]*(?:sig|signature|token|password|pwd|secret|credential|key)=)[^&\s"\\]+"#,
    ];
    static SECRETS: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(&KEPT_THEN_SECRET.join("|")));
    SECRETS.as_ref().map_or("".into(), |secrets| secrets.replace_all(text, "$1$2$3$4$5")).into()
}

impl DeadLetter {
    pub fn new(origin: String, user: &str, reason: String, message: &[u8]) -> Self {
        let (message, reason) = (scrubbed(&String::from_utf8_lossy(message)), scrubbed(&reason));
        let id = Uuid::new_v5(&Uuid::new_v5(&Uuid::NAMESPACE_OID, user.as_bytes()), message.as_bytes());
        Self { id, at: Utc::now(), origin, user: user.into(), reason, message }
    }
}

pub struct DeadLetters(pub PathBuf);

fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl DeadLetters {
    /// Returns once they are on the disk.
    pub fn put(&self, letters: &[DeadLetter]) -> io::Result<()> {
        for letter in letters {
            let draft = self.0.join(format!("{}.new", Uuid::new_v4()));
            let mut file = File::create(&draft)?;
            file.write_all(&serde_json::to_vec(letter)?).and_then(|()| file.sync_data())?;
            fs::rename(draft, self.0.join(letter.id.to_string()))?;
        }
        if letters.is_empty() { Ok(()) } else { File::open(&self.0)?.sync_all() }
    }

    pub fn get(&self, id: Uuid) -> io::Result<Option<DeadLetter>> {
        let json = unless_gone(fs::read(self.0.join(id.to_string())))?;
        Ok(json.map(|json| serde_json::from_slice(&json)).transpose()?)
    }

    pub fn remove(&self, id: Uuid) -> io::Result<()> {
        unless_gone(fs::remove_file(self.0.join(id.to_string()))).map(drop)
    }

    /// Each with when it last came, newest first.
    pub fn list(&self) -> io::Result<Vec<(DateTime<Utc>, Uuid)>> {
        let mut all = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            let id = entry.file_name().to_str().and_then(|name| name.parse().ok());
            all.extend(
                unless_gone(entry.metadata().and_then(|own| own.modified()))?.map(DateTime::from).zip(id),
            );
        }
        all.sort_by(|a, b| b.cmp(a));
        Ok(all)
    }

    pub fn forget(&self, age: Duration) -> io::Result<()> {
        let is_old = |at: &DateTime<Utc>| (Utc::now() - at).to_std().is_ok_and(|own| own > age);
        self.list()?.into_iter().filter(|(at, _)| is_old(at)).try_for_each(|(_, id)| self.remove(id))
    }
}
