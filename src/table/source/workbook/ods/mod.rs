//! OpenDocument's `.ods`. calamine would hold all of it in memory, and says nothing of its merges or hidden rows.

mod content;

use std::io::Read;

use content::{Content, Item, OdsRow};
use quick_xml::events::Event;

use super::archive::{Package, check_size};
use super::rows::is_blank;
use super::xml::Xml;
use super::{FORMAT, Position, Sheet, SheetCell, SheetCells, Size, Survey, Workbook, check_sheet_count};
use crate::base::{Result, fail};
use crate::table::source::archive::Archive;
use crate::table::source::damage::corrupt;
use crate::table::source::{Allowance, Context, Pass};

pub const CONTENT: &str = "content.xml";
const MANIFEST: &str = "meta-inf/manifest.xml";

pub fn read(archive: Archive, context: Context, pass: Pass) -> Result<()> {
    let mut package = Package::open(archive, context.allowance)?;
    if package.has(MANIFEST) {
        refuse_encrypted(Xml::new(package.part(MANIFEST)?))?;
    }
    let sheets = survey_sheets(Content::new(package.part(CONTENT)?), context.allowance)?;
    if sheets.is_empty() {
        fail!(InvalidFile, "the file is an OpenDocument file with no table; save the table as .ods, .xlsx or CSV");
    }
    super::read(&mut OdsWorkbook { package, sheets }, context, pass)
}

fn refuse_encrypted(mut manifest: Xml<impl Read>) -> Result<()> {
    while let Some(event) = manifest.next()? {
        if matches!(event, Event::Start(element) if element.local_name().as_ref() == "encryption-data") {
            return super::encrypted();
        }
    }
    Ok(())
}

struct OdsWorkbook {
    package: Package,
    sheets: Vec<OdsSheet>,
}

struct OdsSheet {
    sheet: Sheet,
    survey: Survey,
    size: Size,
}

/// All sheets lie in one part, so one pass surveys them all.
fn survey_sheets(mut content: Content<impl Read>, allowance: &Allowance) -> Result<Vec<OdsSheet>> {
    let mut sheets = Vec::new();
    let mut expanded_bytes = 0u64;
    while let Some(item) = content.next()? {
        match (item, sheets.last_mut()) {
            (Item::Sheet(sheet), _) => {
                sheets.push(OdsSheet { sheet, survey: Survey::new(allowance)?, size: Size::default() });
                check_sheet_count(sheets.len())?;
            }
            (Item::Row(row), Some(sheet)) => {
                // A short file can repeat one row billions of times.
                expanded_bytes = expanded_bytes.saturating_add(row.bytes.saturating_mul(row.repeats.into()));
                allowance.check(expanded_bytes)?;
                check_size(expanded_bytes, 0)?;
                sheet.add(&row, allowance)?;
            }
            (Item::Row(_), None) => return Err(corrupt(FORMAT, "a row lies outside the sheets")),
        }
    }
    Ok(sheets)
}

impl OdsSheet {
    fn add(&mut self, row: &OdsRow, allowance: &Allowance) -> Result<()> {
        self.size.add_rows(row.repeats.into(), row.cells.iter().filter(|cell| !is_blank(&cell.data)).count());
        if row.is_hidden {
            self.survey.hidden_rows += u64::from(row.repeats);
        }
        for cell in &row.cells {
            let at = Position { row: row.first, column: cell.column };
            if cell.rows_spanned > 1 || cell.columns_spanned > 1 {
                let row = at.row.saturating_add(cell.rows_spanned - 1);
                let last = Position { row, column: at.column.saturating_add(cell.columns_spanned - 1) };
                self.survey.add_merge(at, last, allowance)?;
            }
            if cell.is_uncalculated {
                self.survey.add_uncalculated(at, allowance)?;
            }
        }
        Ok(())
    }
}

impl OdsWorkbook {
    fn find(&mut self, name: &str) -> Result<&mut OdsSheet> {
        let found = self.sheets.iter_mut().find(|each| each.sheet.name == name);
        found.ok_or_else(|| corrupt(FORMAT, "a sheet is not there"))
    }
}

impl Workbook for OdsWorkbook {
    fn sheets(&self) -> Vec<Sheet> {
        self.sheets.iter().map(|each| each.sheet.clone()).collect()
    }

    fn survey(&mut self, sheet: &str, allowance: &Allowance) -> Result<Survey> {
        Ok(std::mem::replace(&mut self.find(sheet)?.survey, Survey::new(allowance)?))
    }

    fn size(&mut self, sheet: &str) -> Result<Size> {
        Ok(self.find(sheet)?.size)
    }

    fn cells(&mut self, name: &str) -> Result<SheetCells<'_>> {
        let mut content = Content::new(self.package.part(CONTENT)?);
        while let Some(item) = content.next()? {
            if matches!(item, Item::Sheet(sheet) if sheet.name == name) {
                break;
            }
        }
        let mut row = OdsRow::default();
        // Counts through the row's cells, once for each time that the row is repeated.
        let mut given = 0;
        Ok(Box::new(move || {
            if given == row.cells.len() * row.repeats as usize {
                let Some(Item::Row(next)) = content.next()? else { return Ok(None) };
                row = next;
                given = 0;
            }
            let cell = &row.cells[given % row.cells.len()];
            let at = Position { row: row.first + (given / row.cells.len()) as u32, column: cell.column };
            given += 1;
            Ok(Some(SheetCell { at, data: cell.data.clone(), is_percent: cell.is_percent }))
        }))
    }
}
