//! Counts of scored records, on their way from the threads that score to the metrics and the store.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

use super::last_day::{Health, LastDay};
use super::{Reference, Registry, Served};
use crate::base::{Code, Result, lock};
use crate::evaluation::{drift, have_the_same_bands};
use crate::model::Drift;
use crate::scoring::Tally;
use crate::store::{Days, Store, Traffic};

/// Threads count apart, so that they do not wait for each other.
const SHARDS: usize = 16;

pub type ByVersion = Family<[(&'static str, String); 2], Counter>;

/// One version's counts since they were last collected.
#[derive(Default)]
pub struct Counters {
    shards: [Shard; SHARDS],
    /// What it scored as a shadow, which counts for its drift and is no answer to a caller.
    as_shadow: Shard,
    unmonitored_rows: AtomicU64,
    refused_rows: AtomicU64,
}

/// Some threads' part of the [`Traffic`].
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<Traffic>);

impl Counters {
    #[inline]
    pub fn add_traffic(&self, tally: &Tally) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static SHARD: usize = THREADS.fetch_add(1, Relaxed) % SHARDS);
        self.add_refused(tally);
        lock(&self.shards[SHARD.with(|shard| *shard)].0).add_tally(tally);
    }

    pub fn add_as_shadow(&self, tally: &Tally) {
        lock(&self.as_shadow.0).add_tally(tally);
    }

    pub fn add_unmonitored(&self, tally: &Tally) {
        self.unmonitored_rows.fetch_add(tally.rows, Relaxed);
        self.add_refused(tally);
    }

    #[inline]
    fn add_refused(&self, tally: &Tally) {
        if tally.refused > 0 {
            self.refused_rows.fetch_add(tally.refused, Relaxed);
        }
    }

    fn take_traffic(&self) -> Traffic {
        let mut traffic = Traffic::default();
        for Shard(shard) in &self.shards {
            let taken = std::mem::take(&mut *lock(shard));
            traffic.add(&taken);
        }
        traffic
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct VersionKey {
    model: String,
    version: i64,
}

/// Where the versions' counts go.
pub struct Ledger {
    /// `None` where the counts are only for the metrics.
    store: Option<Arc<Store>>,
    predictions: ByVersion,
    refusals: ByVersion,
    last_day: Mutex<BTreeMap<VersionKey, LastDay>>,
}

impl Ledger {
    pub fn new(store: Option<Arc<Store>>) -> Self {
        Self { store, predictions: ByVersion::default(), refusals: ByVersion::default(), last_day: Mutex::default() }
    }

    /// Moves a version's counts into the metrics, and into what is to be saved.
    pub fn collect(&self, served: &Served) {
        let mut traffic = served.counters.take_traffic();
        let rows = traffic.rows + served.counters.unmonitored_rows.swap(0, Relaxed);
        traffic.add(&std::mem::take(&mut lock(&served.counters.as_shadow.0)));
        if !traffic.counts.is_empty() {
            let key = VersionKey { model: served.name.clone(), version: served.version };
            if let Ok(scorer) = served.scorer() {
                lock(&self.last_day).entry(key).or_default().add(scorer, &traffic, Instant::now());
            }
            if let Some(store) = &self.store {
                store.count_traffic(&served.name, served.version, &traffic);
            }
        }
        let refused = served.counters.refused_rows.swap(0, Relaxed);
        if rows + refused > 0 {
            // Both series appear together, since an alert cannot see the first rise of a series that was absent.
            let label = [("model", served.name.clone()), ("version", served.version.to_string())];
            self.predictions.get_or_create(&label).inc_by(rows);
            self.refusals.get_or_create(&label).inc_by(refused);
        }
    }
}

impl Registry {
    pub fn predictions(&self) -> &ByVersion {
        &self.ledger.predictions
    }

    pub fn refusals(&self) -> &ByVersion {
        &self.ledger.refusals
    }

    /// By model, how its live version has done on this replica over the last day.
    pub fn health_of_live_versions(&self) -> BTreeMap<String, Health> {
        let snapshot = self.snapshot();
        let mut health = BTreeMap::new();
        for (key, last_day) in lock(&self.ledger.last_day).iter() {
            if snapshot.models.get(&key.model).and_then(|entry| entry.live()) == Some(key.version) {
                health.insert(key.model.clone(), last_day.health());
            }
        }
        health
    }

    pub fn collect_traffic(&self) {
        for served in self.cache.loaded() {
            self.ledger.collect(&served);
        }
        let now = Instant::now();
        lock(&self.ledger.last_day).retain(|_, last_day| last_day.expire(now));
    }

    pub async fn save_traffic(&self) -> Result<()> {
        self.collect_traffic();
        match &self.ledger.store {
            Some(store) => store.send_outbox().await,
            None => Ok(()),
        }
    }

    /// Of those days' traffic, on all replicas. A revision also has the traffic of the versions that it comes from.
    pub async fn drift(&self, served: &Served, days: Days) -> Result<Drift> {
        let scorer = served.scorer()?;
        let baseline = scorer.require_baseline()?;
        self.save_traffic().await?;
        let mut traffic = self.store()?.traffic_in(&served.name, served.version, days).await?;
        for ancestor in self.ancestors_with_the_same_bands(served).await? {
            traffic.add(&self.store()?.traffic_in(&served.name, ancestor, days).await?);
        }
        let counts: Vec<_> = traffic.counts.iter().map(|count| *count as f64).collect();
        Ok(drift(scorer, baseline, &counts, traffic.rows))
    }

    async fn ancestors_with_the_same_bands(&self, served: &Served) -> Result<Vec<i64>> {
        let mut ancestors = Vec::new();
        let mut next = served.parent;
        // An imported export may name any number as its parent.
        while let Some(version) = next.filter(|version| version < ancestors.last().unwrap_or(&served.version)) {
            let ancestor = match self.find(Reference::version(&served.name, version)).await {
                Err(error) if error.code == Code::NotFound => break,
                found => found?,
            };
            let scorer = served.scorer()?;
            if !ancestor.scorer().is_ok_and(|theirs| have_the_same_bands(scorer, theirs)) {
                break;
            }
            ancestors.push(version);
            next = ancestor.parent;
        }
        Ok(ancestors)
    }
}
