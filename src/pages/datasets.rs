//! The list of datasets, and the upload of a file.

use std::collections::HashMap;
use std::str::FromStr;

use askama::Template;
use serde::Deserialize;

use super::{Reply, Visit, show, show_with, typed};
use crate::base::{Error, Result, fail};
use crate::report::figures::{count, time};
use crate::report::table::{Cell, Table, cells};
use crate::revision::ImportOptions;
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

/// An override of how a file is read.
pub struct ReadingField {
    /// As the API spells it.
    pub name: &'static str,
    pub label: &'static str,
    example: &'static str,
}

pub const READING_FIELDS: [ReadingField; 9] = [
    ReadingField { name: "encoding", label: "Encoding", example: "gbk" },
    ReadingField { name: "delimiter", label: "Delimiter", example: "semicolon" },
    ReadingField { name: "escape", label: "Escape of quotes", example: "backslash" },
    ReadingField { name: "decimal", label: "Decimal mark", example: "comma" },
    ReadingField { name: "header_line", label: "Line of the column names", example: "1" },
    ReadingField { name: "sheet", label: "Sheet", example: "Loans" },
    ReadingField { name: "missing", label: "Values that mean missing", example: "?, unknown" },
    ReadingField { name: "text", label: "Columns to read as text", example: "branch, postcode" },
    ReadingField { name: "number", label: "Columns to read as numbers", example: "period" },
];

/// The fields that come before the file, by name. Each may be empty or absent.
#[derive(Default, Deserialize)]
pub struct UploadForm(HashMap<String, String>);

impl UploadForm {
    fn text(&self, field: &str) -> &str {
        self.0.get(field).map_or("", String::as_str)
    }

    fn listed(&self, field: &str) -> Vec<String> {
        self.text(field).split(',').filter_map(typed).collect()
    }

    fn number<T: FromStr>(&self, field: &str, label: &str) -> Result<Option<T>> {
        match typed(self.text(field)).map(|text| text.parse()).transpose() {
            Ok(number) => Ok(number),
            Err(_) => fail!(MalformedRequest, "{label} must be a number"),
        }
    }

    /// The dataset's or, for a table of points, the model's.
    pub fn name(&self) -> Option<String> {
        typed(self.text("name"))
    }

    /// A model, if the file has outcomes to join to its logged records.
    pub fn outcomes_of(&self) -> Option<String> {
        typed(self.text("outcomes_of"))
    }

    pub fn is_for_points(&self) -> bool {
        self.text("points") == "true"
    }

    pub fn read_options(&self) -> Result<ReadOptions> {
        let options = ReadOptions {
            encoding: typed(self.text("encoding")),
            delimiter: typed(self.text("delimiter")),
            escape: typed(self.text("escape")),
            decimal: typed(self.text("decimal")),
            header_line: self.number("header_line", "the line of the column names")?,
            sheet: typed(self.text("sheet")),
            missing: self.listed("missing"),
            text: self.listed("text"),
            number: self.listed("number"),
        };
        options.check()?;
        Ok(options)
    }

    pub fn import_options(&self) -> Result<ImportOptions> {
        Ok(ImportOptions {
            dataset: typed(self.text("dataset")),
            target: typed(self.text("target")),
            base: self.number("base", "the score")?,
            odds: self.number("odds", "the odds")?,
            pdo: self.number("pdo", "the points that double the odds")?,
            note: typed(self.text("note")),
            ..ImportOptions::default()
        })
    }
}

#[derive(Template)]
#[template(path = "upload.html", config = "src/report/askama.toml")]
struct Upload<'a> {
    visit: &'a Visit,
    form: &'a UploadForm,
    /// Those on which a table of points could be measured.
    datasets: Vec<Dataset>,
    problem: Option<&'a Error>,
}

/// `problem` is why a file was refused.
pub async fn upload_form(visit: &Visit, form: &UploadForm, problem: Option<&Error>) -> Result<Reply> {
    let mut datasets = Vec::new();
    if form.is_for_points() {
        datasets =
            visit.service.datasets(visit.caller, &mut Page { after: None, limit: DATASETS_ON_A_PAGE as i64 }).await?;
    }
    show_with(&Upload { visit, form, datasets, problem }, problem)
}
