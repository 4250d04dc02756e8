//! Takes the bytes of erased decisions out of the storage.
//!
//! A small segment is written again without them. A large one only gives up the blocks that hold them: their other
//! decisions go to a new segment, and their keys are then destroyed. That needs little room and writes little, however
//! large the log is.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::entry::{DecisionId, Entries, Identity};
use super::erasure::Erasures;
use super::segment::Content;
use super::segments::{READS_AT_ONCE, Segment, SegmentFile, folder_of_log};
use crate::base::{Result, fail};
use crate::store::Store;

const MOST_ROUNDS: usize = 10;

#[derive(Default)]
pub struct Purged {
    /// Those that a look-up would have shown.
    pub decisions: HashSet<Identity>,
    pub damaged: Vec<String>,
}

/// What one segment holds of some erased decisions.
struct Searched {
    segment: Arc<Segment>,
    blocks: Vec<usize>,
    shown: Vec<Identity>,
}

impl Store {
    /// Returns once no segment has a decision that `erasures` cover. Those that `earlier` cover are not counted.
    pub(super) async fn purge(&self, model: &str, erasures: &Erasures, earlier: &Erasures) -> Result<Purged> {
        let mut purged = Purged::default();
        let mut clean = HashSet::new();
        for _ in 0..MOST_ROUNDS {
            let search = |segment| self.search(segment, erasures, earlier, &clean);
            let reading = self.read_segments(model, READS_AT_ONCE, search).await?;
            let mut has_found_any = false;
            for Searched { segment, blocks, shown } in reading.found {
                purged.decisions.extend(shown);
                // An older keyring can still open a vacated block.
                let has_old_keyring = segment.file.keyrings.len() > 1 && !segment.is_damaged();
                if !blocks.is_empty() || has_old_keyring {
                    has_found_any = true;
                    self.in_turn_to_rewrite(model, self.remove_erased(model, &segment.file, blocks, erasures)).await?;
                } else if !segment.is_damaged() {
                    clean.insert(segment.file.name.clone());
                }
            }
            if !has_found_any {
                return Ok(Purged { damaged: reading.damaged, ..purged });
            }
            // A crash may have left half a copy of those. The locks spare this replica's own puts. Another replica's
            // put fails, and is repeated.
            let _not_merging = self.decisions.rewriting.lock().await;
            let _not_shipping = self.decisions.closed_journals.lock().await;
            self.files.storage.delete_unfinished(&folder_of_log(model), Duration::ZERO).await?;
        }
        fail!(Unavailable, "the erasure has begun, and some of its decisions are still stored; send it again")
    }

    async fn search(
        &self,
        segment: Arc<Segment>,
        erasures: &Erasures,
        earlier: &Erasures,
        clean: &HashSet<String>,
    ) -> Result<Option<Searched>> {
        let mut candidates = BTreeSet::new();
        if !clean.contains(&segment.file.name) {
            for key in erasures.keys() {
                candidates.extend(segment.index.blocks_of_key(DecisionId::before_all(key)));
            }
        }
        let now = self.clock.now();
        let mut blocks = Vec::new();
        let mut shown = Vec::new();
        let search_block = |block, packed: &[u8]| {
            let Content::Entries(bytes) = segment.unpack(block, packed) else { return Ok(()) };
            for entry in Entries(&bytes).filter(|entry| erasures.cover(entry.id)) {
                blocks.push(block);
                if entry.expires_at > now && !earlier.cover(entry.id) {
                    shown.push(entry.identity());
                }
            }
            Ok(())
        };
        let read = self.read_blocks(&segment, &Vec::from_iter(candidates), search_block).await?;
        blocks.dedup();
        Ok(read.map(|()| Searched { segment, blocks, shown }))
    }

    /// It does nothing if the segment has gone or changed.
    async fn remove_erased(
        &self,
        model: &str,
        file: &SegmentFile,
        holding: Vec<usize>,
        erasures: &Erasures,
    ) -> Result<()> {
        let Some(segment) = self.read_segment(file).await?.filter(|segment| !segment.is_damaged()) else {
            return Ok(());
        };
        let index = &segment.index;
        let moved = if index.keyring.is_some() { holding } else { (0..index.blocks.len()).collect() };
        let spans = moved.iter().map(|block| &index.blocks[*block].span);
        let mut writer = self.segment_writer(spans.map(|span| span.end - span.start).sum())?;
        let copy_block = |block, packed: &[u8]| match segment.unpack(block, packed) {
            Content::Entries(bytes) => {
                for entry in Entries(&bytes).filter(|entry| !erasures.cover(entry.id)) {
                    writer.push(&entry, index.inputs_of(entry.version)?)?;
                }
                Ok(())
            }
            Content::Vacated => Ok(()),
            Content::Damaged => writer.push_damaged(&index.blocks[block], packed),
        };
        if self.read_blocks(&segment, &moved, copy_block).await?.is_none() {
            return Ok(());
        }
        self.add_segment(model, writer.finish()?).await?;

        let Some(mut keyring) = index.keyring.clone() else { return self.delete_segment(file).await };
        for block in moved {
            keyring.vacate(block);
        }
        self.replace_keyring(file, &keyring).await
    }
}
