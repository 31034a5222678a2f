//! A job may report a dataset before any source has it. Once a harvest finds it, the external dataset becomes it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::{Catalog, Change, HarvestReport, Head, Snapshot, Source};
use vlake_ingest::Address;
use vlake_policy::Policy;

use super::REPORTED;
use super::places::external_id;
use crate::Result;

/// The external datasets that reports of it would have made.
fn twins(source: &Address, head: &Head) -> BTreeSet<Uuid> {
    let (folder, schema, name) = (&source.path, &head.name.schema, &head.name.name);
    let paths = match &head.place {
        Some(place) if folder.ends_with(&format!("/{}", place.path)) => vec![folder.clone()],
        Some(place) => vec![format!("{folder}/{}", place.path)],
        None if folder.is_empty() || folder == schema => {
            vec![format!("{schema}.{name}"), format!("{schema}/{name}")]
        }
        None => vec![format!("{folder}.{schema}.{name}"), format!("{folder}/{schema}.{name}")],
    };
    let spellings = paths.iter().flat_map(|path| {
        [source.port, None].map(|port| Address {
            port,
            path: path.trim_matches('/').into(),
            ..source.clone()
        })
    });
    spellings.map(|address| external_id(&address)).collect()
}

/// The external datasets that lie in each folder of a source that a table would have, by its path.
fn parts(
    catalog: &Catalog,
    snapshot: &Snapshot,
    source: &Address,
    folders: &HashSet<&str>,
) -> Result<HashMap<String, Vec<Uuid>>> {
    let mut parts = HashMap::<_, Vec<_>>::new();
    for head in catalog.heads(snapshot, REPORTED)?.iter() {
        let address = head.facts.location.as_deref().and_then(Address::parse);
        let Some(path) = address.as_ref().and_then(|own| own.below(source)) else { continue };
        let mut above = path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""]);
        if let Some(folder) = above.find(|folder| folders.contains(folder)) {
            parts.entry(folder.into()).or_default().push(head.id);
        }
    }
    Ok(parts)
}

/// One that a policy names, or opens by its labels, stays apart, since its steward need not be the source's. The new
/// dataset is then a possible rename of it, and so does not escape its restrictions.
pub fn join_twins(
    catalog: &Catalog,
    change: &mut Change<'_>,
    source: &Source,
    report: &mut HarvestReport,
) -> Result<()> {
    let before = change.snapshot();
    let Some((external, address)) = before.source_by_id(REPORTED).zip(Address::of_source(&source.url)) else {
        return Ok(());
    };
    let added: BTreeSet<_> = report.added.iter().collect();
    let fresh = Vec::from_iter(
        report.fresh.iter().map(|own| &own.head).filter(|own| added.contains(&source.qualify(&own.name))),
    );
    let folders = fresh.iter().filter_map(|own| own.place.as_ref()).filter(|own| own.is_folder());
    let folders = HashSet::from_iter(folders.map(|own| own.path.as_str()));
    let parts = if folders.is_empty() { HashMap::new() } else { parts(catalog, before, &address, &folders)? };
    for found in fresh {
        let own_parts = found.place.as_ref().and_then(|own| parts.get(&own.path));
        for id in twins(&address, found).into_iter().chain(own_parts.into_iter().flatten().copied()) {
            let Some(twin) = change.head(id)?.filter(|twin| twin.removed_at.is_none()) else { continue };
            let old = change.latest(found);
            let mut new = old.clone();
            new.inherit(&twin);
            new.facts.rewritten |= twin.facts.rewritten;
            let is_affected = |policy: &Policy| {
                let [then, now] =
                    [&old, &new].map(|own| policy.on.reach(&own.resource(source), &before.tags));
                policy.on.dataset == Some(id) || (then != now && !policy.hides_data())
            };
            let are_tags_known =
                new.curation.labels.tags.iter().all(|tag| before.is_enabled(tag, source.store));
            if !are_tags_known || before.policies.values().any(|policy| is_affected(policy)) {
                let formerly = &old.formerly | &[id].into();
                change.restate(&old, source, Head { formerly, ..old.clone() })?;
                continue;
            }
            change.restate(&old, source, new)?;
            change.retire(&twin, external, vlake_graph::now(), Some(found.id))?;
        }
    }
    for dataset in &mut report.fresh {
        let head = change.latest(&dataset.head);
        if head != dataset.head {
            Arc::make_mut(dataset).head = head;
        }
    }
    Ok(())
}
