//! The days that a dataset's date columns cover, from which a person chooses where validation starts.

use std::collections::BTreeMap;

use super::{Caller, Lane, Service};
use crate::base::Result;
use crate::store::Dataset;
use crate::table::{ColumnType, Table};

/// Each is read whole, and a loan book has few that could order its rows.
const MOST_COLUMNS: usize = 20;

/// Days are yyyymmdd.
pub struct DateRange {
    pub column: usize,
    pub first: u32,
    pub last: u32,
    /// The day on which the newest quarter of the rows begins.
    pub newest_quarter: u32,
}

impl Service {
    pub async fn date_ranges(&'static self, caller: &'static Caller, dataset: &Dataset) -> Result<Vec<DateRange>> {
        let columns = dataset.summary.columns.iter().enumerate().filter(|(_, column)| column.kind == ColumnType::Date);
        let columns: Vec<_> = columns.map(|(at, _)| at).take(MOST_COLUMNS).collect();
        if columns.is_empty() {
            return Ok(Vec::new());
        }
        let file = self.store.dataset_file(&dataset.id).await?;
        let task = self.admission.task(caller, Lane::Evaluation);
        let control = task.control.clone();
        let read = move || {
            let table = Table::map(&file)?;
            let mut ranges = Vec::new();
            for column in columns {
                control.check()?;
                ranges.extend(date_range(&table, column));
            }
            Ok(ranges)
        };
        task.run(read).await
    }
}

/// `None` if no row has a date.
fn date_range(table: &Table, column: usize) -> Option<DateRange> {
    let about = &table.summary().columns[column];
    let mut rows_by_day = BTreeMap::<u32, u64>::new();
    let mut values = Vec::new();
    for block in 0..table.blocks() {
        table.numbers(block, column).decode(&mut values);
        for day in values.drain(..).filter_map(|value| about.day(value)) {
            *rows_by_day.entry(day).or_default() += 1;
        }
    }
    let rows: u64 = rows_by_day.values().sum();
    let mut newer = 0;
    let (newest_quarter, _) = rows_by_day.iter().rev().find(|(_, count)| {
        newer += **count;
        4 * newer >= rows
    })?;
    let first = *rows_by_day.keys().next()?;
    let last = *rows_by_day.keys().next_back()?;
    Some(DateRange { column, first, last, newest_quarter: *newest_quarter })
}
