//! Chores that repeat for as long as the server runs.

use std::time::Duration;

use super::Service;
use crate::base::{Error, Result};

const FOLLOW_SHARED: Duration = Duration::from_millis(200);
/// For a folder of exports, and for SQLite, where polling only covers a request that was dropped midway.
const FOLLOW_ALONE: Duration = Duration::from_millis(800);
const SAVE_TRAFFIC: Duration = Duration::from_secs(3);
const SHIP_DECISIONS: Duration = Duration::from_secs(2);
const TIDY_DECISIONS: Duration = Duration::from_secs(2);
const CHECK_IN: Duration = Duration::from_secs(1);
const READ_KEYS: Duration = Duration::from_secs(2);
const SWEEP: Duration = Duration::from_secs(10);

impl Service {
    /// Follows the registry, saves drift counts and decisions, and sweeps. It never ends, so that a request in flight at a stop is
    /// still served from a current snapshot.
    pub async fn upkeep(&'static self) {
        let mut follow = FOLLOW_ALONE;
        if let Some(store) = self.store.if_present() {
            // These move many bytes, so they stay off the control thread.
            self.management.spawn(self.repeat("storing decisions", SHIP_DECISIONS, || store.ship_decisions()));
            self.management.spawn(self.repeat("tidying the decision log", TIDY_DECISIONS, || store.tidy_decisions()));
            tokio::spawn(self.repeat("checking in with the database", CHECK_IN, || store.check_in()));
            self.management.spawn(self.score_shadows());
            tokio::spawn(self.repeat("sweeping", SWEEP, || self.sweep()));
            if store.is_shared() {
                follow = FOLLOW_SHARED;
            }
        }
        tokio::join!(
            self.repeat("reading the key files", READ_KEYS, || self.reload_keys()),
            self.repeat("following the registry", follow, || self.registry.refresh()),
            self.repeat("saving drift counts and readings", SAVE_TRAFFIC, || self.registry.save_traffic()),
        );
    }

    async fn reload_keys(&'static self) -> Result<()> {
        if let Some(keys) = tokio::task::spawn_blocking(|| self.keys.reload()).await.map_err(Error::internal)?? {
            tracing::info!(keys, "the key files have changed");
        }
        Ok(())
    }

    async fn sweep(&self) -> Result<()> {
        self.store.sweep_datasets().await?;
        self.store.expire_traffic().await
    }

    /// Counts every failure, and logs only when a chore starts or stops failing.
    async fn repeat<F: Future<Output = Result<()>>>(&self, chore: &str, pause: Duration, run: impl Fn() -> F) {
        let failures = self.metrics.failures_of(chore);
        let mut was_failing = false;
        loop {
            let outcome = run().await;
            match &outcome {
                Err(error) if !was_failing => tracing::warn!(chore, %error, "upkeep is failing"),
                Ok(()) if was_failing => tracing::info!(chore, "upkeep works again"),
                _ => {}
            }
            was_failing = outcome.is_err();
            failures.inc_by(was_failing.into());
            tokio::time::sleep(pause).await;
        }
    }
}
