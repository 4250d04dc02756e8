//! What decoding a Parquet file would cost, found first because running out of stack or memory cannot be caught.

use std::io::{self, BufReader, Read, Seek};

use ::parquet::arrow::ProjectionMask;
use ::parquet::basic::Compression;
use ::parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::FORMAT;
use super::structs::{FILE_METADATA, PAGE_HEADER, SCHEMA_ELEMENT};
use super::thrift::{FALSE, LIST, STRUCT, Thrift};
use crate::base::{Result, fail, limits};
use crate::table::Allowance;
use crate::table::source::binary::Binary;
use crate::table::source::damage::corrupt;
use crate::table::source::extent::Extent;

/// Field numbers: in the file's metadata, and in one of its schema's elements.
const SCHEMA: i64 = 2;
const NUM_CHILDREN: i64 = 5;
const DICTIONARY_PAGE: i32 = 2;
/// About how much larger a footer is once it is decoded.
const FOOTER_GROWTH: u64 = 12;

/// The memory that the decoded footer takes. It fails if the footer is corrupt, or too deep to decode.
pub fn footer_memory(file: &Extent) -> Result<u64> {
    let unreadable = || corrupt(FORMAT, "its footer cannot be read");
    let footer = find_footer(file).ok_or_else(unreadable)?;
    if schema_depth(BufReader::new(footer.clone())).ok_or_else(unreadable)? > limits::JSON_DEPTH {
        fail!(TooLarge, "the Parquet schema is nested deeper than the limit of {} levels", limits::JSON_DEPTH);
    }
    Ok(FOOTER_GROWTH * footer.length())
}

/// The file ends with its footer, the footer's length, and a signature.
fn find_footer(file: &Extent) -> Option<Extent> {
    let end = file.length().checked_sub(8)?;
    let length = Binary::little_endian(file.from(end)).u32().ok()?.into();
    Some(file.slice(end.checked_sub(length)?, length))
}

fn schema_depth(footer: impl Read) -> Option<usize> {
    let mut footer = Thrift(footer);
    let mut deepest = 0;
    let mut id = 0;
    while let Some(kind) = footer.field(&mut id)? {
        match (id, kind) {
            (SCHEMA, LIST) => deepest = deepest.max(depth_of_elements(&mut footer)?),
            (SCHEMA, _) => return None,
            _ => footer.skip(kind, FILE_METADATA.field(id), 0)?,
        }
    }
    Some(deepest)
}

/// The schema is a flat list in which each element says how many of those after it are its children.
fn depth_of_elements(footer: &mut Thrift<impl Read>) -> Option<usize> {
    let elements = footer.list().filter(|list| list.item_kind == STRUCT)?;
    let mut deepest = 0;
    // For each group that is open, how many of its children are still to come.
    let mut children_left = Vec::<i32>::new();
    for _ in 0..elements.length {
        let [children] = footer.integers(SCHEMA_ELEMENT, [&[NUM_CHILDREN]])?;
        while children_left.last() == Some(&0) {
            children_left.pop();
        }
        if let Some(left) = children_left.last_mut() {
            *left -= 1;
        }
        if children > 0 && children_left.len() <= limits::JSON_DEPTH {
            children_left.push(children);
        }
        deepest = deepest.max(children_left.len());
    }
    Some(deepest)
}

struct PageHeader {
    is_dictionary: bool,
    expanded_bytes: u64,
    stored_bytes: u64,
    /// In version 2, a page starts with its levels, which are never compressed.
    level_bytes: u64,
    is_compressed: bool,
}

impl PageHeader {
    fn read(bytes: impl Read) -> Option<Self> {
        let fields = Thrift(bytes).integers(PAGE_HEADER, [&[1], &[2], &[3], &[8, 5], &[8, 6], &[8, 7]])?;
        let [kind, expanded, stored, definitions, repetitions, compressed] = fields;
        let size = |stated: i32| u64::try_from(stated).ok();
        Some(Self {
            is_dictionary: kind == DICTIONARY_PAGE,
            expanded_bytes: size(expanded)?,
            stored_bytes: size(stored)?,
            level_bytes: size(stored)?.min(size(definitions)? + size(repetitions)?),
            is_compressed: compressed != i32::from(FALSE),
        })
    }
}

/// The most bytes of pages that are open at once: a dictionary and one more page of each column. The pages' own headers
/// tell, since some writers make one page of a whole column, and the footer's totals may be false.
pub fn page_memory(
    file: &Extent,
    groups: &[RowGroupMetaData],
    used: &ProjectionMask,
    allowance: &Allowance,
) -> Result<u64> {
    let mut most = 0;
    let mut expanded_so_far = 0;
    for group in groups {
        let mut open = 0;
        for (_, chunk) in group.columns().iter().enumerate().filter(|(leaf, _)| used.leaf_included(*leaf)) {
            open += chunk_memory(file, chunk, allowance, &mut expanded_so_far)?;
        }
        most = most.max(open);
    }
    Ok(most)
}

/// The expanded bytes of one column's pages that are held at once.
fn chunk_memory(
    file: &Extent,
    chunk: &ColumnChunkMetaData,
    allowance: &Allowance,
    expanded_so_far: &mut u64,
) -> Result<u64> {
    let unreadable = || corrupt(FORMAT, "a page's header cannot be read");
    let size = |stated: i64| u64::try_from(stated).map_err(|_| unreadable());
    let mut at = size(chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()))?;
    let end = at + size(chunk.compressed_size())?;
    let mut dictionary = 0;
    let mut largest = 0;
    while at < end {
        let mut reader = BufReader::with_capacity(256, file.from(at));
        let page = PageHeader::read(&mut reader).ok_or_else(unreadable)?;
        at += reader.stream_position()?;
        let values = file.slice(at + page.level_bytes, page.stored_bytes - page.level_bytes);
        at += page.stored_bytes;
        *expanded_so_far += page.expanded_bytes;
        allowance.check(*expanded_so_far)?;
        if page.is_compressed && outgrows(values, chunk.compression(), page.expanded_bytes, allowance) {
            return Err(corrupt(FORMAT, "a page is larger than its header says"));
        }
        if page.is_dictionary {
            dictionary += page.expanded_bytes;
        } else {
            largest = largest.max(page.expanded_bytes).max(page.stored_bytes);
        }
    }
    Ok(dictionary + largest)
}

/// The decoder expands these codecs whole before it looks at the stated size, so a page that could fill the memory is
/// measured first. Any other fault is left for the decoder to report.
fn outgrows(values: Extent, codec: Compression, stated: u64, allowance: &Allowance) -> bool {
    let stored = values.length();
    let may_harm = |most_ratio: u64| stored * most_ratio > allowance.memory.limit() / 8;
    let expanding: Box<dyn Read> = match codec {
        Compression::GZIP(_) if may_harm(1032) => Box::new(flate2::read::MultiGzDecoder::new(values)),
        Compression::LZ4 if may_harm(255) => Box::new(lz4_flex::frame::FrameDecoder::new(values)),
        Compression::BROTLI(_) => Box::new(brotli::Decompressor::new(values, 32 << 10)),
        _ => return false,
    };
    io::copy(&mut expanding.take(stated + 1), &mut io::sink()).is_ok_and(|found| found > stated)
}

/// Reads bytes as a footer and as a page's header, for `tests/fuzz`. Returns the depth of the footer's schema.
pub fn guard(bytes: &[u8]) -> Option<usize> {
    if let Some(page) = PageHeader::read(bytes) {
        assert!(page.level_bytes <= page.stored_bytes);
    }
    schema_depth(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_cannot_hide_in_a_mistyped_field() {
        // The decoder takes the version for a number, and so would go on to read this "text" as the schema.
        assert_eq!(guard(b"\x18\x09\x19\x3c\x55\x02\x00\x55\x02\x00\x00\x00"), None);
        // A count of children that is declared as a boolean.
        assert_eq!(guard(b"\x29\x2c\x52\x00\x52\x00\x00"), None);
    }

    #[test]
    fn any_bytes_get_a_depth_that_they_could_declare_or_none() {
        // A schema of three groups, one inside another, around one column.
        let footer = b"\x15\x02\x19\x4c\x55\x02\x00\x55\x02\x00\x55\x02\x00\x00\x00";
        assert_eq!(guard(footer), Some(3));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let mut bytes = footer.to_vec();
            for _ in 0..random.usize(1..6) {
                bytes.insert(random.usize(..bytes.len()), random.u8(..));
            }
            assert!(guard(&bytes).is_none_or(|depth| 3 * depth <= bytes.len()), "{bytes:?}");
        }
    }
}
