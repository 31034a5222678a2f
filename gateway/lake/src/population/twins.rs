//! A job may report a dataset before any source has it. Once a harvest finds it, the external dataset becomes it.

use std::collections::BTreeSet;

use uuid::Uuid;
use vlake_graph::{Change, HarvestReport, Head, Source};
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

/// One that a policy names, or opens by its labels, stays apart: its steward need not be the source's.
pub fn join_twins(change: &mut Change<'_>, source: &Source, report: &mut HarvestReport) -> Result<()> {
    let before = change.snapshot();
    let Some((external, address)) = before.source_by_id(REPORTED).zip(Address::of_source(&source.url)) else {
        return Ok(());
    };
    let added: BTreeSet<_> = report.added.iter().collect();
    for found in
        report.fresh.iter().map(|own| &own.head).filter(|own| added.contains(&source.qualify(&own.name)))
    {
        for id in twins(&address, found) {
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
                report.warnings.push(format!(
                    "{} was also reported as an external dataset, which stays apart because of its policies or tags",
                    source.qualify(&found.name)
                ));
                continue;
            }
            change.restate(&old, source, new)?;
            change.retire(&twin, external, vlake_graph::now(), Some(found.id))?;
        }
    }
    Ok(())
}
