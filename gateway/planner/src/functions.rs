//! The scalar functions of an engine, so that a worker can call by name what its gateway has planned.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::{Result, not_impl_datafusion_err};
use datafusion::execution::{FunctionRegistry, SessionStateDefaults};
use datafusion::logical_expr::ScalarUDF;
use datafusion::prelude::SessionConfig;

use crate::growth::{Ceiling, Growth};
use crate::scan::KeyedHash;
use crate::{MemoryLimits, exactness, json};

#[derive(Clone)]
pub struct Functions {
    /// Those of SQL and of its operators.
    named: Arc<HashMap<String, Arc<ScalarUDF>>>,
    pub growth: Growth,
    mask_key: Arc<[u8]>,
}

/// Those that SQL has beside the engine's.
pub fn own() -> impl Iterator<Item = Arc<ScalarUDF>> {
    json::functions().chain(exactness::uuids::functions())
}

impl Functions {
    pub fn new(memory: MemoryLimits, mask_key: &[u8]) -> Self {
        let mut config = SessionConfig::new();
        crate::setup::configure(&mut config, memory);
        // The type of some depends on the time zone.
        let configured =
            |own: Arc<ScalarUDF>| own.inner().with_updated_config(config.options()).map_or(own, Arc::new);
        let all = SessionStateDefaults::default_scalar_functions()
            .into_iter()
            .map(configured)
            .chain(own())
            .chain(json::of_operators());
        let growth = Growth { ceiling: Ceiling(memory.process) };
        Self {
            named: Arc::new(all.map(|own| (own.name().into(), own)).collect()),
            growth,
            mask_key: mask_key.into(),
        }
    }

    fn get(&self, name: &str, mask_key: Option<&[u8]>) -> Result<Arc<ScalarUDF>> {
        let found = match (name, mask_key) {
            (KeyedHash::NAME, Some(key)) => Some(KeyedHash::function(key)?),
            _ => self.named.get(name).cloned().or_else(|| exactness::function(name).map(Arc::new)),
        };
        let found = found.map(|own| self.growth.bound(&own).unwrap_or(own));
        let joined = || Some(self.growth.joined()).filter(|own| own.name() == name);
        found.or_else(joined).ok_or_else(|| not_impl_datafusion_err!("workers have no function {name}"))
    }

    /// Fails unless a worker could call each of a policy's functions.
    pub fn require<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> Result<()> {
        names.try_for_each(|name| self.get(name, Some(&self.mask_key)).map(drop))
    }

    pub fn mask_key_for(&self, names: &[String]) -> Option<Vec<u8>> {
        names.iter().any(|own| own == KeyedHash::NAME).then(|| self.mask_key.to_vec())
    }

    pub fn supply<'a>(
        &self,
        registry: &mut dyn FunctionRegistry,
        mut names: impl Iterator<Item = &'a str>,
        mask_key: Option<&[u8]>,
    ) -> Result<()> {
        names.try_for_each(|name| registry.register_udf(self.get(name, mask_key)?).map(drop))
    }
}
