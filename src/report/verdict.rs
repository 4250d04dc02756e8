//! The checks on the first page of a report, which say whether a model can be relied on.

use super::backtests;
use super::drift::{self, Watched};
use super::figures::{count, percent};
use super::performance::auc_interval;
use super::table::Tone;
use crate::base::{counted, listed};
use crate::model::{BackTest, Drift, Evaluation, Metrics, Model, WarningCode, jeffreys};

/// A calibrated model is questioned this often.
const FALSE_ALARMS: f64 = 0.01;
/// A fall in AUC from training to validation that is too small to matter, however certain it is.
const SMALL_AUC_FALL: f64 = 0.02;

pub struct Check {
    pub name: &'static str,
    pub tone: Tone,
    pub finding: String,
}

impl Check {
    /// Colour alone would be lost on paper, and on some readers.
    pub fn result(&self) -> &'static str {
        match self.tone {
            Tone::Plain => "unknown",
            Tone::Good => "pass",
            Tone::Watch => "review",
            Tone::Bad => "fail",
        }
    }
}

pub struct Verdict {
    pub tone: Tone,
    pub headline: String,
    pub checks: Vec<Check>,
}

impl Verdict {
    pub fn new(checks: Vec<Check>) -> Self {
        let tone = checks.iter().map(|check| check.tone).max().unwrap_or(Tone::Plain);
        let worst: Vec<_> =
            checks.iter().filter(|check| check.tone == tone).map(|check| check.name.to_lowercase()).collect();
        let headline = match tone {
            Tone::Bad => format!("Do not rely on this version yet. Look into: {}.", worst.join(", ")),
            Tone::Watch => format!("Review before relying on this version: {}.", worst.join(", ")),
            Tone::Good => "No check found a problem.".into(),
            Tone::Plain => "There is nothing to check this version against.".into(),
        };
        Self { tone, headline, checks }
    }
}

/// In a few words, why a model does not go live by itself. Its warnings say the rest.
pub fn held_back(model: &Model) -> Option<String> {
    model.held_back()?;
    let leaks = model.warnings.iter().filter(|warning| warning.code == WarningCode::Leak);
    let leaking: Vec<_> = leaks.flat_map(|warning| &warning.features).collect();
    if leaking.is_empty() {
        return Some("its fit did not converge".into());
    }
    Some(format!("{} may leak the outcome", listed(leaking)))
}

/// What the model's own document shows.
pub fn checks_of_fit(model: &Model) -> Vec<Check> {
    let mut checks = vec![warnings(model), ranking(model)];
    if let Some(validation) = model.measurements.validation() {
        checks.push(calibration("Calibration", validation, "the validation rows"));
    }
    checks
}

fn warnings(model: &Model) -> Check {
    let check = |tone, finding| Check { name: "Warnings", tone, finding };
    match held_back(model) {
        Some(reason) => check(Tone::Bad, format!("It does not go live by itself, because {reason}.")),
        None if model.origin.fit.is_none() => check(Tone::Plain, "It was fitted elsewhere.".into()),
        None if model.warnings.is_empty() => check(Tone::Good, "The fit converged, and gave no warnings.".into()),
        None => check(Tone::Watch, format!("The fit gave {}.", counted(model.warnings.len() as u64, "warning"))),
    }
}

fn ranking(model: &Model) -> Check {
    let check = |tone, finding| Check { name: "Validation", tone, finding };
    if model.measurements.metrics.is_none() {
        return check(
            Tone::Watch,
            "It has no figures of its own. Evaluate it on loans whose outcomes are known.".into(),
        );
    }
    let Some(validation) = model.measurements.validation() else {
        let finding =
            "It was not validated, and figures on its own training rows flatter it. Fit with the option validation.";
        return check(Tone::Watch, finding.into());
    };
    let training_auc = model.measurements.training().map(|training| training.auc);
    let mut figures = format!("The AUC is {:.3} ({}) in validation", validation.auc, auc_interval(validation));
    if let Some(auc) = training_auc {
        figures += &format!(", and {auc:.3} in training");
    }
    let [low, high] = validation.auc_interval.unwrap_or([validation.auc; 2]);
    if low <= 0.5 {
        check(Tone::Bad, format!("{figures}. That may be no better than chance."))
    } else if training_auc.is_some_and(|auc| auc > high.max(validation.auc + SMALL_AUC_FALL)) {
        check(Tone::Watch, format!("{figures}. The fall is more than chance would give."))
    } else {
        check(Tone::Good, format!("{figures}."))
    }
}

/// The calibration of the newest back-test that has outcomes, and is not on the training rows.
pub fn back_test(tests: &[BackTest]) -> Option<Check> {
    let mut evaluations = tests.iter().map(|test| &test.evaluation);
    let is_on_training_rows =
        |evaluation: &Evaluation| evaluation.warnings.iter().any(|warning| warning.code == WarningCode::TrainingRows);
    let newest = evaluations.find(|evaluation| evaluation.metrics.is_some() && !is_on_training_rows(evaluation))?;
    Some(calibration("Back-test", newest.metrics.as_ref()?, backtests::dataset(newest)))
}

/// Whether the mean probability is within chance of the default rate.
fn calibration(name: &'static str, metrics: &Metrics, rows: &str) -> Check {
    let Some((predicted, observed)) = metrics.mean_probability().zip(metrics.default_rate()) else {
        return Check { name, tone: Tone::Plain, finding: format!("There are no figures for {rows}.") };
    };
    let loans = metrics.total_weight().max(metrics.rows as f64);
    let chance_of_more = jeffreys::p_value(observed * loans, (1.0 - observed) * loans, predicted);
    let figures = format!("On {rows} it predicts {} defaults, and {} happened", percent(predicted), percent(observed));
    if chance_of_more.min(1.0 - chance_of_more) < FALSE_ALARMS / 2.0 {
        Check { name, tone: Tone::Watch, finding: format!("{figures}. The gap is more than chance would give.") }
    } else {
        Check { name, tone: Tone::Good, finding: format!("{figures}.") }
    }
}

pub fn stability(drift: &Drift, days: i64) -> Check {
    let tone = drift::tone(drift::worst_status(drift));
    let records = format!("{} records of the last {days} days", count(drift.rows as f64));
    let is_worst = |watched: &Watched| drift::tone(watched.stability.status) == tone;
    let moved = listed(drift::ranked(drift).into_iter().filter(is_worst).map(|watched| watched.name).take(5));
    let finding = match tone {
        Tone::Plain => format!("The {records} are too few to judge. It takes 500."),
        Tone::Good => format!("The {records} are like the training rows."),
        Tone::Watch => format!("The {records} have begun to move in {moved}."),
        Tone::Bad => format!("The {records} have shifted in {moved}."),
    };
    Check { name: "Drift", tone, finding }
}
