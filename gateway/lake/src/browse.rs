//! The tables that a caller may see, as a schema browser lists them.

use vlake_graph::Head;
use vlake_metamodel::{Entity, EntityKind, EntityName, Variable, type_name};
use vlake_planner::{TableName, VIEWS};
use vlake_policy::{Action, Caller};

use crate::expressions::mask;
use crate::{Found, Result, SavedView, Session};

/// A source, or the gateway's own views.
pub struct Shelf {
    pub name: String,
    pub default_schema: Option<String>,
}

/// Sessions with equal editions see the same, so what was made for one may be kept for the other.
#[derive(Clone, PartialEq, Eq)]
pub struct Edition {
    revision: u64,
    caller: Caller,
    /// These change with the time of day, and with the way of signing in.
    policies: Vec<String>,
}

fn of_view(SavedView { view, columns }: SavedView) -> Entity {
    let fields = columns.iter().flat_map(|schema| schema.fields());
    Entity {
        comment: view.description.clone(),
        definition: view.sql.clone(),
        variables: fields
            .map(|field| Variable::new(field.name(), field.data_type().clone(), type_name(field.data_type())))
            .collect(),
        ..Entity::new(EntityName::new(TableName::of_view("").schema, &view.name), EntityKind::View)
    }
}

fn described(head: &Head) -> Option<String> {
    head.curation.description.clone().or(head.comment.clone())
}

impl Found {
    pub fn is_masked(&self, column: &str) -> bool {
        mask(&self.rights, column).is_some()
    }
}

impl Session {
    pub fn edition(&self) -> Edition {
        Edition {
            revision: self.snapshot.revision,
            caller: self.user.caller.clone(),
            policies: self.rules.all().map(|policy| policy.name.clone()).collect(),
        }
    }

    /// The sources that the caller may see, and then [`VIEWS`].
    pub fn shelves(&self) -> Result<Vec<Shelf>> {
        let sources = self.sources()?.into_iter();
        let sources =
            sources.map(|own| Shelf { name: own.name.clone(), default_schema: own.default_schema.clone() });
        Ok(sources
            .chain([Shelf { name: VIEWS.into(), default_schema: Some(TableName::of_view("").schema) }])
            .collect())
    }

    /// The tables of a shelf, none if it is hidden. Only the `detailed` ones are sure to have their columns and keys.
    pub fn tables(&self, shelf: &str, detailed: &dyn Fn(&EntityName) -> bool) -> Result<Vec<Entity>> {
        if shelf == VIEWS {
            return Ok(self.views().into_iter().map(of_view).collect());
        }
        let Some(source) = self.snapshot.sources.get(shelf) else { return Ok(Vec::new()) };
        let mut tables = Vec::new();
        for head in self.lake.catalog.tables(&self.snapshot, source)?.iter() {
            let rights = self.rights(source, head)?;
            if !rights.may(Action::Display) {
                continue;
            }
            let whole = detailed(&head.name).then(|| self.lake.catalog.dataset(&self.snapshot, head.id));
            let entity = match whole.transpose()?.flatten() {
                Some(whole) => Entity::clone(&self.redacted(source, &whole, &rights)?.entity),
                None => Entity {
                    statistics: self.redacted_head(head, &rights).statistics,
                    ..Entity::new(head.name.clone(), head.kind)
                },
            };
            tables.push(Entity { comment: described(head), ..entity });
        }
        Ok(tables)
    }
}
