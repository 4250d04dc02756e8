//! The start of an SPSS file, which describes its variables.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::RangeInclusive;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::base::limits;
use crate::table::source::binary::Binary;
use crate::table::source::packages::labels::LABEL_BYTES;
use crate::table::source::{check_width, long_row};

// The types of record.
const VARIABLE: u32 = 2;
const VALUE_LABELS: u32 = 3;
const LABELLED_VARIABLES: u32 = 4;
const DOCUMENT: u32 = 6;
const EXTENSION: u32 = 7;
const END: u32 = 999;

// The types of extension.
const MACHINE: u32 = 3;
const DISPLAY: u32 = 11;
const LONG_NAMES: u32 = 13;
const LONG_TEXT_WIDTHS: u32 = 14;
const ENCODING: u32 = 20;
const LONG_TEXT_MISSING_VALUES: u32 = 22;

/// DATE, DATETIME, ADATE, JDATE, MOYR, QYR, WKYR, EDATE, SDATE and YMDHMS.
const DATE_FORMATS: [u32; 10] = [20, 22, 23, 24, 28, 29, 30, 38, 39, 41];

/// The level of measurement of codes that have no order.
const NOMINAL: u32 = 1;
/// The labels are read before their memory can be reserved.
const MOST_LABEL_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    None,
    Bytecode,
    /// Bytecode, and then zlib.
    Zlib,
}

pub struct Dictionary {
    pub variables: Vec<Variable>,
    /// A writer need not say.
    pub rows: Option<u64>,
    pub compression: Compression,
    /// What bytecode adds to a small whole number.
    pub bias: f64,
    pub is_big_endian: bool,
    pub is_weighted: bool,
    /// Each set's codes, with their labels.
    pub label_sets: Vec<Vec<([u8; 8], Vec<u8>)>>,
    /// About what they take in memory.
    pub label_bytes: u64,
    encoding: &'static Encoding,
}

#[derive(Default)]
pub struct Variable {
    pub name: Vec<u8>,
    /// The position of its first slot, from 1.
    first_slot: usize,
    /// Its position among the dictionary's.
    pub label_set: Option<usize>,
    pub is_nominal: bool,
    /// How many 8-byte slots of a row it takes.
    pub slots: usize,
    pub is_text: bool,
    pub is_date: bool,
    pub missing_values: Vec<[u8; 8]>,
    pub missing_range: Option<RangeInclusive<f64>>,
}

impl Variable {
    pub fn has_numbers(&self) -> bool {
        !self.is_text && !self.is_date
    }
}

/// By type. They refer to variables, so they are applied once all are known.
type Extensions = foldhash::HashMap<u32, Vec<u8>>;

impl Dictionary {
    pub fn read(bytes: impl Read, given_encoding: Option<&'static Encoding>) -> io::Result<Self> {
        let mut file = Binary { bytes, is_big_endian: false };
        let mut dictionary = Self::read_header(&mut file)?;
        let extensions = dictionary.read_records(&mut file)?;
        let extension = |kind: u32| extensions.get(&kind).map_or(&[][..], Vec::as_slice);
        dictionary.mark_nominal(extension(DISPLAY))?;
        dictionary.join_long_text(extension(LONG_TEXT_WIDTHS));
        dictionary.use_long_names(extension(LONG_NAMES));
        dictionary.add_long_text_missing_values(extension(LONG_TEXT_MISSING_VALUES))?;
        let declared = Encoding::for_label_no_replacement(extension(ENCODING));
        let code_page = dictionary.code_page(extension(MACHINE));
        dictionary.encoding = given_encoding.or(declared).or(code_page).unwrap_or(WINDOWS_1252);
        if dictionary.variables.is_empty() {
            return Err(io::Error::other("it has no variables"));
        }
        check_width(dictionary.variables.len()).map_err(io::Error::other)?;
        Ok(dictionary)
    }

    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        self.encoding.decode_without_bom_handling(bytes).0
    }

    pub fn number(&self, slot: [u8; 8]) -> f64 {
        if self.is_big_endian { f64::from_be_bytes(slot) } else { f64::from_le_bytes(slot) }
    }

    fn read_header(file: &mut Binary<impl Read>) -> io::Result<Self> {
        // The signature and the name of the writer.
        file.skip(64)?;
        // This is 2 or 3, which shows the byte order.
        file.is_big_endian = file.u32()? > 3;
        let _slots_per_row = file.u32()?;
        let compression = match file.u32()? {
            0 => Compression::None,
            1 => Compression::Bytecode,
            2 => Compression::Zlib,
            _ => return Err(io::Error::other("its compression is unknown")),
        };
        let is_weighted = file.u32()? != 0;
        let rows = u64::try_from(file.i32()?).ok();
        let bias = file.f64()?;
        // When it was written, and its label.
        file.skip(84)?;
        let is_big_endian = file.is_big_endian;
        Ok(Self {
            variables: Vec::new(),
            rows,
            compression,
            bias,
            is_big_endian,
            is_weighted,
            label_sets: Vec::new(),
            label_bytes: 0,
            encoding: UTF_8,
        })
    }

    fn read_records(&mut self, file: &mut Binary<impl Read>) -> io::Result<Extensions> {
        let mut extensions = Extensions::default();
        let mut slots = 0;
        loop {
            let kind = file.u32()?;
            // Each record goes on with a number, which in most is a count.
            let count = file.u32()?;
            match kind {
                VARIABLE => {
                    slots += 1;
                    self.read_variable(file, count as i32, slots)?;
                    if 8 * slots > limits::ROW_BYTES {
                        return Err(io::Error::other(long_row(1)));
                    }
                    // Long text counts as several variables until its segments are joined.
                    check_width(self.variables.len() / 4).map_err(io::Error::other)?;
                }
                VALUE_LABELS => self.read_label_set(file, count)?,
                // They take the set that came just before.
                LABELLED_VARIABLES => {
                    for _ in 0..count {
                        let slot = file.u32()? as usize;
                        if let Ok(at) = self.variables.binary_search_by_key(&slot, |variable| variable.first_slot) {
                            self.variables[at].label_set = self.label_sets.len().checked_sub(1);
                        }
                    }
                }
                DOCUMENT => file.skip(80 * u64::from(count))?,
                EXTENSION => read_extension(file, count, &mut extensions)?,
                END => return Ok(extensions),
                _ => return Err(io::Error::other("a record is of an unknown type")),
            }
        }
    }

    fn read_label_set(&mut self, file: &mut Binary<impl Read>, count: u32) -> io::Result<()> {
        let mut set = Vec::new();
        self.label_bytes += LABEL_BYTES * (1 + u64::from(count));
        for _ in 0..count {
            let code = file.array()?;
            let length = u64::from(file.array::<1>()?[0]);
            self.label_bytes += length;
            if self.label_bytes > MOST_LABEL_BYTES {
                break;
            }
            set.push((code, file.vec(length)?));
            // A label and its length fill whole slots.
            file.skip((length + 1).next_multiple_of(8) - (length + 1))?;
        }
        if self.label_bytes > MOST_LABEL_BYTES {
            return Err(io::Error::other("its value labels are too many"));
        }
        self.label_sets.push(set);
        Ok(())
    }

    /// The record has two or three numbers for each variable, of which the first is its level of measurement.
    fn mark_nominal(&mut self, display: &[u8]) -> io::Result<()> {
        let width = display.len() / self.variables.len().max(1);
        if matches!(width, 8 | 12) {
            for (variable, bytes) in self.variables.iter_mut().zip(display.chunks(width)) {
                variable.is_nominal = Binary { bytes, is_big_endian: self.is_big_endian }.u32()? == NOMINAL;
            }
        }
        Ok(())
    }

    /// `width` is 0 for a number, and -1 for one more slot of the text before.
    fn read_variable(&mut self, file: &mut Binary<impl Read>, width: i32, first_slot: usize) -> io::Result<()> {
        let has_label = file.u32()? != 0;
        let missing_count = file.i32()?;
        let print_format = file.u32()?;
        let _write_format = file.u32()?;
        let name = file.array::<8>()?.trim_ascii_end().to_vec();
        if has_label {
            let length = file.u32()?;
            file.skip(u64::from(length).next_multiple_of(4))?;
        }
        if !matches!(missing_count, -3 | -2 | 0..=3) {
            return Err(io::Error::other("a variable has too many missing values"));
        }
        // A negative count means that the first two are the ends of a range.
        let missing_range = if missing_count < 0 { Some(file.f64()?..=file.f64()?) } else { None };
        let mut missing_values = Vec::new();
        for _ in 0..if missing_count < 0 { -missing_count - 2 } else { missing_count } {
            missing_values.push(file.array()?);
        }
        match self.variables.last_mut() {
            Some(text) if width == -1 && text.is_text => text.slots += 1,
            _ if width < 0 => return Err(io::Error::other("a variable has a negative width")),
            _ => {
                let is_date = DATE_FORMATS.contains(&((print_format >> 16) & 0xff));
                let is_text = width > 0;
                self.variables.push(Variable {
                    name,
                    first_slot,
                    slots: 1,
                    is_text,
                    is_date,
                    missing_values,
                    missing_range,
                    ..Variable::default()
                });
            }
        }
        Ok(())
    }

    /// Text of over 255 bytes is stored as a variable for each 252 of them.
    fn join_long_text(&mut self, widths: &[u8]) {
        let widths = pairs(widths);
        let mut joined = Vec::<Variable>::new();
        let mut segments_left = 0;
        for variable in std::mem::take(&mut self.variables) {
            if segments_left > 0
                && let Some(text) = joined.last_mut()
            {
                text.slots += variable.slots;
                segments_left -= 1;
                continue;
            }
            let width = widths.get(&variable.name[..]).and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
            segments_left = width.map_or(0, |width: usize| width.div_ceil(252).saturating_sub(1));
            joined.push(variable);
        }
        self.variables = joined;
    }

    fn use_long_names(&mut self, names: &[u8]) {
        let names = pairs(names);
        for variable in &mut self.variables {
            if let Some(long) = names.get(&variable.name[..]) {
                // One byte too many is enough for the name to be refused.
                variable.name = long[..long.len().min(limits::NAME_BYTES + 1)].to_vec();
            }
        }
    }

    fn add_long_text_missing_values(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut by_name = foldhash::HashMap::default();
        let mut record = Binary { bytes, is_big_endian: self.is_big_endian };
        while !record.bytes.is_empty() {
            let name_length = record.u32()?;
            let name = record.vec(name_length.into())?;
            let [count] = record.array()?;
            let _value_length = record.u32()?;
            let mut values = Vec::new();
            for _ in 0..count {
                // Old versions of PSPP repeat the length before each value.
                if [[8, 0, 0, 0], [0, 0, 0, 8]].iter().any(|length| record.bytes.starts_with(length)) {
                    record.skip(4)?;
                }
                values.push(record.array()?);
            }
            by_name.insert(name, values);
        }
        for variable in &mut self.variables {
            variable.missing_values.extend(by_name.remove(&variable.name).unwrap_or_default());
        }
        Ok(())
    }

    /// Older files name their encoding only by its Windows code page, which is the record's eighth number.
    fn code_page(&self, machine: &[u8]) -> Option<&'static Encoding> {
        let label = match (Binary { bytes: machine.get(28..)?, is_big_endian: self.is_big_endian }).u32().ok()? {
            65001 => "utf-8".into(),
            932 => "shift_jis".into(),
            936 => "gbk".into(),
            949 => "euc-kr".into(),
            950 => "big5".into(),
            other => format!("windows-{other}"),
        };
        Encoding::for_label(label.as_bytes())
    }
}

fn read_extension(file: &mut Binary<impl Read>, kind: u32, extensions: &mut Extensions) -> io::Result<()> {
    let length = u64::from(file.u32()?) * u64::from(file.u32()?);
    if ![MACHINE, DISPLAY, LONG_NAMES, LONG_TEXT_WIDTHS, ENCODING, LONG_TEXT_MISSING_VALUES].contains(&kind) {
        return file.skip(length);
    }
    if length > limits::CELL_BYTES as u64 {
        return Err(io::Error::other("a record is too long"));
    }
    extensions.insert(kind, file.vec(length)?);
    Ok(())
}

/// `KEY=value`, apart by tabs or zeros.
fn pairs(bytes: &[u8]) -> foldhash::HashMap<&[u8], &[u8]> {
    let mut pairs = foldhash::HashMap::default();
    for pair in bytes.split(|byte| matches!(byte, b'\t' | 0)) {
        if let Some(sign) = memchr::memchr(b'=', pair) {
            pairs.insert(&pair[..sign], &pair[sign + 1..]);
        }
    }
    pairs
}
