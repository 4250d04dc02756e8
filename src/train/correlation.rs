//! Rank correlations between a model's most important features, from a sample of the training rows.

use super::assemble::seen_levels;
use crate::base::simd::{dot, vectorised};
use crate::features::{Encoding, Learnt, Rows, Variable};
use crate::model::{Bands, Correlations, Model};
use crate::scoring::Edges;

/// More would not fit on a page.
const MOST_FEATURES: usize = 12;
/// Enough for a standard error of about 0.02.
const MOST_ROWS: usize = 2048;

/// `places` are some of the training `rows`. The model's baseline and importances must have been filled in.
pub fn between_features(
    model: &Model,
    learnt: &Learnt,
    rows: &Rows,
    places: &[(usize, usize)],
) -> Option<Correlations> {
    let features = &model.predictor.features;
    let baseline = model.measurements.baseline.as_ref().filter(|_| features.len() > 1)?;
    let places: Vec<_> = places.iter().copied().step_by(places.len().div_ceil(MOST_ROWS).max(1)).collect();
    let weights: Vec<f64> = places.iter().map(|(block, row)| rows.weight(*block, *row)).collect();

    let importance = |feature: usize| model.measurements.of_feature(feature).importance.unwrap_or(0.0);
    let mut chosen: Vec<usize> = (0..features.len()).collect();
    chosen.sort_by(|a, b| importance(*b).total_cmp(&importance(*a)));
    chosen.truncate(MOST_FEATURES);

    let used: Vec<_> = learnt.used().collect();
    let root_weights: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
    let mut columns: Vec<Vec<f64>> = Vec::new();
    let mut values = Vec::new();
    for feature in &chosen {
        let (variable, encoding) = used[*feature];
        let mut column = ranks(variable, encoding, &baseline.features[*feature], &places);
        standardise(&mut column, &weights, &root_weights);
        // The sample supports no more than two decimals.
        values.push(
            columns.iter().map(|earlier| (100.0 * vectorised!(dot(earlier, &column))).round() / 100.0 + 0.0).collect(),
        );
        columns.push(column);
    }
    let features = chosen.iter().map(|feature| features[*feature].name.clone()).collect();
    Some(Correlations { rows: places.len() as u64, features, values })
}

/// Each sampled row's rank: the share of the training rows that come before the middle of its band.
fn ranks(variable: &Variable, encoding: &Encoding, bands: &Bands, places: &[(usize, usize)]) -> Vec<f64> {
    let missing_band = bands.count();
    let Some(categories) = &variable.categories else {
        let ranks = middles(bands, (0..missing_band).collect());
        // A missing number or a placeholder has no place in the order, so it takes the middle.
        let middle = bands.shares[..missing_band].iter().sum::<f64>() / 2.0;
        let edges = Edges::new(&bands.edges);
        let rank = |value: f64| match value.is_nan() || variable.placeholders.contains(&value) {
            true => middle,
            false => ranks[edges.band(value)],
        };
        return variable.values_at(places).into_iter().map(rank).collect();
    };

    let default_rate = |band: usize| bands.default_rates[band].unwrap_or(0.0);
    let mut order: Vec<usize> = (0..=missing_band).collect();
    order.sort_by(|a, b| default_rate(*a).total_cmp(&default_rate(*b)));
    let ranks = middles(bands, order);
    let mut rank_of_code = vec![ranks[missing_band]; categories.levels.len() + 1];
    for (code, band) in seen_levels(categories, encoding).into_iter().zip(&bands.groups) {
        rank_of_code[code] = ranks[usize::from(*band)];
    }
    let mut sampled = Vec::with_capacity(places.len());
    for same_block in places.chunk_by(|a, b| a.0 == b.0) {
        let (block, _) = same_block[0];
        let codes = categories.codes(block);
        sampled.extend(same_block.iter().map(|(_, row)| rank_of_code[codes.get(*row)]));
    }
    sampled
}

/// By band: the share of the rows before its middle, when the bands are taken in this order.
fn middles(bands: &Bands, order: Vec<usize>) -> Vec<f64> {
    let mut middles = vec![0.0; bands.shares.len()];
    let mut before = 0.0;
    for band in order {
        middles[band] = before + bands.shares[band] / 2.0;
        before += bands.shares[band];
    }
    middles
}

/// Centres and scales a column, so that its dot product with another is their weighted correlation.
pub fn standardise(column: &mut [f64], weights: &[f64], root_weights: &[f64]) {
    // Measuring from one of the values makes a constant column exactly 0.
    let origin = column.first().copied().unwrap_or(0.0);
    for value in column.iter_mut() {
        *value -= origin;
    }
    let mean = dot(column, weights) / dot(root_weights, root_weights);
    for (value, root_weight) in column.iter_mut().zip(root_weights) {
        *value = (*value - mean) * root_weight;
    }
    let length = dot(column, column).sqrt();
    let scale = if length.is_normal() { 1.0 / length } else { 0.0 };
    for value in column {
        *value *= scale;
    }
}
