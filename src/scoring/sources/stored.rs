//! A stored table, scored for metrics. Unseen values contribute nothing, whatever the model says.

use std::ops::Range;

use rayon::prelude::*;

use super::bind;
use super::bins::BinSums;
use super::survey::{SegmentSums, Survey};
use super::training::TrainingSums;
use crate::base::{Control, Result, fail, quoted};
use crate::cell::decimal::{Convention, Evidence, Mark};
use crate::cell::number::{self, Units};
use crate::cell::{Cell, Policy, spells_missing};
use crate::features::Rows;
use crate::scoring::tile::RowState;
use crate::scoring::value::Value;
use crate::scoring::{Audience, Input, Scorer, Term, Tile};
use crate::table::packed::each_code;
use crate::table::{Column, Level, StoredDate, Table};

/// Blocks are scored in at most this many groups, which are summed in order. So the thread count changes no bit.
const GROUPS: usize = 64;

/// Log-odds by block and row.
pub type Scores = Vec<Vec<f64>>;

#[derive(Default)]
pub struct Scored {
    pub log_odds: Scores,
    /// The weight in each drift band, in the layout of [`Scorer::count_slots`]. Empty unless asked for.
    pub counts: Vec<f64>,
    pub rows_unseen: u64,
    /// Each of these is empty unless it was asked for.
    pub training: TrainingSums,
    pub survey: Survey,
    pub segments: SegmentSums,
    pub bins: BinSums,
}

impl Scored {
    /// Adds all that other rows gave but their scores.
    pub fn add_sums(&mut self, other: &Self) {
        self.counts.resize(other.counts.len(), 0.0);
        for (sum, count) in self.counts.iter_mut().zip(&other.counts) {
            *sum += count;
        }
        self.rows_unseen += other.rows_unseen;
        self.training.add(&other.training);
        self.survey.add(&other.survey);
        self.segments.add(&other.segments);
        self.bins.add(&other.bins);
    }
}

/// What a pass gathers beside the scores.
#[derive(Clone, Copy)]
pub enum Gather<'a> {
    Nothing,
    Counts,
    /// The counts too.
    Training,
    Survey,
    /// The contributions in each segment. It has each row's, by block.
    Segments(&'a [Vec<u8>]),
    /// The outcomes in each bin of a scorecard. It has the model's [`bin_finders`](crate::scoring::bin_finders).
    Bins(&'a [Term]),
}

impl Gather<'_> {
    fn counts(self) -> bool {
        matches!(self, Self::Counts | Self::Training)
    }
}

/// A row that takes no part is scored too, but is not checked for faults.
pub fn score_table(scorer: &Scorer, table: &Table, rows: &Rows, control: &Control) -> Result<Scored> {
    score_blocks(scorer, table, rows, 0..table.blocks(), Gather::Nothing, control)
}

pub fn score_blocks(
    scorer: &Scorer,
    table: &Table,
    rows: &Rows,
    blocks: Range<usize>,
    gather: Gather,
    control: &Control,
) -> Result<Scored> {
    let mut columns = Vec::new();
    for (input, column) in bind(scorer, table.summary().finder(), "the dataset")?.into_iter().enumerate() {
        let Some(column) = column else { continue };
        match StoredColumn::new(scorer, input, table, column) {
            Ok(stored) => columns.push(stored),
            Err(error) if scorer.inputs[input].is_needed => return Err(error),
            Err(_) => {}
        }
    }
    let tiles_per_measure = matches!(gather, Gather::Training).then(|| TrainingSums::tiles_per_measure(rows));
    let source = Source { scorer, table, rows, columns, gather, tiles_per_measure, control };
    let blocks: Vec<_> = blocks.collect();
    let groups: Vec<_> = blocks.par_chunks(blocks.len().div_ceil(GROUPS)).map(|group| source.score(group)).collect();

    let mut all = Scored::default();
    for group in groups {
        let group = group?;
        all.add_sums(&group);
        all.log_odds.extend(group.log_odds);
    }
    Ok(all)
}

struct Source<'a> {
    scorer: &'a Scorer,
    table: &'a Table,
    rows: &'a Rows,
    columns: Vec<StoredColumn>,
    gather: Gather<'a>,
    tiles_per_measure: Option<usize>,
    control: &'a Control,
}

impl Source<'_> {
    fn score(&self, blocks: &[usize]) -> Result<Scored> {
        let tile_rows = Tile::best_rows(self.scorer);
        let new_tile = |explain| Tile::new(self.scorer, &self.scorer.reading, tile_rows, explain).averaging_unseen();
        let mut plain_tile = None;
        let mut explained_tile = None;
        let mut scored = Scored::default();
        if self.gather.counts() {
            scored.counts.resize(self.scorer.count_slots(), 0.0);
        }
        let is_training = matches!(self.gather, Gather::Training);
        if is_training {
            scored.training = TrainingSums::new(self.scorer);
        }
        let mut block_weights = Vec::new();
        for block in blocks.iter().copied() {
            self.control.check()?;
            let block_rows = self.table.block_rows(block);
            let is_weighted = !self.rows.is_plain(block);
            if is_weighted {
                self.rows.effective_weights(block, &mut block_weights);
            }
            let mut log_odds = Vec::with_capacity(block_rows);
            for first in (0..block_rows).step_by(tile_rows) {
                let rows = first..block_rows.min(first + tile_rows);
                let weights = is_weighted.then(|| &block_weights[rows.clone()]);
                let number = block * block_rows.div_ceil(tile_rows) + first / tile_rows;
                let is_measured = self.tiles_per_measure.is_some_and(|tiles| number.is_multiple_of(tiles));
                let explain = is_measured || matches!(self.gather, Gather::Survey | Gather::Segments(_));
                let slot = if explain { &mut explained_tile } else { &mut plain_tile };
                let tile = slot.get_or_insert_with(|| new_tile(explain));
                tile.start();
                for column in &self.columns {
                    column.read_into(tile, self.table, block, rows.clone());
                }
                tile.score(rows.len());
                scored.rows_unseen += check_rows(tile, weights)?;
                if self.gather.counts() {
                    tile.count_bands(weights, &mut scored.counts);
                }
                if is_training {
                    scored.training.add_tile(tile, &self.rows.outcomes[block][rows.clone()], weights);
                }
                if let Gather::Segments(members) = self.gather {
                    scored.segments.add_tile(tile, &members[block][rows.clone()], weights);
                }
                if let Gather::Bins(finders) = self.gather {
                    scored.bins.add_tile(tile, finders, &self.rows.outcomes[block][rows.clone()], weights);
                }
                if matches!(self.gather, Gather::Survey) {
                    scored.survey.add_tile(tile, self.rows, block, first, weights);
                }
                log_odds.extend_from_slice(tile.log_odds());
            }
            scored.log_odds.push(log_odds);
        }
        Ok(scored)
    }
}

/// Fails if a row that takes part was refused. Returns how many of them had an unseen value.
fn check_rows(tile: &Tile, weights: Option<&[f64]>) -> Result<u64> {
    let mut rows_unseen = 0;
    for (row, state) in tile.states().iter().enumerate() {
        if *state == RowState::Clear || weights.is_some_and(|weights| weights[row] == 0.0) {
            continue;
        }
        if let Some((input, flag)) = tile.flags(row).find(|(_, flag)| flag.is_fault()) {
            let input = tile.scorer.field(input);
            let complaint = input.complaint(flag, Audience::Trusted);
            fail!(InvalidColumn, "a value of column {} cannot be scored: it {complaint}", quoted(&input.name));
        }
        rows_unseen += u64::from(tile.flags(row).any(|(_, flag)| flag.is_unseen()));
    }
    Ok(rows_unseen)
}

/// The table's column for one input.
struct StoredColumn {
    input: usize,
    column: usize,
    cells: StoredCells,
}

enum StoredCells {
    Numbers(Units),
    Dates,
    /// The value of each code, so that a level is read once and not in every row.
    Codes(Vec<Value>),
}

impl StoredColumn {
    fn new(scorer: &Scorer, input: usize, table: &Table, column: usize) -> Result<Self> {
        let about = &table.summary().columns[column];
        let takes_codes = !about.labels.is_empty() && !scorer.inputs[input].need().takes_labels(&about.labels);
        let cells = if let Some(levels) = table.levels(column).filter(|_| takes_codes) {
            StoredCells::Codes(read_label_codes(scorer, &scorer.inputs[input], about, levels)?)
        } else if let Some(levels) = table.levels(column) {
            StoredCells::Codes(read_levels(scorer, &scorer.inputs[input], levels, table.summary().decimal)?)
        } else if table.holds_numbers(column) && scorer.inputs[input].dates().is_some() {
            StoredCells::Dates
        } else if table.holds_numbers(column) {
            check_nothing_was_lost(&scorer.inputs[input], about)?;
            StoredCells::Numbers(Units::named(about.percent, about.currency.as_deref()))
        } else {
            let found = match &about.misfit {
                Some(misfit) => format!("{} on line {}", quoted(&misfit.value), misfit.line),
                None => "thousands of distinct words".into(),
            };
            fail!(
                InvalidColumn,
                "column {} has {found}, which the model cannot score; correct the file, or upload it with missing=",
                quoted(&about.name)
            );
        };
        Ok(Self { input, column, cells })
    }

    fn read_into(&self, tile: &mut Tile, table: &Table, block: usize, rows: Range<usize>) {
        match &self.cells {
            StoredCells::Numbers(units) => {
                table.numbers(block, self.column).decode_from(rows.start, tile.numbers_mut(self.input, rows.len()));
                tile.read_numbers(self.input, rows.len(), *units);
            }
            StoredCells::Dates => {
                let input = &tile.scorer.inputs[self.input];
                let about = &table.summary().columns[self.column];
                let stored = table.numbers(block, self.column);
                let policy = tile.policy;
                tile.put_column(self.input, rows.map(|row| read_date(input, about, stored.get(row), policy)));
            }
            StoredCells::Codes(values) => each_code!(table.codes(block, self.column), |codes| {
                tile.put_column(self.input, codes[rows].iter().map(|code| values[usize::from(*code)]))
            }),
        }
    }
}

fn read_date(input: &Input, about: &Column, stored: f64, policy: &Policy) -> Value {
    match (about.date(stored), input.dates()) {
        (StoredDate::Known(day), _) => Value::clear(day.into()),
        (StoredDate::TwoWay(day), Some(dates)) => dates.admit_two_way(day),
        _ => input.read_number(stored, Units::default(), policy),
    }
}

/// As [`read_levels`], for an input that was fitted on the numbers behind a column's labels.
fn read_label_codes(scorer: &Scorer, input: &Input, about: &Column, levels: &[Level]) -> Result<Vec<Value>> {
    let Some(codes) = about.codes_of(levels.iter().map(|level| &level.spellings[0])) else {
        fail!(
            InvalidColumn,
            "column {} was read as labels, and the model takes its codes; upload the file with number={}",
            quoted(&about.name),
            about.name
        );
    };
    let values = codes.into_iter().map(|code| input.read_number(code, Units::default(), &scorer.reading));
    Ok([input.missing()].into_iter().chain(values).collect())
}

/// By code. A column of numbers is stored as text if it has one word, such as a token that only the model knows.
fn read_levels(scorer: &Scorer, input: &Input, levels: &[Level], file_mark: Option<Mark>) -> Result<Vec<Value>> {
    let mark = if input.takes_numbers() { decimal_mark(input, levels, file_mark)? } else { Mark::Point };
    let policy = Policy { convention: Convention::for_file(Some(mark), None), tokens: scorer.reading.tokens.clone() };
    let mut folded = String::new();
    let mut values = vec![input.missing()];
    for level in levels {
        values.push(input.read(Cell::Text(&level.spellings[0]), &policy, &mut folded));
    }
    Ok(values)
}

/// The mark that the column's own cells show, or else the one that its file showed.
fn decimal_mark(input: &Input, levels: &[Level], file_mark: Option<Mark>) -> Result<Mark> {
    let mut evidence = Evidence::default();
    for text in levels.iter().map(|level| &level.spellings[0]) {
        if let Some(reading) = number::read(text, Mark::Point) {
            evidence.note(&reading, text, 0);
        }
    }
    match (evidence.shown_mark().or(file_mark), evidence.two_way_cell()) {
        (Some(mark), _) => Ok(mark),
        (None, None) => Ok(Mark::Point),
        (None, Some(cell)) => fail!(
            InvalidColumn,
            "{} in column {} may have decimals or thousands; upload the file with decimal=point or decimal=comma",
            quoted(&cell.value),
            quoted(&input.name)
        ),
    }
}

/// Refuses a column that was stored as numbers, if that lost what the input needs.
fn check_nothing_was_lost(input: &Input, about: &Column) -> Result<()> {
    let name = quoted(&about.name);
    if input.takes_numbers() {
        if !about.has_written_numbers() {
            fail!(InvalidColumn, "column {name} has dates, and the model takes a number there; correct the file");
        }
        return Ok(());
    }
    // As numbers, 01 is 1, $5 is 5 and NA is missing.
    let is_changed = |level: &str| {
        let is_respelt = number::read(level, Mark::Point).is_some_and(|reading| number::spell(reading.value) != level);
        let lost_its_spelling = is_respelt && about.min.is_some();
        let became_missing = about.missing > 0 && spells_missing(level);
        lost_its_spelling || became_missing
    };
    let mut levels = input.levels().into_iter().flat_map(|levels| &levels.levels);
    if !about.has_written_numbers() || levels.any(|level| is_changed(level.name())) {
        fail!(
            InvalidColumn,
            "column {name} was read as numbers or dates, and the model takes it as text; upload the file with text={}",
            about.name
        );
    }
    Ok(())
}
