//! Measures a version that no fit made: on a dataset that is given, or on the rows of its parent.

use crate::base::{Budget, Code, Control, Error, Result, fail, quoted};
use crate::derive::Prepared;
use crate::evaluation::{Choice, Loans, Measured, Outcome, baseline, measure};
use crate::features::binning::Evidence;
use crate::model::{FeatureFigures, Means, MeasuredOn, Model, RatedRows, Warning, WarningCode};
use crate::scoring::{Gather, Scorer, Survey};
use crate::table::Table;
use crate::train::{FittedLoans, loans_of_fit};

pub struct Dataset {
    pub id: String,
    pub name: Option<String>,
    /// The ids of the datasets that have just these rows.
    pub copies: Vec<String>,
    pub table: Table,
    /// Its rows are outcomes of logged decisions.
    pub are_logged: bool,
}

/// The rows of a request's `dataset`.
pub struct Measuring<'a> {
    pub dataset: &'a Dataset,
    pub outcome: Option<Outcome<'a>>,
    /// The request named the outcome, so the dataset must have it.
    pub needs_outcome: bool,
    /// As in an evaluation.
    pub weight: Option<bool>,
    pub as_of: Option<&'a str>,
    pub memory: &'a Budget,
    pub control: &'a Control,
}

/// Whether a model's scores are to be summed from the means of these rows too. Only a new predictor's may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Centres {
    Keep,
    Move,
}

impl Measuring<'_> {
    /// Gives the model its means, its baseline for drift, its rates and, with outcomes, its validation figures.
    pub fn measure(&self, model: &mut Model, centres: Centres) -> Result<()> {
        let Self { dataset, control, .. } = *self;
        let as_of = model.origin.as_of(self.as_of, &dataset.id).map(String::from);
        let choice = Choice {
            outcome: self.outcome.clone(),
            as_of: as_of.as_deref(),
            weight: self.weight,
            are_logged: dataset.are_logged,
            ..Choice::default()
        };
        let mut memory = self.memory.reserve(dataset.table.summary().rows * Loans::bytes_per_row(model))?;
        let Prepared { table, notes, .. } =
            choice.prepare(model, &dataset.table, &mut memory, control)?.require_rows()?;
        let loans = Loans::chosen(model, table, &choice)?;
        let applicants = loans.applicants();
        if applicants.count() == 0 {
            fail!(InvalidColumn, "dataset: it has no row with a weight above 0");
        }
        if let Some(outcome) = self.outcome.as_ref().filter(|_| self.needs_outcome && !loans.labelled.counts.has_both())
        {
            fail!(
                InvalidTarget,
                "target: the dataset needs a column {} with rows of both classes",
                quoted(outcome.column)
            );
        }

        let scorer = Scorer::new(model)?;
        let survey = measure(&scorer, &loans, &applicants, Gather::Survey, |_, _| {}, control)?.sums.survey;
        model.measurements.means = means(model, &scorer, &survey);
        if centres == Centres::Move {
            model.predictor.centres = model.measurements.means.clone();
        }
        // A revision keeps its parent's bands, so that the parent's traffic still counts in them.
        model
            .measurements
            .baseline
            .get_or_insert_with(|| baseline::of_sample(&model.predictor.features, &survey.sample));
        self.measure_in_bands(model, &loans)?;

        let target = loans.target.clone();
        model.origin.target = model.origin.target.take().or(target.clone());
        model.measurements.measured_on = Some(MeasuredOn {
            dataset: dataset.id.clone(),
            dataset_name: dataset.name.clone(),
            weighted: loans.so_far().is_weighted(),
            as_of,
            target,
        });
        model.measurements.notes = notes;
        Ok(())
    }

    fn measure_in_bands(&self, model: &mut Model, loans: &Loans) -> Result<()> {
        let scorer = Scorer::new(model)?;
        let measurements = &mut model.measurements;
        let Some(baseline) = &mut measurements.baseline else { return Ok(()) };
        let applicants = loans.applicants();
        let all = measure(&scorer, loans, &applicants, Gather::Training, |_, _| {}, self.control)?;
        all.weigh_features(baseline, &scorer, applicants.total());
        baseline.score = all.score_bands(baseline.score.edges.clone(), true);
        let figures = |feature| FeatureFigures { importance: Some(all.sums.training.importance(feature)), iv: None };
        measurements.features = (0..scorer.features.len()).map(figures).collect();
        measurements.rates = Some(all.rates(RatedRows::Dataset, &model.policy));
        measurements.correlations = None;
        for bands in &mut baseline.features {
            bands.default_rates.clear();
        }
        if !loans.labelled.counts.has_both() {
            return Ok(());
        }

        let population = loans.population();
        let labelled = match loans.undecided {
            Some(_) => measure(&scorer, loans, &population, Gather::Training, |_, _| {}, self.control)?,
            None => all,
        };
        let evidence = Evidence::new(&population);
        for (at, (figures, bands)) in measurements.features.iter_mut().zip(&mut baseline.features).enumerate() {
            figures.iv = Some(labelled.rate_feature(bands, &scorer, at, &evidence));
        }
        let metrics = measurements.metrics.get_or_insert_default();
        metrics.validation = labelled.metrics();
        metrics.sampled = model.origin.sampling.map(|_| loans.sampling.is_some());
        if model.predictor.terms.scorecard().is_some() {
            Measured::rating_bins(model, loans, self.control)?;
        }
        model.warnings.retain(|warning| warning.code != WarningCode::TrainingRows);
        model.warnings.extend(Warning::training_rows("This version", &model.origin, &self.dataset.copies));
        Ok(())
    }
}

/// `scorer` is the model's, and `survey` has its contributions.
fn means(model: &Model, scorer: &Scorer, survey: &Survey) -> Means {
    let mut log_odds = scorer.base;
    let mut effects = Vec::new();
    for feature in 0..scorer.features.len() {
        let centre = model.predictor.centres.effect(feature).unwrap_or(0.0);
        let mean = model.measurements.means.effect(feature).unwrap_or(centre) + survey.mean_contribution(feature);
        log_odds += mean - centre;
        effects.push(Some(mean));
    }
    Means { log_odds: Some(log_odds), effects }
}

/// The datasets that a revision's parent was measured on.
pub struct Inherited {
    pub rows: Dataset,
    /// That of the fit's `validation.dataset`.
    pub validation: Option<Dataset>,
}

impl Inherited {
    /// Scores the parent's rows with the revised `model`. Returns false if they can no longer be found or read.
    pub fn measure(
        &self,
        model: &mut Model,
        is_recalibrated: bool,
        memory: &Budget,
        control: &Control,
    ) -> Result<bool> {
        match self.try_to_measure(model, is_recalibrated, memory, control) {
            Err(Error { code: Code::InvalidOptions | Code::InvalidColumn | Code::TooLarge, .. }) => Ok(false),
            outcome => outcome,
        }
    }

    fn try_to_measure(
        &self,
        model: &mut Model,
        is_recalibrated: bool,
        memory: &Budget,
        control: &Control,
    ) -> Result<bool> {
        let validation_table = self.validation.as_ref().map(|dataset| &dataset.table);
        let rows = self.rows.table.summary().rows + validation_table.map_or(0, |table| table.summary().rows);
        let mut reservation = memory.reserve(rows * Loans::bytes_per_row(model))?;
        if let Some(measured_on) = model.measurements.measured_on.clone() {
            let choice = Choice {
                outcome: measured_on.target.as_ref().map(Outcome::from),
                weight: Some(measured_on.weighted),
                as_of: measured_on.as_of.as_deref(),
                are_logged: self.rows.are_logged,
                ..Choice::default()
            };
            let table = choice.prepare(model, &self.rows.table, &mut reservation, control)?.table;
            let loans = Loans::chosen(model, table, &choice)?;
            let measuring = Measuring {
                dataset: &self.rows,
                outcome: None,
                needs_outcome: false,
                weight: None,
                as_of: None,
                memory,
                control,
            };
            return measuring.measure_in_bands(model, &loans).map(|()| true);
        }

        let found = loans_of_fit(model, &self.rows.table, validation_table, &mut reservation, control)?;
        let Some(FittedLoans { training, validation }) = found else { return Ok(false) };
        let scorer = Scorer::new(model)?;
        let measurements = &mut model.measurements;
        if is_recalibrated || validation.is_none() {
            let measured = Measured::new(&scorer, &training, control)?;
            measurements.rates = Some(measured.rates(RatedRows::Training, &model.policy));
            measurements.metrics.get_or_insert_default().training = measured.metrics();
            if let Some(baseline) = measurements.baseline.as_mut().filter(|_| is_recalibrated) {
                baseline.score = measured.score_bands(baseline.score.edges.clone(), false);
            }
        }
        if let Some(loans) = &validation {
            let measured = Measured::new(&scorer, loans, control)?;
            measurements.rates = Some(measured.rates(RatedRows::Validation, &model.policy));
            measurements.metrics.get_or_insert_default().validation = measured.metrics();
        }
        Ok(true)
    }
}
