//! The reasons for a refusal: what raised a record's risk most above the average.

use std::hint::select_unpredictable;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Scorer, Tile};
use crate::base::simd::vectorised;

/// The most reasons given.
pub const REASONS: usize = 4;

/// Less than this is a rounding error on a value that is exactly average.
pub const LEAST_ADVERSE: f64 = 1e-12;

#[derive(Serialize, ToSchema)]
pub struct Reason<'a> {
    /// Of features that share the code, the one that contributes most.
    pub feature: &'a str,
    /// The lender's own, from `reason_codes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<&'a str>,
    pub contribution: f64,
    /// Of `feature`, among the scorer's.
    #[serde(skip)]
    pub(super) position: usize,
}

/// The rows that are ranked side by side. Row by row, each comparison would be a branch that cannot be foreseen.
const LANES: usize = 4;

/// The worst reason groups of some rows, by rank and then by row.
#[derive(Clone, Copy)]
pub struct Ranking {
    contributions: [[f64; LANES]; REASONS],
    groups: [[usize; LANES]; REASONS],
}

impl Ranking {
    const EMPTY: Self = Self { contributions: [[LEAST_ADVERSE; LANES]; REASONS], groups: [[0; LANES]; REASONS] };

    /// Of equal contributions, the one that was offered first stays ahead.
    #[inline(always)]
    fn offer(&mut self, group: usize, offered: &[f64; LANES]) {
        // What gives way is carried down to the next rank.
        let mut carried = *offered;
        let mut carried_groups = [group; LANES];
        for (contributions, groups) in self.contributions.iter_mut().zip(&mut self.groups) {
            for lane in 0..LANES {
                let held = contributions[lane];
                let holder = groups[lane];
                let gives_way = offered[lane] > held;
                contributions[lane] = select_unpredictable(gives_way, carried[lane], held);
                groups[lane] = select_unpredictable(gives_way, carried_groups[lane], holder);
                carried[lane] = select_unpredictable(gives_way, held, carried[lane]);
                carried_groups[lane] = select_unpredictable(gives_way, holder, carried_groups[lane]);
            }
        }
    }
}

/// Ranks the reason groups of each row of an explained tile.
pub(super) fn rank(tile: &Tile, rankings: &mut Vec<Ranking>) {
    rankings.clear();
    vectorised!(for first in (0..tile.log_odds().len()).step_by(LANES) {
        let mut ranking = Ranking::EMPTY;
        for (at, group) in tile.scorer.reason_groups.iter().enumerate() {
            let mut sums = [0.0; LANES];
            for feature in group {
                let rest = &tile.contributions(*feature)[first..];
                let padded = || std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0));
                let contributions: [f64; LANES] = rest.first_chunk().copied().unwrap_or_else(padded);
                sums = std::array::from_fn(|lane| sums[lane] + contributions[lane]);
            }
            ranking.offer(at, &sums);
        }
        rankings.push(ranking);
    });
}

/// Worst first. Of equal ones, the model's earlier feature comes first.
pub fn worst<'a>(tile: &Tile<'a>, row: usize) -> Vec<Reason<'a>> {
    let scorer: &Scorer = tile.scorer;
    let ranking = &tile.rankings()[row / LANES];
    let mut worst = Vec::with_capacity(REASONS);
    for rank in 0..REASONS {
        let contribution = ranking.contributions[rank][row % LANES];
        if contribution <= LEAST_ADVERSE {
            break;
        }
        let group = &scorer.reason_groups[ranking.groups[rank][row % LANES]];
        let mut largest = group[0];
        for feature in &group[1..] {
            if tile.contribution(*feature, row) > tile.contribution(largest, row) {
                largest = *feature;
            }
        }
        let feature = &scorer.features[largest];
        let code = feature.reason_code.as_deref();
        worst.push(Reason { feature: &feature.name, code, contribution, position: largest });
    }
    worst
}
