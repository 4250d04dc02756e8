//! A file of one model's decisions, sorted by id. Under one name it never changes.
//!
//! It is blocks of entries, each compressed and under a checksum; then its [`Index`] as JSON; then a trailer with the
//! index's length and checksum. A large segment's blocks are encrypted too, with the keys of its [`Keyring`].

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::entry::{DecisionId, Entry, from_format_1};
use super::frame::FORMAT;
use super::keyring::Keyring;
use super::segments::Segment;
use crate::base::{Error, Result, fail};
use crate::scoring::LoggedInput;

const TRAILER_BYTES: u64 = 8;

pub type Inputs = Arc<[LoggedInput]>;

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub format: u32,
    /// The time of its oldest decision.
    pub first_at: i64,
    pub first_expiry: i64,
    pub versions: BTreeMap<i64, VersionInSegment>,
    pub blocks: Vec<Block>,
    #[serde(skip)]
    pub keyring: Option<Keyring>,
}

#[derive(Serialize, Deserialize)]
pub struct VersionInSegment {
    pub inputs: Inputs,
    pub last_expiry: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Block {
    /// It is no later than the block's first decision, and later than every one before the block.
    pub first: DecisionId,
    pub span: Range<u64>,
    /// Of the bytes as they are stored.
    pub checksum: u32,
}

/// What a block's bytes turn out to be.
pub enum Content {
    /// In today's format.
    Entries(Vec<u8>),
    /// Its decisions were erased, or are in another segment.
    Vacated,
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

    /// From 0 to 1.
    pub fn vacated_share(&self) -> f64 {
        let Some(keyring) = &self.keyring else { return 0.0 };
        keyring.vacated_blocks().count() as f64 / self.blocks.len() as f64
    }

    /// `stored` is the bytes of that block's span.
    pub fn unpack(&self, block: usize, stored: &[u8]) -> Content {
        if self.keyring.as_ref().is_some_and(|keyring| keyring.is_vacated(block)) {
            return Content::Vacated;
        }
        if crc32fast::hash(stored) != self.blocks[block].checksum {
            return Content::Damaged;
        }
        let Some(keyring) = &self.keyring else { return self.decompress(stored) };
        keyring.decrypt(block, &mut stored.to_vec()).map_or(Content::Damaged, |packed| self.decompress(packed))
    }

    fn decompress(&self, packed: &[u8]) -> Content {
        match lz4_flex::block::decompress_size_prepended(packed) {
            Ok(entries) if self.format == 1 => Content::Entries(from_format_1(&entries)),
            Ok(entries) => Content::Entries(entries),
            Err(_) => Content::Damaged,
        }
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
