//! Compiles a feature's coefficients, bins or curve into its term.

use foldhash::HashMap;

use super::Checked;
use crate::cell::fold;
use crate::model::{Bin, Coefficient, Curve, Field, FieldType, NumberPoint, PairBin, Predictor};
use crate::scoring::curve;
use crate::scoring::term::{Line, Shape, Special, Step, Term};

const TWICE: &str = "has the same term, level or bin twice";

/// The parts of a predictor that are about one feature.
#[derive(Clone, Default)]
pub struct Estimates<'a> {
    pub coefficients: Vec<&'a Coefficient>,
    pub bins: Option<&'a [Bin]>,
    pub curve: Option<&'a Curve>,
}

/// What each kind of value adds to the intercept.
#[derive(Default)]
struct Effects {
    slope: Option<f64>,
    steps: Option<Vec<Step>>,
    knots: Vec<NumberPoint>,
    /// By folded name.
    levels: HashMap<String, f64>,
    missing: Option<f64>,
    special: Vec<Special>,
}

pub fn compile(position: usize, predictor: &Predictor, estimates: &Estimates) -> Checked<Term> {
    let feature = &predictor.features[position];
    let mut effects = Effects::of_coefficients(&estimates.coefficients)?;
    if let Some((bins, scorecard)) = estimates.bins.zip(predictor.terms.scorecard()) {
        let (Some(slope), 1) = (effects.slope, estimates.coefficients.len()) else {
            return Err("needs one coefficient");
        };
        let effect = |bin: &Bin| scorecard.log_odds(predictor.intercept.estimate, slope, bin);
        effects = Effects::of_bins(bins.iter().map(|bin| (bin, effect(bin))), feature)?;
    }
    if let Some(curve) = estimates.curve {
        effects = Effects::of_curve(curve, feature)?;
    }
    effects.into_term(position, feature, predictor.centres.effect(position).unwrap_or(0.0))
}

/// A term that gives the position of a value's bin in a pair.
pub fn axis(position: usize, feature: &Field, bins: &[PairBin]) -> Checked<Term> {
    let parts: Vec<_> = bins.iter().map(PairBin::as_card_bins).collect();
    let numbered = parts.iter().enumerate().flat_map(|(at, parts)| parts.iter().map(move |part| (part, at as f64)));
    bin_finder(position, feature, numbered)
}

/// A term that gives the number that comes with a value's bin, or NaN where it has no bin.
pub fn bin_finder<'a>(
    position: usize,
    feature: &Field,
    numbered: impl Iterator<Item = (&'a Bin, f64)>,
) -> Checked<Term> {
    let term = Effects::of_bins(numbered, feature)?.into_term(position, feature, 0.0)?;
    Ok(Term { missing: if feature.nullable { term.missing } else { f64::NAN }, ..term })
}

impl Effects {
    /// Contributions are measured from `mean`.
    fn into_term(mut self, position: usize, feature: &Field, mean: f64) -> Checked<Term> {
        if self.missing.is_some() && !feature.nullable {
            return Err("has a term for missing values, so it must be nullable");
        }
        let shape = match feature.kind {
            FieldType::Category => self.level_shape(feature, mean)?,
            FieldType::Number | FieldType::Date => self.number_shape(feature, mean)?,
        };
        let missing = if feature.nullable { self.missing.unwrap_or(0.0) - mean } else { 0.0 };
        let special = self.special.iter().map(|each| Special { contribution: each.contribution - mean, ..*each });
        Ok(Term { feature: position, shape, missing, special: special.collect() })
    }

    fn of_coefficients(coefficients: &[&Coefficient]) -> Checked<Self> {
        let mut effects = Self::default();
        for coefficient in coefficients {
            let estimate = coefficient.value.estimate;
            match (&coefficient.level, coefficient.missing, coefficient.special) {
                (None, false, None) => set_once(&mut effects.slope, estimate)?,
                (None, true, None) => set_once(&mut effects.missing, estimate)?,
                (None, false, Some(value)) => effects.add_special(value, estimate)?,
                (Some(level), false, None) => effects.add_level(level, estimate)?,
                _ => return Err("has a term with more than one of level, missing and special"),
            }
        }
        Ok(effects)
    }

    fn of_curve(curve: &Curve, feature: &Field) -> Checked<Self> {
        /// Each costs a pass over the rows.
        const MOST_KNOTS: usize = 250;
        if curve.knots.len() > MOST_KNOTS {
            return Err("has over 250 knots");
        }
        let mut effects = Self {
            knots: curve.knots.clone(),
            // A number without knots had only missing and special values in training.
            steps: curve.knots.is_empty().then(Vec::new),
            missing: curve.missing.map(|point| point.log_odds),
            ..Self::default()
        };
        for level in &curve.levels {
            effects.add_level(&level.level, level.point.log_odds)?;
        }
        for special in &curve.special {
            effects.add_special(special.x, special.point.log_odds)?;
        }
        if effects.levels.len() != feature.levels.len() || feature.nullable != effects.missing.is_some() {
            return Err("has a curve that does not cover its values");
        }
        Ok(effects)
    }

    /// Each bin comes with its effect.
    fn of_bins<'b>(bins: impl Iterator<Item = (&'b Bin, f64)>, feature: &Field) -> Checked<Self> {
        let mut effects = Self::default();
        let mut steps = Vec::new();
        // Where the next range must start. `None` once a range has run to infinity.
        let mut next_start = Some(f64::NEG_INFINITY);
        for (bin, effect) in bins {
            let is_bounded = bin.lower.or(bin.upper).is_some();
            match (&bin.levels, bin.missing, bin.special) {
                (Some(names), false, None) if !is_bounded => {
                    for name in names {
                        effects.add_level(name, effect)?;
                    }
                }
                (None, true, None) if !is_bounded => set_once(&mut effects.missing, effect)?,
                (None, false, Some(value)) if !is_bounded => effects.add_special(value, effect)?,
                (None, false, None) if feature.kind == FieldType::Number => {
                    let from = bin.lower.unwrap_or(f64::NEG_INFINITY);
                    if next_start != Some(from) || bin.upper.is_some_and(|upper| upper <= from) {
                        return Err("has ranges that overlap or leave a gap");
                    }
                    next_start = bin.upper;
                    steps.push(Step { from, contribution: effect });
                }
                _ => return Err("has a bin of no one kind"),
            }
        }
        let covers_numbers = steps.is_empty() || next_start.is_none();
        let covers_levels = effects.levels.len() == feature.levels.len();
        if !covers_numbers || !covers_levels || feature.nullable != effects.missing.is_some() {
            return Err("has bins that do not cover its values");
        }
        Ok(Self { steps: Some(steps), ..effects })
    }

    fn add_level(&mut self, name: &str, effect: f64) -> Checked<()> {
        if self.levels.insert(fold(name), effect).is_some() { Err(TWICE) } else { Ok(()) }
    }

    fn add_special(&mut self, value: f64, effect: f64) -> Checked<()> {
        /// Each costs a pass over the rows.
        const MOST: usize = 100;
        if self.special.iter().any(|earlier| earlier.value == value) {
            return Err(TWICE);
        }
        if self.special.len() == MOST {
            return Err("has over 100 special values");
        }
        self.special.push(Special { value, contribution: effect });
        Ok(())
    }

    fn number_shape(&self, feature: &Field, mean: f64) -> Checked<Shape> {
        if !self.levels.is_empty() || !feature.levels.is_empty() {
            return Err("has levels, so its type must be category");
        }
        if let Some(steps) = &self.steps {
            let centred = steps.iter().map(|step| Step { contribution: step.contribution - mean, ..*step });
            return Ok(Shape::Steps(centred.collect()));
        }
        if !self.knots.is_empty() {
            let xs: Vec<_> = self.knots.iter().map(|knot| knot.x).collect();
            let contributions: Vec<_> = self.knots.iter().map(|knot| knot.point.log_odds - mean).collect();
            return curve::Curve::new(&xs, &contributions).map(Shape::Curve).ok_or("has knots that do not rise");
        }
        if feature.fill.is_none() && (feature.nullable || !self.special.is_empty()) {
            return Err("is nullable or has a placeholder, so it needs a fill");
        }
        let slope = self.slope.ok_or("has no coefficient")?;
        Ok(Shape::Line(Line { slope, origin: feature.fill.unwrap_or(0.0), mean }))
    }

    /// A level without an effect is the reference.
    fn level_shape(&mut self, feature: &Field, mean: f64) -> Checked<Shape> {
        if self.slope.is_some() || !self.knots.is_empty() || !self.special.is_empty() || feature.levels.is_empty() {
            return Err("is a category, so it needs levels, and each of its terms a level");
        }
        let contributions =
            feature.levels.iter().map(|name| self.levels.remove(&fold(name)).unwrap_or(0.0) - mean).collect();
        if !self.levels.is_empty() {
            return Err("has a term for a level that is not among its levels");
        }
        Ok(Shape::Levels(contributions))
    }
}

fn set_once(slot: &mut Option<f64>, effect: f64) -> Checked<()> {
    if slot.replace(effect).is_some() { Err(TWICE) } else { Ok(()) }
}
