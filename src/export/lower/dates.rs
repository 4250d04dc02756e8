//! The calendar as arithmetic on yyyymmdd, since few engines share a function of dates.

use crate::export::Program;
use crate::expr::Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
use crate::expr::{Condition, Expr, Function};
use crate::scoring::Dates;
use crate::table::DateForm;

/// A variable that is the date that a cell stands for, or null.
pub fn read(program: &mut Program, label: &str, cell: &Expr, dates: &Dates) -> Expr {
    // This keeps FLOOR within the integers that some engines give for it.
    let number = program.bind(label, cell.clone().only_if(cell.compare(Less, 1e8)));
    // A query carries one number for a cell, so its sign says that the cell was a day such as 2024-03-31.
    let is_written_as_day = number.compare(Less, 0.0);
    let mut branches = vec![is_written_as_day.then(number.clone().call(Function::Negate))];
    if dates.day_numbers {
        let (first, last) = DateForm::DAY_NUMBERS.into_inner();
        let is_day_number = number.compare(GreaterOrEqual, first).and(number.compare(LessOrEqual, last));
        branches.push(is_day_number.then(from_day_number(program, label, &number)));
    }
    branches.push(number.compare(Greater, number.clone().call(Function::Floor)).then(Expr::Null));
    // The service takes bare digits for a month or a day only in these years.
    let is_between = |low: f64, high: f64| number.compare(Greater, low).and(number.compare(Less, high));
    branches.push(is_between(190_000.0, 210_100.0).then(&number * 100.0 + 1.0));
    branches.push(is_between(19_000_000.0, 21_010_000.0).then(&number));
    let digits = program.bind(label, Expr::case(branches, Expr::Null));
    checked(program, label, &digits)
}

/// Right from 1901 to 2099, when every fourth year is a leap year. A year starts in March here.
fn from_day_number(program: &mut Program, label: &str, number: &Expr) -> Expr {
    const MARCH_1900: f64 = 61.0;
    let days = program.bind(label, number.clone().call(Function::Floor) - MARCH_1900);
    let years = program.bind(label, whole(&days * 4.0 + 3.0, 1461.0));
    let day_of_year = program.bind(label, days - whole(&years * 1461.0, 4.0));
    let months = program.bind(label, whole(&day_of_year * 5.0 + 2.0, 153.0));
    let day = day_of_year - whole(&months * 153.0 + 2.0, 5.0) + 1.0;
    // The months 13 and 14 are January and February of the next year.
    let into_next_year = whole(months.clone(), 10.0) * (10_000.0 - 1200.0);
    Expr::Sum(vec![(years + 1900.0) * 10_000.0, (months + 3.0) * 100.0, day, into_next_year])
}

/// A variable that is the date if eight digits make one, and otherwise null.
fn checked(program: &mut Program, label: &str, digits: &Expr) -> Expr {
    const DAYS: [f64; 13] = [0.0, 31.0, 28.0, 31.0, 30.0, 31.0, 30.0, 31.0, 31.0, 30.0, 31.0, 30.0, 31.0];
    let year = program.bind(label, whole(digits.clone(), 10_000.0));
    let month = program.bind(label, month_of(digits));
    let day = program.bind(label, day_of(digits));
    let is_leap_year = program.bind(label, leap_days(&year) - leap_days(&(&year - 1.0))).compare(Equal, 1.0);
    let is_leap_day = Condition::All(vec![month.compare(Equal, 2.0), day.compare(Equal, 29.0), is_leap_year]);
    let length = program.bind(label, Expr::nth(month, DAYS));
    let is_usual_day = day.compare(Greater, 0.0).and(day.compare(LessOrEqual, length));
    program.bind(label, digits.clone().only_if(is_usual_day.or(is_leap_day)))
}

/// Counts from 1 January of the year 0, as the service does. A year starts in March here, so a leap day is its last.
pub fn day_number(program: &mut Program, label: &str, date: &Expr) -> Expr {
    const DAYS_FROM_MARCH: [f64; 13] =
        [0.0, 306.0, 337.0, 0.0, 31.0, 61.0, 92.0, 122.0, 153.0, 184.0, 214.0, 245.0, 275.0];
    let month = program.bind(label, month_of(date));
    let year = program.bind(label, whole(date - 300.0, 10_000.0));
    let days_before = program.bind(label, Expr::nth(month, DAYS_FROM_MARCH));
    Expr::Sum(vec![365.0 * year.clone(), leap_days(&year), days_before, day_of(date), 59.0.into()])
}

fn whole(dividend: Expr, divisor: f64) -> Expr {
    (dividend / divisor).call(Function::Floor)
}

fn month_of(date: &Expr) -> Expr {
    whole(date.clone(), 100.0) - 100.0 * whole(date.clone(), 10_000.0)
}

fn day_of(date: &Expr) -> Expr {
    date - 100.0 * whole(date.clone(), 100.0)
}

/// The leap days from the year 1 to the end of this one.
fn leap_days(year: &Expr) -> Expr {
    whole(year.clone(), 4.0) - whole(year.clone(), 100.0) + whole(year.clone(), 400.0)
}
