//! Where a tuned descent starts.

use rayon::prelude::*;

use super::Tuned;
use super::strategy::Strategy;
use crate::base::{Control, Result};
use crate::features::design::Design;
use crate::solver::descent::{Ending, descend};
use crate::solver::kernels::{Predictor, link};
use crate::solver::objective::{Objective, Point};
use crate::solver::sample::Sample;
use crate::solver::{Settings, Solver};

/// Just above ln 2, the loss at θ = 0.
const WORST_START: f64 = 0.7;
const WARM_UP_STEPS: u64 = 15;

pub fn point(objective: &Objective, settings: &Settings, strategy: &Strategy) -> Result<Point> {
    if strategy.solver == Solver::Gd {
        return objective.at(vec![0.0; objective.design.terms.len()]);
    }
    let cold = intercept_alone(objective.design);
    let warm = match (&settings.start, strategy.cheap_sample()) {
        (Some(start), _) => start.clone(),
        (None, Some(sample)) => solve_sample(objective, sample, &strategy.for_sample(), &cold)?,
        (None, None) => return objective.at(cold),
    };
    // One extreme row that a warm start never saw can make it worse than no start at all.
    let point = objective.at(warm)?;
    if point.loss < WORST_START { Ok(point) } else { objective.at(cold) }
}

fn intercept_alone(design: &Design) -> Vec<f64> {
    let mut theta = vec![0.0; design.terms.len()];
    theta[0] = design.rows.totals.log_odds();
    theta
}

/// By block and row, under a fit of a sample alone. `None` unless that is much cheaper than a fit of the table.
pub fn rough_log_odds(design: &Design, control: &Control) -> Result<Option<Vec<Vec<f64>>>> {
    let settings = Settings::default();
    let strategy = Strategy::new(design, &settings);
    let Some(sample) = strategy.cheap_sample() else { return Ok(None) };
    let objective = Objective::new(design, &settings, control);
    let theta = solve_sample(&objective, sample, &strategy.for_sample(), &intercept_alone(design))?;
    let predictor = Predictor::new(design, &theta);
    let of_block = |(block, outcomes): (usize, &Vec<u8>)| {
        let margins = predictor.margins(block).into_iter().zip(outcomes);
        // The same change of sign turns a margin back into log-odds.
        margins.map(|(margin, outcome)| link::margin(margin, *outcome)).collect()
    };
    Ok(Some(design.rows.outcomes.par_iter().enumerate().map(of_block).collect()))
}

/// A few steps on the sample, under a slight ridge because a sample may separate where the table does not.
fn solve_sample(whole: &Objective, sample: &Sample, strategy: &Strategy, cold: &[f64]) -> Result<Vec<f64>> {
    let design = sample.design(whole.design);
    let mut objective = Objective { design: &design, penalty: whole.penalty.clone(), control: whole.control };
    let slight = 1.0 / whole.design.rows.count() as f64;
    for ridge in &mut objective.penalty.ridge {
        *ridge = ridge.max(slight);
    }
    let mut rule = Tuned::new(&objective, strategy);
    match descend(&mut rule, objective.at(cold.to_vec())?, Some(WARM_UP_STEPS), None)? {
        Ending::Done(mut path) => {
            rule.finish(&mut path.theta);
            Ok(path.theta)
        }
        Ending::Separated(_) | Ending::Stalled => Ok(cold.to_vec()),
    }
}
