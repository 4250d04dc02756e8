//! Where a version came from: its data, its options and its fit.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Fit, Sampling, TimeOptions};

/// The fields are described in [`Document`](super::Document).
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub parent: Option<i64>,
    pub note: Option<String>,
    pub dataset: Option<String>,
    pub dataset_name: Option<String>,
    pub target: Option<Target>,
    pub options: Map<String, Value>,
    pub filter: Option<String>,
    pub dropped: Vec<Dropped>,
    pub group: Option<Group>,
    pub weight_kind: Option<WeightKind>,
    pub sampling: Option<Sampling>,
    pub calibration: Option<Calibration>,
    pub fit: Option<Fit>,
}

impl Origin {
    /// The column of weights that the model was fitted with.
    pub fn weight(&self) -> Option<&str> {
        self.options.get("weight")?.as_str()
    }

    pub fn time(&self) -> Option<TimeOptions> {
        TimeOptions::deserialize(self.options.get("time")?).ok()
    }

    /// The day on which a dataset's outcomes were taken: as `given`, or the fit's for its own rows.
    pub fn as_of<'a>(&'a self, given: Option<&'a str>, dataset: &str) -> Option<&'a str> {
        let of_fit = || self.options.get("time")?.get("as_of")?.as_str();
        given.or_else(|| of_fit().filter(|_| self.dataset.as_deref() == Some(dataset)))
    }
}

/// Rows that belong together, such as those of one customer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Group {
    pub column: String,
    /// Among the training rows.
    pub groups: u64,
}

/// What a row's weight says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WeightKind {
    /// The row is that many loans, as in a summary table.
    #[default]
    Count,
    /// The row is one loan, which stands for more or matters more.
    Sample,
}

/// A column of outcomes, and what its labels mean.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Target {
    pub column: String,
    /// The labels that are Y=1.
    pub positive: Vec<String>,
    /// The labels that are Y=0.
    pub negative: Vec<String>,
}

/// A column that the fit left out.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Dropped {
    pub name: String,
    pub reason: DropReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    Identifier,
    Date,
    Constant,
    Empty,
    TooManyLevels,
    /// It splits the rows for validation.
    Validation,
    LowInformationValue,
    /// It is worked out from the target, or the target from it.
    TargetInput,
    /// `max_features` kept others.
    NotSelected,
    /// It says how long a loan was watched, or when it defaulted.
    Time,
}

impl fmt::Display for DropReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// How a revision moved the intercept.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Calibration {
    /// The id of the rows that it used.
    pub dataset: String,
    pub rows: u64,
    /// The mean probability of those rows afterwards.
    pub rate: f64,
    /// How far the intercept now is from the fitted one.
    pub shift: f64,
    /// The condition that chose those rows.
    #[serde(default, rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// The parts of the fit's `where` that were not applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}
