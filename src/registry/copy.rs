//! A replica's copy of the registry in its data dir, from which it starts and scores while the database is down.
//!
//! The folder holds a snapshot, the few events since it was written, and a file with each version's scoring document. The database can replace all of it.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use super::snapshot::EventId;
use super::{Slot, Snapshot};
use crate::base::threads::on_pool;
use crate::base::{Error, Result};
use crate::store::{Event, Store, write_whole};

const SNAPSHOT_FILE: &str = "snapshot.json";
const CHANGES_FILE: &str = "changes.json";
/// Format 1 had no file of changes.
const FORMAT: u32 = 2;
/// A backlog is copied in steps of about this long, so that it holds up no promotion.
const STEP: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub struct LocalCopy {
    folder: PathBuf,
    /// Names the shared state that this is a copy of.
    origin: String,
    /// One thread, so that writes stay in order even when whoever waited for one has gone.
    writer: ThreadPool,
    has_every_document: AtomicBool,
    progress: tokio::sync::Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The snapshot that this process last saved.
    saved: Option<Arc<Snapshot>>,
    /// The one that it last wrote whole.
    written: Option<Arc<Snapshot>>,
    failed_at: Option<Instant>,
}

#[derive(Serialize, Deserialize)]
struct SnapshotFile {
    format: u32,
    origin: String,
    snapshot: Arc<Snapshot>,
}

#[derive(Serialize, Deserialize)]
struct ChangesFile {
    /// The last event of the snapshot that they follow.
    after: Option<EventId>,
    events: Vec<Arc<Event>>,
}

impl LocalCopy {
    /// `origin` must differ between deployments, so that a data dir that is moved to another serves none of its models.
    pub fn new(data_dir: &Path, origin: &str) -> Result<Self> {
        let folder = data_dir.join("logitd-models");
        fs::create_dir_all(&folder)?;
        let writer = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "copy".into()).build();
        Ok(Self {
            folder,
            origin: origin.into(),
            writer: writer.map_err(Error::internal)?,
            has_every_document: AtomicBool::new(false),
            progress: Default::default(),
        })
    }

    /// `None` unless this data dir has served the same deployment before.
    pub(super) fn read_snapshot(&self) -> Option<Snapshot> {
        let saved: SnapshotFile = serde_json::from_slice(&fs::read(self.folder.join(SNAPSHOT_FILE)).ok()?).ok()?;
        if saved.format > FORMAT || saved.origin != self.origin {
            return None;
        }
        let mut snapshot = Arc::unwrap_or_clone(saved.snapshot);
        if let Ok(json) = fs::read(self.folder.join(CHANGES_FILE)) {
            let changes: ChangesFile = serde_json::from_slice(&json).ok()?;
            if changes.after == snapshot.latest {
                snapshot.apply(changes.events.into_iter().map(Arc::unwrap_or_clone).collect());
            }
        }
        for slot in snapshot.slots() {
            slot.is_copied.store(self.folder.join(file_name(slot)).exists(), Relaxed);
        }
        Some(snapshot)
    }

    pub(super) async fn read_document(&self, slot: &Slot) -> Option<String> {
        tokio::fs::read_to_string(self.folder.join(file_name(slot))).await.ok()
    }

    /// Has a damaged document copied again.
    pub(super) fn forget_document(&self, slot: &Slot) {
        slot.is_copied.store(false, Relaxed);
        self.has_every_document.store(false, Relaxed);
    }

    /// Brings the copy a step nearer to `snapshot`. A failure is only logged, since the database can still serve.
    pub(super) async fn update(&self, store: &Store, snapshot: Arc<Snapshot>) {
        let mut progress = self.progress.lock().await;
        let has_changed = progress.saved.as_ref().is_none_or(|saved| !Arc::ptr_eq(saved, &snapshot));
        let is_backing_off = progress.failed_at.is_some_and(|at| at.elapsed() < RETRY_AFTER);
        if !has_changed && (self.has_every_document.load(Relaxed) || is_backing_off) {
            return;
        }
        // Documents go first, so that a crash between the two leaves no alias without its version.
        let slots = match &progress.saved {
            Some(saved) if self.has_every_document.load(Relaxed) => snapshot.slots_touched_since(saved),
            _ => snapshot.slots().collect(),
        };
        let mut outcome = self.copy_documents(store, slots).await;
        self.has_every_document.store(outcome == Ok(true), Relaxed);
        if has_changed {
            match self.save(&snapshot, &mut progress.written).await {
                Ok(()) => progress.saved = Some(snapshot),
                Err(error) => outcome = Err(error),
            }
        }
        if let (Err(error), None) = (&outcome, progress.failed_at) {
            tracing::warn!(%error, "the models cannot be copied to the data dir, and will be missed in an outage");
        }
        progress.failed_at = outcome.is_err().then(Instant::now);
    }

    /// Copies every version that has an alias, and others for a step. Returns whether none is left.
    async fn copy_documents(&self, store: &Store, mut missing: Vec<&Arc<Slot>>) -> Result<bool> {
        let started = Instant::now();
        missing.retain(|slot| !slot.is_copied.load(Relaxed));
        missing.sort_by_key(|slot| (!slot.has_alias.load(Relaxed), -slot.added_by.revision));
        for slot in missing {
            if started.elapsed() > STEP && !slot.has_alias.load(Relaxed) {
                return Ok(false);
            }
            // A version that is gone has been deleted since the snapshot was made.
            if let Some(document) = store.document(&slot.name, slot.version).await? {
                let folder = self.folder.clone();
                let name = file_name(slot);
                on_pool(&self.writer, move || Ok(write_whole(&folder, &name, document.as_bytes())?)).await?;
            }
            slot.is_copied.store(true, Relaxed);
        }
        Ok(true)
    }

    /// Writing the whole takes longer the more models there are, so most changes are only added to it.
    async fn save(&self, snapshot: &Arc<Snapshot>, written: &mut Option<Arc<Snapshot>>) -> Result<()> {
        if let Some(written) = written
            && let Some(step) = snapshot.small_step_from(written)
        {
            let changes = ChangesFile { after: written.latest.clone(), events: step.to_vec() };
            let json = serde_json::to_vec(&changes).map_err(Error::internal)?;
            let folder = self.folder.clone();
            if on_pool(&self.writer, move || Ok(write_whole(&folder, CHANGES_FILE, &json)?)).await.is_ok() {
                return Ok(());
            }
        }
        *written = None;
        self.save_snapshot(snapshot.clone()).await?;
        *written = Some(snapshot.clone());
        Ok(())
    }

    async fn save_snapshot(&self, snapshot: Arc<Snapshot>) -> Result<()> {
        let folder = self.folder.clone();
        let saved = SnapshotFile { format: FORMAT, origin: self.origin.clone(), snapshot };
        let save = move || {
            let json = serde_json::to_vec(&saved).map_err(Error::internal)?;
            let written = write_whole(&folder, SNAPSHOT_FILE, &json);
            let mut kept: HashSet<_> = saved.snapshot.slots().map(|slot| file_name(slot)).collect();
            // An outdated snapshot must go, or a restart could bring back a version that was rolled back.
            if written.is_ok() {
                kept.insert(SNAPSHOT_FILE.into());
            }
            remove_all_but(&folder, &kept)?;
            Ok(written?)
        };
        on_pool(&self.writer, save).await
    }
}

/// Models' names are not used, since some file systems ignore letter case.
fn file_name(slot: &Slot) -> String {
    let time: String = slot.added_by.created_at.chars().filter(char::is_ascii_digit).collect();
    format!("{}-{time}.json", slot.added_by.revision)
}

fn remove_all_but(folder: &Path, kept: &HashSet<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !kept.contains(&*entry.file_name().to_string_lossy()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
