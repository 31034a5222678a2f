//! Predicates as SQL.

use vlake_connector::{Comparison, Predicate, Value};
use vlake_metamodel::{Entity, Variable};

use crate::{Dialect, Operands};

/// A test that can stand between two `AND`s.
pub fn write_predicate(dialect: &impl Dialect, entity: &Entity, predicate: &Predicate) -> Option<String> {
    let write = |predicate| write_predicate(dialect, entity, predicate);
    Some(match predicate {
        Predicate::Compare { column, comparison: Comparison::Eq, value } => {
            write_equality(dialect, entity.variable(column)?, std::slice::from_ref(value))?
        }
        Predicate::Compare { column, comparison, value } => {
            let (variable, values) = (entity.variable(column)?, std::slice::from_ref(value));
            let operands = dialect.exact(variable, values, *comparison != Comparison::NotEq)?;
            format!("{} {} {}", operands.column, operator(*comparison), operands.values.first()?)
        }
        Predicate::Columns { left, comparison, right } => {
            let ordered = !matches!(comparison, Comparison::Eq | Comparison::NotEq);
            let (left, right) = dialect.pair(entity.variable(left)?, entity.variable(right)?, ordered)?;
            format!("{left} {} {right}", operator(*comparison))
        }
        Predicate::Json { column, test } => dialect.json(entity.variable(column)?, test)?,
        Predicate::In { column, values } => write_equality(dialect, entity.variable(column)?, values)?,
        Predicate::Like { column, pattern } => dialect.like(entity.variable(column)?, pattern)?,
        Predicate::IsNull { column } => dialect.is_null(entity.variable(column)?),
        Predicate::Not(inner) => format!("NOT ({})", write(inner)?),
        Predicate::And(left, right) => format!("({} AND {})", write(left)?, write(right)?),
        Predicate::Or(left, right) => format!("({} OR {})", write(left)?, write(right)?),
    })
}

fn write_equality(dialect: &impl Dialect, variable: &Variable, values: &[Value]) -> Option<String> {
    if let Some(quicker) = dialect.among(variable, values) {
        return Some(quicker);
    }
    let test = |Operands { column, values }| match values.as_slice() {
        [value] => format!("{column} = {value}"),
        _ => format!("{column} IN ({})", values.join(", ")),
    };
    let exact = test(dialect.exact(variable, values, false)?);
    Some(match dialect.indexed(variable, values) {
        Some(indexed) => format!("({} AND {exact})", test(indexed)),
        None => exact,
    })
}

fn operator(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Eq => "=",
        Comparison::NotEq => "<>",
        Comparison::Lt => "<",
        Comparison::LtEq => "<=",
        Comparison::Gt => ">",
        Comparison::GtEq => ">=",
    }
}
