//! Turns a fitted curves design into a model.
//!
//! Each curve and pair is moved to a mean of 0 over the training rows, so its log-odds are its contributions, and the
//! intercept is the mean log-odds.

use crate::base::simd;
use crate::features::curves::{Axis, AxisBin, Basis, Coded, CurveDesign, Effect, MISSING, Ruler, Source};
use crate::features::{Categories, Encoding, Learnt};
use crate::model::{Curve, CurvePoint, Estimate, Field, LevelPoint, Model, NumberPoint, Pair, PairBin, Terms};
use crate::solver::curves::CurveSolution;
use crate::train::Plan;
use crate::train::assemble::{Assembled, Estimates, describe, population_shift, seen_levels, with_estimates};

/// `owners` has each of the design's features' position among the variables, and `shares` are by effect and code.
pub fn model(
    plan: &Plan,
    learnt: &Learnt,
    owners: &[usize],
    design: &CurveDesign,
    found: &CurveSolution,
    shares: &[Vec<f64>],
) -> Model {
    let theta = &found.solution.theta;
    let mut intercept = theta[0] + population_shift(plan, learnt.rows.totals);
    let mut features = Vec::new();
    let mut curves = Vec::new();
    let mut pairs = Vec::new();
    for (effect, shares) in design.effects.iter().zip(shares) {
        let mut centred = Centred::new(effect, theta, shares);
        intercept += centred.mean;
        match (effect.source, &effect.basis) {
            (Source::Feature(at), _) => {
                let coded = &design.features[at];
                let encoding = &learnt.encodings[owners[at]];
                centred.std_errors = found.std_errors.as_ref().map(|errors| &errors[at][..]);
                let curve = curve(coded, encoding, &centred);
                let feature = describe(coded.variable, encoding, learnt.rows);
                features.push(Assembled::new(with_ranges(feature, coded, encoding, &curve)));
                curves.push(curve);
            }
            (Source::Pair(two), Basis::Pair(basis)) => {
                let first = &design.features[two.first];
                let second = &design.features[two.second];
                pairs.push(Pair {
                    features: [first, second].map(|coded| coded.variable.about().name.clone()),
                    importance: Some(centred.importance()),
                    rows: bins(&basis.rows, first),
                    columns: bins(&basis.columns, second),
                    log_odds: centred.values.chunks(basis.columns.bins.len()).map(<[f64]>::to_vec).collect(),
                });
            }
            (Source::Pair(_), _) => {}
        }
    }
    pairs.sort_by(|a, b| b.importance.unwrap_or(0.0).total_cmp(&a.importance.unwrap_or(0.0)));
    let terms = Terms::Curves { curves, pairs };
    let estimates =
        Estimates { features, intercept: Estimate::without_error(intercept), terms, mean_log_odds: intercept };
    with_estimates(plan, learnt, estimates)
}

/// One effect, by code.
struct Centred<'a> {
    /// What was taken from each of the values.
    mean: f64,
    values: Vec<f64>,
    shares: &'a [f64],
    std_errors: Option<&'a [f64]>,
}

impl<'a> Centred<'a> {
    fn new(effect: &Effect, theta: &[f64], shares: &'a [f64]) -> Self {
        let mut values = effect.basis.values(&theta[effect.terms.clone()]);
        let mean = simd::dot(&values, shares);
        for value in &mut values {
            *value -= mean;
        }
        Self { mean, values, shares, std_errors: None }
    }

    fn importance(&self) -> f64 {
        self.values.iter().zip(self.shares).map(|(value, share)| share * value.abs()).sum()
    }

    fn point(&self, code: usize) -> CurvePoint {
        let std_error = self.std_errors.map(|errors| errors[code]);
        CurvePoint { log_odds: self.values[code], std_error, share: Some(self.shares[code]) }
    }
}

fn curve(coded: &Coded, encoding: &Encoding, effect: &Centred) -> Curve {
    let mut curve = Curve {
        feature: coded.variable.about().name.clone(),
        importance: Some(effect.importance()),
        missing: (coded.shares[MISSING] > 0.0).then(|| effect.point(MISSING)),
        ..Curve::default()
    };
    if let Some(categories) = &coded.variable.categories {
        for code in seen_levels(categories, encoding) {
            curve.levels.push(LevelPoint { level: level_name(categories, code), point: effect.point(code) });
        }
    }
    if let Some(ruler) = &coded.ruler {
        curve.knots = knots(ruler, coded.sign, effect);
        for (code, x) in seen_special(ruler, coded) {
            curve.special.push(NumberPoint { x, point: effect.point(code) });
        }
    }
    curve
}

fn knots(ruler: &Ruler, sign: f64, effect: &Centred) -> Vec<NumberPoint> {
    // The last is beyond the last knot, and stays 0.
    let mut shares = vec![0.0; ruler.knots.len() + 1];
    for (code, share) in effect.shares.iter().enumerate() {
        if let Some(place) = ruler.place(code) {
            shares[place.knot] += share * (1.0 - place.fraction);
            shares[place.knot + 1] += share * place.fraction;
        }
    }
    let mut knots: Vec<NumberPoint> = Vec::new();
    for (knot, x) in ruler.knots.iter().enumerate() {
        let mut point = CurvePoint { share: Some(shares[knot]), ..effect.point(ruler.knot_code(knot)) };
        // Not even rounding may go against a trend.
        if let Some(previous) = knots.last()
            && sign * (point.log_odds - previous.point.log_odds) < 0.0
        {
            point.log_odds = previous.point.log_odds;
        }
        knots.push(NumberPoint { x: *x, point });
    }
    knots
}

/// The special values that the training rows have, each after its code.
fn seen_special(ruler: &Ruler, coded: &Coded) -> Vec<(usize, f64)> {
    let all = ruler.special.iter().enumerate().map(|(index, value)| (ruler.special_code(index), *value));
    all.filter(|(code, _)| coded.shares[*code] > 0.0).collect()
}

/// Adds what the training rows had: missing values, a range and special values.
fn with_ranges(mut feature: Field, coded: &Coded, encoding: &Encoding, curve: &Curve) -> Field {
    feature.nullable = curve.missing.is_some();
    if let Encoding::Number(number) = encoding {
        feature.min = Some(number.measured.moments.min);
        feature.max = Some(number.measured.moments.max);
        feature.special = curve.special.iter().map(|special| special.x).collect();
        feature.unseen_special = coded.variable.placeholders.clone();
        feature.unseen_special.retain(|value| !feature.special.contains(value));
    }
    feature
}

fn level_name(categories: &Categories, code: usize) -> String {
    categories.name(code).unwrap_or_default().into()
}

fn bins(axis: &Axis, coded: &Coded) -> Vec<PairBin> {
    let mut bins = Vec::new();
    for members in &axis.bins {
        let mut bin = PairBin::default();
        match (members, &coded.ruler, &coded.variable.categories) {
            (AxisBin::Segments(knots), Some(ruler), _) => {
                bin.lower = (knots.start > 0).then(|| ruler.knots[knots.start]);
                bin.upper = ruler.knots.get(knots.end).copied();
            }
            (AxisBin::Special, Some(ruler), _) => {
                bin.special = seen_special(ruler, coded).into_iter().map(|(_, value)| value).collect();
            }
            (AxisBin::Levels(codes), _, Some(categories)) => {
                bin.levels = Some(codes.iter().map(|code| level_name(categories, *code)).collect());
            }
            _ => bin.missing = true,
        }
        bins.push(bin);
    }
    bins
}
