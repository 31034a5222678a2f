//! Answering from the system catalogs, which are built from the caller's view and kept while it stays the same.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use vlake_lake::{Edition, Session, VIEWS};
use vlake_metamodel::{Entity, EntityName};
use vlake_pg_catalog::{Catalog, Database, Query, Surroundings};

use crate::connection::Connection;
use crate::cursor::Cursor;
use crate::failure::{Failure, Result};
use crate::queries::Params;
use crate::startup::WHOLE_LAKE;

/// For all connections together, so that idle ones cost nothing.
const KEPT: usize = 16;

/// All that a catalog is made from.
#[derive(Clone, PartialEq, Eq)]
struct Recipe {
    edition: Edition,
    database: String,
    source: Option<String>,
    search_path: Vec<String>,
}

struct Built {
    recipe: Recipe,
    is_detailed: bool,
    catalog: Catalog,
}

#[derive(Default)]
pub struct Catalogs(Mutex<VecDeque<Built>>);

impl Catalogs {
    /// It is taken out while it is in use.
    fn take(&self, session: &Session, recipe: Recipe, is_detailed: bool) -> Result<Built> {
        let mut kept = self.0.lock();
        let found = kept.iter().position(|own| own.recipe == recipe && (own.is_detailed || !is_detailed));
        if let Some(built) = found.and_then(|at| kept.remove(at)) {
            return Ok(built);
        }
        drop(kept);
        Ok(Built { catalog: Catalog::new(recipe.database(session, is_detailed)?)?, recipe, is_detailed })
    }

    fn keep(&self, built: Built) {
        let mut kept = self.0.lock();
        kept.push_front(built);
        kept.truncate(KEPT);
    }
}

impl Recipe {
    /// Its source's schemas, and as further schemas the views, the sources on the path, or with no source all of them.
    fn database(&self, session: &Session, is_detailed: bool) -> Result<Database> {
        let shelves = session.shelves()?;
        let mut tables =
            self.source.as_ref().map_or(Ok(Vec::new()), |own| session.tables(own, &|_| is_detailed))?;
        let mut schemas = Vec::new();
        for shelf in &shelves {
            if self.source.as_ref() == Some(&shelf.name) {
                schemas.extend(shelf.default_schema.clone());
            } else if self.source.is_none() || shelf.name == VIEWS || self.search_path.contains(&shelf.name) {
                let is_shown = |name: &EntityName| shelf.default_schema.as_ref() == Some(&name.schema);
                let own = session.tables(&shelf.name, &|name| is_detailed && is_shown(name))?;
                tables.extend(
                    own.into_iter()
                        .filter(|table| is_shown(&table.name))
                        .map(|table| moved(table, &shelf.name)),
                );
            }
        }
        let mut databases: Vec<_> =
            shelves.into_iter().map(|shelf| shelf.name).filter(|name| name != VIEWS).collect();
        for name in [WHOLE_LAKE, &self.database] {
            databases.extend((!databases.iter().any(|own| own == name)).then(|| name.into()));
        }
        Ok(Database {
            user: session.caller().caller.name.clone(),
            databases,
            schemas,
            search_path: self.search_path.clone(),
            tables,
        })
    }
}

/// Into another schema, with the keys that stay within its own.
fn moved(mut table: Entity, schema: &str) -> Entity {
    table.foreign_keys.retain(|key| key.references.schema == table.name.schema);
    table.foreign_keys.iter_mut().for_each(|key| key.references.schema = schema.into());
    table.name.schema = schema.into();
    table
}

impl Connection {
    pub async fn ask_catalogs(&mut self, session: Session, query: &Query, params: &Params) -> Result<Cursor> {
        let (login, server) = (&self.login, Arc::clone(&self.server));
        let (database, search_path) = (login.database.clone(), login.settings.search_path());
        let user = session.caller().caller.name.clone();
        let surroundings = Surroundings {
            schemas: search_path.iter().filter(|schema| **schema != user).cloned().collect(),
            user,
            database: database.clone(),
            process: login.key.process,
            settings: login.settings.all(),
        };
        let translation = query.translate(&params.declared(), Some(&params.values), &surroundings)?;
        let recipe =
            Recipe { edition: session.edition(), database, source: login.source.clone(), search_path };
        let unwanted = CancellationToken::new();
        let _until_answered = unwanted.clone().drop_guard();
        let work = tokio::task::spawn_blocking(move || {
            let mut built = server.catalogs.take(&session, recipe, translation.is_detailed)?;
            let batch = built.catalog.run(&translation, move || unwanted.is_cancelled());
            server.catalogs.keep(built);
            Ok(Cursor::of_batch(translation.columns, batch?))
        });
        self.attend(work, drop).await?.map_err(|cause| Failure::new("XX000", cause.to_string()))?
    }
}
