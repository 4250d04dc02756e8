//! The snapshot of models that scoring reads, kept in step with the store or with a folder of exports.

mod cache;
mod copy;
mod folder;
mod last_day;
mod reference;
mod served;
mod snapshot;
mod traffic;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use cache::Cache;
pub use copy::LocalCopy;
pub use folder::Export;
use folder::Folder;
use prometheus_client::metrics::counter::Counter;
pub use reference::{Reference, Selector, check_alias, check_name};
pub use served::Served;
use snapshot::Slot;
pub use snapshot::{Entry, Shadow, Snapshot};
use traffic::Ledger;

use crate::base::{Budget, Code, Error, Result, fail};
use crate::store::{LogSetting, Store};

/// How long a score may wait for the database. It is less than a load balancer waits for the score.
const MISS_TIMEOUT: Duration = Duration::from_millis(1500);
/// The history is read in pages of this many events.
const EVENTS_AT_ONCE: usize = 1000;

pub struct Registry {
    source: Source,
    snapshot: ArcSwap<Snapshot>,
    cache: Arc<Cache>,
    /// `None` with SQLite, which is in the data dir itself.
    copy: Option<LocalCopy>,
    /// Whether it can score before it has reached the database.
    pub started_from_copy: bool,
    ledger: Arc<Ledger>,
    /// Changes to a folder of exports that could not be served.
    pub bad_exports: Counter,
    last_refresh: tokio::sync::Mutex<Refresh>,
    started: Instant,
    /// Milliseconds after `started` at which the snapshot was last known to be current.
    confirmed_at: AtomicU64,
}

/// Where versions come from.
enum Source {
    Store(Arc<Store>),
    Folder(Arc<Folder>),
}

struct Refresh {
    began: Instant,
    outcome: Result<()>,
}

impl Registry {
    /// Starts from what `copy` last knew, or else with no models. [`Self::refresh`] brings it up to date.
    pub fn new(store: Arc<Store>, memory: &Budget, copy: Option<LocalCopy>) -> Result<Self> {
        let known = copy.as_ref().and_then(LocalCopy::read_snapshot);
        let started_from_copy = known.is_some();
        let ledger = Ledger::new(Some(store.clone()));
        let registry = Self::starting_at(known.unwrap_or_default(), Source::Store(store), ledger, memory)?;
        Ok(Self { copy, started_from_copy, ..registry })
    }

    /// Serves the exports in a folder, and keeps nothing. Fails unless there is one, and all are sound.
    pub fn of_folder(path: &Path, memory: &Budget) -> Result<Self> {
        let bad_exports = Counter::default();
        let (folder, snapshot) = Folder::open(path, bad_exports.clone())?;
        let registry = Self::starting_at(snapshot, Source::Folder(Arc::new(folder)), Ledger::new(None), memory)?;
        Ok(Self { bad_exports, ..registry })
    }

    fn starting_at(snapshot: Snapshot, source: Source, ledger: Ledger, memory: &Budget) -> Result<Self> {
        let started = Instant::now();
        let cache = Cache::new(memory)?;
        cache.follow(&Snapshot::default(), &snapshot);
        Ok(Self {
            source,
            snapshot: ArcSwap::from_pointee(snapshot),
            cache,
            copy: None,
            started_from_copy: false,
            ledger: Arc::new(ledger),
            bad_exports: Counter::default(),
            last_refresh: Refresh { began: started, outcome: Ok(()) }.into(),
            started,
            confirmed_at: AtomicU64::new(0),
        })
    }

    fn store(&self) -> Result<&Store> {
        match &self.source {
            Source::Store(store) => Ok(store),
            Source::Folder(_) => fail!(NotFound, "this server scores from a folder of exports, and keeps nothing"),
        }
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    /// The snapshot, once it holds every change so far.
    pub async fn current(&self) -> Result<Arc<Snapshot>> {
        self.refresh().await?;
        Ok(self.snapshot())
    }

    /// The time since the snapshot was last known to be current.
    pub fn age(&self) -> Duration {
        self.started.elapsed().saturating_sub(Duration::from_millis(self.confirmed_at.load(Relaxed)))
    }

    /// Whether the database has changes that the snapshot lacks. This does not wait for a refresh that is stuck.
    pub async fn is_behind(&self) -> Result<bool> {
        let Source::Store(store) = &self.source else { return Ok(false) };
        let snapshot = self.snapshot();
        let events = match store.events(snapshot.revision(), 2).await {
            Ok(events) => events,
            // The database answers, with something that this replica cannot follow.
            Err(error) if matches!(error.code, Code::Internal | Code::Conflict) => return Ok(true),
            Err(error) => return Err(error),
        };
        Ok(!snapshot.leads_to(&events) || events.iter().any(|event| event.revision > snapshot.revision()))
    }

    /// The version, if it is ready to score. This takes no lock.
    #[inline]
    pub fn in_memory(&self, reference: Reference) -> Option<Arc<Served>> {
        self.cache.get(self.snapshot.load().get(reference)?)
    }

    #[inline]
    pub fn has(&self, reference: Reference) -> bool {
        self.snapshot.load().get(reference).is_some()
    }

    /// The setting of a model's decision log, if it is on. This takes no lock.
    #[inline]
    pub fn log_setting(&self, model: &str) -> Option<Arc<LogSetting>> {
        self.snapshot.load().logs.get(model).cloned()
    }

    /// The shadow of a version that is live. This takes no lock.
    #[inline]
    pub fn shadow_of(&self, served: &Served) -> Option<Shadow> {
        self.snapshot.load().shadows.get(&served.name).copied().filter(|shadow| shadow.live == served.version)
    }

    /// The version, loaded if need be.
    pub async fn find(&self, reference: Reference<'_>) -> Result<Arc<Served>> {
        if self.snapshot().get(reference).is_none() {
            // Another replica may just have made it.
            unless_slow(self.refresh()).await?;
        }
        let slot = self.snapshot().require(reference)?.clone();
        // Callers who ask at once share one loading.
        let _loading = slot.loading.lock().await;
        match self.cache.get(&slot) {
            Some(served) => Ok(served),
            None => self.load(&slot).await,
        }
    }

    async fn load(&self, slot: &Arc<Slot>) -> Result<Arc<Served>> {
        let served = match self.load_from_copy(slot).await? {
            Some(served) => served,
            None => self.cache.compile(slot, self.document(slot).await?, self.ledger.clone()).await?,
        };
        self.cache.insert(slot, served.clone());
        Ok(served)
    }

    /// `None` if the copy is absent or damaged, since the database's document may still be sound.
    async fn load_from_copy(&self, slot: &Arc<Slot>) -> Result<Option<Arc<Served>>> {
        let Some(copy) = &self.copy else { return Ok(None) };
        if let Some(document) = copy.read_document(slot).await {
            let served = self.cache.compile(slot, document, self.ledger.clone()).await?;
            if served.scorer().is_ok() {
                return Ok(Some(served));
            }
        }
        copy.forget_document(slot);
        Ok(None)
    }

    async fn document(&self, slot: &Slot) -> Result<String> {
        if let Some(file) = &slot.file {
            return Ok(file.document.clone());
        }
        match unless_slow(self.store()?.document(&slot.name, slot.version)).await? {
            Some(document) => Ok(document),
            None => fail!(NotFound, "{}@{} has just been deleted", slot.name, slot.version),
        }
    }

    /// Returns with everything that was committed before the call. Callers that wait together share one query.
    pub async fn refresh(&self) -> Result<()> {
        let asked = Instant::now();
        let mut last = self.last_refresh.lock().await;
        if last.began <= asked {
            let began = Instant::now();
            *last = Refresh { began, outcome: self.catch_up().await };
        }
        last.outcome.clone()
    }

    async fn catch_up(&self) -> Result<()> {
        let began = self.started.elapsed();
        let current = self.snapshot();
        let next = match &self.source {
            Source::Store(store) => read_changes(store, &current).await?,
            Source::Folder(folder) => {
                let folder = folder.clone();
                tokio::task::spawn_blocking(move || folder.read_changes(&current)).await.map_err(Error::internal)?
            }
        };
        if let Some(next) = next {
            if !next.logs.is_empty() {
                // A database that takes no writes must not keep a replica from following it.
                _ = self.store()?.report_journal().await;
            }
            self.cache.follow(&self.snapshot(), &next);
            self.snapshot.store(Arc::new(next));
        }
        self.confirmed_at.store(began.as_millis() as u64, Relaxed);
        if let Some(copy) = &self.copy {
            copy.update(self.store()?, self.snapshot()).await;
        }
        Ok(())
    }
}

/// The snapshot that follows `current`, unless nothing has changed.
async fn read_changes(store: &Store, current: &Snapshot) -> Result<Option<Snapshot>> {
    let mut events = store.events(current.revision(), EVENTS_AT_ONCE).await?;
    let mut next = if !current.leads_to(&events) {
        tracing::warn!("the database's history has been rewritten, as by a restore; loading every model again");
        events = store.events(0, EVENTS_AT_ONCE).await?;
        Snapshot::default()
    } else if events.iter().any(|event| event.revision > current.revision()) {
        current.clone()
    } else {
        return Ok(None);
    };
    loop {
        let is_last_page = events.len() < EVENTS_AT_ONCE;
        next.apply(events);
        if is_last_page {
            return Ok(Some(next));
        }
        events = store.events(next.revision(), EVENTS_AT_ONCE).await?;
    }
}

async fn unless_slow<T>(query: impl Future<Output = Result<T>>) -> Result<T> {
    match tokio::time::timeout(MISS_TIMEOUT, query).await {
        Ok(outcome) => outcome,
        Err(_) => fail!(
            Unavailable,
            "this replica does not have that version, and the database does not answer; try again shortly"
        ),
    }
}
