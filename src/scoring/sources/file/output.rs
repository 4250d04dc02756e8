//! The file that a scored file's rows are written to, in the format that the caller chose.

use std::fs::File;
use std::io::Write;

use serde::Deserialize;
use utoipa::ToSchema;

use super::csv::Csv;
use super::parquet::{ParquetFile, ParquetRows};
use crate::base::{Error, Result, start_afresh};
use crate::table::Allowance;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnswerFormat {
    #[default]
    Csv,
    Parquet,
}

impl AnswerFormat {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::Parquet => "application/vnd.apache.parquet",
        }
    }
}

pub struct AnswerColumn {
    pub name: String,
    pub kind: ColumnKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnKind {
    Text,
    Number,
    Whole,
}

/// Some rows on their way to the file. Any thread may write them, a cell at a time.
pub enum AnswerRows {
    Csv(Csv),
    Parquet(ParquetRows),
}

impl AnswerRows {
    pub fn new(format: AnswerFormat, columns: &[AnswerColumn]) -> Self {
        match format {
            AnswerFormat::Csv => Self::Csv(Csv::default()),
            AnswerFormat::Parquet => Self::Parquet(ParquetRows::new(columns)),
        }
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        match self {
            Self::Csv(csv) => csv.text(text),
            Self::Parquet(rows) => rows.text(text),
        }
    }

    #[inline]
    pub fn number(&mut self, value: f64) {
        match self {
            Self::Csv(csv) => csv.number(value),
            Self::Parquet(rows) => rows.number(value),
        }
    }

    #[inline]
    pub fn blanks(&mut self, count: usize) {
        match self {
            Self::Csv(csv) => csv.blanks(count),
            Self::Parquet(rows) => rows.blanks(count),
        }
    }

    #[inline]
    pub fn end_row(&mut self, ending: &RowEnding) {
        match self {
            Self::Csv(csv) => csv.bytes.extend_from_slice(&ending.csv.bytes),
            Self::Parquet(rows) => {
                rows.text(&ending.model);
                rows.whole(ending.version);
                rows.end_row();
            }
        }
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Csv(csv) => csv.bytes.capacity(),
            Self::Parquet(rows) => rows.bytes(),
        }
    }
}

/// The model and the version, with which every row ends.
pub struct RowEnding {
    model: String,
    version: i64,
    csv: Csv,
}

impl RowEnding {
    pub fn new(model: &str, version: i64) -> Self {
        let mut csv = Csv::default();
        csv.text(model);
        csv.text(&version.to_string());
        csv.end_row();
        Self { model: model.into(), version, csv }
    }
}

pub enum AnswerFile<'a> {
    Csv(&'a File),
    Parquet(Box<ParquetFile<'a>>),
}

impl<'a> AnswerFile<'a> {
    /// Starts the file afresh.
    pub fn start(
        mut file: &'a File,
        format: AnswerFormat,
        columns: &[AnswerColumn],
        allowance: &Allowance,
    ) -> Result<Self> {
        start_afresh(file)?;
        if format == AnswerFormat::Parquet {
            return Ok(Self::Parquet(Box::new(ParquetFile::start(file, columns, &allowance.memory)?)));
        }
        let mut header = Csv::default();
        for column in columns {
            header.text(&column.name);
        }
        header.end_row();
        file.write_all(&header.bytes)?;
        Ok(Self::Csv(file))
    }

    pub fn append(&mut self, rows: AnswerRows) -> Result<()> {
        match (self, rows) {
            (Self::Csv(file), AnswerRows::Csv(csv)) => Ok(file.write_all(&csv.bytes)?),
            (Self::Parquet(file), AnswerRows::Parquet(rows)) => file.append(rows),
            _ => Err(Error::bug()),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Csv(_) => Ok(()),
            Self::Parquet(file) => file.finish(),
        }
    }
}
