//! The decision log.
//!
//! ```text
//! request ── draft ──▶ journal, in the data dir ── shipping ──▶ segments, in the storage ── merging ──▶ fewer segments
//! ```
//!
//! A request waits only for the journal, so scoring goes on while the database or the storage is down. The storage's
//! listing is the only list of segments. Every decision has an id, and readers take each id once, so a step that is
//! repeated after a crash does no harm, and neither does a backup that copied a decision twice.

mod deletion;
mod draft;
mod entry;
mod erasure;
mod frame;
mod journal;
mod keyring;
mod lookup;
mod merging;
mod outcomes;
mod purging;
mod segment;
mod segment_writer;
mod segments;
mod setting;
mod shipping;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::time::Instant;

use arc_swap::ArcSwap;
pub use deletion::Deletion;
use deletion::Fence;
pub use draft::{DecisionSource, DraftDecisions};
pub use entry::{KeyDigest, KeyHasher};
pub use erasure::Erased;
use journal::Journal;
pub use lookup::{FoundDecisions, LoggedDecision};
pub use outcomes::{LatestDecisions, OutcomeKeys};

use super::Store;
use crate::base::{Error, Result};

/// What this process knows of the log.
pub(super) struct DecisionLog {
    journal: Journal,
    next_serial: AtomicU64,
    /// The journal's files that are being shipped. Its lock lets one caller ship at a time.
    closed_journals: tokio::sync::Mutex<Vec<PathBuf>>,
    /// By the name of their segment.
    indexes: Mutex<HashMap<String, segments::CachedIndex>>,
    rewriting: tokio::sync::Mutex<()>,
    has_new_segments: AtomicBool,
    /// When all of the storage was last looked over. `None` while that fails.
    tidied_at: Mutex<Option<Instant>>,
    /// The names of the segments that merging has found damaged, and leaves alone.
    damaged: Mutex<HashSet<String>>,
    fences: ArcSwap<Vec<Fence>>,
    fences_read_at: AtomicI64,
    /// What `fences_read_at` was before the journal was last emptied.
    shipped_until: AtomicI64,
    checking_in: tokio::sync::Mutex<()>,
}

impl DecisionLog {
    pub fn new(data_dir: &Path) -> Self {
        // The last 62 bits of an id are random, and leave room to count up.
        let (_, random) = uuid::Uuid::now_v7().as_u64_pair();
        Self {
            journal: Journal::new(data_dir),
            next_serial: AtomicU64::new(random & (u64::MAX >> 2)),
            closed_journals: tokio::sync::Mutex::default(),
            indexes: Mutex::default(),
            rewriting: tokio::sync::Mutex::default(),
            has_new_segments: AtomicBool::new(false),
            tidied_at: Mutex::default(),
            damaged: Mutex::default(),
            fences: ArcSwap::default(),
            fences_read_at: AtomicI64::new(0),
            shipped_until: AtomicI64::new(0),
            checking_in: tokio::sync::Mutex::default(),
        }
    }

    pub fn backlog_bytes(&self) -> u64 {
        self.journal.bytes()
    }
}

impl Store {
    /// What waits in the journal.
    pub fn journal_backlog_bytes(&self) -> u64 {
        self.decisions.backlog_bytes()
    }

    pub async fn key_hasher(&self) -> Result<KeyHasher> {
        Ok(KeyHasher::new(self.connect().await?))
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
