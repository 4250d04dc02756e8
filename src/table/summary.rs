//! What users and fits know about a dataset without reading its rows.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::DateForm;
use crate::cell::date::Century;
use crate::cell::decimal::Mark;
use crate::cell::{Example, fold, number, trim};

/// A column shows its values when it has at most this many.
pub const SHOWN_VALUES: usize = 20;

/// A dataset's shape and columns.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// Data rows.
    pub rows: u64,
    /// What was skipped or assumed while reading.
    pub notes: Vec<String>,
    /// The upload's `missing=` tokens.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_tokens: Vec<String>,
    /// The decimal mark, where the file or the upload settled it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Mark>,
    /// In the file's order.
    pub columns: Vec<Column>,
}

/// `mixed` is a column of numbers with words among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    #[default]
    Number,
    Text,
    Date,
    Mixed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    /// Rows without a value.
    pub missing: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
    /// The population standard deviation of the values that are present.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub std_dev: Option<f64>,
    /// Distinct values of text; an estimate above 100,000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub distinct: Option<u64>,
    /// The distinct values, when there are at most 20.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<String>>,
    /// Written as percentages, and held as fractions.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub percent: bool,
    /// The currency that its cells were written in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    /// Looks like a row's id, so fits leave it out unless `features` names it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub identifier: bool,
    /// The first value that does not fit a `mixed` or `date` column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub misfit: Option<Example>,
    /// For dates such as 01/02/2024: whether the column's other dates show that the day comes first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub day_first: Option<bool>,
    /// For dates that were written as numbers: how they spell the day. `min` and `max` are those numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_form: Option<DateForm>,
    /// For dates: the first of the hundred years in which a two-digit year lies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>)]
    pub first_year: Option<Century>,
    /// For a Stata or SPSS column whose values all have labels. They are its levels, unless it was kept as numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Label>,
}

/// What a file calls one of its numbers.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ValueLabel)]
pub struct Label {
    pub code: f64,
    pub label: String,
}

/// What a stored number says of its day, as yyyymmdd.
pub enum StoredDate {
    Known(u32),
    /// Written as 01/02/2024 in a column that does not show the order, and read month first.
    TwoWay(u32),
    /// The row has no value, or the column no dates.
    Absent,
}

impl StoredDate {
    /// The number that a dataset file holds. Its sign is the only room for the mark of a two-way date.
    pub(super) fn to_number(&self) -> f64 {
        match *self {
            Self::Known(day) => day.into(),
            Self::TwoWay(day) => -f64::from(day),
            Self::Absent => f64::NAN,
        }
    }

    fn from_number(stored: f64) -> Self {
        match stored.abs() as u32 {
            _ if stored.is_nan() => Self::Absent,
            day if stored < 0.0 => Self::TwoWay(day),
            day => Self::Known(day),
        }
    }
}

impl Column {
    /// How the column spells a value that is given as a label or as a code. A label goes before a code of the same digits.
    pub(crate) fn spelling_of(&self, given: &str) -> String {
        let key = fold(given);
        let by_label = self.labels.iter().find(|each| fold(&each.label) == key);
        let by_code = self.labels.iter().find(|each| number::plain(trim(given)) == Some(each.code));
        match (self.kind, by_label, by_code) {
            (ColumnType::Text, None, Some(found)) => found.label.clone(),
            (ColumnType::Number, Some(found), None) => number::spell(found.code),
            _ => given.to_owned(),
        }
    }

    /// The code behind each of `levels`. `None` if two codes share a label, so that the rows no longer tell them apart.
    pub(crate) fn codes_of<'a>(&self, levels: impl Iterator<Item = &'a String>) -> Option<Vec<f64>> {
        let codes: foldhash::HashMap<_, _> = self.labels.iter().map(|each| (fold(&each.label), each.code)).collect();
        if codes.len() < self.labels.len() {
            return None;
        }
        levels.map(|level| codes.get(&fold(level)).copied()).collect()
    }

    /// Whether what is stored are the numbers that the file had, even if they stand for dates.
    pub(crate) fn has_written_numbers(&self) -> bool {
        self.kind == ColumnType::Number || self.date_form.is_some()
    }

    /// The day as yyyymmdd. One that can be read both ways is read month first.
    pub(crate) fn day(&self, stored: f64) -> Option<u32> {
        match self.date(stored) {
            StoredDate::Known(day) | StoredDate::TwoWay(day) => Some(day),
            StoredDate::Absent => None,
        }
    }

    pub(crate) fn date(&self, stored: f64) -> StoredDate {
        if let Some(form) = self.date_form {
            return form.day(stored).map_or(StoredDate::Absent, StoredDate::Known);
        }
        match (StoredDate::from_number(stored), self.day_first) {
            _ if self.kind != ColumnType::Date => StoredDate::Absent,
            (StoredDate::TwoWay(day), Some(true)) => StoredDate::Known(crate::cell::date::swap_day_and_month(day)),
            (StoredDate::TwoWay(day), Some(false)) => StoredDate::Known(day),
            (date, _) => date,
        }
    }
}

impl Summary {
    /// Leaves out all that could quote a row.
    pub fn outline(&self) -> Self {
        let mut columns = Vec::new();
        for column in &self.columns {
            let Column { kind, missing, identifier, .. } = *column;
            columns.push(Column { name: column.name.clone(), kind, missing, identifier, ..Column::default() });
        }
        Self { notes: Vec::new(), missing_tokens: self.missing_tokens.clone(), columns, ..*self }
    }

    /// Finds a column's position by name, whatever the letter case.
    pub fn finder(&self) -> impl Fn(&str) -> Option<usize> + use<> {
        let positions: foldhash::HashMap<_, _> =
            self.columns.iter().enumerate().map(|(at, column)| (fold(&column.name), at)).collect();
        move |name| positions.get(&fold(name)).copied()
    }
}
