//! Starts, shows and ends a model's shadow. `shadow_work.rs` does its scoring.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Caller, Service};
use crate::base::Result;
use crate::model::check_note;
use crate::registry::{Reference, check_name};
use crate::store::{Author, StoredShadow};

/// How a shadow has answered the live traffic, on all replicas. It is at most 10 seconds behind.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ShadowReport {
    pub model: String,
    pub version: i64,
    /// The version that it is compared with.
    pub live: i64,
    /// RFC 3339.
    pub since: String,
    /// The records that it was given.
    pub records: u64,
    /// Those of them that it could not score.
    pub refused: u64,
    /// By field, how many were refused for it.
    pub refused_fields: BTreeMap<String, u64>,
    /// Further records that it was not given, since that would have delayed callers.
    pub dropped: u64,
    pub mean_probability: MeanProbabilities,
    /// Null unless both versions have a cut-off.
    pub decisions: Option<ChangedDecisions>,
}

/// Of the records that both versions scored. Null until there is one.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MeanProbabilities {
    pub live: Option<f64>,
    pub shadow: Option<f64>,
}

/// From the live version's decision to the shadow's.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangedDecisions {
    pub approve_to_decline: u64,
    pub decline_to_approve: u64,
}

impl ShadowReport {
    fn new(model: &str, StoredShadow { version, live, since, counts }: StoredShadow) -> Self {
        let compared = counts.records - counts.refused;
        let mean = |sum: f64| (compared > 0).then(|| sum / compared as f64);
        let changed = ChangedDecisions {
            approve_to_decline: counts.approve_to_decline,
            decline_to_approve: counts.decline_to_approve,
        };
        Self {
            model: model.to_owned(),
            version,
            live,
            since,
            records: counts.records,
            refused: counts.refused,
            dropped: counts.dropped,
            mean_probability: MeanProbabilities { live: mean(counts.live_sum), shadow: mean(counts.shadow_sum) },
            decisions: (counts.decided == compared).then_some(changed),
            refused_fields: counts.refused_fields,
        }
    }
}

impl Service {
    pub async fn set_shadow(
        &'static self,
        caller: &'static Caller,
        name: &str,
        version: i64,
        note: Option<&str>,
    ) -> Result<ShadowReport> {
        check_name(name)?;
        check_note(note)?;
        self.load(caller, Reference::version(name, version)).await?.scorer()?;
        self.store.set_shadow(name, version, Author { actor: caller.actor(), note }).await?;
        self.follow_change().await;
        self.shadow(name).await
    }

    /// Fails with `not_found` if the model has none.
    pub async fn shadow(&self, name: &str) -> Result<ShadowReport> {
        check_name(name)?;
        self.registry.save_traffic().await?;
        Ok(ShadowReport::new(name, self.store.shadow(name).await?))
    }

    pub async fn delete_shadow(&self, caller: &Caller, name: &str) -> Result<()> {
        check_name(name)?;
        self.store.delete_shadow(name, caller.actor().into()).await?;
        self.follow_change().await;
        Ok(())
    }
}
