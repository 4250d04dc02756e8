//! A shared allowance of memory, so that too much work is refused instead of being killed by the kernel.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use super::allocator::{keep_freed_memory, return_freed_memory};
use super::{Code, Control, Result, fail};

/// Bytes that concurrent uploads, fits and other work may hold between them. Clones share them.
#[derive(Clone, Debug)]
pub struct Budget {
    total: Arc<Quota>,
    /// Narrower limits that also apply, such as one key's.
    shares: Vec<Arc<Quota>>,
    /// What the task that has this budget holds, over all of its reservations.
    held_by_task: Arc<AtomicU64>,
    /// The most that the task's own shares let it hold. `None` for the whole budget, which no one task has.
    task_limit: Option<u64>,
    cache: Arc<OnceLock<Weak<dyn Evict>>>,
}

/// Part of a [`Budget`], returned when dropped.
#[derive(Debug)]
pub struct Reservation {
    budget: Budget,
    bytes: u64,
}

/// A limit on the bytes that a group of tasks holds.
#[derive(Debug)]
pub struct Quota {
    limit: u64,
    kind: QuotaKind,
    held: AtomicU64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuotaKind {
    Strict,
    /// A task may pass the limit while no other task of the group holds anything.
    UnlessAlone,
}

/// A cache whose memory is part of a budget, and which gives it back when other work needs it.
pub trait Evict: Debug + Send + Sync {
    /// Drops one item. Returns false if it has none that it can drop.
    fn evict_one(&self) -> bool;

    /// The bytes that it will not give back.
    fn pinned_bytes(&self) -> u64;
}

impl Quota {
    pub fn new(limit: u64, kind: QuotaKind) -> Arc<Self> {
        Arc::new(Self { limit, kind, held: AtomicU64::new(0) })
    }

    fn try_take(&self, bytes: u64, held_by_task: u64) -> bool {
        let take = |held: u64| {
            let is_exempt = self.kind == QuotaKind::UnlessAlone && held <= held_by_task;
            (held + bytes <= self.limit || is_exempt).then_some(held + bytes)
        };
        self.held.fetch_update(Relaxed, Relaxed, take).is_ok()
    }

    fn give_back(&self, bytes: u64) {
        self.held.fetch_sub(bytes, Relaxed);
    }
}

impl Budget {
    /// A budget of `limit` bytes.
    pub fn new(limit: u64) -> Self {
        Self {
            total: Quota::new(limit, QuotaKind::Strict),
            shares: Vec::new(),
            held_by_task: Arc::default(),
            task_limit: None,
            cache: Arc::default(),
        }
    }

    /// The same memory for a new task, which must also keep within `shares`.
    pub(crate) fn for_task(&self, shares: Vec<Arc<Quota>>) -> Self {
        let task_limit = Some(least_strict_limit(&shares));
        Self { shares, held_by_task: Arc::default(), task_limit, ..self.clone() }
    }

    /// The same task's budget, for memory that also counts against `shares`.
    pub(crate) fn within(&self, shares: &[Arc<Quota>]) -> Self {
        let mut narrower = self.clone();
        narrower.shares.extend_from_slice(shares);
        narrower
    }

    /// Names the cache to evict from when memory runs short. Only the first call counts.
    pub(crate) fn set_cache(&self, cache: Weak<dyn Evict>) {
        _ = self.cache.set(cache);
    }

    fn cache(&self) -> Option<Arc<dyn Evict>> {
        self.cache.get()?.upgrade()
    }

    /// The limit that all tasks share.
    pub(crate) fn total_limit(&self) -> u64 {
        self.total.limit
    }

    /// What all tasks hold now.
    pub(crate) fn total_held(&self) -> u64 {
        self.total.held.load(Relaxed)
    }

    /// The most that this task could hold if it were alone.
    pub(crate) fn limit(&self) -> u64 {
        self.unpinned().min(least_strict_limit(&self.shares))
    }

    fn unpinned(&self) -> u64 {
        let pinned = self.cache().map_or(0, |cache| cache.pinned_bytes());
        self.total.limit.saturating_sub(pinned)
    }

    /// Fails with `too_large` if the amount can never be had.
    pub(crate) fn check(&self, bytes: u64) -> Result<()> {
        check_within(bytes, self.limit())
    }

    /// Fails with `too_large` if the task's own memory leaves no room for `more`, so that trying again cannot help.
    fn check_beside_own(&self, more: u64) -> Result<()> {
        let Some(task_limit) = self.task_limit else { return Ok(()) };
        check_within(self.held_by_task.load(Relaxed) + more, self.unpinned().min(task_limit))
    }

    /// A reservation of nothing, to be grown.
    pub(crate) fn empty_reservation(&self) -> Reservation {
        Reservation { budget: self.clone(), bytes: 0 }
    }

    /// Fails as [`Reservation::grow_to`] does.
    pub(crate) fn reserve(&self, bytes: u64) -> Result<Reservation> {
        let mut reservation = self.empty_reservation();
        reservation.grow_to(bytes)?;
        Ok(reservation)
    }

    /// As [`Self::reserve`], for work that would sooner wait than fail.
    pub(crate) fn wait_for(&self, bytes: u64, control: &Control) -> Result<Reservation> {
        loop {
            match self.reserve(bytes) {
                Err(error) if error.code == Code::Busy => std::thread::sleep(Duration::from_millis(50)),
                outcome => return outcome,
            }
            control.check()?;
        }
    }

    /// Takes the bytes from every quota, or from none.
    fn try_take(&self, bytes: u64) -> bool {
        let held_by_task = self.held_by_task.load(Relaxed);
        let taken = self.shares.iter().take_while(|share| share.try_take(bytes, held_by_task)).count();
        if taken == self.shares.len() && self.take_from_total(bytes) {
            self.held_by_task.fetch_add(bytes, Relaxed);
            return true;
        }
        for share in &self.shares[..taken] {
            share.give_back(bytes);
        }
        false
    }

    fn take_from_total(&self, bytes: u64) -> bool {
        while !self.total.try_take(bytes, 0) {
            if !self.cache().is_some_and(|cache| cache.evict_one()) {
                return false;
            }
        }
        self.tune_allocator();
        true
    }

    /// The allocator can keep as much freed memory as is in use, so it may keep none when the limit is near.
    fn tune_allocator(&self) {
        let held = self.total_held();
        if held > self.total.limit / 3 {
            return_freed_memory();
        } else if held < self.total.limit / 6 {
            keep_freed_memory();
        }
    }

    fn quotas(&self) -> impl Iterator<Item = &Arc<Quota>> {
        self.shares.iter().chain([&self.total])
    }
}

fn least_strict_limit(shares: &[Arc<Quota>]) -> u64 {
    let strict = shares.iter().filter(|share| share.kind == QuotaKind::Strict);
    strict.map(|share| share.limit).min().unwrap_or(u64::MAX)
}

fn check_within(bytes: u64, limit: u64) -> Result<()> {
    if bytes > limit {
        fail!(
            TooLarge,
            "this needs about {} MiB of memory and --memory-limit leaves it {} MiB; raise that, or use fewer columns, levels or rows",
            bytes.div_ceil(1 << 20),
            limit >> 20
        );
    }
    Ok(())
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(u64::MAX / 2)
    }
}

impl Reservation {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Fails with `too_large` if the amount can never be had, and with `busy` if others hold it for now.
    pub fn grow_to(&mut self, bytes: u64) -> Result<()> {
        if bytes <= self.bytes {
            return Ok(());
        }
        self.budget.check(bytes)?;
        let more = bytes - self.bytes;
        if !self.budget.try_take(more) {
            self.budget.check_beside_own(more)?;
            fail!(Busy, "other requests hold the server's memory for now; try again shortly");
        }
        self.bytes = bytes;
        Ok(())
    }

    /// Grows past the limit if need be, for memory that cannot be refused. Others then wait for it.
    pub fn force_to(&mut self, bytes: u64) {
        if self.grow_to(bytes).is_ok() {
            return;
        }
        let more = bytes - self.bytes;
        for quota in self.budget.quotas() {
            quota.held.fetch_add(more, Relaxed);
        }
        self.budget.held_by_task.fetch_add(more, Relaxed);
        self.bytes = bytes;
    }

    /// Gives back all but `bytes`.
    pub fn shrink_to(&mut self, bytes: u64) {
        let freed = self.bytes.saturating_sub(bytes);
        for quota in self.budget.quotas() {
            quota.give_back(freed);
        }
        self.budget.held_by_task.fetch_sub(freed, Relaxed);
        self.bytes -= freed;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    fn refusal(budget: &Budget, bytes: u64) -> Code {
        budget.reserve(bytes).unwrap_err().code
    }

    #[test]
    fn tells_never_from_not_now() {
        let budget = Budget::new(100);
        assert_eq!(refusal(&budget, 101), Code::TooLarge);
        let first = budget.reserve(60).unwrap();
        assert_eq!(refusal(&budget, 60), Code::Busy);
        drop(first);
        assert!(budget.reserve(100).is_ok());
    }

    #[test]
    fn a_strict_share_leaves_the_rest_to_others() {
        let budget = Budget::new(100);
        let share = Quota::new(50, QuotaKind::Strict);
        let task = || budget.for_task(vec![share.clone()]);
        assert_eq!(refusal(&task(), 51), Code::TooLarge);
        let _first = task().reserve(30).unwrap();
        assert_eq!(refusal(&task(), 30), Code::Busy);
        let others = budget.reserve(70).unwrap();
        // This passes the share and fails on the total, which must leave the share as it was.
        assert_eq!(refusal(&task(), 20), Code::Busy);
        drop(others);
        assert!(task().reserve(20).is_ok());
    }

    #[test]
    fn a_task_that_is_in_its_own_way_is_too_large() {
        let task = Budget::new(100).for_task(Vec::new());
        let _body = task.reserve(60).unwrap();
        assert_eq!(refusal(&task, 60), Code::TooLarge);
    }

    #[test]
    fn only_a_lone_task_passes_a_lenient_share() {
        let budget = Budget::new(100);
        let share = Quota::new(50, QuotaKind::UnlessAlone);
        let first = budget.for_task(vec![share.clone()]);
        let second = budget.for_task(vec![share]);
        let held = [first.reserve(40).unwrap(), first.reserve(40).unwrap()];
        assert_eq!(refusal(&second, 1), Code::Busy);
        drop(held);
        let _small = second.reserve(1).unwrap();
        assert_eq!(refusal(&first, 50), Code::Busy);
    }

    #[derive(Debug)]
    struct Cache(Mutex<Vec<Reservation>>);

    impl Evict for Cache {
        fn evict_one(&self) -> bool {
            let mut items = self.0.lock().unwrap();
            items.len() > 1 && items.pop().is_some()
        }

        fn pinned_bytes(&self) -> u64 {
            25
        }
    }

    #[test]
    fn a_cache_gives_up_only_what_is_needed_and_never_what_is_pinned() {
        let budget = Budget::new(100);
        let cache = Arc::new(Cache(Mutex::new((0..4).map(|_| budget.reserve(25).unwrap()).collect())));
        budget.set_cache(Arc::<Cache>::downgrade(&cache));
        drop(budget.reserve(30).unwrap());
        assert_eq!(budget.total_held(), 50);
        assert_eq!(refusal(&budget, 76), Code::TooLarge);
        assert!(budget.reserve(75).is_ok());
    }
}
