//! A struct of columns that are structs themselves multiplies their parts, and the engine hashes each type as it plans.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Expr, ObjectName, Query, Visitor, visit_expressions};

use super::bounds::{bare, within};
use crate::Error;

/// It takes any column for the largest struct beneath it, so it is far above the limit on the type itself.
const MOST_PARTS: usize = 2_000_000;

#[derive(Default)]
pub struct Structs {
    /// For each query that is open: the most columns in one of its structs, and the most parts that one may have.
    open: Vec<(usize, usize)>,
    /// Of all the `WITH` queries so far, by name.
    parts: HashMap<String, usize>,
    named: HashMap<*const Query, String>,
}

impl Structs {
    fn reads(&mut self, parts: usize) {
        self.open.last_mut().into_iter().for_each(|own| own.1 = own.1.max(parts));
    }
}

impl Visitor for Structs {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        let tables = query.with.iter().flat_map(|own| &own.cte_tables);
        self.named.extend(tables.map(|own| (&raw const *own.query, bare(&own.alias.name))));
        self.open.push((1, 1));
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        let parts = self.open.pop().map_or(1, |(columns, parts)| columns * parts);
        match self.named.remove(&std::ptr::from_ref(query)) {
            Some(name) => {
                self.parts.extend([(name.clone(), parts.max(self.parts.get(&name).copied().unwrap_or(1)))])
            }
            None => self.reads(parts),
        }
        within(parts <= MOST_PARTS, || {
            format!("a struct could have more than the limit of {MOST_PARTS} parts")
        })
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<Error> {
        self.reads(self.parts.get(&bare(name)).copied().unwrap_or(1));
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Error> {
        let is_struct = match expr {
            Expr::Function(call) => {
                ["struct", "row", "named_struct", "map", "make_map"].contains(&bare(&call.name).as_str())
                    || bare(&call.name).ends_with("_zip")
            }
            other => {
                matches!(other, Expr::Struct { .. } | Expr::Tuple(_) | Expr::Dictionary(_) | Expr::Map(_))
            }
        };
        if let Some(open) = self.open.last_mut().filter(|_| is_struct) {
            let mut columns = 0;
            let _: ControlFlow<()> = visit_expressions(expr, |own| {
                columns += usize::from(matches!(own, Expr::Identifier(_) | Expr::CompoundIdentifier(_)));
                ControlFlow::Continue(())
            });
            open.0 = open.0.max(columns);
        }
        ControlFlow::Continue(())
    }
}
