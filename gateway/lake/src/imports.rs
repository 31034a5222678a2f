//! Importing vocabularies, ontologies and other catalogs.

use std::collections::BTreeSet;
use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::{Change, DEFAULT_STORE, Document, ImportReport, Source, Store, Vocabulary};

use crate::{Code, Error, Result, Session};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImportKind {
    Vocabulary,
    Catalog,
}

pub struct ImportRequest {
    /// Of the vocabulary, or of the source that the catalog becomes.
    pub name: String,
    /// By default, a document with datasets is a catalog.
    pub kind: Option<ImportKind>,
    /// The stores to enable a vocabulary for, or the one that a catalog goes into.
    pub stores: BTreeSet<String>,
    pub dry_run: bool,
}

impl Session {
    /// All of it or none. It replaces an earlier import of the same name.
    pub fn import(
        &self,
        request: &ImportRequest,
        text: &[u8],
        media_type: Option<&str>,
    ) -> Result<(ImportKind, ImportReport)> {
        self.require_import()?;
        let document = Document::parse(text, media_type)?;
        let kind = request.kind.unwrap_or(if document.is_catalog() {
            ImportKind::Catalog
        } else {
            ImportKind::Vocabulary
        });
        self.commit_unless(request.dry_run, |session, change| {
            let stores = request.stores.iter().map(|name| session.store(name).map_err(Error::in_body));
            let stores = stores.collect::<Result<Vec<_>>>()?;
            let report = match kind {
                ImportKind::Catalog => {
                    let source = session.external_source(&request.name, &stores)?;
                    change.import_catalog(source, &document, &self.user.caller.name)?
                }
                ImportKind::Vocabulary => {
                    session.import_vocabulary(change, &request.name, document, &stores)?
                }
            };
            Ok((kind, report))
        })
    }

    /// A vocabulary decides what policies on its concepts cover, and a catalog is a source.
    pub fn require_import(&self) -> Result<()> {
        self.require_admin("import a vocabulary or a catalog")
    }

    fn import_vocabulary(
        &self,
        change: &mut Change<'_>,
        name: &str,
        document: Document,
        stores: &[Arc<Store>],
    ) -> Result<ImportReport> {
        let mut report = change.import_vocabulary(name, document)?;
        for store in stores {
            change.put_store(Store {
                vocabularies: &store.vocabularies | &[name.into()].into(),
                ..Store::clone(store)
            })?;
        }
        if change.so_far().stores.values().all(|store| !store.vocabularies.contains(name)) {
            report.warnings.push("no store has it yet, so it cannot be used; enable it for one".into());
        }
        self.lake.link_all_names(change).map(|()| report)
    }

    fn external_source(&self, name: &str, stores: &[Arc<Store>]) -> Result<Source> {
        let old = self.snapshot.source(name);
        let store = match (stores, old) {
            (_, Some(old)) if !old.is_external() || old.id == crate::population::REPORTED => {
                return Err(Error::new(
                    Code::Conflict,
                    format!("the source \"{}\" is no import; give another name", old.name),
                ));
            }
            ([], Some(old)) => old.store,
            ([store], Some(old)) if store.id != old.store => {
                return Err(Error::new(
                    Code::Conflict,
                    "an earlier import of this name is in another store; delete its source first",
                ));
            }
            ([store], _) => store.id,
            ([], None) => self.store(DEFAULT_STORE)?.id,
            _ => return Err(Error::invalid("a catalog goes into one store")),
        };
        Ok(old.map_or_else(|| Source::external(Uuid::new_v4(), name.into(), store), |old| Source::clone(old)))
    }

    /// Each with those of the caller's stores that have it. Anyone who is signed in may see them.
    pub fn vocabularies(&self) -> Result<Vec<(Arc<Vocabulary>, Vec<String>)>> {
        let stores = self.stores()?;
        let having = |name: &String| {
            stores.iter().filter(|own| own.vocabularies.contains(name)).map(|own| own.name.clone()).collect()
        };
        Ok(self.snapshot.vocabularies.iter().map(|(name, own)| (own.clone(), having(name))).collect())
    }

    /// Only one whose concepts no policy, dataset or tag uses.
    pub fn delete_vocabulary(&self, name: &str) -> Result<()> {
        self.require_admin("delete a vocabulary")?;
        self.commit(|session, change| {
            session.snapshot.vocabularies.get(name).ok_or_else(|| Error::missing("vocabulary", name))?;
            change.remove_vocabulary(name)?;
            self.lake.link_all_names(change)
        })
    }
}
