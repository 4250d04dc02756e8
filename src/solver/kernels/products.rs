//! Sums the products of every two columns of a panel.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};

use super::hessian::STRIDE;

/// What a panel is made of.
pub trait Float: ComplexField + Copy + Default + Into<f64> {
    fn nearest(value: f64) -> Self;

    /// Adds panelᵀ·panel to the lower triangle of `sums`. The panel has room for its columns up to a multiple of four.
    fn add_products(panel: &[Self], rows: usize, columns: usize, sums: &mut [Self]) {
        multiply(panel, rows, columns, sums);
    }
}

impl Float for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value as Self
    }
}

impl Float for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }

    #[cfg(target_arch = "x86_64")]
    fn add_products(panel: &[Self], rows: usize, columns: usize, sums: &mut [Self]) {
        match crate::base::simd::arch() {
            pulp::Arch::V4(avx_512) if narrow::suits(rows, columns) => {
                narrow::add_products(avx_512, panel, rows, columns, sums)
            }
            _ => multiply(panel, rows, columns, sums),
        }
    }
}

fn multiply<T: Float>(panel: &[T], rows: usize, columns: usize, sums: &mut [T]) {
    let panel = MatRef::from_column_major_slice_with_stride(panel, rows, columns, STRIDE);
    let sums = MatMut::from_column_major_slice_mut(sums, columns, columns);
    let whole = BlockStructure::Rectangular;
    let one = T::nearest(1.0);
    matmul(sums, BlockStructure::TriangularLower, Accum::Add, panel.transpose(), whole, panel, whole, one, Par::Seq);
}

/// With few columns, the library works out most of both triangles, and takes up to twice as long as this.
#[cfg(target_arch = "x86_64")]
mod narrow {
    use pulp::f64x8;
    use pulp::x86::V4;

    use super::STRIDE;

    const MOST_COLUMNS: usize = 80;
    /// The columns on each side of a square of sums, which stays in registers.
    const SIDE: usize = 4;
    /// The rows that fill a register.
    const ROWS: usize = 8;

    type Side = [[f64x8; STRIDE / ROWS]; SIDE];

    pub fn suits(rows: usize, columns: usize) -> bool {
        columns <= MOST_COLUMNS && rows.is_multiple_of(ROWS)
    }

    pub fn add_products(simd: V4, panel: &[f64], rows: usize, columns: usize, sums: &mut [f64]) {
        let registers: &[f64x8] = bytemuck::cast_slice(&panel[..columns.next_multiple_of(SIDE) * STRIDE]);
        let (all_columns, _) = registers.as_chunks::<{ STRIDE / ROWS }>();
        let (sides, _) = all_columns.as_chunks::<SIDE>();
        for (left_at, left) in sides.iter().enumerate() {
            for (right_at, right) in sides.iter().enumerate().skip(left_at) {
                let square = simd.vectorize(
                    #[inline(always)]
                    || square(simd, left, right, rows / ROWS),
                );
                for (column, products) in (left_at * SIDE..columns).zip(&square) {
                    for (row, f64x8(a, b, c, d, e, f, g, h)) in (right_at * SIDE..columns).zip(products) {
                        sums[column * columns + row] += ((a + e) + (c + g)) + ((b + f) + (d + h));
                    }
                }
            }
        }
    }

    /// The products of each left column with each right one, over their first `registers`.
    #[inline(always)]
    fn square(simd: V4, left: &Side, right: &Side, registers: usize) -> [[f64x8; SIDE]; SIDE] {
        let mut sums = [[simd.splat_f64x8(0.0); SIDE]; SIDE];
        for at in 0..registers.min(STRIDE / ROWS) {
            for left_at in 0..SIDE {
                for right_at in 0..SIDE {
                    let sum = &mut sums[left_at][right_at];
                    *sum = simd.mul_add_f64x8(left[left_at][at], right[right_at][at], *sum);
                }
            }
        }
        sums
    }
}
