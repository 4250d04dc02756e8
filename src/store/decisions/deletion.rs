//! Keeps a version for as long as it has decisions, in the storage or in any replica's journal.
//!
//! A deletion first puts up a fence, behind which no replica logs a decision of those versions. It then waits until each
//! replica has seen the fence and shipped its journal. Only then does the storage tell the whole truth.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::entry::Entries;
use super::segment::Content;
use super::segments::{BLOCKS_AT_ONCE, READS_AT_ONCE, Segment};
use crate::base::{Result, fail};
use crate::store::database::{FromRow, Row, args};
use crate::store::{Store, new_id, timestamp};

/// How long a deletion waits for the replicas.
const WAIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(200);
/// A fence outlasts the wait, and the moment that replicas then need to follow the deletion.
const FENCE_MS: i64 = 20_000;
/// A replica that has not reported for this long has been killed or cut off.
const SILENT_MS: i64 = 10_000;

pub struct Fence {
    model: String,
    versions: RangeInclusive<i64>,
}

impl FromRow for Fence {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { model: row.get("name")?, versions: row.get("first_version")?..=row.get("last_version")? })
    }
}

/// What is to be deleted.
#[derive(Clone, Copy)]
pub struct Deletion<'a> {
    pub model: &'a str,
    /// `None` for the whole model.
    pub version: Option<i64>,
    /// The caller knows that the data dirs of the replicas that have fallen silent are lost.
    pub abandons_journals: bool,
}

impl Deletion<'_> {
    fn versions(&self) -> RangeInclusive<i64> {
        self.version.map_or(1..=i64::MAX, |version| version..=version)
    }

    fn subject(&self) -> String {
        let model = self.model;
        self.version.map_or(format!("model {model}"), |version| format!("{model}@{version}"))
    }
}

impl Store {
    /// Takes the place of this data dir's earlier runs, whose journal is now this one's to ship.
    pub(in crate::store) async fn register_journal(&self) -> Result<()> {
        self.report_journal().await?;
        let earlier = "DELETE FROM logitd_journals WHERE journal = $1 AND process <> $2";
        self.database.execute(earlier, args![&self.membership.journal_id, &self.process_id]).await
    }

    /// A replica calls this before it scores by a change, so one that was last seen before a version was made has
    /// none of its decisions.
    pub async fn report_journal(&self) -> Result<()> {
        if !self.is_shared() {
            return Ok(());
        }
        if self.decisions.journal.is_sealed() && self.journal_backlog_bytes() == 0 {
            let leave = "DELETE FROM logitd_journals WHERE process = $1";
            return self.database.execute(leave, args![&self.process_id]).await;
        }
        let report = "INSERT INTO logitd_journals VALUES ($1, $2, {now}, $3) \
            ON CONFLICT (process) DO UPDATE SET seen_at = {now}, shipped_until = $3";
        let shipped_until = self.decisions.shipped_until.load(SeqCst);
        self.database.execute(report, args![&self.process_id, &self.membership.journal_id, shipped_until]).await
    }

    /// Reads the database's clock and the fences, and tells the other replicas how far this one has shipped.
    pub async fn check_in(&self) -> Result<()> {
        let database_id = self.connect().await?;
        let _turn = self.decisions.checking_in.lock().await;
        let time = self.clock.read(&self.database).await?;
        let standing = "SELECT name, first_version, last_version FROM logitd_fences WHERE ends_at > {now}";
        self.decisions.fences.store(Arc::new(self.database.all(standing, args![]).await?));
        self.decisions.fences_read_at.store(time, SeqCst);
        self.report_journal().await?;
        // A full disk must not hold up a deletion, and the next call tries again.
        _ = self.membership.save(database_id, self.clock.offset()).await;
        Ok(())
    }

    #[inline]
    pub(super) fn refuse_if_fenced(&self, model: &str, version: i64) -> Result<()> {
        if self.decisions.fences.load().iter().any(|fence| fence.model == model && fence.versions.contains(&version)) {
            fail!(Unavailable, "{model}@{version} is being deleted");
        }
        Ok(())
    }

    /// Runs `delete` unless that would leave a decision without the version that explains it.
    pub(in crate::store) async fn unless_decisions_are_kept(
        &self,
        deletion: Deletion<'_>,
        delete: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        if self.last_log_setting(deletion.model).await?.is_none() {
            return delete.await;
        }
        // Most refusals come from here, and so never disturb a caller.
        self.database.deleting(|| self.ship_decisions()).await?;
        self.refuse_if_decisions_are_stored(deletion).await?;

        let fence = new_id();
        self.database.deleting(|| self.put_up_fence(&fence, deletion)).await?;
        let behind_fence = async {
            self.wait_for_journals(deletion).await?;
            self.refuse_if_decisions_are_stored(deletion).await?;
            delete.await
        };
        let outcome = behind_fence.await;
        if outcome.is_err() {
            _ = self.database.execute("DELETE FROM logitd_fences WHERE id = $1", args![&fence]).await;
            _ = self.check_in().await;
        }
        outcome
    }

    async fn put_up_fence(&self, id: &str, deletion: Deletion<'_>) -> Result<()> {
        self.database.execute("DELETE FROM logitd_fences WHERE ends_at <= {now}", args![]).await?;
        // A model that is made again under this name gets higher numbers, which the fence leaves free.
        let insert = "INSERT INTO logitd_fences \
            SELECT $1, name, COALESCE($3, 1), COALESCE($3, last_version), {now} + $4 FROM logitd_models WHERE name = $2";
        self.database.execute(insert, args![id, deletion.model, deletion.version, FENCE_MS]).await
    }

    async fn wait_for_journals(&self, deletion: Deletion<'_>) -> Result<()> {
        let db = &self.database;
        let fenced_at = self.clock.read(db).await?;
        self.check_in().await?;
        self.ship_decisions().await?;
        if !self.is_shared() {
            return Ok(());
        }
        if deletion.abandons_journals {
            db.execute("DELETE FROM logitd_journals WHERE seen_at < {now} - $1", args![SILENT_MS]).await?;
        }
        // A replica that was gone before the log or the version was there can hold none of its decisions.
        let awaited = "SELECT MIN(seen_at) FROM logitd_journals WHERE process <> $1 AND shipped_until <= $2 \
            AND seen_at >= (SELECT MIN(created_at) FROM logitd_history WHERE name = $3 AND log IS NOT NULL) \
            AND seen_at >= (SELECT MIN(created_at) FROM logitd_versions \
                WHERE name = $3 AND version = COALESCE($4, version))";
        let values = args![&self.process_id, fenced_at, deletion.model, deletion.version];
        let subject = deletion.subject();
        let began = Instant::now();
        while let Some(seen_at) = db.first::<Option<i64>>(awaited, values).await?.flatten() {
            if seen_at < self.clock.now() / 1000 - SILENT_MS {
                fail!(
                    Conflict,
                    "{subject} may have decisions in the journal of a replica that was last seen at {}; \
                     start a replica on its data dir or, if that is lost, add abandon_journals=true",
                    timestamp(seen_at)
                );
            }
            if began.elapsed() > WAIT {
                fail!(Conflict, "{subject} may have decisions in a journal that a replica has yet to store; try again");
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    pub(super) async fn refuse_if_decisions_are_stored(&self, deletion: Deletion<'_>) -> Result<()> {
        let now = self.clock.read(&self.database).await?;
        let read = |segment| self.last_expiry(segment, deletion.versions(), now);
        let last_expiry = self.read_segments(deletion.model, READS_AT_ONCE, read).await?.found.into_iter().max();
        if let Some(last_expiry) = last_expiry.filter(|expiry| *expiry > now) {
            let subject = deletion.subject();
            let until = timestamp(last_expiry / 1000);
            fail!(
                Conflict,
                "{subject} has logged decisions, which are kept until {until}; it can be deleted after that"
            );
        }
        Ok(())
    }

    /// When a segment's last decision of these versions expires. It is no later than `now` if none is left.
    async fn last_expiry(&self, segment: Arc<Segment>, versions: RangeInclusive<i64>, now: i64) -> Result<Option<i64>> {
        let listed = segment.index.versions.range(versions.clone());
        let last_expiry = listed.map(|(_, version)| version.last_expiry).max().unwrap_or(now);
        if last_expiry <= now || segment.index.vacated_share() == 0.0 {
            return Ok(Some(last_expiry));
        }
        // The index still counts the decisions that were erased.
        let blocks: Vec<usize> = (0..segment.index.blocks.len()).collect();
        for some in blocks.chunks(BLOCKS_AT_ONCE) {
            let mut is_found = false;
            let search = |block, packed: &[u8]| {
                if let Content::Entries(bytes) = segment.unpack(block, packed) {
                    is_found |=
                        Entries(&bytes).any(|entry| versions.contains(&entry.version) && entry.expires_at > now);
                }
                Ok(())
            };
            let Some(()) = self.read_blocks(&segment, some, search).await? else { return Ok(None) };
            if is_found {
                return Ok(Some(last_expiry));
            }
        }
        Ok(Some(now))
    }
}
