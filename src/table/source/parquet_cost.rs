//! What decoding a Parquet file would cost, found first because running out of stack or memory cannot be caught.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use ::parquet::arrow::ProjectionMask;
use ::parquet::basic::Compression;
use ::parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::Allowance;
use super::parquet::corrupt;
use super::thrift::{FALSE, LIST, STRUCT, Thrift};
use crate::base::{Result, fail, limits};

/// Field numbers: in the file's metadata, and in one of its schema's elements.
const SCHEMA: i64 = 2;
const NUM_CHILDREN: i64 = 5;
/// A page's type, its expanded and stored sizes and, in version 2, the sizes of its levels and whether the rest is compressed.
const PAGE_HEADER: [&[i64]; 6] = [&[1], &[2], &[3], &[8, 5], &[8, 6], &[8, 7]];
const DICTIONARY_PAGE: i32 = 2;

pub fn check_depth(file: &File) -> Result<()> {
    if depth(file).ok_or_else(|| corrupt("its footer cannot be read"))? > limits::JSON_DEPTH {
        fail!(TooLarge, "the Parquet schema is nested deeper than the limit of {} levels", limits::JSON_DEPTH);
    }
    Ok(())
}

/// The schema is a flat list in which each element says how many of those after it are its children.
fn depth(mut file: &File) -> Option<usize> {
    let mut length = [0; 4];
    file.seek(SeekFrom::End(-8)).and_then(|_| file.read_exact(&mut length)).ok()?;
    file.seek(SeekFrom::End(-8 - i64::from(u32::from_le_bytes(length)))).ok()?;
    let (mut footer, mut deepest, mut id) = (Thrift(BufReader::new(file)), 0, 0);
    while let Some(kind) = footer.field(&mut id)? {
        if id != SCHEMA {
            footer.skip(kind, 0)?;
            continue;
        }
        let (count, _) = footer.list().filter(|list| (kind, list.1) == (LIST, STRUCT))?;
        let mut open = Vec::<i32>::new();
        for _ in 0..count {
            let [children] = footer.integers([&[NUM_CHILDREN]])?;
            while open.pop_if(|left| *left == 0).is_some() {}
            open.last_mut().into_iter().for_each(|left| *left -= 1);
            open.extend((children > 0 && open.len() <= limits::JSON_DEPTH).then_some(children));
            deepest = deepest.max(open.len());
        }
    }
    Some(deepest)
}

/// The most bytes of pages that are open at once: a dictionary and one more page of each column. The pages' own headers
/// tell, since some writers make one page of a whole column, and the footer's totals may be false.
pub fn page_memory(
    file: &File,
    groups: &[RowGroupMetaData],
    used: &ProjectionMask,
    allowance: &Allowance,
) -> Result<u64> {
    let (mut most, mut expanded) = (0, 0);
    for group in groups {
        let mut open = 0;
        for (_, chunk) in group.columns().iter().enumerate().filter(|(leaf, _)| used.leaf_included(*leaf)) {
            open += pages(file, chunk, allowance, &mut expanded)?;
        }
        most = most.max(open);
    }
    Ok(most)
}

/// The expanded bytes of one column's pages that are held at once. Every page adds to `all`, the file's total so far.
fn pages(file: &File, chunk: &ColumnChunkMetaData, allowance: &Allowance, all: &mut u64) -> Result<u64> {
    let unreadable = || corrupt("a page's header cannot be read");
    let size = |stated: i64| u64::try_from(stated).map_err(|_| unreadable());
    let mut at = size(chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()))?;
    let end = at + size(chunk.compressed_size())?;
    let (mut reader, mut dictionary, mut largest) = (BufReader::with_capacity(256, file), 0, 0);
    while at < end {
        let header = reader.seek(SeekFrom::Start(at)).ok().and_then(|_| Thrift(&mut reader).integers(PAGE_HEADER));
        let [kind, expanded, stored, definitions, repetitions, compressed] = header.ok_or_else(unreadable)?;
        let (expanded, stored) = (size(expanded.into())?, size(stored.into())?);
        let levels = stored.min(size(definitions.into())? + size(repetitions.into())?);
        at = reader.stream_position()? + stored;
        *all += expanded;
        allowance.check(*all)?;
        reader.seek_relative(levels as i64)?;
        let values = reader.by_ref().take(stored - levels);
        if compressed != i32::from(FALSE) && outgrows(values, chunk.compression(), expanded, allowance) {
            return Err(corrupt("a page is larger than its header says"));
        }
        if kind == DICTIONARY_PAGE { dictionary += expanded } else { largest = largest.max(expanded.max(stored)) }
    }
    Ok(dictionary + largest)
}

/// The decoder expands these codecs whole before it looks at the stated size, so a page that could fill the memory is
/// measured first. Any other fault is left for the decoder to report.
fn outgrows(values: io::Take<impl Read>, codec: Compression, stated: u64, allowance: &Allowance) -> bool {
    let stored = values.limit();
    let may_harm = |most_ratio: u64| stored * most_ratio > allowance.memory.limit() / 8;
    let expanding: Box<dyn Read> = match codec {
        Compression::GZIP(_) if may_harm(1032) => Box::new(flate2::read::MultiGzDecoder::new(values)),
        Compression::LZ4 if may_harm(255) => Box::new(lz4_flex::frame::FrameDecoder::new(values)),
        Compression::BROTLI(_) => Box::new(brotli::Decompressor::new(values, 32 << 10)),
        _ => return false,
    };
    io::copy(&mut expanding.take(stated + 1), &mut io::sink()).is_ok_and(|found| found > stated)
}
