//! Measures a model on the rows that were set aside, or by cross-validation.

use super::division::Test;
use super::estimator::{Estimator, Start};
use super::memory::Memory;
use super::split::{Folds, Split};
use super::time::TimeFit;
use crate::base::{Result, fail};
use crate::evaluation::{Loans, Measured};
use crate::features::time::{Watch, Watches};
use crate::features::{Groups, Rows};
use crate::model::{Metrics, Model, RatedRows};
use crate::scoring::{Scored, Scorer, score_table};

/// What a weighted test row takes. Pooled, it has a score, an outcome and a weight. While it is ranked, it has the
/// score and weight again, and then a sorted score and a running weight.
const POOLED_ROW_BYTES: u64 = (8 + 1 + 8) + (8 + 8) + (8 + 8);

/// `model` was fitted on `train`, and `start` is its solution.
pub fn validate(
    model: &mut Model,
    test: &Test,
    train: &Loans,
    estimator: &Estimator,
    start: &Start,
    timed: Option<&TimeFit>,
    memory: &mut Memory,
) -> Result<()> {
    let (validation, tested) = match test {
        Test::Loans(loans) => {
            let time = estimator.plan.options.time.as_ref();
            let at_horizon = time.map(|time| loans.under_time(time, model)).transpose()?;
            let measured = Measured::rating_bins(model, at_horizon.as_ref().unwrap_or(loans), estimator.control)?;
            model.measurements.rates = Some(measured.rates(RatedRows::Validation, &model.policy));
            (measured.metrics(), &**loans)
        }
        Test::Folds { count, seed } => {
            let folds = estimator.folds(&train.labelled, *count, *seed)?;
            (cross_validate(model, estimator, train, folds, start, timed, memory)?, train)
        }
    };
    let metrics = model.measurements.metrics.get_or_insert_default();
    metrics.validation = validation;
    metrics.sampled = train.sampling.map(|_| tested.sampling.is_some());
    Ok(())
}

/// Scores each row with a model that learnt everything, its ridge too, without that row's fold.
fn cross_validate(
    model: &Model,
    estimator: &Estimator,
    loans: &Loans,
    folds: Folds,
    start: &Start,
    timed: Option<&TimeFit>,
    memory: &mut Memory,
) -> Result<Option<Metrics>> {
    let rows = &loans.labelled;
    let count = folds.how_many();
    let whole_rows = folds.keeps_rows_whole();
    memory.add(folds.bytes(1) + POOLED_ROW_BYTES * (folds.most_test_rows() - rows.count()))?;

    let table = estimator.variables[0].table;
    let mut pooled = Pooled::default();
    for split in folds {
        require_usable_fold(&split, whole_rows, count, "validation")?;
        let train = match timed.zip(model.predictor.timing.as_ref()) {
            Some((timed, timing)) => timed.watches.at(&split.train, timing.last_horizon(), timing).counted(),
            None => split.train,
        };
        let without_fold = estimator.fit_fold(&train, start, memory)?;
        let scored = score_table(&Scorer::new(&without_fold)?, table, &split.test, estimator.control)?;
        pooled.add(&scored.log_odds, &split.test, timed);
        pooled.rows_unseen += scored.rows_unseen;
    }
    let mut labelled = Rows::new(pooled.outcomes, rows.is_weighted().then(|| pooled.weights.into()));
    labelled.describe(
        rows.weight_kind(),
        rows.groups().map(|groups| Groups { ids: pooled.groups, count: groups.count }.into()),
    );
    let mut tested = Loans { undecided: None, ..loans.with_rows(labelled) };
    if let Some(TimeFit { watches, .. }) = timed {
        let watches = Watches { of_rows: pooled.watches, quarters: pooled.quarters, ..**watches };
        tested = tested.timed(watches.into(), model);
    }
    let scored = Scored { log_odds: pooled.log_odds, rows_unseen: pooled.rows_unseen, ..Scored::default() };
    let metrics = Measured::of_scores(&tested, scored).metrics();
    // A summary table's row can be in several folds, and is still one row.
    let training = model.measurements.training();
    Ok(metrics.zip(training).map(|(metrics, all)| Metrics { rows: all.rows, positives: all.positives, ..metrics }))
}

/// `option` is what asked for the `count` folds.
pub fn require_usable_fold(split: &Split, whole_rows: bool, count: usize, option: &str) -> Result<()> {
    // Loans are assigned by chance, so a fold of a summary table may lack a class however large the table is.
    let can_test = if whole_rows { split.test.counts.has_both() } else { split.test.count() > 0 };
    if !split.train.counts.has_both() || !can_test {
        fail!(
            InvalidOptions,
            "{option}: {count} folds need at least {count} rows, or groups, of each class; bring more rows, or leave it out"
        );
    }
    Ok(())
}

/// The test rows of every fold, one fold after another.
#[derive(Default)]
struct Pooled {
    log_odds: Vec<Vec<f64>>,
    outcomes: Vec<Vec<u8>>,
    weights: Vec<Vec<f64>>,
    groups: Vec<Vec<u32>>,
    watches: Vec<Vec<Watch>>,
    quarters: Vec<Vec<u16>>,
    rows_unseen: u64,
}

impl Pooled {
    fn add(&mut self, log_odds: &[Vec<f64>], test: &Rows, timed: Option<&TimeFit>) {
        let shift = timed.map_or(0.0, |timed| timed.shift);
        for (block, (scores, outcomes)) in log_odds.iter().zip(&test.outcomes).enumerate() {
            let tested = test.taking_part(block);
            self.log_odds.push(tested.iter().map(|row| scores[*row] + shift).collect());
            self.outcomes.push(tested.iter().map(|row| outcomes[*row]).collect());
            if let Some(groups) = test.groups() {
                self.groups.push(tested.iter().map(|row| groups.ids[block][*row]).collect());
            }
            if let Some(TimeFit { watches, .. }) = timed {
                self.watches.push(tested.iter().map(|row| watches.of_rows[block][*row]).collect());
                let quarters = watches.quarters.get(block);
                self.quarters.extend(quarters.map(|quarters| tested.iter().map(|row| quarters[*row]).collect()));
            }
            if let Some(weights) = test.weights(block) {
                self.weights.push(tested.iter().map(|row| weights[*row]).collect());
            }
        }
    }
}
