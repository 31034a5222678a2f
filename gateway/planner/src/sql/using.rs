//! `USING` and `NATURAL` joins, written out with `ON`. The engine takes the joined column from the left side even
//! where that side has no row, and matches names only in one spelling.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, ExceptSelectItem, Expr, Ident, JoinConstraint, JoinOperator, SelectItem,
    SelectItemQualifiedWildcardKind, Value, WildcardAdditionalOptions,
};

use super::scope::{Merged, Scope, respell};
use super::{exactly, object_name, tables};
use crate::{Error, Result};

/// The scope's relations from `first` are the left side, and those from `middle` the right.
pub fn write_out(operator: &mut JoinOperator, scope: &mut Scope, first: usize, middle: usize) -> Result<()> {
    use JoinOperator as J;
    let (constraint, from_left, from_right) = match operator {
        J::Join(on) | J::Inner(on) | J::Left(on) | J::LeftOuter(on) => (on, true, false),
        J::Right(on) | J::RightOuter(on) => (on, false, true),
        J::FullOuter(on) => (on, true, true),
        _ => return Ok(()),
    };
    let (left, right) = (first..middle, middle..scope.relations.len());
    let names = match constraint {
        JoinConstraint::Using(names) => names.iter().map(tables::parts).collect::<Result<Vec<_>>>()?.concat(),
        JoinConstraint::Natural
            if scope.relations[first..].iter().any(|relation| relation.columns.is_empty()) =>
        {
            return Err(Error::Invalid(
                "a NATURAL join needs both sides' columns to be named; use ON".into(),
            ));
        }
        JoinConstraint::Natural => {
            let theirs = scope.names_in(right.clone());
            let shared = |name: String| match theirs.contains(&name) {
                true => Some(exactly(&name)),
                false => theirs
                    .iter()
                    .any(|other| other.to_lowercase() == name.to_lowercase())
                    .then(|| Ident::new(name)),
            };
            scope.names_in(left.clone()).into_iter().filter_map(shared).collect()
        }
        JoinConstraint::On(_) | JoinConstraint::None => return Ok(()),
    };
    let (mut tests, mut merged) = (Vec::new(), Vec::new());
    for name in &names {
        let (ours, theirs) = (take_side(scope, left.clone(), name)?, take_side(scope, right.clone(), name)?);
        tests.push(Expr::BinaryOp {
            left: Box::new(ours.value()?),
            op: BinaryOperator::Eq,
            right: Box::new(theirs.value()?),
        });
        let columns = [(ours.columns, from_left), (theirs.columns, from_right)]
            .into_iter()
            .filter(|(_, gives)| *gives)
            .flat_map(|(columns, _)| columns);
        merged.push(Merged { name: ours.name, columns: columns.collect(), before: first });
    }
    scope.merged.splice(..0, merged);
    let all = tests.into_iter().reduce(|left, right| Expr::BinaryOp {
        left: Box::new(left),
        op: BinaryOperator::And,
        right: Box::new(right),
    });
    *constraint = JoinConstraint::On(all.unwrap_or(Expr::value(Value::Boolean(true))));
    Ok(())
}

/// One side's column of a name, which from now on can only be had with its relation's name.
fn take_side(scope: &mut Scope, side: std::ops::Range<usize>, written: &Ident) -> Result<Merged> {
    let mut name = written.clone();
    let is_known = respell(&mut name, &scope.names_in(side.clone()))?;
    let name = if is_known { name.value } else { super::declared(written) };
    if let Some(at) =
        scope.merged.iter().position(|merged| side.contains(&merged.before) && merged.name == name)
    {
        return Ok(scope.merged.remove(at));
    }
    // The columns of some relations, such as VALUES, are known only to the engine.
    let is_alone = side.len() == 1;
    let mut owners = scope.relations[side.clone()]
        .iter_mut()
        .filter(|relation| is_alone || relation.own_columns().any(|own| *own == name));
    match (owners.next(), owners.next()) {
        (Some(owner), None) => {
            owner.merged_away.push(name.clone());
            let column = owner.qualifier.iter().chain([&name]).map(|part| exactly(part)).collect();
            Ok(Merged { name, columns: vec![column], before: side.start })
        }
        (None, _) => Err(Error::Invalid(format!("column {written} of the join is not on both of its sides"))),
        _ => {
            Err(Error::Invalid(format!("column {written} of the join is twice on one of its sides; use ON")))
        }
    }
}

/// What `*` stands for, as far as `keeps` takes it: each joined column once, before the others of its join.
pub fn star(scope: &Scope, keeps: impl Fn(&String) -> bool) -> Result<Vec<SelectItem>> {
    let mut items = Vec::new();
    for (at, relation) in scope.relations.iter().enumerate() {
        for merged in scope.merged.iter().filter(|merged| merged.before == at && keeps(&merged.name)) {
            items.push(merged.item()?);
        }
        let mut left_out = relation
            .merged_away
            .iter()
            .chain(relation.own_columns().filter(|name| !keeps(name)))
            .map(|name| exactly(name));
        let opt_except = left_out
            .next()
            .map(|first_element| ExceptSelectItem { first_element, additional_elements: left_out.collect() });
        let name = SelectItemQualifiedWildcardKind::ObjectName(object_name(&relation.qualifier));
        items.push(SelectItem::QualifiedWildcard(
            name,
            WildcardAdditionalOptions { opt_except, ..Default::default() },
        ));
    }
    Ok(items)
}
