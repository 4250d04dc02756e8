//! A new version from an old one: another policy, other points or reason codes, or a recalibrated intercept.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::measuring::{Centres, Dataset, Inherited, Measuring};
use crate::base::{Budget, Control, Result, fail, listed, quoted};
use crate::cell::fold;
use crate::evaluation::{CalibrateOptions, Outcome, calibrate, recalibrate};
use crate::features::Classes;
use crate::model::{Grade, Model, Points, Policy, Predictor, Warning, WarningCode, check_note};
use crate::scoring::Scorer;
use crate::train::Labels;

/// What to change. Whatever is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"cutoff": 0.2, "note": "after the spring review"}))]
pub struct ReviseOptions {
    /// Risk grades, from the safest. `[]` removes them.
    pub grades: Option<Vec<Grade>>,
    /// The decision is `approve` below this probability. `null` removes the cut-off.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    pub cutoff: Option<Option<f64>>,
    /// The scale of the score, by `base`, `odds` and `pdo`.
    pub points: Option<Points>,
    /// By feature. These replace all of the old codes.
    pub reason_codes: Option<BTreeMap<String, String>>,
    /// By input, a second name under which callers may send it. These replace all of the old ones.
    pub fields: Option<BTreeMap<String, String>>,
    /// Moves the intercept until the mean probability on a dataset is its default rate, or another rate.
    pub calibrate: Option<CalibrateOptions>,
    /// A dataset to measure the new version on, by id or name. By default it is measured on its parent's rows.
    pub dataset: Option<String>,
    /// The outcome's column in `dataset` and `calibrate`, where it is not the model's own target.
    pub target: Option<String>,
    /// The label, or labels, of that column that mean default.
    pub positive: Option<Labels>,
    /// Those that mean repaid.
    pub negative: Option<Labels>,
    /// `false` leaves the rows of `dataset` unweighted, as in an evaluation.
    pub weight: Option<bool>,
    /// For a model with `time`: the day on which the outcomes in `dataset` were taken.
    pub as_of: Option<String>,
    /// Free text, shown in the history and the report.
    pub note: Option<String>,
    /// Whether the new version goes live. By default it does not.
    pub promote: Option<bool>,
    /// With `promote`: it goes live even if it needs an input that the live version does not, or lacks one of its outputs.
    pub breaking: Option<bool>,
}

/// Tells a null from a key that is left out.
fn given<'de, D: Deserializer<'de>>(parser: D) -> Result<Option<Option<f64>>, D::Error> {
    Option::deserialize(parser).map(Some)
}

impl ReviseOptions {
    /// Whether the parent's rows must be scored again.
    pub fn needs_rows_of(&self, parent: &Model) -> bool {
        let changes_rates = self.calibrate.is_some() || self.cutoff.is_some() || self.grades.is_some();
        self.dataset.is_none() && (changes_rates || parent.measurements.rates.is_none())
    }

    fn outcome<'a>(&'a self, parent: &'a Model) -> Option<Outcome<'a>> {
        let texts = |labels: &Option<Labels>| labels.as_ref().map(Labels::texts).unwrap_or_default();
        let labels = Classes { positive: texts(&self.positive), negative: texts(&self.negative) };
        Outcome::asked(parent.origin.target.as_ref(), self.target.as_deref(), labels)
    }

    fn names_outcome(&self) -> bool {
        self.target.is_some() || self.positive.is_some() || self.negative.is_some()
    }
}

/// The rows that a revision reads.
#[derive(Default)]
pub struct Datasets {
    /// That of `calibrate`.
    pub calibration: Option<Dataset>,
    /// That of `dataset`.
    pub given: Option<Dataset>,
    /// The parent's, if they are needed and still exist.
    pub inherited: Option<Inherited>,
}

pub fn revise(
    parent: &Model,
    version: i64,
    options: &ReviseOptions,
    datasets: &Datasets,
    memory: &Budget,
    control: &Control,
) -> Result<Model> {
    check_note(options.note.as_deref())?;
    if options.names_outcome() && options.dataset.is_none() && options.calibrate.is_none() {
        fail!(InvalidOptions, "target, positive and negative name the outcome of some rows; give dataset too");
    }
    let mut model = parent.clone();
    model.origin.parent = Some(version);
    model.origin.note.clone_from(&options.note);
    change_policy(&mut model.policy, &parent.predictor, options)?;
    follow_policy(&mut model, options);
    Scorer::new(&model)?;

    if let Some((wanted, dataset)) = options.calibrate.as_ref().zip(datasets.calibration.as_ref()) {
        let wanted = CalibrateOptions { dataset: dataset.id.clone(), ..wanted.clone() };
        recalibrate(
            &mut model,
            calibrate(parent, options.outcome(parent), &dataset.table, dataset.are_logged, &wanted, memory, control)?,
        );
    }
    if let Some(dataset) = &datasets.given {
        let outcome = options.outcome(parent);
        let measuring = Measuring {
            dataset,
            outcome,
            needs_outcome: options.names_outcome(),
            weight: options.weight,
            as_of: options.as_of.as_deref(),
            memory,
            control,
        };
        measuring.measure(&mut model, Centres::Keep)?;
    } else if options.needs_rows_of(parent) {
        let is_measured = match &datasets.inherited {
            Some(inherited) => inherited.measure(&mut model, options.calibrate.is_some(), memory, control)?,
            None => false,
        };
        if !is_measured {
            let note = "There are no rows to measure it on, so it shows no approval or default rates. Revise it with dataset to get them.";
            model.measurements.rates = None;
            model.measurements.notes = vec![note.into()];
        }
    }
    Ok(model.seal())
}

fn change_policy(policy: &mut Policy, predictor: &Predictor, options: &ReviseOptions) -> Result<()> {
    if let Some(grades) = &options.grades {
        policy.grades.clone_from(grades);
    }
    if let Some(cutoff) = options.cutoff {
        policy.cutoff = cutoff;
    }
    if let Some(points) = options.points {
        let rounded_on = predictor.terms.scorecard().and_then(|scorecard| scorecard.rounded_on);
        if rounded_on.is_some_and(|scale| scale != points) {
            fail!(
                InvalidOptions,
                "points: this scorecard's whole points decide its probabilities, and rounding them again would change those; refit it with the new points"
            );
        }
        policy.points = Some(points);
    }
    if let Some(codes) = &options.reason_codes {
        policy.reason_codes = reason_codes(predictor, codes)?;
    }
    if let Some(fields) = &options.fields {
        policy.fields.clone_from(fields);
    }
    Ok(())
}

/// The model's options follow its policy, so that a refit with them keeps it. So does the warning about its codes.
fn follow_policy(model: &mut Model, options: &ReviseOptions) {
    let mut set = |name: &str, value: Option<serde_json::Value>| match value {
        Some(value) => model.origin.options.insert(name.into(), value),
        None => model.origin.options.shift_remove(name),
    };
    set("note", None);
    if let Some(grades) = &options.grades {
        set("grades", (!grades.is_empty()).then(|| json!(grades)));
    }
    if let Some(cutoff) = options.cutoff {
        set("cutoff", cutoff.map(|cutoff| json!(cutoff)));
    }
    if let Some(points) = options.points {
        set("points", Some(json!(points)));
    }
    if let Some(fields) = &options.fields {
        set("fields", (!fields.is_empty()).then(|| json!(fields)));
    }
    if let Some(codes) = &options.reason_codes {
        set("reason_codes", (!codes.is_empty()).then(|| json!(codes)));
        model.warnings.retain(|warning| warning.code != WarningCode::NoReasonCode);
        model.warnings.extend(Warning::no_reason_code(&model.predictor, &model.policy));
    }
}

/// The codes, under the features' own spellings.
fn reason_codes(predictor: &Predictor, codes: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
    let names = || predictor.features.iter().map(|feature| &feature.name);
    let spellings: foldhash::HashMap<_, _> = names().map(|name| (fold(name), name)).collect();
    let mut by_feature = BTreeMap::new();
    for (name, code) in codes {
        let Some(feature) = spellings.get(&fold(name)) else {
            fail!(
                InvalidOptions,
                "reason_codes: the model has no feature {}; it has {}",
                quoted(name),
                listed(names())
            );
        };
        if code.len() > 1024 || by_feature.insert((*feature).clone(), code.clone()).is_some() {
            fail!(InvalidOptions, "reason_codes: {} is there twice, or has a code of over 1,024 bytes", quoted(name));
        }
    }
    Ok(by_feature)
}
