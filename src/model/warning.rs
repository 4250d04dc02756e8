//! What a modeller should look into before using a model.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Origin, Policy, Predictor};
use crate::base::listed;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    pub code: WarningCode,
    pub features: Vec<String>,
    /// What was found, and what to do about it.
    pub message: String,
}

impl Warning {
    /// For figures of the model `name` on some rows. `copies` are the ids of the datasets that have just those rows.
    pub fn training_rows(name: &str, origin: &Origin, copies: &[String]) -> Option<Self> {
        let how = if origin.dataset.as_ref().is_some_and(|id| copies.contains(id)) {
            "fitted on"
        } else if origin.calibration.as_ref().is_some_and(|calibration| copies.contains(&calibration.dataset)) {
            "calibrated to"
        } else {
            return None;
        };
        let message = format!(
            "{name} was {how} this dataset, so these figures flatter it. Evaluate it on rows that it has not seen."
        );
        Some(Self { code: WarningCode::TrainingRows, features: Vec::new(), message })
    }

    /// Names the features that lack a reason code, where others have one.
    pub fn no_reason_code(predictor: &Predictor, policy: &Policy) -> Option<Self> {
        let features = &predictor.features;
        let uncoded = features.iter().filter(|feature| !policy.reason_codes.contains_key(&feature.name));
        let names: Vec<_> = uncoded.map(|feature| feature.name.clone()).collect();
        if names.is_empty() || names.len() == features.len() {
            return None;
        }
        let message = format!("A refusal for {} would have no reason code. Add each to reason_codes.", listed(&names));
        Some(Self { code: WarningCode::NoReasonCode, features: names, message })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    /// A feature seems to be known only after the outcome.
    Leak,
    NotConverged,
    Separation,
    Collinear,
    /// A feature has codes such as -999 among its amounts.
    Placeholder,
    /// A straight line misses much of a feature's effect.
    NotLinear,
    /// Only in models of format 2: curves were fitted with weights that may not be counts of loans.
    HeavyWeights,
    /// A feature predicts so well that it may be a leak.
    StrongFeature,
    /// The model ranks no better than chance would.
    NoSignal,
    /// A plain fit has too few defaults for its terms.
    Overfit,
    /// Rows repeat customers, and no column says which.
    RepeatedRows,
    /// The newest loans have not had time to default.
    Unseasoned,
    /// The rows without an outcome differ in risk from the rest.
    Selection,
    /// There are too few rows to check the fit.
    SmallSample,
    NoReasonCode,
    ProtectedAttribute,
    ProxyAttribute,
    ElderlyPenalised,
    /// Figures come from the rows that the model was fitted or calibrated on.
    TrainingRows,
    /// The validation dataset did not get all of `where`.
    FilterNotApplied,
}

impl fmt::Display for WarningCode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
