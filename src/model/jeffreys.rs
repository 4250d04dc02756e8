//! Jeffreys' test that a predicted default rate is too low.

/// The Beta(defaults + ½, others + ½) distribution function at `predicted`. A small value says that there were more
/// defaults than the prediction can account for.
pub fn p_value(defaults: f64, others: f64, predicted: f64) -> f64 {
    let a = defaults + 0.5;
    let b = others + 0.5;
    // The continued fraction converges quickly only below the distribution's middle.
    if predicted < (a + 1.0) / (a + b + 2.0) {
        lower_tail(a, b, predicted)
    } else {
        1.0 - lower_tail(b, a, 1.0 - predicted)
    }
}

/// The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22) and Lentz's method.
fn lower_tail(a: f64, b: f64, x: f64) -> f64 {
    /// It takes about the square root of the larger of `a` and `b`.
    const MOST_TERMS: u32 = 2_000_000;
    const TINY: f64 = 1e-300;
    if x <= 0.0 {
        return 0.0;
    }
    let away_from_zero = |value: f64| if value.abs() < TINY { TINY } else { value };
    let mut fraction = 1.0;
    let mut numerator_ratio = 1.0;
    let mut denominator_ratio = 0.0;
    for term in 1..MOST_TERMS {
        let m = f64::from(term / 2);
        let coefficient = if term % 2 == 0 {
            m * (b - m) * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m))
        } else {
            -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0))
        };
        denominator_ratio = 1.0 / away_from_zero(1.0 + coefficient * denominator_ratio);
        numerator_ratio = away_from_zero(1.0 + coefficient / numerator_ratio);
        let change = numerator_ratio * denominator_ratio;
        fraction *= change;
        if (change - 1.0).abs() < 1e-15 {
            break;
        }
    }
    let log_beta = libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
    let log_front = a * libm::log(x) + b * libm::log1p(-x) - log_beta;
    (libm::exp(log_front) / (a * fraction)).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    #[test]
    fn matches_closed_forms() {
        for x in [0.0, 1e-6, 0.02, 0.5, 0.93, 1.0f64] {
            // With no rows it is the arcsine distribution, and with one default the integral of √(x / (1 − x)).
            let arcsine = 2.0 / PI * x.sqrt().asin();
            assert!((p_value(0.0, 0.0, x) - arcsine).abs() < 1e-13, "{x}");
            assert!((p_value(1.0, 0.0, x) - (arcsine - 2.0 / PI * (x * (1.0 - x)).sqrt())).abs() < 1e-13, "{x}");
        }
        assert!((p_value(1e7, 1e7, 0.5) - 0.5).abs() < 1e-7);
    }
}
