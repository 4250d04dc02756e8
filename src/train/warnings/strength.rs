//! How well each feature predicts by itself.

use super::leaks::{auc, by_own_rate, by_rate_in_other_folds};
use super::signal::chi_square_of_auc;
use super::{Finding, Trained};
use crate::base::{Result, listed};
use crate::features::Totals;
use crate::features::binning::Evidence;
use crate::model::CheckStatus;
use crate::train::estimator::Estimator;

/// A good bureau score has an AUC of about 0.8, and few honest features have more than this.
const STRONG_AUC: f64 = 0.9;
/// A feature whose bands rank no better than this is not looked at more closely.
const WEAK_AUC: f64 = 0.75;
/// A value rules default almost out if it has half of the goods, and at most this share of the bads.
const SHARE_OF_BADS: f64 = 0.02;
/// Chance gives an AUC this χ² once in ten thousand features.
const BEYOND_CHANCE: f64 = 15.0;

pub struct Strength {
    /// 0.5 where it could be chance.
    pub auc: f64,
    rules_default_out: bool,
}

pub fn of_features(estimator: &Estimator, trained: &Trained) -> Result<Vec<Strength>> {
    let rows = trained.learnt.rows;
    let information = Evidence::new(rows).information();
    let mut strengths = Vec::new();
    for (at, (variable, _)) in trained.variables().into_iter().enumerate() {
        let bands = trained.band_totals(at);
        let by_bands = auc(&by_own_rate(&bands));
        let found = match &variable.categories {
            _ if by_bands < WEAK_AUC => by_bands,
            Some(categories) => auc(&by_rate_in_other_folds(estimator, categories, rows)?),
            None => {
                let amounts = trained.sample.distinct(variable, &variable.placeholders);
                auc_with_blanks(amounts.iter().map(|each| each.totals).collect(), rows.totals)
            }
        };
        // A band that holds half of the goods is one value, or one level.
        let rules_out =
            |band: &Totals| band.goods >= rows.totals.goods / 2.0 && band.bads <= SHARE_OF_BADS * rows.totals.bads;
        let is_beyond_chance = chi_square_of_auc(found, information) >= BEYOND_CHANCE;
        strengths.push(Strength {
            auc: if is_beyond_chance { found } else { 0.5 },
            rules_default_out: is_beyond_chance && bands.iter().any(rules_out),
        });
    }
    Ok(strengths)
}

/// `amounts` are in rising order. The rest of `all` the rows have no amount, and go to the end that suits them.
fn auc_with_blanks(mut amounts: Vec<Totals>, all: Totals) -> f64 {
    if auc(&amounts) < 0.5 {
        amounts.reverse();
    }
    let blanks = (all - amounts.iter().copied().sum()).map(|weight| weight.max(0.0));
    let blanks = std::slice::from_ref(&blanks);
    auc(&[blanks, &amounts].concat()).max(auc(&[&amounts, blanks].concat()))
}

/// The `leaks` have been named already.
pub fn check(trained: &Trained, strengths: &[Strength], leaks: &[String]) -> Finding {
    let is_strong = |at: usize| strengths.get(at).is_some_and(|each| each.auc >= STRONG_AUC || each.rules_default_out);
    let features = trained.names(|at, feature| is_strong(at) && !leaks.contains(&feature.name));
    if features.is_empty() {
        return Finding::pass("No other feature predicts suspiciously well by itself.");
    }
    let message = format!(
        "{} predicts better by itself than honest features usually do. Check that it is known, with just these values, when a loan is decided.",
        listed(&features)
    );
    Finding { status: CheckStatus::Review, features, message }
}
