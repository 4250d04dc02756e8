//! Standard errors for rows with groups or sampling weights: H⁻¹ (Σ sᵍ sᵍᵀ) H⁻¹, where sᵍ is a group's summed gradient.

use std::sync::Arc;

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::Solution;
use super::kernels::{Predictor, hessian, link, tiles};
use super::matrix::{Symmetric, add_scaled, dot};
use crate::base::simd::vectorised;
use crate::base::{Control, Result};
use crate::features::curves::product;
use crate::features::design::Design;
use crate::features::{BAD, Groups, Rows};
use crate::table::packed::each_code;

/// The groups' gradients are multiplied in this many parts, whatever the threads, so that the sum has the same bits.
const PARTS: usize = 8;

pub struct Sandwich {
    /// Σ sᵍ sᵍᵀ / W², since the Hessian is that of the mean loss.
    meat: Symmetric,
    /// By term.
    pub(super) variances: Vec<f64>,
    pub(super) design_effect: f64,
}

impl Sandwich {
    /// The variance of a combination of θ, given the inverse Hessian times that combination.
    pub(super) fn variance_along(&self, solved: &[f64]) -> f64 {
        solved.iter().enumerate().map(|(term, value)| value * dot(self.meat.column(term), solved)).sum()
    }
}

/// The bytes that hold every group's gradient at once. With fewer, the groups take several passes.
pub fn gradient_bytes(design: &Design) -> u64 {
    (design.rows.groups().map_or(0, |groups| groups.count) * design.terms.len() * size_of::<f64>()) as u64
}

/// Gives the solution's covariance the sandwich. `bytes` are for the groups' gradients.
pub fn add_to(solution: &mut Solution, design: &Design, bytes: u64, control: &Control) -> Result<()> {
    let Some(covariance) = &mut solution.covariance else { return Ok(()) };
    let rows = design.rows;
    let terms = design.terms.len();
    let residuals = residuals(design, &solution.theta);
    let (mut meat, correction) = match rows.groups() {
        Some(groups) => {
            // The usual correction for few groups, which Stata and statsmodels make too.
            let count = groups.count_in(rows) as f64;
            let correction = count / (count - 1.0) * (rows.loans() - 1.0) / (rows.loans() - terms as f64).max(1.0);
            (of_groups(design, groups, &residuals, bytes, control)?, correction)
        }
        None => (of_rows(design, residuals, control)?, 1.0),
    };
    meat.0 *= correction / rows.total().powi(2);

    let inverse = covariance.factor.inverse();
    let inverse = Symmetric(Mat::from_fn(terms, terms, |row, column| inverse.entry(row, column)));
    let half = product(meat.0.as_ref(), inverse.0.as_ref());
    let variances = (0..terms).map(|term| dot(inverse.column(term), half.col_as_slice(term))).collect();
    // The trace of the slopes' part, once the intercept's own is taken out.
    let trace: f64 = (0..terms).map(|term| half[(term, term)]).sum();
    let of_intercept = meat.0[(0, 0)] / covariance.factor.pivot(0);
    let design_effect = rows.total() * (trace - of_intercept) / (terms - 1).max(1) as f64;
    covariance.sandwich = Some(Sandwich { meat, variances, design_effect });
    Ok(())
}

/// w·(y − p), by block and row.
fn residuals(design: &Design, theta: &[f64]) -> Vec<Vec<f64>> {
    let predictor = Predictor::new(design, theta);
    let of_block = |block: usize| {
        let mut residuals = Vec::new();
        design.rows.effective_weights(block, &mut residuals);
        let margins = predictor.margins(block);
        vectorised!(for ((weight, margin), outcome) in
            residuals.iter_mut().zip(&margins).zip(&design.rows.outcomes[block])
        {
            let (miss, _) = link::miss_and_loss::<false>(*margin);
            *weight *= if *outcome == BAD { miss } else { -miss };
        });
        residuals
    };
    (0..design.blocks.len()).into_par_iter().map(of_block).collect()
}

/// Σ r² x xᵀ. At θ = 0 a row's curvature is a quarter of its weight, so this is a Hessian.
fn of_rows(design: &Design, mut residuals: Vec<Vec<f64>>, control: &Control) -> Result<Symmetric> {
    for residual in residuals.iter_mut().flatten() {
        *residual = 4.0 * residual.powi(2);
    }
    let rows = Rows::new(design.rows.outcomes.clone(), Some(Arc::new(residuals)));
    let mut mean = hessian(&Design { rows: &rows, ..design.clone() }, &vec![0.0; design.terms.len()], control)?;
    mean.0 *= rows.total();
    Ok(mean)
}

fn of_groups(
    design: &Design,
    groups: &Groups,
    residuals: &[Vec<f64>],
    bytes: u64,
    control: &Control,
) -> Result<Symmetric> {
    let terms = design.terms.len();
    let at_once = (bytes as usize / size_of::<f64>() / terms).clamp(1, groups.count);
    let mut meat = Symmetric(Mat::zeros(terms, terms));
    for ids in tiles(groups.count, at_once) {
        let pass = Pass::new(design, groups, residuals, ids.start as u32, ids.len());
        let gradients = pass.gradients(control)?;
        let gradients = MatRef::from_column_major_slice(&gradients, ids.len() + 1, terms);
        let parts: Vec<_> = tiles(ids.len(), ids.len().div_ceil(PARTS)).collect();
        let square = |part: &std::ops::Range<usize>| {
            let part = gradients.subrows(part.start, part.len());
            product(part.transpose(), part)
        };
        for square in parts.par_iter().map(square).collect::<Vec<_>>() {
            for term in 0..terms {
                add_scaled(meat.0.col_as_slice_mut(term), 1.0, square.col_as_slice(term));
            }
        }
    }
    Ok(meat)
}

/// One pass over the rows, for `count` groups from the id `first` on.
struct Pass<'a> {
    design: &'a Design<'a>,
    groups: &'a Groups,
    residuals: &'a [Vec<f64>],
    first: u32,
    count: usize,
    /// Those that have a row of these groups.
    blocks: Vec<usize>,
}

impl<'a> Pass<'a> {
    fn new(design: &'a Design, groups: &'a Groups, residuals: &'a [Vec<f64>], first: u32, count: usize) -> Self {
        let mut pass = Self { design, groups, residuals, first, count, blocks: Vec::new() };
        pass.blocks = (0..groups.ids.len()).filter(|block| pass.slots(*block).any(|slot| slot < count)).collect();
        pass
    }

    /// Each row's place in a column of sums. The rows of other groups share the last one.
    fn slots(&self, block: usize) -> impl Iterator<Item = usize> {
        self.groups.ids[block].iter().map(|id| (id.wrapping_sub(self.first) as usize).min(self.count))
    }

    /// A column of sums for each term.
    fn gradients(&self, control: &Control) -> Result<Vec<f64>> {
        let design = self.design;
        let height = self.count + 1;
        let mut sums = vec![0.0; height * design.terms.len()];
        sums.par_chunks_mut(height).take(design.dense()).enumerate().try_for_each(|(term, sums)| {
            for block in self.blocks.iter().copied() {
                let residuals = &self.residuals[block];
                let values =
                    if term == 0 { vec![1.0; residuals.len()] } else { design.values(term, block, 0..residuals.len()) };
                for ((slot, residual), value) in self.slots(block).zip(residuals).zip(values) {
                    // A row that takes no part may have any value.
                    sums[slot] += if *residual == 0.0 { 0.0 } else { residual * value };
                }
            }
            control.check()
        })?;
        for (at, factor) in design.factors.iter().enumerate() {
            control.check()?;
            for block in self.blocks.iter().copied() {
                each_code!(design.blocks[block].codes[at], |codes| {
                    for ((slot, residual), code) in self.slots(block).zip(&self.residuals[block]).zip(codes) {
                        if let Some(term) = factor.terms[usize::from(*code)] {
                            sums[term * height + slot] += residual;
                        }
                    }
                });
            }
        }
        Ok(sums)
    }
}
