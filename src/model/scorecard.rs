//! Points, and the bins of a scorecard.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Coefficient;
use crate::cell::fold;

/// score = base + (pdo / ln 2) · (ln((1−p)/p) − ln odds).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Points {
    /// The score at `odds`.
    pub base: f64,
    /// Goods to one bad.
    pub odds: f64,
    /// The points that double the odds.
    pub pdo: f64,
}

impl Default for Points {
    fn default() -> Self {
        Self { base: 600.0, odds: 50.0, pdo: 20.0 }
    }
}

impl Points {
    pub fn are_sound(&self) -> bool {
        self.base.abs() < 1e12 && (1e-12..1e12).contains(&self.odds) && (1e-12..1e12).contains(&self.pdo)
    }

    /// The points that one unit of log-odds costs.
    pub fn factor(&self) -> f64 {
        self.pdo / std::f64::consts::LN_2
    }

    pub fn score(&self, log_odds: f64) -> f64 {
        self.base - self.factor() * (log_odds + libm::log(self.odds))
    }

    /// The inverse of [`Self::score`].
    pub fn log_odds(&self, score: f64) -> f64 {
        (self.base - score) / self.factor() - libm::log(self.odds)
    }
}

/// One feature of a scorecard.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Card {
    pub feature: String,
    /// Information value. A table of points has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iv: Option<f64>,
    pub bins: Vec<Bin>,
}

/// Some levels, the missing values, one special value, or else the numbers in [`lower`, `upper`).
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Bin {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lower: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upper: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub levels: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub missing: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub special: Option<f64>,
    /// Training rows, by weight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<f64>,
    /// Those that defaulted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub positives: Option<f64>,
    /// The default rate of its rows in `metrics.validation`, to compare with `positives` / `count`. Like those, it is of
    /// the sample under `population_rate`, and of the last horizon under `time`. Folds give none, since each has its own bins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation_rate: Option<f64>,
    /// ln(share of goods / share of bads). In a table of points, the log-odds that its points take off.
    pub woe: f64,
    /// An import may leave it out, and it is then worked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub points: Option<f64>,
}

impl Bin {
    pub fn is_range(&self) -> bool {
        self.levels.is_none() && !self.missing && self.special.is_none()
    }

    /// Of the training rows.
    pub fn default_rate(&self) -> Option<f64> {
        Some(self.positives? / self.count.filter(|count| *count > 0.0)?)
    }

    /// The bin's name in a table. Its edges have every digit that scoring uses.
    pub fn label(&self) -> String {
        match (&self.levels, self.special, self.lower, self.upper) {
            _ if self.missing => "(missing)".into(),
            (Some(levels), ..) => levels.join(", "),
            (_, Some(value), ..) => format!("= {value}"),
            (_, _, None, None) => "any value".into(),
            (_, _, None, Some(upper)) => format!("< {upper}"),
            (_, _, Some(lower), None) => format!("≥ {lower}"),
            (_, _, Some(lower), Some(upper)) => format!("[{lower}, {upper})"),
        }
    }
}

impl Card {
    /// The training rows, by weight.
    pub fn rows(&self) -> Option<f64> {
        self.bins.iter().map(|bin| bin.count).sum()
    }
}

/// Bins, and for each feature the coefficient that multiplies their weights of evidence.
#[derive(Clone, Debug, Default)]
pub struct Scorecard {
    pub cards: Vec<Card>,
    pub coefficients: Vec<Coefficient>,
    /// What every score starts from, before its bins' points are added.
    pub base_points: f64,
    /// For a rounded card, the scale on which its points are whole. Those points then decide the probability.
    pub rounded_on: Option<Points>,
}

impl Scorecard {
    /// Each card's coefficient, in order.
    pub fn slopes(&self) -> Vec<f64> {
        let by_feature: foldhash::HashMap<_, _> =
            self.coefficients.iter().map(|term| (fold(&term.feature), term.value.estimate)).collect();
        self.cards.iter().map(|card| by_feature.get(&fold(&card.feature)).copied().unwrap_or(0.0)).collect()
    }

    /// Each feature's equal part of the intercept's points.
    pub fn share(&self, intercept: f64, scale: Points) -> f64 {
        (scale.score(intercept) - self.base_points) / self.cards.len() as f64
    }

    /// What a bin adds to the intercept. `slope` is its card's.
    pub fn log_odds(&self, intercept: f64, slope: f64, bin: &Bin) -> f64 {
        match self.rounded_on.zip(bin.points) {
            Some((scale, points)) => (self.share(intercept, scale) - points) / scale.factor(),
            None => slope * bin.woe,
        }
    }

    /// Works out each bin's points from the estimates. A rounded card keeps those that it has.
    pub fn fill_in_points(&mut self, intercept: f64, scale: Points) {
        let share = self.share(intercept, scale);
        let slopes = self.slopes();
        for (card, slope) in self.cards.iter_mut().zip(slopes) {
            for bin in &mut card.bins {
                let exact = share - scale.factor() * slope * bin.woe;
                bin.points = match self.rounded_on {
                    Some(_) => bin.points.or(Some(exact.round() + 0.0)),
                    None => Some(exact),
                };
            }
        }
    }
}
