//! Finds the pairs that would improve a fit, from its residuals.

use rayon::prelude::*;

use super::passes::{Derivatives, Predictor};
use crate::base::{Control, Result};
use crate::features::curves::{Axis, CurveDesign, FeaturePair, Pair, Source, WavePair};
use crate::solver::kernels::sum_in_groups;
use crate::solver::matrix::Symmetric;

/// The features that pairs are sought among.
pub const MOST_FEATURES: usize = 20;
const GROUPS: usize = 8;

/// A prior that a real pair's effect might have come from.
struct Hypothesis {
    /// By which a wave's variance falls with its frequency.
    power: f64,
    variance: f64,
    /// The terms that are worth testing under it.
    terms: usize,
}

const MOST_TERMS: usize = 56;
/// All equally likely: a smooth effect of four sizes, and a rough one of two.
const HYPOTHESES: [Hypothesis; 6] = [
    Hypothesis { power: 2.0, variance: 0.002, terms: 24 },
    Hypothesis { power: 2.0, variance: 0.012, terms: 24 },
    Hypothesis { power: 2.0, variance: 0.07, terms: 48 },
    Hypothesis { power: 2.0, variance: 0.4, terms: 48 },
    Hypothesis { power: 0.5, variance: 0.05, terms: MOST_TERMS },
    Hypothesis { power: 0.5, variance: 0.3, terms: MOST_TERMS },
];

/// The features' own curves will move to make room for a pair. This many of each one's waves stand in for them, each
/// with this prior precision.
const OWN_WAVES: usize = 7;
const OWN_PRECISION: f64 = 10.0;

#[derive(Clone, Copy)]
pub struct Candidate {
    pub features: FeaturePair,
    /// The logarithm of the Bayes factor in its favour.
    pub gain: f64,
}

/// The sums in one cell of a pair's table.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Cell {
    residual: f64,
    curvature: f64,
}

/// A cell's place is 16 times its row, plus its column.
type Grid = [Cell; 256];

/// What a search among this many features holds.
pub fn bytes(design: &CurveDesign) -> usize {
    let features = design.features.len().min(MOST_FEATURES);
    GROUPS.min(design.rows.outcomes.len()) * features * features / 2 * size_of::<Grid>()
}

/// Works out each candidate's gain at `theta`.
pub fn judge(design: &CurveDesign, candidates: &mut [Candidate], theta: &[f64], control: &Control) -> Result<()> {
    let mut features: Vec<_> = candidates.iter().flat_map(|each| [each.features.first, each.features.second]).collect();
    features.sort_unstable();
    features.dedup();
    let place = |feature: usize| features.partition_point(|other| *other < feature);
    let axes: Vec<_> = features.iter().map(|feature| Axis::new(&design.features[*feature])).collect();

    let predictor = Predictor::new(design, theta);
    let add_block = |grids: &mut Vec<Grid>, block: usize| {
        let codes = design.codes(block);
        let Derivatives { residuals, curvatures } = predictor.derivatives(&codes, block);
        let rows: Vec<_> =
            residuals.into_iter().zip(curvatures).map(|(residual, curvature)| Cell { residual, curvature }).collect();
        let bins: Vec<_> = axes.iter().zip(&features).map(|(axis, at)| axis.bins_of(codes[*at].view())).collect();
        for (Candidate { features, .. }, grid) in candidates.iter().zip(grids) {
            add_rows(grid, &bins[place(features.first)], &bins[place(features.second)], &rows);
        }
    };
    let start = || vec![[Cell::default(); 256]; candidates.len()];
    let groups = sum_in_groups(design.rows, GROUPS, control, start, add_block)?;

    let gain = |(at, Candidate { features, .. }): (usize, &Candidate)| {
        let grids: Vec<_> = groups.iter().map(|grids| &grids[at]).collect();
        let pair = Pair::new(&axes[place(features.first)], &axes[place(features.second)], MOST_TERMS);
        log_bayes_factor(pair, &grids, design.evidence(Source::Pair(*features)) / design.rows.total())
    };
    let gains: Vec<_> = candidates.par_iter().enumerate().map(gain).collect();
    for (candidate, gain) in candidates.iter_mut().zip(gains) {
        candidate.gain = gain;
    }
    Ok(())
}

#[inline(never)]
fn add_rows(grid: &mut Grid, row_bins: &[u8], column_bins: &[u8], rows: &[Cell]) {
    let places: Vec<_> = row_bins.iter().zip(column_bins).map(|(row, column)| row << 4 | column).collect();
    for (place, row) in places.iter().zip(rows) {
        let cell = &mut grid[usize::from(*place)];
        *cell = Cell { residual: cell.residual + row.residual, curvature: cell.curvature + row.curvature };
    }
}

/// By the quadratic model of the loss. `scale` turns the weights into evidence.
fn log_bayes_factor(mut pair: Pair, grids: &[&Grid], scale: f64) -> f64 {
    let mut residuals = Vec::new();
    let mut curvatures = Vec::new();
    for row in 0..pair.rows.bins.len() {
        for column in 0..pair.columns.bins.len() {
            residuals.push(scale * grids.iter().map(|grid| grid[row << 4 | column].residual).sum::<f64>());
            curvatures.push(scale * grids.iter().map(|grid| grid[row << 4 | column].curvature).sum::<f64>());
        }
    }
    let own_waves = |axis: &Axis| 1..axis.waves.ncols().min(1 + OWN_WAVES);
    let mut own = vec![WavePair { row: 0, column: 0 }];
    own.extend(own_waves(&pair.rows).map(|row| WavePair { row, column: 0 }));
    own.extend(own_waves(&pair.columns).map(|column| WavePair { row: 0, column }));
    let first = own.len();
    pair.terms.splice(0..0, own);
    let hessian = pair.hessian(&curvatures);
    let gradient = pair.gradient(&residuals);

    let gain_under = |hypothesis: &Hypothesis| {
        let size = pair.terms.len().min(first + hypothesis.terms);
        let mut precisions = vec![OWN_PRECISION; first];
        let spectrum = pair.spectrum(hypothesis.power);
        precisions.extend(spectrum[first..size].iter().map(|scale| 1.0 / (hypothesis.variance * scale)));
        let mut penalised = Symmetric(hessian.submatrix(0, 0, size, size).to_owned());
        penalised.add_diagonal(&precisions);
        let factor = penalised.factor(0.0);
        let whitened = factor.whiten(&gradient[..size]);
        // Cholesky's method takes the terms in order, so each one's gain is that given all before it.
        (first..size).map(|at| whitened[at].powi(2) - libm::log(factor.pivot(at) / precisions[at])).sum::<f64>() / 2.0
    };
    let gains = HYPOTHESES.each_ref().map(gain_under);
    let best = gains.into_iter().fold(f64::MIN, f64::max);
    best + libm::log(gains.iter().map(|gain| libm::exp(gain - best)).sum::<f64>() / gains.len() as f64)
}

/// How many of the candidates, which come best first, are likely enough to be real.
///
/// That depends on the share of all pairs that are real, which is estimated from the candidates themselves. So the bar
/// is high where none stands out, and lower where many do.
pub fn supported(candidates: &[Candidate], already_chosen: usize) -> usize {
    /// The estimate of the share starts as if this many pairs had been seen, and a tenth of one had been real.
    const IMAGINED_PAIRS: f64 = 20.0;
    /// A model without pairs is easier to read, so the first must be clearly wanted.
    const FIRST_ODDS: f64 = 3.0;
    /// Below even, since a false pair is shrunk to little and a missed one is lost whole.
    const LEAST_ODDS: f64 = 0.5;
    let odds = |gain: f64, share: f64| libm::exp(gain.min(50.0)) * share / (1.0 - share);
    let mut share = 0.01;
    for _ in 0..30 {
        let real: f64 = candidates.iter().map(|each| 1.0 - 1.0 / (1.0 + odds(each.gain, share))).sum();
        share = (real + already_chosen as f64 + 0.1) / ((candidates.len() + already_chosen) as f64 + IMAGINED_PAIRS);
    }
    if already_chosen == 0 && candidates.first().is_none_or(|best| odds(best.gain, share) < FIRST_ODDS) {
        return 0;
    }
    candidates.iter().take_while(|each| odds(each.gain, share) > LEAST_ODDS).count()
}
