//! What is learnt of a model's features from rows that it was not fitted on.

use std::collections::BTreeMap;

use crate::base::Random;
use crate::features::{Draw, Rows};
use crate::scoring::{Scorer, Tile};

/// Drift's bands are chosen from about this many rows.
pub const BAND_ROWS: usize = 4096;
/// A wide table gets a smaller sample, of about this many values in all.
const BAND_VALUES: usize = 1_000_000;

/// The rows to choose the bands of this many features from.
pub fn band_rows(features: usize) -> usize {
    (BAND_VALUES / features.max(1)).clamp(BAND_ROWS / 4, BAND_ROWS)
}

#[derive(Default)]
pub struct Survey {
    /// By feature, over the rows whose value can be used.
    contributions: Vec<WeightedSum>,
    pub sample: Vec<SampledRow>,
}

#[derive(Clone, Copy, Default)]
struct WeightedSum {
    sum: f64,
    weight: f64,
}

#[derive(Clone)]
pub struct SampledRow {
    pub weight: f64,
    pub outcome: u8,
    pub log_odds: f64,
    /// By feature: a number, or a level's position. NaN if there is none to use.
    pub values: Vec<f64>,
}

impl Survey {
    pub fn mean_contribution(&self, feature: usize) -> f64 {
        let WeightedSum { sum, weight } = self.contributions[feature];
        if weight > 0.0 { sum / weight } else { 0.0 }
    }

    /// The tile is explained, and starts at row `first` of a block of `rows`.
    pub(super) fn add_tile(&mut self, tile: &Tile, rows: &Rows, block: usize, first: usize, weights: Option<&[f64]>) {
        let Scorer { features, .. } = tile.scorer;
        self.contributions.resize(features.len(), WeightedSum::default());
        let mut random = Random::new(((block as u64) << 32) + first as u64);
        let stretch = rows.count() as f64 / band_rows(features.len()) as f64;
        let mut draw = Draw::new(stretch.max(1.0), random.unit());
        for (row, log_odds) in tile.log_odds().iter().copied().enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            if weight == 0.0 {
                continue;
            }
            for (at, total) in self.contributions.iter_mut().enumerate() {
                if tile.flag(features[at].value, row).is_usable() {
                    total.sum += weight * tile.contribution(at, row);
                    total.weight += weight;
                }
            }
            if draw.offer(1.0, &mut random).is_some() {
                let values = features.iter().map(|feature| tile.usable_number(feature.value, row)).collect();
                self.sample.push(SampledRow { weight, outcome: rows.outcomes[block][first + row], log_odds, values });
            }
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.contributions.resize(other.contributions.len(), WeightedSum::default());
        for (total, more) in self.contributions.iter_mut().zip(&other.contributions) {
            total.sum += more.sum;
            total.weight += more.weight;
        }
        self.sample.extend_from_slice(&other.sample);
    }
}

/// By segment and feature, the weighted sum of the contributions.
#[derive(Default)]
pub struct SegmentSums(pub BTreeMap<u8, Vec<f64>>);

impl SegmentSums {
    /// `segments` and `weights` are those of the tile's rows.
    pub(super) fn add_tile(&mut self, tile: &Tile, segments: &[u8], weights: Option<&[f64]>) {
        for (row, segment) in segments.iter().enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            if weight > 0.0 {
                self.add_to(
                    *segment,
                    (0..tile.scorer.features.len()).map(|feature| weight * tile.contribution(feature, row)),
                );
            }
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (segment, sums) in &other.0 {
            self.add_to(*segment, sums.iter().copied());
        }
    }

    fn add_to(&mut self, segment: u8, parts: impl ExactSizeIterator<Item = f64>) {
        for (sum, part) in self.0.entry(segment).or_insert_with(|| vec![0.0; parts.len()]).iter_mut().zip(parts) {
            *sum += part;
        }
    }
}
