//! The planner's view of a session: the one door to data.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use vlake_graph::{Dataset, Head, Source};
use vlake_metamodel::{EntityKind, type_name};
use vlake_planner::{
    CatalogView, ColumnInfo, Error, Guard, Identity, Link, Result, ScanReport, StoredView, TableInfo,
    TableName, VIEWS,
};
use vlake_policy::{Action, Rights};
use vlake_receipts::{DatasetUse, PolicyUse};

use crate::datasets::as_shown;
use crate::expressions::{conditions, mask};
use crate::{Code, SavedView, Session};

pub struct Door {
    session: Session,
    identity: Identity,
    pub used: Mutex<Used>,
}

/// What a query has asked for.
#[derive(Default)]
pub struct Used {
    /// Each with all of its columns that are masked.
    pub datasets: Vec<(TableName, DatasetUse)>,
    pub views: BTreeSet<String>,
    pub policies: BTreeSet<PolicyUse>,
}

pub(crate) fn policies_of(rights: &Rights) -> impl Iterator<Item = PolicyUse> {
    rights
        .rules()
        .iter()
        .map(|rule| PolicyUse { name: rule.policy.name.clone(), version: rule.policy.version.clone() })
}

pub(crate) fn table_name(source: &Source, head: &Head) -> TableName {
    TableName { source: source.name.clone(), schema: head.name.schema.clone(), name: head.name.name.clone() }
}

fn listed(saved: SavedView) -> TableInfo {
    TableInfo {
        name: TableName::of_view(&saved.view.name),
        kind: EntityKind::View,
        comment: saved.view.description.clone(),
    }
}

fn internal(cause: impl std::fmt::Display) -> Error {
    Error::Internal(cause.to_string())
}

impl Session {
    pub(crate) fn link(&self, source: &Source) -> crate::Result<Link> {
        let latest = self.lake.catalog.snapshot();
        if self.snapshot.is_draft() && latest.source_by_id(source.id).is_none() {
            return self.lake.links.for_planning(source).map_err(crate::sources::of_setup);
        }
        let source = latest
            .source_by_id(source.id)
            .ok_or_else(|| crate::Error::new(Code::NotFound, "the source has been deleted"))?;
        self.lake.links.link(&latest, source).map_err(|cause| crate::Error::of_source(&source.name, &cause))
    }
}

impl Door {
    pub fn new(session: &Session) -> Self {
        let caller = session.user.caller.clone();
        let identity = Identity {
            is_admin: caller.is_admin(),
            name: caller.name,
            groups: caller.groups,
            attributes: caller.attributes,
        };
        Self { session: session.clone(), identity, used: Mutex::default() }
    }

    /// The datasets that were opened, with the columns that these scans read of them.
    pub fn datasets(&self, scans: &[ScanReport]) -> Vec<DatasetUse> {
        let read = |(table, used): &(TableName, DatasetUse)| {
            let own = scans.iter().flat_map(|scan| &scan.tables).filter(|(name, _)| name == table);
            let columns: BTreeSet<_> = own.flat_map(|(_, columns)| columns).cloned().collect();
            DatasetUse { masked: &used.masked & &columns, columns: Some(columns), ..used.clone() }
        };
        self.used.lock().datasets.iter().map(read).collect()
    }

    fn source(&self, name: &str) -> Result<&Arc<Source>> {
        self.session
            .snapshot
            .sources
            .get(name)
            .ok_or_else(|| Error::NotFound(format!("there is no source {name}")))
    }

    fn visible(&self, source: &Source, heads: &[Arc<Head>]) -> Result<Vec<TableInfo>> {
        let mut tables = Vec::new();
        for head in heads {
            if self.session.sees(source, head).map_err(internal)? {
                tables.push(TableInfo {
                    name: table_name(source, head),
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
            && let rights = session.rights(source, &dataset.head).map_err(internal)?
            && dataset.head.removed_at.is_none()
            && rights.may(Action::Display)
        {
            return Ok((source, dataset, rights));
        }
        Err(Error::NotFound(format!("table {table} does not exist, or you may not see it")))
    }
}

impl CatalogView for Door {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn sources(&self) -> Vec<String> {
        self.session.snapshot.sources.keys().cloned().chain([VIEWS.into()]).collect()
    }

    fn default_schema(&self, source: &str) -> Option<String> {
        if source == VIEWS {
            Some(TableName::of_view("").schema)
        } else {
            self.source(source).ok()?.default_schema.clone()
        }
    }

    fn named(&self, source: &str, name: &str) -> Result<Vec<TableInfo>> {
        if source == VIEWS {
            return Ok(self.session.view(name).into_iter().map(listed).collect());
        }
        let source = self.source(source)?;
        self.visible(
            source,
            &self.session.lake.catalog.named(&self.session.snapshot, source.id, name).map_err(internal)?,
        )
    }

    fn tables(&self, source: &str) -> Result<Vec<TableInfo>> {
        if source == VIEWS {
            return Ok(self.session.views().into_iter().map(listed).collect());
        }
        let source = self.source(source)?;
        self.visible(
            source,
            &self.session.lake.catalog.tables(&self.session.snapshot, source).map_err(internal)?,
        )
    }

    fn columns(&self, table: &TableName) -> Result<Vec<ColumnInfo>> {
        if table.source == VIEWS {
            let schema = self.session.view(&table.name).and_then(|saved| saved.columns);
            let columns = schema.iter().flat_map(|schema| schema.fields()).map(|field| ColumnInfo {
                name: field.name().clone(),
                type_name: type_name(field.data_type()),
                native_type: type_name(field.data_type()),
                nullable: true,
                comment: None,
            });
            return Ok(columns.collect());
        }
        let (_, dataset, rights) = self.load(table)?;
        let shown = dataset.entity.variables.iter().filter_map(|variable| as_shown(variable, &rights));
        let columns = shown.map(|variable| ColumnInfo {
            type_name: type_name(&variable.data_type),
            name: variable.name,
            native_type: variable.native_type,
            nullable: variable.nullable,
            comment: variable.comment,
        });
        Ok(columns.collect())
    }

    fn open(&self, table: &TableName) -> Result<Guard> {
        let (source, dataset, rights) = self.load(table)?;
        let names = dataset.entity.variables.iter().map(|variable| &variable.name);
        let columns: Vec<_> = names.filter(|name| rights.sees_column(name)).cloned().collect();
        let masks: HashMap<_, _> =
            columns.iter().filter_map(|name| Some((name.clone(), mask(&rights, name)?))).collect();
        let mut used = self.used.lock();
        if used.datasets.iter().all(|(own, _)| own != table) {
            let (id, name, masked) =
                (dataset.head.id, source.qualify(&dataset.head.name), masks.keys().cloned().collect());
            used.datasets.push((table.clone(), DatasetUse { id, name, columns: None, masked }));
            used.policies.extend(policies_of(&rights));
        }
        if !rights.may(Action::Read) {
            return Err(Error::Forbidden(format!("you may see {table}, but not read it; ask its steward")));
        }
        if !dataset.head.kind.has_rows() {
            let head = &dataset.head;
            return Err(Error::Invalid(match head.comment.as_ref().filter(|_| head.place.is_some()) {
                Some(why) => format!("{table} cannot be queried: {why}"),
                None => format!(
                    "{table} is a raw file or is kept elsewhere, and has no rows; download it as a dataset's content"
                ),
            }));
        }
        let (entity, link, knows_source) =
            self.session.home(source, &dataset).map_err(|error| match error.code {
                Code::SchemaChanged => Error::Execution(format!("{table} cannot be read: {error}")),
                _ => internal(error),
            })?;
        Ok(Guard {
            entity,
            link,
            filters: rights.filters().flat_map(conditions).collect(),
            knows_source,
            restricted: !rights.reads_all(),
            masks,
            columns,
        })
    }

    fn stored_view(&self, name: &str) -> Option<StoredView> {
        let view = self.session.snapshot.view(name)?;
        self.used.lock().views.insert(view.name.clone());
        Some(StoredView {
            name: view.name.clone(),
            sql: view.sql.clone(),
            shows_faults: self.session.owns(view),
        })
    }
}
