//! The features of a model: which matter most, what each does, and how they are related.

use super::chart::Chart;
use super::distribution::{bands_table, bins_table, effect_chart};
use super::effects::{Described, Step, describe};
use super::figures::{amount, count, fixed, percent, shortened};
use super::table::{Cell, SHOWN_LEVELS, Table, cells, largest};
use crate::base::counted;
use crate::model::{Correlations, Field, Metrics, Model};

/// The features that get a chart. A report of thousands would be too large to open.
pub const MOST_CHARTS: usize = 40;
/// The features that a first page names.
const LEADING: usize = 8;
/// A feature with more levels shows only those with the largest effects.
const MOST_LEVELS: usize = 14;

/// A feature, with the mean size of its effect where that is known.
pub struct Ranked<'a> {
    described: Described<'a>,
    importance: Option<f64>,
}

/// The features, from the most important.
pub fn ranked(model: &Model) -> Vec<Ranked<'_>> {
    let mut features: Vec<_> =
        describe(model).into_iter().map(|described| Ranked { importance: described.importance(), described }).collect();
    features.sort_by(|a, b| b.importance.unwrap_or(0.0).total_cmp(&a.importance.unwrap_or(0.0)));
    features
}

fn importance_cell(feature: &Ranked, all: &[Ranked]) -> Cell {
    let most = all.first().and_then(|first| first.importance).unwrap_or(0.0);
    Cell::with_bar(fixed(feature.importance, 3), feature.importance.unwrap_or(0.0), most)
}

/// The few features that matter most.
pub fn leading_table(features: &[Ranked]) -> Table {
    let mut table = Table::new(&["Feature"], &["Importance"]);
    for each in features.iter().take(LEADING) {
        table.row(cells![each.described.feature.name.as_str(), importance_cell(each, features)]);
    }
    table.without_empty_columns()
}

pub fn features_table(features: &[Ranked]) -> Table {
    let mut table = Table::new(&["Feature", "Training values", "Reason code"], &["IV", "Importance"]);
    for each in features {
        let Described { feature, card, figures, reason_code, .. } = &each.described;
        table.row(cells![
            feature.name.as_str(),
            training_values(feature),
            reason_code.unwrap_or_default(),
            fixed(figures.iv.or(card.and_then(|card| card.iv)), 3),
            importance_cell(each, features),
        ]);
    }
    table.without_empty_columns()
}

fn training_values(feature: &Field) -> String {
    let mut text = match (feature.min, feature.max, feature.levels.len()) {
        (Some(min), Some(max), 0) => format!("{} to {}", amount(min), amount(max)),
        (_, _, 0) => "any number".into(),
        (_, _, levels) => format!("{} levels", count(levels as f64)),
    };
    if let Some(currency) = &feature.currency {
        text += &format!(" {currency}");
    }
    if feature.percent {
        text += ", as a fraction";
    }
    if feature.nullable {
        text += ", or missing";
    }
    text
}

/// Each curve in brief, for a terminal: its effect at a few of its knots, or for its riskiest and safest levels.
pub fn curves_table(features: &[Ranked]) -> Table {
    const SHOWN: usize = 5;
    let mut table = Table::new(&["Feature", "Value"], &["Log-odds", "Importance"]);
    for Ranked { described, importance } in features {
        let Some(curve) = described.curve else { continue };
        let mut steps = described.levels();
        steps.sort_by(|a, b| b.effect.total_cmp(&a.effect));
        if let [first, .., last] = &curve.knots[..] {
            let corners = described.line(first.x, last.x);
            steps.extend(corners.iter().map(|corner| Step { name: amount(corner.x), effect: corner.effect }));
        }
        let mut steps = evenly_spaced(steps, SHOWN);
        steps.extend(described.exceptions());
        for (index, step) in steps.into_iter().enumerate() {
            let is_first = index == 0;
            table.row([
                if is_first { curve.feature.clone() } else { String::new() },
                shortened(&step.name, 50),
                format!("{:+.3}", step.effect),
                if is_first { fixed(*importance, 3) } else { String::new() },
            ]);
        }
    }
    table
}

/// The first, the last, and others between them: `most` in all.
fn evenly_spaced(steps: Vec<Step>, most: usize) -> Vec<Step> {
    let last = steps.len().saturating_sub(1);
    let is_wanted = |index: usize| (0..most).any(|place| place * last / (most - 1) == index);
    steps.into_iter().enumerate().filter(|(index, _)| is_wanted(*index)).map(|(_, step)| step).collect()
}

/// One feature's part of the report.
pub struct Panel<'a> {
    pub name: &'a str,
    /// The effect of a number.
    pub chart: Option<Chart>,
    /// The effects of levels, placeholders and missing values.
    pub steps: Option<Table>,
    /// How many levels `steps` leaves out.
    pub hidden_levels: usize,
    /// The training rows and their default rate, by band or by bin.
    pub values: Option<Table>,
}

/// The most important features. A scorecard's bins are the model itself, so all of its features are there.
pub fn panels<'a>(model: &Model, features: &'a [Ranked]) -> Vec<Panel<'a>> {
    let overall_rate = match &model.measurements.measured_on {
        Some(_) => model.measurements.validation().and_then(Metrics::default_rate),
        None => model.measurements.training().and_then(Metrics::default_rate),
    };
    let mut panels = Vec::new();
    for (rank, Ranked { described, .. }) in features.iter().enumerate() {
        if rank >= MOST_CHARTS && described.card.is_none() {
            continue;
        }
        let mut panel =
            Panel { name: &described.feature.name, chart: None, steps: None, hidden_levels: 0, values: None };
        if rank < MOST_CHARTS && described.is_number() {
            panel.chart = effect_chart(described, overall_rate);
        }
        if let Some(card) = described.card {
            panel.values = Some(bins_table(card, "Bin"));
        } else {
            panel.values = described.bands.map(|bands| bands_table(described, bands));
            panel.hidden_levels = described.feature.levels.len().saturating_sub(MOST_LEVELS);
            panel.steps = steps_table(described);
        }
        if panel.chart.is_some() || panel.steps.is_some() || panel.values.is_some() {
            panels.push(panel);
        }
    }
    panels
}

/// What a scorecard's default rates are of, where they are not simply those of the loans.
pub fn bin_rates_note(model: &Model) -> Option<String> {
    if let Some(timing) = &model.predictor.timing {
        let months = counted(timing.last_horizon().into(), "month");
        return Some(format!("A bin's default rates are within {months}, and a younger good loan counts in part."));
    }
    let sample_rate = percent(model.origin.sampling?.training_rate);
    Some(format!(
        "A bin's default rates are those in a sample like the training rows, of which {sample_rate} defaulted."
    ))
}

fn steps_table(described: &Described) -> Option<Table> {
    let mut steps = described.levels();
    if steps.len() > MOST_LEVELS {
        steps.sort_by(|a, b| b.effect.total_cmp(&a.effect));
        steps.drain(MOST_LEVELS / 2..steps.len() - MOST_LEVELS / 2);
    }
    steps.extend(described.exceptions());
    if steps.is_empty() {
        return None;
    }
    let widest = largest(steps.iter().map(|step| step.effect));
    let mut table = Table::new(&["Value"], &["Effect on the log-odds"]);
    for Step { name, effect } in steps {
        table.row(cells![name, Cell::effect(effect, widest.max(0.5))]);
    }
    Some(table)
}

/// Every level of the bins whose own tables show only the first few.
pub fn long_bins_table(model: &Model) -> Table {
    let mut table = Table::new(&["Feature", "Levels"], &["Points"]);
    for card in model.predictor.terms.scorecard().iter().flat_map(|scorecard| &scorecard.cards) {
        for bin in &card.bins {
            if let Some(levels) = bin.levels.as_ref().filter(|levels| levels.len() > SHOWN_LEVELS) {
                table.row(cells![card.feature.as_str(), Cell::all_levels(levels), fixed(bin.points, 1)]);
            }
        }
    }
    table
}

/// The lower triangle, as a heat map. Columns go by the rows' numbers, since names would not fit.
pub fn correlation_table(correlations: &Correlations) -> Table {
    let columns = correlations.features.len().saturating_sub(1);
    let numbers: Vec<String> = (1..=columns).map(|number| number.to_string()).collect();
    let mut table = Table::new(&["Feature"], &numbers.iter().map(String::as_str).collect::<Vec<_>>());
    for (index, (name, values)) in correlations.features.iter().zip(&correlations.values).enumerate() {
        let mut row = cells![format!("{}. {}", index + 1, shortened(name, 40))];
        row.extend(values.iter().map(|value| Cell { heat: Some(*value), ..format!("{:.2}", value + 0.0).into() }));
        row.resize_with(columns + 1, Cell::default);
        table.row(row);
    }
    table
}
