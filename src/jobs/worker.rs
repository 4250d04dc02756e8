//! Leases a job, fits it, and records how it ended.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::{Jobs, POLL, validation_dataset};
use crate::base::threads::{Priority, on_pool};
use crate::base::{Code, Control, Error, Result, fail};
use crate::model::Model;
use crate::store::{Lease, Promotion};
use crate::table::Table;
use crate::train::{FitOptions, fit};

/// How often a lease is renewed, and so how soon progress shows and a cancel acts.
const RENEWAL: Duration = Duration::from_millis(500);
/// Every lease runs out while the database is down, so their holders get this long to renew them once it is back.
const GRACE_AFTER_OUTAGE: Duration = Duration::from_secs(5);
const MAX_DEATHS: i64 = 3;
/// How long a job waits for storage that is down.
const STORAGE_TIMEOUT: Duration = Duration::from_secs(300);

/// Runs one job at a time. It has its own threads, since in a shared pool a long fit could hold up a short one.
pub struct Worker {
    jobs: &'static Jobs,
    threads: ThreadPool,
}

struct Fitted {
    model: Model,
    promotion: Promotion,
}

#[derive(Clone, Copy)]
enum Outcome {
    Succeeded {
        version: i64,
    },
    Failed,
    /// By a cancel, a stop, or the loss of the lease.
    Interrupted,
}

impl Outcome {
    fn label(self) -> &'static str {
        match self {
            Self::Succeeded { .. } => "succeeded",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
        }
    }
}

impl Worker {
    pub fn new(jobs: &'static Jobs) -> Result<Self> {
        let threads = Priority::Background.builder("fit").build().map_err(Error::internal)?;
        Ok(Self { jobs, threads })
    }

    /// Returns when the server stops.
    pub async fn run(self) {
        let mut expects_work = true;
        let mut last_outage = None::<Instant>;
        while !self.jobs.stopping.is_cancelled() {
            let may_take_over = last_outage.is_none_or(|at| at.elapsed() > GRACE_AFTER_OUTAGE);
            match self.claim(expects_work, may_take_over).await {
                Ok(Some(lease)) => {
                    self.run_job(&lease).await;
                    expects_work = true;
                    continue;
                }
                Ok(None) => {}
                Err(_) => last_outage = Some(Instant::now()),
            }
            expects_work = tokio::select! {
                () = self.jobs.submitted.notified() => true,
                () = tokio::time::sleep(POLL) => false,
                () = self.jobs.stopping.cancelled() => false,
            };
        }
    }

    /// A claim is a write, so an idle worker first looks whether there is anything to claim.
    async fn claim(&self, expects_work: bool, may_take_over: bool) -> Result<Option<Lease>> {
        if !expects_work && !self.jobs.store.has_work().await? {
            return Ok(None);
        }
        self.jobs.store.claim_job(may_take_over).await
    }

    async fn run_job(&self, lease: &Lease) {
        tracing::info!(job = lease.job, model = lease.model, "job started");
        let started = Instant::now();
        let control = Arc::new(Control::default());
        let result = tokio::select! {
            result = self.fit(lease, control.clone()) => Some(result),
            () = self.renew_until_lost(lease, &control) => None,
            () = self.jobs.stopping.cancelled() => None,
        };
        let outcome = match &result {
            Some(result) => self.store_result(lease, result).await,
            None => {
                control.cancel();
                // This does nothing to a job that was cancelled or taken over.
                _ = self.jobs.store.hand_back(lease).await;
                Outcome::Interrupted
            }
        };
        self.jobs.outcomes.get_or_create(&[("outcome", outcome.label())]).inc();
        self.jobs.changed.send_replace(());
        log_end(lease, outcome, result.as_ref().and_then(|result| result.as_ref().err()), started.elapsed());
        // The caller need not wait for this.
        if let Outcome::Succeeded { version } = outcome {
            self.jobs.store.mark_version_as_used(&lease.model, version).await;
        }

        // An interrupted fit holds the control, and its memory, until its current pass ends.
        while result.is_none() && Arc::strong_count(&control) > 1 && !self.jobs.stopping.is_cancelled() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    /// While the database is down the fit goes on, since no one else can take the job either.
    async fn renew_until_lost(&self, lease: &Lease, control: &Control) {
        loop {
            tokio::time::sleep(RENEWAL).await;
            if self.jobs.store.renew(lease, control.progress()).await == Ok(false) {
                return;
            }
        }
    }

    async fn fit(&self, lease: &Lease, control: Arc<Control>) -> Result<Fitted> {
        if lease.deaths >= MAX_DEATHS {
            fail!(
                Internal,
                "the server died {MAX_DEATHS} times while running this job; check its memory against --memory-limit, and its logs"
            );
        }
        let Ok(mut options) = serde_json::from_str::<FitOptions>(&lease.options) else {
            fail!(Internal, "the job has options that this release does not know");
        };
        let training_file = self.open_dataset(&options.dataset).await?;
        options.dataset_name = self.jobs.store.dataset_name(&options.dataset).await?;
        let validation_file = match validation_dataset(&options) {
            Some(id) => Some(self.open_dataset(id).await?),
            None => None,
        };
        if let Some(validation) = options.validation.as_mut().filter(|_| options.population_rate.is_some())
            && let Some(id) = &validation.dataset
            && self.jobs.store.dataset(id).await?.outcomes_of.is_some()
        {
            // Logged outcomes are the population itself, whatever their default rate.
            validation.sampled = Some(false);
        }
        let memory = self.jobs.memory.clone();
        let work = move || {
            let training = Table::map(&training_file)?;
            let validation = validation_file.as_ref().map(Table::map).transpose()?;
            let model = fit(&training, validation.as_ref(), &options, &memory, &control)?;
            Ok(Fitted {
                model,
                promotion: Promotion { wanted: options.promote, breaking: options.breaking == Some(true) },
            })
        };
        on_pool(&self.threads, work).await
    }

    async fn open_dataset(&self, id: &str) -> Result<File> {
        let started = Instant::now();
        loop {
            match self.jobs.store.dataset_file(id).await {
                Ok(file) => return Ok(file),
                Err(error) if error.code == Code::Unavailable && started.elapsed() < STORAGE_TIMEOUT => {
                    tracing::warn!(%error, "a job waits for its dataset");
                }
                Err(error) => return Err(Error::internal(error)),
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    /// Keeps trying through an outage. A second try after a lost answer finds the job ended, and adds nothing.
    async fn store_result(&self, lease: &Lease, result: &Result<Fitted>) -> Outcome {
        let store = &self.jobs.store;
        let mut result = result.as_ref().map_err(Error::clone);
        loop {
            match self.end_job(lease, result.as_ref().copied()).await {
                Ok(outcome) => return outcome,
                Err(error) if error.code == Code::Unavailable && !self.jobs.stopping.is_cancelled() => {
                    tracing::warn!(job = lease.job, %error, "a job waits to store its end");
                }
                // The database refuses this model, and would do so again, so the job fails.
                Err(error) if error.code != Code::Unavailable && result.is_ok() => result = Err(error),
                Err(_) => return Outcome::Interrupted,
            }
            tokio::time::sleep(RENEWAL).await;
            _ = store.renew(lease, None).await;
        }
    }

    /// A job whose lease is lost counts as interrupted.
    async fn end_job(&self, lease: &Lease, result: Result<&Fitted, &Error>) -> Result<Outcome> {
        let store = &self.jobs.store;
        let outcome = match result {
            Ok(fitted) => {
                let version = store.finish_job(lease, &fitted.model, fitted.promotion).await?;
                _ = self.jobs.registry.refresh().await;
                version.map(|version| Outcome::Succeeded { version })
            }
            Err(error) => store.fail_job(lease, error).await?.then_some(Outcome::Failed),
        };
        Ok(outcome.unwrap_or(Outcome::Interrupted))
    }
}

fn log_end(lease: &Lease, outcome: Outcome, error: Option<&Error>, took: Duration) {
    let code = error.map(|error| tracing::field::debug(error.code));
    // The text of any other error can quote customers' values.
    let cause = error.filter(|error| error.code == Code::Internal).map(|error| error.detail.as_str());
    let seconds = took.as_secs_f64();
    tracing::info!(job = lease.job, model = lease.model, outcome = outcome.label(), code, cause, seconds, "job ended");
}
