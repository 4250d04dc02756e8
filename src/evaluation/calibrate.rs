//! Finds how far a model's intercept must move for its mean probability to be a given rate.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::book::Book;
use super::{Choice, Loans, Outcome};
use crate::base::{Budget, Control, Result, fail, quoted};
use crate::derive::Prepared;
use crate::features::{Rows, SKIP};
use crate::model::{Calibration, Model};
use crate::scoring::{Scorer, sigmoid};
use crate::table::Table;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CalibrateOptions {
    /// An id, or a name.
    pub dataset: String,
    /// The mean probability to reach. By default the dataset's own default rate.
    pub rate: Option<f64>,
    /// A SQL condition that chooses the rows, in place of the `where` of the model's fit.
    #[serde(rename = "where")]
    pub filter: Option<String>,
    /// As in an evaluation.
    pub sampled: Option<bool>,
    /// As in an evaluation.
    pub weight: Option<bool>,
    /// As in an evaluation.
    pub as_of: Option<String>,
}

/// The shift of a rounded scorecard is a whole number of points.
pub fn calibrate(
    model: &Model,
    outcome: Option<Outcome>,
    table: &Table,
    are_logged: bool,
    options: &CalibrateOptions,
    memory: &Budget,
    control: &Control,
) -> Result<Calibration> {
    if options.rate.is_some_and(|rate| !(rate > 0.0 && rate < 1.0)) {
        fail!(InvalidOptions, "calibrate: rate must be between 0 and 1, such as 0.03 for 3%");
    }
    let choice = Choice {
        outcome,
        filter: options.filter.as_deref(),
        sampled: options.sampled,
        weight: options.weight,
        are_logged,
        as_of: model.origin.as_of(options.as_of.as_deref(), &options.dataset),
        also_reads: None,
    };
    let mut memory = memory.reserve(table.summary().rows * Loans::bytes_per_row(model))?;
    let Prepared { table, condition, notes, period, .. } =
        choice.prepare(model, table, &mut memory, control)?.require_rows()?;
    if let Some(period) = period {
        fail!(
            InvalidOptions,
            "calibrate: the model was fitted where {period}, which reads a date and may have left out the loans that are too young. Give calibrate a where of its own, or \"true\" for every row"
        );
    }
    let loans = Loans::chosen(model, table, &choice)?;
    let book = Book::new(&Scorer::new(model)?, &loans, control)?;
    // A default rate is known only for the rows with an outcome, so only their probabilities can be held to it.
    let labelled = &*loans.population();
    let (rows, mut rate) = match options.rate {
        Some(rate) => (&*book.applicants, rate),
        None if labelled.counts.has_both() => (labelled, labelled.totals.rate()),
        None => {
            let target = choice.outcome.map_or("a target".into(), |outcome| quoted(outcome.column));
            fail!(
                InvalidTarget,
                "calibrate: the dataset needs {target} with rows of both classes; or give the rate to reach"
            )
        }
    };
    if rows.count() == 0 {
        fail!(InvalidColumn, "calibrate: the dataset has no row with a weight above 0");
    }
    let exact = solve_shift(&book, rows, rate, control)?;
    let shift = model.predictor.terms.whole_shift(exact);
    if shift != exact {
        let sums = Sums::at(shift, &book, rows);
        rate = sums.probability / sums.weight;
    }
    Ok(Calibration { dataset: options.dataset.clone(), rows: rows.count(), rate, shift, filter: condition, notes })
}

/// The mean probability rises with the shift, so Newton's steps can be kept inside a shrinking bracket.
fn solve_shift(book: &Book, rows: &Rows, rate: f64, control: &Control) -> Result<f64> {
    /// A shift beyond this would mean that the model and the rows have nothing in common.
    const FURTHEST: f64 = 50.0;
    let mut low = -FURTHEST;
    let mut high = FURTHEST;
    let mut shift = 0.0;
    for _ in 0..200 {
        control.check()?;
        let sums = Sums::at(shift, book, rows);
        let excess = sums.probability - rate * sums.weight;
        if excess.abs() <= 1e-12 * rate * sums.weight {
            return Ok(shift);
        }
        if excess > 0.0 {
            high = shift;
        } else {
            low = shift;
        }
        let newton = shift - excess / sums.slope;
        shift = if newton > low && newton < high { newton } else { (low + high) / 2.0 };
    }
    fail!(InvalidOptions, "calibrate: no intercept gives these rows that rate; check the dataset and the rate")
}

/// Weighted sums over the rows, with the log-odds shifted.
#[derive(Default)]
struct Sums {
    weight: f64,
    probability: f64,
    /// Of the probability, by the shift.
    slope: f64,
}

impl Sums {
    fn at(shift: f64, book: &Book, rows: &Rows) -> Self {
        let of_block = |(block, outcomes): (usize, &Vec<u8>)| {
            let mut sums = Self::default();
            for row in (0..outcomes.len()).filter(|row| outcomes[*row] != SKIP) {
                let weight = rows.weight(block, row);
                let probability = sigmoid(book.log_odds()[block][row] + shift);
                sums.add(&Self {
                    weight,
                    probability: weight * probability,
                    slope: weight * probability * (1.0 - probability),
                });
            }
            sums
        };
        // Blocks are added in order, so that the thread count changes no bit.
        let blocks: Vec<_> = rows.outcomes.par_iter().enumerate().map(of_block).collect();
        let mut all = Self::default();
        for block in &blocks {
            all.add(block);
        }
        all
    }

    fn add(&mut self, other: &Self) {
        self.weight += other.weight;
        self.probability += other.probability;
        self.slope += other.slope;
    }
}
