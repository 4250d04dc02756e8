//! Chooses the bands that drift is measured over.

use crate::base::{sortable, unsortable};
use crate::features::Totals;
use crate::model::Bands;

/// A level with a smaller share of the rows has no band of its own.
const SMALL_LEVEL: f64 = 0.05;

pub struct WeightedValue {
    pub value: f64,
    pub weight: f64,
}

/// Where each decile after the first starts. NaN is left out.
pub fn decile_edges(sample: impl Iterator<Item = WeightedValue>) -> Vec<f64> {
    let mut keys = Vec::with_capacity(sample.size_hint().0);
    let mut weights = Vec::with_capacity(keys.capacity());
    for each in sample.filter(|each| each.value.is_finite()) {
        keys.push(sortable(each.value));
        weights.push(each.weight);
    }
    if weights.iter().all(|weight| *weight == weights[0]) {
        // Bare keys sort twice as fast.
        keys.sort_unstable();
    } else {
        let mut pairs: Vec<_> = keys.into_iter().zip(weights).collect();
        pairs.sort_unstable_by_key(|(key, _)| *key);
        (keys, weights) = pairs.into_iter().unzip();
    }
    let deciles_per_weight = 10.0 / weights.iter().sum::<f64>();

    let mut edges = Vec::new();
    let mut weight_before = 0.0;
    let mut previous_decile = None;
    let mut weights = weights.iter();
    for run in keys.chunk_by(|a, b| a == b) {
        let weight: f64 = weights.by_ref().take(run.len()).sum();
        // Placing a value by its middle gives a common one its own band, so that a rare flag can still be seen to drift.
        let middle = weight_before + weight / 2.0;
        let decile = ((middle * deciles_per_weight) as u32).min(Bands::MOST_EDGES as u32);
        if previous_decile.is_some_and(|previous| previous != decile) {
            edges.push(unsortable(run[0]));
        }
        previous_decile = Some(decile);
        weight_before += weight;
    }
    edges
}

/// Each level's band. Small levels are pooled by default rate, or their noise would look like drift.
pub fn pool_levels(levels: &[Totals], total_weight: f64) -> Vec<u8> {
    // The allowance keeps a level of exactly 5% from being small by a rounding error.
    let share = |level: usize| levels[level].sum() / total_weight * (1.0 + 1e-12);
    let (large, mut small): (Vec<_>, Vec<_>) = (0..levels.len()).partition(|level| share(*level) >= SMALL_LEVEL);
    small.sort_by(|a, b| levels[*a].rate().total_cmp(&levels[*b].rate()));

    let mut bands = vec![0; levels.len()];
    for (level, band) in large.iter().zip(0..) {
        bands[*level] = band;
    }
    let mut band = large.len() as u8;
    let mut share_in_band = 0.0;
    let mut share_left: f64 = small.iter().map(|level| share(*level)).sum();
    for level in small {
        if share_in_band >= SMALL_LEVEL && share_left >= SMALL_LEVEL {
            band += 1;
            share_in_band = 0.0;
        }
        bands[level] = band;
        share_in_band += share(level);
        share_left -= share(level);
    }
    bands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_are_deciles_and_keep_a_rare_flag_apart() {
        let even = (0..100).map(|n| WeightedValue { value: n.into(), weight: 1.0 });
        assert_eq!(decile_edges(even), [10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0]);
        for ones in [3.0, 97.0] {
            let flag = [WeightedValue { value: 0.0, weight: 100.0 - ones }, WeightedValue { value: 1.0, weight: ones }];
            assert_eq!(decile_edges(flag.into_iter()), [1.0]);
        }
    }

    #[test]
    fn small_levels_pool_by_default_rate() {
        let levels = [(0.0, 3.0), (80.0, 7.0), (3.0, 0.0), (1.0, 2.0), (2.0, 1.0), (0.0, 1.0)];
        assert_eq!(pool_levels(&levels.map(|(goods, bads)| Totals { goods, bads }), 100.0), [2, 0, 1, 2, 1, 2]);
    }
}
