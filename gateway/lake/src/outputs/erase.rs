//! Deleting a table of an output source.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use vlake_graph::{Head, Source};
use vlake_policy::Action;

use super::sink;
use crate::{Code, Error, Result, Session};

impl Session {
    /// Fails for a table from which a migrated dataset is read.
    pub(crate) fn require_unneeded(&self, head: &Head, name: &str) -> Result<()> {
        let why =
            || format!("a dataset that was migrated is read from {name}; take that migration back first");
        self.lake
            .catalog
            .served_by(&self.snapshot, head)?
            .map_or(Ok(()), |_| Err(Error::new(Code::Conflict, why())))
    }

    /// Deletes a table or a file of an output source, and takes it out of the catalog.
    pub async fn erase(&self, key: String) -> Result<()> {
        let find = move |session: &Self| {
            let (source, dataset) = session.whole_dataset(&key)?;
            session.require(Action::Delete, "delete", &source, &dataset.head)?;
            sink(&source, &session.link(&source)?)?;
            session
                .require_unneeded(&dataset.head, &source.qualify(&dataset.head.name))
                .map(|()| (source, dataset))
        };
        let (source, _) = self.clone().blocking(find.clone()).await?;
        let _turn = self.lake.output_turn(source.id).await?;
        let (source, dataset) = self.current()?.blocking(find).await?;
        self.delete_content(&source, &dataset).await
    }

    pub(super) async fn delete_content(
        &self,
        source: &Arc<Source>,
        dataset: &Arc<vlake_graph::Dataset>,
    ) -> Result<()> {
        let (link, name) = (self.link(source)?, source.qualify(&dataset.head.name));
        let table = crate::door::table_name(source, &dataset.head).in_quotes();
        let (run, own, source, dataset) = (
            crate::run::Run::new(self, &format!("DROP TABLE {table}"), &[]),
            source.clone(),
            source.clone(),
            dataset.clone(),
        );
        let (failed, id, home) =
            (self.fault_of(&source, format!("deleting {name}")), dataset.head.id, source.id);
        self.lake.catalog.require_room()?;
        self.lake.intend(home, None).await?;
        let delete = async move {
            let _connection = link.gate.enter().await?;
            sink(&own, &link)?.delete(&dataset.entity).await.map_err(failed)
        };
        run.start(futures::stream::once(delete).boxed(), None, |()| (0, 0))?
            .items
            .try_collect::<()>()
            .await?;
        let forget = move |session: &Self| {
            session.commit(|_, change| match change.head(id)?.filter(|own| own.removed_at.is_none()) {
                Some(head) => Ok(change.remove_dataset(&head, &source)?),
                None => Ok(()),
            })
        };
        self.clone().blocking(forget).await?;
        self.lake.drop_intent(home).await
    }
}
