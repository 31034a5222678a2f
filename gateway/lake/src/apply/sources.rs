//! A file's sources: how each differs from the one that is registered, and a trial harvest of each that does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::future::join_all;
use uuid::Uuid;
use vlake_connector::{ExposeSecret, SourceConfig};
use vlake_graph::{DEFAULT_STORE, ItemKind, Snapshot, Source, now};
use vlake_metamodel::Metadata;

use super::{about, differing};
use crate::sources::of_setup;
use crate::{Error, Lake, Result, SourceRequest, links};

pub struct Tried {
    /// Its store is still to be filled in.
    pub source: Source,
    pub store: String,
    /// What differs, or `None` for a new source.
    pub fields: Option<Vec<String>>,
    /// `None` if nothing differs.
    pub found: Option<(Metadata, DateTime<Utc>)>,
}

pub async fn try_all(
    lake: &Arc<Lake>,
    requests: Vec<SourceRequest>,
    new_stores: &[String],
) -> Result<Vec<Tried>> {
    let snapshot = lake.catalog.snapshot();
    // Whatever is wrong in the file itself is found before any source is connected to.
    let mut planned = Vec::new();
    for request in requests {
        let name =
            request.name.clone().ok_or_else(|| Error::invalid("each of \"sources\" needs a \"name\""))?;
        planned
            .push(plan(lake, &snapshot, &name, request, new_stores).map_err(about(ItemKind::Source, &name))?);
    }
    let trials = planned.into_iter().map(async |(mut tried, config): (Tried, SourceConfig)| {
        if tried.fields.as_ref().is_none_or(|fields| !fields.is_empty()) {
            let (id, started_at) = (tried.source.id, now());
            let found =
                lake.try_source(&snapshot, id, &config, &lake.harvests.begin(id, &tried.source.name)).await;
            tried.found = Some((found.map_err(about(ItemKind::Source, &tried.source.name))?, started_at));
        }
        Ok(tried)
    });
    join_all(trials).await.into_iter().collect()
}

/// The file's settings replace the present ones, but a stored secret stays unless the file gives another.
fn plan(
    lake: &Arc<Lake>,
    snapshot: &Snapshot,
    name: &str,
    request: SourceRequest,
    new_stores: &[String],
) -> Result<(Tried, SourceConfig)> {
    let SourceRequest { url, store, is_output, user, password, mut options, .. } = request;
    let url = url.ok_or_else(|| Error::invalid("it needs a \"url\""))?;
    let store = store.unwrap_or_else(|| DEFAULT_STORE.into());
    if !snapshot.stores.contains_key(&store) && !new_stores.contains(&store) {
        return Err(Error::invalid(format!("there is no store \"{store}\"; add it under \"stores\"")));
    }
    let old = snapshot.source(name);
    let present = old.map(|old| links::config(old)).transpose().map_err(of_setup)?;
    let kept =
        present.clone().map(|present| SourceConfig { user: None, options: BTreeMap::new(), ..present });
    // An empty value is what an unset variable with an empty default leaves.
    options.retain(|(_, value)| value.as_ref().is_none_or(|value| !value.is_empty()));
    let password = password.filter(|password| !password.expose_secret().is_empty());
    let config = lake.registry().configure(kept, Some(&url), user, password, options).map_err(of_setup)?;
    let is_output = is_output.unwrap_or(false);
    let config = SourceConfig { is_output, ..config };
    lake.check_role(&config)?;

    let fields = old.zip(present).map(|(old, present)| {
        let keys: BTreeSet<_> = [&present, &config]
            .into_iter()
            .flat_map(|each| each.options.keys().chain(each.secrets.keys()))
            .collect();
        let is_same =
            |key: &str| (present.text(key), present.secret(key)) == (config.text(key), config.secret(key));
        let own = [
            ("name", old.name == name),
            ("url", present.url == config.url),
            ("store", snapshot.store_by_id(old.store).is_some_and(|own| own.name == store)),
            ("role", old.is_output == is_output),
            ("user", present.user == config.user),
        ];
        differing(own.into_iter().chain(keys.into_iter().map(|key| (key.as_str(), is_same(key)))))
    });
    let SourceConfig { url, user, options, secrets, .. } = config.clone();
    let id = old.map_or_else(Uuid::new_v4, |old| old.id);
    let source = Source {
        id,
        name: name.into(),
        is_output,
        url: url.into(),
        user,
        options,
        secrets,
        ..Source::default()
    };
    Ok((Tried { source, store, fields, found: None }, config))
}
