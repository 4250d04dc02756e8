//! The scoring engine. It holds some rows column by column, so that each step is a plain loop over numbers.
//!
//! A source calls [`Tile::start`], gives each input its cells, and calls [`Tile::score`]. No step mixes rows, so a
//! record gets the same bits in a tile of any size.

use std::ops::Range;

use super::answers::SlotCount;
use super::reasons::{self, Ranking};
use super::record::UnusedCells;
use super::value::{Flag, Value};
use super::{Ask, Explain, PairTerm, Scorer, Term};
use crate::base::simd::{replace_if, vectorised};
use crate::cell::number::Units;
use crate::cell::{Cell, Policy};
use crate::expr::Scratch;
use crate::model::Unseen;

/// Short of infinity, so that points cannot overflow either.
pub const LARGEST_LOG_ODDS: f64 = 1e303;

/// How one row came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RowState {
    Clear,
    /// It is scored, and some value has a flag.
    Warned,
    Refused,
    /// Its source could not make cells of it.
    Unreadable,
}

pub struct Tile<'a> {
    pub scorer: &'a Scorer,
    pub policy: &'a Policy,
    unseen: Unseen,
    rows: usize,
    /// From the start of one column to the start of the next.
    stride: usize,
    /// A column for each value.
    numbers: Vec<f64>,
    flags: Vec<Flag>,
    /// By value: whether any row has a flag.
    has_flags: Vec<bool>,
    states: Vec<RowState>,
    log_odds: Vec<f64>,
    /// One term's contributions.
    term_column: Vec<f64>,
    /// The bins of a pair's second feature. Empty if there is no pair.
    pair_column: Vec<f64>,
    /// A column for each feature. Empty unless the scores are to be explained.
    contributions: Vec<f64>,
    /// What its predictions show. The contributions may be there only for the decision log.
    shown: Explain,
    /// `None` unless reasons are shown or logged.
    rankings: Option<Vec<Ranking>>,
    /// `None` unless the rows are to be logged.
    unused_cells: Option<UnusedCells>,
    folded: String,
    scratch: Scratch,
}

impl<'a> Tile<'a> {
    /// The rows that a tile should hold: enough for the loops to pay, and few enough to stay in cache.
    pub fn best_rows(scorer: &Scorer) -> usize {
        ((32 << 10) / scorer.value_count().max(1).next_power_of_two()).clamp(128, 1024)
    }

    pub fn new(scorer: &'a Scorer, policy: &'a Policy, most_rows: usize, explain: bool) -> Self {
        // Columns that lie a power of two apart would compete for the same lines of the cache.
        let stride = if most_rows < 64 { most_rows } else { most_rows + 8 };
        let values = scorer.value_count();
        Self {
            scorer,
            policy,
            unseen: scorer.unseen,
            rows: 0,
            stride,
            numbers: vec![0.0; values * stride],
            flags: vec![Flag::Absent; values * stride],
            has_flags: vec![false; values],
            states: vec![RowState::Clear; most_rows],
            log_odds: vec![0.0; most_rows],
            term_column: vec![0.0; most_rows],
            pair_column: vec![0.0; if scorer.pairs.is_empty() { 0 } else { most_rows }],
            contributions: vec![0.0; if explain { scorer.features.len() * stride } else { 0 }],
            shown: Explain::Nothing,
            rankings: None,
            unused_cells: None,
            folded: String::new(),
            scratch: Scratch::default(),
        }
    }

    /// A tile whose predictions have what the caller and the decision log want of them.
    #[inline]
    pub fn answering(scorer: &'a Scorer, policy: &'a Policy, most_rows: usize, ask: Ask) -> Self {
        let mut tile = Self::new(scorer, policy, most_rows, ask.explain.gives_reasons() || ask.is_logged);
        tile.shown = ask.explain;
        tile.rankings = (ask.explain.gives_reasons() || ask.is_logged).then(Vec::new);
        tile.unused_cells = ask.is_logged.then(UnusedCells::default);
        tile
    }

    /// Makes unseen values contribute nothing, even under a model that refuses them.
    pub fn averaging_unseen(self) -> Self {
        Self { unseen: Unseen::Average, ..self }
    }

    /// Empties the tile. Every value is absent until it is given.
    pub fn start(&mut self) {
        self.flags.fill(Flag::Absent);
        self.states.fill(RowState::Clear);
        if let Some(unused) = &mut self.unused_cells {
            unused.clear();
        }
    }

    #[inline(always)]
    fn span(&self, column: usize, rows: usize) -> Range<usize> {
        column * self.stride..column * self.stride + rows
    }

    #[inline(always)]
    pub fn read_cell(&mut self, input: usize, row: usize, cell: Cell) {
        let value = self.scorer.inputs[input].read(cell, self.policy, &mut self.folded);
        self.put_value_of(cell, input, row, value);
    }

    /// As [`Self::put`], for the value that was read from `cell`.
    #[inline(always)]
    pub fn put_value_of(&mut self, cell: Cell, input: usize, row: usize, value: Value) {
        if !value.flag.is_usable()
            && let Some(unused) = &mut self.unused_cells
        {
            unused.keep(input * self.stride + row, cell, value.flag);
        }
        self.put(input, row, value);
    }

    #[inline(always)]
    pub fn put(&mut self, input: usize, row: usize, value: Value) {
        let at = input * self.stride + row;
        let value = if self.flags[at] == Flag::Absent { value } else { Value::flagged(Flag::Repeated) };
        self.numbers[at] = value.number;
        self.flags[at] = value.flag;
    }

    /// Gives the first rows of an input their values, in order.
    #[inline(always)]
    pub fn put_column(&mut self, input: usize, values: impl ExactSizeIterator<Item = Value>) {
        let span = self.span(input, values.len());
        for ((number, flag), value) in self.numbers[span.clone()].iter_mut().zip(&mut self.flags[span]).zip(values) {
            *number = value.number;
            *flag = value.flag;
        }
    }

    /// Room for a source to write an input's numbers in, before it calls [`Self::read_numbers`].
    pub fn numbers_mut(&mut self, input: usize, rows: usize) -> &mut [f64] {
        let span = self.span(input, rows);
        &mut self.numbers[span]
    }

    /// Reads what was written to [`Self::numbers_mut`], as [`Self::read_cell`] would read each. NaN is a missing value.
    pub fn read_numbers(&mut self, input: usize, rows: usize, units: Units) {
        let span = self.span(input, rows);
        let numbers = &mut self.numbers[span.clone()];
        let flags = &mut self.flags[span.clone()];
        let input = &self.scorer.inputs[input];
        if vectorised!(input.all_are_clear(numbers, units, self.policy)) {
            return flags.fill(Flag::Clear);
        }
        for ((number, flag), place) in numbers.iter_mut().zip(flags).zip(span) {
            let value = input.read_number(*number, units, self.policy);
            if !value.flag.is_usable()
                && let Some(unused) = &mut self.unused_cells
            {
                unused.keep(place, Cell::Number(*number), value.flag);
            }
            *number = value.number;
            *flag = value.flag;
        }
    }

    pub fn mark_unreadable(&mut self, row: usize) {
        self.states[row] = RowState::Unreadable;
    }

    /// Scores the first `rows` rows.
    pub fn score(&mut self, rows: usize) {
        self.rows = rows;
        self.derive();
        // With the count spelt out, one record's loops become straight code.
        let all_in_range = vectorised!(if rows == 1 { self.add_terms(1) } else { self.add_terms(rows) });
        if !all_in_range {
            self.refuse_overflows();
        }
        if let Some(mut rankings) = self.rankings.take() {
            reasons::rank(self, &mut rankings);
            self.rankings = Some(rankings);
        }
    }

    /// Returns whether all of the log-odds are in range.
    #[inline(always)]
    fn add_terms(&mut self, rows: usize) -> bool {
        self.log_odds[..rows].fill(self.scorer.base);
        // Adding to −0 changes no number, not even a zero's sign.
        self.contributions.fill(-0.0);
        for moved in &self.scorer.moved_means {
            let span = self.span(moved.feature, rows);
            self.contributions.get_mut(span).unwrap_or_default().fill(moved.at_centre);
        }
        self.note_flags(rows);
        for term in &self.scorer.terms {
            self.add(term, rows);
        }
        for pair in &self.scorer.pairs {
            self.add_pair(pair, rows);
        }
        self.log_odds[..rows].iter().fold(true, |all, sum| all & (sum.abs() <= LARGEST_LOG_ODDS))
    }

    /// Works out each derived value. One whose input cannot be used takes that input's flag.
    fn derive(&mut self) {
        let rows = self.rows;
        let stride = self.stride;
        let first = self.scorer.inputs.len() * stride;
        let (input_numbers, numbers) = self.numbers.split_at_mut(first);
        let (input_flags, flags) = self.flags.split_at_mut(first);
        for (at, derived) in self.scorer.derived.iter().enumerate() {
            let numbers = &mut numbers[at * stride..][..rows];
            let flags = &mut flags[at * stride..][..rows];
            derived.expr.evaluate(&|input| &input_numbers[input * stride..], numbers, &mut self.scratch);
            flags.fill(Flag::Clear);
            for input in &derived.reads {
                for (flag, inherited) in flags.iter_mut().zip(&input_flags[input * stride..]) {
                    *flag = (*flag).max(*inherited);
                }
            }
            for (number, flag) in numbers.iter_mut().zip(flags) {
                let value = if flag.is_usable() { derived.admit(*number) } else { Value::flagged(*flag) };
                *number = value.number;
                *flag = value.flag;
            }
        }
    }

    /// Works out from the values' flags how each row comes out.
    #[inline(always)]
    fn note_flags(&mut self, rows: usize) {
        for value in 0..self.scorer.value_count() {
            let flags = &self.flags[value * self.stride..][..rows];
            self.has_flags[value] = flags.iter().fold(false, |any, flag| any | (*flag != Flag::Clear));
            if !self.has_flags[value] || !self.scorer.field(value).is_needed {
                continue;
            }
            for (row, flag) in flags.iter().enumerate().filter(|(_, flag)| **flag != Flag::Clear) {
                let state = if self.refuses(*flag) { RowState::Refused } else { RowState::Warned };
                self.states[row] = self.states[row].max(state);
            }
        }
    }

    pub fn refuses(&self, flag: Flag) -> bool {
        flag.is_fault() || flag.is_unseen() && flag != Flag::NoResult && self.unseen == Unseen::Reject
    }

    #[inline(always)]
    fn add(&mut self, term: &Term, rows: usize) {
        self.apply(term, 0.0, rows);
        add_to(&mut self.log_odds, &self.term_column[..rows]);
        self.credit(term.feature, rows);
    }

    #[inline(always)]
    fn add_pair(&mut self, pair: &PairTerm, rows: usize) {
        self.apply(&pair.columns, f64::NAN, rows);
        std::mem::swap(&mut self.term_column, &mut self.pair_column);
        self.apply(&pair.rows, f64::NAN, rows);
        pair.look_up(&mut self.term_column[..rows], &self.pair_column);
        add_to(&mut self.log_odds, &self.term_column[..rows]);
        if self.is_explained() {
            for contribution in &mut self.term_column[..rows] {
                *contribution /= 2.0;
            }
            self.credit(pair.rows.feature, rows);
            self.credit(pair.columns.feature, rows);
        }
    }

    /// Fills the term column, with `unusable` for a value that cannot be used.
    #[inline(always)]
    fn apply(&mut self, term: &Term, unusable: f64, rows: usize) {
        let value = self.scorer.features[term.feature].value;
        let span = self.span(value, rows);
        let column = &mut self.term_column[..rows];
        term.apply(&self.numbers[span.start..][..rows], column);
        if self.has_flags[value] {
            for (contribution, flag) in column.iter_mut().zip(&self.flags[span]) {
                replace_if(!flag.is_usable(), contribution, unusable);
            }
        }
    }

    /// Adds the term column to a feature's contributions, if the scores are to be explained.
    #[inline(always)]
    fn credit(&mut self, feature: usize, rows: usize) {
        let span = self.span(feature, rows);
        if let Some(contributions) = self.contributions.get_mut(span) {
            add_to(contributions, &self.term_column[..rows]);
        }
    }

    /// Blames the value with the largest contribution.
    #[cold]
    fn refuse_overflows(&mut self) {
        for row in 0..self.rows {
            if self.log_odds[row].abs() <= LARGEST_LOG_ODDS {
                continue;
            }
            let place = |term: &Term| self.scorer.features[term.feature].value * self.stride + row;
            let size = |term: &Term| {
                let mut contribution = [0.0];
                term.apply(&[self.numbers[place(term)]], &mut contribution);
                contribution[0].abs()
            };
            if let Some(largest) = self.scorer.terms.iter().max_by(|a, b| size(a).total_cmp(&size(b))).map(place) {
                self.flags[largest] = Flag::Overflow;
            }
            self.states[row] = self.states[row].max(RowState::Refused);
        }
    }

    /// Adds the weight of the scored rows in each drift band to `counts`. Without weights, each row counts once.
    pub fn count_bands(&self, weights: Option<&[f64]>, counts: &mut [f64]) {
        let rows = self.rows;
        for feature in &self.scorer.features {
            let span = self.span(feature.value, rows);
            let values = &self.numbers[span.clone()];
            if self.has_flags[feature.value] {
                feature.bands.count_flagged(values, &self.flags[span], weights, counts);
            } else {
                feature.bands.count(values, weights, counts);
            }
        }
        self.scorer.score_bands.count(&self.log_odds[..rows], weights, counts);
    }

    /// As [`Self::count_bands`], for one row that was scored. There is room for one more count.
    pub fn bands_of_first_row(&self) -> Vec<SlotCount> {
        let scorer = self.scorer;
        let mut counts = Vec::with_capacity(scorer.features.len() + 2);
        vectorised!({
            for feature in &scorer.features {
                let place = feature.value * self.stride;
                if let Some(slot) = feature.bands.slot(self.numbers[place], self.flags[place]) {
                    counts.push(SlotCount { slot, count: 1 });
                }
            }
            if let Some(slot) = scorer.score_bands.slot(self.log_odds[0], Flag::Clear) {
                counts.push(SlotCount { slot, count: 1 });
            }
        });
        counts
    }

    /// As [`Self::count_bands`], for the features of some rows. `weights` has one for each of those rows.
    pub fn count_bands_of(&self, rows: &[usize], weights: Option<&[f64]>, counts: &mut [f64]) {
        let mut values = Vec::new();
        for feature in &self.scorer.features {
            let span = self.span(feature.value, self.rows);
            let numbers = &self.numbers[span.clone()];
            values.clear();
            values.extend(rows.iter().map(|row| numbers[*row]));
            if self.has_flags[feature.value] {
                let flags: Vec<_> = rows.iter().map(|row| self.flags[span.start + row]).collect();
                feature.bands.count_flagged(&values, &flags, weights, counts);
            } else {
                feature.bands.count(&values, weights, counts);
            }
        }
    }

    pub fn states(&self) -> &[RowState] {
        &self.states[..self.rows]
    }

    pub fn log_odds(&self) -> &[f64] {
        &self.log_odds[..self.rows]
    }

    pub fn is_explained(&self) -> bool {
        !self.contributions.is_empty()
    }

    pub(super) fn rankings(&self) -> &[Ranking] {
        self.rankings.as_deref().unwrap_or_default()
    }

    pub fn shown(&self) -> Explain {
        if self.is_explained() { self.shown } else { Explain::Nothing }
    }

    /// An input as the model read it, in a tile whose rows are logged. What it could not use is given as it was sent.
    pub fn logged_cell(&self, input: usize, row: usize) -> Cell<'_> {
        let place = input * self.stride + row;
        match &self.unused_cells {
            Some(unused) if !self.flags[place].is_usable() => unused.get(place),
            _ => self.scorer.inputs[input].cell_of(self.numbers[place]),
        }
    }

    /// Each row's, in a tile that [`Self::is_explained`].
    pub fn contributions(&self, feature: usize) -> &[f64] {
        &self.contributions[self.span(feature, self.rows)]
    }

    /// For a tile that [`Self::is_explained`].
    pub fn contribution(&self, feature: usize, row: usize) -> f64 {
        self.contributions[feature * self.stride + row]
    }

    /// One value of each scored row, whatever its flag.
    pub(super) fn numbers(&self, value: usize) -> &[f64] {
        &self.numbers[self.span(value, self.rows)]
    }

    /// A number, or a level's position. NaN if the value is missing or cannot be used.
    pub fn usable_number(&self, value: usize, row: usize) -> f64 {
        if self.flag(value, row).is_usable() { self.numbers[value * self.stride + row] } else { f64::NAN }
    }

    pub fn flag(&self, value: usize, row: usize) -> Flag {
        self.flags[value * self.stride + row]
    }

    /// The row's flags, each with the position of its value. A derived field does not repeat its input's.
    pub fn flags(&self, row: usize) -> impl Iterator<Item = (usize, Flag)> {
        let all = (0..self.scorer.value_count()).map(move |value| (value, self.flag(value, row)));
        all.filter(move |(value, flag)| {
            *flag != Flag::Clear && self.scorer.field(*value).is_needed && !self.inherits_flag(*value, row)
        })
    }

    fn inherits_flag(&self, value: usize, row: usize) -> bool {
        let Some(at) = value.checked_sub(self.scorer.inputs.len()) else { return false };
        let flag = self.flag(value, row);
        !flag.is_usable() && self.scorer.derived[at].reads.iter().any(|input| self.flag(*input, row) == flag)
    }
}

#[inline(always)]
fn add_to(sums: &mut [f64], more: &[f64]) {
    for (sum, more) in sums.iter_mut().zip(more) {
        *sum += more;
    }
}
