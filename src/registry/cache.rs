//! The versions that are in memory. Each loads when it is first asked for.
//!
//! A version without an alias leaves when anything else needs the room. One with an alias stays, unless such versions
//! come to over half of the memory; then the one that was used longest ago leaves.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::ThreadPool;

use super::traffic::Ledger;
use super::{Reference, Served, Slot, Snapshot};
use crate::base::threads::{Priority, on_pool};
use crate::base::{Budget, Error, Evict, Reservation, Result, lock, parsed_size};

pub struct Cache {
    memory: Budget,
    loaded: Mutex<Vec<Arc<Slot>>>,
    /// Ticks at each loading, which is often enough to tell which version to evict.
    clock: AtomicU64,
    /// What the loaded versions with an alias hold.
    pinned_bytes: AtomicU64,
    compiler: ThreadPool,
}

impl Cache {
    pub fn new(memory: &Budget) -> Result<Arc<Self>> {
        let cache = Arc::new(Self {
            memory: memory.clone(),
            loaded: Mutex::default(),
            clock: AtomicU64::new(0),
            pinned_bytes: AtomicU64::new(0),
            compiler: Priority::Batch.builder("load").num_threads(4).build().map_err(Error::internal)?,
        });
        memory.set_cache(Arc::<Self>::downgrade(&cache));
        Ok(cache)
    }

    #[inline]
    pub fn get(&self, slot: &Slot) -> Option<Arc<Served>> {
        let now = self.clock.load(Relaxed);
        // Writing every time would make the cores fight over the cache line.
        if slot.last_used.load(Relaxed) != now {
            slot.last_used.store(now, Relaxed);
        }
        slot.served.load_full()
    }

    pub fn loaded(&self) -> Vec<Arc<Served>> {
        lock(&self.loaded).iter().filter_map(|slot| slot.served.load_full()).collect()
    }

    /// Fails only for want of memory. A damaged document gives a version whose scorer is an error.
    pub async fn compile(
        self: &Arc<Self>,
        slot: &Arc<Slot>,
        document: String,
        ledger: Arc<Ledger>,
    ) -> Result<Arc<Served>> {
        let cache = self.clone();
        let slot = slot.clone();
        let compile = move || {
            let memory = cache.reserve(&slot, parsed_size(document.as_bytes()))?;
            Ok(Arc::new(Served::compile(&slot, document, memory, ledger)))
        };
        on_pool(&self.compiler, compile).await
    }

    fn reserve(&self, slot: &Slot, bytes: u64) -> Result<Reservation> {
        if !slot.has_alias.load(Relaxed) {
            return self.memory.reserve(bytes);
        }
        while self.pinned_bytes() + bytes > self.memory.total_limit() / 2 && self.evict_least_used(true) {}
        // Live traffic cannot wait for a fit to end.
        let mut reservation = self.memory.empty_reservation();
        reservation.force_to(bytes);
        Ok(reservation)
    }

    pub fn insert(&self, slot: &Arc<Slot>, served: Arc<Served>) {
        let mut loaded = lock(&self.loaded);
        slot.served.store(Some(served));
        slot.last_used.store(self.clock.fetch_add(1, Relaxed), Relaxed);
        loaded.push(slot.clone());
        self.pinned_bytes.fetch_add(pinned_size(slot), Relaxed);
    }

    /// Notes which versions have an alias in `snapshot`, and drops those that it no longer has.
    pub fn follow(&self, earlier: &Snapshot, snapshot: &Snapshot) {
        let mut loaded = lock(&self.loaded);
        for slot in snapshot.slots_touched_since(earlier) {
            let before = pinned_size(slot);
            slot.has_alias.store(snapshot.is_in_use(slot), Relaxed);
            self.pinned_bytes.fetch_add(pinned_size(slot), Relaxed);
            self.pinned_bytes.fetch_sub(before, Relaxed);
        }
        if snapshot.small_step_from(earlier).is_some() {
            return;
        }
        let is_deleted = |slot: &mut Arc<Slot>| {
            let current = snapshot.get(Reference::version(&slot.name, slot.version));
            current.is_none_or(|current| !Arc::ptr_eq(current, slot))
        };
        for slot in loaded.extract_if(.., is_deleted) {
            self.unload(&slot);
        }
    }

    /// Among the versions with an alias, or among those without. Returns false if there is none.
    fn evict_least_used(&self, has_alias: bool) -> bool {
        let mut loaded = lock(&self.loaded);
        let candidates = (0..loaded.len()).filter(|at| loaded[*at].has_alias.load(Relaxed) == has_alias);
        let Some(at) = candidates.min_by_key(|at| loaded[*at].last_used.load(Relaxed)) else { return false };
        self.unload(&loaded.swap_remove(at));
        true
    }

    fn unload(&self, slot: &Slot) {
        self.pinned_bytes.fetch_sub(pinned_size(slot), Relaxed);
        slot.served.store(None);
    }
}

/// It changes only under the lock of the loaded versions.
fn pinned_size(slot: &Slot) -> u64 {
    let served = slot.served.load_full().filter(|_| slot.has_alias.load(Relaxed));
    served.map_or(0, |served| served.resident_size())
}

impl Evict for Cache {
    fn evict_one(&self) -> bool {
        self.evict_least_used(false)
    }

    fn pinned_bytes(&self) -> u64 {
        self.pinned_bytes.load(Relaxed)
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Cache").finish_non_exhaustive()
    }
}
