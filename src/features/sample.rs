//! A few rows of each class, weighted to stand for all. Checks screen on them before they read a whole column.

use std::ops::Range;
use std::sync::Arc;

use super::{BAD, ByClass, Draw, GOOD, Rows, SKIP, Totals, Variable};
use crate::base::{Random, sortable, unsortable};
use crate::table::BLOCK_ROWS;

/// Rows are passed over this many at a time, which is much quicker than one by one.
const STEP: usize = 32;

/// The vectors have an entry for each sampled row, in the table's order.
#[derive(Default)]
pub struct Sample {
    /// Each row's block, and its place there.
    pub places: Vec<(usize, usize)>,
    pub outcomes: Vec<u8>,
    /// The weight that each row stands for.
    pub weights: Vec<f64>,
    /// The weight that the sample has seen, which is what its evidence amounts to.
    pub counted: Totals,
}

/// One value of a number, with the weight of the rows that have it.
pub struct Distinct {
    pub value: f64,
    pub totals: Totals,
}

impl Sample {
    /// Up to `size` rows, whatever their class or weight. Each stands only for itself.
    pub fn spread(rows: &Rows, size: usize) -> Self {
        let mut sample = Self { places: rows.spread(size), ..Self::default() };
        for &(block, row) in &sample.places {
            let outcome = rows.outcomes[block][row];
            let weight = rows.weight(block, row);
            sample.outcomes.push(outcome);
            sample.weights.push(weight);
            *sample.counted.of_mut(outcome) += weight;
        }
        sample
    }

    /// All rows of a class that has at most `per_class`, and otherwise about that many, drawn by weight.
    pub fn by_class(rows: &Rows, per_class: usize) -> Self {
        Self::of_size(rows, ByClass { goods: per_class, bads: per_class })
    }

    pub fn of_size(rows: &Rows, sizes: ByClass<usize>) -> Self {
        let mut draws = ByClass {
            goods: draw_of_class(rows.counts.goods, rows.totals.goods, sizes.goods),
            bads: draw_of_class(rows.counts.bads, rows.totals.bads, sizes.bads),
        };
        let mut sample = Self::default();
        let mut random = Random::new(0);
        for (block, outcomes) in rows.outcomes.iter().enumerate() {
            for (first, outcomes) in (0..).step_by(STEP).zip(outcomes.chunks(STEP)) {
                if !rows.is_weighted() && draws.pass_over(outcomes) {
                    continue;
                }
                for (row, outcome) in (first..).zip(outcomes).filter(|(_, outcome)| **outcome != SKIP) {
                    let weight = rows.weight(block, row);
                    if let Some(stands_for) = draws.of_mut(*outcome).offer(weight, &mut random) {
                        sample.places.push((block, row));
                        sample.outcomes.push(*outcome);
                        sample.weights.push(stands_for);
                        *sample.counted.of_mut(*outcome) += weight.min(stands_for);
                    }
                }
            }
        }
        sample
    }

    /// A number's values that are neither missing nor `special`, in rising order.
    pub fn distinct(&self, variable: &Variable, special: &[f64]) -> Vec<Distinct> {
        let mut keyed_rows = Vec::with_capacity(self.places.len());
        for (row, value) in variable.values_at(&self.places).into_iter().enumerate() {
            if !value.is_nan() && !special.contains(&value) {
                keyed_rows.push((sortable(value), row));
            }
        }
        keyed_rows.sort_unstable_by_key(|(key, _)| *key);
        let mut distinct = Vec::new();
        for run in keyed_rows.chunk_by(|a, b| a.0 == b.0) {
            let mut totals = Totals::default();
            for (_, row) in run {
                *totals.of_mut(self.outcomes[*row]) += self.weights[*row];
            }
            distinct.push(Distinct { value: unsortable(run[0].0), totals });
        }
        distinct
    }

    /// The sampled rows as a table of their own.
    pub fn rows(&self) -> Rows {
        let outcomes = self.outcomes.chunks(BLOCK_ROWS).map(Vec::from).collect();
        Rows::new(outcomes, Some(Arc::new(self.weights.chunks(BLOCK_ROWS).map(Vec::from).collect())))
    }

    /// The sampled rows that are in one block of [`Sample::rows`].
    pub fn block(&self, block: usize) -> Range<usize> {
        block * BLOCK_ROWS..self.places.len().min((block + 1) * BLOCK_ROWS)
    }
}

/// For `size` of a class's `count` rows, which weigh `total`.
fn draw_of_class(count: u64, total: f64, size: usize) -> Draw {
    Draw::new(if count as usize <= size { 0.0 } else { total / size as f64 }, 0.5)
}

impl ByClass<Draw> {
    /// Moves past some rows of weight 1, unless one of them is to be taken.
    fn pass_over(&mut self, outcomes: &[u8]) -> bool {
        let count = |class: u8| f64::from(outcomes.iter().map(|outcome| u8::from(*outcome == class)).sum::<u8>());
        let goods = count(GOOD);
        let bads = count(BAD);
        let takes_none = goods <= self.goods.room() && bads <= self.bads.room();
        if takes_none {
            self.goods.pass(goods);
            self.bads.pass(bads);
        }
        takes_none
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_a_rare_class_whole_and_the_totals_right() {
        let rows = Rows::new(
            vec![(0..5000).map(|row| if row % 100 == 0 { BAD } else { [GOOD, SKIP][row % 2] }).collect()],
            None,
        );
        let sampled = Sample::by_class(&rows, 70).rows();
        assert_eq!(sampled.counts, ByClass { goods: 70, bads: 50 });
        assert_eq!(sampled.totals, rows.totals);
    }
}
