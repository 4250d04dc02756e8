//! A field that callers send, and the reading of its cells as values. Every source comes through here.

use super::domain::{Dates, Domain, Interval, Level, Levels, level_value};
use super::value::{Flag, Value};
use crate::cell::decimal::Mark;
use crate::cell::number::{self, Units};
use crate::cell::{Cell, Parsed, Policy, spells_missing, trim};
use crate::table::source::Need;

#[derive(Debug)]
pub struct Input {
    pub name: String,
    pub domain: Domain,
    /// Whether training had missing values.
    pub nullable: bool,
    /// False if no value of it can change a score. Such an input is never refused.
    pub is_needed: bool,
    /// Its numbers may be the codes of a file's labels, so that no label is to be read in their place.
    pub takes_codes: bool,
    /// Trained on percentages.
    pub percent: bool,
    pub currency: Option<String>,
    /// A plain number above this is probably a percentage that lost its sign.
    pub ceiling: f64,
    /// Numbers that need no check but the one for missing tokens.
    pub(super) clear: Interval,
}

impl Input {
    /// Whether its cells are read as numbers. Those of any other input are matched as text.
    pub fn takes_numbers(&self) -> bool {
        self.text_levels().is_none() && self.dates().is_none()
    }

    /// What it takes from a file that can give its column in more than one way.
    pub fn need(&self) -> Need {
        let is_number = |level: &Level| number::plain(trim(level.name())).is_some();
        match self.text_levels() {
            Some(levels) if levels.levels.iter().all(is_number) => Need::Numbers,
            Some(_) => Need::Words,
            None if self.dates().is_some() => Need::Shown,
            None if self.takes_codes => Need::Codes,
            None => Need::Numbers,
        }
    }

    pub fn dates(&self) -> Option<&Dates> {
        if let Domain::Dates(dates) = &self.domain { Some(dates) } else { None }
    }

    pub fn levels(&self) -> Option<&Levels> {
        match &self.domain {
            Domain::Levels(levels) => Some(levels),
            Domain::Numbers(_) | Domain::Dates(_) => None,
        }
    }

    fn text_levels(&self) -> Option<&Levels> {
        self.levels().filter(|levels| !levels.numeric)
    }

    /// What is wrong with numbers that are written in these units, if anything.
    #[inline(always)]
    pub fn unit_fault(&self, units: Units) -> Option<Flag> {
        if units.percent && !self.percent {
            return Some(Flag::UnexpectedPercent);
        }
        let is_other = units.currency.is_some_and(|theirs| self.currency.as_ref().is_some_and(|own| own != theirs));
        is_other.then_some(Flag::OtherCurrency)
    }

    /// `folded` is scratch space.
    #[inline(always)]
    pub fn read(&self, cell: Cell, policy: &Policy, folded: &mut String) -> Value {
        match cell {
            Cell::Number(value) => self.read_number(value, Units::default(), policy),
            _ => self.read_other(cell, policy, folded),
        }
    }

    fn read_other(&self, cell: Cell, policy: &Policy, folded: &mut String) -> Value {
        if let Some(dates) = self.dates() {
            let spelling = cell.spelling();
            let text = trim(&spelling);
            return if policy.is_missing(text) || spells_missing(text) { self.missing() } else { dates.read(text) };
        }
        let Some(levels) = self.text_levels() else { return self.read_parsed(policy.parse(cell), cell, policy) };
        let spelling = cell.spelling();
        let text = trim(&spelling);
        if policy.is_missing(text) { self.missing() } else { level_value(levels.find_text(text, folded)) }
    }

    /// For an input that takes numbers, and a source that has had the policy parse the cell.
    pub fn read_parsed(&self, parsed: Parsed, cell: Cell, policy: &Policy) -> Value {
        match parsed {
            Parsed::Missing | Parsed::SpeltMissing => self.missing(),
            Parsed::Number(reading) => self.read_number(reading.value, reading.units, policy),
            Parsed::Word if number::read(trim(&cell.spelling()), Mark::Point).is_some() => {
                Value::flagged(Flag::AmbiguousMark)
            }
            Parsed::Word if self.levels().is_some() => Value::flagged(Flag::Unseen),
            Parsed::Word => Value::flagged(Flag::WrongType),
        }
    }

    /// NaN is a missing value.
    #[inline(always)]
    pub fn read_number(&self, value: f64, units: Units, policy: &Policy) -> Value {
        if self.clear.contains(value) && self.unit_fault(units).is_none() && !policy.tokens.has_number(value) {
            return Value::clear(value);
        }
        self.check_number(value, units, policy)
    }

    fn check_number(&self, value: f64, units: Units, policy: &Policy) -> Value {
        if value.is_nan() || policy.tokens.has_number(value) {
            return self.missing();
        }
        if value.is_infinite() {
            return Value::flagged(Flag::WrongType);
        }
        if let Some(fault) = self.unit_fault(units) {
            return Value::flagged(fault);
        }
        let is_special = matches!(&self.domain, Domain::Numbers(numbers) if numbers.special.contains(&value));
        if value > self.ceiling && !units.percent && !is_special {
            return Value::flagged(Flag::PercentWithoutSign);
        }
        self.domain.admit(value)
    }

    pub fn missing(&self) -> Value {
        if self.nullable { Value::clear(f64::NAN) } else { Value::flagged(Flag::Null) }
    }

    /// Whether [`Self::read_number`] would leave each of these as it is, and clear.
    #[inline(always)]
    pub(super) fn all_are_clear(&self, values: &[f64], units: Units, policy: &Policy) -> bool {
        // No early exit, so that the loop runs in vector lanes.
        let mut all = self.unit_fault(units).is_none();
        for value in values {
            all &= self.clear.contains(*value) | (self.nullable & value.is_nan());
        }
        all && !policy.tokens.numbers().iter().any(|token| values.contains(token))
    }
}
