//! What a caller may see of the graph, in the export and in SPARQL: the same as by any other route.

use uuid::Uuid;
use vlake_graph::{Dataset, Run, Sight, Source, Window};
use vlake_search::Want;

use crate::{Error, Result, Session};

type Verdict<T> = vlake_graph::Result<T>;

fn failed(error: Error) -> vlake_graph::Error {
    vlake_graph::Error::Storage(error.detail)
}

impl Session {
    /// `base` is the gateway's URL.
    pub(crate) fn window<'a>(&'a self, base: &'a str) -> Result<Window<'a>> {
        Ok(self.lake.catalog.window(&self.snapshot, (!self.is_admin()).then_some(self), base)?)
    }

    /// A live dataset without what is hidden of it, by its own identifier.
    pub(crate) fn shown_dataset(&self, id: Uuid) -> Result<Option<Dataset>> {
        if self.visible_head(id)?.is_none() {
            return Ok(None);
        }
        match self.dataset(&id.to_string()) {
            Err(error) if error.code == crate::Code::NotFound => Ok(None),
            found => Ok(Some(found?.dataset).filter(|own| own.head.id == id)),
        }
    }
}

impl Sight for Session {
    fn dataset(&self, id: Uuid) -> Verdict<Option<Dataset>> {
        self.shown_dataset(id).map_err(failed)
    }

    fn store(&self, id: Uuid) -> Verdict<bool> {
        Ok(self.stores().map_err(failed)?.iter().any(|store| store.id == id))
    }

    fn source(&self, source: &Source) -> Verdict<bool> {
        self.sees_source(source).map_err(failed)
    }

    fn run(&self, run: &Run) -> Verdict<bool> {
        self.sees_run(run).map_err(failed)
    }

    fn policy(&self, name: &str) -> Verdict<bool> {
        self.snapshot
            .policies
            .get(name)
            .map_or(Ok(false), |policy| self.governs_target(&policy.on))
            .map_err(failed)
    }

    fn view(&self, name: &str) -> bool {
        Session::view(self, name).is_ok()
    }

    fn template(&self, name: &str) -> bool {
        Session::template(self, name).is_ok()
    }

    fn signal(&self, name: &str) -> Verdict<bool> {
        Ok(self.uses(name).map_err(failed)? > 0)
    }

    fn signals(&self, set: Uuid) -> Verdict<bool> {
        Ok(self.count(Want::SignalSet(set)).map_err(failed)? > 0)
    }
}
