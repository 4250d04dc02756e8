//! Chooses drift's bands from the training rows, before there is a model.

use rayon::prelude::*;

use super::assemble::seen_levels;
use crate::evaluation::baseline::with_empty_shares;
use crate::evaluation::{WeightedValue, decile_edges, pool_levels};
use crate::features::{ByClass, Encoding, Learnt, Rows, Variable};
use crate::model::{Bands, Baseline};
use crate::scoring::band_rows;

/// The features' bands, without their shares. `rows` are the training rows, weighted to stand for the population.
pub fn bands(learnt: &Learnt, rows: &Rows, class_weights: ByClass<f64>) -> Baseline {
    let sample = rows.spread(band_rows(learnt.variables.len()));
    let feature_bands = |(variable, encoding): (&Variable, &Encoding)| {
        let Some(categories) = &variable.categories else {
            return Bands { edges: edges(&variable.values_at(&sample), &sample, rows), ..Bands::default() };
        };
        let totals = encoding.level_totals(categories, learnt.rows);
        let weighted = |code: usize| totals[code].times(class_weights);
        let levels: Vec<_> = seen_levels(categories, encoding).into_iter().map(weighted).collect();
        Bands { groups: pool_levels(&levels, rows.total()), ..Bands::default() }
    };
    let used: Vec<_> = learnt.used().collect();
    let features = used.into_par_iter().map(feature_bands).map(with_empty_shares).collect();
    Baseline { score: with_empty_shares(Bands::default()), features }
}

/// The deciles of `values`, which are those at some `places` among the `rows`.
pub fn edges(values: &[f64], places: &[(usize, usize)], rows: &Rows) -> Vec<f64> {
    let weighted = |(value, (block, row)): (&f64, &(usize, usize))| WeightedValue {
        value: *value,
        weight: rows.weight(*block, *row),
    };
    decile_edges(values.iter().zip(places).map(weighted))
}
