//! Which policies bear on a caller and a resource, and on which of its columns.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use uuid::Uuid;
use vlake_metamodel::EntityKind;

use crate::policies::Shelf;
use crate::{Caller, Effect, Labels, Policies, Policy, Rights, Rule, Tags, Target};

/// What is decided on: a store, a source in it, or a dataset in that.
#[derive(Clone, Copy, Debug)]
pub struct Resource<'a> {
    pub store: Uuid,
    pub source: Option<Uuid>,
    pub dataset: Option<Traits<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Traits<'a> {
    pub id: Uuid,
    pub kind: EntityKind,
    pub media_type: Option<&'a str>,
    pub labels: &'a Labels,
}

/// `wanted` is a media type, or a family of them such as `image/*`.
pub fn is_media(own: &str, wanted: &str) -> bool {
    own == wanted || wanted.strip_suffix('*').is_some_and(|family| own.starts_with(family))
}

impl Traits<'_> {
    /// A content type is a media type, a family of them, or a kind of dataset.
    fn has_content(&self, wanted: &str, tags: &Tags) -> bool {
        self.media_type.is_some_and(|own| is_media(own, wanted)) || tags.is_within(self.kind.as_str(), wanted)
    }
}

impl Target {
    /// `None` if it misses the resource. Otherwise whether it is on the whole of it, and the columns with its tag.
    pub fn reach(&self, resource: &Resource<'_>, tags: &Tags) -> Option<(bool, BTreeSet<String>)> {
        self.reach_by(resource, tags, true)
    }

    fn reach_by(
        &self,
        resource: &Resource<'_>,
        tags: &Tags,
        with_members: bool,
    ) -> Option<(bool, BTreeSet<String>)> {
        let is_within = self.store.is_none_or(|store| store == resource.store)
            && self.source.is_none_or(|source| Some(source) == resource.source);
        let Some(dataset) = resource.dataset else {
            return (is_within && !self.picks_datasets()).then(|| (true, BTreeSet::new()));
        };
        let labels = dataset.labels;
        let fits = is_within
            && self.dataset.is_none_or(|id| id == dataset.id)
            && (self.security_class.is_none() || self.security_class == labels.security_class)
            && self.content_type.as_ref().is_none_or(|wanted| dataset.has_content(wanted, tags));
        let Some(tag) = self.tag.as_ref().filter(|_| fits) else {
            return fits.then(|| (true, BTreeSet::new()));
        };
        let has_it = |own: &BTreeSet<String>| {
            own.iter().any(|own| tags.above(own, with_members).any(|each| each == tag))
        };
        let columns: BTreeSet<_> =
            labels.columns.iter().filter(|(_, own)| has_it(own)).map(|(column, _)| column.clone()).collect();
        let is_whole = has_it(&labels.tags) || tags.is_within(dataset.kind.as_str(), tag);
        (is_whole || !columns.is_empty()).then_some((is_whole, columns))
    }
}

impl Rule {
    /// The policy as it bears on a resource, whomever it is to.
    pub fn of(policy: &Arc<Policy>, resource: &Resource<'_>, tags: &Tags) -> Option<Self> {
        // To be allowed one member of a collection is not to be allowed the others.
        let (is_whole, tagged) = policy.on.reach_by(resource, tags, policy.effect != Effect::Allow)?;
        let named = Some(&policy.columns).filter(|named| !named.is_empty());
        let columns = match (policy.effect, is_whole, named) {
            (Effect::Filter, ..) => Some(tagged).filter(|tagged| !tagged.is_empty()),
            (_, true, _) => named.cloned(),
            // Of a column, nothing can be allowed or denied but reading it.
            (_, false, _) if !policy.bears_on_reading() => return None,
            (_, false, Some(named)) => Some(Some(&tagged & named).filter(|both| !both.is_empty())?),
            (_, false, None) => Some(tagged),
        };
        let labels = resource.dataset.map(|dataset| dataset.labels);
        let known = labels
            .filter(|_| columns.is_some() && matches!(policy.effect, Effect::Deny | Effect::Mask))
            .map(|labels| {
                let then = if named.is_some() { &policy.known_columns } else { &labels.known_columns };
                then.iter().chain(labels.columns.keys()).cloned().collect()
            });
        Some(Self { policy: policy.clone(), columns, known, via: None })
    }
}

/// The policies as they stand for one caller at one moment.
#[derive(Clone, Debug)]
pub struct Rules {
    policies: Arc<Policies>,
    tags: Arc<Tags>,
    /// What a policy may name to mean the caller, or `None` if every policy does.
    parties: Option<Arc<[String]>>,
    /// These, and any more that may only take rights away.
    bounds: Arc<[String]>,
    admin: bool,
    now: DateTime<Utc>,
}

impl Rules {
    pub fn new(policies: Arc<Policies>, tags: Arc<Tags>, caller: &Caller, now: DateTime<Utc>) -> Self {
        let parties: Arc<[String]> = caller.parties().collect();
        Self {
            policies,
            tags,
            bounds: parties.clone(),
            parties: Some(parties),
            admin: caller.is_admin(),
            now,
        }
    }

    /// For groups that the caller was in when that was last known. What restricts those holds, and nothing is gained.
    #[must_use]
    pub fn also_bound_by<'a>(self, groups: impl IntoIterator<Item = &'a String>) -> Self {
        Self { bounds: self.bounds.iter().cloned().chain(groups.into_iter().cloned()).collect(), ..self }
    }

    /// As for someone to whom every policy applies, whatever its groups and its dates.
    #[must_use]
    pub fn for_anyone(&self) -> Self {
        Self { parties: None, admin: false, ..self.clone() }
    }

    /// Why a policy passes the caller over, if it does.
    pub fn exemption(&self, policy: &Policy) -> Option<&'static str> {
        let parties = self.parties.as_ref()?;
        let (to, except) =
            if policy.effect == Effect::Allow { (parties, &self.bounds) } else { (&self.bounds, parties) };
        let names =
            |groups: &BTreeSet<String>, own: &[String]| own.iter().any(|party| groups.contains(party));
        let reasons = [
            (self.admin, "administrators pass every rule"),
            (!names(&policy.to, to), "the user is in none of its groups"),
            (names(&policy.except, except), "it makes an exception for the user"),
            (policy.valid_from.is_some_and(|from| self.now < from), "it is not yet valid"),
            (policy.valid_until.is_some_and(|until| until <= self.now), "it is no longer valid"),
        ];
        reasons.into_iter().find(|(holds, _)| *holds).map(|(_, reason)| reason)
    }

    /// All that apply to the caller, on anything. It looks at every policy, so no ordinary query asks.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.policies.values().filter(|policy| self.exemption(policy).is_none())
    }

    pub fn rights(&self, resource: &Resource<'_>) -> Rights {
        if self.admin {
            return Rights::of_admin();
        }
        let ids = [Some(resource.store), resource.source, resource.dataset.map(|dataset| dataset.id)];
        let mut labels = BTreeSet::new();
        if let Some(Traits { kind, labels: own, .. }) = resource.dataset {
            let tags = own.tags.iter().chain(own.column_tags()).map(String::as_str).chain([kind.as_str()]);
            labels.extend(tags.flat_map(|tag| self.tags.upwards(tag)).chain(own.security_class.as_deref()));
        }
        let shelves = ids.into_iter().flatten().map(Shelf::Id).chain([Shelf::Anything]);
        let shelves = shelves.chain(labels.into_iter().map(|label| Shelf::Label(label.into())));
        let mut found: Vec<_> = shelves
            .flat_map(|shelf| self.policies.shelved(&shelf, self.parties.as_ref().map(|_| &*self.bounds)))
            .collect();
        found.sort_by(|a, b| a.name.cmp(&b.name));
        found.dedup_by(|a, b| a.name == b.name);
        found.retain(|policy| self.exemption(policy).is_none());
        Rights::new(found.into_iter().filter_map(|policy| Rule::of(policy, resource, &self.tags)).collect())
    }
}
