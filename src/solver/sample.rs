//! A reweighted sample of a large table, whose curvature stands in for the whole table's.

use std::mem::take;
use std::sync::Arc;

use rayon::prelude::*;

use super::kernels::group_of_blocks;
use crate::base::Random;
use crate::features::design::{Block, Dense, Design, Factor};
use crate::features::{ByClass, Draw, Rows};
use crate::table::packed::{Codes, each_code};

/// Rows of each class that every level should have in the sample, or all that it has.
const ROWS_PER_LEVEL: f64 = 16.0;
const MOST_BLOCKS: usize = 16;

/// The rows to aim for, or `None` where a sample would save nothing.
pub fn size(design: &Design) -> Option<usize> {
    let dense = design.dense();
    let size = (2_000_000 / dense).clamp(8 * dense, 32_768.max(8 * dense));
    (design.rows.count() as usize > 3 * size).then_some(size)
}

pub fn bytes(design: &Design) -> usize {
    let rows_for_levels = 2 * ROWS_PER_LEVEL as usize * (design.terms.len() - design.dense());
    let row_bytes = 8 * design.dense() + 2 * design.factors.len() + 16;
    size(design).map_or(0, |size| (size + rows_for_levels) * row_bytes)
}

/// How a sample's rows are shared between the classes.
#[derive(Clone, Copy)]
pub enum Classes {
    /// Half each, which suits the curvature near the optimum better than at the start.
    Balanced,
    AsFound,
}

pub struct Sample {
    pub rows: Rows,
    blocks: Vec<DrawnRows>,
}

/// One block of the sample, drawn from several of the table.
struct DrawnRows {
    /// By term and row.
    dense: Vec<Vec<f64>>,
    /// By factor and row.
    codes: Vec<Vec<u16>>,
    /// These two move to the sample's `rows` once it is drawn.
    outcomes: Vec<u8>,
    weights: Vec<f64>,
}

impl Sample {
    pub fn draw(design: &Design, size: usize, classes: Classes) -> Self {
        let rates = Rates::new(design, size, classes);
        let count = MOST_BLOCKS.min(design.blocks.len());
        let draw_block = |group: usize| {
            let mut drawn = DrawnRows::with_capacity(design, size / count * 9 / 8);
            for block in group_of_blocks(group, count, design.blocks.len()) {
                drawn.draw_from(design, block, &rates.by_row(design, block));
            }
            drawn
        };
        let mut blocks: Vec<_> = (0..count).into_par_iter().map(draw_block).collect();
        let outcomes = blocks.iter_mut().map(|block| take(&mut block.outcomes)).collect();
        let weights = blocks.iter_mut().map(|block| take(&mut block.weights)).collect();
        Self { rows: Rows::new(outcomes, Some(Arc::new(weights))), blocks }
    }

    /// The sample with the terms of the design that it was drawn from.
    pub fn design(&self, whole: &Design) -> Design<'_> {
        let blocks = self.blocks.iter().map(|drawn| Block {
            dense: drawn.dense.iter().map(|values| Dense::plain(values)).collect(),
            codes: drawn.codes.iter().map(|codes| Codes::U16(codes)).collect(),
        });
        Design {
            rows: &self.rows,
            blocks: blocks.collect(),
            terms: whole.terms.clone(),
            factors: whole.factors.clone(),
        }
    }
}

impl DrawnRows {
    fn with_capacity(design: &Design, rows: usize) -> Self {
        Self {
            dense: (1..design.dense()).map(|_| Vec::with_capacity(rows)).collect(),
            codes: vec![Vec::new(); design.factors.len()],
            outcomes: Vec::new(),
            weights: Vec::new(),
        }
    }

    fn draw_from(&mut self, design: &Design, block: usize, rates: &[f32]) {
        let rows = design.rows;
        let outcomes = &rows.outcomes[block];
        let mut random = Random::new(block as u64);
        let mut draw = Draw::new(1.0, random.unit());
        let mut weights = Vec::new();
        rows.effective_weights(block, &mut weights);
        let mut drawn = Vec::new();
        for (row, (weight, rate)) in weights.into_iter().zip(rates).enumerate().filter(|(_, (weight, _))| *weight > 0.0)
        {
            let chance = f64::from(*rate) * weight;
            let stands_for = if chance >= 1.0 {
                Some(weight)
            } else {
                draw.offer(chance, &mut random).map(|times| times * weight / chance)
            };
            if let Some(stands_for) = stands_for {
                drawn.push(row);
                self.weights.push(stands_for);
            }
        }

        self.outcomes.extend(drawn.iter().map(|row| outcomes[*row]));
        for (term, out) in design.blocks[block].dense.iter().zip(&mut self.dense) {
            term.gather(outcomes.len(), drawn.iter().copied(), out);
        }
        for (codes, out) in design.blocks[block].codes.iter().zip(&mut self.codes) {
            out.extend(drawn.iter().map(|row| codes.get(*row) as u16));
        }
    }
}

/// The chance that one unit of weight is drawn.
struct Rates {
    by_class: ByClass<f32>,
    /// By factor and code. A row has the highest of its class's rate and its levels'.
    by_level: Vec<Vec<ByClass<f32>>>,
}

impl Rates {
    fn new(design: &Design, size: usize, classes: Classes) -> Self {
        let class_rate = |class_total: f64| match classes {
            Classes::Balanced => (size as f64 / (2.0 * class_total)) as f32,
            Classes::AsFound => (size as f64 / design.rows.total()) as f32,
        };
        let level_rates = |factor: &Factor| {
            factor.totals.iter().map(|totals| totals.map(|total| (ROWS_PER_LEVEL / total) as f32)).collect()
        };
        Self {
            by_class: design.rows.totals.map(class_rate),
            by_level: design.factors.iter().map(level_rates).collect(),
        }
    }

    /// A level without rows of a class has an infinite rate for it, which no row takes.
    fn is_raised_by(&self, level: ByClass<f32>) -> bool {
        let raises = |level: f32, class: f32| level.is_finite() && level > class;
        raises(level.goods, self.by_class.goods) || raises(level.bads, self.by_class.bads)
    }

    fn by_row(&self, design: &Design, block: usize) -> Vec<f32> {
        let outcomes = &design.rows.outcomes[block];
        let mut rates: Vec<_> = outcomes.iter().map(|outcome| *self.by_class.of(*outcome)).collect();
        for (codes, by_code) in design.blocks[block].codes.iter().zip(&self.by_level) {
            if !by_code.iter().any(|level| self.is_raised_by(*level)) {
                continue;
            }
            each_code!(*codes, |codes| for ((rate, code), outcome) in rates.iter_mut().zip(codes).zip(outcomes) {
                *rate = rate.max(*by_code[usize::from(*code)].of(*outcome));
            });
        }
        rates
    }
}
