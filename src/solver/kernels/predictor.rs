//! The log-odds θᵀx of a tile of rows.

use std::ops::Range;

use super::{RUN, TILE_ROWS, link, prefetch, tiles};
use crate::base::simd::{fma, vectorised};
use crate::features::design::{Block, Design, Factor, Reader};
use crate::table::packed::{BYTE_CODES, Codes, each_code};

/// How many parts the next tile is prefetched in. The log-odds prefetch the first, and leave the rest to their caller.
pub const PREFETCH_ALL: usize = 1;
pub const PREFETCH_HALF: usize = 2;

/// θ laid out for a pass.
pub struct Predictor<'a> {
    pub(super) design: &'a Design<'a>,
    theta: &'a [f64],
    /// By factor and code.
    effects: Vec<Vec<f64>>,
}

/// Where a tile starts.
pub struct TileStart<'a> {
    pub block: &'a Block<'a>,
    pub row: usize,
}

impl<'a> Predictor<'a> {
    pub fn new(design: &'a Design<'a>, theta: &'a [f64]) -> Self {
        let by_code = |factor: &Factor| {
            let mut effects = vec![0.0; factor.terms.len().max(BYTE_CODES)];
            for (effect, term) in effects.iter_mut().zip(&factor.terms) {
                *effect = term.map_or(0.0, |term| theta[term]);
            }
            effects
        };
        Self { design, theta, effects: design.factors.iter().map(by_code).collect() }
    }

    #[inline(always)]
    pub(super) fn next_tile(&self, block: usize, rows: &Range<usize>) -> TileStart<'a> {
        match self.design.blocks.get(block + 1) {
            Some(next) if rows.end == self.design.rows.outcomes[block].len() => TileStart { block: next, row: 0 },
            _ => TileStart { block: &self.design.blocks[block], row: rows.end },
        }
    }

    /// Writes θᵀx for `rows` of a block.
    #[inline(always)]
    pub(super) fn log_odds<const FMA: bool, const PREFETCH: usize>(
        &self,
        block: usize,
        rows: Range<usize>,
        out: &mut [f64],
    ) {
        let next = self.next_tile(block, &rows);
        let block = &self.design.blocks[block];
        out.fill(self.theta[0]);
        for ((term, next_term), slope) in block.dense.iter().zip(&next.block.dense).zip(&self.theta[1..]) {
            if *slope != 0.0 {
                let next_tile = next_term.address(next.row);
                term.read(rows.clone(), AddTerm::<FMA, PREFETCH> { slope: *slope, sums: out, next_tile });
            }
        }
        // Two at a time, which halves the trips through `out`.
        for (codes, effects) in block.codes.chunks(2).zip(self.effects.chunks(2)) {
            if let ([Codes::U8(first_codes), Codes::U8(second_codes)], [first, second]) = (codes, effects) {
                let first = &first[..BYTE_CODES];
                let second = &second[..BYTE_CODES];
                for ((sum, a), b) in out.iter_mut().zip(&first_codes[rows.clone()]).zip(&second_codes[rows.clone()]) {
                    *sum += first[usize::from(*a)] + second[usize::from(*b)];
                }
                continue;
            }
            for (codes, effects) in codes.iter().zip(effects.iter().map(Vec::as_slice)) {
                each_code!(*codes, |codes| for (sum, code) in out.iter_mut().zip(&codes[rows.clone()]) {
                    *sum += effects[usize::from(*code)];
                });
            }
        }
    }

    /// The log-odds of each row's own outcome; 0 where it is skipped.
    pub fn margins(&self, block: usize) -> Vec<f64> {
        let outcomes = &self.design.rows.outcomes[block];
        let mut margins = vec![0.0; outcomes.len()];
        vectorised!(|FMA| {
            for rows in tiles(outcomes.len(), TILE_ROWS) {
                self.log_odds::<FMA, PREFETCH_ALL>(block, rows.clone(), &mut margins[rows]);
            }
            for (value, outcome) in margins.iter_mut().zip(outcomes) {
                *value = link::margin(*value, *outcome);
            }
        });
        margins
    }
}

/// Adds slope · value to each row's sum.
struct AddTerm<'a, const FMA: bool, const PREFETCH: usize> {
    slope: f64,
    sums: &'a mut [f64],
    next_tile: *const u8,
}

impl<const FMA: bool, const PREFETCH: usize> Reader for AddTerm<'_, FMA, PREFETCH> {
    type Output = ();

    #[inline(always)]
    fn read<T: Copy>(self, stored: &[T], unit: f64, value: impl Fn(T) -> f64) {
        let slope = self.slope * unit;
        let (runs, rest) = stored.as_chunks::<RUN>();
        let (sums, rest_sums) = self.sums.as_chunks_mut::<RUN>();
        for (at, (sums, run)) in sums.iter_mut().zip(runs).enumerate() {
            prefetch(self.next_tile, at, size_of_val(run) / PREFETCH);
            let run = *run;
            for row in 0..RUN {
                sums[row] = fma::<FMA>(value(run[row]), slope, sums[row]);
            }
        }
        for (sum, stored) in rest_sums.iter_mut().zip(rest) {
            *sum = fma::<FMA>(value(*stored), slope, *sum);
        }
    }
}
