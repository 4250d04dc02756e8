//! The paired test of two AUCs on the same rows, from DeLong, DeLong and Clarke-Pearson (1988). For groups, each
//! one's placements are summed, as Obuchowski (1997) does.

use rayon::prelude::*;

use super::Ranking;
use crate::base::sortable;
use crate::features::{BAD, ByClass, Rows, Totals};
use crate::model::PairedTest;
use crate::scoring::Scores;

/// Weighted means of the gap between a row's placements under the two models.
#[derive(Default)]
struct Gaps {
    squares: ByClass<f64>,
    /// Among the bads. It is the difference of the AUCs.
    mean: f64,
}

/// `scores` and `rankings` are those of the two models, in the same order.
pub fn paired_test(scores: [&Scores; 2], rankings: [&Ranking; 2], rows: &Rows) -> PairedTest {
    let gap_of = |block: usize, row: usize| {
        let [ours, theirs] =
            [0, 1].map(|model| placement(rankings[model], scores[model][block][row], rows.outcomes[block][row]));
        ours - theirs
    };
    let gaps_in_block = |block: usize| {
        let mut gaps = Gaps::default();
        for row in rows.taking_part(block) {
            let outcome = rows.outcomes[block][row];
            let gap = gap_of(block, row);
            let share = rows.weight(block, row) / rows.totals.of(outcome);
            *gaps.squares.of_mut(outcome) += share * gap * gap;
            if outcome == BAD {
                gaps.mean += share * gap;
            }
        }
        gaps
    };
    let blocks: Vec<_> = (0..rows.outcomes.len()).into_par_iter().map(gaps_in_block).collect();
    let squares: Totals = blocks.iter().map(|gaps| gaps.squares).sum();
    let difference: f64 = blocks.iter().map(|gaps| gaps.mean).sum();
    let std_error = match rows.are_independent() {
        true => rankings[0].std_error(squares, difference),
        false => Some(std_error_of_dependent_rows(rows, difference, gap_of)),
    };
    // Two models that rank every row alike do not differ at all.
    let z = std_error.map(|error| if difference == 0.0 { 0.0 } else { difference / error }).filter(|z| z.is_finite());
    PairedTest { difference, std_error, z, p_value: z.map(|z| rows.null_distribution().p_value(z)) }
}

/// Of the `mean` that each class's placements have.
pub(super) fn std_error_of_dependent_rows(
    rows: &Rows,
    mean: f64,
    placement: impl Fn(usize, usize) -> f64 + Sync,
) -> f64 {
    rows.variance_of_sum(|block, row| (placement(block, row) - mean) / rows.totals.of(rows.outcomes[block][row])).sqrt()
}

/// The share of the other class against which a row with this score is ranked rightly.
pub(super) fn placement(ranking: &Ranking, score: f64, outcome: u8) -> f64 {
    let key = sortable(score);
    if outcome == BAD { ranking.goods.placement(key) } else { 1.0 - ranking.bads.placement(key) }
}
