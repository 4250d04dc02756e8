//! Puts the cells of a file's columns in a tile.

use std::ops::Range;

use super::lookalike::Lookalikes;
use crate::base::{Error, Result, fail, listed};
use crate::cell::Policy;
use crate::cell::decimal::Evidence;
use crate::cell::number::Units;
use crate::scoring::sources::bind;
use crate::scoring::{Scorer, Tile};
use crate::table::source::{Batch, Header, NumberTraits};

pub struct Columns {
    inputs: Vec<InputColumn>,
    /// Unused columns that are read for their decimal marks.
    surveyed: Vec<usize>,
}

struct InputColumn {
    input: usize,
    column: usize,
    /// The unused columns whose names are a slip for this one's.
    misspellings: Vec<usize>,
}

/// What a file's columns showed of its decimal mark.
#[derive(Default)]
pub struct Survey {
    inputs: NumberTraits,
    /// `None` for a column with words, whose cells show nothing.
    others: Vec<Option<Evidence>>,
}

impl Columns {
    pub fn new(scorer: &Scorer, header: &Header, lookalikes: &Lookalikes, surveys_others: bool) -> Result<Self> {
        let columns = bind(scorer, header.finder(), "the file").map_err(|error| with_hint(error, scorer, header))?;
        refuse_both_names(scorer, header)?;
        let used: foldhash::HashSet<_> = columns.iter().flatten().collect();
        let unused: Vec<_> = (0..header.names.len()).filter(|column| !used.contains(column)).collect();
        let mut misspellings = vec![Vec::new(); columns.len()];
        if header.is_sparse {
            for column in &unused {
                for input in lookalikes.of(&header.names[*column]) {
                    misspellings[input].push(*column);
                }
            }
        }
        let mut inputs = Vec::new();
        for (input, (column, misspellings)) in columns.iter().zip(misspellings).enumerate() {
            if let Some(column) = *column {
                inputs.push(InputColumn { input, column, misspellings });
            }
        }
        Ok(Self { inputs, surveyed: if surveys_others { unused } else { Vec::new() } })
    }

    /// Starts a batch's survey with the unused columns.
    pub fn survey(&self, batch: &Batch, policy: &Policy) -> Survey {
        let mut survey = Survey::default();
        let mut values = Vec::new();
        for column in &self.surveyed {
            values.resize(batch.rows(), 0.0);
            let mut traits = NumberTraits::default();
            let has_only_numbers = batch.numbers(0..batch.rows(), *column, policy, &mut traits, &mut values).is_ok();
            survey.others.push(has_only_numbers.then_some(traits.evidence));
        }
        survey
    }

    pub fn read_into(&self, tile: &mut Tile, batch: &Batch, rows: Range<usize>, survey: &mut Survey) {
        for column in &self.inputs {
            if !column.read_at_once(tile, batch, rows.clone(), &mut survey.inputs) {
                column.read_each(tile, batch, rows.clone(), &mut survey.inputs);
            }
        }
        let first_fault = batch.faults.partition_point(|(row, _)| *row < rows.start);
        for (row, _) in batch.faults[first_fault..].iter().take_while(|(row, _)| *row < rows.end) {
            tile.mark_unreadable(row - rows.start);
        }
    }
}

fn with_hint(mut error: Error, scorer: &Scorer, header: &Header) -> Error {
    let find = header.finder();
    let absent = (0..scorer.inputs.len()).filter(|input| scorer.names_of(*input).all(|name| find(name).is_none()));
    error.detail += &scorer.hint(absent, header.names.iter().map(String::as_str));
    error
}

/// As in a record, where the input would be given twice.
fn refuse_both_names(scorer: &Scorer, header: &Header) -> Result<()> {
    let find = header.finder();
    for input in 0..scorer.inputs.len() {
        let mut columns = scorer.names_of(input).filter_map(&find);
        if columns.next().zip(columns.next()).is_some_and(|(own, second)| own != second) {
            fail!(InvalidColumn, "the columns {} are the same input; remove one", listed(scorer.names_of(input)));
        }
    }
    Ok(())
}

impl InputColumn {
    /// Reads the column as numbers, unless its cells have words or units that must be judged one by one.
    fn read_at_once(&self, tile: &mut Tile, batch: &Batch, rows: Range<usize>, traits: &mut NumberTraits) -> bool {
        let input = &tile.scorer.inputs[self.input];
        if !input.takes_numbers() || !self.misspellings.is_empty() {
            return false;
        }
        let policy = tile.policy;
        traits.forget_units();
        let numbers = tile.numbers_mut(self.input, rows.len());
        if batch.numbers(rows.clone(), self.column, policy, traits, numbers).is_err() {
            return false;
        }
        let percent = traits.percentages > 0;
        let all_alike = !percent || traits.percentages == numbers.iter().filter(|value| !value.is_nan()).count() as u64;
        let is_accepted =
            |currency: &&'static str| input.unit_fault(Units { percent: false, currency: Some(currency) }).is_none();
        if !all_alike || !traits.currencies.iter().all(is_accepted) {
            return false;
        }
        tile.read_numbers(self.input, rows.len(), Units { percent, currency: None });
        true
    }

    fn read_each(&self, tile: &mut Tile, batch: &Batch, rows: Range<usize>, traits: &mut NumberTraits) {
        let input = &tile.scorer.inputs[self.input];
        for (tile_row, row) in rows.enumerate() {
            // An absent key is a missing value, unless the record has misspelt it. Left out of the tile, it is refused.
            if self.misspellings.iter().any(|slip| !batch.lacks(row, *slip)) && batch.lacks(row, self.column) {
                continue;
            }
            let cell = batch.cell(row, self.column);
            if input.takes_numbers() {
                let parsed = batch.parse(row, self.column, tile.policy, traits);
                tile.put_value_of(cell, self.input, tile_row, input.read_parsed(parsed, cell, tile.policy));
            } else {
                tile.read_cell(self.input, tile_row, cell);
            }
        }
    }
}

impl Survey {
    pub fn merge(&mut self, other: Self) {
        self.inputs.merge(&other.inputs);
        self.others.resize(other.others.len(), Some(Evidence::default()));
        for (mine, theirs) in self.others.iter_mut().zip(other.others) {
            match (mine.as_mut(), theirs) {
                (Some(mine), Some(theirs)) => mine.merge(&theirs),
                _ => *mine = None,
            }
        }
    }

    pub fn evidence(self) -> Evidence {
        let mut evidence = self.inputs.evidence;
        for column in self.others.iter().flatten() {
            evidence.merge(column);
        }
        evidence
    }
}
