use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The group whose members pass every rule.
pub const ADMINS: &str = "admins";
/// The group that every user is in.
pub const EVERYONE: &str = "*";
/// This and a user's name is a group of that user alone. No other group's name has a slash.
pub const ONE_USER: &str = "user/";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub name: String,
    pub groups: BTreeSet<String>,
    pub attributes: BTreeMap<String, String>,
}

impl Caller {
    pub fn is_admin(&self) -> bool {
        self.groups.contains(ADMINS)
    }

    /// Each name by which a policy can mean the caller.
    pub fn parties(&self) -> impl Iterator<Item = String> {
        self.groups.iter().cloned().chain([EVERYONE.into(), format!("{ONE_USER}{}", self.name)])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Allow,
    Deny,
    Filter,
    Mask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// See it in the catalog.
    Display,
    /// Query or download it, and so also see it.
    Read,
    Modify,
    Delete,
    /// Change its policies, and the tags and the class that they select.
    Govern,
}

impl Action {
    pub const ALL: [Self; 5] = [Self::Display, Self::Read, Self::Modify, Self::Delete, Self::Govern];
}

/// What a policy is on. All that are given must match. The first three are identifiers, so that it outlives a rename.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub store: Option<Uuid>,
    pub source: Option<Uuid>,
    pub dataset: Option<Uuid>,
    /// It covers its narrower tags.
    pub tag: Option<String>,
    pub security_class: Option<String>,
    pub content_type: Option<String>,
}

impl Target {
    /// Whether it picks datasets by what they are, rather than by name.
    pub fn selects(&self) -> bool {
        self.tag.is_some() || self.security_class.is_some() || self.content_type.is_some()
    }

    /// If not, it is on a store or a source itself, and so on all that is in it.
    pub fn picks_datasets(&self) -> bool {
        self.dataset.is_some() || self.selects()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub name: String,
    pub effect: Effect,
    pub to: BTreeSet<String>,
    pub except: BTreeSet<String>,
    pub actions: BTreeSet<Action>,
    pub on: Target,
    /// The columns that it allows, denies or masks. None means the whole dataset.
    pub columns: BTreeSet<String>,
    /// The dataset's columns when columns were denied or masked. Any other may be one of those, renamed.
    pub known_columns: BTreeSet<String>,
    /// A filter's condition or a mask's expression.
    pub expression: Option<String>,
    /// A steward's word that an allowed view or partition shows nothing that its base tables' policies hide.
    pub trust_view: bool,
    /// A digest of the view as it was when that word was given. Once it differs, the word no longer holds.
    #[serde(default)]
    pub trusted_state: Option<String>,
    pub valid_from: Option<DateTime<Utc>>,
    pub valid_until: Option<DateTime<Utc>>,
    /// A digest of all the above, which the catalog fills in.
    pub version: String,
}

impl Policy {
    /// On all columns, and at all times.
    pub fn allowing(name: String, to: BTreeSet<String>, actions: BTreeSet<Action>, on: Target) -> Self {
        Self {
            name,
            effect: Effect::Allow,
            to,
            except: BTreeSet::new(),
            actions,
            on,
            columns: BTreeSet::new(),
            known_columns: BTreeSet::new(),
            expression: None,
            trust_view: false,
            trusted_state: None,
            valid_from: None,
            valid_until: None,
            version: String::new(),
        }
    }

    pub fn trusts(&self, state: &str) -> bool {
        self.trust_view && self.trusted_state.as_ref().is_none_or(|then| then == state)
    }

    pub fn bears_on_reading(&self) -> bool {
        self.actions.contains(&Action::Read) || self.actions.contains(&Action::Display)
    }

    /// Whether it withholds data from those to whom it applies.
    pub fn hides_data(&self) -> bool {
        self.effect != Effect::Allow && self.bears_on_reading()
    }

    /// The first way in which the policy's parts do not fit its effect.
    pub fn fault(&self) -> Option<&'static str> {
        let (on_dataset, has_columns) = (self.on.dataset.is_some(), !self.columns.is_empty());
        let only_reads = self.actions.iter().all(|action| matches!(action, Action::Read | Action::Display));
        let computes = matches!(self.effect, Effect::Filter | Effect::Mask);
        let faults = [
            (self.to.is_empty(), "\"to\" must name a group, or \"*\" for everyone"),
            (
                self.on == Target::default(),
                "\"on\" must name a store, a source, a dataset, a tag, a security_class or a content_type",
            ),
            (self.except.contains(EVERYONE), "\"except\" cannot be everyone"),
            (self.actions.is_empty(), "\"actions\" must not be empty"),
            (has_columns && !on_dataset, "\"columns\" needs a dataset in \"on\""),
            ((has_columns || computes) && !only_reads, "columns, filters and masks bear only on reading"),
            (
                computes && !self.on.picks_datasets(),
                "a filter or a mask needs more than a store or a source in \"on\"",
            ),
            (self.effect == Effect::Filter && self.expression.is_none(), "a filter needs \"rows\""),
            (self.effect == Effect::Filter && has_columns, "a filter takes no \"columns\""),
            (self.effect == Effect::Mask && self.expression.is_none(), "a mask needs \"mask\""),
            (
                self.effect == Effect::Mask && !has_columns && !self.on.selects(),
                "a mask needs \"columns\", or a tag, a class or a content type in \"on\"",
            ),
            (
                self.trust_view && (self.effect != Effect::Allow || !on_dataset),
                "\"trust_view\" needs an allow on a dataset",
            ),
            (
                self.valid_from.zip(self.valid_until).is_some_and(|(from, until)| until <= from),
                "\"valid_until\" must be after \"valid_from\"",
            ),
        ];
        faults.into_iter().find(|(found, _)| *found).map(|(_, fault)| fault)
    }
}
