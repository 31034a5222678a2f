//! A pool that never holds more connections than its cap, and stops the work of those that are abandoned.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{Instant, timeout};
use vlake_connector::{Error, Result, SourceConfig};

const IDLE_TIME: Duration = Duration::from_secs(60);
/// A connection that answered this lately is not asked again whether it is there.
const FRESH_TIME: Duration = Duration::from_secs(1);
/// How long a server may take to answer a ping, or to stop an abandoned statement.
const PATIENCE: Duration = Duration::from_secs(5);

#[async_trait]
pub trait Driver: Send + Sync + 'static {
    type Connection: Send + 'static;

    async fn open(&self) -> Result<Self::Connection>;

    /// False if the server has hung up. It does not wait.
    fn is_open(&self, connection: &mut Self::Connection) -> bool;

    async fn ping(&self, connection: &mut Self::Connection) -> bool;

    /// Stops whatever the connection is running at the server, and closes it.
    async fn abort(&self, connection: Self::Connection);

    /// Says goodbye on an idle connection, so that the server logs no fault.
    async fn close(&self, connection: Self::Connection);
}

pub struct Pool<D: Driver> {
    driver: D,
    permits: Arc<Semaphore>,
    /// The idle connections, oldest first; `None` if the pool keeps none.
    idle: Mutex<Option<Vec<Idle<D>>>>,
    /// It has a receiver for each connection that is being aborted.
    aborts: watch::Sender<()>,
}

struct Idle<D: Driver> {
    connection: D::Connection,
    since: Instant,
}

impl<D: Driver> Pool<D> {
    pub fn new(driver: D, config: &SourceConfig) -> Arc<Self> {
        // One source's idle connections would use up a cap that it shares with others.
        let idle = config.text("connection_group").is_none().then(Vec::new);
        let permits = Arc::new(Semaphore::new(config.max_connections()));
        let pool = Arc::new(Self { driver, permits, idle: Mutex::new(idle), aborts: watch::Sender::new(()) });
        let weak = Arc::downgrade(&pool);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(IDLE_TIME / 4).await;
                let Some(pool) = weak.upgrade() else { break };
                let stale = pool
                    .idle
                    .lock()
                    .as_mut()
                    .map(|idle| idle.extract_if(.., |i| i.since.elapsed() > IDLE_TIME).collect());
                pool.close_all(stale).await;
            }
        });
        pool
    }

    /// A connection that has just answered.
    pub async fn get(self: &Arc<Self>) -> Result<Pooled<D>> {
        let permit =
            self.permits.clone().acquire_owned().await.map_err(|_| Error::failed("the pool is closed"))?;
        let idle = self.idle.lock().as_mut().and_then(Vec::pop);
        if let Some(Idle { mut connection, since }) = idle
            && self.driver.is_open(&mut connection)
            && (since.elapsed() < FRESH_TIME
                || timeout(PATIENCE, self.driver.ping(&mut connection)).await == Ok(true))
        {
            return Ok(Pooled { pool: self.clone(), held: Some((connection, permit)) });
        }
        Ok(Pooled { pool: self.clone(), held: Some((self.driver.open().await?, permit)) })
    }

    /// Closes the idle connections, keeps none from now on, and waits until the abandoned ones have been closed.
    pub async fn close(&self) {
        let idle = self.idle.lock().take();
        self.close_all(idle).await;
        self.aborts.closed().await;
    }

    pub async fn close_idle(&self) {
        let idle = self.idle.lock().as_mut().map(std::mem::take);
        self.close_all(idle).await;
    }

    async fn close_all(&self, idle: Option<Vec<Idle<D>>>) {
        for Idle { connection, .. } in idle.into_iter().flatten() {
            let _ = timeout(PATIENCE, self.driver.close(connection)).await;
        }
    }
}

/// A connection in use. Dropped without [`Pooled::release`], it is taken to be in the middle of a statement:
/// that is stopped at the server, and the connection counts against the cap until then.
pub struct Pooled<D: Driver> {
    pool: Arc<Pool<D>>,
    held: Option<(D::Connection, OwnedSemaphorePermit)>,
}

impl<D: Driver> Pooled<D> {
    /// Gives back a connection that has no statement or transaction open.
    pub async fn release(mut self) {
        let Some((connection, _permit)) = self.held.take() else { return };
        let idle = Idle { connection, since: Instant::now() };
        let unwanted = match self.pool.idle.lock().as_mut() {
            Some(kept) => return kept.push(idle),
            None => vec![idle],
        };
        self.pool.close_all(Some(unwanted)).await;
    }
}

impl<D: Driver> Deref for Pooled<D> {
    type Target = D::Connection;

    fn deref(&self) -> &Self::Target {
        &self.held.as_ref().expect("held until released or dropped").0
    }
}

impl<D: Driver> DerefMut for Pooled<D> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.held.as_mut().expect("held until released or dropped").0
    }
}

impl<D: Driver> Drop for Pooled<D> {
    fn drop(&mut self) {
        if let (Some((connection, permit)), Ok(runtime)) =
            (self.held.take(), tokio::runtime::Handle::try_current())
        {
            let (pool, abort) = (self.pool.clone(), self.pool.aborts.subscribe());
            runtime.spawn(async move {
                let _ = timeout(PATIENCE, pool.driver.abort(connection)).await;
                drop((permit, abort));
            });
        }
    }
}
