//! Telling a catalog elsewhere of each write, in OpenLineage.

use vlake_connector::KnownAs;
use vlake_graph::Source;
use vlake_metamodel::{Entity, EntityName, Place, type_name};
use vlake_telemetry::{Dataset, Event};

use super::Draft;
use crate::{Result, Session, TaskRun};

impl Session {
    fn known_as(&self, source: &Source, name: &EntityName, place: Option<&Place>) -> Dataset {
        match crate::links::config(source)
            .and_then(|config| self.lake.registry().known_as(&config, name, place))
        {
            Ok(KnownAs { namespace, name }) => Dataset { namespace, name },
            Err(_) => Dataset { namespace: "vlake".into(), name: source.qualify(name) },
        }
    }

    pub(super) fn event_of(&self, draft: &Draft, run: &TaskRun) -> Result<Event> {
        let mut inputs = Vec::new();
        for input in &draft.making.inputs {
            let Some(head) = self.lake.catalog.head(&self.snapshot, input.dataset)? else { continue };
            let own = match self.copy_of(&head)? {
                Some((source, copy)) => self.known_as(&source, &copy.head.name, copy.head.place.as_ref()),
                None => self.known_as(&*self.source_now(head.source)?, &head.name, head.place.as_ref()),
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
            output: self.known_as(&draft.source, name, place.as_ref()),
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
