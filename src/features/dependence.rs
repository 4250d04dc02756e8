//! How much some rows know. Those of one customer repeat each other, and a sampling weight adds no evidence.
//!
//! The *evidence weight* is the weight that tells as much as one independent loan. It is the design effect: the variance
//! that a sum of residuals has from group to group, over the variance that independent loans would give it.

use rayon::prelude::*;

use super::{BAD, Groups, Rows, Totals, Variable};
use crate::model::{NullDistribution, WeightKind};
use crate::table::packed::{Codes, each_code};

/// Rows are worked on this many blocks at a time.
const BLOCKS_AT_ONCE: usize = 64;
/// A feature's design effect is measured over its quartiles and its missing values. A curve or a card bends about that often.
const BANDS: usize = 5;
const QUARTILE_ROWS: usize = 512;
/// A band with less of the variance than this has too few groups to show how they vary.
const LEAST_BAND_SHARE: f64 = 0.02;

impl Rows {
    /// Whether each unit of weight is a loan of its own.
    pub fn are_independent(&self) -> bool {
        self.groups.is_none() && self.weight_kind == WeightKind::Count
    }

    /// For the default rate, and so for whatever is the same in all of a group's rows.
    pub fn evidence_weight(&self) -> f64 {
        *self.evidence_weight.get_or_init(|| {
            let alone = self.evidence_weight_without_groups();
            if self.groups.is_none() || !self.counts.has_both() {
                return alone;
            }
            let rate = self.totals.rate();
            let variance = self.variance_of_sum(|block, row| residual(self.outcomes[block][row], rate));
            (variance / (self.totals.goods * rate)).max(alone)
        })
    }

    /// The independent loans that would tell as much.
    pub fn independent_loans(&self) -> f64 {
        self.total() / self.evidence_weight()
    }

    /// A few heavy groups decide a standard error, so the groups are counted by Kish's (Σw)²/Σw².
    pub fn null_distribution(&self) -> NullDistribution {
        let Some(groups) = self.groups() else { return NullDistribution::NORMAL };
        let mut shares = vec![0.0; groups.count];
        let mut weights = Vec::new();
        for (block, ids) in groups.ids.iter().enumerate() {
            self.effective_weights(block, &mut weights);
            for (id, weight) in ids.iter().zip(&weights) {
                shares[*id as usize] += weight;
            }
        }
        NullDistribution::of_groups(self.total().powi(2) / shares.iter().map(|weight| weight * weight).sum::<f64>())
    }

    /// Kish's Σw²/Σw for each class. The rarer class decides, since its rows have the large residuals.
    fn evidence_weight_without_groups(&self) -> f64 {
        if self.weight_kind == WeightKind::Count {
            return self.row_weight();
        }
        let squares = self.squared_weights();
        if !self.counts.has_both() {
            return squares.sum() / self.total();
        }
        let rate = self.totals.rate();
        rate * squares.goods / self.totals.goods + (1.0 - rate) * squares.bads / self.totals.bads
    }

    /// The variance of the weighted sum of each row's `deviation`, from how it varies between groups or else between rows.
    /// The rows are not independent counts.
    pub fn variance_of_sum(&self, deviation: impl Fn(usize, usize) -> f64 + Sync) -> f64 {
        let mut by_group = vec![0.0; self.groups().map_or(0, |groups| groups.count)];
        let mut squares = 0.0;
        let blocks: Vec<_> = (0..self.outcomes.len()).collect();
        for blocks in blocks.chunks(BLOCKS_AT_ONCE) {
            let weighted = |block: &usize| -> Vec<_> {
                let part = |row| (row, self.weight(*block, row) * deviation(*block, row));
                self.taking_part(*block).into_iter().map(part).collect()
            };
            let parts: Vec<_> = blocks.par_iter().map(weighted).collect();
            for (block, parts) in blocks.iter().zip(parts) {
                for (row, part) in parts {
                    match self.groups() {
                        Some(groups) => by_group[groups.ids[*block][row] as usize] += part,
                        None => squares += part * part,
                    }
                }
            }
        }
        let units = self.groups().map_or(self.count(), |groups| groups.count_in(self)) as f64;
        (squares + by_group.iter().map(|sum| sum * sum).sum::<f64>()) * units / (units - 1.0).max(1.0)
    }

    /// The evidence weight for what a variable says of the outcome. A customer's income repeats in all of their rows, so
    /// those tell little more than one. Their balance moves from row to row, and each tells something new.
    pub fn evidence_weight_for(&self, variable: &Variable) -> f64 {
        let Some(groups) = self.groups() else { return self.evidence_weight() };
        match self.contrast_between(&self.bands_of(variable), groups) {
            Some(weight) => weight.max(self.evidence_weight_without_groups()),
            None => self.evidence_weight(),
        }
    }

    /// By block and row. Levels are dealt out among the bands, since a level alone may be a single group.
    fn bands_of(&self, variable: &Variable) -> Vec<Vec<u8>> {
        let blocks = 0..self.outcomes.len();
        if let Some(categories) = &variable.categories {
            let bands = |block| {
                each_code!(categories.codes(block), |codes| codes
                    .iter()
                    .map(|code| (usize::from(*code) % BANDS) as u8)
                    .collect())
            };
            return blocks.map(bands).collect();
        }
        let mut sample = variable.values_at(&self.spread(QUARTILE_ROWS));
        sample.retain(|value| !value.is_nan());
        sample.sort_unstable_by(f64::total_cmp);
        let quartiles = [1, 2, 3].map(|quarter| sample.get(quarter * sample.len() / 4).copied().unwrap_or(0.0));
        // A flag that is mostly 1 has all of its quartiles there, so the first band is what lies below the first.
        let band = |value: &f64| match value.is_nan() {
            true => BANDS as u8 - 1,
            false => {
                u8::from(*value >= quartiles[0]) + u8::from(*value > quartiles[1]) + u8::from(*value > quartiles[2])
            }
        };
        let mut values = Vec::new();
        let bands = |block| {
            variable.numbers(block).decode(&mut values);
            values.iter().map(band).collect()
        };
        blocks.map(bands).collect()
    }

    /// The mean design effect of the differences between the bands' default rates. `None` if there is just one band.
    fn contrast_between(&self, bands: &[Vec<u8>], groups: &Groups) -> Option<f64> {
        let totals = self.totals_by_code(BANDS, |block| Codes::U8(&bands[block]));
        let variance = |band: &Totals| if band.has_both() { band.goods * band.rate() } else { 0.0 };
        let least = LEAST_BAND_SHARE * totals.iter().map(variance).sum::<f64>();
        let used: Vec<_> = (0..BANDS).filter(|band| variance(&totals[*band]) > least).collect();
        if used.len() < 2 {
            return None;
        }
        let rates: Vec<_> = totals.iter().map(|band| if band.is_empty() { 0.0 } else { band.rate() }).collect();
        let mut sums = vec![[0.0; BANDS]; groups.count];
        let mut weights = Vec::new();
        for (block, outcomes) in self.outcomes.iter().enumerate() {
            self.effective_weights(block, &mut weights);
            for (((band, id), outcome), weight) in
                bands[block].iter().zip(&groups.ids[block]).zip(outcomes).zip(&weights)
            {
                let band = usize::from(*band);
                sums[*id as usize][band] += weight * residual(*outcome, rates[band]);
            }
        }
        // Pearson's χ² of each group's residuals across the bands.
        let all_variance: f64 = used.iter().map(|band| variance(&totals[*band])).sum();
        let mut chi_square = 0.0;
        for sums in &sums {
            let within: f64 = used.iter().map(|band| sums[*band].powi(2) / variance(&totals[*band])).sum();
            chi_square += within - used.iter().map(|band| sums[*band]).sum::<f64>().powi(2) / all_variance;
        }
        Some(chi_square / (used.len() - 1) as f64)
    }
}

fn residual(outcome: u8, rate: f64) -> f64 {
    f64::from(u8::from(outcome == BAD)) - rate
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn copies_of_a_row_tell_what_the_row_does() {
        let outcomes = (0..1200).map(|row| u8::from(row / 6 % 4 == 0)).collect();
        let mut rows = Rows::new(vec![outcomes], None);
        let groups = Groups { ids: vec![(0..1200).map(|row| row / 6).collect()], count: 200 };
        rows.describe(WeightKind::Count, Some(Arc::new(groups)));
        assert!((rows.independent_loans() - 199.0).abs() < 1e-9);
    }
}
