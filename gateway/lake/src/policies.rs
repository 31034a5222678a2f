//! Saving and showing policies. Names are bound to identifiers as a policy is saved.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use vlake_graph::{Asset, Change, Dataset, Head, Snapshot, Source, Store};
use vlake_metamodel::{Entity, Overlap};
use vlake_policy::{Action, Effect, Policy, Resource, Tags, Target};

use crate::{Code, Error, Result, Session};

/// A policy whose target and known columns are still to be filled in from `on`.
pub struct PolicyRequest {
    pub policy: Policy,
    pub on: Asset,
}

pub struct SavedPolicy {
    pub policy: Arc<Policy>,
    pub on: Asset,
    /// What a steward should know: the ways in which it does not do what it seems to.
    pub warnings: Vec<String>,
}

/// A target by its names. `head` is its dataset's.
pub(crate) fn asset(snapshot: &Snapshot, on: &Target, head: Option<&Head>) -> Asset {
    Asset {
        store: on.store.and_then(|id| Some(snapshot.store_by_id(id)?.name.clone())),
        source: on.source.and_then(|id| Some(snapshot.source_by_id(id)?.name.clone())),
        dataset: head.and_then(|head| Some(snapshot.source_by_id(head.source)?.qualify(&head.name))),
        tag: on.tag.clone(),
        security_class: on.security_class.clone(),
        content_type: on.content_type.clone(),
    }
}

impl Session {
    /// Up to `limit` of the policies on what the caller governs, after a name. They come without warnings.
    pub fn policies(&self, after: Option<&str>, limit: usize) -> Result<Vec<SavedPolicy>> {
        let rest = self
            .snapshot
            .policies
            .range::<str, _>((after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        rest.filter_map(|(_, policy)| self.shown(policy).transpose()).take(limit).collect()
    }

    pub fn policy(&self, name: &str) -> Result<SavedPolicy> {
        self.warned(self.own_policy(name)?)
    }

    pub fn warned(&self, saved: SavedPolicy) -> Result<SavedPolicy> {
        Ok(SavedPolicy { warnings: self.warnings(&saved.policy)?, ..saved })
    }

    /// Gives the policy, and whether it is new.
    pub fn put_policy(&self, request: PolicyRequest) -> Result<(SavedPolicy, bool)> {
        let (policy, is_new) = self.commit(|session, change| {
            let is_new = !session.snapshot.policies.contains_key(&request.policy.name);
            Ok((session.save_policy(change, request)?, is_new))
        })?;
        let session = self.refreshed();
        Ok((session.warned(session.named(&policy)?)?, is_new))
    }

    pub fn delete_policy(&self, name: &str) -> Result<()> {
        self.commit(|session, change| session.drop_policy(change, name))
    }

    pub(crate) fn drop_policy(&self, change: &mut Change<'_>, name: &str) -> Result<()> {
        self.own_policy(name).map(|saved| change.remove_policy(&saved.policy))
    }

    pub(crate) fn save_policy(&self, change: &mut Change<'_>, request: PolicyRequest) -> Result<Arc<Policy>> {
        let PolicyRequest { mut policy, on } = request;
        let forbidden = |what| {
            Error::new(
                Code::Forbidden,
                format!("only an administrator or a steward of {what} may change its policies"),
            )
        };
        if let Some(old) = self.snapshot.policies.get(&policy.name)
            && !self.governs_target(&old.on)?
        {
            return Err(forbidden("the target of the policy that has this name"));
        }
        let store = on.store.as_ref().map(|name| self.store(name)).transpose().map_err(Error::in_body)?;
        let source = on.source.as_ref().map(|name| self.source(name)).transpose().map_err(Error::in_body)?;
        let dataset =
            on.dataset.as_ref().map(|name| self.whole_dataset(name)).transpose().map_err(Error::in_body)?;
        bind(&mut policy, &on, &self.snapshot.tags, store.as_deref(), source.as_ref(), dataset)?;
        if !self.governs_target(&policy.on)? {
            return Err(forbidden(if policy.on.store.or(policy.on.source).or(policy.on.dataset).is_some() {
                "the target"
            } else {
                "a store or a source that \"on\" names"
            }));
        }
        if policy.trust_view && !self.governs_bases(&policy.on)? {
            return Err(Error::new(Code::Forbidden, "only a steward of what it shows may trust a view"));
        }
        let policy = change.put_policy(policy)?;
        self.require_fit(&policy).map(|()| policy)
    }

    /// One that names no store, source or dataset is on the whole lake, and so an administrator's.
    pub(crate) fn governs_target(&self, on: &Target) -> Result<bool> {
        if self.is_admin() {
            return Ok(true);
        }
        let head = self.head_of(on)?;
        let source =
            head.as_ref().map(|head| head.source).or(on.source).and_then(|id| self.snapshot.source_by_id(id));
        let resource = match (source, &head) {
            (Some(source), Some(head)) => Some(head.resource(source)),
            (Some(source), None) => Some(source.resource()),
            (None, _) => on.store.map(|store| Resource { store, source: None, dataset: None }),
        };
        Ok(resource.is_some_and(|resource| self.rules.rights(&resource).may(Action::Govern)))
    }

    fn governs_bases(&self, on: &Target) -> Result<bool> {
        let (catalog, head) = (&self.lake.catalog, self.head_of(on)?);
        let Some((head, source)) =
            head.and_then(|head| Some((head.clone(), self.snapshot.source_by_id(head.source)?)))
        else {
            return Ok(true);
        };
        if !head.facts.making.as_ref().map_or(Ok(true), |own| self.governs_inputs(own))? {
            return Ok(false);
        }
        let Overlap::With(names) = &head.overlap else { return Ok(self.governs(source)) };
        let bases = names.iter().map(|name| catalog.exactly(&self.snapshot, source.id, name));
        let bases = bases.chain(head.formerly.iter().map(|id| catalog.head(&self.snapshot, *id)));
        Ok(bases.collect::<Result<Vec<_>, _>>()?.iter().flatten().all(|base| self.governs_head(base)))
    }

    fn head_of(&self, on: &Target) -> Result<Option<Arc<Head>>> {
        Ok(on.dataset.map(|id| self.lake.catalog.head(&self.snapshot, id)).transpose()?.flatten())
    }

    fn own_policy(&self, name: &str) -> Result<SavedPolicy> {
        let saved = self.snapshot.policies.get(name).map(|policy| self.shown(policy)).transpose()?;
        saved.flatten().ok_or_else(|| Error::missing("policy", name))
    }

    fn shown(&self, policy: &Arc<Policy>) -> Result<Option<SavedPolicy>> {
        self.governs_target(&policy.on)?.then(|| self.named(policy)).transpose()
    }

    pub(crate) fn named(&self, policy: &Arc<Policy>) -> Result<SavedPolicy> {
        let on = asset(&self.snapshot, &policy.on, self.head_of(&policy.on)?.as_deref());
        Ok(SavedPolicy { policy: policy.clone(), on, warnings: Vec::new() })
    }
}

/// As the entity spells it, if only one of its columns has this name in any case.
pub(crate) fn spelled(entity: &Entity, column: &str) -> String {
    let names = entity.variables.iter().map(|variable| &variable.name);
    match names.filter(|name| name.to_lowercase() == column.to_lowercase()).collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        _ => column.into(),
    }
}

pub(crate) fn known_tag(tags: &Tags, name: &str) -> Result<String> {
    let remedy = if name.contains(':') {
        "`vlake vocabulary concepts` lists the imported ones"
    } else {
        "add it first"
    };
    let unknown = || Error::invalid(format!("there is no tag \"{name}\"; {remedy}"));
    tags.resolve(name).map(Into::into).ok_or_else(unknown)
}

fn content_type(written: &str) -> Result<String> {
    let own = written.to_lowercase();
    let is_word = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
    };
    let is_media =
        own.split_once('/').is_some_and(|(family, name)| is_word(family) && (name == "*" || is_word(name)));
    let refused = "\"content_type\" must be a media type such as text/csv or image/*, or a dataset's type such as table";
    (is_media || Tags::kind(&own).is_some()).then_some(own).ok_or_else(|| Error::invalid(refused))
}

/// Fills in the identifiers, and the own spellings of the tag and the columns.
pub(crate) fn bind(
    policy: &mut Policy,
    on: &Asset,
    tags: &Tags,
    store: Option<&Store>,
    source: Option<&Arc<Source>>,
    dataset: Option<(Arc<Source>, Arc<Dataset>)>,
) -> Result<()> {
    policy.on = Target {
        store: store.map(|store| store.id),
        source: source.map(|source| source.id),
        dataset: dataset.as_ref().map(|(_, dataset)| dataset.head.id),
        tag: on.tag.as_ref().map(|name| known_tag(tags, name)).transpose()?,
        security_class: on.security_class.as_ref().map(|class| class.to_lowercase()),
        content_type: on.content_type.as_deref().map(content_type).transpose()?,
    };
    if let Some(own) = dataset.as_ref().map(|(own, _)| own).or(source)
        && (policy.on.source.is_some_and(|id| id != own.id)
            || policy.on.store.is_some_and(|id| id != own.store))
    {
        return Err(Error::invalid(
            "the parts of \"on\" must all match, and these are not within one another",
        ));
    }
    let Some((_, dataset)) = dataset else { return Ok(()) };
    policy.trusted_state = policy.trust_view.then(|| dataset.head.trusted_state().into());
    policy.columns = policy.columns.iter().map(|column| spelled(&dataset.entity, column)).collect();
    // An imported policy says which columns its author knew of.
    if policy.effect != Effect::Allow && !policy.columns.is_empty() && policy.known_columns.is_empty() {
        policy.known_columns =
            dataset.entity.variables.iter().map(|variable| variable.name.clone()).collect::<BTreeSet<_>>();
    }
    Ok(())
}
