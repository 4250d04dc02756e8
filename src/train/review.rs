//! Scores the training rows with the finished model. That gives it its baseline for drift, its features' figures, its
//! metrics and its warnings.

use std::borrow::Cow;

use super::derivation::Derivation;
use super::estimator::Estimator;
use super::warnings::{self, Findings, Suspects, Trained};
use super::{baseline, correlation};
use crate::base::Result;
use crate::evaluation::baseline::score_edges;
use crate::evaluation::{Loans, measure};
use crate::features::binning::Evidence;
use crate::features::{Learnt, Rows, Sample};
use crate::model::{Baseline, FitMetrics, Model, RatedRows};
use crate::scoring::{BAND_ROWS, Gather, Scored, Scorer};
use crate::solver::Solution;

/// What the review can know of the training rows without a model. It is made while the solver runs.
pub struct Survey<'a> {
    population: Cow<'a, Rows>,
    bands: Baseline,
    sample: Sample,
    decile_rows: Vec<(usize, usize)>,
    suspects: Suspects,
}

impl<'a> Survey<'a> {
    pub fn new(learnt: &Learnt, loans: &'a Loans, estimator: &Estimator) -> Result<Self> {
        let rows = learnt.rows;
        let population = loans.population();
        Ok(Self {
            bands: baseline::bands(learnt, &population, estimator.plan.class_weights(rows.totals)),
            population,
            sample: Sample::by_class(rows, warnings::SAMPLE_ROWS),
            decile_rows: rows.spread(BAND_ROWS),
            suspects: Suspects::find(learnt, estimator)?,
        })
    }
}

/// Returns what scoring the rows gave.
pub fn review(
    model: &mut Model,
    solution: &Solution,
    survey: Survey,
    loans: &Loans,
    learnt: &Learnt,
    estimator: &Estimator,
    derivation: &Derivation,
) -> Result<Scored> {
    let Survey { population, mut bands, sample, decile_rows, suspects } = survey;
    model.measurements.baseline = Some(bands.clone());
    let scorer = Scorer::new(model)?;

    let mut decile_log_odds = Vec::new();
    let mut sample_log_odds = Vec::new();
    let take = |first_block, scores: &Vec<Vec<f64>>| {
        pick(&decile_rows, first_block, scores, &mut decile_log_odds);
        pick(&sample.places, first_block, scores, &mut sample_log_odds);
    };
    let measured = measure(&scorer, loans, &population, Gather::Training, take, estimator.control)?;

    let deciles = baseline::edges(&decile_log_odds, &decile_rows, &population);
    bands.score = measured.score_bands(score_edges(&deciles, 0.0), false);
    measured.weigh_features(&mut bands, &scorer, population.total());
    let evidence = Evidence::new(&population);
    let measurements = &mut model.measurements;
    for (at, (figures, bands)) in measurements.features.iter_mut().zip(&mut bands.features).enumerate() {
        figures.importance.get_or_insert(measured.sums.training.importance(at));
        figures.iv.get_or_insert(measured.rate_feature(bands, &scorer, at, &evidence));
    }
    measurements.baseline = Some(bands);
    // With `time`, these are not the figures that the model shows, which are those of the first horizon.
    if estimator.plan.options.time.is_none() {
        measurements.metrics = Some(FitMetrics { training: measured.metrics(), ..FitMetrics::default() });
        measurements.rates = Some(measured.rates(RatedRows::Training, &model.policy));
    }
    let auc = measurements.training().map_or_else(|| measured.ranking.auc(), |metrics| metrics.auc);
    let undecided = loans.undecided.as_ref().zip(measured.ranking.auc_of_undecided());
    drop(measured.ranking);

    let inputs = derivation.inputs_of(&model.predictor);
    let trained = Trained { model, auc, inputs, scorer: &scorer, learnt, solution, sample, sample_log_odds, undecided };
    let (findings, correlations) = rayon::join(
        || warnings::all(estimator, &trained, &suspects),
        || correlation::between_features(trained.model, learnt, &population, &decile_rows),
    );
    let Findings { warnings, checks } = findings?;
    model.warnings = warnings;
    model.measurements.verdict.checks = checks;
    model.measurements.correlations = correlations;
    Ok(measured.sums)
}

/// Adds to `picked` the scores at the next `places`, as far as these blocks go.
fn pick(places: &[(usize, usize)], first_block: usize, scores: &[Vec<f64>], picked: &mut Vec<f64>) {
    let here = places[picked.len()..].iter().take_while(|(block, _)| *block < first_block + scores.len());
    picked.extend(here.map(|(block, row)| scores[block - first_block][*row]));
}
