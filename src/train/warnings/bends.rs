//! Finds the numbers of a plain fit whose effect is far from a straight line.

use rayon::prelude::*;

use super::Trained;
use crate::features::binning::{Evidence, chi_square_tail};
use crate::features::{BAD, Encoding, Sample, Variable};
use crate::scoring::{Edges, sigmoid};
use crate::train::options::Ridge;
use crate::train::{Plan, assemble};

/// The chance of a false alarm, over all the features.
const FALSE_ALARMS: f64 = 0.002;
/// The least variance of the log-odds that the line must miss, and its least ratio to what the line explains.
const LEAST_MISSED: f64 = 0.02;
const LEAST_RATIO: f64 = 0.25;
/// A feature whose bands have a χ² below this, by themselves, has too little effect to have missed any.
const LEAST_CHI_SQUARE: f64 = 25.0;

/// Weighted sums over some rows.
#[derive(Clone, Copy, Default)]
struct Residual {
    /// Of y − p.
    sum: f64,
    /// Of p (1 − p), which is the variance of `sum` where the model is right.
    variance: f64,
}

pub fn not_linear(plan: &Plan, trained: &Trained) -> Vec<String> {
    let Some(baseline) = &trained.model.measurements.baseline else { return Vec::new() };
    if plan.options.curves.is_some() {
        return Vec::new();
    }
    // A penalty or an early stop leaves residuals of its own, which are no sign of a bend.
    let options = plan.options;
    let is_shrunk =
        options.l1.is_some_and(|l1| l1 > 0.0) || matches!(options.l2, Some(Ridge::Strength(l2)) if l2 > 0.0);
    if is_shrunk || options.max_iterations.is_some() {
        return Vec::new();
    }
    let features = trained.features();
    let variables = trained.variables();
    let information = Evidence::new(trained.learnt.rows).information();
    let is_candidate = |at: &usize| {
        let is_line = matches!(variables[*at], (_, Encoding::Number(_))) && trained.importance(*at) != 0.0;
        let has_effect =
            trained.model.measurements.of_feature(*at).iv.is_some_and(|iv| iv * information >= LEAST_CHI_SQUARE);
        is_line && has_effect && baseline.features[*at].edges.len() >= 2
    };
    let candidates: Vec<_> = (0..features.len()).filter(is_candidate).collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    let residuals = row_residuals(plan, trained);
    let bends = |at: &&usize| {
        let (variable, _) = variables[**at];
        let bands = band_residuals(variable, &baseline.features[**at].edges, &trained.sample, &residuals);
        misses_much(&bands, trained.importance(**at), FALSE_ALARMS / candidates.len() as f64)
    };
    candidates.par_iter().with_min_len(8).filter(bends).map(|at| features[*at].name.clone()).collect()
}

/// The sample has its own default rate, so the log-odds are moved to it, as for any sample drawn by outcome.
fn row_residuals(plan: &Plan, trained: &Trained) -> Vec<Residual> {
    let sample = &trained.sample;
    let rows = trained.learnt.rows;
    let shift = sample.counted.log_odds() - rows.totals.log_odds() - assemble::population_shift(plan, rows.totals);
    let mut residuals = Vec::new();
    for ((log_odds, outcome), stands_for) in trained.sample_log_odds.iter().zip(&sample.outcomes).zip(&sample.weights) {
        let weight = stands_for * sample.counted.of(*outcome) / rows.totals.of(*outcome) / rows.evidence_weight();
        let probability = sigmoid(log_odds + shift);
        let observed = if *outcome == BAD { 1.0 } else { 0.0 };
        residuals.push(Residual {
            sum: weight * (observed - probability),
            variance: weight * probability * (1.0 - probability),
        });
    }
    residuals
}

fn band_residuals(variable: &Variable, edges: &[f64], sample: &Sample, rows: &[Residual]) -> Vec<Residual> {
    let mut bands = vec![Residual::default(); edges.len() + 1];
    let edges = Edges::new(edges);
    for (value, row) in variable.values_at(&sample.places).into_iter().zip(rows) {
        if !value.is_nan() && !variable.placeholders.contains(&value) {
            let band = &mut bands[edges.band(value)];
            band.sum += row.sum;
            band.variance += row.variance;
        }
    }
    // A band where the model is all but certain has too few surprises for a χ².
    bands.retain(|band| band.variance >= 5.0);
    bands
}

fn misses_much(bands: &[Residual], importance: f64, false_alarms: f64) -> bool {
    if bands.len() < 3 {
        return false;
    }
    let freedom = bands.len() - 1;
    let variance: f64 = bands.iter().map(|band| band.variance).sum();
    let sum: f64 = bands.iter().map(|band| band.sum).sum();
    let statistic = bands.iter().map(|band| band.sum.powi(2) / band.variance).sum::<f64>() - sum.powi(2) / variance;
    let missed = (statistic - freedom as f64) / variance;
    // A normal variable's variance is π/2 times the square of its mean absolute value.
    let explained = std::f64::consts::FRAC_PI_2 * importance.powi(2);
    missed >= LEAST_MISSED.max(LEAST_RATIO * explained) && chi_square_tail(statistic, freedom) <= false_alarms
}
