//! Compiles a model's document into a [`Scorer`]. This is also the check that a document is consistent.

mod derived;
mod inputs;
mod pairs;
mod terms;

use foldhash::HashMap;
use terms::Estimates;

use super::json_answer::FeatureJson;
use super::scorer::ScoredFeature;
use super::{BandCounter, PairTerm, Scorer, Shape, Term};
use crate::base::threads::give_way;
use crate::base::{Code, Error, Result, fail, quoted};
use crate::cell::decimal::Convention;
use crate::cell::{MissingTokens, Policy, fold, trim};
use crate::model::{Bands, Baseline, CardScale, Feature, Model, check_policy};
use crate::table::json;

/// What is wrong with a feature, to follow its name.
type Checked<T> = Result<T, &'static str>;

impl Scorer {
    /// Fails if the document contradicts itself.
    pub fn new(model: &Model) -> Result<Self> {
        check_policy(&model.grades, model.cutoff)?;
        if model.points.is_some_and(|points| !points.are_sound()) {
            fail!(InvalidOptions, "points: odds and pdo must be above 0");
        }
        if let Some(baseline) = &model.baseline {
            check_baseline(baseline, &model.features)?;
        }
        let positions = positions_by_name(&model.features)?;
        let estimates = estimates_by_feature(model, &positions)?;
        let scale = CardScale::of(model);
        let no_bands = Bands::default();

        let mut inputs = Vec::new();
        let mut features = Vec::new();
        let mut terms = Vec::new();
        let mut next_slot = 0;
        for (at, feature) in model.features.iter().enumerate() {
            give_way();
            let blame = |cause| Error::new(Code::InvalidOptions, format!("feature {} {cause}", quoted(&feature.name)));
            let bands = model.baseline.as_ref().map_or(&no_bands, |baseline| &baseline.features[at]);
            let term = terms::compile(at, feature, &estimates[at], scale).map_err(blame)?;
            inputs.push(inputs::compile(model, feature, Some(&term), bands).map_err(blame)?);
            terms.push(term);

            let bands = BandCounter::new(bands, next_slot);
            next_slot = bands.span().end;
            features.push(ScoredFeature {
                name: feature.name.clone(),
                value: at,
                reason_code: feature.reason_code.clone(),
                bands,
                json: FeatureJson::new(&feature.name, feature.reason_code.as_deref()),
            });
        }
        let pairs = pairs::compile(model, &positions)?;
        for axis in pairs.iter().flat_map(PairTerm::axes) {
            inputs[features[axis.feature].value].is_needed = true;
        }
        let derived::Values { inputs, derived, positions } = derived::compile(model, inputs, &mut features)?;
        let score_bands = model.baseline.as_ref().map_or(&no_bands, |baseline| &baseline.score);
        Ok(Self {
            logged_inputs: Default::default(),
            json_keys: inputs.iter().map(|input| json::spelling(&input.name)).collect(),
            positions,
            inputs,
            derived,
            reading: Policy {
                convention: Convention::for_record(model.decimal),
                tokens: MissingTokens::new(&model.missing_tokens),
            },
            missing_tokens: model.missing_tokens.clone(),
            unseen: model.unseen,
            restores_decimals: model.format != 1,
            base: base(model, &terms)?,
            reason_groups: reason_groups(&features),
            features,
            terms,
            pairs,
            points: model.points.or_else(|| model.scorecard.as_ref().map(|_| Default::default())),
            whole_points: model.whole_points && model.scorecard.is_some(),
            grades: model.grades.clone(),
            cutoff: model.cutoff,
            has_means: model.mean_log_odds.is_some(),
            baseline: model.baseline.clone(),
            score_bands: BandCounter::new(score_bands, next_slot),
        })
    }
}

fn positions_by_name(features: &[Feature]) -> Result<HashMap<String, usize>> {
    let mut positions = HashMap::default();
    for (at, feature) in features.iter().enumerate() {
        if trim(&feature.name).is_empty() || positions.insert(fold(&feature.name), at).is_some() {
            fail!(InvalidOptions, "features: {} is empty or is there twice", quoted(&feature.name));
        }
    }
    Ok(positions)
}

fn position_of(name: &str, positions: &HashMap<String, usize>) -> Result<usize> {
    match positions.get(&fold(name)) {
        Some(at) => Ok(*at),
        None => fail!(InvalidOptions, "{} is not among the model's features", quoted(name)),
    }
}

fn estimates_by_feature<'a>(model: &'a Model, positions: &HashMap<String, usize>) -> Result<Vec<Estimates<'a>>> {
    let position = |name: &str| position_of(name, positions);
    let mut estimates = vec![Estimates::default(); model.features.len()];
    for coefficient in &model.coefficients {
        estimates[position(&coefficient.feature)?].coefficients.push(coefficient);
    }
    for card in model.scorecard.iter().flatten() {
        if estimates[position(&card.feature)?].bins.replace(&card.bins).is_some() {
            fail!(InvalidOptions, "scorecard: {} is there twice", quoted(&card.feature));
        }
    }
    if model.scorecard.is_some() && estimates.iter().any(|each| each.bins.is_none()) {
        fail!(InvalidOptions, "scorecard: every feature needs its bins");
    }
    for curve in model.curves.iter().flatten() {
        if estimates[position(&curve.feature)?].curve.replace(curve).is_some() {
            fail!(InvalidOptions, "curves: {} is there twice", quoted(&curve.feature));
        }
    }
    let has_other_terms = !model.coefficients.is_empty() || model.scorecard.is_some();
    if model.curves.is_some() && (has_other_terms || estimates.iter().any(|each| each.curve.is_none())) {
        fail!(InvalidOptions, "curves: every feature needs its curve, and the model no coefficients or scorecard");
    }
    Ok(estimates)
}

/// The log-odds from which the terms are measured.
fn base(model: &Model, terms: &[Term]) -> Result<f64> {
    let at_origin = |term: &Term| if let Shape::Line(line) = term.shape { line.slope * line.origin } else { 0.0 };
    let base = model.mean_log_odds.unwrap_or_else(|| {
        let origins: f64 = terms.iter().map(at_origin).sum();
        let means: f64 = model.features.iter().filter_map(|feature| feature.mean_effect).sum();
        model.intercept.estimate + origins + means
    });
    if !base.is_finite() {
        fail!(InvalidOptions, "the model's estimates are too large to score with");
    }
    Ok(base)
}

fn reason_groups(features: &[ScoredFeature]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut by_code = HashMap::default();
    for (at, feature) in features.iter().enumerate() {
        let group = match feature.reason_code.as_deref() {
            Some(code) => *by_code.entry(code).or_insert(groups.len()),
            None => groups.len(),
        };
        if group == groups.len() {
            groups.push(Vec::new());
        }
        groups[group].push(at);
    }
    groups
}

fn check_baseline(baseline: &Baseline, features: &[Feature]) -> Result<()> {
    let is_sound = |bands: &Bands, levels: usize| {
        let most_edges = if levels == 0 { Bands::MOST_EDGES } else { 0 };
        bands.groups.len() == levels
            && bands.edges.len() <= most_edges
            && bands.edges.is_sorted()
            && bands.shares.len() == bands.count() + 2
            && bands.shares.iter().all(|share| (0.0..1.001).contains(share))
    };
    let features_match = baseline.features.len() == features.len()
        && baseline.features.iter().zip(features).all(|(bands, feature)| is_sound(bands, feature.levels.len()));
    if !features_match || !is_sound(&baseline.score, 0) {
        fail!(InvalidOptions, "baseline: it does not match the model's features");
    }
    Ok(())
}
