//! The one clock of a deployment, which is its database's. Times are microseconds since 1970.
//!
//! Between readings, and through an outage, a replica counts on from the last one with its monotonic clock. So setting
//! the time of a replica's machine changes nothing.

use std::sync::Mutex;
use std::sync::atomic::{
    AtomicBool, AtomicI64,
    Ordering::{Relaxed, SeqCst},
};
use std::time::{Duration, Instant};

use super::database::{Database, args};
use crate::base::{Error, Result, lock};

pub const MICROSECONDS_A_DAY: i64 = 86_400 * 1_000_000;
/// The database gives whole milliseconds.
const RESOLUTION: i64 = 1000;
/// The database's own clock can be wrong for a moment, so a deletion needs two readings at least this far apart.
const SETTLING: Duration = Duration::from_secs(300);

pub struct Clock {
    started: Instant,
    /// What the database's clock showed at `started`.
    epoch: AtomicI64,
    /// What stands for that until the first reading. It is wrong if the machine's clock was set since the last run.
    guess: i64,
    has_been_read: AtomicBool,
    past: Mutex<PastEpochs>,
}

#[derive(Default)]
struct PastEpochs {
    /// From at least [`SETTLING`] ago.
    settled: Option<i64>,
    /// It takes that place when it is old enough.
    next: Option<(Instant, i64)>,
}

fn machine_time() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

impl Clock {
    /// `offset` is what [`Self::offset`] last was.
    pub fn new(offset: i64) -> Self {
        let guess = machine_time() + offset;
        Self {
            started: Instant::now(),
            epoch: AtomicI64::new(guess),
            guess,
            has_been_read: false.into(),
            past: Mutex::default(),
        }
    }

    fn elapsed(&self) -> i64 {
        self.started.elapsed().as_micros() as i64
    }

    #[inline]
    pub fn now(&self) -> i64 {
        self.epoch.load(Relaxed) + self.elapsed()
    }

    /// As [`Self::now`], with the guess that it rests on if the database has not yet been read.
    #[inline]
    pub fn now_and_guess(&self) -> (i64, Option<i64>) {
        if self.has_been_read.load(SeqCst) {
            (self.now(), None)
        } else {
            (self.guess + self.elapsed(), Some(self.guess))
        }
    }

    /// What to add to a time that rested on `guess`, once the database has been read. `None` for an earlier run's guess.
    pub fn correction(&self, guess: i64) -> Option<i64> {
        (guess == self.guess).then(|| self.epoch.load(Relaxed) - guess)
    }

    /// How far the database's clock is ahead of this machine's.
    pub fn offset(&self) -> i64 {
        self.now() - machine_time()
    }

    /// Asks the database, and returns a time that is later than all that happened before the call.
    pub async fn read(&self, db: &Database) -> Result<i64> {
        let asked = self.elapsed();
        let reading = 1000 * db.first::<i64>("SELECT {now}", args![]).await?.ok_or_else(Error::bug)?;
        let earliest = reading - RESOLUTION - self.elapsed();
        let latest = reading + RESOLUTION - asked;
        // A slow answer allows a wide range, and must not spoil what a quick one has shown.
        if !(earliest..=latest).contains(&self.epoch.load(Relaxed)) {
            self.epoch.store(earliest, Relaxed);
        }
        self.has_been_read.store(true, SeqCst);

        let mut past = lock(&self.past);
        if past.next.is_none_or(|(since, _)| since.elapsed() >= SETTLING) {
            past.settled = past.next.replace((Instant::now(), earliest)).map(|(_, epoch)| epoch);
        }
        Ok(reading + RESOLUTION)
    }

    /// Asks the database, and returns a time that has surely passed. Only what expired before it may be deleted.
    pub async fn surely_past(&self, db: &Database) -> Result<i64> {
        self.read(db).await?;
        let Some(settled) = lock(&self.past).settled else { return Ok(0) };
        Ok(self.now().min(settled + self.elapsed()))
    }

    /// As if an old reading had been so much earlier than today's clock.
    #[cfg(test)]
    pub fn settle(&self, earlier_by: i64) {
        lock(&self.past).settled = Some(self.epoch.load(Relaxed) - earlier_by);
    }
}
