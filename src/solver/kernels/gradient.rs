//! Log-odds, loss, residual and gradient in one pass.

use super::predictor::PREFETCH_HALF;
use super::{GROUPS, Predictor, RUN, TILE_ROWS, link, prefetch, sum_in_groups, tiles, write_weights};
use crate::base::simd::{self, fma, vectorised};
use crate::base::{Control, Result};
use crate::features::design::{Design, Reader};
use crate::table::packed::each_code;

/// The mean loss and its gradient, without penalties.
pub struct LossAndGradient {
    pub loss: f64,
    pub gradient: Vec<f64>,
}

pub fn loss_and_gradient(design: &Design, theta: &[f64], control: &Control) -> Result<LossAndGradient> {
    let predictor = Predictor::new(design, theta);
    let add_block = |sums: &mut GradientSums, block| vectorised!(|FMA| sums.add_block::<FMA>(&predictor, block));
    let groups = sum_in_groups(design.rows, GROUPS, control, || GradientSums::new(design), add_block)?;
    Ok(GradientSums::mean(&groups, design))
}

pub struct GradientSums {
    loss: f64,
    /// By dense term.
    dense: Vec<f64>,
    /// By factor and code, each in the four parts that [`simd::scatter`] keeps.
    levels: Vec<Vec<[f64; 4]>>,
    /// Room for one tile.
    residuals: Vec<f64>,
    losses: Vec<f64>,
}

impl GradientSums {
    pub fn new(design: &Design) -> Self {
        let tile_rows = if let [only] = &design.rows.outcomes[..] { only.len().min(TILE_ROWS) } else { TILE_ROWS };
        Self {
            loss: 0.0,
            dense: vec![0.0; design.dense()],
            levels: design.factors.iter().map(|factor| vec![[0.0; 4]; factor.terms.len()]).collect(),
            residuals: vec![0.0; tile_rows],
            losses: vec![0.0; tile_rows],
        }
    }

    pub fn mean(groups: &[Self], design: &Design) -> LossAndGradient {
        let mut loss = 0.0;
        let mut gradient = vec![0.0; design.terms.len()];
        for group in groups {
            loss += group.loss;
            for (sum, part) in gradient.iter_mut().zip(&group.dense) {
                *sum += part;
            }
            for (factor, levels) in design.factors.iter().zip(&group.levels) {
                for (term, [a, b, c, d]) in factor.terms.iter().zip(levels) {
                    if let Some(term) = term {
                        gradient[*term] += (a + b) + (c + d);
                    }
                }
            }
        }
        let total = design.rows.total();
        LossAndGradient { loss: loss / total, gradient: gradient.iter().map(|sum| sum / total).collect() }
    }

    #[inline(always)]
    pub fn add_block<const FMA: bool>(&mut self, predictor: &Predictor, at: usize) {
        let design = predictor.design;
        let block = &design.blocks[at];
        let outcomes = &design.rows.outcomes[at];
        for rows in tiles(outcomes.len(), TILE_ROWS) {
            let residuals = &mut self.residuals[..rows.len()];
            let losses = &mut self.losses[..rows.len()];
            predictor.log_odds::<FMA, PREFETCH_HALF>(at, rows.clone(), residuals);
            write_weights(design.rows, at, rows.clone(), losses);
            link::to_residuals_and_losses::<FMA>(residuals, losses, &outcomes[rows.clone()]);
            self.loss += simd::sum(losses);
            self.dense[0] += simd::sum(residuals);

            let next = predictor.next_tile(at, &rows);
            for ((term, next_term), sum) in block.dense.iter().zip(&next.block.dense).zip(&mut self.dense[1..]) {
                *sum += term.read(rows.clone(), Dot::<FMA> { residuals, next_tile: next_term.address(next.row) });
            }
            for (codes, levels) in block.codes.iter().zip(&mut self.levels) {
                each_code!(*codes, |codes| simd::scatter(&codes[rows.clone()], residuals, levels));
            }
        }
    }
}

/// Sums value · residual, and meanwhile prefetches the second half of the column's next tile.
struct Dot<'a, const FMA: bool> {
    residuals: &'a [f64],
    next_tile: *const u8,
}

impl<const FMA: bool> Reader for Dot<'_, FMA> {
    type Output = f64;

    #[inline(always)]
    fn read<T: Copy>(self, stored: &[T], unit: f64, value: impl Fn(T) -> f64) -> f64 {
        let (runs, rest) = stored.as_chunks::<RUN>();
        let (residuals, rest_residuals) = self.residuals.as_chunks::<RUN>();
        let mut lanes = [0.0; RUN];
        for (at, (run, residuals)) in runs.iter().zip(residuals).enumerate() {
            prefetch(self.next_tile, runs.len() + at, size_of_val(run) / PREFETCH_HALF);
            for row in 0..RUN {
                lanes[row] = fma::<FMA>(value(run[row]), residuals[row], lanes[row]);
            }
        }
        // Going through memory here keeps the compiler from splitting the loop above into scalars.
        let lanes = std::hint::black_box(lanes);
        let mut sum = simd::total(std::array::from_fn(|at| lanes[at] + lanes[at + simd::LANES]));
        for (stored, residual) in rest.iter().zip(rest_residuals) {
            sum = fma::<FMA>(value(*stored), *residual, sum);
        }
        sum * unit
    }
}
