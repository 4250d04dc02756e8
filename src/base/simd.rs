//! Run-time choice of vector instructions. Kernels are plain loops over [`LANES`] values, compiled once for each choice.

use std::sync::LazyLock;

use pulp::Arch;

/// Independent running sums in a reduction: enough to fill the pipeline, and fixed so that sums are repeatable.
pub const LANES: usize = 16;

/// The processor's best instructions. `LOGITD_SIMD=avx2` or `portable` holds them back, to test and to compare.
pub fn arch() -> Arch {
    static CHOSEN: LazyLock<Arch> = LazyLock::new(|| match std::env::var("LOGITD_SIMD").as_deref() {
        Ok("portable") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    });
    *CHOSEN
}

/// Runs `kernel` with the instructions of `arch`. It must be `FnOnce`: other closures are called through a shim that
/// is not inlined, and would be compiled without those instructions.
#[inline(always)]
pub fn run<T>(arch: Arch, kernel: impl FnOnce() -> T) -> T {
    arch.dispatch(kernel)
}

/// Evaluates the body with the processor's best instructions. `$fma` tells it whether `mul_add` is one of them.
/// Whatever the body calls must be `#[inline(always)]` to share them.
macro_rules! vectorised {
    (|$fma:ident| $body:expr) => {
        match $crate::base::simd::arch() {
            pulp::Arch::Scalar => {
                const $fma: bool = false;
                $body
            }
            arch => {
                const $fma: bool = true;
                $crate::base::simd::run(
                    arch,
                    #[inline(always)]
                    || $body,
                )
            }
        }
    };
    ($body:expr) => {
        $crate::base::simd::run(
            $crate::base::simd::arch(),
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorised;

/// Asks for the cache line at `offset` bytes past `start`, wherever that is.
#[inline(always)]
pub fn prefetch(start: *const u8, offset: usize) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(start.wrapping_add(offset).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, offset);
}

/// a·b + c.
#[inline(always)]
pub fn fma<const FMA: bool>(a: f64, b: f64, c: f64) -> f64 {
    if FMA { a.mul_add(b, c) } else { a * b + c }
}

/// Folds `values` into [`LANES`] separate results.
#[inline(always)]
pub fn fold<T: Copy>(values: &[T], start: f64, step: impl Fn(f64, T) -> f64) -> [f64; LANES] {
    fold_pairs(
        values,
        values,
        start,
        #[inline(always)]
        |lane, value, _| step(lane, value),
    )
}

/// As [`fold`], over two slices of one length.
#[inline(always)]
pub fn fold_pairs<A: Copy, B: Copy>(a: &[A], b: &[B], start: f64, step: impl Fn(f64, A, B) -> f64) -> [f64; LANES] {
    let mut lanes = [start; LANES];
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    for (a, b) in a.iter().zip(b) {
        for at in 0..LANES {
            lanes[at] = step(lanes[at], a[at], b[at]);
        }
    }
    // Going through memory here keeps the compiler from splitting the loop above into scalars.
    let mut lanes = std::hint::black_box(lanes);
    for ((lane, a), b) in lanes.iter_mut().zip(a_rest).zip(b_rest) {
        *lane = step(*lane, *a, *b);
    }
    lanes
}

/// The sum of the lanes.
#[inline(always)]
pub fn total(lanes: [f64; LANES]) -> f64 {
    let mut quarters = [0.0; 4];
    for at in 0..4 {
        quarters[at] = (lanes[at] + lanes[at + 4]) + (lanes[at + 8] + lanes[at + 12]);
    }
    let [a, b, c, d] = quarters;
    (a + c) + (b + d)
}

#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    total(fold(values, 0.0, |sum, value| sum + value))
}

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    total(fold_pairs(a, b, 0.0, |sum, a, b| sum + a * b))
}

/// Adds each value to the sum of its code. A sum is in four parts, so that a run of one code does not wait on one cell.
#[inline(always)]
pub fn scatter<C: Copy + Into<usize>>(codes: &[C], values: &[f64], sums: &mut [[f64; 4]]) {
    let (codes, rest_codes) = codes.as_chunks::<4>();
    let (values, rest) = values.as_chunks::<4>();
    for (codes, values) in codes.iter().zip(values) {
        for part in 0..4 {
            sums[codes[part].into()][part] += values[part];
        }
    }
    for (code, value) in rest_codes.iter().zip(rest) {
        sums[(*code).into()][0] += value;
    }
}

/// A plain `if` would become a masked store, which takes many times as long on AMD's processors.
#[inline(always)]
pub fn replace_if<T: Copy>(condition: bool, place: &mut T, with: T) {
    *place = std::hint::select_unpredictable(condition, with, *place);
}

/// Writes `with` wherever a value lies from `low` to `high`.
#[inline(always)]
pub fn mark<T: Copy>(values: &[f64], low: f64, high: f64, with: T, out: &mut [T]) {
    for (out, value) in out.iter_mut().zip(values) {
        replace_if((*value >= low) & (*value <= high), out, with);
    }
}

/// The least and greatest values that are not NaN; infinities if there is none.
#[inline(always)]
pub fn range(values: &[f64]) -> (f64, f64) {
    let low = fold(values, f64::INFINITY, |low, value| if value < low { value } else { low });
    let high = fold(values, f64::NEG_INFINITY, |high, value| if value > high { value } else { high });
    (low.into_iter().fold(f64::INFINITY, f64::min), high.into_iter().fold(f64::NEG_INFINITY, f64::max))
}
