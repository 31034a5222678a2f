//! What one caller may do with one resource. Nothing is permitted without an allow, and a deny wins.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use vlake_metamodel::Entity;

use crate::{Action, Effect, Policy};

/// A policy as it bears on one resource.
#[derive(Clone, Debug)]
pub struct Rule {
    pub policy: Arc<Policy>,
    /// The columns that it is confined to, or for a filter those with its tag.
    pub columns: Option<BTreeSet<String>>,
    /// Where it hides some columns, it also hides any that is not among these.
    pub known: Option<BTreeSet<String>>,
    /// Where it is on a base table of the resource.
    pub via: Option<Arc<Via>>,
}

#[derive(Debug)]
pub struct Via {
    pub base: Arc<Entity>,
    /// Each of the resource's columns that is one of the base's, unchanged.
    pub copies: BTreeMap<String, String>,
}

impl Rule {
    pub fn covers(&self, column: &str) -> bool {
        self.columns.as_ref().is_none_or(|columns| columns.contains(column))
    }

    /// Whether the column came after the rule, and so may be a hidden one under a new name.
    pub fn suspects(&self, column: &str) -> bool {
        self.known.as_ref().is_some_and(|known| !known.contains(column))
    }

    /// Whether the column does not exist for those to whom the rule applies.
    pub fn hides(&self, column: &str) -> bool {
        self.suspects(column)
            || (self.policy.effect == Effect::Deny && self.columns.is_some() && self.covers(column))
    }

    pub fn is(&self, effect: Effect) -> bool {
        self.policy.effect == effect
    }
}

#[derive(Clone, Debug)]
pub struct Rights {
    admin: bool,
    /// Why it cannot be read although it may be allowed.
    closed: Option<String>,
    is_seen_through: bool,
    pub(crate) rules: Vec<Rule>,
}

impl Rights {
    pub(crate) fn new(rules: Vec<Rule>) -> Self {
        Self { admin: false, closed: None, is_seen_through: false, rules }
    }

    pub(crate) fn of_admin() -> Self {
        Self { admin: true, ..Self::new(Vec::new()) }
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// For a resource through which data could be had that is hidden elsewhere. The reason is for stewards.
    pub fn close(&mut self, reason: String) {
        self.closed.get_or_insert(reason);
    }

    /// The rights on a base table, whose columns a view shows with no allow on them.
    #[must_use]
    pub fn seen_through(self) -> Self {
        Self { is_seen_through: true, ..self }
    }

    pub fn closed(&self) -> Option<&str> {
        self.closed.as_deref()
    }

    /// Whether what shows through the resource needs no check, by a steward's word or the caller's own rank.
    pub fn is_trusted(&self, state: &str) -> bool {
        self.admin || self.rules.iter().any(|rule| rule.policy.trusts(state))
    }

    pub fn may(&self, action: Action) -> bool {
        if self.admin {
            return true;
        }
        let is_denied = |action| {
            self.of(Effect::Deny).any(|deny| deny.columns.is_none() && deny.policy.actions.contains(&action))
        };
        // A steward must see what is closed, to decide on it.
        let is_closed = self.closed.is_some()
            && (action == Action::Read || (action == Action::Display && !self.may(Action::Govern)));
        self.allows(action).next().is_some()
            && !is_denied(action)
            && !is_denied(Action::Display)
            && !is_closed
    }

    /// Whether the column exists for the caller. One who may read the table sees only the columns they may read.
    pub fn sees_column(&self, column: &str) -> bool {
        let action = if self.may(Action::Read) { Action::Read } else { Action::Display };
        self.admin
            || ((self.is_seen_through || self.allows(action).any(|allow| allow.covers(column)))
                && !self.rules.iter().any(|rule| rule.hides(column)))
    }

    /// The rules whose conditions a row must all meet.
    pub fn filters(&self) -> impl Iterator<Item = &Rule> {
        self.of(Effect::Filter)
    }

    /// One for each policy, by however many ways it reaches the column.
    pub fn masks(&self, column: &str) -> Vec<&Rule> {
        let mut masks: Vec<_> = self.of(Effect::Mask).filter(|mask| mask.covers(column)).collect();
        masks.sort_by_key(|mask| &mask.policy.name);
        masks.dedup_by_key(|mask| mask.policy.name.clone());
        masks
    }

    /// Whether a filter, a mask or a denial of reading applies.
    pub fn is_restricted(&self) -> bool {
        self.rules.iter().any(|rule| rule.policy.hides_data())
    }

    /// Whether the caller may read every row and column as it is. Only then may they have raw bytes, statistics,
    /// or errors that quote data.
    pub fn reads_all(&self) -> bool {
        self.admin
            || (self.may(Action::Read)
                && self.allows(Action::Read).any(|allow| allow.columns.is_none())
                && !self.is_restricted())
    }

    fn of(&self, effect: Effect) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.is(effect))
    }

    /// Whoever may do anything with a resource may see it.
    fn allows(&self, action: Action) -> impl Iterator<Item = &Rule> {
        self.of(Effect::Allow).filter(move |allow| match action {
            Action::Display => true,
            Action::Read => allow.policy.actions.contains(&action),
            _ => allow.policy.actions.contains(&action) && allow.columns.is_none(),
        })
    }
}
