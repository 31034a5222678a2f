//! Whether a policy fits what it is on, and what a steward should know of it.

use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::{Dataset, Head, Source};
use vlake_metamodel::{Entity, type_name};
use vlake_planner::HASH;
use vlake_policy::{ADMINS, EVERYONE, Effect, Policy, Rule, Target};

use crate::expressions::{conditions, expression};
use crate::{Error, Result, Session};

/// A policy on a tag is tried on no more of its datasets. Any other that it does not fit is closed all the same.
const MOST_TRIED: usize = 200;
const MOST_WARNINGS: usize = 20;

impl Session {
    /// The live datasets that a target is on, in one source or in all, whoever may see them.
    pub(crate) fn selected(&self, on: &Target, only: Option<Uuid>) -> Result<Vec<(Arc<Source>, Arc<Head>)>> {
        let (catalog, snapshot) = (&self.lake.catalog, &*self.snapshot);
        let mut heads = Vec::new();
        match (on.dataset, &on.tag, &on.security_class) {
            (Some(id), ..) => heads.extend(catalog.head(snapshot, id)?),
            (None, Some(tag), _) => {
                snapshot
                    .tags
                    .downwards(tag)
                    .try_for_each(|tag| catalog.tagged(snapshot, tag).map(|some| heads.extend(some)))?;
            }
            (None, None, Some(class)) => heads = catalog.classed(snapshot, class)?,
            (None, None, None) => {
                let is_within = |source: &&Arc<Source>| {
                    [only, on.source].iter().flatten().all(|id| *id == source.id)
                        && on.store.is_none_or(|id| id == source.store)
                };
                for source in snapshot.sources.values().filter(is_within) {
                    heads.extend(catalog.heads(snapshot, source.id)?.iter().cloned());
                }
            }
        }
        heads.sort_by(|a, b| (&a.name, a.id).cmp(&(&b.name, b.id)));
        heads.dedup_by_key(|head| head.id);
        let reached = heads.into_iter().filter_map(|head| {
            let source =
                snapshot.source_by_id(head.source).filter(|source| only.is_none_or(|id| id == source.id))?;
            on.reach(&head.resource(source), &snapshot.tags).filter(|_| head.removed_at.is_none())?;
            Some((source.clone(), head))
        });
        Ok(reached.collect())
    }

    /// Some of the datasets that a policy has something to be checked on, each by its name and with its rule there.
    fn tried(&self, policy: &Arc<Policy>) -> Result<Vec<(String, Arc<Dataset>, Rule)>> {
        let ids: Vec<_> = match policy.on.dataset {
            Some(id) => vec![id],
            None if policy.effect == Effect::Allow || !policy.on.selects() => Vec::new(),
            None => self.some_selected(&policy.on, MOST_TRIED)?,
        };
        let mut tried = Vec::new();
        for id in ids {
            if let Some(dataset) = self.lake.catalog.dataset(&self.snapshot, id)?
                && let Some(source) = self.snapshot.source_by_id(dataset.head.source)
                && let Some(rule) = Rule::of(policy, &dataset.head.resource(source), &self.snapshot.tags)
                && dataset.head.removed_at.is_none()
                && self.governs_dataset(source, &dataset.head)
            {
                tried.push((source.qualify(&dataset.head.name), dataset.clone(), rule));
            }
        }
        Ok(tried)
    }

    pub(crate) fn require_fit(&self, policy: &Arc<Policy>) -> Result<()> {
        if let Some(sql) = policy.expression.as_deref().filter(|sql| ![HASH, "last4"].contains(sql)) {
            vlake_planner::check_expression(sql)
                .map_err(|cause| Error::invalid(format!("the policy's SQL is not valid: {cause}")))?;
        }
        self.tried(policy)?.iter().try_for_each(|(name, dataset, rule)| {
            let misfit = |cause| Error::invalid(format!("the policy does not fit {name}: {cause}"));
            self.check(rule, &dataset.entity).map(drop).map_err(misfit)
        })
    }

    /// Fails if the rule cannot be applied to the entity. Says which masked columns will read as NULL.
    pub(crate) fn check(&self, rule: &Rule, entity: &Entity) -> Result<Vec<String>> {
        let (engine, mut warnings) = (&self.lake.engine, Vec::new());
        if let Some(column) = rule.policy.columns.iter().find(|column| entity.variable(column).is_none()) {
            return Err(Error::invalid(format!("it has no column \"{column}\"")));
        }
        match rule.policy.effect {
            Effect::Filter if entity.kind.has_rows() => {
                conditions(rule).iter().try_for_each(|condition| engine.check_filter(entity, condition))?;
            }
            Effect::Filter if rule.policy.on.dataset.is_some() => {
                return Err(Error::invalid("a raw file has no rows"));
            }
            Effect::Mask => {
                for variable in entity.variables.iter().filter(|variable| rule.covers(&variable.name)) {
                    if !engine.check_mask(entity, &variable.name, &expression(rule, "null"))? {
                        let (name, data_type) = (&variable.name, type_name(&variable.data_type));
                        warnings.push(format!("the mask does not suit column \"{name}\", which is {data_type}, so it reads as NULL"));
                    }
                }
            }
            _ => {}
        }
        Ok(warnings)
    }

    pub(crate) fn warnings(&self, policy: &Arc<Policy>) -> Result<Vec<String>> {
        let has_member = |group: &String| {
            self.snapshot.users.values().any(|user| {
                user.caller.parties().any(|party| party == *group)
                    || user.claims.as_ref().is_some_and(|claims| claims.groups.contains(group))
            })
        };
        let empty =
            policy.to.iter().chain(&policy.except).filter(|group| *group != EVERYONE && !has_member(group));
        let mut warnings: Vec<_> =
            empty.map(|group| format!("no user is in the group \"{group}\"")).collect();
        if policy.effect != Effect::Allow && policy.to.contains(ADMINS) {
            warnings.push("administrators pass every rule".into());
        }
        if policy.valid_until.is_some_and(|until| until <= chrono::Utc::now()) {
            warnings.push("it is no longer valid".into());
        }
        match policy.on.dataset.map(|id| self.lake.catalog.head(&self.snapshot, id)).transpose()?.flatten() {
            Some(head) if head.removed_at.is_some() => warnings.push("its dataset has been removed".into()),
            Some(head) if policy.trust_view && !policy.trusts(&head.trusted_state()) => {
                warnings
                    .push("the view has changed, and is not trusted until the policy is saved again".into());
            }
            _ if policy.on.selects() && self.some_selected(&policy.on, 1)?.is_empty() => {
                warnings.push("no dataset is selected by it yet".into());
            }
            _ => {}
        }
        for (name, dataset, rule) in self.tried(policy)? {
            let misfit = |cause| vec![format!("it no longer fits, and errs on the side of hiding: {cause}")];
            let new = dataset.entity.variables.iter().filter(|variable| rule.suspects(&variable.name));
            let new = new.map(|new| {
                format!("the new column \"{}\" is hidden too, until a steward decides on it", new.name)
            });
            let own = self.check(&rule, &dataset.entity).unwrap_or_else(misfit).into_iter().chain(new);
            warnings.extend(own.map(|warning| format!("{name}: {warning}")));
        }
        warnings.truncate(MOST_WARNINGS);
        Ok(warnings)
    }
}
