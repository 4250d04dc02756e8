//! How one value is read. Uploads and every route to a score come through here.

pub mod date;
pub mod decimal;
mod missing;
pub mod number;
mod policy;
pub mod short;
mod text;

use std::borrow::Cow;

pub use missing::{MISSING_SPELLINGS, MissingTokens, all_nines, count_of_nines, spells_missing};
pub use policy::{Parsed, Policy, Rules};
use serde::{Deserialize, Serialize};
pub use text::{fold, fold_into, spell_out_truth, trim, words};
use utoipa::ToSchema;

/// A value as its file holds it. Text formats have only `Text`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Empty,
    Text(&'a str),
    Number(f64),
    /// A fraction that its workbook shows as a percentage.
    Percent(f64),
    /// As yyyymmdd.
    Date(u32),
}

impl<'a> Cell<'a> {
    /// The cell as a level or an id.
    pub fn spelling(self) -> Cow<'a, str> {
        match self {
            Self::Empty => "".into(),
            Self::Text(text) => text.into(),
            Self::Number(value) => number::spell(value).into(),
            Self::Percent(value) => format!("{}%", number::spell(number::hundredfold(value))).into(),
            Self::Date(day) => date::spell(day).into(),
        }
    }
}

/// A cell and where it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Example {
    pub value: String,
    /// From 1. In JSON and Parquet, the record's number.
    pub line: u64,
}

impl Example {
    pub fn new(value: &str, line: u64) -> Self {
        Self { value: value.chars().take(100).collect(), line }
    }
}

/// Gives `take` the cell for a whole number. One that is too long for a double is a code, and so is text.
#[inline(always)]
pub fn whole_number<T>(value: i128, take: impl FnOnce(Cell) -> T) -> T {
    if value.unsigned_abs() > number::LARGEST_WHOLE.into() {
        take(Cell::Text(&value.to_string()))
    } else {
        take(Cell::Number(value as i64 as f64))
    }
}
