//! Sums the products of every two columns of a panel.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};

use super::hessian::STRIDE;
use super::narrow;

/// What a panel is made of.
pub trait Float: ComplexField + Copy + Default + Into<f64> + narrow::Lane {
    fn nearest(value: f64) -> Self;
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
}

/// Adds panelᵀ·panel to the lower triangle of `sums`. The panel has room for its columns up to a multiple of four.
pub fn add_products<T: Float>(panel: &[T], rows: usize, columns: usize, sums: &mut [T]) {
    if narrow::suits(rows, columns) {
        return narrow::add_products(panel, rows, columns, sums);
    }
    let panel = MatRef::from_column_major_slice_with_stride(panel, rows, columns, STRIDE);
    let sums = MatMut::from_column_major_slice_mut(sums, columns, columns);
    let whole = BlockStructure::Rectangular;
    let one = T::nearest(1.0);
    matmul(sums, BlockStructure::TriangularLower, Accum::Add, panel.transpose(), whole, panel, whole, one, Par::Seq);
}
