//! A dataset's page: its columns, and the form that fits a model to it.

use std::time::Duration;

use std::cmp::Reverse;

use askama::Template;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Reply, Visit, as_options, datasets, show, show_with, typed};
use crate::base::{Code, Error, Result, parse_json};
use crate::report::columns::columns_table;
use crate::report::figures::{time, whole};
use crate::store::{Dataset, Job};
use crate::table::{Column, ColumnType};
use crate::train::FitOptions;

/// Columns go by their positions, since a browser may change the line breaks in a name.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FitForm {
    target: Option<usize>,
    name: String,
    /// Positions among the target's values.
    positive: Vec<usize>,
    negative: Vec<usize>,
    kind: Kind,
    validation: Validation,
    exclude: Vec<usize>,
    /// Any other options, as a JSON object.
    more: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Plain,
    Scorecard,
    Curves,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Validation {
    #[default]
    Holdout,
    Folds,
    None,
}

#[derive(Template)]
#[template(path = "dataset.html", config = "src/report/askama.toml")]
struct DatasetPage<'a> {
    visit: &'a Visit,
    dataset: &'a Dataset,
    form: &'a FitForm,
    problem: Option<&'a Error>,
}

pub async fn page(visit: &Visit, id: &str, form: FitForm) -> Result<Reply> {
    let dataset = visit.service.dataset(visit.caller, id).await?;
    show(&DatasetPage { visit, dataset: &dataset, form: &form, problem: None })
}

pub async fn submit(visit: &Visit, id: &str, form: FitForm) -> Result<Reply> {
    let dataset = visit.service.dataset(visit.caller, id).await?;
    match start_job(visit, &dataset, &form).await {
        Ok(job) => Ok(visit.redirect(&format!("jobs/{}", job.id))),
        Err(error) => {
            show_with(&DatasetPage { visit, dataset: &dataset, form: &form, problem: Some(&error) }, Some(&error))
        }
    }
}

async fn start_job(visit: &Visit, dataset: &Dataset, form: &FitForm) -> Result<Job> {
    visit.service.submit_fit(visit.caller, form.name.trim(), form.options(dataset)?, None, Duration::ZERO).await
}

impl FitForm {
    fn target<'a>(&self, dataset: &'a Dataset) -> Option<&'a Column> {
        dataset.summary.columns.get(self.target?)
    }

    /// The options as the API would be sent them, so that both are checked alike.
    fn options(&self, dataset: &Dataset) -> Result<FitOptions> {
        let Some(target) = self.target(dataset) else {
            return Err(Error::new(Code::InvalidTarget, "choose the column that shows which loans defaulted"));
        };
        let mut options = json!({"dataset": dataset.id, "target": target.name});
        let labels = target.values.as_deref().unwrap_or_default();
        for (option, chosen) in [("positive", &self.positive), ("negative", &self.negative)] {
            if !chosen.is_empty() {
                options[option] = chosen.iter().filter_map(|index| labels.get(*index)).cloned().collect();
            }
        }
        if !self.exclude.is_empty() {
            let columns = self.exclude.iter().filter_map(|index| dataset.summary.columns.get(*index));
            options["exclude"] = columns.map(|column| column.name.clone()).collect();
        }
        match self.kind {
            Kind::Plain => {}
            Kind::Scorecard => options["scorecard"] = json!({}),
            Kind::Curves => options["curves"] = json!({}),
        }
        match self.validation {
            Validation::Holdout => options["validation"] = json!({"holdout": 0.25}),
            Validation::Folds => options["validation"] = json!({"folds": 5}),
            Validation::None => {}
        }
        if let Some(text) = typed(&self.more) {
            for (option, value) in parse_json::<Map<String, Value>>(text.as_bytes(), Code::InvalidOptions)? {
                options[option] = value;
            }
        }
        as_options(&options)
    }
}

/// A column, with its position.
struct Choice<'a> {
    index: usize,
    column: &'a Column,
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

    /// The columns that a fit would otherwise use.
    fn possible_features(&self) -> Vec<Choice<'_>> {
        let is_used = |choice: &Choice| !choice.column.identifier && choice.column.kind != ColumnType::Date;
        self.columns().filter(|choice| is_used(choice) && Some(choice.index) != self.form.target).collect()
    }
}
