//! Compiles a model into a [`Scorer`]. This is also the check that a model is consistent.

mod derived;
mod inputs;
mod pairs;
mod terms;

use foldhash::HashMap;
use terms::Estimates;

use super::json_answer::FeatureJson;
use super::prediction::Shift;
use super::scorer::{MovedMean, ScoredFeature};
use super::{BandCounter, PairTerm, Scorer, Shape, Term, names};
use crate::base::threads::give_way;
use crate::base::{Code, Error, Result, fail, quoted};
use crate::cell::decimal::Convention;
use crate::cell::{MissingTokens, Policy, fold, trim};
use crate::model::{Bands, Baseline, Field, FieldType, Model, Predictor, Terms, Timing, check_policy};
use crate::table::json;

/// What is wrong with a feature, to follow its name.
type Checked<T> = Result<T, &'static str>;

impl Scorer {
    /// Fails if the document contradicts itself.
    pub fn new(model: &Model) -> Result<Self> {
        let Model { predictor, policy, measurements, .. } = model;
        check_policy(&policy.grades, policy.cutoff)?;
        if policy.points.is_some_and(|points| !points.are_sound()) {
            fail!(InvalidOptions, "points: odds and pdo must be above 0");
        }
        let baseline = measurements.baseline.as_ref();
        if let Some(baseline) = baseline {
            check_baseline(baseline, &predictor.features)?;
        }
        let positions = positions_by_name(&predictor.features)?;
        let estimates = estimates_by_feature(predictor, &positions)?;
        let no_bands = Bands::default();

        let mut inputs = Vec::new();
        let mut features = Vec::new();
        let mut terms = Vec::new();
        let mut next_slot = 0;
        for (at, feature) in predictor.features.iter().enumerate() {
            give_way();
            let blame = |cause| Error::new(Code::InvalidOptions, format!("feature {} {cause}", quoted(&feature.name)));
            let bands = baseline.map_or(&no_bands, |baseline| &baseline.features[at]);
            let term = terms::compile(at, predictor, &estimates[at]).map_err(blame)?;
            inputs.push(inputs::compile(&predictor.reading, feature, Some(&term)).map_err(blame)?);
            terms.push(term);

            let bands = BandCounter::new(bands, next_slot);
            next_slot = bands.span().end;
            let reason_code = policy.reason_codes.get(&feature.name).cloned();
            features.push(ScoredFeature {
                name: feature.name.clone(),
                value: at,
                json: FeatureJson::new(&feature.name, reason_code.as_deref()),
                reason_code,
                bands,
            });
        }
        let pairs = pairs::compile(predictor, &positions)?;
        for axis in pairs.iter().flat_map(PairTerm::axes) {
            inputs[features[axis.feature].value].is_needed = true;
        }
        let derived::Values { inputs, derived, mut positions } = derived::compile(predictor, inputs, &mut features)?;
        let second_names = names::add_second_names(&policy.fields, &inputs, &mut positions)?;
        let score_bands = baseline.map_or(&no_bands, |baseline| &baseline.score);
        let reading = &predictor.reading;
        Ok(Self {
            logged_inputs: Default::default(),
            json_keys: inputs.iter().map(|input| json::spelling(&input.name)).collect(),
            second_names,
            positions,
            inputs,
            derived,
            reading: Policy {
                convention: Convention::for_record(reading.decimal),
                tokens: MissingTokens::new(&reading.missing_tokens),
            },
            missing_tokens: reading.missing_tokens.clone(),
            unseen: reading.unseen,
            restores_decimals: !reading.exact_numbers,
            base: base(predictor, &terms)?,
            moved_means: moved_means(model),
            reason_groups: reason_groups(&features),
            features,
            terms,
            pairs,
            horizons: predictor.timing.as_ref().map(horizons).transpose()?.unwrap_or_default(),
            points: policy.points,
            whole_points: predictor.terms.scorecard().is_some_and(|scorecard| scorecard.rounded_on.is_some()),
            grades: policy.grades.clone(),
            cutoff: policy.cutoff,
            has_means: measurements.means.log_odds.is_some(),
            baseline: measurements.baseline.clone(),
            score_bands: BandCounter::new(score_bands, next_slot),
        })
    }
}

/// For each card of a scorecard, a term that gives the position of a value's bin in place of a contribution.
pub fn bin_finders(predictor: &Predictor) -> Result<Vec<Term>> {
    let positions = positions_by_name(&predictor.features)?;
    let mut finders = Vec::new();
    for card in predictor.terms.scorecard().iter().flat_map(|scorecard| &scorecard.cards) {
        let at = position_of(&card.feature, &positions)?;
        let numbered = card.bins.iter().zip((0..).map(f64::from));
        finders.push(terms::bin_finder(at, &predictor.features[at], numbered).map_err(Error::internal)?);
    }
    Ok(finders)
}

fn horizons(timing: &Timing) -> Result<Vec<Shift>> {
    timing.check()?;
    Ok(timing.horizons.iter().map(|months| Shift { months: *months, log_odds: timing.shift(*months) }).collect())
}

fn positions_by_name(features: &[Field]) -> Result<HashMap<String, usize>> {
    let mut positions = HashMap::default();
    for (at, feature) in features.iter().enumerate() {
        if trim(&feature.name).is_empty() || positions.insert(fold(&feature.name), at).is_some() {
            fail!(InvalidOptions, "features: {} is empty or is there twice", quoted(&feature.name));
        }
        if feature.kind == FieldType::Date {
            fail!(InvalidOptions, "features: {} is a date, which only a derived field can read", quoted(&feature.name));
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

fn estimates_by_feature<'a>(
    predictor: &'a Predictor,
    positions: &HashMap<String, usize>,
) -> Result<Vec<Estimates<'a>>> {
    let position = |name: &str| position_of(name, positions);
    let mut estimates = vec![Estimates::default(); predictor.features.len()];
    for coefficient in predictor.terms.coefficients() {
        estimates[position(&coefficient.feature)?].coefficients.push(coefficient);
    }
    match &predictor.terms {
        Terms::Linear(_) => {}
        Terms::Scorecard(scorecard) => {
            for card in &scorecard.cards {
                if estimates[position(&card.feature)?].bins.replace(&card.bins).is_some() {
                    fail!(InvalidOptions, "scorecard: {} is there twice", quoted(&card.feature));
                }
            }
            if estimates.iter().any(|each| each.bins.is_none()) {
                fail!(InvalidOptions, "scorecard: every feature needs its bins");
            }
        }
        Terms::Curves { curves, .. } => {
            for curve in curves {
                if estimates[position(&curve.feature)?].curve.replace(curve).is_some() {
                    fail!(InvalidOptions, "curves: {} is there twice", quoted(&curve.feature));
                }
            }
            if estimates.iter().any(|each| each.curve.is_none()) {
                fail!(InvalidOptions, "curves: every feature needs its curve");
            }
        }
    }
    Ok(estimates)
}

fn moved_means(model: &Model) -> Vec<MovedMean> {
    let mut moved = Vec::new();
    for feature in 0..model.predictor.features.len() {
        let centre = model.predictor.centres.effect(feature).unwrap_or(0.0);
        if let Some(mean) = model.measurements.means.effect(feature).filter(|mean| *mean != centre) {
            moved.push(MovedMean { feature, at_centre: centre - mean });
        }
    }
    moved
}

/// The log-odds from which the terms are measured.
fn base(predictor: &Predictor, terms: &[Term]) -> Result<f64> {
    let at_origin = |term: &Term| if let Shape::Line(line) = term.shape { line.slope * line.origin } else { 0.0 };
    let base = predictor.centres.log_odds.unwrap_or_else(|| {
        let origins: f64 = terms.iter().map(at_origin).sum();
        let centres: f64 = predictor.centres.effects.iter().flatten().sum();
        predictor.intercept.estimate + origins + centres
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

fn check_baseline(baseline: &Baseline, features: &[Field]) -> Result<()> {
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
