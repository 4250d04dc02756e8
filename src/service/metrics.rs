//! Prometheus metrics. Labels are route templates, statuses, outcomes and model names, so they are bounded.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::{MetricType, TypedMetric};

use super::{Caller, Service};
use crate::base::{Error, Result, lock};
use crate::jobs::Jobs;
use crate::registry::{Reference, Registry};
use crate::store::ShadowCounts;

const BUCKET_SECONDS: [f64; 14] =
    [5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.05, 0.25, 1.0, 5.0, 30.0, f64::INFINITY];
/// A scrape must not hang on a database that is down.
const QUEUE_TIMEOUT: Duration = Duration::from_millis(500);

type Labelled<Metric, const LABELS: usize> = Family<[(&'static str, String); LABELS], Metric>;
type FloatGauge = Gauge<f64, AtomicU64>;

#[derive(Default)]
pub struct Metrics {
    exported: prometheus_client::registry::Registry,
    requests: Labelled<Counter, 2>,
    latency: Labelled<Latency, 1>,
    denials: Labelled<Counter, 2>,
    shadow_records: Labelled<Counter, 3>,
    journal_backlog: Gauge,
    upkeep_failures: Labelled<Counter, 1>,
    queued_jobs: Gauge,
    running_jobs: Gauge,
    versions: Gauge,
    snapshot_age: FloatGauge,
    score_psi: Labelled<FloatGauge, 1>,
    mean_probability: Labelled<FloatGauge, 1>,
    memory_reserved: Gauge,
    memory_limit: Gauge,
    /// A scrape empties and refills some series, and another must not see them in between.
    scraping: Mutex<()>,
}

/// One route's series, which appear when it is first called.
pub struct RouteMeter {
    metrics: &'static Metrics,
    route: String,
    /// These two are kept at hand, since looking a series up takes a lock.
    successes: OnceLock<Counter>,
    latency: OnceLock<Latency>,
}

impl Metrics {
    pub(super) fn new(registry: &Registry, jobs: Option<&Jobs>) -> Self {
        let mut all = Self::default();
        let mut exported = prometheus_client::registry::Registry::with_prefix("logitd");
        exported.register("http_requests", "Requests answered", all.requests.clone());
        exported.register(
            "http_request_duration_seconds",
            "Time from a request's headers to its answer's",
            all.latency.clone(),
        );
        exported.register("predictions", "Records scored", registry.predictions().clone());
        exported.register("refused_records", "Records that could not be scored", registry.refusals().clone());
        exported.register(
            "denied_requests",
            "Requests for scores that got a 401, 403, 404 or 409",
            all.denials.clone(),
        );
        exported.register(
            "upkeep_failures",
            "Times that a chore in the background failed",
            all.upkeep_failures.clone(),
        );
        exported.register(
            "score_psi",
            "Stability of the live version's score over the last day",
            all.score_psi.clone(),
        );
        exported.register("mean_probability", "Of the live version over the last day", all.mean_probability.clone());
        if let Some(jobs) = jobs {
            exported.register(
                "journal_backlog_bytes",
                "Decisions that wait for the storage",
                all.journal_backlog.clone(),
            );
            exported.register("shadow_records", "Records of live traffic for a shadow", all.shadow_records.clone());
            exported.register("jobs", "Jobs that this replica ran", jobs.outcomes.clone());
            exported.register("jobs_queued", "Jobs that wait, on all replicas", all.queued_jobs.clone());
            exported.register("jobs_running", "Jobs that run, on all replicas", all.running_jobs.clone());
        } else {
            exported.register(
                "bad_exports",
                "Changes to the folder that could not be served",
                registry.bad_exports.clone(),
            );
        }
        exported.register("model_versions", "Versions that this replica can score", all.versions.clone());
        exported.register(
            "snapshot_age_seconds",
            "Time since the registry was last known to be current",
            all.snapshot_age.clone(),
        );
        exported.register(
            "memory_reserved_bytes",
            "Memory that requests, fits and models hold",
            all.memory_reserved.clone(),
        );
        exported.register("memory_limit_bytes", "The most that they may hold", all.memory_limit.clone());
        all.exported = exported;
        all
    }

    pub(super) fn count_shadow(&self, model: &str, version: i64, counts: &ShadowCounts) {
        let outcomes =
            [("scored", counts.records - counts.refused), ("refused", counts.refused), ("dropped", counts.dropped)];
        for (outcome, count) in outcomes.into_iter().filter(|(_, count)| *count > 0) {
            let labels = [("model", model.into()), ("version", version.to_string()), ("outcome", outcome.into())];
            self.shadow_records.get_or_create(&labels).inc_by(count);
        }
    }

    /// The series starts at 0, since an alert cannot see the first rise of one that was absent.
    pub(super) fn failures_of(&self, chore: &str) -> Counter {
        self.upkeep_failures.get_or_create_owned(&[("chore", chore.to_owned())])
    }

    pub fn route(&'static self, template: &str) -> RouteMeter {
        RouteMeter { metrics: self, route: template.into(), successes: OnceLock::new(), latency: OnceLock::new() }
    }
}

impl Service {
    /// Only a model that is there is counted, so that no caller can add series.
    pub fn count_denial(&self, reference: &str, status: u16) {
        if let Ok(Reference { name, .. }) = Reference::parse(reference)
            && self.registry.snapshot().models.contains_key(name)
        {
            self.metrics.denials.get_or_create(&[("model", name.to_owned()), ("status", status.to_string())]).inc();
        }
    }

    /// In the OpenMetrics text format. While the database is down, the queue's figures are the last that were known.
    pub async fn render_metrics(&self, caller: &Caller) -> Result<String> {
        let metrics = &self.metrics;
        if let Some(store) = self.store.if_present()
            && let Ok(Ok(jobs)) = tokio::time::timeout(QUEUE_TIMEOUT, store.unfinished_jobs()).await
        {
            metrics.queued_jobs.set(jobs.queued);
            metrics.running_jobs.set(jobs.running);
        }
        metrics.journal_backlog.set(self.store.if_present().map_or(0, |store| store.journal_backlog_bytes() as i64));
        self.registry.collect_traffic();
        let _scraping = lock(&metrics.scraping);
        metrics.score_psi.clear();
        metrics.mean_probability.clear();
        for (model, health) in self.registry.health_of_live_versions() {
            let label = [("model", model)];
            if let Some(psi) = health.score_psi {
                metrics.score_psi.get_or_create(&label).set(psi);
            }
            if let Some(probability) = health.mean_probability {
                metrics.mean_probability.get_or_create(&label).set(probability);
            }
        }
        metrics.versions.set(self.registry.snapshot().models.values().map(|entry| entry.versions.len() as i64).sum());
        metrics.snapshot_age.set(self.registry.age().as_secs_f64());
        metrics.memory_reserved.set(self.admission.memory().total_held() as i64);
        metrics.memory_limit.set(self.admission.memory().total_limit() as i64);

        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &metrics.exported).map_err(Error::internal)?;
        let is_in_scope = |line: &&str| model_of_series(line).is_none_or(|model| caller.scope.covers(model));
        Ok(text.split_inclusive('\n').filter(is_in_scope).collect())
    }
}

/// A series that is about a model has that as its first label.
fn model_of_series(line: &str) -> Option<&str> {
    Some(line.split_once("{model=\"")?.1.split_once('"')?.0)
}

impl RouteMeter {
    #[inline]
    pub fn observe(&self, status: u16, took: Duration) {
        if status == 200 {
            self.successes.get_or_init(|| self.counter(status)).inc();
        } else {
            self.counter(status).inc();
        }
        let series = || self.metrics.latency.get_or_create_owned(&[("route", self.route.clone())]);
        self.latency.get_or_init(series).observe(took);
    }

    fn counter(&self, status: u16) -> Counter {
        self.metrics.requests.get_or_create_owned(&[("route", self.route.clone()), ("status", status.to_string())])
    }
}

/// A histogram that takes no lock, as the library's does.
#[derive(Clone, Debug, Default)]
struct Latency(Arc<LatencyCells>);

#[derive(Debug, Default)]
struct LatencyCells {
    buckets: [AtomicU64; BUCKET_SECONDS.len()],
    total_nanoseconds: AtomicU64,
}

impl Latency {
    #[inline]
    fn observe(&self, took: Duration) {
        let seconds = took.as_secs_f64();
        let bucket = BUCKET_SECONDS.iter().take_while(|bound| **bound < seconds).count();
        self.0.buckets[bucket].fetch_add(1, Relaxed);
        self.0.total_nanoseconds.fetch_add(took.as_nanos() as u64, Relaxed);
    }
}

impl TypedMetric for Latency {
    const TYPE: MetricType = MetricType::Histogram;
}

impl EncodeMetric for Latency {
    fn encode(&self, mut encoder: MetricEncoder) -> std::fmt::Result {
        let counts = self.0.buckets.each_ref().map(|count| count.load(Relaxed));
        let buckets: Vec<_> = BUCKET_SECONDS.into_iter().zip(counts).collect();
        let total_seconds = self.0.total_nanoseconds.load(Relaxed) as f64 / 1e9;
        encoder.encode_histogram::<NoLabelSet>(total_seconds, counts.iter().sum(), &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        Self::TYPE
    }
}
