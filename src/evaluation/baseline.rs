//! The distributions from which drift is measured, and what they show of each feature.

use super::{Measured, WeightedValue, decile_edges, pool_levels};
use crate::base::sortable;
use crate::features::Totals;
use crate::features::binning::Evidence;
use crate::model::{Bands, Baseline, Field};
use crate::scoring::{SampledRow, Scorer};

/// A scorecard has many rows with the same score, whose log-odds differ only by rounding. An edge lies this far below
/// them, so that they stay together.
const ROUNDING_ALLOWANCE: f64 = 1e-9;

pub fn with_empty_shares(bands: Bands) -> Bands {
    Bands { shares: vec![0.0; bands.count() + 2], ..bands }
}

/// The edges of the score's bands, from `deciles` of log-odds that have since moved by `shift`.
pub fn score_edges(deciles: &[f64], shift: f64) -> Vec<f64> {
    deciles.iter().map(|decile| decile + shift - ROUNDING_ALLOWANCE).collect()
}

/// Bands without their shares, for a model that has none.
pub fn of_sample(features: &[Field], sample: &[SampledRow]) -> Baseline {
    let deciles = |value: &dyn Fn(&SampledRow) -> f64| {
        decile_edges(sample.iter().map(|row| WeightedValue { value: value(row), weight: row.weight }))
    };
    let feature_bands = |(at, feature): (usize, &Field)| {
        if feature.levels.is_empty() {
            return Bands { edges: deciles(&|row| row.values[at]), ..Bands::default() };
        }
        let mut levels = vec![Totals::default(); feature.levels.len()];
        for row in sample.iter().filter(|row| !row.values[at].is_nan()) {
            *levels[row.values[at] as usize].of_mut(row.outcome) += row.weight;
        }
        Bands { groups: pool_levels(&levels, sample.iter().map(|row| row.weight).sum()), ..Bands::default() }
    };
    let score = Bands { edges: score_edges(&deciles(&|row| row.log_odds), 0.0), ..Bands::default() };
    Baseline {
        score: with_empty_shares(score),
        features: features.iter().enumerate().map(feature_bands).map(with_empty_shares).collect(),
    }
}

/// These need the sums of [`Gather::Training`](crate::scoring::Gather::Training).
impl Measured<'_> {
    /// Fills in the shares of the features' bands. The counted rows weigh `total`.
    pub fn weigh_features(&self, baseline: &mut Baseline, scorer: &Scorer, total: f64) {
        for (bands, feature) in baseline.features.iter_mut().zip(&scorer.features) {
            bands.shares = self.sums.counts[feature.bands.span()].iter().map(|weight| weight / total).collect();
        }
    }

    /// Fills in the default rates of a feature's bands, and returns its information value over them. Every counted row
    /// must have an outcome.
    pub fn rate_feature(&self, bands: &mut Bands, scorer: &Scorer, feature: usize, evidence: &Evidence) -> f64 {
        let span = scorer.features[feature].bands.span();
        let counts = &self.sums.counts;
        // The counts are differences of sums, so a band without rows may hold a rounding error.
        let least = 1e-11 * counts[span.clone()].iter().sum::<f64>();
        let band = |slot: usize| {
            let bads = self.sums.training.bad_counts[slot];
            Totals { goods: counts[slot] - bads, bads }.map(|weight| if weight > least { weight } else { 0.0 })
        };
        let totals: Vec<_> = span.map(band).collect();
        bands.default_rates = totals.iter().map(|band| (!band.is_empty()).then(|| band.rate())).collect();
        totals.into_iter().filter(|band| !band.is_empty()).map(|band| evidence.iv(band)).sum()
    }

    /// The bands of the log-odds, with the share of the rows in each. Those without an outcome count if `with_undecided`.
    pub fn score_bands(&self, edges: Vec<f64>, with_undecided: bool) -> Bands {
        let weight_below = |log_odds: f64| match with_undecided {
            true => self.ranking.applicants_below(sortable(log_odds), self.loans.sampling),
            false => self.ranking.labelled_below(sortable(log_odds), self.loans.sampling).sum(),
        };
        let total = weight_below(f64::INFINITY);
        let mut bands = with_empty_shares(Bands { edges, ..Bands::default() });
        let mut weight_before = 0.0;
        for (share, end) in bands.shares.iter_mut().zip(bands.edges.iter().chain([&f64::INFINITY])) {
            *share = (weight_below(*end) - weight_before) / total;
            weight_before = weight_below(*end);
        }
        bands
    }
}
