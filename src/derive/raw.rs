//! What the training rows show of a column that a derived feature reads.

use crate::base::Result;
use crate::features::{Categories, Rows, SKIP};
use crate::model::{FEWEST_ROWS_TO_SHOW, Field, FieldType};
use crate::table::{ColumnType, DateForm, Table};

/// `special` has the column's placeholders, which are no part of its range.
pub fn describe(table: &Table, column: usize, rows: &Rows, special: Vec<f64>) -> Result<Field> {
    let about = &table.summary().columns[column];
    let mut field = Field { name: about.name.clone(), special, ..Field::default() };
    if about.kind == ColumnType::Text {
        add_levels(&mut field, &Categories::new(table, column)?, rows);
        return Ok(field);
    }
    let mut min = f64::INFINITY;
    let mut max = f64::NEG_INFINITY;
    let mut values = Vec::new();
    for (block, outcomes) in rows.outcomes.iter().enumerate() {
        table.numbers(block, column).decode(&mut values);
        for (value, outcome) in values.iter().zip(outcomes) {
            if *outcome != SKIP && !field.special.contains(value) {
                field.nullable |= value.is_nan();
                min = min.min(*value);
                max = max.max(*value);
            }
        }
    }
    if about.kind == ColumnType::Date {
        let day_numbers = about.date_form == Some(DateForm::SpreadsheetDays);
        return Ok(Field {
            kind: FieldType::Date,
            day_first: about.day_first,
            day_numbers,
            first_year: about.first_year,
            ..field
        });
    }
    if min <= max {
        field.min = Some(min);
        field.max = Some(max);
    }
    Ok(Field { percent: about.percent, currency: about.currency.clone(), ..field })
}

fn add_levels(field: &mut Field, categories: &Categories, rows: &Rows) {
    let mut counts = vec![0; categories.levels.len() + 1];
    for (block, outcomes) in rows.outcomes.iter().enumerate() {
        let codes = categories.codes(block);
        for (row, outcome) in outcomes.iter().enumerate() {
            counts[codes.get(row)] += u64::from(*outcome != SKIP);
        }
    }
    field.kind = FieldType::Category;
    field.nullable = counts[0] > 0;
    for (level, count) in categories.levels.iter().zip(&counts[1..]).filter(|(_, count)| **count > 0) {
        let name = &level.spellings[0];
        field.levels.push(name.clone());
        if level.spellings.len() > 1 {
            field.spellings.insert(name.clone(), level.spellings[1..].to_vec());
        }
        if *count < FEWEST_ROWS_TO_SHOW {
            field.rare_levels.push(name.clone());
        }
    }
}
