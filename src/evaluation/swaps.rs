//! Whom one version would approve and another decline.

use super::Loans;
use super::cohort::class_weights;
use crate::features::{Rows, Totals};
use crate::model::{Decision, FEWEST_ROWS_TO_SHOW, Swap, Swaps};
use crate::scoring::{Scores, sigmoid};

#[derive(Clone, Copy, Default)]
struct Tally {
    weight: f64,
    /// Of the rows with an outcome.
    totals: Totals,
    labelled_rows: u64,
}

/// `scores` and `cutoffs` are this version's, and then the other's.
pub fn swaps(loans: &Loans, scores: [&Scores; 2], cutoffs: [f64; 2]) -> Swaps {
    let mut tallies = [[Tally::default(); 2]; 2];
    let mut add = |rows: &Rows, have_outcomes: bool| {
        for (block, outcomes) in rows.outcomes.iter().enumerate() {
            for row in rows.taking_part(block) {
                let is_declined = |model: usize| {
                    Decision::at(sigmoid(scores[model][block][row]), cutoffs[model]) == Decision::Decline
                };
                let tally = &mut tallies[usize::from(is_declined(0))][usize::from(is_declined(1))];
                tally.weight += rows.weight(block, row);
                if have_outcomes {
                    *tally.totals.of_mut(outcomes[row]) += rows.weight(block, row);
                    tally.labelled_rows += 1;
                }
            }
        }
    };
    add(&loans.labelled, true);
    if let Some(undecided) = &loans.undecided {
        add(undecided, false);
    }
    let swap = |tally: Tally| {
        let can_be_shown = tally.labelled_rows >= FEWEST_ROWS_TO_SHOW;
        Swap {
            rows: tally.weight,
            observed: can_be_shown.then(|| tally.totals.times(class_weights(loans.sampling)).rate()),
        }
    };
    let [[both_approve, only_this], [only_other, both_decline]] = tallies.map(|by_other| by_other.map(swap));
    Swaps { both_approve, only_this, only_other, both_decline }
}
