//! Finds features that predict too well to have been known before the outcome.

use rayon::prelude::*;

use super::Trained;
use crate::base::{Result, listed};
use crate::features::{BAD, ByClass, Categories, Encoding, Learnt, Rows, Sample, Totals, Variable};
use crate::model::{Warning, WarningCode};
use crate::train::estimator::Estimator;

/// A smaller table can look this good by chance.
const FEWEST_ROWS: f64 = 500.0;
/// So can a feature that ranks fewer rows of a class than this.
const FEWEST_OF_A_CLASS: f64 = 5.0;
const FEATURE_AUC: f64 = 0.97;
const MODEL_AUC: f64 = 0.99;
/// A range or a level leaks if it holds this share of the defaults, and this many, and this share of it defaulted.
const SHARE_OF_DEFAULTS: f64 = 0.2;
const FEWEST_DEFAULTS: f64 = 30.0;
const PURITY: f64 = 0.99;

const FOLDS: usize = 5;
/// Of a model that ranks too well, up to this many features are named, each with this much of the largest importance.
const MOST_NAMED: usize = 5;
const LEAST_IMPORTANCE: f64 = 0.25;

/// A number is tried on a small sample and then on a larger one. Only one that is still suspect is read whole.
const SCREENS: [Screen; 2] = [
    Screen { rows: ByClass { goods: 256, bads: 128 }, edges: 32, leniency: 0.35 },
    Screen { rows: ByClass { goods: 8192, bads: 1024 }, edges: 64, leniency: 0.7 },
];
/// The whole column is cut at the values of up to this many bads, which places a range to 0.05% of them.
const EXACT_EDGES: usize = 2048;

struct Screen {
    rows: ByClass<usize>,
    edges: usize,
    /// The part of a leaking range's defaults that a sample of this size is sure to show.
    leniency: f64,
}

/// The features that can all but tell the outcome by themselves, as positions among the model's.
pub struct Suspects(Vec<usize>);

impl Suspects {
    pub fn find(learnt: &Learnt, estimator: &Estimator) -> Result<Self> {
        let rows = learnt.rows;
        if rows.loans() < FEWEST_ROWS {
            return Ok(Self(Vec::new()));
        }
        let variables: Vec<_> = learnt.used().collect();
        let numbers = (0..variables.len()).filter(|at| variables[*at].0.categories.is_none()).collect();
        let mut leaking = leaking_numbers(estimator, &variables, numbers, rows)?;
        for (at, (variable, encoding)) in variables.iter().enumerate() {
            if let Some(categories) = &variable.categories
                && levels_leak(estimator, categories, encoding, rows)?
            {
                leaking.push(at);
            }
        }
        Ok(Self(leaking))
    }
}

pub fn warning(trained: &Trained, Suspects(leaking): &Suspects) -> Option<Warning> {
    let (features, finding) = if !leaking.is_empty() {
        (trained.names(|at, _| leaking.contains(&at)), "can all but tell by itself which loans defaulted".into())
    } else if trained.auc() >= MODEL_AUC && trained.learnt.rows.loans() >= FEWEST_ROWS {
        (largest_contributors(trained), format!("gave the model a training AUC of {:.3}", trained.auc()))
    } else {
        return None;
    };
    let message = format!(
        "{} {finding}. That usually means a column was filled in after the outcome, and will not be known when a loan is decided. Exclude it and fit again. If it is known in time, promote this version yourself.",
        listed(&features)
    );
    Some(Warning { code: WarningCode::Leak, features, message })
}

fn largest_contributors(trained: &Trained) -> Vec<String> {
    let mut features: Vec<_> =
        trained.features().iter().enumerate().map(|(at, feature)| (&feature.name, trained.importance(at))).collect();
    features.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let least = features.first().map_or(0.0, |(_, largest)| LEAST_IMPORTANCE * largest);
    let largest = features.into_iter().take(MOST_NAMED).filter(|(_, importance)| *importance >= least);
    largest.map(|(name, _)| name.clone()).collect()
}

/// What makes a leak, for rows that may be a sample.
struct Rule {
    least_auc: f64,
    /// The weight of the bads in a leaking range, and the goods that it may have for each.
    least_bads: f64,
    goods_per_bad: f64,
    /// Goods that it may have beyond those.
    spare_goods: f64,
    row_weight: f64,
}

impl Rule {
    fn exact(rows: &Rows) -> Self {
        Self {
            least_auc: FEATURE_AUC,
            least_bads: (SHARE_OF_DEFAULTS * rows.totals.bads).max(FEWEST_DEFAULTS * rows.row_weight()) * (1.0 - 1e-9),
            goods_per_bad: (1.0 - PURITY) / PURITY * (1.0 + 1e-9),
            spare_goods: 0.0,
            row_weight: rows.row_weight(),
        }
    }

    /// Loose enough that chance in the sample hides no leak.
    fn for_screen(rows: &Rows, screen: &Screen) -> Self {
        let exact = Self::exact(rows);
        Self {
            least_auc: 0.9,
            least_bads: screen.leniency * exact.least_bads,
            goods_per_bad: 3.0 * exact.goods_per_bad,
            spare_goods: 1.5 * rows.totals.goods / screen.rows.goods as f64,
            ..exact
        }
    }

    fn is_nearly_all_bad(&self, rows: Totals) -> bool {
        rows.bads >= self.least_bads && rows.goods <= self.goods_per_bad * rows.bads + self.spare_goods
    }

    /// Whether some run of neighbouring groups is nearly all bad.
    fn has_bad_range(&self, groups: &[Totals]) -> bool {
        let excess_goods = |totals: Totals| totals.goods - self.goods_per_bad * totals.bads;
        // Of the starts that leave a range enough bads, the best is the one with the most excess before it.
        let mut best_start: Option<Totals> = None;
        let mut next_start = 0;
        let mut before_next_start = Totals::default();
        let mut through_end = Totals::default();
        for (end, group) in groups.iter().enumerate() {
            through_end += *group;
            while next_start <= end && through_end.bads - before_next_start.bads >= self.least_bads {
                if best_start.is_none_or(|best| excess_goods(before_next_start) > excess_goods(best)) {
                    best_start = Some(before_next_start);
                }
                before_next_start += groups[next_start];
                next_start += 1;
            }
            if best_start.is_some_and(|start| self.is_nearly_all_bad(through_end - start)) {
                return true;
            }
        }
        false
    }

    /// Whether these groups, in their order or its reverse, rank their rows too well. They must hold at least half of
    /// each class of `all`.
    fn ranks_too_well(&self, groups: &[Totals], all: Totals) -> bool {
        let ranked: Totals = groups.iter().copied().sum();
        let is_enough = |ranked: f64, all: f64| ranked >= (all / 2.0).max(FEWEST_OF_A_CLASS * self.row_weight);
        let auc = auc(groups);
        is_enough(ranked.goods, all.goods) && is_enough(ranked.bads, all.bads) && auc.max(1.0 - auc) >= self.least_auc
    }
}

/// Of groups in rising order of score, where the rows of a group tie.
fn auc(groups: &[Totals]) -> f64 {
    let mut below = Totals::default();
    let mut wins = 0.0;
    for group in groups {
        wins += group.bads * (below.goods + group.goods / 2.0);
        below += *group;
    }
    wins / below.goods / below.bads
}

/// Those of the `suspects`, which are positions among the `variables`, that leak.
fn leaking_numbers(
    estimator: &Estimator,
    variables: &[(&Variable, &Encoding)],
    mut suspects: Vec<usize>,
    rows: &Rows,
) -> Result<Vec<usize>> {
    for screen in &SCREENS {
        if suspects.is_empty() || rows.count() as usize <= screen.rows.sum() {
            break;
        }
        let sample = Sample::of_size(rows, screen.rows);
        let rule = Rule::for_screen(rows, screen);
        let is_suspect = |at: &usize| {
            let (variable, _) = variables[*at];
            let values = variable.values_at(&sample.places);
            let mut histogram = Histogram::new(variable, &values, &sample.outcomes, screen.edges);
            histogram.add(&values, &sample.outcomes, &sample.weights);
            histogram.leaks(variable, &rule)
        };
        suspects = suspects.into_par_iter().with_min_len(32).filter(is_suspect).collect();
    }
    if suspects.is_empty() {
        return Ok(suspects);
    }
    let sample = Sample::of_size(rows, ByClass { goods: 1, bads: EXACT_EDGES });
    let leaks = |at: &usize| {
        let (variable, _) = variables[*at];
        let mut values = variable.values_at(&sample.places);
        let mut histogram = Histogram::new(variable, &values, &sample.outcomes, EXACT_EDGES);
        let mut weights = Vec::new();
        for (block, outcomes) in rows.outcomes.iter().enumerate() {
            if estimator.control.check().is_err() {
                return false;
            }
            variable.numbers(block).decode(&mut values);
            rows.effective_weights(block, &mut weights);
            histogram.add(&values, outcomes, &weights);
        }
        histogram.leaks(variable, &Rule::exact(rows))
    };
    let leaking = suspects.into_par_iter().filter(leaks).collect();
    estimator.control.check()?;
    Ok(leaking)
}

/// A number's goods and bads, in groups that are cut at values which bads have.
struct Histogram {
    edges: Vec<f64>,
    /// Below the first edge, at it, between it and the second, at that, and so on.
    groups: Vec<Totals>,
    missing: Totals,
}

impl Histogram {
    /// Takes about `count` edges from the bads of a sample.
    fn new(variable: &Variable, values: &[f64], outcomes: &[u8], count: usize) -> Self {
        let bads = values.iter().zip(outcomes).filter(|(value, outcome)| **outcome == BAD && !value.is_nan());
        let mut bads: Vec<_> = bads.map(|(value, _)| *value).collect();
        bads.sort_unstable_by(f64::total_cmp);
        let mut edges: Vec<_> = bads.iter().copied().step_by((bads.len() / count).max(1)).collect();
        edges.extend(bads.last().into_iter().chain(&variable.placeholders));
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        Self { groups: vec![Totals::default(); 2 * edges.len() + 1], edges, missing: Totals::default() }
    }

    fn group(&self, value: f64) -> usize {
        let below = self.edges.partition_point(|edge| *edge < value);
        2 * below + usize::from(self.edges.get(below) == Some(&value))
    }

    fn add(&mut self, values: &[f64], outcomes: &[u8], weights: &[f64]) {
        for ((value, outcome), weight) in values.iter().zip(outcomes).zip(weights) {
            let group = self.group(*value);
            let totals = if value.is_nan() { &mut self.missing } else { &mut self.groups[group] };
            *totals.of_mut(*outcome) += weight;
        }
    }

    fn leaks(mut self, variable: &Variable, rule: &Rule) -> bool {
        let all = self.groups.iter().copied().sum::<Totals>() + self.missing;
        if rule.is_nearly_all_bad(self.missing)
            || rule.has_bad_range(&self.groups)
            || rule.ranks_too_well(&self.groups, all)
        {
            return true;
        }
        // A placeholder's place in the order means nothing, and could hide how well the amounts rank.
        for placeholder in &variable.placeholders {
            let group = self.group(*placeholder);
            self.groups[group] = Totals::default();
        }
        rule.ranks_too_well(&self.groups, all)
    }
}

fn levels_leak(estimator: &Estimator, categories: &Categories, encoding: &Encoding, rows: &Rows) -> Result<bool> {
    let rule = Rule::exact(rows);
    let totals = encoding.level_totals(categories, rows);
    if totals.iter().any(|level| rule.is_nearly_all_bad(*level)) {
        return Ok(true);
    }
    // No order of the levels ranks the rows better than that of their own rates.
    let own_rates =
        totals.iter().filter(|level| !level.is_empty()).map(|level| Rated { rate: level.rate(), rows: *level });
    if !rule.ranks_too_well(&by_rate(own_rates.collect()), rows.totals) {
        return Ok(false);
    }
    // Many thin levels rank their own rows well by chance, and other rows not at all.
    let mut tested = Vec::new();
    for split in estimator.folds(rows, FOLDS, 0)? {
        estimator.control.check()?;
        for (train, test) in categories.totals(&split.train).into_iter().zip(categories.totals(&split.test)) {
            let rate = if train.is_empty() { rows.totals.rate() } else { train.rate() };
            tested.push(Rated { rate, rows: test });
        }
    }
    let groups = by_rate(tested);
    Ok(auc(&groups) > 0.5 && rule.ranks_too_well(&groups, rows.totals))
}

/// Rows that are scored by one default rate.
struct Rated {
    rate: f64,
    rows: Totals,
}

/// Groups in rising order of rate, with equal rates together.
fn by_rate(mut rated: Vec<Rated>) -> Vec<Totals> {
    rated.sort_by(|a, b| a.rate.total_cmp(&b.rate));
    rated.chunk_by(|a, b| a.rate == b.rate).map(|same| same.iter().map(|each| each.rows).sum()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_for_a_bad_range_matches_trying_them_all() {
        let mut random = fastrand::Rng::with_seed(2);
        let rule = Rule { least_auc: 1.0, least_bads: 30.0, goods_per_bad: 0.125, spare_goods: 0.0, row_weight: 1.0 };
        let mut found = 0;
        for _ in 0..500 {
            let groups: Vec<_> =
                (0..12).map(|_| Totals { goods: random.u8(..5).into(), bads: random.u8(..14).into() }).collect();
            let mut ranges = (0..12).flat_map(|start| (start..=12).map(move |end| start..end));
            let expected = ranges.any(|range| rule.is_nearly_all_bad(groups[range].iter().copied().sum()));
            assert_eq!(rule.has_bad_range(&groups), expected, "{groups:?}");
            found += usize::from(expected);
        }
        assert!((50..450).contains(&found));
    }
}
