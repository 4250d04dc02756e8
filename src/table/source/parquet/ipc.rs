//! Arrow IPC, as a file or a stream. The crate's own readers would expand a batch before its memory is reserved.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryViewArray, RecordBatch, StringViewArray};
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};

use super::schema::{Columns, is_scalar};
use super::{Cutter, row_count};
use crate::base::{Result, limits};
use crate::table::source::allowance::Held;
use crate::table::source::binary::Binary;
use crate::table::source::damage::{corrupt, damaged, distrusting};
use crate::table::source::extent::Extent;
use crate::table::source::{Context, Pass, block_rows, check_width};

const FORMAT: &str = "Arrow";
/// It starts and ends a file, and a stream has none.
const MAGIC: &[u8; 6] = b"ARROW1";
/// It comes before the length of a message.
const CONTINUATION: u32 = u32::MAX;
/// A schema can name one nested field many times over, and each is copied when it is parsed.
const SCHEMA_EXPANSION: u64 = 16;

pub fn read(file: Extent, context: Context, pass: Pass) -> Result<()> {
    let mut messages = Messages { file, listed: None, next_at: 0 };
    let mut memory = context.allowance.hold(0)?;
    let schema = messages.read_schema(context, &mut memory)?;
    check_width(schema.fields().len())?;
    let fields = schema.fields().iter().map(|field| {
        let kind = match field.data_type() {
            DataType::Dictionary(_, values) => values,
            other => other,
        };
        (field.name(), Some(kind).filter(|kind| is_scalar(kind)))
    });
    let columns = Columns::new(fields, schema.metadata().get("pandas").map(String::as_str), context)?;
    let mut batches = Batches {
        messages,
        schema: Arc::new(schema),
        fields: columns.fields(),
        dictionaries: HashMap::new(),
        dictionary_memory: memory,
        rest: None,
        context,
    };
    Cutter::new(Box::new(move || batches.next()), context.allowance)?.run(columns, pass)
}

struct Messages {
    file: Extent,
    /// Where a file's messages start, with the next one last. Those of a stream follow one another.
    listed: Option<Vec<u64>>,
    next_at: u64,
}

impl Messages {
    fn read_schema(&mut self, context: Context, memory: &mut Held) -> Result<Schema> {
        let unreadable = |error| damaged(FORMAT, error);
        let is_file = Binary::little_endian(self.file.clone()).array().map_err(unreadable)? == *MAGIC;
        let bytes = if is_file { self.footer() } else { self.next_metadata() }.map_err(unreadable)?;
        context.allowance.hold_more(memory, SCHEMA_EXPANSION * bytes.len() as u64)?;
        let schema = if is_file {
            let footer = distrusting(FORMAT, || arrow_ipc::root_as_footer(&bytes))?;
            let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
            let mut starts: Vec<_> = blocks.map(|block| block.offset().cast_unsigned()).collect();
            starts.reverse();
            self.listed = Some(starts);
            footer.schema()
        } else {
            distrusting(FORMAT, || arrow_ipc::root_as_message(&bytes))?.header_as_schema()
        };
        let schema = schema.filter(|schema| schema.endianness().equals_to_target_endianness());
        let schema = schema.ok_or_else(|| corrupt(FORMAT, "it has no little-endian schema"))?;
        distrusting(FORMAT, || try_fb_to_schema(schema))
    }

    fn footer(&self) -> io::Result<Vec<u8>> {
        let end = self.file.length().saturating_sub((size_of::<u32>() + MAGIC.len()) as u64);
        let mut trailer = Binary::little_endian(self.file.from(end));
        let length = metadata_length(trailer.u32()?)?;
        if trailer.array()? != *MAGIC {
            return Err(io::Error::other("it has no footer"));
        }
        Binary::little_endian(self.file.from(end.saturating_sub(length))).vec(length)
    }

    /// Empty at the end. The message's body is then at `next_at`.
    fn next_metadata(&mut self) -> io::Result<Vec<u8>> {
        if let Some(listed) = &mut self.listed {
            let Some(start) = listed.pop() else { return Ok(Vec::new()) };
            self.next_at = start;
        }
        let mut bytes = Binary::little_endian(self.file.from(self.next_at));
        if bytes.u32()? != CONTINUATION {
            return Err(io::Error::other("a message is not where it should be"));
        }
        let length = metadata_length(bytes.u32()?)?;
        self.next_at += 2 * size_of::<u32>() as u64 + length;
        bytes.vec(length)
    }

    fn take_body(&mut self, length: i64) -> Extent {
        let body = self.file.slice(self.next_at, length.cast_unsigned());
        self.next_at += body.length();
        body
    }
}

fn metadata_length(declared: u32) -> io::Result<u64> {
    if declared as usize > limits::ROW_BYTES {
        return Err(io::Error::other("its metadata are too long"));
    }
    Ok(declared.into())
}

struct Batches<'a> {
    messages: Messages,
    schema: SchemaRef,
    /// The positions of the fields that are read.
    fields: Vec<usize>,
    dictionaries: HashMap<i64, ArrayRef>,
    dictionary_memory: Held,
    /// The rows of the latest batch that have not been given out.
    rest: Option<(RecordBatch, Held)>,
    context: Context<'a>,
}

impl Batches<'_> {
    /// The next rows of every column. It is empty at the end of the file.
    fn next(&mut self) -> Result<Vec<ArrayRef>> {
        loop {
            if let Some((batch, _)) = &mut self.rest {
                let rows = batch.num_rows().min(block_rows(self.fields.len()));
                let arrays = batch.columns().iter().map(|array| plain(array.slice(0, rows)));
                let arrays = distrusting(FORMAT, || arrays.collect::<Result<Vec<_>, _>>())?;
                *batch = batch.slice(rows, batch.num_rows() - rows);
                if row_count(&arrays) > 0 {
                    return Ok(arrays);
                }
                self.rest = None;
            }
            if !self.read_message()? {
                return Ok(Vec::new());
            }
        }
    }

    /// Returns false at the end of the file.
    fn read_message(&mut self) -> Result<bool> {
        let unreadable = |error| damaged(FORMAT, error);
        let metadata = self.messages.next_metadata().map_err(unreadable)?;
        if metadata.is_empty() {
            return Ok(false);
        }
        let message = distrusting(FORMAT, || arrow_ipc::root_as_message(&metadata))?;
        let dictionary = message.header_as_dictionary_batch();
        let Some(batch) = message.header_as_record_batch().or(dictionary.and_then(|it| it.data())) else {
            return Err(corrupt(FORMAT, "a message holds no rows"));
        };
        let mut body = self.messages.take_body(message.bodyLength());
        let bytes = held_bytes(batch, &body).map_err(unreadable)?;
        let cells = batch.length().cast_unsigned().saturating_mul(self.fields.len() as u64);
        self.context.count_expanded(bytes.max(cells).max(metadata.len() as u64))?;
        let memory = self.context.allowance.hold(bytes)?;
        let mut buffer = vec![0; body.length() as usize];
        body.read_exact(&mut buffer).map_err(unreadable)?;
        let Self { schema, dictionaries, fields, .. } = self;
        let version = message.version();
        if let Some(dictionary) = dictionary {
            self.context.allowance.hold_more(&mut self.dictionary_memory, bytes)?;
            distrusting(FORMAT, || read_dictionary(&buffer.into(), dictionary, schema, dictionaries, &version))?;
        } else {
            let decode =
                || read_record_batch(&buffer.into(), batch, schema.clone(), dictionaries, Some(fields), &version);
            self.rest = Some((distrusting(FORMAT, decode)?, memory));
        }
        Ok(true)
    }
}

/// The body, and what its buffers expand to. A compressed buffer starts with that length, or with −1 if it is plain.
fn held_bytes(batch: arrow_ipc::RecordBatch, body: &Extent) -> io::Result<u64> {
    let mut bytes = body.length();
    for buffer in batch.buffers().into_iter().flatten().filter(|it| it.length() > 0 && batch.compression().is_some()) {
        let expanded = Binary::little_endian(body.from(buffer.offset().cast_unsigned())).u64()?.cast_signed();
        bytes = bytes.saturating_add(expanded.max(0).cast_unsigned());
    }
    Ok(bytes)
}

/// The array in the types that Parquet's decoder gives. Views are measured before a repeated value is copied.
fn plain(array: ArrayRef) -> Result<ArrayRef, ArrowError> {
    Ok(match array.data_type() {
        DataType::Utf8 => Arc::new(StringViewArray::from(array.as_string::<i32>())),
        DataType::LargeUtf8 => Arc::new(StringViewArray::from(array.as_string::<i64>())),
        DataType::Binary => Arc::new(BinaryViewArray::from(array.as_binary::<i32>())),
        DataType::LargeBinary => Arc::new(BinaryViewArray::from(array.as_binary::<i64>())),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            arrow_select::take::take(&plain(dictionary.values().clone())?, dictionary.keys(), None)?
        }
        _ => array,
    })
}
