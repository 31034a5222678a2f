//! What one user gets of one dataset, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use vlake_graph::{Dataset, Source, User};
use vlake_policy::{Action, Policy, Rights, Rules};

use crate::datasets::actions;
use crate::expressions::{conditions, mask};
use crate::{Code, Error, Result, Session};

/// What a user gets, apart from which policies give it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub actions: BTreeSet<Action>,
    /// Each column that they may read, with its mask.
    pub columns: BTreeMap<String, Option<String>>,
    /// The conditions that their rows all meet.
    pub filters: BTreeSet<String>,
    /// Why they cannot read it although they may be allowed to.
    pub closed: Option<String>,
}

pub struct Why {
    pub source: Arc<Source>,
    pub dataset: Arc<Dataset>,
    pub is_admin: bool,
    pub is_disabled: bool,
    pub access: Access,
    pub rights: Rights,
    /// The other policies on the dataset, each with why it passes the user over.
    pub passed_over: Vec<(Arc<Policy>, &'static str)>,
}

impl Session {
    pub(crate) fn access(
        &self,
        source: &Source,
        Dataset { head, entity, .. }: &Dataset,
    ) -> Result<(Access, Rights)> {
        let mut rights = self.rights(source, head)?;
        let engine = &self.lake.engine;
        let filters = rights.filters().filter(|_| entity.kind.has_rows()).flat_map(conditions);
        let filters = filters.map(|condition| engine.check_filter(entity, &condition));
        let seen =
            entity.variables.iter().map(|variable| &variable.name).filter(|name| rights.sees_column(name));
        let masks =
            seen.filter_map(|name| Some(engine.check_mask(entity, name, &mask(&rights, name)?).map(drop)));
        let misfit = filters.chain(masks).find_map(Result::err);
        misfit.into_iter().for_each(|cause| rights.close(format!("a policy no longer fits it: {cause}")));

        let mut access = Access {
            actions: actions(&rights, entity),
            closed: rights.closed().map(Into::into),
            ..Access::default()
        };
        if access.actions.contains(&Action::Read) {
            let seen = entity
                .variables
                .iter()
                .map(|variable| &variable.name)
                .filter(|name| rights.sees_column(name));
            let shown = |name: &String| {
                let mask = mask(&rights, name)?;
                let suits = engine.check_mask(entity, name, &mask).unwrap_or(false);
                Some(if suits { mask.sql } else { "null".into() })
            };
            access.columns = seen.map(|name| (name.clone(), shown(name))).collect();
            let written = |each: vlake_planner::Expression| match each.column {
                Some(column) => each.sql.replace("$value", &vlake_planner::quoted(&column)),
                None => each.sql,
            };
            access.filters = rights.filters().flat_map(conditions).map(written).collect();
        }
        Ok((access, rights))
    }

    /// For administrators and the dataset's stewards, since it shows the policies. `at` is now by default.
    pub fn why(&self, key: &str, user: &str, at: Option<DateTime<Utc>>) -> Result<Why> {
        let (source, dataset) = self.governed_dataset(key)?;
        let user = self
            .snapshot
            .users
            .get(user)
            .ok_or_else(|| Error::invalid(format!("there is no user \"{user}\"")))?;
        self.why_for(source, dataset, user, at)
    }

    /// The first users after a name who may at least see a dataset, each with why.
    pub fn audience(&self, key: &str, after: Option<String>, most: usize) -> Result<Vec<(Arc<User>, Why)>> {
        let ((source, dataset), mut found) = (self.governed_dataset(key)?, Vec::new());
        for user in self.snapshot.users.values().filter(|user| Some(&user.caller.name) > after.as_ref()) {
            if found.len() == most {
                break;
            }
            if !user.disabled && self.of(user).sees(&source, &dataset.head)? {
                found.push((user.clone(), self.why_for(source.clone(), dataset.clone(), user, None)?));
            }
        }
        Ok(found)
    }

    fn governed_dataset(&self, key: &str) -> Result<(Arc<Source>, Arc<Dataset>)> {
        let (source, dataset) = self.whole_dataset(key)?;
        let refusal =
            || Error::new(Code::Forbidden, "only an administrator or the dataset's steward may ask why");
        self.governs_dataset(&source, &dataset.head).then_some((source, dataset)).ok_or_else(refusal)
    }

    fn why_for(
        &self,
        source: Arc<Source>,
        dataset: Arc<Dataset>,
        user: &User,
        at: Option<DateTime<Utc>>,
    ) -> Result<Why> {
        let theirs = self.of(user);
        let (policies, tags) = (self.snapshot.policies.clone(), self.snapshot.tags.clone());
        let theirs =
            theirs.under(Rules::new(policies, tags, &theirs.user.caller, at.unwrap_or_else(Utc::now)));
        let (access, rights) = theirs.access(&source, &dataset)?;
        let all = self.rules.for_anyone().rights(&dataset.head.resource(&source));
        let passed_over = all
            .rules()
            .iter()
            .filter_map(|rule| Some((rule.policy.clone(), theirs.rules.exemption(&rule.policy)?)));
        Ok(Why {
            passed_over: passed_over.collect(),
            access: if user.disabled { Access::default() } else { access },
            is_admin: theirs.is_admin(),
            is_disabled: user.disabled,
            source,
            dataset,
            rights,
        })
    }
}
