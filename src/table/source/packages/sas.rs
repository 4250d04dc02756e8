//! SAS's `.sas7bdat`, plain or compressed.

use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::ops::ControlFlow;

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, IBM866, SHIFT_JIS, WINDOWS_874};
use sas7bdat::{
    CellValue, CompressionKind, Dataset, IoBackendPreference, LogicalType, MojibakePolicy, OpenOptions, RowView,
    StringDecodeOptions, TemporalDecodeOptions,
};

use super::{Batcher, DAYS_FROM_1960_TO_1970, SECONDS_PER_DAY, Sink, decoded};
use crate::base::{Result, limits};
use crate::cell::trim;
use crate::table::source::damage::{corrupt, damaged, distrusting};
use crate::table::source::relay::{Outbox, relay};
use crate::table::source::{Context, Header, Pass, check_width, long_row};

const FORMAT: &str = "SAS";

/// The byte of the header that holds SAS's number for the encoding.
const ENCODING_AT: usize = 70;
/// SAS's number for code page 866, which has a letter for every byte.
const IBM866_CODE: u8 = 49;

pub fn read(mut bytes: impl Read, context: Context, pass: Pass) -> Result<()> {
    let mut start = [0; ENCODING_AT + 1];
    bytes.read_exact(&mut start).map_err(|error| damaged(FORMAT, error))?;
    let encoding = context.options.given_encoding()?.or(unknown_to_the_crate(start[ENCODING_AT]));
    // The crate gives no raw text. So it is told of an encoding that loses no byte, which `recode` then undoes.
    if encoding.is_some() {
        start[ENCODING_AT] = IBM866_CODE;
    }
    // The crate reads either a path or a copy in memory, and an upload's file has no name.
    let mut copy = tempfile::NamedTempFile::new_in(context.scratch_dir)?;
    copy.write_all(&start)?;
    let length = start.len() as u64 + io::copy(&mut bytes, &mut copy)?;
    let options = OpenOptions::builder().io_backend(IoBackendPreference::Buffered).build();
    let dataset = distrusting(FORMAT, || Dataset::open_with(copy.path(), options))?;
    check_sizes(&dataset, length)?;
    let _index = context.allowance.hold(index_bytes(&dataset))?;
    relay(|outbox| send_rows(&dataset, encoding, outbox, context), pass)
}

/// The encodings that the crate would take for UTF-8, by SAS's numbers.
fn unknown_to_the_crate(code: u8) -> Option<&'static Encoding> {
    match code {
        51 => Some(WINDOWS_874),
        118 | 123 => Some(BIG5),
        126 | 128 => Some(GBK),
        136 | 141 | 142 => Some(EUC_KR),
        137 | 138 | 248 => Some(SHIFT_JIS),
        _ => None,
    }
}

fn recode<'a>(text: &'a str, encoding: Option<&'static Encoding>) -> Cow<'a, str> {
    match encoding {
        Some(encoding) => encoding.decode_without_bom_handling(&IBM866.encode(text).0).0.into_owned().into(),
        None => text.into(),
    }
}

fn check_sizes(dataset: &Dataset, file_bytes: u64) -> Result<()> {
    let metadata = dataset.metadata();
    check_width(dataset.columns().len())?;
    if metadata.page_count.saturating_mul(metadata.page_size.into()) > file_bytes {
        return Err(corrupt(FORMAT, "it has fewer pages than it declares"));
    }
    if metadata.row_count > file_bytes {
        return Err(corrupt(FORMAT, "it has fewer rows than it declares"));
    }
    if metadata.row_len as usize > limits::ROW_BYTES {
        return Err(long_row(1));
    }
    let column_bytes: u64 = dataset.columns().iter().map(|column| u64::from(column.physical_width)).sum();
    if column_bytes > metadata.row_len.into() {
        return Err(corrupt(FORMAT, "its columns overlap"));
    }
    Ok(())
}

/// The crate lists every page before it reads a row, and every row too if they are compressed.
fn index_bytes(dataset: &Dataset) -> u64 {
    let metadata = dataset.metadata();
    let listed_rows = if metadata.compression == CompressionKind::None { 0 } else { metadata.row_count };
    64 * metadata.page_count + 24 * listed_rows + 2 * u64::from(metadata.page_size)
}

fn send_rows(dataset: &Dataset, encoding: Option<&'static Encoding>, outbox: &Outbox, context: Context) -> Result<()> {
    let mut header = Header::default();
    for column in dataset.columns() {
        header.names.push(trim(decoded(&recode(&column.name, encoding))?).to_owned());
    }
    let mut batcher = Batcher::start(header, Vec::new(), outbox, context)?;
    let repair = if encoding.is_some() { MojibakePolicy::Off } else { MojibakePolicy::Auto };
    let strings = StringDecodeOptions::builder().mojibake_fix(repair);
    // The crate's own dates leave out a time with a fraction of a second.
    let as_numbers = TemporalDecodeOptions::builder().decode_dates(false).decode_datetimes(false).decode_times(false);
    let scan = dataset.scan().with_temporal_options(as_numbers.build()).with_string_options(strings.build());
    let kinds: Vec<_> = dataset.columns().iter().map(|it| kind(it.format.as_deref().unwrap_or_default())).collect();
    let mut outcome = Ok(());
    distrusting(FORMAT, || {
        scan.visit_rows(|row| {
            outcome = add_row(&mut batcher, &row, &kinds, encoding);
            Ok(if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })
    })?;
    outcome?;
    let metadata = dataset.metadata();
    if batcher.rows_read < metadata.row_count.saturating_sub(metadata.deleted_row_count) {
        return Err(corrupt(
            FORMAT,
            format!("it declares {} rows and holds {}", metadata.row_count, batcher.rows_read),
        ));
    }
    batcher.send()
}

const DATE_FORMATS: &str = "B8601DA E8601DA IS8601DA DATE DAY DOWNAME HDATE HEBDATE JDATEMD JDATEMDW JDATEMON JDATEQRW \
    JDATEQTR JDATESEM JDATESMW JDATEWK JDATEYM JDATEYMD JDATEYMW JNENGO JULDAY JULIAN MINGUO MONNAME MONTH MONYY NENGO \
    PDJULG PDJULI QTR QTRR WEEKDATE WEEKDATX WEEKDAY WEEKU WEEKV WEEKW WORDDATE WORDDATX YEAR YYMON YYQZ YYWEEKU \
    YYWEEKV YYWEEKW";
/// These may end with a letter that names their separator.
const SEPARATED_DATE_FORMATS: &str = "DDMMYY MMDDYY MMYY YYMM YYMMDD YYQ YYQR";
const DATETIME_FORMATS: &str = "B8601DN B8601DT B8601DX B8601DZ B8601LX E8601DN E8601DT E8601DX E8601DZ E8601LX IS8601DN \
    IS8601DT IS8601DZ DATEAMPM DATETIME DTDATE DTMONYY DTWEEKV DTWKDATX DTYEAR DTYYQC JDATEYT JDATEYTW JNENGOT \
    JNENGOTW MDYAMPM";

/// What a column's numbers count, by the name of its format. The crate knows no national format, nor a name that ends
/// with its width, as R and Python write it.
fn kind(format: &str) -> LogicalType {
    let name = format.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_ascii_uppercase();
    let is_in = |list: &str, name: &str| list.split(' ').any(|listed| listed == name);
    // EURDFDD and its kin begin with three letters for a language.
    let national = name.get(3..).unwrap_or_default();
    let without_separator = name.strip_suffix(['B', 'C', 'D', 'N', 'P', 'S']).unwrap_or_default();
    let is_separated = is_in(SEPARATED_DATE_FORMATS, &name) || is_in(SEPARATED_DATE_FORMATS, without_separator);
    let is_national_date = name.starts_with("NLDATE") || is_in("DFDD DFDE DFDN DFDWN DFMN DFMY DFWDX DFWKX", national);
    if is_in(DATE_FORMATS, &name) || is_separated || is_national_date {
        LogicalType::Date
    } else if is_in(DATETIME_FORMATS, &name) || name.starts_with("NLDATM") || national == "DFDT" {
        LogicalType::DateTime
    } else {
        LogicalType::Float
    }
}

fn add_row(
    batcher: &mut Batcher,
    row: &RowView,
    kinds: &[LogicalType],
    encoding: Option<&'static Encoding>,
) -> Result<()> {
    for (cell, kind) in row.iter().zip(kinds) {
        let number = match *cell {
            CellValue::Str(text) => {
                batcher.text(decoded(&recode(text, encoding))?)?;
                continue;
            }
            CellValue::Null => f64::NAN,
            CellValue::Int32(value) => value.into(),
            CellValue::Int64(value) => value as f64,
            CellValue::Float64(value) => value,
            _ => return Err(corrupt(FORMAT, "a column is neither numbers nor text")),
        };
        match kind {
            LogicalType::Date => batcher.date(number - DAYS_FROM_1960_TO_1970),
            LogicalType::DateTime => batcher.date(number / SECONDS_PER_DAY - DAYS_FROM_1960_TO_1970),
            _ => batcher.number(number)?,
        }
    }
    batcher.end_row()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_says_what_its_numbers_count() {
        for (formats, expected) in [
            (
                "DATE9. yymmdd10 YYMMDDN8 MMYYS MONYY7. E8601DA10. NLDATE NLDATEYM20 EURDFDD10. DEUDFWKX",
                LogicalType::Date,
            ),
            ("DATETIME20.3 E8601DT19 NLDATMS EURDFDT DTDATE9.", LogicalType::DateTime),
            ("BEST12. TIME8. NLTIME NLMNY MONTHS YEARFMT DOLLAR", LogicalType::Float),
        ] {
            for format in formats.split(' ') {
                assert_eq!(kind(format), expected, "{format}");
            }
        }
    }
}
