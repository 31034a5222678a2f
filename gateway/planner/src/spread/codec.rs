//! Plans and policies as bytes. A function goes by its name, and a leaf of ours as a ticket.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{Result, exec_datafusion_err, not_impl_err};
use datafusion::execution::{FunctionRegistry, SessionState, TaskContext};
use datafusion::logical_expr::ScalarUDF;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, displayable};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use datafusion_proto::physical_plan::from_proto::parse_physical_expr;
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use datafusion_proto::protobuf::PhysicalExprNode;
use http::HeaderName;
use parking_lot::Mutex;
use prost::Message;
use vlake_connector::Request;

use super::fetched::{FetchedExec, Leaf};
use super::lease::Start;
use super::relay::RelayExec;
use crate::functions::Functions;
use crate::growth::{Repeats, RepeatsExec};
use crate::pacing::PacedExec;
use crate::scan::{GuardedScanExec, Sieve};

/// Names the functions of a plan, since datafusion-distributed asks no codec for one.
pub const FUNCTIONS: HeaderName = HeaderName::from_static("x-vlake-functions");

type Node = Arc<dyn ExecutionPlan>;
type Encoded = Vec<Vec<u8>>;

/// It notes the functions that it meets.
#[derive(Debug, Default)]
pub struct Codec(Mutex<BTreeSet<String>>);

impl PhysicalExtensionCodec for Codec {
    fn try_encode(
        &self,
        node: Node,
        out: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        if node.is::<RepeatsExec>() || node.is::<PacedExec>() {
            let repeats = node.downcast_ref::<RepeatsExec>().map(|own| &own.repeats);
            return serde_json::to_writer(out, &repeats).map_err(|cause| exec_datafusion_err!("{cause}"));
        }
        let scan = node.downcast_ref::<GuardedScanExec>().and_then(|own| own.ticket);
        let Some(ticket) = scan.or(node.downcast_ref::<RelayExec>().map(|own| own.ticket)) else {
            return not_impl_err!("workers have no {}", node.name());
        };
        let partitions = node.output_partitioning().partition_count();
        let leaf = Leaf { ticket, is_scan: scan.is_some(), schema: node.schema(), partitions };
        serde_json::to_writer(out, &leaf).map_err(|cause| exec_datafusion_err!("{cause}"))
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Node],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Node> {
        let node = match inputs {
            [input] => serde_json::from_slice::<Option<Repeats>>(bytes).map(|own| match own {
                Some(repeats) => Arc::new(RepeatsExec { input: input.clone(), repeats }) as Node,
                None => Arc::new(PacedExec(input.clone())),
            }),
            _ => serde_json::from_slice(bytes).map(|leaf| Arc::new(FetchedExec::new(leaf)) as Node),
        };
        node.map_err(|cause| exec_datafusion_err!("{cause}"))
    }

    fn try_encode_udf(&self, function: &ScalarUDF, _: &mut Vec<u8>) -> Result<()> {
        self.0.lock().insert(function.name().into());
        Ok(())
    }
}

/// Fails unless a worker would read the plan as it is here. Gives the functions that it calls.
pub fn rehearse(plan: &Node, functions: &Functions, state: &SessionState) -> Result<BTreeSet<String>> {
    let (codec, mut state) = (Codec::default(), state.clone());
    let bytes = physical_plan_to_bytes_with_extension_codec(plan.clone(), &codec)?;
    let called = codec.0.lock().clone();
    functions.supply(&mut state, called.iter().map(String::as_str), None)?;
    let mut pairs = vec![(
        plan.clone(),
        physical_plan_from_bytes_with_extension_codec(&bytes, &state.task_ctx(), &codec)?,
    )];
    while let Some((own, theirs)) = pairs.pop() {
        let shown = |node: &Node| displayable(&**node).one_line().to_string();
        let types =
            |node: &Node| Vec::from_iter(node.schema().fields().iter().map(|own| own.data_type().clone()));
        if types(&own) != types(&theirs) || (!theirs.is::<FetchedExec>() && shown(&own) != shown(&theirs)) {
            return not_impl_err!("workers would have another {}", own.name());
        }
        pairs.extend(own.children().into_iter().cloned().zip(theirs.children().into_iter().cloned()));
    }
    Ok(called)
}

/// JSON is read only to some depth, of which a join's keys and the message around the request take a part.
pub fn rehearse_request(request: &Request) -> Result<()> {
    let nested =
        serde_json::to_string(request).map(|own| format!("{}{own}{}", "[".repeat(32), "]".repeat(32)));
    nested
        .and_then(|own| serde_json::from_str::<serde_json::Value>(&own))
        .map(drop)
        .map_err(|cause| exec_datafusion_err!("{cause}"))
}

/// Its filters, its outputs, and the functions that they call. It fails if workers lack one of those.
pub fn encode_sieve(sieve: &Sieve, functions: &Functions) -> Result<(Encoded, Encoded, Vec<String>)> {
    let codec = Codec::default();
    let encode = |all: &[Arc<dyn PhysicalExpr>]| {
        all.iter()
            .map(|own| Ok(serialize_physical_expr(own, &codec)?.encode_to_vec()))
            .collect::<Result<Encoded>>()
    };
    let (filters, outputs) = (encode(&sieve.filters)?, encode(&sieve.outputs)?);
    let called = Vec::from_iter(codec.0.into_inner());
    functions.require(called.iter().map(String::as_str))?;
    Ok((filters, outputs, called))
}

pub fn decode_sieve(
    start: &Start,
    schema: SchemaRef,
    functions: &Functions,
    context: &TaskContext,
) -> Result<Sieve> {
    let given = start.request.select().map_err(|cause| exec_datafusion_err!("{cause}"))?.schema();
    let mut context = crate::setup::context_with(context.session_config().clone(), context.runtime_env());
    functions.supply(
        &mut context as &mut dyn FunctionRegistry,
        start.functions.iter().map(String::as_str),
        start.mask_key.as_deref(),
    )?;
    let decode = |all: &Encoded| {
        let one = |bytes: &Vec<u8>| {
            let node =
                PhysicalExprNode::decode(&bytes[..]).map_err(|cause| exec_datafusion_err!("{cause}"))?;
            parse_physical_expr(&node, &context, &given, &Codec::default())
        };
        all.iter().map(one).collect::<Result<Vec<_>>>()
    };
    Ok(Sieve { filters: decode(&start.filters)?, outputs: decode(&start.outputs)?, schema })
}
