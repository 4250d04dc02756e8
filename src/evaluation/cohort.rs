//! Whether some rows defaulted as predicted.

use super::Loans;
use crate::features::Totals;
use crate::model::{Sampling, jeffreys_p_value};
use crate::scoring::sigmoid;

/// What a row of each class stands for.
pub fn class_weights(sampling: Option<Sampling>) -> Totals {
    match sampling {
        Some(sampling) => Totals { goods: sampling.good_weight(), bads: sampling.bad_weight() },
        None => Totals { goods: 1.0, bads: 1.0 },
    }
}

/// Sums over some rows with a known outcome.
#[derive(Clone, Copy, Default)]
pub struct Cohort {
    /// By weight.
    pub totals: Totals,
    /// The weighted sum of each class's probabilities.
    predicted: Totals,
    /// The same over both classes, without the shift to the population's rate. Only for rows that were sampled.
    unshifted: f64,
}

impl Cohort {
    pub fn add(&mut self, log_odds: f64, probability: f64, outcome: u8, weight: f64, sampling: Option<Sampling>) {
        *self.totals.of_mut(outcome) += weight;
        *self.predicted.of_mut(outcome) += weight * probability;
        if let Some(sampling) = sampling {
            self.unshifted += weight * sigmoid(log_odds - sampling.shift());
        }
    }

    pub fn observed(&self, sampling: Option<Sampling>) -> Option<f64> {
        self.mean(Totals { goods: 0.0, bads: self.totals.bads }, sampling)
    }

    pub fn predicted(&self, sampling: Option<Sampling>) -> Option<f64> {
        self.mean(self.predicted, sampling)
    }

    fn mean(&self, sums: Totals, sampling: Option<Sampling>) -> Option<f64> {
        let weights = class_weights(sampling);
        (!self.totals.is_empty()).then(|| sums.times(weights).sum() / self.totals.times(weights).sum())
    }

    /// Class weights would overstate the evidence, so sampled rows are tested as they are, against their own probabilities.
    /// Rows that are not independent count for as many loans as they are worth.
    pub fn p_value(&self, loans: &Loans) -> Option<f64> {
        if self.totals.is_empty() {
            return None;
        }
        let predicted = if loans.sampling.is_some() { self.unshifted } else { self.predicted.sum() };
        let Totals { goods, bads } = self.totals.map(|weight| weight / loans.labelled.evidence_weight());
        Some(jeffreys_p_value(bads, goods, predicted / self.totals.sum()))
    }
}
