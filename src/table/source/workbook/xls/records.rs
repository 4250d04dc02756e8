//! Walks the records of an `.xls` file to find what its cells will cost. They are those of Microsoft's [MS-XLS].

use std::io;
use std::ops::Range;

use crate::base::Result;
use crate::table::Allowance;
use crate::table::source::binary::Binary;
use crate::table::source::damage::damaged;
use crate::table::source::workbook::{FORMAT, Position, check_sheet_count, encrypted};

const FORMULA: u16 = 0x0006;
const END: u16 = 0x000a;
const DEFINED_NAME: u16 = 0x0018;
const PASSWORD: u16 = 0x002f;
const CONTINUE: u16 = 0x003c;
const SHEET: u16 = 0x0085;
const SEVERAL_NUMBERS: u16 = 0x00bd;
const RICH_TEXT: u16 = 0x00d6;
const SHARED_STRINGS: u16 = 0x00fc;
const SHARED_STRING: u16 = 0x00fd;
const CALCULATED_BY: u16 = 0x01c1;
const NUMBER: u16 = 0x0203;
const TEXT: u16 = 0x0204;
const BOOLEAN: u16 = 0x0205;
const ROW: u16 = 0x0208;
const ARRAY_FORMULA: u16 = 0x0221;
const SHORT_NUMBER: u16 = 0x027e;
const SHARED_FORMULA: u16 = 0x04bc;
const BEGIN: u16 = 0x0809;
const UNKNOWN: u16 = 0xffff;

/// calamine keeps a cell in its sheet's rectangle, and copies the sheet that is read.
const BYTES_PER_CELL: u64 = 64;

#[derive(Default)]
pub struct Measured {
    /// In the rectangles around each sheet's values and formulas.
    pub cells: u64,
    pub bytes: u64,
    pub sheets: Vec<SheetMarks>,
}

#[derive(Default)]
pub struct SheetMarks {
    pub hidden_rows: u64,
    /// Formulas that have no true result.
    pub uncalculated: Vec<Position>,
}

struct Record {
    kind: u16,
    contents: Range<usize>,
}

/// It also hides the records that a formula's text is made from, since calamine would copy them into every cell.
pub fn measure(stream: &mut [u8], allowance: &Allowance) -> Result<Measured> {
    let unreadable = |error| damaged(FORMAT, error);
    let globals = read_globals(stream).map_err(unreadable)?;
    let mut measured = Measured { bytes: globals.string_bytes.iter().sum(), ..Measured::default() };
    let mut bytes_walked = 0;
    for start in &globals.sheet_starts {
        allowance.control.check()?;
        let end = measure_sheet(stream, *start, &globals, &mut measured).map_err(unreadable)?;
        bytes_walked += end - start;
        if bytes_walked > stream.len() {
            return Err(unreadable(io::Error::other("its sheets overlap")));
        }
    }
    measured.bytes += measured.cells * BYTES_PER_CELL;
    Ok(measured)
}

fn next_record(stream: &mut [u8], at: usize) -> io::Result<Record> {
    let mut head = Binary::little_endian(stream.get(at..).unwrap_or_default());
    let kind = head.u16()?;
    let contents = at + 4..at + 4 + usize::from(head.u16()?);
    if contents.end > stream.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    if matches!(kind, DEFINED_NAME | SHARED_FORMULA | ARRAY_FORMULA) {
        stream[at..at + 2].copy_from_slice(&UNKNOWN.to_le_bytes());
    }
    Ok(Record { kind, contents })
}

#[derive(Default)]
struct Globals {
    sheet_starts: Vec<usize>,
    /// The most memory that each shared string takes.
    string_bytes: Vec<u64>,
    /// A spreadsheet program says which of its versions worked the formulas out.
    was_calculated: bool,
}

fn read_globals(stream: &mut [u8]) -> io::Result<Globals> {
    let mut globals = Globals::default();
    let mut string_records = Vec::new();
    let mut in_strings = false;
    let mut at = 0;
    loop {
        let Record { kind, contents } = next_record(stream, at)?;
        at = contents.end;
        in_strings = kind == SHARED_STRINGS || in_strings && kind == CONTINUE;
        match kind {
            END => break,
            CALCULATED_BY => globals.was_calculated = true,
            PASSWORD => return encrypted().map_err(io::Error::other),
            SHEET => {
                globals.sheet_starts.push(Binary::little_endian(&stream[contents]).u32()? as usize);
                check_sheet_count(globals.sheet_starts.len()).map_err(io::Error::other)?;
            }
            SHARED_STRINGS if !string_records.is_empty() => return Err(io::Error::other("it has two string tables")),
            _ if in_strings => string_records.push(contents),
            _ => {}
        }
    }
    let mut strings = Continued { bytes: &[], records: string_records.into_iter().map(|record| &stream[record]) };
    // The table starts with two counts.
    strings.skip(8);
    while let Some(characters) = strings.skip_string() {
        globals.string_bytes.push(32 + 3 * characters as u64);
    }
    Ok(globals)
}

/// Contents that go on from one record to the next.
struct Continued<'a, Records> {
    bytes: &'a [u8],
    records: Records,
}

impl<'a, Records: Iterator<Item = &'a [u8]>> Continued<'a, Records> {
    fn byte(&mut self) -> Option<u8> {
        while self.bytes.is_empty() {
            self.bytes = self.records.next()?;
        }
        self.bytes.split_off_first().copied()
    }

    fn number(&mut self, bytes: usize) -> Option<usize> {
        (0..bytes).map(|at| Some(usize::from(self.byte()?) << (8 * at))).sum()
    }

    fn skip(&mut self, mut count: usize) -> Option<()> {
        while count > self.bytes.len() {
            count -= self.bytes.len();
            self.bytes = self.records.next()?;
        }
        self.bytes = &self.bytes[count..];
        Some(())
    }

    /// Returns the string's length in characters.
    fn skip_string(&mut self) -> Option<usize> {
        let characters = self.number(2)?;
        let mut flags = self.byte()?;
        let format_runs = if flags & 8 == 0 { 0 } else { self.number(2)? };
        let phonetic_bytes = if flags & 4 == 0 { 0 } else { self.number(4)? };
        let mut left = characters;
        loop {
            let width = 1 + usize::from(flags & 1);
            let here = left.min(self.bytes.len() / width);
            self.skip(here * width)?;
            left -= here;
            if left == 0 {
                break;
            }
            // Each record says again how wide its characters are.
            self.bytes = self.records.next()?;
            flags = self.byte()?;
        }
        self.skip(4 * format_runs + phonetic_bytes)?;
        Some(characters)
    }
}

/// Whether a formula's result is what a library saves in place of one: empty text, or 0 with a request to calculate.
fn is_stand_in(formula: &mut Binary<&[u8]>) -> io::Result<bool> {
    const EMPTY_TEXT: u64 = 0xffff_0000_0000_0003;
    const CALCULATE_ALWAYS_OR_ON_LOAD: u16 = 0b11;
    let _style = formula.u16()?;
    let result = formula.u64()?;
    let asks_for_calculation = formula.u16()? & CALCULATE_ALWAYS_OR_ON_LOAD != 0;
    Ok(result == EMPTY_TEXT || result == 0 && asks_for_calculation)
}

/// Returns where the sheet ends.
fn measure_sheet(stream: &mut [u8], start: usize, globals: &Globals, measured: &mut Measured) -> io::Result<usize> {
    let mut rows = 0;
    let mut columns = 0;
    let mut marks = SheetMarks::default();
    let mut has_true_results = globals.was_calculated;
    let mut has_formulas = false;
    // A chart lies inside its sheet, with a beginning and an end of its own.
    let mut depth = 0;
    let mut at = start;
    while at < stream.len() {
        let Record { kind, contents } = next_record(stream, at)?;
        at = contents.end;
        let length = contents.len() as u64;
        let mut record = Binary::little_endian(&stream[contents]);
        match kind {
            BEGIN => depth += 1,
            END if depth <= 1 => break,
            END => depth -= 1,
            _ if depth > 1 => {}
            ROW => marks.hidden_rows += u64::from(record.array::<13>()?[12] & 0x20 != 0),
            FORMULA | SEVERAL_NUMBERS | RICH_TEXT | SHARED_STRING | NUMBER | TEXT | BOOLEAN | SHORT_NUMBER => {
                let cells = if kind == SEVERAL_NUMBERS { length / 6 } else { 1 };
                let place = Position { row: record.u16()?.into(), column: record.u16()?.into() };
                rows = rows.max(u64::from(place.row) + 1);
                columns = columns.max(u64::from(place.column) + cells);
                if kind == FORMULA {
                    has_formulas = true;
                    has_true_results |= !is_stand_in(&mut record)?;
                    marks.uncalculated.push(place);
                }
                // The cell in calamine's list, and any text that is made from the record.
                measured.bytes += 48 * cells + if kind == FORMULA { 16 * length } else { 2 * length };
                if kind == SHARED_STRING {
                    let _style = record.u16()?;
                    let bytes = globals.string_bytes.get(record.u32()? as usize);
                    measured.bytes += 2 * bytes.ok_or_else(|| io::Error::other("a string is not there"))?;
                }
            }
            _ => measured.bytes += 8 * length,
        }
    }
    measured.cells += rows * columns * (1 + u64::from(has_formulas));
    // One true result shows that a program has worked them all out.
    if has_true_results {
        marks.uncalculated = Vec::new();
    }
    measured.sheets.push(marks);
    Ok(at)
}
