//! Learns an encoding and solves for it, on any rows of the table: all of them, or all but one fold.
//!
//! The rest of training is the same for every kind of model.

use super::curves::{self, FittedCurves};
use super::memory::Memory;
use super::options::Ridge;
use super::plan::no_features;
use super::split::Folds;
use super::{Plan, assemble, ridge, scorecard, selection, warnings};
use crate::base::{Code, Control, Result, fail, listed};
use crate::features::design::Design;
use crate::features::{Learnt, Request, Role, Rows, TermKey, Variable};
use crate::model::Model;
use crate::scoring::Scores;
use crate::solver::timing::{Ages, allow_for_intercepts};
use crate::solver::{Outcome, Settings, Solution, rough_log_odds, sandwich, solve, working_memory};

pub struct Estimator<'a> {
    pub plan: &'a Plan<'a>,
    pub variables: &'a [Variable<'a>],
    pub control: &'a Control,
    requests: Vec<Request>,
}

pub struct Fitted {
    /// All that decides a score, with the solver's warnings.
    pub model: Model,
    pub solution: Box<Solution>,
    pub start: Start,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The fit that is stored.
    Final,
    /// A fit that is only scored, so it needs its optimum and not the path to it.
    Fold { start: Option<&'a Start> },
}

/// The ridge penalty of a fit.
pub struct Shrinkage {
    /// On every term. `None` asks for maximum likelihood.
    l2: Option<f64>,
    /// On top of that. May be empty.
    by_term: Vec<f64>,
}

impl Shrinkage {
    pub fn even(l2: f64) -> Self {
        Self { l2: Some(l2), by_term: Vec::new() }
    }
}

/// A solution in a form that a similar design can start from.
#[derive(Default)]
pub struct Start {
    /// With numbers centred on their means.
    intercept: f64,
    slopes: foldhash::HashMap<TermKey, f64>,
}

impl Start {
    pub fn new(design: &Design, solution: &Solution) -> Self {
        let slopes = design.terms.iter().zip(&solution.theta).skip(1);
        Self {
            intercept: solution.theta[0] + centring(design, &solution.theta),
            slopes: slopes.map(|(term, slope)| (term.key, *slope)).collect(),
        }
    }

    fn theta(&self, design: &Design) -> Vec<f64> {
        let slope = |key: TermKey| self.slopes.get(&key).copied().unwrap_or(0.0);
        let mut theta: Vec<_> = design.terms.iter().map(|term| slope(term.key)).collect();
        theta[0] = self.intercept - centring(design, &theta);
        theta
    }
}

/// What the intercept gains when each number is centred on its mean.
fn centring(design: &Design, theta: &[f64]) -> f64 {
    design.terms.iter().zip(theta).skip(1).map(|(term, slope)| term.shift * slope).sum()
}

impl<'a> Estimator<'a> {
    pub fn new(plan: &'a Plan, variables: &'a [Variable], control: &'a Control) -> Self {
        let requests = plan.features.iter().map(|feature| feature.request.clone()).collect();
        Self { plan, variables, control, requests }
    }

    /// The encodings of the model that is stored.
    pub fn learn_final<'r>(&'r self, rows: &'r Rows) -> Result<Learnt<'r>> {
        let learnt = self.learn(&self.requests, rows)?;
        self.require_features(&learnt)?;
        Ok(learnt)
    }

    /// The model that is stored.
    pub fn fit(&self, learnt: &Learnt, ages: Option<&Ages>, memory: &mut Memory) -> Result<Fitted> {
        let rows = learnt.rows;
        if self.plan.options.curves.is_some() {
            let FittedCurves { model, solution } = curves::fit(self, learnt, memory, Purpose::Final)?;
            return Ok(Fitted { model, solution, start: Start::default() });
        }
        let design = learnt.design()?;
        memory.add(working_memory(&design))?;
        if ridge::is_chosen(self.plan.options) && rows.is_weighted() {
            memory.add(ridge::bytes(self, rows)?)?;
        }
        let mut solution = self.solve(&design, self.ridge(learnt)?, Purpose::Final)?;
        if !rows.are_independent() {
            self.add_sandwich(&mut solution, &design, memory)?;
        }
        if let Some(ages) = ages {
            allow_for_intercepts(&mut solution, &design, ages, self.control)?;
        }
        let mut model = assemble::model(self.plan, learnt, &design, &solution);
        model.warnings = warnings::of_solution(learnt, &design, &solution);
        let start = Start::new(&design, &solution);
        Ok(Fitted { model, solution, start })
    }

    /// Log-odds that are near those of a plain fit to `weighted`, which are the `rows` under other weights and outcomes.
    /// `None` where they would cost nearly as much as the fit.
    pub fn rough_scores(&self, rows: &Rows, weighted: &Rows, memory: &mut Memory) -> Result<Option<Scores>> {
        let options = self.plan.options;
        if options.scorecard.is_some() || options.curves.is_some() || options.max_features.is_some() {
            return Ok(None);
        }
        let learnt = self.learn_fold(rows)?;
        let design = Design { rows: weighted, ..learnt.design()? };
        memory.add(working_memory(&design))?;
        memory.mark_reusable(working_memory(&design));
        rough_log_odds(&design, self.control)
    }

    /// More memory only saves passes, so the least will do where it is short.
    fn add_sandwich(&self, solution: &mut Solution, design: &Design, memory: &mut Memory) -> Result<()> {
        const LEAST_BYTES: u64 = 8 << 20;
        const MOST_BYTES: u64 = 512 << 20;
        let wanted = sandwich::gradient_bytes(design).min(MOST_BYTES);
        memory.add(wanted.min(LEAST_BYTES))?;
        let spare = memory.spare(wanted);
        sandwich::add_to(solution, design, if spare.is_some() { wanted } else { LEAST_BYTES }, self.control)
    }

    /// A model that will only score the rest of the rows.
    pub fn fit_fold(&self, rows: &Rows, start: &Start, memory: &mut Memory) -> Result<Model> {
        let learnt = self.learn_fold(rows)?;
        if self.plan.options.curves.is_some() {
            return Ok(curves::fit(self, &learnt, memory, Purpose::Fold { start: None })?.model);
        }
        let design = learnt.design()?;
        let solution = self.solve(&design, self.ridge(&learnt)?, Purpose::Fold { start: Some(start) })?;
        Ok(assemble::model(self.plan, &learnt, &design, &solution))
    }

    /// A fold may lack a reference level that was asked for. It then takes the usual ones, which changes its scores
    /// only through a penalty.
    pub fn learn_fold<'r>(&'r self, rows: &'r Rows) -> Result<Learnt<'r>> {
        match self.learn(&self.requests, rows) {
            Err(error) if error.code == Code::InvalidOptions => {
                let usual: Vec<_> =
                    self.requests.iter().map(|request| Request { reference: None, ..request.clone() }).collect();
                self.learn(&usual, rows)
            }
            outcome => outcome,
        }
    }

    fn learn<'r>(&'r self, requests: &[Request], rows: &'r Rows) -> Result<Learnt<'r>> {
        let mut learnt = Learnt::new(self.variables, requests, rows, self.control)?;
        let is_scorecard = self.plan.options.scorecard.is_some();
        if is_scorecard {
            scorecard::leave_out_noise(self.plan, &mut learnt);
        }
        if let Some(most) = self.plan.options.max_features {
            selection::keep_best(self.plan, &mut learnt, most, self.control)?;
        }
        if is_scorecard {
            scorecard::finish_bins(self.plan, &mut learnt, self.control)?;
        }
        Ok(learnt)
    }

    /// `count` folds of equal size.
    pub fn folds<'r>(&self, rows: &'r Rows, count: usize, seed: u64) -> Result<Folds<'r>> {
        Folds::new(rows, vec![1.0 / count as f64; count], seed, self.control)
    }

    fn require_features(&self, learnt: &Learnt) -> Result<()> {
        if learnt.used().next().is_some() {
            return Ok(());
        }
        match self.plan.options.scorecard.as_ref().map(|scorecard| scorecard.min_iv) {
            Some(Some(_)) => fail!(
                InvalidOptions,
                "scorecard: no feature has an information value of min_iv or more; lower min_iv or min_bin_share, or add features"
            ),
            Some(None) => fail!(
                InvalidOptions,
                "scorecard: no feature can be told from noise on these rows; bring more rows or features, or list some in keep, or set min_iv"
            ),
            None => {}
        }
        Err(no_features(&assemble::dropped(self.plan, learnt)))
    }

    fn ridge(&self, learnt: &Learnt) -> Result<Shrinkage> {
        Ok(match self.plan.options.l2 {
            None => Shrinkage { l2: None, by_term: scorecard::shrinkage(self.plan, learnt) },
            Some(Ridge::Strength(l2)) => Shrinkage::even(l2),
            Some(Ridge::Chosen(_)) => Shrinkage::even(ridge::choose(self, learnt.rows)?),
        })
    }

    pub fn solve(&self, design: &Design, shrinkage: Shrinkage, purpose: Purpose) -> Result<Box<Solution>> {
        let settings = self.settings(design, shrinkage, purpose);
        match solve(design, &settings, self.control)? {
            Outcome::Solved(solution) => Ok(solution),
            Outcome::Separated(owners) => fail!(
                Separation,
                "the likelihood has no maximum{}, because {} can tell some outcomes for certain; leave l2 out or set it above 0, group rare levels, or exclude what leaks the outcome",
                if settings.auxiliary { " in a validation fold" } else { "" },
                listed(owners.iter().map(|owner| &self.variables[*owner].about().name))
            ),
        }
    }

    fn settings(&self, design: &Design, shrinkage: Shrinkage, purpose: Purpose) -> Settings {
        let options = self.plan.options;
        let sign = |key: TermKey| if key.role == Role::Value { self.plan.features[key.variable].sign } else { 0.0 };
        let common = Settings {
            l2: shrinkage.l2,
            ridge: shrinkage.by_term,
            l1: options.l1.unwrap_or(0.0),
            signs: design.terms.iter().map(|term| sign(term.key)).collect(),
            auxiliary: matches!(purpose, Purpose::Fold { .. }),
            ..Settings::default()
        };
        match purpose {
            Purpose::Fold { start } if options.max_iterations.is_none() => {
                Settings { start: start.map(|start| start.theta(design)), ..common }
            }
            // A fit that is cut short must be validated as cut short, from a start that never saw the test rows.
            _ => Settings {
                solver: options.solver.unwrap_or_default(),
                learning_rate: options.learning_rate,
                max_iterations: options.max_iterations,
                ..common
            },
        }
    }
}
