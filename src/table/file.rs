//! The dataset file: blocks of packed chunks, read in place through a memory map.
//!
//! Little-endian: magic and format version, the blocks, an [`Entry`] per chunk, the [`Contents`] as JSON, and a
//! trailer. That has the offsets of the entries and of the contents, and the checksum of both.

use std::fs::File;
use std::io::{Seek, Write};
use std::sync::Arc;

use bytemuck::cast_slice;
use memmap2::Mmap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::overlay::Overlay;
use super::packed::{Codes, Lanes, Numbers, Packed, Width, each_code};
use super::{NewColumn, Summary};
use crate::base::{Error, Result, fail, start_afresh};
use crate::cell::number::POWERS_OF_TEN;

const MAGIC: &[u8; 12] = b"logitd table";
/// Format 2 added [`Storage::Keys`].
const FORMAT: u32 = 2;
const HEADER_BYTES: usize = 16;
/// The disk is given the file in steps of this size, so that little is left to wait for at the end.
const WRITE_AHEAD_BYTES: usize = 16 << 20;

/// The most rows in a block.
pub const BLOCK_ROWS: usize = 8192;
static NO_NUMBERS: [u8; BLOCK_ROWS] = [u8::MAX; BLOCK_ROWS];
static NO_CODES: [u8; BLOCK_ROWS] = [0; BLOCK_ROWS];

const _: () = assert!(cfg!(target_endian = "little"), "dataset files are read in place and are little-endian");

/// An [`Entry`], or the trailer, as the file holds it.
type Words = [u64; 3];

/// Where one column of one block lies, and how its numbers are packed.
#[derive(Clone, Copy)]
struct Entry {
    offset: u64,
    base: f64,
    width: Width,
    decimals: u8,
    has_missing: bool,
}

impl Entry {
    fn to_words(self) -> Words {
        let packing = [self.width as u8, self.decimals, self.has_missing.into(), 0, 0, 0, 0, 0];
        [self.offset, self.base.to_bits(), u64::from_le_bytes(packing)]
    }

    fn from_words([offset, base, packing]: Words) -> Option<Self> {
        let [width, decimals, has_missing, ..] = packing.to_le_bytes();
        let width = *Width::ALL.get(usize::from(width))?;
        Some(Self { offset, base: f64::from_bits(base), width, decimals, has_missing: has_missing != 0 })
    }
}

#[derive(Serialize, Deserialize)]
struct Block {
    rows: usize,
    start: usize,
    end: usize,
    checksum: u32,
}

/// One value of a text column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Level {
    /// Each way it was written, the first one first.
    pub spellings: Vec<String>,
}

/// How a column's chunks are to be read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    Numbers,
    Levels(Vec<Level>),
    /// Text with too many distinct values for levels. A hash of each cell still tells which rows belong together.
    Keys(CodedBlocks),
    /// Such text in format 1, which kept nothing of it.
    Omitted,
}

/// A column's first blocks, which were stored as codes before it was known to have too many values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CodedBlocks {
    pub blocks: usize,
    /// For the codes 1, 2, ….
    pub hashes: Vec<u64>,
}

/// As many bits of a hash as a double holds.
pub fn key_of(hash: u64) -> f64 {
    (hash >> (u64::BITS + 1 - f64::MANTISSA_DIGITS)) as f64
}

#[derive(Serialize, Deserialize)]
struct Contents {
    summary: Summary,
    storage: Vec<Storage>,
    blocks: Vec<Block>,
}

pub struct KeptColumn {
    /// Its position among the chunks of each block.
    pub chunk: usize,
    pub storage: Storage,
}

pub struct Writer<'a> {
    file: &'a File,
    length: usize,
    entries: Vec<Vec<Entry>>,
    blocks: Vec<Block>,
    buffer: Vec<u8>,
}

impl<'a> Writer<'a> {
    /// Starts the file afresh.
    pub fn new(mut file: &'a File) -> Result<Self> {
        start_afresh(file)?;
        file.write_all(&[&MAGIC[..], &FORMAT.to_le_bytes()].concat())?;
        Ok(Self { file, length: HEADER_BYTES, entries: Vec::new(), blocks: Vec::new(), buffer: Vec::new() })
    }

    pub fn block(&mut self, rows: usize, chunks: impl Iterator<Item = Packed>) -> Result<()> {
        self.buffer.clear();
        let mut entries = Vec::new();
        for Packed { width, base, decimals, has_missing, bytes } in chunks {
            let offset = (self.length + self.buffer.len()) as u64;
            entries.push(Entry { offset, base, width, decimals, has_missing });
            self.buffer.extend(&bytes);
            // Each chunk starts where vector loads are quick.
            self.buffer.resize((self.length + self.buffer.len()).next_multiple_of(32) - self.length, 0);
        }
        self.entries.push(entries);
        self.file.write_all(&self.buffer)?;
        let start = self.length;
        let end = start + self.buffer.len();
        self.blocks.push(Block { rows, start, end, checksum: crc32fast::hash(&self.buffer) });
        self.length = end;
        if start / WRITE_AHEAD_BYTES != end / WRITE_AHEAD_BYTES {
            start_writing_to_disk(self.file);
        }
        Ok(())
    }

    pub fn held_bytes(&self) -> usize {
        // Twice, because `finish` copies them.
        2 * self.entries.len() * self.entries.first().map_or(0, Vec::len) * size_of::<Entry>()
    }

    /// `kept` has one entry for each column of the summary.
    pub fn finish(mut self, summary: Summary, kept: Vec<KeptColumn>) -> Result<Summary> {
        let mut index = Vec::new();
        for block in &self.entries {
            for column in &kept {
                index.extend(bytemuck::bytes_of(&block[column.chunk].to_words()));
            }
        }
        let contents_at = (self.length + index.len()) as u64;
        let contents =
            Contents { summary, storage: kept.into_iter().map(|column| column.storage).collect(), blocks: self.blocks };
        serde_json::to_writer(&mut index, &contents).map_err(Error::internal)?;
        let trailer: Words = [self.length as u64, contents_at, crc32fast::hash(&index).into()];
        index.extend(bytemuck::bytes_of(&trailer));
        self.file.write_all(&index)?;
        Ok(contents.summary)
    }
}

/// Returns without waiting. A failure shows when the file is synced.
#[cfg(target_os = "linux")]
fn start_writing_to_disk(file: &File) {
    // SAFETY: the call takes no memory, and the descriptor is open.
    #[allow(unsafe_code)]
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, libc::SYNC_FILE_RANGE_WRITE)
    };
}

#[cfg(not(target_os = "linux"))]
fn start_writing_to_disk(_: &File) {}

/// A stored dataset, open for reading.
#[derive(Clone)]
pub struct Table {
    map: Arc<Mmap>,
    entries: Arc<Vec<Entry>>,
    contents: Arc<Contents>,
    overlay: Overlay,
}

impl Table {
    /// Opens a file that [`ingest`](crate::ingest) wrote, and checks all of it.
    ///
    /// The table reads a temporary copy, so the file may be changed afterwards.
    pub fn open(mut file: &File) -> Result<Self> {
        let mut copy = tempfile::tempfile()?;
        file.rewind()?;
        std::io::copy(&mut file, &mut copy)?;
        Self::map(&copy)
    }

    /// As [`Self::open`] without the copy, for a file that only this crate holds and that it never writes again.
    pub(crate) fn map(file: &File) -> Result<Self> {
        // SAFETY: a dataset file is written once, before it is first mapped, and is only ever unlinked after that.
        #[allow(unsafe_code)]
        let map = unsafe { Mmap::map(file) }?;
        if format_of(&map) > Some(FORMAT) {
            fail!(
                Internal,
                "the dataset's file is damaged or comes from a newer logitd; upgrade, or upload the data again"
            );
        }
        let Some((entries, contents)) = index(&map) else {
            fail!(Internal, "the dataset's file is damaged; restore it from a backup, or upload the data again");
        };
        Ok(Self { map: map.into(), entries: entries.into(), contents: contents.into(), overlay: Overlay::default() })
    }

    /// The columns and the row count.
    pub fn summary(&self) -> &Summary {
        self.overlay.summary.as_ref().unwrap_or(&self.contents.summary)
    }

    /// Adds a column at the end, or replaces the one of that name. The file stays as it is.
    pub(crate) fn set_column(&mut self, column: NewColumn) {
        self.overlay.set_column(&self.contents.summary, column);
    }

    /// From now on only these rows, by block and row, take part in a fit or an evaluation.
    pub(crate) fn keep(&mut self, rows: Vec<Vec<bool>>) {
        self.overlay.kept = Some(rows.into());
    }

    /// `None` if the table has no filter.
    pub(crate) fn kept(&self, block: usize) -> Option<&[bool]> {
        Some(&self.overlay.kept.as_ref()?[block])
    }

    pub(crate) fn blocks(&self) -> usize {
        self.contents.blocks.len()
    }

    pub(crate) fn block_rows(&self, block: usize) -> usize {
        self.contents.blocks[block].rows
    }

    /// The levels behind a column's codes 1, 2, …, if it is stored as codes.
    pub(crate) fn levels(&self, column: usize) -> Option<&[Level]> {
        if let Some(added) = self.overlay.column(column) {
            return added.levels.as_deref();
        }
        match &self.contents.storage[column] {
            Storage::Levels(levels) => Some(levels),
            _ => None,
        }
    }

    pub(crate) fn holds_numbers(&self, column: usize) -> bool {
        match self.overlay.column(column) {
            Some(added) => added.levels.is_none(),
            None => matches!(self.contents.storage[column], Storage::Numbers),
        }
    }

    /// For text with too many values for levels: a number for each row, which is the same for the same text. NaN is a
    /// missing value. `None` for any other column, and in a file of format 1.
    pub(crate) fn key_hashes(&self, block: usize, column: usize) -> Option<Vec<f64>> {
        let (None, Some(Storage::Keys(coded))) = (self.overlay.column(column), self.contents.storage.get(column))
        else {
            return None;
        };
        let mut keys = Vec::new();
        if block < coded.blocks {
            let key = |code: usize| coded.hashes.get(code.wrapping_sub(1)).map_or(f64::NAN, |hash| key_of(*hash));
            each_code!(self.codes(block, column), |codes| keys
                .extend(codes.iter().map(|code| key(usize::from(*code)))));
        } else {
            self.numbers(block, column).decode(&mut keys);
        }
        Some(keys)
    }

    fn chunk(&self, block: usize, column: usize) -> (Entry, &[u8]) {
        if let Some(added) = self.overlay.column(column) {
            let chunk = &added.chunks[block];
            let Packed { width, base, decimals, has_missing, .. } = chunk.packing;
            let entry = Entry { offset: 0, base, width, decimals, has_missing };
            return (entry, &cast_slice(&chunk.words)[..self.block_rows(block) * width.bytes()]);
        }
        let entry = self.entries[block * self.contents.storage.len() + column];
        (entry, &self.map[entry.offset as usize..][..self.block_rows(block) * entry.width.bytes()])
    }

    pub(crate) fn numbers(&self, block: usize, column: usize) -> Numbers<'_> {
        let (entry, bytes) = self.chunk(block, column);
        let lanes = match entry.width {
            Width::Nothing => Lanes::U8(&NO_NUMBERS[..self.block_rows(block)]),
            Width::U8 => Lanes::U8(bytes),
            Width::U16 => Lanes::U16(cast_slice(bytes)),
            Width::I32 => Lanes::I32(cast_slice(bytes)),
            Width::F32 => Lanes::F32(cast_slice(bytes)),
            Width::F64 => Lanes::F64(cast_slice(bytes)),
        };
        let has_missing = entry.has_missing || entry.width == Width::Nothing;
        Numbers { lanes, base: entry.base, divisor: POWERS_OF_TEN[usize::from(entry.decimals)], has_missing }
    }

    pub(crate) fn codes(&self, block: usize, column: usize) -> Codes<'_> {
        let (entry, bytes) = self.chunk(block, column);
        match entry.width {
            Width::U8 => Codes::U8(bytes),
            Width::U16 => Codes::U16(cast_slice(bytes)),
            _ => Codes::U8(&NO_CODES[..self.block_rows(block)]),
        }
    }
}

fn format_of(bytes: &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.strip_prefix(MAGIC)?.first_chunk()?))
}

/// The entries and contents, if every checksum holds and every chunk lies within its block.
fn index(bytes: &[u8]) -> Option<(Vec<Entry>, Contents)> {
    let (body, trailer) = bytes.split_at(bytes.len().checked_sub(size_of::<Words>())?);
    let [entries_at, contents_at, checksum] = bytemuck::pod_read_unaligned::<Words>(trailer).map(|word| word as usize);
    if !(1..=FORMAT).contains(&format_of(bytes)?) || crc32fast::hash(body.get(entries_at..)?) as usize != checksum {
        return None;
    }
    let words: &[Words] = bytemuck::try_cast_slice(body.get(entries_at..contents_at)?).ok()?;
    let entries: Vec<_> = words.iter().copied().map(Entry::from_words).collect::<Option<_>>()?;
    let contents: Contents = serde_json::from_slice(&body[contents_at..]).ok()?;
    let columns = contents.summary.columns.len();
    let is_sound = columns > 0
        && contents.storage.len() == columns
        && entries.len() == columns * contents.blocks.len()
        && contents
            .blocks
            .par_iter()
            .zip(entries.par_chunks(columns))
            .all(|(block, entries)| block.is_whole(body, entries));
    is_sound.then_some((entries, contents))
}

impl Block {
    fn is_whole(&self, file: &[u8], entries: &[Entry]) -> bool {
        self.rows <= BLOCK_ROWS
            && file.get(self.start..self.end).is_some_and(|stored| crc32fast::hash(stored) == self.checksum)
            && entries.iter().all(|entry| self.holds(entry))
    }

    fn holds(&self, entry: &Entry) -> bool {
        let room = self.end.checked_sub(entry.offset as usize);
        room.is_some_and(|room| self.rows * entry.width.bytes() <= room)
            && entry.offset.is_multiple_of(8)
            && usize::from(entry.decimals) < POWERS_OF_TEN.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Allowance, ReadOptions, ingest};

    #[test]
    fn text_with_too_many_values_keeps_a_key_for_each() {
        const CUSTOMERS: usize = 15_000;
        let mut csv = String::from("customer,x\n,1\n");
        for prefix in ["c", "C"] {
            csv.extend((0..CUSTOMERS).map(|customer| format!("{prefix}-{customer}x,1\n")));
        }
        let [mut input, stored] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        input.write_all(csv.as_bytes()).unwrap();
        ingest(&input, &stored, &ReadOptions::default(), &Allowance::default()).unwrap();
        let table = Table::open(&stored).unwrap();
        let keys: Vec<_> = (0..table.blocks()).flat_map(|block| table.key_hashes(block, 0).unwrap()).collect();
        let (first, second) = keys[1..].split_at(CUSTOMERS);
        assert!(keys[0].is_nan() && first == second && table.key_hashes(0, 1).is_none());
        assert_eq!(first.iter().map(|key| key.to_bits()).collect::<foldhash::HashSet<_>>().len(), CUSTOMERS);
    }
}
