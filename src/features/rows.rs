//! Which rows of a table take part, with what outcome, weight and group. A split is another such view, never a copy.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::{ByClass, Draw, Groups, Totals};
use crate::base::simd::{self, vectorised};
use crate::base::{Random, Result, fail, quoted};
use crate::model::WeightKind;
use crate::table::Table;
use crate::table::packed::{Codes, each_code};

// A row's outcome is a byte and not an enum, so that the kernels can do arithmetic on it.
pub const GOOD: u8 = 0;
pub const BAD: u8 = 1;
pub const SKIP: u8 = 2;

#[derive(Clone, Debug)]
pub struct Rows {
    /// By block and row.
    pub outcomes: Vec<Vec<u8>>,
    /// By block and row. `None` where every row counts once.
    weights: Option<Arc<Vec<Vec<f64>>>>,
    /// The number of rows of each class.
    pub counts: ByClass<u64>,
    /// Their weight.
    pub totals: Totals,
    pub(super) weight_kind: WeightKind,
    /// `None` where each row is a group of its own.
    pub(super) groups: Option<Arc<Groups>>,
    pub(super) evidence_weight: OnceLock<f64>,
}

impl Rows {
    pub fn new(outcomes: Vec<Vec<u8>>, weights: Option<Arc<Vec<Vec<f64>>>>) -> Self {
        let classes = ByClass { goods: GOOD, bads: BAD };
        let counts = classes.map(|class| count_class(&outcomes, class));
        let totals = match &weights {
            None => counts.map(|count| count as f64),
            Some(weights) => classes.map(|class| sum_over_class(&outcomes, weights, class, |weight| weight)),
        };
        Self {
            outcomes,
            weights,
            counts,
            totals,
            weight_kind: WeightKind::Count,
            groups: None,
            evidence_weight: OnceLock::new(),
        }
    }

    /// Says what the weights mean, and which rows belong together.
    pub fn describe(&mut self, weight_kind: WeightKind, groups: Option<Arc<Groups>>) {
        self.weight_kind = if self.is_weighted() { weight_kind } else { WeightKind::Count };
        self.groups = groups;
        self.evidence_weight = OnceLock::new();
    }

    pub fn weight_kind(&self) -> WeightKind {
        self.weight_kind
    }

    pub fn groups(&self) -> Option<&Groups> {
        self.groups.as_deref()
    }

    /// A table's rows, with the outcomes that `of_block` gives. Those that its filter leaves out are skipped.
    pub fn of_table(table: &Table, of_block: impl Fn(usize) -> Vec<u8> + Sync) -> Self {
        let filtered = |block| {
            let mut outcomes = of_block(block);
            for (outcome, kept) in outcomes.iter_mut().zip(table.kept(block).unwrap_or_default()) {
                *outcome = if *kept { *outcome } else { SKIP };
            }
            outcomes
        };
        Self::new((0..table.blocks()).into_par_iter().map(filtered).collect(), None)
    }

    /// Every row, for a table whose outcomes are not known.
    pub fn unlabelled(table: &Table) -> Self {
        Self::of_table(table, |block| vec![GOOD; table.block_rows(block)])
    }

    /// Takes weights from a column. A row of weight 0 is skipped.
    pub fn weighted(mut self, table: &Table, column: usize) -> Result<Self> {
        let mut weights = vec![Vec::new(); table.blocks()];
        let mut rows_before = 0;
        for (block, (weights, outcomes)) in weights.iter_mut().zip(&mut self.outcomes).enumerate() {
            table.numbers(block, column).decode(weights);
            for (row, (weight, outcome)) in weights.iter_mut().zip(outcomes.iter_mut()).enumerate() {
                if *outcome == SKIP || *weight == 0.0 {
                    *weight = 0.0;
                    *outcome = SKIP;
                } else if !(0.0..1e100).contains(weight) {
                    let name = quoted(&table.summary().columns[column].name);
                    let found = if weight.is_nan() { "missing".into() } else { weight.to_string() };
                    fail!(
                        InvalidColumn,
                        "weight {name} is {found} in data row {}; every weight must be a number of 0 or more",
                        rows_before + row + 1
                    );
                }
            }
            rows_before += weights.len();
        }
        Ok(Self::new(self.outcomes, Some(Arc::new(weights))))
    }

    /// The table's other rows, which have no outcome, as if they were goods. `None` if there are none with a weight.
    pub fn others(&self, table: &Table, weight: Option<usize>) -> Option<Self> {
        if self.count() == table.summary().rows {
            return None;
        }
        let without_outcome = |block: usize, row: usize| self.outcomes[block][row] == SKIP;
        let mut others = Self::unlabelled(table).filter(without_outcome);
        if let Some(column) = weight {
            let mut weights = vec![Vec::new(); table.blocks()];
            for (block, weights) in weights.iter_mut().enumerate() {
                table.numbers(block, column).decode(weights);
            }
            let outcomes = others.filter(|block, row| weights[block][row] > 0.0).outcomes;
            others = Self::new(outcomes, Some(Arc::new(weights)));
        }
        (others.count() > 0).then_some(others)
    }

    /// The same rows, with each class's weights multiplied by its factor.
    pub fn reweighted(&self, factors: ByClass<f64>) -> Self {
        let block = |(block, outcomes): (usize, &Vec<u8>)| {
            let mut weights = Vec::new();
            self.effective_weights(block, &mut weights);
            for (weight, outcome) in weights.iter_mut().zip(outcomes) {
                *weight *= factors.of(*outcome);
            }
            weights
        };
        let weights = self.outcomes.par_iter().enumerate().map(block).collect();
        let weight_kind = if self.is_weighted() { self.weight_kind } else { WeightKind::Sample };
        Self { weight_kind, groups: self.groups.clone(), ..Self::new(self.outcomes.clone(), Some(Arc::new(weights))) }
    }

    pub fn count(&self) -> u64 {
        self.counts.sum()
    }

    pub fn total(&self) -> f64 {
        self.totals.sum()
    }

    /// Σw².
    pub fn squared_weights(&self) -> Totals {
        let Some(weights) = &self.weights else { return self.totals };
        let classes = ByClass { goods: GOOD, bads: BAD };
        classes.map(|class| sum_over_class(&self.outcomes, weights, class, |weight| weight * weight))
    }

    /// What one loan weighs: 1, unless the weights are sampling weights or too small to be counts.
    pub fn row_weight(&self) -> f64 {
        let mean = self.total() / self.count() as f64;
        if self.weight_kind == WeightKind::Sample { mean } else { mean.min(1.0) }
    }

    /// How many loans the rows are. [`Self::independent_loans`] is how much they tell.
    pub fn loans(&self) -> f64 {
        let count = self.count() as f64;
        if self.weight_kind == WeightKind::Sample { count } else { self.total().max(count) }
    }

    /// The fewest of `count` variables to give a thread. A small table is done before another thread could wake.
    pub fn variables_per_thread(&self, count: usize) -> usize {
        if self.outcomes.len() == 1 && count < 50 { usize::MAX } else { 1 }
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    pub fn weights(&self, block: usize) -> Option<&[f64]> {
        self.weights.as_ref().map(|weights| &weights[block][..])
    }

    #[inline]
    pub fn weight(&self, block: usize, row: usize) -> f64 {
        self.weights(block).map_or(1.0, |weights| weights[row])
    }

    /// Whether every row of the block counts once.
    pub fn is_plain(&self, block: usize) -> bool {
        self.weights.is_none() && !self.outcomes[block].contains(&SKIP)
    }

    /// Replaces `out` with each row's weight, 0 where it is skipped.
    pub fn effective_weights(&self, block: usize, out: &mut Vec<f64>) {
        let outcomes = &self.outcomes[block];
        out.clear();
        match self.weights(block) {
            None => out.resize(outcomes.len(), 1.0),
            Some(weights) => out.extend(weights),
        }
        vectorised!(for (weight, outcome) in out.iter_mut().zip(outcomes) {
            simd::replace_if(*outcome == SKIP, weight, 0.0);
        });
    }

    /// The weight of goods and of bads under each of `count` codes. `codes` gives those of a block.
    pub fn totals_by_code<'c>(&self, count: usize, codes: impl Fn(usize) -> Codes<'c>) -> Vec<Totals> {
        // Each code has four tallies, used in turn, so that a run of one code does not wait on one memory cell.
        // A tally has a place for each outcome, skipped rows included.
        let mut tallies = vec![[[0.0; 4]; 4]; count];
        for (block, outcomes) in self.outcomes.iter().enumerate() {
            let weights = self.weights(block);
            each_code!(codes(block), |codes| {
                for (row, (code, outcome)) in codes.iter().zip(outcomes).enumerate() {
                    tallies[usize::from(*code)][row % 4][usize::from(outcome & 3)] +=
                        weights.map_or(1.0, |weights| weights[row]);
                }
            });
        }
        let sum = |tallies: &[[f64; 4]; 4], class: u8| tallies.iter().map(|tally| tally[usize::from(class)]).sum();
        tallies.iter().map(|tallies| Totals { goods: sum(tallies, GOOD), bads: sum(tallies, BAD) }).collect()
    }

    /// The block's rows that are not skipped.
    pub fn taking_part(&self, block: usize) -> Vec<usize> {
        let mut rows = vec![0; self.outcomes[block].len()];
        let mut length = 0;
        // Every row is written and only some are kept, because the processor could not predict a branch here.
        for (row, outcome) in self.outcomes[block].iter().enumerate() {
            rows[length] = row;
            length += usize::from(*outcome != SKIP);
        }
        rows.truncate(length);
        rows
    }

    /// The rows for which `keep(block, row)` holds.
    pub fn filter(&self, keep: impl Fn(usize, usize) -> bool + Sync) -> Self {
        let block = |(block, outcomes): (usize, &Vec<u8>)| {
            outcomes
                .iter()
                .enumerate()
                .map(|(row, outcome)| std::hint::select_unpredictable(keep(block, row), *outcome, SKIP))
                .collect()
        };
        self.with_outcomes(self.outcomes.par_iter().enumerate().map(block).collect())
    }

    pub fn with_outcomes(&self, outcomes: Vec<Vec<u8>>) -> Self {
        Self { weight_kind: self.weight_kind, groups: self.groups.clone(), ..Self::new(outcomes, self.weights.clone()) }
    }

    /// Every row that is here or in `other`, with the sum of its weights. One that is only there is taken for a good.
    pub fn joined(&self, other: &Self) -> Self {
        let mut outcomes = self.outcomes.clone();
        let is_weighted = self.is_weighted() || other.is_weighted();
        let mut weights = vec![Vec::new(); outcomes.len()];
        for (block, (outcomes, weights)) in outcomes.iter_mut().zip(&mut weights).enumerate() {
            if is_weighted {
                self.effective_weights(block, weights);
            }
            for row in other.taking_part(block) {
                outcomes[row] = if outcomes[row] == SKIP { GOOD } else { outcomes[row] };
                if let Some(weight) = weights.get_mut(row) {
                    *weight += other.weight(block, row);
                }
            }
        }
        Self::new(outcomes, is_weighted.then(|| Arc::new(weights)))
    }

    /// Up to `size` rows as (block, row), spread over the whole table.
    pub fn spread(&self, size: usize) -> Vec<(usize, usize)> {
        let mut random = Random::new(0);
        let mut draw = Draw::new((self.count() as usize).div_ceil(size).max(1) as f64, random.unit());
        let mut picked = Vec::new();
        for (block, outcomes) in self.outcomes.iter().enumerate() {
            let used = outcomes.contains(&SKIP).then(|| self.taking_part(block));
            let count = used.as_ref().map_or(outcomes.len(), Vec::len);
            let mut position = 0;
            while position < count {
                let passed = (draw.room() as usize).min(count - position);
                draw.pass(passed as f64);
                position += passed;
                if position < count && draw.offer(1.0, &mut random).is_some() {
                    picked.push((block, used.as_ref().map_or(position, |used| used[position])));
                    position += 1;
                }
            }
        }
        picked
    }
}

fn count_class(outcomes: &[Vec<u8>], class: u8) -> u64 {
    let in_block = |block: &Vec<u8>| block.iter().map(|outcome| u32::from(*outcome == class)).sum::<u32>();
    outcomes.iter().map(|block| u64::from(in_block(block))).sum()
}

/// The sum of `term` of each weight.
fn sum_over_class(outcomes: &[Vec<u8>], weights: &[Vec<f64>], class: u8, term: impl Fn(f64) -> f64) -> f64 {
    let add = |sum: f64, outcome: u8, weight: f64| sum + if outcome == class { term(weight) } else { 0.0 };
    let in_block = |(outcomes, weights): (&Vec<u8>, &Vec<f64>)| {
        vectorised!(simd::total(simd::fold_pairs(outcomes, weights, 0.0, add)))
    };
    outcomes.iter().zip(weights).map(in_block).sum()
}
