//! Finds features that predict too well to have been known before the outcome.

use rayon::prelude::*;

use super::signal::{chi_square_of_auc, ranks_beyond_chance};
use super::strength::Strength;
use super::{Finding, Trained};
use crate::base::{Result, listed};
use crate::cell::words;
use crate::features::{BAD, ByClass, Categories, Encoding, Learnt, Rows, Sample, Totals, Variable};
use crate::model::CheckStatus;
use crate::train::Plan;
use crate::train::estimator::Estimator;

/// With this many rows and [`SURE_DEFAULTS`], no honest feature has a range that is nearly all bad.
const SURE_ROWS: f64 = 500.0;
const SURE_DEFAULTS: f64 = 30.0;
/// With fewer, such a range must be this unlikely, given the default rate beside it: once in ten million.
const LOG_CHANCE: f64 = -16.0;
/// The rate beside a range is that of at least this many rows.
const NEIGHBOURS: f64 = 20.0;
/// Chance gives an AUC this χ² once in five million features.
const BEYOND_CHANCE: f64 = 27.0;
/// A feature whose name says that it comes after the decision is a leak from this AUC on.
const NAMED_AUC: f64 = 0.8;
const FEATURE_AUC: f64 = 0.97;
const MODEL_AUC: f64 = 0.99;
/// A range or a level leaks if it holds this share of the defaults, and this many, and this share of it defaulted.
const SHARE_OF_DEFAULTS: f64 = 0.2;
const FEWEST_DEFAULTS: f64 = 4.0;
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
pub fn find(learnt: &Learnt, estimator: &Estimator) -> Result<Vec<usize>> {
    let rows = learnt.rows;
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
    Ok(leaking)
}

pub fn check(plan: &Plan, trained: &Trained, leaking: &[usize], strengths: &[Strength]) -> Finding {
    /// Many terms can sort a few rows perfectly, which is no leak.
    const CHANCE_OF_MODEL: f64 = 1e-6;
    let is_late = |at: usize, name: &str| {
        strengths.get(at).is_some_and(|each| each.auc >= NAMED_AUC) && comes_after_the_decision(name)
    };
    let features = trained.names(|at, feature| leaking.contains(&at) || is_late(at, &feature.name));
    let (features, finding) = if !leaking.is_empty() {
        (features, "can all but tell by itself which loans defaulted".into())
    } else if !features.is_empty() {
        (features, "predicts very well, and is named like something that comes after the decision".into())
    } else if trained.auc >= MODEL_AUC && ranks_beyond_chance(plan, trained, CHANCE_OF_MODEL) {
        (largest_contributors(trained), format!("gave the model a training AUC of {:.3}", trained.auc))
    } else {
        return Finding::pass("No feature seems to have been filled in after the outcome.");
    };
    let message = format!(
        "{} {finding}. That usually means a column was filled in after the outcome, and will not be known when a loan is decided. Exclude it and fit again. If it is known in time, promote this version yourself.",
        listed(&features)
    );
    Finding { status: CheckStatus::Fail, features, message }
}

fn comes_after_the_decision(name: &str) -> bool {
    const PHRASES: &str = "lastfico lastpymnt lastpayment lastcreditpull nextpymnt nextpayment totalpymnt totalpayment totalpaid \
        totalrec totalrepaid amountpaid amountrepaid principalpaid principalpayments outprncp recover writeoff writtenoff \
        chargeoff chargedoff collectionfee settlement hardship lossamount lossgivendefault defaultdate foreclosure repossess";
    const OF_THE_PAST: &str = "prior previous prev past ever history hist within before";
    let words = words(name);
    let joined = words.concat();
    let is_history = words.iter().any(|word| OF_THE_PAST.split(' ').any(|past| past == word));
    !is_history && PHRASES.split(' ').any(|phrase| joined.contains(phrase))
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
    /// The weight of one independent loan.
    row_weight: f64,
    /// A range that is nearly all bad is a leak from this weight of bads on, whatever lies beside it.
    sure_bads: f64,
    /// Of all rows.
    rate: f64,
}

impl Rule {
    fn exact(rows: &Rows) -> Self {
        Self {
            least_auc: FEATURE_AUC,
            least_bads: (SHARE_OF_DEFAULTS * rows.totals.bads).max(FEWEST_DEFAULTS * rows.evidence_weight())
                * (1.0 - 1e-9),
            goods_per_bad: (1.0 - PURITY) / PURITY * (1.0 + 1e-9),
            spare_goods: 0.0,
            row_weight: rows.evidence_weight(),
            sure_bads: if rows.independent_loans() >= SURE_ROWS {
                SURE_DEFAULTS * rows.evidence_weight() * (1.0 - 1e-9)
            } else {
                f64::INFINITY
            },
            rate: rows.totals.rate(),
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
            sure_bads: 0.0,
            ..exact
        }
    }

    fn is_nearly_all_bad(&self, rows: Totals) -> bool {
        rows.bads >= self.least_bads && rows.goods <= self.goods_per_bad * rows.bads + self.spare_goods
    }

    /// Whether chance could not have left a `range` nearly all bad, where the rows `beside` it default as they do.
    fn is_beyond_chance(&self, range: Totals, beside: Totals) -> bool {
        let rate = ((beside.bads + self.row_weight * self.rate) / (beside.sum() + self.row_weight)).max(self.rate);
        let log_chance = range.bads / self.row_weight * libm::log(rate);
        self.is_nearly_all_bad(range) && (range.bads >= self.sure_bads || log_chance <= LOG_CHANCE)
    }

    /// For a level, or for the missing values.
    fn stands_out(&self, rows: Totals) -> bool {
        self.is_beyond_chance(rows, Totals::default())
    }

    fn has_leaking_range(&self, groups: &[Totals]) -> bool {
        let sure = Self { least_bads: self.least_bads.max(self.sure_bads), ..*self };
        sure.has_bad_range(groups) || self.has_sheer_range(groups)
    }

    /// Whether a run of groups without any good is beyond chance. The worst end of an honest feature can be all bad, but
    /// then the rows next to it are mostly bad too.
    fn has_sheer_range(&self, groups: &[Totals]) -> bool {
        let nearest = |groups: &mut dyn Iterator<Item = &Totals>| {
            let mut beside = Totals::default();
            for group in groups {
                if beside.sum() >= NEIGHBOURS * self.row_weight {
                    break;
                }
                beside += *group;
            }
            beside
        };
        let mut start = 0;
        for run in groups.split(|group| group.goods > 0.0) {
            let range: Totals = run.iter().copied().sum();
            if range.bads >= self.least_bads {
                let sides =
                    [nearest(&mut groups[..start].iter().rev()), nearest(&mut groups[start + run.len()..].iter())];
                if sides.iter().all(|beside| self.is_beyond_chance(range, *beside)) {
                    return true;
                }
            }
            start += run.len() + 1;
        }
        false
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
        let auc = auc(groups);
        let information = ranked.goods * ranked.rate() / self.row_weight;
        // A screen's sample has too few rows to ask that of, and its suspects are read whole.
        let is_beyond_chance = self.sure_bads == 0.0 || chi_square_of_auc(auc, information) >= BEYOND_CHANCE;
        ranked.goods >= all.goods / 2.0
            && ranked.bads >= all.bads / 2.0
            && auc.max(1.0 - auc) >= self.least_auc
            && is_beyond_chance
    }
}

/// Of groups in rising order of score, where the rows of a group tie.
pub fn auc(groups: &[Totals]) -> f64 {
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
        if rule.stands_out(self.missing)
            || rule.has_leaking_range(&self.groups)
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
    if totals.iter().any(|level| rule.stands_out(*level)) {
        return Ok(true);
    }
    if !rule.ranks_too_well(&by_own_rate(&totals), rows.totals) {
        return Ok(false);
    }
    let groups = by_rate_in_other_folds(estimator, categories, rows)?;
    Ok(auc(&groups) > 0.5 && rule.ranks_too_well(&groups, rows.totals))
}

/// No order of some levels ranks their rows better than this.
pub fn by_own_rate(levels: &[Totals]) -> Vec<Totals> {
    by_rate(
        levels
            .iter()
            .filter(|level| !level.is_empty())
            .map(|level| Rated { rate: level.rate(), rows: *level })
            .collect(),
    )
}

/// Many thin levels rank their own rows well by chance, and other rows not at all.
pub fn by_rate_in_other_folds(estimator: &Estimator, categories: &Categories, rows: &Rows) -> Result<Vec<Totals>> {
    let mut tested = Vec::new();
    for split in estimator.folds(rows, FOLDS, 0)? {
        estimator.control.check()?;
        for (train, test) in categories.totals(&split.train).into_iter().zip(categories.totals(&split.test)) {
            let rate = if train.is_empty() { rows.totals.rate() } else { train.rate() };
            tested.push(Rated { rate, rows: test });
        }
    }
    Ok(by_rate(tested))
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
        let rule = Rule {
            least_auc: 1.0,
            least_bads: 30.0,
            goods_per_bad: 0.125,
            spare_goods: 0.0,
            row_weight: 1.0,
            sure_bads: 0.0,
            rate: 0.5,
        };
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
