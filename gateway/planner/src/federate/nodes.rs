//! Our two nodes of the logical plan. They are made after the engine's optimizer has run, so no rule rewrites them.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::{DFSchemaRef, Result};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{
    Expr, Extension, LogicalPlan, UserDefinedLogicalNode, UserDefinedLogicalNodeCore,
};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{ExtensionPlanner, PhysicalPlanner};

use super::Estimate;
use crate::keys::{KeysExec, Shipment};
use crate::scan::Read;

#[derive(Clone)]
pub struct ReadNode {
    pub read: Read,
    pub schema: DFSchemaRef,
    /// The caller's filters that the source is sent. A filter above may test some of them again.
    pub filters: Vec<Expr>,
    pub estimate: Estimate,
}

/// The side of a join whose keys are sent. With no keys, rows that other such nodes have too, or that are
/// only passed on.
#[derive(Clone)]
pub struct KeysNode {
    pub input: LogicalPlan,
    pub keys: Vec<Expr>,
    pub shipment: Arc<Shipment>,
}

/// The engine compares plans to tell subqueries apart. Each node equals only itself.
enum Node {
    Read(ReadNode),
    Keys(KeysNode),
}

#[derive(Clone)]
struct Shared(Arc<Node>);

fn node(plan: &LogicalPlan) -> Option<&Node> {
    let LogicalPlan::Extension(extension) = plan else { return None };
    extension.node.as_any().downcast_ref::<Shared>().map(|shared| &*shared.0)
}

impl ReadNode {
    pub fn of(plan: &LogicalPlan) -> Option<&Self> {
        if let Node::Read(read) = node(plan)? { Some(read) } else { None }
    }
}

impl KeysNode {
    pub fn of(plan: &LogicalPlan) -> Option<&Self> {
        if let Node::Keys(keys) = node(plan)? { Some(keys) } else { None }
    }
}

impl From<ReadNode> for LogicalPlan {
    fn from(read: ReadNode) -> Self {
        Self::Extension(Extension { node: Arc::new(Shared(Arc::new(Node::Read(read)))) })
    }
}

impl From<KeysNode> for LogicalPlan {
    fn from(keys: KeysNode) -> Self {
        Self::Extension(Extension { node: Arc::new(Shared(Arc::new(Node::Keys(keys)))) })
    }
}

impl PartialEq for Shared {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Shared {}

impl PartialOrd for Shared {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self == other).then_some(Ordering::Equal)
    }
}

impl Hash for Shared {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Node::Read(node) => write!(f, "Read: {}", node.read.name()),
            Node::Keys(node) => {
                write!(f, "Keys: {}", Vec::from_iter(node.keys.iter().map(Expr::to_string)).join(", "))
            }
        }
    }
}

impl UserDefinedLogicalNodeCore for Shared {
    fn name(&self) -> &str {
        "Federated"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        match &*self.0 {
            Node::Read(_) => Vec::new(),
            Node::Keys(node) => vec![&node.input],
        }
    }

    fn schema(&self) -> &DFSchemaRef {
        match &*self.0 {
            Node::Read(node) => &node.schema,
            Node::Keys(node) => node.input.schema(),
        }
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self:?}")
    }

    fn with_exprs_and_inputs(&self, _exprs: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(match (&*self.0, inputs.pop()) {
            (Node::Keys(node), Some(input)) if input != node.input => {
                Self(Arc::new(Node::Keys(KeysNode { input, ..node.clone() })))
            }
            _ => self.clone(),
        })
    }
}

pub struct NodePlanner;

#[async_trait]
impl ExtensionPlanner for NodePlanner {
    async fn plan_extension(
        &self,
        planner: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _logical_inputs: &[&LogicalPlan],
        inputs: &[Arc<dyn ExecutionPlan>],
        session: &dyn Session,
        context: &PhysicalPlanningContext,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        Ok(match (node.as_any().downcast_ref::<Shared>().map(|shared| &*shared.0), inputs) {
            (Some(Node::Read(node)), _) => Some(node.read.exec(session, Some(node.estimate.rows))?),
            (Some(Node::Keys(node)), [input]) => {
                let physical = |key| planner.create_physical_expr(key, node.input.schema(), session, context);
                let keys = node.keys.iter().map(physical).collect::<Result<_>>()?;
                Some(Arc::new(KeysExec::new(
                    input.clone(),
                    keys,
                    node.shipment.clone(),
                    Estimate::of(&node.input).rows,
                )))
            }
            _ => None,
        })
    }
}
