//! The segments in the storage: listing them, reading them, and adding one.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::{StreamExt, stream};
use tempfile::{SpooledData, SpooledTempFile};

use super::segment::{Content, Index, SegmentReader, SegmentWriter, Trailer};
use crate::base::{Result, fail, lock};
use crate::store::storage::{Listed, folder_of_model};
use crate::store::{Store, new_id};

pub const FOLDER: &str = "decisions";
const SUFFIX: &str = ".segment";
/// A segment gets a new name that ends so, before any of its blocks is vacated.
const VACATED_SUFFIX: &str = ".vacated.segment";
/// For reads of a few blocks each.
pub const READS_AT_ONCE: usize = 16;
const MOST_LISTINGS: usize = 20;
/// Blocks are fetched this many at a time.
const BLOCKS_AT_ONCE: usize = 32;
/// A new segment of up to this size is made in memory, so that a full data dir can still be shipped and erased from.
const MOST_UNSPOOLED_BYTES: usize = 8 << 20;

pub fn folder_of_log(model: &str) -> String {
    format!("{FOLDER}/{}", folder_of_model(model))
}

pub fn new_name_for_vacated(model: &str) -> String {
    format!("{}/{}{VACATED_SUFFIX}", folder_of_log(model), new_id())
}

/// A segment that is being read. What is damaged in it reads as empty.
pub struct Segment {
    pub file: Listed,
    pub index: Arc<Index>,
    is_damaged: AtomicBool,
}

impl Segment {
    /// As far as it has been read.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Relaxed)
    }

    pub fn may_have_vacated_blocks(&self) -> bool {
        self.file.name.ends_with(VACATED_SUFFIX)
    }

    pub fn unpack(&self, block: usize, packed: &[u8]) -> Content {
        let content = self.index.unpack(block, packed);
        if matches!(content, Content::Damaged) {
            self.is_damaged.store(true, Relaxed);
        }
        content
    }
}

/// What came of reading a model's segments.
pub struct Reading<T> {
    pub found: Vec<T>,
    /// The names of the segments in which something could not be read.
    pub damaged: Vec<String>,
}

impl Store {
    pub(super) async fn list_segments(&self, folder: &str) -> Result<Vec<Listed>> {
        let mut files = self.files.storage.list(folder).await?;
        files.retain(|file| file.name.ends_with(SUFFIX));
        Ok(files)
    }

    pub(super) fn segment_writer(&self) -> SegmentWriter {
        SegmentWriter::new(tempfile::spooled_tempfile_in(MOST_UNSPOOLED_BYTES, self.scratch_dir()))
    }

    /// Takes what a writer has finished with.
    pub(super) async fn add_segment(&self, model: &str, written: Option<SpooledTempFile>) -> Result<()> {
        let name = format!("{}/{}{SUFFIX}", folder_of_log(model), new_id());
        match written.map(SpooledTempFile::into_inner) {
            None => return Ok(()),
            Some(SpooledData::InMemory(bytes)) => self.files.storage.write(&name, bytes.into_inner()).await?,
            Some(SpooledData::OnDisk(file)) => self.files.storage.upload(&name, file).await?,
        }
        self.decisions.has_new_segments.store(true, Relaxed);
        Ok(())
    }

    /// Reads segments until it has seen every decision that the model had when it began, some perhaps twice.
    ///
    /// Decisions are put in a new segment before their old one goes or changes its name. So a listing is read only in
    /// part unless the next one still has all of it. The first never counts, since it can miss both ends of a merge.
    pub(super) async fn read_segments<T, Read>(
        &self,
        model: &str,
        at_once: usize,
        read: impl Fn(Arc<Segment>) -> Read,
    ) -> Result<Reading<T>>
    where
        Read: Future<Output = Result<Option<T>>>,
    {
        let read_file = async |file: Listed| -> Result<Option<(Arc<Segment>, T)>> {
            let Some(segment) = self.segment(&file).await? else { return Ok(None) };
            Ok(read(segment.clone()).await?.map(|value| (segment, value)))
        };
        let mut reading = Reading { found: Vec::new(), damaged: Vec::new() };
        let mut seen = HashSet::new();
        let mut last_tried: Vec<String> = Vec::new();
        for listing in 1..=MOST_LISTINGS {
            let mut files = self.list_segments(&folder_of_log(model)).await?;
            let is_listed = |name: &String| files.binary_search_by(|file| file.name.cmp(name)).is_ok();
            reading.damaged.retain(is_listed);
            let last_were_whole = last_tried.iter().all(|name| seen.contains(name) && is_listed(name));
            files.retain(|file| !seen.contains(&file.name));
            let has_read_a_later_listing = listing > 2 || (listing == 2 && files.is_empty());
            if last_were_whole && has_read_a_later_listing {
                reading.damaged.sort_unstable();
                return Ok(reading);
            }

            last_tried = files.iter().map(|file| file.name.clone()).collect();
            let mut reads = Vec::new();
            for file in files {
                reads.push(read_file(file));
            }
            let mut reads = stream::iter(reads).buffer_unordered(at_once);
            while let Some(outcome) = reads.next().await {
                let Some((segment, value)) = outcome? else { continue };
                seen.insert(segment.file.name.clone());
                reading.found.push(value);
                if segment.is_damaged() {
                    reading.damaged.push(segment.file.name.clone());
                }
            }
        }
        fail!(Unavailable, "the decision log is being rearranged faster than it can be read; try again shortly")
    }

    /// Like all that reads a segment, this gives `None` if it has gone.
    pub(super) async fn segment(&self, file: &Listed) -> Result<Option<Arc<Segment>>> {
        let segment = |index: Option<Arc<Index>>| {
            let is_damaged = AtomicBool::new(index.is_none());
            Ok(Some(Arc::new(Segment { file: file.clone(), index: index.unwrap_or_default(), is_damaged })))
        };
        let name = &file.name;
        let cached = lock(&self.decisions.indexes).get(name).cloned();
        if cached.is_some() || file.bytes == 0 {
            return segment(cached);
        }
        let storage = &self.files.storage;
        let Some(bytes) = storage.read_range(name, Trailer::span_in(file.bytes)).await? else { return Ok(None) };
        let Some(trailer) = Trailer::parse(&bytes, file.bytes) else { return segment(None) };
        let Some(bytes) = storage.read_range(name, trailer.span.clone()).await? else { return Ok(None) };
        let index = Index::parse(name, &bytes, &trailer)?.map(Arc::new);
        if let Some(index) = &index {
            lock(&self.decisions.indexes).insert(name.clone(), index.clone());
        }
        segment(index)
    }

    /// Drops the indexes of segments that have gone.
    pub(super) fn keep_indexes_of(&self, segments: &[Listed]) {
        let names: HashSet<&str> = segments.iter().map(|segment| segment.name.as_str()).collect();
        lock(&self.decisions.indexes).retain(|name, _| names.contains(name.as_str()));
    }

    /// Gives `take` some blocks by their numbers, each with its bytes as they are stored.
    pub(super) async fn read_blocks(
        &self,
        segment: &Segment,
        blocks: &[usize],
        mut take: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<Option<()>> {
        for some in blocks.chunks(BLOCKS_AT_ONCE) {
            let spans: Vec<_> = some.iter().map(|block| segment.index.blocks[*block].span.clone()).collect();
            let Some(read) = self.files.storage.read_ranges(&segment.file.name, &spans).await? else { return Ok(None) };
            for (block, packed) in some.iter().zip(read) {
                take(*block, &packed)?;
            }
        }
        Ok(Some(()))
    }

    pub(super) async fn open_segment(&self, segment: &Arc<Segment>) -> Result<Option<SegmentReader>> {
        let file = self.files.storage.open(&segment.file.name, || self.scratch_file()).await?;
        Ok(file.map(|file| SegmentReader::new(segment.clone(), file)))
    }
}
