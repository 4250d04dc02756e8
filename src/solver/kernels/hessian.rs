//! The Hessian of the mean loss: a matrix product for the dense terms, and look-ups for levels.
//!
//! A row's *curvature* is w·p·(1 − p), and the Hessian sums curvature · x·xᵀ.

use faer::Mat;

use super::levels::{BAND, LevelSums};
use super::products::{Float, add_products};
use super::{Predictor, link, sum_in_groups, tiles, write_scaled};
use crate::base::simd::vectorised;
use crate::base::{Control, Result};
use crate::features::design::Design;
use crate::solver::matrix::{Symmetric, add_scaled};

/// The rows that are multiplied at a time.
pub const PANEL_ROWS: usize = 256;
/// From one column of a panel to the next. It is off a power of two, so that they do not fall on the same cache lines.
pub const STRIDE: usize = PANEL_ROWS + 16;

/// Of the products of dense terms within a block. The blocks are always summed in double precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Twice as fast, and right to about six digits.
    Single,
    Double,
}

pub fn hessian(design: &Design, theta: &[f64], precision: Precision, control: &Control) -> Result<Symmetric> {
    let predictor = Predictor::new(design, theta);
    match precision {
        Precision::Single => HessianSums::<f32>::of_all_blocks(&predictor, control),
        Precision::Double => HessianSums::<f64>::of_all_blocks(&predictor, control),
    }
}

/// Each group has a whole matrix of its own, so a wide design gets fewer.
fn groups(design: &Design) -> usize {
    let affordable = ((1 << 20) / design.terms.len().pow(2)).clamp(2, 32);
    let power_of_two = 1usize << affordable.ilog2();
    power_of_two.min(design.blocks.len())
}

/// What the groups' sums hold between them.
pub fn held_bytes(design: &Design) -> usize {
    let dense = design.dense() + BAND;
    let codes: usize = design.factors.iter().map(|factor| factor.terms.len()).sum();
    let doubles = dense * (2 * dense + STRIDE + codes) + codes * codes / 2;
    let panel_of_codes = 6 * PANEL_ROWS * design.factors.len();
    groups(design) * (8 * doubles + panel_of_codes)
}

struct HessianSums<T> {
    /// The lower triangle for the dense terms, column by column.
    dense: Vec<f64>,
    /// The same for the block in hand.
    of_block: Vec<T>,
    levels: LevelSums,
    /// Room for some rows of the dense terms, column by column, each row scaled by the root of its curvature.
    panel: Vec<T>,
}

impl<T: Float> HessianSums<T> {
    fn of_all_blocks(predictor: &Predictor, control: &Control) -> Result<Symmetric> {
        let design = predictor.design;
        let add_block = |sums: &mut Self, block| sums.add_block(predictor, block);
        Ok(Self::mean(sum_in_groups(design.rows, groups(design), control, || Self::new(design), add_block)?, design))
    }

    fn new(design: &Design) -> Self {
        let dense = design.dense();
        Self {
            dense: vec![0.0; dense * dense],
            of_block: vec![T::default(); dense * dense],
            levels: LevelSums::new(design),
            panel: vec![T::default(); STRIDE * dense.next_multiple_of(BAND)],
        }
    }

    fn mean(groups: Vec<Self>, design: &Design) -> Symmetric {
        let dense = design.dense();
        let size = design.terms.len();
        let mut matrix = Mat::zeros(size, size);
        for group in groups {
            for (column, sums) in group.dense.chunks_exact(dense).enumerate() {
                add_scaled(&mut matrix.col_as_slice_mut(column)[..dense], 1.0, sums);
            }
            group.levels.add_to(&mut matrix, design);
        }
        let share = 1.0 / design.rows.count() as f64;
        for column in 0..size {
            // An indicator is its own square, so its diagonal is its product with the intercept.
            matrix[(column, column)] =
                if column < dense { matrix[(column, column)] * share } else { matrix[(column, 0)] };
            for row in column + 1..size {
                matrix[(row, column)] *= share;
                matrix[(column, row)] = matrix[(row, column)];
            }
        }
        Symmetric(matrix)
    }

    fn add_block(&mut self, predictor: &Predictor, block: usize) {
        let design = predictor.design;
        let roots = roots_of_curvature(predictor, block);
        for rows in tiles(roots.len(), PANEL_ROWS) {
            for (term, out) in self.panel.chunks_exact_mut(STRIDE).take(design.dense()).enumerate() {
                write_scaled(&design.blocks[block], term, rows.clone(), &roots[rows.clone()], out);
            }
            add_products(&self.panel, rows.len(), design.dense(), &mut self.of_block);
            if !design.factors.is_empty() {
                vectorised!(self.levels.add_panel(design, block, rows, &self.panel));
            }
        }
        for (sum, part) in self.dense.iter_mut().zip(&mut self.of_block) {
            *sum += std::mem::take(part).into();
        }
    }
}

/// The weights are brought to a mean of 1, so that their scale cannot overflow single precision.
fn roots_of_curvature(predictor: &Predictor, block: usize) -> Vec<f64> {
    let rows = predictor.design.rows;
    let scale = rows.count() as f64 / rows.total();
    let mut values = predictor.margins(block);
    let mut weights = Vec::new();
    rows.effective_weights(block, &mut weights);
    vectorised!(|FMA| for (value, weight) in values.iter_mut().zip(&weights) {
        *value = (scale * weight * link::variance::<FMA>(*value)).sqrt();
    });
    values
}
