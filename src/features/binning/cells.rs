//! Cuts a variable into cells, which are the smallest things that bins are made of.

use std::ops::Range;

use super::numbers::CodedNumbers;
use super::{Binning, Evidence, Members};
use crate::base::{Result, fail, quoted};
use crate::cell::{fold, number, trim};
use crate::features::{Categories, Distinct, Rows, Sample, Totals, Variable};
use crate::table::packed::Codes;

/// The search gets about this many cells, or five for each bin that is allowed if that is more.
const CELLS: usize = 50;
/// The search takes time in the square of this.
const MOST_CELLS: usize = 100;
/// A level with fewer rows is too uncertain to be placed by its own rate.
const RARE_ROWS: f64 = 10.0;
/// A level with this share of the rows is never pooled.
const COMMON_SHARE: f64 = 0.01;

#[derive(Clone)]
pub struct Cell {
    pub members: Members,
    pub totals: Totals,
}

#[derive(Default)]
pub struct Cells {
    /// Neighbours may be merged: ranges by value, and levels by risk.
    pub ordered: Vec<Cell>,
    /// The modeller's own ranges or groups. Each is a bin.
    pub given: Vec<Cell>,
    /// Each special value, and then the missing ones. They stand outside the trend.
    pub apart: Vec<Cell>,
    /// Empty for levels, which have codes already.
    pub numbers: CodedNumbers,
    /// The levels, and pools of them, that were put in order by their default rates.
    pub sorted_levels: Vec<Totals>,
    /// Each level's, by code.
    pub level_totals: Vec<Totals>,
}

impl Cells {
    pub fn all(&self) -> impl Iterator<Item = &Cell> {
        self.ordered.iter().chain(&self.given).chain(&self.apart)
    }

    /// `sample` places the edges between cells, and all the rows are counted in them.
    pub fn of_numbers(variable: &Variable, binning: &Binning, rows: &Rows, sample: &Sample) -> Self {
        let mut special = binning.special_numbers(variable);
        special.sort_by(f64::total_cmp);
        special.dedup();
        let edges = match &binning.edges {
            Some(edges) => edges.clone(),
            None => fine_edges(&sample.distinct(variable, &special), binning),
        };
        let numbers = CodedNumbers::new(variable, &edges, &special, rows);
        let totals = rows.totals_by_code(numbers.members.len(), |block| Codes::U8(&numbers.codes[block]));

        let mut ranges = Vec::new();
        let mut apart = Vec::new();
        for (members, totals) in numbers.members.iter().zip(totals) {
            let cell = Cell { members: members.clone(), totals };
            match members {
                Members::Missing => apart.push(cell),
                _ if totals.is_empty() => {}
                Members::Special(_) => apart.push(cell),
                _ => ranges.push(cell),
            }
        }
        let cells = Self { apart, numbers, ..Self::default() };
        match binning.edges {
            Some(_) => Self { given: joined(ranges), ..cells },
            None => Self { ordered: joined(ranges), ..cells },
        }
    }

    pub fn of_levels(
        variable: &Variable,
        categories: &Categories,
        binning: &Binning,
        rows: &Rows,
        evidence: &Evidence,
    ) -> Result<Self> {
        let totals = categories.totals(rows);
        let mut free = FreeLevels::new(categories, &totals);
        let mut given = Vec::new();
        for group in &binning.groups {
            let mut codes = Vec::new();
            for level in group {
                let Some(code) = free.take(level) else {
                    fail!(
                        InvalidOptions,
                        "scorecard.groups: {} has no level {}, or it is listed twice; correct it or take it out",
                        quoted(&variable.about().name),
                        quoted(level)
                    );
                };
                codes.push(code);
            }
            given.push(levels_cell(codes, &totals));
        }
        let special = binning.special.iter().filter_map(|level| free.take(level));
        let mut apart: Vec<_> = special.map(|code| levels_cell(vec![code], &totals)).collect();
        given.retain(|cell| !cell.totals.is_empty());
        apart.retain(|cell| !cell.totals.is_empty());
        apart.push(Cell { members: Members::Missing, totals: totals[0] });
        let levels = order_levels(free.into_codes(), &totals, evidence);
        let runs = fine_runs(levels.iter().map(|level| level.totals.sum()), binning);
        let ordered = runs.into_iter().map(|run| merged(&levels[run])).collect();
        let sorted_levels = levels.iter().map(|level| level.totals).collect();
        Ok(Self { ordered, given, apart, numbers: CodedNumbers::default(), sorted_levels, level_totals: totals })
    }
}

/// One cell from several that are neighbours. There is at least one.
pub fn merged(cells: &[Cell]) -> Cell {
    let mut merged = cells[0].clone();
    for cell in &cells[1..] {
        merged.totals += cell.totals;
        match (&mut merged.members, &cell.members) {
            (Members::Range { upper, .. }, Members::Range { upper: later, .. }) => *upper = *later,
            (Members::Levels(codes), Members::Levels(more)) => codes.extend(more),
            _ => {}
        }
    }
    merged
}

/// Groups ordered items with these weights into cells. Cells are finest at the ends, where risk is most extreme.
fn fine_runs(weights: impl ExactSizeIterator<Item = f64> + Clone, binning: &Binning) -> Vec<Range<usize>> {
    let cells = binning.max_bins.saturating_mul(5).clamp(CELLS, MOST_CELLS);
    if weights.len() <= cells {
        return (0..weights.len()).map(|item| item..item + 1).collect();
    }
    let total: f64 = weights.clone().sum();
    let boundary =
        |cell: usize| total * ((1.0 - libm::cos(std::f64::consts::PI * cell as f64 / cells as f64)) / 2.0 - 1e-9);
    let boundaries: Vec<_> = (1..cells).map(boundary).collect();
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut cell = 0;
    let mut weight_before = 0.0;
    for (item, weight) in weights.enumerate() {
        // Placing an item by its middle gives a heavy one a cell of its own.
        let passed =
            boundaries[cell..].iter().take_while(|boundary| **boundary <= weight_before + weight / 2.0).count();
        match runs.last_mut() {
            Some(run) if passed == 0 => run.end = item + 1,
            _ => runs.push(item..item + 1),
        }
        cell += passed;
        weight_before += weight;
    }
    runs
}

/// Ends each range where the next starts, and leaves the first open below. So the ranges cover those that had no rows.
fn joined(mut cells: Vec<Cell>) -> Vec<Cell> {
    let mut next_lower = None;
    for (at, cell) in cells.iter_mut().enumerate().rev() {
        if let Members::Range { lower, upper } = &mut cell.members {
            *upper = next_lower;
            next_lower = if at == 0 { lower.take() } else { *lower };
        }
    }
    cells
}

fn fine_edges(values: &[Distinct], binning: &Binning) -> Vec<f64> {
    let runs = fine_runs(values.iter().map(|each| each.totals.sum()), binning);
    runs.into_iter().skip(1).map(|run| edge(values, run.start)).collect()
}

/// The lower end of a range whose least value is at `first`. A long number gives way to the shortest one that still parts
/// it from the value before, so that a card can be read and added up by hand.
fn edge(values: &[Distinct], first: usize) -> f64 {
    /// An edge with this many digits is short enough as it is.
    const FEW_DIGITS: usize = 4;
    let least = values[first].value;
    let before = values[first - 1].value;
    let with_digits = |value: f64, digits: usize| format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if with_digits(least, FEW_DIGITS) == least {
        return least;
    }
    // Single precision holds 0.1 as a little more, and a caller who sends 0.1 must still land with the rows that had it.
    let is_single_precision = f64::from(least as f32) == least;
    let written = (least as f32).to_string().parse().ok().filter(|written| is_single_precision && before < *written);
    let highest = written.map_or(least, |written: f64| written.min(least));
    let candidates =
        (1..17).flat_map(|digits| [highest, before.midpoint(highest)].map(|value| with_digits(value, digits)));
    candidates.into_iter().find(|edge| before < *edge && *edge <= highest).unwrap_or(highest)
}

/// The levels that no group or special bin has taken, by folded name.
struct FreeLevels<'a> {
    codes: foldhash::HashMap<String, usize>,
    totals: &'a [Totals],
    are_numbers: bool,
}

impl<'a> FreeLevels<'a> {
    fn new(categories: &Categories, totals: &'a [Totals]) -> Self {
        let codes = (1..totals.len()).map(|code| (fold(categories.name(code).unwrap_or_default()), code)).collect();
        Self { codes, totals, are_numbers: categories.are_numbers() }
    }

    fn take(&mut self, level: &str) -> Option<usize> {
        let key = match number::plain(trim(level)) {
            Some(value) if self.are_numbers => number::spell(value),
            _ => fold(level),
        };
        self.codes.remove(&key)
    }

    /// Those that training has, by name, so that the order of the rows decides nothing.
    fn into_codes(self) -> Vec<usize> {
        let mut named: Vec<_> = self.codes.into_iter().filter(|(_, code)| !self.totals[*code].is_empty()).collect();
        named.sort_unstable();
        named.into_iter().map(|(_, code)| code).collect()
    }
}

/// Leaves out the levels that training lacks.
fn levels_cell(mut codes: Vec<usize>, totals: &[Totals]) -> Cell {
    codes.retain(|code| !totals[*code].is_empty());
    Cell { totals: codes.iter().map(|code| totals[*code]).sum(), members: Members::Levels(codes) }
}

/// Pools the rare levels, and orders all from safe to risky. A thin level's rate is mostly chance, so each rate is first
/// shrunk towards the mean, by as much as the levels' spread says.
fn order_levels(mut codes: Vec<usize>, totals: &[Totals], all: &Evidence) -> Vec<Cell> {
    let levels: Vec<_> = codes.iter().map(|code| totals[*code]).collect();
    let evidence = Evidence { totals: levels.iter().copied().sum(), ..*all };
    let prior_weight = prior_weight(&levels, &evidence);
    let mut rare_below = (RARE_ROWS * evidence.row).min(COMMON_SHARE * all.totals.sum());
    let mostly_chance_below = (prior_weight / 2.0).min(COMMON_SHARE * all.totals.sum());
    // Where every level is that thin, pooling them would leave nothing to compare.
    if levels.iter().any(|level| level.sum() >= mostly_chance_below) {
        rare_below = rare_below.max(mostly_chance_below);
    }
    let rare: Vec<_> = codes.extract_if(.., |code| totals[*code].sum() < rare_below * (1.0 - 1e-9)).collect();

    let mut cells: Vec<_> = codes.into_iter().map(|code| levels_cell(vec![code], totals)).collect();
    if !rare.is_empty() {
        cells.push(levels_cell(rare, totals));
    }
    let excess_risk = |Cell { totals, .. }: &Cell| {
        (totals.bads - totals.sum() * evidence.totals.rate()) / (totals.sum() + prior_weight)
    };
    cells.sort_by(|a, b| excess_risk(a).total_cmp(&excess_risk(b)));
    cells
}

/// The weight at which a level's own rate and the mean rate deserve equal trust, by the method of moments.
fn prior_weight(levels: &[Totals], evidence: &Evidence) -> f64 {
    let total = evidence.totals.sum();
    if levels.len() < 2 || !evidence.totals.has_both() {
        return total;
    }
    let beyond_chance = levels.iter().map(|level| evidence.chi_square(*level)).sum::<f64>() - (levels.len() - 1) as f64;
    let spread = total - levels.iter().map(|level| level.sum().powi(2)).sum::<f64>() / total;
    if beyond_chance > 0.0 { (spread / beyond_chance).min(total) } else { total }
}
