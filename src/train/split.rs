//! Splits rows at random into those to train on and those to test on.

use std::sync::Arc;

use crate::base::{Control, Random, Result};
use crate::features::{BAD, GOOD, Groups, Rows, SKIP};
use crate::model::WeightKind;

pub struct Split {
    pub train: Rows,
    pub test: Rows,
}

impl Split {
    pub fn by(rows: &Rows, is_test: impl Fn(usize, usize) -> bool + Sync) -> Self {
        Self { train: rows.filter(|block, row| !is_test(block, row)), test: rows.filter(&is_test) }
    }
}

/// Rows assigned at random to folds. It yields a split for each fold in turn, with that fold as the test rows.
pub struct Folds<'a> {
    rows: &'a Rows,
    /// Each fold's share of the rows.
    shares: Vec<f64>,
    next: usize,
    assignment: Assignment,
}

/// Both kinds are by block and row.
enum Assignment {
    /// Each row's fold. A sampled loan that stands for twenty must stay whole, or it would be tested on itself.
    WholeRows(Vec<Vec<u8>>),
    /// A row of a summary table is many loans, which are assigned one by one. With whole rows, all the bads of one kind
    /// would be on one side, and training would teach the opposite of the test.
    Loans(Vec<Vec<Unassigned>>),
}

/// The loans of a row that no fold has yet, and the random numbers that will assign them.
#[derive(Clone)]
struct Unassigned {
    loans: f64,
    random: Random,
}

impl Unassigned {
    /// Takes out the loans of `fold`, after those of each earlier fold have been taken.
    fn take(&mut self, shares: &[f64], fold: usize, share_left: f64) -> f64 {
        let is_last = fold + 1 == shares.len();
        let taken = if is_last { self.loans } else { self.random.binomial(self.loans, shares[fold] / share_left) };
        self.loans -= taken;
        taken
    }
}

impl<'a> Folds<'a> {
    pub fn new(rows: &'a Rows, shares: Vec<f64>, seed: u64, control: &Control) -> Result<Self> {
        let assignment = if let Some(groups) = rows.groups() {
            Assignment::WholeRows(assign_groups(rows, groups, &shares, seed))
        } else if rows.is_weighted() && rows.weight_kind() == WeightKind::Count {
            Assignment::Loans(prepare_loans(rows, &shares, seed, control)?)
        } else {
            Assignment::WholeRows(assign_rows(rows, &shares, seed))
        };
        Ok(Self { rows, shares, next: 0, assignment })
    }

    pub fn how_many(&self) -> usize {
        self.shares.len()
    }

    pub fn keeps_rows_whole(&self) -> bool {
        matches!(self.assignment, Assignment::WholeRows(_))
    }

    /// The memory that is held for a summary table while `splits` of its splits are in use. Whole rows need none.
    pub fn bytes(&self, splits: u64) -> u64 {
        let per_row = if self.keeps_rows_whole() { 0 } else { size_of::<Unassigned>() as u64 + 16 * splits };
        per_row * self.rows.outcomes.iter().map(|block| block.len() as u64).sum::<u64>()
    }

    /// The most test rows that all the folds can have between them.
    pub fn most_test_rows(&self) -> u64 {
        let rows = self.rows.count();
        let loans = (self.rows.total() + rows as f64) as u64;
        if self.keeps_rows_whole() { rows } else { loans.min(rows * self.shares.len() as u64) }
    }
}

impl Iterator for Folds<'_> {
    type Item = Split;

    fn next(&mut self) -> Option<Split> {
        let fold = self.next;
        if fold == self.shares.len() {
            return None;
        }
        self.next += 1;
        Some(match &mut self.assignment {
            Assignment::WholeRows(folds) => Split::by(self.rows, |block, row| usize::from(folds[block][row]) == fold),
            Assignment::Loans(unassigned) => split_loans(self.rows, unassigned, &self.shares, fold),
        })
    }
}

/// Gives each fold its exact share of each class.
fn assign_rows(rows: &Rows, shares: &[f64], seed: u64) -> Vec<Vec<u8>> {
    let mut random = Random::new(seed);
    let mut free_places = rows.counts.map(|count| places(count as usize, shares));
    let mut draw = |outcome: &u8| {
        if *outcome == SKIP {
            return u8::MAX;
        }
        let free = free_places.of_mut(*outcome);
        let ticket = random.below(free.iter().sum());
        let mut fold = 0;
        let mut end = 0;
        for places in free.iter() {
            end += places;
            fold += usize::from(end <= ticket);
        }
        free[fold] -= 1;
        fold as u8
    };
    rows.outcomes.iter().map(|outcomes| outcomes.iter().map(&mut draw).collect()).collect()
}

/// Keeps each group whole. Each fold gets its exact share of the groups with a default, and of those without.
fn assign_groups(rows: &Rows, groups: &Groups, shares: &[f64], seed: u64) -> Vec<Vec<u8>> {
    let mut worst = vec![SKIP; groups.count];
    for (ids, outcomes) in groups.ids.iter().zip(&rows.outcomes) {
        for (id, outcome) in ids.iter().zip(outcomes).filter(|(_, outcome)| **outcome != SKIP) {
            let so_far = &mut worst[*id as usize];
            *so_far = if *so_far == BAD || *outcome == BAD { BAD } else { GOOD };
        }
    }
    let folds = assign_rows(&Rows::new(vec![worst], None), shares, seed).concat();
    groups.ids.iter().map(|ids| ids.iter().map(|id| folds[*id as usize]).collect()).collect()
}

/// How many of `count` rows each fold gets.
fn places(count: usize, shares: &[f64]) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut share_before = 0.0;
    for share in shares {
        starts.push((share_before * count as f64).round() as usize);
        share_before += share;
    }
    starts.push(count);
    starts.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

/// The rows use one stream of random numbers in turn. Noting where each row starts in it lets every fold be drawn when
/// it is needed, so that a hundred folds take no more memory than two.
fn prepare_loans(rows: &Rows, shares: &[f64], seed: u64, control: &Control) -> Result<Vec<Vec<Unassigned>>> {
    let mut random = Random::new(seed);
    let mut blocks = Vec::new();
    for (block, outcomes) in rows.outcomes.iter().enumerate() {
        let mut starts = Vec::with_capacity(outcomes.len());
        for (row, outcome) in outcomes.iter().enumerate() {
            control.check()?;
            let loans = if *outcome == SKIP { 0.0 } else { rows.weight(block, row).ceil() };
            let mut rest = Unassigned { loans, random };
            starts.push(rest.clone());
            let mut share_left = 1.0;
            for (fold, share) in shares.iter().enumerate() {
                rest.take(shares, fold, share_left);
                share_left -= share;
            }
            random = rest.random;
        }
        blocks.push(starts);
    }
    Ok(blocks)
}

fn split_loans(rows: &Rows, unassigned: &mut [Vec<Unassigned>], shares: &[f64], fold: usize) -> Split {
    let share_left = shares[..fold].iter().fold(1.0, |left, share| left - share);
    let mut train: Vec<_> = rows.outcomes.iter().map(|block| vec![0.0; block.len()]).collect();
    let mut test = train.clone();
    for (block, unassigned) in unassigned.iter_mut().enumerate() {
        for row in rows.taking_part(block) {
            let weight = rows.weight(block, row);
            let loans = weight.ceil();
            let taken = unassigned[row].take(shares, fold, share_left);
            test[block][row] = taken * weight / loans;
            train[block][row] = (loans - taken) * weight / loans;
        }
    }
    Split { train: with_weights(rows, train), test: with_weights(rows, test) }
}

fn with_weights(rows: &Rows, weights: Vec<Vec<f64>>) -> Rows {
    let outcomes = rows.filter(|block, row| weights[block][row] > 0.0).outcomes;
    Rows::new(outcomes, Some(Arc::new(weights)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::ByClass;

    #[test]
    fn folds_are_stratified_and_follow_their_seed() {
        let rows = Rows::new(vec![(0..1000).map(|row| [BAD, SKIP, GOOD, GOOD, GOOD][row % 5]).collect()], None);
        let first = |seed| Folds::new(&rows, vec![0.25, 0.75], seed, &Control::default()).unwrap().next().unwrap();
        assert_eq!(first(7).test.counts, ByClass { goods: 150, bads: 50 });
        assert_eq!(first(7).test.outcomes, first(7).test.outcomes);
        assert_ne!(first(7).test.outcomes, first(8).test.outcomes);
    }

    #[test]
    fn each_loan_of_a_summary_is_tested_once() {
        let rows = Rows::new(vec![vec![GOOD, BAD]], Some(Arc::new(vec![vec![900.0, 100.0]])));
        let splits: Vec<_> = Folds::new(&rows, vec![0.25; 4], 1, &Control::default()).unwrap().collect();
        assert!(splits.iter().all(|split| split.train.totals + split.test.totals == rows.totals));
        assert_eq!(splits.iter().map(|split| split.test.totals).sum::<ByClass<f64>>(), rows.totals);
    }
}
