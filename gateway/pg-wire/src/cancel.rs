//! A client cancels over another connection, with the number and the secret that this one was given.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::failure::{Failure, Result};

#[derive(Default)]
pub struct Registry(Mutex<HashMap<i32, (i32, CancellationToken)>>);

pub struct Key {
    pub process: i32,
    pub secret: i32,
    pub token: CancellationToken,
    registry: Arc<Registry>,
}

impl Registry {
    pub fn enrol(self: &Arc<Self>) -> Result<Key> {
        let random = || {
            getrandom::u32().map(u32::cast_signed).map_err(|cause| Failure::fatal("58000", cause.to_string()))
        };
        let (mut all, secret, token) = (self.0.lock(), random()?, CancellationToken::new());
        let mut process = 0;
        while process == 0 || all.contains_key(&process) {
            process = random()? & i32::MAX;
        }
        all.insert(process, (secret, token.clone()));
        Ok(Key { process, secret, token, registry: self.clone() })
    }

    pub fn cancel(&self, process: i32, secret: i32) {
        if let Some((_, token)) = self.0.lock().get(&process).filter(|(own, _)| *own == secret) {
            token.cancel();
        }
    }
}

impl Key {
    /// Forgets a cancel that has been acted on, or that came while nothing ran.
    pub fn rearm(&mut self) {
        if self.token.is_cancelled() {
            self.token = CancellationToken::new();
            self.registry.0.lock().insert(self.process, (self.secret, self.token.clone()));
        }
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        self.registry.0.lock().remove(&self.process);
    }
}
