//! What a query's answer gives away of the columns that it reads, for deciding who may have a copy of it.

use datafusion::common::TableReference;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::information_schema::INFORMATION_SCHEMA;
use crate::origins::{self, Origins};

pub struct Trace {
    pub columns: Vec<Flow>,
    /// The columns that choose, pair or order its rows. `None` if any that it reads may.
    pub decisive: Option<Origins>,
    /// Each of its rows comes from one row of one table, whatever the other rows are.
    pub is_row_wise: bool,
    /// It reads `information_schema`, whose rows depend on who asks.
    pub reads_catalog: bool,
}

#[derive(Clone, Default)]
pub struct Flow {
    pub origins: Origins,
    /// It is its one origin, unchanged.
    pub is_copy: bool,
}

impl Trace {
    pub(crate) fn of(plan: &LogicalPlan) -> Self {
        let mut walk = Walk { decisive: Origins::new(), is_row_wise: true };
        let reads_catalog = reads_catalog(plan);
        match walk.flows(plan) {
            Some(columns) => {
                Self { columns, decisive: Some(walk.decisive), is_row_wise: walk.is_row_wise, reads_catalog }
            }
            None => {
                let columns = origins::of(plan).into_iter().map(|origins| Flow { origins, is_copy: false });
                Self { columns: columns.collect(), decisive: None, is_row_wise: false, reads_catalog }
            }
        }
    }
}

fn reads_catalog(plan: &LogicalPlan) -> bool {
    let walked = plan.apply_with_subqueries(|part| {
        let is_found = matches!(part, LogicalPlan::TableScan(scan)
            if scan.table_name.schema() == Some(INFORMATION_SCHEMA)
                || scan.source.get_logical_plan().is_some_and(|view| reads_catalog(&view)));
        Ok(if is_found { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    !matches!(walked, Ok(TreeNodeRecursion::Continue))
}

struct Walk {
    decisive: Origins,
    is_row_wise: bool,
}

impl Walk {
    /// `None` for a plan that does more than pick, compute, filter, join and sort.
    fn flows(&mut self, plan: &LogicalPlan) -> Option<Vec<Flow>> {
        use LogicalPlan as P;
        let inputs =
            plan.inputs().into_iter().map(|own| Some((own, self.flows(own)?))).collect::<Option<Vec<_>>>()?;
        let of_expr = |expr: &Expr| {
            let has_query = |part: &Expr| {
                let is_one = matches!(
                    part,
                    Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_) | Expr::SetComparison(_)
                );
                Ok(is_one)
            };
            (!expr.exists(has_query).ok()?).then_some(())?;
            let mut flow =
                Flow { is_copy: matches!(expr.clone().unalias(), Expr::Column(_)), ..Flow::default() };
            for column in expr.column_refs() {
                let own = inputs
                    .iter()
                    .find_map(|(input, flows)| flows.get(input.schema().maybe_index_of_column(column)?))?;
                flow.origins.extend(own.origins.iter().cloned());
                flow.is_copy &= own.is_copy;
            }
            Some(flow)
        };
        match plan {
            P::TableScan(scan) if scan.projection.is_none() && scan.filters.is_empty() => {
                match (scan.source.get_logical_plan(), &scan.table_name) {
                    (Some(view), _) => self.flows(&view),
                    (None, TableReference::Full { .. }) => Some(
                        origins::of(plan)
                            .into_iter()
                            .map(|origins| Flow { origins, is_copy: true })
                            .collect(),
                    ),
                    _ => None,
                }
            }
            P::Projection(own) => own.expr.iter().map(of_expr).collect(),
            P::SubqueryAlias(_) => Some(inputs.first()?.1.clone()),
            P::Filter(_) | P::Sort(_) | P::Join(_) | P::Limit(_) => {
                for expr in plan.expressions() {
                    self.decisive.extend(of_expr(&expr)?.origins);
                }
                self.is_row_wise &=
                    matches!(plan, P::Filter(_)) || matches!(plan, P::Sort(own) if own.fetch.is_none());
                plan.schema().columns().into_iter().map(|own| of_expr(&Expr::Column(own))).collect()
            }
            _ => None,
        }
    }
}
