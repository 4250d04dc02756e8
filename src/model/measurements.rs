//! What some rows showed of a predictor.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Baseline, Correlations, FitMetrics, Means, Metrics, Target, Verdict};

/// None of this moves a probability.
#[derive(Clone, Debug, Default)]
pub struct Measurements {
    /// The rows, if they are not those of the fit.
    pub measured_on: Option<MeasuredOn>,
    /// Contributions and reasons are measured from these.
    pub means: Means,
    /// In the order of the features. Empty if nothing is known of them.
    pub features: Vec<FeatureFigures>,
    pub metrics: Option<FitMetrics>,
    pub rates: Option<Rates>,
    pub correlations: Option<Correlations>,
    pub baseline: Option<Baseline>,
    /// What is not shown, and how to get it.
    pub notes: Vec<String>,
    pub verdict: Verdict,
}

impl Measurements {
    pub fn of_feature(&self, position: usize) -> FeatureFigures {
        self.features.get(position).copied().unwrap_or_default()
    }

    pub fn training(&self) -> Option<&Metrics> {
        self.metrics.as_ref()?.training.as_ref()
    }

    pub fn validation(&self) -> Option<&Metrics> {
        self.metrics.as_ref()?.validation.as_ref()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FeatureFigures {
    pub importance: Option<f64>,
    pub iv: Option<f64>,
}

/// The dataset that a revision or an import was measured on.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MeasuredOn {
    /// Its id.
    pub dataset: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset_name: Option<String>,
    /// Whether its rows were weighted by the model's column of weights.
    #[serde(default)]
    pub weighted: bool,
    /// For a model with `time`: the day on which its outcomes were taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_of: Option<String>,
    /// If it has outcomes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
}

/// What cut-offs and grades do to some scored rows.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rates {
    pub rows: RatedRows,
    /// At about every 5% of the rows, from the strictest. Lists leave it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cutoffs: Vec<CutoffPoint>,
    /// At the model's own cut-off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<CutoffPoint>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grades: Vec<GradeTest>,
}

/// `dataset` means the rows of `measured_on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RatedRows {
    Training,
    Validation,
    Dataset,
}

/// What approving every probability below `cutoff` would do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct CutoffPoint {
    pub cutoff: f64,
    /// Of all rows, with an outcome or without.
    pub approval_rate: f64,
    /// Among those approved whose outcome is known. Null if there are none.
    pub default_rate: Option<f64>,
    /// The share of those approved whose outcome is unknown.
    #[serde(default)]
    pub without_outcome: f64,
}

/// Whether a grade defaulted as predicted. The rates are null for a grade without rows.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GradeTest {
    pub name: String,
    /// Of all rows, with an outcome or without.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
    /// Those with an outcome, by weight.
    pub rows: f64,
    pub defaults: f64,
    /// The default rate.
    pub observed: Option<f64>,
    /// The mean probability.
    pub predicted: Option<f64>,
    /// Of Jeffreys' test. A small one says that the grade defaulted more than predicted.
    pub p_value: Option<f64>,
}
