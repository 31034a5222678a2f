//! What the index is told of one dataset.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{whole_name, words};

/// All that a policy can select a dataset by, but for its identifier. Many datasets share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Class {
    pub source: Uuid,
    pub kind: String,
    pub media_type: Option<String>,
    pub security_class: Option<String>,
    /// Its own and its columns'.
    pub tags: BTreeSet<String>,
    /// Who may see it, and what of it, depends on more than this.
    pub is_special: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub id: Uuid,
    pub class: Class,
    pub schema: String,
    pub name: String,
    /// Its source's name, descriptions, keywords and the like.
    pub texts: Vec<String>,
    pub keywords: Vec<String>,
    /// The names of its columns and its signals.
    pub variables: BTreeSet<String>,
    pub signal_set: Option<Uuid>,
    pub owner: Option<String>,
    pub recorded: Option<(DateTime<Utc>, DateTime<Utc>)>,
}

/// The parts that words are looked for in, best first.
#[derive(Clone, Copy)]
pub enum Part {
    Name,
    Keywords,
    Text,
    Variables,
}

impl Part {
    pub const ALL: [Self; 4] = [Self::Name, Self::Keywords, Self::Text, Self::Variables];

    pub fn field(self) -> &'static str {
        ["name_words", "keyword_words", "text_words", "variable_words"][self as usize]
    }

    /// A word's grade is multiplied by it.
    pub fn weight(self) -> u8 {
        [10, 7, 5, 4][self as usize]
    }
}

impl Entry {
    pub(crate) fn words(&self, part: Part) -> BTreeSet<String> {
        let texts: Vec<_> = match part {
            Part::Name => vec![&self.name],
            Part::Keywords => self.keywords.iter().collect(),
            Part::Text => self.texts.iter().chain([&self.schema]).chain(&self.owner).collect(),
            Part::Variables => self.variables.iter().collect(),
        };
        let mut all: BTreeSet<_> = texts.into_iter().flat_map(|text| words(text, true)).collect();
        // Numbered names are many, and a search for their beginning would pass each.
        if matches!(part, Part::Name) && !self.name.contains(char::is_numeric) {
            all.extend(words(&self.name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase(), false));
            all.insert(whole_name(&words(&self.name, false)));
        }
        all
    }

    /// It sorts as its schema and then its name do.
    pub(crate) fn key(&self) -> String {
        key(&self.schema, &self.name)
    }
}

pub fn key(schema: &str, name: &str) -> String {
    format!("{schema}\0{name}")
}
