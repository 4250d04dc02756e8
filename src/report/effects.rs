//! What each feature adds to the log-odds, gathered from wherever the model keeps it.

use foldhash::HashMap;

use crate::model::{Bands, Bin, Card, Coefficient, Curve, FeatureFigures, Field, FieldType, Model, Scorecard, Terms};

/// All that a model holds about one feature.
pub struct Described<'a> {
    pub feature: &'a Field,
    pub figures: FeatureFigures,
    pub reason_code: Option<&'a str>,
    model: &'a Model,
    pub terms: Vec<&'a Coefficient>,
    pub card: Option<&'a Card>,
    pub curve: Option<&'a Curve>,
    pub bands: Option<&'a Bands>,
    /// The training mean of its own terms. Its pairs are shown apart.
    mean: f64,
}

/// A level, the missing value or a placeholder, with its effect.
pub struct Step {
    pub name: String,
    pub effect: f64,
}

/// A corner of the line that shows a number's effect.
#[derive(Clone, Copy)]
pub struct Corner {
    pub x: f64,
    pub effect: f64,
    pub std_error: Option<f64>,
}

/// The features in the model's order.
pub fn describe(model: &Model) -> Vec<Described<'_>> {
    let mut terms: HashMap<&str, Vec<&Coefficient>> = HashMap::default();
    for term in model.predictor.terms.coefficients() {
        terms.entry(&term.feature).or_default().push(term);
    }
    let mut cards: HashMap<&str, &Card> = HashMap::default();
    let mut curves: HashMap<&str, &Curve> = HashMap::default();
    match &model.predictor.terms {
        Terms::Linear(_) => {}
        Terms::Scorecard(scorecard) => cards.extend(scorecard.cards.iter().map(|card| (&*card.feature, card))),
        Terms::Curves { curves: all, .. } => curves.extend(all.iter().map(|curve| (&*curve.feature, curve))),
    }
    let measurements = &model.measurements;
    let mut described = Vec::new();
    for (index, feature) in model.predictor.features.iter().enumerate() {
        let curve = curves.get(&*feature.name).copied();
        described.push(Described {
            feature,
            terms: terms.remove(&*feature.name).unwrap_or_default(),
            card: cards.get(&*feature.name).copied(),
            curve,
            model,
            figures: measurements.of_feature(index),
            reason_code: model.policy.reason_codes.get(&feature.name).map(String::as_str),
            mean: measurements.means.effect(index).unwrap_or(0.0),
            bands: measurements.baseline.as_ref().and_then(|baseline| baseline.features.get(index)),
        });
    }
    described
}

/// Whether a term multiplies a number or a weight of evidence. Any other term is 0 or 1.
pub fn is_slope(term: &Coefficient) -> bool {
    term.level.is_none() && term.special.is_none() && !term.missing
}

/// A curve is straight between its knots, and flat beyond them.
fn corner_at(knots: &[Corner], x: f64) -> Option<Corner> {
    let next = knots.partition_point(|knot| knot.x < x);
    let before = knots.get(next.saturating_sub(1))?;
    let after = knots.get(next).unwrap_or(before);
    let share = if after.x > before.x { (x - before.x) / (after.x - before.x) } else { 0.0 };
    let between = |from: f64, to: f64| from + share * (to - from);
    let std_error = before.std_error.zip(after.std_error).map(|(from, to)| between(from, to));
    Some(Corner { x, effect: between(before.effect, after.effect), std_error })
}

impl Described<'_> {
    pub fn is_number(&self) -> bool {
        self.feature.kind == FieldType::Number
    }

    fn slope(&self) -> Option<&Coefficient> {
        self.terms.iter().copied().find(|term| is_slope(term))
    }

    fn slope_estimate(&self) -> f64 {
        self.slope().map_or(0.0, |term| term.value.estimate)
    }

    /// Effects are measured from the training mean, as the contributions of a prediction are.
    fn centred(&self, log_odds: f64) -> f64 {
        log_odds - self.mean
    }

    /// A number's effect from `low` to `high`.
    pub fn line(&self, low: f64, high: f64) -> Vec<Corner> {
        if let Some(curve) = self.curve {
            return self.along_curve(curve, low, high);
        }
        match self.card {
            Some(card) => self.staircase(card, low, high),
            // The interval is narrowest at the mean, so the line has a corner there.
            None => {
                let mean = self.feature.fill.unwrap_or(low).clamp(low, high);
                [low, mean, high].map(|x| self.on_straight_line(x)).to_vec()
            }
        }
    }

    fn on_straight_line(&self, x: f64) -> Corner {
        let distance = x - self.feature.fill.unwrap_or(0.0);
        let std_error = self.slope().and_then(|term| term.value.std_error).map(|error| error * distance.abs());
        Corner { x, effect: self.centred(self.slope_estimate() * distance), std_error }
    }

    fn along_curve(&self, curve: &Curve, low: f64, high: f64) -> Vec<Corner> {
        let knots = curve.knots.iter().map(|knot| Corner {
            x: knot.x,
            effect: self.centred(knot.point.log_odds),
            std_error: knot.point.std_error,
        });
        let knots: Vec<_> = knots.collect();
        let first = corner_at(&knots, low);
        let last = corner_at(&knots, high);
        let inside = knots.into_iter().filter(|knot| low < knot.x && knot.x < high);
        first.into_iter().chain(inside).chain(last).collect()
    }

    fn effect_of(&self, bin: &Bin) -> f64 {
        let predictor = &self.model.predictor;
        let log_odds =
            |scorecard: &Scorecard| scorecard.log_odds(predictor.intercept.estimate, self.slope_estimate(), bin);
        self.centred(predictor.terms.scorecard().map_or(0.0, log_odds))
    }

    fn staircase(&self, card: &Card, low: f64, high: f64) -> Vec<Corner> {
        let mut corners = Vec::new();
        for bin in card.bins.iter().filter(|bin| bin.is_range()) {
            let from = bin.lower.unwrap_or(low).max(low);
            let to = bin.upper.unwrap_or(high).min(high);
            if from <= to {
                let effect = self.effect_of(bin);
                corners.extend([from, to].map(|x| Corner { x, effect, std_error: None }));
            }
        }
        corners
    }

    /// The effect of each level, in the feature's order. A scorecard has bins instead.
    pub fn levels(&self) -> Vec<Step> {
        let mut estimates: HashMap<&str, f64> = HashMap::default();
        for term in &self.terms {
            if let Some(level) = &term.level {
                estimates.insert(level, term.value.estimate);
            }
        }
        for level in self.curve.iter().flat_map(|curve| &curve.levels) {
            estimates.insert(&level.level, level.point.log_odds);
        }
        // The reference level has no term.
        let effect = |level: &str| self.centred(estimates.get(level).copied().unwrap_or(0.0));
        self.feature.levels.iter().map(|level| Step { name: level.clone(), effect: effect(level) }).collect()
    }

    /// The effect of each placeholder, and of a missing value. A scorecard has bins instead.
    pub fn exceptions(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        for term in &self.terms {
            if let Some(value) = term.special {
                steps.push(Step { name: format!("= {value}"), effect: self.centred(term.value.estimate) });
            }
        }
        for special in self.curve.iter().flat_map(|curve| &curve.special) {
            steps.push(Step { name: format!("= {}", special.x), effect: self.centred(special.point.log_odds) });
        }
        if self.feature.nullable {
            let estimate = match self.curve {
                Some(curve) => curve.missing.map_or(0.0, |point| point.log_odds),
                None => self.terms.iter().find(|term| term.missing).map_or(0.0, |term| term.value.estimate),
            };
            steps.push(Step { name: "(missing)".into(), effect: self.centred(estimate) });
        }
        steps
    }

    /// The mean size of the feature's effect. Where the document lacks it, it is estimated from the distribution.
    pub fn importance(&self) -> Option<f64> {
        if self.figures.importance.is_some() {
            return self.figures.importance;
        }
        if let Some(card) = self.card {
            let rows = card.rows()?;
            let sizes = card.bins.iter().map(|bin| bin.count.unwrap_or(0.0) * self.effect_of(bin).abs());
            return Some(sizes.sum::<f64>() / rows);
        }
        let bands = self.bands?;
        let mut sizes = if self.is_number() { self.sizes_by_range(bands) } else { self.sizes_by_level(bands) };
        sizes.push(self.exceptions().last().map_or(0.0, |missing| missing.effect.abs()));
        Some(sizes.iter().zip(&bands.shares).map(|(size, share)| size * share).sum())
    }

    /// The size of the effect in the middle of each band. The two open bands are taken at their edges.
    fn sizes_by_range(&self, bands: &Bands) -> Vec<f64> {
        let mut sizes = Vec::new();
        for band in 0..bands.count() {
            let lower = bands.edges.get(band.saturating_sub(1));
            let upper = bands.edges.get(band).or(lower);
            let middle = match (lower, upper) {
                _ if band == 0 && bands.edges.len() == 1 => self.feature.min,
                (Some(lower), Some(upper)) => Some((lower + upper) / 2.0),
                _ => self.feature.fill,
            };
            sizes.push(middle.map_or(0.0, |x| self.on_straight_line(x).effect.abs()));
        }
        sizes
    }

    /// The mean size of the effects of each band's levels.
    fn sizes_by_level(&self, bands: &Bands) -> Vec<f64> {
        let mut by_band = vec![Vec::new(); bands.count()];
        for (level, band) in self.levels().iter().zip(&bands.groups) {
            by_band[usize::from(*band)].push(level.effect.abs());
        }
        by_band.iter().map(|sizes| sizes.iter().sum::<f64>() / sizes.len().max(1) as f64).collect()
    }
}
