//! Count, range, mean and spread of a number column, merged block by block.

use crate::base::simd::{self, vectorised};

#[derive(Clone, Copy, Debug)]
pub struct Moments {
    /// The total weight of the values that are present.
    pub weight: f64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// The weighted sum of squared deviations from the mean.
    pub squares: f64,
}

impl Default for Moments {
    fn default() -> Self {
        Self { weight: 0.0, min: f64::INFINITY, max: f64::NEG_INFINITY, mean: 0.0, squares: 0.0 }
    }
}

impl Moments {
    /// Of the values that are not NaN.
    pub fn of(values: &[f64]) -> Self {
        vectorised!(Self::with(values, values, |_| 1.0))
    }

    /// Overwrites the values of weight 0, which take no part.
    pub fn weighted(values: &mut [f64], weights: &[f64]) -> Self {
        vectorised!({
            for (value, weight) in values.iter_mut().zip(weights) {
                simd::replace_if(*weight == 0.0, value, f64::NAN);
            }
            Self::with(values, weights, |weight| weight)
        })
    }

    /// `weigh` turns an element of `weights` into a weight. Without weights it ignores the element, which costs nothing.
    #[inline(always)]
    fn with(values: &[f64], weights: &[f64], weigh: impl Fn(f64) -> f64 + Copy) -> Self {
        #[inline(always)]
        fn total(values: &[f64], weights: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
            simd::fold_pairs(values, weights, 0.0, |sum, x, w| sum + if x.is_nan() { 0.0 } else { term(x, w) })
                .iter()
                .sum()
        }
        let (min, max) = simd::range(values);
        let weight = total(values, weights, |_, w| weigh(w));
        if weight == 0.0 {
            return Self::default();
        }
        // Summing distances keeps the digits of a column that lies far from zero.
        let origin = 0f64.max(min).min(max);
        let mean = origin + total(values, weights, |x, w| weigh(w) * (x - origin)) / weight;
        let squares = total(values, weights, |x, w| weigh(w) * (x - mean) * (x - mean));
        Self { weight, min, max, mean, squares }
    }

    pub fn merge(self, other: Self) -> Self {
        if self.weight == 0.0 || other.weight == 0.0 {
            return if self.weight == 0.0 { other } else { self };
        }
        let weight = self.weight + other.weight;
        let gap = other.mean - self.mean;
        let share = other.weight / weight;
        Self {
            weight,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            mean: self.mean + gap * share,
            squares: self.squares + other.squares + gap * gap * self.weight * share,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_blocks_match_the_closed_form() {
        let values: Vec<f64> = (1..=1000).map(|n| 1e9 + f64::from(n)).chain([f64::NAN]).collect();
        let all = values.chunks(77).map(Moments::of).fold(Moments::default(), Moments::merge);
        assert_eq!((all.weight, all.min, all.max), (1000.0, 1e9 + 1.0, 1e9 + 1000.0));
        assert!((all.mean - 1e9 - 500.5).abs() < 1e-6);
        assert!((all.squares / 1000.0 / (999_999.0 / 12.0) - 1.0).abs() < 1e-8);
    }
}
