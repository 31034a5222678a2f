//! The engine's settings, which are the same for a gateway and its workers.

use std::path::Path;
use std::sync::Arc;

use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::GreedyMemoryPool;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::prelude::SessionConfig;

use crate::growth::Ceiling;
use crate::{MemoryLimits, Result};

/// Up to this size, the side of a join that is kept in memory is one table that all threads search. A larger one
/// is divided among them, and so is the other side.
const SHARED_JOIN_BYTES: usize = 32 << 20;

pub fn configure(config: &mut SessionConfig, memory: MemoryLimits) {
    config.set_extension(Arc::new(Ceiling(memory.process)));
    config.options_mut().execution.time_zone = Some("UTC".into());
    // Older Arrow clients cannot read string views.
    config.options_mut().sql_parser.map_string_types_to_utf8view = false;
    let optimizer = &mut config.options_mut().optimizer;
    optimizer.expand_views_at_output = true;
    // The sides of joins are chosen in `federate`, and keys go to sources by its means.
    optimizer.join_reordering = false;
    optimizer.enable_dynamic_filter_pushdown = false;
    optimizer.enable_join_dynamic_filter_pushdown = false;
    // It sets memory aside for as many groups as the LIMIT says.
    optimizer.enable_topk_aggregation = false;
    optimizer.hash_join_single_partition_threshold = SHARED_JOIN_BYTES;
    // Each sort sets this much aside before its first row.
    let set_aside = &mut config.options_mut().execution.sort_spill_reservation_bytes;
    *set_aside = (memory.query.min(memory.gateway) / 8).min(*set_aside);
    // A count that a source gives is declared nullable, as all its columns are.
    config.options_mut().execution.skip_physical_aggregate_schema_check = true;
}

pub fn runtime(spill_folder: &Path, memory: MemoryLimits) -> Result<Arc<RuntimeEnv>> {
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(GreedyMemoryPool::new(memory.gateway)));
    Ok(runtime.with_temp_file_path(spill_folder).build_arc()?)
}

/// A plan holds the functions that it calls, so its context needs none.
pub fn context_with(config: SessionConfig, runtime: Arc<RuntimeEnv>) -> TaskContext {
    let (scalar, higher_order, aggregate, window) = Default::default();
    TaskContext::new(None, String::new(), config, scalar, higher_order, aggregate, window, runtime)
}
