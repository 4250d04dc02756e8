//! Rewrites segments: to make few of many, and to be rid of decisions that have expired or were erased.
//!
//! The new segment is put before the old ones are deleted, so a crash leaves some decisions twice and loses none.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::erasure::Erasures;
use super::off_thread;
use super::segment::SegmentReader;
use super::segment_writer::{SegmentWriter, WrittenSegment};
use super::segments::{FOLDER, MOST_PLAIN_BYTES, SegmentFile};
use crate::base::{Result, fail, listed, lock};
use crate::store::Store;
use crate::store::database::args;
use crate::store::storage::model_of_path;

/// A segment of this size is merged no further, since it is written again whenever some of it expires.
const FULL_BYTES: u64 = 32 << 20;
const MOST_MERGED_BYTES: u64 = 96 << 20;
/// Segments are merged once there are this many of about one size.
const FAN_IN: usize = 8;
const MOST_MERGED_SEGMENTS: usize = 64;
/// Past this a segment is written again, which then frees twice the room that it writes.
const MOST_VACATED_SHARE: f64 = 2.0 / 3.0;
/// An expired decision is never shown. Its bytes may wait this long, so that its segment is not rewritten all the time.
const EXPIRED_MICROSECONDS: i64 = 3600 * 1_000_000;
/// How often to look over the storage when this process has added nothing to it.
const IDLE: Duration = Duration::from_secs(600);

const LEASE_MS: i64 = 10_000;
const LEASE_RENEWAL: Duration = Duration::from_secs(2);
const LEASE_POLL: Duration = Duration::from_millis(200);
const LEASE_WAIT: Duration = Duration::from_secs(60);

/// Groups of segments of about one size that are worth merging.
fn plan_merges(segments: &[SegmentFile]) -> Vec<Vec<SegmentFile>> {
    let mut by_size: BTreeMap<u32, Vec<&SegmentFile>> = BTreeMap::new();
    for segment in segments.iter().filter(|segment| segment.bytes < FULL_BYTES) {
        let tier = (FULL_BYTES / segment.bytes.max(64 << 10)).ilog(FAN_IN as u64);
        by_size.entry(tier).or_default().push(segment);
    }
    let mut merges = Vec::new();
    for tier in by_size.into_values().filter(|tier| tier.len() >= FAN_IN) {
        let mut group: Vec<SegmentFile> = Vec::new();
        for segment in tier {
            let bytes: u64 = group.iter().map(|segment| segment.bytes).sum();
            if group.len() == MOST_MERGED_SEGMENTS || bytes + segment.bytes > MOST_MERGED_BYTES {
                merges.push(std::mem::take(&mut group));
            }
            group.push(segment.clone());
        }
        if group.len() >= FAN_IN {
            merges.push(group);
        }
    }
    merges
}

fn merge(
    mut readers: Vec<SegmentReader>,
    erasures: &Erasures,
    now: i64,
    mut writer: SegmentWriter,
) -> Result<Option<WrittenSegment>> {
    let mut heads = BinaryHeap::new();
    for (position, reader) in readers.iter_mut().enumerate() {
        if let Some(id) = reader.peek()? {
            heads.push(Reverse((id, position)));
        }
    }
    while let Some(Reverse((_, position))) = heads.pop() {
        readers[position].next(|entry, inputs| {
            let is_kept = entry.expires_at > now && !erasures.cover(entry.id);
            if is_kept { writer.push(entry, inputs) } else { Ok(()) }
        })?;
        if let Some(id) = readers[position].peek()? {
            heads.push(Reverse((id, position)));
        }
    }
    writer.finish()
}

impl Store {
    /// Runs `rewrite` while no one else changes the model's segments.
    pub(super) async fn in_turn_to_rewrite(
        &self,
        model: &str,
        rewrite: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let _turn = self.decisions.rewriting.lock().await;
        if !self.is_shared() {
            return rewrite.await;
        }
        // Two replicas that rewrote one segment at once would lose nothing, but would store it twice.
        let chore = format!("rewrite the decisions of {model}");
        let Ok(taken) = tokio::time::timeout(LEASE_WAIT, self.wait_for_lease(&chore)).await else {
            fail!(Unavailable, "another replica is rearranging the decision log; try again shortly");
        };
        taken?;
        let outcome = tokio::select! {
            outcome = rewrite => outcome,
            never = self.keep_lease(&chore) => match never {},
        };
        let release = "DELETE FROM logitd_leases WHERE chore = $1 AND process = $2";
        _ = self.database.execute(release, args![&chore, &self.process_id]).await;
        outcome
    }

    /// Replaces some segments by one. It does nothing if one of them has gone, has changed, or is damaged.
    async fn replace_segments(&self, model: &str, files: &[SegmentFile]) -> Result<()> {
        let mut segments = Vec::new();
        let mut readers = Vec::new();
        for file in files {
            let Some(segment) = self.read_segment(file).await? else { return Ok(()) };
            let Some(reader) = self.open_segment(&segment).await? else { return Ok(()) };
            segments.push(segment);
            readers.push(reader);
        }
        let now = self.clock.surely_past(&self.database).await?;
        let first_at = segments.iter().map(|segment| segment.index.first_at).min().unwrap_or(i64::MAX);
        let erasures = self.erasures_since(model, first_at).await?;
        let writer = self.segment_writer(files.iter().map(|file| file.bytes).sum())?;
        let merged = off_thread(move || merge(readers, &erasures, now, writer)).await?;

        segments.retain(|segment| segment.is_damaged());
        if !segments.is_empty() {
            lock(&self.decisions.damaged).extend(segments.iter().map(|segment| segment.file.name.clone()));
            return Ok(());
        }
        self.add_segment(model, merged).await?;
        for file in files {
            self.delete_segment(file).await?;
        }
        Ok(())
    }

    async fn take_lease(&self, chore: &str) -> Result<bool> {
        let take = "INSERT INTO logitd_leases VALUES ($1, $2, {now} + $3) \
            ON CONFLICT (chore) DO UPDATE SET process = $2, lease_until = {now} + $3 \
            WHERE logitd_leases.process = $2 OR logitd_leases.lease_until < {now} RETURNING chore";
        Ok(self.db().await?.write_lease::<()>(take, args![chore, &self.process_id, LEASE_MS]).await?.is_some())
    }

    async fn wait_for_lease(&self, chore: &str) -> Result<()> {
        while !self.take_lease(chore).await? {
            tokio::time::sleep(LEASE_POLL).await;
        }
        Ok(())
    }

    async fn keep_lease(&self, chore: &str) -> Infallible {
        loop {
            tokio::time::sleep(LEASE_RENEWAL).await;
            _ = self.take_lease(chore).await;
        }
    }

    /// Finishes erasures, merges small segments and removes what has expired.
    pub async fn tidy_decisions(&self) -> Result<()> {
        let erased = self.check_erasures().await;
        let is_due = lock(&self.decisions.tidied_at).is_none_or(|at| at.elapsed() > IDLE);
        if is_due {
            // A file may have been restored.
            lock(&self.decisions.damaged).clear();
        }
        if self.decisions.has_new_segments.swap(false, Relaxed) || is_due {
            let tidied = self.tidy_segments().await;
            if is_due || tidied.is_err() {
                *lock(&self.decisions.tidied_at) = tidied.is_ok().then(Instant::now);
            }
            tidied?;
        }
        let damaged = lock(&self.decisions.damaged).clone();
        if !damaged.is_empty() {
            fail!(Internal, "the decision log has damaged files: {}; restore them, or remove them", listed(damaged));
        }
        erased
    }

    async fn tidy_segments(&self) -> Result<()> {
        let now = self.clock.surely_past(self.db().await?).await?;
        let all = self.list_segments(FOLDER).await?;
        self.files.storage.delete_unfinished(FOLDER, Duration::from_secs(60)).await?;
        self.keep_indexes_of(&all);
        lock(&self.decisions.damaged).retain(|name| all.iter().any(|file| file.name == *name));
        // One model's trouble must not hold up the others.
        let mut outcome = Ok(());
        for files in all.chunk_by(|a, b| model_of_path(&a.name) == model_of_path(&b.name)) {
            let Some(model) = model_of_path(&files[0].name) else { continue };
            for file in files {
                outcome = outcome.and(self.tidy_segment(model, file, now).await);
            }
            let mut sound = files.to_vec();
            sound.retain(|file| !lock(&self.decisions.damaged).contains(&file.name));
            for group in plan_merges(&sound) {
                outcome = outcome.and(self.in_turn_to_rewrite(model, self.replace_segments(model, &group)).await);
            }
        }
        outcome
    }

    async fn tidy_segment(&self, model: &str, file: &SegmentFile, now: i64) -> Result<()> {
        let Some(segment) = self.segment(file).await? else { return Ok(()) };
        // One that names no version has nothing but a damaged index, or damaged blocks.
        let Some(last_expiry) = segment.index.versions.values().map(|version| version.last_expiry).max() else {
            lock(&self.decisions.damaged).insert(file.name.clone());
            return Ok(());
        };
        if last_expiry <= now {
            return self.delete_segment(file).await;
        }
        let is_sound = !lock(&self.decisions.damaged).contains(&file.name);
        let index = &segment.index;
        let has_long_expired = index.first_expiry <= now - EXPIRED_MICROSECONDS;
        let is_mostly_vacated = index.vacated_share() > MOST_VACATED_SHARE;
        // Format 1 had no encryption.
        let is_costly_to_erase_from = index.keyring.is_none() && file.bytes > MOST_PLAIN_BYTES;
        if is_sound && (has_long_expired || is_mostly_vacated || is_costly_to_erase_from) {
            return self.in_turn_to_rewrite(model, self.replace_segments(model, std::slice::from_ref(file))).await;
        }
        Ok(())
    }
}
