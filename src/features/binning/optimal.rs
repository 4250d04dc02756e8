//! Merges ordered cells into the best bins that follow a trend, by dynamic programming.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Evidence;
use crate::features::Totals;

/// How the default rate must move from bin to bin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    Ascending,
    Descending,
    /// Up, then down.
    Peak,
    /// Down, then up.
    Valley,
}

impl Trend {
    /// The sign of the weight of evidence's steps in each phase. It falls as the default rate rises.
    fn phases(self) -> &'static [f64] {
        match self {
            Self::Ascending => &[-1.0],
            Self::Descending => &[1.0],
            Self::Peak => &[-1.0, 1.0],
            Self::Valley => &[1.0, -1.0],
        }
    }
}

/// Steps of the weight of evidence smaller than this are rounding, and the two bins are alike.
const LEAST_STEP: f64 = 1e-9;

#[derive(Clone, Copy)]
pub struct Search {
    pub evidence: Evidence,
    pub max_bins: usize,
    pub min_weight: f64,
    /// What each bin must add to the total gain.
    pub bin_cost: f64,
    /// The cells are ranges of a number, so one with few defaults has neighbours to be merged with.
    pub are_ranges: bool,
}

/// A run of cells that could be a bin.
pub struct Run {
    pub cells: Range<usize>,
    pub totals: Totals,
    pub woe: f64,
}

pub struct Partition {
    /// The first cell of each bin.
    pub starts: Vec<usize>,
    /// The bins' gains less their costs.
    pub value: f64,
}

impl Search {
    /// The bins with the most `gain` in all, under the best of `trends`. There is at least one cell and one trend.
    pub fn best(&self, cells: &[Totals], trends: &[Trend], gain: impl Fn(&Run) -> f64) -> Partition {
        let runs = self.runs(cells, gain);
        let found = trends.iter().map(|trend| Paths::new(&runs, *trend, self.max_bins).best());
        found.reduce(|best, next| if next.value > best.value { next } else { best }).expect("a trend is given")
    }

    fn runs(&self, cells: &[Totals], gain: impl Fn(&Run) -> f64) -> Runs {
        let count = cells.len();
        let mut table = vec![RunValue { woe: 0.0, value: f64::NEG_INFINITY }; count * count];
        for first in 0..count {
            let mut totals = Totals::default();
            for last in first..count {
                totals += cells[last];
                let is_large = totals.sum() >= self.min_weight * (1.0 - 1e-9) && self.evidence.is_enough(totals);
                // A flag's thin side is shrunk instead, since merging it would leave out the feature.
                let is_sure = !self.are_ranges || count <= 2 || self.evidence.has_enough_defaults(totals);
                if is_large && is_sure || last - first + 1 == count {
                    let run = Run { cells: first..last + 1, totals, woe: self.evidence.woe(totals) };
                    table[first * count + last] = RunValue { woe: run.woe, value: gain(&run) - self.bin_cost };
                }
            }
        }
        Runs { cells: count, table }
    }
}

/// Every run of cells. One that is too small for a bin has a value of −∞.
struct Runs {
    cells: usize,
    table: Vec<RunValue>,
}

#[derive(Clone, Copy)]
struct RunValue {
    woe: f64,
    value: f64,
}

impl Runs {
    fn get(&self, first: usize, last: usize) -> RunValue {
        self.table[first * self.cells + last]
    }
}

/// Where some bins end: how many came before the last one, the phase of the trend, and the last one's cells.
#[derive(Clone, Copy)]
struct State {
    earlier_bins: usize,
    phase: usize,
    first: usize,
    last: usize,
}

/// The best bins that end in some state.
#[derive(Clone, Copy)]
struct Path {
    value: f64,
    previous_phase: u16,
    previous_first: u16,
}

/// A path that a new bin could extend, if the new bin's weight of evidence is beyond its own.
#[derive(Clone, Copy)]
struct Predecessor {
    /// Times the sign of the step.
    woe: f64,
    path: Path,
}

struct Paths<'a> {
    runs: &'a Runs,
    trend: Trend,
    max_bins: usize,
    table: Vec<Path>,
}

impl<'a> Paths<'a> {
    fn new(runs: &'a Runs, trend: Trend, max_bins: usize) -> Self {
        let max_bins = max_bins.min(runs.cells);
        let none = Path { value: f64::NEG_INFINITY, previous_phase: 0, previous_first: 0 };
        Self { runs, trend, max_bins, table: vec![none; max_bins * trend.phases().len() * runs.table.len()] }
    }

    fn position(&self, state: State) -> usize {
        let layer = state.earlier_bins * self.trend.phases().len() + state.phase;
        (layer * self.runs.cells + state.first) * self.runs.cells + state.last
    }

    fn value(&self, state: State) -> f64 {
        self.table[self.position(state)].value
    }

    fn best(mut self) -> Partition {
        let cells = self.runs.cells;
        for last in 0..cells {
            self.table[last].value = self.runs.get(0, last).value;
        }
        let mut best = State { earlier_bins: 0, phase: 0, first: 0, last: cells - 1 };
        for earlier_bins in 1..self.max_bins {
            for phase in 0..self.trend.phases().len() {
                for first in earlier_bins..cells {
                    let whole = State { earlier_bins, phase, first, last: cells - 1 };
                    self.extend(whole);
                    if self.value(whole) > self.value(best) + 1e-12 {
                        best = whole;
                    }
                }
            }
        }
        Partition { starts: self.starts(best), value: self.value(best) }
    }

    /// Fills in the states that differ from this one only in their last cell.
    fn extend(&mut self, state: State) {
        let sign = self.trend.phases()[state.phase];
        let predecessors = self.predecessors(state, sign);
        if predecessors.is_empty() {
            return;
        }
        for last in state.first..self.runs.cells {
            let run = self.runs.get(state.first, last);
            let allowed = predecessors.partition_point(|earlier| earlier.woe < sign * run.woe - LEAST_STEP);
            if let Some(Predecessor { path, .. }) = predecessors[..allowed].last() {
                let position = self.position(State { last, ..state });
                self.table[position] = Path { value: path.value + run.value, ..*path };
            }
        }
    }

    /// In order of weight of evidence, each holding the best path up to it, so that a bin finds its own by bisection.
    fn predecessors(&self, state: State, sign: f64) -> Vec<Predecessor> {
        let last = state.first - 1;
        let mut found = Vec::with_capacity(state.first);
        for phase in state.phase.saturating_sub(1)..=state.phase {
            for first in 0..=last {
                let value = self.value(State { earlier_bins: state.earlier_bins - 1, phase, first, last });
                if value.is_finite() {
                    let path = Path { value, previous_phase: phase as u16, previous_first: first as u16 };
                    found.push(Predecessor { woe: sign * self.runs.get(first, last).woe, path });
                }
            }
        }
        found.sort_by(|a, b| a.woe.total_cmp(&b.woe));
        for at in 1..found.len() {
            if found[at - 1].path.value >= found[at].path.value {
                found[at].path = found[at - 1].path;
            }
        }
        found
    }

    fn starts(&self, mut state: State) -> Vec<usize> {
        let mut starts = vec![state.first];
        while state.earlier_bins > 0 {
            let path = self.table[self.position(state)];
            state = State {
                earlier_bins: state.earlier_bins - 1,
                phase: path.previous_phase.into(),
                first: path.previous_first.into(),
                last: state.first - 1,
            };
            starts.push(state.first);
        }
        starts.reverse();
        starts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The information value of some cuts less their cost, from the definition, if they meet every rule.
    fn value(search: &Search, cells: &[Totals], starts: &[usize], trend: Trend) -> Option<f64> {
        let ends = starts.iter().skip(1).copied().chain([cells.len()]);
        let bins: Vec<Totals> =
            starts.iter().zip(ends).map(|(start, end)| cells[*start..end].iter().copied().sum()).collect();
        let all = search.evidence.totals;
        let shares = |bin: &Totals| {
            let extra = if bin.goods == 0.0 || bin.bads == 0.0 { 1.0 } else { 0.0 };
            Totals {
                goods: (bin.goods + extra * all.goods / all.sum()) / all.goods,
                bads: (bin.bads + extra * all.bads / all.sum()) / all.bads,
            }
        };
        let risk: Vec<_> = bins.iter().map(shares).map(|share| (share.bads / share.goods).ln()).collect();
        let step = |pair: &[f64]| match pair[1] - pair[0] {
            rise if rise > LEAST_STEP => 'u',
            rise if rise < -LEAST_STEP => 'd',
            _ => '=',
        };
        let steps: String = risk.windows(2).map(step).collect();
        let against_trend = match trend {
            Trend::Ascending => steps.trim_start_matches('u'),
            Trend::Descending => steps.trim_start_matches('d'),
            Trend::Peak => steps.trim_start_matches('u').trim_start_matches('d'),
            Trend::Valley => steps.trim_start_matches('d').trim_start_matches('u'),
        };
        let is_large = |bin: &Totals| bin.sum() >= search.min_weight && search.evidence.is_enough(*bin);
        let sized = bins.len() == 1 || bins.len() <= search.max_bins && bins.iter().all(is_large);
        let part = |share: Totals| (share.goods - share.bads) * (share.goods / share.bads).ln() - search.bin_cost;
        (against_trend.is_empty() && sized).then(|| bins.iter().map(shares).map(part).sum())
    }

    #[test]
    fn matches_brute_force() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..400 {
            let cells: Vec<_> = (0..random.usize(1..10))
                .map(|_| Totals { goods: random.u8(1..30).into(), bads: random.u8(0..8).into() })
                .collect();
            let totals = cells.iter().copied().sum::<Totals>().map(|total| total + 3.0);
            let search = Search {
                evidence: Evidence { totals, row: 1.0, is_cautious: false },
                are_ranges: true,
                max_bins: random.usize(1..7),
                min_weight: random.u8(0..40).into(),
                bin_cost: random.f64() / 20.0,
            };
            for trend in [Trend::Ascending, Trend::Descending, Trend::Peak, Trend::Valley] {
                let cuts =
                    |mask: usize| (0..cells.len()).filter(|at| (mask << 1 | 1) >> at & 1 == 1).collect::<Vec<_>>();
                let expected = (0..1 << (cells.len() - 1))
                    .filter_map(|mask| value(&search, &cells, &cuts(mask), trend))
                    .fold(f64::NEG_INFINITY, f64::max);
                let found = search.best(&cells, &[trend], |run| search.evidence.iv(run.totals));
                assert!((found.value - expected).abs() < 1e-11, "{cells:?} {trend:?}");
                assert!((value(&search, &cells, &found.starts, trend).unwrap() - expected).abs() < 1e-11);
            }
        }
    }
}
