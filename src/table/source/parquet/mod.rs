//! Parquet and Arrow IPC, through Arrow arrays.

mod cells;
mod cost;
mod decoders;
mod ipc;
mod schema;
mod structs;
mod thrift;

use std::io::{BufReader, Read};
use std::sync::Arc;

use ::parquet::arrow::ProjectionMask;
use ::parquet::basic::Encoding;
use ::parquet::errors::ParquetError;
use ::parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use ::parquet::file::reader::{ChunkReader, Length};
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use bytes::Bytes;
pub use cost::guard;
use decoders::{Decoders, Decoding};
pub use ipc::read as read_arrow;
use schema::{Columns, Layout};

use super::allowance::PieceMemory;
use super::batch::Value;
use super::damage::corrupt;
use super::extent::Extent;
use super::{Allowance, Context, PIECE_BYTES, Pass, block_rows, long_row};
use crate::base::{Result, limits};

const FORMAT: &str = "Parquet";

pub fn read(file: Extent, context: Context, pass: Pass) -> Result<()> {
    let allowance = context.allowance;
    let _footer = allowance.hold(cost::footer_memory(&file)?)?;
    let Layout { metadata, columns } = Layout::read(&file, context)?;
    let groups = metadata.metadata().row_groups();
    let size = Size::of(groups);
    context.count_expanded(size.bytes.max(size.rows.saturating_mul(metadata.schema().fields().len() as u64)))?;
    if size.bytes_per_row() > limits::ROW_BYTES as u64 {
        return Err(long_row(1));
    }
    let fields = columns.fields();
    let used = ProjectionMask::roots(metadata.parquet_schema(), fields.iter().copied());
    let _pages = allowance.hold(cost::page_memory(&file, groups, &used, allowance)?)?;
    let batch_rows = batch_rows(groups, size, fields.len());
    let threads = if size.rows > batch_rows as u64 { allowance.readers().threads } else { 1 };
    let batches_ahead = batches_ahead(groups, size, batch_rows, fields.len());
    let decoding = Decoding { file: &file, metadata: &metadata, fields: &fields, batch_rows, batches_ahead, threads };
    std::thread::scope(|scope| {
        let mut decoders = Decoders::start(decoding, scope)?;
        let mut rows_read = 0;
        let decode = move || {
            let arrays = decoders.next()?;
            rows_read += row_count(&arrays) as u64;
            if arrays.is_empty() && rows_read != size.rows {
                return Err(corrupt(FORMAT, format!("it declares {} rows and holds {rows_read}", size.rows)));
            }
            Ok(arrays)
        };
        Cutter::new(Box::new(decode), allowance)?.run(columns, pass)
    })
}

/// What the footer declares. The bytes are counted after decompression.
#[derive(Clone, Copy, Default)]
struct Size {
    rows: u64,
    bytes: u64,
}

impl Size {
    fn of(groups: &[RowGroupMetaData]) -> Self {
        let mut size = Self::default();
        for group in groups {
            size.rows = size.rows.saturating_add(group.num_rows().unsigned_abs());
            size.bytes = size.bytes.saturating_add(group.total_byte_size().unsigned_abs());
        }
        size
    }

    fn bytes_per_row(self) -> u64 {
        self.bytes / self.rows.max(1)
    }
}

fn batch_rows(groups: &[RowGroupMetaData], size: Size, columns: usize) -> usize {
    let by_size = 4 * PIECE_BYTES as u64 / (size.bytes_per_row() + 1) + 1;
    // Text that is stored as differences is expanded before it can be measured, so it is taken in small steps.
    let longest = differenced_chunks(groups).map(|chunk| chunk.uncompressed_size().unsigned_abs()).max().unwrap_or(0);
    let by_differences = ((64 << 20) / longest.max(1)).max(128);
    block_rows(columns).min(by_size.min(by_differences) as usize)
}

/// As many as make up one piece, which a reader's share of the memory has room for.
fn batches_ahead(groups: &[RowGroupMetaData], size: Size, batch_rows: usize, columns: usize) -> usize {
    if differenced_chunks(groups).next().is_some() {
        return 0;
    }
    let row_bytes = (size.bytes_per_row() as usize).max(columns * size_of::<f64>());
    (PIECE_BYTES / (batch_rows * row_bytes)).min(4)
}

fn differenced_chunks(groups: &[RowGroupMetaData]) -> impl Iterator<Item = &ColumnChunkMetaData> {
    let chunks = groups.iter().flat_map(RowGroupMetaData::columns);
    chunks.filter(|chunk| chunk.encodings().any(|each| each == Encoding::DELTA_BYTE_ARRAY))
}

/// Gives the next rows of every column, and nothing at the end of the file.
type Decode<'a> = Box<dyn FnMut() -> Result<Vec<ArrayRef>> + Send + 'a>;

struct Cutter<'a> {
    decode: Decode<'a>,
    allowance: &'a Allowance,
    memory: PieceMemory,
    /// Decoded rows that had too much text for the last piece.
    rest: Vec<ArrayRef>,
    rows_read: u64,
    text_bytes_read: u64,
}

impl<'a> Cutter<'a> {
    fn new(decode: Decode<'a>, allowance: &'a Allowance) -> Result<Self> {
        let memory = allowance.piece_memory()?;
        Ok(Self { decode, allowance, memory, rest: Vec::new(), rows_read: 0, text_bytes_read: 0 })
    }

    fn run(mut self, Columns { header, columns }: Columns, pass: Pass) -> Result<()> {
        let columns = Arc::new(columns);
        pass(header, &mut || {
            let first_line = self.rows_read + 1;
            let Some(arrays) = self.cut()? else { return Ok(None) };
            let columns = columns.clone();
            Ok(Some(Box::new(move || cells::batch(&arrays, &columns, first_line))))
        })
    }

    fn cut(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        let mut arrays = if self.rest.is_empty() { (self.decode)()? } else { std::mem::take(&mut self.rest) };
        if arrays.is_empty() {
            return Ok(None);
        }
        let decoded_rows = row_count(&arrays);
        let mut rows = decoded_rows;
        let mut bytes = text_bytes(&arrays, rows);
        while bytes > PIECE_BYTES && rows > 1 {
            rows /= 2;
            bytes = text_bytes(&arrays, rows);
        }
        if bytes > limits::ROW_BYTES {
            return Err(long_row(self.rows_read + 1));
        }
        if rows < decoded_rows {
            self.rest = arrays.iter().map(|array| array.slice(rows, decoded_rows - rows)).collect();
            arrays = arrays.iter().map(|array| array.slice(0, rows)).collect();
        }
        self.rows_read += rows as u64;
        self.text_bytes_read += bytes as u64;
        self.allowance.check(self.text_bytes_read)?;
        self.memory.cover(bytes + rows * arrays.len() * size_of::<Value>())?;
        Ok(Some(arrays))
    }
}

fn row_count(arrays: &[ArrayRef]) -> usize {
    arrays.first().map_or(0, |array| array.len())
}

/// Of the first `rows` rows.
fn text_bytes(arrays: &[ArrayRef], rows: usize) -> usize {
    let views = arrays.iter().filter_map(|array| {
        array.as_string_view_opt().map(|text| text.views()).or(array.as_binary_view_opt().map(|bytes| bytes.views()))
    });
    // A view starts with its length.
    views.flat_map(|views| &views[..rows]).map(|view| *view as u32 as usize).sum()
}

impl Length for Extent {
    fn len(&self) -> u64 {
        self.length()
    }
}

impl ChunkReader for Extent {
    type T = BufReader<Self>;

    /// The decoder reads only a page's header in this way.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(512, self.from(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let mut stretch = self.slice(start, length as u64);
        if stretch.length() < length as u64 {
            return Err(ParquetError::EOF("a page lies past the end of the file".into()));
        }
        let mut bytes = vec![0; length];
        stretch.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
