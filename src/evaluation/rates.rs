//! What a cut-off would have done, and whether each grade defaulted as predicted.

use super::cohort::{Cohort, class_weights};
use super::{Loans, Ranking};
use crate::base::unsortable;
use crate::features::{BAD, GOOD, Totals};
use crate::model::{CutoffPoint, Grade, GradeTest, Policy, RatedRows, Rates, Sampling};
use crate::scoring::sigmoid;

/// A cut-off is given at about every twentieth of the rows.
const CUTOFF_STEPS: u32 = 20;

impl Ranking {
    pub fn rates(&self, rows: RatedRows, policy: &Policy, loans: &Loans) -> Rates {
        let sampling = loans.sampling;
        Rates {
            rows,
            cutoffs: self.cutoffs(sampling),
            cutoff: policy.cutoff.map(|cutoff| self.at_cutoff(cutoff, self.first_declined(cutoff), sampling)),
            grades: self.grades(&policy.grades, loans),
        }
    }

    /// The weight of all rows with a lower key, with an outcome or without, as they stand for the population.
    pub(super) fn applicants_below(&self, key: i64, sampling: Option<Sampling>) -> f64 {
        self.labelled_below(key, sampling).sum() + self.undecided.below(key)
    }

    pub(super) fn labelled_below(&self, key: i64, sampling: Option<Sampling>) -> Totals {
        Totals { goods: self.goods.below(key), bads: self.bads.below(key) }.times(class_weights(sampling))
    }

    fn at_cutoff(&self, cutoff: f64, first_declined: i64, sampling: Option<Sampling>) -> CutoffPoint {
        let labelled = self.labelled_below(first_declined, sampling);
        let approved = self.applicants_below(first_declined, sampling);
        CutoffPoint {
            cutoff,
            approval_rate: approved / self.applicants_below(i64::MAX, sampling),
            default_rate: (!labelled.is_empty()).then(|| labelled.rate()),
            without_outcome: if approved > 0.0 { self.undecided.below(first_declined) / approved } else { 0.0 },
        }
    }

    /// From the strictest cut-off to the one that approves everyone. Equal scores are approved together.
    fn cutoffs(&self, sampling: Option<Sampling>) -> Vec<CutoffPoint> {
        let total = self.applicants_below(i64::MAX, sampling);
        let mut points: Vec<CutoffPoint> = Vec::new();
        for step in 1..=CUTOFF_STEPS {
            // The allowance keeps a rounding error from pushing the cut-off one row further.
            let wanted = total * f64::from(step) / f64::from(CUTOFF_STEPS) * (1.0 - 1e-12);
            let enough = self.first_key(|key| self.applicants_below(key, sampling) >= wanted);
            // Rows with the same points can differ in their last bits, and no cut-off should part them.
            let last_approved = self.highest_probability_below(enough);
            let first_declined = self.first_declined(last_approved * (1.0 + 1e-12));
            let cutoff = match first_declined {
                i64::MAX => 1.0,
                key => shortest_between(self.highest_probability_below(key), sigmoid(unsortable(key))),
            };
            let point = self.at_cutoff(cutoff, first_declined, sampling);
            if point.approval_rate > 0.0 && points.last().is_none_or(|last| last.cutoff < cutoff) {
                points.push(point);
            }
        }
        points
    }

    fn grades(&self, grades: &[Grade], loans: &Loans) -> Vec<GradeTest> {
        let sampling = loans.sampling;
        let total = self.applicants_below(i64::MAX, sampling);
        let mut tests = Vec::new();
        let mut low = i64::MIN;
        for grade in grades {
            let high = grade.below.map_or(i64::MAX, |bound| self.first_declined(bound));
            let mut cohort = Cohort::default();
            for (class, outcome) in [(&self.goods, GOOD), (&self.bads, BAD)] {
                for (log_odds, weight) in class.between(low, high) {
                    cohort.add(log_odds, sigmoid(log_odds), outcome, weight, sampling);
                }
            }
            tests.push(GradeTest {
                name: grade.name.clone(),
                share: Some((self.applicants_below(high, sampling) - self.applicants_below(low, sampling)) / total),
                rows: cohort.totals.sum(),
                defaults: cohort.totals.bads,
                observed: cohort.observed(sampling),
                predicted: cohort.predicted(sampling),
                p_value: cohort.p_value(loans),
            });
            low = high;
        }
        tests
    }

    fn first_declined(&self, cutoff: f64) -> i64 {
        self.first_key(|key| sigmoid(unsortable(key)) >= cutoff)
    }

    fn all_keys(&self) -> [&[i64]; 3] {
        [&self.goods.keys, &self.bads.keys, &self.undecided.keys]
    }

    /// The lowest score for which `holds`, which then holds for every higher one. If there is none, the highest key.
    fn first_key(&self, holds: impl Fn(i64) -> bool) -> i64 {
        let first = |keys: &[i64]| keys.get(keys.partition_point(|key| !holds(*key))).copied();
        self.all_keys().into_iter().filter_map(first).min().unwrap_or(i64::MAX)
    }

    fn highest_probability_below(&self, key: i64) -> f64 {
        let last = |keys: &[i64]| keys[..keys.partition_point(|each| *each < key)].last().copied();
        self.all_keys().into_iter().filter_map(last).max().map_or(0.0, |key| sigmoid(unsortable(key)))
    }
}

/// A number with few digits that is above `low` and not above `high`, so that a person can type it in.
fn shortest_between(low: f64, high: f64) -> f64 {
    let middle = (low + high) / 2.0;
    let mut rounded = (0..16).filter_map(|digits| format!("{middle:.digits$e}").parse().ok());
    rounded.find(|value| low < *value && *value < high).unwrap_or(high)
}
