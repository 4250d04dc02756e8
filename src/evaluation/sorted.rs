//! The scores of one class, in order.

use crate::base::simd::{self, vectorised};
use crate::base::{sortable, unsortable};
use crate::features::Rows;
use crate::solver::kernels::link;

#[derive(Default)]
pub struct SortedScores {
    /// The log-odds, as whole numbers that sort alike.
    pub keys: Vec<i64>,
    /// The weight before each row, and then that of all. `None` where every row counts once.
    running: Option<Vec<f64>>,
}

/// Weighted sums over some rows.
#[derive(Clone, Copy, Default)]
pub struct Errors {
    /// Of the probability of the outcome that did not happen.
    pub miss: f64,
    /// Of its square.
    pub square: f64,
    /// Of the log-loss.
    pub loss: f64,
}

impl Errors {
    pub fn times(self, factor: f64) -> Self {
        Self { miss: self.miss * factor, square: self.square * factor, loss: self.loss * factor }
    }
}

/// The scores of one class, as they arrive.
pub struct UnsortedScores {
    class: u8,
    /// One of these is used: the keys, or for weighted rows each key above the bits of its weight.
    /// One number sorts much faster than a pair.
    keys: Members<i64>,
    weighted: Members<i128>,
}

impl UnsortedScores {
    pub fn new(rows: &Rows, class: u8) -> Self {
        let count = *rows.counts.of(class) as usize;
        let weighted_count = if rows.is_weighted() { count } else { 0 };
        Self { class, keys: Members::new(count - weighted_count), weighted: Members::new(weighted_count) }
    }

    /// `scores` are those of the blocks from `first_block` on.
    pub fn add(&mut self, rows: &Rows, first_block: usize, scores: &[Vec<f64>]) {
        for (block, scores) in (first_block..).zip(scores) {
            let keys = scores.iter().map(|score| sortable(*score));
            let outcomes = &rows.outcomes[block];
            match rows.weights(block) {
                None => self.keys.add(keys, outcomes, self.class),
                Some(weights) => {
                    let joined =
                        |(key, weight): (i64, &f64)| i128::from(key) << u64::BITS | i128::from(weight.to_bits());
                    self.weighted.add(keys.zip(weights).map(joined), outcomes, self.class)
                }
            }
        }
    }

    pub fn sort(self) -> SortedScores {
        let pairs = self.weighted.into_sorted();
        if pairs.is_empty() {
            return SortedScores { keys: self.keys.into_sorted(), running: None };
        }
        let mut running = Vec::with_capacity(pairs.len() + 1);
        let mut sum = 0.0;
        running.push(sum);
        for pair in &pairs {
            sum += f64::from_bits(*pair as u64);
            running.push(sum);
        }
        SortedScores {
            keys: pairs.into_iter().map(|pair| (pair >> u64::BITS) as i64).collect(),
            running: Some(running),
        }
    }
}

impl SortedScores {
    /// The weight of the rows before this position.
    #[inline]
    pub fn before(&self, position: usize) -> f64 {
        self.running.as_ref().map_or(position as f64, |running| running[position])
    }

    /// The weight of the rows with a lower key.
    pub fn below(&self, key: i64) -> f64 {
        self.before(self.position(key))
    }

    pub fn total(&self) -> f64 {
        self.before(self.keys.len())
    }

    /// At most `most` of the keys, each with the weight of the stretch around it.
    pub fn thinned(&self, most: usize) -> Self {
        let count = self.keys.len();
        let step = count.div_ceil(most).max(1);
        let starts = || (0..count).step_by(step);
        Self {
            keys: starts().map(|start| self.keys[start.midpoint(count.min(start + step))]).collect(),
            running: Some(starts().chain([count]).map(|start| self.before(start)).collect()),
        }
    }

    fn position(&self, key: i64) -> usize {
        self.keys.partition_point(|each| *each < key)
    }

    /// The log-odds and weight of each row from the key `low`, up to but not including `high`.
    pub fn between(&self, low: i64, high: i64) -> impl Iterator<Item = (f64, f64)> {
        let row = |at: usize| (unsortable(self.keys[at]), self.before(at + 1) - self.before(at));
        (self.position(low)..self.position(high)).map(row)
    }

    /// The share of this class below `key`, with ties as one half.
    pub fn placement(&self, key: i64) -> f64 {
        let below = self.position(key);
        let through = if self.keys.get(below) == Some(&key) { self.position(key + 1) } else { below };
        (self.before(below) + self.before(through)) / 2.0 / self.total()
    }

    /// Of the rows from the key `low`, up to but not including `high`. `outcome` is this class's.
    pub fn errors(&self, low: i64, high: i64, outcome: u8) -> Errors {
        const TILE: usize = 512;
        let mut sums = Errors::default();
        let mut weights = [0.0; TILE];
        let mut misses = [0.0; TILE];
        let mut squares = [0.0; TILE];
        let mut losses = [0.0; TILE];
        let end = self.position(high);
        for start in (self.position(low)..end).step_by(TILE) {
            let keys = &self.keys[start..end.min(start + TILE)];
            let count = keys.len().min(TILE);
            for (weight, at) in weights[..count].iter_mut().zip(start..) {
                *weight = self.before(at + 1) - self.before(at);
            }
            vectorised!({
                for row in 0..count {
                    let (miss, loss) = link::miss_and_loss::<false>(link::margin(unsortable(keys[row]), outcome));
                    misses[row] = weights[row] * miss;
                    squares[row] = weights[row] * miss * miss;
                    losses[row] = weights[row] * loss;
                }
                sums.miss += simd::sum(&misses[..count]);
                sums.square += simd::sum(&squares[..count]);
                sums.loss += simd::sum(&losses[..count]);
            });
        }
        sums
    }
}

/// An item for each row of one class.
struct Members<T> {
    /// With room for all of them, and one more.
    items: Vec<T>,
    length: usize,
}

impl<T: Copy + Default + Ord + Send> Members<T> {
    fn new(count: usize) -> Self {
        Self { items: vec![T::default(); count + 1], length: 0 }
    }

    fn add(&mut self, items: impl Iterator<Item = T>, outcomes: &[u8], class: u8) {
        let room = &mut self.items[self.length..];
        let mut added = 0;
        // Every row is written and only members are kept, because the processor could not predict a branch here.
        for (item, outcome) in items.zip(outcomes) {
            room[added] = item;
            added += usize::from(*outcome == class);
        }
        self.length += added;
    }

    fn into_sorted(mut self) -> Vec<T> {
        self.items.truncate(self.length);
        sort(&mut self.items, rayon::current_num_threads());
        self.items
    }
}

/// The standard library's sort on each of `ways` parts, which is faster than rayon's own.
fn sort<T: Ord + Send>(items: &mut [T], ways: usize) {
    if ways < 2 || items.len() < 50_000 {
        return items.sort_unstable();
    }
    let (low, _, high) = items.select_nth_unstable(items.len() / 2);
    rayon::join(|| sort(low, ways / 2), || sort(high, ways / 2));
}
