//! The types of parameters that a client leaves open.

use std::collections::HashMap;

use datafusion::arrow::datatypes::{DataType, IntervalUnit};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::Placeholder;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator};
use vlake_metamodel::list_type;

use crate::door::Tables;
use crate::{Question, Result, sql};

pub fn types(tables: &Tables<'_>, question: &Question) -> Result<Vec<DataType>> {
    let uses = sql::parameter_uses(&question.sql)?;
    let mut types = question.types.clone();
    types.resize(uses.count.max(types.len()), None);
    // If the SQL is at fault, planning it with the parameters as text will say so.
    let plan = types.contains(&None).then(|| tables.plan_open(question).ok()).flatten();
    let mut found = plan.as_ref().map(suggested).transpose()?.unwrap_or_default();
    let settle = |(given, number): (Option<DataType>, usize)| {
        let own = found.remove(&format!("${number}")).filter(sql::has_constants).unwrap_or(DataType::Utf8);
        given.unwrap_or(if uses.lists.contains(&number) { list_type(own) } else { own })
    };
    Ok(types.into_iter().zip(1..).map(settle).collect())
}

/// By each placeholder's mark. The engine takes an operand for the same type as the other, which some operators belie.
fn suggested(plan: &LogicalPlan) -> Result<HashMap<String, DataType>> {
    let mut found = HashMap::new();
    let mut suggest = |expr: &Expr, instead: &dyn Fn(Option<&DataType>) -> Option<DataType>| {
        if let Expr::Placeholder(Placeholder { id, field }) = expr
            && let Some(data_type) = instead(field.as_ref().map(|field| field.data_type()))
        {
            found.entry(id.clone()).or_insert(data_type);
        }
    };
    plan.apply_with_subqueries(|node| {
        let schema = merge_schema(&node.inputs());
        let type_among = |peers: &[&Expr]| {
            let others = peers.iter().filter(|own| !matches!(own, Expr::Placeholder(_)));
            others.filter_map(|own| own.get_type(&schema).ok()).find(|own| !own.is_null())
        };
        node.apply_expressions(|root| {
            if matches!(node, LogicalPlan::Limit(_)) {
                suggest(root, &|_| Some(DataType::Int64));
            }
            root.apply(|expr| {
                match expr {
                    Expr::Cast(cast) => suggest(&cast.expr, &|_| Some(cast.field.data_type().clone())),
                    Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                        let instead = |own: Option<&DataType>| match (op, own?) {
                            (Operator::StringConcat, own) if !own.is_nested() => Some(DataType::Utf8),
                            (Operator::Plus, DataType::Timestamp(..)) => {
                                Some(DataType::Interval(IntervalUnit::MonthDayNano))
                            }
                            _ => None,
                        };
                        [left, right].into_iter().for_each(|operand| suggest(operand, &instead));
                    }
                    Expr::Case(case) => {
                        let results = case.when_then_expr.iter().map(|(_, then)| then).chain(&case.else_expr);
                        let results = Vec::from_iter(results.map(|own| &**own));
                        results.iter().for_each(|own| suggest(own, &|_| type_among(&results)));
                    }
                    Expr::ScalarFunction(call) => {
                        let operands = Vec::from_iter(&call.args);
                        for (at, own) in operands.iter().enumerate() {
                            suggest(own, &|_| match (call.name(), at) {
                                ("coalesce" | "nullif" | "greatest" | "least", _) => type_among(&operands),
                                ("round" | "trunc" | "left" | "right" | "repeat" | "lpad" | "rpad", 1)
                                | ("substr", 1..)
                                | ("split_part", 2) => Some(DataType::Int32),
                                _ => None,
                            });
                        }
                    }
                    other => suggest(other, &|own| own.cloned()),
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(found)
}
