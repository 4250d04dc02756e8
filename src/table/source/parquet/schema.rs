//! Which columns of a Parquet or Arrow file are read, and what their writers said of them.

use std::sync::Arc;

use ::parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use ::parquet::basic::{LogicalType, Type};
use ::parquet::errors::ParquetError;
use ::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::FORMAT;
use crate::base::{Result, fail, listed, quoted};
use crate::cell::trim;
use crate::table::DateForm;
use crate::table::source::damage::distrusting;
use crate::table::source::extent::Extent;
use crate::table::source::lake::lake_table;
use crate::table::source::{Context, Declared, Header, Need, check_width};

pub struct Layout {
    pub metadata: ArrowReaderMetadata,
    pub columns: Columns,
}

/// Those that are read.
pub struct Columns {
    pub header: Header,
    pub columns: Vec<ParquetColumn>,
}

pub struct ParquetColumn {
    /// Its position in the file's schema.
    pub field: usize,
    /// Of timestamps. Without one, their day is that of UTC.
    pub zone: Option<TimeZone>,
    /// Its numbers are periods, and are to be given as dates.
    pub period: Option<DateForm>,
    /// Nothing needs it, so its cells are given as empty.
    pub is_skipped: bool,
}

impl Layout {
    pub fn read(file: &Extent, context: Context) -> Result<Self> {
        let footer = Arc::new(distrusting(FORMAT, || read_footer(file))?);
        let stored = footer.file_metadata().schema().get_fields();
        check_width(stored.len())?;
        let metadata = distrusting(FORMAT, || with_plain_types(&footer))?;
        // Only Arrow's own schema has a timestamp's zone, and tells a duration from a count.
        let arrow =
            distrusting(FORMAT, || ArrowReaderMetadata::try_new(footer.clone(), ArrowReaderOptions::new())).ok();
        let said = |key: &str| {
            let mut pairs = footer.file_metadata().key_value_metadata().into_iter().flatten();
            pairs.find(|pair| pair.key == key).and_then(|pair| pair.value.as_deref())
        };
        for (key, format) in [("iceberg.schema", "Iceberg"), ("hoodie_min_record_key", "Hudi")] {
            if said(key).is_some() {
                return Err(lake_table(format));
            }
        }
        let fields = metadata.schema().fields().iter().zip(stored).enumerate().map(|(at, (field, stored))| {
            let written_type = arrow.as_ref().map_or(field.data_type(), |arrow| arrow.schema().field(at).data_type());
            let is_uuid = *field.data_type() == DataType::FixedSizeBinary(16)
                && stored.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid);
            let is_read = (is_scalar(field.data_type()) || is_uuid) && !matches!(written_type, DataType::Duration(_));
            (field.name(), is_read.then_some(written_type))
        });
        Ok(Self { columns: Columns::new(fields, said("pandas"), context)?, metadata })
    }
}

impl Columns {
    /// Each of the `fields` has its name and, if it can be read, the type that it was written with.
    pub fn new<'a>(
        fields: impl Iterator<Item = (&'a String, Option<&'a DataType>)>,
        pandas_json: Option<&str>,
        context: Context,
    ) -> Result<Self> {
        let pandas = declared_by_pandas(pandas_json);
        let mut header = Header::default();
        let mut columns = Vec::new();
        let mut skipped = Vec::new();
        for (at, (written_name, written_type)) in fields.enumerate() {
            let Some(written_type) = written_type else {
                skipped.push(written_name);
                continue;
            };
            let name = trim(written_name);
            // Any column of text may show the decimal mark.
            let is_typed = written_type.is_numeric() || written_type.is_temporal();
            let is_skipped = is_typed && context.needs.of(name) == Need::Nothing;
            let mut column = ParquetColumn { field: at, zone: None, period: None, is_skipped };
            if let DataType::Timestamp(_, Some(zone)) = written_type {
                column.zone = DateTimeParser::new().parse_time_zone(&**zone).ok();
                if column.zone.is_none() {
                    header.notes.push(format!("the time zone of {} is unknown, so its days are UTC's", quoted(name)));
                }
            }
            match pandas.get(written_name).copied() {
                // A model that was fitted on a period's number goes on reading it as one.
                Some(Declared::Date(form)) if context.needs.of(name) == Need::Shown => column.period = Some(form),
                Some(declared) => _ = header.declared.insert(columns.len(), declared),
                None => {}
            }
            header.names.push(name.to_owned());
            columns.push(column);
        }
        if !skipped.is_empty() {
            header.notes.push(format!("skipped columns that are not numbers, text or dates: {}", listed(skipped)));
        }
        if columns.is_empty() {
            fail!(InvalidFile, "the file has no column of numbers, text or dates; flatten its nested columns");
        }
        // One column must be decoded, to count the rows.
        columns[0].is_skipped &= columns.iter().any(|column| !column.is_skipped);
        Ok(Self { header, columns })
    }

    /// The positions in the file's schema of those that are decoded.
    pub fn fields(&self) -> Vec<usize> {
        self.columns.iter().filter(|column| !column.is_skipped).map(|column| column.field).collect()
    }
}

/// Some writers give a dictionary's offset as 0 where they mean none, and the decoder would look for it there.
fn read_footer(file: &Extent) -> Result<ParquetMetaData, ParquetError> {
    let mut footer = ParquetMetaDataReader::new().parse_and_finish(file)?.into_builder();
    let mut groups = footer.take_row_groups();
    let chunks = groups.iter_mut().flat_map(RowGroupMetaData::columns_mut);
    for chunk in chunks.filter(|chunk| chunk.dictionary_page_offset() == Some(0)) {
        *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
    }
    Ok(footer.set_row_groups(groups).build())
}

/// Without Arrow's own schema, dictionary columns arrive as their plain types.
fn with_plain_types(footer: &Arc<ParquetMetaData>) -> Result<ArrowReaderMetadata, ParquetError> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let plain = ArrowReaderMetadata::try_new(footer.clone(), options.clone())?;
    let mut fields = Vec::new();
    for (field, stored) in plain.schema().fields().iter().zip(footer.file_metadata().schema().get_fields()) {
        let wanted = match field.data_type() {
            // Views point into a dictionary, so that a long value which it repeats is not copied before it is measured.
            DataType::Utf8 => DataType::Utf8View,
            DataType::Binary => DataType::BinaryView,
            // In nanoseconds, the 9999-12-31 of a warehouse would wrap round.
            DataType::Timestamp(_, zone) if stored.get_physical_type() == Type::INT96 => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            other => other.clone(),
        };
        fields.push(Field::clone(field).with_data_type(wanted));
    }
    ArrowReaderMetadata::try_new(footer.clone(), options.with_schema(Arc::new(Schema::new(fields))))
}

pub fn is_scalar(kind: &DataType) -> bool {
    use DataType::*;
    match kind {
        Null | Boolean | Date32 | Date64 | Timestamp(..) => true,
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => true,
        _ => kind.is_numeric(),
    }
}

/// What pandas writes in the footer.
#[derive(Default, Deserialize)]
struct Pandas {
    /// Names, and descriptions of ranges that are not stored.
    index_columns: Vec<serde_json::Value>,
    columns: Vec<PandasColumn>,
}

#[derive(Deserialize)]
struct PandasColumn {
    field_name: Option<String>,
    numpy_type: Option<String>,
}

/// What pandas says of the columns, by their names.
fn declared_by_pandas(json: Option<&str>) -> foldhash::HashMap<String, Declared> {
    let pandas: Pandas = json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let mut declared = foldhash::HashMap::default();
    for name in pandas.index_columns.iter().filter_map(serde_json::Value::as_str) {
        declared.insert(name.to_owned(), Declared::Index);
    }
    for column in pandas.columns {
        if let (Some(form), Some(name)) = (column.period(), column.field_name) {
            declared.insert(name, Declared::Date(form));
        }
    }
    declared
}

impl PandasColumn {
    /// A fiscal quarter, such as `Q-MAR`, is read as the calendar's quarter of the same name.
    fn period(&self) -> Option<DateForm> {
        let frequency = self.numpy_type.as_deref()?.strip_prefix("period[")?.split(['-', ']']).next()?;
        match frequency.trim_start_matches(|c: char| c.is_ascii_digit()) {
            "D" => Some(DateForm::DaysFrom1970),
            "W" => Some(DateForm::WeeksFrom1970),
            "M" => Some(DateForm::MonthsFrom1970),
            "Q" => Some(DateForm::QuartersFrom1970),
            "Y" | "A" => Some(DateForm::YearsFrom1970),
            _ => None,
        }
    }
}
