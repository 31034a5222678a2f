use std::sync::Arc;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{Action, Caller, Effect, Policy, Target};

/// What is decided on: a store, a source in it, or a dataset in that.
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    pub store: Uuid,
    pub source: Option<Uuid>,
    pub dataset: Option<Uuid>,
}

impl Target {
    fn covers(&self, resource: &Resource) -> bool {
        self.store.is_none_or(|store| store == resource.store)
            && self.source.is_none_or(|source| Some(source) == resource.source)
            && self.dataset.is_none_or(|dataset| Some(dataset) == resource.dataset)
    }
}

/// The policies that apply to one caller at one moment.
#[derive(Clone, Debug)]
pub struct Rules {
    admin: bool,
    policies: Vec<Arc<Policy>>,
}

impl Rules {
    pub fn new<'a>(
        policies: impl IntoIterator<Item = &'a Arc<Policy>>,
        caller: &Caller,
        now: DateTime<Utc>,
    ) -> Self {
        let admin = caller.is_admin();
        Self {
            admin,
            policies: policies
                .into_iter()
                .filter(|policy| !admin && policy.applies_to(caller, now))
                .cloned()
                .collect(),
        }
    }

    /// The datasets that are hidden from the caller, in whole or in part, by a policy of their own.
    pub fn restricted_datasets(&self) -> impl Iterator<Item = Uuid> {
        self.policies.iter().filter(|policy| policy.hides_data()).filter_map(|policy| policy.on.dataset)
    }

    /// The datasets that a policy of their own opens to the caller.
    pub fn allowed_datasets(&self) -> impl Iterator<Item = Uuid> {
        self.policies
            .iter()
            .filter(|policy| policy.effect == Effect::Allow)
            .filter_map(|policy| policy.on.dataset)
    }

    /// `shows_restricted` says that data of one of the [`Self::restricted_datasets`] can be seen through the
    /// resource, as through a view. It is then closed, unless a steward has said that it may be trusted.
    pub fn rights(&self, resource: &Resource, shows_restricted: bool) -> Rights {
        let policies: Vec<_> =
            self.policies.iter().filter(|policy| policy.on.covers(resource)).cloned().collect();
        let closed = shows_restricted && !policies.iter().any(|policy| policy.trust_view);
        Rights { admin: self.admin, closed, policies }
    }
}

/// What one caller may do with one resource. Nothing is permitted without an allow, and a deny wins.
#[derive(Clone, Debug)]
pub struct Rights {
    admin: bool,
    closed: bool,
    policies: Vec<Arc<Policy>>,
}

impl Rights {
    pub fn may(&self, action: Action) -> bool {
        if self.admin {
            return true;
        }
        let is_denied = |action| {
            self.of(Effect::Deny).any(|deny| deny.columns.is_empty() && deny.actions.contains(&action))
        };
        let is_closed = self.closed && matches!(action, Action::Display | Action::Read);
        let is_barred = is_denied(action) || is_denied(Action::Display) || is_closed;
        self.allows(action).next().is_some() && !is_barred
    }

    /// Whether the column exists for the caller. One who may read the table sees only the columns they may read.
    pub fn sees_column(&self, column: &str) -> bool {
        let action = if self.may(Action::Read) { Action::Read } else { Action::Display };
        let is_allowed =
            self.allows(action).any(|allow| allow.columns.is_empty() || allow.columns.contains(column));
        let is_denied = self.of(Effect::Deny).any(|deny| deny.columns.contains(column));
        let is_new = self
            .of(Effect::Deny)
            .chain(self.of(Effect::Mask))
            .any(|policy| !policy.columns.is_empty() && !policy.known_columns.contains(column));
        self.admin || (is_allowed && !is_denied && !is_new)
    }

    /// The policies whose conditions a row must all meet.
    pub fn filters(&self) -> impl Iterator<Item = &Policy> {
        self.of(Effect::Filter)
    }

    pub fn masks<'a>(&'a self, column: &'a str) -> impl Iterator<Item = &'a Policy> {
        self.of(Effect::Mask).filter(move |mask| mask.columns.contains(column))
    }

    /// Whether the caller may read every row and column as it is. Only then may they have raw bytes, statistics,
    /// or errors that quote data.
    pub fn reads_all(&self) -> bool {
        self.admin
            || (self.may(Action::Read)
                && self.allows(Action::Read).any(|allow| allow.columns.is_empty())
                && !self.policies.iter().any(|policy| policy.hides_data()))
    }

    fn of(&self, effect: Effect) -> impl Iterator<Item = &Policy> {
        self.policies.iter().map(AsRef::as_ref).filter(move |policy| policy.effect == effect)
    }

    /// Whoever may do anything with a resource may see it.
    fn allows(&self, action: Action) -> impl Iterator<Item = &Policy> {
        self.of(Effect::Allow)
            .filter(move |allow| action == Action::Display || allow.actions.contains(&action))
    }
}
