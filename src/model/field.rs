//! The fields that a model reads, and those that it works out from them.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cell::date::Century;

/// A level that fewer training rows had is one of a feature's `rare_levels`.
pub const FEWEST_ROWS_TO_SHOW: u64 = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FieldType {
    #[default]
    Number,
    Category,
    /// Only a derived field can read one.
    Date,
}

/// A field of a record, and what training showed of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: FieldType,
    /// Whether training had missing values.
    #[serde(default)]
    pub nullable: bool,
    /// The training mean, which stands in for a missing number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fill: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// Trained on percentages, held as fractions.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub percent: bool,
    /// The currency that training's cells were written in. An amount in another is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    /// A level without a coefficient is the reference.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<String>,
    /// Levels that under 10 training rows had. They could identify a customer, so a score key is never shown them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rare_levels: Vec<String>,
    /// The levels are numbers, and match however they are written.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub numeric: bool,
    /// Other ways in which training spelt a level.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub spellings: BTreeMap<String, Vec<String>>,
    /// Placeholders such as -999. Each has a term or bin of its own, is null in an expression, and is no part of
    /// the mean or the range.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub special: Vec<f64>,
    /// Special values of a scorecard that training did not have. They are unseen, and not ordinary numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unseen_special: Vec<f64>,
    /// How to read a date such as 01/02/2024. Without this, such a date is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub day_first: Option<bool>,
    /// Training had a spreadsheet's day numbers, such as 45352, so those are read as dates too.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub day_numbers: bool,
    /// The first of the hundred years in which a date's two-digit year lies. By default 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>)]
    pub first_year: Option<Century>,
}

/// A field that is worked out from a record's other fields.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Derived {
    pub name: String,
    /// SQL, over the raw fields.
    pub expression: String,
}
