//! Chooses the features that predict best together, for `max_features`.
//!
//! Each feature becomes one column: what it says of the outcome by itself, in the shape that the model can give it.
//! Forward selection then takes, again and again, the column that explains most of what those before it leave.

use rayon::prelude::*;

use super::Plan;
use crate::base::simd::{dot, vectorised};
use crate::base::{Control, Result};
use crate::evaluation::{WeightedValue, decile_edges};
use crate::features::{BAD, ByClass, Encoding, Learnt, Sample, Variable};
use crate::model::DropReason;

/// The choice reads at most this many rows of each class, and about this many cells in all.
const SAMPLE_ROWS: usize = 32_768;
const SAMPLE_CELLS: usize = 4_000_000;
/// A column with less than this share of its variance left repeats those that were taken.
const LEAST_VARIANCE: f64 = 1e-9;

/// The memory that the choice holds.
pub fn bytes(features: usize, rows: u64) -> u64 {
    (2 * rows_per_class(features) as u64).min(rows) * (features * size_of::<f64>()) as u64
}

fn rows_per_class(features: usize) -> usize {
    (SAMPLE_CELLS / 2 / features).clamp(SAMPLE_ROWS / 32, SAMPLE_ROWS)
}

struct Candidate {
    variable: usize,
    /// Times the root of each row's weight, and less what the columns that were taken explain of it.
    column: Vec<f64>,
    /// The share of the outcome's variance that it would explain by chance, beyond what a single slope would.
    chance: f64,
    /// 1 or −1 if the model would let it act in that direction only.
    sign: f64,
}

pub fn keep_best(plan: &Plan, learnt: &mut Learnt, most: usize, control: &Control) -> Result<()> {
    let used: Vec<_> = (0..learnt.encodings.len()).filter(|at| learnt.encodings[*at].is_used()).collect();
    if used.len() <= most {
        return Ok(());
    }
    let outcomes = Outcomes::new(learnt, rows_per_class(used.len()));
    let mut candidates: Vec<_> = used.par_iter().map(|variable| outcomes.candidate(plan, learnt, *variable)).collect();
    let mut residuals = outcomes.standardised(outcomes.values.clone());
    let required = plan.required_features();
    for _ in 0..most {
        control.check()?;
        let gain = |candidate: &Candidate| match required.contains(&candidate.variable) {
            true => f64::INFINITY,
            false => candidate.gain(&residuals),
        };
        let gains: Vec<_> = candidates.par_iter().map(gain).collect();
        let Some(best) = (0..gains.len()).rev().max_by(|a, b| gains[*a].total_cmp(&gains[*b])) else { break };
        if gains[best] == f64::NEG_INFINITY && candidates.len() < used.len() {
            break;
        }
        let taken = candidates.remove(best).column;
        remove_part_along(&taken, &mut residuals);
        candidates.par_iter_mut().for_each(|candidate| remove_part_along(&taken, &mut candidate.column));
    }
    for candidate in candidates {
        learnt.encodings[candidate.variable] = Encoding::Unused(DropReason::NotSelected);
    }
    Ok(())
}

impl Candidate {
    /// The share of the outcome's variance that it would add. It is −∞ for one that can add nothing.
    fn gain(&self, residuals: &[f64]) -> f64 {
        let variance = vectorised!(dot(&self.column, &self.column));
        let covariance = vectorised!(dot(&self.column, residuals));
        let is_forbidden = covariance * self.sign < 0.0;
        if variance < LEAST_VARIANCE || is_forbidden {
            f64::NEG_INFINITY
        } else {
            covariance.powi(2) / variance - self.chance
        }
    }
}

fn remove_part_along(direction: &[f64], column: &mut [f64]) {
    let variance = vectorised!(dot(direction, direction));
    if variance >= LEAST_VARIANCE {
        let slope = vectorised!(dot(direction, column)) / variance;
        for (value, along) in column.iter_mut().zip(direction) {
            *value -= slope * along;
        }
    }
}

/// A sample in which the two classes weigh the same, so that least squares is close to logistic regression.
struct Outcomes {
    sample: Sample,
    /// −1 for a good, and 1 for a bad.
    values: Vec<f64>,
    /// They sum to 1.
    weights: Vec<f64>,
    /// The share of the variance that one degree of freedom explains by chance.
    chance: f64,
}

impl Outcomes {
    fn new(learnt: &Learnt, rows_per_class: usize) -> Self {
        let rows = learnt.rows;
        let sample = Sample::by_class(rows, rows_per_class);
        let share = |(weight, outcome): (&f64, &u8)| weight / rows.totals.of(*outcome) / 2.0;
        let ByClass { goods, bads } = sample.counted.map(|weight| weight / rows.evidence_weight());
        Self {
            values: sample.outcomes.iter().map(|outcome| if *outcome == BAD { 1.0 } else { -1.0 }).collect(),
            weights: sample.weights.iter().zip(&sample.outcomes).map(share).collect(),
            chance: (1.0 / goods + 1.0 / bads) / 4.0,
            sample,
        }
    }

    fn candidate(&self, plan: &Plan, learnt: &Learnt, at: usize) -> Candidate {
        let variable = &learnt.variables[at];
        let places = &self.sample.places;
        let mut sign = 0.0;
        let (column, freedom) = match (&learnt.encodings[at], &variable.categories) {
            (Encoding::Binned(binned), _) => {
                sign = -1.0;
                let woe = binned.cells_at(variable, places).into_iter().map(|cell| binned.cell_woe[usize::from(cell)]);
                (woe.collect(), binned.freedom())
            }
            (_, Some(categories)) => {
                let codes: Vec<_> = places.iter().map(|(block, row)| categories.codes(*block).get(*row)).collect();
                self.means_by_band(&codes)
            }
            _ if plan.options.curves.is_some() => self.means_by_band(&self.deciles(variable)),
            _ => {
                let values = variable.values_at(places);
                if values.iter().all(|value| odd_band(variable, *value).is_none()) {
                    sign = plan.features[at].sign;
                    (values, 1)
                } else {
                    self.line_with_exceptions(variable, &values)
                }
            }
        };
        let chance = self.chance * freedom.saturating_sub(1) as f64;
        Candidate { variable: at, column: self.standardised(column), chance, sign }
    }

    /// Each row's band: missing values, each placeholder, and then the deciles.
    fn deciles(&self, variable: &Variable) -> Vec<usize> {
        let values = variable.values_at(&self.sample.places);
        let weighted =
            values.iter().zip(&self.weights).map(|(value, weight)| WeightedValue { value: *value, weight: *weight });
        let edges = decile_edges(weighted);
        let decile = |value: f64| 1 + variable.placeholders.len() + edges.partition_point(|edge| *edge <= value);
        values.into_iter().map(|value| odd_band(variable, value).unwrap_or_else(|| decile(value))).collect()
    }

    /// Each row's mean outcome in its band, and the degrees of freedom of those means.
    fn means_by_band(&self, bands: &[usize]) -> (Vec<f64>, usize) {
        let mut weights = vec![0.0; bands.iter().max().map_or(0, |last| last + 1)];
        let mut sums = weights.clone();
        for ((band, weight), outcome) in bands.iter().zip(&self.weights).zip(&self.values) {
            weights[*band] += weight;
            sums[*band] += weight * outcome;
        }
        let freedom = weights.iter().filter(|weight| **weight > 0.0).count().saturating_sub(1);
        (bands.iter().map(|band| sums[*band] / weights[*band]).collect(), freedom)
    }

    /// The least-squares line through the amounts, with a mean of their own for missing values and each placeholder.
    fn line_with_exceptions(&self, variable: &Variable, values: &[f64]) -> (Vec<f64>, usize) {
        let amounts = 1 + variable.placeholders.len();
        let bands: Vec<_> = values.iter().map(|value| odd_band(variable, *value).unwrap_or(amounts)).collect();
        let (mut column, freedom) = self.means_by_band(&bands);
        let rows: Vec<_> = (0..bands.len()).filter(|row| bands[*row] == amounts).collect();
        let sum = |part: &dyn Fn(usize) -> f64| rows.iter().map(|row| self.weights[*row] * part(*row)).sum::<f64>();
        let mean = sum(&|row| values[row]) / sum(&|_| 1.0);
        let variance = sum(&|row| (values[row] - mean).powi(2));
        if variance > 0.0 {
            let slope = sum(&|row| (values[row] - mean) * self.values[row]) / variance;
            for row in &rows {
                column[*row] += slope * (values[*row] - mean);
            }
        }
        (column, freedom + 1)
    }

    /// Centred and scaled, and times the root of each row's weight, so that a dot product is a correlation.
    fn standardised(&self, mut column: Vec<f64>) -> Vec<f64> {
        let roots: Vec<_> = self.weights.iter().map(|weight| weight.sqrt()).collect();
        super::correlation::standardise(&mut column, &self.weights, &roots);
        column
    }
}

/// 0 for a missing value, and from 1 on for the placeholders.
fn odd_band(variable: &Variable, value: f64) -> Option<usize> {
    if value.is_nan() { Some(0) } else { variable.placeholders.iter().position(|each| *each == value).map(|at| at + 1) }
}
