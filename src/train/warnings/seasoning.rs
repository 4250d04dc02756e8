//! Finds loans that are too young to have defaulted.

use super::Finding;
use crate::base::quoted;
use crate::cell::words;
use crate::features::binning::Evidence;
use crate::features::{Learnt, Sample, Totals};
use crate::model::CheckStatus;
use crate::table::{Column, ColumnType, Table};
use crate::train::Plan;

/// The rows of each class that are put in order of age.
const SAMPLE_ROWS: usize = 2048;
const NEWEST_SHARE: f64 = 0.1;
/// Books do get safer, but not to under this part of their old default rate.
const LEAST_RATIO: f64 = 0.25;

/// Whether a column says how long a loan has been on the book.
pub fn is_loan_age(name: &str) -> bool {
    let words = words(name);
    let joined = words.concat();
    let is_named = ["monthsonbook", "monthonbook", "loanage", "账龄"].iter().any(|phrase| joined.contains(phrase));
    is_named || words == ["mob"]
}

/// A date that says nothing of when a loan began.
fn is_other_date(name: &str) -> bool {
    const WORDS: &str = "birth birthday birthdate dob born default defaulted chargeoff closed last next earliest maturity expiry end paid";
    words(name).iter().any(|word| WORDS.split(' ').any(|other| other == word))
}

pub fn check(plan: &Plan, learnt: &Learnt) -> Option<Finding> {
    let rows = learnt.rows;
    let table = learnt.variables[0].table;
    let tells_age = |(at, about): &(usize, &Column)| {
        let is_start = about.kind == ColumnType::Date && !is_other_date(&about.name);
        let is_age = about.kind == ColumnType::Number && is_loan_age(&about.name);
        *at != plan.target && table.holds_numbers(*at) && (is_start || is_age)
    };
    let clocks: Vec<_> = table.summary().columns.iter().enumerate().filter(tells_age).collect();
    if clocks.is_empty() || plan.options.time.is_some() {
        return None;
    }
    let sample = Sample::by_class(rows, SAMPLE_ROWS);
    for (column, about) in clocks {
        let Some([newest, older]) = newest_and_older(table, column, &sample) else { continue };
        // The sample's own counts say how sure the difference is.
        let seen =
            Totals { goods: sample.counted.goods / rows.totals.goods, bads: sample.counted.bads / rows.totals.bads };
        let is_beyond_chance = Evidence::new(rows).tells_apart(newest.times(seen), older.times(seen));
        if newest.rate() < LEAST_RATIO * older.rate() && is_beyond_chance {
            let name = quoted(&about.name);
            let time = match about.kind {
                ColumnType::Date => format!("{{\"start\": {name}, \"as_of\": \"YYYY-MM-DD\"}}"),
                _ => format!("{{\"observed\": {name}}}"),
            };
            let message = format!(
                "By {name}, the newest tenth of the loans defaulted at {:.2}%, and the older half at {:.2}%. They seem not to have had time to default, and would count as good. Fit with \"time\": {time}, or keep only seasoned loans with where.",
                100.0 * newest.rate(),
                100.0 * older.rate()
            );
            return Some(Finding { status: CheckStatus::Fail, features: vec![about.name.clone()], message });
        }
    }
    Some(Finding::pass("The newest loans do not default far less than the older ones."))
}

/// The newest tenth of the rows that have a value in this column, and the older half. Rows of one age stay together.
fn newest_and_older(table: &Table, column: usize, sample: &Sample) -> Option<[Totals; 2]> {
    let about = &table.summary().columns[column];
    let mut rows = Vec::new();
    for (at, (block, row)) in sample.places.iter().enumerate() {
        let value = table.numbers(*block, column).get(*row);
        let age = about.day(value).map_or(value, |day| -f64::from(day));
        if !age.is_nan() {
            rows.push((age, at));
        }
    }
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = rows.iter().map(|(_, at)| sample.weights[*at]).sum();
    let mut newest = Totals::default();
    let mut older = Totals::default();
    let mut younger = 0.0;
    for same_age in rows.chunk_by(|a, b| a.0 == b.0) {
        let mut totals = Totals::default();
        for (_, at) in same_age {
            *totals.of_mut(sample.outcomes[*at]) += sample.weights[*at];
        }
        if younger < NEWEST_SHARE * total {
            newest += totals;
        } else if younger + totals.sum() > total / 2.0 {
            older += totals;
        }
        younger += totals.sum();
    }
    (!newest.is_empty() && older.has_both()).then_some([newest, older])
}
