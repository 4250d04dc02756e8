//! What a fit learns about each feature while it scores its own training rows.

use crate::base::simd::{self, vectorised};
use crate::features::{BAD, Rows};
use crate::scoring::{Scorer, Tile};

/// The sizes of contributions are measured on every row up to this many, and on evenly spaced tiles beyond.
const MEASURED_ROWS: f64 = 65_536.0;

#[derive(Default)]
pub struct TrainingSums {
    /// The weight of the bads in each drift band, in the layout of [`Scorer::count_slots`].
    pub bad_counts: Vec<f64>,
    /// By feature, the weighted sum of its absolute contributions over the measured rows.
    sizes: Vec<f64>,
    measured_weight: f64,
}

impl TrainingSums {
    pub(super) fn new(scorer: &Scorer) -> Self {
        let bad_counts = vec![0.0; scorer.count_slots()];
        Self { bad_counts, sizes: vec![0.0; scorer.features.len()], measured_weight: 0.0 }
    }

    /// One tile in this many must be explained. A sample could miss a heavy row, so rows are counted by Kish's (Σw)²/Σw².
    pub(super) fn tiles_per_measure(rows: &Rows) -> usize {
        let count = rows.total().powi(2) / rows.squared_weights().sum();
        ((count / MEASURED_ROWS).ceil() as usize).max(1)
    }

    /// The feature's mean absolute contribution.
    pub fn importance(&self, feature: usize) -> f64 {
        self.sizes[feature] / self.measured_weight.max(f64::MIN_POSITIVE)
    }

    /// `outcomes` and `weights` are those of the tile's rows.
    pub(super) fn add_tile(&mut self, tile: &Tile, outcomes: &[u8], weights: Option<&[f64]>) {
        let bads: Vec<_> = (0..outcomes.len()).filter(|row| outcomes[*row] == BAD).collect();
        let bad_weights = weights.map(|weights| bads.iter().map(|row| weights[*row]).collect::<Vec<_>>());
        tile.count_bands_of(&bads, bad_weights.as_deref(), &mut self.bad_counts);
        if !tile.is_explained() {
            return;
        }
        let ones = vec![1.0; outcomes.len()];
        let weights = weights.unwrap_or(&ones);
        // A row that takes no part may have a contribution that is not finite.
        let add = |sum: f64, value: f64, weight: f64| sum + if weight > 0.0 { weight * value.abs() } else { 0.0 };
        vectorised!({
            self.measured_weight += simd::sum(weights);
            for (feature, size) in self.sizes.iter_mut().enumerate() {
                *size += simd::total(simd::fold_pairs(tile.contributions(feature), weights, 0.0, add));
            }
        });
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.bad_counts.resize(other.bad_counts.len(), 0.0);
        self.sizes.resize(other.sizes.len(), 0.0);
        let sums = self.bad_counts.iter_mut().chain(&mut self.sizes);
        for (sum, more) in sums.zip(other.bad_counts.iter().chain(&other.sizes)) {
            *sum += more;
        }
        self.measured_weight += other.measured_weight;
    }
}
