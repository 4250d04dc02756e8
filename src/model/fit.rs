//! How a fit went, and how well its model predicts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How each step is chosen. All reach the same optimum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Solver {
    /// `newton` where a Hessian is cheap, and otherwise `lbfgs`.
    #[default]
    Auto,
    /// Gradient descent.
    Gd,
    /// L-BFGS.
    Lbfgs,
    /// Newton's method.
    Newton,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Fit {
    pub solver: Solver,
    /// Whether every training probability is within 1e-6 of the exact optimum's.
    pub converged: bool,
    pub iterations: u64,
    /// The objective J, with its penalties.
    pub loss: f64,
    /// J after 0, 1, 2, … updates, up to 10,000. Lists leave it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loss_history: Vec<f64>,
    pub log_likelihood: f64,
    /// The ridge strength: given, chosen by cross-validation, or applied to separating features alone.
    pub l2: f64,
    /// Training rows.
    pub rows: u64,
    /// Rows with a missing or unlisted target, or a weight of zero.
    pub rows_skipped: u64,
    /// Training rows with Y=1.
    pub positives: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FitMetrics {
    /// Absent for a model that was fitted elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub training: Option<Metrics>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation: Option<Metrics>,
    /// Under `population_rate`: whether the validation rows were taken to be sampled as the training rows were, and so
    /// got their class weights.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampled: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Metrics {
    /// The chance that a bad row scores above a good one, with a tie as one half.
    pub auc: f64,
    /// By DeLong's method, counting groups and sampling weights.
    pub auc_std_error: Option<f64>,
    /// 95%.
    #[schema(value_type = Option<Vec<f64>>)]
    pub auc_interval: Option<[f64; 2]>,
    /// 2 · AUC − 1.
    pub gini: f64,
    /// The widest gap between the score distributions of goods and bads.
    pub ks: f64,
    /// The mean of (y − p)². Null, as `log_loss` is, if the model was recalibrated and these rows could not be scored again.
    pub brier: Option<f64>,
    pub log_loss: Option<f64>,
    pub rows: u64,
    pub positives: u64,
    /// Rows with a value that training did not have, which were scored as `average`.
    pub rows_unseen: u64,
    /// For rows with groups, sampling weights or class weights: the independent loans that would tell as much.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub independent_loans: Option<f64>,
    /// Points of the ROC curve, from the highest cut-off down. Lists leave it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roc: Vec<RocPoint>,
    /// By decile of probability, lowest first. Lists leave it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calibration: Vec<Decile>,
    /// For a model with `time`. Lists leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<super::TermStructure>,
}

impl FitMetrics {
    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut Metrics> {
        self.training.iter_mut().chain(&mut self.validation)
    }
}

impl Metrics {
    /// The rows' weight: the number of loans that they stand for.
    pub fn total_weight(&self) -> f64 {
        self.calibration.iter().map(|decile| decile.count).sum()
    }

    /// By weight. `positives` and `rows` count rows, so their ratio is not the rate of a weighted fit.
    pub fn default_rate(&self) -> Option<f64> {
        self.mean_over_deciles(|decile| decile.observed)
    }

    pub fn mean_probability(&self) -> Option<f64> {
        self.mean_over_deciles(|decile| decile.predicted)
    }

    fn mean_over_deciles(&self, value: fn(&Decile) -> f64) -> Option<f64> {
        let total = self.total_weight();
        let sum: f64 = self.calibration.iter().map(|decile| decile.count * value(decile)).sum();
        (total > 0.0).then(|| sum / total)
    }

    pub(super) fn abridge(&mut self) {
        self.roc.clear();
        self.calibration.clear();
        self.time = None;
    }
}

/// What refusing every probability of `threshold` or more would do.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RocPoint {
    pub threshold: f64,
    /// The share of goods refused.
    pub fpr: f64,
    /// The share of bads refused.
    pub tpr: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Decile {
    /// Rows, by weight.
    pub count: f64,
    /// The mean probability.
    pub predicted: f64,
    /// The default rate.
    pub observed: f64,
}
