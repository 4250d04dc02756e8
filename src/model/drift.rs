//! The training distributions, and how far other rows have moved from them.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Baseline {
    /// Of the log-odds.
    pub score: Bands,
    /// In the order of the model's features.
    pub features: Vec<Bands>,
}

/// How one quantity was distributed in training.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Bands {
    /// For a number: where each band after the first starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edges: Vec<f64>,
    /// For a category: each level's band.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<u8>,
    /// Of each band, then of missing values, then of unseen ones.
    pub shares: Vec<f64>,
    /// A feature's default rate in each of those. It is null where training had no rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub default_rates: Vec<Option<f64>>,
}

impl Bands {
    pub const MOST_EDGES: usize = 9;

    /// The number of bands, without missing and unseen.
    pub fn count(&self) -> usize {
        1 + self.groups.iter().max().map_or(self.edges.len(), |last| usize::from(*last))
    }
}

/// How far applicants have moved from the training rows.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    /// Records that were scored.
    pub rows: u64,
    /// Records that were refused for a value that training did not have. Each counts in its feature's unseen band.
    #[serde(default)]
    pub refused: u64,
    pub score: Stability,
    pub features: Vec<FeatureStability>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Stability {
    /// The population stability index; null under 500 rows.
    pub psi: Option<f64>,
    pub status: DriftStatus,
    /// Under 10 rows, only an admin key gets them.
    #[serde(default)]
    pub bands: Vec<BandShares>,
}

/// `stable` is an index below 0.1, and `watch` one below 0.25.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DriftStatus {
    InsufficientData,
    Stable,
    Watch,
    Shifted,
}

impl fmt::Display for DriftStatus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// The share of the rows that fell in one band, then and now.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BandShares {
    /// A range, some levels, `(missing)` or `(unseen)`. The score's ranges are of the probability.
    pub name: String,
    pub training: f64,
    pub live: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FeatureStability {
    pub name: String,
    #[serde(flatten)]
    pub stability: Stability,
}
