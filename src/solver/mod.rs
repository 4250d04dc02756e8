//! Minimises J(θ) = −(1/W) Σ w [y ln p + (1−y) ln(1−p)] + Σ (l2/2) θ² + l1 |θ|, with p = 1/(1+e^(−θᵀx)).
//!
//! θ is in the design's units: the free intercept first, then scaled numbers and 0/1 indicators.
//!
//! `descent` is the loop, and `fixed` and `tuning` are the rules that choose its steps. `kernels` are the passes over
//! the data.

mod curvature;
pub mod curves;
mod descent;
mod direction;
mod fixed;
pub mod kernels;
mod matrix;
mod null_space;
mod objective;
mod sample;
pub mod sandwich;
mod separation;
mod step;
#[cfg(test)]
mod tests;
pub mod timing;
mod tuning;

pub use curvature::Covariance;
use descent::{Ending, Path};
use objective::{Objective, Penalty};
pub use tuning::rough_log_odds;

use crate::base::{Control, Result, fail};
use crate::features::design::{Dense, Design};
pub use crate::model::Solver;

/// Up to this many rows, several sets of features may well separate the classes.
const SMALL_TABLE: u64 = 5000;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub solver: Solver,
    pub learning_rate: Option<f64>,
    pub max_iterations: Option<u64>,
    /// `None` asks for maximum likelihood, with a ridge only where that has no optimum.
    pub l2: Option<f64>,
    pub l1: f64,
    /// By term: a ridge of its own, on top of `l2`. May be empty.
    pub ridge: Vec<f64>,
    /// By term: 1 keeps it at 0 or above, and −1 at 0 or below. May be empty.
    pub signs: Vec<f64>,
    pub start: Option<Vec<f64>>,
    /// One of many fits that are only scored: it shows no progress, and on a large table skips the exact Hessian.
    pub auxiliary: bool,
}

pub struct Solution {
    pub theta: Vec<f64>,
    pub solver: Solver,
    /// J, with the penalty.
    pub loss: f64,
    pub penalty: f64,
    pub history: Vec<f64>,
    pub iterations: u64,
    pub converged: bool,
    pub l2: f64,
    /// The variables that separate the classes, and so alone have the ridge.
    pub separating: Vec<usize>,
    pub covariance: Option<Covariance>,
}

impl Solution {
    fn new(penalty: &Penalty, solver: Solver, path: Path, covariance: Option<Covariance>) -> Box<Self> {
        Box::new(Self {
            penalty: penalty.at(&path.theta),
            theta: path.theta,
            solver,
            loss: path.loss,
            history: path.history,
            iterations: path.iterations,
            converged: path.converged,
            l2: 0.0,
            separating: Vec::new(),
            covariance,
        })
    }
}

pub enum Outcome {
    Solved(Box<Solution>),
    /// With an explicit `l2` of 0, these variables leave the likelihood without a maximum.
    Separated(Vec<usize>),
}

/// The bytes that a fit holds beyond its rows.
pub fn working_memory(design: &Design) -> u64 {
    let matrices = 4 * size_of::<f64>() * design.terms.len().pow(2);
    let views = 2 * design.blocks.len() * design.dense() * size_of::<Dense>();
    (matrices + views + kernels::hessian_bytes(design) + sample::bytes(design)) as u64
}

pub fn solve(design: &Design, settings: &Settings, control: &Control) -> Result<Outcome> {
    let mut objective = Objective::new(design, settings, control);
    // Variables that separate the classes get this ridge, so that there is an optimum.
    let rescue_ridge = 1.0 / design.rows.loans();
    let unpenalised = settings.l2.unwrap_or(0.0) == 0.0 && settings.l1 == 0.0;
    let mut separating = if unpenalised { separation::alone(&objective) } else { Vec::new() };

    // Fixed steps cannot tell separation from slowness, so a tuned solver finds the optimum for them first.
    let tuned = match settings.learning_rate {
        Some(_) => Settings { solver: Solver::Auto, learning_rate: None, max_iterations: None, ..settings.clone() },
        None => settings.clone(),
    };
    let progress = (!settings.auxiliary && settings.learning_rate.is_none()).then_some(control);

    let mut solution = loop {
        if !separating.is_empty() && settings.l2.is_some() {
            return Ok(Outcome::Separated(separating));
        }
        objective.set_ridge(&separating, rescue_ridge);
        match minimise_with_retry(&objective, &tuned, progress)? {
            Ending::Done(solution) => break solution,
            Ending::Separated(direction) => separating.extend(separation::culprits(&objective, &direction)?),
            Ending::Stalled => fail!(
                NotConverged,
                "the fit cannot get closer to an optimum, which extreme values or nearly identical columns can cause; set a small l2, such as 1e-6"
            ),
        }
    };
    if settings.l1 == 0.0 && !objective.penalty.is_smooth() {
        solution = share_within_bounds(&objective, &tuned, solution)?;
    }
    if let Some(rate) = settings.learning_rate {
        solution = fixed::minimise(&objective, settings, rate, *solution)?;
    }
    separating.sort_unstable();
    solution.l2 = settings.l2.unwrap_or(if separating.is_empty() { 0.0 } else { rescue_ridge });
    solution.separating = separating;
    Ok(Outcome::Solved(solution))
}

/// Where the chosen solver's ending is in doubt, tries again with Newton's steps from zero, which are short and exact.
fn minimise_with_retry(
    objective: &Objective,
    settings: &Settings,
    progress: Option<&Control>,
) -> Result<Ending<Box<Solution>>> {
    let design = objective.design;
    let careful = |max_iterations| Settings {
        solver: Solver::Newton,
        start: Some(vec![0.0; design.terms.len()]),
        auxiliary: false,
        max_iterations,
        ..settings.clone()
    };
    match tuning::minimise(objective, settings, progress)? {
        Ending::Stalled => tuning::minimise(objective, &careful(settings.max_iterations), progress),
        // Every solver must name the same set of features, so Newton's method picks it.
        Ending::Separated(direction) if design.rows.count() <= SMALL_TABLE => {
            match tuning::minimise(objective, &careful(None), progress)? {
                Ending::Separated(newtons) => Ok(Ending::Separated(newtons)),
                Ending::Done(_) | Ending::Stalled => Ok(Ending::Separated(direction)),
            }
        }
        ending => Ok(ending),
    }
}

/// Has collinear terms share their effect where some of them are bounded, by a ridge too slight to move a probability.
fn share_within_bounds(objective: &Objective, settings: &Settings, found: Box<Solution>) -> Result<Box<Solution>> {
    if found.covariance.as_ref().is_none_or(|covariance| covariance.factor.weakest >= curvature::WEAK_PIVOT) {
        return Ok(found);
    }
    let null = curvature::collinear(objective, |_| true)?;
    let involved: Vec<_> = (1..found.theta.len()).filter(|term| null.involved[*term]).collect();
    let largest = involved.iter().map(|term| found.theta[*term].powi(2)).fold(1.0, f64::max);
    let mut ridged = objective.clone();
    for term in involved {
        ridged.penalty.ridge[term] = 1e-10 / largest;
    }
    let settings =
        Settings { solver: Solver::Newton, start: Some(found.theta.clone()), max_iterations: None, ..settings.clone() };
    let Ending::Done(shared) = tuning::minimise(&ridged, &settings, None)? else { return Ok(found) };
    let covariance = shared.covariance.map(|covariance| Covariance { null, ..covariance });
    Ok(Box::new(Solution { theta: shared.theta, covariance, ..*found }))
}
