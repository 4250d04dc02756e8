//! Hands a file's scored rows to the decision log.

use std::sync::Mutex;

use crate::base::{Result, fail, lock, quoted};
use crate::scoring::keys::read_key;
use crate::scoring::{DecisionSink, LoggedRows, Prediction};
use crate::table::source::{Batch, Header};

pub struct FileLog<'a> {
    /// The name of the column of keys.
    pub key: &'a str,
    pub sink: &'a Mutex<dyn DecisionSink + Send>,
}

/// Where one reading of the file has its keys.
pub struct KeyColumn<'a> {
    log: &'a FileLog<'a>,
    column: usize,
}

impl FileLog<'_> {
    /// Forgets the rows of any earlier reading.
    pub fn start(&self, header: &Header) -> Result<KeyColumn<'_>> {
        lock(self.sink).clear();
        let Some(column) = header.finder()(self.key) else {
            fail!(
                InvalidColumn,
                "this model's decisions are logged under {}, so the file needs that column",
                quoted(self.key)
            );
        };
        Ok(KeyColumn { log: self, column })
    }
}

impl KeyColumn<'_> {
    /// A row that cannot be logged is not scored.
    pub fn refuse_rows_without_key(&self, batch: &mut Batch) {
        for row in 0..batch.rows() {
            if let Err(problem) = read_key(batch.cell(row, self.column)) {
                batch.faults.push((row, format!("cannot be logged: {} {problem}", self.log.key)));
            }
        }
        // The sort is stable, so a row that was already faulty keeps its first fault.
        batch.faults.sort_by_key(|(row, _)| *row);
        batch.faults.dedup_by_key(|(row, _)| *row);
    }

    pub fn add_row(&self, logged: &mut LoggedRows, batch: &Batch, row: usize, prediction: &Prediction) {
        if let Ok(key) = read_key(batch.cell(row, self.column)) {
            logged.push(&key, prediction);
        }
    }

    pub fn hand_over(&self, logged: &LoggedRows) {
        lock(self.log.sink).extend(logged);
    }
}
