//! A stored column as a model's input: numbers, or codes of levels.

use rayon::prelude::*;

use super::{Rows, Totals};
use crate::base::{Result, fail, limits, quoted};
use crate::cell::number;
use crate::table::packed::{Codes, Numbers};
use crate::table::{Column, Level, Table};

pub struct Variable<'a> {
    pub table: &'a Table,
    pub column: usize,
    /// `None` for a number.
    pub categories: Option<Categories<'a>>,
    /// A number's codes for "unknown", in rising order: those found beyond its other values, or those given for its curve.
    pub placeholders: Vec<f64>,
}

impl<'a> Variable<'a> {
    pub fn new(table: &'a Table, column: usize, categorical: bool) -> Result<Self> {
        Ok(Self {
            table,
            column,
            placeholders: Vec::new(),
            categories: categorical.then(|| Categories::new(table, column)).transpose()?,
        })
    }

    pub fn about(&self) -> &'a Column {
        &self.table.summary().columns[self.column]
    }

    /// One block of a number variable.
    pub fn numbers(&self, block: usize) -> Numbers<'a> {
        self.table.numbers(block, self.column)
    }

    /// A number variable's values at some rows, each given as (block, row). NaN is a missing value.
    pub fn values_at(&self, places: &[(usize, usize)]) -> Vec<f64> {
        let mut values = Vec::with_capacity(places.len());
        for same_block in places.chunk_by(|a, b| a.0 == b.0) {
            self.numbers(same_block[0].0).gather(same_block.iter().map(|(_, row)| *row), &mut values);
        }
        values
    }
}

/// A column's rows as codes: 0 is missing, and `levels` count from 1.
pub struct Categories<'a> {
    table: &'a Table,
    column: usize,
    pub levels: Vec<Level>,
    /// By block and row, for a column that is stored as numbers and so has no codes of its own.
    made: Option<Vec<Vec<u16>>>,
}

impl<'a> Categories<'a> {
    pub fn new(table: &'a Table, column: usize) -> Result<Self> {
        if let Some(levels) = table.levels(column) {
            return Ok(Self { table, column, levels: levels.to_vec(), made: None });
        }
        let Some(values) = table.holds_numbers(column).then(|| distinct(table, column)).flatten() else {
            fail!(
                InvalidColumn,
                "column {} has too many distinct values to use as levels: the limit is {}, or {} MiB of them; group them first",
                quoted(&table.summary().columns[column].name),
                limits::STORED_LEVELS,
                limits::STORED_LEVEL_BYTES >> 20
            );
        };
        let encode = |decoded: &mut Vec<f64>, block| {
            table.numbers(block, column).decode(decoded);
            decoded.iter().map(|value| values.partition_point(|level| level <= value) as u16).collect()
        };
        let made = (0..table.blocks()).into_par_iter().map_init(Vec::new, encode).collect();
        let levels = values.iter().map(|value| Level { spellings: vec![number::spell(*value)] }).collect();
        Ok(Self { table, column, levels, made: Some(made) })
    }

    pub fn are_numbers(&self) -> bool {
        self.made.is_some()
    }

    /// The level with this code, as first spelt.
    pub fn name(&self, code: usize) -> Option<&str> {
        Some(&self.levels[code.checked_sub(1)?].spellings[0])
    }

    /// Every level, as first spelt.
    pub fn names(&self) -> Vec<String> {
        self.levels.iter().map(|level| level.spellings[0].clone()).collect()
    }

    /// The levels of the rows that the table's filter keeps.
    pub fn names_in_kept_rows(&self) -> Vec<String> {
        if self.table.kept(0).is_none() {
            return self.names();
        }
        let totals = self.totals(&Rows::unlabelled(self.table));
        let named = self.names().into_iter().zip(&totals[1..]);
        named.filter(|(_, rows)| !rows.is_empty()).map(|(name, _)| name).collect()
    }

    pub fn codes(&self, block: usize) -> Codes<'_> {
        self.made.as_ref().map_or_else(|| self.table.codes(block, self.column), |made| Codes::U16(&made[block]))
    }

    /// The weight of goods and of bads under each code.
    pub fn totals(&self, rows: &Rows) -> Vec<Totals> {
        rows.totals_by_code(self.levels.len() + 1, |block| self.codes(block))
    }
}

/// A number column's values in order, unless they are too many.
fn distinct(table: &Table, column: usize) -> Option<Vec<f64>> {
    if let Some(values) = &table.summary().columns[column].values {
        return values.iter().map(|value| value.parse().ok()).collect();
    }
    let mut seen = foldhash::HashSet::default();
    let mut decoded = Vec::new();
    for block in 0..table.blocks() {
        table.numbers(block, column).decode(&mut decoded);
        seen.extend(decoded.iter().filter(|value| !value.is_nan()).map(|value| (value + 0.0).to_bits()));
        if seen.len() > limits::STORED_LEVELS {
            return None;
        }
    }
    let mut values: Vec<_> = seen.into_iter().map(f64::from_bits).collect();
    values.sort_by(f64::total_cmp);
    Some(values)
}
