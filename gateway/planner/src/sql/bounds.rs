//! The size of a statement as the engine will have it, which copies a `WITH` query to each of its uses, and some
//! operands when it rewrites their operators.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Query, Select, TableFactor, Visit,
    Visitor,
};

use super::structs::Structs;
use crate::{Error, Result};

const MAX_DEPTH: usize = 500;
pub const MAX_RELATIONS: usize = 500;
/// Of the parts of expressions, beyond those that were written.
pub const MAX_COPIES: usize = 50_000;
const LONGEST_TYPE: usize = 100;

#[derive(Default)]
struct Bounds {
    /// For each expression that is open, how many times the engine will have it.
    open: Vec<usize>,
    /// How often each operand that is still to come is copied by its operator.
    copied: HashMap<*const Expr, usize>,
    copies: usize,
    relations: usize,
    /// Each `WITH` query's name, and the count of relations at its start.
    named: HashMap<*const Query, (String, usize)>,
    /// By name, whatever its scope: the relations in such a query.
    sizes: HashMap<String, usize>,
}

pub fn check(tree: &impl Visit) -> Result<()> {
    let excess = || tree.visit(&mut Structs::default()).break_value();
    tree.visit(&mut Bounds::default()).break_value().or_else(excess).map_or(Ok(()), Err)
}

pub(super) fn within(holds: bool, otherwise: impl FnOnce() -> String) -> ControlFlow<Error> {
    if holds { ControlFlow::Continue(()) } else { ControlFlow::Break(Error::TooLarge(otherwise())) }
}

fn operands(call: &Function) -> Vec<&Expr> {
    let FunctionArguments::List(list) = &call.args else { return Vec::new() };
    let each = list.args.iter().map(|own| match own {
        FunctionArg::Unnamed(own)
        | FunctionArg::Named { arg: own, .. }
        | FunctionArg::ExprNamed { arg: own, .. } => own,
    });
    each.filter_map(|own| if let FunctionArgExpr::Expr(expr) = own { Some(expr) } else { None }).collect()
}

pub(super) fn bare(name: &impl ToString) -> String {
    name.to_string().to_lowercase().replace(['"', '`'], "")
}

impl Bounds {
    fn add_relations(&mut self, count: usize) -> ControlFlow<Error> {
        self.relations += count;
        within(self.relations <= MAX_RELATIONS, || {
            format!("the SQL has more than the limit of {MAX_RELATIONS} tables and selects")
        })
    }

    fn note_call(&mut self, call: &Function) -> ControlFlow<Error> {
        match (bare(&call.name).as_str(), operands(call).split_last()) {
            ("coalesce" | "nvl" | "ifnull", Some((_, tested))) => {
                self.copied.extend(tested.iter().map(|own| (std::ptr::from_ref(*own), 2)));
                ControlFlow::Continue(())
            }
            // No other limit sees into its text.
            ("arrow_cast" | "arrow_try_cast", Some((Expr::Value(own), _))) => {
                let text = own.to_string();
                within(
                    text.starts_with('\'') && text.len() <= LONGEST_TYPE && !text.contains("FixedSize"),
                    unfit_type,
                )
            }
            ("arrow_cast" | "arrow_try_cast", Some(_)) => within(false, unfit_type),
            _ => ControlFlow::Continue(()),
        }
    }
}

fn unfit_type() -> String {
    format!("arrow_cast takes a constant of up to {LONGEST_TYPE} characters, and no type of a fixed size")
}

impl Visitor for Bounds {
    type Break = Error;

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Error> {
        let times =
            self.open.last().unwrap_or(&1) * self.copied.remove(&std::ptr::from_ref(expr)).unwrap_or(1);
        self.open.push(times);
        self.copies += times - 1;
        match expr {
            Expr::Between { expr, .. } => self.copied.extend([(&raw const **expr, 2)]),
            Expr::InList { expr, list, .. } => {
                self.copied.extend([(&raw const **expr, list.len().clamp(1, 3))]);
            }
            Expr::Function(call) => self.note_call(call)?,
            _ => {}
        }
        within(self.copies <= MAX_COPIES, || "the SQL nests COALESCE, BETWEEN or IN past the limit".into())?;
        within(self.open.len() <= MAX_DEPTH, || {
            format!(
                "an expression chains more than the limit of {MAX_DEPTH} operators; use IN for a long list"
            )
        })
    }

    fn post_visit_expr(&mut self, _expr: &Expr) -> ControlFlow<Error> {
        self.open.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        self.named.entry(query).and_modify(|own| own.1 = self.relations);
        let tables = query.with.iter().flat_map(|own| &own.cte_tables);
        self.named.extend(tables.map(|own| (&raw const *own.query, (bare(&own.alias.name), 0))));
        ControlFlow::Continue(())
    }

    /// It counts where it is used, and once if it is not.
    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        if let Some((name, before)) = self.named.remove(&std::ptr::from_ref(query)) {
            let size = self.sizes.entry(name).or_default();
            (*size, self.relations) = ((self.relations - before).max(*size), before + 1);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, _select: &Select) -> ControlFlow<Error> {
        self.add_relations(*self.open.last().unwrap_or(&1))
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Error> {
        let size = match table {
            TableFactor::Table { name, .. } if !self.sizes.is_empty() => self.sizes.get(&bare(name)).copied(),
            _ => None,
        };
        self.add_relations(size.unwrap_or(1))
    }
}
