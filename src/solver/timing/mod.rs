//! The most likely intercept of each month, given each loan's log-odds.
//!
//! The intercepts rise in straight lines between knots, in the logarithm of the age. θ is the first one, and then each
//! line's rise.

mod allowance;

pub use allowance::{Ages, Allowance, allow_for_intercepts};
use faer::Mat;

use super::descent::{Ending, Move, Rule, descend};
use super::direction::proximal;
use super::kernels::{LossAndGradient, link};
use super::matrix::{Symmetric, add_scaled, difference, dot};
use super::objective::{Likelihood, Objective, Penalty, Point};
use super::step::{Limit, line_search};
use crate::base::{Control, Result, fail};
use crate::features::time::{Cohort, Watch};

/// Added to the rise over a month with a default, so that the loss is finite at the bound.
const LEAST_RISE: f64 = 1e-9;
/// Keeps a rise finite where every loan at its end defaulted.
const RIDGE: f64 = 1e-9;
const MOST_UPDATES: u64 = 300;

/// By month, from the first knot to the last.
///
/// `knots` are rising months. No loan defaulted before the first, and none was watched beyond the last.
pub fn intercepts(cohorts: &[Cohort], knots: &[u32], control: &Control) -> Result<Vec<f64>> {
    let months = Months::new(cohorts, knots);
    let mut ridge = vec![RIDGE; knots.len()];
    let mut signs = vec![1.0; knots.len()];
    ridge[0] = 0.0;
    signs[0] = 0.0;
    let objective = Objective { design: &months, penalty: Penalty { ridge, l1: 0.0, signs }, control };
    let Ending::Done(path) = descend(&mut Newton(&objective), objective.at(months.start())?, Some(MOST_UPDATES), None)?
    else {
        fail!(NotConverged, "time: the months of the defaults cannot be fitted; check the columns that it names");
    };
    Ok(months.intercepts(&path.theta))
}

struct Months<'a> {
    cohorts: &'a [Cohort],
    first: u32,
    /// By month and term.
    terms: Vec<Vec<f64>>,
    total: f64,
}

/// The loss, and its first two derivatives by one month's intercept, or by the rise over that month.
#[derive(Clone, Copy, Default)]
struct Derivatives {
    loss: f64,
    slope: f64,
    curvature: f64,
}

impl Derivatives {
    fn add_row(&mut self, log_odds: f64, has_defaulted: bool, weight: f64) {
        let sign = if has_defaulted { 1.0 } else { -1.0 };
        let (miss, loss) = link::miss_and_loss::<false>(sign * log_odds);
        self.loss += weight * loss;
        self.slope -= weight * sign * miss;
        self.curvature += weight * miss * (1.0 - miss);
    }

    /// Of −ln(1 − e^(−rise)).
    fn of_rise(rise: f64, weight: f64) -> Self {
        let growth = libm::expm1(rise.max(0.0) + LEAST_RISE);
        Self {
            loss: weight * libm::log1p(1.0 / growth),
            slope: -weight / growth,
            curvature: weight / growth * (1.0 + 1.0 / growth),
        }
    }
}

/// From the first knot to the last: 1, and then how much of each line's rise the month has behind it.
fn terms_by_month(knots: &[u32]) -> Vec<Vec<f64>> {
    let first = knots[0];
    let age = |month: u32| libm::log(f64::from(month - first + 1));
    let terms_of = |month: u32| {
        let ramp = |line: &[u32]| ((age(month) - age(line[0])) / (age(line[1]) - age(line[0]))).clamp(0.0, 1.0);
        [1.0].into_iter().chain(knots.windows(2).map(ramp)).collect()
    };
    (first..=knots[knots.len() - 1]).map(terms_of).collect()
}

impl<'a> Months<'a> {
    fn new(cohorts: &'a [Cohort], knots: &[u32]) -> Self {
        let total = cohorts.iter().map(|cohort| cohort.weight).sum();
        Self { cohorts, first: knots[0], terms: terms_by_month(knots), total }
    }

    /// Low, with small rises. Newton's method approaches them from below without overshooting.
    fn start(&self) -> Vec<f64> {
        let defaults = self.cohorts.iter().filter(|cohort| cohort.watch.has_defaulted());
        let rate = defaults.map(|cohort| cohort.weight).sum::<f64>() / self.total;
        let mean = self.cohorts.iter().map(|cohort| cohort.weight * cohort.log_odds).sum::<f64>() / self.total;
        let mut theta = vec![1.0 / self.terms[0].len() as f64; self.terms[0].len()];
        theta[0] = libm::log(rate) - mean - 1.0;
        theta
    }

    fn intercepts(&self, theta: &[f64]) -> Vec<f64> {
        let in_order = |terms: &Vec<f64>| terms.iter().zip(theta).map(|(term, rise)| term * rise).sum();
        self.terms.iter().map(in_order).collect()
    }

    /// Each part of the mean loss, with the combination of θ that it depends on.
    fn parts(&self, theta: &[f64]) -> Vec<(Vec<f64>, Derivatives)> {
        let intercepts = self.intercepts(theta);
        let mut by_month = vec![Derivatives::default(); intercepts.len()];
        let mut defaults_in = vec![0.0; intercepts.len()];
        for Cohort { watch, log_odds, weight } in self.cohorts {
            let Some(month) = watch.months().checked_sub(self.first).map(|month| month as usize) else { continue };
            let weight = weight / self.total;
            by_month[month].add_row(intercepts[month] + log_odds, watch.has_defaulted(), weight);
            // A default in a known month was also a good loan a month before.
            if matches!(watch, Watch::DefaultedIn(_)) && month > 0 {
                by_month[month - 1].add_row(intercepts[month - 1] + log_odds, false, weight);
                defaults_in[month] += weight;
            }
        }
        let mut parts: Vec<_> = self.terms.iter().cloned().zip(by_month).collect();
        for (month, weight) in defaults_in.into_iter().enumerate().filter(|(_, weight)| *weight > 0.0) {
            let rise = Derivatives::of_rise(intercepts[month] - intercepts[month - 1], weight);
            parts.push((difference(&self.terms[month], &self.terms[month - 1]), rise));
        }
        parts
    }
}

impl Likelihood for Months<'_> {
    fn loss_and_gradient(&self, theta: &[f64], control: &Control) -> Result<LossAndGradient> {
        control.check()?;
        let mut sums = LossAndGradient { loss: 0.0, gradient: vec![0.0; theta.len()] };
        for (terms, part) in self.parts(theta) {
            sums.loss += part.loss;
            add_scaled(&mut sums.gradient, part.slope, &terms);
        }
        Ok(sums)
    }
}

fn hessian(objective: &Objective<Months>, theta: &[f64]) -> Symmetric {
    let mut hessian = Symmetric(Mat::zeros(theta.len(), theta.len()));
    for (terms, part) in objective.design.parts(theta) {
        for (at, term) in terms.iter().enumerate() {
            add_scaled(hessian.0.col_as_slice_mut(at), part.curvature * term, &terms);
        }
    }
    hessian.add_diagonal(&objective.penalty.ridge);
    hessian
}

struct Newton<'a>(&'a Objective<'a, Months<'a>>);

impl Rule for Newton<'_> {
    fn next(&mut self, point: &mut Point, _: u64, last: bool) -> Result<Move> {
        let objective = self.0;
        let step = proximal(&objective.penalty, &hessian(objective, &point.theta), &point.theta, &point.gradient);
        if -dot(&point.gradient, &step) < 1e-12 * point.loss {
            return Ok(Move::Arrived);
        }
        if last {
            return Ok(Move::Stalled);
        }
        Ok(line_search(objective, point, &step, Limit::FullStep)?.map_or(Move::Stalled, Move::To))
    }
}
