//! Checks a fit's options, and queues it.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Map, Value};

use super::{Caller, Lane, Service};
use crate::base::{Code, Error, Result, fail, listed};
use crate::jobs::validation_dataset;
use crate::registry::check_name;
use crate::store::{Job, Submitter};
use crate::train::{self, FitOptions};

const FEW_COLUMNS: usize = 100;
const FEW_OPTION_BYTES: usize = 1024;

impl Service {
    /// Refuses at once what the datasets' summaries show to be wrong. Returns the job when it ends, or after `wait`.
    pub async fn submit_fit(
        &'static self,
        caller: &'static Caller,
        model: &str,
        options: FitOptions,
        idempotency_key: Option<&str>,
        wait: Duration,
    ) -> Result<Job> {
        let job = self.queue_fit(caller, model, options, idempotency_key).await?;
        let job = self.jobs.wait_for_end(job, wait).await;
        // A job's end is written durably, so a short fit waits for the disk only once.
        if !job.has_ended()
            && let Err(error) = self.store.sync_jobs().await
        {
            let detail = format!("job {} is queued, but would not outlast a power cut: {error}", job.id);
            return Err(Error::new(error.code, detail));
        }
        Ok(job)
    }

    async fn queue_fit(
        &'static self,
        caller: &'static Caller,
        model: &str,
        mut options: FitOptions,
        idempotency_key: Option<&str>,
    ) -> Result<Job> {
        check_name(model)?;
        caller.require_in_scope(model)?;
        options.promote = caller.promotion(options.promote)?;
        if let Some(key) = idempotency_key
            && let Some(earlier) = self.store.job_with_key(model, key).await?
        {
            self.require_same_options(&earlier, options).await?;
            return Ok(earlier);
        }
        let checked = self.check_fit(caller, options.clone()).await?;
        let submitter = Submitter { actor: caller.actor(), has_rivals: self.keys.has_other_fitter(caller) };
        let job = self.jobs.add(model, &checked, idempotency_key, submitter).await?;
        if idempotency_key.is_some() {
            // Another request with this key may have got there in the meantime, and then the job is that one's.
            self.require_same_options(&job, options).await?;
        }
        tracing::info!(job = job.id, model, "job queued");
        Ok(job)
    }

    /// Compares options as they were understood, so that neither their order nor their layout matters.
    async fn require_same_options(&self, earlier: &Job, mut given: FitOptions) -> Result<()> {
        let stored: FitOptions =
            serde_json::from_str(&self.store.job_options(&earlier.id).await?).map_err(Error::internal)?;
        self.resolve_as_before(&mut given.dataset, &stored.dataset).await?;
        if let (Some(given), Some(stored)) = (validation_dataset_mut(&mut given), validation_dataset(&stored)) {
            self.resolve_as_before(given, stored).await?;
        }
        let different = different_options(&given, &stored)?;
        if !different.is_empty() {
            fail!(
                InvalidOptions,
                "this Idempotency-Key belongs to job {}, which differs in {}; send a new key for a new fit",
                earlier.id,
                listed(different)
            );
        }
        Ok(())
    }

    /// Replaces a dataset's name with `earlier_id` if that is what the name meant, though it may now mean a newer upload.
    async fn resolve_as_before(&self, given: &mut String, earlier_id: &str) -> Result<()> {
        if uuid::Uuid::try_parse(given).is_ok() {
            return Ok(());
        }
        let is_same = match self.store.dataset(earlier_id).await {
            Ok(dataset) => dataset.name.as_ref() == Some(given),
            // The name of a deleted dataset is not known, and a true retry must not be refused.
            Err(error) if error.code == Code::NotFound => true,
            Err(error) => return Err(error),
        };
        if is_same {
            earlier_id.clone_into(given);
        }
        Ok(())
    }

    /// Also turns the datasets' names into ids, so that a later upload cannot change what the job reads.
    async fn check_fit(&'static self, caller: &'static Caller, mut options: FitOptions) -> Result<FitOptions> {
        let task = self.admission.task(caller, Lane::Document);
        let place = task.wait_for_place().await?;
        let training = self.dataset(caller, &options.dataset).await?;
        options.dataset = training.id;
        let mut validation_summary = None;
        if let Some(wanted) = validation_dataset_mut(&mut options) {
            let dataset = self.dataset(caller, wanted).await?;
            *wanted = dataset.id;
            validation_summary = Some(dataset.summary);
        }
        let columns = training.summary.columns.len() + validation_summary.as_ref().map_or(0, |all| all.columns.len());
        let options_bytes = serde_json::to_vec(&options).map_err(Error::internal)?.len();
        let check = move || {
            train::check(&training.summary, validation_summary.as_ref(), &options)?;
            Ok(options)
        };
        // Handing a small check to another thread would take longer than the check.
        if columns <= FEW_COLUMNS && options_bytes <= FEW_OPTION_BYTES {
            check()
        } else {
            task.run_in(place, check).await
        }
    }
}

fn validation_dataset_mut(options: &mut FitOptions) -> Option<&mut String> {
    options.validation.as_mut()?.dataset.as_mut()
}

/// The names of the options that differ.
fn different_options(a: &FitOptions, b: &FitOptions) -> Result<BTreeSet<String>> {
    let by_name = |options: &FitOptions| -> Result<Map<String, Value>> {
        // A client may spell out a default in one try and not in another.
        let options = options.clone().without_defaults();
        serde_json::to_value(options).and_then(serde_json::from_value).map_err(Error::internal)
    };
    let a = by_name(a)?;
    let b = by_name(b)?;
    Ok(a.keys().chain(b.keys()).filter(|name| a.get(*name) != b.get(*name)).cloned().collect())
}
