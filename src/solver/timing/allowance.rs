//! Widens standard errors, since the months' intercepts are estimated too. It matters for a feature that
//! differs between young and old loans, whose effect is then hard to tell from that of age.

use faer::Mat;

use super::{Derivatives, terms_by_month};
use crate::base::{Control, Result};
use crate::features::curves::product;
use crate::features::design::{Design, Factor};
use crate::features::time::Watches;
use crate::features::{ByClass, Rows};
use crate::model::Timing;
use crate::solver::Solution;
use crate::solver::kernels::{Precision, hessian};
use crate::solver::matrix::{Cholesky, Symmetric, add_scaled, difference, dot};
use crate::solver::sample::{self, Classes, Sample};
use crate::table::packed::Codes;

/// Log-odds that stand for "cannot have defaulted yet".
const NEVER: f64 = -50.0;
/// Keeps collinear terms, and a rise that no loan tells of, from making a matrix singular.
const DAMPING: f64 = 1e-9;

/// The loans of a fit at the last horizon, as they were watched.
pub struct Ages<'a> {
    /// With the outcomes so far.
    pub so_far: &'a Rows,
    pub watches: &'a Watches,
    pub timing: &'a Timing,
    pub knots: &'a [u32],
}

/// What a variance is multiplied by: the ratio that the full likelihood gives with the rises unknown, to that with them known.
pub struct Allowance {
    rises_known: Cholesky,
    rises_unknown: Cholesky,
    /// How much of each rise lies before the first horizon.
    to_first_horizon: Vec<f64>,
}

impl Allowance {
    pub fn by_term(&self) -> Vec<f64> {
        let [known, unknown] = [&self.rises_known, &self.rises_unknown].map(|factor| factor.inverse().diagonal());
        unknown.iter().zip(known).map(|(unknown, known)| unknown / known).collect()
    }

    /// For the log-odds, at the first horizon, of a record with these terms.
    pub fn of_log_odds(&self, terms: &[f64]) -> f64 {
        let with_rises = [terms, &self.to_first_horizon].concat();
        dot(&with_rises, &self.rises_unknown.solve(&with_rises)) / dot(terms, &self.rises_known.solve(terms))
    }
}

pub fn allow_for_intercepts(solution: &mut Solution, design: &Design, ages: &Ages, control: &Control) -> Result<()> {
    let Some(covariance) = &mut solution.covariance else { return Ok(()) };
    let information = information(design, &solution.theta, ages, control)?;
    let effects: Vec<_> = (0..design.terms.len()).collect();
    let first_horizon = (ages.timing.horizons[0] - ages.knots[0]) as usize;
    covariance.allowance = Some(Allowance {
        rises_known: information.select(&effects).factor(DAMPING),
        rises_unknown: information.factor(DAMPING),
        to_first_horizon: terms_by_month(ages.knots)[first_horizon][1..].into(),
    });
    Ok(())
}

/// The Hessian of the full likelihood, in the design's terms and then the rises.
fn information(design: &Design, theta: &[f64], ages: &Ages, control: &Control) -> Result<Symmetric> {
    let Ages { so_far, watches, timing, knots } = ages;
    // A default in a known month was also a good loan a month before, with nearly the same curvature.
    let rows = so_far.reweighted(ByClass { goods: 1.0, bads: if watches.has_months { 2.0 } else { 1.0 } });
    let months: Vec<Vec<_>> =
        watches.of_rows.iter().map(|block| block.iter().map(|watch| watch.months() as u16).collect()).collect();
    let aged = with_months(Design { rows: &rows, ..design.clone() }, &months, watches.longest);
    let shifts = (0..=watches.longest).map(|month| timing.shift(month) - timing.shift(timing.last_horizon()));
    let theta: Vec<_> = theta.iter().copied().chain(shifts.map(|shift| shift.max(NEVER))).collect();
    let sample = sample::size(design).map(|size| Sample::draw(&aged, size, Classes::Balanced));
    let sampled = sample.as_ref().map(|sample| sample.design(&aged));
    let by_month = hessian(sampled.as_ref().unwrap_or(&aged), &theta, Precision::Double, control)?;

    // From the design's terms and the rises, to those terms and the months.
    let terms = design.terms.len();
    let ramps = terms_by_month(knots);
    let mut to_months = Mat::zeros(theta.len(), terms + knots.len() - 1);
    for term in 0..terms {
        to_months[(term, term)] = 1.0;
    }
    for (month, ramps) in (knots[0] as usize..).zip(&ramps) {
        for (line, ramp) in ramps[1..].iter().enumerate() {
            to_months[(terms + month, terms + line)] = *ramp;
        }
    }
    let mut information = product(to_months.transpose(), product(by_month.0.as_ref(), to_months.as_ref()).as_ref());

    // The month in which each default came tells of the rises, and nothing of the effects.
    if watches.has_months {
        let totals = &aged.factors[design.factors.len()].totals;
        for (month, pair) in (knots[0] + 1..).zip(ramps.windows(2)) {
            let defaults = totals[month as usize].bads / 2.0 / rows.total();
            let curvature = Derivatives::of_rise(timing.shift(month) - timing.shift(month - 1), defaults).curvature;
            let rise = difference(&pair[1][1..], &pair[0][1..]);
            for (line, part) in rise.iter().enumerate() {
                add_scaled(&mut information.col_as_slice_mut(terms + line)[terms..], curvature * part, &rise);
            }
        }
    }
    Ok(Symmetric(information))
}

/// Adds a factor with a term for each month from 0 on. `months` are by block and row.
fn with_months<'a>(mut design: Design<'a>, months: &'a [Vec<u16>], longest: u32) -> Design<'a> {
    let key = design.terms[0].key;
    let terms: Vec<_> = (0..=longest).map(|_| Some(design.push_term(key, 0.0, 0.0))).collect();
    let totals = design.rows.totals_by_code(terms.len(), |block| Codes::U16(&months[block]));
    design.factors.push(Factor { owner: key.variable, terms, totals });
    for (block, months) in design.blocks.iter_mut().zip(months) {
        block.codes.push(Codes::U16(months));
    }
    design
}
