//! A model's verdict in words, and the checks that a report adds to it.

use super::backtests;
use super::drift::{self, Watched};
use super::facts::capitalised;
use super::figures::count;
use super::table::Tone;
use crate::base::listed;
use crate::model::{BackTest, Check, CheckStatus, Drift, Evaluation, Model, Verdict, WarningCode};

pub fn tone(status: CheckStatus) -> Tone {
    match status {
        CheckStatus::NotChecked => Tone::Plain,
        CheckStatus::Pass => Tone::Good,
        CheckStatus::Review => Tone::Watch,
        CheckStatus::Fail => Tone::Bad,
    }
}

/// A check's name, as a heading.
pub fn title(check: &Check) -> String {
    capitalised(&check.name.replace('_', " "))
}

pub fn headline(verdict: &Verdict) -> String {
    let named = |statuses: &[CheckStatus]| {
        let checks = verdict.checks.iter().filter(|check| statuses.contains(&check.status));
        checks.map(|check| check.name.replace('_', " ")).collect::<Vec<_>>().join(", ")
    };
    match verdict.status {
        CheckStatus::Fail => format!("Do not rely on this version yet. Look into: {}.", named(&[CheckStatus::Fail])),
        CheckStatus::Pass => "No check found a problem.".into(),
        _ => format!(
            "Review before relying on this version: {}.",
            named(&[CheckStatus::Review, CheckStatus::NotChecked])
        ),
    }
}

/// In a few words, why a model does not go live by itself. Its verdict says the rest.
pub fn held_back(model: &Model) -> Option<String> {
    model.held_back()?;
    let in_words = |code: WarningCode, features: &[String]| match code {
        WarningCode::Leak => Some(format!("{} may leak the outcome", listed(features))),
        WarningCode::NotConverged => Some("its fit did not converge".into()),
        WarningCode::RepeatedRows => Some("its rows repeat customers".into()),
        WarningCode::Unseasoned => Some("its newest loans have not had time to default".into()),
        WarningCode::NoSignal => Some("it ranks no better than chance".into()),
        _ => None,
    };
    let cause = model.warnings.iter().find_map(|warning| in_words(warning.code, &warning.features));
    Some(cause.unwrap_or_else(|| "it has too few defaults for its terms".into()))
}

/// The calibration of the newest back-test that has outcomes, and is not on the training rows.
pub fn back_test(model: &Model, tests: &[BackTest]) -> Option<Check> {
    let mut evaluations = tests.iter().map(|test| &test.evaluation);
    let is_on_training_rows =
        |evaluation: &Evaluation| evaluation.warnings.iter().any(|warning| warning.code == WarningCode::TrainingRows);
    let newest = evaluations.find(|evaluation| evaluation.metrics.is_some() && !is_on_training_rows(evaluation))?;
    let metrics = newest.metrics.as_ref()?;
    let rows = backtests::dataset(newest);
    Some(
        Check::by_age("back-test", model, metrics, rows)
            .unwrap_or_else(|| Check::calibration("back-test", metrics, rows)),
    )
}

/// `None` while there is too little traffic to judge, which says nothing against a new version.
pub fn stability(drift: &Drift, days: i64) -> Option<Check> {
    let tone = drift::tone(drift::worst_status(drift));
    let records = format!("{} records of the last {days} days", count(drift.rows as f64));
    let is_worst = |watched: &Watched| drift::tone(watched.stability.status) == tone;
    let moved = listed(drift::ranked(drift).into_iter().filter(is_worst).map(|watched| watched.name).take(5));
    Some(match tone {
        Tone::Plain => return None,
        Tone::Good => Check::new("drift", CheckStatus::Pass, format!("The {records} are like the training rows.")),
        Tone::Watch => {
            Check::new("drift", CheckStatus::Review, format!("The {records} have begun to move in {moved}."))
        }
        Tone::Bad => Check::new("drift", CheckStatus::Fail, format!("The {records} have shifted in {moved}.")),
    })
}
