//! Whether a model has found anything, and whether it has enough defaults for its terms.

use super::leaks::auc;
use super::{Finding, Trained};
use crate::base::counted;
use crate::features::binning::{Evidence, chi_square_tail};
use crate::features::{Encoding, Totals, Variable};
use crate::model::{CheckStatus, DropReason, Terms};
use crate::train::Plan;
use crate::train::options::Ridge;

/// Noise passes for a signal one time in twenty. The model as a whole gets most of that, and its best feature the rest.
const CHANCE_OF_MODEL: f64 = 0.04;
const CHANCE_OF_FEATURE: f64 = 0.01;
/// Bins, curves and chosen features are charged for more freedom than they use, so their whole hardly ever passes on noise.
const CHANCE_OF_CHOSEN_FEATURE: f64 = 0.04;
/// The degrees of freedom of a number's bins or curve: about the steps of a rising fit to noise.
const FREEDOM_OF_A_SHAPE: usize = 4;

/// The share of a plain fit's effects that will hold on new rows. It asks for a review under one, and fails under the other.
const SOUND_SHRINKAGE: f64 = 0.8;
const LEAST_SHRINKAGE: f64 = 0.6;

/// Mann and Whitney's statistic, squared. `information` is n·p·(1 − p).
pub fn chi_square_of_auc(auc: f64, information: f64) -> f64 {
    12.0 * information * (auc - 0.5).powi(2)
}

/// The variables that could have been features, those that were left out as weak included.
fn candidates<'a>(trained: &'a Trained) -> impl Iterator<Item = &'a Variable<'a>> {
    let varies = |encoding: &Encoding| !matches!(encoding, Encoding::Unused(DropReason::Constant | DropReason::Empty));
    trained.learnt.each().filter(move |(_, encoding)| varies(encoding)).map(|(variable, _)| variable)
}

fn is_plain(plan: &Plan) -> bool {
    plan.options.scorecard.is_none() && plan.options.curves.is_none()
}

/// Whether noise would give the training AUC less often than `chance`, with all the freedom that the fit had.
pub fn ranks_beyond_chance(plan: &Plan, trained: &Trained, chance: f64) -> bool {
    let freedom_of = |variable: &Variable| {
        let blanks = usize::from(variable.about().missing > 0) + variable.placeholders.len();
        match &variable.categories {
            Some(categories) => blanks + categories.levels.len().saturating_sub(1),
            None => blanks + if is_plain(plan) { 1 } else { FREEDOM_OF_A_SHAPE },
        }
    };
    let freedom = candidates(trained).map(freedom_of).sum();
    let chi_square = chi_square_of_auc(trained.auc.max(0.5), Evidence::new(trained.learnt.rows).information());
    chi_square_tail(chi_square, freedom) <= chance
}

pub fn no_signal(plan: &Plan, trained: &Trained) -> Finding {
    let was_chosen = !is_plain(plan) || trained.learnt.was_selected();
    let chance =
        if was_chosen { CHANCE_OF_CHOSEN_FEATURE } else { CHANCE_OF_FEATURE } / candidates(trained).count() as f64;
    // One real feature among many of noise does little for the whole.
    let stands_out = |(at, (variable, encoding))| {
        trained.importance(at) > 0.0 && p_value(plan, trained, at, variable, encoding) <= chance
    };
    if ranks_beyond_chance(plan, trained, CHANCE_OF_MODEL)
        || trained.variables().into_iter().enumerate().any(stands_out)
    {
        return Finding::pass("It ranks better than chance would.");
    }
    let message = format!(
        "A training AUC of {:.3} is no more than these features would reach on a target of pure noise. Check the target, or bring more rows or better features.",
        trained.auc
    );
    Finding { status: CheckStatus::Fail, features: Vec::new(), message }
}

/// The chance that noise would look as strong as this feature does by itself.
fn p_value(plan: &Plan, trained: &Trained, feature: usize, variable: &Variable, encoding: &Encoding) -> f64 {
    let rows = trained.learnt.rows;
    let evidence = Evidence { row: rows.evidence_weight_for(variable), ..Evidence::new(rows) };
    let any_difference = |groups: &[Totals]| {
        let seen = groups.iter().filter(|group| !group.is_empty());
        chi_square_tail(
            2.0 * seen.clone().map(|group| evidence.gain(*group)).sum::<f64>(),
            seen.count().saturating_sub(1).max(1),
        )
    };
    if let Some(categories) = &variable.categories {
        return any_difference(&encoding.level_totals(categories, rows));
    }
    let bands = trained.band_totals(feature);
    let amounts = &bands[..bands.len() - 2];
    let ranked: Totals = amounts.iter().copied().sum();
    let information = Evidence { totals: ranked, ..evidence }.information();
    let trend = if ranked.has_both() { chi_square_tail(chi_square_of_auc(auc(amounts), information), 1) } else { 1.0 };
    // A straight line gains nothing from a bend. The others have two chances.
    if is_plain(plan) && !trained.features()[feature].nullable {
        trend
    } else {
        2.0 * trend.min(any_difference(&bands))
    }
}

/// By van Houwelingen and le Cessie's estimate of the shrinkage that the effects need: (χ² − terms) / χ².
pub fn overfit(plan: &Plan, trained: &Trained) -> Option<Finding> {
    let Terms::Linear(coefficients) = &trained.model.predictor.terms else { return None };
    let has_ridge = plan.options.l2.is_some_and(|l2| !matches!(l2, Ridge::Strength(0.0)));
    if has_ridge || plan.options.l1.is_some_and(|l1| l1 > 0.0) || !trained.solution.converged {
        return None;
    }
    let rows = trained.learnt.rows;
    let solution = trained.solution;
    let Totals { goods, bads } = rows.totals;
    let null_loss = -(bads * libm::log(bads / rows.total()) + goods * libm::log(goods / rows.total()));
    let design_effect = solution.covariance.as_ref().and_then(|covariance| covariance.design_effect());
    let gain = null_loss - rows.total() * (solution.loss - solution.penalty);
    let chi_square = 2.0 * gain / design_effect.filter(|effect| *effect > 0.0).unwrap_or(rows.evidence_weight());
    let terms = coefficients.len();
    let shrinkage = (1.0 - terms as f64 / chi_square.max(f64::MIN_POSITIVE)).max(0.0);
    if shrinkage >= SOUND_SHRINKAGE {
        return Some(Finding::pass("It has enough defaults for its terms."));
    }
    let message = format!(
        "There are too few defaults for {}: only about {:.0}% of their effect will hold for new customers, so its probabilities are too extreme. Fit with \"l2\": \"cv\", with \"curves\": {{}}, or with fewer features.",
        counted(terms as u64, "term"),
        100.0 * shrinkage
    );
    let status = if shrinkage < LEAST_SHRINKAGE { CheckStatus::Fail } else { CheckStatus::Review };
    Some(Finding { status, features: Vec::new(), message })
}
