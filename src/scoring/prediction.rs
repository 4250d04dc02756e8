//! What a caller is told of a row that was scored.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use super::reasons::{self, Reason};
use super::tile::RowState;
use super::{Explain, Scorer, Tile};
use crate::model::{Decision, grade_of};

/// p(Y=1|x) for log-odds θᵀx, with the same bits on every processor.
#[inline]
pub fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-log_odds))
}

#[derive(Serialize, ToSchema)]
pub struct Prediction<'a> {
    /// p(Y=1|x), that the customer defaults.
    pub probability: f64,
    /// For a model with `time`. The first has `probability`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Horizon>>)]
    pub horizons: Option<Horizons<'a>>,
    /// Points, for a model with `points` or `scorecard`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// For a model with `grades`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grade: Option<&'a str>,
    /// For a model with a `cutoff`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_odds: Option<f64>,
    /// By feature, against the training mean. They sum to `log_odds` less the model's `mean_log_odds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<std::collections::BTreeMap<String, f64>>)]
    pub contributions: Option<Contributions<'a>>,
    /// Up to four adverse contributions, worst first. Features that share a reason code are summed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasons: Option<Vec<Reason<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<FieldWarning<'a>>,
    /// Where the decision log finds the record.
    #[serde(skip)]
    pub(super) tile: &'a Tile<'a>,
    #[serde(skip)]
    pub(super) row: usize,
}

/// The probability of a default within some months.
#[derive(Serialize, ToSchema)]
pub struct Horizon {
    pub months: u32,
    pub probability: f64,
}

/// What a horizon adds to the log-odds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    pub months: u32,
    pub log_odds: f64,
}

#[derive(Clone, Copy)]
pub struct Horizons<'a> {
    shifts: &'a [Shift],
    log_odds: f64,
}

impl Horizons<'_> {
    #[inline]
    pub fn at(self, shift: Shift) -> f64 {
        sigmoid(self.log_odds + shift.log_odds)
    }

    pub fn each(self) -> impl Iterator<Item = Horizon> {
        self.shifts.iter().map(move |shift| Horizon { months: shift.months, probability: self.at(*shift) })
    }
}

impl Serialize for Horizons<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.each())
    }
}

/// A column of a model's answer, in a file or a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    Probability,
    Horizon(Shift),
    Score,
    Grade,
    Decision,
}

impl Output {
    pub fn name(self) -> Cow<'static, str> {
        match self {
            Self::Probability => "probability".into(),
            Self::Horizon(shift) => format!("probability_{}", shift.months).into(),
            Self::Score => "score".into(),
            Self::Grade => "grade".into(),
            Self::Decision => "decision".into(),
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Grade | Self::Decision)
    }
}

impl Scorer {
    /// What each of its predictions has.
    pub(crate) fn outputs(&self) -> Vec<Output> {
        let mut outputs = vec![Output::Probability];
        outputs.extend(self.horizons.iter().copied().map(Output::Horizon));
        if self.points.is_some() {
            outputs.push(Output::Score);
        }
        if !self.grades.is_empty() {
            outputs.push(Output::Grade);
        }
        if self.cutoff.is_some() {
            outputs.push(Output::Decision);
        }
        outputs
    }
}

#[derive(Serialize, ToSchema)]
pub struct FieldWarning<'a> {
    pub code: FieldWarningCode,
    pub field: &'a str,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FieldWarningCode {
    OutOfRange,
    Unseen,
}

impl std::fmt::Display for FieldWarningCode {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl<'a> Prediction<'a> {
    #[inline]
    pub(super) fn new(tile: &'a Tile<'a>, row: usize, probability: f64) -> Self {
        let scorer = tile.scorer;
        let log_odds = tile.log_odds()[row];
        let score = scorer.points.map(|points| points.score(log_odds));
        let shown = tile.shown();
        Self {
            probability,
            horizons: (!scorer.horizons.is_empty()).then_some(Horizons { shifts: &scorer.horizons, log_odds }),
            // Whole points sum to a whole number, which the way through the log-odds misses by a rounding error.
            score: if scorer.whole_points { score.map(f64::round) } else { score },
            grade: grade_of(probability, &scorer.grades).map(|at| &*scorer.grades[at].name),
            decision: scorer.cutoff.map(|cutoff| Decision::at(probability, cutoff)),
            log_odds: shown.gives_reasons().then_some(log_odds),
            contributions: (shown == Explain::Everything).then_some(Contributions { tile, row }),
            reasons: shown.gives_reasons().then(|| reasons::worst(tile, row)),
            warnings: if tile.states()[row] == RowState::Warned { warnings(tile, row) } else { Vec::new() },
            tile,
            row,
        }
    }
}

fn warnings<'a>(tile: &Tile<'a>, row: usize) -> Vec<FieldWarning<'a>> {
    let mut warnings = Vec::new();
    for (input, flag) in tile.flags(row) {
        let code = if flag.is_unseen() { FieldWarningCode::Unseen } else { FieldWarningCode::OutOfRange };
        warnings.push(FieldWarning { code, field: &tile.scorer.field(input).name });
    }
    warnings
}

/// One row's contributions, read from its tile.
#[derive(Clone, Copy)]
pub struct Contributions<'a> {
    tile: &'a Tile<'a>,
    row: usize,
}

impl<'a> Contributions<'a> {
    /// By the feature's position.
    #[inline]
    pub(super) fn of(self, feature: usize) -> f64 {
        self.tile.contribution(feature, self.row)
    }

    /// Each feature's name and contribution.
    pub fn each(self) -> impl Iterator<Item = (&'a str, f64)> {
        self.tile.scorer.features.iter().enumerate().map(move |(at, feature)| (&*feature.name, self.of(at)))
    }
}

impl Serialize for Contributions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.each())
    }
}
