//! Reads one block of each column as numbers, dates or text. This is the part that runs on every core.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use foldhash::HashMap;

use super::distinct;
use super::levels::{Class, Entry};
use super::names::{IdName, century, id_name};
use super::numbers::NumberChunk;
use crate::base::{Result, limits};
use crate::cell::date::{self, Century, Order};
use crate::cell::{Cell, Example, Policy, fold_into, spells_missing, trim};
use crate::table::packed::Packed;
use crate::table::source::{Batch, NumberTraits, OutputMemory, long_cell};
use crate::table::{Moments, StoredDate};

/// Cells are read a tile at a time, so that their text stays in the cache, and their values too until they are packed.
const TILE_COLUMNS: usize = 64;
const TILE_ROWS: usize = 64;

/// About what a distinct value takes, in its chunk and in the tally's tables with their spare room.
const BYTES_PER_HASH: usize = 32;
const BYTES_PER_ENTRY: usize = 250;

/// How a column is being read. It only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Number,
    Date,
    Text,
}

/// A column's mode, which any thread may move down.
#[derive(Default)]
pub struct SharedMode(AtomicU8);

impl SharedMode {
    pub fn get(&self) -> Mode {
        match self.0.load(Relaxed) {
            0 => Mode::Number,
            1 => Mode::Date,
            _ => Mode::Text,
        }
    }

    pub fn demote(&self, mode: Mode) {
        self.0.fetch_max(mode as u8, Relaxed);
    }
}

/// One block of one column.
#[expect(clippy::large_enum_variant, reason = "most chunks are numbers, and a box would cost each an allocation")]
pub enum Chunk {
    Numbers(NumberChunk),
    Dates(DateChunk),
    Text(TextChunk),
}

impl Chunk {
    /// The memory that it takes beyond its packed values, here and once it is in the column's tally.
    fn bytes(&self) -> usize {
        match self {
            Self::Numbers(chunk) => chunk.id_hashes.as_ref().map_or(0, |hashes| BYTES_PER_HASH * hashes.len()),
            Self::Dates(_) => 0,
            Self::Text(chunk) => chunk.entries.iter().map(|entry| BYTES_PER_ENTRY + entry.spelling.len()).sum(),
        }
    }
}

pub struct DateChunk {
    /// As [`StoredDate`]s.
    pub packed: Packed,
    pub present: u64,
    pub orders: DateOrders,
    pub spelt_missing: bool,
}

/// What dates such as 01/02/2024 showed of the order of day and month.
#[derive(Default)]
pub struct DateOrders {
    pub has_day_first: bool,
    pub has_month_first: bool,
    /// The first date that can be read both ways.
    pub two_way: Option<Example>,
}

pub struct TextChunk {
    /// The block's distinct cells.
    pub entries: Vec<Entry>,
    /// Each row's position among them.
    pub codes: Vec<u16>,
}

pub struct Scanner<'a> {
    modes: &'a [SharedMode],
    policy: &'a Policy,
    has_id_name: Vec<bool>,
    pub centuries: Vec<Century>,
}

impl<'a> Scanner<'a> {
    pub fn new(names: &[String], modes: &'a [SharedMode], policy: &'a Policy) -> Self {
        let has_id_name = names.iter().map(|name| id_name(name) != IdName::No).collect();
        Self { modes, policy, has_id_name, centuries: names.iter().map(|name| century(name)).collect() }
    }

    /// A chunk for each column.
    pub fn block(&self, batch: &Batch, rows: Range<usize>, memory: &mut OutputMemory) -> Result<Vec<Chunk>> {
        let width = self.modes.len();
        let mut chunks = Vec::with_capacity(width);
        // Cells that lie column by column are read so, which needs room for only one.
        let tile_columns = if batch.is_by_column() { 1 } else { TILE_COLUMNS.min(width) };
        let mut values = vec![0.0; rows.len() * tile_columns];
        for first in (0..width).step_by(tile_columns) {
            let columns = first..width.min(first + tile_columns);
            let traits = self.read_numbers(batch, rows.clone(), columns.clone(), &mut values);
            for ((column, values), traits) in columns.zip(values.chunks_mut(rows.len())).zip(traits) {
                let chunk = match traits {
                    Some(traits) => Chunk::Numbers(NumberChunk::new(values, traits, self.has_id_name[column])),
                    None => self.dates_or_text(batch, rows.clone(), column, values)?,
                };
                memory.add(chunk.bytes())?;
                chunks.push(chunk);
            }
        }
        Ok(chunks)
    }

    /// Fills `values` with one column after another. A column that is not all numbers gets no traits.
    fn read_numbers(
        &self,
        batch: &Batch,
        rows: Range<usize>,
        columns: Range<usize>,
        values: &mut [f64],
    ) -> Vec<Option<NumberTraits>> {
        let modes = &self.modes[columns.clone()];
        let mut all_traits: Vec<_> =
            modes.iter().map(|mode| (mode.get() == Mode::Number).then(NumberTraits::default)).collect();
        let tile_rows = if batch.is_by_column() { rows.len() } else { TILE_ROWS };
        for start in (0..rows.len()).step_by(tile_rows) {
            let end = rows.len().min(start + tile_rows);
            let tile = rows.start + start..rows.start + end;
            batch.prefetch(tile.clone(), columns.clone());
            for ((column, values), slot) in columns.clone().zip(values.chunks_mut(rows.len())).zip(&mut all_traits) {
                if let Some(traits) = slot
                    && batch.numbers(tile.clone(), column, self.policy, traits, &mut values[start..end]).is_err()
                {
                    *slot = None;
                }
            }
        }
        all_traits
    }

    fn dates_or_text(&self, batch: &Batch, rows: Range<usize>, column: usize, values: &mut [f64]) -> Result<Chunk> {
        let mode = &self.modes[column];
        if mode.get() != Mode::Text
            && let Some(dates) = self.dates(batch, rows.clone(), column, values)
        {
            mode.demote(Mode::Date);
            return Ok(Chunk::Dates(dates));
        }
        mode.demote(Mode::Text);
        self.text(batch, rows, column).map(Chunk::Text)
    }

    /// `None` if a cell is neither a date nor missing.
    fn dates(&self, batch: &Batch, rows: Range<usize>, column: usize, values: &mut [f64]) -> Option<DateChunk> {
        let mut orders = DateOrders::default();
        let mut spelt_missing = false;
        for (row, value) in rows.zip(values.iter_mut()) {
            *value = match batch.cell(row, column) {
                Cell::Empty => f64::NAN,
                Cell::Date(day) => day.into(),
                Cell::Number(value) if self.policy.tokens.has_number(value) => f64::NAN,
                Cell::Number(_) | Cell::Percent(_) => return None,
                Cell::Text(text) => {
                    let text = trim(text);
                    if self.policy.is_missing(text) {
                        f64::NAN
                    } else if let Some((day, order)) = date::read_in(text, self.centuries[column]) {
                        orders.note(order, text, batch.lines[row]);
                        let date =
                            if order == Order::Either { StoredDate::TwoWay(day) } else { StoredDate::Known(day) };
                        date.to_number()
                    } else if spells_missing(text) || text == "NaT" {
                        spelt_missing = true;
                        f64::NAN
                    } else {
                        return None;
                    }
                }
            };
        }
        let moments = Moments::of(values);
        let packed = Packed::numbers(values, &moments);
        Some(DateChunk { packed, present: moments.weight as u64, orders, spelt_missing })
    }

    fn text(&self, batch: &Batch, rows: Range<usize>, column: usize) -> Result<TextChunk> {
        let mut short_codes = HashMap::<u128, u16>::default();
        let mut long_codes = HashMap::<Cow<str>, u16>::default();
        let mut entries = Vec::<Entry>::new();
        let mut codes = Vec::with_capacity(rows.len());
        let mut folded = String::new();
        for row in rows {
            let next_code = entries.len() as u16;
            let code = match batch.short_text(row, column) {
                Some(short) => *short_codes.entry(short).or_insert(next_code),
                None => *long_codes.entry(batch.cell(row, column).spelling()).or_insert(next_code),
            };
            if code == next_code {
                entries.push(self.entry(batch.cell(row, column), batch.lines[row], &mut folded)?);
            }
            entries[usize::from(code)].count += 1;
            codes.push(code);
        }
        Ok(TextChunk { entries, codes })
    }

    fn entry(&self, cell: Cell, line: u64, folded: &mut String) -> Result<Entry> {
        let spelling = cell.spelling();
        let text = trim(&spelling);
        if text.len() > limits::CELL_BYTES {
            return Err(long_cell(line));
        }
        fold_into(text, folded);
        let class = Class::of(text, self.policy);
        Ok(Entry { spelling: text.into(), hash: distinct::hash(&*folded), class, count: 0, line })
    }
}

impl DateOrders {
    fn note(&mut self, order: Order, text: &str, line: u64) {
        match order {
            Order::Plain => {}
            Order::DayFirst => self.has_day_first = true,
            Order::MonthFirst => self.has_month_first = true,
            Order::Either => _ = self.two_way.get_or_insert_with(|| Example::new(text, line)),
        }
    }

    pub fn extend(&mut self, next: Self) {
        self.has_day_first |= next.has_day_first;
        self.has_month_first |= next.has_month_first;
        self.two_way = self.two_way.take().or(next.two_way);
    }
}
