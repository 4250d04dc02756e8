//! Finds rows that repeat customers, where no column says which.
//!
//! A customer's rows have exactly the same income, or limit, and mostly the same outcome. An honest feature makes the
//! outcomes of equal values alike too, but no more than those of the values next to them.

use std::hash::BuildHasher;

use foldhash::HashSetExt;

use super::Finding;
use crate::base::{listed, sortable};
use crate::features::{BAD, Learnt, Sample, Variable};
use crate::model::CheckStatus;
use crate::train::Plan;

/// A sample of this many times the root of the rows has some thirty pairs for each further row that a customer has.
const SAMPLE_FACTOR: f64 = 4.0;
/// The columns that together tell customers apart.
const MOST_COLUMNS: usize = 3;
/// A value that more sampled rows than this have is no single customer's.
const LARGEST_RUN: usize = 48;
/// In standard errors: what one column must show for others to be tried with it, and what they must show in the end.
const SUSPECT_Z: f64 = 3.0;
const SURE_Z: f64 = 6.0;
/// The correlation of the outcomes of two rows with the same values, beyond that of neighbours.
const LEAST_CORRELATION: f64 = 0.25;
/// So many sets of rows must each have two defaults, or a few pairs could decide it all.
const FEWEST_REPEATS: usize = 10;

pub fn check(plan: &Plan, learnt: &Learnt) -> Option<Finding> {
    let rows = learnt.rows;
    let is_summary = rows.is_weighted() && rows.are_independent();
    if rows.groups().is_some() || plan.options.is_ungrouped() || is_summary {
        return None;
    }
    let pass = Finding::pass("The rows do not seem to repeat customers.");
    let sample = Sample::by_class(rows, (SAMPLE_FACTOR * (rows.count() as f64).sqrt()) as usize);
    let is_fine_grained = |variable: &&Variable| variable.categories.is_none() && variable.about().values.is_none();
    let is_bad = |(block, row): &(usize, usize)| rows.outcomes[*block][*row] == BAD;
    let bads: Vec<_> = sample.places.iter().copied().filter(is_bad).collect();
    let fine_grained = learnt.variables.iter().filter(is_fine_grained);
    let variables: Vec<_> = fine_grained.filter(|variable| has_repeats(&variable.values_at(&bads))).collect();
    let columns: Vec<_> = variables.iter().map(|variable| variable.values_at(&sample.places)).collect();
    let mut search = Search::new(&sample, &columns);

    let Some(first) = search.best_with(&[]).filter(|found| found.likeness.z >= SUSPECT_Z) else { return Some(pass) };
    search.drop_copies(learnt, &sample);
    let runs = search.runs(&search.parts(&[]), first.columns[0]);
    let mut best = Found { likeness: Likeness::of(&runs), ..first };
    while best.columns.len() < MOST_COLUMNS && !best.likeness.is_sure() {
        let Some(next) = search.best_with(&best.columns) else { break };
        best = next;
    }
    if !best.likeness.is_sure() {
        return Some(pass);
    }
    let features: Vec<_> = best.columns.iter().map(|at| variables[*at].about().name.clone()).collect();
    let message = format!(
        "Rows with exactly the same {} mostly have the same outcome, so they seem to be one customer's. The model can then learn customers by heart, and its figures flatter it. Add the customer's id and name it in group, or keep one row for each customer.",
        listed(&features)
    );
    Some(Finding { status: CheckStatus::Fail, features, message })
}

/// Whether enough pairs of defaults share a value. Otherwise no set of columns with this one can show enough.
fn has_repeats(of_bads: &[f64]) -> bool {
    let mut unpaired = foldhash::HashSet::with_capacity(of_bads.len());
    let keys = of_bads.iter().filter(|value| !value.is_nan()).map(|value| sortable(*value));
    let mut pairs = keys.filter(|key| !unpaired.insert(*key) && unpaired.remove(key));
    pairs.nth(FEWEST_REPEATS - 1).is_some()
}

/// How alike the outcomes of rows with the same values are.
#[derive(Clone, Copy, Default)]
struct Likeness {
    correlation: f64,
    z: f64,
    repeats: usize,
}

impl Likeness {
    fn of(runs: &[Run]) -> Self {
        let rate = runs.iter().map(|run| run.bads).sum::<f64>() / runs.iter().map(|run| run.size).sum::<f64>();

        // Sums of the products of two rows' residuals: within runs, and between each run and the one before.
        let mut within = 0.0;
        let mut between = 0.0;
        let mut pairs = 0.0;
        let mut repeats = 0;
        let mut previous_mean = 0.0;
        for &Run { size, bads } in runs {
            let sum = bads - size * rate;
            let squares = bads * (1.0 - rate).powi(2) + (size - bads) * rate.powi(2);
            let pairs_here = size * (size - 1.0) / 2.0;
            within += (sum * sum - squares) / 2.0;
            between += pairs_here * previous_mean * sum / size;
            pairs += pairs_here;
            repeats += usize::from(bads >= 2.0);
            previous_mean = sum / size;
        }
        let correlation = (within - between) / (pairs * rate * (1.0 - rate));
        if !correlation.is_finite() {
            return Self::default();
        }
        // The neighbours' products are about as noisy as the pairs' own.
        Self { correlation, z: correlation * (pairs / 2.0).sqrt(), repeats }
    }

    fn is_sure(&self) -> bool {
        self.correlation >= LEAST_CORRELATION && self.z >= SURE_Z && self.repeats >= FEWEST_REPEATS
    }
}

/// Rows with the same values.
struct Run {
    size: f64,
    bads: f64,
}

struct Found {
    columns: Vec<usize>,
    likeness: Likeness,
}

struct Search<'a> {
    columns: &'a [Vec<f64>],
    outcomes: &'a [u8],
    /// The sampled rows that count.
    rows: Vec<usize>,
}

impl<'a> Search<'a> {
    fn new(sample: &'a Sample, columns: &'a [Vec<f64>]) -> Self {
        Self { columns, outcomes: &sample.outcomes, rows: (0..sample.outcomes.len()).collect() }
    }

    /// Rows that are the same in every feature and in their outcome say nothing of customers.
    fn drop_copies(&mut self, learnt: &Learnt, sample: &Sample) {
        let hasher = foldhash::quality::FixedState::default();
        let mut hashes: Vec<_> = sample.outcomes.iter().map(|outcome| u64::from(*outcome)).collect();
        for variable in learnt.variables {
            let values = match &variable.categories {
                Some(categories) => {
                    sample.places.iter().map(|(block, row)| categories.codes(*block).get(*row) as f64).collect()
                }
                None => variable.values_at(&sample.places),
            };
            for (hash, value) in hashes.iter_mut().zip(values) {
                *hash = hasher.hash_one((*hash, value.to_bits()));
            }
        }
        let mut seen = foldhash::HashSet::default();
        self.rows.retain(|row| seen.insert(hashes[*row]));
    }

    /// The `chosen` columns, and the one more that tells customers apart best.
    fn best_with(&self, chosen: &[usize]) -> Option<Found> {
        let parts = self.parts(chosen);
        let with = |column: usize| Found {
            likeness: Likeness::of(&self.runs(&parts, column)),
            columns: [chosen, &[column]].concat(),
        };
        let others = (0..self.columns.len()).filter(|column| !chosen.contains(column));
        others.map(with).max_by(|a, b| a.likeness.z.total_cmp(&b.likeness.z))
    }

    /// The sampled rows, gathered by their values in these columns, in rising order. Those with a blank are left out.
    fn parts(&self, columns: &[usize]) -> Vec<Vec<usize>> {
        let mut parts = vec![self.rows.clone()];
        for values in columns.iter().map(|column| &self.columns[*column]) {
            for mut part in std::mem::take(&mut parts) {
                part.retain(|row| !values[*row].is_nan());
                part.sort_unstable_by_key(|row| sortable(values[*row]));
                parts.extend(part.chunk_by(|a, b| values[*a] == values[*b]).map(Vec::from));
            }
        }
        parts
    }

    /// The `parts`, cut further by one more column.
    fn runs(&self, parts: &[Vec<usize>], column: usize) -> Vec<Run> {
        let values = &self.columns[column];
        // The outcome takes the place of the value's last bit, since plain integers sort several times as fast.
        let key = |row: &usize| sortable(values[*row]) & !1 | i64::from(self.outcomes[*row] == BAD);
        let mut runs = Vec::with_capacity(self.rows.len());
        let mut keys = Vec::new();
        for part in parts {
            keys.clear();
            keys.extend(part.iter().filter(|row| !values[**row].is_nan()).map(key));
            keys.sort_unstable();
            for run in keys.chunk_by(|a, b| a >> 1 == b >> 1).filter(|run| run.len() <= LARGEST_RUN) {
                runs.push(Run { size: run.len() as f64, bads: run.iter().map(|key| key & 1).sum::<i64>() as f64 });
            }
        }
        runs
    }
}
