//! One block of one column, in the narrowest type that loses nothing.

use super::Moments;
use crate::base::simd::{self, vectorised};
use crate::cell::number::POWERS_OF_TEN;

/// A stored number. One value of each type stands for "missing".
pub trait Lane: Copy + Into<f64> + bytemuck::Pod {
    fn is_missing(self) -> bool;
}

macro_rules! lanes {
    ($($lane:ty: $test:expr),+) => {$(
        impl Lane for $lane {
            #[inline(always)]
            fn is_missing(self) -> bool {
                $test(self)
            }
        }
    )+};
}
lanes!(u8: |x| x == u8::MAX, u16: |x| x == u16::MAX, i32: |x| x == i32::MAX, f32: f32::is_nan, f64: f64::is_nan);

#[derive(Clone, Copy, Debug)]
pub enum Lanes<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    I32(&'a [i32]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// Evaluates the body with the slice inside a [`Lanes`], whatever its type.
macro_rules! each_lane {
    ($lanes:expr, |$slice:ident| $body:expr) => {
        match $lanes {
            $crate::table::packed::Lanes::U8($slice) => $body,
            $crate::table::packed::Lanes::U16($slice) => $body,
            $crate::table::packed::Lanes::I32($slice) => $body,
            $crate::table::packed::Lanes::F32($slice) => $body,
            $crate::table::packed::Lanes::F64($slice) => $body,
        }
    };
}
pub(crate) use each_lane;

/// Numbers whose value is exactly (stored + `base`) / `divisor`.
#[derive(Clone, Copy, Debug)]
pub struct Numbers<'a> {
    pub lanes: Lanes<'a>,
    pub base: f64,
    pub divisor: f64,
    pub has_missing: bool,
}

impl Numbers<'_> {
    #[inline(always)]
    fn value(&self, stored: impl Lane) -> f64 {
        if stored.is_missing() { f64::NAN } else { (stored.into() + self.base) / self.divisor }
    }

    #[inline(always)]
    fn write(&self, stored: &[impl Lane], out: &mut [f64]) {
        for (out, stored) in out.iter_mut().zip(stored) {
            *out = self.value(*stored);
        }
    }

    /// Appends the values at these rows, NaN where missing.
    pub fn gather(&self, rows: impl Iterator<Item = usize> + Clone, out: &mut Vec<f64>) {
        each_lane!(self.lanes, |stored| {
            for row in rows.clone() {
                simd::prefetch(stored.as_ptr().wrapping_add(row).cast(), 0);
            }
            out.extend(rows.map(|row| self.value(stored[row])));
        })
    }

    /// NaN where missing.
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        each_lane!(self.lanes, |stored| self.value(stored[row]))
    }

    /// Replaces `out` with the values, NaN where missing.
    pub fn decode(&self, out: &mut Vec<f64>) {
        out.resize(each_lane!(self.lanes, |stored| stored.len()), 0.0);
        self.decode_from(0, out);
    }

    /// Fills `out` with the values from `first_row` on.
    pub fn decode_from(&self, first_row: usize, out: &mut [f64]) {
        vectorised!(each_lane!(self.lanes, |stored| {
            let numbers = *self;
            let (stored, later) = stored[first_row..].split_at(out.len());
            // Callers go on with the next rows after many other columns, so the processor cannot see that coming.
            for offset in (0..size_of_val(stored).min(size_of_val(later))).step_by(64) {
                simd::prefetch(later.as_ptr().cast(), offset);
            }
            // With the divisor spelt out, the first loop needs no division.
            if numbers.divisor == 1.0 {
                Numbers { divisor: 1.0, ..numbers }.write(stored, out);
            } else {
                numbers.write(stored, out);
            }
        }))
    }
}

/// A table by code that is at least this long is twice as quick, since looking up a byte then needs no check.
pub const BYTE_CODES: usize = 256;

/// Level codes. In a stored text column 0 is missing and levels count from 1.
#[derive(Clone, Copy, Debug)]
pub enum Codes<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
}

/// Evaluates the body with the slice inside a [`Codes`], whatever its type.
macro_rules! each_code {
    ($codes:expr, |$slice:ident| $body:expr) => {
        match $codes {
            $crate::table::packed::Codes::U8($slice) => $body,
            $crate::table::packed::Codes::U16($slice) => $body,
        }
    };
}
pub(crate) use each_code;

impl Codes<'_> {
    pub fn get(&self, row: usize) -> usize {
        each_code!(*self, |codes| usize::from(codes[row]))
    }
}

/// The type of a stored chunk. The numbers are part of the file format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Width {
    /// Every row is missing, and nothing is stored.
    #[default]
    Nothing = 0,
    U8 = 1,
    U16 = 2,
    I32 = 3,
    F32 = 4,
    F64 = 5,
}

impl Width {
    pub const ALL: [Self; 6] = [Self::Nothing, Self::U8, Self::U16, Self::I32, Self::F32, Self::F64];

    pub fn bytes(self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::U8 => 1,
            Self::U16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

/// A chunk on its way to the file.
#[derive(Debug, Default)]
pub struct Packed {
    pub width: Width,
    pub base: f64,
    pub decimals: u8,
    pub has_missing: bool,
    pub bytes: Vec<u8>,
}

/// Adding this leaves the nearest whole number in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

impl Packed {
    /// Depends on the values alone, so that every file format gives the same chunk.
    pub fn numbers(values: &[f64], moments: &Moments) -> Self {
        if moments.weight == 0.0 {
            return Self::default();
        }
        let has_missing = moments.weight < values.len() as f64;
        let packed = vectorised!(match decimals(values, moments) {
            Some(decimals) => Self::as_whole_numbers(values, moments, decimals),
            None => Self::as_floats(values),
        });
        Self { has_missing, ..packed }
    }

    /// Stores each value's distance from the least, counted in its last decimal.
    #[inline(always)]
    fn as_whole_numbers(values: &[f64], moments: &Moments, decimals: usize) -> Self {
        let unit = POWERS_OF_TEN[decimals];
        let base = (moments.min * unit).round();
        // Cut down to any narrower type, `i32::MAX` is that type's "missing" too.
        let whole = |x: f64| if x.is_nan() { i32::MAX } else { (x * unit - base + ROUNDER).to_bits() as i32 };
        let packed = match (moments.max * unit).round() - base {
            ..255.0 => Self::of(Width::U8, store(values, |x| whole(x) as u8)),
            ..65_535.0 => Self::of(Width::U16, store(values, |x| whole(x) as u16)),
            _ => Self::of(Width::I32, store(values, whole)),
        };
        Self { base, decimals: decimals as u8, ..packed }
    }

    #[inline(always)]
    fn as_floats(values: &[f64]) -> Self {
        if values.iter().all(|x| x.is_nan() || f64::from(*x as f32) == *x) {
            Self::of(Width::F32, store(values, |x| x as f32))
        } else {
            Self::of(Width::F64, store(values, |x| x))
        }
    }

    fn of(width: Width, bytes: Vec<u8>) -> Self {
        Self { width, bytes, ..Self::default() }
    }

    /// `codes` index `levels`, which holds what is stored for each.
    pub fn codes(codes: &[u16], levels: &[u16]) -> Self {
        match levels.iter().max() {
            Some(256..) => Self::of(Width::U16, store(codes, |code| levels[usize::from(code)])),
            _ => Self::of(Width::U8, store(codes, |code| levels[usize::from(code)] as u8)),
        }
    }
}

#[inline(always)]
fn store<In: Copy, Out: bytemuck::Pod>(values: &[In], convert: impl Fn(In) -> Out) -> Vec<u8> {
    let mut bytes = vec![0; values.len() * size_of::<Out>()];
    for (out, value) in bytes.chunks_exact_mut(size_of::<Out>()).zip(values) {
        out.copy_from_slice(bytemuck::bytes_of(&convert(*value)));
    }
    bytes
}

/// The fewest decimals that give every value back exactly from a 32-bit whole number.
#[inline(always)]
fn decimals(values: &[f64], moments: &Moments) -> Option<usize> {
    let largest = moments.min.abs().max(moments.max.abs());
    for (decimals, unit) in POWERS_OF_TEN.into_iter().enumerate() {
        let most = if decimals == 0 { 1e15 } else { 4e9 };
        if (moments.max - moments.min) * unit > 2e9 || largest * unit > most {
            break;
        }
        // The first few values rule out most units, and cheaply.
        if survive_rounding(&values[..values.len().min(32)], unit) && survive_rounding(values, unit) {
            return Some(decimals);
        }
    }
    None
}

/// Whether every value is a whole number divided by `unit`.
#[inline(always)]
fn survive_rounding(values: &[f64], unit: f64) -> bool {
    let worst_error = |worst: f64, x: f64| {
        let error = ((x * unit + ROUNDER - ROUNDER) / unit - x).abs();
        if error > worst { error } else { worst }
    };
    simd::fold(values, 0.0, worst_error) == [0.0; simd::LANES]
}
