//! The `.xls` of Excel 95 to 2003.

mod records;

use std::io::{self, BufReader, Cursor, Read, Write};

use calamine::{Data, DataRef, Range, Reader, Xls, XlsOptions};
use cfb::CompoundFile;

use super::{FORMAT, Position, Sheet, SheetCell, SheetCells, Survey, Workbook, worksheets};
use crate::base::{Result, fail};
use crate::table::source::damage::{corrupt, distrusting};
use crate::table::source::extent::Extent;
use crate::table::source::{Allowance, Context, Pass};

/// calamine holds all sheets in memory, so their cost is found and reserved first.
pub fn read(file: Extent, context: Context, pass: Pass) -> Result<()> {
    let allowance = context.allowance;
    // The records, the container that they are put back in, and calamine's copy of them.
    let mut memory = allowance.hold(3 * file.length())?;
    let mut stream = workbook_stream(file)?;
    let measured = records::measure(&mut stream, allowance)?;
    allowance.hold_more(&mut memory, measured.bytes)?;
    let mut options = XlsOptions::default();
    options.max_cells = measured.cells as usize;
    let container = contain(&stream)?;
    drop(stream);
    let sheets = distrusting(FORMAT, || Xls::new_with_options(container, options))?;
    super::read(&mut XlsWorkbook { sheets, marks: measured.sheets, open_sheet: Range::empty() }, context, pass)
}

fn workbook_stream(file: Extent) -> Result<Vec<u8>> {
    let length = file.length();
    let mut container = distrusting(FORMAT, || CompoundFile::open(BufReader::new(file)))?;
    if container.is_stream("EncryptedPackage") {
        return super::encrypted();
    }
    let Some(name) = ["Workbook", "Book"].into_iter().find(|name| container.is_stream(name)) else {
        fail!(
            InvalidFile,
            "the file is a Microsoft Office document and not a workbook; save its table as .xlsx or CSV"
        );
    };
    let mut stream = Vec::new();
    distrusting(FORMAT, || container.open_stream(name)?.take(length).read_to_end(&mut stream))?;
    Ok(stream)
}

fn contain(stream: &[u8]) -> io::Result<Cursor<Vec<u8>>> {
    let mut container = CompoundFile::create(Cursor::new(Vec::new()))?;
    container.create_stream("Workbook")?.write_all(stream)?;
    Ok(container.into_inner())
}

struct XlsWorkbook {
    sheets: Xls<Cursor<Vec<u8>>>,
    /// For each sheet, charts included.
    marks: Vec<records::SheetMarks>,
    open_sheet: Range<Data>,
}

impl Workbook for XlsWorkbook {
    fn sheets(&self) -> Vec<Sheet> {
        worksheets(self.sheets.sheets_metadata())
    }

    fn survey(&mut self, sheet: &str, allowance: &Allowance) -> Result<Survey> {
        let mut survey = Survey::new(allowance)?;
        let position = self.sheets.sheets_metadata().iter().position(|each| each.name == sheet);
        if let Some(marks) = position.and_then(|position| self.marks.get(position)) {
            survey.hidden_rows = marks.hidden_rows;
            for at in &marks.uncalculated {
                survey.add_uncalculated(*at, allowance)?;
            }
        }
        for merge in self.sheets.merge_cells_by_sheet_name(sheet).map_err(|error| corrupt(FORMAT, error))? {
            survey.add_merge(merge.start.into(), merge.end.into(), allowance)?;
        }
        Ok(survey)
    }

    fn cells(&mut self, sheet: &str) -> Result<SheetCells<'_>> {
        self.open_sheet = self.sheets.worksheet_range(sheet).map_err(|error| corrupt(FORMAT, error))?;
        let corner = Position::from(self.open_sheet.start().unwrap_or_default());
        let mut cells = self.open_sheet.used_cells().map(move |(row, column, data)| {
            let at = Position { row: corner.row + row as u32, column: corner.column + column as u32 };
            SheetCell { at, data: borrowed(data), is_percent: false }
        });
        Ok(Box::new(move || Ok(cells.next())))
    }
}

fn borrowed(data: &Data) -> DataRef<'_> {
    match data {
        Data::Int(value) => DataRef::Int(*value),
        Data::Float(value) => DataRef::Float(*value),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::SharedString(text),
        Data::Bool(value) => DataRef::Bool(*value),
        Data::DateTime(time) => DataRef::DateTime(*time),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::Empty => DataRef::Empty,
    }
}
