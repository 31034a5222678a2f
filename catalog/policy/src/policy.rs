use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The group whose members pass every rule.
pub const ADMINS: &str = "admins";
/// The group that every user is in.
pub const EVERYONE: &str = "*";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    pub name: String,
    pub groups: BTreeSet<String>,
    pub attributes: BTreeMap<String, String>,
}

impl Caller {
    pub fn is_admin(&self) -> bool {
        self.groups.contains(ADMINS)
    }

    pub fn is_in(&self, group: &str) -> bool {
        group == EVERYONE || self.groups.contains(group)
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
    /// Change its policies.
    Govern,
}

impl Action {
    pub const ALL: [Self; 5] = [Self::Display, Self::Read, Self::Modify, Self::Delete, Self::Govern];
}

/// What a policy is on, by identifier, so that it outlives a rename. All that are given must match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub store: Option<Uuid>,
    pub source: Option<Uuid>,
    pub dataset: Option<Uuid>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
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
    pub valid_from: Option<DateTime<Utc>>,
    pub valid_until: Option<DateTime<Utc>>,
}

impl Policy {
    pub fn applies_to(&self, caller: &Caller, now: DateTime<Utc>) -> bool {
        self.to.iter().any(|group| caller.is_in(group))
            && !self.except.iter().any(|group| caller.is_in(group))
            && self.valid_from.is_none_or(|from| from <= now)
            && self.valid_until.is_none_or(|until| now < until)
    }

    /// Whether it withholds data from those to whom it applies.
    pub fn hides_data(&self) -> bool {
        match self.effect {
            Effect::Allow => false,
            Effect::Deny => self.actions.contains(&Action::Read) || self.actions.contains(&Action::Display),
            Effect::Filter | Effect::Mask => true,
        }
    }

    /// The first way in which the policy's parts do not fit its effect.
    pub fn fault(&self) -> Option<&'static str> {
        let (on_dataset, has_columns) = (self.on.dataset.is_some(), !self.columns.is_empty());
        let only_reads = self.actions.iter().all(|action| matches!(action, Action::Read | Action::Display));
        let computes = matches!(self.effect, Effect::Filter | Effect::Mask);
        let faults = [
            (self.to.is_empty(), "\"to\" must name a group, or \"*\" for everyone"),
            (self.on == Target::default(), "\"on\" must name a store, a source or a dataset"),
            (self.actions.is_empty(), "\"actions\" must not be empty"),
            (has_columns && !on_dataset, "\"columns\" needs a dataset in \"on\""),
            ((has_columns || computes) && !only_reads, "columns, filters and masks bear only on reading"),
            (computes && !on_dataset, "a filter or a mask needs a dataset in \"on\""),
            (self.effect == Effect::Filter && self.expression.is_none(), "a filter needs \"rows\""),
            (self.effect == Effect::Filter && has_columns, "a filter takes no \"columns\""),
            (
                self.effect == Effect::Mask && (self.expression.is_none() || !has_columns),
                "a mask needs \"mask\" and \"columns\"",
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
