//! Time to default: P(default by month t) = σ(αₜ + θᵀx), where αₜ rises with t.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Check, CheckStatus};
use crate::base::{Result, fail};

/// No loan is watched for longer.
pub const MOST_MONTHS: u32 = 1200;
const MOST_HORIZONS: usize = 60;
const USUAL_HORIZON: u32 = 12;

/// Which columns say how long each loan was watched. Give `start` with `as_of`, or `observed`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TimeOptions {
    /// The column of each loan's first day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
    /// The day on which the outcomes were taken, such as `2025-01-15`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_of: Option<String>,
    /// A column of the months for which each loan was watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
    /// A column with the date of the default, or its month. Without it the target means "defaulted so far".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defaulted_at: Option<String>,
    /// Up to 60 numbers of months, in rising order. By default 12.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub horizons: Option<Vec<u32>>,
}

impl TimeOptions {
    pub fn horizons(&self) -> &[u32] {
        self.horizons.as_deref().unwrap_or(&[USUAL_HORIZON])
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        [&self.start, &self.observed, &self.defaulted_at].into_iter().filter_map(Option::as_deref)
    }

    pub fn check(&self) -> Result<()> {
        if self.start.is_some() != self.as_of.is_some() || self.start.is_some() == self.observed.is_some() {
            fail!(InvalidOptions, "time takes start with as_of, or else observed");
        }
        check_horizons(self.horizons())
    }
}

fn check_horizons(horizons: &[u32]) -> Result<()> {
    let are_months = horizons.iter().all(|months| (1..=MOST_MONTHS).contains(months));
    if !are_months || !(1..=MOST_HORIZONS).contains(&horizons.len()) || !horizons.is_sorted_by(|a, b| a < b) {
        fail!(InvalidOptions, "time: horizons must be up to 60 whole numbers of months from 1 on, in rising order");
    }
    Ok(())
}

/// How the log-odds rise with a loan's age. The model's intercept is that of the first horizon.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Timing {
    /// In months.
    pub horizons: Vec<u32>,
    /// No training loan defaulted before this month.
    pub first_month: u32,
    /// For each month from that one on: what to add to the log-odds for a default by its end.
    pub shifts: Vec<f64>,
}

impl Timing {
    pub fn last_month(&self) -> u32 {
        self.first_month + self.shifts.len() as u32 - 1
    }

    pub fn last_horizon(&self) -> u32 {
        self.horizons[self.horizons.len() - 1]
    }

    pub fn shift(&self, month: u32) -> f64 {
        match month.checked_sub(self.first_month) {
            Some(later) => self.shifts[(later as usize).min(self.shifts.len() - 1)],
            None => f64::NEG_INFINITY,
        }
    }

    pub fn check(&self) -> Result<()> {
        check_horizons(&self.horizons)?;
        let is_curve = (1..=MOST_MONTHS).contains(&self.first_month)
            && (1..=MOST_MONTHS as usize).contains(&self.shifts.len())
            && self.shifts.is_sorted()
            && self.shifts.iter().all(|shift| shift.abs() < 100.0);
        if !is_curve || self.shift(self.horizons[0]) != 0.0 || self.last_month() < self.last_horizon() {
            fail!(InvalidOptions, "time: the shifts must never fall, reach every horizon, and be 0 at the first");
        }
        Ok(())
    }
}

/// Predicted and observed defaults by a loan's age, as far as the loans were watched.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TermStructure {
    pub overall: TermCurve,
    /// The loans in three groups, from the safest, that each expect a third of the defaults.
    pub by_risk: Vec<TermCurve>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_grade: Vec<TermCurve>,
    /// Where the loans' first days and the months of their defaults are known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vintages: Vec<Vintage>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TermCurve {
    pub name: String,
    pub points: Vec<TermPoint>,
}

/// The share of some loans that default within `months`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct TermPoint {
    pub months: u32,
    pub predicted: f64,
    pub observed: f64,
    /// Of `observed`, if the model is right.
    pub std_error: f64,
}

/// The loans that began in one year or quarter.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Vintage {
    pub name: String,
    /// The share that had defaulted by the end of month 1, 2 and so on, by Kaplan and Meier's estimate.
    pub observed: Vec<f64>,
}

impl TermStructure {
    /// The horizon and the group where the model is furthest off, if that is both large and beyond chance.
    pub fn misfit(&self, name: &str, horizons: &[u32], rows: &str) -> Option<Check> {
        /// Over three horizons and four groups, chance passes this once in 200 books.
        const BEYOND_CHANCE: f64 = 3.5;
        const LEAST_GAP: f64 = 0.1;
        let gap = |point: &TermPoint| (point.observed / point.predicted - 1.0).abs();
        let mut misses = Vec::new();
        for curve in [&self.overall].into_iter().chain(&self.by_risk) {
            let oldest = curve.points.last().map(|point| point.months);
            for point in &curve.points {
                let is_tested = horizons.contains(&point.months) || Some(point.months) == oldest;
                let is_sure = (point.observed - point.predicted).abs() > BEYOND_CHANCE * point.std_error;
                if is_tested && is_sure && gap(point) > LEAST_GAP {
                    misses.push((&curve.name, point));
                }
            }
        }
        let (group, point) = misses.into_iter().max_by(|(_, a), (_, b)| gap(a).total_cmp(&gap(b)))?;
        let message = format!(
            "For {group} among {rows}, it predicts {:.2}% defaults within {} months, and {:.2}% happened. The gap is more than chance would give. If it differs by horizon, fit a model for each.",
            100.0 * point.predicted,
            point.months,
            100.0 * point.observed
        );
        Some(Check::new(name, CheckStatus::Review, message))
    }
}
