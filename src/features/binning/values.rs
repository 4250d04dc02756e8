//! A number's distinct values in order, with their goods and bads.

use std::sync::OnceLock;

use crate::base::{sortable, unsortable};
use crate::features::{Rows, Variable};
use crate::table::packed::Lanes;

/// Every row's place among its column's distinct values, which saves sorting again for each fold.
pub struct Ranks {
    values: Vec<f64>,
    /// A missing value is one past the last.
    places: Vec<u32>,
}

impl Ranks {
    fn new(variable: &Variable) -> Self {
        let (mut all, mut decoded) = (Vec::with_capacity(variable.table.summary().rows as usize), Vec::new());
        for block in 0..variable.table.blocks() {
            variable.table.numbers(block, variable.column).decode(&mut decoded);
            let rows = all.len() as u32..;
            all.extend(decoded.iter().map(|value| if value.is_nan() { i64::MAX } else { sortable(*value) }).zip(rows));
        }
        all.sort_unstable_by_key(|(key, _)| *key);
        let (mut values, mut places) = (Vec::new(), vec![0; all.len()]);
        for run in all.chunk_by(|a, b| a.0 == b.0) {
            run.iter().for_each(|(_, row)| places[*row as usize] = values.len() as u32);
            values.extend((run[0].0 != i64::MAX).then(|| unsortable(run[0].0)));
        }
        Self { values, places }
    }
}

/// Each value that the rows have with its goods and bads, and the goods and bads that have none.
pub fn distinct(variable: &Variable, rows: &Rows) -> (Vec<(f64, [f64; 2])>, [f64; 2]) {
    if let Some((first, steps, unit)) = grid(variable) {
        let mut decoded = Vec::new();
        let places = |block, _, places: &mut Vec<u32>| {
            variable.table.numbers(block, variable.column).decode(&mut decoded);
            places.extend(
                decoded
                    .iter()
                    .map(|value| if value.is_nan() { steps as u32 } else { (value * unit - first + 0.5) as u32 }),
            );
        };
        return tally(rows, steps, places, |place| (first + place as f64) / unit);
    }
    let own = OnceLock::new();
    let Ranks { values, places } = variable.ranks.as_ref().unwrap_or(&own).get_or_init(|| Ranks::new(variable));
    tally(
        rows,
        values.len(),
        |block, start, out| out.extend(&places[start..][..rows.outcomes[block].len()]),
        |place| values[place],
    )
}

/// If every value is a whole number of units, and there are few enough of those to count without sorting: the first,
/// their number, and the units in 1.
fn grid(variable: &Variable) -> Option<(f64, usize, f64)> {
    let (table, about, mut unit) = (variable.table, variable.about(), 1f64);
    for numbers in (0..table.blocks()).map(|block| table.numbers(block, variable.column)) {
        unit = Some(unit.max(numbers.divisor)).filter(|_| !matches!(numbers.lanes, Lanes::F32(_) | Lanes::F64(_)))?;
    }
    let [first, last] = [about.min?, about.max?].map(|end| (end * unit).round());
    (last - first < table.summary().rows as f64 && first.abs() < 1e12).then_some((
        first,
        (last - first) as usize + 1,
        unit,
    ))
}

/// `places` is given a block and its first row, and writes each row's place among `count` values.
fn tally(
    rows: &Rows,
    count: usize,
    mut places: impl FnMut(usize, usize, &mut Vec<u32>),
    value: impl Fn(usize) -> f64,
) -> (Vec<(f64, [f64; 2])>, [f64; 2]) {
    let (mut totals, mut found, mut weights, mut start) = (vec![[0.0; 2]; count + 1], Vec::new(), Vec::new(), 0);
    for (block, outcomes) in rows.outcomes.iter().enumerate() {
        found.clear();
        places(block, start, &mut found);
        rows.effective_weights(block, &mut weights);
        for ((place, outcome), weight) in found.iter().zip(outcomes).zip(&weights) {
            totals[*place as usize][usize::from(outcome & 1)] += weight;
        }
        start += outcomes.len();
    }
    let present = totals[..count].iter().enumerate().filter(|(_, totals)| **totals != [0.0; 2]);
    (present.map(|(place, totals)| (value(place), *totals)).collect(), totals[count])
}
