//! What an evaluation reports.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CutoffPoint, Drift, GradeTest, Metrics, Warning};

/// An evaluation, and when it was kept. One that a read key asked for is not kept, and has neither id nor time.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BackTest {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// RFC 3339.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub created_at: String,
    #[serde(flatten)]
    pub evaluation: Evaluation,
}

/// A model on a dataset.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Evaluation {
    /// The id of the dataset.
    pub dataset: String,
    /// Its name, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset_name: Option<String>,
    /// Every row of the dataset. `metrics.rows` counts those with a known outcome.
    pub rows: u64,
    /// Rows with a value that training did not have, which were scored as `average`.
    pub rows_unseen: u64,
    /// For a model with a `population_rate`: whether the rows were weighted as its training rows were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampled: Option<bool>,
    /// Present where the dataset has the target, with both classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Metrics>,
    /// Absent for a model that has no training figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<Drift>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Comparison>,
    /// With `against`, where both versions have a cut-off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub swaps: Option<Swaps>,
    /// At about every 5% of the rows, from the strictest.
    #[serde(default)]
    pub cutoffs: Vec<CutoffPoint>,
    /// At the model's own cut-off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<CutoffPoint>,
    /// For a model with grades, on a dataset with outcomes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grades: Vec<GradeTest>,
    /// The column that `segments` are by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub segments: Vec<Segment>,
    /// The segment that the others' `approval_ratio` and `contributions` are measured against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// Why the figures may mislead.
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

/// The rows with one level of a column, or in one period.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Segment {
    pub name: String,
    /// Those with a known outcome, by frequency weight. In a dataset without outcomes, all of them.
    pub rows: f64,
    pub defaults: Option<f64>,
    /// The default rate.
    pub observed: Option<f64>,
    /// The mean probability.
    pub predicted: f64,
    /// Null unless the segment has both classes.
    pub auc: Option<f64>,
    /// Of Jeffreys' test. A small one says that the segment defaulted more than predicted.
    pub p_value: Option<f64>,
    /// Of the score, against the training rows. Null under 500 rows.
    pub psi: Option<f64>,
    /// For a model with a cut-off. Rows without an outcome count too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_rate: Option<f64>,
    /// To the reference's approval rate: the adverse-impact ratio.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_ratio: Option<f64>,
    /// By feature, how far its mean log-odds lie above the reference's.
    #[serde(default)]
    pub contributions: BTreeMap<String, f64>,
}

/// Whom two versions approve, each by its own cut-off.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Swaps {
    pub both_approve: Swap,
    pub only_this: Swap,
    pub only_other: Swap,
    pub both_decline: Swap,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Swap {
    /// By weight, with an outcome or without.
    pub rows: f64,
    /// The default rate. Null unless 10 of the rows have an outcome.
    pub observed: Option<f64>,
}

/// Another model on the same rows.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub model: String,
    pub version: i64,
    pub metrics: Metrics,
    pub delong: PairedTest,
}

/// DeLong's paired test that two AUCs are equal.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PairedTest {
    /// The evaluated model's AUC less the other's.
    pub difference: f64,
    pub std_error: Option<f64>,
    pub z: Option<f64>,
    pub p_value: Option<f64>,
}
