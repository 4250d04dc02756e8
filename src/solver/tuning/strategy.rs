//! What is settled before the first step: the solver, the sample, what a Hessian costs, and when to stop.

use crate::features::design::Design;
use crate::solver::kernels::Precision;
use crate::solver::sample::{self, Classes, Sample};
use crate::solver::{Settings, Solver};

/// A sample whose Hessian costs fewer passes than this is worth solving first.
const CHEAP_SAMPLE: f64 = 2.0;
/// With fewer dense terms, their products are a small part of a Hessian.
const MANY_DENSE: usize = 16;

pub struct Strategy {
    pub solver: Solver,
    pub sample: Option<Sample>,
    /// Of a Hessian, in passes over the table.
    pub exact_cost: f64,
    pub sample_cost: f64,
    /// The one to try first.
    pub precision: Precision,
    /// A step whose decrement is under this share of the loss is negligible.
    pub tolerance: f64,
    /// Whether the exact Hessian must confirm that a negligible step means arrival.
    pub proves_arrival: bool,
}

impl Strategy {
    pub fn new(design: &Design, settings: &Settings) -> Self {
        // Newton's method would use a sample only to find a start.
        let needs_no_sample = settings.solver == Solver::Newton && settings.start.is_some();
        let sample_size = if needs_no_sample { None } else { sample::size(design) };
        let solver = match settings.solver {
            // Pairs of factors make a Hessian cost many passes, however few the rows.
            Solver::Auto if sample_size.is_some() || design.factors.len() > 4 => Solver::Lbfgs,
            Solver::Auto => Solver::Newton,
            chosen => chosen,
        };
        let exact_cost = hessian_cost(design);
        let sample_cost = exact_cost * sample_size.unwrap_or(0) as f64 / design.rows.count() as f64;
        let classes = if sample_cost < CHEAP_SAMPLE { Classes::Balanced } else { Classes::AsFound };
        let sample =
            sample_size.map(|size| Sample::draw(design, size, classes)).filter(|sample| sample.rows.counts.has_both());
        let is_rough = settings.auxiliary && sample.is_some();
        let tolerance = if is_rough { 1e-9 } else { 1e-13 };
        let is_mostly_dense = design.dense() >= MANY_DENSE.max(design.terms.len() / 2);
        let precision = if sample.is_some() && is_mostly_dense { Precision::Single } else { Precision::Double };
        Self { solver, sample, exact_cost, sample_cost, precision, tolerance, proves_arrival: !is_rough }
    }

    /// The sample, if solving it first will save time.
    pub fn cheap_sample(&self) -> Option<&Sample> {
        self.sample.as_ref().filter(|_| self.sample_cost < CHEAP_SAMPLE)
    }

    /// For solving this one's sample to a few digits.
    pub fn for_sample(&self) -> Self {
        Self {
            solver: Solver::Lbfgs,
            sample: None,
            exact_cost: self.exact_cost,
            sample_cost: 0.0,
            precision: self.precision,
            tolerance: 1e-3,
            proves_arrival: false,
        }
    }
}

/// Roughly, in passes over the table.
fn hessian_cost(design: &Design) -> f64 {
    let dense = design.dense() as f64;
    let factors = design.factors.len() as f64;
    let hessian_work = dense * dense / 10.0 + factors * (dense / 4.0 + factors);
    let pass_work = dense + 3.0 * factors;
    1.0 + hessian_work / pass_work
}
