//! The Hessian that steers the descent: from a sample, or exact.

use super::kernels::{self, Precision};
use super::matrix::{Cholesky, Symmetric, dot};
use super::null_space::NullSpace;
use super::objective::Objective;
use super::sandwich::Sandwich;
use super::timing::Allowance;
use crate::base::Result;
use crate::features::design::Design;

/// A pivot below this may be rounding error on a true zero.
pub const WEAK_PIVOT: f64 = 1e-9;
/// With a pivot below this, no digit of a solution can be trusted.
pub const HOPELESS_PIVOT: f64 = 1e-14;
/// A Hessian in single precision is right to 1e-6, so this keeps standard errors and steps right to 1e-4.
const MOST_AMPLIFICATION: f64 = 100.0;

pub struct Curvature {
    pub hessian: Symmetric,
    pub factor: Cholesky,
    pub exact: bool,
}

impl Curvature {
    pub fn sampled(objective: &Objective, sample: &Design, theta: &[f64], precision: Precision) -> Result<Self> {
        let mut hessian = kernels::hessian(sample, theta, precision, objective.control)?;
        // A rare value may be absent from the sample, and its term must not look flat.
        let typical = hessian.0[(0, 0)];
        for (at, term) in objective.design.terms.iter().enumerate() {
            hessian.0[(at, at)] = hessian.0[(at, at)].max(0.02 * typical * term.mean_square);
        }
        hessian.add_diagonal(&objective.penalty.ridge);
        Ok(Self { factor: hessian.factor(1e-8), hessian, exact: false })
    }

    /// Looks for collinear terms, once, if the Hessian is nearly singular. `null` keeps what was found.
    pub fn exact(
        objective: &Objective,
        theta: &[f64],
        precision: Precision,
        null: &mut Option<NullSpace>,
    ) -> Result<Self> {
        let mut hessian = kernels::hessian(objective.design, theta, precision, objective.control)?;
        hessian.add_diagonal(&objective.penalty.ridge);
        if null.is_none() {
            let factor = hessian.factor(0.0);
            if factor.weakest >= WEAK_PIVOT {
                return Ok(Self { hessian, factor, exact: true });
            }
            *null = Some(collinear(objective, |term| !objective.penalty.is_kinked(term))?);
        }
        if let Some(null) = null {
            null.stiffen(&mut hessian);
        }
        Ok(Self { factor: hessian.factor(0.0), hessian, exact: true })
    }

    pub fn suits_single_precision(&self) -> bool {
        self.factor.amplification() <= MOST_AMPLIFICATION
    }

    /// Solves H·step = `right`, and keeps the step out of `null`. Terms that are all but collinear still have a slope
    /// there, and following it would never end.
    pub fn solve(&self, right: &[f64], null: Option<&NullSpace>) -> Vec<f64> {
        let Some(null) = null else { return self.factor.solve(right) };
        let mut step = self.factor.solve(&null.project_gradient(right));
        null.project(&mut step);
        step
    }
}

/// The collinearity among the terms that have no ridge and are `wanted`.
pub fn collinear(objective: &Objective, wanted: impl Fn(usize) -> bool) -> Result<NullSpace> {
    let ridge = &objective.penalty.ridge;
    let free: Vec<_> = (0..ridge.len()).filter(|term| ridge[*term] < 1e-13 && wanted(*term)).collect();
    NullSpace::of(&kernels::gram(objective.design, objective.control)?, &free, objective.control)
}

/// Of θ at the optimum: the inverse Hessian of W·J, or the sandwich for rows that are not independent.
pub struct Covariance {
    pub(super) factor: Cholesky,
    pub(super) null: NullSpace,
    pub(super) total_weight: f64,
    /// What the Hessian was found to need.
    pub(super) precision: Precision,
    pub(super) sandwich: Option<Sandwich>,
    /// For a fit with `time`.
    pub(super) allowance: Option<Allowance>,
}

impl Covariance {
    pub fn is_collinear(&self, term: usize) -> bool {
        self.null.involved[term]
    }

    fn is_sound(&self) -> bool {
        self.factor.weakest > HOPELESS_PIVOT
    }

    /// By term; `None` where the data do not determine it.
    pub fn std_errors(&self) -> Vec<Option<f64>> {
        let mut variances = match &self.sandwich {
            Some(sandwich) => sandwich.variances.clone(),
            None => self.factor.inverse().diagonal().into_iter().map(|entry| entry / self.total_weight).collect(),
        };
        for (variance, factor) in variances.iter_mut().zip(self.allowance.iter().flat_map(Allowance::by_term)) {
            *variance *= factor;
        }
        let std_error =
            |(term, variance): (usize, f64)| (self.is_sound() && !self.is_collinear(term)).then(|| variance.sqrt());
        variances.into_iter().enumerate().map(std_error).collect()
    }

    /// Of the log-odds of a record whose terms are `weights`.
    pub fn std_error(&self, weights: &[f64]) -> Option<f64> {
        let solved = self.factor.solve(weights);
        let variance = match &self.sandwich {
            Some(sandwich) => sandwich.variance_along(&solved),
            None => dot(weights, &solved) / self.total_weight,
        };
        let factor = self.allowance.as_ref().map_or(1.0, |allowance| allowance.of_log_odds(weights));
        (self.is_sound() && self.null.determines(weights)).then(|| (factor * variance).sqrt())
    }

    /// The mean ratio of the sandwich to the inverse Hessian, where there is one.
    pub fn design_effect(&self) -> Option<f64> {
        self.sandwich.as_ref().map(|sandwich| sandwich.design_effect)
    }
}
