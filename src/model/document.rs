//! The JSON of a model, as it is stored, shown and exported. It is a view of the model's parts.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Baseline, Calibration, Card, Coefficient, Correlations, Curve, Derived, Dropped, Estimate, FeatureFigures, Field,
    Fit, FitMetrics, Grade, Group, Means, MeasuredOn, Measurements, Model, Origin, Pair, Points, Policy, Predictor,
    Rates, Reading, Sampling, Scorecard, Target, Terms, Timing, Unseen, Verdict, Warning, WeightKind,
};
use crate::base::{Result, fail};
use crate::cell::Rules;
use crate::cell::decimal::Mark;

/// A fitted or imported model. Only `intercept` and `coefficients` are needed in an import.
// The fingerprint covers every field that is written. So a new field must be left out when it is empty, or stored
// models would no longer match their fingerprints.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Model)]
pub struct Document {
    /// The version of this document's layout.
    #[serde(default)]
    pub format: u32,
    /// SHA-256 of the whole document. In format 1, of all that decides a score.
    #[serde(default)]
    pub fingerprint: String,
    /// The version that this one revises.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<i64>,
    /// Free text from whoever made the version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The id of the training data.
    #[serde(default)]
    pub dataset: Option<String>,
    /// Its name, if it had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset_name: Option<String>,
    /// The column that was predicted.
    #[serde(default)]
    pub target: Option<String>,
    /// The labels that are Y=1.
    #[serde(default)]
    pub positive: Vec<String>,
    /// The labels that are Y=0.
    #[serde(default)]
    pub negative: Vec<String>,
    /// The options that the fit was given.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub options: serde_json::Map<String, serde_json::Value>,
    /// What happens to a value that training did not have.
    #[serde(default)]
    pub unseen: Unseen,
    /// Values that are read as null.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_tokens: Vec<String>,
    /// The decimal mark of the training file, where the file showed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Mark>,
    /// A number such as -1 or 9999999 that lies outside the training range counts as unseen.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub screens_placeholders: bool,
    /// Ranges are not rounded, and a single-precision tensor is widened as it is. It comes from format 1.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub exact_numbers: bool,
    /// `t` is not `true`, labelled numbers are their codes, text can be ordered against a number, and no comparison
    /// sees a placeholder. It comes from formats 1 and 2.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub literal_values: bool,
    /// Stata or SPSS columns that training read by their codes, though they had labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub coded: Vec<String>,
    /// The fields that the fit worked out from others. Callers do not send them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<Derived>,
    /// The raw fields that the derived features read. For one that is a feature too, that entry decides which values
    /// are accepted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Field>,
    /// The condition that chose the training rows.
    #[serde(default, rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// The values that add to the log-odds.
    #[serde(default)]
    pub features: Vec<Feature>,
    /// Columns that were left out.
    #[serde(default)]
    pub dropped: Vec<Dropped>,
    /// The log-odds when every term is zero.
    pub intercept: Estimate,
    /// In the columns' own units.
    pub coefficients: Vec<Coefficient>,
    /// For a fit with `time`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Timing>,
    /// The mean log-odds of the training rows, from which contributions are measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_log_odds: Option<f64>,
    /// What a score is summed from, where that differs from `mean_log_odds` and each `mean_effect`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub centres: Option<Means>,
    /// The scale of `score`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub points: Option<Points>,
    /// Each feature's bins. The coefficients then multiply their weights of evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scorecard: Option<Vec<Card>>,
    /// What each feature adds to the log-odds, in place of `coefficients`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub curves: Option<Vec<Curve>>,
    /// What pairs of features add beyond their curves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pairs: Option<Vec<Pair>>,
    /// Each bin's points are whole, and the probability is the one that their sum gives.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub whole_points: bool,
    /// The `(base)` row of a table of points. The score is this and its bins' points.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_points: Option<f64>,
    /// A prediction gets the first grade whose bound its probability is under.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grades: Vec<Grade>,
    /// The decision is `approve` below this probability, and otherwise `decline`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<f64>,
    /// By input: a second name under which callers may send it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
    /// The column whose rows belong together, such as a customer's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<Group>,
    /// For a fit with a `weight`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight_kind: Option<WeightKind>,
    /// For a fit with a `population_rate`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampling: Option<Sampling>,
    /// The latest recalibration. `fit` describes the model before any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calibration: Option<Calibration>,
    /// How the fit went.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fit: Option<Fit>,
    /// How well the model predicts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metrics: Option<FitMetrics>,
    /// The rows of a revision's or an import's `dataset`. They then stand in for the training rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured_on: Option<MeasuredOn>,
    /// What cut-offs and grades do to the rows that it was measured on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rates: Option<Rates>,
    /// Which figures are left out, and how to get them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Whether it can be relied on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// What to look into before using the model.
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// Lists leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlations: Option<Correlations>,
    /// The training distributions that drift is measured from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
}

/// A field that adds to the log-odds.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Feature {
    #[serde(flatten)]
    pub field: Field,
    /// The training mean of the feature's terms, with a number measured from `fill`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_effect: Option<f64>,
    /// The mean absolute contribution over the training rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub importance: Option<f64>,
    /// Information value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iv: Option<f64>,
    /// The lender's own code for this feature as a reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason_code: Option<String>,
}

impl Document {
    pub(super) fn of_parts(model: Model) -> Self {
        let Model { format, fingerprint, origin, predictor, policy, measurements, warnings, shown: _ } = model;
        let mut features = Vec::new();
        for (at, field) in predictor.features.into_iter().enumerate() {
            let FeatureFigures { importance, iv } = measurements.of_feature(at);
            let reason_code = policy.reason_codes.get(&field.name).cloned();
            features.push(Feature { field, mean_effect: measurements.means.effect(at), importance, iv, reason_code });
        }
        let mut document = Self {
            format,
            fingerprint,
            parent: origin.parent,
            note: origin.note,
            dataset: origin.dataset,
            dataset_name: origin.dataset_name,
            options: origin.options,
            filter: origin.filter,
            dropped: origin.dropped,
            group: origin.group,
            weight_kind: origin.weight_kind,
            sampling: origin.sampling,
            calibration: origin.calibration,
            fit: origin.fit,

            unseen: predictor.reading.unseen,
            missing_tokens: predictor.reading.missing_tokens,
            decimal: predictor.reading.decimal,
            screens_placeholders: predictor.reading.screens_placeholders,
            exact_numbers: predictor.reading.exact_numbers,
            literal_values: predictor.reading.rules == Rules::Literal,
            coded: predictor.reading.coded,
            derived: predictor.derived,
            inputs: predictor.inputs,
            features,
            intercept: predictor.intercept,
            time: predictor.timing,
            centres: Some(predictor.centres).filter(|centres| *centres != measurements.means),

            points: policy.points,
            grades: policy.grades,
            cutoff: policy.cutoff,
            fields: policy.fields,

            mean_log_odds: measurements.means.log_odds,
            metrics: measurements.metrics,
            measured_on: measurements.measured_on,
            rates: measurements.rates,
            notes: measurements.notes,
            verdict: Some(measurements.verdict),
            correlations: measurements.correlations,
            baseline: measurements.baseline,
            warnings,
            ..Self::default()
        };
        if let Some(target) = origin.target {
            document.target = Some(target.column);
            document.positive = target.positive;
            document.negative = target.negative;
        }
        document.set_terms(predictor.terms);
        document
    }

    fn set_terms(&mut self, terms: Terms) {
        match terms {
            Terms::Linear(coefficients) => self.coefficients = coefficients,
            Terms::Scorecard(scorecard) => {
                self.coefficients = scorecard.coefficients;
                self.scorecard = Some(scorecard.cards);
                self.whole_points = scorecard.rounded_on.is_some();
                self.base_points = Some(scorecard.base_points).filter(|points| *points != 0.0);
            }
            Terms::Curves { curves, pairs } => {
                self.curves = Some(curves);
                self.pairs = Some(pairs);
            }
        }
    }

    /// Fails if the document is of more than one kind.
    fn take_terms(&mut self) -> Result<Terms> {
        let coefficients = std::mem::take(&mut self.coefficients);
        let pairs = self.pairs.take().unwrap_or_default();
        Ok(match (self.scorecard.take(), self.curves.take()) {
            (None, Some(curves)) if coefficients.is_empty() => Terms::Curves { curves, pairs },
            (_, Some(_)) => fail!(InvalidOptions, "curves: a model with curves can have no coefficients or scorecard"),
            _ if !pairs.is_empty() => fail!(InvalidOptions, "pairs: only a model with curves can have them"),
            (Some(cards), None) => {
                let scale = *self.points.get_or_insert_default();
                let rounded_on = self.whole_points.then_some(scale);
                let base_points = self.base_points.unwrap_or(0.0);
                Terms::Scorecard(Scorecard { cards, coefficients, base_points, rounded_on })
            }
            (None, None) => Terms::Linear(coefficients),
        })
    }

    pub(super) fn into_parts(mut self) -> Result<Model> {
        let terms = self.take_terms()?;
        let mut policy = Policy {
            points: self.points,
            grades: self.grades,
            cutoff: self.cutoff,
            fields: self.fields,
            ..Policy::default()
        };
        let mut means = Means { log_odds: self.mean_log_odds, effects: Vec::new() };
        let mut figures = Vec::new();
        let mut features = Vec::new();
        for Feature { field, mean_effect, importance, iv, reason_code } in self.features {
            if let Some(code) = reason_code {
                policy.reason_codes.insert(field.name.clone(), code);
            }
            means.effects.push(mean_effect);
            figures.push(FeatureFigures { importance, iv });
            features.push(field);
        }
        let origin = Origin {
            parent: self.parent,
            note: self.note,
            dataset: self.dataset,
            dataset_name: self.dataset_name,
            target: self.target.map(|column| Target { column, positive: self.positive, negative: self.negative }),
            options: self.options,
            filter: self.filter,
            dropped: self.dropped,
            group: self.group,
            weight_kind: self.weight_kind,
            sampling: self.sampling,
            calibration: self.calibration,
            fit: self.fit,
        };
        let reading = Reading {
            unseen: self.unseen,
            missing_tokens: self.missing_tokens,
            decimal: self.decimal,
            screens_placeholders: self.screens_placeholders,
            exact_numbers: self.exact_numbers,
            rules: if self.literal_values { Rules::Literal } else { Rules::Meant },
            coded: self.coded,
        };
        let predictor = Predictor {
            timing: self.time,
            reading,
            derived: self.derived,
            inputs: self.inputs,
            features,
            intercept: self.intercept,
            terms,
            centres: self.centres.unwrap_or_else(|| means.clone()),
        };
        let measurements = Measurements {
            measured_on: self.measured_on,
            means,
            features: figures,
            metrics: self.metrics,
            rates: self.rates,
            correlations: self.correlations,
            baseline: self.baseline,
            notes: self.notes,
            verdict: self.verdict.unwrap_or_default(),
        };
        let model = Model::new(origin, predictor, policy, measurements, self.warnings);
        Ok(Model { format: self.format, fingerprint: self.fingerprint, ..model })
    }

    /// Drops the long series, which lists leave out.
    pub(super) fn abridge(&mut self) {
        if let Some(fit) = &mut self.fit {
            fit.loss_history.clear();
        }
        for metrics in self.metrics.iter_mut().flat_map(FitMetrics::each_mut) {
            metrics.abridge();
        }
        if let Some(rates) = &mut self.rates {
            rates.cutoffs.clear();
        }
        self.correlations = None;
        self.baseline = None;
    }
}
