//! Measures a model on the rows that were set aside, or by cross-validation.

use super::division::Test;
use super::estimator::{Estimator, Start};
use super::memory::Memory;
use super::split::Split;
use crate::base::{Result, fail};
use crate::evaluation::{Loans, Measured, Ranking};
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
    memory: &mut Memory,
) -> Result<()> {
    let (validation, tested) = match test {
        Test::Loans(loans) => {
            let measured = Measured::new(&Scorer::new(model)?, loans, estimator.control)?;
            model.measurements.rates = Some(measured.rates(RatedRows::Validation, &model.policy));
            (measured.metrics(), &**loans)
        }
        Test::Folds { count, seed } => (Some(cross_validate(estimator, train, *count, *seed, start, memory)?), train),
    };
    let metrics = model.measurements.metrics.get_or_insert_default();
    metrics.validation = validation;
    metrics.sampled = train.sampling.map(|_| tested.sampling.is_some());
    Ok(())
}

/// Scores each row with a model that learnt everything, its ridge too, without that row's fold.
fn cross_validate(
    estimator: &Estimator,
    loans: &Loans,
    count: usize,
    seed: u64,
    start: &Start,
    memory: &mut Memory,
) -> Result<Metrics> {
    let rows = &loans.labelled;
    let folds = estimator.folds(rows, count, seed)?;
    let whole_rows = folds.keeps_rows_whole();
    memory.add(folds.bytes(1) + POOLED_ROW_BYTES * (folds.most_test_rows() - rows.count()))?;

    let table = estimator.variables[0].table;
    let mut pooled = Pooled::default();
    for split in folds {
        require_usable_fold(&split, whole_rows, count, "validation")?;
        let model = estimator.fit_fold(&split.train, start, memory)?;
        let scored = score_table(&Scorer::new(&model)?, table, &split.test, estimator.control)?;
        pooled.add(&scored.log_odds, &split.test);
        pooled.rows_unseen += scored.rows_unseen;
    }
    let mut labelled = Rows::new(pooled.outcomes, rows.is_weighted().then(|| pooled.weights.into()));
    labelled.describe(
        rows.weight_kind(),
        rows.groups().map(|groups| Groups { ids: pooled.groups, count: groups.count }.into()),
    );
    let tested = Loans { table: table.clone(), target: None, labelled, undecided: None, sampling: loans.sampling };
    let scored = Scored { log_odds: pooled.log_odds, rows_unseen: pooled.rows_unseen, ..Scored::default() };
    let metrics = tested.metrics(&Ranking::new(&scored.log_odds, &tested.labelled), &scored);
    Ok(Metrics { rows: rows.count(), positives: rows.counts.bads, ..metrics })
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
    rows_unseen: u64,
}

impl Pooled {
    fn add(&mut self, log_odds: &[Vec<f64>], test: &Rows) {
        for (block, (scores, outcomes)) in log_odds.iter().zip(&test.outcomes).enumerate() {
            let tested = test.taking_part(block);
            self.log_odds.push(tested.iter().map(|row| scores[*row]).collect());
            self.outcomes.push(tested.iter().map(|row| outcomes[*row]).collect());
            if let Some(groups) = test.groups() {
                self.groups.push(tested.iter().map(|row| groups.ids[block][*row]).collect());
            }
            if let Some(weights) = test.weights(block) {
                self.weights.push(tested.iter().map(|row| weights[*row]).collect());
            }
        }
    }
}
