//! The estimates of a model, and their uncertainty.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::NullDistribution;

/// A term's estimate. What cannot be known, or would mislead, is null.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Estimate {
    pub estimate: f64,
    pub std_error: Option<f64>,
    pub z: Option<f64>,
    pub p_value: Option<f64>,
    /// 95%, by Wald's method.
    #[schema(value_type = Option<Vec<f64>>)]
    pub interval: Option<[f64; 2]>,
    pub odds_ratio: Option<f64>,
}

impl Estimate {
    pub fn without_error(estimate: f64) -> Self {
        Self::new(estimate, None, None)
    }

    /// `test` is `None` where a z, p-value and interval would mislead, as under a lasso.
    pub fn new(estimate: f64, std_error: Option<f64>, test: Option<NullDistribution>) -> Self {
        let std_error = std_error.filter(|error| error.is_finite() && *error > 0.0);
        let tested = std_error.zip(test);
        Self {
            estimate: estimate + 0.0,
            std_error,
            z: tested.map(|(error, _)| estimate / error),
            p_value: tested.map(|(error, test)| test.p_value(estimate / error)),
            interval: tested.map(|(error, test)| test.interval(estimate, error)),
            odds_ratio: Some(libm::exp(estimate)).filter(|ratio| ratio.is_finite()),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Coefficient {
    pub feature: String,
    /// The term is 1 where the feature has this level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    /// The term is 1 where the feature is missing.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub missing: bool,
    /// The term is 1 where the feature has this placeholder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub special: Option<f64>,
    /// The mean of the term over the training rows, with a number measured from its `fill`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
    #[serde(flatten)]
    pub value: Estimate,
}

impl Coefficient {
    /// The term's name in a table.
    pub fn label(&self) -> String {
        if let Some(level) = &self.level {
            format!("{} = {level}", self.feature)
        } else if let Some(value) = self.special {
            format!("{} = {value}", self.feature)
        } else if self.missing {
            format!("{} (missing)", self.feature)
        } else {
            self.feature.clone()
        }
    }
}
