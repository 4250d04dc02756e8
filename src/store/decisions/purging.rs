//! Takes the bytes of erased decisions out of the storage.
//!
//! A segment is written again without them. On a volume, a large one only gives up the blocks that hold them: their
//! other decisions go to a small new segment, and the blocks are then overwritten. That needs little room and writes
//! little, however large the log is.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::entry::{DecisionId, Entries, Identity};
use super::erasure::Erasures;
use super::segment::{Content, VACATED};
use super::segments::{READS_AT_ONCE, Segment, folder_of_log, new_name_for_vacated};
use crate::base::{Result, fail};
use crate::store::Store;

const MOST_ROUNDS: usize = 10;
/// A segment of up to this size is written again. That fits in the reserve of a full disk.
const MOST_REWRITTEN_BYTES: u64 = 256 << 10;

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
                if !blocks.is_empty() {
                    has_found_any = true;
                    self.in_turn_to_rewrite(model, self.remove_erased(model, &segment, blocks, erasures)).await?;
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
            match segment.unpack(block, packed) {
                Content::Entries(bytes) => {
                    for entry in Entries(&bytes).filter(|entry| erasures.cover(entry.id)) {
                        blocks.push(block);
                        if entry.expires_at > now && !earlier.cover(entry.id) {
                            shown.push(entry.identity());
                        }
                    }
                }
                Content::Vacated { has_remains: true } => blocks.push(block),
                Content::Vacated { .. } | Content::Damaged => {}
            }
            Ok(())
        };
        let read = self.read_blocks(&segment, &Vec::from_iter(candidates), search_block).await?;
        blocks.dedup();
        Ok(read.map(|()| Searched { segment, blocks, shown }))
    }

    /// It does nothing if the segment has gone.
    async fn remove_erased(
        &self,
        model: &str,
        segment: &Segment,
        holding: Vec<usize>,
        erasures: &Erasures,
    ) -> Result<()> {
        let storage = &self.files.storage;
        let index = &segment.index;
        // To vacate a block writes it twice, so beyond half of them a new segment is cheaper.
        let vacates =
            storage.is_folder() && segment.file.bytes > MOST_REWRITTEN_BYTES && 2 * holding.len() < index.blocks.len();
        let moved = if vacates { holding } else { (0..index.blocks.len()).collect() };

        let mut writer = self.segment_writer();
        let copy_block = |block, packed: &[u8]| match segment.unpack(block, packed) {
            Content::Entries(bytes) => {
                for entry in Entries(&bytes).filter(|entry| !erasures.cover(entry.id)) {
                    writer.push(&entry, index.inputs_of(entry.version)?)?;
                }
                Ok(())
            }
            Content::Vacated { .. } => Ok(()),
            Content::Damaged => writer.push_damaged(&index.blocks[block], packed),
        };
        if self.read_blocks(segment, &moved, copy_block).await?.is_none() {
            return Ok(());
        }
        self.add_segment(model, writer.finish()?).await?;
        if !vacates {
            return storage.delete(&segment.file.name).await;
        }
        let spans = moved.iter().map(|block| index.blocks[*block].span.clone()).collect();
        storage.rename_and_wipe(&segment.file.name, &new_name_for_vacated(model), spans, VACATED).await
    }
}
