//! A dataset's page: its columns, and the form that fits a model to it.

use std::cmp::Reverse;
use std::time::Duration;

use askama::Template;

pub use super::fit_form::FitForm;
use super::fit_form::{Kind, Validation};
use super::{Reply, Visit, datasets, show_with, typed};
use crate::base::{Error, Result};
use crate::cell::date;
use crate::report::columns::columns_table;
use crate::report::figures::{time, whole};
use crate::service::DateRange;
use crate::store::{Dataset, Job};
use crate::table::{Column, ColumnType};

#[derive(Template)]
#[template(path = "dataset.html", config = "src/report/askama.toml")]
struct DatasetPage<'a> {
    visit: &'a Visit,
    dataset: &'a Dataset,
    /// Empty until the target is chosen.
    dates: Vec<DateRange>,
    form: &'a FitForm,
    problem: Option<&'a Error>,
}

pub async fn page(visit: &Visit, id: &str, mut form: FitForm) -> Result<Reply> {
    let dataset = visit.service.dataset(visit.caller, id).await?;
    if let Some(job) = &form.again {
        let job = visit.service.job(visit.caller, job).await?;
        let options =
            serde_json::from_str(&visit.service.store.job_options(&job.id).await?).map_err(Error::internal)?;
        form = FitForm { again: Some(job.id), ..FitForm::of_options(job.model, &options, &dataset.summary) };
    }
    show(visit, &dataset, &form, None).await
}

pub async fn submit(visit: &Visit, id: &str, form: FitForm) -> Result<Reply> {
    let dataset = visit.service.dataset(visit.caller, id).await?;
    match start_job(visit, &dataset, &form).await {
        Ok(job) => Ok(visit.redirect(&format!("jobs/{}", job.id))),
        Err(error) => show(visit, &dataset, &form, Some(&error)).await,
    }
}

async fn start_job(visit: &Visit, dataset: &Dataset, form: &FitForm) -> Result<Job> {
    let options = form.options(&dataset.id, &dataset.summary)?;
    visit.service.submit_fit(visit.caller, form.name.trim(), options, None, Duration::ZERO).await
}

async fn show(visit: &Visit, dataset: &Dataset, form: &FitForm, problem: Option<&Error>) -> Result<Reply> {
    let mut dates = Vec::new();
    if visit.may_fit() && form.target.is_some() {
        dates = visit.service.date_ranges(visit.caller, dataset).await?;
    }
    show_with(&DatasetPage { visit, dataset, dates, form, problem }, problem)
}

/// A column, with its position.
struct Choice<'a> {
    index: usize,
    column: &'a Column,
}

impl Choice<'_> {
    fn is(&self, chosen: Option<usize>) -> bool {
        chosen == Some(self.index)
    }
}

impl DatasetPage<'_> {
    fn columns(&self) -> impl Iterator<Item = Choice<'_>> {
        self.dataset.summary.columns.iter().enumerate().map(|(index, column)| Choice { index, column })
    }

    /// The columns with a few values, those with the fewest first. Among equals, the outcome is usually the last column.
    fn possible_targets(&self) -> Vec<Choice<'_>> {
        let values = |choice: &Choice| choice.column.values.as_ref().map_or(0, Vec::len);
        let mut choices: Vec<_> =
            self.columns().filter(|choice| values(choice) >= 2 && choice.column.kind != ColumnType::Date).collect();
        choices.sort_by_key(|choice| (values(choice), Reverse(choice.index)));
        choices
    }

    fn of_type(&self, kinds: &[ColumnType]) -> Vec<Choice<'_>> {
        let is_wanted = |choice: &Choice| kinds.contains(&choice.column.kind) && Some(choice.index) != self.form.target;
        self.columns().filter(is_wanted).collect()
    }

    /// Those with too many values to list.
    fn possible_groups(&self) -> Vec<Choice<'_>> {
        self.columns().filter(|choice| choice.column.values.is_none()).collect()
    }

    fn describe(&self, range: &DateRange) -> String {
        let name = &self.dataset.summary.columns[range.column].name;
        format!("{name}: {} to {}", date::spell(range.first), date::spell(range.last))
    }

    /// What was typed, or else the day that keeps out a quarter of the rows by the first column of dates.
    fn later_from(&self) -> String {
        let suggested = self.dates.first().map(|range| date::spell(range.newest_quarter));
        typed(&self.form.later_from).or(suggested).unwrap_or_default()
    }

    /// The columns that a fit would otherwise use.
    fn possible_features(&self) -> Vec<Choice<'_>> {
        let is_used = |choice: &Choice| !choice.column.identifier && choice.column.kind != ColumnType::Date;
        self.columns().filter(|choice| is_used(choice) && Some(choice.index) != self.form.target).collect()
    }
}
