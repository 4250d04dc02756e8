//! The logistic function and its loss, written so that the compiler vectorises them.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use crate::base::simd::fma;
use crate::features::{BAD, SKIP};

/// Beyond this a row's weight is nothing, and smaller numbers would only slow the processor.
const FARTHEST: f64 = 300.0;

/// e^(−size), for a size of 0 or more.
#[inline(always)]
fn decay<const FMA: bool>(size: f64) -> f64 {
    /// Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    /// ln 2 with its last 21 bits cleared, so that whole multiples are exact; and the rest of it.
    const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0x1f_ffff);
    const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
    const TAYLOR: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut n = 1;
        while n < 14 {
            terms[n] = terms[n - 1] / n as f64;
            n += 1;
        }
        terms
    };
    let x = if size > FARTHEST { -FARTHEST } else { -size };
    let shifted = fma::<FMA>(x, LOG2_E, ROUNDER);
    let halvings = shifted - ROUNDER;
    let rest = fma::<FMA>(halvings, -LN_2_LOW, fma::<FMA>(halvings, -LN_2_HIGH, x));
    let power_of_two = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    polynomial::<FMA, 14>(TAYLOR, rest) * power_of_two
}

/// ln(1 + e), for e from 0 to 1, as 2 atanh(t) with |t| < 0.172.
#[inline(always)]
fn log_one_plus<const FMA: bool>(e: f64) -> f64 {
    const SERIES: [f64; 10] =
        [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0, 2.0 / 13.0, 2.0 / 15.0, 2.0 / 17.0, 2.0 / 19.0];
    let halved = if e > SQRT_2 - 1.0 { 1.0 } else { 0.0 };
    let t = (e - halved) / (e + 2.0 + halved);
    fma::<FMA>(polynomial::<FMA, 10>(SERIES, t * t), t, halved * LN_2)
}

/// Even and odd powers are summed apart, which halves the chain of dependent steps.
#[inline(always)]
fn polynomial<const FMA: bool, const N: usize>(terms: [f64; N], x: f64) -> f64 {
    let mut even = terms[N - 2];
    let mut odd = terms[N - 1];
    let mut at = N - 2;
    while at > 0 {
        at -= 2;
        even = fma::<FMA>(even, x * x, terms[at]);
        odd = fma::<FMA>(odd, x * x, terms[at + 1]);
    }
    fma::<FMA>(odd, x, even)
}

/// The log-odds of what did happen. A skipped row, whose log-odds may be anything, has 0.
#[inline(always)]
pub fn margin(log_odds: f64, outcome: u8) -> f64 {
    let signed = if outcome == BAD { log_odds } else { -log_odds };
    if outcome == SKIP { 0.0 } else { signed }
}

/// The probability of what did not happen, and the row's loss.
#[inline(always)]
pub fn miss_and_loss<const FMA: bool>(margin: f64) -> (f64, f64) {
    miss_and_loss_from::<FMA>(margin, decay::<FMA>(margin.abs()))
}

/// `e` is the decay of the margin's size.
#[inline(always)]
fn miss_and_loss_from<const FMA: bool>(margin: f64, e: f64) -> (f64, f64) {
    let numerator = if margin >= 0.0 { e } else { 1.0 };
    let linear = if margin >= 0.0 { 0.0 } else { -margin };
    (numerator / (1.0 + e), linear + log_one_plus::<FMA>(e))
}

/// Turns log-odds into weighted residuals, w·(p − y), and weights into weighted losses, in place.
#[inline(always)]
pub fn to_residuals_and_losses<const FMA: bool>(log_odds: &mut [f64], weights: &mut [f64], outcomes: &[u8]) {
    const ROWS: usize = 256;
    let mut decays = [0.0; ROWS];
    let runs = log_odds.chunks_mut(ROWS).zip(weights.chunks_mut(ROWS)).zip(outcomes.chunks(ROWS));
    for ((values, weights), outcomes) in runs {
        // Two short loops take under half the time of one long one, whose constants do not fit in registers.
        for ((value, e), outcome) in values.iter_mut().zip(&mut decays).zip(outcomes) {
            *value = margin(*value, *outcome);
            *e = decay::<FMA>(value.abs());
        }
        for (((value, weight), e), outcome) in values.iter_mut().zip(weights).zip(&decays).zip(outcomes) {
            let (miss, loss) = miss_and_loss_from::<FMA>(*value, *e);
            *value = *weight * if *outcome == BAD { -miss } else { miss };
            *weight *= loss;
        }
    }
}

/// p(1 − p).
#[inline(always)]
pub fn variance<const FMA: bool>(margin: f64) -> f64 {
    let e = decay::<FMA>(margin.abs());
    e / ((1.0 + e) * (1.0 + e))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_libm_with_and_without_fused_arithmetic() {
        for step in -40_000..40_000 {
            let margin = f64::from(step).powi(3) * 4e-12;
            let miss = 1.0 / (1.0 + libm::exp(margin));
            let expected = [miss, libm::log1p(libm::exp(-margin)), miss / (1.0 + libm::exp(-margin))];
            for ((miss, loss), variance) in [
                (miss_and_loss::<true>(margin), variance::<true>(margin)),
                (miss_and_loss::<false>(margin), variance::<false>(margin)),
            ] {
                for (found, expected) in [miss, loss, variance].into_iter().zip(expected) {
                    assert!((found / expected - 1.0).abs() < 2e-15, "{margin}: {found} {expected}");
                }
            }
        }
    }
}
