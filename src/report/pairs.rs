//! What two features add together, beyond their own curves.

use super::figures::{digits_that_separate, range, shortened};
use super::table::{Cell, Table, largest};
use crate::model::{Pair, PairBin};

/// The characters of a column's name. A table has up to 16 columns.
const LONGEST_HEADING: usize = 24;

pub fn title(pair: &Pair) -> String {
    pair.features.join(" × ")
}

/// A heat map: the first feature's bins down, and the second's across.
pub fn pair_table(pair: &Pair) -> Table {
    let columns: Vec<String> =
        bin_names(&pair.columns).iter().map(|name| shortened(&name.text, LONGEST_HEADING)).collect();
    let corner = format!("{} ↓ {} →", pair.features[0], pair.features[1]);
    let mut table = Table::new(&[&corner], &columns.iter().map(String::as_str).collect::<Vec<_>>());
    // Small effects stay pale, even in a table that has no large ones.
    let strongest = largest(pair.log_odds.iter().flatten().copied()).max(0.5);
    for (name, effects) in bin_names(&pair.rows).into_iter().zip(&pair.log_odds) {
        // A heat map is blue above 0, and blue is to mean safer here.
        let shaded = |effect: &f64| Cell { heat: Some(-effect / strongest), ..format!("{effect:+.2}").into() };
        table.row([name].into_iter().chain(effects.iter().map(shaded)));
    }
    table
}

fn bin_names(bins: &[PairBin]) -> Vec<Cell> {
    let edges: Vec<f64> = bins.iter().filter_map(|bin| bin.lower).collect();
    let digits = digits_that_separate(&edges);
    let name = |bin: &PairBin| match &bin.levels {
        Some(levels) => Cell::some_levels(levels),
        None if bin.missing => "(missing)".into(),
        None if bin.special.is_empty() => range(bin.lower, bin.upper, digits).into(),
        None => Cell::some_levels(&bin.special.iter().map(f64::to_string).collect::<Vec<_>>()),
    };
    bins.iter().map(name).collect()
}
