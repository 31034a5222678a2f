//! The joins that lead from one dataset to another, as SQL.

use std::collections::HashSet;

use uuid::Uuid;
use vlake_graph::Standing;
use vlake_joins::{Edge, shortest};
use vlake_metamodel::{Entity, Variable};
use vlake_planner::quoted;

use super::{End, Join};
use crate::door::table_name;
use crate::{Code, Error, Result, Session};

/// How many tables' joins a search looks at.
const MOST_TABLES: usize = 2000;

pub struct JoinPath {
    pub joins: Vec<Join>,
    /// It gives the columns of the first dataset and the last.
    pub sql: String,
    pub warnings: Vec<String>,
}

type Step = Edge<Uuid, Join>;

/// Where a step comes from, and where it leads.
fn ends(step: &Step) -> (&End, &End) {
    if step.goes_up { (&step.join.from, &step.join.to) } else { (&step.join.to, &step.join.from) }
}

fn name(end: &End) -> String {
    end.source.qualify(&end.head.name)
}

fn columns(end: &End) -> String {
    format!("{} ({})", name(end), end.columns.join(", "))
}

/// All columns of both, where one of the last that is named as one of the first gets its table's name before its own.
fn selected(first: &Entity, last: &Entity, alias: &str) -> String {
    let own: HashSet<_> = first.variables.iter().map(|own| &own.name).collect();
    let mut taken: HashSet<_> =
        first.variables.iter().chain(&last.variables).map(|own| own.name.clone()).collect();
    let column = |Variable { name, .. }: &Variable| {
        if !own.contains(name) {
            return format!("{alias}.{}", quoted(name));
        }
        let mut other = format!("{}_{name}", last.name.name);
        while !taken.insert(other.clone()) {
            other.push('_');
        }
        format!("{alias}.{} AS {}", quoted(name), quoted(&other))
    };
    match last.variables.iter().any(|theirs| own.contains(&theirs.name)) {
        true => format!("t1.*, {}", Vec::from_iter(last.variables.iter().map(column)).join(", ")),
        false => format!("t1.*, {alias}.*"),
    }
}

fn sql(steps: &[Step], selected: &str) -> String {
    let table = |end: &End| table_name(&end.source, &end.head);
    let mut sql = format!("SELECT {selected}\nFROM {} t1", table(ends(&steps[0]).0));
    for ((near, far), number) in steps.iter().map(ends).zip(2..) {
        let equal = |(near, far): (&String, &String)| {
            format!("t{number}.{} = t{}.{}", quoted(far), number - 1, quoted(near))
        };
        let condition = Vec::from_iter(near.columns.iter().zip(&far.columns).map(equal)).join(" AND ");
        sql += &format!("\nJOIN {} t{number} ON {condition}", table(far));
    }
    sql
}

impl Session {
    /// Only by joins that the caller could run.
    pub fn join_path(&self, from: &str, to: &str) -> Result<JoinPath> {
        let (first, last) = (self.dataset(from)?.dataset, self.dataset(to)?.dataset);
        let ids = (first.head.id, last.head.id);
        let unjoined = || {
            let detail = format!(
                "no join that you may use is known to lead from {from} to {to}; a steward can add one"
            );
            Error::new(Code::NotFound, detail)
        };
        let steps = shortest(ids, MOST_TABLES, |id| self.steps(id))?.ok_or_else(unjoined)?;
        let mut warnings = Vec::new();
        for (place, step) in steps.iter().enumerate() {
            let (Join { from, to, .. }, here) = (&step.join, ends(step).0);
            if !step.is_sure {
                warnings.push(format!(
                    "no steward has confirmed that {} refers to {}",
                    columns(from),
                    columns(to)
                ));
            }
            if place > 0 && steps[place - 1].goes_up && !step.goes_up {
                warnings.push(format!("rows are paired only because they refer to the same row of {}, so each may be repeated many times", name(here)));
            }
            let others = self.steps(here.head.id)?.into_iter();
            for Edge { join, .. } in
                others.filter(|own| own.to == step.to && own.join.order() != step.join.order())
            {
                warnings.push(format!(
                    "another join is from {} to {}",
                    columns(&join.from),
                    columns(&join.to)
                ));
            }
        }
        warnings.extend(self.rival_path(ids, &steps)?);
        let sql = sql(&steps, &selected(&first.entity, &last.entity, &format!("t{}", steps.len() + 1)));
        Ok(JoinPath { sql, joins: steps.into_iter().map(|step| step.join).collect(), warnings })
    }

    /// A rental reaches a store by its customer or by its copy of the film, and those are different stores.
    fn rival_path(&self, ids: (Uuid, Uuid), steps: &[Step]) -> Result<Option<String>> {
        for avoided in steps.iter().map(|step| step.to).filter(|id| *id != ids.1) {
            let around =
                |id| self.steps(id).map(|all| all.into_iter().filter(|own| own.to != avoided).collect());
            if let Some(other) = shortest(ids, MOST_TABLES, around)?.filter(|own| own.len() <= steps.len()) {
                let through = Vec::from_iter(other.iter().skip(1).map(|step| name(ends(step).0)));
                return Ok(Some(format!(
                    "a path that is just as short, and may pair other rows, goes through {}",
                    through.join(" and ")
                )));
            }
        }
        Ok(None)
    }

    fn steps(&self, id: Uuid) -> Result<Vec<Step>> {
        let step = |join: Join| {
            let goes_up = join.from.head.id == id;
            let is_sure = join.relationship.as_ref().is_none_or(|own| own.standing == Standing::Confirmed);
            Edge { to: if goes_up { join.to.head.id } else { join.from.head.id }, goes_up, is_sure, join }
        };
        Ok(self.joins(&id.to_string())?.into_iter().filter(Join::is_usable).map(step).collect())
    }
}
