//! The goods and bads in each bin of a scorecard.

use crate::features::Totals;
use crate::scoring::value::level_of;
use crate::scoring::{Term, Tile};

/// By card and bin.
#[derive(Default)]
pub struct BinSums(Vec<Vec<Totals>>);

impl BinSums {
    /// `None` for a bin without rows.
    pub fn default_rate(&self, card: usize, bin: usize) -> Option<f64> {
        let totals = self.0.get(card)?.get(bin)?;
        (!totals.is_empty()).then(|| totals.rate())
    }

    /// `outcomes` and `weights` are those of the tile's rows. A value that training did not have is in no bin.
    pub(super) fn add_tile(&mut self, tile: &Tile, finders: &[Term], outcomes: &[u8], weights: Option<&[f64]>) {
        let mut bins = vec![0.0; outcomes.len()];
        for (card, finder) in finders.iter().enumerate() {
            let value = tile.scorer.features[finder.feature].value;
            finder.apply(tile.numbers(value), &mut bins);
            for (row, bin) in bins.iter().enumerate() {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                if weight > 0.0 && !bin.is_nan() && tile.flag(value, row).is_usable() {
                    *self.totals(card, level_of(*bin)).of_mut(outcomes[row]) += weight;
                }
            }
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (card, bins) in other.0.iter().enumerate() {
            for (bin, more) in bins.iter().enumerate() {
                *self.totals(card, bin) += *more;
            }
        }
    }

    fn totals(&mut self, card: usize, bin: usize) -> &mut Totals {
        if self.0.len() <= card {
            self.0.resize(card + 1, Vec::new());
        }
        let bins = &mut self.0[card];
        if bins.len() <= bin {
            bins.resize(bin + 1, Totals::default());
        }
        &mut bins[bin]
    }
}
