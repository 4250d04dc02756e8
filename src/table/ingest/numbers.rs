//! What a column of numbers shows, block by block: whether they are amounts, or really dates or identifiers.

use super::distinct;
use crate::base::simd::vectorised;
use crate::cell::date;
use crate::table::packed::Packed;
use crate::table::source::NumberTraits;
use crate::table::summary::SHOWN_VALUES;
use crate::table::{DateForm, Moments};

/// Fewer rising numbers may well be a small table that is sorted by a feature.
const FEWEST_ROW_NUMBERS: u64 = 100;

/// One block of a column that was read as numbers.
pub struct NumberChunk {
    pub packed: Packed,
    pub traits: NumberTraits,
    pub pattern: Pattern,
    /// The hashes of the values, if they could be an identifier's.
    pub id_hashes: Option<Vec<Hashed>>,
}

pub struct Hashed {
    pub hash: u64,
    /// The rows that it stands for.
    pub times: u32,
}

impl NumberChunk {
    pub fn new(values: &[f64], traits: NumberTraits, has_id_name: bool) -> Self {
        let moments = Moments::of(values);
        let is_plain = traits.currencies.is_empty() && traits.percentages == 0;
        let pattern = Pattern {
            moments,
            few_values: few_values(values),
            all_days: is_plain && present(values).all(date::is_compact),
            all_months: is_plain && present(values).all(|value| DateForm::Yyyymm.day(value).is_some()),
            rise: if is_plain { Rise::of(values) } else { None },
        };
        let id_hashes = if has_id_name && is_plain { id_hashes(values, &moments) } else { None };
        Self { packed: Packed::numbers(values, &moments), traits, pattern, id_hashes }
    }
}

fn present(values: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().copied().filter(|value| !value.is_nan())
}

/// `None` unless all values are whole, and none is negative.
fn id_hashes(values: &[f64], moments: &Moments) -> Option<Vec<Hashed>> {
    let is_whole = |value: f64| value.is_nan() | (value.trunc() == value);
    let all_whole = vectorised!(values.iter().fold(true, |all, value| all & is_whole(*value)));
    if !all_whole || moments.min < 0.0 || moments.max > u64::MAX as f64 {
        return None;
    }
    let hashed = |value: f64, times: u32| Hashed { hash: distinct::hash(value as i64), times };
    let spread = moments.max - moments.min;
    if !(0.0..values.len() as f64).contains(&spread) {
        return Some(present(values).map(|value| hashed(value, 1)).collect());
    }
    // A column such as `branch_id` has few values, and counting them is quicker than hashing each row.
    let mut counts = vec![0; spread as usize + 1];
    for value in present(values) {
        counts[(value - moments.min) as u32 as usize] += 1;
    }
    let seen = counts.into_iter().enumerate().filter(|(_, times)| *times > 0);
    Some(seen.map(|(offset, times)| hashed(moments.min + offset as f64, times)).collect())
}

fn few_values(values: &[f64]) -> Option<Vec<f64>> {
    let mut few = Vec::new();
    for run in values.chunks(256) {
        if vectorised!(are_all_among(run, &few)) {
            continue;
        }
        for value in present(run) {
            if !few.contains(&value) {
                if few.len() == SHOWN_VALUES {
                    return None;
                }
                few.push(value);
            }
        }
    }
    Some(few)
}

/// Whether every value is missing or `known`. Counting runs in vector lanes, which a search would not.
#[inline(always)]
fn are_all_among(values: &[f64], known: &[f64]) -> bool {
    let mut found = values.iter().filter(|value| value.is_nan()).count();
    for known in known {
        found += values.iter().filter(|value| *value == known).count();
    }
    found == values.len()
}

/// What holds for all the values of a block, or of all blocks so far.
pub struct Pattern {
    pub moments: Moments,
    /// The distinct values, unless there are too many to show.
    pub few_values: Option<Vec<f64>>,
    /// Every value reads as yyyymmdd.
    all_days: bool,
    /// Every value reads as yyyymm.
    all_months: bool,
    /// `None` unless the values are whole and each is above the one before.
    rise: Option<Rise>,
}

impl Default for Pattern {
    fn default() -> Self {
        Self {
            moments: Moments::default(),
            few_values: Some(Vec::new()),
            all_days: true,
            all_months: true,
            rise: Some(Rise::default()),
        }
    }
}

impl Pattern {
    /// Takes in the next block.
    pub fn extend(&mut self, next: Self) {
        self.rise = self.rise.zip(next.rise).and_then(|(so_far, added)| {
            let step = next.moments.min - self.moments.max;
            (step > 0.0)
                .then(|| Rise { steps_by_one: so_far.steps_by_one + added.steps_by_one + u64::from(step == 1.0) })
        });
        self.moments = self.moments.merge(next.moments);
        self.all_days &= next.all_days;
        self.all_months &= next.all_months;
        self.few_values = self.few_values.take().zip(next.few_values).and_then(|(mut values, added)| {
            // Adding zero turns -0 into 0.
            values.extend(added.iter().map(|value| value + 0.0));
            values.sort_by(f64::total_cmp);
            values.dedup();
            (values.len() <= SHOWN_VALUES).then_some(values)
        });
    }

    pub fn count(&self) -> u64 {
        self.moments.weight as u64
    }

    /// How the numbers spell dates, if their digits alone show it.
    pub fn date_form(&self) -> Option<DateForm> {
        if self.all_days { Some(DateForm::Yyyymmdd) } else { self.all_months.then_some(DateForm::Yyyymm) }
    }

    /// Whether all lie between 1954 and 2064 as a spreadsheet's day numbers.
    pub fn could_be_day_numbers(&self) -> bool {
        DateForm::DAY_NUMBERS.contains(&self.moments.min) && DateForm::DAY_NUMBERS.contains(&self.moments.max)
    }

    pub fn is_row_number(&self) -> bool {
        self.count() >= FEWEST_ROW_NUMBERS && self.rise.is_some_and(|rise| 2 * rise.steps_by_one + 1 >= self.count())
    }
}

#[derive(Clone, Copy, Default)]
struct Rise {
    steps_by_one: u64,
}

impl Rise {
    fn of(values: &[f64]) -> Option<Self> {
        let mut rise = Self::default();
        let mut previous = f64::NEG_INFINITY;
        for value in present(values) {
            if value <= previous || value as i64 as f64 != value {
                return None;
            }
            rise.steps_by_one += u64::from(value - previous == 1.0);
            previous = value;
        }
        Some(rise)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_row_number(values: impl IntoIterator<Item = i32>) -> bool {
        let values: Vec<_> = values.into_iter().map(f64::from).collect();
        let mut pattern = Pattern::default();
        for block in values.chunks(7) {
            pattern.extend(NumberChunk::new(block, NumberTraits::default(), false).pattern);
        }
        pattern.is_row_number()
    }

    #[test]
    fn a_block_of_few_ids_is_counted_as_a_block_of_many_is_hashed() {
        let hashes = |values: &[f64]| {
            let hashed = id_hashes(values, &Moments::of(values))?;
            Some(hashed.iter().map(|each| (each.hash, each.times)).collect::<Vec<_>>())
        };
        let hash = |value: i64| distinct::hash(value);
        assert_eq!(hashes(&[7.0, 9.0, f64::NAN, 7.0]), Some(vec![(hash(7), 2), (hash(9), 1)]));
        assert_eq!(hashes(&[7.0, 900.0, 7.0]), Some(vec![(hash(7), 1), (hash(900), 1), (hash(7), 1)]));
        assert_eq!(hashes(&[f64::NAN]), Some(Vec::new()));
        assert_eq!(hashes(&[7.0, 7.5]), None);
        assert_eq!(hashes(&[7.0, -7.0]), None);
    }

    #[test]
    fn few_values_are_found_however_late_they_come() {
        let mut values = vec![0.0; 1000];
        values[300] = f64::NAN;
        values[999] = 2.5;
        assert_eq!(few_values(&values), Some(vec![0.0, 2.5]));
        values.extend((3..SHOWN_VALUES + 2).map(|value| value as f64));
        assert_eq!(few_values(&values), None);
    }

    #[test]
    fn a_row_number_rises_mostly_by_one_across_blocks() {
        assert!(is_row_number(1..=100));
        assert!(!is_row_number(1..100));
        assert!(is_row_number((0..400).filter(|row| row % 4 != 0)));
        assert!(!is_row_number((0..400).step_by(2)));
        assert!(!is_row_number((0..70).chain(0..70)));
        assert!(!is_row_number((0..400).map(|row| row / 2)));
    }
}
