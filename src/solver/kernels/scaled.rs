//! A dense term's values, each multiplied by its row's factor.

use std::ops::Range;

use super::products::Float;
use crate::base::simd::vectorised;
use crate::features::design::{Block, Reader};

/// `factors` are those of `rows`. Term 0 is the intercept.
pub fn write_scaled<T: Float>(block: &Block, term: usize, rows: Range<usize>, factors: &[f64], out: &mut [T]) {
    let scale = Scale { factors, out };
    vectorised!(match term.checked_sub(1) {
        Some(at) => block.dense[at].read(rows, scale),
        None => scale.read(factors, 1.0, |_| 1.0),
    });
}

struct Scale<'a, T> {
    factors: &'a [f64],
    out: &'a mut [T],
}

impl<T: Float> Reader for Scale<'_, T> {
    type Output = ();

    #[inline(always)]
    fn read<S: Copy>(self, stored: &[S], unit: f64, value: impl Fn(S) -> f64) {
        for ((out, factor), stored) in self.out.iter_mut().zip(self.factors).zip(stored) {
            *out = T::nearest(value(*stored) * (unit * factor));
        }
    }
}
