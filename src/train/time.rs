//! Fits a model of time to default. Two fits alternate: the features' effects given how young loans count, and the
//! months' intercepts given those effects.

use std::sync::Arc;

use super::derivation::Derivation;
use super::estimator::{Estimator, Fitted};
use super::fit_and_review;
use super::memory::Memory;
use crate::base::{Result, counted, fail};
use crate::evaluation::{Loans, Measured, shift_intercept};
use crate::features::binning::Evidence;
use crate::features::time::{Cohort, Watches, cohorts};
use crate::features::{Rows, Totals};
use crate::model::{Estimate, Model, NullDistribution, RatedRows, TimeOptions, Timing, logit};
use crate::scoring::{Scores, sigmoid};
use crate::solver::timing::{Ages, intercepts};

/// Each line between two knots has this many defaults, which give its rise to a third of itself.
const DEFAULTS_PER_KNOT: f64 = 10.0;
/// A knot's age is at least this many times that of the one before. Defaults without their months tell far less of the shape.
const SPACING: f64 = 1.25;
const SPACING_WITHOUT_MONTHS: f64 = 2.0;
/// A horizon is reached if this many loans were watched for so long.
const LOANS_AT_HORIZON: f64 = 10.0;
/// The rounds end once new weights could move the log-odds by no more than this share of their standard error.
const TOLERANCE: f64 = 0.5;
/// Without months, the features can stand in for age, and each round goes only a part of the way.
const TOLERANCE_WITHOUT_MONTHS: f64 = 0.1;
const MOST_ROUNDS: usize = 40;

/// What a fit with `time` knows beside its model.
pub struct TimeFit {
    pub watches: Arc<Watches>,
    /// From the log-odds that were fitted, at the last horizon, to those of the first.
    pub shift: f64,
    /// The weight of the rows as they counted there.
    pub total: f64,
}

/// `loans` have the outcomes so far. The effects are fitted at the last horizon, which has the most defaults.
pub fn fit(
    estimator: &Estimator,
    options: &TimeOptions,
    loans: &Loans,
    watches: Arc<Watches>,
    derivation: &Derivation,
    memory: &mut Memory,
) -> Result<(Fitted, TimeFit)> {
    let rows = &loans.labelled;
    let horizons = options.horizons();
    let unscored = cohorts(&watches, rows, None);
    let knots = knots(&unscored, rows, horizons, watches.has_months)?;
    let timing_of = |by_month: &[f64]| {
        let at_first = by_month[(horizons[0] - knots[0]) as usize];
        let shifts = by_month.iter().map(|intercept| intercept - at_first).collect();
        (Timing { horizons: horizons.into(), first_month: knots[0], shifts }, at_first)
    };
    let at_last_horizon = |timing: &Timing| {
        let counted = watches.at(rows, timing.last_horizon(), timing).counted();
        if !counted.counts.has_both() {
            fail!(InvalidTarget, "time: every loan that was watched long enough defaulted; check the target");
        }
        Ok(loans.with_rows(counted))
    };
    let intercepts_under =
        |scores: &Scores| intercepts(&cohorts(&watches, rows, Some(scores)), &knots, estimator.control);

    let (mut earlier, _) = timing_of(&intercepts(&unscored, &knots, estimator.control)?);
    // On a large table this saves a whole round.
    if let Some(scores) = estimator.rough_scores(rows, &at_last_horizon(&earlier)?.labelled, memory)? {
        (earlier, _) = timing_of(&intercepts_under(&scores)?);
    }

    for _ in 0..MOST_ROUNDS {
        let held = memory.bytes();
        let at_last = at_last_horizon(&earlier)?;
        let ages = Ages { so_far: rows, watches: &watches, timing: &earlier, knots: &knots };
        let (mut fitted, mut scored) = fit_and_review(estimator, &at_last, Some(&ages), derivation, memory)?;
        let (timing, mut shift) = timing_of(&intercepts_under(&scored.log_odds)?);

        let features = fitted.model.predictor.features.len() as f64;
        let std_error = (features / Evidence::new(&at_last.labelled).information()).sqrt();
        let tolerance = if watches.has_months { TOLERANCE } else { TOLERANCE_WITHOUT_MONTHS };
        let total = at_last.labelled.total();
        drop(at_last);
        if change(&unscored, &earlier, &timing) > tolerance * std_error {
            earlier = timing;
            memory.mark_reusable(memory.bytes() - held);
            continue;
        }

        let model = &mut fitted.model;
        shift = model.predictor.terms.whole_shift(shift);
        move_to_first_horizon(model, shift, rows.null_distribution());
        model.predictor.timing = Some(timing);
        for log_odds in scored.log_odds.iter_mut().flatten() {
            *log_odds += shift;
        }
        let at_first = loans.timed(watches.clone(), model);
        let measured = Measured::of_scores(&at_first, scored);
        model.measurements.metrics.get_or_insert_default().training = measured.metrics();
        model.measurements.rates = Some(measured.rates(RatedRows::Training, &model.policy));
        return Ok((fitted, TimeFit { watches, shift, total }));
    }
    fail!(
        InvalidOptions,
        "time: the features all but tell how long each loan was watched, so their effects cannot be told from its age; exclude those that do, or give defaulted_at"
    )
}

/// The intercept's standard error is that of the first horizon already.
fn move_to_first_horizon(model: &mut Model, shift: f64, test: NullDistribution) {
    let before = model.predictor.intercept.clone();
    shift_intercept(model, shift);
    model.predictor.intercept =
        Estimate::new(before.estimate + shift, before.std_error, before.p_value.and(Some(test)));
    let features = model.measurements.baseline.iter_mut().flat_map(|baseline| &mut baseline.features);
    for rate in features.flat_map(|bands| &mut bands.default_rates).flatten() {
        *rate = sigmoid(logit(*rate) + shift);
    }
}

/// The standard deviation, among the loans, of the change in the logarithm of their weights. No feature's effect can
/// move the log-odds by more.
fn change(cohorts: &[Cohort], old: &Timing, new: &Timing) -> f64 {
    let mut total = 0.0;
    let mut sum = 0.0;
    let mut squares = 0.0;
    for cohort in cohorts.iter().filter(|cohort| cohort.watch.months() >= new.first_month) {
        let [before, after] = [old, new].map(|timing| cohort.watch.at(new.last_horizon(), timing).share);
        let change = libm::log(after / before);
        total += cohort.weight * after;
        sum += cohort.weight * after * change;
        squares += cohort.weight * after * change * change;
    }
    (squares / total - (sum / total).powi(2)).max(0.0).sqrt()
}

/// From the first month with a default to the longest watch. Fails if the loans say nothing of some horizon.
fn knots(cohorts: &[Cohort], rows: &Rows, horizons: &[u32], has_months: bool) -> Result<Vec<u32>> {
    let longest = cohorts.iter().map(|cohort| cohort.watch.months()).max().unwrap_or(0);
    let mut by_month = vec![Totals::default(); longest as usize + 1];
    for cohort in cohorts {
        *by_month[cohort.watch.months() as usize].of_mut(cohort.watch.outcome_so_far()) += cohort.weight;
    }
    let first = require_horizons(&by_month, rows, horizons, has_months)?;
    let spacing = if has_months { SPACING } else { SPACING_WITHOUT_MONTHS };
    let least_defaults = DEFAULTS_PER_KNOT * rows.evidence_weight();
    let defaults =
        |from: u32, to: u32| by_month[from as usize + 1..=to as usize].iter().map(|each| each.bads).sum::<f64>();
    let mut knots = vec![first];
    for month in first + 1..=longest {
        let last = knots[knots.len() - 1];
        let is_due = f64::from(month) >= spacing * f64::from(last) || has_months && horizons.contains(&month);
        let has_defaults = defaults(last, month).min(defaults(month, longest)) >= least_defaults;
        let leaves_room = has_months || f64::from(longest) >= SPACING * f64::from(month);
        if is_due && has_defaults && leaves_room || month == longest {
            knots.push(month);
        }
    }
    Ok(knots)
}

/// Returns the first month with a default. `by_month` has the loans whose watch ended in each month.
fn require_horizons(by_month: &[Totals], rows: &Rows, horizons: &[u32], has_months: bool) -> Result<u32> {
    let from = |month: usize| by_month[month..].iter().copied().sum::<Totals>();
    let enough = (LOANS_AT_HORIZON * rows.row_weight()).min(rows.total() / 10.0);
    let reach = (0..by_month.len()).rfind(|month| from(*month).sum() >= enough).unwrap_or(0);
    if let Some(far) = horizons.iter().find(|months| **months as usize > reach) {
        let reach = counted(reach as u64, "month");
        fail!(
            InvalidOptions,
            "time: the horizon {far} is beyond the loans, which were watched for up to {reach}; choose a shorter one"
        );
    }
    let first = by_month.iter().position(|totals| totals.bads > 0.0).unwrap_or(usize::MAX);
    if (horizons[0] as usize) < first {
        let advice = if has_months { "choose a longer one" } else { "choose a longer one, or give defaulted_at" };
        fail!(InvalidOptions, "time: no loan is known to have defaulted within the horizon {}; {advice}", horizons[0]);
    }
    let middle = (0..by_month.len()).rfind(|month| from(*month).sum() >= rows.total() / 2.0).unwrap_or(0);
    let [younger, older] = [from(0) - from(middle), from(middle)];
    if !has_months && younger.rate() > older.rate() && Evidence::new(rows).tells_apart(younger, older) {
        fail!(
            InvalidOptions,
            "time: the loans that were watched for less time defaulted more often. Give defaulted_at: if a watch ends at the default, that is the same column as observed"
        );
    }
    Ok(first as u32)
}
