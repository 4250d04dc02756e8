//! The scores of goods and of bads in order, from which every measure of a model follows.

use rayon::prelude::*;

use super::sorted::{Errors, SortedScores, UnsortedScores};
use crate::base::{sortable, unsortable};
use crate::features::{BAD, ByClass, GOOD, Rows, Totals};
use crate::model::{Decile, Metrics, NullDistribution, RocPoint};
use crate::scoring::{Scores, sigmoid};

/// The ROC curve has a point at this many quantiles of each class.
const ROC_STEPS: usize = 20;

pub struct Ranking {
    pub(super) goods: SortedScores,
    pub(super) bads: SortedScores,
    /// The rows without an outcome.
    pub(super) undecided: SortedScores,
}

struct Discrimination {
    auc: f64,
    /// By DeLong's method.
    auc_std_error: Option<f64>,
    ks: f64,
}

/// The rows of one decile, with the classes weighted.
struct DecileSums {
    totals: Totals,
    errors: ByClass<Errors>,
}

/// Takes scores some blocks at a time, so that a large table's are never held twice.
pub struct RankingBuilder<'a> {
    rows: &'a Rows,
    goods: UnsortedScores,
    bads: UnsortedScores,
    undecided: Option<(&'a Rows, UnsortedScores)>,
}

impl<'a> RankingBuilder<'a> {
    pub fn new(rows: &'a Rows, undecided: Option<&'a Rows>) -> Self {
        let undecided = undecided.map(|rows| (rows, UnsortedScores::new(rows, GOOD)));
        Self { rows, goods: UnsortedScores::new(rows, GOOD), bads: UnsortedScores::new(rows, BAD), undecided }
    }

    /// `scores` are those of the blocks from `first_block` on.
    pub fn add(&mut self, first_block: usize, scores: &Scores) {
        let Self { rows, goods, bads, undecided } = self;
        rayon::join(|| goods.add(rows, first_block, scores), || bads.add(rows, first_block, scores));
        if let Some((rows, unsorted)) = undecided {
            unsorted.add(rows, first_block, scores);
        }
    }

    pub fn finish(self) -> Ranking {
        let (goods, bads) = rayon::join(|| self.goods.sort(), || self.bads.sort());
        let undecided = self.undecided.map(|(_, unsorted)| unsorted.sort()).unwrap_or_default();
        Ranking { goods, bads, undecided }
    }
}

impl Ranking {
    /// Metrics need rows of both classes. Cut-offs do not.
    pub fn new(scores: &Scores, rows: &Rows) -> Self {
        let mut builder = RankingBuilder::new(rows, None);
        builder.add(0, scores);
        builder.finish()
    }

    /// Gives placements to within 1 in 4,000, which a standard error does not feel, and fits in the processor's cache.
    pub(super) fn thinned(&self) -> Self {
        const KEYS: usize = 2048;
        Self { goods: self.goods.thinned(KEYS), bads: self.bads.thinned(KEYS), undecided: SortedScores::default() }
    }

    pub fn auc(&self) -> f64 {
        self.discrimination().auc
    }

    /// The AUC with which the scores tell the rows without an outcome from the rest. `None` if there are none.
    pub fn auc_of_undecided(&self) -> Option<f64> {
        let Self { goods, bads, undecided } = self;
        let weight_below = |key: i64| goods.placement(key) * goods.total() + bads.placement(key) * bads.total();
        // Every thousandth of them is enough.
        let rows = undecided.between(i64::MIN, i64::MAX).step_by(undecided.keys.len().div_ceil(1000).max(1));
        let mut sum = 0.0;
        let mut total = 0.0;
        for (log_odds, weight) in rows {
            sum += weight * weight_below(sortable(log_odds));
            total += weight * (goods.total() + bads.total());
        }
        (total > 0.0).then(|| sum / total)
    }

    /// With `rate`, the classes are weighted to that default rate.
    pub fn metrics(&self, rate: Option<f64>, rows_unseen: u64) -> Metrics {
        let Self { goods, bads, .. } = self;
        let total = goods.total() + bads.total();
        let class_weights = match rate {
            Some(rate) => ByClass { goods: (1.0 - rate) * total / goods.total(), bads: rate * total / bads.total() },
            None => ByClass { goods: 1.0, bads: 1.0 },
        };
        let cuts = self.decile_cuts(class_weights);
        let (Discrimination { auc, auc_std_error, ks }, deciles): (_, Vec<_>) = rayon::join(
            || self.discrimination(),
            || cuts.par_windows(2).map(|cut| self.decile(cut[0], cut[1], class_weights)).collect(),
        );
        let squares: f64 = deciles.iter().map(|decile| decile.errors.goods.square + decile.errors.bads.square).sum();
        let losses: f64 = deciles.iter().map(|decile| decile.errors.goods.loss + decile.errors.bads.loss).sum();
        Metrics {
            auc,
            auc_std_error,
            auc_interval: auc_std_error.map(|error| auc_interval(auc, error, NullDistribution::NORMAL)),
            gini: 2.0 * auc - 1.0,
            ks,
            brier: Some(squares / total),
            log_loss: Some((losses / total).min(f64::MAX)),
            rows: (goods.keys.len() + bads.keys.len()) as u64,
            positives: bads.keys.len() as u64,
            rows_unseen,
            independent_loans: None,
            time: None,
            roc: self.roc(),
            calibration: deciles.iter().filter(|decile| !decile.totals.is_empty()).map(calibration).collect(),
        }
    }

    /// Walks up through the bads' distinct scores. The goods between two of them all have the same placement.
    fn discrimination(&self) -> Discrimination {
        let Self { goods, bads, .. } = self;
        let totals = Totals { goods: goods.total(), bads: bads.total() };
        let mut auc = 0.0;
        let mut ks = 0f64;
        let mut squares = ByClass { goods: 0.0, bads: 0.0 };
        let mut next = ByClass { goods: 0, bads: 0 };
        for run in bads.keys.chunk_by(|a, b| a == b) {
            let below = next.goods + goods.keys[next.goods..].iter().take_while(|key| **key < run[0]).count();
            let through = below + goods.keys[below..].iter().take_while(|key| **key == run[0]).count();
            // The shares of each class that are done with, that are below this score, and that are not above it.
            let goods_done = goods.before(next.goods) / totals.goods;
            let goods_below = goods.before(below) / totals.goods;
            let goods_through = goods.before(through) / totals.goods;
            let bads_below = bads.before(next.bads) / totals.bads;
            let bads_through = bads.before(next.bads + run.len()) / totals.bads;

            let placement = (goods_below + goods_through) / 2.0;
            auc += (bads_through - bads_below) * placement;
            squares.bads += (bads_through - bads_below) * placement.powi(2);
            squares.goods += (goods_below - goods_done) * (1.0 - bads_below).powi(2)
                + (goods_through - goods_below) * (1.0 - (bads_below + bads_through) / 2.0).powi(2);
            ks = ks.max((goods_below - bads_below).abs()).max((goods_through - bads_through).abs());
            next = ByClass { goods: through, bads: next.bads + run.len() };
        }
        Discrimination { auc: auc.min(1.0), auc_std_error: self.std_error(squares, auc), ks }
    }

    /// From the mean squares of the goods' and the bads' placements, and the mean that they share.
    pub(super) fn std_error(&self, squares: ByClass<f64>, mean: f64) -> Option<f64> {
        let variance = |class: &SortedScores, squares: f64| {
            (class.total() > 1.0).then(|| (squares - mean * mean).max(0.0) / (class.total() - 1.0))
        };
        Some((variance(&self.goods, squares.goods)? + variance(&self.bads, squares.bads)?).sqrt())
    }

    /// The keys between which the deciles lie. Equal scores stay together.
    fn decile_cuts(&self, class_weights: ByClass<f64>) -> Vec<i64> {
        let weight_below =
            |key: i64| class_weights.goods * self.goods.below(key) + class_weights.bads * self.bads.below(key);
        let mut cuts = vec![i64::MIN];
        for tenth in 1..10 {
            let wanted = weight_below(i64::MAX) * f64::from(tenth) / 10.0 * (1.0 - 1e-12);
            let first_key = |class: &SortedScores| {
                let position = class.keys.partition_point(|key| weight_below(*key) < wanted);
                class.keys.get(position).copied().unwrap_or(i64::MAX)
            };
            cuts.push(first_key(&self.goods).min(first_key(&self.bads)));
        }
        cuts.push(i64::MAX);
        cuts
    }

    /// The rows from the key `low`, up to but not including `high`.
    fn decile(&self, low: i64, high: i64, class_weights: ByClass<f64>) -> DecileSums {
        let Self { goods, bads, .. } = self;
        DecileSums {
            totals: Totals {
                goods: class_weights.goods * (goods.below(high) - goods.below(low)),
                bads: class_weights.bads * (bads.below(high) - bads.below(low)),
            },
            errors: ByClass {
                goods: goods.errors(low, high, GOOD).times(class_weights.goods),
                bads: bads.errors(low, high, BAD).times(class_weights.bads),
            },
        }
    }

    fn roc(&self) -> Vec<RocPoint> {
        let mut keys = Vec::new();
        for class in [&self.goods, &self.bads] {
            keys.extend((0..=ROC_STEPS).map(|step| class.keys[(class.keys.len() - 1) * step / ROC_STEPS]));
        }
        keys.sort_unstable_by(|a, b| b.cmp(a));
        keys.dedup();
        let mut points = vec![RocPoint { threshold: 1.0, fpr: 0.0, tpr: 0.0 }];
        for key in keys {
            points.push(RocPoint {
                threshold: sigmoid(unsortable(key)),
                fpr: 1.0 - self.goods.below(key) / self.goods.total(),
                tpr: 1.0 - self.bads.below(key) / self.bads.total(),
            });
        }
        points
    }
}

pub(super) fn auc_interval(auc: f64, std_error: f64, distribution: NullDistribution) -> [f64; 2] {
    distribution.interval(auc, std_error).map(|end| end.clamp(0.0, 1.0))
}

fn calibration(decile: &DecileSums) -> Decile {
    let DecileSums { totals, errors } = decile;
    // A good's miss is p, and a bad's is 1 − p.
    let expected_bads = errors.goods.miss + totals.bads - errors.bads.miss;
    Decile { count: totals.sum(), predicted: expected_bads / totals.sum(), observed: totals.rate() }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::evaluation::paired_test;

    /// Each row's placement among the other class, from all pairs.
    fn placements(scores: &[f64], outcomes: &[u8], class: u8) -> Vec<f64> {
        let of = |class| scores.iter().zip(outcomes).filter(move |(_, y)| **y == class).map(|(score, _)| *score);
        let win = |bad: f64, good: f64| f64::from(u8::from(bad > good)) + f64::from(u8::from(bad == good)) / 2.0;
        let wins = |own: f64| {
            of(1 - class).map(|other| if class == BAD { win(own, other) } else { win(other, own) }).sum::<f64>()
        };
        of(class).map(|own| wins(own) / of(1 - class).count() as f64).collect()
    }

    fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
        let count = values.len() as f64;
        values.sum::<f64>() / count
    }

    fn variance_of_mean(values: &[f64]) -> f64 {
        let centre = mean(values.iter().copied());
        mean(values.iter().map(|value| (value - centre).powi(2))) / (values.len() - 1) as f64
    }

    #[test]
    fn matches_the_definitions_over_all_pairs_with_ties_and_weights() {
        let mut random = fastrand::Rng::with_seed(3);
        let outcomes: Vec<u8> = (0..300).map(|_| u8::from(random.f64() < 0.3)).collect();
        let [a, b] = [(); 2].map(|()| {
            outcomes.iter().map(|y| f64::from(random.i32(-9..9) + 3 * i32::from(*y)) / 4.0).collect::<Vec<_>>()
        });
        let weights: Vec<usize> = outcomes.iter().map(|_| random.usize(1..4)).collect();
        let rows = Rows::new(
            vec![outcomes.clone()],
            Some(Arc::new(vec![weights.iter().map(|weight| *weight as f64).collect()])),
        );
        let first = vec![a.clone()];
        let second = vec![b.clone()];
        let rankings = [Ranking::new(&first, &rows), Ranking::new(&second, &rows)];
        let found = rankings[0].metrics(None, 0);
        let test = paired_test([&first, &second], rankings.each_ref(), &rows);

        let repeated: Vec<_> = weights.iter().enumerate().flat_map(|(row, weight)| vec![row; *weight]).collect();
        let y: Vec<_> = repeated.iter().map(|row| outcomes[*row]).collect();
        let [a, b] = [a, b].map(|scores| repeated.iter().map(|row| scores[*row]).collect::<Vec<_>>());
        let own = [GOOD, BAD].map(|class| placements(&a, &y, class));
        let gaps = [GOOD, BAD].map(|class| {
            own[usize::from(class)].iter().zip(placements(&b, &y, class)).map(|(a, b)| a - b).collect::<Vec<_>>()
        });
        let share = |class, cut: f64| {
            mean(
                a.iter()
                    .zip(&y)
                    .filter(|(_, y)| **y == class)
                    .map(|(s, _)| f64::from(u8::from(*s <= cut)))
                    .collect::<Vec<_>>()
                    .into_iter(),
            )
        };
        let misses = || a.iter().zip(&y).map(|(score, y)| (f64::from(*y) - sigmoid(*score)).abs());
        for (found, expected) in [
            (found.auc, mean(own[1].iter().copied())),
            (found.auc_std_error.unwrap(), (variance_of_mean(&own[0]) + variance_of_mean(&own[1])).sqrt()),
            (found.ks, a.iter().map(|cut| (share(GOOD, *cut) - share(BAD, *cut)).abs()).fold(0.0, f64::max)),
            (found.brier.unwrap(), mean(misses().map(|miss| miss * miss))),
            (found.log_loss.unwrap(), mean(misses().map(|miss| -(1.0 - miss).ln()))),
            (
                found.calibration.iter().map(|each| each.count * each.predicted).sum::<f64>() / y.len() as f64,
                mean(a.iter().map(|score| sigmoid(*score))),
            ),
            (test.difference, mean(gaps[1].iter().copied())),
            (test.std_error.unwrap(), (variance_of_mean(&gaps[0]) + variance_of_mean(&gaps[1])).sqrt()),
        ] {
            assert!((found - expected).abs() < 1e-12, "{found} {expected}");
        }
    }

    #[test]
    fn deciles_of_distinct_scores_are_equal() {
        let rows = Rows::new(vec![(0..200).map(|row| u8::from(row % 3 == 0)).collect()], None);
        let metrics = Ranking::new(&vec![(0..200).map(|row| f64::from(row) / 50.0).collect()], &rows).metrics(None, 0);
        assert_eq!(metrics.calibration.iter().map(|decile| decile.count).collect::<Vec<_>>(), [20.0; 10]);
    }
}
