//! Predictions in the compact form that the decision log keeps. It is stored, so it is part of the log's format.
//!
//! A row is its key, then its body: the value of each input, the probability, the score, the grade, the decision, and
//! for each reason its feature, code and contribution.

use bytes::Buf;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{Prediction, Scorer, reasons};
use crate::cell::Cell;

const NULL: u8 = 0;
const NUMBER: u8 = 1;
const TEXT: u8 = 2;

/// What a version's logged values stand for, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedInput<Name = String> {
    pub name: Name,
    /// Its numbers are fractions that training wrote as percentages.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub percent: bool,
    /// Its values are levels, even those that look like numbers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_text: bool,
}

impl Scorer {
    /// A JSON list of [`LoggedInput`]s.
    pub(crate) fn logged_inputs(&self) -> serde_json::Result<&RawValue> {
        if let Some(written) = self.logged_inputs.get() {
            return Ok(written);
        }
        let mut logged = Vec::with_capacity(self.inputs.len());
        for input in &self.inputs {
            let is_text = input.levels().is_some_and(|levels| !levels.numeric);
            logged.push(LoggedInput { name: input.name.as_str(), percent: input.percent, is_text });
        }
        let written = to_raw_value(&logged)?;
        Ok(self.logged_inputs.get_or_init(|| written))
    }
}

/// Some rows, one after another.
#[derive(Default)]
pub struct LoggedRows {
    pub bytes: Vec<u8>,
    pub count: u64,
}

/// Takes the logged rows of a file, in order.
pub trait DecisionSink {
    fn extend(&mut self, rows: &LoggedRows);
    /// The file is being read again from its start.
    fn clear(&mut self);
}

/// Appends some bytes behind their length.
pub fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// Takes what [`put_sized`] appended. Like all that reads here, it gives `None` for bytes that are damaged.
pub fn take_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = bytes.try_get_u32_le().ok()?;
    bytes.split_off(..length as usize)
}

impl LoggedRows {
    /// The prediction must have been asked for as one that is logged.
    pub fn push(&mut self, key: &str, prediction: &Prediction) {
        let Prediction { tile, row, .. } = *prediction;
        put_sized(&mut self.bytes, key.as_bytes());
        let length_at = self.bytes.len();
        self.bytes.extend_from_slice(&[0; 4]);

        for input in 0..tile.scorer.inputs.len() {
            self.put(tile.logged_cell(input, row));
        }
        self.put(Cell::Number(prediction.probability));
        self.put(prediction.score.map_or(Cell::Empty, Cell::Number));
        self.put(prediction.grade.map_or(Cell::Empty, Cell::Text));
        self.put(prediction.decision.map_or(Cell::Empty, |decision| Cell::Text(decision.name())));
        // Without the training means, contributions are measured from nothing in particular.
        if tile.scorer.has_means {
            for reason in reasons::worst(tile, row) {
                self.put(Cell::Text(reason.feature));
                self.put(reason.code.map_or(Cell::Empty, Cell::Text));
                self.put(Cell::Number(reason.contribution));
            }
        }

        let length = (self.bytes.len() - length_at - 4) as u32;
        self.bytes[length_at..length_at + 4].copy_from_slice(&length.to_le_bytes());
        self.count += 1;
    }

    fn put(&mut self, cell: Cell) {
        match cell {
            Cell::Empty => self.bytes.push(NULL),
            Cell::Number(number) | Cell::Percent(number) => {
                self.bytes.push(NUMBER);
                self.bytes.extend_from_slice(&number.to_le_bytes());
            }
            Cell::Text(_) | Cell::Date(_) => {
                self.bytes.push(TEXT);
                put_sized(&mut self.bytes, cell.spelling().as_bytes());
            }
        }
    }
}

/// The values of one row's body, which are read from the front.
pub struct LoggedValues<'a>(pub &'a [u8]);

impl<'a> LoggedValues<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn cell(&mut self) -> Option<Cell<'a>> {
        match self.0.try_get_u8().ok()? {
            NULL => Some(Cell::Empty),
            NUMBER => Some(Cell::Number(self.0.try_get_f64_le().ok()?)),
            TEXT => Some(Cell::Text(std::str::from_utf8(take_sized(&mut self.0)?).ok()?)),
            _ => None,
        }
    }

    /// `None` too for a null.
    pub fn number(&mut self) -> Option<f64> {
        if let Cell::Number(number) = self.cell()? { Some(number) } else { None }
    }

    /// `None` too for a null.
    pub fn text(&mut self) -> Option<String> {
        if let Cell::Text(text) = self.cell()? { Some(text.to_owned()) } else { None }
    }
}
