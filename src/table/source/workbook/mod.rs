//! One sheet of a workbook. Each format gives a sheet's cells in order, and the rest is the same for all.

mod archive;
mod ods;
mod rows;
mod table;
mod xls;
mod xlsb;
mod xlsx;
mod xml;

use calamine::{DataRef, SheetType, SheetVisible};
pub use ods::read as read_ods;
use rows::Rows;
pub use xls::read as read_xls;
pub use xlsb::read as read_xlsb;
pub use xlsx::read as read_xlsx;

use super::allowance::Held;
use super::{Allowance, Context, PIECE_BYTES, Pass};
use crate::base::{Result, counted, fail, limits, listed, quoted};
use crate::cell::fold;

const FORMAT: &str = "workbook";

trait Workbook {
    fn sheets(&self) -> Vec<Sheet>;

    fn survey(&mut self, sheet: &str, allowance: &Allowance) -> Result<Survey>;

    fn cells(&mut self, sheet: &str) -> Result<SheetCells<'_>>;

    fn size(&mut self, sheet: &str) -> Result<Size> {
        let mut rows = Rows::new(self.cells(sheet)?, Marks::default());
        let mut size = Size::default();
        let mut bytes = 0;
        for _ in 0..Size::MOST_ROWS {
            let Some(row) = rows.next()?.filter(|_| bytes < PIECE_BYTES) else { break };
            bytes += row.bytes();
            size.add_rows(1, row.values.iter().filter(|value| !value.is_empty()).count());
        }
        Ok(size)
    }
}

/// What the start of a sheet holds.
#[derive(Clone, Copy, Default)]
struct Size {
    /// Those with several values.
    rows: u64,
    columns: usize,
}

impl Size {
    /// Enough to tell a table from its notes, even if they describe 200 columns.
    const MOST_ROWS: u64 = 1000;
    /// Such as a column's name, type, unit, source and meaning.
    const MOST_NOTE_COLUMNS: usize = 5;
    const TABLE_ROWS_FOR_EACH_NOTE: u64 = 5;

    fn add_rows(&mut self, rows: u64, values: usize) {
        if values > 1 {
            self.rows = Self::MOST_ROWS.min(self.rows + rows);
            self.columns = self.columns.max(values);
        }
    }

    /// A short sheet that is nearly as wide may hold new applicants, who lack only the outcome.
    fn is_notes_beside(self, table: Self) -> bool {
        let is_narrow = self.columns <= Self::MOST_NOTE_COLUMNS.min(table.columns.saturating_sub(2)).max(2);
        is_narrow && self.columns < table.columns && self.rows * Self::TABLE_ROWS_FOR_EACH_NOTE <= table.rows
    }
}

#[derive(Clone)]
struct Sheet {
    name: String,
    is_visible: bool,
}

/// Leaves out charts and macros.
fn worksheets(all: &[calamine::Sheet]) -> Vec<Sheet> {
    let worksheets = all.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    worksheets
        .map(|sheet| Sheet { name: sheet.name.clone(), is_visible: sheet.visible == SheetVisible::Visible })
        .collect()
}

/// Both count from 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    row: u32,
    column: u32,
}

impl From<(u32, u32)> for Position {
    fn from((row, column): (u32, u32)) -> Self {
        Self { row, column }
    }
}

struct SheetCell<'a> {
    at: Position,
    data: DataRef<'a>,
    is_percent: bool,
}

/// Gives a sheet's cells, row by row.
type SheetCells<'a> = Box<dyn FnMut() -> Result<Option<SheetCell<'a>>> + Send + 'a>;

/// What a sheet says of its cells beside their values.
#[derive(Default)]
struct Marks {
    /// The first cell of each merge, and its last.
    merges: foldhash::HashMap<Position, Position>,
    /// Formulas that have no true result.
    uncalculated: foldhash::HashSet<Position>,
}

struct Survey {
    marks: Marks,
    hidden_rows: u64,
    memory: Held,
}

impl Survey {
    /// Of one mark, in a table that keeps spare room.
    const MARK_BYTES: u64 = 48;

    fn new(allowance: &Allowance) -> Result<Self> {
        Ok(Self { marks: Marks::default(), hidden_rows: 0, memory: allowance.hold(0)? })
    }

    fn add_merge(&mut self, first: Position, last: Position, allowance: &Allowance) -> Result<()> {
        self.marks.merges.insert(first, last);
        allowance.hold_more(&mut self.memory, Self::MARK_BYTES)
    }

    fn add_uncalculated(&mut self, at: Position, allowance: &Allowance) -> Result<()> {
        self.marks.uncalculated.insert(at);
        allowance.hold_more(&mut self.memory, Self::MARK_BYTES)
    }
}

fn read(workbook: &mut dyn Workbook, context: Context, pass: Pass) -> Result<()> {
    let sheets = workbook.sheets();
    check_sheet_count(sheets.len())?;
    let mut notes = Vec::new();
    let sheet = match &context.options.sheet {
        Some(wanted) => find_sheet(&sheets, wanted)?,
        None => {
            let sheet = guess_sheet(workbook, &sheets, context.allowance)?;
            if sheets.len() > 1 {
                notes.push(format!("read sheet {} and skipped the others", quoted(sheet)));
            }
            sheet
        }
    };
    let Survey { marks, hidden_rows, memory: _memory } = workbook.survey(sheet, context.allowance)?;
    if hidden_rows > 0 {
        notes.push(format!("read {} too", counted(hidden_rows, "hidden row")));
    }
    table::read(Rows::new(workbook.cells(sheet)?, marks), notes, context, pass)
}

fn encrypted<T>() -> Result<T> {
    fail!(InvalidFile, "the workbook is encrypted; open it in a spreadsheet program, and save it without a password")
}

fn check_sheet_count(sheets: usize) -> Result<()> {
    if sheets > limits::SHEETS {
        fail!(TooLarge, "the workbook has more than {} sheets, which is the limit", limits::SHEETS);
    }
    Ok(())
}

/// By name, or by position from 1.
fn find_sheet<'a>(sheets: &'a [Sheet], wanted: &str) -> Result<&'a str> {
    let by_position = || sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    let Some(sheet) = sheets.iter().find(|sheet| fold(&sheet.name) == fold(wanted)).or_else(by_position) else {
        let names = listed(sheets.iter().map(|sheet| &sheet.name));
        fail!(InvalidFile, "there is no sheet {}; the sheets are {names}", quoted(wanted));
    };
    Ok(&sheet.name)
}

/// The only visible sheet with a table in it, other than a small one of notes.
fn guess_sheet<'a>(workbook: &mut dyn Workbook, sheets: &'a [Sheet], allowance: &Allowance) -> Result<&'a str> {
    let visible: Vec<_> = sheets.iter().filter(|sheet| sheet.is_visible).map(|sheet| sheet.name.as_str()).collect();
    if let [only] = visible[..] {
        return Ok(only);
    }
    let mut sizes = Vec::new();
    for name in &visible {
        allowance.control.check()?;
        sizes.push(workbook.size(name)?);
    }
    let largest = sizes.iter().copied().max_by_key(|size| size.rows).unwrap_or_default();
    let is_table = |size: &Size| size.rows > 1 && !size.is_notes_beside(largest);
    let tables: Vec<_> = visible.iter().zip(&sizes).filter(|(_, size)| is_table(size)).map(|(name, _)| *name).collect();
    match (&tables[..], &visible[..]) {
        ([name], _) | ([], [name, ..]) => Ok(name),
        ([], []) => fail!(InvalidFile, "the workbook has no visible sheet; name one with sheet"),
        _ => fail!(InvalidFile, "several sheets hold a table: {}; choose one with sheet=NAME", listed(tables)),
    }
}
