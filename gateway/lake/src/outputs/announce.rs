//! Telling a catalog elsewhere of each write, in OpenLineage.

use vlake_graph::Source;
use vlake_metamodel::{Entity, EntityName, Place, type_name};
use vlake_telemetry::{Dataset, Event};

use super::Draft;
use crate::{Result, Session, TaskRun};

/// A file is its path in a store, and a table its name in a server, with the database that the URL has if that is no schema.
fn named(source: &Source, name: &EntityName, place: Option<&Place>) -> Dataset {
    let Ok(config) = crate::links::config(source) else {
        return Dataset { namespace: "vlake".into(), name: source.qualify(name) };
    };
    let (url, path) = (&config.url, config.path());
    let scheme = match url.scheme() {
        "postgresql" => "postgres",
        "mariadb" => "mysql",
        other => other,
    };
    let host = url.host_str().filter(|own| !own.is_empty());
    let port = url.port().or(match scheme {
        "postgres" => Some(5432),
        "mysql" => Some(3306),
        _ => None,
    });
    let port = port.map(|own| format!(":{own}")).unwrap_or_default();
    let (database, is_bucket) = (path.trim_matches('/'), ["s3", "gs", "az"].contains(&scheme));
    let name = match place.filter(|_| scheme != "hive") {
        Some(place) => {
            let is_the_url = database.rsplit('/').next() == Some(&place.path);
            let whole = if is_the_url { database.into() } else { format!("{database}/{}", place.path) };
            format!("{}{}", if is_bucket { "" } else { "/" }, whole.trim_matches('/'))
        }
        None if scheme == "postgres" || host.is_none() => format!("{database}.{}.{}", name.schema, name.name),
        None => format!("{}.{}", name.schema, name.name),
    };
    Dataset { namespace: host.map_or(scheme.into(), |host| format!("{scheme}://{host}{port}")), name }
}

impl Session {
    pub(super) fn event_of(&self, draft: &Draft, run: &TaskRun) -> Result<Event> {
        let mut inputs = Vec::new();
        for input in &draft.making.inputs {
            let Some(head) = self.lake.catalog.head(&self.snapshot, input.dataset)? else { continue };
            let own = match self.copy_of(&head)? {
                Some((source, copy)) => named(&source, &copy.head.name, copy.head.place.as_ref()),
                None => named(&*self.source_now(head.source)?, &head.name, head.place.as_ref()),
            };
            inputs.push((
                own,
                input
                    .columns
                    .iter()
                    .map(|(name, origins)| (name.clone(), origins.iter().cloned().collect()))
                    .collect(),
            ));
        }
        let Entity { name, place, .. } = &draft.entity;
        Ok(Event {
            run: run.id,
            job: run
                .task
                .as_ref()
                .map_or_else(|| format!("write:{}", draft.name()), |task| format!("task:{task}")),
            inputs,
            output: named(&draft.source, name, place.as_ref()),
            columns: draft
                .table
                .schema
                .fields()
                .iter()
                .map(|own| (own.name().clone(), type_name(own.data_type())))
                .collect(),
        })
    }
}
