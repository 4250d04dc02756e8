//! Finds codes such as −999 or 9999999, which stand for "unknown" in a column of amounts.

use super::{Rows, Variable};
use crate::cell::count_of_nines;

/// The most placeholders at one end of a column.
const LARGEST_GROUP: usize = 5;
/// The distinct values that are kept from each end. It leaves over ten others when both ends have a full group.
const KEPT: usize = 11;
/// A larger table is screened on this many rows, and on each column's least and greatest value.
const SCREENED_ROWS: usize = 8192;

/// A 0 is a code if it lies this share of the other values' range below them. Bureau scores of 300 to 900 have 0.5.
const ZERO_GAP: f64 = 0.4;
/// In more rows than this, a 0 is more likely the amount of a product that many customers lack.
const MOST_ZEROS: f64 = 0.1;

/// The weights of rows between which a value can be a placeholder.
#[derive(Clone, Copy)]
struct Weights {
    least: f64,
    most_for_zero: f64,
}

/// Searches the number variables of one set of rows.
pub struct PlaceholderSearch<'a> {
    rows: &'a Rows,
    /// `None` where all rows are read at once.
    sample: Option<Vec<(usize, usize)>>,
}

impl<'a> PlaceholderSearch<'a> {
    pub fn new(rows: &'a Rows) -> Self {
        // A sample of rows could miss one heavy row.
        let is_screened = rows.count() as usize > 2 * SCREENED_ROWS && !rows.is_weighted();
        Self { rows, sample: is_screened.then(|| rows.spread(SCREENED_ROWS)) }
    }

    /// The variable's placeholders, in rising order.
    pub fn find(&self, variable: &Variable) -> Vec<f64> {
        if variable.categories.is_some() || !self.may_have_some(variable) {
            return Vec::new();
        }
        let least = (5.0 * self.rows.row_weight()).max(self.rows.total() / 1000.0) * (1.0 - 1e-9);
        let weights = Weights { least, most_for_zero: MOST_ZEROS * self.rows.total() };
        let mut values = self.read_ends(variable);
        let mut found = take_group(&mut values, weights);
        values.reverse();
        found.extend(take_group(&mut values, weights));
        found.sort_by(f64::total_cmp);
        found
    }

    /// Rules out most columns without reading all of their rows.
    fn may_have_some(&self, variable: &Variable) -> bool {
        let column = variable.about();
        let (Some(min), Some(max)) = (column.min, column.max) else { return false };
        if column.values.as_ref().is_some_and(|values| values.len() <= 6) {
            return false;
        }
        if begins_with_four_nines(min) || begins_with_four_nines(max) {
            return true;
        }
        let has_every_row = self.rows.count() == variable.table.summary().rows;
        if has_every_row && !is_whole(min) && !is_whole(max) {
            return false;
        }
        let Some(sample) = &self.sample else { return true };
        let sampled = variable.values_at(sample);
        // The extremes show a placeholder that the sample missed. If they are of rows that take no part, they can hide one.
        has_odd_end(&sampled, &[min, max]) || !has_every_row && has_odd_end(&sampled, &[])
    }

    fn read_ends(&self, variable: &Variable) -> Vec<Seen> {
        let mut ends = Ends::default();
        let mut values = Vec::new();
        let mut weights = Vec::new();
        for block in 0..self.rows.outcomes.len() {
            variable.numbers(block).decode(&mut values);
            self.rows.effective_weights(block, &mut weights);
            for (value, weight) in values.iter().zip(&weights) {
                ends.add(*value, *weight);
            }
        }
        ends.into_values()
    }
}

/// A distinct value, and the weight of its rows.
#[derive(Clone, Copy)]
struct Seen {
    value: f64,
    weight: f64,
}

/// The least and the greatest distinct values of a column.
#[derive(Default)]
struct Ends {
    low: Least,
    /// Negated.
    high: Least,
}

impl Ends {
    #[inline]
    fn add(&mut self, value: f64, weight: f64) {
        self.low.add(value, weight);
        self.high.add(-value, weight);
    }

    /// In rising order, without those between the two ends.
    fn into_values(self) -> Vec<Seen> {
        let mut values = self.low.values;
        for Seen { value, weight } in self.high.values.into_iter().rev() {
            if values.last().is_some_and(|last| last.value < -value) {
                values.push(Seen { value: -value, weight });
            }
        }
        values
    }
}

/// The least [`KEPT`] distinct values so far, in rising order.
struct Least {
    values: Vec<Seen>,
    /// No greater value can join them.
    bound: f64,
}

impl Default for Least {
    fn default() -> Self {
        Self { values: Vec::with_capacity(KEPT + 1), bound: f64::INFINITY }
    }
}

impl Least {
    #[inline]
    fn add(&mut self, value: f64, weight: f64) {
        if value <= self.bound && weight > 0.0 {
            self.insert(value, weight);
        }
    }

    fn insert(&mut self, value: f64, weight: f64) {
        let position = self.values.iter().filter(|seen| seen.value < value).count();
        match self.values.get_mut(position) {
            Some(seen) if seen.value == value => seen.weight += weight,
            _ => {
                self.values.insert(position, Seen { value, weight });
                self.values.truncate(KEPT);
                self.bound = self.values.get(KEPT - 1).map_or(f64::INFINITY, |last| last.value);
            }
        }
    }
}

/// Removes and returns the largest group of placeholders at the start of `values`, which run inwards from one end.
fn take_group(values: &mut Vec<Seen>, weights: Weights) -> Vec<f64> {
    for size in (1..=LARGEST_GROUP.min(values.len())).rev() {
        let (group, others) = values.split_at(size);
        if are_placeholders(group, others, weights) {
            return values.drain(..size).map(|seen| seen.value).collect();
        }
    }
    Vec::new()
}

fn are_placeholders(group: &[Seen], others: &[Seen], weights: Weights) -> bool {
    if others.len() <= 5 {
        return false;
    }
    let far_off = are_far_off(group, others);
    if far_off && group.iter().all(|seen| begins_with_four_nines(seen.value)) {
        return true;
    }
    let are_codes =
        group.iter().all(|seen| is_whole(seen.value)) && group.iter().any(|seen| seen.weight >= weights.least);
    let are_amounts = others.len() > 10;
    let has_few_zeros = ends_with_lone_zero(group, others) && group[group.len() - 1].weight <= weights.most_for_zero;
    if are_amounts && has_few_zeros && (group.len() == 1 || are_codes) {
        return true;
    }
    let are_common_nines = group.iter().all(|seen| is_all_nines(seen.value) && seen.weight >= 3.0 * others[0].weight);
    let look_like_codes = are_amounts && (are_only_negatives(group, others) || are_common_nines);
    are_codes && (far_off || look_like_codes)
}

fn has_odd_end(sampled: &[f64], extremes: &[f64]) -> bool {
    let mut ends = Ends::default();
    for value in sampled.iter().chain(extremes) {
        ends.add(*value, 1.0);
    }
    let mut values = ends.into_values();
    let low_end_is_odd = end_is_odd(&values);
    values.reverse();
    low_end_is_odd || end_is_odd(&values)
}

/// Whether a sample's outermost values could be placeholders of the whole column. A sample can only widen the gap and
/// narrow the others' range, so it passes wherever the column does.
fn end_is_odd(values: &[Seen]) -> bool {
    if values.len() < 2 {
        return true;
    }
    let stands_out = |size: usize| {
        let (group, others) = values.split_at(size);
        group.iter().all(|seen| is_whole(seen.value))
            && (are_far_off(group, others) || are_only_negatives(group, others) || ends_with_lone_zero(group, others))
    };
    is_all_nines(values[0].value) || (1..=LARGEST_GROUP.min(values.len() - 1)).any(stands_out)
}

fn are_far_off(group: &[Seen], others: &[Seen]) -> bool {
    let gap = (others[0].value - group[group.len() - 1].value).abs();
    let range = (others[others.len() - 1].value - others[0].value).abs();
    gap > 3.0 * range
}

/// Whether the group's innermost value is a 0, far below all the others.
fn ends_with_lone_zero(group: &[Seen], others: &[Seen]) -> bool {
    let least = others[0].value;
    let range = others[others.len() - 1].value - least;
    group[group.len() - 1].value == 0.0 && least > 0.0 && least >= ZERO_GAP * range
}

fn are_only_negatives(group: &[Seen], others: &[Seen]) -> bool {
    group.iter().all(|seen| seen.value < 0.0) && others.iter().all(|seen| seen.value >= 0.0)
}

fn is_whole(value: f64) -> bool {
    value.fract() == 0.0
}

/// 99, −999 and so on.
fn is_all_nines(value: f64) -> bool {
    count_of_nines(value) >= 2
}

fn begins_with_four_nines(value: f64) -> bool {
    (0..15).any(|more_digits| (9999.0..10_000.0).contains(&(value.abs() / 10u64.pow(more_digits) as f64)))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::table::BLOCK_ROWS;
    use crate::{Allowance, ReadOptions, Table, ingest};

    fn table_of(values: &[usize]) -> Table {
        let mut csv = tempfile::tempfile().unwrap();
        let lines: String = values.iter().map(|value| format!("{value}\n")).collect();
        write!(csv, "late_payments\n{lines}").unwrap();
        let stored = tempfile::tempfile().unwrap();
        ingest(&csv, &stored, &ReadOptions::default(), &Allowance::default()).unwrap();
        Table::open(&stored).unwrap()
    }

    #[test]
    fn a_placeholder_that_the_sample_lacks_is_found() {
        let mut values: Vec<_> = (0..20_000).map(|row| row % 13).collect();
        let rows = Rows::unlabelled(&table_of(&values));
        let sample = rows.spread(SCREENED_ROWS);
        for row in (0..values.len()).filter(|row| !sample.contains(&(row / BLOCK_ROWS, row % BLOCK_ROWS))).take(30) {
            values[row] = 98;
        }
        let table = table_of(&values);
        assert_eq!(PlaceholderSearch::new(&rows).find(&Variable::new(&table, 0, false).unwrap()), [98.0]);
    }

    /// The placeholders among `ordinary` values in 20 rows each, and `odd` values with their rows.
    fn search(ordinary: std::ops::RangeInclusive<i32>, odd: &[(f64, f64)]) -> Vec<f64> {
        let mut ends = Ends::default();
        for (value, rows) in ordinary.map(|value| (f64::from(value), 20.0)).chain(odd.iter().copied()) {
            ends.add(value, rows);
        }
        let mut values = ends.into_values();
        let weights = Weights { least: 5.0, most_for_zero: 1000.0 };
        let mut found = take_group(&mut values, weights);
        values.reverse();
        found.extend(take_group(&mut values, weights));
        found
    }

    #[test]
    fn finds_each_kind_at_either_end() {
        assert_eq!(search(0..=13, &[(96.0, 1.0), (98.0, 9.0)]), [98.0, 96.0]);
        assert_eq!(search(0..=500, &[(-9.0, 9.0), (-8.0, 2.0), (-7.0, 2.0)]), [-9.0, -8.0, -7.0]);
        assert_eq!(search(18..=80, &[(-1.0, 5.0), (99.0, 60.0)]), [-1.0, 99.0]);
        assert_eq!(search(-900..=-1, &[(365_243.0, 50.0)]), [365_243.0]);
        assert_eq!(search(0..=90, &[(999_999.375, 1.0)]), [999_999.375]);
        assert_eq!(search(300..=850, &[(0.0, 2.0)]), [0.0]);
        assert_eq!(search(300..=850, &[(-1.0, 9.0), (0.0, 9.0)]), [-1.0, 0.0]);
    }

    #[test]
    fn leaves_outliers_small_codes_and_ordinary_nines() {
        assert!(search(0..=90, &[(5000.0, 4.0)]).is_empty());
        assert!(search(0..=90, &[(5000.5, 50.0)]).is_empty());
        assert!(search(-2..=8, &[]).is_empty());
        assert!(search(5..=30, &[(0.0, 50.0)]).is_empty());
        assert!(search(300..=850, &[(0.0, 5000.0)]).is_empty());
        assert!(search(0..=4, &[(99.0, 90.0)]).is_empty());
        assert!(search(18..=99, &[]).is_empty());
        assert!(search(-6..=90, &[]).is_empty());
    }
}
