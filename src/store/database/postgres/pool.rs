//! Connections to whichever of the URL's hosts takes writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use deadpool_postgres::{Manager, Object, PoolError, Runtime, TimeoutType};
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors;
use crate::base::{Error, Result};
use crate::store::database::outage;

const MOST_CONNECTIONS: usize = 8;
/// For a free connection, for a sign of life from one, and for each host unless the URL has `connect_timeout`.
const SHORT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Pool {
    /// The driver would try the hosts itself, but would wait without end for one that accepts and then says nothing.
    hosts: Vec<deadpool_postgres::Pool>,
    tls: MakeRustlsConnect,
    /// The host that answered last is tried first, so that one which is down is not waited for each time.
    preferred_host: AtomicUsize,
    has_connected: AtomicBool,
    /// Every socket lives on the runtime that made the pool, so that a busy one elsewhere cannot stall it.
    runtime: Handle,
}

/// It is closed unless it is given back. One that timed out or was dropped halfway may never answer again, or may hold
/// the lock.
pub struct PooledConnection {
    connection: Option<Box<Object>>,
    pool: Arc<Pool>,
}

impl Pool {
    pub fn new(hosts: Vec<Config>, tls: MakeRustlsConnect) -> Result<Self> {
        let pool_of = |host: Config| {
            let connect_timeout = host.get_connect_timeout().copied().unwrap_or(SHORT_TIMEOUT);
            let pool = deadpool_postgres::Pool::builder(Manager::new(host, tls.clone())).runtime(Runtime::Tokio1);
            let pool = pool.wait_timeout(Some(SHORT_TIMEOUT)).create_timeout(Some(connect_timeout));
            pool.max_size(MOST_CONNECTIONS).build().map_err(Error::internal)
        };
        Ok(Self {
            hosts: hosts.into_iter().map(pool_of).collect::<Result<_>>()?,
            tls,
            preferred_host: AtomicUsize::new(0),
            has_connected: AtomicBool::new(false),
            runtime: Handle::current(),
        })
    }

    pub async fn take(self: &Arc<Self>) -> Result<PooledConnection> {
        let connection = self.runtime.spawn(self.clone().take_from_any_host()).await.map_err(Error::internal)??;
        Ok(PooledConnection { connection: Some(Box::new(connection)), pool: self.clone() })
    }

    async fn take_from_any_host(self: Arc<Self>) -> Result<Object> {
        let first = self.preferred_host.load(Relaxed);
        let mut failure = errors::silence();
        for index in (first..self.hosts.len()).chain(0..first) {
            match take_answering(&self.hosts[index]).await {
                Ok(connection) => {
                    self.preferred_host.store(index, Relaxed);
                    self.has_connected.store(true, Relaxed);
                    return Ok(connection);
                }
                // Once the URL has worked, a refusal is the server's doing, and someone will undo it.
                Err(PoolError::Backend(error))
                    if errors::is_misconfigured(&error) && !self.has_connected.load(Relaxed) =>
                {
                    return Err(errors::misconfiguration(&error));
                }
                Err(PoolError::Backend(error)) => failure = outage(errors::cause(&error)),
                // The host is busy, and may well be the one that takes writes.
                Err(PoolError::Timeout(TimeoutType::Wait)) => break,
                Err(_) => {}
            }
        }
        Err(failure)
    }
}

/// The pool's own check would wait for each silent connection in turn, where what broke one has most likely broken all.
async fn take_answering(host: &deadpool_postgres::Pool) -> Result<Object, PoolError> {
    let connection = host.get().await?;
    let is_new = Object::metrics(&connection).recycle_count == 0;
    if is_new || matches!(timeout(SHORT_TIMEOUT, connection.batch_execute("")).await, Ok(Ok(()))) {
        return Ok(connection);
    }
    drop(Object::take(connection));
    host.retain(|_, _| false);
    host.get().await
}

impl PooledConnection {
    pub fn client(&self) -> Result<&Client> {
        Ok(self.connection.as_ref().ok_or_else(Error::bug)?)
    }

    pub fn give_back(mut self) {
        self.connection = None;
    }
}

impl Drop for PooledConnection {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take().map(|boxed| Object::take(*boxed)) else { return };
        let tls = self.pool.tls.clone();
        // A query that waits for a lock would outlive its closed connection, so it is cancelled first.
        self.pool.runtime.spawn(async move {
            _ = timeout(SHORT_TIMEOUT, connection.cancel_token().cancel_query(tls)).await;
            // PgBouncer passes a cancellation on only while its connection is open.
            _ = timeout(SHORT_TIMEOUT, connection.batch_execute("ROLLBACK")).await;
        });
    }
}
