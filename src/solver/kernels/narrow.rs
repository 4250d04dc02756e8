//! The products of a few columns. The library works out most of both triangles there, and takes up to twice as long.

use std::ops::AddAssign;

use pulp::{Simd, WithSimd};

use super::hessian::STRIDE;
use crate::base::simd::arch;

const MOST_COLUMNS: usize = 80;
/// The columns on each side of a square of sums, which stays in registers.
const SIDE: usize = 4;
/// Rows that fill whole registers, in either precision.
const ROWS: usize = 16;

/// A number, with the vector register that holds several.
pub trait Lane: bytemuck::Pod + AddAssign {
    type Register<S: Simd>: bytemuck::Pod;

    fn mul_add<S: Simd>(
        simd: S,
        left: Self::Register<S>,
        right: Self::Register<S>,
        sum: Self::Register<S>,
    ) -> Self::Register<S>;
    fn total<S: Simd>(simd: S, register: Self::Register<S>) -> Self;
}

impl Lane for f32 {
    type Register<S: Simd> = S::f32s;

    #[inline(always)]
    fn mul_add<S: Simd>(simd: S, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s {
        simd.mul_add_e_f32s(left, right, sum)
    }

    #[inline(always)]
    fn total<S: Simd>(simd: S, register: S::f32s) -> Self {
        simd.reduce_sum_f32s(register)
    }
}

impl Lane for f64 {
    type Register<S: Simd> = S::f64s;

    #[inline(always)]
    fn mul_add<S: Simd>(simd: S, left: S::f64s, right: S::f64s, sum: S::f64s) -> S::f64s {
        simd.mul_add_e_f64s(left, right, sum)
    }

    #[inline(always)]
    fn total<S: Simd>(simd: S, register: S::f64s) -> Self {
        simd.reduce_sum_f64s(register)
    }
}

/// Only AVX-512 has registers enough for a square and its columns.
pub fn suits(rows: usize, columns: usize) -> bool {
    #[cfg(target_arch = "x86_64")]
    let has_registers = matches!(arch(), pulp::Arch::V4(_));
    #[cfg(not(target_arch = "x86_64"))]
    let has_registers = false;
    has_registers && columns <= MOST_COLUMNS && rows.is_multiple_of(ROWS)
}

pub fn add_products<T: Lane>(panel: &[T], rows: usize, columns: usize, sums: &mut [T]) {
    arch().dispatch(Products { panel, rows, columns, sums });
}

struct Products<'a, T> {
    panel: &'a [T],
    rows: usize,
    columns: usize,
    sums: &'a mut [T],
}

impl<T: Lane> WithSimd for Products<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { panel, rows, columns, sums } = self;
        let (all_columns, _) = panel[..columns.next_multiple_of(SIDE) * STRIDE].as_chunks::<STRIDE>();
        let (sides, _) = all_columns.as_chunks::<SIDE>();
        for (left_at, left) in sides.iter().enumerate() {
            for (right_at, right) in sides.iter().enumerate().skip(left_at) {
                let square = square(simd, left, right, rows);
                for (column, products) in (left_at * SIDE..columns).zip(square) {
                    for (row, product) in (right_at * SIDE..columns).zip(products) {
                        sums[column * columns + row] += T::total(simd, product);
                    }
                }
            }
        }
    }
}

type Side<T> = [[T; STRIDE]; SIDE];

/// The products of each left column with each right one, over their first `rows`.
#[inline(always)]
fn square<T: Lane, S: Simd>(simd: S, left: &Side<T>, right: &Side<T>, rows: usize) -> [[T::Register<S>; SIDE]; SIDE] {
    let lanes = size_of::<T::Register<S>>() / size_of::<T>();
    let mut sums = [[bytemuck::Zeroable::zeroed(); SIDE]; SIDE];
    for register in 0..rows.min(STRIDE) / lanes {
        let load = |column: &[T; STRIDE]| -> T::Register<S> {
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&column[register * lanes..][..lanes]))
        };
        for left_at in 0..SIDE {
            for right_at in 0..SIDE {
                let sum = &mut sums[left_at][right_at];
                *sum = T::mul_add(simd, load(&left[left_at]), load(&right[right_at]), *sum);
            }
        }
    }
    sums
}
