//! Scores the training rows with the finished model. That gives it its baseline for drift, its features' figures, its
//! metrics and its warnings.

use std::borrow::Cow;

use super::derivation::Derivation;
use super::estimator::Estimator;
use super::warnings::{self, Suspects, Trained};
use super::{baseline, correlation, figures};
use crate::base::Result;
use crate::evaluation::RankingBuilder;
use crate::features::{Learnt, Rows, Sample};
use crate::model::{Baseline, Metrics, Model};
use crate::scoring::{Scored, Scorer, score_training_rows};

/// Scores are made this many blocks at a time, and then kept only in the ranking.
pub const BLOCKS_AT_ONCE: usize = 256;

/// What the review can know of the training rows without a model. It is made while the solver runs.
pub struct Survey<'a> {
    population: Cow<'a, Rows>,
    bands: Baseline,
    sample: Sample,
    decile_rows: Vec<(usize, usize)>,
    suspects: Suspects,
}

impl<'a> Survey<'a> {
    pub fn new(learnt: &Learnt<'a>, estimator: &Estimator) -> Result<Self> {
        let rows = learnt.rows;
        let population = estimator.plan.population(rows);
        Ok(Self {
            bands: baseline::bands(learnt, &population, estimator.plan.class_weights(rows.totals)),
            population,
            sample: Sample::by_class(rows, warnings::SAMPLE_ROWS),
            decile_rows: rows.spread(baseline::SAMPLE),
            suspects: Suspects::find(learnt, estimator)?,
        })
    }
}

/// Returns the training metrics.
pub fn review(
    model: &mut Model,
    survey: Survey,
    learnt: &Learnt,
    estimator: &Estimator,
    derivation: &Derivation,
) -> Result<Metrics> {
    let Survey { population, bands, sample, decile_rows, suspects } = survey;
    let table = &derivation.training;
    let plan = estimator.plan;
    let rows = learnt.rows;
    let class_weights = plan.class_weights(rows.totals);
    model.baseline = Some(bands);
    let scorer = Scorer::new(model)?;

    let mut decile_log_odds = Vec::new();
    let mut sample_log_odds = Vec::new();
    let mut ranking = RankingBuilder::new(rows);
    let mut sums = Scored::default();
    for first in (0..table.blocks()).step_by(BLOCKS_AT_ONCE) {
        let blocks = first..table.blocks().min(first + BLOCKS_AT_ONCE);
        let scored = score_training_rows(&scorer, table, &population, blocks, estimator.control)?;
        ranking.add(first, &scored.log_odds);
        pick(&decile_rows, first, &scored.log_odds, &mut decile_log_odds);
        pick(&sample.places, first, &scored.log_odds, &mut sample_log_odds);
        sums.add_sums(&scored);
    }
    let ranking = ranking.finish();
    let metrics = ranking.metrics(plan.options.population_rate, 0);

    if let Some(baseline) = &mut model.baseline {
        baseline::weigh(baseline, &scorer, &sums, population.total());
        let edges = baseline::edges(&decile_log_odds, &decile_rows, &population);
        baseline.score = baseline::score_bands(edges, &ranking, class_weights);
    }
    drop(ranking);
    figures::fill_in(model, learnt, &scorer, &sums, &population);
    let inputs = derivation.inputs_of(model);
    let trained = Trained { model, inputs, scorer: &scorer, learnt, sample, sample_log_odds, auc: metrics.auc };
    let (warnings, correlations) = rayon::join(
        || warnings::all(plan, &trained, &suspects),
        || correlation::between_features(trained.model, learnt, &population, &decile_rows),
    );
    model.warnings = warnings;
    model.correlations = correlations;
    Ok(metrics)
}

/// Adds to `picked` the scores at the next `places`, as far as these blocks go.
fn pick(places: &[(usize, usize)], first_block: usize, scores: &[Vec<f64>], picked: &mut Vec<f64>) {
    let here = places[picked.len()..].iter().take_while(|(block, _)| *block < first_block + scores.len());
    picked.extend(here.map(|(block, row)| scores[block - first_block][*row]));
}
