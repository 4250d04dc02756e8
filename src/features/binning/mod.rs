//! A scorecard's encoding: each variable in bins, and each bin as its weight of evidence.
//!
//! A variable is first cut into fine cells. A search then merges neighbouring cells into bins.

mod cells;
mod evidence;
mod numbers;
mod optimal;
mod rows;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use cells::{Cell, Cells};
pub use evidence::{Evidence, chi_square_tail};
use optimal::Search;
pub use optimal::{Run, Trend};

use super::{Rows, Sample, Totals, Variable};
use crate::base::Result;
use crate::cell::{number, trim};

/// The rows of each class that place the edges between cells.
pub const EDGE_ROWS: usize = 16_384;

/// A missing or special bin with fewer rows has a weight of evidence of 0.
const FEWEST_ROWS_APART: f64 = 10.0;

/// A step between two bins that gains less log-likelihood than `RIPPLE` may be chance, and one that gains `JUMP` is sheer.
const RIPPLE: f64 = 4.0;
const JUMP: f64 = 100.0;

/// The modeller's wishes for one variable's bins.
#[derive(Clone, Debug, Default)]
pub struct Binning {
    pub max_bins: usize,
    pub min_bin_share: f64,
    pub edges: Option<Vec<f64>>,
    pub groups: Vec<Vec<String>>,
    pub trend: Option<Trend>,
    pub special: Vec<String>,
    pub missing: MissingBin,
}

/// What a missing value scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MissingBin {
    /// What the training rows without a value showed.
    #[default]
    Own,
    /// A weight of evidence of 0.
    Neutral,
    /// The same as the feature's worst bin.
    Worst,
}

impl Binning {
    /// The numbers that get bins of their own: those that were listed, or else the placeholders.
    pub fn special_numbers(&self, variable: &Variable) -> Vec<f64> {
        let listed = self.special.iter().filter_map(|value| number::plain(trim(value)));
        listed.chain(variable.placeholders.iter().copied()).collect()
    }

    /// Whether the modeller gave the bins, or some of them.
    pub fn is_given(&self) -> bool {
        self.edges.is_some() || !self.groups.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Members {
    /// From `lower`, up to but not including `upper`.
    Range {
        lower: Option<f64>,
        upper: Option<f64>,
    },
    Special(f64),
    /// Their codes.
    Levels(Vec<usize>),
    Missing,
}

pub struct Bin {
    pub members: Members,
    pub totals: Totals,
    pub woe: f64,
}

pub struct Binned {
    /// Ranges come first, in order.
    pub bins: Vec<Bin>,
    pub iv: f64,
    /// The mean of the weight of evidence.
    pub mean: f64,
    /// Its standard deviation.
    pub scale: f64,
    /// Each cell's weight of evidence: the ordered cells first, then those that are bins by themselves.
    pub cell_woe: Vec<f64>,
    /// The centred and scaled weight of evidence by code, once the bins are final.
    standardised: Vec<f64>,
    cells: Cells,
    search: Search,
    /// Those that the bins may follow.
    trends: Vec<Trend>,
    missing: MissingBin,
}

impl Binned {
    /// The bins that fit the default rate best, without regard to any other variable.
    pub fn new(variable: &Variable, binning: &Binning, rows: &Rows, sample: &Sample) -> Result<Self> {
        let evidence = Evidence { row: rows.evidence_weight_for(variable), ..Evidence::new(rows) };
        let is_number = variable.categories.is_none();
        let cells = match &variable.categories {
            Some(categories) => Cells::of_levels(variable, categories, binning, rows, &evidence)?,
            None => Cells::of_numbers(variable, binning, rows, sample),
        };
        let search = Search {
            evidence,
            max_bins: binning.max_bins,
            min_weight: binning.min_bin_share * rows.total(),
            bin_cost: bin_cost(&evidence),
            are_ranges: is_number,
        };
        let trends = match binning.trend {
            Some(trend) => vec![trend],
            None if is_number => vec![Trend::Ascending, Trend::Descending],
            None => vec![Trend::Ascending],
        };
        let mut binned = Self {
            bins: Vec::new(),
            iv: 0.0,
            mean: 0.0,
            scale: 0.0,
            cell_woe: Vec::new(),
            standardised: Vec::new(),
            cells,
            search,
            trends,
            missing: binning.missing,
        };
        binned.cut_alone(false);
        Ok(binned)
    }

    /// Chooses the bins again, by another measure of their gain in log-likelihood.
    /// If that leaves the variable one bin and it `must_vary`, it gets its first bins back.
    pub fn recut(&mut self, must_vary: bool, is_cautious: bool, gain: impl Fn(&Run) -> f64) {
        self.search.evidence.is_cautious = is_cautious;
        self.cut(gain);
        if must_vary && !self.varies() {
            self.cut_alone(false);
        }
    }

    /// Chooses the bins as if there were no other feature.
    pub fn cut_alone(&mut self, is_cautious: bool) {
        self.search.evidence.is_cautious = is_cautious;
        let evidence = self.search.evidence;
        self.cut(|run| evidence.gain(run.totals));
    }

    pub fn evidence(&self) -> Evidence {
        self.search.evidence
    }

    /// The least and greatest number that is not special.
    pub fn range(&self) -> Option<(f64, f64)> {
        self.cells.numbers.range
    }

    /// Each level's goods and bads, by code.
    pub fn level_totals(&self) -> &[Totals] {
        &self.cells.level_totals
    }

    /// Whether some bins differ in their weight of evidence.
    pub fn varies(&self) -> bool {
        self.scale >= 1e-9
    }

    /// The chance that noise would look as strong as this variable does.
    pub fn p_value(&self) -> f64 {
        let rated = self.rated();
        let evidence = Evidence { totals: rated.iter().copied().sum(), ..self.search.evidence };
        if rated.len() < 2 || !evidence.totals.has_both() {
            return 1.0;
        }
        if self.search.are_ranges {
            let gain: f64 = rated.iter().map(|totals| evidence.gain(*totals)).sum();
            evidence::trend_tail(2.0 * gain, self.cells.ordered.len(), self.rated_apart().count())
        } else {
            chi_square_tail(rated.iter().map(|totals| evidence.chi_square(*totals)).sum(), rated.len() - 1)
        }
    }

    /// The degrees of freedom that went into the bins.
    pub fn freedom(&self) -> usize {
        self.rated().len().saturating_sub(1)
    }

    /// The groups of rows whose own default rates shaped the bins. Every level counts, however few bins they make.
    fn rated(&self) -> Vec<Totals> {
        let ranges = self.bins.iter().filter(|bin| matches!(bin.members, Members::Range { .. })).map(|bin| bin.totals);
        ranges.chain(self.cells.sorted_levels.iter().copied()).chain(self.rated_apart()).collect()
    }

    fn rated_apart(&self) -> impl Iterator<Item = Totals> {
        self.cells.apart.iter().filter(|cell| !self.is_thin(cell)).map(|cell| cell.totals)
    }

    fn is_thin(&self, cell: &Cell) -> bool {
        cell.totals.sum() < FEWEST_ROWS_APART * self.search.evidence.row * (1.0 - 1e-9)
    }

    fn cut(&mut self, gain: impl Fn(&Run) -> f64) {
        let totals: Vec<_> = self.cells.ordered.iter().map(|cell| cell.totals).collect();
        let mut bounds = Vec::new();
        if !totals.is_empty() {
            bounds = self.search.best(&totals, &self.trends, gain).starts;
        }
        bounds.push(totals.len());
        if let Some(jumps) = only_jumps(&totals, &bounds, &self.search.evidence) {
            bounds = jumps;
        }
        self.make_bins(&bounds);
        self.measure();
    }

    /// `bounds` has the first ordered cell of each bin, and then the number of those cells.
    fn make_bins(&mut self, bounds: &[usize]) {
        let evidence = self.search.evidence;
        let with_woe = |cell: Cell| Bin { woe: evidence.woe(cell.totals), members: cell.members, totals: cell.totals };
        let mut bins = Vec::new();
        let mut cell_woe = Vec::new();
        for bound in bounds.windows(2) {
            let bin = with_woe(cells::merged(&self.cells.ordered[bound[0]..bound[1]]));
            cell_woe.resize(bound[1], bin.woe);
            bins.push(bin);
        }
        for cell in &self.cells.given {
            cell_woe.push(evidence.woe(cell.totals));
            bins.push(with_woe(cell.clone()));
        }
        for cell in &self.cells.apart {
            let rule = if cell.members == Members::Missing { self.missing } else { MissingBin::Own };
            let woe = match rule {
                MissingBin::Own if !self.is_thin(cell) => evidence.woe(cell.totals),
                MissingBin::Own | MissingBin::Neutral => 0.0,
                // The missing values come last, so every other bin is made by now.
                MissingBin::Worst => bins.iter().map(|bin| bin.woe).reduce(f64::min).unwrap_or(0.0),
            };
            cell_woe.push(woe);
            if !cell.totals.is_empty() || rule != MissingBin::Own {
                bins.push(Bin { members: cell.members.clone(), totals: cell.totals, woe });
            }
        }
        self.bins = bins;
        self.cell_woe = cell_woe;
    }

    fn measure(&mut self) {
        let evidence = self.search.evidence;
        let share = |bin: &Bin| bin.totals.sum() / evidence.totals.sum();
        let counted = self.bins.iter().filter(|bin| bin.woe != 0.0 && !bin.totals.is_empty());
        self.iv = counted.map(|bin| evidence.iv(bin.totals)).sum::<f64>() + 0.0;
        self.mean = self.bins.iter().map(|bin| share(bin) * bin.woe).sum();
        self.scale = self.bins.iter().map(|bin| share(bin) * (bin.woe - self.mean).powi(2)).sum::<f64>().sqrt();
    }
}

/// The bounds without the doubtful ones, if all that remain are sheer jumps.
///
/// A rate that moves smoothly has steps of every size, and its small ones are worth keeping. Where there are only jumps
/// and ripples, the rate is flat between the jumps and the ripples are noise.
fn only_jumps(cells: &[Totals], bounds: &[usize], evidence: &Evidence) -> Option<Vec<usize>> {
    let mut bounds = bounds.to_vec();
    let gain = |from: usize, to: usize| evidence.gain(cells[from..to].iter().copied().sum());
    loop {
        let steps = bounds.windows(3).map(|at| gain(at[0], at[1]) + gain(at[1], at[2]) - gain(at[0], at[2]));
        let (position, least) = steps.enumerate().min_by(|(_, a), (_, b)| a.total_cmp(b))?;
        if least >= RIPPLE {
            return (least >= JUMP).then_some(bounds);
        }
        bounds.remove(position + 1);
    }
}

/// The log-likelihood that one more bin must gain. The trend already keeps a small table's bins from following noise,
/// and fine steps predict better there. A large table can afford to leave out the steps that are in doubt.
fn bin_cost(evidence: &Evidence) -> f64 {
    (0.02 + evidence.information() / 20_000.0).min(3.0)
}
