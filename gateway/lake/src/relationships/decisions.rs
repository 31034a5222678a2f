//! What a steward says of a relationship.

use arrow::datatypes::DataType;
use uuid::Uuid;
use vlake_graph::{Change, Relationship, Standing};
use vlake_metamodel::type_name;

use super::{Join, is_comparable};
use crate::{Code, Error, Result, Session};

/// A dataset's id or name, and some of its columns.
type Named = (String, Vec<String>);

impl Session {
    /// To make one `Proposed` takes a decision back.
    pub fn decide_relationship(&self, id: &str, standing: Standing) -> Result<Join> {
        self.commit(|session, change| {
            let stored = id.parse().ok().and_then(|id: Uuid| session.snapshot.relationships.get(&id));
            let missing = || Error::missing("relationship", id);
            session.settle_relationship(
                change,
                Relationship { standing, ..Relationship::clone(stored.ok_or_else(missing)?) },
                missing,
            )
        })
    }

    /// One that was not found, such as one whose names give no hint. No value is read.
    pub fn add_relationship(&self, (from, own): Named, (to, theirs): Named) -> Result<Join> {
        if own.is_empty() || own.len() != theirs.len() {
            return Err(Error::invalid("give the same number of columns at both ends, and at least one"));
        }
        self.commit(|session, change| {
            let ((from, own_types), (to, their_types)) =
                (session.typed(&from, &own)?, session.typed(&to, &theirs)?);
            if (from, &own) == (to, &theirs) {
                return Err(Error::invalid("a column cannot refer to itself"));
            }
            let key = &session.dataset(&to.to_string())?.dataset.entity.primary_key.clone();
            if key.len() > theirs.len() && theirs.iter().all(|column| key.contains(column)) {
                return Err(Error::invalid(format!(
                    "that is only part of the key ({}); give all of it",
                    key.join(", ")
                )));
            }
            if let Some((a, b)) = own_types.iter().zip(&their_types).find(|pair| !is_comparable(pair)) {
                let (a, b) = (type_name(a), type_name(b));
                return Err(Error::invalid(format!("a column of {a} cannot refer to one of {b}")));
            }
            let pairs = own.into_iter().zip(theirs).collect();
            let mut added = Relationship {
                from,
                to,
                pairs,
                standing: Standing::Confirmed,
                evidence: None,
                decided_by: None,
            };
            added.evidence =
                session.snapshot.relationships.get(&added.id()).and_then(|old| old.evidence.clone());
            let unread = || Error::new(Code::Forbidden, "you must be able to read the columns at both ends");
            session.settle_relationship(change, added, unread)
        })
    }

    fn typed(&self, key: &str, columns: &[String]) -> Result<(Uuid, Vec<DataType>)> {
        let dataset = self.dataset(key)?.dataset;
        let typed = |name: &String| {
            let variable = dataset.entity.variables.iter().find(|own| own.name == *name);
            variable
                .map(|own| own.data_type.clone())
                .ok_or_else(|| Error::invalid(format!("{key} has no column \"{name}\"")))
        };
        Ok((dataset.head.id, columns.iter().map(typed).collect::<Result<_>>()?))
    }

    fn settle_relationship(
        &self,
        change: &mut Change<'_>,
        wanted: Relationship,
        hidden: impl FnOnce() -> Error,
    ) -> Result<Join> {
        let decided_by = (wanted.standing != Standing::Proposed).then(|| self.user.caller.name.clone());
        let wanted = Relationship { decided_by, ..wanted };
        let join = self.join_of(&wanted)?.ok_or_else(hidden)?;
        if !join.may_decide {
            let name = join.from.source.qualify(&join.from.head.name);
            return Err(Error::new(
                Code::Forbidden,
                format!("only a steward of {name} may say what it refers to"),
            ));
        }
        if wanted.standing == Standing::Confirmed {
            let is_rival = |other: &Relationship| {
                other.standing == Standing::Proposed && other.referring() == wanted.referring()
            };
            change.remove_relationships(|id, other| id != wanted.id() && is_rival(other));
        }
        // Without a steward's word or the values' own, nothing speaks for it.
        match (wanted.standing, &wanted.evidence) {
            (Standing::Proposed, None) => change.remove_relationships(|id, _| id == wanted.id()),
            _ => change.put_relationship(wanted),
        }
        Ok(join)
    }
}
