//! Threads for heavy work, which yield the processor to those that answer requests.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use super::pipeline::guarded;
use super::{Error, Result};

/// How long a thread keeps a core that another is waiting for.
const TURN: Duration = Duration::from_micros(300);

/// How readily a thread gives way. The number is added to its nice value.
#[derive(Clone, Copy)]
pub enum Priority {
    /// Large batches, whose callers are waiting.
    Batch = 5,
    /// Fits and whole files.
    Background = 15,
}

impl Priority {
    /// Threads that this one starts inherit it. Only Linux has a priority for each thread.
    pub fn apply(self) {
        #[cfg(target_os = "linux")]
        {
            _ = rustix::process::nice(self as i32);
        }
    }

    pub fn builder(self, name: &'static str) -> ThreadPoolBuilder {
        ThreadPoolBuilder::new().thread_name(move |_| name.into()).start_handler(move |_| self.apply())
    }
}

/// Asks for short turns on a core, for this thread and those that it starts. Whatever its priority, a busy thread keeps
/// its core for a whole turn, which by default can hold a score up for milliseconds. Linux before 6.12 ignores this.
pub fn take_short_turns() {
    #[cfg(target_os = "linux")]
    if let Ok(nice) = rustix::process::getpriority_process(None) {
        let wanted = libc::sched_attr {
            size: size_of::<libc::sched_attr>() as u32,
            sched_policy: 0,
            sched_flags: libc::SCHED_FLAG_KEEP_POLICY as u64,
            sched_nice: nice,
            sched_priority: 0,
            sched_runtime: TURN.as_nanos() as u64,
            sched_deadline: 0,
            sched_period: 0,
        };
        // SAFETY: the kernel only reads `wanted`, for as many bytes as its own first field gives.
        #[allow(unsafe_code)]
        unsafe {
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const wanted, 0)
        };
    }
}

/// Lets a waiting thread have the core, if this one has had its turn. Call it between small pieces of long work: the
/// kernel itself would end the turn only at its next clock tick, up to 10 ms away.
pub fn give_way() {
    thread_local!(static TURN_BEGAN: Cell<Instant> = Cell::new(Instant::now()));
    if TURN_BEGAN.get().elapsed() >= TURN {
        std::thread::yield_now();
        TURN_BEGAN.set(Instant::now());
    }
}

/// Runs `work` on one of the pool's threads. It goes on if the future is dropped.
pub fn on_pool<T: Send + 'static, W: FnOnce() -> Result<T> + Send + 'static>(
    pool: &ThreadPool,
    work: W,
) -> impl Future<Output = Result<T>> + use<T, W> {
    let (sender, receiver) = oneshot::channel();
    pool.spawn(move || _ = sender.send(guarded(work)));
    async { receiver.await.map_err(Error::internal)? }
}

/// Up to `count` threads that start when needed, each of which takes one piece of blocking work at a time.
pub fn blocking_threads(name: &str, count: usize, priority: Priority) -> Result<Runtime> {
    let mut threads = tokio::runtime::Builder::new_current_thread();
    threads.max_blocking_threads(count).thread_name(name).on_thread_start(move || priority.apply());
    threads.build().map_err(Error::internal)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn short_turns_keep_the_priority() {
        let nice = || rustix::process::getpriority_process(None).unwrap();
        let check = move || {
            Priority::Batch.apply();
            let before = nice();
            take_short_turns();
            assert_eq!(nice(), before);
        };
        std::thread::spawn(check).join().unwrap();
    }
}
