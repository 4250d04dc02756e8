//! Counts values in the bands that drift is measured over.

use std::ops::Range;

use super::value::{Flag, level_of};
use crate::base::simd::{self, vectorised};
use crate::model::Bands;

/// With fewer values than this, placing each in turn is quicker than a pass for each edge.
const FEW_VALUES: usize = 16;

/// Where the bands of a number start, padded with infinity so that finding one needs no branch.
#[derive(Clone, Copy, Debug)]
pub struct Edges([f64; Bands::MOST_EDGES + 1]);

impl Edges {
    pub fn new(edges: &[f64]) -> Self {
        Self(std::array::from_fn(|at| edges.get(at).copied().unwrap_or(f64::INFINITY)))
    }

    pub fn starts(&self) -> impl Iterator<Item = f64> {
        self.0.into_iter().take_while(|edge| edge.is_finite())
    }

    #[inline(always)]
    pub fn band(&self, value: f64) -> usize {
        // As bits, the comparisons stay in one vector instruction.
        let mut passed = 0u32;
        for (at, edge) in self.0.iter().enumerate() {
            passed |= u32::from(*edge <= value) << at;
        }
        passed.trailing_ones() as usize
    }

    /// Adds the weight of `values` in each band to `counts`, whose last two are for missing and unseen values.
    pub fn count(&self, values: &[f64], weights: Option<&[f64]>, counts: &mut [f64]) {
        let bands = counts.len() - 2;
        vectorised!({
            let all = weights.map_or(values.len() as f64, simd::sum);
            let mut from_here = weight_from(f64::NEG_INFINITY, values, weights);
            counts[bands] += (all - from_here).max(0.0);
            for (count, end) in counts[..bands].iter_mut().zip(self.0) {
                let from_next = if end.is_finite() { weight_from(end, values, weights) } else { 0.0 };
                *count += (from_here - from_next).max(0.0);
                from_here = from_next;
            }
        });
    }
}

/// The weight of the values that are `edge` or more.
#[inline(always)]
fn weight_from(edge: f64, values: &[f64], weights: Option<&[f64]>) -> f64 {
    let Some(weights) = weights else {
        let mut count = 0u64;
        for value in values {
            count += u64::from(*value >= edge);
        }
        return count as f64;
    };
    let add = |sum: f64, value: f64, weight: f64| sum + if value >= edge { weight } else { 0.0 };
    simd::total(simd::fold_pairs(values, weights, 0.0, add))
}

/// The bands of one feature, or of the score, and their place among a model's counts.
#[derive(Debug)]
pub struct BandCounter {
    start: usize,
    bands: usize,
    pub edges: Edges,
    /// Each level's band. Empty for a number, and for a model without a baseline.
    groups: Vec<u8>,
}

impl BandCounter {
    pub(super) fn new(bands: &Bands, start: usize) -> Self {
        Self { start, bands: bands.count(), edges: Edges::new(&bands.edges), groups: bands.groups.clone() }
    }

    /// Its counts: one for each band, then missing values, then unseen ones.
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.bands + 2
    }

    pub(super) fn unseen_slot(&self) -> usize {
        self.start + self.bands + 1
    }

    /// A value's place within [`Self::span`].
    #[inline(always)]
    pub fn band(&self, value: f64) -> usize {
        if value.is_nan() {
            self.bands
        } else if self.groups.is_empty() {
            self.edges.band(value)
        } else {
            self.groups[level_of(value)].into()
        }
    }

    /// A value's place among a model's counts. One with a fault is in no band.
    #[inline(always)]
    pub(super) fn slot(&self, value: f64, flag: Flag) -> Option<usize> {
        match flag {
            Flag::Unseen | Flag::Placeholder => Some(self.unseen_slot()),
            flag if flag.is_fault() => None,
            _ => Some(self.start + self.band(value)),
        }
    }

    /// Counts values that have no flag.
    pub(super) fn count(&self, values: &[f64], weights: Option<&[f64]>, counts: &mut [f64]) {
        let counts = &mut counts[self.span()];
        if self.groups.is_empty() && values.len() >= FEW_VALUES {
            return self.edges.count(values, weights, counts);
        }
        for (row, value) in values.iter().enumerate() {
            counts[self.band(*value)] += weights.map_or(1.0, |weights| weights[row]);
        }
    }

    /// Counts values of which some have a flag.
    pub(super) fn count_flagged(&self, values: &[f64], flags: &[Flag], weights: Option<&[f64]>, counts: &mut [f64]) {
        for (row, (value, flag)) in values.iter().zip(flags).enumerate() {
            if let Some(slot) = self.slot(*value, *flag) {
                counts[slot] += weights.map_or(1.0, |weights| weights[row]);
            }
        }
    }
}
