//! Measures a model on a dataset, alone or against another.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::book::Book;
use super::segments::{Period, Segmentation, Segments};
use super::swaps::swaps;
use super::{Choice, Loans, Outcome, Ranking, drift, paired_test};
use crate::base::{Budget, Control, Reservation, Result, counted, fail, listed, quoted};
use crate::cell::fold;
use crate::derive::Prepared;
use crate::features::Classes;
use crate::model::{Comparison, Evaluation, Model, RatedRows, Warning};
use crate::scoring::{Scorer, score_table};
use crate::table::Table;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"dataset": "demo"}))]
pub struct EvaluateOptions {
    /// An id, or a name.
    pub dataset: String,
    /// Another version to measure on the same rows, such as `credit@2`.
    pub against: Option<String>,
    /// The outcome's column, where it is not the model's own target.
    pub target: Option<String>,
    /// A SQL condition that chooses the rows, in place of the `where` of the model's fit.
    #[serde(rename = "where")]
    pub filter: Option<String>,
    /// A column to give figures by: one segment for each of its levels, or each period of its dates.
    pub by: Option<String>,
    /// For a `by` column of dates. By default `quarter`.
    pub period: Option<Period>,
    /// For a model with a `population_rate`: whether these rows were sampled as its training rows were. By default
    /// their default rate decides.
    pub sampled: Option<bool>,
    /// `false` leaves the rows unweighted. A model with sampling weights needs that for a dataset without its column.
    pub weight: Option<bool>,
    /// For a model with `time`: the day on which these outcomes were taken, such as `2025-01-15`.
    pub as_of: Option<String>,
    /// The segment to compare the others with. By default the one that is approved most, of those that are large enough.
    pub reference: Option<String>,
}

/// A version to evaluate.
#[derive(Clone, Copy)]
pub struct Contender<'a> {
    pub name: &'a str,
    pub version: i64,
    pub model: &'a Model,
    pub scorer: &'a Scorer,
}

pub struct EvaluationRequest<'a> {
    pub own: Contender<'a>,
    pub against: Option<Contender<'a>>,
    pub table: &'a Table,
    /// With the dataset given by its id.
    pub options: &'a EvaluateOptions,
    /// The ids of the datasets that have just these rows.
    pub copies: &'a [String],
    /// The rows are outcomes of logged decisions.
    pub are_logged: bool,
}

impl<'a> EvaluationRequest<'a> {
    /// The first of the models that names a target, which an imported one may not.
    fn first_fitted(&self) -> Option<&'a Model> {
        let mut models = [Some(self.own), self.against].into_iter().flatten().map(|contender| contender.model);
        models.find(|model| model.origin.target.is_some())
    }

    /// The outcome that is measured is the caller's, or else that of the first model that names one.
    fn choice(&self) -> Choice<'a> {
        let options = self.options;
        let own = self.first_fitted().and_then(|model| model.origin.target.as_ref());
        let outcome =
            Outcome::asked(own, options.target.as_deref(), Classes { positive: Vec::new(), negative: Vec::new() });
        Choice {
            outcome,
            filter: options.filter.as_deref(),
            sampled: options.sampled,
            weight: options.weight,
            are_logged: self.are_logged,
            as_of: self.own.model.origin.as_of(options.as_of.as_deref(), &options.dataset),
            also_reads: options.by.as_deref(),
        }
    }
}

pub fn evaluate(request: &EvaluationRequest, memory: &Budget, control: &Control) -> Result<Evaluation> {
    let model = request.own.model;
    let books = 1 + u64::from(request.against.is_some()) + u64::from(request.options.by.is_some());
    let mut memory = memory.reserve(request.table.summary().rows * Loans::bytes_per_row(model) * books)?;
    let choice = request.choice();
    let Prepared { table, rows, notes, .. } = prepare(request, &choice, &mut memory, control)?;
    let loans = Loans::chosen(model, table, &choice)?;
    let mut evaluation = back_test(request, &loans, choice.outcome.as_ref(), rows, control)?;
    evaluation.notes.extend(notes);
    Ok(evaluation)
}

fn prepare(
    request: &EvaluationRequest,
    choice: &Choice,
    memory: &mut Reservation,
    control: &Control,
) -> Result<Prepared> {
    let mut prepared =
        choice.prepare(request.first_fitted().unwrap_or(request.own.model), request.table, memory, control)?;
    if let Some(applied) = &prepared.condition {
        let all = counted(request.table.summary().rows, "row");
        prepared.notes.insert(0, format!("the figures are of the {} of {all} where {applied}", prepared.rows));
    }
    prepared.require_rows()
}

/// `rows` are those that the table's filter keeps.
fn back_test(
    request: &EvaluationRequest,
    loans: &Loans,
    outcome: Option<&Outcome>,
    rows: u64,
    control: &Control,
) -> Result<Evaluation> {
    let EvaluationRequest { own, options, .. } = *request;
    let segmentation = match (&options.by, options.period) {
        (Some(by), period) => Some(Segmentation::new(&loans.table, by, period)?),
        (None, None) if options.reference.is_some() => {
            fail!(InvalidOptions, "reference needs by, which names the column of segments")
        }
        (None, None) => None,
        (None, Some(_)) => fail!(InvalidOptions, "period needs by, which names the column of dates"),
    };

    let book = Book::new(own.scorer, loans, control)?;
    let sums = &book.measured.sums;
    let rates = book.measured.rates(RatedRows::Dataset, &own.model.policy);
    let baseline = own.scorer.baseline.as_ref();
    let mut evaluation = Evaluation {
        dataset: options.dataset.clone(),
        rows,
        rows_unseen: sums.rows_unseen,
        sampled: own.model.origin.sampling.map(|_| loans.sampling.is_some()),
        metrics: book.measured.metrics(),
        drift: baseline.map(|baseline| drift(own.scorer, baseline, &sums.counts, book.applicants.count())),
        cutoffs: rates.cutoffs,
        cutoff: rates.cutoff,
        grades: if loans.has_outcomes() { rates.grades } else { Vec::new() },
        by: options.by.clone(),
        warnings: warnings(request),
        ..Evaluation::default()
    };

    if evaluation.metrics.is_some() {
        leave_out_skipped_rows(&mut evaluation, own.scorer, loans, control)?;
        if let Some(other) = request.against {
            check_comparable(outcome, other, &mut evaluation.notes)?;
            compare(&mut evaluation, own, other, &book, control)?;
        }
    } else if request.against.is_some() || options.target.is_some() {
        fail!(InvalidTarget, "there are no outcomes to measure against: {}", why_unusable(outcome, loans));
    } else {
        evaluation.notes.push(format!("no metrics: {}", why_unusable(outcome, loans)));
    }

    if let Some(segmentation) = segmentation {
        let Segments { segments, reference } =
            segmentation.measure(own.scorer, &book, options.reference.as_deref(), control)?;
        evaluation.segments = segments;
        evaluation.reference = reference;
    }
    if let Some(weight) = own.model.origin.weight().filter(|_| loans.so_far().is_weighted()) {
        evaluation.notes.push(format!("the rows are weighted by {}", quoted(weight)));
    }
    if let Some(timed) = &loans.timed {
        let months = timed.timing.horizons[0];
        evaluation.notes.push(format!("rates are of a default within {months} months. A younger loan counts for the part of that risk which it has lived through"));
    }
    if loans.sampling.is_some() {
        evaluation.notes.push("the rows were taken for a sample with extra defaults, and weighted as the training rows were; if they are the population, give \"sampled\": false".into());
    }
    Ok(evaluation)
}

/// Says how many rows the metrics leave out, and takes those from their count of unseen rows.
fn leave_out_skipped_rows(
    evaluation: &mut Evaluation,
    scorer: &Scorer,
    loans: &Loans,
    control: &Control,
) -> Result<()> {
    let skipped = evaluation.rows - loans.so_far().count();
    if skipped == 0 {
        return Ok(());
    }
    let skipped = counted(skipped, "row");
    evaluation.notes.push(format!("the metrics leave out {skipped} with no outcome, another label or no weight"));
    if let Some(metrics) = evaluation.metrics.as_mut().filter(|metrics| metrics.rows_unseen > 0) {
        metrics.rows_unseen = score_table(scorer, &loans.table, &loans.labelled, control)?.rows_unseen;
    }
    Ok(())
}

fn compare(
    evaluation: &mut Evaluation,
    own: Contender,
    other: Contender,
    book: &Book,
    control: &Control,
) -> Result<()> {
    let labelled = &book.loans.labelled;
    let scored = score_table(other.scorer, &book.loans.table, book.loans.so_far(), control)?;
    let theirs = Ranking::new(&scored.log_odds, labelled);
    let scores = [book.log_odds(), &scored.log_odds];
    let delong = match book.loans.known() {
        Some(known) => paired_test(scores, scores.map(|scores| Ranking::new(scores, known)).each_ref(), known),
        None => paired_test(scores, [&book.measured.ranking, &theirs], labelled),
    };
    evaluation.against = Some(Comparison {
        model: other.name.into(),
        version: other.version,
        metrics: book.loans.metrics(&theirs, &scored),
        delong,
    });
    if let (Some(ours), Some(theirs)) = (own.scorer.cutoff, other.scorer.cutoff) {
        evaluation.swaps = Some(swaps(book.loans, scores, [ours, theirs]));
    }
    Ok(())
}

fn warnings(request: &EvaluationRequest) -> Vec<Warning> {
    let contenders = [Some(request.own), request.against].into_iter().flatten();
    let flattered = |Contender { name, version, model, .. }| {
        Warning::training_rows(&format!("{name}@{version}"), &model.origin, request.copies)
    };
    contenders.filter_map(flattered).collect()
}

fn why_unusable(outcome: Option<&Outcome>, loans: &Loans) -> String {
    let Some(outcome) = outcome else { return "the model names no target, so give one as target".into() };
    let name = quoted(outcome.column);
    let Classes { positive, negative } = &outcome.classes;
    if loans.target.is_none() {
        format!("the dataset has no column {name}")
    } else if outcome.knows_both_classes() {
        format!("target {name} needs rows with {} and rows with {}", listed(positive), listed(negative))
    } else {
        format!("target {name} needs rows of both classes")
    }
}

fn check_comparable(outcome: Option<&Outcome>, other: Contender, notes: &mut Vec<String>) -> Result<()> {
    let (Some(ours), Some(theirs)) = (outcome, &other.model.origin.target) else { return Ok(()) };
    if ours.classes.reverses(&theirs.positive) {
        fail!(
            InvalidOptions,
            "against: the two models take opposite labels as default, so their scores cannot be compared"
        );
    }
    if fold(ours.column) != fold(&theirs.column) {
        notes.push(format!(
            "the other model was fitted to {}, and is measured here on {}",
            quoted(&theirs.column),
            quoted(ours.column)
        ));
    }
    Ok(())
}
