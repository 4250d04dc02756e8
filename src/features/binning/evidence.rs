//! What a bin's goods and bads show, against those of all training rows.

use crate::features::{Rows, Totals};

/// A chosen bin has at least this many rows.
const BIN_ROWS: f64 = 15.0;
/// It also has this many of each class, or would have at the overall rate.
const CLASS_ROWS: f64 = 5.0;
/// In a tiny table, this share will do in place of either.
const TINY_SHARE: f64 = 0.05;

#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// Of all training rows.
    pub totals: Totals,
    /// The weight that counts as one row.
    pub row: f64,
    /// Whether a few defaults are too few to call a bin safe. In a card of several features, such bins multiply.
    pub is_cautious: bool,
}

impl Evidence {
    pub fn new(rows: &Rows) -> Self {
        Self { totals: rows.totals, row: rows.evidence_weight(), is_cautious: false }
    }

    /// ln(share of goods / share of bads).
    pub fn woe(&self, bin: Totals) -> f64 {
        let shares = self.shares(self.with_doubt(bin));
        libm::log(shares.goods / shares.bads)
    }

    /// The bin's part of the information value.
    pub fn iv(&self, bin: Totals) -> f64 {
        let shares = self.shares(bin);
        (shares.goods - shares.bads) * libm::log(shares.goods / shares.bads)
    }

    /// A safe bin with too few defaults is taken to have half of those that it lacks, but no more than the overall rate gives.
    fn with_doubt(&self, bin: Totals) -> Totals {
        if self.has_enough_defaults(bin) {
            return bin;
        }
        let at_overall_rate = bin.goods * self.totals.bads / self.totals.goods;
        Totals { bads: bin.bads.midpoint(CLASS_ROWS * self.row).min(at_overall_rate).max(bin.bads), ..bin }
    }

    pub fn has_enough_defaults(&self, bin: Totals) -> bool {
        !self.is_cautious || bin.bads >= CLASS_ROWS * self.row * (1.0 - 1e-9)
    }

    /// A bin with one class gets one more row, split at the overall rate, so that its weight of evidence is finite.
    fn shares(&self, bin: Totals) -> Totals {
        let extra = if bin.has_both() { 0.0 } else { self.row / self.totals.sum() };
        Totals { goods: bin.goods / self.totals.goods + extra, bads: bin.bads / self.totals.bads + extra }
    }

    /// What the bin would hold at the overall default rate.
    fn expected(&self, bin: Totals) -> Totals {
        self.totals.map(|total| total * bin.sum() / self.totals.sum())
    }

    /// The log-likelihood that the bin's rows gain from having their own default rate.
    pub fn gain(&self, bin: Totals) -> f64 {
        let part = |seen: f64, expected: f64| if seen > 0.0 { seen * libm::log(seen / expected) } else { 0.0 };
        let expected = self.expected(bin);
        (part(bin.goods, expected.goods) + part(bin.bads, expected.bads)) / self.row
    }

    /// Whether two parts, which are all of the rows between them, differ in their default rate far beyond chance.
    pub fn tells_apart(&self, first: Totals, second: Totals) -> bool {
        /// Chance gains this much log-likelihood once in a million books.
        const BEYOND_CHANCE: f64 = 12.0;
        let both = Self { totals: first + second, ..*self };
        both.gain(first) + both.gain(second) >= BEYOND_CHANCE
    }

    /// The bin's part of Pearson's χ².
    pub fn chi_square(&self, bin: Totals) -> f64 {
        let expected = self.expected(bin);
        (bin.bads - expected.bads).powi(2) * (1.0 / expected.goods + 1.0 / expected.bads) / self.row
    }

    /// n·p·(1 − p): about the number of defaults, where they are rare.
    pub fn information(&self) -> f64 {
        self.totals.goods * self.totals.rate() / self.row
    }

    /// Whether the bin is large enough for its rate to mean something. Twenty rows with twelve defaults are, and twenty
    /// with none are not, where one in twenty defaults.
    pub fn is_enough(&self, bin: Totals) -> bool {
        let reaches =
            |weight: f64, rows: f64, total: f64| weight >= (rows * self.row).min(TINY_SHARE * total) * (1.0 - 1e-9);
        let expected = self.expected(bin);
        reaches(bin.sum(), BIN_ROWS, self.totals.sum())
            && reaches(bin.goods.max(expected.goods), CLASS_ROWS, self.totals.goods)
            && reaches(bin.bads.max(expected.bads), CLASS_ROWS, self.totals.bads)
    }
}

/// The chance that χ² with `freedom` degrees of freedom exceeds `statistic`.
pub fn chi_square_tail(statistic: f64, freedom: usize) -> f64 {
    if statistic <= 0.0 {
        return 1.0;
    }
    let half = statistic / 2.0;
    let is_odd = freedom % 2 == 1;
    let mut tail = if is_odd { libm::erfc(half.sqrt()) } else { 0.0 };
    for step in 0..freedom / 2 {
        let power = step as f64 + if is_odd { 0.5 } else { 0.0 };
        tail += libm::exp(power * libm::log(half) - half - libm::lgamma(power + 1.0));
    }
    tail.min(1.0)
}

/// The same for the best rising or falling fit to `cells` cells, beside `others` bins that are free.
///
/// On noise, a rising fit has as many steps as a random order has records, and is χ² given that number.
pub fn trend_tail(statistic: f64, cells: usize, others: usize) -> f64 {
    /// More steps than this are too unlikely to matter.
    const MOST_STEPS: usize = 16;
    let mut chance_of_steps = [0.0; MOST_STEPS];
    chance_of_steps[0] = 1.0;
    for cell in 2..=cells {
        let record = 1.0 / cell as f64;
        for steps in (0..MOST_STEPS).rev() {
            let one_fewer = if steps > 0 { chance_of_steps[steps - 1] } else { 0.0 };
            chance_of_steps[steps] = chance_of_steps[steps] * (1.0 - record) + one_fewer * record;
        }
    }
    let tail = |(steps, chance): (usize, &f64)| chance * chi_square_tail(statistic, steps + others);
    let directions = if cells > 1 { 2.0 } else { 1.0 };
    (directions * chance_of_steps.iter().enumerate().map(tail).sum::<f64>()).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_match_the_tables() {
        for (critical, freedom) in [(3.841_459, 1), (5.991_465, 2), (11.070_498, 5), (124.342_113, 100)] {
            assert!((chi_square_tail(critical, freedom) - 0.05).abs() < 1e-6);
        }
        // Two cells either rise or fall, which is the ordinary two-sided test.
        assert!((trend_tail(3.841_459, 2, 0) - 0.05).abs() < 1e-6);
        // Three cells have one step in half of their orders, and two in a sixth.
        let expected = 2.0 * (chi_square_tail(6.0, 1) / 2.0 + (-3f64).exp() / 6.0);
        assert!((trend_tail(6.0, 3, 0) - expected).abs() < 1e-12);
    }
}
