//! Chooses the penalty: the priors' variances, by the marginal likelihood.
//!
//! The update is Fellner and Schall's, in which a prior's variance becomes the size of its terms over their degrees of
//! freedom. It is tempered by what the priors of one kind say together: their standard deviations are taken to be
//! half-normal. That lets a noise feature's fall towards 0, and keeps one that the data say little about near the rest.

use std::collections::BTreeMap;

use crate::features::curves::{CurveDesign, Effect, PriorKind};
use crate::solver::objective::Penalty;

/// Degrees of freedom in favour of a kind's mean variance staying as it is, for a kind of which the data say nothing.
const INERTIA: f64 = 0.1;
/// A prior with this variance has no effect left.
const LEAST_VARIANCE: f64 = 1e-8;
/// An effect that separates the classes would raise its variance for ever.
const MOST_VARIANCE: f64 = 30.0;

pub fn penalty(design: &CurveDesign) -> Penalty {
    let mut penalty = Penalty { ridge: vec![0.0], l1: 0.0, signs: vec![0.0] };
    for effect in &design.effects {
        let evidence = design.evidence(effect.source);
        penalty.ridge.extend(term_variances(effect).iter().map(|variance| 1.0 / (evidence * variance)));
        penalty.signs.extend(&effect.signs);
    }
    penalty
}

fn term_variances(effect: &Effect) -> Vec<f64> {
    let mut variances = vec![0.0; effect.terms.len()];
    for prior in &effect.priors {
        for (variance, scale) in variances[prior.terms.clone()].iter_mut().zip(&prior.scales) {
            *variance += prior.variance * scale;
        }
    }
    variances
}

/// What the fit says of one prior's variance.
#[derive(Clone, Copy, Default)]
struct Observed {
    /// The sum of the squared estimates, each over its scale.
    size: f64,
    freedom: f64,
}

impl Observed {
    /// The likeliest variance v, which solves size / v − freedom + 1 − v / `kind_mean` = 0.
    fn variance(self, kind_mean: f64) -> f64 {
        let half_slope = (self.freedom - 1.0) / 2.0;
        kind_mean * ((half_slope * half_slope + self.size / kind_mean).sqrt() - half_slope)
    }
}

/// Sums over the priors of one kind.
#[derive(Default)]
struct Pool {
    priors: f64,
    variance: f64,
    /// Each size is over its prior's variance, so this equals `freedom` once the variances are right.
    relative_size: f64,
    freedom: f64,
}

impl Pool {
    fn add(&mut self, variance: f64, observed: Observed) {
        self.priors += 1.0;
        self.variance += variance;
        self.relative_size += observed.size / variance;
        self.freedom += observed.freedom;
    }

    /// The mean variance, after Fellner and Schall's update of them all by one factor.
    fn mean(&self) -> f64 {
        self.variance / self.priors * (self.relative_size + INERTIA) / (self.freedom + INERTIA)
    }
}

/// `freedom` is by term.
pub fn update(design: &mut CurveDesign, theta: &[f64], freedom: &[f64]) {
    let mut observed = Vec::new();
    for effect in &design.effects {
        observed.extend(observe(effect, &theta[effect.terms.clone()], &freedom[effect.terms.clone()]));
    }
    let priors: Vec<_> = design.effects.iter_mut().flat_map(|effect| &mut effect.priors).collect();
    let mut pools: BTreeMap<PriorKind, Pool> = BTreeMap::new();
    for (prior, observed) in priors.iter().zip(&observed) {
        pools.entry(prior.kind).or_default().add(prior.variance, *observed);
    }
    for (prior, observed) in priors.into_iter().zip(observed) {
        prior.variance = observed.variance(pools[&prior.kind].mean()).clamp(LEAST_VARIANCE, MOST_VARIANCE);
    }
}

/// By prior. Where priors overlap, each accounts for a term in proportion to the variance that it gives it.
fn observe(effect: &Effect, theta: &[f64], freedom: &[f64]) -> Vec<Observed> {
    let variances = term_variances(effect);
    let mut by_prior = Vec::new();
    for prior in &effect.priors {
        let mut observed = Observed::default();
        for (term, scale) in prior.terms.clone().zip(&prior.scales) {
            let share = prior.variance * scale / variances[term];
            observed.size += share * prior.variance * theta[term].powi(2) / variances[term];
            observed.freedom += share * freedom[term];
        }
        by_prior.push(observed);
    }
    by_prior
}
