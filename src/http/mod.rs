//! The HTTP service: connections, keys, limits, problem documents, and a file of routes for each resource.

mod access;
mod body;
mod connection;
mod extract;
mod gate;
mod oip;
mod openapi;
mod problem;
mod routes;
mod socket;
mod spool;
mod telemetry;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use access::{Access, KeyOptions};
pub use connection::serve;
pub use openapi::document;
use tokio::runtime::{Handle, Runtime};
use tokio::sync::Semaphore;

use crate::base::pipeline::guarded;
use crate::base::threads::{Priority, background};
use crate::base::{Budget, Error, Result, parse_bytes};
use crate::jobs::Jobs;
use crate::table::Allowance;

/// Whole files that are read at once. Each uses every core, so more would only share them.
const FILES_AT_ONCE: usize = 4;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The largest JSON body.
    #[arg(long, env = "LOGITD_MAX_REQUEST_BYTES", default_value = "32MiB", value_parser = parse_bytes, value_name = "BYTES")]
    pub max_request_bytes: u64,
    /// The largest file, counted after decompression.
    #[arg(long, env = "LOGITD_MAX_UPLOAD_BYTES", default_value = "16GiB", value_parser = parse_bytes, value_name = "BYTES")]
    pub max_upload_bytes: u64,
    /// The bytes of large bodies held at once, beyond which they get 429. At least twice --max-request-bytes is allowed.
    #[arg(long, env = "LOGITD_MAX_BUFFERED_BYTES", default_value = "128MiB", value_parser = parse_bytes, value_name = "BYTES")]
    pub max_buffered_bytes: u64,
    /// How long a client may take over its headers, stall in a body or an answer, or sit idle.
    #[arg(long, env = "LOGITD_CLIENT_TIMEOUT", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..), value_name = "SECONDS")]
    pub client_timeout: u32,
}

impl Limits {
    fn patience(&self) -> Duration {
        Duration::from_secs(self.client_timeout.into())
    }
}

/// What every request can reach. There is one for the life of the process.
pub struct App {
    pub jobs: Jobs,
    pub draining: AtomicBool,
    access: Access,
    limits: Limits,
    buffered: Budget,
    /// Scores large bodies, off the threads that answer small ones.
    batches: rayon::ThreadPool,
    files: Runtime,
    /// One file at a time is read while it arrives, so that slow callers cannot take every turn.
    reading_early: Semaphore,
    /// Runs whatever is not scoring, so that no score waits for the database or the disk.
    control: Handle,
    telemetry: telemetry::Telemetry,
}

type State = axum::extract::State<&'static App>;

impl App {
    /// Call this on the runtime that is to do whatever is not scoring.
    pub fn new(jobs: Jobs, access: Access, limits: Limits) -> Result<Self> {
        let batches = Priority::Batch.builder("batch").build().map_err(Error::internal)?;
        Ok(Self {
            telemetry: telemetry::Telemetry::new(&jobs),
            buffered: Budget::new(
                limits.max_buffered_bytes.max(limits.max_request_bytes.saturating_mul(2)).max(8 << 20),
            ),
            batches,
            files: background(FILES_AT_ONCE)?,
            reading_early: Semaphore::new(1),
            control: Handle::current(),
            draining: AtomicBool::new(false),
            jobs,
            access,
            limits,
        })
    }

    /// Runs work on a whole file in the background, when its turn comes. It goes on if the future is dropped.
    pub fn heavy<T: Send + 'static, W: FnOnce(Allowance) -> Result<T> + Send + 'static>(
        &self,
        work: W,
    ) -> impl Future<Output = Result<T>> + use<T, W> {
        let allowance = Allowance { bytes: self.limits.max_upload_bytes, memory: self.jobs.memory.clone() };
        let running = self.files.spawn_blocking(move || guarded(|| work(allowance)));
        async { running.await.map_err(Error::internal)? }
    }
}
