//! A worker's engine.

use std::path::Path;
use std::sync::Arc;

use datafusion::common::{Result as EngineResult, exec_datafusion_err};
use datafusion::execution::SessionState;
use datafusion_distributed::{ChannelResolver, DistributedExt, Worker, WorkerQueryContext};
use parking_lot::Mutex;
use uuid::Uuid;
use vlake_connector::Registry;

use super::Gateway;
use super::codec::{Codec, FUNCTIONS};
use crate::functions::Functions;
use crate::setup::{configure, runtime};
use crate::{MemoryLimits, Result};

pub struct Workshop {
    /// As the gateway knows it now.
    pub id: Arc<Mutex<Uuid>>,
    pub gateway: Arc<dyn Gateway>,
    pub registry: Registry,
    pub functions: Functions,
}

/// It has no catalog, no policies and no secrets but those that a query's scans are lent.
pub fn worker(
    id: Arc<Mutex<Uuid>>,
    (gateway, peers): (Arc<dyn Gateway>, Arc<dyn ChannelResolver + Send + Sync>),
    registry: Registry,
    spill_folder: &Path,
    memory: MemoryLimits,
) -> Result<Worker> {
    let workshop = Arc::new(Workshop { id, gateway, registry, functions: Functions::new(memory, &[]) });
    let session = move |WorkerQueryContext { mut builder, headers }: WorkerQueryContext| {
        let mut config = builder.config().take().unwrap_or_default().with_extension(workshop.clone());
        configure(&mut config, memory);
        let builder = builder
            .with_config(config)
            .with_distributed_user_codec(Codec::default())
            .with_distributed_channel_resolver(peers.clone());
        let state = || -> EngineResult<SessionState> {
            let called =
                headers.get(FUNCTIONS).and_then(|own| String::from_utf8(hex::decode(own).ok()?).ok());
            let called = called.ok_or_else(|| exec_datafusion_err!("the plan names no functions"))?;
            let mut state = builder.build();
            workshop.functions.supply(&mut state, called.split_whitespace(), None).map(|()| state)
        };
        std::future::ready(state())
    };
    Ok(Worker::from_session_builder(session).with_runtime_env(runtime(spill_folder, memory)?))
}
