//! The solvers that choose their own steps: when to measure curvature, and when they have arrived.
//!
//! A step's *decrement* is the slope of J along it, negated. Near the optimum a step gains half its decrement.

mod start;
mod strategy;

use super::curvature::{Covariance, Curvature, HOPELESS_PIVOT, WEAK_PIVOT};
use super::descent::{Ending, Move, NEAR, Rule, descend};
use super::direction::{Memory, proximal};
use super::kernels::Precision;
use super::null_space::NullSpace;
use super::objective::{Objective, Point};
use super::step::{Limit, line_search, moved, slope};
use super::{Settings, Solution, Solver, kernels, separation};
use crate::base::{Control, Result};
pub use start::rough_log_odds;
use strategy::Strategy;

/// No ordinary fit needs this many; a fit that does is going round in rounding error.
const MOST_HESSIANS: u32 = 150;
/// After this many, rows that are beyond all doubt no longer keep a fit going.
const MANY_HESSIANS: u32 = 40;
/// From this near, one Newton step lands within 1e-8.
const ONE_STEP_AWAY: f64 = 1e-4;
/// A sample's curvature can understate what is left by this much, and the exact Hessian should not be measured twice for it.
const SAMPLE_ERROR: f64 = 30.0;
/// A descent whose decrement shrinks to this share in each step is too near its end for a new Hessian to help.
const FAST_RATE: f64 = 0.03;
/// Until the loss has fallen by this share, the sample's Hessian would come out much as it was.
const FAR: f64 = 2e-3;

pub fn minimise(
    objective: &Objective,
    settings: &Settings,
    progress: Option<&Control>,
) -> Result<Ending<Box<Solution>>> {
    let strategy = Strategy::new(objective.design, settings);
    let start = start::point(objective, settings, &strategy)?;
    let mut rule = Tuned::new(objective, &strategy);
    let mut path = match descend(&mut rule, start, settings.max_iterations, progress)? {
        Ending::Done(path) => path,
        Ending::Separated(direction) => return Ok(Ending::Separated(direction)),
        Ending::Stalled => return Ok(Ending::Stalled),
    };
    let covariance = rule.finish(&mut path.theta).filter(|_| path.converged);
    Ok(Ending::Done(Solution::new(&objective.penalty, strategy.solver, path, covariance)))
}

/// The rows that a Hessian is measured on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Measure {
    /// The sample, if the table is large enough to have one.
    Sample,
    Exact,
}

/// A step that has been worked out and not yet taken.
struct Proposal {
    step: Vec<f64>,
    decrement: f64,
    /// It is Newton's step: the exact Hessian was measured at this very point.
    is_newton: bool,
    /// The decrement is within the tolerance.
    is_negligible: bool,
}

struct Tuned<'a> {
    objective: &'a Objective<'a>,
    strategy: &'a Strategy,
    curvature: Option<Curvature>,
    precision: Precision,
    /// Updates since the curvature was measured.
    age: f64,
    loss_when_measured: f64,
    exact_hessians: u32,
    null: Option<NullSpace>,
    memory: Memory,
    previous_decrement: f64,
}

impl Rule for Tuned<'_> {
    fn next(&mut self, point: &mut Point, _: u64, last: bool) -> Result<Move> {
        if self.strategy.solver == Solver::Newton {
            self.measure(point, Measure::Exact)?;
        } else if self.curvature.is_none() {
            self.measure(point, Measure::Sample)?;
        }
        while self.exact_hessians <= MOST_HESSIANS {
            let Some(curvature) = &self.curvature else { break };
            let proposal = self.propose(curvature, point, last);
            if proposal.is_negligible && !self.strategy.proves_arrival {
                return Ok(Move::Arrived);
            }
            if let Some(measure) = self.next_measure(&proposal, point.loss, last) {
                self.measure(point, measure)?;
                continue;
            }
            if proposal.is_newton
                && proposal.decrement < 1e-6
                && let Some(ending) = self.conclude(point, &proposal, curvature.factor.weakest, last)?
            {
                return Ok(ending);
            }
            if last {
                return Ok(Move::OutOfUpdates);
            }
            match self.take(point, &proposal)? {
                Some(next) => return Ok(Move::To(next)),
                None if proposal.is_newton => break,
                None => self.measure(point, Measure::Exact)?,
            }
        }
        Ok(Move::Stalled)
    }
}

impl<'a> Tuned<'a> {
    fn new(objective: &'a Objective<'a>, strategy: &'a Strategy) -> Self {
        Self {
            objective,
            strategy,
            curvature: None,
            precision: strategy.precision,
            age: 0.0,
            loss_when_measured: 0.0,
            exact_hessians: 0,
            null: None,
            memory: Memory::default(),
            previous_decrement: 0.0,
        }
    }

    /// Has collinear terms share their effect. Returns the covariance, if the last Hessian was exact.
    fn finish(self, theta: &mut [f64]) -> Option<Covariance> {
        let null = self.null.unwrap_or_else(|| NullSpace::none(theta.len()));
        null.project(theta);
        let exact = self.curvature.filter(|curvature| curvature.exact)?;
        Some(Covariance {
            factor: exact.factor,
            null,
            total_weight: self.objective.design.rows.total(),
            precision: self.precision,
            sandwich: None,
            allowance: None,
        })
    }

    fn measure(&mut self, point: &mut Point, measure: Measure) -> Result<()> {
        // The old matrices are freed before the new ones are made.
        self.curvature = None;
        let curvature = match (&self.strategy.sample, measure) {
            (Some(sample), Measure::Sample) => {
                Curvature::sampled(self.objective, &sample.design(self.objective.design), &point.theta, self.precision)?
            }
            _ => self.exact_curvature(point)?,
        };
        if self.precision == Precision::Single && !curvature.suits_single_precision() {
            drop(curvature);
            self.precision = Precision::Double;
            return self.measure(point, measure);
        }
        self.curvature = Some(curvature);
        self.age = 0.0;
        self.loss_when_measured = point.loss;
        self.memory = Memory::default();
        Ok(())
    }

    fn exact_curvature(&mut self, point: &mut Point) -> Result<Curvature> {
        let null_was_known = self.null.is_some();
        let curvature = Curvature::exact(self.objective, &point.theta, self.precision, &mut self.null)?;
        self.exact_hessians += 1;
        // Nearly collinear terms move the log-odds a little when they share their effect, so that is done before converging.
        if let Some(null) = &self.null
            && !null_was_known
            && !null.is_empty()
        {
            null.project(&mut point.theta);
            *point = self.objective.at(std::mem::take(&mut point.theta))?;
        }
        Ok(curvature)
    }

    fn propose(&self, curvature: &Curvature, point: &Point, last: bool) -> Proposal {
        let step = self.direction(curvature, point);
        let decrement = -slope(&self.objective.penalty, point, &point.gradient, &step);
        let is_newton = curvature.exact && self.age == 0.0;
        let mut tolerance = self.strategy.tolerance;
        if is_newton && self.strategy.solver != Solver::Newton {
            tolerance *= SAMPLE_ERROR;
        }
        if last {
            tolerance = tolerance.max(1e-10);
        }
        Proposal { step, decrement, is_newton, is_negligible: decrement < tolerance * point.loss }
    }

    fn direction(&self, curvature: &Curvature, point: &Point) -> Vec<f64> {
        let penalty = &self.objective.penalty;
        if penalty.is_smooth() {
            return self.memory.direction(&point.gradient, |right| curvature.solve(right, self.null.as_ref()));
        }
        let Some(null) = &self.null else {
            return self.memory.within_bounds(penalty, &curvature.hessian, point);
        };
        let mut step = proximal(penalty, &curvature.hessian, &point.theta, &null.project_gradient(&point.gradient));
        null.project(&mut step);
        step
    }

    /// The Hessian to measure before any step is taken, if one is needed.
    fn next_measure(&self, proposal: &Proposal, loss: f64, last: bool) -> Option<Measure> {
        if proposal.is_newton {
            return None;
        }
        if self.age > 0.0
            && !last
            && let Some(measure) = self.worthwhile_measure(proposal.decrement, loss)
        {
            return Some(measure);
        }
        // Only the exact Hessian can prove arrival.
        proposal.is_negligible.then_some(Measure::Exact)
    }

    /// A new Hessian is worth its cost only after as much has been spent on passes, and if more than that remains to
    /// be spent.
    fn worthwhile_measure(&self, decrement: f64, loss: f64) -> Option<Measure> {
        let strategy = self.strategy;
        let goal = strategy.tolerance * loss;
        if decrement < goal {
            return strategy.proves_arrival.then_some(Measure::Exact);
        }
        let rate = decrement / self.previous_decrement;
        let passes_left = if rate < 1.0 { (goal / decrement).ln() / rate.ln() } else { f64::INFINITY };
        let is_slow = rate > FAST_RATE;
        let pays = |cost: f64| {
            let has_spent_as_much = self.age >= cost;
            let has_more_to_spend = passes_left > 2.0 * cost;
            is_slow && has_spent_as_much && has_more_to_spend
        };
        let has_moved = self.loss_when_measured - loss > FAR * loss;
        if strategy.sample.is_some() && has_moved && pays(strategy.sample_cost) {
            Some(Measure::Sample)
        } else {
            pays(strategy.exact_cost).then_some(Measure::Exact)
        }
    }

    /// Returns `None` if the step does not lower the loss.
    fn take(&mut self, point: &Point, proposal: &Proposal) -> Result<Option<Point>> {
        let may_stretch = proposal.is_newton && self.objective.penalty.is_smooth();
        let limit = if may_stretch { Limit::Beyond } else { Limit::FullStep };
        let Some(next) = line_search(self.objective, point, &proposal.step, limit)? else { return Ok(None) };
        let penalty = &self.objective.penalty;
        if penalty.at_bounds(&point.theta) != penalty.at_bounds(&next.theta) {
            self.memory = Memory::default();
        } else if self.strategy.solver == Solver::Lbfgs {
            self.memory.remember(point, &next);
        }
        self.age += 1.0;
        self.previous_decrement = proposal.decrement;
        Ok(Some(next))
    }

    /// Reads Newton's step. If it moves no row's log-odds by as much as 1, an optimum exists and is that near: the
    /// linearised residuals then keep their signs and sum to zero, which by Stiemke's lemma rules out separation.
    fn conclude(&self, point: &Point, proposal: &Proposal, weakest_pivot: f64, last: bool) -> Result<Option<Move>> {
        let Objective { design, penalty, control } = self.objective;
        let Proposal { step, decrement, is_negligible, .. } = proposal;
        // Under separation the decrement falls slowly. While it falls fast, the next step will settle the matter.
        let is_falling_fast = *decrement < 1e-4 * self.previous_decrement.min(point.loss);
        if !is_negligible && weakest_pivot >= WEAK_PIVOT && is_falling_fast {
            return Ok(None);
        }
        let near = if last { NEAR } else { ONE_STEP_AWAY };
        let mut reach = kernels::reach(design, &point.theta, step, near, control)?;
        if (reach > 0.01 || weakest_pivot < WEAK_PIVOT)
            && let Some(direction) = separation::direction(self.objective, &point.theta)?
        {
            return Ok(Some(Move::Separated(direction)));
        }
        // What is left may move only rows whose probabilities are 0 or 1 to the last digit, one unit at a time.
        if *is_negligible && reach > near && self.exact_hessians > MANY_HESSIANS {
            reach = kernels::reach_of_uncertain(design, &point.theta, step);
        }
        let is_trusted = weakest_pivot > HOPELESS_PIVOT || !penalty.is_smooth();
        let has_arrived = *is_negligible && reach <= near && is_trusted;
        if has_arrived && !last {
            let theta = moved(&point.theta, 1.0, step);
            return Ok(Some(Move::Land { theta, loss: point.loss - decrement.max(0.0) / 2.0 }));
        }
        Ok(has_arrived.then_some(Move::Arrived))
    }
}
