//! The passes over the data. Each sums fixed groups of blocks in a fixed order, so the thread count never changes a bit.

mod gradient;
mod gram;
mod hessian;
mod levels;
pub mod link;
mod narrow;
mod predictor;
mod products;
mod reach;
mod scaled;

use std::ops::Range;

#[cfg(test)]
pub use gradient::GradientSums;
pub use gradient::{LossAndGradient, loss_and_gradient};
pub use gram::gram;
pub use hessian::{PANEL_ROWS, Precision, STRIDE, held_bytes as hessian_bytes, hessian};
pub use levels::BAND;
pub use predictor::Predictor;
pub use products::add_products;
use rayon::prelude::*;
pub use reach::{reach, reach_of_uncertain};
pub use scaled::write_scaled;

use crate::base::simd;
use crate::base::{Control, Result};
use crate::features::{Rows, SKIP};

/// Rows whose log-odds fit in the first-level cache.
pub const TILE_ROWS: usize = 2048;

/// Rows that are worked on between requests to memory.
const RUN: usize = 32;

/// The groups of blocks in a pass whose sums are small.
const GROUPS: usize = 64;

/// Prefetches the `at`th stretch of `bytes` after `start`. A tile's share of one column is too short for the processor
/// to see it coming, and waiting for it would take longer than the arithmetic.
#[inline(always)]
fn prefetch(start: *const u8, at: usize, bytes: usize) {
    for line in 0..bytes.div_ceil(64) {
        simd::prefetch(start, at * bytes + 64 * line);
    }
}

pub fn tiles(rows: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(size).map(move |start| start..rows.min(start + size))
}

/// Writes the weight of each row in a tile of a block; 0 where it is skipped.
#[inline(always)]
pub fn write_weights(rows: &Rows, block: usize, tile: Range<usize>, out: &mut [f64]) {
    match rows.weights(block) {
        Some(weights) => out.copy_from_slice(&weights[tile.clone()]),
        None => out.fill(1.0),
    }
    for (weight, outcome) in out.iter_mut().zip(&rows.outcomes[block][tile]) {
        simd::replace_if(*outcome == SKIP, weight, 0.0);
    }
}

/// The blocks of one group, when `blocks` are shared evenly among `groups`.
pub fn group_of_blocks(group: usize, groups: usize, blocks: usize) -> Range<usize> {
    group * blocks / groups..(group + 1) * blocks / groups
}

/// Makes a pass in up to `groups` groups of blocks, each with sums of its own, and returns those in order.
pub fn sum_in_groups<S: Send>(
    rows: &Rows,
    groups: usize,
    control: &Control,
    start: impl Fn() -> S + Sync,
    add_block: impl Fn(&mut S, usize) + Sync,
) -> Result<Vec<S>> {
    let blocks = rows.outcomes.len();
    let groups = groups.min(blocks);
    let sum_group = |group: usize| {
        let mut sums = start();
        for block in group_of_blocks(group, groups, blocks) {
            control.check()?;
            add_block(&mut sums, block);
        }
        Ok(sums)
    };
    if groups == 1 { Ok(vec![sum_group(0)?]) } else { (0..groups).into_par_iter().map(sum_group).collect() }
}
