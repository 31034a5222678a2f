//! The planner's view of a session: the one door to data.

use std::sync::Arc;

use parking_lot::Mutex;
use vlake_graph::{Dataset, Head, Source};
use vlake_metamodel::type_name;
use vlake_planner::{CatalogView, ColumnInfo, Error, Guard, Identity, Link, Result, TableInfo, TableName};
use vlake_policy::{Action, Rights};
use vlake_receipts::DatasetUse;

use crate::{Code, Session};

pub struct View {
    session: Session,
    identity: Identity,
    sources: Vec<Arc<Source>>,
    /// The datasets that the query has asked for.
    pub opened: Mutex<Vec<DatasetUse>>,
}

fn internal(cause: impl std::fmt::Display) -> Error {
    Error::Internal(cause.to_string())
}

impl Session {
    pub(crate) fn link(&self, source: &Source) -> crate::Result<Link> {
        let latest = self.lake.catalog.snapshot();
        let source = latest
            .source_by_id(source.id)
            .ok_or_else(|| crate::Error::new(Code::NotFound, "the source has been deleted"))?;
        self.lake.links.link(&latest, source).map_err(|cause| crate::Error::of_source(&source.name, &cause))
    }
}

impl View {
    pub fn new(session: &Session) -> crate::Result<Self> {
        let caller = session.user.caller.clone();
        let identity = Identity {
            is_admin: caller.is_admin(),
            name: caller.name,
            groups: caller.groups,
            attributes: caller.attributes,
        };
        Ok(Self { sources: session.sources()?, session: session.clone(), identity, opened: Mutex::default() })
    }

    fn source(&self, name: &str) -> Result<&Arc<Source>> {
        self.sources
            .iter()
            .find(|source| source.name == name)
            .ok_or_else(|| Error::NotFound(format!("there is no source {name}")))
    }

    fn visible(&self, source: &Source, heads: &[Arc<Head>]) -> Result<Vec<TableInfo>> {
        let mut tables = Vec::new();
        for head in heads {
            if self.session.sees(source, head).map_err(internal)? {
                let name = TableName {
                    source: source.name.clone(),
                    schema: head.name.schema.clone(),
                    name: head.name.name.clone(),
                };
                tables.push(TableInfo {
                    name,
                    kind: head.kind,
                    comment: head.curation.description.clone().or(head.comment.clone()),
                });
            }
        }
        Ok(tables)
    }

    fn load(&self, table: &TableName) -> Result<(&Arc<Source>, Arc<Dataset>, Rights)> {
        let (source, session) = (self.source(&table.source)?, &self.session);
        let heads =
            session.lake.catalog.named(&session.snapshot, source.id, &table.name).map_err(internal)?;
        if let Some(head) =
            heads.iter().find(|head| head.name.schema == table.schema && head.name.name == table.name)
            && let Some(dataset) =
                session.lake.catalog.dataset(&session.snapshot, head.id).map_err(internal)?
            && session.sees(source, &dataset.head).map_err(internal)?
        {
            let rights = session.rights(source, &dataset.head).map_err(internal)?;
            return Ok((source, dataset, rights));
        }
        Err(Error::NotFound(format!("table {table} does not exist, or you may not see it")))
    }
}

impl CatalogView for View {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn sources(&self) -> Vec<String> {
        self.sources.iter().map(|source| source.name.clone()).collect()
    }

    fn default_schema(&self, source: &str) -> Option<String> {
        self.source(source).ok()?.default_schema.clone()
    }

    fn named(&self, source: &str, name: &str) -> Result<Vec<TableInfo>> {
        let source = self.source(source)?;
        self.visible(
            source,
            &self.session.lake.catalog.named(&self.session.snapshot, source.id, name).map_err(internal)?,
        )
    }

    fn tables(&self, source: &str) -> Result<Vec<TableInfo>> {
        let source = self.source(source)?;
        self.visible(
            source,
            &self.session.lake.catalog.heads(&self.session.snapshot, source.id).map_err(internal)?,
        )
    }

    fn columns(&self, table: &TableName) -> Result<Vec<ColumnInfo>> {
        let (_, dataset, rights) = self.load(table)?;
        let visible = dataset.entity.variables.iter().filter(|variable| rights.sees_column(&variable.name));
        let columns = visible.map(|variable| ColumnInfo {
            name: variable.name.clone(),
            type_name: type_name(&variable.data_type),
            native_type: variable.native_type.clone(),
            nullable: variable.nullable || rights.masks(&variable.name).next().is_some(),
            comment: variable.comment.clone(),
        });
        Ok(columns.collect())
    }

    fn open(&self, table: &TableName) -> Result<Guard> {
        let (source, dataset, rights) = self.load(table)?;
        let used = DatasetUse { id: dataset.head.id, name: source.qualify(&dataset.head.name) };
        let mut opened = self.opened.lock();
        if !opened.contains(&used) {
            opened.push(used);
        }
        if !rights.may(Action::Read) {
            return Err(Error::Forbidden(format!("you may see {table}, but not read it; ask its steward")));
        }
        if !dataset.head.kind.has_rows() {
            return Err(Error::Invalid(format!(
                "{table} is a raw file, with no rows; download it as a dataset's content"
            )));
        }
        let names = dataset.entity.variables.iter().map(|variable| &variable.name);
        let columns: Vec<_> = names.filter(|name| rights.sees_column(name)).cloned().collect();
        // A policy that has lost its expression hides everything, as do two masks that meet.
        let mask = |column: &String| match rights.masks(column).collect::<Vec<_>>()[..] {
            [] => None,
            [only] => Some((column.clone(), only.expression.clone().unwrap_or("null".into()))),
            _ => Some((column.clone(), "null".into())),
        };
        Ok(Guard {
            entity: dataset.entity.clone(),
            link: self.session.link(source).map_err(internal)?,
            filters: rights
                .filters()
                .map(|filter| filter.expression.clone().unwrap_or("false".into()))
                .collect(),
            masks: columns.iter().filter_map(mask).collect(),
            restricted: !rights.reads_all(),
            columns,
        })
    }
}
