//! Decodes a Parquet file's columns on several threads, since decompressing them is most of the work.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::Scope;

use ::parquet::arrow::ProjectionMask;
use ::parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use arrow_array::{ArrayRef, RecordBatch};

use super::FORMAT;
use crate::base::Result;
use crate::table::source::damage::{corrupt, distrusting};
use crate::table::source::extent::Extent;

/// Each decodes some of the columns, and all give batches of the same rows.
pub struct Decoders(Vec<Decoder>);

enum Decoder {
    Here(ParquetRecordBatchReader),
    /// Its thread stays a few batches ahead, and ends when this is dropped.
    OnThread(Receiver<Result<Option<RecordBatch>>>),
}

pub struct Decoding<'a> {
    pub file: &'a Extent,
    pub metadata: &'a ArrowReaderMetadata,
    /// Positions in the file's schema, in order.
    pub fields: &'a [usize],
    pub batch_rows: usize,
    /// A batch that begins a page takes many times as long as the rest, and other threads should not wait for it.
    pub batches_ahead: usize,
    pub threads: usize,
}

impl Decoders {
    pub fn start<'scope>(decoding: Decoding, scope: &'scope Scope<'scope, '_>) -> Result<Self> {
        let Decoding { file, metadata, fields, batch_rows, batches_ahead, threads } = decoding;
        let mut decoders = Vec::new();
        for fields in fields.chunks(fields.len().div_ceil(threads).max(1)) {
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone());
            let wanted = ProjectionMask::roots(metadata.parquet_schema(), fields.iter().copied());
            let mut reader =
                distrusting(FORMAT, || builder.with_projection(wanted).with_batch_size(batch_rows).build())?;
            if threads == 1 {
                decoders.push(Decoder::Here(reader));
                continue;
            }
            let (sender, receiver) = sync_channel(batches_ahead);
            scope.spawn(move || {
                loop {
                    let decoded = decode(&mut reader);
                    let is_last = !matches!(decoded, Ok(Some(_)));
                    if sender.send(decoded).is_err() || is_last {
                        return;
                    }
                }
            });
            decoders.push(Decoder::OnThread(receiver));
        }
        Ok(Self(decoders))
    }

    /// The next rows of every column. It is empty at the end of the file.
    pub fn next(&mut self) -> Result<Vec<ArrayRef>> {
        let mut arrays = Vec::new();
        let mut first_rows = None;
        for decoder in &mut self.0 {
            let decoded = match decoder {
                Decoder::Here(reader) => decode(reader)?,
                Decoder::OnThread(receiver) => receiver.recv().unwrap_or(Ok(None))?,
            };
            let rows = decoded.as_ref().map_or(0, RecordBatch::num_rows);
            if rows != *first_rows.get_or_insert(rows) {
                return Err(corrupt(FORMAT, "its columns differ in length"));
            }
            if let Some(decoded) = decoded {
                arrays.extend_from_slice(decoded.columns());
            }
        }
        Ok(arrays)
    }
}

fn decode(reader: &mut ParquetRecordBatchReader) -> Result<Option<RecordBatch>> {
    distrusting(FORMAT, || reader.next().transpose())
}
