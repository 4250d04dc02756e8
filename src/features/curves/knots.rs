//! Where a number's curve may bend.

use super::{CurveRequest, jumps};
use crate::features::{Distinct, Sample};

/// The rows that knots are chosen from.
pub const SAMPLE_ROWS: usize = 16_384;
/// A value that this share of the rows have may behave unlike its neighbours, as a balance of 0 does.
const HEAVY_SHARE: f64 = 1.0 / 16.0;
/// The share of the rows that lie beyond the first knot, and beyond the last.
const END_SHARE: f64 = 0.001;
/// Knots closer than this would make a slope overflow.
const LEAST_GAP: f64 = 1e-200;

/// The knots to aim for in each curve. A wide table gets fewer, since the curves are solved together. A flag or a small
/// count needs only a knot for each of its values, and leaves the rest to others.
pub fn count(requests: &[CurveRequest]) -> usize {
    const IN_ALL: usize = 1200;
    const FEWEST: usize = 4;
    const MOST: usize = 24;
    let numbers = requests.iter().map(|request| request.variable).filter(|variable| variable.categories.is_none());
    let values: Vec<_> = numbers.map(|number| number.about().values.as_ref().map_or(MOST, Vec::len)).collect();
    let is_affordable = |count: &usize| values.iter().map(|values| values.min(count)).sum::<usize>() <= IN_ALL;
    (FEWEST..=MOST).rfind(is_affordable).unwrap_or(FEWEST)
}

/// Close to the normal quantile of `share`: Tukey's lambda distribution, with λ = 0.14.
pub fn normal_score(share: f64) -> f64 {
    let share = share.clamp(1e-4, 1.0 - 1e-4);
    4.91 * (libm::pow(share, 0.14) - libm::pow(1.0 - share, 0.14))
}

/// Stretches the ends of the quantile scale, where risk often changes fastest. Knots are evenly spaced on the result.
pub fn stretched(share: f64) -> f64 {
    share + 0.2 * normal_score(share)
}

#[derive(Clone, Debug, Default)]
pub struct Knots {
    /// At least one, in rising order. Each is a value that some row has.
    pub values: Vec<f64>,
    /// The positions of those that come just after a jump in the default rate.
    pub jumps: Vec<usize>,
}

pub fn choose(request: &CurveRequest, evidence_weight: f64, sample: &Sample, count: usize) -> Knots {
    let distinct = sample.distinct(request.variable, &request.variable.placeholders);
    let mut knots: Vec<_> = if distinct.len() <= count {
        // The sample may have missed the rare values at either end.
        distinct.iter().map(|each| each.value).chain([request.min, request.max]).collect()
    } else {
        spread_over(&distinct, count)
    };
    let after_jumps = if distinct.len() > count { jumps::find(&distinct, evidence_weight) } else { Vec::new() };
    for after in &after_jumps {
        knots.extend([distinct[after - 1].value, distinct[*after].value]);
    }
    knots.sort_by(f64::total_cmp);
    knots.dedup_by(|next, previous| *next - *previous < LEAST_GAP);
    let is_jump = |knot: &usize| after_jumps.iter().any(|after| distinct[*after].value == knots[*knot]);
    Knots { jumps: (1..knots.len()).filter(is_jump).collect(), values: knots }
}

/// A knot at each heavy value and on both sides of it, and the rest at quantiles of the other values.
fn spread_over(distinct: &[Distinct], count: usize) -> Vec<f64> {
    let total: f64 = distinct.iter().map(|each| each.totals.sum()).sum();
    let heavy_weight = total * HEAVY_SHARE.max(1.0 / count as f64);
    let mut knots = Vec::new();
    let mut light = Vec::new();
    for (at, each) in distinct.iter().enumerate() {
        if each.totals.sum() > heavy_weight {
            let with_neighbours = at.saturating_sub(1)..distinct.len().min(at + 2);
            knots.extend(distinct[with_neighbours].iter().map(|each| each.value));
        } else {
            light.push(each);
        }
    }
    let heavy_count = distinct.len() - light.len();
    let light_total: f64 = light.iter().map(|each| each.totals.sum()).sum();
    let mut shares = quantile_shares((count - heavy_count).max(3)).into_iter().peekable();
    let mut so_far = 0.0;
    for each in light {
        so_far += each.totals.sum();
        while shares.next_if(|share| share * light_total <= so_far).is_some() {
            knots.push(each.value);
        }
    }
    knots
}

/// `count` shares that are evenly spaced once stretched.
fn quantile_shares(count: usize) -> Vec<f64> {
    let first = stretched(END_SHARE);
    let step = (stretched(1.0 - END_SHARE) - first) / (count - 1) as f64;
    (0..count).map(|at| unstretched(first + step * at as f64)).collect()
}

/// By bisection.
fn unstretched(target: f64) -> f64 {
    let mut low = 0.0;
    let mut high = 1.0;
    for _ in 0..20 {
        let middle = (low + high) / 2.0;
        if stretched(middle) < target {
            low = middle;
        } else {
            high = middle;
        }
    }
    low
}
