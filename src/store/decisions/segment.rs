//! A file of one model's decisions, sorted by id. Under one name it never changes.
//!
//! It is blocks of entries, each compressed and under a checksum; then its [`Index`] as JSON; then a trailer with the
//! index's length and checksum. An erasure may vacate a block, which is then a tag and zeros.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use super::entry::{DecisionId, Entry, from_format_1};
use super::frame::FORMAT;
use super::segments::Segment;
use crate::base::{Error, Result, fail};
use crate::scoring::LoggedInput;

/// A look-up reads one block of each segment, an erasure moves one, and an index has a line for each.
const BLOCK_BYTES: usize = 32 << 10;
/// Read as the length that begins a sound block, this would be over a gigabyte.
pub const VACATED: &[u8] = b"vacated.";
pub const TRAILER_BYTES: u64 = 8;

pub type Inputs = Arc<[LoggedInput]>;

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    format: u32,
    /// The time of its oldest decision.
    pub first_at: i64,
    pub first_expiry: i64,
    pub versions: BTreeMap<i64, VersionInSegment>,
    pub blocks: Vec<Block>,
}

#[derive(Serialize, Deserialize)]
pub struct VersionInSegment {
    pub inputs: Inputs,
    pub last_expiry: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Block {
    pub first: DecisionId,
    pub span: Range<u64>,
    checksum: u32,
}

/// What a block's bytes turn out to be.
pub enum Content {
    /// In today's format.
    Entries(Vec<u8>),
    /// Its decisions were erased, or are in another segment. A crash can have left some of their bytes.
    Vacated {
        has_remains: bool,
    },
    Damaged,
}

pub struct Trailer {
    /// Where the index is.
    pub span: Range<u64>,
    checksum: u32,
}

impl Trailer {
    pub fn span_in(file_bytes: u64) -> Range<u64> {
        file_bytes.saturating_sub(TRAILER_BYTES)..file_bytes
    }

    pub fn parse(bytes: &[u8], file_bytes: u64) -> Option<Self> {
        let ([length, checksum], []) = bytes.as_chunks() else { return None };
        let end = file_bytes.checked_sub(TRAILER_BYTES)?;
        let start = end.checked_sub(u32::from_le_bytes(*length).into())?;
        (start < end).then(|| Self { span: start..end, checksum: u32::from_le_bytes(*checksum) })
    }
}

impl Index {
    /// `None` if it is damaged.
    pub fn parse(name: &str, bytes: &[u8], trailer: &Trailer) -> Result<Option<Self>> {
        if crc32fast::hash(bytes) != trailer.checksum {
            return Ok(None);
        }
        match serde_json::from_slice::<Self>(bytes) {
            Ok(index) if index.format <= FORMAT => Ok(Some(index)),
            _ => fail!(Internal, "the decision log's file {name} comes from a newer logitd; upgrade this server"),
        }
    }

    /// The numbers of the blocks that may have decisions of the same key that follow `after`.
    pub fn blocks_of_key(&self, after: DecisionId) -> Range<usize> {
        let start = self.blocks.partition_point(|block| block.first <= after).saturating_sub(1);
        start..self.blocks.partition_point(|block| block.first.key <= after.key)
    }

    pub fn inputs_of(&self, version: i64) -> Result<&Inputs> {
        Ok(&self.versions.get(&version).ok_or_else(Error::bug)?.inputs)
    }

    /// `packed` is the bytes of that block's span.
    pub fn unpack(&self, block: usize, packed: &[u8]) -> Content {
        if let Some(rest) = packed.strip_prefix(VACATED) {
            return Content::Vacated { has_remains: rest.iter().any(|byte| *byte != 0) };
        }
        if crc32fast::hash(packed) != self.blocks[block].checksum {
            return Content::Damaged;
        }
        match lz4_flex::block::decompress_size_prepended(packed) {
            Ok(entries) if self.format == 1 => Content::Entries(from_format_1(&entries)),
            Ok(entries) => Content::Entries(entries),
            Err(_) => Content::Damaged,
        }
    }
}

pub struct SegmentWriter {
    file: SpooledTempFile,
    written_bytes: u64,
    index: Index,
    block: Vec<u8>,
    first_in_block: Option<DecisionId>,
    last: Option<DecisionId>,
}

impl SegmentWriter {
    pub fn new(file: SpooledTempFile) -> Self {
        let index = Index { format: FORMAT, first_at: i64::MAX, first_expiry: i64::MAX, ..Index::default() };
        Self { file, written_bytes: 0, index, block: Vec::new(), first_in_block: None, last: None }
    }

    /// Entries must come in order. One that comes again is written once. `inputs` are its version's.
    pub fn push(&mut self, entry: &Entry, inputs: &Inputs) -> Result<()> {
        if self.last.replace(entry.id) == Some(entry.id) {
            return Ok(());
        }
        self.index.first_at = self.index.first_at.min(entry.id.at);
        self.index.first_expiry = self.index.first_expiry.min(entry.expires_at);
        let version = self.index.versions.entry(entry.version);
        let version = version.or_insert_with(|| VersionInSegment { inputs: inputs.clone(), last_expiry: i64::MIN });
        version.last_expiry = version.last_expiry.max(entry.expires_at);

        self.first_in_block.get_or_insert(entry.id);
        entry.write(&mut self.block);
        if self.block.len() >= BLOCK_BYTES {
            self.end_block()?;
        }
        Ok(())
    }

    /// Keeps a damaged block as it is, so that readers still learn that something is missing.
    pub fn push_damaged(&mut self, block: &Block, packed: &[u8]) -> Result<()> {
        self.end_block()?;
        self.write_block(block.first, packed, block.checksum)
    }

    fn end_block(&mut self) -> Result<()> {
        let Some(first) = self.first_in_block.take() else { return Ok(()) };
        let packed = lz4_flex::block::compress_prepend_size(&self.block);
        self.block.clear();
        self.write_block(first, &packed, crc32fast::hash(&packed))
    }

    fn write_block(&mut self, first: DecisionId, packed: &[u8], checksum: u32) -> Result<()> {
        self.file.write_all(packed)?;
        let span = self.written_bytes..self.written_bytes + packed.len() as u64;
        self.written_bytes = span.end;
        self.index.blocks.push(Block { first, span, checksum });
        Ok(())
    }

    /// `None` if it was given no entry.
    pub fn finish(mut self) -> Result<Option<SpooledTempFile>> {
        self.end_block()?;
        if self.index.blocks.is_empty() {
            return Ok(None);
        }
        let index = serde_json::to_vec(&self.index).map_err(Error::internal)?;
        self.file.write_all(&index)?;
        self.file.write_all(&(index.len() as u32).to_le_bytes())?;
        self.file.write_all(&crc32fast::hash(&index).to_le_bytes())?;
        Ok(Some(self.file))
    }
}

/// Reads a segment on the local disk from start to end.
pub struct SegmentReader {
    segment: Arc<Segment>,
    file: File,
    next_block: usize,
    block: Vec<u8>,
    /// Where the current entry starts in the block.
    position: usize,
}

impl SegmentReader {
    pub fn new(segment: Arc<Segment>, file: File) -> Self {
        Self { segment, file, next_block: 0, block: Vec::new(), position: 0 }
    }

    /// Gives the next entry, and its version's inputs, to `take`. Returns false at the end.
    pub fn next(&mut self, take: impl FnOnce(&Entry, &Inputs) -> Result<()>) -> Result<bool> {
        if !self.has_entry()? {
            return Ok(false);
        }
        let mut rest = &self.block[self.position..];
        let entry = Entry::take(&mut rest).ok_or_else(Error::bug)?;
        self.position = self.block.len() - rest.len();
        take(&entry, self.segment.index.inputs_of(entry.version)?)?;
        Ok(true)
    }

    /// The id of the entry that [`Self::next`] will give.
    pub fn peek(&mut self) -> Result<Option<DecisionId>> {
        if !self.has_entry()? {
            return Ok(None);
        }
        Ok(Some(Entry::take(&mut &self.block[self.position..]).ok_or_else(Error::bug)?.id))
    }

    /// Reads on while the block is used up.
    fn has_entry(&mut self) -> Result<bool> {
        while self.position == self.block.len() {
            let Some(block) = self.segment.index.blocks.get(self.next_block) else { return Ok(false) };
            let mut packed = vec![0; (block.span.end - block.span.start) as usize];
            self.file.seek(SeekFrom::Start(block.span.start))?;
            self.file.read_exact(&mut packed)?;
            if let Content::Entries(entries) = self.segment.unpack(self.next_block, &packed) {
                self.block = entries;
                self.position = 0;
            }
            self.next_block += 1;
        }
        Ok(true)
    }
}
