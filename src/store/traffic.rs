//! Counts of live traffic by version and day, summed over replicas. They hold no record.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::clock::MICROSECONDS_A_DAY;
use super::database::{FromRow, Row, Transaction, args};
use super::{ShadowCounts, Store, to_json};
use crate::base::{Result, fail, lock};
use crate::scoring::Tally;

pub const KEPT_DAYS: i64 = 400;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Traffic {
    /// Records scored.
    pub rows: u64,
    /// In each band, as the scorer lays its slots out.
    pub counts: Vec<u64>,
}

impl Traffic {
    pub fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.counts.resize(self.counts.len().max(other.counts.len()), 0);
        for (sum, count) in self.counts.iter_mut().zip(&other.counts) {
            *sum += count;
        }
    }

    #[inline]
    pub fn add_tally(&mut self, tally: &Tally) {
        self.rows += tally.rows;
        for each in &tally.counts {
            if each.slot >= self.counts.len() {
                self.counts.resize(each.slot + 1, 0);
            }
            self.counts[each.slot] += each.count;
        }
    }

    /// The database holds one list, with the rows first.
    fn stored(&self) -> Result<String> {
        to_json(&[&[self.rows], self.counts.as_slice()].concat())
    }
}

impl FromRow for Traffic {
    fn from_row(row: &Row) -> Result<Self> {
        let mut stored = row.json::<Vec<u64>>("counts")?.into_iter();
        Ok(Self { rows: stored.next().unwrap_or(0), counts: stored.collect() })
    }
}

/// Days in UTC, counted from 1970. Both ends are included.
#[derive(Clone, Copy, Debug)]
pub struct Days {
    pub first: i64,
    pub last: i64,
}

impl Days {
    /// The day that a date such as `2024-03-31` names.
    pub fn number(date: &str) -> Option<i64> {
        let date: jiff::civil::Date = date.parse().ok()?;
        Some(date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs() / 86_400)
    }
}

/// Once sent, a batch never changes until the database is known to have it. Its number makes a repeat harmless.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Batch {
    number: i64,
    /// By model, version and day.
    traffic: BTreeMap<String, BTreeMap<i64, BTreeMap<i64, Traffic>>>,
    /// By the revision that began the shadow.
    shadows: BTreeMap<i64, ShadowCounts>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.traffic.is_empty() && self.shadows.is_empty()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Batches {
    pub sending: Batch,
    pub gathering: Batch,
}

#[derive(Default)]
pub(super) struct Unsaved {
    pub batches: Mutex<Batches>,
    turn_to_send: tokio::sync::Mutex<()>,
}

impl Transaction<'_> {
    /// A version that has been deleted takes nothing.
    async fn add_traffic(&mut self, name: &str, version: i64, day: i64, traffic: &Traffic) -> Result<()> {
        let read = "SELECT counts FROM logitd_traffic WHERE name = $1 AND version = $2 AND day = $3";
        let mut sum: Traffic = self.first(read, args![name, version, day]).await?.unwrap_or_default();
        sum.add(traffic);
        let write = "INSERT INTO logitd_traffic \
            SELECT name, version, $3, $4 FROM logitd_versions WHERE name = $1 AND version = $2 \
            ON CONFLICT (name, version, day) DO UPDATE SET counts = $4";
        self.execute(write, args![name, version, day, &sum.stored()?]).await
    }
}

impl Store {
    fn today(&self) -> i64 {
        self.clock.now() / MICROSECONDS_A_DAY
    }

    /// That many days, of which today is the last. Fails for more days than are kept.
    pub fn latest_days(&self, count: i64) -> Result<Days> {
        if !(1..=KEPT_DAYS).contains(&count) {
            fail!(MalformedRequest, "days must be from 1 to {KEPT_DAYS}");
        }
        let last = self.today();
        Ok(Days { first: last - count + 1, last })
    }

    /// Adds to today's counts in memory, for [`Self::save_traffic`].
    pub fn count_traffic(&self, name: &str, version: i64, traffic: &Traffic) {
        let mut batches = lock(&self.unsaved_traffic.batches);
        let by_version = batches.gathering.traffic.entry(name.to_owned()).or_default();
        by_version.entry(version).or_default().entry(self.today()).or_default().add(traffic);
    }

    /// As [`Self::count_traffic`], for the shadow that began at that revision.
    pub fn count_shadow(&self, revision: i64, counts: &ShadowCounts) {
        lock(&self.unsaved_traffic.batches).gathering.shadows.entry(revision).or_default().add(counts);
    }

    /// Saves each count exactly once, however often this fails or is dropped midway.
    pub(super) async fn save_traffic(&self) -> Result<()> {
        let _turn = self.unsaved_traffic.turn_to_send.lock().await;
        self.finish_sending().await?;
        {
            let mut batches = lock(&self.unsaved_traffic.batches);
            let next = Batch { number: batches.gathering.number + 1, ..Batch::default() };
            batches.sending = std::mem::replace(&mut batches.gathering, next);
        }
        self.finish_sending().await
    }

    async fn finish_sending(&self) -> Result<()> {
        let batch = lock(&self.unsaved_traffic.batches).sending.clone();
        self.send_traffic(&self.process_id, &batch).await?;
        lock(&self.unsaved_traffic.batches).sending = Batch::default();
        Ok(())
    }

    /// Does nothing if the database has this batch of the process, or a later one.
    pub(super) async fn send_traffic(&self, process: &str, batch: &Batch) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let mut tx = self.db().await?.begin().await?;
        let note_if_new = "INSERT INTO logitd_traffic_batches VALUES ($1, $2, $3) \
            ON CONFLICT (process) DO UPDATE SET batch = $2, day = $3 WHERE logitd_traffic_batches.batch < $2 \
            RETURNING batch";
        if tx.any(note_if_new, args![process, batch.number, self.today()]).await? {
            for (name, by_version) in &batch.traffic {
                for (version, by_day) in by_version {
                    for (day, traffic) in by_day {
                        tx.add_traffic(name, *version, *day, traffic).await?;
                    }
                }
            }
            for (revision, counts) in &batch.shadows {
                tx.add_shadow_counts(*revision, counts).await?;
            }
        }
        tx.commit().await
    }

    pub async fn traffic_in(&self, name: &str, version: i64, days: Days) -> Result<Traffic> {
        let sql = "SELECT counts FROM logitd_traffic WHERE name = $1 AND version = $2 AND day BETWEEN $3 AND $4";
        let mut sum = Traffic::default();
        for day in self.db().await?.all::<Traffic>(sql, args![name, version, days.first, days.last]).await? {
            sum.add(&day);
        }
        Ok(sum)
    }

    pub async fn expire_traffic(&self) -> Result<()> {
        let db = self.db().await?;
        let expired = self.clock.read(db).await? / MICROSECONDS_A_DAY - KEPT_DAYS;
        db.execute("DELETE FROM logitd_traffic WHERE day <= $1", args![expired]).await?;
        db.execute("DELETE FROM logitd_traffic_batches WHERE day <= $1", args![expired]).await
    }
}
