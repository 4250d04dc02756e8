//! Scored loans, gathered into the few thousand kinds that differ in their watch or their risk.

use super::{Watch, Watches};
use crate::features::Rows;

/// Log-odds are told apart to this fraction of 1. Taking each step's mean then moves a sum of probabilities by 1 in 6,000.
const STEPS: f64 = 16.0;
const FARTHEST: f64 = 24.0;
const PLACES: usize = (2.0 * FARTHEST * STEPS) as usize + 1;

/// Loans with the same watch, and almost the same log-odds.
#[derive(Clone, Copy)]
pub struct Cohort {
    pub watch: Watch,
    pub log_odds: f64,
    pub weight: f64,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    weight: f64,
    log_odds: f64,
}

/// Without `scores`, which are by block and row, every loan has log-odds of 0.
pub fn cohorts(watches: &Watches, rows: &Rows, scores: Option<&[Vec<f64>]>) -> Vec<Cohort> {
    let mut sums = vec![Vec::new(); watches.possible().count()];
    let mut weights = Vec::new();
    for (block, of_rows) in watches.of_rows.iter().enumerate() {
        rows.effective_weights(block, &mut weights);
        for (row, (watch, weight)) in of_rows.iter().zip(&weights).enumerate().filter(|(_, (_, weight))| **weight > 0.0)
        {
            let log_odds = scores.map_or(0.0, |scores| scores[block][row].clamp(-FARTHEST, FARTHEST));
            let of_watch = &mut sums[watch.code()];
            if of_watch.is_empty() {
                *of_watch = vec![Sums::default(); PLACES];
            }
            let sums = &mut of_watch[((log_odds + FARTHEST) * STEPS) as u32 as usize];
            sums.weight += weight;
            sums.log_odds += weight * log_odds;
        }
    }
    let mut cohorts = Vec::new();
    for (watch, of_watch) in watches.possible().zip(sums) {
        for Sums { weight, log_odds } in of_watch.into_iter().filter(|sums| sums.weight > 0.0) {
            cohorts.push(Cohort { watch, log_odds: log_odds / weight, weight });
        }
    }
    cohorts
}
