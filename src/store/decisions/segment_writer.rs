//! Makes a segment from entries that come in order.

use std::io::Write;

use tempfile::NamedTempFile;

use super::entry::{DecisionId, Entry, KeyDigest};
use super::frame::FORMAT;
use super::keyring::Keyring;
use super::segment::{Block, Index, Inputs, VersionInSegment};
use crate::base::{Error, Result};

/// A look-up reads one block of each segment, an erasure moves one, and an index has a line for each.
const BLOCK_BYTES: usize = 16 << 10;
/// A block grows up to this size to keep a key's decisions together.
const LARGEST_BLOCK_BYTES: usize = 64 << 10;

/// Where a segment is until it is stored.
pub enum Draft {
    InMemory(Vec<u8>),
    OnDisk(NamedTempFile),
}

impl Draft {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::InMemory(written) => written.extend_from_slice(bytes),
            Self::OnDisk(file) => file.write_all(bytes)?,
        }
        Ok(())
    }
}

pub struct WrittenSegment {
    pub draft: Draft,
    pub keyring: Option<Keyring>,
}

pub struct SegmentWriter {
    draft: Draft,
    written_bytes: u64,
    index: Index,
    block: Vec<u8>,
    first_in_block: Option<DecisionId>,
    last: Option<DecisionId>,
}

impl SegmentWriter {
    pub fn new(draft: Draft, is_encrypted: bool) -> Self {
        let keyring = is_encrypted.then(Keyring::default);
        let index = Index { format: FORMAT, first_at: i64::MAX, first_expiry: i64::MAX, keyring, ..Index::default() };
        Self { draft, written_bytes: 0, index, block: Vec::new(), first_in_block: None, last: None }
    }

    /// Entries must come in order. One that comes again is written once. `inputs` are its version's.
    pub fn push(&mut self, entry: &Entry, inputs: &Inputs) -> Result<()> {
        if self.last == Some(entry.id) {
            return Ok(());
        }
        let is_same_key = self.last.is_some_and(|last| last.key == entry.id.key);
        if self.block.len() >= if is_same_key { LARGEST_BLOCK_BYTES } else { BLOCK_BYTES } {
            self.end_block()?;
        }
        if self.first_in_block.is_none() {
            self.first_in_block = Some(self.start_of_block(entry.id));
        }
        self.last = Some(entry.id);
        entry.write(&mut self.block);

        self.index.first_at = self.index.first_at.min(entry.id.at);
        self.index.first_expiry = self.index.first_expiry.min(entry.expires_at);
        let version = self.index.versions.entry(entry.version);
        let version = version.or_insert_with(|| VersionInSegment { inputs: inputs.clone(), last_expiry: i64::MIN });
        version.last_expiry = version.last_expiry.max(entry.expires_at);
        Ok(())
    }

    /// The index outlives a vacated block, so where it can it does not say whose decision began one, or when.
    fn start_of_block(&self, first: DecisionId) -> DecisionId {
        if self.index.keyring.is_none() {
            return first;
        }
        if self.index.blocks.is_empty() {
            return DecisionId::before_all(KeyDigest([0; 2]));
        }
        match self.last {
            Some(last) if last.key < first.key => DecisionId::before_all(first.key.shortened_after(last.key)),
            _ => first,
        }
    }

    /// Keeps a damaged block under its old checksum, so that readers still learn that something is missing.
    pub fn push_damaged(&mut self, block: &Block, stored: &[u8]) -> Result<()> {
        self.end_block()?;
        self.last = None;
        self.write_block(block.first, stored.to_vec(), Some(block.checksum))
    }

    fn end_block(&mut self) -> Result<()> {
        let Some(first) = self.first_in_block.take() else { return Ok(()) };
        let packed = lz4_flex::block::compress_prepend_size(&self.block);
        self.block.clear();
        self.write_block(first, packed, None)
    }

    fn write_block(&mut self, first: DecisionId, mut bytes: Vec<u8>, old_checksum: Option<u32>) -> Result<()> {
        if let Some(keyring) = &mut self.index.keyring {
            keyring.encrypt(&mut bytes)?;
        }
        self.draft.append(&bytes)?;
        let span = self.written_bytes..self.written_bytes + bytes.len() as u64;
        self.written_bytes = span.end;
        let checksum = old_checksum.unwrap_or_else(|| crc32fast::hash(&bytes));
        self.index.blocks.push(Block { first, span, checksum });
        Ok(())
    }

    /// `None` if it was given no entry.
    pub fn finish(mut self) -> Result<Option<WrittenSegment>> {
        self.end_block()?;
        if self.index.blocks.is_empty() {
            return Ok(None);
        }
        let index = serde_json::to_vec(&self.index).map_err(Error::internal)?;
        self.draft.append(&index)?;
        self.draft.append(&(index.len() as u32).to_le_bytes())?;
        self.draft.append(&crc32fast::hash(&index).to_le_bytes())?;
        Ok(Some(WrittenSegment { draft: self.draft, keyring: self.index.keyring }))
    }
}
