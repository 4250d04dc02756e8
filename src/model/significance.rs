//! P-values and intervals.

/// The 97.5th percentile of the standard normal distribution.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// How an estimate, divided by its standard error, is distributed where the truth is 0.
#[derive(Clone, Copy, Debug)]
pub struct NullDistribution {
    /// Of Student's t. `None` for the normal distribution.
    freedom: Option<f64>,
    /// The 97.5th percentile.
    critical: f64,
}

impl NullDistribution {
    pub const NORMAL: Self = Self { freedom: None, critical: Z_95 };

    /// For a standard error that is itself uncertain, since it comes from so many groups.
    pub fn of_groups(groups: f64) -> Self {
        /// Beyond the percentile of one degree of freedom.
        const WIDEST: f64 = 13.0;
        let mut student = Self { freedom: Some((groups - 1.0).max(1.0)), critical: WIDEST };
        let mut below = Z_95;
        while student.critical - below > 1e-10 {
            let middle = below.midpoint(student.critical);
            if student.p_value(middle) > 0.05 {
                below = middle;
            } else {
                student.critical = middle;
            }
        }
        student
    }

    /// The chance of a value at least this far from zero.
    pub fn p_value(self, z: f64) -> f64 {
        match self.freedom {
            None => libm::erfc(z.abs() / std::f64::consts::SQRT_2),
            Some(freedom) => beta_below(freedom / 2.0, 0.5, freedom / (freedom + z * z)),
        }
    }

    /// At 95%.
    pub fn interval(self, estimate: f64, std_error: f64) -> [f64; 2] {
        [estimate - self.critical * std_error, estimate + self.critical * std_error]
    }
}

/// Jeffreys' test. A small value says that there were more defaults than the `predicted` rate can account for.
pub fn jeffreys_p_value(defaults: f64, others: f64, predicted: f64) -> f64 {
    beta_below(defaults + 0.5, others + 0.5, predicted)
}

/// The distribution function of Beta(a, b).
fn beta_below(a: f64, b: f64, x: f64) -> f64 {
    // The continued fraction converges quickly only below the distribution's middle.
    if x < (a + 1.0) / (a + b + 2.0) { lower_tail(a, b, x) } else { 1.0 - lower_tail(b, a, 1.0 - x) }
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
    fn students_t_matches_closed_forms_and_the_tables() {
        // One degree of freedom is Cauchy's distribution.
        let cauchy = NullDistribution::of_groups(2.0);
        assert!((cauchy.p_value(3.0) - (1.0 - 2.0 / PI * 3f64.atan())).abs() < 1e-12);
        assert!((cauchy.critical - (0.475 * PI).tan()).abs() < 1e-8);
        for (groups, critical) in [(11.0, 2.228_139), (31.0, 2.042_272), (1e7, 1.959_964)] {
            assert!((NullDistribution::of_groups(groups).critical - critical).abs() < 1e-6, "{groups}");
        }
    }

    #[test]
    fn matches_closed_forms() {
        for x in [0.0, 1e-6, 0.02, 0.5, 0.93, 1.0f64] {
            // With no rows it is the arcsine distribution, and with one default the integral of √(x / (1 − x)).
            let arcsine = 2.0 / PI * x.sqrt().asin();
            assert!((jeffreys_p_value(0.0, 0.0, x) - arcsine).abs() < 1e-13, "{x}");
            assert!(
                (jeffreys_p_value(1.0, 0.0, x) - (arcsine - 2.0 / PI * (x * (1.0 - x)).sqrt())).abs() < 1e-13,
                "{x}"
            );
        }
        assert!((jeffreys_p_value(1e7, 1e7, 0.5) - 0.5).abs() < 1e-7);
    }
}
