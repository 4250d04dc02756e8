//! Moves a model's intercept, and keeps only the figures that still hold.

use super::baseline::score_edges;
use crate::model::{Calibration, Estimate, FitMetrics, Measurements, Model, Scorecard, Terms, logit};
use crate::scoring::sigmoid;

pub fn recalibrate(model: &mut Model, calibration: Calibration) {
    shift_intercept(model, calibration.shift);
    let earlier_shift = model.origin.calibration.as_ref().map_or(0.0, |earlier| earlier.shift);
    model.origin.calibration = Some(Calibration { shift: earlier_shift + calibration.shift, ..calibration });
}

pub fn shift_intercept(model: &mut Model, shift: f64) {
    let predictor = &mut model.predictor;
    predictor.intercept = Estimate::without_error(predictor.intercept.estimate + shift);
    let effects_moved_by = match &mut predictor.terms {
        Terms::Scorecard(scorecard) => move_whole_points(scorecard, shift),
        Terms::Linear(_) | Terms::Curves { .. } => Vec::new(),
    };
    for means in [&mut predictor.centres, &mut model.measurements.means] {
        if let Some(log_odds) = &mut means.log_odds {
            *log_odds += shift;
        }
        for (feature, moved_by) in &effects_moved_by {
            let position = predictor.features.iter().position(|field| field.name == *feature);
            if let Some(Some(effect)) = position.and_then(|at| means.effects.get_mut(at)) {
                *effect += moved_by;
            }
        }
    }
    keep_what_holds(&mut model.measurements, shift);
}

/// Gives every score of a rounded card the same number of points more. They go to its base if it has one, and are
/// otherwise shared among its features as evenly as whole numbers can be. Returns how far each feature's effect moves.
fn move_whole_points(scorecard: &mut Scorecard, shift: f64) -> Vec<(String, f64)> {
    let Some(scale) = scorecard.rounded_on else { return Vec::new() };
    let points = (-shift * scale.factor()).round();
    if scorecard.base_points != 0.0 {
        scorecard.base_points += points;
        return Vec::new();
    }
    let even_share = points / scorecard.cards.len() as f64;
    let mut moves = Vec::new();
    for (at, card) in scorecard.cards.iter_mut().enumerate() {
        let share = (even_share * (at + 1) as f64).round() - (even_share * at as f64).round();
        for points in card.bins.iter_mut().filter_map(|bin| bin.points.as_mut()) {
            *points += share;
        }
        moves.push((card.feature.clone(), (even_share - share) / scale.factor()));
    }
    moves
}

/// Records rank as before, so the figures of ranking hold, and so do drift's bands once their edges have moved too.
fn keep_what_holds(measurements: &mut Measurements, shift: f64) {
    measurements.rates = None;
    if let Some(baseline) = &mut measurements.baseline {
        baseline.score.edges = score_edges(&baseline.score.edges, shift);
    }
    for metrics in measurements.metrics.iter_mut().flat_map(FitMetrics::each_mut) {
        metrics.brier = None;
        metrics.log_loss = None;
        metrics.calibration.clear();
        metrics.time = None;
        for point in &mut metrics.roc {
            point.threshold = sigmoid(logit(point.threshold) + shift);
        }
    }
}
