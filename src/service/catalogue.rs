//! What the server holds, for the pages that list and show it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Asking, Caller, Payload, Role, Service};
use crate::base::{Error, Result};
use crate::model::{Drift, FEWEST_ROWS_TO_SHOW};
use crate::registry::{Reference, Served};
use crate::scoring::Explain;
use crate::store::{Access, Action, Days, Details, Event, Job, Page};

/// The days that drift covers unless the caller says otherwise.
pub const USUAL_DRIFT_DAYS: i64 = 30;

#[derive(Serialize, ToSchema)]
pub struct ModelSummary {
    pub name: String,
    /// The version that the bare name scores with.
    pub live: Option<i64>,
    pub newest: i64,
    /// How many it has.
    pub versions: usize,
    pub aliases: BTreeMap<String, i64>,
}

/// A model's versions and aliases.
pub struct Outline {
    /// Newest first. There is at least one.
    pub versions: Vec<i64>,
    pub aliases: BTreeMap<String, i64>,
}

impl Service {
    /// By name.
    pub async fn models(&self, caller: &Caller, page: &Page) -> Result<Vec<ModelSummary>> {
        let snapshot = self.registry.current().await?;
        let after = page.after.as_deref().unwrap_or_default();
        let later = snapshot.models.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        let summaries =
            later.filter(|(name, _)| caller.scope.covers(name)).take(page.limit as usize).map(|(name, entry)| {
                ModelSummary {
                    name: name.clone(),
                    live: entry.live(),
                    newest: entry.newest(),
                    versions: entry.versions.len(),
                    aliases: entry.aliases.clone(),
                }
            });
        Ok(summaries.collect())
    }

    pub async fn outline(&self, name: &str) -> Result<Outline> {
        let snapshot = self.registry.current().await?;
        let entry = snapshot.entry(name)?;
        Ok(Outline { versions: entry.versions.keys().rev().copied().collect(), aliases: entry.aliases.clone() })
    }

    /// The number of the version that a reference names.
    pub async fn resolve(&self, reference: Reference<'_>) -> Result<i64> {
        Ok(self.registry.current().await?.require(reference)?.version)
    }

    /// The names of the models that have a live version.
    pub fn live_models(&self, caller: &Caller) -> Vec<String> {
        let snapshot = self.registry.snapshot();
        snapshot
            .models
            .iter()
            .filter(|(name, entry)| entry.live().is_some() && caller.scope.covers(name))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// A model's latest changes among those that are wanted, newest first.
    pub async fn latest_events(
        &self,
        name: &str,
        most: usize,
        is_wanted: impl Fn(&Event) -> bool,
    ) -> Result<Vec<Event>> {
        let mut latest = VecDeque::new();
        let mut page = Page { after: None, limit: 1000 };
        loop {
            let events = self.store.history(name, &page).await?;
            let is_last_page = (events.len() as i64) < page.limit;
            page.after = events.last().map(|last| last.revision.to_string());
            for event in events.into_iter().filter(&is_wanted) {
                latest.push_front(event);
                latest.truncate(most);
            }
            if is_last_page {
                return Ok(latest.into());
            }
        }
    }

    /// Every event in the caller's scope: changes to models, uploads, deletions and readings.
    pub async fn server_history(&self, caller: &Caller, page: &Page, newest_first: bool) -> Result<Vec<Event>> {
        self.store.all_events(&caller.scope, page, newest_first).await
    }

    /// Records that the caller is about to be given something confidential.
    pub async fn record_reading(
        &self,
        caller: &Caller,
        action: Action,
        model: &str,
        version: Option<i64>,
        details: Details,
    ) -> Result<()> {
        let access = Access { action, model: model.to_owned(), version, actor: caller.label.clone(), details };
        self.store.record_reading(access).await
    }

    /// The drift of the last `days`. A version without training figures has none.
    pub async fn recent_drift(
        &'static self,
        caller: &'static Caller,
        reference: &str,
        days: i64,
    ) -> Result<Option<Drift>> {
        let days = self.store.latest_days(days)?;
        let served = self.find(caller, reference).await?;
        if served.scorer()?.require_baseline().is_err() {
            return Ok(None);
        }
        self.drift(caller, &served, days).await.map(Some)
    }

    /// The bands of a few records would tell of single customers, so only an admin key gets those.
    pub async fn drift(&self, caller: &Caller, served: &Served, days: Days) -> Result<Drift> {
        let mut drift = self.registry.drift(served, days).await?;
        if caller.role < Role::Admin && (1..FEWEST_ROWS_TO_SHOW).contains(&drift.rows) {
            drift.score.bands.clear();
            for feature in &mut drift.features {
                feature.stability.bands.clear();
            }
        }
        Ok(drift)
    }

    /// The JSON Schema of the records that [`Self::try_record`] takes from this caller.
    pub async fn schema(&'static self, caller: &'static Caller, served: Arc<Served>) -> Result<Value> {
        let text = self.written_schema(caller, served, caller.role == Role::Score).await?;
        serde_json::from_slice(&text).map_err(Error::internal)
    }

    /// `with_key` adds the key of the decision log, if that is on.
    pub async fn written_schema(
        &'static self,
        caller: &'static Caller,
        served: Arc<Served>,
        with_key: bool,
    ) -> Result<Bytes> {
        let log = self.registry.log_setting(&served.name).filter(|_| with_key);
        let write = move |served: Arc<Served>| {
            let mut schema = served.scorer()?.schema(&served.title(), caller.audience());
            if let Some(log) = log {
                served.scorer()?.require_key(&mut schema, &log.key);
            }
            Ok(schema.to_string())
        };
        self.scoring_model(caller, served)?.render(write).await
    }

    /// Scores one record, with its reasons if the version can give any. It is not counted for drift, and is logged only
    /// for a score key.
    pub async fn try_record(&self, caller: &'static Caller, served: Arc<Served>, record: &Value) -> Result<Value> {
        let explain = served.scorer()?.require_explanations().map_or(Explain::Nothing, |()| Explain::Everything);
        let asking = Asking { reference: &served.title(), explain, monitor: false };
        let request = self.score_request(served, caller, asking, || Ok(None))?;
        let answer = self.score_json(request, Payload::Small(record.to_string().into())).await?;
        serde_json::from_slice(&answer).map_err(Error::internal)
    }

    /// Newest first.
    pub async fn jobs(&self, caller: &Caller, page: &Page) -> Result<Vec<Job>> {
        self.store.jobs(&caller.scope, page).await
    }

    pub async fn job(&self, caller: &Caller, id: &str) -> Result<Job> {
        let job = self.store.job(id).await?;
        caller.require_in_scope(&job.model)?;
        Ok(job)
    }

    /// A job that has already ended stays as it is.
    pub async fn cancel_job(&self, caller: &Caller, id: &str) -> Result<Job> {
        if let Some(owner) = self.store.job_owner(id).await? {
            caller.require_own_job(id, owner.actor.as_deref())?;
        }
        self.jobs.cancel(id).await
    }
}
