//! Parquet files that say false things about themselves.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};

use crate::support::*;

/// One column of 0, 1, 2, 3, 0, … in one page.
fn written(rows: i64, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let column: ArrayRef = Arc::new(Int64Array::from_iter((0..rows).map(|row| Some(row % 4))));
    let batch = RecordBatch::try_from_iter_with_nullable([("x", column, true)]).unwrap();
    let properties = properties
        .set_dictionary_enabled(false)
        .set_encoding(parquet::basic::Encoding::PLAIN)
        .set_data_page_row_count_limit(usize::MAX)
        .set_data_page_size_limit(usize::MAX);
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn a_page_that_understates_its_size_is_not_expanded() {
    let server = Server::start(&["--memory-limit=24MiB"]);
    for codec in [Compression::GZIP(Default::default()), Compression::BROTLI(Default::default())] {
        for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
            let mut file =
                written(500_000, WriterProperties::builder().set_compression(codec).set_writer_version(version));
            assert_eq!(server.call("POST", "/v1/datasets", file.clone()).json(201)["columns"][0]["mean"], 1.5);
            // The magic number and the page's type come first, then its size in four bytes, of which this is the highest.
            assert_eq!(std::mem::replace(&mut file[10], 0), 3);
            server.call("POST", "/v1/datasets", file).problem(422, "invalid_file", "larger than its header says");
        }
    }
}

#[test]
fn a_dictionary_at_offset_zero_is_none() {
    let mut file = written(8, WriterProperties::builder());
    let footer = ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(file.clone())).unwrap();
    let mut footer = footer.into_builder();
    let mut groups = footer.take_row_groups();
    let chunk = &mut groups[0].columns_mut()[0];
    *chunk = chunk.clone().into_builder().set_dictionary_page_offset(Some(0)).build().unwrap();
    ParquetMetaDataWriter::new(&mut file, &footer.set_row_groups(groups).build()).finish().unwrap();
    assert_eq!(Server::start(&[]).call("POST", "/v1/datasets", file).json(201)["columns"][0]["mean"], 1.5);
}

#[test]
fn a_schema_of_groups_within_groups_is_too_large() {
    let server = Server::start(&[]);
    let upload = |footer: &[u8]| {
        server.call("POST", "/v1/datasets", [b"PAR1", footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat())
    };
    let schema = [&b"\x19\xfc\xa0\x9c\x01"[..], &b"\x35\x00\x18\x01g\x15\x02\x00".repeat(20_000), b"\x00"].concat();
    upload(&[&b"\x15\x02"[..], &schema].concat()).problem(413, "too_large", "nested");

    // The version, which is a number, is declared as 160,006 bytes of text that hold the schema.
    assert_eq!(schema.len(), 160_006);
    upload(&[&b"\x18\x86\xe2\x09"[..], &schema, b"\x00"].concat()).problem(422, "invalid_file", "footer");
}
