//! Takes in a JSON export, or coefficients that were fitted elsewhere.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use utoipa::{IntoParams, PartialSchema};

use super::measuring::{Centres, Dataset, Measuring};
use crate::base::{Budget, Code, Control, Result, fail, limits, parse_json, quoted};
use crate::cell::fold;
use crate::evaluation::Outcome;
use crate::features::Classes;
use crate::model::{
    Coefficient, Document, Estimate, FORMAT, Feature, Field, Means, Measurements, Model, Points, Scorecard, Terms,
    Unseen, check_note, declared_format,
};
use crate::scoring::Scorer;

#[derive(Clone, Default, Deserialize, serde::Serialize, IntoParams, clap::Args)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct ImportOptions {
    /// A dataset to measure the version on, by id or name. It then gives reasons and drift.
    #[arg(long)]
    pub dataset: Option<String>,
    /// The outcome's column in that dataset. The version then has metrics too.
    #[arg(long, value_name = "COLUMN")]
    pub target: Option<String>,
    /// A label of that column that means default. Repeatable.
    #[arg(long, value_name = "LABEL")]
    #[param(required = false)]
    pub positive: Vec<String>,
    /// A label that means repaid. Repeatable.
    #[arg(long, value_name = "LABEL")]
    #[param(required = false)]
    pub negative: Vec<String>,
    /// `false` leaves those rows unweighted, as in an evaluation.
    #[arg(long, value_name = "true|false")]
    pub weight: Option<bool>,
    /// For a model with `time`: the day on which their outcomes were taken.
    #[arg(long, value_name = "DATE")]
    pub as_of: Option<String>,
    /// For a table of points: the score at `odds`. By default 600.
    #[arg(long, allow_negative_numbers = true)]
    pub base: Option<f64>,
    /// For a table of points: the goods to one bad at `base`. By default 50.
    #[arg(long)]
    pub odds: Option<f64>,
    /// For a table of points: the points that double the odds. By default 20.
    #[arg(long)]
    pub pdo: Option<f64>,
    /// Free text, shown in the history and the report.
    #[arg(long)]
    pub note: Option<String>,
    /// Whether the new version goes live. By default only a model's first does.
    #[arg(long, num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    pub promote: Option<bool>,
    /// With `promote`: it goes live even if it needs an input that the live version does not, or lacks one of its outputs.
    #[arg(long, num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    pub breaking: Option<bool>,
}

impl ImportOptions {
    /// `unstated` has the values that the request leaves out.
    pub(super) fn scale(&self, unstated: Points) -> Points {
        Points {
            base: self.base.unwrap_or(unstated.base),
            odds: self.odds.unwrap_or(unstated.odds),
            pdo: self.pdo.unwrap_or(unstated.pdo),
        }
    }
}

/// Whether a body is a model's JSON. A table of points in JSON is a list, or starts with a row.
pub fn is_document(body: &[u8]) -> bool {
    let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start();
    let first_object = serde_json::Deserializer::from_slice(text).into_iter::<Keys>().next();
    let is_row = matches!(first_object, Some(Ok(keys)) if keys.keys().any(|key| fold(key) == "feature"));
    text.starts_with(b"{") && !is_row
}

/// A model that has been read, and is yet to be measured.
pub struct Imported {
    /// It has a fingerprint if it is an export that nobody has edited.
    pub(super) model: Model,
    /// The model that it was exported from.
    pub(super) exported_from: Option<String>,
}

impl Model {
    /// Reads a JSON export, or a bare intercept and coefficients, and checks all of it.
    pub fn import(document: &[u8]) -> Result<Self> {
        let options = ImportOptions::default();
        Imported::read(document, &options)?.finish(&options, None, &Budget::default(), &Control::default())
    }
}

impl Imported {
    pub fn read(json: &[u8], options: &ImportOptions) -> Result<Self> {
        if options.base.or(options.odds).or(options.pdo).is_some() {
            fail!(InvalidOptions, "base, odds and pdo are for a table of points; in JSON, give them as points");
        }
        let format = declared_format(json);
        if format > FORMAT.into() {
            fail!(
                InvalidOptions,
                "the model has format {format} and this logitd reads up to {FORMAT}; upgrade the server"
            );
        }
        let document: Document = parse_json(json, Code::InvalidOptions)?;
        let outline: Outline = parse_json(json, Code::InvalidOptions)?;
        check_keys(&parse_json(json, Code::InvalidOptions)?, &outline, &document)?;
        check_note(document.note.as_deref())?;
        if document.coefficients.len() > limits::TERMS && document.fingerprint.is_empty() {
            fail!(TooLarge, "coefficients: a model may have up to {} of them; leave some features out", limits::TERMS);
        }
        let model = if document.fingerprint.is_empty() {
            from_estimates(document)?
        } else if document.matches_fingerprint() {
            document.try_into()?
        } else {
            fail!(
                InvalidOptions,
                "the model does not match its fingerprint; if you edited it on purpose, remove fingerprint"
            )
        };
        Scorer::new(&model)?;
        Ok(Self { model, exported_from: outline.name.and_then(|name| name.as_str().map(String::from)) })
    }

    /// A document that is sealed anew keeps its parent only if that is a version of the model `name`.
    pub fn place_in(&mut self, name: &str, has_version: impl Fn(i64) -> bool, options: &ImportOptions) {
        if self.model.fingerprint.is_empty() || options.dataset.is_some() {
            let is_same_model = self.exported_from.as_deref().is_none_or(|from| from == name);
            self.model.origin.parent.take_if(|parent| !is_same_model || !has_version(*parent));
        }
    }

    /// An export that is neither edited nor measured stays as it is, so its note goes only to the history.
    pub fn finish(
        self,
        options: &ImportOptions,
        dataset: Option<&Dataset>,
        memory: &Budget,
        control: &Control,
    ) -> Result<Model> {
        check_note(options.note.as_deref())?;
        let mut model = self.model;
        let is_intact = !model.fingerprint.is_empty();
        let needs_outcome = options.target.is_some() || !options.positive.is_empty() || !options.negative.is_empty();
        match dataset {
            Some(dataset) => {
                let target = model.origin.target.clone();
                let labels = Classes { positive: options.positive.clone(), negative: options.negative.clone() };
                let outcome = Outcome::asked(target.as_ref(), options.target.as_deref(), labels);
                let centres = if is_intact { Centres::Keep } else { Centres::Move };
                Measuring {
                    dataset,
                    outcome,
                    needs_outcome,
                    weight: options.weight,
                    as_of: options.as_of.as_deref(),
                    memory,
                    control,
                }
                .measure(&mut model, centres)?;
            }
            None if needs_outcome => {
                fail!(InvalidOptions, "target, positive and negative name the outcome of some rows; give dataset too")
            }
            None if is_intact => return Ok(model),
            None => {}
        }
        if model.predictor.reading.unseen == Unseen::Average && model.predictor.centres.log_odds.is_none() {
            fail!(
                InvalidOptions,
                "unseen: average needs each feature's mean_effect, which this model lacks; give a dataset, or use reject"
            );
        }
        model.origin.note = options.note.clone().or(model.origin.note);
        Ok(model.seal())
    }
}

/// Works out again all that follows from the estimates, and drops the figures that were measured with other ones.
fn from_estimates(mut document: Document) -> Result<Model> {
    if document.coefficients.is_empty() && document.features.is_empty() {
        fail!(InvalidOptions, "coefficients: a model needs at least one");
    }
    document.keep_its_rules();
    document.format = FORMAT;
    document.fit = None;
    document.intercept = Estimate::without_error(document.intercept.estimate);
    for term in &mut document.coefficients {
        term.value = Estimate::without_error(term.value.estimate);
    }
    if document.features.is_empty() {
        document.features = document.coefficients.iter().map(number_feature).collect::<Result<_>>()?;
    }
    let mut model = Model::try_from(document)?;
    let predictor = &mut model.predictor;
    match &mut predictor.terms {
        Terms::Linear(_) => {}
        Terms::Scorecard(scorecard) => {
            let scale = model.policy.points.unwrap_or_default();
            check_points(scorecard, predictor.intercept.estimate, scale)?;
            scorecard.fill_in_points(predictor.intercept.estimate, scale);
            for bin in scorecard.cards.iter_mut().flat_map(|card| &mut card.bins) {
                bin.validation_rate = None;
            }
        }
        Terms::Curves { curves, pairs } => {
            for curve in curves {
                curve.forget_measures();
            }
            for pair in pairs {
                pair.importance = None;
            }
        }
    }

    let mut means = Means { log_odds: None, effects: mean_effects(&model) };
    model.measurements = Measurements::default();
    model.predictor.centres = means.clone();
    if means.effects.iter().all(Option::is_some) {
        means.log_odds = Some(Scorer::new(&model)?.base);
    }
    model.predictor.centres = means.clone();
    model.measurements.means = means;
    Ok(model)
}

/// Refuses points that would be discarded, or that their weights of evidence would misdescribe.
fn check_points(scorecard: &Scorecard, intercept: f64, scale: Points) -> Result<()> {
    /// Points may be written with two decimals.
    const ALLOWANCE: f64 = 0.005;
    let allowance = ALLOWANCE + if scorecard.rounded_on.is_some() { 0.5 } else { 0.0 };
    let even_share = scorecard.share(intercept, scale);
    // Each feature holds a share of the intercept's points. The shares need not be equal, but they must add up.
    let mut least_sum = 0.0;
    let mut greatest_sum = 0.0;
    let mut furthest = (0.0, "");
    for (card, slope) in scorecard.cards.iter().zip(scorecard.slopes()) {
        let mut least = f64::NEG_INFINITY;
        let mut greatest = f64::INFINITY;
        for bin in &card.bins {
            let share = bin.points.map_or(even_share, |points| points + scale.factor() * slope * bin.woe);
            let is_whole_enough =
                scorecard.rounded_on.is_none() || bin.points.is_none_or(|points| points.fract() == 0.0);
            least = least.max(share - allowance);
            greatest = greatest.min(share + allowance);
            if least > greatest || !is_whole_enough {
                return points_disagree(&card.feature);
            }
            if (share - even_share).abs() > furthest.0 {
                furthest = ((share - even_share).abs(), &card.feature);
            }
        }
        least_sum += least;
        greatest_sum += greatest;
    }
    let adds_up = (least_sum..=greatest_sum).contains(&(even_share * scorecard.cards.len() as f64));
    if adds_up || scorecard.cards.is_empty() { Ok(()) } else { points_disagree(furthest.1) }
}

fn points_disagree(feature: &str) -> Result<()> {
    fail!(
        InvalidOptions,
        "scorecard: the points of {} disagree with its woe and the estimates. To keep these points, import them as a table, which export?format=csv gives. To have them worked out again, leave them out",
        quoted(feature)
    )
}

/// The feature that a coefficient implies, where the document lists none.
fn number_feature(term: &Coefficient) -> Result<Feature> {
    if term.level.is_some() || term.missing || term.special.is_some() {
        fail!(
            InvalidOptions,
            "features: {} has a term for a level or for missing values, so list the features, each with its type, and its levels or fill",
            quoted(&term.feature)
        );
    }
    Ok(Feature { field: Field { name: term.feature.clone(), ..Field::default() }, ..Feature::default() })
}

/// An edited estimate moves its feature's mean, from which reasons are measured.
fn mean_effects(model: &Model) -> Vec<Option<f64>> {
    // A feature's sum is `None` if one of its terms has no training mean.
    let mut sums = foldhash::HashMap::<String, Option<f64>>::default();
    for term in model.predictor.terms.coefficients() {
        let sum = sums.entry(fold(&term.feature)).or_insert(Some(0.0));
        *sum = sum.zip(term.mean).map(|(sum, mean)| sum + term.value.estimate * mean);
    }
    if let Terms::Curves { curves, .. } = &model.predictor.terms {
        sums.extend(curves.iter().map(|curve| (fold(&curve.feature), curve.mean())));
    }
    let mean = |(at, feature): (usize, &Field)| {
        sums.get(&fold(&feature.name)).copied().flatten().or(model.measurements.means.effect(at))
    };
    model.predictor.features.iter().enumerate().map(mean).collect()
}

type Keys = BTreeMap<String, IgnoredAny>;

/// What a [`Document`] does not keep: the model's name, and the keys of the parts that serde does not check.
#[derive(Deserialize)]
struct Outline {
    name: Option<serde_json::Value>,
    coefficients: Vec<Keys>,
    #[serde(default)]
    features: Vec<Keys>,
    #[serde(default)]
    inputs: Vec<Keys>,
}

/// A misspelt `level` would turn an indicator into a slope. And a format 1 fingerprint does not cover newer fields, so
/// they could be added to such an export unnoticed.
fn check_keys(keys: &Keys, outline: &Outline, document: &Document) -> Result<()> {
    const REGISTRY: &str = "name version aliases created_at verdict";
    const ESTIMATE: &str = "estimate std_error z p_value interval odds_ratio";
    const FORMAT_1_MODEL: &str = "format fingerprint dataset target positive negative options unseen missing_tokens \
        features dropped intercept coefficients mean_log_odds points scorecard fit metrics warnings baseline";
    const FORMAT_1_FEATURE: &str = "name type nullable fill min max percent currency levels numeric spellings unseen_special mean_effect reason_code";

    let keys = std::slice::from_ref(keys);
    if document.has_partial_fingerprint() {
        require_known(keys, &format!("{REGISTRY} {FORMAT_1_MODEL}"))?;
        require_known(&outline.features, FORMAT_1_FEATURE)?;
        return require_known(&outline.coefficients, &format!("feature level missing {ESTIMATE}"));
    }
    let field = keys_of::<Field>();
    require_known(keys, &format!("{REGISTRY} {}", keys_of::<Document>()))?;
    require_known(&outline.inputs, &field)?;
    require_known(&outline.features, &format!("{field} mean_effect importance iv reason_code"))?;
    require_known(&outline.coefficients, &format!("feature level missing special mean {ESTIMATE}"))
}

/// With spaces between them.
fn keys_of<T: PartialSchema>() -> String {
    let schema = json!(T::schema());
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" ")
}

/// `known` has the allowed keys, with spaces between them.
fn require_known(objects: &[Keys], known: &str) -> Result<()> {
    for key in objects.iter().flat_map(Keys::keys) {
        if !known.split(' ').any(|each| each == key) {
            fail!(InvalidOptions, "unknown field {}; the fields there are {}", quoted(key), known.replace(' ', ", "));
        }
    }
    Ok(())
}
