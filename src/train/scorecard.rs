//! Finishes a scorecard's bins, which each variable has so far chosen alone: leaves out noise, and cuts the rest again
//! given the other features.

use rayon::prelude::*;

use super::Plan;
use crate::base::{Control, Result};
use crate::features::binning::{Binned, Evidence, Run};
use crate::features::design::{Dense, Design};
use crate::features::{BAD, Encoding, Learnt, Role, Sample, TermKey};
use crate::model::{DropReason, FEWEST_ROWS_TO_CHECK};
use crate::scoring::sigmoid;
use crate::solver::{Outcome, Settings, solve};
use crate::table::packed::Codes;

/// The share of the chosen features that may be noise is this, divided by about the χ² of them all. Losing a doubtful
/// feature costs accuracy where the table is small or the others are weak, and otherwise none.
const FALSE_DISCOVERIES: f64 = 60.0;
const MOST_FALSE_DISCOVERIES: f64 = 0.5;
/// A card has no more than one feature for this much information. With fewer defaults, noise looks as strong as risk.
const INFORMATION_PER_FEATURE: f64 = 5.0;

/// The second cut reads at most this many rows of each class, and about this many cells in all.
const SAMPLE_ROWS: usize = 16_384;
const SAMPLE_CELLS: usize = 500_000;
/// With this much information in the sample, a bin's gain given the other features and its gain alone count equally.
const EVEN_INFORMATION: f64 = 200.0;
/// A feature that the others have displaced is cut as if it had this coefficient, which gives it another chance.
const LEAST_COEFFICIENT: f64 = 0.3;
/// The χ² that a degree of freedom gains on noise. It would be 1 if the bins' edges were not chosen too.
const OPTIMISM: f64 = 1.5;

pub fn finish_bins(plan: &Plan, learnt: &mut Learnt, control: &Control) -> Result<()> {
    if binned(learnt).count() > 1 {
        cut_given_the_others(plan, learnt, control)?;
        leave_out_weak(plan, learnt);
    }
    // A feature that is left alone was still the best of several, so its thin bins may be luck.
    if let [(only, _)] = binned(learnt).collect::<Vec<_>>()[..]
        && plan.features.len() > 1
        && let Encoding::Binned(binned) = &mut learnt.encodings[only]
    {
        binned.cut_alone(learnt.rows.loans() >= FEWEST_ROWS_TO_CHECK);
        if !binned.varies() {
            binned.cut_alone(false);
        }
    }
    for (encoding, variable) in learnt.encodings.iter_mut().zip(learnt.variables) {
        if let Encoding::Binned(binned) = encoding {
            binned.standardise(variable);
        }
    }
    Ok(())
}

/// Each binned variable, with its position.
fn binned<'a>(learnt: &'a Learnt) -> impl Iterator<Item = (usize, &'a Binned)> {
    learnt.encodings.iter().enumerate().filter_map(|(at, encoding)| match encoding {
        Encoding::Binned(binned) => Some((at, &**binned)),
        _ => None,
    })
}

fn has_given_bins(plan: &Plan, variable: usize) -> bool {
    plan.features[variable].request.binning.as_ref().is_some_and(|binning| binning.is_given())
}

fn min_iv(plan: &Plan) -> Option<f64> {
    plan.options.scorecard.as_ref().and_then(|scorecard| scorecard.min_iv)
}

/// Leaves out what has one bin, or less information value than `min_iv`.
fn leave_out_weak(plan: &Plan, learnt: &mut Learnt) {
    let least_iv = min_iv(plan).unwrap_or(0.0);
    for (encoding, feature) in learnt.encodings.iter_mut().zip(&plan.features) {
        if let Encoding::Binned(binned) = encoding
            && (!binned.varies() || binned.iv < least_iv && !feature.is_kept)
        {
            *encoding = Encoding::Unused(DropReason::LowInformationValue);
        }
    }
}

/// `min_iv` decides where it is given, and otherwise Benjamini and Hochberg's procedure.
pub fn leave_out_noise(plan: &Plan, learnt: &mut Learnt) {
    if min_iv(plan).is_none() {
        let tested = binned(learnt).filter(|(at, _)| !plan.features[*at].is_kept && !has_given_bins(plan, *at));
        let mut p_values: Vec<_> = tested.map(|(at, binned)| (at, binned.p_value())).collect();
        p_values.sort_by(|(_, a), (_, b)| a.total_cmp(b));
        let information = Evidence::new(learnt.rows).information();
        let total_iv: f64 = binned(learnt).map(|(_, binned)| binned.iv).sum();
        let rate = (FALSE_DISCOVERIES / (information * total_iv.min(1.0))).min(MOST_FALSE_DISCOVERIES);
        let passes = |count: &usize| p_values[count - 1].1 <= rate * *count as f64 / p_values.len() as f64;
        let mut discoveries = (1..=p_values.len()).rfind(passes).unwrap_or(0);
        if learnt.rows.loans() >= FEWEST_ROWS_TO_CHECK {
            discoveries = discoveries.min((information / INFORMATION_PER_FEATURE).ceil() as usize);
        }
        for (at, _) in &p_values[discoveries..] {
            learnt.encodings[*at] = Encoding::Unused(DropReason::LowInformationValue);
        }
    }
    leave_out_weak(plan, learnt);
}

/// The ridge of each term of a scorecard, unless the fit has its own penalty. Empty where there is none.
///
/// Bins that were chosen on the training rows look stronger there than they are, by [`OPTIMISM`] for each degree of
/// freedom. So each coefficient is shrunk by that much. A card of one feature shows the observed rates.
pub fn shrinkage(plan: &Plan, learnt: &Learnt) -> Vec<f64> {
    if plan.options.l2.is_some() || plan.options.l1.is_some() || binned(learnt).count() < 2 {
        return Vec::new();
    }
    // Copies of a column have the same information value. A ridge would hide from the solver that they are collinear.
    let has_copy =
        |at: usize, iv: f64| binned(learnt).any(|(other, binned)| other != at && (binned.iv - iv).abs() <= 1e-12 * iv);
    let ridge = |(at, binned): (usize, &Binned)| {
        // The solver's coefficient is on the standardised weight of evidence.
        if has_given_bins(plan, at) || has_copy(at, binned.iv) {
            0.0
        } else {
            let loans = learnt.rows.total() / binned.evidence().row;
            OPTIMISM * binned.freedom() as f64 / (loans * binned.scale.powi(2))
        }
    };
    let intercept = 0.0;
    [intercept].into_iter().chain(binned(learnt).map(ridge)).collect()
}

/// One feature in the sample.
struct Column {
    variable: usize,
    /// Each row's cell.
    cells: Vec<u16>,
    /// The centred and scaled weight of evidence, by cell.
    standardised: Vec<f64>,
}

/// The first two derivatives of the log-likelihood with respect to some rows' log-odds.
#[derive(Clone, Copy, Default)]
struct Derivatives {
    /// Σ w (y − p).
    residual: f64,
    /// Σ w p (1 − p).
    curvature: f64,
}

/// Fits the first bins on a sample, and cuts each feature again to explain what the others leave.
fn cut_given_the_others(plan: &Plan, learnt: &mut Learnt, control: &Control) -> Result<()> {
    let features: Vec<_> = binned(learnt).collect();
    let sample = Sample::by_class(learnt.rows, (SAMPLE_CELLS / features.len()).clamp(SAMPLE_ROWS / 8, SAMPLE_ROWS));
    let read = |(variable, binned): &(usize, &Binned)| Column {
        variable: *variable,
        cells: binned.cells_at(&learnt.variables[*variable], &sample.places),
        standardised: binned.cell_woe.iter().map(|woe| (woe - binned.mean) / binned.scale).collect(),
    };
    let columns: Vec<_> = features.par_iter().map(read).collect();
    let theta = fit_sample(&sample, &columns, shrinkage(plan, learnt), control)?;
    let derivatives = row_derivatives(&sample, &columns, &theta);

    let is_cautious = learnt.rows.loans() >= FEWEST_ROWS_TO_CHECK;
    let mut work = Vec::new();
    let mut slopes = columns.iter().zip(&theta[1..]).peekable();
    for (at, encoding) in learnt.encodings.iter_mut().enumerate() {
        if let Some((column, slope)) = slopes.next_if(|(column, _)| column.variable == at)
            && let Encoding::Binned(binned) = encoding
        {
            work.push((binned, column, *slope));
        }
    }
    work.into_par_iter().try_for_each(|(binned, column, slope)| {
        let gain = Gain::new(binned, column, slope, &derivatives);
        let must_vary = plan.features[column.variable].is_kept || min_iv(plan).is_some();
        let evidence = binned.evidence();
        let sampled = sample.counted.map(|weight| weight / evidence.row);
        let weight_alone = EVEN_INFORMATION / (sampled.goods * sampled.rate());
        binned.recut(must_vary, is_cautious, |run| {
            (gain.of(run) / evidence.row + weight_alone * evidence.gain(run.totals)) / (1.0 + weight_alone)
        });
        control.check()
    })
}

/// The intercept, and each column's coefficient.
fn fit_sample(sample: &Sample, columns: &[Column], ridge: Vec<f64>, control: &Control) -> Result<Vec<f64>> {
    let rows = sample.rows();
    let mut design = Design::intercept(&rows);
    for column in columns {
        let key = TermKey { variable: column.variable, role: Role::Value };
        design.push_dense(key, 0.0, 1.0, |block| {
            Dense::Lookup(Codes::U16(&column.cells[sample.block(block)]), &column.standardised)
        });
    }
    let mut signs = vec![-1.0; design.terms.len()];
    signs[0] = 0.0;
    // A slight ridge on every term, so that the sample always has an optimum.
    let l2 = Some(1.0 / rows.count() as f64);
    let settings = Settings { l2, ridge, signs, auxiliary: true, ..Settings::default() };
    match solve(&design, &settings, control)? {
        Outcome::Solved(solution) => Ok(solution.theta),
        Outcome::Separated(_) => Ok(vec![0.0; design.terms.len()]),
    }
}

fn row_derivatives(sample: &Sample, columns: &[Column], theta: &[f64]) -> Vec<Derivatives> {
    let mut log_odds = vec![theta[0]; sample.places.len()];
    for (column, slope) in columns.iter().zip(&theta[1..]) {
        for (sum, cell) in log_odds.iter_mut().zip(&column.cells) {
            *sum += slope * column.standardised[usize::from(*cell)];
        }
    }
    let row = |((log_odds, outcome), weight): ((f64, &u8), &f64)| {
        let probability = sigmoid(log_odds);
        let observed = if *outcome == BAD { 1.0 } else { 0.0 };
        Derivatives {
            residual: weight * (observed - probability),
            curvature: weight * probability * (1.0 - probability),
        }
    };
    log_odds.into_iter().zip(&sample.outcomes).zip(&sample.weights).map(row).collect()
}

/// What a bin of one feature adds to the log-likelihood, with the other features held fixed.
///
/// Giving some rows the contribution v gains about R·v − H·v²/2. H is their curvature, and R is their residual once the
/// feature's present contribution is taken out.
struct Gain {
    /// R and H of the cells before each one, and then of all.
    before: Vec<Derivatives>,
    /// A bin contributes `offset − coefficient · woe`.
    offset: f64,
    coefficient: f64,
}

impl Gain {
    /// `slope` is the feature's coefficient on its standardised weight of evidence.
    fn new(binned: &Binned, column: &Column, slope: f64, rows: &[Derivatives]) -> Self {
        let mut cells = vec![Derivatives::default(); column.standardised.len()];
        for (cell, row) in column.cells.iter().zip(rows) {
            let cell = &mut cells[usize::from(*cell)];
            cell.residual += row.residual;
            cell.curvature += row.curvature;
        }
        let mut sum = Derivatives::default();
        let mut before = vec![sum];
        let mut curvature_times_woe = 0.0;
        for ((cell, standardised), woe) in cells.iter().zip(&column.standardised).zip(&binned.cell_woe) {
            sum.residual += cell.residual + cell.curvature * slope * standardised;
            sum.curvature += cell.curvature;
            curvature_times_woe += cell.curvature * woe;
            before.push(sum);
        }
        let coefficient = (-slope / binned.scale).max(LEAST_COEFFICIENT);
        let offset = (sum.residual + coefficient * curvature_times_woe) / sum.curvature.max(f64::MIN_POSITIVE);
        Self { before, offset, coefficient }
    }

    fn of(&self, run: &Run) -> f64 {
        let residual = self.before[run.cells.end].residual - self.before[run.cells.start].residual;
        let curvature = self.before[run.cells.end].curvature - self.before[run.cells.start].curvature;
        let contribution = self.offset - self.coefficient * run.woe;
        residual * contribution - curvature * contribution.powi(2) / 2.0
    }
}
