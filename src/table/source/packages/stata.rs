//! Stata's `.dta`. Its codes `.a` to `.z` are missing.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use dta::stata::dta::byte_order::ByteOrder;
use dta::stata::dta::characteristic_reader::CharacteristicReader;
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::header::Header as StataHeader;
use dta::stata::dta::record_reader::RecordReader;
use dta::stata::dta::release::Release;
use dta::stata::dta::value::Value as StataValue;
use dta::stata::dta::variable_type::VariableType;
use encoding_rs::Encoding;

use super::labels::{self, LABEL_BYTES, LabelSet, LabelSets};
use super::{Batcher, DAYS_FROM_1960_TO_1970, SECONDS_PER_DAY, Sink, decoded};
use crate::base::{Result, limits};
use crate::cell::{number, trim};
use crate::table::DateForm;
use crate::table::source::allowance::Held;
use crate::table::source::binary::Binary;
use crate::table::source::damage::{corrupt, damaged, distrusting};
use crate::table::source::extent::Extent;
use crate::table::source::relay::relay;
use crate::table::source::{Context, Header, Pass, check_width, long_cell};

const FORMAT: &str = "Stata";

pub fn read(file: Extent, context: Context, pass: Pass) -> Result<()> {
    let long_strings = LongStrings::read(&file, context)?;
    let records = open_records(&file, context)?;
    let names = records.schema().variables().iter().map(|variable| trim(variable.name()).to_owned()).collect();
    let mut header = Header { names, ..Header::default() };
    if header.names.is_empty() {
        return Err(corrupt(FORMAT, "it has no variables"));
    }
    let mut label_memory = context.allowance.hold(0)?;
    let sets = read_label_sets(&file, context, &mut label_memory)?;
    let labels = labels::choose(sets, &mut header, context, |survey| {
        read_rows(open_records(&file, context)?, &long_strings, survey)
    })?;
    let send_rows = |outbox: &_| {
        let mut batcher = Batcher::start(header, labels, outbox, context)?;
        read_rows(records, &long_strings, &mut batcher)?;
        batcher.send()
    };
    relay(send_rows, pass)
}

/// They are read here because the crate allocates whatever length a set declares.
fn read_label_sets(file: &Extent, context: Context, memory: &mut Held) -> Result<LabelSets> {
    let mut bytes = BufReader::new(file.clone());
    let schema = read_schema(&mut bytes, context)?;
    let header = schema.header().clone();
    let encoding = schema.encoding();
    let variables = schema.schema().variables().to_vec();
    let mut sets = foldhash::HashMap::default();
    // Before format 108, of 1999, labels have another layout and only eight letters.
    if header.release() >= Release::V108 && variables.iter().any(|each| !each.value_label_name().is_empty()) {
        distrusting(FORMAT, || schema.seek_value_labels())?;
        if header.release().is_xml_like() {
            bytes.seek_relative("<value_labels>".len() as i64)?;
        }
        let mut section = LabelSection { bytes: binary(bytes, &header), release: header.release(), encoding };
        while let Some((name, set)) = section.next_set(context, memory).map_err(|error| damaged(FORMAT, error))? {
            sets.entry(name).or_insert(Arc::new(set));
        }
    }
    let numbers = variables.iter().map(|each| Period::of(each.format()).is_none().then(|| each.value_label_name()));
    Ok(numbers.map(|name| sets.get(name.filter(|name| !name.is_empty())?).cloned()).collect())
}

struct LabelSection {
    bytes: Binary<BufReader<Extent>>,
    release: Release,
    encoding: &'static Encoding,
}

impl LabelSection {
    /// A set has its name, the offsets of its labels, their codes, and then their text.
    fn next_set(&mut self, context: Context, memory: &mut Held) -> io::Result<Option<(String, LabelSet)>> {
        const PADDING: u64 = 3;
        let Self { bytes, release, encoding } = self;
        let has_tags = release.is_xml_like();
        let has_ended = if has_tags { bytes.array()? != *b"<lbl>" } else { bytes.bytes.fill_buf()?.is_empty() };
        if has_ended {
            return Ok(None);
        }
        let mut hold = |more: u64| context.allowance.hold_more(memory, more).map_err(io::Error::other);
        let until_zero = |text: &[u8]| {
            let end = memchr::memchr(0, text).unwrap_or(text.len());
            encoding.decode_without_bom_handling(&text[..end]).0.into_owned()
        };
        let length = u64::from(bytes.u32()?);
        let name_bytes = match *release {
            Release::V108 => 9,
            release if release < Release::V118 => 33,
            _ => 129,
        };
        hold(length + name_bytes + LABEL_BYTES)?;
        let name = until_zero(&bytes.vec(name_bytes)?);
        bytes.skip(PADDING)?;
        let table = bytes.vec(length)?;
        if has_tags {
            bytes.skip("</lbl>".len() as u64)?;
        }

        let mut offsets = Binary { bytes: &table[..], is_big_endian: bytes.is_big_endian };
        let count = offsets.u32()? as usize;
        let _text_bytes = offsets.u32()?;
        let rest = offsets.bytes;
        let from = |at: usize| rest.get(at..).ok_or_else(|| io::Error::other("a label is not there"));
        let mut codes = Binary { bytes: from(4 * count)?, ..offsets };
        let mut set = LabelSet::default();
        for _ in 0..count {
            let label = until_zero(from(8 * count + offsets.u32()? as usize)?);
            hold(LABEL_BYTES + label.len() as u64)?;
            set.insert(codes.i32()?.into(), decoded(&label).map_err(io::Error::other)?);
        }
        Ok(Some((name, set)))
    }
}

/// Reads the header and the variables, and leaves `bytes` just after them.
fn read_schema<R: Read>(bytes: R, context: Context) -> Result<CharacteristicReader<R>> {
    let mut reader = DtaReader::new();
    if let Some(encoding) = context.options.given_encoding()? {
        reader = reader.encoding(encoding);
    }
    let header = distrusting(FORMAT, || reader.from_reader(bytes).read_header())?;
    check_width(header.header().variable_count() as usize)?;
    distrusting(FORMAT, || header.read_schema())
}

fn open_records(file: &Extent, context: Context) -> Result<RecordReader<BufReader<Extent>>> {
    let mut notes = read_schema(BufReader::new(file.clone()), context)?;
    if notes.header().release().is_xml_like() {
        return distrusting(FORMAT, || notes.seek_records());
    }
    let mut bytes = BufReader::new(file.clone());
    let header = read_schema(&mut bytes, context)?.header().clone();
    check_note_lengths(binary(bytes, &header), header.release()).map_err(|error| damaged(FORMAT, error))?;
    distrusting(FORMAT, || notes.skip_to_end().and_then(|()| notes.into_record_reader()))
}

fn binary<R: Read>(bytes: R, header: &StataHeader) -> Binary<R> {
    Binary { bytes, is_big_endian: header.byte_order() == ByteOrder::BigEndian }
}

/// The crate allocates whatever length a note declares. Before format 110 a length has only 16 bits.
fn check_note_lengths(mut notes: Binary<impl Read>, release: Release) -> io::Result<()> {
    if release < Release::V110 {
        return Ok(());
    }
    loop {
        let [kind] = notes.array()?;
        let length = notes.u32()?;
        if kind == 0 {
            return Ok(());
        }
        if length as usize > limits::CELL_BYTES {
            return Err(io::Error::other("a note is too long"));
        }
        notes.skip(length.into())?;
    }
}

/// The values of `strL` variables, which are stored apart from the rows. They are read here because the crate
/// allocates whatever length one declares.
struct LongStrings {
    texts: foldhash::HashMap<LongStringKey, String>,
    memory: Held,
}

/// Where the text first occurs.
#[derive(PartialEq, Eq, Hash)]
struct LongStringKey {
    variable: u32,
    row: u64,
}

impl LongStrings {
    fn read(file: &Extent, context: Context) -> Result<Self> {
        let mut strings = Self { texts: foldhash::HashMap::default(), memory: context.allowance.hold(0)? };
        let mut bytes = BufReader::new(file.clone());
        let schema = read_schema(&mut bytes, context)?;
        if !schema.schema().variables().iter().any(|each| each.variable_type() == VariableType::LongString) {
            return Ok(strings);
        }
        let header = schema.header().clone();
        let encoding = schema.encoding();
        distrusting(FORMAT, || schema.seek_long_strings())?;
        bytes.seek_relative("<strls>".len() as i64)?;
        let mut section = binary(bytes, &header);
        while let Some((key, data)) = next_long_string(&mut section, &header).map_err(|error| damaged(FORMAT, error))? {
            let text = encoding.decode_without_bom_handling(&data).0.into_owned();
            context.allowance.hold_more(&mut strings.memory, 128 + text.len() as u64)?;
            strings.texts.insert(key, text);
        }
        Ok(strings)
    }
}

fn next_long_string(
    section: &mut Binary<impl Read>,
    header: &StataHeader,
) -> io::Result<Option<(LongStringKey, Vec<u8>)>> {
    if section.array()? != *b"GSO" {
        return Ok(None);
    }
    let variable = section.u32()?;
    let row = if header.release() == Release::V117 { section.u32()?.into() } else { section.u64()? };
    let [_kind] = section.array()?;
    let length = section.u32()?;
    if length as usize > limits::CELL_BYTES {
        return Err(io::Error::other(long_cell(row)));
    }
    Ok(Some((LongStringKey { variable, row }, section.vec(length.into())?)))
}

/// What a variable's numbers count from 1960, as its display format says.
#[derive(Clone, Copy)]
enum Period {
    Milliseconds,
    Days,
    Weeks,
    Months(f64),
}

impl Period {
    fn of(format: &str) -> Option<Self> {
        match format.trim_start_matches(['%', '-']).as_bytes() {
            [b't', b'c' | b'C', ..] => Some(Self::Milliseconds),
            [b't', b'd', ..] | [b'd', ..] => Some(Self::Days),
            [b't', b'w', ..] => Some(Self::Weeks),
            [b't', b'm', ..] => Some(Self::Months(1.0)),
            [b't', b'q', ..] => Some(Self::Months(3.0)),
            [b't', b'h', ..] => Some(Self::Months(6.0)),
            _ => None,
        }
    }

    /// Of the period's first day.
    fn days_from_1970(self, count: f64) -> f64 {
        let month_start = |months_from_1960: f64| DateForm::days_to_month(months_from_1960 - 120.0);
        match self {
            Self::Milliseconds => count / (1000.0 * SECONDS_PER_DAY) - DAYS_FROM_1960_TO_1970,
            Self::Days => count - DAYS_FROM_1960_TO_1970,
            // Stata's year has 52 weeks, and the first begins on 1 January.
            Self::Weeks => month_start(12.0 * count.div_euclid(52.0)) + 7.0 * count.rem_euclid(52.0),
            Self::Months(months) => month_start(months * count),
        }
    }
}

fn read_rows(mut records: RecordReader<BufReader<Extent>>, strings: &LongStrings, sink: &mut impl Sink) -> Result<()> {
    let periods: Vec<_> = records.schema().variables().iter().map(|variable| Period::of(variable.format())).collect();
    while sink.wants_more()
        && let Some(record) = distrusting(FORMAT, || records.read_record())?
    {
        for (value, period) in record.values().iter().zip(&periods) {
            add_value(sink, value, *period, strings)?;
        }
        sink.end_row()?;
    }
    Ok(())
}

fn as_written(single: f32) -> f64 {
    let mut value = [single.into()];
    number::restore_decimals(&mut value);
    value[0]
}

fn add_value(sink: &mut impl Sink, value: &StataValue, period: Option<Period>, strings: &LongStrings) -> Result<()> {
    let number = match value {
        StataValue::Byte(value) => value.present().map(f64::from),
        StataValue::Int(value) => value.present().map(f64::from),
        StataValue::Long(value) => value.present().map(f64::from),
        StataValue::Float(value) => value.present().map(as_written),
        StataValue::Double(value) => value.present(),
        StataValue::String(text) => return sink.text(text),
        StataValue::LongStringRef(reference) => {
            let key = LongStringKey { variable: reference.variable(), row: reference.observation() };
            return match strings.texts.get(&key) {
                Some(text) => sink.text(decoded(text)?),
                None if key.variable == 0 => sink.text(""),
                None => Err(corrupt(FORMAT, "a long string is not there")),
            };
        }
    };
    match (number, period) {
        (None, _) => sink.missing(),
        (Some(count), Some(period)) => sink.date(period.days_from_1970(count)),
        (Some(number), None) => sink.number(number)?,
    }
    Ok(())
}
