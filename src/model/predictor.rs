//! All that decides a probability.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Card, Coefficient, Curve, Derived, Estimate, Field, Pair, Scorecard, Timing};
use crate::cell::decimal::Mark;
use crate::cell::{Rules, fold};
use crate::table::{ColumnType, Summary};

/// Only a fit, an import and a recalibration make one.
#[derive(Clone, Debug)]
pub struct Predictor {
    pub reading: Reading,
    pub derived: Vec<Derived>,
    /// The raw fields that the derived features read.
    pub inputs: Vec<Field>,
    pub features: Vec<Field>,
    pub intercept: Estimate,
    pub terms: Terms,
    pub timing: Option<Timing>,
    /// The log-odds are summed from these, and an unseen value scores as its feature's. They are the training means,
    /// and stay when the model is measured on other rows, so that not even the rounding of a probability changes.
    pub centres: Means,
}

/// What the features add to the intercept.
#[derive(Clone, Debug)]
pub enum Terms {
    Linear(Vec<Coefficient>),
    Scorecard(Scorecard),
    Curves { curves: Vec<Curve>, pairs: Vec<Pair> },
}

impl Terms {
    pub fn coefficients(&self) -> &[Coefficient] {
        match self {
            Self::Linear(coefficients) | Self::Scorecard(Scorecard { coefficients, .. }) => coefficients,
            Self::Curves { .. } => &[],
        }
    }

    pub fn scorecard(&self) -> Option<&Scorecard> {
        if let Self::Scorecard(scorecard) = self { Some(scorecard) } else { None }
    }

    /// Empty unless it is a scorecard.
    pub fn cards_mut(&mut self) -> &mut [Card] {
        if let Self::Scorecard(scorecard) = self { &mut scorecard.cards } else { &mut [] }
    }

    /// The nearest shift of the log-odds that keeps a rounded scorecard's points whole.
    pub fn whole_shift(&self, shift: f64) -> f64 {
        match self.scorecard().and_then(|scorecard| scorecard.rounded_on) {
            Some(scale) => (shift * scale.factor()).round() / scale.factor() + 0.0,
            None => shift,
        }
    }

    pub fn pairs(&self) -> &[Pair] {
        if let Self::Curves { pairs, .. } = self { pairs } else { &[] }
    }
}

/// How the cells of a record are read. The fields are described in [`Document`](super::Document).
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub unseen: Unseen,
    pub missing_tokens: Vec<String>,
    pub decimal: Option<Mark>,
    pub screens_placeholders: bool,
    pub exact_numbers: bool,
    pub rules: Rules,
    pub coded: Vec<String>,
}

impl Reading {
    /// What a training dataset settles.
    pub fn of_dataset(summary: &Summary) -> Self {
        let numbers = summary.columns.iter().filter(|column| column.kind == ColumnType::Number);
        Self {
            missing_tokens: summary.missing_tokens.clone(),
            decimal: summary.decimal,
            coded: numbers.filter(|column| !column.labels.is_empty()).map(|column| column.name.clone()).collect(),
            ..Self::default()
        }
    }

    /// Whether the numbers that training had in this column may have been the codes of labels.
    pub fn takes_codes(&self, column: &str) -> bool {
        self.rules == Rules::Literal || self.coded.iter().any(|name| fold(name) == fold(column))
    }
}

/// Means over some rows. A model that was fitted elsewhere may lack them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Means {
    pub log_odds: Option<f64>,
    /// Of each feature's terms, in order, with a number measured from its `fill`.
    pub effects: Vec<Option<f64>>,
}

impl Means {
    pub fn effect(&self, feature: usize) -> Option<f64> {
        self.effects.get(feature).copied().flatten()
    }
}

/// What happens to a level that training did not have, or a null where it had none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unseen {
    /// The record is refused.
    #[default]
    Reject,
    /// The value gets the feature's mean contribution, and the prediction a warning.
    Average,
}
