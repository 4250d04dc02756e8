//! Gathers a column's blocks, in order, into its summary.

use super::distinct::Distinct;
use super::levels::{Class, Dictionary};
use super::names::{IdName, id_name, names_a_date};
use super::numbers::{NumberChunk, Pattern};
use super::scan::{Chunk, DateChunk, DateOrders, Mode, SharedMode, TextChunk};
use crate::cell::date::Century;
use crate::cell::number;
use crate::table::file::{CodedBlocks, Storage, key_of};
use crate::table::packed::Packed;
use crate::table::source::{Declared, NumberTraits};
use crate::table::summary::SHOWN_VALUES;
use crate::table::{Column, ColumnType, DateForm, Moments};

#[derive(Default)]
pub struct Tally {
    id_name: IdName,
    has_date_name: bool,
    century: Century,
    /// Rows with a value.
    present: u64,
    /// Of text, and of numbers that could be an identifier's.
    distinct: Distinct,
    // What the blocks that were read as numbers showed.
    pub traits: NumberTraits,
    pattern: Pattern,
    cannot_be_ids: bool,
    // Those that were read as dates.
    orders: DateOrders,
    has_date_blocks: bool,
    // Those that were read as text.
    dictionary: Dictionary,
    /// The blocks that were stored before the dictionary overflowed.
    coded_blocks: usize,
}

impl Tally {
    pub fn new(name: &str, century: Century) -> Self {
        Self { id_name: id_name(name), has_date_name: names_a_date(name), century, ..Self::default() }
    }

    /// Returns what is to be stored of the chunk.
    pub fn add(&mut self, chunk: Chunk) -> Packed {
        let packed = match chunk {
            Chunk::Numbers(chunk) => self.add_numbers(chunk),
            Chunk::Dates(chunk) => self.add_dates(chunk),
            Chunk::Text(chunk) => self.add_text(chunk),
        };
        self.coded_blocks += usize::from(self.dictionary.is_stored());
        packed
    }

    fn add_numbers(&mut self, chunk: NumberChunk) -> Packed {
        self.present += chunk.pattern.count();
        self.pattern.extend(chunk.pattern);
        self.traits.merge(&chunk.traits);
        self.cannot_be_ids |= chunk.id_hashes.is_none();
        for hashed in chunk.id_hashes.unwrap_or_default() {
            self.distinct.add(hashed.hash, hashed.times);
        }
        chunk.packed
    }

    fn add_dates(&mut self, chunk: DateChunk) -> Packed {
        self.present += chunk.present;
        self.has_date_blocks |= chunk.present > 0 || chunk.spelt_missing;
        self.orders.extend(chunk.orders);
        chunk.packed
    }

    fn add_text(&mut self, chunk: TextChunk) -> Packed {
        let mut level_codes = Vec::with_capacity(chunk.entries.len());
        let mut keys = Vec::with_capacity(chunk.entries.len());
        for entry in chunk.entries {
            keys.push(if entry.class == Class::Missing { f64::NAN } else { key_of(entry.hash) });
            if entry.class != Class::Missing {
                self.present += u64::from(entry.count);
                self.distinct.add(entry.hash, entry.count);
            }
            level_codes.push(self.dictionary.code(entry));
        }
        if self.dictionary.is_stored() {
            return Packed::codes(&chunk.codes, &level_codes);
        }
        let keys: Vec<_> = chunk.codes.iter().map(|code| keys[usize::from(*code)]).collect();
        Packed::numbers(&keys, &Moments::of(&keys))
    }

    pub fn held_bytes(&self) -> usize {
        self.distinct.held_bytes() + self.dictionary.held_bytes()
    }

    /// It is known only of text, and of whole numbers under an id-like name.
    pub fn has_repeats(&self) -> bool {
        self.distinct.has_repeats()
    }

    /// Gives the column the mode that all of it shows. Returns whether some block was stored under another.
    pub fn settle(&self, mode: &SharedMode) -> bool {
        let numbers = self.pattern.count();
        let has_mixed_units = (1..numbers).contains(&self.traits.percentages) || self.traits.currencies.len() > 1;
        let has_numbers_and_dates = numbers > 0 && mode.get() == Mode::Date;
        if has_mixed_units || has_numbers_and_dates {
            mode.demote(Mode::Text);
        }
        mode.get() == Mode::Text && (numbers > 0 || self.traits.spelt_missing || self.has_date_blocks)
    }

    pub fn finish(self, mode: Mode, rows: u64, declared: Option<Declared>) -> (Column, Storage) {
        let mut column = Column { missing: rows - self.present, ..Column::default() };
        let mut storage = Storage::Numbers;
        let century = self.century;
        match mode {
            Mode::Number if self.present == 0 => column.values = Some(Vec::new()),
            Mode::Number => self.describe_numbers(&mut column, declared),
            Mode::Date => self.describe_dates(&mut column),
            Mode::Text => storage = self.describe_text(&mut column),
        }
        if declared == Some(Declared::Labels) {
            column.kind = ColumnType::Text;
            column.misfit = None;
        }
        column.first_year = (column.kind == ColumnType::Date).then_some(century);
        column.identifier |= declared == Some(Declared::Index) && column.kind != ColumnType::Date;
        (column, storage)
    }

    fn has_id_name_and_values(&self) -> bool {
        match self.id_name {
            _ if self.present < 2 => false,
            IdName::No => false,
            IdName::Perhaps => !self.distinct.has_repeats(),
            IdName::Likely => 2 * self.distinct.count() > self.present,
        }
    }

    fn date_form(&self, is_id: bool) -> Option<DateForm> {
        let has_units = self.traits.percentages > 0 || !self.traits.currencies.is_empty();
        // Ids may start with a year, but dates repeat.
        if has_units || is_id && !self.distinct.has_repeats() {
            return None;
        }
        let is_day_number = self.has_date_name && self.pattern.could_be_day_numbers();
        self.pattern.date_form().or(is_day_number.then_some(DateForm::SpreadsheetDays))
    }

    fn describe_numbers(&self, column: &mut Column, declared: Option<Declared>) {
        let is_id = !self.cannot_be_ids && self.has_id_name_and_values();
        column.date_form = match declared {
            Some(Declared::Number) => None,
            Some(Declared::Date(form)) => Some(form),
            Some(Declared::Index | Declared::Labels) | None => self.date_form(is_id),
        };
        let Moments { weight, min, max, mean, squares } = self.pattern.moments;
        column.min = Some(min);
        column.max = Some(max);
        if column.date_form.is_some() {
            column.kind = ColumnType::Date;
            return;
        }
        let finite = |value: f64| value.is_finite().then_some(value);
        column.mean = finite(mean);
        column.std_dev = finite((squares / weight).sqrt());
        column.values = self.pattern.few_values.as_ref().map(|few| few.iter().copied().map(number::spell).collect());
        column.percent = self.traits.percentages > 0;
        column.currency = self.traits.currencies.first().map(|&currency| currency.into());
        column.identifier = declared != Some(Declared::Number) && (is_id || self.pattern.is_row_number());
    }

    fn describe_dates(self, column: &mut Column) {
        column.kind = ColumnType::Date;
        let DateOrders { has_day_first, has_month_first, two_way } = self.orders;
        if two_way.is_some() && has_day_first != has_month_first {
            column.day_first = Some(has_day_first);
        } else {
            column.misfit = two_way;
        }
    }

    fn describe_text(mut self, column: &mut Column) -> Storage {
        let distinct = self.distinct.count().min(self.present);
        column.distinct = Some(distinct);
        column.kind = self.dictionary.kind();
        column.misfit = self.dictionary.misfit(column.kind);
        let hardly_repeats = column.kind == ColumnType::Text && self.present >= 20 && 10 * distinct > 9 * self.present;
        column.identifier = hardly_repeats || self.has_id_name_and_values();
        let coded = CodedBlocks { blocks: self.coded_blocks, hashes: std::mem::take(&mut self.dictionary.lost_levels) };
        let Some(levels) = self.dictionary.into_levels() else { return Storage::Keys(coded) };
        if levels.len() <= SHOWN_VALUES {
            column.values = Some(levels.iter().map(|level| level.spellings[0].clone()).collect());
        }
        Storage::Levels(levels)
    }
}
