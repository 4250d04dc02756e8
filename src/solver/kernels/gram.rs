//! A matrix that is singular just where terms are collinear.

use std::sync::Arc;

use faer::Mat;
use rayon::prelude::*;

use super::{Precision, hessian, tiles};
use crate::base::{Control, Result};
use crate::features::design::Design;
use crate::features::{Rows, SKIP};
use crate::solver::matrix::Symmetric;

/// A row is scaled down to this many times a term's usual size.
const EXTREME: f64 = 100.0;
/// The rows get weights of their own, which a large table has no room for all at once.
const BLOCKS_AT_ONCE: usize = 256;
const MANTISSA_BITS: u32 = 52;

/// The Hessian at θ = 0, where every row counts, with extreme rows scaled down. One row that holds 999999999 in two
/// columns would otherwise make them look alike.
pub fn gram(design: &Design, control: &Control) -> Result<Symmetric> {
    let usual_sizes: Vec<_> = (1..design.dense()).into_par_iter().map(|term| usual_size(design, term)).collect();
    control.check()?;
    let terms = design.terms.len();
    let mut mean = Symmetric(Mat::zeros(terms, terms));
    let mut total = 0.0;
    for blocks in tiles(design.blocks.len(), BLOCKS_AT_ONCE) {
        let weights = blocks.clone().into_par_iter().map(|block| taming_weights(design, block, &usual_sizes));
        let rows = Rows::new(design.rows.outcomes[blocks.clone()].to_vec(), Some(Arc::new(weights.collect())));
        if rows.total() == 0.0 {
            continue;
        }
        let part = Design {
            rows: &rows,
            blocks: design.blocks[blocks].to_vec(),
            terms: design.terms.clone(),
            factors: design.factors.clone(),
        };
        let part_mean = hessian(&part, &vec![0.0; terms], Precision::Double, control)?;
        total += rows.total();
        let share = rows.total() / total;
        for column in 0..terms {
            for (mean, part) in mean.0.col_as_slice_mut(column).iter_mut().zip(part_mean.column(column)) {
                *mean += share * (part - *mean);
            }
        }
    }
    Ok(mean)
}

/// About the geometric mean of a term's values that are not zero, from the mean of their binary exponents.
fn usual_size(design: &Design, term: usize) -> f64 {
    let mut exponents = 0;
    let mut count = 0;
    for (block, outcomes) in design.rows.outcomes.iter().enumerate() {
        for (value, outcome) in design.values(term, block, 0..outcomes.len()).into_iter().zip(outcomes) {
            if value != 0.0 && *outcome != SKIP {
                exponents += value.abs().to_bits() >> MANTISSA_BITS;
                count += 1;
            }
        }
    }
    exponents.checked_div(count).map_or(1.0, |exponent| f64::from_bits(exponent << MANTISSA_BITS))
}

/// 1 for an ordinary row. For an extreme one, the weight that has the effect of scaling it down.
fn taming_weights(design: &Design, block: usize, usual_sizes: &[f64]) -> Vec<f64> {
    let rows = design.rows.outcomes[block].len();
    let mut excesses = vec![1f64; rows];
    for (term, usual) in (1..).zip(usual_sizes) {
        for (excess, value) in excesses.iter_mut().zip(design.values(term, block, 0..rows)) {
            *excess = excess.max(value.abs() / (EXTREME * usual));
        }
    }
    excesses.into_iter().map(|excess| 1.0 / (excess * excess)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::design::Dense;
    use crate::features::{GOOD, Role, TermKey};

    #[test]
    fn the_parts_of_a_large_table_count_by_their_rows() {
        // The first part has x = 1, the second no row, and the third, of a quarter as many rows, x = 6.
        let blocks = 2 * BLOCKS_AT_ONCE + BLOCKS_AT_ONCE / 4;
        let outcomes = (0..blocks).map(|block| vec![if block / BLOCKS_AT_ONCE == 1 { SKIP } else { GOOD }]);
        let rows = Rows::new(outcomes.collect(), None);
        let mut design = Design::intercept(&rows);
        let values = |block| Dense::plain(if block < BLOCKS_AT_ONCE { &[1.0] } else { &[6.0] });
        design.push_dense(TermKey { variable: 0, role: Role::Value }, 0.0, 1.0, values);
        let gram = gram(&design, &Control::default()).unwrap();
        // The means of x and x² are 2 and 8, and the curvature at θ = 0 is 1/4.
        assert!((gram.column(1)[0] - 0.5).abs() < 1e-12 && (gram.column(1)[1] - 2.0).abs() < 1e-12);
    }
}
