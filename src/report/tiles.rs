//! The few large figures at the top of a page.

use super::figures::{count, fixed, maybe_percent};
use super::performance::{Sample, auc_interval, fairest_sample};
use crate::base::counted;
use crate::model::{Evaluation, Model};

pub struct Tile {
    pub name: String,
    pub value: String,
    pub detail: String,
}

impl Tile {
    pub fn new(name: impl Into<String>, value: String, detail: impl Into<String>) -> Self {
        Self { name: name.into(), value, detail: detail.into() }
    }
}

/// The figures by which a model is first judged.
pub fn of_model(model: &Model) -> Vec<Tile> {
    let Some(Sample { name, metrics }) = fairest_sample(model) else { return Vec::new() };
    let (first, rows) = model.measurements.training().map_or((metrics, "rows"), |training| (training, "training rows"));
    let training_rows = format!("{} {rows}", count(first.rows as f64));
    let left_out = format!("{} left out", count(model.origin.dropped.len() as f64));
    let rate_name = match &model.predictor.timing {
        Some(timing) => format!("Default in {}", counted(timing.horizons[0].into(), "month")),
        None => "Default rate".into(),
    };
    vec![
        Tile::new(format!("{name} AUC"), format!("{:.3}", metrics.auc), auc_interval(metrics)),
        Tile::new(format!("{name} Gini"), format!("{:.3}", metrics.gini), format!("KS {:.3}", metrics.ks)),
        Tile::new(rate_name, maybe_percent(first.default_rate()), training_rows),
        Tile::new("Features", count(model.predictor.features.len() as f64), left_out),
    ]
}

/// A dataset without outcomes has none.
pub fn of_back_test(evaluation: &Evaluation) -> Vec<Tile> {
    let Some(metrics) = &evaluation.metrics else { return Vec::new() };
    let defaults = format!("{} of {} rows", count(metrics.positives as f64), count(metrics.rows as f64));
    let mut tiles = vec![
        Tile::new("Predicted defaults", maybe_percent(metrics.mean_probability()), "the mean probability"),
        Tile::new("Observed defaults", maybe_percent(metrics.default_rate()), defaults),
        Tile::new("AUC", format!("{:.3}", metrics.auc), auc_interval(metrics)),
    ];
    if let Some(psi) = evaluation.drift.as_ref().and_then(|drift| drift.score.psi) {
        tiles.push(Tile::new("PSI of the score", fixed(Some(psi), 3), "against the training rows"));
    }
    tiles
}
