//! Reads how long each loan was watched, and when it defaulted.

use rayon::prelude::*;

use super::{Watch, Watches};
use crate::base::{Code, Error, Result, fail, quoted};
use crate::cell::{date, trim};
use crate::features::{BAD, Rows, SKIP};
use crate::model::{MOST_MONTHS, TimeOptions};
use crate::table::{Column, ColumnType, Summary, Table};

const DAYS_IN_A_MONTH: f64 = 30.44;

/// `as_of` as yyyymmdd.
fn read_day(as_of: &str) -> Result<u32> {
    match date::read(trim(as_of)) {
        Some((day, order)) if order != date::Order::Either && !date::has_short_year(as_of) => Ok(day),
        _ => fail!(InvalidOptions, "as_of must be a date such as 2025-01-15"),
    }
}

/// Calendar months between two days that are written as yyyymmdd. They are whole just on the start's day of the month,
/// or on the last day of a month that is too short for that.
fn months_between(start: u32, end: u32) -> f64 {
    let month = |day: u32| f64::from(day / 10_000 * 12 + day / 100 % 100);
    let mut same_day = start % 100;
    while same_day > 28 && date::day(end / 10_000, end / 100 % 100, same_day).is_none() {
        same_day -= 1;
    }
    month(end) - month(start) + (f64::from(end % 100) - f64::from(same_day)) / DAYS_IN_A_MONTH
}

#[derive(Clone, Copy)]
struct Source<'a> {
    option: &'static str,
    column: usize,
    about: &'a Column,
}

impl<'a> Source<'a> {
    fn find(summary: &'a Summary, option: &'static str, name: &str, kinds: &[ColumnType]) -> Result<Self> {
        let Some(column) = summary.finder()(name) else {
            fail!(InvalidColumn, "time.{option}: the dataset has no column {}", quoted(name));
        };
        let about = &summary.columns[column];
        let is_empty = about.missing == summary.rows && summary.rows > 0;
        if !kinds.contains(&about.kind) && !is_empty {
            let wanted = match kinds {
                [ColumnType::Date] => "dates",
                [ColumnType::Number] => "numbers of months",
                _ => "dates, or numbers of months",
            };
            let found =
                about.misfit.as_ref().map(|cell| format!(", and has {} on line {}", quoted(&cell.value), cell.line));
            fail!(InvalidColumn, "time.{option}: {} must hold {wanted}{}", quoted(name), found.unwrap_or_default());
        }
        Ok(Self { option, column, about })
    }

    fn values(&self, table: &Table, block: usize) -> Vec<f64> {
        let mut values = vec![f64::NAN; table.block_rows(block)];
        if table.holds_numbers(self.column) {
            table.numbers(block, self.column).decode(&mut values);
        }
        values
    }
}

struct Clock<'a> {
    /// `start`, or else `observed`.
    watched: Source<'a>,
    /// With `start`.
    as_of: Option<u32>,
    defaulted_at: Option<Source<'a>>,
}

/// What is wrong with one cell.
struct Fault<'a>(Source<'a>, &'static str);

impl<'a> Clock<'a> {
    fn new(summary: &'a Summary, options: &TimeOptions) -> Result<Self> {
        use ColumnType::{Date, Number};
        let (watched, kinds): (_, &[_]) = match (&options.start, &options.observed) {
            (Some(start), _) => (Source::find(summary, "start", start, &[Date])?, &[Date, Number]),
            (None, observed) => {
                (Source::find(summary, "observed", observed.as_deref().unwrap_or_default(), &[Number])?, &[Number])
            }
        };
        let defaulted_at = options.defaulted_at.as_ref().map(|name| Source::find(summary, "defaulted_at", name, kinds));
        let as_of = options.as_of.as_deref().map(read_day);
        Ok(Self { watched, as_of: as_of.transpose()?, defaulted_at: defaulted_at.transpose()? })
    }

    fn start(&self, value: f64) -> Option<u32> {
        self.as_of.and_then(|_| self.watched.about.day(value))
    }

    /// `start` is that of `watched`, if that is a date.
    fn watch(
        &self,
        has_defaulted: bool,
        start: Option<u32>,
        watched: f64,
        defaulted_at: f64,
    ) -> Result<Watch, Fault<'a>> {
        let months = match start.zip(self.as_of) {
            Some((start, as_of)) if start > as_of && has_defaulted => {
                return Err(Fault(self.watched, "is after as_of for a loan that defaulted"));
            }
            Some((start, as_of)) => months_between(start, as_of).max(0.0),
            None if watched.is_nan() || self.as_of.is_some() => return Err(Fault(self.watched, "is missing")),
            None => watched,
        };
        if !(0.0..=MOST_MONTHS.into()).contains(&months) {
            return Err(Fault(self.watched, "gives a watch of under 0 or over 1,200 months"));
        }
        // A month that has only begun is left out, for goods and bads alike. Where it cannot be, the nearest whole is fair.
        let drops_part = start.is_some() && self.defaulted_at.is_some();
        let whole = if drops_part { months.floor() } else { months.round() } as u16;
        if !has_defaulted {
            return Ok(Watch::GoodFor(whole));
        }
        let Some(source) = self.defaulted_at.filter(|_| !defaulted_at.is_nan()) else {
            return Ok(Watch::DefaultedBy(whole.max(1)));
        };
        let (after, is_late) = match start.zip(source.about.day(defaulted_at)) {
            Some((start, day)) => (if day < start { -1.0 } else { months_between(start, day) }, Some(day) > self.as_of),
            None => (defaulted_at, defaulted_at > months.ceil().max(1.0)),
        };
        if after < 0.0 {
            return Err(Fault(source, "is before the loan's start"));
        }
        if is_late {
            return Err(Fault(source, "is after the end of the loan's watch"));
        }
        let month = after.ceil().max(1.0) as u16;
        Ok(if drops_part && month > whole { Watch::GoodFor(whole) } else { Watch::DefaultedIn(month) })
    }

    fn read_block(&self, table: &Table, rows: &Rows, block: usize) -> Result<(Vec<Watch>, Vec<u16>)> {
        let watched = self.watched.values(table, block);
        let defaulted_at = self.defaulted_at.map(|source| source.values(table, block));
        let mut watches = vec![Watch::GoodFor(0); watched.len()];
        let mut quarters = vec![0; if self.as_of.is_some() { watched.len() } else { 0 }];
        for (row, outcome) in rows.outcomes[block].iter().enumerate().filter(|(_, outcome)| **outcome != SKIP) {
            let start = self.start(watched[row]);
            let when = defaulted_at.as_ref().map_or(f64::NAN, |values| values[row]);
            watches[row] = self.watch(*outcome == BAD, start, watched[row], when).map_err(|Fault(source, what)| {
                let row = (0..block).map(|earlier| table.block_rows(earlier)).sum::<usize>() + row + 1;
                let name = quoted(&source.about.name);
                let advice = "correct it, or leave the row out with where";
                Error::new(
                    Code::InvalidColumn,
                    format!("time.{}: {name} {what} in data row {row}; {advice}", source.option),
                )
            })?;
            if let Some(start) = start {
                quarters[row] = (start / 10_000 * 4 + (start / 100 % 100 - 1) / 3) as u16;
            }
        }
        Ok((watches, quarters))
    }
}

impl Watches {
    /// Refuses columns that are absent or of the wrong type, without reading a row.
    pub fn check(summary: &Summary, options: &TimeOptions) -> Result<()> {
        Clock::new(summary, options).map(drop)
    }

    /// `rows` have the outcomes so far.
    pub fn read(table: &Table, rows: &Rows, options: &TimeOptions) -> Result<Self> {
        let clock = Clock::new(table.summary(), options)?;
        let blocks: Vec<_> =
            (0..table.blocks()).into_par_iter().map(|block| clock.read_block(table, rows, block)).collect();
        let (of_rows, mut quarters): (Vec<_>, Vec<_>) = blocks.into_iter().collect::<Result<_>>()?;
        quarters.retain(|_| clock.as_of.is_some());
        let longest = of_rows.iter().flatten().map(|watch| watch.months()).max().unwrap_or(0);
        Ok(Self { of_rows, quarters, longest, has_months: clock.defaulted_at.is_some() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_ends_on_the_same_day_or_the_last_one() {
        assert_eq!(months_between(20_240_115, 20_250_115), 12.0);
        assert_eq!(months_between(20_240_131, 20_240_229), 1.0);
        assert_eq!(months_between(20_240_115, 20_240_216).ceil(), 2.0);
        assert_eq!(months_between(20_240_131, 20_240_201).ceil(), 1.0);
        assert_eq!(months_between(20_240_115, 20_240_214).floor(), 0.0);
    }
}
