//! Whether a model can be relied on.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Metrics, Model, Warning, WarningCode, jeffreys_p_value};
use crate::base::listed;

/// With fewer rows than this, chance explains almost anything, so nothing is checked but convergence.
pub const FEWEST_ROWS_TO_CHECK: f64 = 100.0;
/// A fall in AUC from training to validation that is too small to matter, however certain it is.
const SMALL_AUC_FALL: f64 = 0.02;
/// A calibrated model is questioned this often.
const FALSE_ALARMS: f64 = 0.01;

pub const CONVERGENCE: &str = "convergence";
const VALIDATION: &str = "validation";
const CALIBRATION: &str = "calibration";
const WARNINGS: &str = "warnings";

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    /// `fail` if a check fails, `pass` if every check ran and passed, and otherwise `review`.
    pub status: CheckStatus,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Check {
    /// The code of the warning that it can give, or `convergence`, `validation`, `calibration` or `warnings`.
    pub name: String,
    pub status: CheckStatus,
    pub message: String,
}

/// `not_checked` means too few rows, or no validation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pass,
    NotChecked,
    #[default]
    Review,
    Fail,
}

impl fmt::Display for CheckStatus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl Verdict {
    pub fn new(checks: Vec<Check>) -> Self {
        let status = match checks.iter().map(|check| check.status).max() {
            Some(worst @ (CheckStatus::Pass | CheckStatus::Fail)) => worst,
            _ => CheckStatus::Review,
        };
        Self { status, checks }
    }

    /// The checks of the model's fit, and those that follow from its figures and its other warnings.
    pub(super) fn of(model: &Model) -> Self {
        let is_from_fit = |check: &&Check| ![VALIDATION, CALIBRATION, WARNINGS].contains(&&*check.name);
        let mut checks: Vec<_> = model.measurements.verdict.checks.iter().filter(is_from_fit).cloned().collect();
        let is_small = model.warnings.iter().any(|warning| warning.code == WarningCode::SmallSample);
        match model.measurements.validation() {
            _ if is_small => checks.extend([VALIDATION, CALIBRATION].map(Check::too_few_rows)),
            Some(validation) => {
                checks.push(ranking(model.measurements.training(), validation));
                checks.push(Check::calibration(CALIBRATION, validation, "the validation rows"));
            }
            None => {
                let message = match model.origin.fit {
                    Some(_) => {
                        "It was not validated, and figures on its own training rows flatter it. Fit with the option validation."
                    }
                    None => "It has no figures of its own. Revise it with a dataset of loans whose outcomes are known.",
                };
                checks.push(Check::new(VALIDATION, CheckStatus::NotChecked, message));
                checks.push(Check::new(CALIBRATION, CheckStatus::NotChecked, "There are no validation rows."));
            }
        }
        let measured = [
            (model.measurements.validation(), "the validation rows"),
            (model.measurements.training(), "the training rows"),
        ];
        if let Some(misfit) =
            measured.into_iter().find_map(|(metrics, rows)| Check::by_age(CALIBRATION, model, metrics?, rows))
        {
            checks.retain(|check| check.name != CALIBRATION);
            checks.push(misfit);
        }
        checks.push(other_warnings(&unchecked_warnings(&model.warnings, &checks)));
        Self::new(checks)
    }
}

impl Model {
    /// The warnings that its verdict only names.
    pub(crate) fn other_warnings(&self) -> Vec<&Warning> {
        unchecked_warnings(&self.warnings, &self.measurements.verdict.checks)
    }

    /// Why the model must not go live unless somebody says so.
    pub(crate) fn held_back(&self) -> Option<&str> {
        let failed = self.measurements.verdict.checks.iter().find(|check| check.status == CheckStatus::Fail);
        failed.map(|check| &*check.message)
    }
}

fn unchecked_warnings<'a>(warnings: &'a [Warning], checks: &[Check]) -> Vec<&'a Warning> {
    let has_check = |warning: &Warning| {
        let name =
            if warning.code == WarningCode::NotConverged { CONVERGENCE.into() } else { warning.code.to_string() };
        checks.iter().any(|check| check.name == name)
    };
    warnings.iter().filter(|warning| !has_check(warning)).collect()
}

/// An older or an edited model has its warnings without their checks. Those that fail a check still hold it back.
fn other_warnings(warnings: &[&Warning]) -> Check {
    use WarningCode::{Leak, NoSignal, NotConverged, RepeatedRows, Unseasoned};
    if let Some(grave) =
        warnings.iter().find(|each| [Leak, NotConverged, NoSignal, RepeatedRows, Unseasoned].contains(&each.code))
    {
        return Check::new(WARNINGS, CheckStatus::Fail, &*grave.message);
    }
    if warnings.is_empty() {
        return Check::new(WARNINGS, CheckStatus::Pass, "There is no other warning.");
    }
    let codes = listed(warnings.iter().map(|warning| warning.code.to_string()));
    Check::new(WARNINGS, CheckStatus::Review, format!("Read its other warnings: {codes}."))
}

fn ranking(training: Option<&Metrics>, validation: &Metrics) -> Check {
    let [low, high] = validation.auc_interval.unwrap_or([validation.auc; 2]);
    let mut figures = format!("The AUC is {:.3} ({low:.3} to {high:.3}) in validation", validation.auc);
    if let Some(training) = training {
        figures += &format!(", and {:.3} in training", training.auc);
    }
    if low <= 0.5 {
        Check::new(VALIDATION, CheckStatus::Review, format!("{figures}. That may be no better than chance."))
    } else if training.is_some_and(|training| training.auc > high.max(validation.auc + SMALL_AUC_FALL)) {
        Check::new(VALIDATION, CheckStatus::Review, format!("{figures}. The fall is more than chance would give."))
    } else {
        Check::new(VALIDATION, CheckStatus::Pass, format!("{figures}."))
    }
}

impl Check {
    pub fn new(name: &str, status: CheckStatus, message: impl Into<String>) -> Self {
        Self { name: name.into(), status, message: message.into() }
    }

    pub fn too_few_rows(name: &str) -> Self {
        Self::new(name, CheckStatus::NotChecked, format!("It takes {FEWEST_ROWS_TO_CHECK} rows."))
    }

    /// For a model with `time` that is off at some horizon.
    pub fn by_age(name: &str, model: &Model, metrics: &Metrics, rows: &str) -> Option<Self> {
        metrics.time.as_ref()?.misfit(name, &model.predictor.timing.as_ref()?.horizons, rows)
    }

    /// Whether the mean probability of some `rows` is within chance of their default rate, by Jeffreys' test.
    pub fn calibration(name: &str, metrics: &Metrics, rows: &str) -> Self {
        let Some((predicted, observed)) = metrics.mean_probability().zip(metrics.default_rate()) else {
            return Self::new(name, CheckStatus::NotChecked, format!("There are no figures for {rows}."));
        };
        let loans = metrics.independent_loans.unwrap_or(metrics.total_weight().max(metrics.rows as f64));
        let chance_of_more = jeffreys_p_value(observed * loans, (1.0 - observed) * loans, predicted);
        let figures =
            format!("On {rows} it predicts {:.2}% defaults, and {:.2}% happened", 100.0 * predicted, 100.0 * observed);
        if chance_of_more.min(1.0 - chance_of_more) < FALSE_ALARMS / 2.0 {
            Self::new(name, CheckStatus::Review, format!("{figures}. The gap is more than chance would give."))
        } else {
            Self::new(name, CheckStatus::Pass, format!("{figures}."))
        }
    }
}
