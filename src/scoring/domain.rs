//! The values that a model knows for one of its fields: a range of numbers, a set of levels, or dates.

use foldhash::HashMap;

use super::value::{Flag, Value};
use crate::cell::date::{self, Century, Order};
use crate::cell::{all_nines, count_of_nines, fold, fold_into, number, trim};
use crate::table::DateForm;

#[derive(Debug)]
pub enum Domain {
    Numbers(Numbers),
    Levels(Levels),
    Dates(Dates),
}

/// Only an expression reads a date. Its value is yyyymmdd.
#[derive(Debug)]
pub struct Dates {
    /// How training wrote a date such as 01/02/2024, if it showed that.
    pub day_first: Option<bool>,
    /// Whether a spreadsheet's day numbers are dates.
    pub day_numbers: bool,
    pub century: Century,
}

impl Dates {
    /// `text` is trimmed.
    pub fn read(&self, text: &str) -> Value {
        match date::read_in(text, self.century) {
            Some((day, Order::Either)) => self.admit_two_way(day),
            Some((day, _)) => Value::clear(day.into()),
            None => number::plain(text).map_or(Value::flagged(Flag::WrongType), |number| self.admit(number)),
        }
    }

    /// For a date that could be read both ways, and was read month first.
    pub fn admit_two_way(&self, day: u32) -> Value {
        match self.day_first {
            Some(true) => Value::clear(date::swap_day_and_month(day).into()),
            Some(false) => Value::clear(day.into()),
            None => Value::flagged(Flag::AmbiguousDate),
        }
    }

    fn admit(&self, number: f64) -> Value {
        if self.day_numbers && DateForm::DAY_NUMBERS.contains(&number) {
            return DateForm::SpreadsheetDays
                .day(number)
                .map_or(Value::flagged(Flag::WrongType), |day| Value::clear(day.into()));
        }
        date::from_digits(number).map_or(Value::flagged(Flag::WrongType), Value::clear)
    }
}

/// From `low` to `high`, with both.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const FINITE: Self = Self { low: f64::MIN, high: f64::MAX };
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    #[inline(always)]
    pub fn contains(self, value: f64) -> bool {
        (value >= self.low) & (value <= self.high)
    }
}

#[derive(Debug)]
pub struct Numbers {
    /// Training's least and greatest amounts.
    pub trained: Interval,
    /// Outside this a number gets the warning `out_of_range`.
    pub usual: Interval,
    /// Placeholders that have a term of their own.
    pub special: Vec<f64>,
    /// Values that were declared special, and that training did not have.
    pub unseen_special: Vec<f64>,
    /// Training had only special and missing values, so any other is unseen.
    pub has_no_amounts: bool,
    /// Whether to look out for a placeholder that training did not have.
    pub screens_placeholders: bool,
}

impl Numbers {
    /// An interval in which every number is clear, so that nearly all need no other check.
    pub fn clear_interval(&self) -> Interval {
        let has_exceptions =
            self.has_no_amounts || self.unseen_special.iter().any(|value| self.trained.contains(*value));
        if has_exceptions { Interval::EMPTY } else { self.trained }
    }

    fn flag(&self, value: f64) -> Flag {
        if self.special.contains(&value) {
            return Flag::Clear;
        }
        if self.has_no_amounts || self.unseen_special.contains(&value) {
            return Flag::Unseen;
        }
        if self.screens_placeholders && !self.trained.contains(value) {
            let is_new_negative = value < 0.0 && self.trained.low >= 0.0;
            if self.is_placeholder(value, is_new_negative) {
                return Flag::Placeholder;
            }
            if is_new_negative {
                return Flag::OutOfRange;
            }
        }
        if self.usual.contains(value) { Flag::Clear } else { Flag::OutOfRange }
    }

    /// Every number that is refused or averaged as a placeholder that training did not have.
    pub fn unseen_placeholders(&self) -> Vec<f64> {
        let mut codes: Vec<_> = (1..9).map(|digit| -f64::from(digit)).collect();
        codes.extend(all_nines().flat_map(|nines| [-nines, nines]));
        codes.retain(|code| self.flag(*code) == Flag::Placeholder);
        codes
    }

    /// Systems write -1 to -9, -99 or 9999999 where they have no amount.
    fn is_placeholder(&self, value: f64, is_new_negative: bool) -> bool {
        let size = value.abs();
        let nines = count_of_nines(size);
        let is_one_digit = size <= 9.0 && size.fract() == 0.0;
        let is_negative_code = is_new_negative && (is_one_digit || nines >= 2);
        let largest_amount = self.trained.low.abs().max(self.trained.high.abs());
        let is_far_off_code = nines >= 3 && size > 2.0 * largest_amount;
        is_negative_code || is_far_off_code
    }
}

#[derive(Debug)]
pub struct Level {
    /// The first is its name.
    pub spellings: Vec<String>,
    /// So few training rows had it that it could identify a customer.
    pub is_rare: bool,
}

impl Level {
    pub fn name(&self) -> &str {
        &self.spellings[0]
    }
}

#[derive(Debug)]
pub struct Levels {
    pub levels: Vec<Level>,
    /// The levels are numbers, and match however they are written.
    pub numeric: bool,
    /// Positions by each spelling, as it is and folded.
    by_text: HashMap<String, u32>,
    /// Positions by the bits of a level that spells a number. `None` where it could mean either of two.
    by_number: HashMap<u64, Option<u32>>,
}

impl Levels {
    /// The error follows the feature's name.
    pub fn new(levels: Vec<Level>, numeric: bool) -> Result<Self, &'static str> {
        let mut by_text = HashMap::default();
        for (level, position) in levels.iter().zip(0..) {
            for spelling in &level.spellings {
                for key in [fold(spelling), trim(spelling).to_owned()] {
                    if by_text.insert(key, position).is_some_and(|other| other != position) {
                        return Err("has the same term, level or bin twice");
                    }
                }
            }
        }
        let mut by_number = HashMap::default();
        for (level, position) in levels.iter().zip(0..) {
            match number::plain(trim(level.name())) {
                Some(value) => {
                    // Of the levels 1 and 01, the number 1 means the first. Of 01 and 001 it means neither.
                    let plainest = by_text.get(&number::spell(value)).copied();
                    by_number.entry(bits(value)).and_modify(|shared| *shared = plainest).or_insert(Some(position));
                }
                None if numeric => return Err("is numeric, and has a level that is not a number"),
                None => {}
            }
        }
        Ok(Self { levels, numeric, by_text, by_number })
    }

    /// The level that trimmed text spells. `folded` is scratch space.
    #[inline]
    pub fn find_text(&self, text: &str, folded: &mut String) -> Option<u32> {
        if let Some(position) = self.by_text.get(text) {
            return Some(*position);
        }
        fold_into(text, folded);
        self.by_text.get(folded.as_str()).copied().or_else(|| self.find_number(number::plain(text)?))
    }

    pub fn find_number(&self, value: f64) -> Option<u32> {
        self.by_number.get(&bits(value)).copied().flatten()
    }

    /// The numbers that mean a level.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.by_number.keys().map(|bits| f64::from_bits(*bits))
    }
}

/// Adding 0 turns −0 into 0.
fn bits(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

/// The value for a level that may not have been found.
#[inline]
pub fn level_value(position: Option<u32>) -> Value {
    position.map_or(Value::flagged(Flag::Unseen), |position| Value::clear(position.into()))
}

impl Domain {
    /// The value of a finite number.
    pub fn admit(&self, number: f64) -> Value {
        match self {
            Self::Numbers(numbers) => match numbers.flag(number) {
                flag if flag.is_usable() => Value { number, flag },
                flag => Value::flagged(flag),
            },
            Self::Levels(levels) => level_value(levels.find_number(number)),
            Self::Dates(dates) => dates.admit(number),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trained_on(low: f64, high: f64) -> Numbers {
        Numbers {
            trained: Interval { low, high },
            usual: Interval { low: low - (high - low), high: high + (high - low) },
            special: vec![-7.0],
            unseen_special: Vec::new(),
            has_no_amounts: false,
            screens_placeholders: true,
        }
    }

    #[test]
    fn a_new_placeholder_is_told_from_an_unusual_amount() {
        let income = trained_on(0.0, 6000.0);
        for value in [-1.0, -9.0, -99.0, -9999.0, 99_999.0, 999_999_999.0] {
            assert_eq!(income.flag(value), Flag::Placeholder, "{value}");
        }
        for value in [-0.5, -12.0, -98.0, 99_998.0] {
            assert_eq!(income.flag(value), Flag::OutOfRange, "{value}");
        }
        for value in [-7.0, 999.0, 9999.0] {
            assert_eq!(income.flag(value), Flag::Clear, "{value}");
        }
        let balance = trained_on(-0.5, 300.0);
        assert_eq!(
            [-1.0, -99.0, -999.0].map(|value| balance.flag(value)),
            [Flag::Clear, Flag::Clear, Flag::Placeholder]
        );
    }
}
