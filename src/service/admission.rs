//! Admits heavy work. Each piece is a [`Task`], which reserves memory, waits for a place, and stops when its caller leaves.
//!
//! Places and memory are shared out twice: between kinds of work, so that none starves another, and between keys, so
//! that none has more than half.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Caller, Limits, Role};
use crate::base::pipeline::guarded;
use crate::base::threads::{Priority, blocking_threads};
use crate::base::{Budget, Code, Control, Error, Quota, QuotaKind, Result};
use crate::table::Allowance;

/// A kind of heavy work. Each has its own places, and half of the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Scoring a large JSON body.
    Batch,
    /// Work on a model's document or a fit's options: loading, importing, exporting, and reports.
    Document,
    Upload,
    FileScoring,
    Evaluation,
}

impl Lane {
    const ALL: [Self; 5] = [Self::Batch, Self::Document, Self::Upload, Self::FileScoring, Self::Evaluation];

    /// How many tasks run at once.
    fn places(self) -> usize {
        match self {
            // A batch uses one core, and one key's half of the places should still fill the machine.
            Self::Batch => 2 * std::thread::available_parallelism().map_or(1, usize::from),
            // A file uses every core, so more places would only share them.
            Self::Document | Self::Upload | Self::FileScoring | Self::Evaluation => 4,
        }
    }

    fn priority(self) -> Priority {
        match self {
            Self::Batch | Self::Document => Priority::Batch,
            Self::Upload | Self::FileScoring | Self::Evaluation => Priority::Background,
        }
    }
}

pub struct Admission {
    memory: Budget,
    /// By [`Lane`].
    lanes: Vec<LaneState>,
    /// The bodies of requests that are held in memory.
    buffered: Arc<Quota>,
    max_buffered_bytes: u64,
    max_upload_bytes: u64,
    /// Short steps between a file's receiver and its disk. They need no place.
    disk_threads: Runtime,
    /// One file at a time is read while it arrives, so that slow callers cannot hold every place.
    pub early_reading: Semaphore,
}

struct LaneState {
    places: Semaphore,
    memory: Arc<Quota>,
    threads: Runtime,
}

/// One key's half of each shared limit.
pub(super) struct Share {
    /// By [`Lane`].
    places: Vec<Semaphore>,
    memory: Arc<Quota>,
    buffered: Arc<Quota>,
}

/// One request's heavy work. Dropping it, as happens when the caller hangs up, cancels whatever it is running.
pub struct Task {
    admission: &'static Admission,
    lane: Lane,
    /// `None` on a server without keys, where there is no other caller to leave room for.
    share: Option<&'static Share>,
    pub memory: Budget,
    pub control: Arc<Control>,
}

/// The right to run now. It is given up when dropped.
pub struct Place {
    _of_key: Option<SemaphorePermit<'static>>,
    _of_lane: SemaphorePermit<'static>,
}

impl Admission {
    pub fn new(memory: Budget, limits: &Limits) -> Result<Self> {
        let mut lanes = Vec::new();
        for lane in Lane::ALL {
            lanes.push(LaneState {
                places: Semaphore::new(lane.places()),
                memory: Quota::new(memory.total_limit() / 2, QuotaKind::UnlessAlone),
                threads: blocking_threads(&format!("{lane:?}").to_lowercase(), lane.places(), lane.priority())?,
            });
        }
        Ok(Self {
            memory,
            lanes,
            buffered: Quota::new(limits.max_buffered_bytes(), QuotaKind::Strict),
            max_buffered_bytes: limits.max_buffered_bytes(),
            max_upload_bytes: limits.max_upload_bytes,
            disk_threads: blocking_threads("disk", 8, Priority::Batch)?,
            early_reading: Semaphore::new(1),
        })
    }

    /// All of `--memory-limit`.
    pub fn memory(&self) -> &Budget {
        &self.memory
    }

    /// A task holds nothing until it reserves memory or runs.
    pub fn task(&'static self, caller: &'static Caller, lane: Lane) -> Task {
        let mut quotas = vec![self.lanes[lane as usize].memory.clone()];
        let mut share = None;
        if caller.label.is_some() {
            let own = caller.share.get_or_init(|| self.new_share(caller.role));
            quotas.push(own.memory.clone());
            share = Some(own);
        }
        Task { admission: self, lane, share, memory: self.memory.for_task(quotas), control: Arc::default() }
    }

    fn new_share(&self, role: Role) -> Share {
        // A modeller's one large upload may need all of the memory, as a fit may.
        let kind = if role >= Role::Fit { QuotaKind::UnlessAlone } else { QuotaKind::Strict };
        Share {
            places: Lane::ALL.iter().map(|lane| Semaphore::new(lane.places() / 2)).collect(),
            memory: Quota::new(self.memory.total_limit() / 2, kind),
            buffered: Quota::new(self.max_buffered_bytes / 2, QuotaKind::Strict),
        }
    }

    /// Starts a short step that waits for the disk. It goes on if the future is dropped.
    pub fn on_disk_thread<T, Step>(&self, step: Step) -> impl Future<Output = Result<T>> + use<T, Step>
    where
        T: Send + 'static,
        Step: FnOnce() -> Result<T> + Send + 'static,
    {
        let running = self.disk_threads.spawn_blocking(|| guarded(step));
        async { running.await.map_err(Error::internal)? }
    }
}

impl Task {
    /// The budget for the request's body, which also counts against `--max-buffered-bytes`.
    pub fn body_memory(&self) -> Budget {
        let mut quotas = vec![self.admission.buffered.clone()];
        if let Some(share) = self.share {
            quotas.push(share.buffered.clone());
        }
        self.memory.within(&quotas)
    }

    /// What a file that this task reads may cost.
    pub fn allowance(&self) -> Allowance {
        Allowance { bytes: self.admission.max_upload_bytes, memory: self.memory.clone(), control: self.control.clone() }
    }

    /// Waits for a place, and runs `work` in it.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let place = self.wait_for_place().await?;
        self.run_in(place, work).await
    }

    /// For work that must first fetch something large, which it should not hold while it queues.
    pub async fn wait_for_place(&self) -> Result<Place> {
        // A key queues for its own places first, so its backlog never stands ahead of another key.
        let of_key = match self.share {
            Some(share) => Some(share.places[self.lane as usize].acquire().await.map_err(Error::internal)?),
            None => None,
        };
        let of_lane = self.admission.lanes[self.lane as usize].places.acquire().await.map_err(Error::internal)?;
        Ok(Place { _of_key: of_key, _of_lane: of_lane })
    }

    /// Runs `work` on one of the lane's threads. The place is held until the work returns, so long work must check
    /// the task's control.
    pub async fn run_in<T: Send + 'static>(
        &self,
        place: Place,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let control = self.control.clone();
        let running = self.admission.lanes[self.lane as usize].threads.spawn_blocking(move || {
            let _place = place;
            control.check()?;
            guarded(work)
        });
        running.await.map_err(Error::internal)?
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.control.cancel();
    }
}

/// Paces the tries of a task that finds the memory taken, and would sooner wait a little than be sent again.
pub struct BusyRetry {
    deadline: Instant,
}

impl BusyRetry {
    pub fn start() -> Self {
        Self { deadline: Instant::now() + Duration::from_secs(10) }
    }

    /// Returns after a pause if it is worth trying again, and otherwise gives the error back.
    pub async fn pause(&self, error: Error) -> Result<()> {
        if error.code != Code::Busy || Instant::now() > self.deadline {
            return Err(error);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use clap::Parser;
    use futures_util::FutureExt;

    use super::*;

    fn admission() -> &'static Admission {
        #[derive(Parser)]
        struct Flags {
            #[command(flatten)]
            limits: Limits,
        }
        let limits = Flags::parse_from(["logitd"]).limits;
        Box::leak(Box::new(Admission::new(Budget::new(1000), &limits).unwrap()))
    }

    fn key(role: Role) -> &'static Caller {
        Caller::new(role, Some("label".into()), Default::default())
    }

    #[tokio::test]
    async fn a_key_with_a_backlog_leaves_places_free_and_loses_its_own_when_it_leaves() {
        let admission = admission();
        let greedy = key(Role::Score);
        let (started, starts) = mpsc::channel();
        let tasks: Vec<_> = (0..10).map(|_| admission.task(greedy, Lane::FileScoring)).collect();
        let mut runs = Vec::new();
        for task in &tasks {
            let control = task.control.clone();
            let started = started.clone();
            let mut run = Box::pin(task.run(move || {
                started.send(()).unwrap();
                while control.check().is_ok() {
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
                Ok(())
            }));
            assert!((&mut run).now_or_never().is_none());
            runs.push(run);
        }
        starts.recv().unwrap();
        starts.recv().unwrap();
        assert_eq!(admission.task(key(Role::Score), Lane::FileScoring).run(|| Ok(1)).await, Ok(1));
        assert_eq!(admission.task(greedy, Lane::Upload).run(|| Ok(2)).await, Ok(2));

        drop(runs);
        drop(tasks);
        assert_eq!(admission.task(greedy, Lane::FileScoring).run(|| Ok(3)).await, Ok(3));
        assert!(starts.try_recv().is_err(), "more than half of the places were taken");
    }

    #[test]
    fn a_key_and_a_lane_each_have_half_of_the_memory() {
        let admission = admission();
        let reserve = |caller, lane, bytes| admission.task(caller, lane).memory.reserve(bytes);
        let scorer = key(Role::Score);
        let admin = key(Role::Admin);
        assert_eq!(reserve(scorer, Lane::FileScoring, 501).unwrap_err().code, Code::TooLarge);
        assert!(reserve(admin, Lane::Upload, 1000).is_ok());
        let _held = reserve(scorer, Lane::FileScoring, 500).unwrap();
        assert_eq!(reserve(scorer, Lane::Batch, 1).unwrap_err().code, Code::Busy);
        assert_eq!(reserve(admin, Lane::FileScoring, 1).unwrap_err().code, Code::Busy);
        assert!(reserve(admin, Lane::Upload, 500).is_ok());
    }
}
