//! A check on the way into each operator that can make much of little in one step, as a join does of a long value.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::windows::WindowAggExec;
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, StatisticsArgs,
};
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use super::Ceiling;
use super::worst::bytes_in;

/// Arrow refuses to make a column of text or bytes that is larger.
const COLUMN_BYTES: f64 = i32::MAX as f64;
/// A projection that computes no more is not checked.
const FEW_COLUMNS: usize = 8;

type Node = Arc<dyn ExecutionPlan>;

/// What the operator above does with a batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Repeats {
    /// It may give one row for a whole batch: the columns of these names, or else all.
    Join(Option<Vec<String>>),
    /// It gives a row for each item of these columns.
    Unnest(Vec<usize>),
    /// It makes so many columns, each of which may be as large as the batch's largest.
    Copies(usize),
    /// It makes so many columns for all the rows at once, each of which may repeat one value of these.
    Window(usize, Vec<usize>),
}

fn varies(field: &FieldRef) -> bool {
    !field.data_type().is_primitive() && !matches!(field.data_type(), DataType::Boolean | DataType::Null)
}

fn longest(offsets: &[i32]) -> f64 {
    offsets.windows(2).map(|own| own[1] - own[0]).max().unwrap_or(0).into()
}

/// A copy of one of its values takes no more bytes.
fn widest(array: &ArrayRef) -> f64 {
    match array.data_type() {
        DataType::Utf8 => longest(array.as_string::<i32>().offsets()),
        DataType::Binary => longest(array.as_binary::<i32>().offsets()),
        DataType::List(_) => {
            longest(array.as_list::<i32>().offsets()) * widest(array.as_list::<i32>().values())
        }
        DataType::Map(..) => {
            longest(array.as_map().offsets())
                * (widest(array.as_map().keys()) + widest(array.as_map().values()))
        }
        DataType::Struct(_) => array.as_struct().columns().iter().map(widest).sum(),
        DataType::Utf8View | DataType::BinaryView | DataType::Dictionary(..) => 16.0,
        other => other.primitive_width().unwrap_or_else(|| bytes_in(array) / array.len().max(1)) as f64,
    }
}

fn repeated(array: &ArrayRef, times: f64) -> f64 {
    let most =
        if matches!(array.data_type(), DataType::Utf8 | DataType::Binary) { COLUMN_BYTES } else { f64::MAX };
    most.min(widest(array) * times)
}

impl Repeats {
    fn of(node: &Node) -> Option<Self> {
        if let Some(own) = node.downcast_ref::<UnnestExec>() {
            return Some(Self::Unnest(
                own.list_column_indices().iter().map(|own| own.index_in_input_schema).collect(),
            ));
        }
        if let Some(own) = node.downcast_ref::<ProjectionExec>() {
            let columns = own.expr().iter().zip(node.schema().fields().to_vec());
            let count = columns
                .filter(|(own, field)| varies(field) && own.expr.downcast_ref::<Column>().is_none())
                .count();
            return (count > FEW_COLUMNS).then_some(Self::Copies(count));
        }
        if let Some(own) = node.downcast_ref::<WindowAggExec>() {
            let calls = Vec::from_iter(
                own.window_expr().iter().filter(|own| own.field().is_ok_and(|own| varies(&own))),
            );
            let columns =
                calls.iter().flat_map(|own| own.expressions()).flat_map(|own| collect_columns(&own));
            return (!calls.is_empty())
                .then(|| Self::Window(calls.len(), columns.map(|own| own.index()).collect()));
        }
        if let Some(own) = node.downcast_ref::<HashJoinExec>().filter(|own| own.filter().is_none()) {
            let pairs = matches!(
                own.join_type(),
                JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full
            );
            let given = Vec::from_iter(
                node.schema().fields().iter().filter(|own| varies(own)).map(|own| own.name().clone()),
            );
            return (pairs && !given.is_empty()).then_some(Self::Join(Some(given)));
        }
        node.name().ends_with("JoinExec").then_some(Self::Join(None))
    }

    /// `rows` is how many have come so far.
    fn worst(&self, batch: &RecordBatch, rows: f64, batch_size: f64) -> f64 {
        let columns = || batch.columns().iter();
        match self {
            Self::Join(given) => {
                let is_given = |field: &FieldRef| given.as_ref().is_none_or(|own| own.contains(field.name()));
                let columns = columns().zip(batch.schema_ref().fields()).filter(|(_, field)| is_given(field));
                columns.map(|(own, _)| repeated(own, batch_size)).sum()
            }
            Self::Unnest(lists) => {
                let offsets =
                    lists.iter().filter_map(|at| Some(batch.column(*at).as_list_opt::<i32>()?.offsets()));
                let most_items = offsets.map(|own| longest(own)).fold(1.0, f64::max);
                let others = columns().enumerate().filter(|(at, _)| !lists.contains(at));
                let one = |own: &ArrayRef| {
                    repeated(own, most_items * own.len() as f64).min(bytes_in(own) as f64 * most_items)
                };
                others.map(|(_, own)| one(own)).sum()
            }
            Self::Copies(count) => (count * columns().map(bytes_in).max().unwrap_or(0)) as f64,
            Self::Window(count, operands) => {
                *count as f64
                    * operands.iter().map(|at| repeated(batch.column(*at), rows)).fold(0.0, f64::max)
            }
        }
    }
}

/// For a plan that is optimized already.
pub fn check_repeats(plan: Node) -> Result<Node> {
    let checked = plan.transform_up(|node| {
        let is_fit = |input: &&Node| input.schema().fields().iter().any(varies);
        let Some(repeats) = Repeats::of(&node).filter(|_| node.children().iter().any(is_fit)) else {
            return Ok(Transformed::no(node));
        };
        node.map_children(|input| {
            Ok(match is_fit(&&input) {
                true => Transformed::yes(Arc::new(RepeatsExec { input, repeats: repeats.clone() }) as Node),
                false => Transformed::no(input),
            })
        })
    });
    Ok(checked?.data)
}

#[derive(Debug)]
pub struct RepeatsExec {
    pub input: Node,
    pub repeats: Repeats,
}

impl DisplayAs for RepeatsExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for RepeatsExec {
    fn name(&self) -> &str {
        "RepeatsExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Node> {
        vec![&self.input]
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Node>) -> Result<Node> {
        Ok(Arc::new(Self { input: children.swap_remove(0), repeats: self.repeats.clone() }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (config, repeats, mut rows) = (context.session_config(), self.repeats.clone(), 0.0);
        let (ceiling, batch_size) = (config.get_extension::<Ceiling>(), config.batch_size() as f64);
        let batches = self.input.execute(partition, context)?.map(move |batch| {
            let batch = batch?;
            rows += batch.num_rows() as f64;
            ceiling.iter().try_for_each(|own| own.admit(repeats.worst(&batch, rows, batch_size)))?;
            Ok(batch)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(inputs.first().cloned().unwrap_or_else(|| Statistics::new_unknown(&self.schema()).into()))
    }
}
