//! Predicted against observed defaults, by a loan's age.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::features::time::{Cohort, Watches, cohorts};
use crate::features::{Rows, Totals};
use crate::model::{Grade, TermCurve, TermPoint, TermStructure, Timing, Vintage, grade_of};
use crate::scoring::{Scores, sigmoid};

const RISK_GROUPS: [&str; 3] = ["the safest loans", "the loans of middling risk", "the riskiest loans"];
/// A curve has a point at about this many months, and at each horizon.
const POINTS: u32 = 24;
/// Loans that began over more quarters than this are gathered by year.
const MOST_QUARTERS: u16 = 12;
const MOST_VINTAGES: usize = 24;
/// A vintage's curve ends where fewer loans than this are left, which would show single customers.
const FEWEST_LOANS: f64 = 30.0;

/// What loans under a model with `time` have beside their outcomes at the first horizon.
pub struct Timed {
    /// With the outcomes so far, under their own weights.
    pub so_far: Rows,
    /// Those whose outcome at the first horizon is known, if they are fair to rank on.
    pub known: Option<Rows>,
    pub watches: Arc<Watches>,
    pub timing: Timing,
    pub grades: Vec<Grade>,
}

impl Timed {
    pub(super) fn term_structure(&self, scores: &Scores) -> TermStructure {
        let mut cohorts = cohorts(&self.watches, &self.so_far, Some(scores));
        cohorts.sort_by(|a, b| a.log_odds.total_cmp(&b.log_odds));
        let expected = |cohort: &Cohort| cohort.weight * sigmoid(cohort.log_odds);
        let all_expected: f64 = cohorts.iter().map(expected).sum();
        let mut by_risk = vec![Vec::new(); RISK_GROUPS.len()];
        let mut by_grade = vec![Vec::new(); self.grades.len()];
        let mut safer = 0.0;
        for same in cohorts.chunk_by(|a, b| a.log_odds == b.log_odds) {
            let here: f64 = same.iter().map(expected).sum();
            let group = (safer + here / 2.0) / all_expected * RISK_GROUPS.len() as f64;
            by_risk[(group as usize).min(RISK_GROUPS.len() - 1)].extend(same);
            safer += here;
            if let Some(grade) = grade_of(sigmoid(same[0].log_odds), &self.grades) {
                by_grade[grade].extend(same);
            }
        }
        let curves = |names: Vec<&str>, groups: Vec<Vec<Cohort>>| {
            let curves = names.into_iter().zip(groups).map(|(name, cohorts)| self.curve(name, &cohorts));
            curves.filter(|curve| !curve.points.is_empty()).collect()
        };
        TermStructure {
            overall: self.curve("all loans", &cohorts),
            by_risk: curves(RISK_GROUPS.into(), by_risk),
            by_grade: curves(self.grades.iter().map(|grade| &*grade.name).collect(), by_grade),
            vintages: self.vintages(),
        }
    }

    fn curve(&self, name: &str, cohorts: &[Cohort]) -> TermCurve {
        let timing = &self.timing;
        let longest = cohorts.iter().map(|cohort| cohort.watch.months()).max().unwrap_or(0);
        let last = longest.min(timing.last_horizon());
        let is_shown = |month: &u32| {
            month.is_multiple_of(last.div_ceil(POINTS)) || timing.horizons.contains(month) || *month == last
        };
        let odds: Vec<_> = cohorts.iter().map(|cohort| libm::exp(cohort.log_odds)).collect();
        let point = |months: u32| {
            let by_watch = self.watches.counted_at(months, timing);
            let factor = libm::exp(timing.shift(months));
            let mut totals = Totals::default();
            let mut expected = 0.0;
            let mut variance = 0.0;
            for (cohort, odds) in cohorts.iter().zip(&odds) {
                let counted = by_watch[cohort.watch.code()];
                let weight = cohort.weight * counted.share;
                let probability = odds * factor / (1.0 + odds * factor);
                *totals.of_mut(counted.outcome) += weight;
                expected += weight * probability;
                variance += weight * probability * (1.0 - probability);
            }
            (totals.sum() >= FEWEST_LOANS * self.so_far.row_weight()).then(|| TermPoint {
                months,
                predicted: expected / totals.sum(),
                observed: totals.rate(),
                std_error: (variance * self.so_far.evidence_weight()).sqrt() / totals.sum(),
            })
        };
        TermCurve {
            name: name.into(),
            points: (timing.first_month..=last).filter(is_shown).filter_map(point).collect(),
        }
    }

    fn vintages(&self) -> Vec<Vintage> {
        let Watches { of_rows, quarters, longest, has_months } = &*self.watches;
        if quarters.is_empty() || !has_months {
            return Vec::new();
        }
        // By quarter and month: the loans whose watch ended then.
        let mut ends = BTreeMap::<u16, Vec<Totals>>::new();
        let new_months = || vec![Totals::default(); *longest as usize + 1];
        for (block, (watches, quarters)) in of_rows.iter().zip(quarters).enumerate() {
            for row in self.so_far.taking_part(block) {
                let totals = &mut ends.entry(quarters[row]).or_insert_with(new_months)[watches[row].months() as usize];
                *totals.of_mut(watches[row].outcome_so_far()) += self.so_far.weight(block, row);
            }
        }
        let is_by_year = ends.len() > MOST_QUARTERS.into();
        let mut named = BTreeMap::<String, Vec<Totals>>::new();
        for (quarter, months) in ends {
            let year = quarter / 4;
            let name = if is_by_year { year.to_string() } else { format!("{year}-Q{}", quarter % 4 + 1) };
            for (sum, totals) in named.entry(name).or_insert_with(new_months).iter_mut().zip(months) {
                *sum += totals;
            }
        }
        let newest = named.len().saturating_sub(MOST_VINTAGES);
        let vintage = |(name, ends): (String, Vec<Totals>)| Vintage { name, observed: self.kaplan_meier(&ends[1..]) };
        named.into_iter().skip(newest).map(vintage).filter(|vintage| !vintage.observed.is_empty()).collect()
    }

    fn kaplan_meier(&self, ends: &[Totals]) -> Vec<f64> {
        let mut at_risk: f64 = ends.iter().map(|totals| totals.sum()).sum();
        let mut surviving = 1.0;
        let mut defaulted = Vec::new();
        for totals in ends.iter().take(self.timing.last_horizon() as usize) {
            if at_risk < FEWEST_LOANS * self.so_far.row_weight() {
                break;
            }
            surviving *= 1.0 - totals.bads / at_risk;
            defaulted.push(1.0 - surviving);
            at_risk -= totals.sum();
        }
        defaulted
    }
}
