//! The segments in the storage: listing them, reading them, adding one and deleting one.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::{StreamExt, stream};

use super::keyring::Keyring;
use super::segment::{Content, Index, SegmentReader, Trailer};
use super::segment_writer::{Draft, SegmentWriter, WrittenSegment};
use crate::base::{Error, Result, fail, lock};
use crate::store::storage::{Listed, folder_of_model};
use crate::store::{Store, new_id};

pub const FOLDER: &str = "decisions";
const SUFFIX: &str = ".segment";
const ENCRYPTED_SUFFIX: &str = ".encrypted.segment";
/// A keyring's name is its segment's, an id, and this. It changes with the keys, so that whoever is reading or copying
/// the log learns of the change.
const KEYRING_SUFFIX: &str = ".keyring";
/// For reads of a few blocks each.
pub const READS_AT_ONCE: usize = 16;
const MOST_LISTINGS: usize = 20;
/// Blocks are fetched this many at a time.
pub const BLOCKS_AT_ONCE: usize = 64;
/// A larger segment is encrypted. An erasure writes a plain one again, which must fit in the reserve of a full disk.
pub const MOST_PLAIN_BYTES: u64 = 256 << 10;
/// A new segment of up to this size is made in memory, so that a full data dir can still be shipped and erased from.
const MOST_BYTES_IN_MEMORY: u64 = 16 << 20;

pub fn folder_of_log(model: &str) -> String {
    format!("{FOLDER}/{}", folder_of_model(model))
}

/// A segment as a listing shows it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SegmentFile {
    pub name: String,
    pub bytes: u64,
    /// An encrypted segment has one. A crash or a backup can leave it an older one too.
    pub keyrings: Vec<String>,
}

/// A crash can leave a keyring without its segment. That tells nothing, and is passed over.
fn with_keyrings(listing: Vec<Listed>) -> Vec<SegmentFile> {
    let mut segments: Vec<SegmentFile> = Vec::new();
    for file in listing {
        if file.name.ends_with(SUFFIX) {
            segments.push(SegmentFile { name: file.name, bytes: file.bytes, keyrings: Vec::new() });
        } else if file.name.ends_with(KEYRING_SUFFIX)
            && let Some(segment) = segments.last_mut()
            && file.name.starts_with(&segment.name)
        {
            segment.keyrings.push(file.name);
        }
    }
    segments
}

pub struct CachedIndex {
    file: SegmentFile,
    index: Arc<Index>,
}

/// A segment that is being read. What is damaged in it reads as empty.
pub struct Segment {
    pub file: SegmentFile,
    pub index: Arc<Index>,
    is_damaged: AtomicBool,
}

impl Segment {
    /// Without an index it is damaged.
    fn new(file: &SegmentFile, index: Option<Arc<Index>>) -> Arc<Self> {
        let is_damaged = AtomicBool::new(index.is_none());
        Arc::new(Self { file: file.clone(), index: index.unwrap_or_default(), is_damaged })
    }

    /// As far as it has been read.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Relaxed)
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
    pub(super) async fn list_segments(&self, folder: &str) -> Result<Vec<SegmentFile>> {
        Ok(with_keyrings(self.files.storage.list(folder).await?))
    }

    pub(super) fn segment_writer(&self, expected_bytes: u64) -> Result<SegmentWriter> {
        let fits_in_memory = expected_bytes <= MOST_BYTES_IN_MEMORY;
        let draft = if fits_in_memory { Draft::InMemory(Vec::new()) } else { Draft::OnDisk(self.draft_file()?) };
        Ok(SegmentWriter::new(draft, expected_bytes > MOST_PLAIN_BYTES))
    }

    /// Takes what a writer has finished with.
    pub(super) async fn add_segment(&self, model: &str, written: Option<WrittenSegment>) -> Result<()> {
        let Some(WrittenSegment { draft, keyring }) = written else { return Ok(()) };
        let suffix = if keyring.is_some() { ENCRYPTED_SUFFIX } else { SUFFIX };
        let name = format!("{}/{}{suffix}", folder_of_log(model), new_id());
        // The keyring comes first and goes last, so that what a crash leaves is small.
        let keyring_name = match keyring {
            Some(keyring) => Some(self.add_keyring(&name, &keyring).await?),
            None => None,
        };
        let stored = match draft {
            Draft::InMemory(bytes) => self.files.storage.write(&name, bytes).await,
            Draft::OnDisk(file) => self.files.store(&name, file).await,
        };
        if stored.is_err()
            && let Some(keyring_name) = keyring_name
        {
            // The caller will try again under a new name, and keyrings must not pile up.
            self.files.storage.delete(&name).await?;
            self.files.storage.delete(&keyring_name).await?;
        }
        self.decisions.has_new_segments.store(true, Relaxed);
        stored
    }

    async fn add_keyring(&self, segment: &str, keyring: &Keyring) -> Result<String> {
        let name = format!("{segment}.{}{KEYRING_SUFFIX}", new_id());
        self.files.storage.write(&name, keyring.to_file()).await?;
        Ok(name)
    }

    pub(super) async fn replace_keyring(&self, file: &SegmentFile, keyring: &Keyring) -> Result<()> {
        self.add_keyring(&file.name, keyring).await?;
        self.decisions.has_new_segments.store(true, Relaxed);
        self.delete_keyrings(file).await
    }

    pub(super) async fn delete_segment(&self, file: &SegmentFile) -> Result<()> {
        self.files.storage.delete(&file.name).await?;
        self.delete_keyrings(file).await
    }

    async fn delete_keyrings(&self, file: &SegmentFile) -> Result<()> {
        for keyring in &file.keyrings {
            self.files.storage.delete(keyring).await?;
        }
        Ok(())
    }

    /// Reads segments until it has seen every decision that the model had when it began, some perhaps twice.
    ///
    /// Decisions are put in a new segment before their old one goes or gets a new keyring. So a listing is read only
    /// in part unless the next one still has all of it. The first never counts, since it can miss both ends of a merge.
    pub(super) async fn read_segments<T, Read>(
        &self,
        model: &str,
        at_once: usize,
        read: impl Fn(Arc<Segment>) -> Read,
    ) -> Result<Reading<T>>
    where
        Read: Future<Output = Result<Option<T>>>,
    {
        let read_file = async |file: SegmentFile| -> Result<Option<(Arc<Segment>, T)>> {
            let Some(segment) = self.segment(&file).await? else { return Ok(None) };
            Ok(read(segment.clone()).await?.map(|value| (segment, value)))
        };
        let mut reading = Reading { found: Vec::new(), damaged: Vec::new() };
        let mut seen = HashSet::new();
        let mut last_tried: Vec<SegmentFile> = Vec::new();
        for listing in 1..=MOST_LISTINGS {
            let mut files = self.list_segments(&folder_of_log(model)).await?;
            reading.damaged.retain(|name| files.iter().any(|file| file.name == *name));
            let last_were_whole =
                last_tried.iter().all(|file| seen.contains(file) && files.binary_search(file).is_ok());
            files.retain(|file| !seen.contains(file));
            let has_read_a_later_listing = listing > 2 || (listing == 2 && files.is_empty());
            if last_were_whole && has_read_a_later_listing {
                reading.damaged.sort_unstable();
                reading.damaged.dedup();
                return Ok(reading);
            }

            last_tried.clone_from(&files);
            let mut reads = Vec::new();
            for file in files {
                reads.push(read_file(file));
            }
            let mut reads = stream::iter(reads).buffer_unordered(at_once);
            while let Some(outcome) = reads.next().await {
                let Some((segment, value)) = outcome? else { continue };
                seen.insert(segment.file.clone());
                reading.found.push(value);
                if segment.is_damaged() {
                    reading.damaged.push(segment.file.name.clone());
                }
            }
        }
        fail!(Unavailable, "the decision log is being rearranged faster than it can be read; try again shortly")
    }

    /// Like all that reads a segment, this gives `None` if it has gone.
    pub(super) async fn segment(&self, file: &SegmentFile) -> Result<Option<Arc<Segment>>> {
        if let Some(cached) = lock(&self.decisions.indexes).get(&file.name)
            && cached.file == *file
        {
            return Ok(Some(Segment::new(file, Some(cached.index.clone()))));
        }
        self.read_segment(file).await
    }

    /// Asks the storage, so it also gives `None` if the keyring has been replaced. Whoever rewrites a segment needs that.
    pub(super) async fn read_segment(&self, file: &SegmentFile) -> Result<Option<Arc<Segment>>> {
        let storage = &self.files.storage;
        let name = &file.name;
        let damaged = || {
            lock(&self.decisions.indexes).remove(name);
            Ok(Some(Segment::new(file, None)))
        };
        if name.ends_with(ENCRYPTED_SUFFIX) && file.keyrings.is_empty() {
            // One listing can miss both the old keyring and the new one.
            let (folder, _) = name.rsplit_once('/').ok_or_else(Error::bug)?;
            return if self.list_segments(folder).await?.contains(file) { damaged() } else { Ok(None) };
        }
        if file.bytes == 0 {
            return damaged();
        }
        let Some(bytes) = storage.read_range(name, Trailer::span_in(file.bytes)).await? else { return Ok(None) };
        let Some(trailer) = Trailer::parse(&bytes, file.bytes) else { return damaged() };
        let Some(bytes) = storage.read_range(name, trailer.span.clone()).await? else { return Ok(None) };
        let Some(mut index) = Index::parse(name, &bytes, &trailer)? else { return damaged() };
        for keyring_name in &file.keyrings {
            let Some(bytes) = storage.read(keyring_name).await? else { return Ok(None) };
            let Some(mut keyring) = Keyring::parse(&bytes, index.blocks.len()) else { return damaged() };
            for block in index.keyring.iter().flat_map(Keyring::vacated_blocks) {
                keyring.vacate(block);
            }
            index.keyring = Some(keyring);
        }
        let index = Arc::new(index);
        lock(&self.decisions.indexes).insert(name.clone(), CachedIndex { file: file.clone(), index: index.clone() });
        Ok(Some(Segment::new(file, Some(index))))
    }

    /// Drops the indexes of segments that have gone.
    pub(super) fn keep_indexes_of(&self, segments: &[SegmentFile]) {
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
