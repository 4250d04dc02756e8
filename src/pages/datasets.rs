//! The list of datasets, and the upload of a file.

use askama::Template;
use serde::Deserialize;

use super::{Reply, Visit, show, show_with, typed};
use crate::base::{Error, Result, fail};
use crate::report::figures::{count, time};
use crate::report::table::{Cell, Table, cells};
use crate::store::{Dataset, Page};
use crate::table::ReadOptions;

const DATASETS_ON_A_PAGE: usize = 50;

pub struct DatasetList {
    pub table: Table,
    /// The last dataset shown, if there are older ones.
    pub more: Option<String>,
}

/// A dataset's name, or else its id.
pub fn title(dataset: &Dataset) -> &str {
    dataset.name.as_deref().unwrap_or(&dataset.id)
}

impl DatasetList {
    pub async fn load(visit: &Visit, after: Option<String>, most: usize) -> Result<Self> {
        // The store lowers the limit when the datasets are very wide.
        let mut page = Page { after, limit: most as i64 + 1 };
        let mut datasets = visit.service.datasets(visit.caller, &mut page).await?;
        let mut more = None;
        if datasets.len() as i64 == page.limit {
            datasets.pop();
            more = datasets.last().map(|last| last.id.clone());
        }
        let mut table = Table::new(&["Dataset", "Uploaded (UTC)"], &["Rows", "Columns"]);
        for dataset in &datasets {
            table.row(cells![
                Cell::link(title(dataset), format!("datasets/{}", dataset.id)),
                time(&dataset.created_at),
                count(dataset.summary.rows as f64),
                count(dataset.summary.columns.len() as f64),
            ]);
        }
        Ok(Self { table, more })
    }
}

#[derive(Template)]
#[template(path = "datasets.html", config = "src/report/askama.toml")]
struct Datasets<'a> {
    visit: &'a Visit,
    datasets: DatasetList,
}

pub async fn list(visit: &Visit, after: Option<String>) -> Result<Reply> {
    show(&Datasets { visit, datasets: DatasetList::load(visit, after, DATASETS_ON_A_PAGE).await? })
}

/// The fields that come before the file. Each may be empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct UploadForm {
    name: String,
    encoding: String,
    delimiter: String,
    escape: String,
    decimal: String,
    header_line: String,
    sheet: String,
    missing: String,
    text: String,
    number: String,
    /// A model, if the file has outcomes to join to its logged records.
    outcomes_of: String,
}

fn listed(text: &str) -> Vec<String> {
    text.split(',').filter_map(typed).collect()
}

impl UploadForm {
    pub fn name(&self) -> Option<String> {
        typed(&self.name)
    }

    pub fn outcomes_of(&self) -> Option<String> {
        typed(&self.outcomes_of)
    }

    pub fn read_options(&self) -> Result<ReadOptions> {
        let Ok(header_line) = typed(&self.header_line).map(|line| line.parse()).transpose() else {
            fail!(MalformedRequest, "header_line must be a whole number");
        };
        let options = ReadOptions {
            encoding: typed(&self.encoding),
            delimiter: typed(&self.delimiter),
            escape: typed(&self.escape),
            decimal: typed(&self.decimal),
            header_line,
            sheet: typed(&self.sheet),
            missing: listed(&self.missing),
            text: listed(&self.text),
            number: listed(&self.number),
        };
        options.check()?;
        Ok(options)
    }
}

#[derive(Template)]
#[template(path = "upload.html", config = "src/report/askama.toml")]
struct Upload<'a> {
    visit: &'a Visit,
    form: &'a UploadForm,
    problem: Option<&'a Error>,
}

pub fn upload_form(visit: &Visit, outcomes_of: Option<String>) -> Result<Reply> {
    let form = UploadForm { outcomes_of: outcomes_of.unwrap_or_default(), ..UploadForm::default() };
    show(&Upload { visit, form: &form, problem: None })
}

/// Goes on to the new dataset, or shows the form again with the reason why the file was refused.
pub fn uploaded(visit: &Visit, form: &UploadForm, outcome: Result<Dataset>) -> Result<Reply> {
    match outcome {
        Ok(dataset) => Ok(visit.redirect(&format!("datasets/{}", dataset.id))),
        Err(error) => show_with(&Upload { visit, form, problem: Some(&error) }, Some(&error)),
    }
}
