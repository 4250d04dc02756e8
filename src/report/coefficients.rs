//! The table of a model's estimates.

use super::effects::{Described, describe, is_slope};
use super::figures::{NONE, amount, figure, fixed, maybe, p_value};
use super::table::Table;
use crate::model::{Estimate, Model};

pub fn coefficients_table(model: &Model) -> Table {
    let mut table = Table::new(&["Term"], &["Estimate", "Std. error", "z", "p", "95% interval", "Odds ratio"]);
    table.row(row("(intercept)".into(), &model.predictor.intercept, NONE.into()));
    for described in describe(model) {
        for term in &described.terms {
            let odds_ratio = if is_slope(term) && described.card.is_none() {
                let step = usual_step(&described, term.value.estimate);
                format!("{} per {}", figure(libm::exp(term.value.estimate * step)), amount(step))
            } else {
                maybe(term.value.odds_ratio)
            };
            table.row(row(term.label(), &term.value, odds_ratio));
        }
    }
    table.without_empty_columns()
}

fn row(term: String, value: &Estimate, odds_ratio: String) -> Vec<String> {
    let interval = match value.interval {
        Some([low, high]) => format!("{} to {}", figure(low), figure(high)),
        None => NONE.into(),
    };
    vec![
        term,
        figure(value.estimate),
        maybe(value.std_error),
        fixed(value.z, 2),
        p_value(value.p_value),
        interval,
        odds_ratio,
    ]
}

/// A power of ten by which two applicants might well differ. The odds ratio of one dollar of income is always 1.000.
fn usual_step(described: &Described, slope: f64) -> f64 {
    let feature = described.feature;
    let edges = described.bands.map_or(&[][..], |bands| &bands.edges);
    let spread = match (edges, feature.min, feature.max) {
        ([first, .., last], _, _) => (last - first) / 2.0,
        (_, Some(min), Some(max)) => (max - min) / 4.0,
        // An imported model has no training values, so its slope has to show the scale.
        _ => (0.1 / slope.abs()).max(1.0),
    };
    if !spread.is_normal() {
        return 1.0;
    }
    let step = 10f64.powf(spread.log10().floor());
    let is_count = feature.min.iter().chain(&feature.max).chain(edges).all(|value| value.fract() == 0.0);
    if is_count { step.max(1.0) } else { step }
}
