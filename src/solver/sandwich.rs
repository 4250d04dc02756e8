//! Standard errors for rows with groups or sampling weights: H⁻¹ (Σ sᵍ sᵍᵀ) H⁻¹, where sᵍ is a group's summed gradient.

use std::ops::Range;
use std::sync::Arc;

use faer::Mat;
use rayon::prelude::*;

use super::Solution;
use super::kernels::{
    BAND, PANEL_ROWS, Precision, Predictor, STRIDE, add_products, hessian, link, tiles, write_scaled,
};
use super::matrix::{Symmetric, add_scaled, dot};
use crate::base::simd::vectorised;
use crate::base::{Control, Result};
use crate::features::curves::product;
use crate::features::design::Design;
use crate::features::{BAD, Groups, Rows};
use crate::table::packed::each_code;

/// The groups' gradients are multiplied in this many parts, whatever the threads, so that the sum has the same bits.
const PARTS: usize = 2;

/// By group: its gradient in one band of terms.
type Band = Vec<[f64; BAND]>;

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
    (design.rows.groups().map_or(0, |groups| groups.count) * bytes_of_group(design)) as u64
}

fn bytes_of_group(design: &Design) -> usize {
    design.terms.len().next_multiple_of(BAND) * size_of::<f64>()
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
        None => (of_rows(design, residuals, covariance.precision, control)?, 1.0),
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
fn of_rows(
    design: &Design,
    mut residuals: Vec<Vec<f64>>,
    precision: Precision,
    control: &Control,
) -> Result<Symmetric> {
    for residual in residuals.iter_mut().flatten() {
        *residual = 4.0 * residual.powi(2);
    }
    let rows = Rows::new(design.rows.outcomes.clone(), Some(Arc::new(residuals)));
    let mut mean =
        hessian(&Design { rows: &rows, ..design.clone() }, &vec![0.0; design.terms.len()], precision, control)?;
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
    let at_once = (bytes as usize / bytes_of_group(design)).clamp(1, groups.count);
    let mut lower = vec![0.0; terms * terms];
    for ids in tiles(groups.count, at_once) {
        let bands = Pass::new(design, groups, residuals, ids.start as u32, ids.len()).gradients(control)?;
        let parts: Vec<_> = tiles(ids.len(), ids.len().div_ceil(PARTS)).collect();
        let squares: Vec<_> = parts.into_par_iter().map(|part| sum_of_squares(&bands, part, terms)).collect();
        for square in squares {
            add_scaled(&mut lower, 1.0, &square);
        }
    }
    Ok(Symmetric(Mat::from_fn(terms, terms, |row, column| lower[row.min(column) * terms + row.max(column)])))
}

/// The lower triangle of Σ sᵍ sᵍᵀ over some of the groups, column by column.
fn sum_of_squares(bands: &[Band], groups: Range<usize>, terms: usize) -> Vec<f64> {
    let mut lower = vec![0.0; terms * terms];
    let mut panel = vec![0.0; bands.len() * BAND * STRIDE];
    for rows in tiles(groups.len(), PANEL_ROWS) {
        for (band, columns) in bands.iter().zip(panel.chunks_exact_mut(BAND * STRIDE)) {
            for (row, gradient) in band[groups.start..][rows.clone()].iter().enumerate() {
                for (term, sum) in gradient.iter().enumerate() {
                    columns[term * STRIDE + row] = *sum;
                }
            }
        }
        add_products(&panel, rows.len(), terms, &mut lower);
    }
    lower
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
        pass.blocks =
            (0..groups.ids.len()).filter(|block| groups.ids[*block].iter().any(|id| pass.slot(*id) < count)).collect();
        pass
    }

    /// A group's place in a band. The other groups share the last one.
    #[inline(always)]
    fn slot(&self, id: u32) -> usize {
        (id.wrapping_sub(self.first) as usize).min(self.count)
    }

    fn gradients(&self, control: &Control) -> Result<Vec<Band>> {
        let design = self.design;
        let of_band = |at: usize| self.dense_sums(at * BAND..design.dense().min((at + 1) * BAND), control);
        let mut bands: Vec<_> =
            (0..design.terms.len().div_ceil(BAND)).into_par_iter().map(of_band).collect::<Result<_>>()?;
        for (at, factor) in design.factors.iter().enumerate() {
            control.check()?;
            for block in self.blocks.iter().copied() {
                each_code!(design.blocks[block].codes[at], |codes| {
                    for ((id, residual), code) in self.groups.ids[block].iter().zip(&self.residuals[block]).zip(codes) {
                        if let Some(term) = factor.terms[usize::from(*code)] {
                            bands[term / BAND][self.slot(*id)][term % BAND] += residual;
                        }
                    }
                });
            }
        }
        Ok(bands)
    }

    /// `terms` are the band's dense ones, which come first in it.
    fn dense_sums(&self, terms: Range<usize>, control: &Control) -> Result<Band> {
        let mut band = vec![[0.0; BAND]; self.count + 1];
        if terms.is_empty() {
            return Ok(band);
        }
        let mut columns = [[0.0; STRIDE]; BAND];
        for block in self.blocks.iter().copied() {
            control.check()?;
            let ids = &self.groups.ids[block];
            for rows in tiles(ids.len(), PANEL_ROWS) {
                let residuals = &self.residuals[block][rows.clone()];
                for (term, column) in terms.clone().zip(&mut columns) {
                    write_scaled(&self.design.blocks[block], term, rows.clone(), residuals, column);
                }
                vectorised!(for (row, id) in ids[rows].iter().enumerate().take(PANEL_ROWS) {
                    let sums = &mut band[self.slot(*id)];
                    *sums = std::array::from_fn(|term| sums[term] + columns[term][row]);
                });
            }
        }
        Ok(band)
    }
}
