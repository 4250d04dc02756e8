//! Turns a solution in the solver's units into a model in the columns' own.

use std::borrow::Cow;

use super::Plan;
use crate::cell::fold;
use crate::features::binning::{Binned, Members};
use crate::features::design::Design;
use crate::features::{
    ByClass, Categories, Encoding, Learnt, Measured, NumberEncoding, Role, Rows, TermKey, Totals, Variable,
};
use crate::model::{
    Bin, Card, Coefficient, Dropped, Estimate, FEWEST_ROWS_TO_SHOW, FeatureFigures, Field, FieldType, Means,
    Measurements, Model, NullDistribution, Origin, Policy, Predictor, Reading, Scorecard, Terms,
};
use crate::solver::Solution;

/// With fewer training rows, the range of a feature says too little to tell a new placeholder from an amount.
const ROWS_TO_SCREEN_PLACEHOLDERS: f64 = 500.0;

/// All of a model that decides its scores, with the uncertainty of its estimates.
pub fn model(plan: &Plan, learnt: &Learnt, design: &Design, solution: &Solution) -> Model {
    let mut assembly = Assembly::new(plan, learnt, design, solution);
    for (owner, (variable, encoding)) in learnt.each().enumerate() {
        if !encoding.is_used() {
            continue;
        }
        let mut feature = Assembled::new(describe(variable, encoding, learnt.rows));
        match encoding {
            Encoding::Unused(_) => {}
            Encoding::Number(number) => assembly.add_number(owner, &mut feature, number),
            Encoding::Category { totals, .. } => assembly.add_levels(owner, &mut feature, totals),
            Encoding::Binned(binned) => assembly.add_card(owner, &mut feature, binned),
        }
        assembly.features.push(feature);
    }
    assembly.finish()
}

/// A feature, with what the fit knows of it before any row is scored.
pub struct Assembled {
    pub field: Field,
    pub mean_effect: f64,
    pub iv: Option<f64>,
}

impl Assembled {
    pub fn new(field: Field) -> Self {
        Self { field, mean_effect: 0.0, iv: None }
    }
}

/// What a solution amounts to.
pub struct Estimates {
    pub features: Vec<Assembled>,
    pub intercept: Estimate,
    pub terms: Terms,
    pub mean_log_odds: f64,
}

/// A model of these estimates, under the options' policy.
pub fn with_estimates(plan: &Plan, learnt: &Learnt, estimates: Estimates) -> Model {
    let options = plan.options;
    let Estimates { features, intercept, terms, mean_log_odds } = estimates;
    let effects = features.iter().map(|feature| Some(feature.mean_effect)).collect();
    let means = Means { log_odds: Some(mean_log_odds), effects };
    let figures = features.iter().map(|feature| FeatureFigures { importance: None, iv: feature.iv }).collect();

    let summary = learnt.variables[0].table.summary();
    let reading = Reading {
        unseen: options.unseen.unwrap_or_default(),
        screens_placeholders: plan.seeks_placeholders() && learnt.rows.loans() >= ROWS_TO_SCREEN_PLACEHOLDERS,
        ..Reading::of_dataset(summary)
    };
    let predictor = Predictor {
        reading,
        derived: Vec::new(),
        inputs: Vec::new(),
        features: features.into_iter().map(|feature| feature.field).collect(),
        intercept,
        terms,
        timing: None,
        centres: means.clone(),
    };
    let mut policy = Policy {
        points: options.points,
        grades: options.grades.clone().unwrap_or_default(),
        cutoff: options.cutoff,
        ..Policy::default()
    };
    for ((variable, encoding), chosen) in learnt.each().zip(&plan.features) {
        if let Some(code) = chosen.reason_code.clone().filter(|_| encoding.is_used()) {
            policy.reason_codes.insert(variable.about().name.clone(), code);
        }
    }
    let origin =
        Origin { dropped: dropped(plan, learnt), sampling: plan.sampling(learnt.rows.totals), ..Origin::default() };
    let measurements = Measurements { means, features: figures, ..Measurements::default() };
    Model::new(origin, predictor, policy, measurements, Vec::new())
}

/// What `population_rate` adds to the intercept.
pub fn population_shift(plan: &Plan, training: Totals) -> f64 {
    plan.sampling(training).map_or(0.0, |sampling| sampling.shift())
}

pub fn dropped(plan: &Plan, learnt: &Learnt) -> Vec<Dropped> {
    let mut dropped = plan.dropped.clone();
    for (variable, encoding) in learnt.each() {
        if let Encoding::Unused(reason) = encoding {
            dropped.push(Dropped { name: variable.about().name.clone(), reason: *reason });
        }
    }
    dropped
}

/// A model that gains one feature at a time.
struct Assembly<'a> {
    plan: &'a Plan<'a>,
    learnt: &'a Learnt<'a>,
    design: &'a Design<'a>,
    solution: &'a Solution,
    /// Where each term is in the design.
    positions: foldhash::HashMap<TermKey, usize>,
    std_errors: Vec<Option<f64>>,
    /// `None` where the estimates were selected or binned on the same rows, which makes tests mislead.
    test: Option<NullDistribution>,
    /// The design's terms at a record of zeros, whose log-odds are the intercept.
    terms_at_zero: Vec<f64>,
    /// The log-odds of a record that has each number's fill, and all its other terms at zero.
    log_odds_at_fills: f64,
    /// The rows that means are taken over, and what a training row of each class weighs there.
    population: Cow<'a, Rows>,
    class_weights: ByClass<f64>,
    features: Vec<Assembled>,
    coefficients: Vec<Coefficient>,
    cards: Vec<Card>,
}

impl<'a> Assembly<'a> {
    fn new(plan: &'a Plan, learnt: &'a Learnt, design: &'a Design, solution: &'a Solution) -> Self {
        let terms = design.terms.len();
        let mut terms_at_zero = vec![0.0; terms];
        terms_at_zero[0] = 1.0;
        let has_lasso = plan.options.l1.is_some_and(|l1| l1 > 0.0);
        let were_chosen = has_lasso || plan.options.scorecard.is_some() || learnt.was_selected();
        Self {
            plan,
            learnt,
            design,
            solution,
            positions: design.terms.iter().enumerate().map(|(at, term)| (term.key, at)).collect(),
            std_errors: match &solution.covariance {
                Some(covariance) => covariance.std_errors(),
                None => vec![None; terms],
            },
            test: (!were_chosen).then(|| learnt.rows.null_distribution()),
            terms_at_zero,
            log_odds_at_fills: solution.theta[0] + population_shift(plan, learnt.rows.totals),
            population: plan.population(learnt.rows),
            class_weights: plan.class_weights(learnt.rows.totals),
            features: Vec::new(),
            coefficients: Vec::new(),
            cards: Vec::new(),
        }
    }

    fn position(&self, variable: usize, role: Role) -> Option<usize> {
        self.positions.get(&TermKey { variable, role }).copied()
    }

    /// The share of the population that some training rows stand for.
    fn share(&self, rows: Totals) -> f64 {
        rows.times(self.class_weights).sum() / self.population.total()
    }

    /// Adds the coefficient of a term that the solver saw divided by `scale`. `mean` is the term's.
    fn add_coefficient(&mut self, owner: usize, feature: &mut Assembled, role: Role, scale: f64, mean: f64) {
        let variable = &self.learnt.variables[owner];
        let value = match self.position(owner, role) {
            None => Estimate::without_error(0.0),
            Some(at) => {
                let slope = self.solution.theta[at];
                let at_its_bound = role == Role::Value && self.plan.features[owner].sign != 0.0 && slope == 0.0;
                let std_error = self.std_errors[at].map(|error| error / scale);
                Estimate::new(slope / scale, std_error, self.test.filter(|_| !at_its_bound))
            }
        };
        feature.mean_effect += value.estimate * mean;
        let mut coefficient =
            Coefficient { feature: feature.field.name.clone(), mean: Some(mean), value, ..Coefficient::default() };
        match (role, &variable.categories) {
            (Role::Missing | Role::Level(0), _) => coefficient.missing = true,
            (Role::Level(code), Some(categories)) => coefficient.level = categories.name(code).map(String::from),
            (Role::Placeholder(at), _) => coefficient.special = Some(variable.placeholders[at]),
            _ => {}
        }
        self.coefficients.push(coefficient);
    }

    fn add_number(&mut self, owner: usize, feature: &mut Assembled, number: &NumberEncoding) {
        let training = &number.measured;
        let fill = training.moments.mean;
        feature.field.fill = Some(fill);
        feature.field.min = Some(training.moments.min);
        feature.field.max = Some(training.moments.max);
        feature.field.nullable = training.missing > 0.0;
        if let Some(at) = self.position(owner, Role::Value) {
            self.terms_at_zero[at] = -number.centre / number.scale;
            self.log_odds_at_fills += self.solution.theta[at] * self.design.terms[at].shift;
        }

        let is_sampled = self.plan.options.population_rate.is_some();
        let reweighted = is_sampled.then(|| Measured::new(&self.learnt.variables[owner], &self.population));
        let Measured { moments, missing, placeholders } = reweighted.as_ref().unwrap_or(training);
        let total = self.population.total();
        self.add_coefficient(owner, feature, Role::Value, number.scale, (moments.mean - fill) * moments.weight / total);
        if feature.field.nullable {
            self.add_coefficient(owner, feature, Role::Missing, 1.0, missing / total);
        }
        for (at, weight) in placeholders.iter().enumerate() {
            self.add_coefficient(owner, feature, Role::Placeholder(at), 1.0, weight / total);
        }
    }

    fn add_levels(&mut self, owner: usize, feature: &mut Assembled, totals: &[Totals]) {
        let Some(categories) = &self.learnt.variables[owner].categories else { return };
        feature.field.nullable = !totals[0].is_empty();
        let mut codes = seen_levels(categories, &self.learnt.encodings[owner]);
        // The missing level is listed last.
        codes.push(0);
        for code in codes {
            if self.position(owner, Role::Level(code)).is_some() {
                self.add_coefficient(owner, feature, Role::Level(code), 1.0, self.share(totals[code]));
            }
        }
    }

    fn add_card(&mut self, owner: usize, feature: &mut Assembled, binned: &Binned) {
        let variable = &self.learnt.variables[owner];
        let has_bin = |members: Members| binned.bins.iter().any(|bin| bin.members == members);
        feature.field.nullable = has_bin(Members::Missing);
        feature.iv = Some(binned.iv);
        if let Some((min, max)) = binned.range() {
            feature.field.min = Some(min);
            feature.field.max = Some(max);
        }
        if let (Some(binning), None) = (&self.plan.features[owner].request.binning, &variable.categories) {
            let special = binning.special_numbers(variable).into_iter();
            (feature.field.special, feature.field.unseen_special) =
                special.partition(|value| has_bin(Members::Special(*value)));
        }
        let mean_woe = binned.bins.iter().map(|bin| self.share(bin.totals) * bin.woe).sum();
        self.add_coefficient(owner, feature, Role::Value, binned.scale, mean_woe);
        if let Some(at) = self.position(owner, Role::Value) {
            self.terms_at_zero[at] = -binned.mean / binned.scale;
            self.log_odds_at_fills += self.solution.theta[at] * self.terms_at_zero[at];
        }
        self.cards.push(card(variable, binned));
    }

    fn finish(mut self) -> Model {
        let at_zero: f64 = self.terms_at_zero.iter().zip(&self.solution.theta).map(|(term, slope)| term * slope).sum();
        let intercept = population_shift(self.plan, self.learnt.rows.totals) + at_zero;
        let std_error = self.solution.covariance.as_ref().and_then(|found| found.std_error(&self.terms_at_zero));
        let terms = self.take_terms(intercept);
        let mean_effects: f64 = self.features.iter().map(|feature| feature.mean_effect).sum();
        let estimates = Estimates {
            features: self.features,
            intercept: Estimate::new(intercept, std_error, self.test),
            terms,
            mean_log_odds: self.log_odds_at_fills + mean_effects,
        };
        with_estimates(self.plan, self.learnt, estimates)
    }

    fn take_terms(&mut self, intercept: f64) -> Terms {
        let coefficients = std::mem::take(&mut self.coefficients);
        let Some(options) = &self.plan.options.scorecard else { return Terms::Linear(coefficients) };
        let mut scorecard = Scorecard { cards: std::mem::take(&mut self.cards), coefficients, ..Scorecard::default() };
        if options.round == Some(true) {
            let scale = *scorecard.rounded_on.insert(self.plan.options.points.unwrap_or_default());
            scorecard.fill_in_points(intercept, scale);
            // Rounding moves each bin's effect a little, and so each feature's mean effect.
            for (at, (card, slope)) in scorecard.cards.iter().zip(scorecard.slopes()).enumerate() {
                let effects = card.bins.iter().map(|bin| {
                    let bads = bin.positives.unwrap_or(0.0);
                    let share = self.share(Totals { goods: bin.count.unwrap_or(0.0) - bads, bads });
                    share * scorecard.log_odds(intercept, slope, bin)
                });
                self.features[at].mean_effect = effects.sum();
            }
        }
        Terms::Scorecard(scorecard)
    }
}

/// What a feature has whatever its terms: its name, its units and its levels.
pub fn describe(variable: &Variable, encoding: &Encoding, rows: &Rows) -> Field {
    let column = variable.about();
    let mut feature = Field {
        name: column.name.clone(),
        percent: column.percent,
        currency: column.currency.clone(),
        special: variable.placeholders.clone(),
        ..Field::default()
    };
    let Some(categories) = &variable.categories else { return feature };
    let codes = seen_levels(categories, encoding);
    feature.kind = FieldType::Category;
    feature.numeric = categories.are_numbers();
    feature.levels = names(categories, &codes);
    // A row is one customer whatever its weight, so rows are counted here.
    let counts = match rows.is_weighted() {
        true => Cow::Owned(categories.totals(&Rows::new(rows.outcomes.clone(), None))),
        false => encoding.level_totals(categories, rows),
    };
    let rare: Vec<_> = codes.iter().copied().filter(|code| counts[*code].sum() < FEWEST_ROWS_TO_SHOW as f64).collect();
    feature.rare_levels = names(categories, &rare);
    for code in codes {
        if let [first, others @ ..] = &categories.levels[code - 1].spellings[..]
            && !others.is_empty()
        {
            feature.spellings.insert(first.clone(), others.to_vec());
        }
    }
    if feature.percent {
        feature.max = feature.levels.last().and_then(|largest| largest.parse().ok());
    }
    feature
}

/// The codes of the levels that training had, in the order in which the model lists them.
pub fn seen_levels(categories: &Categories, encoding: &Encoding) -> Vec<usize> {
    let mut codes = Vec::new();
    match encoding {
        Encoding::Category { totals, .. } => codes.extend((1..totals.len()).filter(|code| !totals[*code].is_empty())),
        Encoding::Binned(binned) => {
            for bin in &binned.bins {
                if let Members::Levels(members) = &bin.members {
                    codes.extend(members);
                }
            }
        }
        _ => {}
    }
    in_order(categories, codes)
}

/// Numbers by value, and text by name.
fn in_order(categories: &Categories, mut codes: Vec<usize>) -> Vec<usize> {
    codes.sort_unstable();
    if !categories.are_numbers() {
        codes.sort_by_cached_key(|code| fold(categories.name(*code).unwrap_or_default()));
    }
    codes
}

fn names(categories: &Categories, codes: &[usize]) -> Vec<String> {
    codes.iter().filter_map(|code| categories.name(*code)).map(String::from).collect()
}

fn card(variable: &Variable, binned: &Binned) -> Card {
    let bins = binned.bins.iter().map(|bin| {
        let common =
            Bin { count: Some(bin.totals.sum()), positives: Some(bin.totals.bads), woe: bin.woe, ..Bin::default() };
        match &bin.members {
            Members::Range { lower, upper } => Bin { lower: *lower, upper: *upper, ..common },
            Members::Special(value) => Bin { special: Some(*value), ..common },
            Members::Levels(codes) => {
                let levels = variable.categories.as_ref().map(|all| names(all, &in_order(all, codes.clone())));
                Bin { levels, ..common }
            }
            Members::Missing => Bin { missing: true, ..common },
        }
    });
    Card { feature: variable.about().name.clone(), iv: Some(binned.iv), bins: bins.collect() }
}
