//! The state that every route and page shares, and the operations on it that do not depend on HTTP.

mod admission;
mod answer;
mod caller;
mod catalogue;
mod datasets;
mod dates;
mod decisions;
mod evaluations;
mod fits;
mod json_answer;
mod keys;
mod limits;
mod metrics;
mod models;
mod outcomes;
mod revisions;
mod rights;
mod score;
mod shadow_work;
mod shadows;
mod stateful;
mod temporary;
mod upkeep;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub use admission::{Admission, BusyRetry, Lane, Task};
pub use answer::AnswerBuffer;
pub use caller::{Caller, Role};
pub use catalogue::{ModelSummary, USUAL_DRIFT_DAYS};
pub use datasets::{check_new_dataset, dataset_name_for_file};
pub use dates::DateRange;
pub use keys::{KeyOptions, Keys, SESSION_LENGTH};
pub use limits::Limits;
pub use metrics::{Metrics, RouteMeter};
pub use revisions::NewVersion;
pub use rights::Subject;
pub use score::{Asking, FileScoreRequest, Payload, ScoreRequest};
pub use shadow_work::BodyFormat;
use shadow_work::ShadowQueue;
pub use shadows::ShadowReport;
use stateful::Stateful;
pub use temporary::Temporary;
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use crate::base::{Error, Result, fail};
use crate::jobs::Jobs;
use crate::registry::Registry;
use crate::store::Store;

/// A replica that has not caught up with the database for this long may be serving a model that was replaced.
const STALE_AFTER: Duration = Duration::from_secs(10);
/// Shorter than the timeout of a load balancer's probe.
const PROBE_TIMEOUT: Duration = Duration::from_millis(500);

/// There is one for the life of the process.
pub struct Service {
    pub store: Stateful<Arc<Store>>,
    pub registry: Arc<Registry>,
    pub jobs: Stateful<Jobs>,
    pub keys: Keys,
    pub limits: Limits,
    pub admission: Admission,
    pub metrics: Metrics,
    /// Runs the routes that are not scoring, so that neither a score nor the upkeep waits for them.
    pub management: Runtime,
    /// Cancelled when the process is to take no more requests or jobs.
    pub stopping: CancellationToken,
    shadows: ShadowQueue,
    draining: AtomicBool,
}

impl Service {
    /// Without a store it can only score.
    pub fn new(
        store: Option<Arc<Store>>,
        registry: Arc<Registry>,
        keys: Keys,
        limits: Limits,
        admission: Admission,
    ) -> Result<Self> {
        let stopping = CancellationToken::new();
        let memory = admission.memory().clone();
        let jobs = store
            .clone()
            .map(|store| Jobs::new(store, registry.clone(), memory, limits.max_queued_jobs, stopping.clone()));
        let metrics = Metrics::new(&registry, jobs.as_ref());
        let management = Builder::new_multi_thread().worker_threads(2).thread_name("manage").enable_all().build();
        Ok(Self {
            shadows: ShadowQueue::new(admission.memory())?,
            store: Stateful(store),
            registry,
            jobs: Stateful(jobs),
            keys,
            limits,
            admission,
            metrics,
            management: management.map_err(Error::internal)?,
            stopping,
            draining: AtomicBool::new(false),
        })
    }

    /// From now on the replica says that it is not ready, and serves all the same.
    pub fn start_draining(&self) {
        self.draining.store(true, Relaxed);
    }

    #[inline]
    pub fn is_draining(&self) -> bool {
        self.draining.load(Relaxed)
    }

    /// Fails if a load balancer should prefer another replica. An outage of the database is no reason to, since it
    /// leaves every replica equally far behind.
    pub async fn check_ready(&self) -> Result<()> {
        if self.is_draining() {
            fail!(Unavailable, "this replica is shutting down; use another");
        }
        let age = self.registry.age();
        if age > STALE_AFTER && tokio::time::timeout(PROBE_TIMEOUT, self.registry.is_behind()).await == Ok(Ok(true)) {
            fail!(Unavailable, "this replica's models are {} seconds behind the database; use another", age.as_secs());
        }
        Ok(())
    }
}
