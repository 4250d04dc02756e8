//! Some rows of a file as cells, and the reading of a column of them as numbers.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::base::{counted, simd};
use crate::cell::decimal::{Convention, Evidence, Hint};
use crate::cell::short::{self, Run};
use crate::cell::{Cell, Parsed, Policy, number, trim, whole_number};
use crate::table::DateForm;

#[derive(Debug, Default)]
pub struct Batch {
    /// Each row's line in the file.
    pub lines: Vec<u64>,
    /// Rows that could not be split into cells, in order, and why. Their cells are empty.
    pub faults: Vec<(usize, String)>,
    pub skipped: Skipped,
    /// JSON keys that are not among the header's names.
    pub late_keys: Vec<String>,
    pub nested: NestedKeys,
    pub(super) text: String,
    /// Cells are likely to have a space on either side.
    pub(super) padded: bool,
    pub(super) cells: Cells,
}

/// The columns in which some JSON record has an array or an object. Such a cell is empty.
#[derive(Debug, Default)]
pub struct NestedKeys {
    pub arrays: BTreeSet<usize>,
    pub objects: BTreeSet<usize>,
}

/// Lines that hold no data.
#[derive(Clone, Copy, Debug, Default)]
pub struct Skipped {
    pub empty: u64,
    pub footer: u64,
    /// The header again, where files were joined.
    pub headers: u64,
    /// One cell after an empty line.
    pub titles: u64,
    /// Lines of dashes.
    pub rules: u64,
}

impl Skipped {
    pub fn add(&mut self, other: Self) {
        self.empty += other.empty;
        self.footer += other.footer;
        self.headers += other.headers;
        self.titles += other.titles;
        self.rules += other.rules;
    }

    pub fn total(self) -> u64 {
        self.empty + self.footer + self.headers + self.titles + self.rules
    }

    pub fn notes(self) -> Vec<String> {
        let kinds = [
            (self.empty, "empty row", ""),
            (self.rules, "line", " of dashes"),
            (self.headers, "repeat", " of the header"),
            (self.titles, "title", " between the rows"),
            (self.footer, "footer line", " below the table"),
        ];
        let seen = kinds.into_iter().filter(|(count, ..)| *count > 0);
        seen.map(|(count, noun, rest)| format!("skipped {}{rest}", counted(count, noun))).collect()
    }
}

#[derive(Debug)]
pub(super) enum Cells {
    /// Row by row.
    Grid(Grid),
    /// Column by column.
    Strips(Vec<Strip>),
}

#[derive(Debug)]
pub(super) struct Grid {
    pub width: usize,
    /// Cell k is the text from `starts[k]` to one byte before `starts[k + 1]`.
    pub starts: Vec<u32>,
    /// By row: its first cell. The rows with a fault share theirs, so that short lines under a wide header cost little.
    pub first_cells: Vec<u32>,
}

impl Grid {
    #[inline(always)]
    fn span(&self, row: usize, column: usize) -> Range<usize> {
        let cell = self.first_cells[row] as usize + column;
        self.starts[cell] as usize..self.starts[cell + 1] as usize - 1
    }
}

impl Default for Cells {
    fn default() -> Self {
        Self::Strips(Vec::new())
    }
}

#[derive(Debug)]
pub(super) enum Strip {
    Empty,
    /// NaN where missing.
    Numbers(Vec<f64>),
    Values(Vec<Value>),
}

/// A [`Cell`] whose text lies in its batch.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Text(u32, u32),
    Other(Cell<'static>),
    /// A JSON record lacks the key.
    Absent,
}

impl Value {
    pub const EMPTY: Self = Self::Other(Cell::Empty);

    pub fn text(store: &mut String, text: &str) -> Self {
        store.push_str(text);
        Self::Text((store.len() - text.len()) as u32, store.len() as u32)
    }

    #[inline(always)]
    pub fn of(store: &mut String, cell: Cell) -> Self {
        match cell {
            Cell::Text(text) => Self::text(store, text),
            Cell::Empty => Self::EMPTY,
            Cell::Number(value) => Self::Other(Cell::Number(value)),
            Cell::Percent(value) => Self::Other(Cell::Percent(value)),
            Cell::Date(day) => Self::Other(Cell::Date(day)),
        }
    }

    #[inline(always)]
    pub fn cell(self, store: &str) -> Cell<'_> {
        match self {
            Self::Text(start, end) => Cell::Text(&store[start as usize..end as usize]),
            Self::Other(cell) => cell,
            Self::Absent => Cell::Empty,
        }
    }

    /// Infinity is a word, as it is in a text file.
    pub fn float(store: &mut String, value: f64) -> Self {
        match value {
            _ if value.is_nan() => Self::EMPTY,
            _ if value.is_infinite() => Self::text(store, &value.to_string()),
            _ => Self::Other(Cell::Number(value)),
        }
    }

    pub fn whole(store: &mut String, value: i128) -> Self {
        whole_number(value, |cell| Self::of(store, cell))
    }

    pub fn date(store: &mut String, days_from_1970: f64) -> Self {
        match DateForm::DaysFrom1970.day(days_from_1970) {
            Some(day) => Self::Other(Cell::Date(day)),
            None if days_from_1970.is_nan() => Self::EMPTY,
            None => Self::text(store, "date out of range"),
        }
    }

    pub fn is_empty(self) -> bool {
        matches!(self, Self::Other(Cell::Empty))
    }

    pub fn boolean(store: &mut String, value: bool) -> Self {
        Self::text(store, if value { "true" } else { "false" })
    }
}

/// What reading a column's cells as numbers showed, beside their values.
#[derive(Clone, Debug, Default)]
pub struct NumberTraits {
    pub evidence: Evidence,
    pub percentages: u64,
    pub currencies: Vec<&'static str>,
    /// A missing value was spelt out, as `NA` is. In text that is a level.
    pub spelt_missing: bool,
}

impl NumberTraits {
    pub fn merge(&mut self, other: &Self) {
        self.evidence.merge(&other.evidence);
        self.percentages += other.percentages;
        self.spelt_missing |= other.spelt_missing;
        for currency in &other.currencies {
            self.note_currency(currency);
        }
    }

    /// The kinds of short cell whose fast reading stands. The first cell of each kind is parsed in full, to note it as evidence.
    fn settled(&self, convention: Convention) -> u64 {
        let hints = convention.unremarkable().filter(|hint| self.evidence.has(*hint));
        hints.fold(short::EMPTY, |kinds, hint| kinds | short::kind(hint))
    }

    /// So that the next cells show their own.
    pub fn forget_units(&mut self) {
        self.percentages = 0;
        self.currencies.clear();
    }

    fn note_currency(&mut self, currency: &'static str) {
        if !self.currencies.contains(&currency) {
            self.currencies.push(currency);
        }
    }
}

impl Batch {
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn is_by_column(&self) -> bool {
        matches!(self.cells, Cells::Strips(_))
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        match &self.cells {
            Cells::Grid(grid) => Cell::Text(&self.text[grid.span(row, column)]),
            Cells::Strips(strips) => match &strips[column] {
                Strip::Empty => Cell::Empty,
                Strip::Numbers(values) if values[row].is_nan() => Cell::Empty,
                Strip::Numbers(values) => Cell::Number(values[row]),
                Strip::Values(values) => values[row].cell(&self.text),
            },
        }
    }

    /// Takes the cells out, column by column.
    pub(super) fn take_strips(&mut self) -> Vec<Strip> {
        match std::mem::take(&mut self.cells) {
            Cells::Strips(strips) => strips,
            Cells::Grid(grid) => {
                let strip = |column: usize| {
                    let spans = (0..self.rows()).map(|row| grid.span(row, column));
                    Strip::Values(spans.map(|span| Value::Text(span.start as u32, span.end as u32)).collect())
                };
                (0..grid.width).map(strip).collect()
            }
        }
    }

    /// Whether the row does not so much as name the column.
    pub fn lacks(&self, row: usize, column: usize) -> bool {
        let Cells::Strips(strips) = &self.cells else { return false };
        matches!(&strips[column], Strip::Values(values) if matches!(values[row], Value::Absent))
    }

    /// Asks for these cells ahead of time. The rows of a wide table are too far apart for the processor to foresee.
    pub fn prefetch(&self, rows: Range<usize>, columns: Range<usize>) {
        let Cells::Grid(grid) = &self.cells else { return };
        for row in rows.filter(|_| columns.len() < grid.width) {
            let starts = &grid.starts[grid.first_cells[row] as usize..][columns.start..=columns.end];
            for at in (0..size_of_val(starts)).step_by(64) {
                simd::prefetch(starts.as_ptr().cast(), at);
            }
            let text = starts[0] as usize..starts[columns.len()] as usize + 64;
            for at in text.step_by(64).take(32) {
                simd::prefetch(self.text.as_ptr(), at);
            }
        }
    }

    /// Text of under 16 bytes with its length, as one number that is quicker to look up.
    #[inline(always)]
    pub fn short_text(&self, row: usize, column: usize) -> Option<u128> {
        let span = match &self.cells {
            Cells::Grid(grid) => grid.span(row, column),
            Cells::Strips(strips) => match &strips[column] {
                Strip::Values(values) if let Value::Text(start, end) = values[row] => start as usize..end as usize,
                _ => return None,
            },
        };
        let length = span.end - span.start;
        let window = self.text.as_bytes()[span.start..].first_chunk().filter(|_| length < 16)?;
        Some((u128::from_le_bytes(*window) << 8) << (8 * (15 - length)) | length as u128)
    }

    /// Reads a cell as a number, and notes in `traits` how it was written.
    pub fn parse(&self, row: usize, column: usize, policy: &Policy, traits: &mut NumberTraits) -> Parsed {
        let cell = self.cell(row, column);
        let parsed = policy.parse(cell);
        traits.spelt_missing |= parsed == Parsed::SpeltMissing;
        if let Parsed::Number(reading) = parsed {
            if let Cell::Text(text) = cell {
                traits.evidence.note(&reading, trim(text), self.lines[row]);
            }
            if let Some(currency) = reading.units.currency {
                traits.note_currency(currency);
            }
            traits.percentages += u64::from(reading.units.percent && !policy.tokens.has_number(reading.value));
        }
        parsed
    }

    /// NaN if the cell is missing. The error is the row of a word.
    fn number(&self, row: usize, column: usize, policy: &Policy, traits: &mut NumberTraits) -> Result<f64, usize> {
        match self.parse(row, column, policy, traits) {
            Parsed::Missing | Parsed::SpeltMissing => Ok(f64::NAN),
            Parsed::Number(reading) => Ok(reading.value),
            Parsed::Word => Err(row),
        }
    }

    /// Reads `rows` of a column into `out`, with NaN where a value is missing. Stops at the first word, and returns its row.
    pub fn numbers(
        &self,
        rows: Range<usize>,
        column: usize,
        policy: &Policy,
        traits: &mut NumberTraits,
        out: &mut [f64],
    ) -> Result<(), usize> {
        match &self.cells {
            Cells::Grid(grid) => self.grid_numbers(grid, rows, column, policy, traits, out)?,
            Cells::Strips(strips) => match &strips[column] {
                Strip::Empty => out.fill(f64::NAN),
                Strip::Numbers(values) => out.copy_from_slice(&values[rows]),
                Strip::Values(values) => {
                    for (row, out) in rows.zip(out.iter_mut()) {
                        *out = match values[row] {
                            Value::Other(Cell::Number(value)) => value,
                            _ => self.number(row, column, policy, traits)?,
                        };
                    }
                }
            },
        }
        if !policy.tokens.is_empty() {
            for value in out.iter_mut().filter(|value| policy.tokens.has_number(**value)) {
                *value = f64::NAN;
            }
        }
        Ok(())
    }

    /// Reads short cells side by side. Only those that the fast reader declines, or that show something new, are parsed in full.
    #[inline(always)]
    fn grid_numbers(
        &self,
        grid: &Grid,
        rows: Range<usize>,
        column: usize,
        policy: &Policy,
        traits: &mut NumberTraits,
        out: &mut [f64],
    ) -> Result<(), usize> {
        let text = self.text.as_bytes();
        let mut run = Run::default();
        let mut kinds = [0; Run::CELLS];
        for (first, out) in rows.step_by(Run::CELLS).zip(out.chunks_mut(Run::CELLS)) {
            for at in 0..out.len() {
                let Range { mut start, mut end } = grid.span(first + at, column);
                if self.padded && end > start + 1 {
                    start += usize::from(text[start] == b' ');
                    end -= usize::from(text[end - 1] <= b' ');
                }
                run.set(at, text, start, end);
            }
            let mut settled = traits.settled(policy.convention);
            if run.read(out, &mut kinds) & !settled == 0 {
                continue;
            }
            for ((row, out), kind) in (first..).zip(out).zip(kinds) {
                if kind & settled != 0 {
                    continue;
                }
                if settled & short::kind(Hint::Point) != 0
                    && let Some(value) = number::long(&text[grid.span(row, column)])
                {
                    *out = value;
                } else {
                    *out = self.number(row, column, policy, traits)?;
                    settled = traits.settled(policy.convention);
                }
            }
        }
        Ok(())
    }
}
